"""Sorting a table's rows into records, totals and headings, whatever format the table came in.

A section is the rows under one header. Titles, repeated headers and headings that span the table are no
items. A total or a note is an item with a fault, so that the ledger shows it.
"""

from collections.abc import Sequence
from typing import NamedTuple

from siftwell.document import visible_text
from siftwell.errors import Reason
from siftwell.extraction.captions import takes_unit
from siftwell.extraction.grid import Remark, Row, is_blank, word_of
from siftwell.extraction.headers import ColumnNames, Header, find_header, named_in
from siftwell.extraction.items import Items
from siftwell.extraction.outcomes import cut
from siftwell.extraction.results import Problem
from siftwell.recipe.field import Field

HEADING = Remark("the row is a heading or a note, not a record")
TOTAL = Remark("the row is the table's total or footer, not a record")
_ABOVE = Remark("the row stands above the table's header")


class SurveyedTable(NamedTuple):
    rows: list[Row]  # with no blank ones
    width: int
    header: Header
    header_rows: range  # empty where it has no header of its own


class TableSection(NamedTuple):
    header: Header
    rows: list[Row]
    remarks: dict[int, Remark]  # by the row's place in the section
    # Where a list is folded side by side, the column at which each item starts.
    shifts: list[int] | None = None

    def unit_for(self, field: Field, column: int) -> str | None:
        """The header's unit, where the field reads a whole cell that it would complete."""
        is_whole = takes_unit(field) and not (field.css or field.xpath or field.label)
        return self.header.unit(column) if is_whole else None


def column_names(fields: Sequence[Field]) -> ColumnNames:
    named = (tuple(way.column for way in _ways(field) if isinstance(way.column, str)) for field in fields)
    return list(dict.fromkeys(filter(None, named)))


def _ways(field: Field) -> Sequence[Field]:
    return field.alternatives or [field]


def data_tables(tables: list[SurveyedTable], names: ColumnNames) -> list[int]:
    """Which of a reply's tables `table = true` means: those with the most of the named columns.

    One of the same width with most of them counts too, so that a renamed column is noticed. With no names,
    it means the largest table and those as wide.
    """
    if not names:
        largest = max(tables, key=lambda table: len(table.rows) * table.width, default=None)
        return [at for at, table in enumerate(tables) if largest and table.width == largest.width]
    counts = [table.header.count(names) for table in tables]
    most = max([1, *counts])
    widths = {table.width for table, count in zip(tables, counts, strict=True) if count == most}
    return [
        at
        for at, count in enumerate(counts)
        if count == most or (count * 2 > len(names) and tables[at].width in widths)
    ]


def headers_hint(tables: list[SurveyedTable], names: ColumnNames) -> str | None:
    """For a reply with no data table: a column that its likeliest table lacks, and what that has."""
    best = max(tables, key=lambda one: (one.header.count(names), len(one.rows) * one.width), default=None)
    missing = [spellings[0] for spellings in names if best and not best.header.count([spellings])]
    if not best or not missing:
        return None
    header = (
        best.header if best.header_rows else Header([max(best.rows[:25], key=lambda row: len(row.filled()))])
    )
    return f'no table has a column "{missing[0]}"; the headers of the largest are {header.listed()}'


