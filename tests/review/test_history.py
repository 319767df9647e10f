import csv
import gzip
import json
import sqlite3
from contextlib import closing
from datetime import UTC, date, datetime
from decimal import Decimal
from functools import cache
from pathlib import Path
from random import Random

import pytest
from loopback import Answer, Site
from review.shop import Shop, command, recipe

import siftwell
from siftwell.diff.unknowns import Unknowns
from siftwell.store.state import StateFile

LENIENT = recipe(checks={"max_rejected": 0.5})


@pytest.fixture
def shop(site):
    shop = Shop(site, 12, ("tea",))
    shop.goods["G0001"].price = Decimal(10)
    return shop


@pytest.fixture
def history(state):
    """One record's versions: the chosen columns, and the runs of valid_from, valid_to and last_seen."""

    @cache
    def rows(latest, **options):
        return siftwell.open(state, latest).history(**options)

    def versions(sku, *columns, by="sku", **options):
        with StateFile(state) as file:
            starts = {datetime.fromtimestamp(run.started_at, UTC): run.id for run in file.runs() if run.good}
        runs = {time.replace(microsecond=0): run for time, run in starts.items()} | starts | {None: None}
        return [
            (*map(row.get, columns), runs[row["valid_from"]], runs[row["valid_to"]], runs[row["last_seen"]])
            for row in rows(max(starts.values()), **options)
            if row[by] == sku
        ]

    return versions


def test_versions_agree_with_what_the_shop_did(shop, state, history):
    """A seeded week of sales, returns, new prices and prices that cannot be read."""
    random, goods, expected = Random(5), dict(shop.goods), {sku: [] for sku in shop.goods}
    prices = dict.fromkeys(goods, Decimal(20))
    for run in range(1, 9):
        changed, sold, unread = (random.sample(sorted(goods), count) for count in (3, 1, 2))
        shop.goods = {sku: good for sku, good in goods.items() if sku not in sold}
        for sku, versions in expected.items():
            prices[sku] += sku in changed
            goods[sku].price = "Ask us" if sku in unread else prices[sku]
            last = versions[-1] if versions and versions[-1][2] is None else None
            if sku in unread and sku not in sold:
                continue
            if last and (sku in sold or last[0] != prices[sku]):
                last[2], last = run, None
            if last:
                last[3] = run
            elif sku not in sold:
                versions.append([prices[sku], run, None, run])
        assert shop.run(state, LENIENT, accept=True).ok
    assert sum(map(len, expected.values())) > 30
    for sku in expected:
        assert history(sku, "price") == list(map(tuple, expected[sku]))


def test_a_record_stays_open_while_it_is_unknown_and_ends_when_it_is_gone(shop, state, history):
    shop.run(state)
    shop.replace('data-sku="G0001"', 'data-sku=""')
    shop.goods["G0001"].name = ""
    assert shop.run(state).ok
    assert shop.run(state).ok
    assert history("G0001") == [(1, None, 1)]
    del shop.goods["G0001"]
    shop.run(state)
    assert history("G0001") == [(1, 4, 1)]
    assert siftwell.open(state, 3).history()[0]["valid_to"] is None


def test_a_page_that_keeps_failing_ends_nothing(site, state, history):
    shop = Shop(site, 50, ("tea", "nuts"))
    plan = {"crawl": {"follow": "a", "delay": 0, "retries": 0}}
    plan["records"] = {"goods": {"pages": "/item/", "fields": {"grams": ".grams"}}}
    for status in (None, 500, 500, 404):
        if status:
            shop.design = {"/item/G0001": Answer(status=status)}.get
        assert shop.run(state, plan, accept=True).ok
    assert history(f"{site.url}/item/G0001", "grams", by="_source") == [("101", 1, 4, 1)]


def test_bad_limited_and_pruned_runs(shop, state, history, tmp_path, capsys):
    shop.run(state)
    shop.run(state)
    shop.replace("price", "cost")
    assert not shop.run(state).ok
    shop.replace("£10<", "£11<")
    assert shop.run(state, recipe(crawl={"max_pages": 2})).ok
    assert history("G0001", "price") == [(10, 1, 4, 2), (11, 4, None, 4)]
    assert history("G0012") == [(1, None, 2)]
    command("prune", state, "--keep", 3)
    assert command("history", state, "-o", tmp_path / "prices.csv") == 0
    said = capsys.readouterr().err
    assert "2 good runs, from run 2 to run 4" in said
    assert "not to be trusted: run 3." in said
    assert "No run before run 2" in said
    with (tmp_path / "prices.csv").open(encoding="utf-8-sig") as file:
        first, second, *others = csv.DictReader(file)
    assert (first["price"], first["valid_to"], second["valid_to"]) == ("10", second["valid_from"], "")
    assert len(others) == 11


def test_a_file_with_no_good_run_is_refused(shop, state):
    shop.run(state, max_pages=1)
    with pytest.raises(siftwell.SiftwellError, match="holds no good run up to run 1"):
        command("history", state)


def test_renamed_added_and_dropped_fields_start_no_version(shop, state, history):
    shop.run(state, recipe(key=None, fields={"price": None, "cost": {"css": ".price", "type": "money"}}))
    plan = recipe(fields={"name": None, "post": ".post"})
    plan["records"] = {"wares": plan["records"]["goods"]}
    shop.run(state, plan)
    name = shop.goods["G0001"].name
    assert history("G0001", "price", "name", "post", "cost") == [(10, name, "£3.99", None, 1, None, 2)]
    shop.goods["G0001"].name = "Renamed"
    shop.run(state)
    assert history("G0001", "name", "post") == [(name, "£3.99", 1, 3, 2), ("Renamed", None, 3, None, 3)]
    assert history("G0002", "post") == [("£3.99", 1, None, 3)]


