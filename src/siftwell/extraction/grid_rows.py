"""The rows of a CSV file, a sheet or a PDF table, made to look like those of an HTML table.

Headers, titles and totals are told by the code that tells them in HTML, which looks at `tr` and `td`
elements. A row gets its elements only when that code asks. Most rows are plainly records and never do, which
makes a cell of a file cheaper than a cell of a page.

A file has no `th`, so the layout stands in for it. Blanks beside a group's name imply a merged header, as
when a sheet is saved as CSV:

    Name, Price,    ,  Area            Name | Price       | Area
        , Net  , Gross,           ->        | Net | Gross |
"""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from typing import Any

from siftwell.document import Element, Text, tidy
from siftwell.document.cells import CellGrid, Merge, cell_value
from siftwell.extraction.grid import Remark, Row, may_be_total
from siftwell.extraction.headers import Header, find_header
from siftwell.extraction.sections import HEADING, SurveyedTable

_TOP = 25  # rows within which a header is sought
_MOST_PADDING = 32  # cells
_NUMERIC = re.compile(r"\W{0,4}\d")
_NOTE = re.compile(r"[*†©(\[]|\d\)|[^\W\d][\w ]{1,20}:|(\S+\s+){8}")
OTHER_TABLE = Remark("the row seems to be in another table, under a header of its own", is_expected=False)


class GridRow(Row):
    __slots__ = ("count", "index", "remark", "table", "values")

    def __init__(self, table: "GridTable", index: int, values: list[Any], count: int) -> None:
        self.table = table
        self.index = index
        self.values = values
        self.count = count  # of the cells that hold something
        self.group = "tbody"
        self.remark = None

    def __getattr__(self, name: str) -> Any:
        if name not in ("cells", "own", "element"):
            raise AttributeError(name)
        self.table.add_elements(self)
        return getattr(self, name)

    def is_ordinary(self, header_words: Collection[str]) -> bool:
        if self.remark or self.group != "tbody" or self.index in self.table.wide_rows:
            return False
        first = self.values[0] or next(filter(None, self.values), "")
        text = first if type(first) is str else str(cell_value(first))
        return "".join(text.split()).lower() not in header_words and not may_be_total(text)

    def is_numeric(self, column: int) -> bool:
        cell = self.values[column] if column < len(self.values) else ""
        return type(cell) is not str or bool(_NUMERIC.match(cell))

    def columns(self) -> list[int]:
        """Those that hold something."""
        return [column for column, cell in enumerate(self.values) if cell != ""]


class GridTable:
    def __init__(self, grid: CellGrid) -> None:
        self.grid = grid
        self._merged: dict[tuple[int, int], Merge] = {}
        for merge in grid.merges:
            self._merge(merge)
        for (index, column), merge in self._merged.items():
            if (index, column) != (merge.top, merge.left):  # what a merged cell covers is not shown
                grid.rows[index][column] = ""
        self.rows: list[GridRow] = []
        for index, values in enumerate(grid.rows):
            count = len(values) - values.count("")
            if 0 < count < 3:  # a space in a cell must not hide that the row is blank or a note
                values[:] = ["" if type(cell) is str and not tidy(cell) else cell for cell in values]
                count = len(values) - values.count("")
            if count:
                self.rows.append(GridRow(self, index, values, count))
        some = self.rows[:200] + self.rows[-200:]
        self.width = max((row.columns()[-1] + 1 for row in some if row.count > 1), default=1)
        self.wide_rows = {merge.top for merge in grid.merges if merge.left < merge.right}
        self._elements: dict[Merge, Element] = {}

    def survey(self, names: Sequence[str]) -> SurveyedTable:
        rows: list[Any] = self.rows
        at = self._header_rows(names)
        self._remark_on(at)
        for (index, column), merge in self._merged.items():
            if index > (rows[at.stop - 1].index if at else -1):
                self.grid.rows[index][column] = self.grid.rows[merge.top][merge.left]
        return SurveyedTable(rows, self.width, Header(rows[at.start : at.stop]), at)

    def add_elements(self, row: GridRow) -> None:
        row.own, row.cells = [], []
        # A few blanks at the end show that the row is short. All those of a very wide sheet would only cost.
        end = max(row.columns()[-1] + 1, min(self.width, _MOST_PADDING))
        while (row.index, end) in self._merged:
            end += 1
        for column in range(end):
            merge = self._merged.get((row.index, column))
            if merge is None:
                cell = _cell(row.values[column] if column < len(row.values) else "", {})
            elif (cell := self._elements.get(merge)) is None:  # type: ignore[assignment]
                spans = {
                    "colspan": str(merge.right - merge.left + 1),
                    "rowspan": str(merge.bottom - merge.top + 1),
                }
                cell = self._elements[merge] = _cell(self.grid.rows[merge.top][merge.left], spans)
            row.cells.append(cell)
            if merge is None or (merge.top, merge.left) == (row.index, column):
                row.own.append(cell)
        row.element = Element("tr", None, [_cell(cell.text, {}) for cell in row.own])

    def _header_rows(self, names: Sequence[str]) -> range:
        """Those that the layout shows, unless others hold more of the names."""
        rows: list[Any] = self.rows

        def count(at: range) -> int:
            return Header(rows[at.start : at.stop]).count(names)

        at = self.grid.header or self._implied_header()
        for row in rows[at.start : at.stop]:
            row.group = "thead"
        if not at or count(at) < len(names):
            found = find_header(rows, names, self.width)
            at = found if not at or count(found) > count(at) else at
        if not at:
            return range(1 if not names and self.names_over_numbers() else 0)
        # A heading that is merged downwards takes in the rows beside it.
        bottom = max((one.bottom for one in self.grid.merges if one.top == rows[at.start].index), default=0)
        return range(at.start, max(at.stop, sum(row.index <= bottom for row in rows[: at.start + 6])))

    def _merge(self, merge: Merge) -> None:
        for index in range(merge.top, merge.bottom + 1):
            self._merged.update({(index, column): merge for column in range(merge.left, merge.right + 1)})

    def _implied_header(self) -> range:
        """Rows of words over the first row with a number, where the upper ones group the lowest's columns."""
        rows = self.rows[:_TOP]
        for lowest in range(1, len(rows) - 1):
            row, below = rows[lowest], rows[lowest + 1]
            if (
                row.count < 2
                or any(map(row.is_numeric, row.columns()))
                or not any(map(below.is_numeric, row.columns()))
            ):
                continue
            top = lowest
            while top and lowest - top < 3 and _groups(rows[top - 1], rows[top]):
                top -= 1
            if top < lowest and not self.grid.merges:
                for upper in rows[top:lowest]:
                    self._imply_merges(upper, row)
            return range(top, lowest + 1) if top < lowest else range(0)
        return range(0)

    def _imply_merges(self, upper: GridRow, lowest: GridRow) -> None:
        starts, named = upper.columns(), set(lowest.columns())
        for left, following in zip(starts, [*starts[1:], self.width], strict=True):
            right = left
            while left in named and right + 1 < following and right + 1 in named:
                right += 1
            self._merge(Merge(upper.index, left, upper.index, right))

    def names_over_numbers(self) -> list[str]:
        """If the first row has only words, those of them that stand over a column of numbers."""
        return _names_over(self.rows[0], _number_columns(self.rows[1:], self.width)) if self.rows else []

    def holds(self, texts: list[str], but_for: GridRow | None = None) -> bool:
        """Whether any of them is a value here, as "on request" may be under "Price"."""
        return any(text in row.values for row in self.rows[:200] if row is not but_for for text in texts[:3])

    def _remark_on(self, header: range) -> None:
        """Mark notes, the rows of another table further down, and rows with too many cells."""
        body, headings = self.rows[header.stop :], self.rows[header.start : header.stop]
        if self.width == 1 or not body:
            return
        numbers = _number_columns(body, self.width)
        full = (row.index for row in reversed(body) if row.count > 1 and not _is_caption(row, self.width))
        last_full = next(full, -1)
        previous, is_apart, remark, has_rows = headings[-1].index if headings else -1, False, None, False
        for row in body:
            is_apart, previous = is_apart or row.index > previous + 1, row.index
            if row.count == 1 or row.index > last_full:
                if _is_note(row, numbers, is_apart, is_below=row.index > last_full >= 0):
                    row.remark, is_apart = HEADING, True
                    continue
            elif is_apart and has_rows:
                if any(row.values[at] in above.values for above in headings for at in row.columns()[:2]):
                    remark = None  # the header again
                elif (names := _names_over(row, numbers)) and not self.holds(names, but_for=row):
                    remark = OTHER_TABLE
            row.remark, is_apart, has_rows = remark, False, True
        if headings:
            _remark_on_overflow(body, max(len(row.values) for row in headings))


