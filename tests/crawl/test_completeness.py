import json
import random
from datetime import date, timedelta
from urllib.parse import parse_qsl, urlsplit

import pytest
from crawling import crawl, names, urls
from loopback import Answer, redirect
from shops import BLOCKS, Shop, trial

import siftwell

CARDS = {"teas": {"each": ".card", "key": "name", "fields": {"name": "h2"}}}
RESULTS = {"teas": {"json": "results", "fields": {"name": "name"}}}


def query(hit):
    return dict(parse_qsl(urlsplit(hit.path).query))


def cards(items):
    return "".join(f'<div class="card"><h2>Tea {item}</h2></div>' for item in items)


def as_json(**reply):
    return Answer(json.dumps(reply), content_type="application/json")


@pytest.mark.parametrize("seed", range(24))
def test_generated_shops(seed, tmp_path):
    shop, miss = trial(seed, tmp_path)
    assert miss is None, shop


@pytest.mark.parametrize("block", BLOCKS)
@pytest.mark.parametrize("paging", ["follow", "paginate"])
def test_an_impostor_ends_no_listing(site, block, paging):
    result = Shop(fault="blocked", block=block, paging=paging, has_frame=False).run(site, retries=0)
    assert f"next page {site.url}/list?page=3 was lost" in result.problems[0]
    assert urls(result)["failed"] == 1


def test_an_impostor_slows_the_host_and_is_asked_for_again(site):
    shop = Shop(fault="blocked once")
    result = shop.run(site)
    assert result.ok and shop.is_whole(result)
    first, second = (hit.at for hit in site.hits if hit.path == "/list?page=3" and hit is not site.hits[-1])
    assert second - first >= 0.05


@pytest.mark.parametrize("kind", ["details", "products"])
@pytest.mark.parametrize("block", [BLOCKS[0], BLOCKS[-1]])
def test_one_blocked_item_lends_no_values(site, kind, block):
    result = Shop(size=30, at=1, kind=kind, fault="item blocked", block=block).run(site, retries=0)
    assert names(result) == [f"Tea {n}" for n in range(101, 130)]
    assert f"on 1 page, such as {site.url}/tea/100" in result.problems[0]


def test_items_that_redirect_home_are_gone_unless_they_are_many(site):
    shop = Shop(size=30, kind="details")
    site.pages = {"/tea/104": redirect("/", 301), "/tea/117": redirect("/")}
    result = shop.run(site)
    assert (result.ok, urls(result)["gone"], len(result.records())) == (True, 2, 28)
    assert "Welcome to our shop" not in names(result)
    shop.fault = "item sent home"
    assert "did not send what was asked for" in shop.run(site, retries=0).problems[0]


def test_a_page_that_bears_its_cards_name_is_the_items_own(site):
    site.pages = {"/tea/104": "<title>Sold</title><h1>Tea 104</h1><p>Sold out"}
    result = Shop(size=20, kind="details").run(site)
    assert (result.ok, len(result.records())) == (True, 20)


def test_a_page_that_a_filter_empties_is_not_the_end(site):
    def answer(hit):
        n = int(query(hit).get("page", 1))
        return as_json(total=6, results=[{"name": f"{n}{k}", "sold": n == 2} for k in "ab"] * (n < 4))

    site.fallback = answer
    result = crawl(
        f"{site.url}/?page=1", {"teas": {**RESULTS["teas"], "json": "results[?!sold]"}}, paginate="page"
    )
    assert (names(result), result.ok) == (["1a", "1b", "3a", "3b"], True)


def test_an_error_past_a_page_that_says_it_is_the_last_is_harmless(site):
    site.pages = {f"/?page={n}": as_json(results=[{"name": str(n)}], has_more=n < 2) for n in (1, 2)}
    site.fallback = Answer(status=400)
    assert crawl(f"{site.url}/?page=1", RESULTS, paginate="page").ok


def test_a_count_of_pages_or_a_button_is_a_way_on(site):
    site.pages = {"/api": as_json(results=[{"name": "a"}, {"name": "b"}], page=1, total_pages=3)}
    site.pages["/"] = cards(range(5)) + "<button>Load more</button>"
    assert '"total_pages"' in crawl(f"{site.url}/api", RESULTS).problems[0]
    assert "a button that runs a script" in crawl(site.url, CARDS).problems[0]


