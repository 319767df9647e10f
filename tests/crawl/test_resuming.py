import os
import signal
import sqlite3
import sys
from collections import Counter
from contextlib import closing

import pytest
from crawling import SHOP_RECIPE, crawl, names, page, shop, start_command, urls, wait_until
from loopback import Answer

import siftwell
from siftwell.store.host_state import HostState
from siftwell.store.journal import Journal
from siftwell.store.state import StateFile

DETAIL_RECIPE = """
[crawl]
follow = ["a.next"]
delay = 0
concurrency = 4
[records.products]
each = "li"
key = "sku"
fields = { sku = "b" }
detail = { link = "a", fields = { price = { css = ".price", type = "money" } } }
"""


@pytest.fixture
def command(site, tmp_path):
    site.pages = shop(300)
    (tmp_path / "shop.toml").write_text(SHOP_RECIPE)
    return ["run", "shop.toml", "--start", site.url, "-o", "out.csv"]


def expected_csv(site):
    rows = [f"S{n},{n}.50,GBP,{site.url}/product/{n},1" for n in range(300)]
    return ["sku,price,price_currency,_source,_item", *rows]


def lines(path):
    return path.read_text("utf-8-sig").splitlines()


def hold_at(site, path):
    """Make one page hang the first time, so that the crawl is certain to be under way."""
    answer = site.pages[path]
    site.pages[path] = [lambda _: wait_until(lambda: site.paths.count(path) > 1) or answer, answer]


@pytest.mark.parametrize("recipe", [SHOP_RECIPE, DETAIL_RECIPE], ids=["plain", "detail"])
def test_after_each_kill_the_same_command_gives_the_same_bytes(site, tmp_path, cli, command, recipe):
    (tmp_path / "shop.toml").write_text(recipe)
    assert cli(*command[:-1], "whole.csv", "--state", "whole.siftwell").returncode == 0
    site.hits.clear()
    hold_at(site, "/product/299")
    for requests in (1, 110, 250):
        process = start_command(tmp_path, *command)
        wait_until(lambda least=requests: len(site.paths) >= least)
        process.kill()
        process.communicate()
        assert not (tmp_path / "out.csv").exists()
    site.pages["/product/299"] = shop(300)["/product/299"]
    assert cli(*command).returncode == 0
    assert (tmp_path / "out.csv").read_bytes() == (tmp_path / "whole.csv").read_bytes()
    assert len(lines(tmp_path / "out.csv")) == 301
    assert len(site.paths) - len(set(site.paths)) <= 2 * (64 + 8) + 8


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_stops_cleanly_and_says_how_to_go_on(site, tmp_path, cli, command, stop):
    hold_at(site, "/list/5")
    process = start_command(tmp_path, *command)
    wait_until(lambda: "/list/5" in site.paths)
    process.send_signal(stop)
    said = process.communicate(timeout=20)[1]
    assert process.returncode == 130
    assert said.strip() == "Interrupted. Run the same command again to go on."
    assert "Resuming" in cli(*command).stderr
    assert lines(tmp_path / "out.csv") == expected_csv(site)
    assert len(site.paths) - len(set(site.paths)) <= 8


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on file size")
def test_a_full_disk_is_named_and_loses_nothing(site, tmp_path, cli, command):
    import resource

    for path in site.pages:
        site.pages[path] += f"<!-- {os.urandom(4000).hex()} -->"
    full = cli(*command, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (900_000, 900_000)))
    assert full.returncode == 1
    assert "disk is full" in full.stderr
    assert cli(*command).returncode == 0
    assert lines(tmp_path / "out.csv") == expected_csv(site)
    assert Counter(site.paths)["/product/0"] == 1


def test_a_second_process_is_refused(site, tmp_path, cli, command):
    hold_at(site, "/list/2")
    process = start_command(tmp_path, *command)
    wait_until(lambda: "/list/2" in site.paths)
    second = cli(*command)
    process.kill()
    process.communicate()
    assert second.returncode == 1
    assert "in use by another" in second.stderr


def test_a_pause_spares_the_old_output_and_the_next_call_goes_on(site, tmp_path, cli, command):
    (tmp_path / "out.csv").write_text("yesterday")
    paused = cli(*command, "--max-pages", 25)
    assert (paused.returncode, len(site.paths)) == (0, 25)
    assert "Paused" in paused.stderr
    assert lines(tmp_path / "out.csv") == ["yesterday"]
    assert len(lines(tmp_path / "out.partial.csv")) > 10
    assert cli(*command).returncode == 0
    assert lines(tmp_path / "out.csv") == expected_csv(site)
    assert len(site.paths) == len(set(site.paths)) + 2  # two listing pages are checked for moved items
    assert not (tmp_path / "out.partial.csv").exists()


