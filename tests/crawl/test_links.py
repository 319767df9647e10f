import gc
import sys
from unittest import mock

import pytest
from crawling import crawl, names, page, urls, wait_until
from hypothesis import given
from hypothesis import strategies as st
from loopback import Answer, Site
from msgspec.structs import replace

from siftwell.base.urls import shape_of
from siftwell.crawl.stored_links import StoredLinks
from siftwell.recipe.crawl_loader import parse_crawl
from siftwell.steps.edges import Links, Way
from siftwell.steps.links import LinkResolver
from siftwell.steps.scope import Scope


def scope(**settings):
    return Scope(parse_crawl(settings), ["http://flats.test"])


@pytest.mark.parametrize(
    ("href", "url"),
    [
        ("/unit%2312", "https://flats.test/unit%2312"),
        ("/offer/15%25", "https://flats.test/offer/15%25"),
        ("\n  /units/7\t", "https://flats.test/units/7"),
        ("7#plan", "https://flats.test/en/7"),
        ("?page=2", "https://flats.test/en/list?page=2"),
        ("/a?utm_source=x&ref=1&gclid=2&source=3", "https://flats.test/a?ref=1&source=3"),
        ("/a?UTM_medium=x", "https://flats.test/a"),
        ("/būstas?q=šiaurė", "https://flats.test/b%C5%ABstas?q=%C5%A1iaur%C4%97"),
        ("HTTPS://Būstas.test:443/", "https://xn--bstas-lfb.test/"),
        ("https://user:secret@flats.test/a@b", "https://flats.test/a@b"),
        ("mailto:a@flats.test", None),
        ("javascript:void(0)", None),
        ("http://[broken", None),
    ],
)
def test_a_link_has_one_spelling(href, url):
    assert scope().normalise("https://flats.test/en/list?x=1", href) == url


def test_a_query_is_written_in_the_pages_encoding():
    assert (
        scope().normalise("https://flats.test/", "/š?q=š", "windows-1257")
        == "https://flats.test/%C5%A1?q=%F0"
    )


@pytest.mark.parametrize(
    ("settings", "url", "admitted"),
    [
        ({}, "http://www.flats.test/", True),
        ({}, "https://shop.flats.test/", False),
        ({}, "https://flats.test:8443/", False),
        ({}, "https://flats.test.other.test/", False),
        ({"hosts": ["*.flats.test"]}, "https://shop.flats.test/", True),
        ({"hosts": ["*.flats.test"]}, "https://notflats.test/", False),
        ({"hosts": ["būstas.test"]}, "https://xn--bstas-lfb.test:81/", True),
        ({"allow": ["/units/"]}, "https://flats.test/news/", False),
        ({"allow": ["/units/"], "deny": ["print"]}, "https://flats.test/units/1?print", False),
    ],
)
def test_scope(settings, url, admitted):
    assert scope(**settings).admits(url) is admitted


PIECES = [
    "../",
    "./",
    "/",
    "//",
    "a",
    "b/",
    "?p=2",
    "#x",
    "",
    " ",
    "..",
    "https:",
    "flats.test",
    "%2e%2e/",
    "\\",
    "#/r",
    "%c3%a9",
    ";jsessionid=1",
    ".",
]
BASES = ["/", "/a", "/a/", "/a/b?x=/y/", "/a/c", "/b/c/d", "/a//b/", "/a/b/c/", "/%c3%a9/", "/a/#/r/s"]


@given(
    st.lists(st.tuples(st.sampled_from(["http", "https"]), st.sampled_from(BASES)), min_size=2, max_size=8),
    st.lists(st.lists(st.sampled_from(PIECES), max_size=4).map("".join), max_size=20),
    st.sampled_from([{}, {"browser": True}, {"allow": ["a$|b/"], "deny": ["/a/b"]}]),
)
def test_remembered_links_equal_freshly_resolved_ones(bases, hrefs, settings):
    rules = scope(**settings)
    resolver = LinkResolver(rules)
    for scheme, path in bases:
        base = f"{scheme}://flats.test{path}"
        fresh = [url for href in hrefs if (url := rules.normalise(base, href)) and rules.admits(url)]
        assert resolver.resolve(base, hrefs) == list(dict.fromkeys(fresh))


HREFS = ["a", "b", "/a", "/b", "../a", "/a/a", "?page=2", "", "#top", "$", "http://other.test/"]
FATES = ["stored", "stored", "stored", "dropped", "late", "another context", "all forgotten"]


@given(
    st.lists(
        st.tuples(st.sampled_from(BASES[:5]), st.lists(st.sampled_from(HREFS)), st.sampled_from(FATES)),
        min_size=6,
        max_size=30,
    ),
    st.sampled_from([8, 1000]),
)
def test_packed_links_are_each_stored_once_whatever_became_of_earlier_pages(pages, memory):
    packer, resolver, stored = LinkResolver(scope()), LinkResolver(scope()), StoredLinks()
    waiting, known = [], set()
    with mock.patch("siftwell.steps.links._REMEMBERED", memory):
        for path, hrefs, fate in pages:
            base = f"http://flats.test{path}"
            packed, urls = packer.pack(base, hrefs), resolver.resolve(base, hrefs)
            assert (list(packed), len(packed)) == (urls, len(urls))
            if fate == "all forgotten":
                stored.forget()
                known.clear()
            if fate != "dropped":
                waiting.append((packed, urls, fate if fate == "another context" else ""))
            while waiting and fate != "late":
                packed, urls, context = waiting.pop()
                taken = stored.take(Links(packed, "", Way.LINK, context))
                assert taken == [url for url in urls if (context, url) not in known]
                known.update((context, url) for url in urls)


