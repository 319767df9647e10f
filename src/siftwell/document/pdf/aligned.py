"""Finding the tables among a page's lines, where no rules mark them out.

The lines are cut into blocks at wide gaps and at lines of prose. A block then joins the one above it if the
two have the same columns and it has no header of its own, so a table goes on under a section's heading.
"""

import re
from bisect import bisect
from collections.abc import Iterator, Sequence
from itertools import pairwise
from statistics import median

from siftwell.document.pdf.columns import TextColumns
from siftwell.document.pdf.lines import PrintedLine
from siftwell.document.pdf.marks import RuleLine
from siftwell.document.pdf.rows import AlignedTable
from siftwell.document.pdf.ruled import PageTable
from siftwell.document.pdf.ties import note_ties

_MOST_BETWEEN = 3  # lines of headings between two parts of one table
_LEAST_CLOSE_LINES = 5
_TYPED_RULE = re.compile(r"(?=.*?[-=]{4})[-=+ ]++")


def aligned_tables(
    lines: list[PrintedLine], across: list[RuleLine], earlier: TextColumns | None
) -> list[tuple[PageTable, TextColumns]]:
    """A page's unruled tables. `earlier` has the columns of the one that closed the page before."""
    _note_rules(lines, across)
    lines = _without_typed_rules(lines)
    note_ties(lines)
    parts: list[range] = []
    for block in _blocks(lines):
        if parts and block.start - parts[-1].stop <= _MOST_BETWEEN and _goes_on(lines, parts[-1], block):
            parts[-1] = range(parts[-1].start, block.stop)
        else:
            parts.append(block)
    tables = []
    for part in parts:
        own = lines[part.start : part.stop]
        _part_close_columns([line for line in own if len(line.runs) > 1])
        columns = TextColumns(own)
        # A short last page may have nothing in some column.
        is_continued = earlier is not None and len(earlier) >= len(columns) and earlier.fit(own)
        if earlier and is_continued and not (table := AlignedTable(own, earlier, may_continue=True)).header:
            tables.append((table.table(), earlier))
        elif len(columns) > 1:
            tables.append((AlignedTable(own, columns).table(), columns))
        if len(own) > 1:
            earlier = None
    return tables


def _note_rules(lines: list[PrintedLine], across: list[RuleLine]) -> None:
    for above, line in pairwise(lines):
        between = across[
            bisect(across, (above.bottom - above.size / 2,)) : bisect(across, (line.top + line.size / 2,))
        ]
        left, right = (
            min(above.words[0].left, line.words[0].left),
            max(above.words[-1].right, line.words[-1].right),
        )
        line.is_under_rule = sum(
            max(min(rule.end, right) - max(rule.start, left), 0) for rule in between
        ) > 0.7 * (right - left)


def _without_typed_rules(lines: list[PrintedLine]) -> list[PrintedLine]:
    """Take out the rules that are typed as dashes, and mark the lines under them."""
    kept, is_under_rule = [], False
    for line in lines:
        if _TYPED_RULE.fullmatch(line.text):
            is_under_rule = True
        else:
            line.is_under_rule, is_under_rule = line.is_under_rule or is_under_rule, False
            kept.append(line)
    return kept


def _part_close_columns(lines: list[PrintedLine]) -> None:
    """In a fixed-width font, cut runs at a single space that the header and nearly all rows share."""
    if len(lines) < _LEAST_CLOSE_LINES or any(map(str.isdecimal, lines[0].text)):
        return
    widths = [(word.right - word.left) / len(word.text) for word in lines[0].words]
    if max(widths) - min(widths) > 0.05 or not any(map(str.isdecimal, lines[-1].text)):
        return
    gaps = [
        {(round(one.right), round(other.left)) for run in line.runs for one, other in pairwise(run.words)}
        for line in lines
    ]
    for end, start in gaps[0]:
        if sum((end, start) in each for each in gaps) >= 0.9 * len(lines):
            for line in lines:
                line.runs = [piece for run in line.runs for piece in run.parted_at((end + start) / 2)]


def _blocks(lines: list[PrintedLine]) -> Iterator[range]:
    gaps = [below.top - above.bottom for above, below in pairwise(lines)]
    usual = median(
        [gap for gap, line in zip(gaps, lines, strict=False) if len(line.runs) > 1 and gap > 0] or [0]
    )
    cuts = [
        at
        for at, gap in enumerate(gaps, 1)
        if gap > min(usual * 1.5 + 1.2 * lines[at].size, 4 * lines[at].size)
    ]
    for start, stop in pairwise([0, *cuts, len(lines)]):
        full = [at for at in range(start, stop) if len(lines[at].runs) > 1]
        if not full:
            continue
        columns = TextColumns(lines[start:stop])
        prose = [at for at in range(start, stop) if _spans(lines[at], columns)]
        for first, end in pairwise([start - 1, *prose, stop]):
            if inside := [at for at in full if first < at < end]:
                top, bottom = max(first + 1, inside[0] - 2), min(end, inside[-1] + 1 + _MOST_BETWEEN)
                while top > first + 1 and lines[top].is_tied:
                    top -= 1
                while bottom < end and lines[bottom].is_tied:
                    bottom += 1
                yield range(top, bottom)


def _spans(line: PrintedLine, columns: TextColumns) -> bool:
    placed = columns.place(line) if len(line.runs) == 1 else []
    return len(placed) == 1 and placed[0].first < placed[0].last


def _goes_on(lines: Sequence[PrintedLine], upper: range, lower: range) -> bool:
    above, below = lines[upper.start : upper.stop], lines[lower.start : lower.stop]
    both, own = TextColumns([*above, *below]), TextColumns(below)
    sizes = len(TextColumns(above)), len(own)
    if len(both) > max(sizes) or min(sizes) * 2 < len(both) or not (both.fit(above) and both.fit(below)):
        return False
    first, last = (next(line for line in part if len(line.runs) > 1) for part in (below, reversed(above)))
    return (
        abs(first.size - last.size) < 0.25 * last.size
        and not AlignedTable(below, own, may_continue=True).header
    )
