"""Which lines belong to one row, by the order in which their text was drawn.

Most programs draw a table cell by cell, so a wrapped cell is finished before its neighbour starts:

    1 Teapot with    3 14.00
    2 a lid
    4 Jug            5  4.50

The pen goes back up from 2 to 3, which ties the first two lines. It goes back left from 3 to 4, which shows
how far apart rows stand. Where that is further than from 1 to 2, such a short step ties its lines too.
So does any step straight down in a later cell, as no row starts there.
A page that is drawn column by column goes back up over many records, and that ties nothing.
"""

import math
from itertools import pairwise
from statistics import median
from typing import NamedTuple

from siftwell.document.pdf.lines import PrintedLine, TextRun, is_whole_number
from siftwell.document.pdf.marks import PdfWord

_CLOSER = 0.9  # of the step between rows
_USUAL_STEP, _WIDEST_STEP = 1.3, 1.6  # between the lines of one cell, in letter heights
_MOST_LINES = 60  # in one row


class _DrawnRun(NamedTuple):
    line: int
    run: TextRun


def note_ties(lines: list[PrintedLine]) -> None:
    """Set `is_tied` on each line that is in the same row as the line above it."""
    drawn = [_DrawnRun(at, run) for at, line in enumerate(lines) for run in line.runs]
    drawn.sort(key=lambda one: one.run.words[0].order)
    rises, row_steps, descents = set(), [], []
    is_first_cell = True
    for one, following in pairwise(drawn):
        if following.line > one.line and _overlap(one.run, following.run):
            is_column = is_whole_number(one.run.text) and is_whole_number(following.run.text)
            if _look_alike(one.run.words[-1], following.run.words[0]) and not is_column:
                descents.append((one.line, following.line, is_first_cell))
            continue
        is_first_cell = following.run.left <= one.run.left
        if following.line < one.line and not is_first_cell:
            rises.add((following.line, one.line))
        elif following.line > one.line and is_first_cell:
            row_steps.append(max(_step(lines, at, at + 1) for at in range(one.line, following.line)))
    rows = [(top, bottom) for top, bottom in rises if not _holds_records(lines, top, bottom)]
    if len(rows) < len(rises) / 2:
        return
    apart = 0 if not rows else _CLOSER * median(row_steps) if row_steps else math.inf
    close = [
        (top, end)
        for top, end, may_start_row in descents
        if _step(lines, top, end) < min(apart, _WIDEST_STEP * lines[end].size)
        or (not may_start_row and _step(lines, top, end) < _USUAL_STEP * lines[end].size)
    ]
    for top, bottom in rows + close:
        for line in lines[top + 1 : bottom + 1]:
            line.is_tied = not line.is_under_rule


def _step(lines: list[PrintedLine], upper: int, lower: int) -> float:
    return lines[lower].bottom - lines[upper].bottom


def _overlap(one: TextRun, other: TextRun) -> bool:
    return one.left < other.right and other.left < one.right


def _look_alike(one: PdfWord, other: PdfWord) -> bool:
    return one.is_bold == other.is_bold and abs(one.size - other.size) < 0.4 * max(one.size, other.size)


def _holds_records(lines: list[PrintedLine], top: int, bottom: int) -> bool:
    """Whether the lines are several rows: they are most of the table, or have numbers under numbers."""
    if bottom - top > _MOST_LINES:
        return True
    full = [line for line in lines[top : bottom + 1] if len(line.runs) > 1]
    if len(full) > 2 and len(full) > 0.7 * sum(len(line.runs) > 1 for line in lines):
        return True
    numbers = ([run for run in line.runs if is_whole_number(run.text)] for line in full)
    return any(_overlap(one, other) for above, below in pairwise(numbers) for one in above for other in below)
