import gzip
import stat

import pytest
from crawling import causes, crawl, names, page
from loopback import Answer, Site, redirect

import siftwell
from siftwell.crawl.session.client import Client
from siftwell.crawl.setup import Setup
from siftwell.fetch.addresses import is_private
from siftwell.steps.request import HttpRequest
from siftwell.store.state import StateFile

SECRET = "hunter2-token"


@pytest.mark.parametrize(
    "host",
    ["127.0.0.1", "10.1.2.3", "172.16.0.1", "192.168.1.1", "169.254.169.254", "100.64.0.1", "0.0.0.0",
     "[::1]", "[fd00::1]", "[::ffff:a00:1]", "localhost", "app.localhost."],
)  # fmt: skip
def test_private_addresses_are_known_without_a_request(host):
    assert is_private(host)


@pytest.mark.parametrize("host", ["93.184.216.34", "[2606:4700::1]", "flats.test", "localhost.flats.test"])
def test_public_addresses_are_not_private(host):
    assert not is_private(host)


def test_a_public_crawl_does_not_turn_to_a_private_host_even_one_in_scope(site):
    """The loopback server is the proxy, so the public name is never looked up."""
    with Site({"/": page("inside")}, host="127.0.0.2") as inside:
        site.pages = {
            "http://flats.test/": page("home", f"{inside.url}/", "/out"),
            "http://flats.test/out": redirect(f"{inside.url}/x"),
        }
        result = crawl("http://flats.test/", hosts=["flats.test", "127.0.0.2"], proxy=site.url)
    assert names(result) == ["home"]
    assert "private address" in causes(result)
    assert not inside.hits
    assert not [hit for hit in site.hits if "127.0.0.2" in hit.path]


def test_the_environments_proxy_is_used_and_no_proxy_is_obeyed(site, monkeypatch):
    with Site({f"{site.url}/": page("by proxy")}) as proxy:
        site.pages = {"/": page("direct")}
        monkeypatch.setenv("http_proxy", proxy.url)
        assert names(crawl(site.url)) == ["by proxy"]
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        assert names(crawl(site.url)) == ["direct"]


def test_headers_stay_in_scope_and_secrets_stay_off_the_disk(site, tmp_path, cli, monkeypatch):
    monkeypatch.setenv("TOKEN", SECRET)
    with Site(host="127.0.0.2") as other:
        site.pages = {
            "/robots.txt": redirect(f"{other.url}/robots.txt"),
            "/": Answer(page("home", "/a"), headers={"Set-Cookie": f"echo={SECRET}"}),
            "/a": Answer(page("a"), headers={"Set-Cookie": "session=crumb"}),
        }
        headers = {"X-Custom": "${TOKEN}", "Authorization": "Bearer literal-key"}
        crawl(site.url.replace("//", "//me:url-password@"), headers=headers, state=tmp_path / "s.siftwell")
    assert {hit.headers["X-Custom"] for hit in site.hits} == {SECRET}
    assert [(hit.headers["X-Custom"], hit.headers["Authorization"]) for hit in other.hits] == [(None, None)]
    assert stat.S_IMODE((tmp_path / "s.siftwell").stat().st_mode) == 0o600
    stored = b"".join(file.read_bytes() for file in tmp_path.iterdir())
    assert not [word for word in (SECRET, "literal-key", "url-password") if word.encode() in stored]
    assert cli("export", "s.siftwell", "-o", "s.warc.gz").returncode == 0
    archive = gzip.decompress((tmp_path / "s.warc.gz").read_bytes())
    assert b"<h1>a</h1>" in archive
    assert b"crumb" not in archive


def test_a_password_in_the_start_url_is_sent_as_basic_authentication(site):
    site.fallback = lambda hit: page("in") if hit.headers["Authorization"] == "Basic bWU6cEBzcw==" else None
    assert names(crawl(site.url.replace("//", "//me:p%40ss@"))) == ["in"]


def test_a_proxys_password_is_in_no_message(monkeypatch):
    with Site() as closed:
        monkeypatch.setenv("PROXY", closed.url.replace("//", f"//me:{SECRET}@"))
    result = crawl("http://flats.test/", proxy="${PROXY}", retries=0)
    assert "cannot connect to the proxy" in result.problems[0]
    assert SECRET not in str(result.summary)


def test_an_unset_variable_is_named_before_any_request(site):
    with pytest.raises(
        siftwell.SiftwellError, match=r"headers\.X-Key needs the environment variable NO_SUCH"
    ):
        crawl(site.url, headers={"X-Key": "${NO_SUCH}"})
    assert site.hits == []


def test_an_http_link_on_an_https_site_gets_no_credentials(monkeypatch):
    monkeypatch.setenv("TOKEN", "very-secret")
    headers = {"Authorization": "Bearer x", "Cookie": "s=1", "X-Mine": "${TOKEN}", "Accept-Language": "lt"}
    setup = Setup(
        siftwell.Recipe.from_dict(
            {
                "crawl": {"start": "https://me:pass@flats.test/", "headers": headers},
                "records": {"r": {"fields": {"name": "h1"}}},
            }
        )
    )
    with StateFile(None) as state:
        journal, _ = setup.open_run(state)
        client = Client(setup, setup.scope(journal), journal)
        secure, plain = (
            client.for_errand(HttpRequest(f"{scheme}://flats.test/"), 0).headers
            for scheme in ("https", "http")
        )
    assert set(secure) - set(plain) == {"Authorization", "Cookie", "X-Mine"}
    assert plain["Accept-Language"] == "lt"