def test_a_page_that_breaks_off_is_named(site):
    site.pages = {
        "/": f'<html>{cards(range(3))}<a href="?page=2">2</a></html>',
        "/?page=2": f"<html>{cards([3, 4])}<div",
    }
    assert "?page=2 breaks off" in crawl(site.url, CARDS).problems[0]


def test_rows_that_a_listing_repeats_are_noted_where_there_is_no_key(site):
    site.pages = {"/": f'{cards([9, 1])}<a href="?page=2">2</a>', "/?page=2": cards([9, 2])}
    result = crawl(site.url, {"teas": {"each": ".card", "fields": {"name": "h2", "same": "h2"}}})
    assert "A key would keep one" in result.summary["notes"][0]


def test_a_host_that_blocks_everything_is_left_alone(site, monkeypatch):
    monkeypatch.setattr("siftwell.crawl.politeness.hosts._IMPOSTORS_BEFORE_LEAVING", 4)
    result = Shop(kind="products", fault="items blocked", at=2).run(site, retries=0, concurrency=1)
    assert "was left for later" in result.problems[0]
    assert urls(result)["pending"] > 0


def test_a_steps_error_reply_is_not_a_parent_with_no_rows(site):
    site.pages = {"/": as_json(results=[{"name": name} for name in "abcd"])}
    site.pages |= {f"/{name}": as_json(results=[{"name": f"{name}1"}]) for name in "ad"}
    site.pages |= {"/b": as_json(results=[]), "/c": as_json(message="try later")}
    records = {
        "kinds": RESULTS["teas"],
        "teas": {**RESULTS["teas"], "from": {"set": "kinds", "url": "/{name}"}},
    }
    (problem,) = crawl(site.url, records, follow=[], retries=0).problems
    assert f"{site.url}/c was lost" in problem


def test_a_scraper_is_told_of_a_block_page(site):
    class Teas(siftwell.WebScraper):
        def extract_data(self, page):
            return [{"name": tea.select_one("h1").text} for tea in page.select("article.tea")]

    site.fallback = Shop(size=30, fault="item blocked", at=2)
    with pytest.warns(RuntimeWarning, match="did not send what was asked for on 1 page"):
        assert len(Teas(f"{site.url}/list?page=1", delay=0, retries=0).crawl().records()) == 29


@pytest.mark.parametrize(
    ("link", "settings", "why"),
    [
        ('href="javascript:turn(2)"', {}, "it is javascript:turn(2), and no URL"),
        ('href="#"', {}, "a button that runs a script"),
        ('href="http://other.invalid/?page=2"', {}, "on another host"),
        ('href="/?page=2"', {"allow": ["/tea/"]}, "crawl.allow does not match"),
        ('href="/?page=2"', {"follow": ["a.nxt"]}, "the recipe does not lead to"),
    ],
)
def test_a_way_on_that_is_not_taken_is_a_lost_page(site, link, settings, why):
    site.pages = {"/": f'{cards(range(5))}<a class="next" {link}>Next</a>'}
    (problem,) = crawl(site.url, CARDS, **{"follow": ["a.next"], **settings}).problems
    assert "offers a next page that was not taken" in problem
    assert why in problem


@pytest.mark.parametrize(
    "settings", [{"follow": []}, {"deny": ["page="]}, {"max_depth": 0}, {"max_pages": 1}, {"follow": ["h2"]}]
)
def test_a_recipe_that_asks_for_a_part_is_not_held_to_the_whole(site, settings):
    site.pages = {
        "/": f'<h1>90 results</h1>{cards(range(5))}<h2><a href="/">x</a></h2><a href="?page=2">2</a>'
    }
    result = crawl(site.url, CARDS, **settings)
    assert (result.problems, result.summary["records"]["teas"]["stated"]) == ([], 90)


def test_a_dead_next_button_on_the_last_page_offers_nothing(site):
    site.pages = {"/": cards(range(5)) + '<li class="disabled"><a class="next" href="#">Next</a>'}
    assert crawl(site.url, CARDS, follow=["a.next"]).ok


