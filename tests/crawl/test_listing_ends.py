"""How a listing ends, and what its checks cost."""

import json
import signal
from itertools import count, product
from urllib.parse import parse_qsl, urlsplit

import pytest
from crawling import crawl, names, start_command
from loopback import Answer, redirect

CARDS = {"teas": {"each": ".card", "fields": {"name": "h2", "price": "b"}}}
KEYED = {"teas": {**CARDS["teas"], "key": "name"}}
RESULTS = {"teas": {"json": "results", "fields": {"name": "name"}}}
LOGIN = {"url": "/login", "fields": {"password": "x"}, "success": ".account"}


def number(hit, name="page"):
    return int(dict(parse_qsl(urlsplit(hit.path).query)).get(name, "1").lstrip("c"))


def framed(body):
    return f'<title>Leaf</title><nav class="top">Teas</nav><main class="wide">{body}</main><footer>Leaf Ltd'


def cards(items, kind="card"):
    return "".join(f'<div class="{kind}"><h2>Tea {n}</h2><b>{n}</b></div>' for n in items)


def as_json(reply, **headers):
    return Answer(json.dumps(reply), headers=headers, content_type="application/json")


def rows(items):
    return [{"name": f"Tea {n}"} for n in items]


def next_link(n):
    return f'<a class="next" href="/?page={n + 1}">Next</a>'


def linked(pages, more=lambda n: ""):
    """Pages 1, 2 and so on, each with a link to the next."""

    def answer(hit):
        n = number(hit)
        return framed(cards(pages[n - 1]) + next_link(n) * (n < len(pages)) + more(n))

    return answer


WAYS = {
    "link": (CARDS, {"follow": ["a.next"]}),
    "every link": (CARDS, {}),
    "number": (CARDS, {"paginate": "page"}),
    "json link": (RESULTS, {"follow": [{"json": "next"}]}),
    "json number": (RESULTS, {"paginate": "page"}),
    "cursor": (RESULTS, {"paginate": {"param": "after", "cursor": "cursor"}}),
}
ENDINGS = ["no offer", "one empty page", "empty for ever", "not found"]


def healthy(way, ending, size, has_total):
    def answer(hit):
        n = number(hit, "after" if way == "cursor" else "page")
        items = range(size)[10 * n - 10 : 10 * n]
        if not items and ending == "not found":
            return Answer(status=404)
        offers = {"one empty page": bool(items), "empty for ever": True}.get(ending, 10 * n < size)
        if WAYS[way][0] is CARDS:
            total = f"<p>{size} results</p>" * has_total
            return framed(total + (cards(items) or "<p>Nothing found</p>") + next_link(n) * offers)
        onward = {"cursor": f"c{n + 1}"} if way == "cursor" else {"next": f"/?page={n + 1}"}
        return as_json(
            {"results": rows(items)} | (onward if offers else {}) | ({"total": size} if has_total else {})
        )

    return answer


def behind_a_login(site, answer):
    """Only the reply to the form shows the mark."""
    site.pages["/login"] = '<form method="post" action="/in"><input type="password" name="password"></form>'
    site.pages["/in"] = Answer('<p class="account">', headers={"Set-Cookie": "sid=1"})
    site.fallback = lambda hit: (
        answer(hit) if "sid=1" in hit.headers.get("Cookie", "") else redirect("/login")
    )


@pytest.mark.parametrize("has_login", [False, True])
@pytest.mark.parametrize("way", WAYS)
def test_the_checks_add_at_most_two_requests_to_a_healthy_listing(site, way, has_login):
    records, settings = WAYS[way]
    for ending, (size, has_total) in product(ENDINGS, [(45, False), (50, False), (50, True)]):
        site.hits.clear()
        site.fallback = healthy(way, ending, size, has_total)
        if has_login:
            behind_a_login(site, site.fallback)
        result = crawl(f"{site.url}/?page=1", records, **settings, **({"login": LOGIN} if has_login else {}))
        assert (result.problems, len(result.records())) == ([], size), ending
        asks_past_the_last = settings.get("paginate") == "page" or ending in ENDINGS[1:3]
        assert len(site.paths) <= 5 + asks_past_the_last + 2 * has_login + 2, (ending, site.paths)