def _number_columns(rows: list[GridRow], width: int) -> list[int]:
    """Judged by the first rows that stand together, as another table may follow a gap."""
    full = [row for row in rows[:50] if row.count > 1][:8]
    gap = next((at for at in range(2, len(full)) if full[at].index > full[at - 1].index + 1), len(full))
    return [
        column for column in range(width) if sum(row.is_numeric(column) for row in full[:gap]) * 3 > gap * 2
    ]


def _names_over(row: GridRow, numbers: list[int]) -> list[str]:
    if any(map(row.is_numeric, row.columns())):
        return []
    texts = [row.values[column] for column in row.columns() if column in numbers]
    return (
        [text for text in texts if sum(map(str.isalpha, text)) > 1] if len(set(texts)) == len(texts) else []
    )


def _remark_on_overflow(rows: list[GridRow], width: int) -> None:
    """A separator that lacks its quotes shifts every cell after it. One that ends each row shifts none."""
    ((usual, _),) = Counter(len(row.values) for row in rows[:200]).most_common(1)
    for row in rows:
        if len(row.values) > width and (len(row.values) > usual or any(row.values[width:])):
            why = f"the row has {len(row.values)} cells under {width} headers; a value may lack its quotes"
            row.remark = Remark(why, is_expected=False)


def _cell(value: Any, attributes: dict[str, str]) -> Element:
    return Element("td", attributes, [Text(str(cell_value(value)))])


def _groups(upper: GridRow, lower: GridRow) -> bool:
    """Whether the upper row names groups of the lower's columns. A title stands in the first column alone."""
    starts, named = upper.columns(), lower.columns()
    is_adjacent = upper.index + 1 == lower.index
    is_caption = str(upper.values[starts[0]]).endswith(":") or starts == named[:1] == [0] or starts == [0]
    return (
        is_adjacent
        and not is_caption
        and any(start in named and start + 1 in named and start + 1 not in starts for start in starts)
    )


def _is_caption(row: GridRow, width: int) -> bool:
    """Such as "Updated:" and a date."""
    return row.count == 2 < width and str(row.values[row.columns()[0]]).endswith(":")


def _is_note(row: GridRow, numbers: list[int], is_apart: bool, *, is_below: bool) -> bool:
    """Whether a lone cell is a heading or a note, and not a record with its other cells empty."""
    column = row.columns()[0]
    if type(text := row.values[column]) is not str or (
        column in numbers and _NUMERIC.match(text) and " " not in text
    ):
        return False
    return is_apart or column in numbers or (is_below and _NOTE.match(text) is not None)
