import json
import sqlite3
import tomllib
from contextlib import closing
from datetime import date, timedelta
from decimal import Decimal
from urllib.parse import parse_qsl, unquote, urlsplit

import pytest
from chain import as_json
from crawling import crawl, names
from hypothesis import given
from hypothesis import strategies as st
from loopback import Site

import siftwell
from siftwell.steps.firsts import FirstRequests
from siftwell.steps.scope import Scope

ITEMS = '\n[records.items]\neach = "li"\nfields = { name = {} }\n'


def load(text):
    return siftwell.Recipe.from_dict(tomllib.loads(text, parse_float=Decimal))


def starts(variable, template="{v}"):
    recipe = load(f'[vars]\nv = {variable}\n[crawl]\nstart = "http://a.test/?{template}"{ITEMS}')
    assert siftwell.Recipe.from_dict(json.loads(json.dumps(recipe.to_dict()))) == recipe
    edges = FirstRequests(recipe, Scope(recipe.crawl, ()), date(2026, 3, 2)).starts()
    return [unquote(edge.request.url.partition("?")[2]) for edge in edges]


@pytest.mark.parametrize(
    ("variable", "template", "values"),
    [
        ('["a b", 2, 1.5, true]', "{v}", ["a b", "2", "1.5", "true"]),
        ("{ from = 8, to = 10 }", "{v:03d}", ["008", "009", "010"]),
        ("{ from = 3, to = 0, step = -2 }", "{v}", ["3", "1"]),
        ("{ from = 54.0, to = 54.5, step = 0.25 }", "{v:.2f}", ["54.00", "54.25", "54.50"]),
        ("{ from = 5, to = 5 }", "{v}", ["5"]),
        ('{ from = "2 days ago", to = "today" }', "{v}", ["2026-02-28", "2026-03-01", "2026-03-02"]),
        ('{ from = 2026-01-31, to = "today", step = "1 month" }', "{v:%-d.%m}", ["31.01", "28.02", "2.03"]),
        ('{ from = 2024-06-01, to = "today", step = "1 year" }', "{v:%Y}", ["2024", "2025", "2026"]),
        ("[2026-01-05]", "{v:%d/%m}", ["05/01"]),
        ("[{ a = 1, b = 2 }, { a = 3, b = 4 }]", "{v.b}-{v.a}", ["2-1", "4-3"]),
    ],
)
def test_a_variables_values(variable, template, values):
    assert starts(variable, template) == values


def test_a_grid_runs_in_the_order_of_vars_and_its_rows_know_their_values(site, tmp_path, cli):
    site.fallback = lambda hit: f"<li>{hit.path}<a href=/away></a>" if hit.path[-1] in "12" else "<p>No more"
    (tmp_path / "r.toml").write_text(
        f'[vars]\nyear = [2021, 2020]\ncity = ["x"]\n[crawl]\ndelay = 0\npaginate = "page"\n'
        f'start = "{site.url}/{{city}}/{{year}}/{{page}}"\n'
        '[records.items]\neach = "li"\nfields = { name = {}, year = { value = "{year}", type = "integer" } }'
    )
    done = cli("run", "r.toml", "--set", "city=r/ga", "--set", "city=oslo")
    rows = list(map(json.loads, done.stdout.splitlines()))
    assert [(row["name"], row["year"]) for row in rows] == [
        (f"/{city}/{year}/{page}", year)
        for year in (2021, 2020)
        for city in ("r%2Fga", "oslo")
        for page in (1, 2)
    ]
    # The crawl had no use for the city, and an edited recipe still gets it for the kept pages.
    (tmp_path / "r.toml").write_text(
        (tmp_path / "r.toml").read_text().replace("name = {}", 'name = { value = "{city}" }')
    )
    again = map(json.loads, cli("extract", "r.toml", "r.siftwell").stdout.splitlines())
    assert [row["name"] for row in again] == ["r/ga", "r/ga", "oslo", "oslo"] * 2
    assert 'unknown variable "citi" (did you mean "city"?)' in cli("run", "r.toml", "--set", "citi=a").stderr