def test_the_recipes_own_page_limit_finishes_the_run(site, tmp_path):
    site.pages = {f"/{n}": page(n, f"/{n + 1}") for n in range(9)}
    crawl(f"{site.url}/0", state=tmp_path / "s", max_pages=4, run={"max_pages": 3})
    result = crawl(f"{site.url}/0", state=tmp_path / "s", max_pages=4)
    assert (result.summary["finished"], result.ok) == (True, True)
    assert urls(result) == {"fetched": 4, "pending": 1}


def test_retry_failed_fetches_only_what_failed(site, tmp_path):
    site.pages = {
        "/": page("home", "/a", "/b", "/gone"),
        "/a": page("a"),
        "/b": Answer(status=500),
        "/c": page("c"),
    }
    assert not crawl(site.url, state=tmp_path / "s", retries=0).ok
    site.pages["/b"] = page("b", "/a", "/c")
    site.hits.clear()
    result = crawl(site.url, state=tmp_path / "s", run={"retry_failed": True})
    assert site.paths == ["/b", "/c"]
    assert names(result) == ["home", "a", "b", "c"]
    assert result.ok


def test_what_failed_gets_a_last_retry_at_the_end(site):
    site.pages = {"/": page("home", "/a"), "/a": [Answer(status=500), Answer(status=500), page("a")]}
    assert names(crawl(site.url, retries=1)) == ["home", "a"]


def test_an_edited_recipe_is_applied_to_the_kept_pages(site, tmp_path):
    site.pages = {"/": page("home", "/old", "/junk"), "/old": Answer(status=301, headers={"Location": "/1"})}
    site.pages |= {"/junk": page("junk")} | {f"/{n}": page(f"n{n}", f"/{n + 1}") for n in range(1, 6)}
    crawl(site.url, state=tmp_path / "s", run={"max_pages": 4})
    edited = {"pages": {"each": "h1", "fields": {"name": {"regex": r"\w$"}}}}
    result = crawl(site.url, edited, state=tmp_path / "s", deny=["junk"])
    assert names(result) == ["e", "1", "2", "3", "4", "5"]
    assert len(site.paths) == len(set(site.paths))


def test_cookies_survive_a_resume(site, tmp_path):
    site.pages = {
        "/": Answer(page("home", "/a"), headers={"Set-Cookie": "city=Vilnius|1; Path=/"}),
        "/a": lambda hit: page(hit.headers["Cookie"]),
    }
    crawl(site.url, state=tmp_path / "s", run={"max_pages": 1})
    assert names(crawl(site.url, state=tmp_path / "s")) == ["home", "city=Vilnius|1"]


def test_two_crawls_in_one_process_share_nothing(site):
    site.pages = {"/": page("home")}
    assert names(crawl(site.url)) == names(crawl(site.url)) == ["home"]


def spoil_foreign(path):
    path.unlink()
    with closing(sqlite3.connect(path)) as db:
        db.execute("CREATE TABLE mine (x)")


def spoil_newer(path):
    with closing(sqlite3.connect(path)) as db:
        db.execute("PRAGMA user_version = 99")


def spoil_middle(path):
    content = path.read_bytes()
    path.write_bytes(content[:24576] + b"\xff" * 16384 + content[40960:])


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda path: path.write_text("my notes"), "not a siftwell state file"),
        (spoil_foreign, "not a siftwell state file"),
        (spoil_newer, "newer siftwell"),
        (lambda path: path.write_bytes(path.read_bytes()[:20_000]), "damaged"),
        (spoil_middle, "damaged"),
    ],
)
def test_an_unsound_state_file_is_refused_and_left_untouched(site, tmp_path, spoil, message):
    site.pages = {"/": page("home")}
    state = tmp_path / "s.siftwell"
    crawl(site.url, state=state)
    spoil(state)
    before = state.read_bytes()
    with pytest.raises(siftwell.SiftwellError, match=message):
        crawl(site.url, state=state)
    assert state.read_bytes() == before


def test_a_wait_that_a_host_asks_for_is_stored_at_once(site, tmp_path):
    crawl(site.url, state=tmp_path / "s")
    with StateFile(tmp_path / "s", write=True) as state:  # which drops what is not committed, as a kill does
        HostState(Journal(state, state.run())).keep_pause("flats.test", 3600)
    with StateFile(tmp_path / "s") as state:
        assert list(HostState(Journal(state, state.run())).pauses()) == ["flats.test"]
