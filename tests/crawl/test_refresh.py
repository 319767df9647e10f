import sqlite3
import time
from contextlib import closing
from datetime import date, timedelta

import pytest
from crawling import crawl, urls
from loopback import Answer, Site, redirect

import siftwell
from siftwell.cli.main import main
from siftwell.crawl.reader import CrawlReader

DAY = 86_400
BY_CARD = {
    "products": {
        "each": "li",
        "fields": {"name": "b"},
        "detail": {"link": "a", "fields": {"stock": {"css": ".stock", "type": "integer"}}},
    }
}
BY_PAGE = {
    "products": {"each": "article", "fields": {"name": "h1", "stock": {"css": ".stock", "type": "integer"}}}
}


class Shop(Site):
    """Each product page has a token that is new every time, and no validators."""

    def __init__(self, count=60):
        super().__init__()
        self.stock = dict.fromkeys(range(count), 5)
        self.shown = dict.fromkeys(range(count), 1)  # what the card and the sitemap know of a change
        self.pages = {"/": self.listing, "/sitemap.xml": self.sitemap}
        self.fallback = self.product

    def listing(self, _):
        cards = (f'<li><b>P{n}</b> <i>v{v}</i> <a href="/p/{n}">see</a></li>' for n, v in self.shown.items())
        return f"<ul>{''.join(cards)}</ul>"

    def lastmod(self, version):
        return f"2020-01-{version:02}"

    def sitemap(self, _):
        entries = (
            f"<url><lastmod>{self.lastmod(v)}</lastmod><loc>{self.url}/p/{n}</loc></url>"
            for n, v in self.shown.items()
        )
        return Answer(f"<urlset>{''.join(entries)}</urlset>", content_type="application/xml")

    def product(self, hit):
        n = int(hit.path.rpartition("/")[2])
        if n not in self.stock:
            return Answer("gone", 404)
        return f'<article><h1>P{n}</h1><p class="stock">{self.stock[n]}</p></article><p>{hit.at}</p>'

    def change(self, *numbers, openly=True):
        for n in numbers:
            self.stock[n] += 1
            self.shown[n] += openly

    def run(self, state, by="card", **settings):
        """The result, and the products that were asked for."""
        self.hits.clear()
        settings = {"refresh": "30 days", "follow": [], "concurrency": 8, **settings}
        start, records = (self.url + "/", BY_CARD) if by == "card" else (self.url + "/sitemap.xml", BY_PAGE)
        result = crawl(start, settings.pop("records", records), state=state, **settings)
        return result, [int(path[3:]) for path in self.paths if path.startswith("/p/")]

    def is_true(self, result):
        return {r["name"]: r["stock"] for r in result.records()} == {
            f"P{n}": s for n, s in self.stock.items()
        }


@pytest.fixture
def state(tmp_path):
    return tmp_path / "shop.siftwell"


@pytest.fixture
def clock(monkeypatch):
    """Starts at a fixed moment, so that no page's turn comes by chance."""

    class Clock:
        now = 1_800_000_000.0

        def wait(self, seconds):
            self.now += seconds

    moved = Clock()

    def tell():
        moved.wait(1e-6)
        return moved.now

    monkeypatch.setattr(time, "time", tell)
    return moved


both_signals = pytest.mark.parametrize("by", ["card", "lastmod"])


@both_signals
def test_only_changed_pages_and_a_sample_are_asked_for(state, clock, by):
    with Shop() as shop:
        shop.run(state, by)
        shop.change(7, 30)
        result, asked = shop.run(state, by)
    assert {7, 30} <= set(asked)
    assert len(asked) <= 4
    assert shop.is_true(result)
    assert result.summary["ok"]
    assert urls(result) == {"fetched": 61}
    assert result.summary["urls"]["reused"] == 60 - len(asked)


def test_without_refresh_every_page_is_asked_for(state):
    with Shop(10) as shop:
        shop.run(state, refresh=False)
        result, asked = shop.run(state, refresh=False)
    assert len(asked) == 10
    assert result.summary["urls"]["reused"] == 0


def test_each_page_is_fetched_within_the_period_and_no_night_pays_for_all(state, clock):
    with Shop() as shop:
        last = dict.fromkeys(shop.run(state, refresh="6 days")[1], 0)
        for night in range(1, 10):
            clock.wait(DAY)
            asked = shop.run(state, refresh="6 days")[1]
            assert 0 < len(asked) < 28
            last |= dict.fromkeys(asked, night)
            assert night - min(last.values()) < 6


