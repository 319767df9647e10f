from datetime import UTC, datetime
from decimal import Decimal

import pytest

from siftwell import Reason, Recipe, RecipeError, parse_value
from siftwell.values import MachineText


@pytest.mark.parametrize("type", ["number", "money", "area"])
def test_a_dot_is_a_decimal_point_whatever_the_locale(type):
    value = parse_value(type, MachineText("52.520"), locale="de")
    assert getattr(value, "amount", value) == Decimal("52.52")


def test_the_fields_own_decimal_has_the_last_word():
    assert parse_value("number", MachineText("1.299"), decimal=",") == 1299


def test_attributes_for_programs_are_machine_text(read):
    page = '<meta content="52.520"><p title="52.520" data-at="1741111200">1741111200</p>'
    fields = {
        "content": {"css": "meta", "attr": "content", "type": "number"},
        "title": {"css": "p", "attr": "title", "type": "number"},
        "at": {"css": "p", "attr": "data-at", "type": "datetime"},
        "text": {"css": "meta", "attr": "content"},
    }
    (row,) = read(page, fields, locale="de").rows
    assert row == (Decimal("52.52"), 52520, datetime(2025, 3, 4, 18, tzinfo=UTC), "52.520")
    assert type(row[3]) is str
    assert read(page, {"at": {"css": "p", "type": "datetime"}}).reasons == [Reason.INVALID]


def test_a_recipes_timezone_is_checked_and_stored():
    records = {"records": {"a": {"fields": {"x": "p"}}}}
    assert Recipe.from_dict({"timezone": "Asia/Manila", **records}).to_dict()["timezone"] == "Asia/Manila"
    with pytest.raises(RecipeError, match='did you mean "America/Chicago"'):
        Recipe.from_dict({"timezone": "Chicago", **records})
