import csv
import json
import random
import tomllib

import chain
import pytest
import tomlkit
from chain import as_json
from crawling import crawl, start_command, urls, wait_until
from loopback import Answer, redirect

import siftwell


def rows_of(path):
    with path.open(newline="", encoding="utf-8-sig") as file:
        return [(row["region"], int(row["store"]), row["item"]) for row in csv.DictReader(file)]


@pytest.fixture
def ran(site, tmp_path, cli):
    chain.serve(site)
    (tmp_path / "r.toml").write_text(chain.RECIPE)
    done = cli("run", "r.toml", "--start", site.url, "-o", "rows.csv")
    assert done.returncode == 0, done.stderr
    return done


def test_rows_carry_their_ancestors_fields_in_their_parents_order(ran, tmp_path):
    assert rows_of(tmp_path / "rows.csv") == chain.expected()
    assert sorted(path.name for path in tmp_path.glob("*.csv")) == ["rows.csv"]
    assert "3 selected = 3 accepted" in ran.stderr


def test_a_state_file_and_its_archive_give_the_same_bytes(ran, site, tmp_path, cli):
    site.hits.clear()
    cli("export", "r.siftwell", "-o", "r.warc.gz")
    for words in (
        ["extract", "r.toml", "r.siftwell"],
        ["extract", "r.toml", "r.warc.gz"],
        ["export", "r.siftwell"],
    ):
        assert cli(*words, "-o", "again.csv").returncode == 0
        assert (tmp_path / "again.csv").read_bytes() == (tmp_path / "rows.csv").read_bytes()
        (tmp_path / "again.csv").unlink()
    assert not site.hits


def test_kills_and_workers_change_no_byte(site, tmp_path, cli):
    regions = {f"r{99 - n}": (f"Region {n}", list(range(900 - 7 * n, 905 - 7 * n))) for n in range(24)}
    chain.serve(site, regions)
    (tmp_path / "r.toml").write_text(chain.RECIPE)
    run = ["run", "r.toml", "--start", site.url]
    cli(*run, "--state", "whole.siftwell", "--workers", 0, "-o", "whole.csv")
    assert rows_of(tmp_path / "whole.csv") == chain.expected(regions)
    chance = random.Random(1)
    for _ in range(3):
        enough = len(site.hits) + chance.randrange(20, 70)
        process = start_command(tmp_path, *run, "--workers", 1, "-o", "killed.csv")
        wait_until(lambda: len(site.hits) >= enough or process.poll() is not None)  # noqa: B023
        process.kill()
        process.communicate()
    assert cli(*run, "--workers", 1, "-o", "killed.csv").returncode == 0
    assert (tmp_path / "killed.csv").read_bytes() == (tmp_path / "whole.csv").read_bytes()


def test_why_try_and_the_report_know_steps(ran, site, tmp_path, cli):
    story = cli("why", "r.siftwell", "/api/stock#id=7&regions.code=z9").stdout
    assert "the request for stock from item 2 of stores" in story
    assert "region Žemaitija, store 7, item b7" in story
    site.hits.clear()
    for _ in range(2):
        shown = cli("try", "r.toml", "--step", "stock", "--start", site.url)
        assert "→ Žemaitija" in shown.stdout and "stock: 2 selected = 2 accepted" in shown.stdout
    assert (shown.returncode, len(site.paths)) == (0, 3)
    stores = cli("try", "r.toml", f"{site.url}/api/stores/z9?page=1").stdout
    assert "stores: 2 selected = 2 accepted" in stores
    assert "pages of stores: 3 links" in cli("try", "r.toml", site.url).stdout
    cli("report", "r.siftwell")
    assert "Žemaitija" in (tmp_path / "r.report.html").read_text()


def test_fixtures_hold_each_step_with_its_ancestors_values(ran, tmp_path, cli):
    cli("snapshot", "r.toml", "r.siftwell", "--to", "kept")
    fixtures = [json.loads(path.read_text()) for path in (tmp_path / "kept").glob("*.expected.json")]
    assert {step for each in fixtures for step in each["steps"]} == {"crawl", "from:stores", "from:stock"}
    assert cli("test", "r.toml", "kept").returncode == 0
    (tmp_path / "r.toml").write_text(
        chain.RECIPE.replace(
            'region = { value = "{regions.name}" }\n', 'region = { value = "{regions.name}!" }\n'
        )
    )
    assert 'region: expected "Žemaitija", got "Žemaitija!"' in cli("test", "r.toml", "kept").stdout


