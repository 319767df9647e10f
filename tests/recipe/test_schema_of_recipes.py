import json
import re
import tomllib
from pathlib import Path

import pytest
from jsonschema import Draft7Validator

from siftwell import Recipe, RecipeError
from siftwell.recipe.crawl_plan import Crawl
from siftwell.recipe.field import FIELD_KEYS
from siftwell.recipe.plan import SET_KEYS
from siftwell.recipe.recipe import TOP_KEYS
from siftwell.recipe.schema import recipe_schema

ROOT = Path(__file__).parents[2]
SCHEMA = recipe_schema()
VALIDATOR = Draft7Validator(SCHEMA)
FILES = [*sorted((ROOT / "examples").rglob("*.toml")), ROOT / "src/siftwell/demo/recipe.toml"]


def complaints(data):
    return [f"{error.json_path}: {error.message}" for error in VALIDATOR.iter_errors(data)]


def test_the_command_prints_a_sound_schema_with_own_types(cli, tmp_path):
    Draft7Validator.check_schema(SCHEMA)
    assert json.loads(cli("schema").stdout) == SCHEMA
    (tmp_path / "mine.py").write_text("def isbn(text): ...")
    assert cli("schema", "--plugin", "mine.py", "-o", "mine.py").returncode == 2
    cli("schema", "--plugin", "mine.py", "-o", "mine.json")
    recipe = {"records": {"a": {"fields": {"b": {"type": "isbn"}}}}}
    assert Draft7Validator(json.loads((tmp_path / "mine.json").read_text())).is_valid(recipe)
    assert complaints(recipe)


@pytest.mark.parametrize("file", FILES, ids=lambda file: file.stem)
def test_the_examples_are_valid_as_written_and_as_stored(file):
    assert complaints(tomllib.loads(file.read_text())) == []
    if file.is_relative_to(ROOT / "examples"):
        assert complaints(Recipe.load(file).to_dict()) == []


def test_the_manuals_recipes_are_valid():
    """A fragment is a few lines of some table, and must be valid in one."""
    pages = [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]
    texts = [
        text for page in pages for text in re.findall(r"^```toml\n(.*?)^```", page.read_text(), re.M | re.S)
    ]
    assert len(texts) > 30
    for text in texts:
        data = tomllib.loads(text)
        places = [{"crawl": data}, {"records": {"a": data}}, {"records": {"a": {"fields": data}}}]
        assert not all(map(complaints, [data] if data.keys() & set(TOP_KEYS) else places)), (
            text,
            complaints(data),
        )


def tables_in(schema, path=""):
    if isinstance(schema, dict | list):
        if isinstance(schema, dict) and schema.get("additionalProperties") is False:
            yield path, schema["properties"]
        for key, member in schema.items() if isinstance(schema, dict) else enumerate(schema):
            yield from tables_in(member, f"{path}/{key}")


def test_every_key_of_the_loader_is_there_and_is_explained():
    tables = dict(tables_in(SCHEMA))
    for keys in (TOP_KEYS, Crawl.__struct_fields__, SET_KEYS, FIELD_KEYS):
        assert list(keys) in map(list, tables.values())
    bare = [
        f"{path}/{key}"
        for path, table in tables.items()
        for key, shape in table.items()
        if "description" not in shape and "/words/" not in path and key != "number"
    ]
    assert bare == [], "give each a sentence in schema_notes.toml"


@pytest.mark.parametrize(
    "line",
    [
        "locle = 'en'",
        "extends = 1",
        "crawl.dealy = 1",
        "crawl.delay = 'fast'",
        "crawl.delay = -1",
        "crawl.concurrency = 0",
        "crawl.robots = 'no'",
        "crawl.refresh = 30",
        "crawl.start = [1]",
        "crawl.follow = [{ ccs = 'a' }]",
        "crawl.paginate = { param = 'p', frist = 1 }",
        "crawl.login = { user = 'me' }",
        "crawl.browser = { wait = 'a' }",
        "crawl.accept_status = [200]",
        "vars.year = { from = 1, until = 2 }",
        "vars.year = []",
        "words.en.yess = ['aye']",
        "words.en.status.gone = ['sold']",
        "records.a.eahc = 'li'",
        "records.a.key = 1",
        "records.a.table = false",
        "records.a.checks.max_rejected = 20",
        "records.a.detail = { link = 'a', fields.b.typ = 'money' }",
        "records.a.from = { set = 'b', ulr = '/' }",
        "records.a.fields.b = true",
        "records.a.each = 'li'\nrecords.a.fields.b = 3",
        "records.a.fields.b.type = 'mony'",
        "records.a.fields.b.read = 'raw'",
        "records.a.fields.b.replace = ['a']",
        "records.a.fields.b = ['a', { requried = false }]",
        "records.a.fields.b = { each = 'a', fields.c.many = 'yes' }",
    ],
)
def test_a_mistake_is_refused_by_both_the_schema_and_the_loader(line):
    data = tomllib.loads(f"records.a.fields.title = 'h1'\n{line}")
    assert complaints(data)
    with pytest.raises(RecipeError):
        Recipe.from_dict(data)


SAMPLES = [
    True,
    False,
    0,
    3,
    404,
    0.5,
    "a",
    "5 MB",
    "2 s",
    "30 days",
    [],
    ["a"],
    ["a", "b"],
    [404],
    {},
    {"a": "b"},
]


@pytest.mark.parametrize(
    ("keys", "placed"),
    [
        (Crawl.__struct_fields__, lambda keys: {"crawl": keys, "records": {"a": {"fields": {"b": "b"}}}}),
        (SET_KEYS, lambda keys: {"records": {"a": {"fields": {"b": "b"}, **keys}}}),
        (FIELD_KEYS, lambda keys: {"records": {"a": {"table": True, "fields": {"b": keys}}}}),
        (FIELD_KEYS, lambda keys: {"records": {"a": {"fields": {"b": {"type": "money", **keys}}}}}),
    ],
)
def test_what_loads_is_valid(keys, placed):
    refused = []
    for key in keys:
        for value in SAMPLES:
            try:
                Recipe.from_dict(data := placed({key: value}))
            except RecipeError:
                continue
            refused += [(key, value)] * (not VALIDATOR.is_valid(data))
    assert refused == []