@both_signals
def test_a_hidden_change_ends_the_trust_until_a_clean_period_has_passed(state, clock, by):
    with Shop() as shop:
        shop.run(state, by)
        shop.change(*range(60), openly=False)
        result, asked = shop.run(state, by)
        assert sorted(asked) == list(range(60))
        assert shop.is_true(result)
        assert result.summary["urls"]["reused"] == 0
        assert "hid a change in this run" in " ".join(result.summary["notes"])

        clock.wait(29 * DAY)
        result, asked = shop.run(state, by)
        assert len(asked) == 60
        assert "stopped trusting" in " ".join(result.summary["notes"])

        clock.wait(2 * DAY)
        result, asked = shop.run(state, by)
        assert len(asked) < 20
        assert not result.summary["notes"]


def test_a_page_that_is_gone_behind_an_unchanged_sign_is_a_hidden_change(state, clock):
    with Shop() as shop:
        shop.run(state, "lastmod")
        shop.stock.clear()
        result, _ = shop.run(state, "lastmod")
    assert urls(result)["gone"] == 60


def test_a_page_that_now_redirects_home_is_a_hidden_change(state, clock):
    with Shop() as shop:
        shop.run(state)
        shop.fallback = redirect("/")
        result, asked = shop.run(state)
    assert len(set(asked)) == 60
    assert not result.records()


def test_a_glitch_costs_the_trust_for_one_run_only(state, clock):
    with Shop() as shop:
        shop.run(state)
        shop.fallback = lambda hit: "<p>Down for a minute</p>" if len(shop.paths) == 2 else shop.product(hit)
        assert len(set(shop.run(state, concurrency=1, retries=0)[1])) > 2
        shop.fallback = shop.product
        result, asked = shop.run(state)
    assert shop.is_true(result)
    assert len(asked) <= 3


def test_a_page_that_was_refused_last_time_is_not_reused(state, clock):
    with Shop() as shop:
        shop.run(state)
        shop.fallback = Answer("no", 403)
        refused = shop.run(state)[1]
        assert refused
        assert set(refused) <= set(shop.run(state)[1])


def test_a_page_is_fetched_if_any_of_its_cards_has_changed(state, clock):
    with Shop() as shop:
        listing, settings = shop.listing, {"follow": ["a.next"]}
        cards = lambda v: "".join(f'<li><b>Q{n}</b> {v} <a href="/p/{n}">see</a></li>' for n in range(10))  # noqa: E731
        shop.pages |= {"/": lambda hit: listing(hit) + '<a class="next" href="/2">next</a>', "/2": cards("a")}
        shop.run(state, **settings)
        shop.change(*range(10), openly=False)
        # The second page comes late, after the first page's cards have had their pages reused.
        shop.pages["/2"] = lambda _: time.sleep(0.2) or cards("b")
        result, asked = shop.run(state, **settings)
    assert set(range(10)) <= set(asked)
    assert {r["stock"] for r in result.records() if int(r["name"][1:]) < 10} == {6}


def test_a_lastmod_of_today_cannot_vouch_for_the_rest_of_the_day(state):
    with Shop(10) as shop:
        shop.lastmod = lambda _: date.today().isoformat()
        shop.run(state, "lastmod")
        assert len(shop.run(state, "lastmod")[1]) == 10


def test_a_page_that_was_rejected_is_not_reused(state, clock):
    with Shop() as shop:
        shop.stock |= dict.fromkeys((3, 4, 5), "ask us")
        shop.run(state)
        shop.stock |= dict.fromkeys((3, 4, 5), 5)
        result, asked = shop.run(state)
    assert shop.is_true(result)
    assert len(asked) <= 5


def test_a_permanent_redirect_is_reused_with_its_page(state, clock):
    with Shop() as shop:
        product = shop.product
        shop.fallback = lambda hit: product(hit) if "/q/" in hit.path else redirect(f"/q/{hit.path[3:]}", 301)
        shop.run(state)
        shop.change(9)
        result, _ = shop.run(state)
    assert shop.is_true(result)
    assert len(shop.paths) <= 6