def test_diff_tells_a_closed_store_from_one_whose_parent_was_misread(ran, site, tmp_path, cli):
    (tmp_path / "r.toml").write_text(chain.RECIPE + "[records.regions.checks]\nmax_rejected = 1")
    chain.serve(site, chain.REGIONS | {"z9": ("Žemaitija", [31, 12]), "a/1": ("", [5])})
    site.pages["/"] += '<div class="other"></div>'
    cli("run", "r.toml", "--start", site.url, "--accept", "-o", "rows.csv")
    changes = [json.loads(line) for line in cli("diff", "r.siftwell", "--key", "item").stdout.splitlines()]
    fates = {each["key"]: each["change"] for each in changes if each["set"] == "stock"}
    assert fates["b5"] == "unknown"
    chain.serve(site, chain.REGIONS | {"z9": ("Žemaitija", [31, 12])})
    cli("run", "r.toml", "--start", site.url, "--accept", "-o", "rows.csv")
    lines = cli("diff", "r.siftwell", "--key", "item", "--against", 1).stdout.splitlines()
    assert {(each["key"], each["change"]) for each in map(json.loads, lines) if each["set"] == "stock"} == {
        ("b7", "removed"),
        ("a7", "removed"),
    }


def test_drift_watches_a_steps_pages(site, tmp_path):
    regions = {f"r{n}": (f"Region {n}", [n]) for n in range(30)}
    chain.serve(site, regions)
    recipe = tomllib.loads(chain.RECIPE)
    recipe["records"]["stock"]["fields"]["price"]["required"] = False
    assert siftwell.run(recipe, tmp_path / "s", start=site.url).ok
    site.pages["/api/stock"] = as_json({"items": [{"name": kind, "cost": 1} for kind in "ba"]})
    with pytest.warns(RuntimeWarning, match="price .* is filled in 0%"):
        siftwell.run(recipe, tmp_path / "s", start=site.url)


def family(origin, parent=None, child=None, **more):
    return {
        "parents": {"each": "p", "fields": {"code": {}}, **(parent or {})},
        "children": {
            "from": {"set": "parents", **origin},
            "each": "li",
            "fields": {"name": {}, "of": {"value": "{parents.code}"}},
            **(child or {}),
        },
        **more,
    }


def pairs(result, name="children"):
    return [(each["of"], each["name"]) for each in result.records(name)]


def test_a_shared_page_is_fetched_once_and_gives_its_rows_to_each_parent(site):
    site.pages = {
        "/": "<p><a href=/x>b</a><p><a href=/old>a</a><p><a href=/x>c</a>",
        "/old": redirect("/x", 301),
        "/x": "<li>1<li>2</li><p>stray",
    }
    result = crawl(site.url, family({"link": "a"}))
    assert pairs(result) == [(parent, child) for parent in "bac" for child in "12"]
    assert [each["code"] for each in result.records("parents")] == ["b", "a", "c"]
    assert (site.paths.count("/x"), urls(result), result.ok) == (1, {"fetched": 2, "redirected": 1}, True)


def test_a_steps_links_are_followed_for_each_parent(site, tmp_path, cli):
    site.pages = {
        "/": "<p>b<p>a",
        "/a": "<li>a1<a href=/both></a><a href=/a></a>",
        "/b": "<li>b1<a href=/b10></a><a href=/b2></a><a href=/dead></a>",
        "/b2": "<li>b2<a href=/both></a><a href=/b></a>",
        "/b10": "<li>b10",
        "/both": "<li>shared",
    }
    recipe = {
        "crawl": {"delay": 0, "follow": []},
        "records": family({"url": "/{code}", "follow": "a"}, {"output": False}),
    }
    result = siftwell.run(recipe, tmp_path / "s.siftwell", start=site.url)
    assert [name for _, name in pairs(result)] == ["b1", "b2", "b10", "shared", "a1", "shared"]
    assert site.paths.count("/both") == 1
    (tmp_path / "r.toml").write_text(tomlkit.dumps(recipe))
    assert (
        list(map(json.loads, cli("extract", "r.toml", "s.siftwell").stdout.splitlines())) == result.records()
    )


def test_a_request_may_need_a_detail_field_and_a_computed_one(site):
    site.pages = {
        "/": "<p><a href=/d/1>one</a><p><a href=/d/2>two</a>",
        "/d/1": "<h1>K1</h1>",
        "/d/2": "<h1>K2</h1>",
    }
    site.fallback = lambda hit: f"<li>{hit.path}"
    detail = {"link": "a", "fields": {"key": "h1", "slug": {"value": "{code}-{key}"}}}
    result = crawl(site.url, family({"url": "/c/{slug}"}, {"detail": detail}), follow=[])
    assert pairs(result) == [("one", "/c/one-K1"), ("two", "/c/two-K2")]


