"""An Excel workbook: a sheet for each record set, and one for the rejections."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, date, datetime, time
from pathlib import Path
from typing import Any

import xlsxwriter
from xlsxwriter.exceptions import FileCreateError

from siftwell.base.columns import REJECTIONS, Row, Table
from siftwell.base.terminal import printable
from siftwell.errors import OutputError
from siftwell.export.cells import encodable, is_number, number_text, text_of
from siftwell.export.files import Draft
from siftwell.export.writer import FileWriter

MAX_ROWS = 1_048_575  # under the header
MAX_COLUMNS = 16_384
MAX_TEXT = 32_767
MAX_SHEET_NAME = 31
MAX_DIGITS = 15
FIRST_DAY = date(1900, 3, 1)  # Excel has no earlier year, and a 29 February 1900 that never was
WIDEST_COLUMN = 60
ROWS_MEASURED = 100

_ADVICE = "write .csv, .parquet or .sqlite instead"


class ExcelWriter(FileWriter):
    holds_many_tables = True
    holds_rejections = True

    @classmethod
    def check(cls, path: Path, tables: Sequence[Table]) -> None:
        for table in tables:
            if len(table.columns) > MAX_COLUMNS:
                raise _beyond_excel(path, table, f"has over {MAX_COLUMNS:,} columns, the most a sheet holds")

    def __init__(self, draft: Draft, tables: Sequence[Table]) -> None:
        super().__init__(draft, tables)
        options = {"constant_memory": True, "tmpdir": str(draft.folder), "use_zip64": True}
        self._book = xlsxwriter.Workbook(str(draft.path), options)
        # A fixed date, so that the same rows give the same bytes.
        self._book.set_properties({"created": datetime(2000, 1, 1)})
        self._sheets = {
            table: _SheetWriter(self._book, name, table, draft.target)
            for table, name in zip(tables, _sheet_names(tables), strict=True)
        }

    def write(self, table: Table, rows: Sequence[Row]) -> None:
        self._sheets[table].add(rows)

    def finish(self) -> None:
        for sheet in self._sheets.values():
            sheet.finish()
        try:
            self._book.close()
        except FileCreateError as error:
            raise error.args[0] from None  # the OSError that it wraps

    def close(self) -> None:
        # The library can let go of its scratch files only by building the workbook.
        for sheet in self._book.worksheets():
            with suppress(OSError):
                sheet.row_data_fh.close()


class _SheetWriter:
    def __init__(self, book: Any, name: str, table: Table, path: Path) -> None:
        self._table, self._path = table, path
        self._sheet = book.add_worksheet(name)
        self._last_row = 0
        self._text = book.add_format({"num_format": "@"})  # stays text even after an edit
        self._whole = book.add_format({"num_format": "0"})  # else shown as 9.78E+12
        self._date = book.add_format({"num_format": "yyyy-mm-dd"})
        self._time = book.add_format({"num_format": "yyyy-mm-dd hh:mm:ss"})
        self._clock = book.add_format({"num_format": "hh:mm:ss"})
        self._utc_time = book.add_format({"num_format": 'yyyy-mm-dd hh:mm:ss "UTC"'})
        self._widths = [len(column.name) + 2 for column in table.columns]
        bold = book.add_format({"bold": True, "num_format": "@"})
        for position, column in enumerate(table.columns):
            self._sheet.write_string(0, position, encodable(column.name), bold)
        self._sheet.freeze_panes(1, 0)

    def add(self, rows: Sequence[Row]) -> None:
        if self._last_row + len(rows) > MAX_ROWS:
            raise _beyond_excel(
                self._path, self._table, f"has over {MAX_ROWS:,} rows, the most a sheet holds"
            )
        for row in rows:
            self._last_row += 1
            for position, value in enumerate(row):
                if value is not None:
                    self._put(position, value)
            if self._last_row <= ROWS_MEASURED:
                widths = (len(text_of(value)) + 4 for value in row)
                self._widths = list(map(max, self._widths, widths))

    def _put(self, position: int, value: Any) -> None:
        if type(value) is str:
            self._put_text(position, encodable(value))
        elif isinstance(value, bool):
            self._sheet.write_boolean(self._last_row, position, value)
        elif is_number(value) and _excel_keeps(number_text(value)):
            style = self._whole if abs(value) >= 10**11 and value == int(value) else None
            self._sheet.write_number(self._last_row, position, float(value), style)
        elif isinstance(value, datetime) and FIRST_DAY < value.date() < date.max:
            if value.utcoffset() is None:
                self._sheet.write_datetime(self._last_row, position, value, self._time)
            else:
                in_utc = value.astimezone(UTC).replace(tzinfo=None)
                self._sheet.write_datetime(self._last_row, position, in_utc, self._utc_time)
        elif type(value) is time and value.tzinfo is None:
            self._sheet.write_datetime(self._last_row, position, value, self._clock)
        elif type(value) is date and value >= FIRST_DAY:
            self._sheet.write_datetime(self._last_row, position, value, self._date)
        else:
            self._put_text(position, text_of(value))

    def _put_text(self, position: int, text: str) -> None:
        # Excel counts UTF-16 units, of which a character takes up to two.
        if len(text) > MAX_TEXT // 2 and len(text.encode("utf-16-le")) > 2 * MAX_TEXT:
            if self._table is not REJECTIONS:
                name = self._table.columns[position].name
                what = f'has over {MAX_TEXT:,} characters, the most a cell holds, in "{name}"'
                raise _beyond_excel(self._path, self._table, f"{what} of record {self._last_row:,}")
            text = text[: MAX_TEXT // 2 - 1] + "…"  # the rejections file has all of it
        self._sheet.write_string(self._last_row, position, text, self._text)

    def finish(self) -> None:
        for position, width in enumerate(self._widths):
            self._sheet.set_column(position, position, min(width, WIDEST_COLUMN))
        self._sheet.autofilter(0, 0, self._last_row, len(self._widths) - 1)


def _excel_keeps(number: str) -> bool:
    """Whether Excel would show this very number. It rounds at 15 digits, and has no NaN."""
    digits = number.replace(".", "").strip("-0")
    return number[-1].isdigit() and len(digits) <= MAX_DIGITS and len(number) < 300


def _sheet_names(tables: Sequence[Table]) -> list[str]:
    """The record sets' names, as near as Excel allows."""
    names, taken = [], {"history"}
    for table in tables:
        wanted = re.sub(r"[\[\]:*?/\\\x00-\x1f]", "_", encodable(table.name))
        name, number = wanted[:MAX_SHEET_NAME].strip("'") or "records", 1
        while name.lower() in taken:
            number += 1
            name = wanted[: MAX_SHEET_NAME - len(f" {number}")].strip("'") + f" {number}"
        taken.add(name.lower())
        names.append(name)
    return names


def _beyond_excel(path: Path, table: Table, what: str) -> OutputError:
    return OutputError(printable(f'cannot write {path}: "{table.name}" {what}; {_ADVICE}'))
