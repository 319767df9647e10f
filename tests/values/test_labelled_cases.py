"""Model-labelled cases written for the project, and real prices and dates labelled by their publishers."""

import json
from collections import Counter
from datetime import date
from decimal import Decimal
from pathlib import Path

import pytest

from siftwell.errors import InvalidValue
from siftwell.values import Money, parse_value


def rows_of(path):
    return [json.loads(line) for line in path.read_text(encoding="utf-8").split("\n") if line]


def verdict(type, text, locale, expected):
    try:
        value = parse_value(type, text, locale=locale)
    except InvalidValue:
        return "right" if expected is None else "refused"
    if isinstance(value, Money):
        value = value.amount
    if isinstance(value, date):
        value = value.isoformat()
    if isinstance(value, Decimal) and expected is not None:
        expected = Decimal(str(expected))
    return "right" if value == expected else "wrong"


@pytest.mark.parametrize("name", ["values.jsonl", "fresh.jsonl", "listings.jsonl", "neighbours.jsonl"])
def test_every_labelled_case_is_right(name):
    rows = rows_of(Path(__file__).with_name(name))
    verdicts = ((r, verdict(r["type"], r["text"], r["locale"], r.get("expected"))) for r in rows)
    misses = [r for r, got in verdicts if got == "wrong" or (got == "refused" and not r.get("or_refuse"))]
    assert len(rows) > 100
    assert misses == []


def test_real_prices_are_mostly_right_and_never_wrong(real_data):
    rows = rows_of(real_data("prices") / "prices.jsonl")
    counts = Counter(verdict("money", row["text"], None, row["amount"]) for row in rows)
    assert counts["right"] >= 0.97 * len(rows)
    assert counts["wrong"] == 0


def test_real_dates_are_mostly_right_and_never_wrong(real_data):
    rows = rows_of(real_data("dates") / "dates.jsonl")
    counts = Counter(verdict("date", row["text"], row["lang"], row["expected"]) for row in rows)
    assert counts["right"] >= 0.97 * len(rows)
    assert counts["wrong"] == 0


def test_real_amounts_in_many_languages_are_mostly_right_and_seldom_wrong(real_data):
    rows = rows_of(real_data("amounts.jsonl"))
    counts = Counter(verdict(row["type"], row["text"], row["locale"], row["expected"]) for row in rows)
    assert counts["right"] >= 0.9 * len(rows)
    assert counts["wrong"] <= 0.005 * len(rows)


def test_real_areas_are_all_right(real_data):
    rows = rows_of(real_data("flats-lt") / "areas.jsonl")
    assert {verdict("area", row["text"], "lt", row["expected"]) for row in rows} == {"right"}
