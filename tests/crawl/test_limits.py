import gzip
import ssl
import subprocess
import sys
import time
import zlib

import brotli
import pytest
import trustme
import zstandard
from crawling import SHOP_RECIPE, causes, crawl, names, page, shop, urls
from loopback import Answer, Site, redirect

WHOLE = page("whole").encode() + bytes(range(32, 127)) * 20
GZIP = {"Content-Encoding": "gzip"}


@pytest.mark.parametrize(
    "cut",
    [
        Answer(page("cut"), headers={"Content-Length": 999}, hang_up=True),
        Answer(
            b"c\r\n<h1>cut</h1>\r\n",
            headers={"Content-Length": None, "Transfer-Encoding": "chunked"},
            hang_up=True,
        ),
        Answer(gzip.compress(b"<h1>cut</h1>" + WHOLE)[:-12], headers=GZIP),
    ],
    ids=["length", "chunked", "gzip"],
)
def test_a_cut_body_is_retried_and_never_read(site, cut):
    site.pages = {"/": [cut, Answer(WHOLE)]}
    assert names(crawl(site.url)) == ["whole"]
    site.pages = {"/": cut}
    result = crawl(site.url, retries=0)
    assert names(result) == []
    assert "cut short" in causes(result)


@pytest.mark.parametrize(
    ("coding", "body"),
    [
        ("gzip", gzip.compress(WHOLE[:6]) + gzip.compress(WHOLE[6:])),
        ("deflate", zlib.compress(WHOLE)),
        ("deflate", zlib.compress(WHOLE, wbits=-15)),
        ("identity", WHOLE),
        ("br", brotli.compress(WHOLE)),
        ("zstd", zstandard.compress(WHOLE)),
    ],
    ids=["two members", "zlib", "bare", "identity", "br", "zstd"],
)
def test_compressed_bodies_are_read(site, coding, body):
    site.pages = {"/": Answer(body, headers={"Content-Encoding": coding, "X-Long": "x" * 12_000})}
    assert names(crawl(site.url)) == ["whole"]


def test_a_body_over_the_limit_fails_without_a_retry(site):
    site.pages = {"/": page("home") + "x" * 2000}
    assert "max_body" in causes(crawl(site.url, max_body=1000))
    assert site.paths == ["/"]


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak memory from /proc")
def test_a_gzip_bomb_costs_little_memory(site):
    site.pages = {"/": Answer(gzip.compress(bytes(10 * 2**20)) * 20, headers=GZIP)}
    script = (
        "import siftwell, sys\n"
        "crawler = siftwell.SiteCrawler(sys.argv[1], delay=0)\n"
        "print(list(crawler), crawler.summary['causes'], open('/proc/self/status').read())"
    )
    printed = subprocess.run([sys.executable, "-c", script, site.url], capture_output=True, text=True).stdout
    assert "max_body" in printed
    assert int(printed.partition("VmHWM:")[2].split()[0]) < 200_000


def test_an_attempt_is_bounded_in_time(site):
    site.pages = {"/": lambda _: time.sleep(3) or page("late")}
    assert "within 0.3 s" in causes(crawl(site.url, timeout=0.3, retries=0, robots=False))


def test_an_overlong_url_is_skipped(site):
    site.pages = {"/": page("home", "/" + "x" * 9000)}
    result = crawl(site.url)
    assert urls(result) == {"fetched": 1, "skipped": 1}
    assert "8,000 characters" in causes(result)


def test_an_endless_calendar_is_set_aside_and_named(site):
    site.pages = {"/": page("home", "/day/0", "/item/0")} | {
        f"/item/{n}": page(n, f"/item/{n + 1}") for n in range(60)
    }
    site.fallback = lambda hit: (
        page("home", f"/day/{int(hit.path[5:]) + 1}") if hit.path.startswith("/day") else None
    )
    result = crawl(site.url, max_barren=20)
    assert len([path for path in site.paths if path.startswith("/day")]) == 20
    assert "59" in names(result)
    assert "/day/#" in result.problems[0]
    assert "max_barren" in result.problems[0]


def test_a_long_listing_of_products_found_by_other_ways_is_no_trap(site):
    site.pages = {"/": page("home", "/list/0", *(f"/item/{n}" for n in range(40)))}
    site.pages |= {f"/item/{n}": page(n) for n in range(40)}
    site.pages |= {f"/list/{n}": f'<a href="/item/{n}"></a><a href="{n + 1}"></a>' for n in range(40)}
    assert crawl(site.url, max_barren=10).ok


def test_certificates_are_verified(tmp_path, cli, monkeypatch):
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    (tmp_path / "shop.toml").write_text(SHOP_RECIPE)
    with Site(shop(2), tls=context) as site:
        assert "certificate is not trusted" in crawl(site.url).problems[0]
        assert site.hits == []
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
        with Site({"/": redirect(site.url, 301)}) as plain:  # and a start URL may move to https
            assert cli("run", "shop.toml", "--start", plain.url).stdout.count("sku") == 2
