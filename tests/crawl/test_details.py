import json

from crawling import crawl, wait_until
from loopback import Answer, redirect

DETAIL = {"link": "a", "fields": {"area": {"css": ".area", "type": "integer"}}}
FLATS = {"flats": {"each": "li", "fields": {"name": "b"}, "detail": DETAIL, "checks": {"max_rejected": 1}}}
RECIPE = """
[crawl]
follow = []
[records.flats]
each = "li"
fields = { name = "b" }
detail = { link = "a", fields = { area = { css = ".area", type = "integer" } } }
"""


def cards(**links):
    return "".join(f'<li><b>{name}</b><a href="{link}">more</a></li>' for name, link in links.items())


def area(size):
    return f'<p class="area">{size}</p>'


def pairs(records):
    return [(record["name"], record["area"]) for record in records]


def test_cards_are_completed_from_their_pages_or_rejected_whole(site):
    site.pages = {
        "/": cards(a="/1", b="/1#plan", c="/moved", d="/gone", e="/down", f="/odd", g="http://other.test/"),
        "/1": area(50) + cards(related="/9"),
        "/moved": redirect("/2"),
        "/2": area(60),
        "/down": Answer(status=500),
        "/odd": area("big"),
    }
    result = crawl(site.url, FLATS, follow=[], retries=0)
    assert pairs(result.records()) == [("a", 50), ("b", 50), ("c", 60)]
    assert [(each.item, each.reason) for each in result.rejected()] == [
        (4, "detail_failed"),
        (5, "detail_failed"),
        (6, "invalid"),
        (7, "detail_failed"),
    ]
    assert "HTTP 404" in result.rejected()[0].detail
    assert site.paths.count("/1") == 1
    assert "/9" not in site.paths


def test_a_page_met_first_as_a_plain_link_still_serves_as_a_detail_page(site):
    def late(_):
        wait_until(lambda: "/after" in site.paths)
        return cards(a="/1")

    site.pages = {
        "/": '<a href="/1"></a><a href="/list"></a>',
        "/1": area(50) + '<a href="/after"></a>',
        "/list": late,
    }
    assert pairs(crawl(site.url, FLATS).records()) == [("a", 50)]
    assert site.paths.count("/1") == 1


def test_a_pause_before_the_detail_pages_is_no_alarm(site):
    site.pages = {"/": cards(a="/1", b="/2"), "/1": area(1), "/2": area(2)}
    strict = {"flats": FLATS["flats"] | {"checks": {}}}
    assert crawl(site.url, strict, follow=[], run={"max_pages": 1}).ok


def test_saved_pages_are_joined_too(site, tmp_path, cli):
    site.pages = {"/": cards(a="flat 1.html", b="2.html"), "/flat%201.html": area(50), "/2.html": area(60)}
    (tmp_path / "flats.toml").write_text(RECIPE)
    (tmp_path / "saved").mkdir()
    for name, path in {"index.html": "/", "flat 1.html": "/flat%201.html", "2.html": "/2.html"}.items():
        (tmp_path / "saved" / name).write_text(site.pages[path])
    cli("run", "flats.toml", "--start", site.url, "--delay", 0)
    cli("export", "flats.siftwell", "-o", "flats.warc.gz")
    for source in ("flats.siftwell", "flats.warc.gz", "saved"):
        done = cli("extract", "flats.toml", source)
        assert pairs(map(json.loads, done.stdout.splitlines())) == [("a", 50), ("b", 60)], source
        assert done.returncode == 0


def test_an_exported_archive_gives_the_rows_of_its_run(site, cli, tmp_path):
    site.pages = {
        "/": cards(a="/1", b="/moved"),
        "/1": area(50) + cards(related="/2"),
        "/moved": redirect("/2"),
        "/2": area(60),
    }
    site.fallback = site.pages["/"]
    (tmp_path / "r.toml").write_text(RECIPE.replace("follow = []", 'paginate = { param = "page" }'))
    crawled = cli("run", "r.toml", "--start", site.url, "--delay", 0)
    cli("export", "r.siftwell", "-o", "r.warc.gz")
    extracted = cli("extract", "r.toml", "r.warc.gz")
    assert pairs(map(json.loads, crawled.stdout.splitlines())) == [("a", 50), ("b", 60)]
    assert (extracted.stdout, extracted.returncode) == (crawled.stdout, 0)
