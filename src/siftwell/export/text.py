"""CSV, TSV, JSON and JSON Lines."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any

import msgspec

from siftwell.base.columns import Column, Kind, Row, Table
from siftwell.export.cells import encodable, is_number, json_values_of, texts_of
from siftwell.export.files import Draft
from siftwell.export.writer import FileWriter

# Spreadsheets skip leading space, and East Asian ones take the full-width signs too.
# A phone number in E.164 has nothing to run, and programs need it unchanged.
_FORMULA = re.compile(r"(?!\+[1-9][0-9]{6,14}\Z)(?:[\t\r]|[\s\x00\ufeff]*[=+\-@＝＋－＠])")


def json_objects(table: Table, rows: Sequence[Row]) -> list[dict[str, object]]:
    names = [encodable(column.name) for column in table.columns]
    columns = map(json_values_of, table.columns, zip(*rows, strict=True))
    return [dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True)]


def json_lines(objects: list[dict[str, object]]) -> bytes:
    return msgspec.json.Encoder().encode_lines(objects)


class _TextWriter(FileWriter):
    def __init__(self, draft: Draft, tables: Sequence[Table]) -> None:
        super().__init__(draft, tables)
        self._stream = draft.path.open("wb")

    def finish(self) -> None:
        self._stream.close()

    def close(self) -> None:
        with suppress(OSError):  # a full disk has been reported already
            self._stream.close()


class CsvWriter(_TextWriter):
    dialect = "excel"

    def __init__(self, draft: Draft, tables: Sequence[Table]) -> None:
        super().__init__(draft, tables)
        self._put([_guarded(Column("header"), [column.name for column in tables[0].columns])])

    def write(self, table: Table, rows: Sequence[Row]) -> None:
        self._put(zip(*map(_guarded, table.columns, zip(*rows, strict=True)), strict=True))

    def _put(self, lines: Iterable[Sequence[str | None]]) -> None:
        text = io.StringIO(newline="")
        csv.writer(text, self.dialect).writerows(lines)
        self._stream.write(text.getvalue().encode())


class TsvWriter(CsvWriter):
    dialect = "excel-tab"


class JsonLinesWriter(_TextWriter):
    def write(self, table: Table, rows: Sequence[Row]) -> None:
        self._stream.write(json_lines(json_objects(table, rows)))


class JsonWriter(_TextWriter):
    """One array, a record to a line."""

    def write(self, table: Table, rows: Sequence[Row]) -> None:
        self._stream.write(b",\n" if self._stream.tell() else b"[\n")
        self._stream.write(b",\n".join(map(msgspec.json.encode, json_objects(table, rows))))

    def finish(self) -> None:
        self._stream.write(b"\n]\n" if self._stream.tell() else b"[]\n")
        super().finish()


def _guarded(column: Column, values: Sequence[Any]) -> Sequence[str | None]:
    """A column's cells, with an apostrophe before any text that a spreadsheet would run."""
    texts = texts_of(column, values)
    is_formula = _FORMULA.match
    if column.kind not in (Kind.TEXT, Kind.ANY) or not any(map(is_formula, filter(None, texts))):
        return texts
    return [
        f"'{text}" if text and is_formula(text) and not is_number(value) else text
        for text, value in zip(texts, values, strict=True)
    ]
