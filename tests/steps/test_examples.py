import json
import re
import tomllib
from datetime import date
from pathlib import Path

import aspnet
import chain
import pytest
from chain import as_json

import siftwell

ROOT = Path(__file__).parents[2]


@pytest.fixture
def example(site, cli):
    def run(name, path, *options):
        recipe = ROOT / "examples" / "steps" / f"{name}.toml"
        done = cli("run", recipe, "--start", site.url + path, "--delay", 0, "--state", "s.siftwell", *options)
        assert done.returncode == 0, done.stderr
        assert cli("extract", recipe, "s.siftwell", *options).stdout == done.stdout
        return list(map(json.loads, done.stdout.splitlines()))

    return run


def test_a_store_finder_over_a_grid_of_points(site, example):
    stores = [
        {"id": n, "name": f"Store {n}", "location": {"lat": 54.5 + n / 4, "lon": 24.0}} for n in range(7)
    ]

    def nearby(hit):
        latitude = json.loads(hit.body)["latitude"]
        return as_json({"stores": [each for each in stores if abs(each["location"]["lat"] - latitude) < 0.5]})

    site.pages = {"/api/nearby": nearby}
    assert [row["name"] for row in example("store_finder", "/api/nearby")] == [f"Store {n}" for n in range(7)]
    assert len(site.paths) == 3


def test_a_gazette_by_month_with_its_page_number_in_the_path(site, example):
    def issues(hit):
        _, _, _, month, _, page = hit.path.split("/")
        if month == "02" or int(page) > 2:
            return '<p class="no-issues">'
        return (
            f'<li class="issue"><a href="/pdf/{month}{page}">No. {month}{page}</a><p class="day">{page}</p>'
        )

    site.fallback = issues
    months = [word for month in (1, 2, 3) for word in ("--set", f"month={date(2026, month, 1)}")]
    rows = example("gazette", "/issues/{month:%Y/%m}/page/{page}", *months)
    assert [(row["number"], row["date"]) for row in rows] == [
        (11, "2026-01-01"),
        (12, "2026-01-02"),
        (31, "2026-03-01"),
        (32, "2026-03-02"),
    ]


def test_an_aspnet_search_with_postback_paging(site, example):
    site.fallback = aspnet.Search()
    rows = example("court_search", "/Search.aspx")
    assert [row["number"] for row in rows] == aspnet.cases(2025, 2026)
    assert all(row["number"].startswith(str(row["year"])) for row in rows)
    assert rows[-1]["_source"].endswith("/Search.aspx#year=2026;ctl00$grid=Page$4")


def test_a_graphql_api_with_a_cursor(site, example, monkeypatch):
    monkeypatch.setenv("API_TOKEN", "let-me-in")
    cursors = [None, "zz==", "aa=="]

    def answer(hit):
        asked = json.loads(hit.body)
        assert (
            "nodes {id title price}" in asked["query"] and hit.headers["Authorization"] == "Bearer let-me-in"
        )
        at = cursors.index(asked["variables"]["after"])
        info = {"hasNextPage": at < 2, "endCursor": [*cursors, "end"][at + 1]}
        return as_json(
            {"data": {"products": {"nodes": [{"id": at, "title": "T", "price": 1.1}], "pageInfo": info}}}
        )

    site.pages = {"/graphql": [answer, as_json({"errors": ["busy"]}), answer]}
    assert [row["id"] for row in example("graphql", "/graphql")] == ["0", "1", "2"]
    assert len(site.paths) == 4


def test_the_manuals_recipes(site):
    text = (ROOT / "docs" / "steps.md").read_text()
    grid, steps, form = map(tomllib.loads, re.findall(r"^```toml\n(.*?)^```", text, re.M | re.S))

    def run(recipe):
        start = re.sub(r"https://[^/]*", site.url, recipe["crawl"]["start"])
        return [list(each.values())[:-2] for each in siftwell.run(recipe, start=start, delay=0).records()]

    site.fallback = lambda hit: f"<li>{hit.path}" if hit.path.endswith("/02/page/1") else "<p>None"
    assert run(grid) == [[f"/{city}/2026/02/page/1", city] for city in ("vilnius", "kaunas")]
    chain.serve(site)
    site.pages["/regions"], stores = site.pages["/"], site.fallback
    site.fallback = lambda hit: (
        stores(hit) if "page" in hit.path else stores(type(hit)(**vars(hit) | {"path": hit.path + "?page=1"}))
    )
    assert run(steps) == [["31", "Žemaitija"], ["7", "Žemaitija"], ["12", "Žemaitija"], ["5", "Aukštaitija"]]
    site.fallback = aspnet.Search()
    form["records"]["cases"]["from"]["fields"] = {"ctl00$year": "{year}"}
    assert [number for number, _ in run(form)] == aspnet.cases(2025, 2026)
