"""What a reply is held against: this run's pages, and the last good run's."""

import json

import pytest
from crawling import crawl, names, urls
from loopback import Answer, Site, redirect
from shops import BLOCKS, Shop

CARDS = {"teas": {"each": ".card", "fields": {"name": "h2"}}}


@pytest.fixture(autouse=True)
def no_waits(monkeypatch):
    monkeypatch.setattr("siftwell.crawl.recorder.retry_wait", lambda *_: 0)


@pytest.mark.parametrize("block", BLOCKS)
@pytest.mark.parametrize("kind", ["cards", "products", "json"])
def test_a_start_page_is_held_against_the_last_good_run(site, tmp_path, kind, block):
    shop = Shop(size=8, kind=kind)
    assert shop.run(site, tmp_path / "s").ok
    site.pages["/list?page=1"] = block
    site.hits.clear()
    result = shop.run(site, tmp_path / "s")
    assert f"start page {site.url}/list?page=1 was lost" in result.problems[0]
    assert urls(result)["failed"] == 1
    assert site.paths.count("/list?page=1") > 1


def test_a_start_page_that_is_blocked_once_slows_the_host_and_is_read(site, tmp_path):
    shop = Shop(size=8)
    shop.run(site, tmp_path / "s")
    site.hits.clear()
    site.pages["/list?page=1"] = lambda hit: shop(hit) if len(site.paths) > 1 else BLOCKS[0]
    result = shop.run(site, tmp_path / "s")
    assert result.ok and shop.is_whole(result)
    assert site.hits[-1].at - site.hits[-2].at >= 0.03


@pytest.mark.parametrize("items", [range(100, 108), range(500, 508)])
def test_a_redesign_is_drift_and_keeps_its_pages(site, tmp_path, cli, items):
    (tmp_path / "r.toml").write_text('[records.teas]\neach = ".card"\nfields = { name = "h2" }\n')
    site.fallback = Shop(size=8)
    assert crawl(f"{site.url}/list", CARDS, state=tmp_path / "s").ok
    tiles = "".join(f"<li class=tile><h4>Tea {n}</h4><i>{3 * n}</i>" for n in items)
    site.pages["/list"] = f"<title>All new</title><script src=app.js></script><ul class=tiles>{tiles}</ul>"
    result = crawl(f"{site.url}/list", CARDS, state=tmp_path / "s")
    assert (urls(result), len(result.account.alarms)) == ({"fetched": 1}, 1)
    if items[0] == 100:
        repaired = cli("repair", "r.toml", "--before", "s", "--after", "s")
        assert "tile" in repaired.stdout + repaired.stderr


@pytest.mark.parametrize(
    ("page", "ok"),
    [(BLOCKS[0], False), ("<title>Cups</title>" + "".join(f"<a href=/{n}>{n}</a>" for n in "abcde"), True)],
)
def test_a_second_hosts_only_page_is_held_against_its_step(site, page, ok):
    site.fallback = Shop(size=8)
    with Site() as other:
        other.pages["/search"] = page
        result = crawl([f"{other.url}/search", f"{site.url}/list"], CARDS, follow=["a.next"], retries=0)
    assert (result.ok, len(names(result))) == (ok, 8)


def test_a_next_link_that_redirects_to_a_menu_is_lost(site):
    site.fallback = Shop(size=30)
    site.pages = {"/": "<a class=kind href=/list>Teas</a><a class=kind href=/cups>Cups</a>"}
    site.pages |= {"/cups": Shop(size=0).listing(1), "/list?page=2": redirect("/")}
    assert "not a page of the listing" in crawl(site.url, CARDS, follow=["a.kind", "a.next"]).problems[0]


def priced(site, **settings):
    """Its detail pages have a field that a notice lacks."""
    detail = {"link": "h2 a", "fields": {"cost": "article .price"}}
    site.fallback = Shop(size=40)
    return crawl(
        f"{site.url}/list", {"teas": {**CARDS["teas"], "detail": detail}}, follow=["a.next"], **settings
    )


NOTICE = Shop().framed("Sorry", "<h1>Sorry</h1><p>That did not work.</p>")


@pytest.mark.parametrize(("items", "ok"), [((120, 121, 122, 123), False), ((103, 111, 112, 130), True)])
def test_notices_in_the_sites_frame_are_a_block_if_they_come_in_a_row(site, items, ok):
    site.pages = {f"/tea/{n}": NOTICE for n in items}
    assert priced(site, retries=0).ok is ok
    assert Shop(size=40, kind="details").run(site, retries=0).ok is ok


def test_a_notice_is_believed_only_if_it_comes_again(site):
    site.pages["/tea/120"] = lambda hit: NOTICE if site.paths.count(hit.path) < 2 else site.fallback(hit)
    result = priced(site)
    assert (result.ok, len(result.records())) == (True, 40)


