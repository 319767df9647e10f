"""The lines of a table that has no rules, as its header and its rows.

Where rules or wider gaps part the records, the lines between two of them are one row. Elsewhere, a line with
a value in a column of numbers starts a row, and any other is the rest of a wrapped cell only on evidence: it
stands closer to that row than rows do to each other, or its first word could not have fitted on the line
above. Otherwise it is a row of its own, such as a heading. Lines that the order of drawing ties together
(see ties.py) are never parted.
"""

import math
import re
from collections.abc import Sequence
from itertools import pairwise, product
from statistics import median

from siftwell.document.cells import Merge
from siftwell.document.pdf.columns import PlacedRun, TextColumns
from siftwell.document.pdf.lines import UNFINISHED, PrintedLine, is_number, is_whole_number, joined
from siftwell.document.pdf.ruled import SEVERAL_ROWS, PageTable

_YEAR = re.compile(r"(19|20)\d\d\b.{0,6}")
_MOST_HEADER_LINES = 8


class AlignedTable:
    def __init__(
        self, lines: Sequence[PrintedLine], columns: TextColumns, *, may_continue: bool = False
    ) -> None:
        """With `may_continue`, the columns are those of the page before, so a header needs more evidence."""
        self._lines, self._columns = lines, columns
        self._placed = [columns.place(line) for line in lines]
        self._cells = [[""] * len(columns) for _ in lines]
        self._ends = [right for _, right in columns.cores]  # how far the text of each column reaches
        for cells, placed in zip(self._cells, self._placed, strict=True):
            for run, first, last in placed:
                cells[first] = f"{cells[first]} {run.text}".strip()
                if first == last:
                    self._ends[first] = max(self._ends[first], run.right)
        self._full = [at for at, placed in enumerate(self._placed) if len(placed) > 1]
        lower = [self._cells[at] for at in self._full[min(3, len(self._full) // 2) :]]
        self._numbers = [
            column
            for column, texts in enumerate(zip(*lower, strict=True))
            if sum(map(is_number, texts)) * 2 > sum(map(bool, texts))
        ]
        self.header = self._header(may_continue)

    def table(self) -> PageTable:
        rows: list[list[str]] = []
        merges: list[Merge] = []
        doubts: dict[int, str] = {}
        for at in self.header:
            self._widen_groups(at)
        body = self._body()
        for group in [[at] for at in range(self.header.stop)] + body:
            placed = self._placed[group[0]]
            at, line = group[0], self._lines[group[0]]
            is_lone = len(group) == len(placed) == 1
            if at >= self.header.stop and (
                is_lone or (at and line.top - self._lines[at - 1].bottom > line.size)
            ):
                rows.append([""] * len(self._columns))  # it stands apart, as after a blank row in a sheet
            if at < self.header.stop or is_lone:
                starts = [one.first for one in placed]
                merges += [
                    Merge(len(rows), first, len(rows), last)
                    for _, first, last in placed
                    if first < last and not any(first < start <= last for start in starts)
                ]
            if at >= self.header.stop and self._holds_several(group):
                doubts[len(rows)] = SEVERAL_ROWS
            elif at >= self.header.stop and any(map(self._is_crowded, group)):
                doubts[len(rows)] = "two numbers stand side by side in one cell, so a column may be lost"
            rows.append([joined(texts) for texts in zip(*(self._cells[at] for at in group), strict=True)])
        is_bold = (
            bool(self.header)
            and self._lines[self.header[-1]].is_bold
            and not self._lines[self._full[-1]].is_bold
        )
        return PageTable(
            self._lines[0].top,
            self._lines[-1].bottom,
            self._columns.edges,
            rows,
            merges,
            self.header,
            is_bold,
            doubts,
            has_wrapped_cells=any(len(group) > 1 for group in body),
            opens_with_heading=bool(body) and self._lines[body[0][0]].is_bold,
            full_columns=self._full_columns(body[-1]) if body else frozenset(),
        )

    def _holds_several(self, row: list[int]) -> bool:
        """Whether some column of numbers has several there, and nothing shows that they are one cell."""
        if not self._numbers or all(self._lines[at].is_tied for at in row[1:]):
            return False
        return any(
            sum(is_whole_number(self._cells[at][column]) for at in row) > 1 for column in self._numbers
        )

    def _is_crowded(self, at: int) -> bool:
        columns = [one.first for one in self._placed[at] if is_whole_number(one.run.text)]
        return len(set(columns)) < len(columns)

    def _full_columns(self, row: list[int]) -> frozenset[int]:
        """The columns whose text on the row's last line reaches far enough to have wrapped."""
        lasts = (
            one for at in row if self._lines[row[-1]].top < self._lines[at].bottom for one in self._placed[at]
        )
        return frozenset(
            first
            for run, first, _ in lasts
            if self._ends[first] - run.right < max(4 * run.words[0].size, (run.right - run.left) / 2)
        )

    def _widen_groups(self, at: int) -> None:
        """Stretch each short heading of the line over the columns that it is centred on."""
        below = [
            one
            for placed in self._placed[at + 1 : self.header.stop]
            for one in placed
            if one.first == one.last
        ]
        placed, cells = self._placed[at], self._cells[at]
        for number, (run, first, last) in enumerate(placed):
            low = placed[number - 1].last + 1 if number else 0
            high = placed[number + 1].first if number + 1 < len(placed) else len(cells)

            def miss(span: tuple[int, int], middle: float = (run.left + run.right) / 2) -> float:
                under = [one for one in below if span[0] <= one.first <= span[1]]
                if len({one.first for one in under}) <= span[1] - span[0]:
                    return math.inf  # some column has no heading of its own
                return abs(
                    (min(one.run.left for one in under) + max(one.run.right for one in under)) / 2 - middle
                )

            spans = product(range(max(low, first - 5), first + 1), range(last, min(high, last + 6)))
            best, size = min(spans, key=miss, default=(first, last)), self._lines[at].size
            is_flush = any(
                min(abs(one.run.left - run.left), abs(one.run.right - run.right)) < 1 for one in below
            )
            if miss(best) < 0.6 * size and miss((first, last)) > size and not is_flush:
                cells[first], cells[best[0]] = "", cells[first]
                placed[number] = PlacedRun(run, *best)

    def _is_data(self, at: int) -> bool:
        """Whether the line has values in the columns of numbers. Years over other numbers are headings."""
        numbers = [column for column in self._numbers if is_number(self._cells[at][column])]
        last = self._cells[self._full[-1]]
        is_years = all(
            _YEAR.fullmatch(self._cells[at][column]) and not _YEAR.fullmatch(last[column])
            for column in numbers
        )
        return len(self._placed[at]) > 1 and not is_years

    def _header(self, may_continue: bool) -> range:
        lines, full = self._lines, self._full
        if len(full) < 2:
            return range(0)
        is_body_bold = lines[full[len(full) // 2]].is_bold and lines[full[-1]].is_bold
        body = next((at for at in full if self._is_data(at)), None) if self._numbers else None
        while body and lines[body].is_tied:
            body -= 1
        above = (
            [at for at in full if at < body]
            if body is not None
            else [at for at in full[:4] if lines[at].is_bold and not is_body_bold]
        )
        if not above:
            return range(0)
        most = max(len(self._placed[at]) for at in above)
        main = next(at for at in above if len(self._placed[at]) > 0.7 * most)
        headings = {self._cells[main][column] for column in self._numbers} - {""}
        if may_continue and len(headings) < 2 and (is_body_bold or not lines[main].is_bold):
            return range(0)
        start, stop = main, main + 1
        limit = len(lines) - 1 if body is None else body
        while (
            stop < limit and stop - main < _MOST_HEADER_LINES - 1 and self._goes_on(stop, limit, is_body_bold)
        ):
            stop += 1
        while start and stop - start < _MOST_HEADER_LINES and self._stands_on(start - 1):
            start -= 1
        return range(start, stop)

    def _goes_on(self, at: int, body: int, is_body_bold: bool) -> bool:
        """Whether a line under the header is more of it, and not a heading or a row with no number."""
        line, before, first = self._lines[at], self._lines[at - 1], self._cells[at][0]
        if line.is_tied:
            return True
        if (
            line.top - before.bottom > line.size
            or (line.is_under_rule and first)
            or line.is_bold != before.is_bold
        ):
            return False
        if not first or not first[0].isupper() or line.top < before.bottom - 1:
            return bool(self._numbers) or line.is_bold
        is_closed = any(one.is_under_rule for one in self._lines[at + 1 : body + 1][:3])
        is_ruled = sum(one.is_under_rule for one in self._lines) * 2 > len(self._lines)
        return (is_closed and is_ruled) or (
            len(self._placed[at]) > 1 and (is_closed or (line.is_bold and not is_body_bold))
        )

    def _stands_on(self, at: int) -> bool:
        """Whether a line above the header is more of it, and not a title."""
        line, below, placed = self._lines[at], self._lines[at + 1], self._placed[at]
        if below.is_tied:
            return True
        if below.top - line.bottom > line.size or abs(line.size - below.size) > 0.2 * line.size:
            return False
        return placed[0].first > 0 or (
            placed[0].last == 0
            and not below.is_under_rule
            and (len(placed) > 1 or line.bottom > below.top + 1)
        )

    def _body(self) -> list[list[int]]:
        """The lines of each row."""
        lines, body = self._lines, range(self.header.stop, len(self._lines))
        anchors = [at for at in body if self._is_anchor(at)]
        spans = [range(one + 1, other + 1) for one, other in pairwise(anchors)]
        steps = [max(lines[at].bottom - lines[at - 1].bottom for at in span) for span in spans]
        pitch = median(steps) if steps else 0
        starts, partings = set(anchors), self._partings(body)
        groups: list[list[int]] = []
        for at in body:
            if groups and lines[at].is_tied:
                groups[-1].append(at)
            elif not groups or lines[at].is_under_rule or self._is_at_heading(groups[-1], at):
                groups.append([at])
            elif partings:
                is_heading = (
                    lines[at].words[0].is_bold != lines[at - 1].words[0].is_bold
                    and len(self._placed[at - 1]) == 1 == len(groups[-1])
                    and lines[at].top > lines[at - 1].bottom
                )
                if at in partings or is_heading or self._repeats(at, groups[-1]):
                    groups.append([at])
                else:
                    groups[-1].append(at)
            elif self._joins(at, groups[-1], starts, pitch):
                groups[-1].append(at)
            else:
                groups.append([at])
        return [row for group in groups for row in self._records_in(group)]

    def _is_at_heading(self, row: list[int], at: int) -> bool:
        """Whether the row or the line is a heading: it spans, or stands further left than the records."""
        if self._is_banner(at) or self._is_banner(at - 1):
            return True
        upper, lower = self._placed[row[0]][0], self._placed[at][0]
        left, right = lower.run.left - upper.run.left, lower.run.right - upper.run.right
        if upper.first or lower.first or min(abs(left), abs(right), abs(left + right)) < 2:
            return False  # they are flush or centred, as the lines of a cell are
        if left < 0:
            return len(self._placed[at]) == 1 and not lower.run.text[0].islower()
        stays = at + 1 < len(self._lines) and self._placed[at + 1][0].run.left > lower.run.left - 1
        is_lone = len(row) == len(self._placed[row[0]]) == 1
        return is_lone and stays and lower.run.text[0].isupper() and self._is_anchor(at + 1)

    def _records_in(self, row: list[int]) -> list[list[int]]:
        """Part lines that hold several records, if each part fills the same columns as the whole."""
        if len(row) == 1 or not self._holds_several(row):
            return [row]
        starts = [row[0], *(at for at in row[1:] if not self._lines[at].is_tied), row[-1] + 1]
        parts = [list(range(*ends)) for ends in pairwise(starts)]
        filled = {frozenset(one.first for at in part for one in self._placed[at]) for part in parts}
        return parts if len(filled) == 1 else [row]

    def _partings(self, body: range) -> set[int]:
        """The lines that start a row, by a rule or a wider gap above. Empty if those only part groups."""
        lines = self._lines
        gaps = {at: (lines[at].top - lines[at - 1].bottom) / lines[at].size for at in body[1:]}
        closest = min([0.35, *(gap for gap in gaps.values() if gap > -0.1)])
        partings = {at for at, gap in gaps.items() if lines[at].is_under_rule or gap > closest + 0.25}
        records = sum(
            self._repeats(at, [at - 1]) for at in gaps if at not in partings and not lines[at].is_tied
        )
        return partings if len(partings) > 1 and records * 3 <= len(partings) else set()

    def _repeats(self, at: int, group: list[int]) -> bool:
        """Whether it is a record like the line above. The rest of a record would fill few columns."""
        cells = self._cells[at]
        above = [column for column in range(len(cells)) if any(self._cells[one][column] for one in group)]
        both = [column for column in above if cells[column]]
        numbers = [column for column in above if column in self._numbers]
        if len(above) < 2 or all(cells[column][0].islower() or cells[column][0] == "(" for column in both):
            return False
        if not numbers:
            return len(both) == len(above) == len(cells) and not self._wraps(at)
        again = [
            column
            for column in numbers
            if cells[column][:1] not in ("", "(") and not self._cells[at - 1][column][1:].endswith(UNFINISHED)
        ]
        return len(again) * 2 > len(numbers) and len(both) * 2 >= len(above)

    def _is_banner(self, at: int) -> bool:
        placed = self._placed[at]
        return len(placed) == 1 and placed[0].first < placed[0].last

    def _is_anchor(self, at: int) -> bool:
        """Whether the line can start a row: it has a number or, in a table with none, a first cell."""
        cells, is_several = self._cells[at], len(self._placed[at]) > 1
        if not self._numbers:
            return is_several and bool(cells[0])
        filled = [cells[column] for column in self._numbers if cells[column]]
        return any(map(is_number, filled)) or (is_several and len(filled) * 2 > len(self._numbers))

    def _joins(self, at: int, group: list[int], anchors: set[int], pitch: float) -> bool:
        line, before = self._lines[at], self._lines[at - 1]
        step = line.bottom - before.bottom
        has_anchor = not anchors.isdisjoint(group)
        if step > 2 * line.size:
            return False
        if step < 0.75 * line.size:  # a value that is centred beside two lines
            return True
        if has_anchor and at in anchors:
            return False
        if line.is_bold != before.is_bold and step > 0.88 * pitch:
            return False
        is_lone = (
            len(self._placed[at]) == 1
            and (column := self._placed[at][0].first)
            and self._cells[at - 1][column]
        )
        if is_lone and has_anchor and step < 1.3 * line.size:  # no record or heading starts in a later column
            return True
        if step < 0.88 * pitch:
            return not (before.is_bold and not has_anchor and not line.is_bold)
        return step < 1.1 * (pitch or 1.3 * line.size) and self._wraps(at)

    def _wraps(self, at: int) -> bool:
        """Whether each text that has one right above it reads as the rest of that."""
        above = {one.first: one.run for one in self._placed[at - 1]}
        pairs = [(above[one.first], one.run, one.first) for one in self._placed[at] if one.first in above]
        return bool(pairs) and all(
            (lower.text[0].islower() and not upper.text[0].islower())
            or upper.text.endswith(UNFINISHED)
            or (len(upper.words) > 2 and upper.right + lower.words[0].right - lower.left > self._ends[column])
            for upper, lower, column in pairs
        )
