"""Finding a table's header, and in it the column that a field names."""

import re
from collections.abc import Sequence
from itertools import combinations

from siftwell.document import Element, value_text
from siftwell.errors import Reason
from siftwell.extraction.captions import LONGEST_CAPTION, Caption, caption, is_unit, same_but_for_unit
from siftwell.extraction.grid import Row, is_blank, span
from siftwell.extraction.results import Problem

_DEEPEST_START = 25  # rows of titles and notes that may stand above a header
_MOST_ROWS = 6
_RAISED_MARK = re.compile(r"[(\[][⁰¹²³⁴-⁹,]+[)\]]")  # of a footnote, in a PDF

# For each field that names a column: that name, and those of its alternatives.
ColumnNames = Sequence[tuple[str, ...]]
_Names = Sequence[str | tuple[str, ...]]


class Header:
    """The headings above each column, from the top down."""

    def __init__(self, rows: Sequence[Row], width: int | None = None) -> None:
        self.rows = rows
        texts = {cell: _heading_text(cell) for row in rows for cell in row.cells if cell is not None}
        self.width = width or max((len(row.cells) for row in rows), default=0)
        self._stacks: list[tuple[Element, ...]] = []
        for column in range(self.width):
            above = (row.cells[column] for row in rows if column < len(row.cells))
            self._stacks.append(tuple(dict.fromkeys(cell for cell in above if cell and texts[cell])))
        self._texts = [[texts[cell] for cell in stack] for stack in self._stacks]
        self._spellings = [_spellings(texts) for texts in self._texts]
        self._found: dict[str, list[int]] = {}

    def columns(self, name: str) -> list[int]:
        """The columns that fit the name best."""
        if name not in self._found:
            wanted = caption(name)
            ranked: dict[tuple[bool, int], list[int]] = {}
            for column, spellings in enumerate(self._spellings):
                fits = [
                    (distance > 1, 2 * (spelling.whole != wanted.whole) + distance)
                    for distance, spelling in spellings
                    if spelling.whole == wanted.whole or same_but_for_unit(spelling, wanted)
                ]
                if fits:
                    ranked.setdefault(min(fits), []).append(column)
            self._found[name] = ranked[min(ranked)] if ranked else []
        return self._found[name]

    def count(self, names: _Names) -> int:
        return sum(any(map(self.columns, [name] if isinstance(name, str) else name)) for name in names)

    def locate(self, name: str | int, *, many: bool) -> list[int] | Problem:
        if isinstance(name, int):
            return [name - 1]
        columns = self.columns(name)
        if not columns:
            known = f"the headers are {self.listed()}" if self.rows else "it has no header"
            return Problem(Reason.MISSING_ELEMENT, f'the table has no column "{name}"; {known}')
        if not many and len({self._stacks[column] for column in columns}) > 1:
            numbers = " and ".join(str(column + 1) for column in columns[:12])
            why = f'"{name}" fits columns {numbers} ({self.listed(columns)}); give a full header or a number'
            return Problem(Reason.AMBIGUOUS, why)
        return columns

    def unit(self, column: int) -> str | None:
        """The currency, scale or unit of area that the column's headings give."""
        if column >= self.width or not self._texts[column]:
            return None
        texts = self._texts[column]
        units = (caption(text).amount_unit for text in [" ".join(texts), *reversed(texts)])
        return next(filter(None, units), None)

    def repeat_starts(self) -> list[int]:
        """Where the same two or more headings stand again side by side, the first column of each set."""
        texts = self._texts
        if not texts or not texts[0] or texts[0] not in texts[2:]:
            return []
        step = texts.index(texts[0], 2)
        is_repeated = all(text == texts[column % step] for column, text in enumerate(texts))
        is_whole = not any(texts[len(texts) % step or step : step])  # the last set may lack the spacer
        return (
            list(range(0, len(texts), step))
            if is_repeated and is_whole and texts[1] not in ([], texts[0])
            else []
        )

    def name(self, column: int) -> str:
        return " ".join(self._texts[column]) if column < self.width else ""

    def listed(self, columns: Sequence[int] | None = None) -> str:
        names = [self.name(column)[:60] for column in (columns or range(self.width))[:30]]
        return ", ".join(f'"{name}"' for name in names if name)


