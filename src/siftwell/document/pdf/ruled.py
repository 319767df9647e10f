"""Tables whose cells are drawn.

Rules that touch each other make a lattice, and cells with no rule between them are merged. Many tables rule
only their frame and header, so a lattice counts only if each cell holds one value. The words of any other are
left to be read by how they line up.
"""

from bisect import bisect, bisect_left
from collections.abc import Iterator
from itertools import pairwise, product
from typing import NamedTuple

from siftwell.document.cells import Merge
from siftwell.document.pdf.lines import PrintedLine, is_number, is_whole_number, joined, lines_of
from siftwell.document.pdf.marks import PageMarks, PdfWord, RuleLine

SEVERAL_ROWS = "the row's lines may be several rows"

_NEAR = 3.5  # points
_MOST_RULES = 1000  # in one direction; a page with more has a drawing
_MOST_CELLS = 20_000  # likewise


class PageTable(NamedTuple):
    top: float
    bottom: float
    edges: list[float]  # between its columns
    rows: list[list[str]]
    merges: list[Merge]
    header: range
    has_bold_header: bool
    doubts: dict[int, str]  # by row, why it may be misread
    # The rest is evidence for page_breaks.py of a row that is cut in two.
    has_wrapped_cells: bool
    opens_with_heading: bool  # the first row under the header is bold
    full_columns: frozenset[int]  # those in which the last row's text may go on
    open_above: frozenset[int] = frozenset()  # the columns over which its first rule is not drawn
    open_below: frozenset[int] = frozenset()


def ruled_tables(page: PageMarks) -> tuple[list[PageTable], list[PdfWord]]:
    """The tables, and the words that stand outside them."""
    tables, words = [], page.words
    for across, down in sorted(_lattices(page), key=lambda rules: -len(rules[0])):
        if len({rule.at for rule in across}) * len({rule.at for rule in down}) > _MOST_CELLS:
            continue
        lattice = _Lattice(across, down)
        inside = [word for word in words if lattice.place_of(word)]
        if inside and (table := lattice.table(inside, page.sideways)):
            tables.append(table)
            words = [word for word in words if not lattice.place_of(word)]
    return tables, words


def _lattices(page: PageMarks) -> Iterator[tuple[list[RuleLine], list[RuleLine]]]:
    if max(len(page.across), len(page.down)) > _MOST_RULES:
        return
    groups: list[tuple[set[RuleLine], list[RuleLine]]] = []
    for upright in page.down:
        reached = page.across[
            bisect_left(page.across, (upright.start - _NEAR,)) : bisect(page.across, (upright.end + _NEAR,))
        ]
        across, down = (
            {rule for rule in reached if rule.start - _NEAR <= upright.at <= rule.end + _NEAR},
            [upright],
        )
        for group in [group for group in groups if not group[0].isdisjoint(across)]:
            groups.remove(group)
            across |= group[0]
            down += group[1]
        if across:
            groups.append((across, down))
    yield from ((sorted(across), down) for across, down in groups)


def _levels(rules: list[RuleLine], crossing: list[RuleLine]) -> list[float]:
    """The positions of the rules, and for a table with no frame also the ends of the crossing rules."""
    levels = sorted({rule.at for rule in rules})
    first, last = min(rule.start for rule in crossing), max(rule.end for rule in crossing)
    return [first] * (first < levels[0] - 2 * _NEAR) + levels + [last] * (last > levels[-1] + 2 * _NEAR)


