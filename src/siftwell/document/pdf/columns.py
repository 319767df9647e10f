"""The columns of a table that has no rules, from how its text lines up.

Count, at each point across the page, the lines that have text there. A column is a hill in that count, and
the valley between two hills need not be empty, so a heading may span it:

    Prices of the week            1111111111111111110
    Jug      4.50   12            3333000004444100330
    Teapot  14.00    3            ^ column ^      ^
"""

from bisect import bisect
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from siftwell.document.pdf.lines import PrintedLine, TextRun


class PlacedRun(NamedTuple):
    run: TextRun
    first: int  # column
    last: int


class TextColumns:
    def __init__(self, lines: Sequence[PrintedLine]) -> None:
        lines = [line for line in lines if len(line.runs) > 1 or line.is_tied]
        self.cores: list[tuple[float, float]] = []  # where most of each column's text stands
        self.edges: list[float] = []
        self._find_hills(lines)
        self._join_strays(lines)

    def __len__(self) -> int:
        return len(self.cores)

    def place(self, line: PrintedLine) -> list[PlacedRun]:
        """A run that lies over several columns is cut where its words line up with them."""
        placed = []
        for run in line.runs:
            first, last = self._reach(run)
            pieces = self._cut(run, first, last) if first < last and len(run.words) > 1 else [run]
            placed += [PlacedRun(piece, *self._reach(piece)) for piece in pieces]
        return placed

    def fit(self, lines: Sequence[PrintedLine]) -> bool:
        """Whether nearly all the lines with several runs have each run in a column of its own."""
        placed = [self.place(line) for line in lines if len(line.runs) > 1]
        tidy = sum(len({one.first for one in line if one.first == one.last}) == len(line) for line in placed)
        return tidy >= 0.75 * len(placed)

    def _reach(self, run: TextRun) -> tuple[int, int]:
        under = [at for at, (left, right) in enumerate(self.cores) if run.left < right and left < run.right]
        if under:
            return under[0], under[-1]
        nearest = bisect(self.edges, (run.left + run.right) / 2)
        return nearest, nearest

    def _cut(self, run: TextRun, first: int, last: int) -> list[TextRun]:
        groups = [[run.words[0]]]
        gutters = list(pairwise(self.cores[first : last + 1]))
        for before, word in pairwise(run.words):
            gap = word.left - before.right
            if any(
                abs(word.left - left) < 0.5
                or (before.right < left and word.left > end and gap > 0.4 * word.size)
                for (_, end), (left, _) in gutters
            ):
                groups.append([])
            groups[-1].append(word)
        return list(map(TextRun, groups))

    def _find_hills(self, lines: Sequence[PrintedLine]) -> None:
        steps: Counter[float] = Counter()
        for run in (run for line in lines for run in line.runs):
            steps[run.left] += 1
            steps[max(run.right, run.left + 0.1)] -= 1
        hill: list[tuple[float, float, int]] = []  # stretches, each with its count
        count = peak = valley = 0
        for start, end in pairwise(sorted(steps)):
            count += steps[start]
            if hill and count and hill[valley][2] * 3 <= min(peak, count):
                self.edges.append((hill[valley][0] + hill[valley][1]) / 2)
                self._add_core(hill[:valley])
                hill, peak = hill[valley + 1 :], 0
            hill.append((start, end, count))
            if count >= peak or count <= hill[valley][2]:
                valley = len(hill) - 1
            peak = max(peak, count)
        self._add_core(hill)

    def _add_core(self, hill: list[tuple[float, float, int]]) -> None:
        peak = max((count for _, _, count in hill), default=0)
        high = [(start, end) for start, end, count in hill if count * 2 > peak] or [(0, 0)]
        self.cores.append((high[0][0], high[-1][1]))

    def _join_strays(self, lines: Sequence[PrintedLine]) -> None:
        """Join a centred heading that makes a hill of its own to the column of short values beside it."""
        filled: list[set[int]] = [set() for _ in self.cores]
        spanned: list[set[int]] = [set() for _ in self.cores]  # by a run that is in other columns too
        for number, line in enumerate(lines):
            for run in line.runs:
                first, last = self._reach(run)
                for column in range(first, last + 1):
                    filled[column].add(number)
                    if first < last:
                        spanned[column].add(number)
        for column in reversed(range(len(self.cores))):
            own = filled[column]
            if not own or max(own) > 3 or len(own) * 2 > len(lines):
                continue
            unheaded = [
                at
                for at in (column - 1, column + 1)
                if 0 <= at < len(filled)
                and min(filled[at] - (spanned[at] & spanned[column]), default=0) > max(own)
            ]
            if unheaded:
                middle = sum(self.cores[column]) / 2
                other = min(unheaded, key=lambda at: min(abs(end - middle) for end in self.cores[at]))
                filled[other] |= own
                del self.cores[column], filled[column], spanned[column], self.edges[min(column, other)]
