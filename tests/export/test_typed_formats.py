from datetime import UTC, date, datetime
from decimal import Decimal
from pathlib import Path

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from siftwell.base.columns import Column, Kind, Table
from siftwell.errors import OutputError
from siftwell.export.frames import to_pandas

LONG = Decimal("12345678901234567890.123")
NAIVE, ZONED = datetime(2024, 1, 1, 8), datetime(2024, 1, 1, 8, tzinfo=UTC)


def single(kind, values):
    return {Table("t", (Column("v", kind),)): [(value,) for value in values]}


def test_a_workbook_has_real_types_a_frozen_header_and_the_rejections(export, every_kind, rejection):
    export("out.xlsx", every_kind, [rejection])
    book = openpyxl.load_workbook("out.xlsx")
    assert book.sheetnames == ["things", "rejected"]
    sheet = book["things"]
    assert sheet.freeze_panes == "A2"
    assert list(sheet.values)[1:] == [
        ("007", -3, 51.7, True, datetime(2024, 2, 29), datetime(2024, 2, 29, 10), "[1.5,2]", 1, "ą", 1),
        ("=1+1", 0, 1500000, False, "1850-01-01", datetime(2024, 1, 1), "[]", "top", "ą", 2),
        ("none", None, None, None, None, None, None, None, "ą", 3),
    ]
    assert sheet["A3"].data_type == "s"
    assert "UTC" in sheet["F2"].number_format
    assert list(book["rejected"].values)[1] == rejection


def test_what_excel_would_change_is_written_as_text(export):
    texts = ["<r><t>x</t></r>", "http://a.test/", "{=1}", " a "]
    export("out.xlsx", single(Kind.ANY, [LONG, 1234567890123456, 123456789012345, *texts]))
    cells = [value for (value,) in openpyxl.load_workbook("out.xlsx")["t"].values]
    assert cells[1:] == [str(LONG), "1234567890123456", 123456789012345, *texts]


def test_sheet_names_are_bent_to_excels_rules(export):
    names = ["a/b", "x" * 40, "X" * 41, "Rejected"]
    export("out.xlsx", {Table(name, (Column("v"),)): [] for name in names})
    expected = ["a_b", "x" * 31, "X" * 29 + " 2", "Rejected", "rejected 2"]
    assert openpyxl.load_workbook("out.xlsx").sheetnames == expected


def test_excels_limits_are_clear_errors(export, monkeypatch):
    with pytest.raises(OutputError, match=r'32,767 characters.*"v" of record 2.*\.csv'):
        export("out.xlsx", single(Kind.TEXT, ["x" * 32_767, "😀" * 16_384]))
    with pytest.raises(OutputError, match="16,384 columns"):
        export("out.xlsx", {Table("t", tuple(Column(str(n)) for n in range(16_385))): []})
    monkeypatch.setattr("siftwell.export.excel.MAX_ROWS", 3)
    with pytest.raises(OutputError, match="over 3 rows"):
        export("out.xlsx", single(Kind.TEXT, "abcd"))
    assert list(Path().iterdir()) == []


def test_parquet_keeps_every_kind(export, every_kind):
    export("out.parquet", every_kind)
    ((_, rows),) = every_kind.items()
    expected = [(*row[:7], row[7] and str(row[7]), *row[8:]) for row in rows]
    assert [tuple(record.values()) for record in pq.read_table("out.parquet").to_pylist()] == expected


def test_parquet_and_pandas_have_the_types_with_no_rows(export, every_kind):
    (table,) = every_kind
    export("out.parquet", {table: []})
    money = pa.decimal128(38, 2)
    expected = [pa.string(), pa.int64(), money, pa.bool_(), pa.date32(), pa.timestamp("us"), pa.list_(money)]
    assert pq.read_schema("out.parquet").types[:7] == expected
    dtypes = ["string", "Int64", "Float64", "boolean", "datetime64[s]", "datetime64[us]", "object"]
    assert [str(dtype) for dtype in to_pandas(table, []).dtypes][:7] == dtypes


@pytest.mark.parametrize(
    ("kind", "values", "as_text"),
    [
        (Kind.DECIMAL, [Decimal(1)] * 600 + [Decimal("1E-12"), LONG], False),
        (Kind.DECIMAL, [LONG, Decimal("1E-30")], False),
        (Kind.INTEGER, [1, 2**63], False),
        (Kind.INTEGER, [1, 10**80], True),
        (Kind.ANY, [1, Decimal("2.5"), None], False),
        (Kind.ANY, [date(2024, 1, 1)], False),
        (Kind.ANY, [1] * 600 + ["x"], True),
        (Kind.DATETIME, [NAIVE, datetime(1, 1, 1, 0, 0, 0, 5)], False),
    ],
)
def test_the_last_row_can_still_widen_a_parquet_column(export, kind, values, as_text):
    export("out.parquet", single(kind, values))
    assert pq.read_table("out.parquet")["v"].to_pylist() == (list(map(str, values)) if as_text else values)


def test_no_zone_is_made_up_for_times_that_have_none(export):
    sets = single(Kind.DATETIME, [NAIVE, ZONED])
    export("out.parquet", sets)
    assert pq.read_table("out.parquet")["v"].to_pylist() == [NAIVE.isoformat(), ZONED.isoformat()]
    assert list(to_pandas(*sets.popitem())["v"]) == [NAIVE, ZONED]


def test_a_frame_has_nullable_columns_that_can_be_summed(every_kind):
    ((table, rows),) = every_kind.items()
    frame = to_pandas(table, iter(rows))
    assert list(frame.columns) == [column.name for column in table.columns]
    assert (frame["count"].sum(), frame["price"].sum()) == (-3, 1500051.7)
    assert frame["at"][0] == rows[0][5]
    assert frame["day"].dt.year[1] == 1850
    assert list(frame["grade"]) == [1, "top", None]
    assert frame.iloc[2, 1:8].isna().all()


@pytest.mark.parametrize(
    ("kind", "value"), [(Kind.DECIMAL, LONG), (Kind.INTEGER, 2**64), (Kind.INTEGER, 2**53 + 1)]
)
def test_a_frame_rounds_no_number(kind, value):
    assert str(to_pandas(*single(kind, [value, None]).popitem())["v"][0]) == str(value)
