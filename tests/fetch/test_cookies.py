import time

import pytest
from crawling import crawl, page
from hypothesis import given
from hypothesis import strategies as st
from loopback import Answer

from siftwell.fetch.cookies import MAX_COOKIES_OF_DOMAIN, CookieJar

SHOP = "https://www.shop.co.uk"


def sent(jar, url):
    return "; ".join(f"{cookie.name}={cookie.value}" for cookie in jar.for_url(url))


def filled(*lines, url=f"{SHOP}/a/b?c=/d/e"):
    jar = CookieJar()
    for line in lines:
        jar.take(url, line)
    return jar


@pytest.mark.parametrize(
    ("lines", "url", "expected"),
    [
        (["a=1"], "/a", "a=1"),
        (["a=1"], "/a/z?x", "a=1"),
        (["a=1"], "/ab", ""),
        (["a=1; Path=nonsense"], "/", ""),
        (["a=1; Path=/x; path=/"], "/", "a=1"),
        (["a=1; Path=/café"], "/caf%C3%A9/x", "a=1"),
        (["a=root; Path=/", "a=deep; Path=/a"], "/a/b", "a=deep; a=root"),
        (["b=1", "a=1", "b=2"], "/a", "b=2; a=1"),
        (
            [' sp ace = "x, y"=z ; Unknown', "j[0]={}", "path=1", "e="],
            "/a",
            'sp ace="x, y"=z; j[0]={}; path=1; e=',
        ),
        (["bare", "=1", "a=\0", "b=" + "x" * 5000], "/a", ""),
        (["a=1", "a=; Expires=Thu, 01 Jan 1970 00:00:00 GMT"], "/a", ""),
        (["a=1", "a=; Max-Age=0"], "/a", ""),
        (["a=1", "a=; Max-Age=-" + "9" * 400], "/a", ""),
        (["a=1; Max-Age=" + "9" * 400 + "; Expires=1 Jan 1990 0:0:0"], "/a", "a=1"),
        (["a=1; Expires=Sunday, 06-Nov-94 08:49:37 GMT", "b=1; expires=Sun Nov  6 08:49:37 1994"], "/a", ""),
        (["a=1; Expires=31 Feb 1990 00:00:00", "b=1; Expires=0; Max-Age=soon"], "/a", "a=1; b=1"),
        (["a=1; Secure", "b=1"], "http://www.shop.co.uk/a", "b=1"),
        (["a=1"], "https://www.shop.co.uk:8443/a", "a=1"),
        (["a=1"], "https://m.www.shop.co.uk/a", ""),
        (["a=1; Domain=.SHOP.co.uk"], "https://api.shop.co.uk/a", "a=1"),
        (["a=1; Domain=shop.co.uk"], "https://myshop.co.uk/a", ""),
        (["a=1; Domain=co.uk", "b=1; Domain=uk", "c=1; Domain=hop.co.uk"], "/a", ""),
        (["a=1; Domain=other.co.uk"], "https://other.co.uk/a", ""),
    ],
    ids=lambda value: str(value)[:40],
)
def test_what_is_sent_back(lines, url, expected):
    assert sent(filled(*lines), url if "//" in url else SHOP + url) == expected


@pytest.mark.parametrize(
    ("host", "domain", "expected"),
    [
        ("localhost:8000", "LOCALHOST", "a=1"),
        ("127.0.0.1", "127.0.0.1", "a=1"),
        ("127.0.0.1", "0.0.1", ""),
        ("[::1]:8000", "", "a=1"),
        ("me.github.io", "github.io", ""),
    ],
)
def test_addresses_and_public_suffixes_share_no_cookie(host, domain, expected):
    jar = filled(f"a=1; Domain={domain}", url=f"http://{host}/")
    assert sent(jar, f"http://{host}/") == expected and all(cookie.host_only for cookie in jar)


def test_a_host_has_the_cookies_of_every_path():
    jar = filled("a=1; Path=/x", "b=1; Path=/y; Domain=shop.co.uk")
    assert [cookie.name for cookie in jar.for_host(f"{SHOP}/")] == ["a", "b"]
    assert [cookie.name for cookie in jar.for_host("https://shop.co.uk/")] == ["b"]


def test_a_flood_of_cookies_drops_those_set_longest_ago():
    lines = [line for n in range(500) for line in (f"c{n}=1", "session=1")]
    names = [cookie.name for cookie in filled(*lines)]
    assert (len(names), names[0], names[-1]) == (MAX_COOKIES_OF_DOMAIN, "session", "c499")


def test_a_stored_cookie_does_not_begin_its_life_again(monkeypatch):
    (cookie,) = filled("a=1; Max-Age=60")
    later, jar = time.time() + 61, CookieJar()
    jar.restore(f"{SHOP}/", cookie.stored())
    assert sent(jar, f"{SHOP}/a") == "a=1"
    monkeypatch.setattr(time, "time", lambda: later)
    assert sent(jar, f"{SHOP}/a") == ""


ATTRIBUTES = ["Secure", "HttpOnly", "Escaped", "Domain=shop.co.uk", "Path=/%41", "Path=/é", "Max-Age=x"]


@given(st.binary(max_size=12), st.lists(st.sampled_from(ATTRIBUTES), max_size=3))
def test_a_stored_cookie_is_text_and_comes_back_the_same(value, attributes):
    jar, again = (
        filled("; ".join([f"a=%41{value.decode(errors='surrogateescape')}", *attributes])),
        CookieJar(),
    )
    for cookie in jar:
        again.restore(f"{SHOP}/", cookie.stored().encode().decode())
    assert list(again) == list(jar)


def test_a_line_that_was_stored_as_the_site_sent_it_is_restored():
    jar = CookieJar()
    jar.restore(f"{SHOP}/a/b", "a=%41é; HttpOnly")
    assert (sent(jar, f"{SHOP}/a/c"), sent(jar, f"{SHOP}/")) == ("a=%41é", "")


def test_a_resumed_crawl_sends_the_same_cookies(site, tmp_path):
    def setting(line, link):
        return Answer(page(link, link), headers={"Set-Cookie": line})

    site.pages = {
        "/": setting("id=\xe9t\xe9", "/a/1"),
        "/a/1": setting("id=deep", "/b/1"),
        "/b/1": setting("gone=1; Path=/", "/b/2"),
        "/b/2": setting("gone=; Path=/; Max-Age=0", "/a/2"),
        "/a/2": page("last"),
    }
    options = {"state": tmp_path / "s", "headers": {"Cookie": "id=mine; lang=lt"}}
    crawl(site.url, run={"max_pages": 4}, **options)
    assert crawl(site.url, **options).ok
    assert (site.hits[-1].path, site.hits[-1].headers["Cookie"]) == ("/a/2", "lang=lt; id=deep; id=\xe9t\xe9")
