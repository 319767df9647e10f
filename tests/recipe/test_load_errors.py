import copy
import re
import tomllib
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from siftwell import Recipe, RecipeError
from siftwell.recipe.crawl_plan import Browser, Crawl, Follow, Login, Paginate, Post
from siftwell.recipe.field import Field
from siftwell.recipe.plan import Checks, Detail, RecordSet

ROOT = Path(__file__).parents[2]
FIELDS = '[records.b.fields]\ntitle = "h1"\n'


@pytest.fixture
def refusal(tmp_path):
    def refusal(content):
        path = tmp_path / "books.toml"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        with pytest.raises(RecipeError) as caught:
            Recipe.load(path)
        assert str(caught.value).startswith(f"{path}: ")
        return str(caught.value).removeprefix(f"{path}: ")

    return refusal


def test_an_error_says_what_where_and_what_to_do(refusal):
    message = refusal('[records.books.fields]\nprice = { type = "mony" }')
    assert message == 'records.books.fields.price: unknown type "mony" (did you mean "money"?)'


@pytest.mark.parametrize(
    ("written", "mend"),
    [
        ('{ selector = "p" }', 'did you mean "css"'),
        ("{ requierd = false }", 'did you mean "required"'),
        ('{ type = "int" }', 'did you mean "integer"'),
        ('{ type = "zzz" }', "choose from: text"),
        ('{ each = "p" }', "goes under [records.NAME]"),
        ('{ required = "no" }', "true or false, without quotes"),
        ("true", "expected a selector or a table"),
        ('""', "is empty"),
        ('"p["', "bad CSS selector"),
        ('"p::text, b::text"', "leave out ::text"),
        ('{ css = "//p" }', "is XPath"),
        ('{ xpath = ".//p[" }', "bad XPath"),
        ('{ xpath = "//p" }', 'Write ".//p"'),
        ('"/html/body"', "searches the whole page"),
        ('"(//p)[1]"', "searches the whole page"),
        ('{ xpath = ".//a | //b" }', "searches the whole page"),
        ('{ xpath = "string(//b)" }', "searches the whole page"),
        ('{ xpath = "//script", json = "a" }', "searches the whole page"),
        ("{ regex = '(a' }", "bad regex"),
        ('{ regex = "\\bnew" }', "single quotes"),
        ('{ json = "$.price" }', "JSONPath"),
        ('{ json = "@type" }', "double quotes"),
        ('{ json = "lenght(a)" }', 'did you mean "length"'),
        ('{ type = "number", locale = "xx-nope" }', "locale"),
        ('{ css = "p", xpath = "./p" }', "css and xpath cannot go together"),
        ('{ source = "url", attr = "id" }', "source and attr cannot go together"),
        ("{ many = true, first = true }", "cannot go together"),
        ('{ column = "Price" }', "table ="),
        ("{ group = 1 }", "made with regex"),
        ('{ scope = "pages" }', 'did you mean "page"'),
        ("{ min = 0 }", 'type = "number"'),
        ('{ type = "integer", min = 5, max = 1 }', "above max"),
        ('{ type = "number", max = nan }', "expected a number"),
        ('{ type = "date", min = 2020 }', "expected a date"),
        ('{ type = "choice" }', "choices is missing"),
        ('{ type = "integer", choices = ["a"] }', 'type = "choice"'),
        ("{ choices = [] }", "is empty"),
        ('{ decimal = "," }', "no effect"),
    ],
)
def test_a_bad_field(refusal, written, mend):
    message = refusal(f'[records.b]\neach = "li"\n[records.b.fields]\nprice = {written}')
    assert message.startswith("records.b.fields.price")
    assert mend in message


