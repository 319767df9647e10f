"""A file's header, notes and further tables, told by its layout since it has no `th` or `tfoot`.

Blanks beside a group's name imply a merged header, as when a sheet is saved as CSV:

    Name, Price,    ,  Area            Name | Price       | Area
        , Net  , Gross,           ->        | Net | Gross |
"""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import takewhile
from operator import attrgetter
from statistics import median
from typing import Any

from siftwell.document.cells import CellGrid, Merge
from siftwell.document.total_labels import NOTE
from siftwell.extraction.captions import LONGEST_CAPTION, caption
from siftwell.extraction.grid import Remark
from siftwell.extraction.grid_footers import footer_start, is_bare_sum, is_decoration, numbers_the_columns
from siftwell.extraction.grid_rows import NUMERIC, GridCells, GridRow
from siftwell.extraction.headers import ColumnNames, Header, find_header
from siftwell.extraction.sections import HEADING, TOTAL, SurveyedTable

_TOP = 25  # rows within which a header is sought
_DEEPEST = 500  # the same, for one that has all the wanted names
_MOST_WORDED = 4  # rows of a header that only its words tell
_FEW_WORDS = 4  # in a cell
_NO_VALUE = re.compile(r"#?n[./]?[ad]\.?|nan|null|none|nil", re.I)
_COUNT = attrgetter("count")
OTHER_TABLE = Remark("the row seems to be in another table, under a header of its own", is_expected=False)
_MORE_HEADER = Remark("the row seems to be more of the header: it has words over numbers", is_expected=False)