def test_a_variable_multiplies_a_step_and_is_seen_below_it(site):
    site.pages = {"/": "<p>x"}
    site.fallback = lambda hit: f"<li>{hit.path}"
    below = {
        "from": {"set": "children", "url": "/in/{year}"},
        "each": "li",
        "fields": {"name": {}, "of": {"value": "{year}"}},
    }
    recipe = {
        "vars": {"year": {"from": 2020, "to": 2021}},
        "crawl": {"delay": 0},
        "records": family({"url": "/{code}/{year}"}, below=below),
    }
    result = siftwell.run(recipe, start=site.url)
    assert pairs(result) == [("x", "/x/2020"), ("x", "/x/2021")]
    assert pairs(result, "below") == [("2020", "/in/2020"), ("2021", "/in/2021")]


def test_a_rejected_or_repeated_parent_gives_no_rows(site):
    site.pages = {"/": "<p>a<p>a<p>", "/a": "<li>1"}
    result = crawl(site.url, family({"url": "/{code}"}, {"key": "code", "checks": {"max_rejected": 1}}))
    assert (pairs(result), result.ok) == ([("a", "1")], True)


@pytest.mark.parametrize(
    ("reply", "is_ok", "said"),
    [
        (Answer(status=500), False, "request for children"),
        (redirect("http://other.test/"), False, "out of scope"),
        (Answer("%PDF-", content_type="image/png"), False, "not a page"),
        (Answer(status=404), True, "1 of the 3 requests from parents found no page"),
    ],
)
def test_a_parent_whose_page_is_missing_is_never_passed_over(site, reply, is_ok, said):
    site.pages = {"/": "<p>a<p>b<p>c", "/a": "<li>1", "/b": reply, "/c": "<li>3"}
    result = crawl(site.url, family({"url": "/{code}"}), retries=0)
    assert (pairs(result), result.ok) == ([("a", "1"), ("c", "3")], is_ok)
    assert said in " ".join(result.problems + result.summary["notes"])


def test_a_failed_page_is_not_asked_for_again_for_each_parent(site):
    site.pages = {"/": "".join(f"<p>{n}" for n in range(20)), "/x": Answer(status=500)}
    below = {"from": {"set": "children", "url": "/{parents.code}"}, "fields": {"name": "h1"}}
    result = crawl(site.url, family({"url": "/x"}, below=below), retries=1)
    assert (site.paths.count("/x"), urls(result)) == (3, {"fetched": 1, "failed": 1})


def test_a_card_whose_page_is_gone_may_keep_its_row(site):
    site.pages = {
        "/": "<p><a href=/1>a</a><p><a href=/2>b</a><p><a href=/3>c</a>",
        "/1": "<h1>A</h1>",
        "/3": Answer(status=403),
    }
    detail = {"link": "a", "required": False, "fields": {"name": "h1"}}
    result = crawl(site.url, {"cards": {"each": "p", "fields": {"code": {}}, "detail": detail}}, follow=[])
    assert [(each["code"], each["name"]) for each in result.records()] == [("a", "A"), ("b", None)]
    assert [each.item for each in result.rejected()] == [3]


def test_saved_files_are_joined_by_their_links(tmp_path, cli):
    (tmp_path / "pages").mkdir()
    for name, html in {
        "a.html": "<li>1</li><p>stray",
        "index.html": "<p><a href=a.html>x</a><p><a href=b.html>y</a>",
    }.items():
        (tmp_path / "pages" / name).write_text(html)
    (tmp_path / "r.toml").write_text(tomlkit.dumps({"records": family({"link": "a"}, {"output": False})}))
    done = cli("extract", "r.toml", "pages")
    assert [(each["of"], each["name"]) for each in map(json.loads, done.stdout.splitlines())] == [("x", "1")]
    assert (done.returncode, "b.html" in done.stderr, "2 selected = 2 accepted" in done.stderr) == (
        3,
        True,
        True,
    )


def test_one_page_of_a_step_is_read_with_its_ancestors_values_given():
    recipe = siftwell.Recipe.from_dict({"records": family({"url": "/{code}"})})
    assert siftwell.extract(recipe, "<li>1", name="children", context={"parents.code": "x"})[0] == [
        {"name": "1", "of": "x"}
    ]
    assert "{parents.code} has no value" in siftwell.extract(recipe, "<li>1", name="children")[1][0].detail
