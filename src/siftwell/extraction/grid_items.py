"""The data rows of a CSV file, a workbook or a PDF, as items."""

import re
from collections.abc import Sequence
from datetime import date, datetime, time
from decimal import Decimal
from itertools import repeat
from typing import Any

from siftwell.document import Element, Text, storable
from siftwell.document.cells import CellGrid, Percentage, cell_value
from siftwell.errors import Reason
from siftwell.extraction.captions import with_unit
from siftwell.extraction.grid import Remark
from siftwell.extraction.grid_layout import OTHER_TABLE, GridTable
from siftwell.extraction.grid_rows import GridRow
from siftwell.extraction.headers import ColumnNames, Header
from siftwell.extraction.items import Items, Matches, OneValue
from siftwell.extraction.results import Problem
from siftwell.extraction.sections import (
    SurveyedTable,
    TableSection,
    TableSections,
    column_names,
    data_tables,
    headers_hint,
)
from siftwell.recipe.field import Field
from siftwell.values import MachineText
from siftwell.values.machine import POINT

_ASTRAY = Remark("the row seems to go on from the page before, but has other columns", is_expected=False)
_SOUND_KINDS = {str, float, int, bool, date, datetime, Percentage}
_WORD = re.compile(r"\w+")
_UNDRAWN = "(cid:"  # stands for a letter that a PDF's font does not name
_DIVIDED_BY_ZERO = "/0!"  # ends that error in any language; its zero must not pass for the value


class GridItems(Items):
    has_columns = True

    def __init__(self, grids: list[CellGrid], fields: Sequence[Field]) -> None:
        names = column_names(fields)
        tables = list(map(GridTable, grids))
        surveyed = [table.survey(names) for table in tables]
        filled = [table for table in surveyed if table.rows]
        chosen = _with_continuations(tables, surveyed, names)
        self._sections = TableSections(chosen, fields)
        self._rows: list[GridRow] = [row for section in self._sections for row in section.rows]  # type: ignore[misc]
        self.members = _RowTexts(self._rows)
        self._sections.account_for(self)
        if not any(table.rows for table in chosen):  # unlike a page, a file is there for its table
            self.broken = headers_hint(filled, names) or "it holds no table"
        elif grids[0].is_inferred:
            self.broken = self.broken or _misread_heading(chosen, names)
        self.marked_empty = not self._rows and any(
            table.header.count(names) == len(names) > 0 for table in chosen
        )

    def lines(self) -> list[int | None]:
        return [row.table.grid.lines[row.index] for row in self._rows]

    def scopes(self) -> Sequence[Element]:
        return [row.element for row in self._rows]

    def parts(self, field: Field) -> Sequence[Matches] | None:
        if field.column is None:
            return None
        sections = [_cells_of(field, field.column, section) for section in self._sections]
        return sections[0] if len(sections) == 1 else [cells for section in sections for cells in section]


class _RowTexts(Sequence[str]):
    """Each row as one text, for a trace or a field that names no column."""

    def __init__(self, rows: list[GridRow]) -> None:
        self._rows = rows

    def __len__(self) -> int:
        return len(self._rows)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return _RowTexts(self._rows[index])
        return " | ".join(str(cell_value(cell)) for cell in self._rows[index].values)


def largest_table_columns(grids: list[CellGrid]) -> list[str | int]:
    """Each column of the largest table as a recipe would name it: by a heading of its own, or by number."""
    tables = list(map(GridTable, grids))
    sizes = [len(table.rows) * table.width for table in tables]
    for at, grid in reversed(list(enumerate(grids))):
        if grid.follows is not None:  # its header is where it starts
            sizes[grid.follows] += sizes[at]
    if not any(sizes):
        return []
    table = tables[sizes.index(max(sizes))]
    header = table.survey(()).header
    if not header.rows:
        first = table.rows[table.first_full()]
        header = Header([] if any(map(first.is_numeric, first.columns())) else [first])
    names = [header.name(column) for column in range(table.width)]
    return [name if name and header.columns(name) == [at] else at + 1 for at, name in enumerate(names)]


def _with_continuations(
    tables: list[GridTable], surveyed: list[SurveyedTable], names: ColumnNames
) -> list[SurveyedTable]:
    """The data tables. In a PDF, one goes on in a table with no header at the top of the next page."""
    wanted = set(data_tables(surveyed, names))
    chosen: dict[int, SurveyedTable] = {}
    for at, table in enumerate(surveyed):
        grid = tables[at].grid
        if at in wanted:
            chosen[at] = table
        elif grid.follows in chosen and table.header.count(names) < 2:
            before, earlier = chosen[grid.follows], tables[grid.follows]
            remark = None if len(grid.rows[0]) == len(earlier.grid.rows[0]) else _ASTRAY
            if remark and tables[at].is_prose() and earlier.has_numbers(before.header_rows):
                continue
            is_headed = table.header.count(names) and (
                grid.header or tables[at].is_over_numbers(table.header_rows)
            )
            own = _words(table.header.rows if is_headed else [])
            if len(own - _words(before.header.rows)) * 2 > len(own):  # it shares only a heading
                continue
            if headings := [text for text in tables[at].names_over_numbers() if not earlier.holds([text])]:
                if len(headings) > 1:
                    continue
                remark = OTHER_TABLE
            for row in tables[at].rows:
                row.remark = remark or row.remark
            chosen[at] = SurveyedTable(table.rows, before.width, before.header, range(0))
    return list(chosen.values())