class GridTable:
    def __init__(self, grid: CellGrid) -> None:
        self.grid = grid
        self._cells = GridCells(grid)
        self.rows = self._cells.rows()
        self.width = self._cells.width

    def survey(self, names: ColumnNames) -> SurveyedTable:
        rows: list[Any] = self.rows
        at = self._header_rows(names)
        self._remark_on(at)
        for row in rows if self.grid.doubts else ():
            if doubt := self.grid.doubts.get(row.index):
                row.remark = Remark(doubt, is_expected=False)
        self._cells.fill_merged(below=rows[at.stop - 1].index if at else -1)
        return SurveyedTable(rows, self.width, Header(rows[at.start : at.stop]), at)

    def _header_rows(self, names: ColumnNames) -> range:
        """The header's rows: those that the layout shows, unless others hold more of the wanted names."""
        rows: list[Any] = self.rows

        def count(at: range) -> int:
            return Header(rows[at.start : at.stop]).count(names)

        at = self.grid.header or self._implied_header(names)
        if not at or count(at) < len(names):
            found = find_header(rows, names, self.width)
            at = found if not at or count(found) > count(at) else at
        if names and count(at) < min(len(names), 2):
            at = self._deep_header(names) or at
        if not at:
            return range(0) if names else self._unnamed_header()
        # A heading that is merged downwards takes in the rows beside it.
        bottom = max((one.bottom for one in self.grid.merges if one.top == rows[at.start].index), default=0)
        return range(at.start, max(at.stop, sum(row.index <= bottom for row in rows[: at.start + 6])))

    def _deep_header(self, names: ColumnNames) -> range:
        """The first row that has all the names, for a header that stands under pages of notes."""
        rows: list[Any] = self.rows[:_DEEPEST]
        fitting = (at for at in range(_TOP, len(rows)) if rows[at].count > 1 and _has_all(rows[at], names))
        start = next(fitting, 0)
        return range(start, start + 1) if start else range(0)

    def first_full(self) -> int:
        """The index of the first row that is nearly as full as any, and so is no title."""
        counts = [row.count for row in self.rows[:_TOP]]
        return next((at for at, count in enumerate(counts) if count * 3 > max(counts) * 2), 0)

    def _unnamed_header(self) -> range:
        """The header when no field names a column: the first full row, if it has words over numbers."""
        at = self.first_full()
        numbers = _number_columns(self.rows[at + 1 :], self.width)
        words = [
            column
            for column in numbers
            if column in self.rows[at].columns() and not self.rows[at].is_numeric(column)
        ]
        return range(at, at + 1) if len(words) * 2 > len(numbers) else range(0)

    def _implied_header(self, names: ColumnNames) -> range:
        """A header of several rows of words above the first number, where upper rows group columns."""
        rows = self.rows[:_TOP]
        lowest = next((at for at in range(1, len(rows) - 1) if _is_over_number(rows[at], rows[at + 1])), 0)
        top = lowest
        while top and lowest - top < 3 and _groups(rows[top - 1], rows[top]):
            top -= 1
        # Under a row that names the columns by itself, words are data.
        for row in rows[: top + 1] if top < lowest else ():
            is_full = row.count * 3 > self.width * 2 if not names else _has_all(row, names)
            if (
                is_full
                and (row is not rows[top] or set(row.columns()) <= set(rows[lowest].columns()))
                and not self.grid.merges
            ):
                return range(0)
        for upper in () if self.grid.merges else rows[top:lowest]:
            self._imply_merges(upper, rows[lowest])
        return range(top, lowest + 1) if top < lowest else range(0)

    def _imply_merges(self, upper: GridRow, lowest: GridRow) -> None:
        starts, named = upper.columns(), set(lowest.columns())
        for left, following in zip(starts, [*starts[1:], self.width], strict=True):
            right = left
            while left in named and right + 1 < following and right + 1 in named:
                right += 1
            self._cells.merge(Merge(upper.index, left, upper.index, right))

    def names_over_numbers(self) -> list[str]:
        """The words that stand over a column of numbers, in the opening rows that have no number."""
        top = _opening_words(self.rows)
        numbers = _number_columns(self.rows[len(top) :], self.width)
        rows = (row for row in top if row.count > 1 or row is top[0])
        return [text for row in rows for text in _names_over(row, numbers)]

    def is_over_numbers(self, header: range) -> bool:
        """Whether those rows have words where the rows below have numbers."""
        numbers = _number_columns(self.rows[header.stop :], self.width)
        return any(_has_word(row, at) for row in self.rows[header.start : header.stop] for at in numbers)

    def has_numbers(self, header: range = range(0)) -> bool:
        return bool(_number_columns(self.rows[header.stop :], self.width))

    def is_prose(self) -> bool:
        """Whether it is only running text that is set in columns."""
        lengths = [len(str(cell).split()) for row in self.rows for cell in row.values if cell]
        return len(self.rows) > 2 and median(lengths) > _FEW_WORDS and not self.has_numbers()

    def holds(self, texts: list[str], but_for: Sequence[GridRow] = ()) -> bool:
        """Whether any of the texts is a value in this table, as "on request" may be under "Price"."""
        return any(text in row.values for row in self.rows[:200] if row not in but_for for text in texts[:3])

    def _remark_on(self, header: range) -> None:
        """Mark notes, the rows of another table further down, and rows with too many cells."""
        body, headings = self.rows[header.stop :], self.rows[header.start : header.stop]
        if self.width == 1 or not body:
            return
        numbers = _number_columns(body, self.width)
        if is_decoration(body[0]) or numbers_the_columns(body[0], _number_columns(body[1:], self.width)):
            body[0].remark = HEADING
        for row in _more_header(body, self.width) if headings else ():
            row.remark = row.remark or _MORE_HEADER
        footer = footer_start(body, numbers)
        for row in body[footer:]:
            row.remark = HEADING
        body = body[:footer]
        if is_bare_sum(body):
            body.pop().remark = TOTAL
        full = (row.index for row in reversed(body) if row.count > 1 and not _is_caption(row, self.width))
        last_full = next(full, -1)
        if headings and max(map(len, self.grid.rows)) > (width := max(len(row.values) for row in headings)):
            _remark_on_overflow(body, width)
        if (
            len(self.rows) == len(self.grid.rows)
            and last_full == body[-1].index
            and min(map(_COUNT, body)) > 1
        ):
            return  # no gap and no lone cell
        previous, is_apart, remark, has_rows = headings[-1].index if headings else -1, False, None, False
        for row in body:
            is_apart, previous = is_apart or row.index > previous + 1, row.index
            if row.count == 1 or row.index > last_full:
                # A PDF has no blank rows to set a heading apart. Beside cells that span down, it is a record.
                is_heading = bool(self.grid.is_inferred and numbers) and len(row.own) == len(row.cells)
                if _is_note(row, numbers, is_apart or is_heading, is_below=row.index > last_full >= 0):
                    row.remark, is_apart = HEADING, True
                    continue
            elif is_apart and has_rows:
                if any(_repeats(row, above) for above in headings):
                    remark = None
                elif (names := _names_over(row, numbers)) and not self.holds(names, [row, *headings]):
                    remark = OTHER_TABLE
            row.remark, is_apart, has_rows = row.remark or remark, False, True


