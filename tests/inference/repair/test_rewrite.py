import tomllib

import pytest

from siftwell import Recipe
from siftwell.inference.repair.findings import Edit, keys_of
from siftwell.inference.repair.rewrite import rewritten

KEYS = ("table", "each", "column", "css", "xpath", "attr", "regex")
OLD = [
    '[crawl]\nfollow = "a.x" # one\n[records.r]\ntable = "#t" # two\n[records.r.fields]\nf = 1 # three\n',
    '[crawl]\r\nfollow = [{ css = "a.x" }] # one\r\n[records.r]\r\ntable = "#t" # two\r\n'
    '[records.r.fields]\r\nf = { column = "F", regex = "x" } # three\r\n',
    'crawl.follow = ["a.x"] # one\n[records.r]\ntable = "#t" # two\n'
    "[records.r.fields.f]\ncolumn = 1 # three\n",
    'crawl = { follow = ["a.x"] } # one\n# two\nrecords.r = { table = "#t", fields = { f = 1 } } # three\n',
]
NEW = [
    {"table": "table.u", "fields": {"f": {"column": 2}}},
    {"table": "#t", "fields": {"f": {"column": 'A "b"', "regex": r"'(\d+)"}}},
    {"each": ".card", "fields": {"f": {"css": "b", "attr": "title"}}},
    {"each": ".card", "fields": {"f": {}}},
]


@pytest.mark.parametrize("text", OLD)
@pytest.mark.parametrize("record_set", NEW)
def test_any_layout_gives_the_mended_recipe_with_its_comments(text, record_set):
    new = Recipe.from_dict({"crawl": {"follow": ["//a[.='Next']"]}, "records": {"r": record_set}})
    old = Recipe.from_dict(tomllib.loads(text))
    parts = {
        ("crawl", "follow", 0): (old.crawl.follow[0], new.crawl.follow[0]),
        ("records", "r"): (old.records[0], new.records[0]),
        ("records", "r", "fields", "f"): (old.records[0].fields[0], new.records[0].fields[0]),
    }
    edits = [
        Edit(path, *(keys_of(one, *(key for key in KEYS if hasattr(one, key))) for one in pair))
        for path, pair in parts.items()
    ]
    result = rewritten(text, edits)
    assert Recipe.from_dict(tomllib.loads(result)) == new
    assert [word for word in ("# one", "# two", "# three") if word not in result] == []
    assert result.count("\r\n") in (0, result.count("\n"))
