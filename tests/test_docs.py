"""The manual's examples, run as a reader would run them."""

import json
import os
import re
import shutil
import subprocess
import sys
import tomllib
import warnings
from contextlib import ExitStack, suppress
from datetime import UTC, datetime
from pathlib import Path
from urllib.parse import urlsplit

import pytest
import tomlkit
from crawling import page
from loopback import Answer, redirect

import siftwell
from siftwell.cli.main import COMMANDS, main, parser_for
from siftwell.demo.site import recipe_text, serve

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "CHANGELOG.md", ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
DEMO_URL = "http://127.0.0.1:8137/"
# The first two have tests of their own, and the tutorial's has the redesign that `repair` needs.
RUN_ELSEWHERE = {"README.md", "docs/tutorial.md", "docs/repair.md"}
NEEDS_MORE_THAN_LOOPBACK = re.compile(r"://(?!127\.0\.0\.1:8137/)|^(?:uv|pip|dask|python|\.ci/run)\b", re.M)


def blocks(name, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / name).read_text(), re.M | re.S)


def assert_shown(name, printed):
    """Each line of the page's first block of output was printed, perhaps with other padding."""
    shown = next(
        text
        for kind, text in re.findall(r"^```(\w*)\n(.*?)^```", (ROOT / name).read_text(), re.M | re.S)
        if not kind
    )
    for line in shown.splitlines():
        assert " ".join(line.split()) in " ".join(printed.split())


def run_recipe(name, site, position=0):
    """Run a page's recipe with its start URL moved to the loopback site."""
    recipe = tomllib.loads(blocks(name, "toml")[position])
    start = urlsplit(recipe["crawl"]["start"][0])
    result = siftwell.run(recipe, start=site.url + start._replace(scheme="", netloc="").geturl(), delay=0)
    assert result.ok
    return [list(record.values())[:-2] for record in result.records()]


def pages_with(language):
    names = [path.relative_to(ROOT).as_posix() for path in PAGES]
    return [name for name in names if blocks(name, language)]


def shell(script, folder):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    return subprocess.run(
        ["sh", "-ec", script], cwd=folder, env=os.environ | {"PATH": path}, capture_output=True, text=True
    )


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    with serve() as url:
        (folder / "bicycles.toml").write_text(recipe_text(url))
        siftwell.run(folder / "bicycles.toml", state=folder / "bicycles.siftwell")
        yield url, folder


@pytest.fixture
def practice_shop(demo, tmp_path):
    """The shop's URL. The test's folder is as `siftwell demo` leaves it."""
    url, folder = demo
    shutil.copytree(folder, tmp_path, dirs_exist_ok=True)
    return url


@pytest.mark.parametrize("document", PAGES, ids=lambda path: path.name)
def test_links_lead_somewhere(document):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "``", document.read_text(), flags=re.S)
    for target, heading in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        linked = document.parent / target if target else document
        assert linked.exists(), target
        if heading:
            titles = re.findall(r"^#+ (.*)", linked.read_text(), re.M)
            assert heading in [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles]


def test_the_index_leads_to_every_page():
    linked = set(re.findall(r"\]\(([\w-]+\.md)", (ROOT / "docs/README.md").read_text()))
    assert {path.name for path in (ROOT / "docs").glob("*.md")} - linked == {"README.md"}


def test_pages_that_the_source_names_exist():
    files = [path for ending in ("py", "toml") for path in (ROOT / "src").rglob(f"*.{ending}")]
    named = {name for path in files for name in re.findall(r"docs/[\w-]+\.md", path.read_text("utf-8"))}
    assert named
    assert [name for name in named if not (ROOT / name).exists()] == []


