"""The data rows of tables, as items."""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from siftwell.document import Element, visible_text
from siftwell.errors import Reason
from siftwell.extraction.captions import takes_unit, with_unit
from siftwell.extraction.fields import cut
from siftwell.extraction.grid import Row, is_blank, rows_of
from siftwell.extraction.headers import Header, find_header, named_in
from siftwell.extraction.items import ElementItems, Matches, OneEach
from siftwell.extraction.results import Problem
from siftwell.recipe.field import Field


class _Table(NamedTuple):
    element: Element
    rows: list[Row]  # with no blank ones
    width: int
    header: Header
    header_rows: range


class _Section(NamedTuple):
    """Rows that stand under the same header."""

    header: Header
    rows: list[Row]


class TableItems(ElementItems):
    """Headers, titles, section headings and blank rows are no items. A total is one, and is rejected."""

    def __init__(self, matches: list[Element], fields: Sequence[Field]) -> None:
        self._names = list(dict.fromkeys(field.column for field in fields if isinstance(field.column, str)))
        self._sections: list[_Section] = []
        self._count = 0
        self.faults = {}
        tables = [self._survey(element, within) for element, within in _tables_at(matches).items()]
        waiting = None  # a header that has a table to itself, to stay in view while the rows scroll
        for table in self._wanted([table for table in tables if table.rows]):
            before = self._count
            is_continued = waiting and not table.header_rows and waiting.width == table.width
            self._take_rows(table, waiting if waiting and is_continued else table.header)
            waiting = table.header if table.header_rows and self._count == before else None
        super().__init__([row.element for section in self._sections for row in section.rows])
        self.broken = self._column_fault(fields)

    def parts(self, field: Field) -> Sequence[Matches] | None:
        if field.column is None:
            return None
        sections = [_cells_of(field, field.column, section) for section in self._sections if section.rows]
        return sections[0] if len(sections) == 1 else [cells for section in sections for cells in section]

    def _survey(self, element: Element, within: set[Element]) -> _Table:
        rows = [
            row for row in rows_of(element) if (row.own and row.own[0].text.strip()) or not row.is_blank()
        ]
        width = max((len(row.cells) for row in rows if len(row.own) > 1), default=1)
        at = find_header(rows, self._names, width)
        if element not in within:  # only some of its row groups were selected
            rows[at.stop :] = [row for row in rows[at.stop :] if within & {row.element, row.element.parent}]
        return _Table(element, rows, width, Header(rows[at.start : at.stop]), at)

    def _wanted(self, tables: list[_Table]) -> list[_Table]:
        """Leave out the tables that are plainly about something else, such as the page's layout."""
        named = [table for table in tables if table.header.count(self._names)]
        if not named:
            return tables
        widths = {table.width for table in named}
        holders = {above for table in named for above in table.element.ancestors}
        return [
            table
            for table in tables
            if table.header.count(self._names) or (table.width in widths and table.element not in holders)
        ]

    def _take_rows(self, table: _Table, header: Header) -> None:
        rows, width = table.rows, table.width
        self._sections.append(_Section(header, []))
        for row in rows[: table.header_rows.start]:
            if len(row.filled()) > 1 and not row.is_headings():
                self._take(row, "the row stands above the table's header")
        repeats = _Repeats(header)
        has_data_cells = any(cell.tag == "td" for row in rows for cell in row.own)
        index = table.header_rows.stop
        while index < len(rows):
            row = rows[index]
            index += 1
            first = _word(row.own[0])
            if index > 1 and first not in repeats.words and row.is_ordinary(first):
                self._take(row)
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
                    self._sections.append(_Section(header, []))
                    repeats = _Repeats(header)
            elif row.group == "tfoot" or row.is_total(is_last=index == len(rows)):
                self._take(row, "the row is the table's total or footer, not a record")
            elif _is_heading(row, width, is_headings) or (index == 1 and _names_numbers(row, rows[1:9])):
                self._take(row, "the row is a heading or a note, not a record")
            else:
                self._take(row)

    def _is_new_header(self, row: Row, is_headings: bool) -> bool:
        """Whether the columns are named anew here, perhaps in another order."""
        needed = 1 if is_headings and len(row.own) > 1 else max(2, len(self._names) - 1)
        return row.group != "tfoot" and named_in(row, self._names) >= needed

    def _take(self, row: Row, fault: str | None = None) -> None:
        if fault:
            self.faults[self._count] = Problem(Reason.INVALID, fault, cut(visible_text(row.element)))
            self.totals += 1
        self._sections[-1].rows.append(row)
        self._count += 1

    def _column_fault(self, fields: Sequence[Field]) -> str | None:
        for header, rows in self._sections:
            for field in fields if rows else ():
                if isinstance(field.column, int):
                    if field.required and all(len(row.cells) < field.column for row in rows):
                        return f"{field.name}: the table has no column {field.column}"
                elif field.column is not None:
                    found = header.locate(field.column, many=field.many)
                    if isinstance(found, Problem) and (field.required or found.reason is Reason.AMBIGUOUS):
                        return f"{field.name}: {found.detail}"
        return None


class _Repeats:
    """Tells, at the cost of one cell's text for most rows, whether a row repeats the header."""

    def __init__(self, header: Header) -> None:
        self._rows = {self._words(row) for row in header.rows}
        self.words = {word for words in self._rows for word in words if word}

    def shares_words(self, row: Row) -> bool:
        for cell in row.own:
            if word := _word(cell):
                return word in self.words
        return False

    def has(self, row: Row) -> bool:
        return self.shares_words(row) and self._words(row) in self._rows

    @staticmethod
    def _words(row: Row) -> tuple[str, ...]:
        return tuple(filter(None, map(_word, row.own)))


def _word(cell: Element) -> str:
    return "".join(cell.text.split()).lower()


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


def _cells_of(field: Field, column: str | int, section: _Section) -> Sequence[Matches]:
    header, rows = section
    columns = header.locate(column, many=field.many)
    if isinstance(columns, Problem):
        return [columns] * len(rows)
    at = columns[0]
    if takes_unit(field) and not (field.css or field.xpath or field.label) and (unit := header.unit(at)):
        return [[with_unit(cell, unit) for cell in _cells_under(row, columns)] for row in rows]
    if len(columns) == 1:
        with suppress(IndexError):
            cells = [row.cells[at] for row in rows]
            if all(cells):
                return OneEach(cells)  # type: ignore[arg-type]
    return [_cells_under(row, columns) for row in rows]


def _cells_under(row: Row, columns: list[int]) -> list[Element]:
    cells = list(dict.fromkeys(filter(None, (row.cells[at] for at in columns if at < len(row.cells)))))
    return [cell for cell in cells if not is_blank(cell)] or cells[:1]


def _tables_at(matches: list[Element]) -> dict[Element, set[Element]]:
    """The table at, inside or around each match, with the parts of it that were matched."""
    tables: dict[Element, set[Element]] = {}
    for match in matches:
        if match.tag in ("table", "thead", "tbody", "tr") and (table := match.closest("table")):
            tables.setdefault(table, set()).add(match)
        else:
            for inside in match.select(":scope table:not(:scope table table)"):
                tables.setdefault(inside, set()).add(inside)
    return tables