def test_an_edited_type_and_a_key_that_earlier_runs_lack(shop, state, history):
    shop.run(state, recipe(key="name", fields={"sku": None, "price": ".price"}))
    shop.run(state, accept=True)
    shop.goods["G0001"].name = "Renamed"
    shop.run(state)
    assert history("£10", "sku", by="price") == [(None, 1, 2, 1)]
    assert history("G0001", "price") == [(10, 2, 3, 2), (10, 3, None, 3)]


def test_a_site_that_moved_starts_no_version(shop, state, history):
    plan = recipe(key="link", fields={"link": {"css": "a.more", "type": "url"}})
    shop.run(state, plan)
    with Site() as elsewhere:
        elsewhere.fallback = shop.answer
        shop.run(state, plan, start=elsewhere.url)
    assert history("G0001", "link") == [(f"{shop.site.url}/item/G0001", 1, None, 2)]


def test_records_with_no_key(site, state, history, capsys):
    plan = {"records": {"a": {"each": "li", "fields": {"name": "b", "size": "i"}}}}
    for sizes in ("112", "13", "113"):
        site.pages["/"] = "".join(f"<li><b>tea</b><i>{size}</i>" for size in sizes)
        siftwell.run(plan, state, start=site.url, delay=0, accept=True)
    versions = [("1", 1, None, 3), ("1", 1, 2, 1), ("1", 3, None, 3), ("2", 1, 2, 1), ("3", 2, None, 3)]
    assert history("tea", "size", by="name") == versions
    command("history", state)
    assert "has no key" in capsys.readouterr().err
    with pytest.raises(siftwell.SiftwellError, match="--key colour is not a column; there are name, size"):
        history("tea", key="colour")


def test_a_scrapers_records_by_a_key_after_the_fact(site, state, history):
    class Scraper(siftwell.WebScraper):
        def extract_data(self, page):
            return page.json() if page.body.startswith(b"[") else json.loads(page.select_one("p").text)

    for records in ([{"id": 1, "a": 1}, {"id": 2}], [{"id": 1, "b": 2}], [{"b": 2, "id": 1}]):
        site.pages["/"] = f"<p>{json.dumps(records)}"
        Scraper(site.url, state=state, delay=0).crawl(accept=True)
    assert history(1, "a", "b", by="id", key="id") == [(1, None, 1, 2, 1), (None, 2, 2, None, 3)]
    assert history(2, by="id", key="id") == [(1, 2, 1)]


def test_several_sets_keep_their_types_beside_the_runs_own_tables(site, state, tmp_path):
    fields = {
        "valid_from": {"css": "p", "type": "date"},
        "tags": {"css": "b", "many": True, "type": "number"},
    }
    plan = {"records": {"offers": {"fields": fields}, "titles": {"fields": {"title": "h1"}}}}
    site.pages["/"] = "<h1>Sale</h1><p>2026-03-01</p><b>1.50</b>"
    database = tmp_path / "shop.sqlite"
    result = siftwell.run(plan, state, start=site.url, delay=0, output=database)
    (row,) = result.history("offers")
    assert (row["valid_from"], str(row["tags"][0]), row["_valid_from"].tzinfo) == (
        date(2026, 3, 1),
        "1.50",
        UTC,
    )
    for name in (None, "none"):
        with pytest.raises(siftwell.SiftwellError, match="name one of the record sets: offers, titles"):
            result.history(name)
    for _ in range(2):
        command("history", state, "-o", database)
    with closing(sqlite3.connect(database)) as db:
        assert db.execute("SELECT count(*), valid_to FROM titles, titles_history").fetchall() == [(1, None)]
    command("history", state, "--records", "titles", "-o", tmp_path / "{name}.json")
    assert [path.name for path in tmp_path.glob("*.json")] == ["titles_history.json"]


def test_records_beyond_the_scope_stay_open_and_are_seldom_asked_about(site, state, history, monkeypatch):
    plan = {"vars": {"day": [0]}, "crawl": {"start": site.url + "/{day}", "delay": 0, "robots": False}}
    plan["records"] = {"news": {"each": "li", "key": "id", "fields": {"id": "b"}}}
    site.fallback = lambda hit: f"<li><b>{hit.path}</b>"
    for day in range(16):
        siftwell.run(plan, state, vars={"day": [day]}, workers=0)
    asked, cover = [], Unknowns.cover
    monkeypatch.setattr(Unknowns, "cover", lambda *given: asked.append(given[1]) or cover(*given))
    assert history("/0", by="id") == [(1, None, 1)]
    assert asked.count(("/0",)) == 5
    site.pages["/0"] = "<li><b>other</b>"
    siftwell.run(plan, state, accept=True)
    assert history("/0", by="id") == [(1, 17, 1)]


@pytest.mark.parametrize("name", ["cards", "posts"])
def test_a_file_of_format_1_is_read_and_left_as_it_is(state, name):
    before = gzip.decompress((Path(__file__).parents[1] / f"formats/1/{name}.siftwell.gz").read_bytes())
    state.write_bytes(before)
    result = siftwell.open(state)
    first = result.recipe.records[0].name
    current = [list(row.values())[:-4] for row in result.history(first) if row["valid_to"] is None]
    assert sorted(current, key=str) == sorted(
        (list(row.values())[:-2] for row in result.records(first)), key=str
    )
    assert current
    assert state.read_bytes() == before
