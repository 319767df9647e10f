"""Which items and which replies a record set takes."""

import pytest

from siftwell import Recipe
from siftwell.errors import Reason, RecipeError
from siftwell.extraction.wanted import wanted_by

CARDS = '<ul><li class="ad">Buy<li>Height <b>45</b><li>Net&nbsp;weight <b>4</b><i class="sold"></i></ul>'


def recipe(**keys):
    return Recipe.from_dict({"records": {"r": {**keys, "fields": {"x": {}}}}})


@pytest.mark.parametrize(
    ("selector", "found"),
    [
        ('li:contains("Net weight") b', "4"),
        ("li:contains(Height) > b", "45"),
        ("ul li:not(:contains('eight'))", "Buy"),
        ("li:has(b:contains('45')) + li b", "4"),
    ],
)
def test_contains_finds_an_element_by_its_text(read, selector, found):
    assert read(CARDS, {"x": selector}).rows == read(CARDS, {"x": selector}, each="ul").rows == [(found,)]


@pytest.mark.parametrize(
    ("skip", "items"),
    [(".ad", [1]), (".sold, .ad", [1, 3]), (":contains(45)", [2]), ("./b", [2, 3]), ("ul > .ad", [1])],
)
def test_skip_rejects_the_items_that_match_or_hold_it(read, skip, items):
    got = read(CARDS, {"x": {}}, each="li", skip=skip)
    assert [(one.item, one.reason) for one in got.rejections] == [(item, Reason.SKIPPED) for item in items]


def test_skip_is_jmespath_for_json(read):
    body = '[{"n": 1, "ad": true}, {"n": 2, "ad": false}, {"n": 3}]'
    assert read(body, {"n": "n"}, json="@", skip="ad").rows == [("2",), ("3",)]
    assert read(body, {"n": "n"}, json="@", skip="n > `1`").rows == [("1",)]


@pytest.mark.parametrize(
    ("each", "mend"), [("table.a > tr", "table.a > tbody > tr"), ("//table/tr", "//table/tbody/tr")]
)
def test_a_selector_that_misses_the_tbody_is_told_so(read, each, mend):
    assert f'write "{mend}"' in read("<table class=a><tr><td>1</table>", {"x": "td"}, each=each).result.broken


def test_a_table_may_stand_in_a_comment(read):
    page = "<div><!-- <table><tr><th>Name<tr><td>Jug</table> --></div>"
    assert read(page, {"x": {"column": "Name"}}, table="//div/comment()").rows == [("Jug",)]


@pytest.mark.parametrize(
    ("keys", "endings", "types"),
    [
        ({"each": "article .card"}, "", ""),
        ({"each": "channel > item"}, "", "text/xml"),
        ({"table": "table"}, "", ""),
        ({"table": True}, "pdf xlsx", "text/xml application/pdf"),
        ({"sheet": "A"}, "xlsx", "text/xml"),
        ({"regex": r"Lot (?P<n>\d+)"}, "pdf", "text/xml application/pdf"),
        ({"regex": r"<td>(\d+)"}, "", "text/xml"),
    ],
)
def test_a_crawl_downloads_only_what_the_recipe_is_after(keys, endings, types):
    wanted = wanted_by(recipe(**keys).records)
    assert [end for end in ("pdf", "xlsx", "png") if wanted.by_name(f"/a.{end}")] == endings.split()
    assert list(filter(wanted.by_type, ["text/xml", "application/pdf", "image/png"])) == types.split()


@pytest.mark.parametrize(
    ("keys", "why"),
    [
        ({"table": "true"}, "without quotes"),
        ({"table": "table", "sheet": "A"}, "goes with table = true"),
        ({"schema": "Product", "each": "li"}, "cannot go together"),
        ({"variable": "a[0]"}, "add json for a filter"),
        ({"json": "@", "skip": ".ad"}, "bad JMESPath"),
    ],
)
def test_keys_that_make_no_sense_are_refused(keys, why):
    with pytest.raises(RecipeError, match=why):
        recipe(**keys)


def test_a_recipe_saved_as_utf16_loads_and_goes_round(tmp_path):
    (tmp_path / "r.toml").write_text('[records.r]\r\ntable = true\r\nfields.x = { column = "Ą" }', "utf-16")
    loaded = Recipe.load(tmp_path / "r.toml")
    assert loaded.records[0].table is True and Recipe.from_dict(loaded.to_dict()) == loaded
