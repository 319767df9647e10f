import asyncio
import json
import re
import subprocess
import sys
import threading
import zlib
from pathlib import Path

import pytest
from crawling import crawl, page, shop
from loopback import Answer, Site, redirect

import siftwell
from siftwell import SiteCrawler

PYTHON_DOCS = Path("/usr/share/doc/python3.11/html")


@pytest.fixture(autouse=True)
def stocked(site):
    site.pages = shop(30)


def path_of(found):
    return "/" + found.url.split("/", 3)[3]


def test_it_yields_each_page_once(site):
    crawler = SiteCrawler(site.url, delay=0)
    assert sorted(map(path_of, crawler)) == sorted(site.pages)
    assert crawler.summary["urls"]["fetched"] == 33


def test_a_page_can_be_queried(site):
    site.pages = {"/old": redirect("/index.html"), "/index.html": page("Šiaurė <b>2</b>", "a.pdf")}
    (found,) = SiteCrawler(site.url, start="/old", delay=0)
    assert (found.url, found.status) == (f"{site.url}/index.html", 200)
    assert found.html == site.pages["/index.html"]
    assert found.select_one("h1").text == "Šiaurė 2"
    assert [(link["href"], link.get("rel")) for link in found.select("a")] == [("a.pdf", None)]
    assert found.select_one("table") is None


def test_async_for_and_a_plain_for_inside_a_running_loop(site):
    async def notebook():
        by_run = crawl(site.url, {"all": {"each": "article", "fields": {"name": {}}}})
        return (
            [p async for p in SiteCrawler(site.url, delay=0)],
            list(SiteCrawler(site.url, delay=0)),
            by_run.records(),
        )

    assert list(map(len, asyncio.run(notebook()))) == [33, 33, 30]


def test_leaving_early_cleans_up_and_the_page_in_hand_comes_again(site, tmp_path):
    state, seen = tmp_path / "s", []
    for found in SiteCrawler(site.url, state=state, delay=0):
        seen.append(path_of(found))
        if len(seen) == 5:
            break
    assert not [thread for thread in threading.enumerate() if thread.name == "siftwell"]
    assert len(site.paths) < 15
    rest = list(map(path_of, SiteCrawler(site.url, state=state, delay=0)))
    assert sorted(seen[:-1] + rest) == sorted(site.pages)


def test_leaving_an_async_loop_releases_the_state_file_at_once(site, tmp_path):
    async def twice():
        async for _ in SiteCrawler(site.url, state=tmp_path / "s", delay=0):
            break
        return [found async for found in SiteCrawler(site.url, state=tmp_path / "s", delay=0)]

    assert len(asyncio.run(twice())) == 33


def test_cancelling_a_task_that_waits_for_a_page_stops_the_crawl(site):
    async def impatient():
        with pytest.raises(TimeoutError):
            async with asyncio.timeout(0.2):
                async for _ in SiteCrawler(site.url, delay=60):
                    pass

    asyncio.run(impatient())
    assert not [thread for thread in threading.enumerate() if thread.name == "siftwell"]


def test_a_hard_crash_in_the_users_code_repeats_only_the_page_in_hand(site, tmp_path):
    script = (
        "import os, sys, siftwell\n"
        "for n, page in enumerate(siftwell.SiteCrawler(sys.argv[1], state='s', delay=0)):\n"
        "    if n == 9: os._exit(1)\n"
        "    print(page.url, flush=True)"
    )
    first = subprocess.run(
        [sys.executable, "-c", script, site.url], cwd=tmp_path, capture_output=True, text=True
    )
    rest = [found.url for found in SiteCrawler(site.url, state=tmp_path / "s", delay=0)]
    assert len(first.stdout.split()) == 9
    assert sorted(first.stdout.split() + rest) == sorted(site.url + path for path in site.pages)


