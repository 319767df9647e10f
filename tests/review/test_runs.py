import json
import sqlite3
from contextlib import closing

import pytest
from loopback import Answer
from review.shop import DETAILED, Shop, command, recipe

import siftwell


def count(state, table):
    with closing(sqlite3.connect(state)) as db:
        return db.execute(f"SELECT count(*) FROM {table}").fetchone()[0]


@pytest.fixture
def runs(state, capsys):
    def listed():
        capsys.readouterr()
        command("runs", state, "--json")
        lines = map(json.loads, capsys.readouterr().out.splitlines())
        return {line["run"]: line["standing"] for line in lines}

    return listed


def test_an_unchanged_page_is_confirmed_stores_no_body_and_still_gives_its_records(shop, state):
    first = shop.run(state).records()
    shop.site.hits.clear()
    assert shop.run(state).records() == first
    assert [bool(hit.headers["If-None-Match"]) for hit in shop.site.hits] == [True] * (
        19 + 6
    )  # each listing is checked for moved items
    assert count(state, "bodies") == 19
    shop.goods["G0001"].price += 1
    shop.run(state)
    assert count(state, "bodies") == 20


def test_last_modified_is_used_and_a_server_without_either_costs_no_second_body(site, state):
    since = "Mon, 01 Jan 2024 00:00:00 GMT"
    site.pages["/"] = lambda hit: (
        Answer(status=304)
        if hit.headers["If-Modified-Since"] == since
        else Answer("<h1>A</h1><a href=b>b</a>", headers={"Last-Modified": since})
    )
    site.pages["/b"] = "<h1>B</h1>"
    plan = {"crawl": {"start": site.url, "delay": 0}, "records": {"pages_": {"fields": {"title": "h1"}}}}
    for _ in range(3):
        assert [record["title"] for record in siftwell.run(plan, state).records()] == ["A", "B"]
    assert [hit.headers["If-Modified-Since"] for hit in site.hits if hit.path == "/"] == [None, since, since]
    assert count(state, "bodies") == 2


def test_runs_lists_every_run_with_its_verdict(shop, state, runs, capsys):
    shop.run(state)
    shop.replace('"next"', '"onward"')
    shop.run(state)
    shop.replace('"card"', '"tile"')
    shop.run(state)
    shop.run(state, max_pages=1)
    assert runs() == {1: "good", 2: "drifted", 3: "untrusted", 4: "unfinished"}
    command("runs", state)
    assert capsys.readouterr().out.splitlines()[1].split()[-3:] == ["19", "120", "0"]


def test_prune_frees_what_only_old_runs_held_and_keeps_shared_bodies(shop, state, runs):
    for _ in range(4):
        shop.goods["G0001"].price += 1
        latest = shop.run(state)
    records, size = latest.records(), state.stat().st_size
    command("prune", state, "--keep", 1, "--dry-run")
    command("prune", state, "--older-than", 1)
    assert list(runs()) == [1, 2, 3, 4]

    command("prune", state, "--keep", 1)
    assert list(runs()) == [4]
    assert [count(state, table) for table in ("bodies", "requests", "visits", "readings")] == [19] * 4
    assert state.stat().st_size < size
    again = shop.run(state)
    assert (again.records(), again.account.run, again.account.compared_with) == (records, 5, 4)


def test_prune_keeps_the_last_good_run_so_an_alarm_still_repeats(shop, state, runs):
    shop.run(state)
    shop.run(state, start=shop.site.url + "/tea/1")
    shop.replace('"next"', '"onward"')
    shop.run(state)
    shop.run(state)
    command("prune", state, "--keep", 1)
    assert runs() == {1: "good", 2: "good", 4: "drifted"}
    assert not shop.run(state).ok


def test_prune_drops_a_replaced_run_once_nothing_draws_on_it(shop, state):
    edited = recipe(fields={"origin": None})
    shop.run(state, max_pages=10)
    shop.run(state, edited, max_pages=1)
    command("prune", state, "--keep", 1)
    assert count(state, "runs") == 2
    assert len(shop.run(state, edited).records()) == 120
    assert len(set(shop.site.paths)) == 19
    assert len(shop.site.paths) == 19 + 6
    command("prune", state, "--keep", 1)
    assert count(state, "runs") == 1


def test_prune_drops_nothing_unasked(shop, state):
    shop.run(state)
    with pytest.raises(siftwell.SiftwellError, match="--keep N"):
        command("prune", state)


@pytest.fixture
def why(state, capsys):
    def told(*words):
        assert command("why", state, *words) == 0
        return capsys.readouterr().out

    return told


def test_why_tells_the_way_to_a_page_and_each_items_fate(shop, state, why):
    shop.goods["G0049"].price = "Ask \x1b[2J"
    shop.goods["G0055"].sku = "G0001"
    shop.run(state)
    told = why("/tea/2#top")
    assert "Fetched in run 1: HTTP 200" in told
    assert f'"a.category" led to {shop.site.url}/tea/1\n  the follow entry "a.next" led to' in told
    assert "goods item 1, line 2: rejected, invalid" in told
    assert "rejected, duplicate" in told
    assert told.count(": accepted (sku G") == 6
    assert "\x1b" not in told


def test_why_tells_of_urls_that_gave_no_page(shop, state, why):
    shop.run(state)
    shop.design = {"/tea/2": Answer(status=410)}.get
    shop.run(state, recipe(crawl={"deny": ["/nuts/"]}))
    assert "Gone in run 2: HTTP 410 Gone." in why(f"{shop.site.url}/tea/2")
    assert "No fetched page links to it.\nIt was last fetched in run 1" in why("/tea/3")
    assert "Fetched in run 1" in why("/tea/3", "--run", 1)
    assert "crawl.deny matches it" in why("/nuts/1")
    assert "/tea/1 links to it, but no follow entry matches" in why("/item/G0001")
    assert "out of scope" in why("https://elsewhere.test/")


def test_why_tells_which_card_a_detail_page_completed(site, state, why):
    Shop(site, 3, ("tea",)).run(state, DETAILED)
    told = why("/item/G0002")
    assert "the detail link of goods led to" in told
    assert f"goods item 2 of {site.url}/tea/1: accepted" in told
    assert '"102"' in told


def test_why_knows_that_a_twin_pages_items_were_rejected(site, state, why):
    jug = '<link rel="canonical" href="/jug"><h1>Jug</h1>'
    site.pages = {"/": '<a href="/jug">a</a> <a href="/jug/">b</a>', "/jug": jug, "/jug/": jug}
    records = {"goods": {"pages": "jug", "fields": {"name": "h1"}}}
    siftwell.run({"records": records}, state, start=site.url, delay=0)
    assert "accepted (name Jug)" in why("/jug")
    assert "rejected, duplicate" in why("/jug/")