def _number_columns(rows: list[GridRow], width: int) -> list[int]:
    """The columns that mostly hold numbers. Rows after a gap are ignored, as they may be another table."""
    full = [row for row in rows[:50] if row.count > 1][:8]
    gap = next((at for at in range(2, len(full)) if full[at].index > full[at - 1].index + 1), len(full))
    return [
        column for column in range(width) if sum(row.is_numeric(column) for row in full[:gap]) * 3 > gap * 2
    ]


def _opening_words(rows: list[GridRow]) -> list[GridRow]:
    return list(takewhile(lambda row: not row.has_number(), rows[:_MOST_WORDED]))


def _more_header(body: list[GridRow], width: int) -> list[GridRow]:
    """The opening rows that have words over most of several columns of numbers, unlike any further down."""
    top = _opening_words(body)
    below = [row for row in body[len(top) : 200] if row.count > 1] if top else []
    numbers = _number_columns(below, width)
    if len(numbers) < 2 or len(below) < 2:
        return []
    later = {row.values[at] for row in below for at in numbers if _has_word(row, at)}
    return [
        row
        for row in top
        if sum(_has_word(row, at) and row.values[at] not in later for at in numbers) * 3 > len(numbers) * 2
    ]


def _has_word(row: GridRow, at: int) -> bool:
    return at < len(row.values) and not row.is_numeric(at) and _is_word(row.values[at])


def _is_word(text: str) -> bool:
    return sum(map(str.isalpha, text)) > 1 and not _NO_VALUE.fullmatch(text.strip())


def _repeats(row: GridRow, header: GridRow) -> bool:
    """Whether it is the header again, perhaps with a group's name in its first cell."""
    same = sum(row.values[at] in header.values for at in row.columns())
    return row.values[row.columns()[0]] in header.values or same * 2 >= header.count


def _names_over(row: GridRow, numbers: list[int]) -> list[str]:
    texts = [] if row.has_number() else [row.values[at] for at in row.columns() if at in numbers]
    return list(filter(_is_word, texts)) if len(set(texts)) == len(texts) else []


def _remark_on_overflow(rows: list[GridRow], width: int) -> None:
    """Mark rows with more cells than the header, unless all rows just end with a spare separator."""
    ((usual, _),) = Counter(len(row.values) for row in rows[:200]).most_common(1)
    for row in rows:
        if len(row.values) > width and (len(row.values) > usual or any(row.values[width:])):
            why = f"the row has {len(row.values)} cells under {width} headers; a value may lack its quotes"
            row.remark = Remark(why, is_expected=False)


def _is_over_number(row: GridRow, below: GridRow) -> bool:
    columns = row.columns()
    return row.count > 1 and not any(map(row.is_numeric, columns)) and any(map(below.is_numeric, columns))


def _has_all(row: GridRow, names: ColumnNames) -> bool:
    """Whether the row has every name. It avoids making elements, which must wait for implied merges."""
    texts = {caption(str(cell)[:LONGEST_CAPTION]).name for cell in row.values}
    return all(any(caption(name).name in texts for name in spellings) for spellings in names)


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
    """Whether it is a caption with its value, such as "Updated:" and a date, or a PDF's note in pieces."""
    first = str(row.values[row.columns()[0]])
    is_cut = row.table.grid.is_inferred and row.count * 2 <= width and not row.has_number()
    is_note = is_cut and NOTE.match(first) is not None
    return is_note or (row.count == 2 < width and first.endswith(":"))


def _is_note(row: GridRow, numbers: list[int], is_apart: bool, *, is_below: bool) -> bool:
    """Whether a lone cell is a heading or a note, and not a record with its other cells empty."""
    column = row.columns()[0]
    if type(text := row.values[column]) is not str or (
        column in numbers and NUMERIC.match(text) and " " not in text
    ):
        return False
    return is_apart or column in numbers or (is_below and NOTE.match(text) is not None)
