"""The rows of a CSV file, a sheet or a PDF table, made to look like those of an HTML table.

Headers, titles and totals are told by the code that tells them in HTML, which looks at `tr` and `td`
elements. A row gets its elements only when that code asks. Most rows are plainly records and never do, which
makes a cell of a file cheaper than a cell of a page.
"""

import re
from collections.abc import Collection, Sequence
from typing import Any

from siftwell.document import Element, Text, tidy
from siftwell.document.cells import CellGrid, Merge, cell_value
from siftwell.extraction.grid import Row, may_be_total, opens_like_total

NUMERIC = re.compile(r"\W{0,4}\d(?!.{0,30}[^\W\d]{3}[ -][^\W\d]{2})")  # "45 sq ft", but not "45 Mill Road"
_MOST_PADDING = 32  # cells


class GridRow(Row):
    __slots__ = ("count", "index", "remark", "table", "values")

    def __init__(self, table: "GridCells", index: int, values: Sequence[Any], count: int) -> None:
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
        if self.remark or self.index in self.table.spanned_rows:
            return False
        first = self.values[0] or next(filter(None, self.values), "")
        text = first if type(first) is str else str(cell_value(first))
        # The first two letters show most rows to be records, so the answer is kept for each pair.
        cleared = self.table.cleared
        if cleared.get(text[:2]) is header_words:
            return True
        if cleared.get(text[:2], ()) is not None:
            start = "".join(text[:2].split()).lower()
            is_clear = not (opens_like_total(text) or any(word.startswith(start) for word in header_words))
            cleared[text[:2]] = header_words if is_clear else None
        return "".join(text.split()).lower() not in header_words and not may_be_total(text)

    def is_numeric(self, column: int) -> bool:
        cell = self.values[column] if column < len(self.values) else ""
        return type(cell) is not str or bool(NUMERIC.match(cell))

    def has_number(self) -> bool:
        return any(map(self.is_numeric, self.columns()))

    def columns(self) -> list[int]:
        """The columns in which the row holds something."""
        return [
            column
            for column, cell in enumerate(self.values)
            if cell != "" and (type(cell) is not str or tidy(cell))
        ]


class GridCells:
    """What the rows of one table share. It does not hold them, so they are freed as soon as they are read."""

    def __init__(self, grid: CellGrid) -> None:
        self.grid = grid
        self.width = 1
        # For a row's first two letters: the header's words if neither they nor a total start so, else None.
        self.cleared: dict[str, Collection[str] | None] = {}
        # Rows that start a wide cell, or whose first cell hangs from above, need a closer look.
        self.spanned_rows = {merge.top for merge in grid.merges if merge.left < merge.right}
        for merge in grid.merges:
            if merge.left == 0:
                self.spanned_rows.update(range(merge.top + 1, merge.bottom + 1))
        self._merged: dict[tuple[int, int], Merge] = {}
        self._elements: dict[Merge, Element] = {}
        for merge in grid.merges:
            self.merge(merge)

    def merge(self, merge: Merge) -> None:
        for index in range(merge.top, merge.bottom + 1):
            self._merged.update({(index, column): merge for column in range(merge.left, merge.right + 1)})

    def rows(self) -> list[GridRow]:
        """The rows that are not blank. This also settles the width."""
        for (index, column), merge in self._merged.items():
            if (index, column) != (merge.top, merge.left):  # what a merged cell covers is not shown
                self.grid.rows[index][column] = ""
        rows = []
        for index, values in enumerate(self.grid.rows):
            count = len(values) - values.count("")
            first = count and (values[0] or next(filter(None, values), 0))
            if count and (count < 3 or (type(first) is str and not tidy(first))):  # spaces show nothing
                count -= sum(type(cell) is str and cell != "" and not tidy(cell) for cell in values)
            if count:
                rows.append(GridRow(self, index, values, count))
        self.width = max(
            (row.columns()[-1] + 1 for row in rows[:200] + rows[-200:] if row.count > 1), default=1
        )
        return rows

    def fill_merged(self, below: int) -> None:
        """Copy each merged cell's value into all the cells that it covers, in the rows after `below`."""
        for (index, column), merge in self._merged.items():
            if index > below:
                self.grid.rows[index][column] = self.grid.rows[merge.top][merge.left]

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


def _cell(value: Any, attributes: dict[str, str]) -> Element:
    return Element("td", attributes, [Text(str(cell_value(value)))])