def find_header(rows: Sequence[Row], names: _Names, width: int) -> range:
    """Which rows make up the header. The names that the recipe asks for help to tell."""
    candidates = [index for index, row in enumerate(rows[:_DEEPEST_START]) if not row.is_banner(width)]
    if not candidates:
        return range(0)
    start = _best_named(rows, candidates, names)
    if start is None:
        start = _first_marked(rows, candidates)
    if start is None:
        return range(0)
    stop = start + 1
    while start - 1 in candidates and stop - start < _MOST_ROWS and _groups(rows[start - 1]):
        start -= 1
    while stop < len(rows) and stop - start < _MOST_ROWS and _continues(rows[start:stop], rows[stop], names):
        stop += 1
    return range(start, stop)


def named_in(row: Row, names: _Names) -> int:
    """How many of the names stand in the row."""
    return Header([row]).count(names) if names else 0


def _best_named(rows: Sequence[Row], candidates: list[int], names: _Names) -> int | None:
    best, most = None, 0
    for index in candidates:
        count = named_in(rows[index], names)
        if count and rows[index].is_headings():
            return index
        if count > most:
            best, most = index, count
        if count == len(names):
            break
    # Under a marked header, a cell that happens to equal one name is data.
    marked = next((index for index in candidates if rows[index].is_headings()), None)
    if best is not None and marked is not None and marked < best and most < min(2, len(names) + 1):
        return None if len(rows[marked].own) > 1 else best
    return best


def _first_marked(rows: Sequence[Row], candidates: list[int]) -> int | None:
    for place, index in enumerate(candidates):
        row = rows[index]
        is_short = len(row.filled()) == 1 < max(len(other.cells) for other in rows[:_DEEPEST_START])
        if is_short and place + 1 < len(candidates) and not row.is_headings():
            continue  # a title that does not span
        if row.is_headings():
            if is_short and place + 1 < len(candidates) and rows[candidates[place + 1]].is_headings():
                continue
            return index
        is_styled = row.is_bold() and not all(other.is_bold() for other in rows[index + 1 : index + 3])
        is_called_so = row.element.matches("[class*=head i],[id*=head i]")
        return index if is_styled or is_called_so else None
    return None


def _groups(row: Row) -> bool:
    """Whether a row above the header gathers its columns into groups."""
    return row.has_wide_cell() or (row.is_headings() and len(row.filled()) > 1)


def _continues(header: Sequence[Row], row: Row, names: _Names) -> bool:
    above = header[-1]
    if row.is_banner(len(above.cells)):
        return False
    if row.group == "thead":
        return True
    subdivides = any(
        upper is not None and upper == next_upper and lower != next_lower
        for upper, next_upper, lower, next_lower in zip(
            above.cells, above.cells[1:], row.cells, row.cells[1:], strict=False
        )
    )
    hangs = any(span(cell, "rowspan") != 1 for cell in above.own)
    is_headings = row.is_headings()
    if (subdivides and (hangs or is_headings)) or (hangs and is_headings):
        return True
    # In a row of plain cells, units are told from data by the gap under the first heading.
    may_be_units = is_headings or hangs or is_blank(row.own[0])
    if may_be_units and all(_is_unit_cell(cell, is_headings) for cell in row.filled()):
        return True
    return (subdivides or is_headings) and Header([*header, row]).count(names) > Header(header).count(names)


def _is_unit_cell(cell: Element, is_heading: bool) -> bool:
    text = value_text(cell)
    return is_unit(text) and (is_heading or not (text.isalpha() and (len(text) == 1 or text.isupper())))


def _heading_text(cell: Element) -> str:
    if is_blank(cell) or len(cell.text.strip()) > 20 * LONGEST_CAPTION:
        return ""
    if text := value_text(cell, cell.select("select")):  # a filter's options name nothing
        return text[:LONGEST_CAPTION]
    icon = cell.select_one("[alt],[title]")
    return " ".join((icon.attr("alt") or icon.attr("title") or "").split()) if icon else ""


def _spellings(texts: list[str]) -> list[tuple[int, Caption]]:
    """The names that a column answers to, each with how far it is from the column's full name."""
    spellings = []
    for count in range(1, len(texts) + 1):
        for levels in combinations(range(len(texts)), count):
            distance = 0 if count == len(texts) else 1 if levels[-1] == len(texts) - 1 else 2
            name = " ".join(texts[level] for level in levels)
            spellings += [(distance, caption(one)) for one in {name, _RAISED_MARK.sub("", name)}]
            if name.startswith("#") and name[1:]:  # a header that is written as a comment
                spellings.append((distance + 1, caption(name[1:])))
    return spellings