@pytest.mark.parametrize("name", pages_with("toml"))
def test_recipes_load(name, tmp_path, monkeypatch):
    """A block may be a whole recipe, a base that the next one extends, some words, or some fields."""
    monkeypatch.chdir(tmp_path)
    Path("urls.csv").write_text("https://shop.example/\n")
    for text in blocks(name, "toml"):
        data = tomllib.loads(text)
        if not data.keys() & {"records", "crawl", "words"}:
            data = {"records": {"items": {"fields": data}}}
        data.setdefault("records", {"items": {"fields": {"name": "h1"}}})
        if text.startswith("# base.toml"):
            Path("base.toml").write_text(text)
        Path("recipe.toml").write_text(tomlkit.dumps(data))
        assert siftwell.Recipe.load("recipe.toml").records


@pytest.mark.parametrize("document", PAGES[1:], ids=lambda path: path.name)
def test_commands_have_the_options_that_are_shown(document):
    """Also those that cannot be run here, and those in running text."""
    for name, rest in re.findall(r"(?:^|^\$ |`)siftwell (\w+) ([^`#\n]*)", document.read_text(), re.M):
        if name in COMMANDS:
            shown = set(re.findall(r"(?<!\S)--?[a-z][a-z-]*", rest))
            assert shown <= set(parser_for(name)._option_string_actions), f"siftwell {name} {rest}"


@pytest.mark.parametrize("name", sorted({*pages_with("sh"), *pages_with("python")} - RUN_ELSEWHERE))
def test_shell_and_python_examples(name, practice_shop, tmp_path, monkeypatch):
    for script in blocks(name, "sh"):
        if not NEEDS_MORE_THAN_LOOPBACK.search(script):
            done = shell(script.replace(DEMO_URL, practice_shop), tmp_path)
            assert done.returncode == (3 if "exits with 3" in script else 0), f"{script}\n{done.stderr}"
    monkeypatch.chdir(tmp_path)
    for script in blocks(name, "python"):
        assert not NEEDS_MORE_THAN_LOOPBACK.search(script)
        with warnings.catch_warnings(action="error", category=RuntimeWarning):
            exec(script.replace(DEMO_URL, practice_shop), {"__name__": "__main__"})


def test_the_readme(practice_shop, tmp_path, cli):
    """The examples get no delay here, so that the test is quick."""
    readme = (ROOT / "README.md").read_text()
    command = blocks("README.md", "sh")[1].replace(DEMO_URL, practice_shop).strip()
    assert shell(f"{command} --delay 0", tmp_path).returncode == 0
    rows = (tmp_path / "shop.csv").read_text("utf-8-sig").splitlines()
    assert f"writes {len(rows) - 1} rows" in readme
    for row in rows[:3]:
        assert re.sub(" +", " ", f"| {' | '.join(row.split(',')[:4])} |") in readme

    pytest.importorskip("pandas")
    names = {}
    exec(blocks("README.md", "python")[0].replace(f'{DEMO_URL}"', f'{practice_shop}", delay=0'), names)
    assert len(names["table"]) == len(rows) - 1

    (tmp_path / "bicycles.toml").write_text(blocks("README.md", "toml")[0].replace(DEMO_URL, practice_shop))
    command, *ledger = re.search(r"^\$ siftwell (.*?)^```", readme, re.M | re.S)[1].splitlines()
    assert set(ledger) <= set(cli(*command.split()).stderr.splitlines())


def test_the_output_of_try(practice_shop, tmp_path, capsys):
    assert main(["try", str(tmp_path / "bicycles.toml"), f"{practice_shop}bicycles/8.html"]) == 3
    assert_shown("docs/testing.md", capsys.readouterr().out.replace(practice_shop, DEMO_URL))


def test_the_summary_has_the_members_that_are_shown(practice_shop, tmp_path):
    shown = json.loads(blocks("docs/commands.md", "json")[0])
    summary = siftwell.open(tmp_path / "bicycles.siftwell").summary
    assert shown.keys() <= summary.keys()
    assert shown["urls"] == summary["urls"]
    assert shown["records"]["bicycles"].keys() <= summary["records"]["bicycles"].keys()