def test_an_advert_that_ends_each_page_causes_no_second_walk(site):
    adverts = count(900)
    site.fallback = lambda hit: linked([[*range(n, n + 9), next(adverts)] for n in (0, 10, 20, 30)])(hit)
    assert crawl(site.url, CARDS, follow=["a.next"]).ok
    assert len(site.paths) == 4 + 2


@pytest.mark.parametrize("size", [0, 20])
def test_empty_pages_end_a_listing_of_links_or_one_that_never_had_items(site, size):
    def answer(hit):
        if hit.path.startswith("/tea/"):
            return framed(cards([hit.path[5:]]))
        items = range(size)[10 * number(hit) - 10 :][:10]
        return framed(
            "".join(f'<a class="tea" href="/tea/{n}">see</a>' for n in items) + next_link(number(hit))
        )

    site.fallback = answer
    result = crawl(site.url, CARDS, follow=["a.next", "a.tea"], max_pages=60)
    assert (len(result.records()), result.ok) == (size, size > 0)
    assert sum(path.startswith("/?") for path in site.paths) <= 5


def test_a_steps_kept_pages_end_where_the_crawl_did(site, cli, tmp_path):
    site.pages["/start"] = '<li><a href="/">Teas</a>'
    site.fallback = healthy("link", "empty for ever", 15, False)
    (tmp_path / "r.toml").write_text(
        "crawl = { follow = [], delay = 0 }\n"
        'records.kinds = { each = "li", output = false, fields.n = "a" }\n'
        '[records.teas]\neach = ".card"\nfields.name = "h2"\n'
        'from = { set = "kinds", link = "a", follow = "a.next" }'
    )
    crawled = cli("run", "r.toml", "--start", f"{site.url}/start", "--state", "s")
    extracted = cli("extract", "r.toml", "s")
    assert (crawled.returncode, crawled.stdout.count("\n")) == (0, 15)
    assert (extracted.returncode, extracted.stdout) == (0, crawled.stdout)


def test_empty_months_do_not_end_a_calendar(site):
    for month in range(1, 7):
        onward = f'<a class="next" href="/2026/{month + 1}">Next</a>' * (month < 6)
        site.pages[f"/2026/{month}"] = framed(cards([month, month + 10] if month in (1, 6) else []) + onward)
    result = crawl(f"{site.url}/2026/1", CARDS, follow=["a.next"])
    assert (len(result.records()), result.problems) == (4, [])


@pytest.mark.parametrize("settings", [{"follow": ["a.next"]}, {"paginate": "page"}])
def test_pages_that_a_filter_empties_are_neither_an_end_nor_a_hole(site, settings):
    def answer(hit):
        n = number(hit)
        items = cards(range(10 * n, 10 * n + 5), "card sold" if 1 < n < 5 else "card") * (n < 6)
        return framed(items + next_link(n) * (n < 5))

    site.fallback = answer
    result = crawl(f"{site.url}/?page=1", {"teas": {**CARDS["teas"], "each": ".card:not(.sold)"}}, **settings)
    assert (len(result.records()), result.problems) == (10, [])


def sized(*sizes):
    return [range(100 * place, 100 * place + size) for place, size in enumerate(sizes)]


@pytest.mark.parametrize(
    ("sizes", "ok"), [((10, 10, 3, 10, 4), False), ((10, 8, 3, 9, 4), True), ((20, 10, 10, 4), True)]
)
def test_a_thin_page_among_even_ones_is_a_loss(site, sizes, ok):
    site.fallback = linked(sized(*sizes))
    problems = crawl(site.url, CARDS, follow=["a.next"]).problems
    assert ["?page=3 has 3 items" in each for each in problems] == [True] * (not ok)


@pytest.mark.parametrize("size", [0, 3])
def test_a_page_that_was_thin_only_once_is_read_whole(site, size):
    thin, whole = linked(sized(10, 10, size, 10, 4)), linked(sized(10, 10, 10, 10, 4))
    site.fallback = lambda hit: (whole if site.paths.count("/?page=3") > 1 else thin)(hit)
    result = crawl(site.url, CARDS, follow=["a.next"])
    assert (len(result.records()), result.problems) == (44, [])


@pytest.mark.parametrize(
    ("sizes", "says", "ok"),
    [((10, 0, 10, 4), False, False), ((10, 0, 10, 4), True, True), ((7, 0, 10, 4), False, True)],
)
def test_an_empty_cursor_page_is_a_loss_unless_the_api_filters(site, sizes, says, ok):
    def answer(hit):
        n = number(hit, "after")
        more = {"cursor": f"c{n + 1}" if n < 4 else None} | ({"has_more": n < 4} if says else {})
        return as_json({"results": rows(sized(*sizes)[n - 1]), **more})

    site.fallback = answer
    assert crawl(site.url, RESULTS, **WAYS["cursor"][1]).ok is ok


