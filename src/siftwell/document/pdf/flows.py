"""Parting what stands side by side on a page, such as a table and a smaller one next to it.

Their lines would be read across both. But one is drawn after the other, so the pen goes far up and to the
right between them. Parts whose lines are level stay together, as they may be the columns of one table.
"""

from itertools import pairwise

from siftwell.document.pdf.lines import lines_of
from siftwell.document.pdf.marks import PdfWord

_LEAST_LINES = 3
_MOST_PARTS = 12  # a page with more has a drawing, or tall cells


def flows_of(words: list[PdfWord]) -> list[list[PdfWord]]:
    """The page's words, which are in the order of drawing. The main flow comes first."""
    cuts = [
        at
        for at, (one, other) in enumerate(pairwise(words), 1)
        if one.top - other.top > _LEAST_LINES * one.size and other.left > one.right
    ]
    if not cuts or len(cuts) >= _MOST_PARTS:
        return [words]
    flows = [words[: cuts[0]]]
    for start, stop in pairwise([*cuts, len(words)]):
        if _stands_beside(flows[0], part := words[start:stop]):
            flows.append(part)
        else:
            flows[0] += part
    return flows


def _stands_beside(main: list[PdfWord], part: list[PdfWord]) -> bool:
    left, right = _level_with(main, part), _level_with(part, main)
    if not (left and right) or max(word.right for word in left) > min(word.left for word in right):
        return False
    sides = lines_of(left), lines_of(right)
    if min(sum(len(line.runs) > 1 for line in side) for side in sides) < _LEAST_LINES:
        return False
    fewer = min(map(len, sides))
    feet = {round(line.bottom) for line in sides[0]}
    shared = sum(not feet.isdisjoint(round(line.bottom) + by for by in (-1, 0, 1)) for line in sides[1])
    return shared < 0.7 * fewer


def _level_with(words: list[PdfWord], others: list[PdfWord]) -> list[PdfWord]:
    top, bottom = min(word.top for word in others), max(word.bottom for word in others)
    return [word for word in words if top < word.bottom and word.top < bottom]
