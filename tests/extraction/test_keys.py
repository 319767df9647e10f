from decimal import Decimal

import pytest

from siftwell.base.columns import Column, Table
from siftwell.extraction.keys import Keys


@pytest.mark.parametrize("key", [("a",), ("a", "b")])
def test_keys_are_told_apart_alike_among_few_and_among_many(key):
    table = Table("t", (Column("a"), Column("b"), Column("c")), key)
    rows = [
        (-1, 0, 0),
        (-2, 0, 0),
        ("x", 0, [1]),
        (Decimal("1.50"), 0, 0),
        ("x", 0, [1]),
        (Decimal("1.5"), 0, 9),
    ]
    crowded = Keys(table)
    assert crowded.claim([(f"k{n}", 0, 0) for n in range(60_000)]) == {}
    assert Keys(table).claim(rows) == crowded.claim(rows) == {4: True, 5: False}
    assert crowded.claim([("k0", 0, 0), ("k59999", 0, 1)]) == {0: True, 1: False}


@pytest.mark.parametrize("number", [int, Decimal])
def test_rows_that_differ_only_by_minus_one_and_minus_two_are_no_repeats(number):
    keys = Keys(Table("flats", (Column("id"), Column("floor")), ("id",)))
    assert keys.claim([("a", number(floor)) for floor in (-1, -2, -1)]) == {1: False, 2: True}