class TableSections(list[TableSection]):
    """The rows of all the tables that one record set reads in one reply."""

    def __init__(self, tables: Sequence[SurveyedTable], fields: Sequence[Field]) -> None:
        self._fields = fields
        self._names = column_names(fields)
        waiting = None  # a header that has a table to itself, to stay in view while the rows scroll
        for table in tables:
            before = len(self)
            is_continued = waiting and not table.header_rows and waiting.width == table.width
            self._take_rows(table, waiting if waiting and is_continued else table.header)
            is_empty = not any(section.rows for section in self[before:])
            waiting = table.header if table.header_rows and is_empty else None
        may_unfold = self._names and not any(
            way.many or type(way.column) is int for field in fields for way in _ways(field)
        )
        self[:] = [_unfolded(section) if may_unfold else section for section in self if section.rows]

    def account_for(self, items: Items) -> None:
        """Mark the items that are no records, and note a needed column that is missing."""
        items.faults, start = {}, 0
        for section in self:
            for at, remark in section.remarks.items():
                text = cut(visible_text(section.rows[at].element))
                items.faults[start + at] = Problem(Reason.INVALID, remark.why, text)
                items.totals += remark.is_expected
            start += len(section.rows)
        items.broken = self._column_fault()

    def _column_fault(self) -> str | None:
        for section in self:
            for field in self._fields:
                problems = [_missing(way, section) for way in _ways(field)]
                is_needed = field.required and field.default is None and all(problems)
                for problem in filter(None, problems):
                    if is_needed or problem.reason is Reason.AMBIGUOUS:
                        return f"{field.name}: {problem.detail}"
        return None

    def _take_rows(self, table: SurveyedTable, header: Header) -> None:
        rows, width = table.rows, table.width
        self.append(TableSection(header, [], {}))
        for row in rows[: table.header_rows.start]:
            if len(row.filled()) > 1 and not row.is_headings():
                self._take(row, _ABOVE)
        repeats = _Repeats(header)
        has_data_cells = any(cell.tag == "td" for row in rows for cell in row.own)
        index = table.header_rows.stop
        while index < len(rows):
            row = rows[index]
            index += 1
            if index > 1 and row.is_ordinary(repeats.words):
                self[-1].rows.append(row)
                continue
            if row.is_banner(width) or repeats.has(row):
                continue
            is_headings = has_data_cells and row.is_headings()
            if (is_headings or repeats.shares_words(row)) and self._is_new_header(row, is_headings):
                below = rows[index - 1 : index + 6]
                at = find_header(below, self._names, width)
                renamed = Header(below[: max(at.stop, 1)])
                index += len(renamed.rows) - 1
                # A row that only names the groups of columns anew leaves the header in force.
                if not row.has_wide_cell() or renamed.count(self._names) >= header.count(self._names):
                    header = renamed
                    self.append(TableSection(header, [], {}))
                    repeats = _Repeats(header)
            elif row.group == "tfoot" or row.is_total(is_last=index == len(rows)):
                self._take(row, TOTAL)
            elif _is_heading(row, width, is_headings) or (index == 1 and _names_numbers(row, rows[1:9])):
                self._take(row, HEADING)
            else:
                self._take(row, row.remark)

    def _is_new_header(self, row: Row, is_headings: bool) -> bool:
        """Whether the columns are named anew here, perhaps in another order."""
        needed = 1 if is_headings and len(row.own) > 1 else max(2, len(self._names) - 1)
        return row.group != "tfoot" and named_in(row, self._names) >= needed

    def _take(self, row: Row, remark: Remark | None) -> None:
        section = self[-1]
        if remark:
            section.remarks[len(section.rows)] = remark
        section.rows.append(row)


def _missing(field: Field, section: TableSection) -> Problem | None:
    if isinstance(field.column, int) and all(len(row.cells) < field.column for row in section.rows):
        return Problem(Reason.MISSING_ELEMENT, f"the table has no column {field.column}")
    found = section.header.locate(field.column, many=field.many) if field.column else None
    return found if isinstance(found, Problem) else None


def _unfolded(section: TableSection) -> TableSection:
    """Give each group of columns its own item, where a header repeats them: "Wood, Rate, Wood, Rate"."""
    starts = section.header.repeat_starts()
    if not starts:
        return section
    shifts: list[int] = []
    unfolded = TableSection(Header(section.header.rows, starts[1]), [], {}, shifts)
    for at, row in enumerate(section.rows):
        filled = [
            start
            for start in starts
            if any(cell and not is_blank(cell) for cell in row.cells[start:][: starts[1]])
        ]
        if at in section.remarks:
            unfolded.remarks[len(shifts)], filled = section.remarks[at], [0]
        unfolded.rows.extend([row] * len(filled or [0]))
        shifts += filled or [0]
    return unfolded


class _Repeats:
    """Tells whether a row repeats the header. For most rows it reads only one cell."""

    def __init__(self, header: Header) -> None:
        self._rows = {self._words(row) for row in header.rows}
        self.words = {word for words in self._rows for word in words if word}

    def shares_words(self, row: Row) -> bool:
        for cell in row.own:
            if word := word_of(cell):
                return word in self.words
        return False

    def has(self, row: Row) -> bool:
        return self.shares_words(row) and self._words(row) in self._rows

    @staticmethod
    def _words(row: Row) -> tuple[str, ...]:
        return tuple(filter(None, map(word_of, row.own)))


def _is_heading(row: Row, width: int, is_headings: bool) -> bool:
    if width == 1:
        return False
    if len(row.cells) == 1:
        return width > 2 or row.is_bold()
    if is_headings:
        return len(row.own) == len(row.cells) and not any(char.isdigit() for char in row.element.text)
    # Only its first cell is filled, and that in bold.
    is_lone = not row.own[-1].text.strip() and len(row.own) == len(row.cells) and row.filled() == row.own[:1]
    return is_lone and width > 2 and row.is_bold()


def _names_numbers(row: Row, below: list[Row]) -> bool:
    """Whether a first row with no mark of a header has words wherever the rows below have numbers."""
    if len(below) < 2 or any(cell.text.strip()[:1].isdigit() or is_blank(cell) for cell in row.own):
        return False
    columns = zip(row.cells, *(other.cells for other in below), strict=False)
    numbers = [
        top.text.strip()
        for top, *cells in columns
        if top and all(cell and cell.text.strip()[:1].isdigit() for cell in cells)
    ]
    return len(numbers) > 1 and all(sum(map(str.isalpha, text)) > 2 for text in numbers)