@pytest.mark.parametrize(
    ("keys", "field"),
    [
        ("", "//h1"),
        ('each = "li"', {"xpath": "//h1", "scope": "page"}),
        ('each = "li"', {"xpath": ".//a[@href = '//x' or @id = //b/@id]"}),
        ('each = "li"', {"xpath": "ancestor::div//h2"}),
        ('each = "(//li)[1]"', "+ tr .price"),
        ('json = "@"', {"json": "html", "xpath": "//p"}),
    ],
)
def test_a_field_may_leave_its_item_when_it_says_so(keys, field):
    recipe = Recipe.from_dict({"records": {"b": {**tomllib.loads(keys), "fields": {"x": field}}}})
    assert recipe.tables()[0].columns[0].name == "x"


@pytest.mark.parametrize(
    ("written", "mend"),
    [
        ('start = "flats.test"', 'start: "flats.test" has no scheme; write "https://flats.test"'),
        ('start = "localhost:8000"', 'write "http://localhost:8000"'),
        ('start = "file:///a.html"', "must start with http"),
        ('start = "https://a b/"', "not a valid URL"),
        ('start = "https://a.test, https://b.test"', "write a list"),
        ('sitemaps = "/map.xml?key=${KEY}"', "give the sitemap as a start URL"),
        ("start_urls = []", 'did you mean "start"'),
        ('locale = "en"', "at the top of the recipe"),
        ('wait_for = "p"', "under [crawl.browser]"),
        ("delay = -1", "expected seconds"),
        ("delay = inf", "expected seconds"),
        ("timeout = 0", "more than 0"),
        ("concurrency = 0", "1 or more"),
        ("max_pages = true", "whole number"),
        ('max_body = "big"', '"5 MB"'),
        ("follow = true", "expected selectors"),
        ('follow = [{ css = "a", json = "b" }]', "exactly one"),
        ('allow = "*.html"', "no wildcard pattern"),
        ('hosts = "a.test/shop"', "paths go under allow"),
        ("paginate = { step = 2 }", "param is missing"),
        ('paginate = { param = "p", cursor = "next", step = 2 }', "cannot go together"),
        ('paginate = "p"\nignore_params = "p"', "tells the pages apart"),
        ("post = {}", "either json"),
        ("post = { json = {} }\nbrowser = true", "cannot go together"),
        ('headers = { "A:" = "b" }', "not a header's name"),
        ('headers = { A = "hunter2\\r\\nB: c" }', "one line"),
        ('proxy = "ftp://me:hunter2@a.test"', "socks5://"),
        ('login = { url = "/in", fields = { a = "hunter2" } }', "success is missing"),
    ],
)
def test_a_bad_crawl(refusal, written, mend):
    message = refusal(f"[crawl]\n{written}\n{FIELDS}")
    assert message.startswith("crawl")
    assert mend in message
    assert "hunter2" not in message


