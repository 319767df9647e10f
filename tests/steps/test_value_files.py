from decimal import Decimal

import pytest

from siftwell import RecipeError
from siftwell.recipe.value_file import ValueFile


def column(tmp_path, *cells):
    (tmp_path / "v.csv").write_text("".join(f"x;{cell}\n" for cell in ("n", *cells)), "utf-8")
    return [row["n"] for row in ValueFile("v", str(tmp_path / "v.csv"), ["n"])]


@pytest.mark.parametrize(
    ("cell", "value"),
    [
        ("−23,55", Decimal("-23.55")),
        ("５４．６８７", Decimal("54.687")),
        ("5.4687E+01", Decimal("54.687")),
        ("1e-04", Decimal("0.0001")),
        ("1e+05", 100000),
    ],
)
def test_a_number_in_another_spelling_is_that_number(tmp_path, cell, value):
    assert [(type(each), str(each)) for each in column(tmp_path, cell, "7")] == [
        (type(value), str(value)),
        (int, "7"),
    ]


@pytest.mark.parametrize(
    "cells",
    [
        ("10", "10A"),
        ("01100", "76001"),
        ("12E3", "7"),
        ("NA", "ZA"),
        ("123 456 789", "987 654 321"),
        ("2²", "7"),
    ],
)
def test_codes_stay_as_written(tmp_path, cells):
    assert column(tmp_path, *cells) == list(cells)


@pytest.mark.parametrize(
    "cell", ["n/a", "NaN", "Total", "(23.5)", "23.5-", "1\xa0200", "1.500.000", "#DIV/0!", "4.00638E+12"]
)
def test_a_stray_cell_does_not_turn_numbers_into_text(tmp_path, cell):
    with pytest.raises(RecipeError, match='in the column "n", line 3 has'):
        column(tmp_path, "54.7", cell, "55")
