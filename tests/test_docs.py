"""The manual's examples, run as a reader would run them."""

import json
import os
import re
import subprocess
import sys
import tomllib
from contextlib import ExitStack
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from crawling import page
from loopback import Answer, redirect

import siftwell
from siftwell.demo.site import recipe_text, serve

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
DEMO_URL = "http://127.0.0.1:8137/"


def blocks(name, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / name).read_text(), re.M | re.S)


def run_recipe(name, site, position=0):
    """Run a page's recipe with its start URL moved to the loopback site."""
    recipe = tomllib.loads(blocks(name, "toml")[position])
    start = urlsplit(recipe["crawl"]["start"][0])
    result = siftwell.run(recipe, start=site.url + start._replace(scheme="", netloc="").geturl(), delay=0)
    assert result.ok
    return [list(record.values())[:-2] for record in result.records()]


@pytest.fixture
def practice_shop(tmp_path):
    with serve() as url:
        (tmp_path / "bicycles.toml").write_text(recipe_text(url))
        yield url


@pytest.mark.parametrize("document", PAGES, ids=lambda path: path.name)
def test_links_lead_somewhere(document):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "``", document.read_text(), flags=re.S)
    for target, heading in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        linked = document.parent / target if target else document
        assert linked.exists(), target
        if heading:
            titles = re.findall(r"^#+ (.*)", linked.read_text(), re.M)
            assert heading in [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles]


@pytest.mark.parametrize("name", ["README.md", "docs/python.md", "docs/from-scrapy.md"])
def test_python_examples(name, practice_shop, tmp_path):
    script = "\n".join(blocks(name, "python")).replace(DEMO_URL, practice_shop)
    assert "import siftwell" in script
    done = subprocess.run(
        [sys.executable, "-W", "error::RuntimeWarning", "-c", script], cwd=tmp_path, capture_output=True
    )
    assert done.returncode == 0, done.stderr.decode()


@pytest.mark.parametrize("name", ["README.md", "docs/from-scrapy.md"])
def test_recipes_for_the_practice_shop(name, practice_shop):
    result = siftwell.run(tomllib.loads(blocks(name, "toml")[0]), start=practice_shop)
    assert result.ok
    assert len(result.records()) > 50


def test_the_tutorial_from_start_to_end(tmp_path):
    """Its `siftwell demo` lines are for a second terminal, so the shop is served from here in their place."""
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    url, said = "", {}
    with ExitStack() as shop:
        for line in "".join(blocks("docs/tutorial.md", "sh")).splitlines():
            if line.startswith("siftwell demo"):
                shop.close()
                url = shop.enter_context(serve(urlsplit(url).port or 0, redesigned="--redesigned" in line))
                continue
            command = line.replace(DEMO_URL, url)
            done = subprocess.run(
                command,
                shell=True,
                cwd=tmp_path,
                env=os.environ | {"PATH": path},
                capture_output=True,
                text=True,
            )
            assert done.returncode == (3 if "exits with 3" in line else 0), f"{line}\n{done.stderr}"
            said[line] = done.stderr
    assert any("Resuming run 1" in text for text in said.values())
    assert (tmp_path / "changes.csv").read_text("utf-8-sig").split() == ["set,key,change,field,old,new"]
    assert len((tmp_path / "shop.csv").read_text().splitlines()) == 61


def test_details(site):
    site.pages = {
        "/": '<div class="card" data-id="A1"><h2><a href="/a1">A1</a></h2><p class="price">99 000 €</div>',
        "/a1": "<dl><dt>Area<dd>50,5 m²<dt>Floor<dd>3rd floor</dl>",
    }
    assert run_recipe("docs/details.md", site) == [["A1", 99000, "EUR", 50.5, 3]]


def test_downloads(site, tmp_path):
    site.pages = {"/meetings": '<div class="meeting"><h2>March</h2><a class="minutes" href="march.pdf">'}
    site.pages["/march.pdf"] = "hello"
    recipe = tomllib.loads(blocks("docs/downloads.md", "toml")[0])
    result = siftwell.run(recipe, start=f"{site.url}/meetings", output=tmp_path / "meetings.csv", delay=0)
    assert result.records()[0]["minutes"] == "march-2cf24dba5fb0a30e.pdf"
    assert (tmp_path / "meetings.files/march-2cf24dba5fb0a30e.pdf").read_text() == "hello"


def flats(number):
    results = [{"id": f"A{number}", "price": {"amount": 1.5}}] * (number < 3)
    return Answer(json.dumps({"results": results}), content_type="application/json")


def test_paging(site):
    site.fallback = lambda hit: flats(int(hit.path[-1]))
    assert run_recipe("docs/paging.md", site) == [["A1", 1.5], ["A2", 1.5]]
    site.fallback = lambda hit: flats(json.loads(hit.body)["paging"]["page"])
    assert run_recipe("docs/paging.md", site, 1) == [["A1"], ["A2"]]


def test_start_points(site, tmp_path):
    site.pages = {
        "/": "",
        "/sitemap.xml": f"{site.url}/product/1\n{site.url}/about\n",
        "/product/1": page("one"),
    }
    assert run_recipe("docs/start-points.md", site) == [["one"]]
    assert "/about" not in site.paths
    (tmp_path / "listed.toml").write_text(blocks("docs/start-points.md", "toml")[1])
    (tmp_path / "urls.csv").write_text(f"url\n{site.url}/product/1\n")
    assert siftwell.run(tmp_path / "listed.toml", delay=0).records()[0]["name"] == "one"


def test_login(site, monkeypatch):
    monkeypatch.setenv("SITE_USER", "ona")
    monkeypatch.setenv("SITE_PASSWORD", "pass")

    def login(hit):
        if hit.body == b"user=ona&password=pass":
            return redirect("/", **{"Set-Cookie": "sid=1"})
        return '<form method="post"><input name="user"><input name="password" type="password"></form>'

    site.pages = {
        "/login": login,
        "/": lambda hit: hit.headers["Cookie"] and page("minutes") + '<p class="account">',
    }
    assert run_recipe("docs/login.md", site) == [["minutes"]]
