import csv
import json
from decimal import Decimal
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from siftwell.base.columns import Column, Kind, Table


def read(name, **options):
    with Path(name).open(encoding="utf-8", newline="") as file:
        return list(csv.reader(file, **options))


def test_csv_spells_every_kind(export, every_kind):
    export("out.csv", every_kind)
    assert Path("out.csv").read_bytes().decode().split("\r\n") == [
        "id,count,price,sold,day,at,sizes,grade,_source,_item",
        '007,-3,51.70,true,2024-02-29,2024-02-29T12:00:00+02:00,"[1.5,2]",1,ą,1',
        "'=1+1,0,1500000,false,1850-01-01,2024-01-01T00:00:00+00:00,[],top,ą,2",
        "none,,,,,,,,ą,3",
        "",
    ]


def test_json_lines_and_json_hold_the_same_exact_values(export, every_kind):
    export("out.jsonl", every_kind)
    export("out.json", every_kind)
    lines = Path("out.jsonl").read_text("utf-8").splitlines()
    assert lines[0] == (
        '{"id":"007","count":-3,"price":51.70,"sold":true,"day":"2024-02-29",'
        '"at":"2024-02-29T12:00:00+02:00","sizes":[1.5,2],"grade":1,"_source":"ą","_item":1}'
    )
    assert lines[1].startswith('{"id":"=1+1","count":0,"price":1500000,')
    assert json.loads(Path("out.json").read_bytes()) == [json.loads(line) for line in lines]


@pytest.mark.parametrize(
    ("name", "content"),
    [("o.csv", b"upc,price\r\n"), ("o.TSV", b"upc\tprice\r\n"), ("o.json", b"[]\n"), ("o.jsonl", b"")],
)
def test_no_rows_still_make_a_valid_file(export, books, name, content):
    export(name, {books: []})
    assert Path(name).read_bytes() == content


@pytest.mark.parametrize("kind", [Kind.TEXT, Kind.ANY])
@pytest.mark.parametrize("text", ["=4+5", "+1+1", "-2+3", "@SUM(A1)", "\t=1", "\r=1", "  =1", "\n=1", "＝1"])
def test_formulas_stay_text_in_cells_and_headers(export, text, kind):
    for name, delimiter in [("out.csv", ","), ("out.tsv", "\t")]:
        export(name, {Table("t", (Column("=2+3", kind),)): [(text,)]})
        assert read(name, delimiter=delimiter) == [["'=2+3"], [f"'{text}"]]


def test_a_users_own_values_are_written_plainly(export):
    values = [-5, -1e-7, Decimal("-0.10"), {"a": [Decimal("1E+2")]}, {"b", "a"}, float("nan"), Path("p")]
    sets = {Table("t", (Column("v", Kind.ANY),)): [(value,) for value in values]}
    export("out.csv", sets)
    export("out.json", sets)
    cells = ["-5", "-0.0000001", "-0.10", '{"a":[100]}', '["a","b"]', "NaN", "p"]
    assert read("out.csv")[1:] == [[cell] for cell in cells]
    parsed = [record["v"] for record in json.loads(Path("out.json").read_bytes())]
    assert parsed == [-5, -1e-7, -0.1, {"a": [100]}, ["a", "b"], "NaN", "p"]


def test_a_field_that_only_later_records_have_is_kept(export):
    table = Table("t", (Column("id"), Column("floor", Kind.ANY)))
    export("out.csv", {table: [("A1", None), ("A2", 3)]})
    assert read("out.csv") == [["id", "floor"], ["A1", ""], ["A2", "3"]]


def test_a_second_export_neither_repeats_the_header_nor_adds_blank_lines(export):
    table = Table("t", (Column("id"),))
    export("out.csv", {table: [("A1",)]})
    export("out.csv", {table: [("A1",), ("A2",)]})
    assert Path("out.csv").read_bytes() == b"id\r\nA1\r\nA2\r\n"


@settings(max_examples=30, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.tuples(st.text(), st.decimals(allow_nan=False, allow_infinity=False)), max_size=4))
def test_any_text_and_decimal_come_back_unchanged(export, books, pairs):
    rows = [(f"x{text}", number) for text, number in pairs]
    for name in ("out.csv", "out.tsv", "out.json"):
        export(name, {books: rows})
    for lines in (read("out.csv"), read("out.tsv", delimiter="\t")):
        assert [(text, Decimal(number)) for text, number in lines[1:]] == rows
        assert not any("E" in number for _, number in lines[1:])
    records = json.loads(Path("out.json").read_bytes(), parse_float=Decimal)
    assert [tuple(record.values()) for record in records] == rows