@pytest.mark.parametrize("header", [{"X-Total-Count": "25"}, {"Content-Range": "items 0-9/25"}])
@pytest.mark.parametrize("size", [20, 25])
def test_a_total_in_a_header_is_held_to(site, header, size):
    site.fallback = lambda hit: as_json(rows(range(size)[10 * number(hit) - 10 :][:10]), **header)
    result = crawl(f"{site.url}/?page=1", {"teas": {**RESULTS["teas"], "json": "[]"}}, paginate="page")
    assert (result.ok, result.summary["records"]["teas"]["stated"]) == (size == 25, 25)


@pytest.mark.parametrize("said", ["Page {} of {}", "Seite <b>{}</b> von <b>{}</b>"])
@pytest.mark.parametrize("last", [2, 3])
def test_a_count_of_pages_is_held_to(site, said, last):
    site.fallback = linked(sized(10, 10), lambda n: said.format(n, last))
    assert crawl(site.url, CARDS, follow=["a.next"]).ok is (last == 2)


@pytest.mark.parametrize(("first", "filled", "ok"), [(1, 3, True), (0, 3, True), (1, 2, False)])
def test_an_apis_count_of_pages_is_held_to(site, first, filled, ok):
    def answer(hit):
        n = number(hit)
        items = sized(10, 10, 10)[n - first] if n - first < filled else []
        return as_json({"results": rows(items), "page": n, "total_pages": 3})

    site.fallback = answer
    assert crawl(f"{site.url}/?page={first}", RESULTS, paginate="page").ok is ok


def test_a_pinned_item_needs_a_key(site):
    site.fallback = linked([[999, *page] for page in sized(5, 5, 5)])
    assert "Set a key" in crawl(site.url, CARDS).problems[0]
    assert crawl(site.url, KEYED).ok


def test_a_first_page_with_two_urls_gives_its_rows_once(site):
    site.fallback = linked(sized(5, 5), lambda n: '<a href="/?page=1">1</a>')
    assert len(crawl(site.url, CARDS).records()) == 10


@pytest.mark.parametrize(("third", "ok"), [(20, False), (18, True)])
def test_items_that_come_again_over_one_edge_have_taken_the_place_of_others(site, third, ok):
    site.fallback = linked([range(10), [8, 9, *range(12, 20)], range(third, 25)])
    assert crawl(site.url, KEYED, follow=["a.next"]).ok is ok


def test_cards_that_share_a_page_are_counted_as_the_site_counts_them(site):
    links = "".join(f'<h3><a href="/tea/{n // 2}">Tin {n}</a></h3>' for n in range(12))
    site.pages = {"/": f"<p>20 results</p>{links}{next_link(1)}"}
    site.fallback = lambda hit: cards([hit.path[5:]])
    for size in (8, 6):
        site.pages["/?page=2"] = "".join(
            f'<h3><a href="/tea/9{n // 2}">Box {n}</a></h3>' for n in range(size)
        )
        assert crawl(site.url, CARDS, follow=["h3 a", "a.next"]).ok is (size == 8)


@pytest.mark.parametrize(("status", "ok"), [(502, False), (503, True)])
def test_a_retry_that_may_have_used_up_a_page_is_not_passed_over(site, monkeypatch, status, ok):
    monkeypatch.setattr("siftwell.crawl.recorder.retry_wait", lambda *_: 0)
    places = count(1)

    def answer(hit):
        is_struck = len(site.paths) == 3
        n = 0 if is_struck and status == 503 else next(places)
        reply = {"results": rows([n, n + 10] if n < 6 else []), "cursor": "same"}
        return Answer(status=status) if is_struck else as_json(reply)

    site.fallback = answer
    result = crawl(site.url, RESULTS, **WAYS["cursor"][1])
    assert (len(names(result)), result.ok) == (10 if ok else 8, ok)


