"""Stored runs and progress, from Python."""

import dataclasses
import os
import shutil
import subprocess
import sys
from decimal import Decimal

import pytest
from review.shop import RECIPE, Shop

import siftwell


@pytest.fixture
def shop(site):
    return Shop(site, 20, ("tea",))


def test_a_stored_run_gives_what_it_gave(shop, state):
    first = shop.run(state)
    was = shop.goods["G0002"].price
    shop.goods["G0002"].price = Decimal("1.50")
    shop.goods["G0003"].price = "Ask us"
    second = shop.run(state)
    for opened, result in ((siftwell.open(state, 1), first), (siftwell.open(str(state)), second)):
        assert (opened.records(), opened.rejected()) == (result.records(), result.rejected())
        assert (opened.summary, repr(opened)) == (result.summary, repr(result))
    changes = [("goods", "G0002", "changed", "price", was, Decimal("1.50")), ("goods", "G0003", "unknown")]
    assert siftwell.open(state).diff() == second.diff() == [siftwell.Change(*each) for each in changes]
    assert first.diff(against=2, key="name")[0].key == shop.goods["G0002"].name
    with pytest.raises(siftwell.SiftwellError, match="no good run before run 1"):
        first.diff()


def test_a_read_only_folder_is_read(shop, state, lacking):
    as_user = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    if as_user and not shutil.which("setpriv"):
        lacking("setpriv, without which root is refused no write,")
    shop.run(state)
    shop.goods["G0002"].price += 1
    shop.run(state)
    script = (
        "import os, siftwell; result = siftwell.open('shop.siftwell')\n"
        "print(os.access('.', os.W_OK), *map(len, (result.records(), result.diff(), result.history())))"
    )
    state.chmod(0o400)
    state.parent.chmod(0o500)
    done = subprocess.run([*as_user, sys.executable, "-c", script], cwd=state.parent, capture_output=True)
    state.parent.chmod(0o700)
    assert done.stdout.split() == [b"False", b"20", b"1", b"21"], done.stderr


def test_an_unfinished_run_is_counted_and_a_bad_one_warns(shop, state):
    shop.run(state, max_pages=2)
    paused = siftwell.open(state)
    assert (paused.summary["finished"], paused.summary["records"]["goods"]["accepted"]) == (False, 8)
    assert len(paused.records()) == 8
    shop.run(state)
    shop.replace("card", "tile")
    shop.run(state)
    with pytest.warns(RuntimeWarning, match="do not trust") as warned:
        assert not siftwell.open(state).ok
    assert warned[0].filename == __file__


def test_what_has_no_records_or_runs_says_so(shop, state, tmp_path):
    with pytest.raises(siftwell.SiftwellError, match="no such state file"):
        siftwell.open(state)
    assert not list(tmp_path.iterdir())
    list(siftwell.SiteCrawler(shop.site.url, state=state, delay=0, max_pages=1))
    for use in (siftwell.Result.records, siftwell.Result.diff):
        with pytest.raises(siftwell.SiftwellError, match="SiteCrawler"):
            use(siftwell.open(state))
    with pytest.raises(siftwell.SiftwellError, match="holds no run 7"):
        siftwell.open(state, run=7)


def test_progress_is_a_row_of_frozen_values_that_ends_with_the_summary(shop, monkeypatch):
    class Names(siftwell.WebScraper):
        def extract_data(self, page):
            return [{"name": each.text} for each in page.select(".name")]

    monkeypatch.setattr("siftwell.crawl.engine.COMMIT_PAGES", 1)
    url = shop.site.url
    for pages, crawl in (
        (4, lambda **more: shop.run(None, **more)),
        (4, Names(url, follow=RECIPE["crawl"]["follow"], delay=0).crawl),
        (3, lambda **more: siftwell.read(f"{url}/tea/1", delay=0, **more)),
    ):
        updates = []
        crawl(progress=updates.append)
        done = [each.done for each in updates]
        assert done == sorted(done)
        assert any(0 < each < pages for each in done)
        assert updates[-1] == siftwell.ProgressUpdate(pages, pages, pages, 0, 20, 0)
    with pytest.raises(dataclasses.FrozenInstanceError):
        updates[0].done = 0


def test_an_error_in_the_callback_stops_a_crawl_that_then_goes_on(shop, state, monkeypatch):
    monkeypatch.setattr("siftwell.crawl.engine.COMMIT_PAGES", 1)
    with pytest.raises(ZeroDivisionError):
        shop.run(state, progress=lambda update: 1 / (update.done < 2))
    with pytest.raises(siftwell.SiftwellError, match="progress=print"):
        shop.run(state, progress=True)
    assert len(shop.run(state).records()) == 20
    assert shop.site.paths.count("/") == 1