def _misread_heading(tables: list[SurveyedTable], names: ColumnNames) -> str | None:
    """The fault of a PDF whose header has the words of a wanted column, but not as one heading."""
    for table in tables:
        words = _words(table.rows[: table.header_rows.stop + 2] if table.header_rows else [])
        for spellings in names:
            if (
                not table.header.count([spellings])
                and set() < set(_WORD.findall(spellings[0].casefold())) <= words
            ):
                found = table.header.listed()
                return f'"{spellings[0]}" heads no column of its own in the PDF; the headers are {found}'
    return None


def _words(rows: Sequence[Any]) -> set[str]:
    return {word for row in rows for cell in row.values for word in _WORD.findall(str(cell).casefold())}


def _cells_of(field: Field, column: str | int, section: TableSection) -> Sequence[Matches]:
    rows: list[GridRow] = section.rows  # type: ignore[assignment]
    columns = section.header.locate(column, many=field.many)
    if isinstance(columns, Problem):
        return [columns] * len(rows)
    at = columns[0]
    unit = section.unit_for(field, at)
    wants_link = field.type == "url" and any(row.table.grid.links for row in rows)
    if len(columns) == 1 and not (section.shifts or unit or wants_link):
        try:
            cells = [row.values[at] for row in rows]
        except IndexError:
            cells = [row.values[at] if at < len(row.values) else "" for row in rows]
        texts = _texts(cells, field)
        if texts is not None:
            return OneValue(texts)
    shifted = repeat(columns) if section.shifts is None else ([at + by] for by in section.shifts)
    return [
        _cells_under(row, under, field, unit, wants_link) for row, under in zip(rows, shifted, strict=False)
    ]


def _texts(cells: list[Any], field: Field) -> list[str] | None:
    """A column as texts, which a field reads fastest. None if some cell needs a closer look."""
    kinds = set(map(type, cells))
    joined = " ".join(cells if kinds == {str} else [cell for cell in cells if type(cell) is str])
    if not kinds <= _SOUND_KINDS or _UNDRAWN in joined or _DIVIDED_BY_ZERO in joined:
        return None
    if field.read not in ("text", "own"):  # its line breaks or its markup are wanted
        return [storable(cell) if type(cell) is str else _text_of(cell) for cell in cells]
    if kinds == {str} and joined.isprintable() and "  " not in joined:
        return list(map(str.strip, cells))
    if field.decimal and kinds & {float, Percentage}:  # `decimal` applies to text cells alone
        return None
    if field.regex or field.replace or field.pattern or field.nulls:
        return list(map(_text_of, cells))
    if field.type in ("date", "datetime") and kinds <= {date, datetime}:
        return [cell.isoformat() for cell in cells]
    if field.type == "number":
        return [_numeral(cell[:-1]) if type(cell) is Percentage else _amount_of(cell) for cell in cells]
    return list(map(_amount_of if field.type in ("integer", "money") else _text_of, cells))


def _amount_of(cell: Any) -> str:
    return _numeral(f"{cell:.15g}") if type(cell) is float and 1e-4 <= abs(cell) < 1e15 else _text_of(cell)


def _numeral(text: str) -> str:
    """A number as text. One with over two decimals is marked as a program's, or a locale might misread it."""
    return MachineText(text) if "." in text[:-3] else text


def _text_of(cell: Any) -> str:
    if type(cell) is float and 1e-4 <= abs(cell) < 1e15:
        return MachineText(f"{cell:.15g}")
    value = _value_of(cell)
    return value if isinstance(value, str) else MachineText(format(Decimal(value), "f"))


def _value_of(cell: Any, field: Field | None = None) -> Any:
    if type(cell) is Percentage:
        return MachineText(cell.replace(".", POINT) if field and field.decimal else cell)
    return MachineText(cell.isoformat()) if isinstance(cell, date | time) else cell_value(cell)


def _cells_under(
    row: GridRow, columns: list[int], field: Field, unit: str | None, wants_link: bool
) -> Matches:
    found: list[Any] = []
    for column in columns:
        link = wants_link and row.table.grid.links.get((row.index, column))
        value: Any = link or _value_of(row.values[column] if column < len(row.values) else "", field)
        if isinstance(value, str) and _UNDRAWN in value:
            return Problem(Reason.INVALID, "the PDF does not say which letters its font draws", value)
        if isinstance(value, str) and value.startswith("#") and value.endswith(_DIVIDED_BY_ZERO):
            return Problem(Reason.INVALID, "the cell holds a formula's error", value)
        if unit and isinstance(value, str):
            value = with_unit(Element("td", None, [Text(value)]), unit)
        elif unit:
            value = MachineText(f"{value} {unit}")
        found.append(value)
    return [value for value in found if value != ""] or [""]