def test_of_packed_links_only_the_new_ones_are_looked_at():
    resolver, stored = LinkResolver(scope()), StoredLinks()
    stored.take(Links(resolver.pack("http://flats.test/", ["a", "b"]), "", Way.LINK))
    second = replace(resolver.pack("http://flats.test/a", ["a", "c", "b"]), lines="never split")
    assert stored.take(Links(second, "", Way.LINK)) == ["http://flats.test/c"]


def test_forgotten_links_are_freed_without_the_garbage_collector(monkeypatch):
    monkeypatch.setattr("siftwell.steps.links._REMEMBERED", 500)
    resolver = LinkResolver(scope())
    gc.disable()
    try:
        before = sys.getallocatedblocks()
        for number in range(200):
            resolver.resolve("http://flats.test/", [f"/flat/{number}-{link}" for link in range(100)])
        grown = sys.getallocatedblocks() - before
    finally:
        gc.enable()
    assert grown < 10_000


def test_urls_from_one_template_share_a_shape():
    assert shape_of("http://a.test/day/2024-01-05?x=1") == shape_of("http://a.test/day/1999-12-31?y")
    assert shape_of("http://a.test/book/red-rain_7/") == shape_of("http://a.test/book/a-long-walk_12/")
    assert shape_of("http://a.test/shop/page-2.html") != shape_of("http://a.test/shop/red-rain.html")


def test_each_page_is_fetched_once_and_other_hosts_never(site):
    with Site({"/": page("other")}, host="127.0.0.2") as other:
        site.pages = {
            "/": page(
                "home", "/en/list", "/en/list#top", "/en/list?sid=1", other.url, "tel:1", "http://[", ""
            ),
            "/en/list": '<base href="/units/">' + page("list", "7", "/"),
            "/units/7": page("seven", "/missing"),
        }
        result = crawl(site.url, ignore_params=["sid"])
    assert site.paths == ["/", "/en/list", "/units/7", "/missing"]
    assert other.hits == []
    assert urls(result) == {"fetched": 3, "gone": 1}
    assert result.ok


def test_files_that_are_not_pages_are_skipped(site):
    site.pages = {
        "/": page("home", "/plan.PDF", "/download", "/wiki/File:Map.png"),
        "/download": Answer(b"<h1>no</h1>" * 9999, content_type="application/zip"),
        "/wiki/File:Map.png": page("map"),
    }
    result = crawl(site.url)
    assert names(result) == ["home", "map"]
    assert urls(result) == {"fetched": 2, "skipped": 2}
    assert "/plan.PDF" not in site.paths


def test_rows_come_in_start_order_and_then_natural_order(site):
    site.pages = {f"/p{n}": page(n) for n in (2, 10, 1)} | {
        "/z": page("z", "/p10", "/p2"),
        "/y": page("y", "/p1"),
    }
    assert names(crawl([f"{site.url}/z", f"{site.url}/y"])) == ["z", "y", "1", "2", "10"]


def test_depth_counts_by_the_shortest_path_whichever_is_found_first(site):
    def slow(_):
        wait_until(lambda: "/target" in site.paths)
        return page("slow", "/target")

    site.pages = {
        "/": page("home", "/slow", "/a"),
        "/slow": slow,
        "/a": page("a", "/b"),
        "/b": page("b", "/target"),
        "/target": page("target", "/deep"),
        "/deep": page("deep", "/deeper"),
        "/deeper": page("deeper"),
    }
    assert names(crawl(site.url, max_depth=3)) == ["home", "a", "b", "deep", "slow", "target"]
    assert len(site.paths) == len(set(site.paths))


def _naming(canonical, name):
    return f'<link rel="canonical" href="{canonical}"><h1>{name}</h1>'


def test_a_page_and_its_canonical_twin_give_their_rows_once(site):
    site.pages = {
        "/": '<a href="/jug">a</a><a href="/jug/">b</a><a href="/print/jug">c</a>',
        "/jug": _naming("/jug/", "Jug"),
        "/jug/": "<h1>Jug</h1>",
        "/print/jug": _naming(f"{site.url}/jug/", "Jug"),
    }
    result = crawl(site.url)
    assert names(result) == ["Jug"]
    assert result.summary["ok"]
    assert result.summary["records"]["pages"]["reasons"] == {"duplicate": 2}


def test_a_canonical_url_alone_or_equal_rows_alone_make_no_twins(site):
    site.pages = {
        "/": "".join(f'<a href="{path}">a</a>' for path in ("/list", "/list?p=2", "/other")),
        "/list": _naming("/list", "One"),
        "/list?p=2": _naming("/list", "Two"),
        "/other": _naming("/other", "One"),
    }
    assert names(crawl(site.url)) == ["One", "Two", "One"]


def test_like_cards_that_lead_to_other_pages_make_no_twins(site):
    card = '<link rel=canonical href="/"><li><b>In stock</b><a href="/{}">see</a></li><a class=next href=2>'
    site.pages = {"/": card.format("a"), "/2": card.format("b"), "/a": "<h1>A</h1>", "/b": "<h1>B</h1>"}
    cards = {"each": "li", "fields": {"stock": "b"}, "detail": {"link": "a", "fields": {"name": "h1"}}}
    assert names(crawl(site.url, {"cards": cards}, follow=["a.next"])) == ["A", "B"]


def test_pages_that_are_asked_for_one_by_one_are_no_twins(site):
    site.fallback = _naming("/rates", "3%")
    assert names(crawl([f"{site.url}/rates?day=1", f"{site.url}/rates?day=2"])) == ["3%", "3%"]