@pytest.mark.parametrize(("size", "ok"), [(30, True), (40, False)])
def test_where_every_link_is_followed_a_dead_next_link_is_the_end_if_nothing_lies_beyond(site, size, ok):
    shop = Shop(kind="products", fault="dead page", size=size)
    assert not shop.run(site).ok
    records = {"teas": {"each": "article.tea", "fields": {"name": "h1"}}}
    assert crawl(f"{site.url}/list?page=1", records).ok is ok


def test_a_next_page_that_shows_the_first_again_or_leads_to_a_login_is_lost(site):
    site.fallback = shop = Shop()
    site.pages = {"/list?page=3": shop.listing(1), "/login": shop.framed("Sign in", "<form></form>")}
    assert "repeats an earlier page" in shop.run(site).problems[0]
    site.pages["/list?page=3"] = redirect("/login")
    assert "which is not a page of the listing" in shop.run(site).problems[0]


@pytest.mark.parametrize(
    "settings", [{"paginate": {"param": "after", "cursor": "cursor"}}, {"follow": [{"json": "next"}]}]
)
def test_an_empty_reply_that_says_there_is_more_is_paged_past(site, settings):
    def answer(hit):
        n = int(query(hit).get("after", 1))
        onward = {"cursor": n + 1, "next": f"?after={n + 1}"} if n < 7 else {}
        return as_json(results=[] if 1 < n < 7 else [{"name": str(n)}], has_more=n < 7, **onward)

    site.fallback = answer
    result = crawl(site.url, RESULTS, **settings)
    assert (names(result), result.ok) == (["1", "7"], True)


def test_a_cursor_path_or_a_parameter_that_is_wrong_is_named(site):
    site.fallback = lambda _: as_json(results=[{"name": "a"}, {"name": "b"}], cursor="c2")
    assert (
        "paginate.cursor" in crawl(site.url, RESULTS, paginate={"param": "after", "cursor": "c"}).problems[0]
    )
    site.fallback = Shop()
    assert 'take "p"?' in crawl(f"{site.url}/list", CARDS, paginate="p").problems[0]


def test_pinned_cards_do_not_stretch_an_offset_in_silence(site):
    def answer(hit, link=""):
        offset = int(query(hit).get("offset", 0))
        items = range(30)[offset : offset + 10]
        return cards([900, 901, *items]) + link.format(offset + 10) * (offset < 20) if items else "<p>None"

    site.fallback = answer
    assert "Set paginate.step = 10" in crawl(site.url, CARDS, paginate="offset").problems[0]
    site.fallback = lambda hit: answer(hit, '<a href="?offset={}">More</a>')
    result = crawl(site.url, CARDS, paginate="offset")
    assert (len(result.records()), result.ok) == (32, True)


@pytest.mark.parametrize("has_total", [False, True])
@pytest.mark.parametrize("kind", ["cards", "products", "json"])
def test_a_listing_whose_items_moved_is_walked_again(site, has_total, kind):
    shop = Shop(fault="sells", has_total=has_total, kind=kind)
    result = shop.run(site)
    assert result.ok and shop.is_whole(result)


def test_a_listing_that_keeps_moving_is_not_trusted(site):
    shop = Shop(size=100)

    def selling(hit):
        del shop.items[0]
        return shop(hit)

    site.fallback = selling
    (problem,) = crawl(f"{site.url}/list?page=1", CARDS, follow=["a.next"]).problems
    assert "walked 3 times" in problem


def test_an_order_that_is_not_stable_is_not_trusted(site):
    def answer(hit):
        n = int(query(hit).get("page", 1))
        return cards(random.Random(n).sample(range(50), 10)) + f'<a href="?page={n + 1}">Next</a>' * (n < 5)

    site.fallback = answer
    assert "kept moving" in crawl(site.url, CARDS).problems[0]


@pytest.mark.parametrize(("has_total", "extra"), [(False, 2), (True, 0)])
def test_a_healthy_listing_costs_at_most_two_more_requests(site, has_total, extra):
    assert Shop(has_total=has_total).run(site).ok
    assert len(site.paths) == 6 + extra


