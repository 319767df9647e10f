import json
import pickle
import subprocess
import sys
import tomllib
from datetime import date, datetime, time
from decimal import Decimal
from pathlib import Path

import pytest

from siftwell import Recipe, RecipeError, extract
from siftwell.base.columns import Column, Kind
from siftwell.recipe.crawl_loader import crawl_to_dict, parse_crawl
from siftwell.recipe.crawl_plan import Browser, Crawl, Follow, Paginate

BOOKS = Path(__file__).parents[2] / "examples" / "books.toml"
EVERYTHING = r"""
locale = "lt"
[crawl]
start = "https://flats.test/"
start_file = "lists/urls.csv"
sitemaps = "/map.xml"
follow = ["a.next", "//a[@rel='next']", { json = "next" }, { header = "link" }]
paginate = { param = "offset", first = 0, step = 20 }
post = { json = { ratio = 0.5, tags = ["a"] } }
hosts = ["https://Flats.test/", "*.cdn.test"]
deny = '\.pdf$'
delay = 0
robots = false
max_body = "5 MB"
headers = { Authorization = "Bearer ${TOKEN}", X-Version = 2 }
proxy = "${PROXY}"
login = { url = "/login", fields = { password = "${PASSWORD}" }, success = ".me" }

[records.flats]
table = "table.prices"
key = ["number", "house"]
checks = { min_records = 0, max_rejected = "5%" }
[records.flats.fields]
number = 1
price = { column = "Kaina", type = "money", min = 0.10, max = 1e6, decimal = "," }
share = { column = 3, choices = { half = 0.50, all = 1 } }
code = { column = 4, choices = { half = "0.50", none = false } }
built = { column = 5, type = "date", min = 2020-01-01, date_order = "dmy", required = false }
seen = { column = 6, type = "datetime", min = 2020-01-01T08:00:00, max = 2030-01-01 }
[records.flats.detail]
link = "a"
fields = { house = "//h1", faces = { label = "Kryptis", type = "orientation" } }

[records.posts]
json = "@"
fields = { title = "title.rendered", fees = { json = "fees", type = "money", many = true } }

[records.rows]
regex = '<td>(?P<name>\w+)</td><td>(\d+)'
fields = { name = "name", rooms = 2 }
"""


@pytest.fixture
def everything(tmp_path):
    (tmp_path / "all.toml").write_text(EVERYTHING)
    return Recipe.load(tmp_path / "all.toml")


def test_the_books_recipe_gives_typed_columns():
    [table] = Recipe.load(BOOKS).tables()
    assert (table.name, table.key) == ("books", ("upc",))
    assert table.columns == (
        Column("title"),
        Column("upc"),
        Column("price", Kind.DECIMAL),
        Column("price_currency", part="currency"),
        Column("stock", Kind.INTEGER),
        Column("stars", Kind.INTEGER),
        Column("category"),
    )


def test_detail_fields_come_last_and_lists_are_marked(everything):
    flats, posts, _ = everything.tables()
    assert flats.columns[-2:] == (Column("house"), Column("faces", many=True))
    assert [column.kind for column in flats.columns[3:5]] == [Kind.DECIMAL, Kind.ANY]
    assert posts.columns[1:] == (
        Column("fees", Kind.DECIMAL, True),
        Column("fees_currency", many=True, part="currency"),
    )


def test_a_recipe_survives_json_and_pickle(everything):
    stored = Recipe.from_dict(json.loads(json.dumps(everything.to_dict())))
    assert repr(stored) == repr(everything)  # which, unlike ==, tells 0.50 from 0.5 and 0 from false
    assert pickle.loads(pickle.dumps(everything)) == everything


def test_numbers_stay_exact_and_a_last_day_is_whole(everything):
    _, price, share, _, built, seen = everything.records[0].fields
    assert (str(price.min), price.max, str(share.choices["half"])) == ("0.10", 1_000_000, "0.50")
    assert (built.min, seen.max) == (date(2020, 1, 1), datetime.combine(date(2030, 1, 1), time.max))
    assert everything.records[0].checks.max_rejected == Decimal("0.05")