def test_links_from_a_grid_keep_their_start_pages_values_and_order(site):
    site.pages = {
        "/b": "<li>b1<a href=/z></a><a href=/a></a>",
        "/z": "<li>b2",
        "/a": "<li>a1<a href=/y></a>",
        "/y": "<li>a2",
    }
    records = {"items": {"each": "li", "fields": {"name": {}, "city": {"value": "{city}"}}}}
    crawl_keys = {"start": site.url + "/{city}", "follow": "a", "delay": 0}
    result = siftwell.run({"vars": {"city": ["b", "a"]}, "crawl": crawl_keys, "records": records})
    assert [each["city"] + each["name"] for each in result.records()] == ["bb1", "bb2", "aa1", "aa2"]


@pytest.mark.filterwarnings("ignore:siftwell. This run was resumed")
def test_today_stays_the_day_on_which_the_run_began(site, tmp_path):
    site.pages = {"/": "<p>x"}
    site.fallback = lambda hit: f"<li>{hit.path[1:]}"
    recipe = load(
        '[vars]\nday = { from = "today", to = "today" }\n[records.p]\neach = "p"\noutput = '
        "false\nfields = { x = {} }" + ITEMS + 'from = { set = "p", url = "/{day}" }'
    )
    site.pages["/"] = "<a href=/later></a>"
    site.pages["/later"] = "<p>x"
    siftwell.run(recipe, tmp_path / "s", start=site.url, delay=0, max_pages=1)
    with closing(sqlite3.connect(tmp_path / "s")) as db, db:
        db.execute("UPDATE runs SET started_at = started_at - 3 * 86400")
    assert names(siftwell.run(recipe, tmp_path / "s", start=site.url, delay=0)) == [
        str(date.today() - timedelta(3))
    ]


@pytest.mark.parametrize(
    "content",
    ["zip,lat\n01234,54.5\n90210,-1\n", "Points\r\n\r\nZIP;Lat\r\n01234;54,5\r\n;\r\n90210;-1\r\n"],
)
def test_a_files_cells_keep_their_types_in_a_json_body(site, tmp_path, content):
    (tmp_path / "points.csv").write_text(content, newline="")
    (tmp_path / "r.toml").write_text(
        '[vars]\np = { file = "points.csv" }\n[crawl]\nconcurrency = 1\n'
        'post = { json = { at = ["{p.lat}", "{p.zip}"], text = "{p.lat:s}", query = "{a {b}}" } }' + ITEMS
    )
    site.fallback = "<li>x"
    result = siftwell.run(tmp_path / "r.toml", start=site.url, delay=0)
    assert [json.loads(hit.body) for hit in site.hits[1:]] == [
        {"at": [54.5, "01234"], "text": "54.5", "query": "{a {b}}"},
        {"at": [-1, "90210"], "text": "-1", "query": "{a {b}}"},
    ]
    assert result.records()[0]["_source"] == f"{site.url}/#p.lat=54.5&p.zip=01234"


