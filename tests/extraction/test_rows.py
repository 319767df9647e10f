import json
import re
import subprocess
import sys
from decimal import Decimal

import pytest

from siftwell import Reason, parse_rows
from siftwell.errors import UsageError

SCHEMA = ["id", "floor", "area", "rooms", "orientation", "price", "status", "www"]


def test_each_name_picks_its_converter():
    row = [
        " A-1 ",
        "trecias",
        "50,5",
        "2 kamb.",
        "Siaure",
        "100.200,00",
        "Laisvas",
        '<a href="a1">PDF</a>',
        "more",
    ]
    flats = parse_rows(SCHEMA, [row], base_url="https://x.test/b/")
    values = ["A-1", 3, 50.5, 2, ["N"], 100200, 0, "https://x.test/b/a1"]
    assert json.dumps(flats) == json.dumps([dict(zip(SCHEMA, values, strict=True))])
    assert flats.rejected == []


def test_other_names_keep_their_cells_and_a_colon_names_a_column():
    flats = parse_rows(
        ["note", "balcony:area", "since:date", "Plotas:"], [[" <b>x</b> ", "4,2", "2024-05-01", 7]]
    )
    assert flats == [{"note": " <b>x</b> ", "balcony": 4.2, "since": "2024-05-01", "Plotas:": 7}]
    assert parse_rows(["note"], [["-"], []]) == [{"note": "-"}, {"note": None}]


@pytest.mark.parametrize(
    "cell",
    ["<td><b>1&nbsp;234,5</b> m<sup>2</sup></td>", 1234.5, Decimal("1234.5"), b"1234,5", "\n1 234,5\n"],
)
def test_cells_may_be_markup_or_numbers(cell):
    assert parse_rows(["area"], [[cell]]) == [{"area": 1234.5}]


@pytest.mark.parametrize("cell", ["", " ", "-", "—", "&ndash;", "<i>–</i>", "&nbsp;", None, float("nan")])
def test_an_empty_cell_or_a_dash_is_none(cell):
    assert parse_rows(SCHEMA, [[cell] * 8, []]) == [dict.fromkeys(SCHEMA)] * 2


@pytest.mark.parametrize("cell", ["Parduotas", "<b>REZERVUOTA</b>", "<del>99 000 €</del> Parduota"])
def test_a_status_in_the_price_column_is_none(cell):
    assert parse_rows(["price"], [[cell]]) == [{"price": None}]


def test_bad_rows_are_set_aside_with_one_warning():
    rows = [["A", "daug"], ["A", "50"], ["A", "60"], "B 70", [7.0, 80]]
    with pytest.warns(UserWarning, match="3 of 5 rows") as warned:
        flats = parse_rows(["id", "area"], iter(rows))
    assert flats == [{"id": "A", "area": 50}, {"id": "7", "area": 80}]
    assert [(r.item, r.reason) for r in flats.rejected] == [
        (1, "invalid"),
        (3, Reason.DUPLICATE),
        (4, "invalid"),
    ]
    assert len(warned) == 1 and warned[0].filename == __file__


def test_a_link_column_refuses_plain_words():
    with pytest.warns(UserWarning):
        flats = parse_rows(["www"], [["Planas"], ["https://x.test/?a=1&copy=2"]], base_url="https://x.test/")
    assert flats == [{"www": "https://x.test/?a=1&copy=2"}]


def test_a_bare_www_names_a_host():
    assert parse_rows(["www"], [["www.b.test/1"]], base_url="https://x.test/") == [
        {"www": "https://www.b.test/1"}
    ]


def test_rows_may_come_straight_from_a_regex():
    expected = [{"floor": 1}, {"floor": 2}]
    assert parse_rows(["floor"], re.findall(r"(\d)", "1 2")) == expected
    assert parse_rows(["floor"], re.finditer(r"(\d)", "1 2")) == expected


def test_verbose_prints_raw_beside_converted(capsys):
    parse_rows(["floor", "note"], [["Antras", "\x1b[2J"]], verbose=True)
    assert capsys.readouterr().out == "row 1\n  floor  'Antras' -> 2\n  note   '\\x1b[2J' -> kept as given\n"


@pytest.mark.parametrize(
    ("schema", "rows", "said"),
    [
        ("id", [], "list of column names"),
        (["a:aera"], [], '"area"'),
        (["area"] * 2, [], "twice"),
        (["id"], "x", "rows"),
    ],
)
def test_a_wrong_call_says_what_to_do(schema, rows, said):
    with pytest.raises(UsageError, match=said):
        parse_rows(schema, rows)


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak memory from /proc")
def test_a_long_column_of_cells_with_tags_costs_little_memory():
    script = (
        "import siftwell\n"
        "rows = siftwell.parse_rows(['price'], [[f'<b>{n} €</b>'] for n in range(10_000)])\n"
        "assert [row['price'] for row in rows] == list(range(10_000))\n"
        "print(open('/proc/self/status').read())"
    )
    printed = subprocess.run(
        [sys.executable, "-c", script], stdout=subprocess.PIPE, text=True, check=True
    ).stdout
    assert int(printed.partition("VmHWM:")[2].split()[0]) < 150_000


@pytest.mark.parametrize(
    "cell", ["Teirautis", "Kaina sutartinė", "Price on request", '<img alt="Parduota">', "nėra"]
)
def test_a_flat_with_no_stated_price_is_kept(cell):
    assert parse_rows(["id", "price"], [["A", cell]], nulls=["Nėra"]) == [{"id": "A", "price": None}]


def test_none_skips_a_column_and_case_does_not_matter():
    assert parse_rows([None, "Price", None, "phone"], [["x", "5 €", "y", "8 5"]]) == [
        {"price": 5, "phone": "8 5"}
    ]


def test_a_misspelt_name_earns_a_warning():
    with pytest.warns(UserWarning, match='"aera".*did you mean "area"'):
        assert parse_rows(["aera"], [["50,5"]]) == [{"aera": "50,5"}]


@pytest.mark.parametrize("cell", ["2 400 €/m²", "345 280 Lt", "$90,000"])
def test_a_price_is_a_total_in_the_locales_currency(cell):
    with pytest.warns(UserWarning):
        assert parse_rows(["price"], [[cell]]) == []


def test_other_prices_are_read_when_asked_for():
    rows = [["2 400 Lt/m²", "345 280 Lt"]]
    assert parse_rows(["m2:money", "price"], rows, currency="Lt") == [{"m2": 2400, "price": 345_280}]