def test_a_bare_value_names_what_suits_the_record_set(everything):
    flats, posts, rows = everything.records
    assert flats.fields[0].column == 1
    assert (flats.detail.link.css, flats.detail.link.type, flats.detail.fields[0].xpath) == (
        "a",
        "url",
        "//h1",
    )
    assert posts.fields[0].json == "title.rendered"
    assert [field.group for field in rows.fields] == ["name", 2]


def test_the_start_file_is_beside_the_recipe_and_need_not_exist_yet(everything, tmp_path):
    assert everything.crawl.start_file == str(tmp_path / "lists" / "urls.csv")


def test_secrets_stay_unexpanded(monkeypatch):
    monkeypatch.setenv("TOKEN", "hunter2")
    stored = Recipe.from_dict(tomllib.loads(EVERYTHING)).to_dict()
    assert stored["crawl"]["headers"] == {"Authorization": "Bearer ${TOKEN}", "X-Version": "2"}


@pytest.mark.parametrize(
    ("key", "written", "planned"),
    [
        ("start", " https://flats.test/ ", ("https://flats.test/",)),
        ("follow", "a.next", (Follow(css="a.next"),)),
        ("follow", [], ()),
        ("follow", None, None),
        ("paginate", "page", Paginate(param="page")),
        ("hosts", "https://Flats.test/", ("flats.test",)),
        ("max_body", "5 MB", 5_000_000),
        ("max_body", "1.5MiB", 1_572_864),
        ("delay", "500 ms", 0.5),
        ("delay", 2, 2.0),
        ("max_pages", 1e3, 1000),
        ("browser", True, Browser()),
        ("browser", {}, Browser()),
        ("browser", False, None),
        ("browser", {"scroll": 3}, Browser(scroll=3)),
    ],
)
def test_crawl_options_as_people_write_them(key, written, planned):
    crawl = parse_crawl({key: written})
    assert crawl == Crawl(**{key: planned})
    assert parse_crawl(json.loads(json.dumps(crawl_to_dict(crawl)))) == crawl


def test_a_recipe_may_bring_a_language_of_its_own():
    data = {"locale": "qqa", "words": {"qqa": {"status": {"sold": ["zorp"]}}}}
    recipe = Recipe.from_dict({**data, "records": {"flats": {"fields": {"status": {"type": "status"}}}}})
    assert extract(Recipe.from_dict(recipe.to_dict()), "<p>Zorp</p>") == ([{"status": 2}], [])


def test_a_file_from_windows_loads_alike(tmp_path):
    (tmp_path / "r.toml").write_text(BOOKS.read_text(), encoding="utf-8-sig", newline="\r\n")
    assert Recipe.load(tmp_path / "r.toml") == Recipe.load(BOOKS)


def test_a_stored_recipe_keeps_its_shape_without_the_code_of_its_own_types():
    data = {"records": {"books": {"fields": {"isbn": {"css": "b", "type": "isbn"}}}}}
    recipe = Recipe.from_dict(data, types={"isbn": str.upper})
    assert Recipe.from_dict(recipe.to_dict(), types={"isbn": str.upper}) == recipe
    without = Recipe.from_dict(recipe.to_dict())
    assert without.tables() == recipe.tables()
    with pytest.raises(RecipeError, match="is a Python function"):
        without.types["isbn"]("x")


def test_loading_imports_nothing_that_only_a_crawl_or_an_output_needs():
    code = f"import sys, siftwell; siftwell.Recipe.load({str(BOOKS)!r}); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"pycurl", "dateparser", "jmespath", "rich", "tomlkit", "warcio"} & set(loaded.split())


@pytest.mark.parametrize("name", ["duration", "email", "file", "month", "phone", "quantity", "time"])
def test_an_own_type_replaces_a_built_in_one_of_its_name(name):
    data = {"records": {"shops": {"fields": {"value": {"css": "a", "type": name}}}}}
    recipe = Recipe.from_dict(data, types={name: str.upper})
    assert extract(recipe, '<b><a href="tel:+15550100">ask us</a></b>') == ([{"value": "ASK US"}], [])
    assert Recipe.from_stored(recipe.to_dict()).tables() == recipe.tables()
