"""What release 0.1.0 stored opens whole and goes on."""

import gzip
import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import old_shop
import pytest
import tomlkit

import siftwell
from siftwell.testing import assert_fixtures

DATA = Path(__file__).with_name("1")
OUTPUTS = {"cards": ["cards", "titles"], "posts": ["items"]}


@pytest.fixture
def unpacked(site, tmp_path):
    old_shop.serve(site)

    def unpack(name):
        path = tmp_path / f"{name}.siftwell"
        path.write_bytes(gzip.decompress((DATA / f"{path.name}.gz").read_bytes()))
        return path

    return unpack


def assert_same_output(folder, title):
    for name in OUTPUTS[title]:
        assert (folder / f"{name}.jsonl").read_text() == (DATA / f"{title}-{name}.jsonl").read_text()
        (folder / f"{name}.jsonl").unlink()


@pytest.mark.parametrize("title", OUTPUTS)
def test_a_finished_file_is_read_and_left_as_it_is(unpacked, tmp_path, cli, title):
    state = unpacked(title)
    before = state.read_bytes()
    (tmp_path / "r.toml").write_text(tomlkit.dumps(old_shop.RECIPES[title]))
    for words in (
        ["export", state],
        ["export", state, "--run", 1],
        ["extract", "r.toml", state, "--workers", 1],
    ):
        assert cli(*words, "-o", "{name}.jsonl").returncode == 0
        assert_same_output(tmp_path, title)
    assert "0 added, 0 removed, 0 changed, 0 unknown" in cli("diff", state).stderr
    assert cli("report", state).returncode == 0
    assert state.read_bytes() == before


@pytest.mark.parametrize("title", OUTPUTS)
def test_a_new_run_is_compared_with_the_old_ones(unpacked, site, tmp_path, title):
    result = siftwell.run(
        old_shop.RECIPES[title], unpacked(title), output=tmp_path / "{name}.jsonl", proxy=site.url
    )
    assert (result.ok, result.summary["compared_with"]) == (True, 2)
    assert_same_output(tmp_path, title)
    with closing(sqlite3.connect(result.state)) as db:  # an unchanged page is known by its old digest
        bodies = "SELECT body FROM visits WHERE body NOT NULL AND run ="
        assert db.execute(f"{bodies} 3 INTERSECT {bodies} 2").fetchall()


@pytest.mark.parametrize("title", OUTPUTS)
def test_a_paused_run_goes_on_where_it_stopped(unpacked, site, tmp_path, title):
    recipe, state = old_shop.RECIPES[title], unpacked(f"{title}-paused")
    with closing(sqlite3.connect(state)) as db:
        ((done,),) = db.execute("SELECT count(*) FROM pages WHERE outcome IS NOT NULL")
    result = siftwell.run(recipe, state, output=tmp_path / "{name}.jsonl", proxy=site.url)
    assert (result.ok, result.summary["run"]) == (True, 1)
    assert (
        len([hit for hit in site.hits if "robots" not in hit.path]) == result.summary["urls"]["found"] - done
    )
    assert_same_output(tmp_path, title)


def test_braces_in_an_old_start_url_are_no_template(unpacked, cli):
    state = unpacked("posts")
    with closing(sqlite3.connect(state)) as db, db:
        db.execute("UPDATE runs SET recipe = replace(recipe, '/api', '/api?filter={all}')")
    assert len(cli("export", state).stdout.splitlines()) == 6


def test_a_paused_scraper_goes_on(unpacked, site):
    result = old_shop.Titles(old_shop.URL, "/list", unpacked("scraper"), delay=0, proxy=site.url).crawl()
    assert [each["title"] for each in result.records()] == [f"Item {n}" for n in (1, 2, 3, 6)]
    assert f"{old_shop.URL}/list" not in site.paths


@pytest.mark.parametrize("saved_as", ["json", "state file"])
def test_a_site_crawler_yields_the_rest(unpacked, site, saved_as):
    if saved_as == "json":
        crawler = siftwell.SiteCrawler.load_state(DATA / "crawler.json", proxy=site.url)
    else:
        crawler = siftwell.SiteCrawler(old_shop.URL, "/list", unpacked("crawler"), 0, proxy=site.url)
    pages = (DATA / "crawler-seen.txt").read_text().split() + [page.url for page in crawler]
    paths = ["/list", "/list?page=2", "/list?page=3", *(f"/item/{n}" for n in (1, 2, 3, 6))]
    assert sorted(pages) == sorted(old_shop.URL + path for path in paths)


def test_fixtures_pass_and_still_catch_a_change(tmp_path):
    assert_fixtures(old_shop.CARDS, DATA / "fixtures")
    edited = json.loads(json.dumps(old_shop.CARDS).replace('"css": "time", "type": "date"', '"css": "h1"'))
    folder = shutil.copytree(DATA / "fixtures", tmp_path / "fixtures")
    with pytest.raises(AssertionError, match="cards detail item 1, listed"):
        assert_fixtures(edited, folder)
    assert_fixtures(edited, folder, update=True)
    assert_fixtures(edited, folder)


def test_old_spellings_of_urls_are_no_change(unpacked, site, cli):
    state = unpacked("spellings")
    result = siftwell.run(old_shop.SPELLINGS, state, proxy=site.url)
    assert (result.ok, result.summary["compared_with"]) == (True, 1)
    assert [row["name"] for row in result.records("dishes")] == ["café", "crêpe", "pie", "tea", "~soup"]
    assert "0 added, 0 removed, 0 changed, 0 unknown" in cli("diff", state).stderr


def test_a_paused_run_fetches_no_page_again_under_a_new_spelling(unpacked, site):
    result = siftwell.run(old_shop.SPELLINGS, unpacked("spellings-paused"), proxy=site.url)
    asked = sorted(path.rpartition("/")[2] for path in site.paths if "robots" not in path)
    assert asked == ["cr%C3%AApe", "pie"]
    assert [row["name"] for row in result.records("offers")] == ["café", "tea", "café", "~soup", "tea", "pie"]
    assert result.ok and len(list(result.records("dishes"))) == 5