def test_rows_are_held_against_the_sites_count(site, cli, tmp_path):
    site.fallback = shop = Shop(has_total=True)
    recipe = (
        '[crawl]\nfollow = "a.next"\ndelay = 0\n[records.teas]\neach = ".card"\nfields = { name = "h2" }\n'
    )
    (tmp_path / "r.toml").write_text(recipe)
    command = "run", "r.toml", "--start", f"{site.url}/list", "-o", "o.csv"
    assert "60 of the 60 that the site states" in cli(*command).stderr
    shop.fault = "capped"
    assert "showed 20 of the 60 that the site states" in crawl(f"{site.url}/list", CARDS).problems[0]
    assert crawl(f"{site.url}/list", {"teas": {**CARDS["teas"], "total": False}}).ok


def test_a_total_can_be_named_and_must_then_be_found(site):
    site.pages = {"/": "<b class=n>Σ 4</b>" + cards(range(3))}
    named = {"teas": {**CARDS["teas"], "total": {"css": ".n", "regex": r"\d+"}}}
    assert "3 of the 4" in crawl(site.url, named).problems[0]
    assert "total finds no number" in crawl(site.url, {"teas": {**CARDS["teas"], "total": ".m"}}).problems[0]


def capped_search(values, parse=int, cap=200):
    def answer(hit):
        asked = query(hit)
        found = [n for n, value in enumerate(values) if parse(asked["min"]) <= value <= parse(asked["max"])]
        shown = found[:cap][20 * int(asked.get("page", 1)) - 20 :][:20]
        return as_json(total=len(found), results=[{"name": str(n)} for n in shown])

    return answer


def split(site, low, high, state=None, records=RESULTS, **more):
    recipe = {
        "vars": {"price": {"from": low, "to": high, "split": True, **more}},
        "crawl": {"start": f"{site.url}/?min={{price.from}}&max={{price.to}}&page=1", "paginate": "page"},
        "records": records,
    }
    return siftwell.run(recipe, state, delay=0)


def test_a_capped_search_is_read_whole_by_splitting(site):
    chance = random.Random(1)
    site.fallback = capped_search([int(chance.lognormvariate(11, 0.8)) for _ in range(3000)])
    result = split(site, 0, 5_000_000)
    assert sorted(map(int, names(result))) == list(range(3000))
    assert (result.ok, result.summary["records"]["teas"]["stated"]) == (True, 3000)
    assert len(site.paths) < 300


def test_dates_are_split_too(site):
    days = [date(2026, 1, 1) + timedelta(n // 3) for n in range(150)]
    site.fallback = capped_search(days, date.fromisoformat, cap=40)
    assert len(set(names(split(site, days[0], days[-1])))) == 150


def test_a_steps_range_is_split_and_its_kept_pages_give_the_same_rows(site, cli, tmp_path):
    site.pages = {"/": as_json(results=[{"name": "all"}])}
    site.fallback = capped_search(range(100), cap=40)
    (tmp_path / "r.toml").write_text(
        "vars.price = { from = 0, to = 99, split = true }\ncrawl = { follow = [], delay = 0 }\n"
        '[records.kinds]\njson = "results"\nfields = { name = "name" }\noutput = false\n'
        '[records.teas]\njson = "results"\nfields = { name = "name" }\n'
        'from = { set = "kinds", url = "/s?min={price.from}&max={price.to}", paginate = "page" }\n'
    )
    crawled = cli("run", "r.toml", "--start", site.url, "--state", "s")
    rows = [int(json.loads(line)["name"]) for line in crawled.stdout.splitlines()]
    assert (crawled.returncode, rows) == (0, list(range(100)))
    assert cli("extract", "r.toml", "s").stdout == crawled.stdout


def test_what_splitting_cannot_reach_is_not_passed_over(site):
    site.fallback = capped_search([5] * 50 + [9], cap=40)
    with pytest.warns(RuntimeWarning, match="showed 40 of the 50 .* cannot be split further"):
        split(site, 0, 10)
    site.fallback = capped_search([n / 2 for n in range(60)], float, cap=40)
    with pytest.warns(RuntimeWarning, match="finer step"):
        split(site, 0, 30)
    assert len(split(site, 0, 30, step=0.5).records()) == 60