class _Lattice:
    def __init__(self, across: list[RuleLine], down: list[RuleLine]) -> None:
        self._xs, self._ys = _levels(down, across), _levels(across, down)
        self._walls = _covered(down, self._xs, self._ys)
        self._floors = _covered(across, self._ys, self._xs)

    def place_of(self, word: PdfWord) -> tuple[int, int] | None:
        # By its first letter, since a long word may run over the rule.
        column = bisect(self._xs, min(word.left + word.size / 2, (word.left + word.right) / 2)) - 1
        row = bisect(self._ys, (word.top + word.bottom) / 2) - 1
        return (row, column) if 0 <= row < len(self._ys) - 1 and 0 <= column < len(self._xs) - 1 else None

    def table(self, words: list[PdfWord], sideways: list[PdfWord]) -> PageTable | None:
        if len(self._xs) < 3:
            return None
        placed: dict[tuple[int, int], list[PdfWord]] = {}
        for word in words:
            placed.setdefault(self.place_of(word) or (0, 0), []).append(word)
        cells = self._cells(placed)
        lines = {
            cell: lines_of([word for place in _places(cell) for word in placed.get(place, ())])
            for cell in dict.fromkeys(cells.values())
        }
        by_row: dict[int, list[list[PrintedLine]]] = {}
        for cell, inside in lines.items():
            if inside:
                by_row.setdefault(cell.top, []).append(inside)
        if _hides_columns(lines) or _hides_rows(by_row):
            return None
        texts = {cell: joined([line.text for line in inside]) for cell, inside in lines.items()}
        for word in sideways:
            if place := self.place_of(word):
                texts[cells[place]] = f"{texts[cells[place]]} {word.text}".strip()
        rows = [[""] * (len(self._xs) - 1) for _ in self._ys[1:]]
        for cell, text in texts.items():
            rows[cell.top][cell.left] = text
        merges = [cell for cell in texts if (cell.top, cell.left) != (cell.bottom, cell.right)]
        first = [line for cell, inside in lines.items() if cell.top == 0 for line in inside]
        rest = [line for cell, inside in lines.items() if cell.top == len(rows) // 2 for line in inside]
        is_bold = (
            len(first) > 1 and all(line.is_bold for line in first) and not all(line.is_bold for line in rest)
        )
        is_header = is_bold and not any(cell.top == 0 for cell in merges)
        opening = [line for cell, inside in lines.items() if cell.top == is_header for line in inside]
        last = {cell.left: inside for cell, inside in lines.items() if inside and cell.top == len(rows) - 1}
        tallest = max(map(len, last.values()), default=0)
        return PageTable(
            self._ys[0],
            self._ys[-1],
            self._xs[1:-1],
            rows,
            merges,
            range(is_header),
            is_bold,
            {row: SEVERAL_ROWS for row, cells in by_row.items() if _is_stacked(cells)},
            has_wrapped_cells=any(len(inside) > 1 for inside in lines.values()),
            opens_with_heading=all(line.is_bold for line in opening)
            or any(one.top == is_header for one in merges),
            full_columns=frozenset(column for column, inside in last.items() if len(inside) == tallest),
            open_above=self._open_columns(0),
            open_below=self._open_columns(len(rows)),
        )

    def _open_columns(self, level: int) -> frozenset[int]:
        return frozenset(column for column in range(len(self._xs) - 1) if (level, column) not in self._floors)

    def _cells(self, placed: dict[tuple[int, int], list[PdfWord]]) -> dict[tuple[int, int], Merge]:
        cells: dict[tuple[int, int], Merge] = {}
        height, width = len(self._ys) - 1, len(self._xs) - 1
        for top in range(height):
            for left in range(width):
                if (top, left) in cells:
                    continue
                right = left
                while (
                    right + 1 < width
                    and (right + 1, top) not in self._walls
                    and (top, right + 1) not in cells
                ):
                    if self._are_apart(placed, top, left, right):
                        break
                    right += 1
                bottom = top
                while bottom + 1 < height and all(
                    (bottom + 1, at) not in self._floors for at in range(left, right + 1)
                ):
                    bottom += 1
                whole = Merge(top, left, bottom, right)
                parts = [Merge(row, left, row, right) for row in range(top, bottom + 1)]
                for cell in parts if _is_list(placed, whole) else [whole]:
                    cells.update(dict.fromkeys(_places(cell), cell))
        return cells

    @staticmethod
    def _are_apart(placed: dict[tuple[int, int], list[PdfWord]], row: int, left: int, right: int) -> bool:
        """Whether a wide gap parts two cells with no rule between them, as where only the header is ruled."""
        before = [word for column in range(left, right + 1) for word in placed.get((row, column), ())]
        after = placed.get((row, right + 1))
        return (
            bool(before and after)
            and min(word.left for word in after or ()) - max(word.right for word in before) > before[0].size
        )


def _places(cell: Merge) -> Iterator[tuple[int, int]]:
    return (
        (row, column)
        for row in range(cell.top, cell.bottom + 1)
        for column in range(cell.left, cell.right + 1)
    )


def _is_list(placed: dict[tuple[int, int], list[PdfWord]], cell: Merge) -> bool:
    """Whether a tall cell only lacks its rules: its rows have lines that are level with the next cell's."""
    rows = range(cell.top, cell.bottom + 1)

    def is_level(row: int) -> bool:
        pairs = product(placed.get((row, cell.left), ()), placed.get((row, cell.right + 1), ()))
        return any(abs(one.bottom - other.bottom) < 1 for one, other in pairs)

    return len(rows) > 3 and sum(map(is_level, rows)) >= 0.8 * len(rows)


def _covered(rules: list[RuleLine], levels: list[float], crossing: list[float]) -> set[tuple[int, int]]:
    """Where rules are drawn: pairs of a level's index and the index of a stretch along it."""
    middles = [(start + end) / 2 for start, end in pairwise(crossing)]
    return {
        (bisect_left(levels, rule.at), stretch)
        for rule in rules
        for stretch in range(bisect(middles, rule.start), bisect(middles, rule.end))
    }


def _hides_columns(lines: dict[Merge, list[PrintedLine]]) -> bool:
    """Whether most lines of some column, or of the whole, have values side by side."""
    by_column: dict[int, list[bool]] = {}
    for cell, inside in lines.items():
        by_column.setdefault(cell.left, []).extend(
            len(line.runs) > 1 and len(line.runs[0].text) > 1 for line in inside
        )
    return any(sum(parted) > 2 and sum(parted) > 0.6 * len(parted) for parted in by_column.values())


def _is_stacked(cells: list[list[PrintedLine]]) -> bool:
    """Whether each cell of a row has several lines, with numbers under numbers or a gap across them."""
    several = sum(sum(is_whole_number(line.text) for line in inside) > 1 for inside in cells)
    resumed = (
        {
            round(line.top / line.size)
            for above, line in pairwise(inside)
            if line.top - above.bottom > line.size / 2
        }
        for inside in cells
    )
    is_gapped = len(cells) > 1 and bool(set.intersection(*resumed))
    return min(map(len, cells)) > 1 and (several * 2 >= len(cells) or is_gapped)


def _hides_rows(by_row: dict[int, list[list[PrintedLine]]]) -> bool:
    """Whether the cells of some row have many lines that are level with each other, as records are."""
    for row, cells in by_row.items():
        tall = [inside for inside in cells if len(inside) > 1]
        if len(tall) < 2 or len(tall) * 2 <= len(cells):
            continue
        numbers = max(sum(is_number(line.text) for line in inside) for inside in tall)
        is_only_body = len(by_row) <= 3 and (row > 0 or len(by_row) == 1)
        if numbers > 2 or (is_only_body and (numbers > 1 or min(map(len, tall)) > 4)):
            return True
    return False