@pytest.mark.parametrize(
    ("written", "mend"),
    [
        (f'{FIELDS}[words.en]\nstatsu.sold = ["gone"]', "words.en.statsu: unknown section"),
        (f'locale = "xx-nope"\n{FIELDS}', "locale"),
        ("[crawl]", "no record set"),
        ('[record.b.fields]\na = "p"', 'did you mean "records"'),
        (f"delay = 1\n{FIELDS}", "under [crawl]"),
        ('[[records]]\neach = "p"', "single brackets"),
        ('[records]\neach = "p"', "needs a name"),
        ('[records.b]\neach = "p"', "has no fields"),
        ('[records.b]\ntitle = "h1"', "[records.b.fields]"),
        (f'[records.b]\neach = "p"\ntable = "table"\n{FIELDS}', "each and table cannot go together"),
        (f'[records.b]\nkey = "titel"\n{FIELDS}', 'key: unknown field "titel" (did you mean "title"?)'),
        (f'[records.b]\nkey = "x"\n{FIELDS}x = {{ many = true }}', "is a list"),
        (f'{FIELDS}key = "title"', "goes above [records.b.fields]"),
        (f'{FIELDS}each = "li"', "goes above [records.b.fields]"),
        (f'{FIELDS}p = {{ type = "money" }}\np_currency = "i"', "currency column of records.b.fields.p"),
        (f'{FIELDS}_source = "i"', "where a row came from"),
        (f'{FIELDS}Title = "i"', "clashes with the field records.b.fields.title"),
        (f'{FIELDS}[records.b.detail]\nlink = "a"\nfields = {{ title = "h2" }}', "clashes"),
        (f'{FIELDS}[records.b.detail.fields]\nx = "p"', "link is missing"),
        (f"{FIELDS}[records.b.checks]\nmax_rejected = 20", '"20%"'),
        (FIELDS + FIELDS.replace(".b.", ".B."), "only in case"),
        (FIELDS.replace(".b.", '."../b".'), "files and tables"),
        (FIELDS.replace(".b.", ".rejected."), "kept for"),
        ("[records.b]\nregex = '(?P<name>a)'\nfields = { x = 'nmae' }", 'did you mean "name"'),
        ("[records.b]\nregex = '(a)'\nfields = { x = 2 }", "no group 2"),
        (f'{FIELDS}"\\u001b[2J" = "p"', "\\u001b"),
        (f'{FIELDS}x = {{ regex = "\\d+" }}', "single quotes"),
        (f"{FIELDS}x = h2", "line 3"),
        (f"{FIELDS}x = “h2”", "straight quotes"),
        (f'{FIELDS}title = "h2"', "given twice"),
        (f'{FIELDS}x =\xa0"h2"', "no-break space"),
        (f"```toml\n{FIELDS}```", "backticks"),
        ("<!doctype html>", "looks like a page"),
        (" \n", "empty"),
        (b"\x89PNG\0", "not UTF-8 text"),
        pytest.param("a = " + "[" * 5000, "nested too deeply", id="deep"),
        pytest.param("#" * 5_000_000, "too large", id="large"),
    ],
)
def test_a_bad_recipe(refusal, written, mend):
    assert mend in refusal(written)


def test_a_path_that_is_no_file(tmp_path):
    with pytest.raises(RecipeError, match=r"nope\.toml: there is no such recipe file"):
        Recipe.load(tmp_path / "nope.toml")
    with pytest.raises(RecipeError, match="cannot read the recipe"):
        Recipe.load(tmp_path)


PARTS = (Crawl, Follow, Paginate, Post, Login, Browser, RecordSet, Detail, Checks, Field)
KEYS = sorted({key.rstrip("_") for part in PARTS for key in part.__struct_fields__} - {"name", "is_file"})
VALUES = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats()
    | st.dates()
    | st.text("a1/.[(@$ \0é", max_size=4),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(KEYS), inner, max_size=2),
    max_leaves=4,
)
BOOKS = tomllib.loads((ROOT / "examples" / "books.toml").read_text())


@settings(max_examples=300)
@given(place=st.integers(0, 3), key=st.sampled_from([*KEYS, "words", "records"]), value=VALUES)
def test_any_value_under_any_key_loads_or_is_a_recipe_error(place, key, value):
    data = copy.deepcopy(BOOKS)
    books = data["records"]["books"]
    (data, data["crawl"], books, books["fields"]["price"])[place][key] = value
    recipe = None
    with suppress(RecipeError):
        recipe = Recipe.from_dict(data)
    assert recipe is None or Recipe.from_dict(recipe.to_dict()) == recipe


def test_the_reference_has_every_key_and_its_recipes_load():
    reference = (ROOT / "docs" / "recipes.md").read_text()
    keys = "".join(
        (ROOT / "docs" / f"{name}.md").read_text() for name in ("recipes", "formats", "fields", "steps")
    )
    assert [key for key in KEYS if f"`{key}`" not in keys] == []
    # Those that start with their file's name go together, and test_extends.py loads them.
    for example in re.findall(r"```toml\n(?!# \w+\.toml)(.*?)```", reference, re.DOTALL):
        assert Recipe.from_dict(tomllib.loads(example)).records