def test_pages_done_for_a_state_file_that_was_deleted_come_again(site, tmp_path):
    script = (
        "import os, sys, siftwell\n"
        "for n, page in enumerate(siftwell.SiteCrawler(sys.argv[1], state='s', delay=0)):\n"
        "    if n == 9: os._exit(1)"
    )
    subprocess.run([sys.executable, "-c", script, site.url], cwd=tmp_path)
    assert (tmp_path / "s-done").read_text()
    (tmp_path / "s").unlink()
    assert len(list(SiteCrawler(site.url, state=tmp_path / "s", delay=0))) == 33
    assert not (tmp_path / "s-done").exists()


@pytest.mark.parametrize("inside", [True, False])
def test_progress_travels_as_json(site, tmp_path, inside):
    site.pages["/"] = Answer(site.pages["/"], headers={"Set-Cookie": "seen=1"})
    crawler, saved, seen = SiteCrawler(site.url, delay=0), tmp_path / "progress.json", []
    for found in crawler:
        if len(seen) == 7:
            if inside:
                crawler.save_state(saved)
            break
        seen.append(path_of(found))
    if not inside:
        crawler.save_state(saved)
    assert json.loads(saved.read_text())["format"] == 2
    loaded = SiteCrawler.load_state(saved)
    assert sorted(seen + list(map(path_of, loaded))) == sorted(site.pages)
    assert site.hits[-1].headers["Cookie"] == "seen=1"
    loaded.save_state(saved)
    assert list(SiteCrawler.load_state(saved)) == []


@pytest.mark.parametrize("content", ["", "[]", '{"format": 2}', '{"siftwell": "SiteCrawler", "format": 1}'])
def test_other_json_is_not_taken_for_progress(tmp_path, content):
    (tmp_path / "p.json").write_text(content)
    with pytest.raises(siftwell.SiftwellError, match=r"p\.json"):
        SiteCrawler.load_state(tmp_path / "p.json")


def test_a_lost_start_page_is_not_a_silent_empty_loop(site):
    with pytest.warns(RuntimeWarning, match="start page"):
        assert list(SiteCrawler(site.url, start="/nowhere", delay=0)) == []


def test_bad_arguments_fail_at_once():
    with pytest.raises(ValueError, match=r"https://flats\.test"):
        SiteCrawler("flats.test")
    with pytest.raises(ValueError, match="max_depth"):
        SiteCrawler("https://flats.test", max_dept=1)


@pytest.fixture
def python_docs(lacking):
    if not PYTHON_DOCS.is_dir():
        lacking("Debian's python3.11-doc")
    with Site(folder=PYTHON_DOCS) as served:
        yield served


def test_it_reaches_the_pages_that_wget_reaches(python_docs, tmp_path, lacking):
    start = f"{python_docs.url}/index.html"
    try:
        subprocess.run(["wget", "-q", "-r", "-l", "inf", "--follow-tags=a", "-nH", start], cwd=tmp_path)
    except FileNotFoundError:
        lacking("wget")
    by_wget = [f"/{file.relative_to(tmp_path)}" for file in tmp_path.rglob("*.html")]
    assert len(by_wget) > 500
    assert sorted(map(path_of, SiteCrawler(python_docs.url, start="/index.html", delay=0))) == sorted(by_wget)


def test_a_recipe_finds_the_functions_that_the_inventory_lists(python_docs):
    inventory = zlib.decompress((PYTHON_DOCS / "objects.inv").read_bytes().split(b"\n", 4)[4]).decode()
    entries = re.findall(r"^(\S+) py:function \S+ \S+#(\S+)", inventory, re.M)
    listed = {anchor.replace("$", name) for name, anchor in entries}
    functions = {"each": "dl.py.function > dt[id]", "key": "name", "fields": {"name": {"attr": "id"}}}
    result = crawl(f"{python_docs.url}/index.html", {"functions": functions})
    assert {record["name"] for record in result.records()} == listed
    assert result.ok