@pytest.mark.parametrize("killed_at", [2, 4, None])
def test_a_kill_that_may_have_used_up_a_page_is_not_passed_over(site, tmp_path, killed_at):
    def answer(hit):
        if (n := len(site.paths)) == killed_at:
            first.send_signal(signal.SIGKILL)
            first.wait()
        return as_json({"results": rows([n, n + 10] if n < 7 else []), "cursor": "same"})

    site.fallback = answer
    (recipe := tmp_path / "r.toml").write_text(
        f'crawl = {{ start = "{site.url}", delay = 0, '
        'paginate = { param = "after", cursor = "cursor" } }\n'
        'records.teas = { json = "results", fields.name = "name" }'
    )
    if killed_at:
        with start_command(tmp_path, "run", recipe, "--state", "s", "-o", "o.csv") as first:
            first.communicate()
    else:  # a pause leaves no request under way
        crawl(site.url, RESULTS, state=tmp_path / "s", run={"max_pages": 3}, **WAYS["cursor"][1])
    result = crawl(site.url, RESULTS, state=tmp_path / "s", **WAYS["cursor"][1])
    assert (len(names(result)), result.ok) == ((10, False) if killed_at else (12, True))
    assert all("keeps the place" in each for each in result.problems)


@pytest.mark.parametrize("settings", [{"follow": ["a.next"]}, {"paginate": "page"}])
def test_two_empty_pages_after_a_full_one_are_looked_past(site, settings):
    site.fallback = linked([*sized(10, 0, 0, 10), []])
    site.pages["/?page=4"] = framed(cards(range(5)))
    assert "?page=2 has no items" in crawl(f"{site.url}/?page=1", CARDS, **settings).problems[0]


@pytest.mark.parametrize("settings", [{"follow": ["a.next"]}, {"paginate": "page"}])
def test_empty_pages_after_a_short_one_leave_a_probe(site, settings):
    site.fallback = healthy("link", "empty for ever", 15, False)
    assert crawl(f"{site.url}/?page=1", {"teas": {**CARDS["teas"], "pages": "page="}}, **settings).ok
    assert site.paths == [f"/?page={n}" for n in (1, 2, 3, 4, 1)]


def test_an_empty_feed_ends_its_listing_and_an_error_in_xml_does_not(site):
    def feed(body):
        return Answer(f'<?xml version="1.0"?>{body}', content_type="application/xml")

    def channel(items):
        return feed(f"<rss><channel><title>Teas</title><ttl>Daily</ttl>{items}</channel></rss>")

    site.pages = {"/?page=1": channel("<item><name>a</name></item><item><name>b</name></item>")}
    records = {"teas": {"each": "item", "fields": {"name": "name"}}}
    for end, ok in [
        (channel("<note>No more</note>"), True),
        (feed("<fault><why>Slow down</why></fault>"), False),
    ]:
        site.fallback = end
        assert crawl(f"{site.url}/?page=1", records, paginate="page", retries=0).ok is ok


@pytest.mark.parametrize(
    ("has_pager", "notice", "struck", "ok"),
    [
        (True, "<h1>Sorry</h1>", (3, 4), False),
        (True, "<p>Unavailable", (3,), False),
        (False, "<h1>Sorry</h1>", (3,), False),
        (True, "<h1>No teas</h1>", (3, 4), True),
        (False, "<h1>Nothing found</h1>", (3, 4), True),
    ],
)
def test_a_notice_in_the_sites_frame_does_not_end_a_listing(site, has_pager, notice, struck, ok):
    def answer(hit):
        n = number(hit)
        listed = f"<h1>All teas</h1>{cards(range(5 * n, 5 * n + 5))}{next_link(n) * has_pager}"
        return framed(notice if n in struck or n > 4 else listed)

    site.fallback = answer
    assert crawl(f"{site.url}/?page=1", CARDS, paginate="page", retries=0).ok is ok


@pytest.mark.parametrize(("link", "ok"), [('href="#" onclick="more()"', False), ('href="#"', True)])
def test_a_later_pages_next_link_is_dead_only_if_no_script_works_it(site, link, ok):
    site.fallback = linked(sized(5, 5), lambda n: f'<a class="next" {link}>Next</a>' * (n == 2))
    assert crawl(site.url, CARDS, follow=["a.next"]).ok is ok


def test_a_cursor_of_any_name_that_the_site_ignores_is_a_loss(site):
    site.fallback = lambda hit: as_json({"results": rows(range(5)), "resume": "c2"})
    (problem,) = crawl(site.url, RESULTS, paginate={"param": "after", "cursor": "resume"}).problems
    assert 'Does the site take "after"?' in problem