PARENT = '[records.regions]\neach = "p"\nfields = { code = {} }\n[records.stores]\nfields = { id = "h1" }\n'


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (
            PARENT + 'from = { set = "regions", url = "/{cod}" }',
            r"from.url: \{cod\} names no .*did you mean \{code\}",
        ),
        (
            PARENT + 'from = { set = "regions", url = "/", post = { json = { a = "{regions.x}" } } }',
            "regions.x",
        ),
        (PARENT + 'from = { set = "region", url = "/" }', 'did you mean "regions"'),
        (PARENT + 'from = { set = "regions" }', "exactly one of link, url and form"),
        (PARENT + 'from = { set = "regions", url = "/", submit = "Go" }', "goes with form"),
        (PARENT + 'from = { set = "stores", url = "/" }', r"circle \(stores → stores\)"),
        (
            PARENT.replace("each", 'from = { set = "stores", url = "/" }\neach')
            + 'from = { set = "regions", url = "/" }',
            "circle",
        ),
        (PARENT.replace('"h1"', '{ value = "{regions.code}" }'), "regions is not one that leads here"),
        (PARENT.replace('id = "h1"', 'a = { value = "{b}" }, b = { value = "{a}" }'), "need each other"),
        (
            '[vars]\ncity = ["a", "b"]\n' + PARENT.replace('"h1"', '{ value = "{city}" }'),
            "has several values",
        ),
        ('[vars]\ncity = ["a"]\n[crawl]\nstart = "https://a.test/{citi}"' + ITEMS, r"did you mean \{city\}"),
        ('[crawl]\nstart = "https://a.test/{page}"' + ITEMS, 'paginate = "page"'),
        ("[vars]\na = { from = 5, to = 1 }" + ITEMS, "no value lies from 5 to 1"),
        ('[vars]\na = { from = 2026-01-01, to = "soon" }' + ITEMS, '"30 days ago"'),
        ("[vars]\na = []" + ITEMS, "is empty"),
        (
            '[vars]\na = { from = 1, to = 10000 }\nb = { from = 1, to = 1e12 }\n[crawl]\nstart = "https://a.test/{a}/{b}"'
            + ITEMS,
            "10,000 of a × 1,000,000,000,000 of b.*limit is 10,000,000",
        ),
        (
            "[vars]\na = { from = 0, to = 100000 }\n" + PARENT + 'from = { set = "regions", url = "/{a}" }',
            "limit is 100,000",
        ),
        (
            '[vars]\np = { file = "none.csv" }\n[crawl]\nstart = "https://a.test/{p.x}"' + ITEMS,
            "vars.p: .*none.csv",
        ),
    ],
)
def test_a_recipe_that_cannot_work_fails_at_load_and_says_why(text, said):
    with pytest.raises(siftwell.RecipeError, match=said):
        load(text)


CHILD = load(
    '[records.p]\nfields = { v = "h1" }\n[records.c]\nfields = { x = "h1" }\n[records.c.from]\nset = "p"\n'
    'url = "/a/{v}/b?q={v}&r=1"\nheaders = { X-Tag = "{v}" }\n'
    """post = { json = { whole = "{v}", query = 'f(id: "{v}")' } }"""
)


@given(st.text(st.sampled_from("ab/?#&=%.\\\"'${} :@ą\n"), min_size=1))
def test_a_scraped_value_stays_in_its_place(value):
    maker = FirstRequests(CHILD, Scope(CHILD.crawl, ()), date.today()).makers["from:c"]
    try:
        request = maker.request(
            maker.url("/a/{v}/b?q={v}&r=1", "http://a.test/", {"p.v": value}), {"p.v": value}
        )
    except ValueError:
        assert value in (".", "..") or "\n" in value or "${" in value
        return
    parts = urlsplit(request.url)
    assert (parts.netloc, list(map(unquote, parts.path.split("/")))) == ("a.test", ["", "a", value, "b"])
    assert parse_qsl(parts.query) == [("q", value), ("r", "1")]
    body = json.loads(request.body)
    assert body["whole"] == value == json.loads(body["query"][6:-1])


@pytest.mark.parametrize(
    ("template", "value", "said"),
    [
        ("/a/{v}/b", "..", "would lead to another path"),
        ("{v}", "OTHER/x", "out of scope"),
        ("http://{v}/x", "HOST/", "cannot be part of a host"),
        ("http://127.0.0.1{v}", "@HOST", "cannot be part of a host"),
    ],
)
def test_a_scraped_value_does_not_lead_away(site, template, value, said):
    with Site(host="127.0.0.2") as other:
        value = value.replace("OTHER", other.url).replace("HOST", other.url.removeprefix("http://"))
        site.pages = {"/": f"<h1>{value}</h1>"}
        records = {
            "p": {"fields": {"v": "h1"}},
            "c": {"from": {"set": "p", "url": template}, "fields": {"x": "h1"}},
        }
        result = crawl(site.url, records)
    assert (other.hits, site.paths) == ([], ["/"])
    assert said in result.problems[0] + result.problems[-1]