def test_a_page_that_robots_txt_now_forbids_is_not_reused(state, clock):
    with Shop() as shop:
        shop.run(state, "lastmod")
        shop.pages["/robots.txt"] = Answer("User-agent: *\nDisallow: /p/1", content_type="text/plain")
        assert urls(shop.run(state, "lastmod")[0])["skipped"] == 11


def test_an_edited_recipe_reads_the_reused_pages_anew_and_trusts_on(state, clock):
    with Shop() as shop:
        shop.run(state, "lastmod")
        fields = {**BY_PAGE["products"]["fields"], "text": ".stock"}
        result, asked = shop.run(
            state, "lastmod", records={"products": {"each": "article", "fields": fields}}
        )
    assert len(asked) == 2
    assert {r["text"] for r in result.records()} == {"5"}


def test_a_reused_page_keeps_its_fetch_time(state, clock, capsys):
    with Shop() as shop:
        shop.run(state, refresh="1 year")
        clock.wait(3 * DAY)
        _, asked = shop.run(state, refresh="1 year")
    assert main(["why", str(state), f"/p/{min(set(range(60)) - set(asked))}"]) == 0
    told = capsys.readouterr().out
    assert "first fetched on 2027-01-15" in told
    assert "reused with no request, and last asked for on 2027-01-15" in told


def test_a_paused_run_goes_on_reusing_and_pruning_keeps_the_signs(state, clock):
    with Shop() as shop:
        shop.run(state)
        shop.change(*range(0, 60, 6))
        _, before = shop.run(state, run={"max_pages": 4})
        result, after = shop.run(state)
        assert len(before + after) == len(set(before + after)) <= 12
        assert shop.is_true(result)
        assert main(["prune", str(state), "--keep", "1"]) == 0
        assert len(shop.run(state)[1]) == 2
    with closing(sqlite3.connect(state)) as db:
        assert db.execute("SELECT min(run) FROM signs").fetchone() == (2,)


def test_a_scraper_reuses_pages_by_lastmod(state, clock):
    class Stock(siftwell.WebScraper):
        def extract_data(self, page):
            yield {"name": page.select_one("h1").text, "stock": int(page.select_one(".stock").text)}

    with Shop() as shop:
        for changed in ((), (), range(60)):
            shop.change(*changed, openly=False)
            shop.hits.clear()
            result = Stock(
                shop.url, "/sitemap.xml", state, delay=0, follow=[], refresh=timedelta(days=30)
            ).crawl()
            assert shop.is_true(result)
            assert len(shop.paths) == (3 if result.summary["run"] == 2 else 61)


@pytest.mark.parametrize("written", [30, "30", "soon", "0 days", "3 m", True])
def test_a_period_needs_its_unit(written):
    with pytest.raises(siftwell.RecipeError, match="refresh"):
        siftwell.Recipe.from_dict({"crawl": {"refresh": written}, "records": BY_PAGE})


def test_a_page_that_gave_304_is_not_read_again(state, monkeypatch):
    def page(hit):
        body = f"<h1>{hit.path}</h1>" + '<a href="/a">a</a><a href="/b">b</a>' * (hit.path == "/")
        return Answer(status=304) if hit.headers["If-None-Match"] else Answer(body, headers={"ETag": '"1"'})

    read, reads = CrawlReader.document, []
    monkeypatch.setattr(CrawlReader, "document", lambda *given: reads.append(1) or read(*given))
    with Site() as site:
        site.fallback = page
        first = list(crawl(site.url, state=state).records())
        for expected in (4, 4):  # the page with links is read once more
            assert list(crawl(site.url, state=state).records()) == first
            assert len(reads) == expected
        edited = crawl(site.url, {"pages": {"each": "a", "fields": {"name": {}}}}, state=state)
        assert len(list(edited.records())) == 2


def test_unchanged_pages_with_no_items_can_be_judged_night_after_night(state):
    def page(hit):
        links = "".join(f'<a href="/{kind}/{n}">a</a>' for kind in ("list", "item") for n in range(4))
        body = f'<p class="name">{hit.path}</p>' * ("item" in hit.path) + links
        return Answer(status=304) if hit.headers["If-None-Match"] else Answer(body, headers={"ETag": '"1"'})

    with Site() as site:
        site.fallback = page
        for _ in range(4):
            result = crawl(site.url, {"items": {"each": ".name", "fields": {"name": {}}}}, state=state)
            assert result.ok
            assert len(result.records()) == 4