def test_no_content_is_a_parent_with_no_children(site):
    def rows(*words):
        return Answer(json.dumps([{"name": word} for word in words]), content_type="application/json")

    site.pages = {
        "/": rows("a", "b", "c"),
        "/a": rows("a1", "a2"),
        "/b": Answer(status=204),
        "/c": rows("c1"),
    }
    kinds = {"json": "@", "fields": {"name": "name"}}
    records = {
        "kinds": kinds | {"output": False},
        "teas": kinds | {"from": {"set": "kinds", "url": "/{name}"}},
    }
    result = crawl(site.url, records, follow=[])
    assert (names(result), result.problems) == (["a1", "a2", "c1"], [])


def manual(title, body):
    menu = "".join(f'<a class="menu" href="/doc/{n}">Part</a>' for n in range(20))
    return f"<title>{title}</title><nav>{menu}</nav>{body}"


@pytest.mark.parametrize("blocked", [0, 8])
def test_where_every_link_is_followed_pages_may_differ_but_not_repeat(site, blocked):
    chapter = "".join(f'<div class="{name}">{name}</div>' for name in ("toc", "note", "code", "tip", "see"))
    site.pages = {f"/doc/{n}": manual(f"Part {n}", chapter if n % 4 else "<p>Index") for n in range(20)}
    site.pages |= {f"/doc/{19 - n}": manual("Slow down", "<p>Wait") for n in range(blocked)}
    result = crawl(f"{site.url}/doc/1", {"pages": {"fields": {"name": "title"}}}, retries=0)
    assert (result.ok, len(names(result)), "Slow down" in names(result)) == (not blocked, 20 - blocked, False)


def test_where_every_link_is_followed_a_category_is_held_against_its_folder(site):
    shop = Shop()
    site.pages = {"/": shop.framed("Home", "".join(f"<a href=/kind/{n}>{n}</a>" for n in "abc"))}
    site.pages |= {f"/kind/{n}": shop.framed(n, f"<a href=/tea/{ord(n)}>See</a>") for n in "abc"}
    site.fallback, records = shop, {"teas": {"each": "article.tea", "fields": {"name": "h1"}}}
    assert crawl(site.url, records, retries=0).ok
    site.pages["/kind/b"] = BLOCKS[0]
    assert f"{site.url}/kind/b" in crawl(site.url, records, retries=0).problems[0]


def framed(body):
    return f'<title>Teas</title><nav class="menu"><a href="/">Home</a></nav>{body}<footer>© Teas</footer>'


@pytest.mark.parametrize(
    ("odd", "page", "ok", "count"),
    [
        ([9], framed("<h1>We could not find that</h1>"), True, 9),
        ([4], framed("<h1>Deluxe blend</h1><p class=price>$5"), True, 10),
        (range(4), "<h1>Access denied</h1><p>Ref {n}", False, 6),
        (range(10), framed("<h1>Slow down</h1>"), False, 0),
    ],
)
def test_an_items_page_has_the_heading_that_its_link_announces(site, odd, page, ok, count):
    site.pages = {f"/tea/{n}": framed(f"<h1>Tea {n}</h1><p class=price>$5") for n in range(10)}
    site.pages |= {f"/tea/{n}": page.format(n=n) for n in odd}
    site.pages["/"] = framed("".join(f"<h2 class=card><a href=/tea/{n}>Tea {n}</a></h2>" for n in range(10)))
    detail = {"link": "a", "fields": {"name": "h1"}}
    records = {"teas": {"each": ".card", "fields": {"card": "a"}, "detail": detail}}
    result = crawl(site.url, records, follow=[], retries=0)
    assert (result.ok, len(names(result))) == (ok, count)


@pytest.mark.parametrize("script", ["", "<script></script>"])
def test_a_manual_may_link_to_files_and_to_plain_pages_in_another_style(site, script):
    links = "".join(f"<li><a href=/{name}>Part</a>" for name in ("a", "b", "c", "d", "e", "all.json"))
    site.pages = {f"/{name}": framed(f"<h1 class=top>Part {name}</h1>") for name in "abc"}
    site.pages |= {
        "/": framed(links),
        "/d": "<title>Tables</title><a href=/c>Back</a><a href=/e>On</a>",
        "/e": f"<title>Words</title>{script}" + "<p><b>Tea</b> means</p><div></div>" * 150,
        "/all.json": Answer('{"parts": 3}', content_type="application/json"),
    }
    result = crawl(site.url, {"parts": {"each": ".top", "fields": {"name": {}}}}, follow="li a", retries=0)
    assert (result.ok, len(names(result))) == (not script, 3)