def test_a_secret_is_sent_but_stored_and_shown_only_by_its_name(site, tmp_path, monkeypatch):
    secret = 'k3y/"&secret'
    monkeypatch.setenv("KEY", secret)

    def listing(hit):
        asked = dict(parse_qsl(urlsplit(hit.path).query))
        assert asked["key"] == secret
        more = hit.path + "&n=2" if "n" not in asked else None
        return as_json(
            {"items": [{"code": "${KEY}" if more else "b", "to": "/steal?x=${KEY}"}], "next": more}
        )

    site.pages = {"/post": "<li>x", "/steal?x=$%7BKEY%7D": "<h1>none</h1>"}
    site.fallback = listing
    post = {"json": {"key": "${KEY}", "code": "{code}"}}
    records = {
        "p": {"json": "items", "fields": {"code": "code"}, "detail": {"link": "to", "fields": {"h": "h1"}}},
        "c": {"from": {"set": "p", "url": "/post", "post": post}, "each": "li", "fields": {"name": {}}},
    }
    result = crawl(site.url + "/?key=${KEY}", records, state=tmp_path / "s", follow=[{"json": "next"}])
    assert [each["_source"] for each in result.records("p")] == [
        site.url + "/?key=${KEY}" + end for end in ("", "&n=2")
    ]
    bodies = [json.loads(hit.body) for hit in site.hits if hit.body]
    assert sorted(bodies, key=str) == [{"key": secret, "code": code} for code in ("${KEY}", "b")]
    with closing(sqlite3.connect(tmp_path / "s")) as db:
        stored = str(
            [db.execute(f"SELECT * FROM {table}").fetchall() for table in ("runs", "visited", "readings")]
        )
    assert result.ok and "k3y" not in stored + json.dumps(result.summary)
    monkeypatch.delenv("KEY")
    with pytest.raises(siftwell.SiftwellError, match="KEY, which is not set"):
        crawl(site.url + "/?key=${KEY}", records)


def test_value_fields_are_typed_checked_and_may_be_keys():
    fields = {
        "at": {"value": "{day} {time}", "type": "datetime"},
        "day": {"css": "b", "type": "date", "output": False},
        "time": {"css": "i", "required": False},
        "amount": {"css": "u", "type": "number", "output": False},
        "price": {"value": "{amount} EUR", "type": "money"},
        "same": {"value": "{amount}", "type": "number"},
    }
    recipe = {"locale": "de", "records": {"r": {"each": "p", "key": "at", "fields": fields}}}
    item = "<p><b>02.01.2026</b><i>{}</i><u>1,234</u>"
    (record,), rejected = siftwell.extract(recipe, item.format("09:30") * 2 + item.format(""))
    assert list(map(str, record.values())) == ["2026-01-02 09:30:00", "09:30", "1.234", "EUR", "1.234"]
    assert [(each.field, each.reason) for each in rejected] == [
        ("at", "duplicate"),
        ("at", "missing_element"),
    ]


def copying(source, copy):
    fields = {"a": {"json": "a", "output": False, **source}, "b": {"value": "{a}", **copy}}
    return {"locale": "de", "records": {"r": {"json": "@", "fields": fields}}}


@pytest.mark.parametrize(
    ("keys", "written", "cells"),
    [
        ({}, "1.234,50 £", [Decimal("1234.50"), "GBP"]),
        ({}, "1,25", [Decimal("1.25"), None]),
        ({"many": True}, ["5 €", "6 £"], [[5, 6], ["EUR", "GBP"]]),
        ({"per": True}, "5 € pro Monat", [5, "EUR", "month"]),
    ],
)
def test_a_copied_price_keeps_its_currency(keys, written, cells):
    money = {"type": "money", **keys}
    (record,), _ = siftwell.extract(copying(money, money), json.dumps([{"a": written}]))
    assert list(record.values()) == cells


def test_a_json_number_is_not_read_again_by_the_locale():
    with pytest.raises(siftwell.RecipeError, match="give that field a type"):
        siftwell.Recipe.from_dict(copying({}, {"type": "number"}))
    for source, copy in (({"type": "number"}, {}), ({}, {"decimal": "."})):
        (record,), _ = siftwell.extract(copying(source, {"type": "number", **copy}), '[{"a": 1.234}]')
        assert record["b"] == Decimal("1.234")


def test_a_variable_holds_no_secret_and_is_not_left_unused_in_silence(site):
    with pytest.raises(siftwell.RecipeError, match="not read in a variable"):
        starts('"${HOME}"')
    site.fallback = "<li>x"
    result = siftwell.run(load("[vars]\nyear = [1, 2]" + ITEMS), start=site.url, delay=0)
    assert "No template names the variable year" in result.summary["notes"][0]