def test_the_table_of_types():
    table = (ROOT / "docs/values.md").read_text().split("## The types")[1].split("\n## ")[0]
    units = {"5'11\"": "cm", "350°F": "°C"}
    locales = {"6 a": "lt", "(212) 555-0123": "en-US"}
    no_examples = {"alt", "en-US", "tel:", "mailto:", "unit", "CST", "www.club.example"}

    def is_read(kind, text):
        unit = {"unit": units.get(text, "kg")} if kind == "quantity" else {}
        with suppress(siftwell.InvalidValue):
            siftwell.parse_value(kind, text, locale=locales.get(text), fetched_at=datetime.now(UTC), **unit)
            return True
        return False

    rows = re.findall(r"^\| `(\w+)` \|.*?\|(.*)\|(.*)\|$", table, re.M)
    assert len(rows) > 15
    for kind, read, refused in rows:
        for cell, expected in ((read, True), (refused, False)):
            for text in set(re.findall("`(.*?)`", cell)) - no_examples:
                assert is_read(kind, text) == expected, (kind, text)


def test_the_spider_as_a_recipe(practice_shop):
    result = siftwell.run(tomllib.loads(blocks("docs/from-scrapy.md", "toml")[0]), start=practice_shop)
    assert result.ok
    assert len(result.records()) > 50


def test_the_tutorial_from_start_to_end(tmp_path):
    """Its `siftwell demo` lines are for a second terminal, so the shop is served from here in their place."""
    url, said = "", {}
    with ExitStack() as shop:
        for line in "".join(blocks("docs/tutorial.md", "sh")).splitlines():
            if line.startswith("siftwell demo"):
                shop.close()
                url = shop.enter_context(serve(urlsplit(url).port or 0, redesigned="--redesigned" in line))
                continue
            done = shell(line.replace(DEMO_URL, url), tmp_path)
            assert done.returncode == (3 if "exits with 3" in line else 0), f"{line}\n{done.stderr}"
            said[line] = done.stderr
            if line.startswith("siftwell suggest"):
                shown = blocks("docs/tutorial.md", "toml")[0].replace(DEMO_URL, url)
                assert tomllib.loads((tmp_path / "shop.toml").read_text()) == tomllib.loads(shown)
    assert any("Resuming run 1" in text for text in said.values())
    assert_shown("docs/tutorial.md", said["siftwell run shop.toml -o shop.csv"])
    assert (tmp_path / "changes.csv").read_text("utf-8-sig").split() == ["set,key,change,field,old,new"]
    assert len((tmp_path / "shop.csv").read_text().splitlines()) == 61


def test_details(site):
    site.pages = {
        "/": '<div class="card" data-id="A1"><h2><a href="/a1">A1</a></h2><p class="price">99 000 €</div>',
        "/a1": "<dl><dt>Area<dd>50,5 m²<dt>Floor<dd>3rd floor</dl>",
    }
    assert run_recipe("docs/listings.md", site, 2) == [["A1", 99000, "EUR", 50.5, 3]]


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
    assert run_recipe("docs/listings.md", site) == [["A1", 1.5], ["A2", 1.5]]
    site.fallback = lambda hit: flats(json.loads(hit.body)["paging"]["page"])
    assert run_recipe("docs/listings.md", site, 1) == [["A1"], ["A2"]]


def test_start_points(site, tmp_path):
    site.pages = {
        "/": "",
        "/sitemap.xml": f"{site.url}/product/1\n{site.url}/about\n",
        "/product/1": page("one"),
    }
    assert run_recipe("docs/listings.md", site, 3) == [["one"]]
    assert "/about" not in site.paths
    (tmp_path / "listed.toml").write_text(blocks("docs/listings.md", "toml")[4])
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


def test_refresh(site):
    site.pages = {
        "/": '<div class="card"><h3><a href="/jug">Jug</a></h3><p class="price">£4</div>',
        "/jug": '<p class="description">Blue',
    }
    assert run_recipe("docs/nightly.md", site) == [["Jug", 4, "GBP", "Blue"]]
