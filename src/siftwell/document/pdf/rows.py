"""The lines of a table that has no rules, as its header and its rows.

A line with a value in a column of numbers starts a row. Any other line is the rest of a wrapped cell only on
evidence: it shares a band between two rules with that row, it stands closer to it than rows do to each other,
or its first word could not have fitted on the line above. Otherwise it is a row of its own, such as a
heading.
"""

import re
from collections.abc import Sequence
from itertools import pairwise
from statistics import median

from siftwell.document.cells import Merge
from siftwell.document.pdf.columns import TextColumns
from siftwell.document.pdf.lines import TextLine, is_number, joined
from siftwell.document.pdf.ruled import PageTable

_YEAR = re.compile(r"(19|20)\d\d\b.{0,6}")
_MOST_HEADER_LINES = 6


class AlignedTable:
    def __init__(
        self, lines: Sequence[TextLine], columns: TextColumns, *, may_continue: bool = False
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
        groups = [[at] for at in range(self.header.stop)] + self._body()
        for group in groups:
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
            rows.append([joined(texts) for texts in zip(*(self._cells[at] for at in group), strict=True)])
        return PageTable(
            self._lines[0].top, self._lines[-1].bottom, self._columns.edges, rows, merges, self.header
        )

    def _has_number(self, at: int) -> bool:
        return any(is_number(self._cells[at][column]) for column in self._numbers)

    def _is_data(self, at: int) -> bool:
        """Years over other numbers are headings."""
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
        above = (
            [at for at in full if at < body]
            if body is not None
            else [at for at in full[:4] if lines[at].is_bold and not is_body_bold]
        )
        if not above:
            return range(0)
        most = max(len(self._placed[at]) for at in above)
        main = next(at for at in above if len(self._placed[at]) == most)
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
        ruled = [any(lines[at].is_under_rule for at in span) for span in spans]
        # In a table of words a wrapped line may look like a row, so there a third is enough.
        is_banded = sum(ruled) > 1 and sum(ruled) >= (0.8 if self._numbers else 0.4) * len(ruled)
        steps = [max(lines[at].bottom - lines[at - 1].bottom for at in span) for span in spans]
        pitch = median(steps) if steps else 0
        starts = set(anchors)
        groups: list[list[int]] = []
        for at in body:
            if groups and self._joins(at, groups[-1], starts, pitch, is_banded):
                groups[-1].append(at)
            else:
                groups.append([at])
        return groups

    def _is_anchor(self, at: int) -> bool:
        if self._numbers:
            return (
                self._has_number(at)
                or sum(bool(self._cells[at][column]) for column in self._numbers) * 2
                > len(self._numbers)
                > 0
                < len(self._placed[at]) - 1
            )
        return bool(self._cells[at][0]) and len(self._placed[at]) > 1

    def _joins(self, at: int, group: list[int], anchors: set[int], pitch: float, is_banded: bool) -> bool:
        line, before = self._lines[at], self._lines[at - 1]
        step = line.bottom - before.bottom
        has_anchor = not anchors.isdisjoint(group)
        if (
            line.is_under_rule
            or step > 2 * line.size
            or any(
                one.first < one.last
                for row in (at - 1, at)
                for one in self._placed[row]
                if len(self._placed[row]) == 1
            )
        ):
            return False
        if is_banded:
            return not (
                has_anchor
                and at in anchors
                and self._numbers
                and all(self._cells[at][column] for column in (0, *self._numbers))
            )
        if step < 0.75 * line.size:  # a value that is centred beside two lines
            return True
        if has_anchor and at in anchors:
            return False
        if line.is_bold != before.is_bold and (before.is_bold or line.is_bold) and step > 0.88 * pitch:
            return False
        if step < 0.88 * pitch:
            return not (before.is_bold and not has_anchor and not line.is_bold)
        return step < 1.1 * (pitch or 1.3 * line.size) and self._wraps(at)

    def _wraps(self, at: int) -> bool:
        """Whether each text that has one right above it reads as the rest of that."""
        above = {one.first: one.run for one in self._placed[at - 1]}
        pairs = [(above[one.first], one.run, one.first) for one in self._placed[at] if one.first in above]
        return bool(pairs) and all(
            (lower.text[0].islower() and not upper.text[0].islower())
            or upper.text.endswith((",", "-", "/", "&"))
            or (len(upper.words) > 2 and upper.right + lower.words[0].right - lower.left > self._ends[column])
            for upper, lower, column in pairs
        )
