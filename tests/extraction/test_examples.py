import runpy
from decimal import Decimal
from pathlib import Path

import pytest

import siftwell

EXAMPLES = Path(__file__).parents[2] / "examples"
CARDS = EXAMPLES / "study-cards"
FLATS = EXAMPLES / "apartments"


@pytest.fixture(scope="module")
def extract_sessions():
    return runpy.run_path(CARDS / "study_cards.py")["extract_sessions"]


def card(minutes):
    return f'<article class="session" data-id="a"><h2>T</h2><p data-minutes="{minutes}"></p></article>'


def test_every_study_card_is_a_record_or_has_its_own_reason(extract_sessions):
    records, rejected = extract_sessions((CARDS / "sessions.html").read_bytes())
    assert records == [
        {"id": "s-01", "topic": "Linear algebra", "minutes": 45},
        {"id": "s-02", "topic": "Reading Dubliners", "minutes": 0},
        {"id": "s-03", "topic": "Statistics", "minutes": 240},
        {"id": "s-11", "topic": "Piano", "minutes": 25},
    ]
    assert [(rejection.item, rejection.field, rejection.reason) for rejection in rejected] == [
        (3, "minutes", "missing_element"),
        (4, "minutes", "no_match"),
        (5, "minutes", "no_match"),
        (6, "minutes", "out_of_range"),
        (7, "id", "empty"),
        (8, "topic", "missing_element"),
        (9, "id", "duplicate"),
    ]


def test_very_long_durations(extract_sessions):
    assert extract_sessions(card("9" * 5000))[1][0].reason == "out_of_range"
    assert extract_sessions(card("0" * 5000))[0][0]["minutes"] == 0


def test_an_empty_document_has_no_sessions(extract_sessions):
    assert extract_sessions("") == ([], [])


def test_the_price_table_reads_alike_by_recipe_and_by_regex():
    html = (FLATS / "prices.html").read_text(encoding="utf-8")
    records, rejected = siftwell.extract(FLATS / "recipe.toml", html, url="https://example.com/butai/")
    with pytest.warns(UserWarning, match="1 of 9 rows"):
        flats = runpy.run_path(FLATS / "with_regex.py")["read_flats"](html)

    assert [(rejection.field, rejection.raw) for rejection in rejected] == [
        ("area", "80–85"),
        (None, "Iš viso 550,9"),
    ]
    assert [flat["price"] for flat in flats] == [100200, 87500, None, 145000, 99900, 121000, 124500, 248000]
    assert [flat["floor"] for flat in flats] == [1, 2, 3, 1, 2, 4, 5, 6]
    assert {record.pop("price_currency") for record in records} == {"EUR", None}
    for record, flat in zip(records, flats, strict=True):
        assert [float(v) if isinstance(v, Decimal) else v for v in record.values()] == list(flat.values())
