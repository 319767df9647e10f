"""What is drawn on a page, as words and straight rules. Positions are in points from the top left."""

from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from typing import Any, NamedTuple

from msgspec import Struct
from pdfminer.layout import LTChar, LTContainer, LTCurve, LTImage

_THIN = 3  # points; a filled box no thicker is a rule
_LIGATURES = str.maketrans({"ﬀ": "ff", "ﬁ": "fi", "ﬂ": "fl", "ﬃ": "ffi", "ﬄ": "ffl"})

Box = tuple[float, float, float, float]  # left, top, right, bottom


class PdfWord(Struct):
    text: str
    left: float
    top: float
    right: float
    bottom: float
    is_bold: bool
    after_space: bool = False  # a space is drawn before it
    order: int = 0  # among the words of its page, as they were drawn

    @property
    def size(self) -> float:
        return self.bottom - self.top


class RuleLine(NamedTuple):
    at: float  # how far down a horizontal one is, or how far across a vertical one
    start: float
    end: float


class PageMarks(NamedTuple):
    words: list[PdfWord]
    sideways: list[PdfWord]  # such as the headings of narrow columns
    across: list[RuleLine]
    down: list[RuleLine]
    top: float
    bottom: float
    is_scan: bool  # a picture covers it, and it has next to no text


def marks_of(layout: Any) -> PageMarks:
    """A page that is printed sideways is turned, so that most of its text runs from left to right."""
    shapes = list(_leaves(layout))
    letters = [
        (turn, shape) for shape in shapes if type(shape) is LTChar and (turn := _turn_of(shape)) is not None
    ]
    turns = Counter(turn for turn, _ in letters)
    usual = max(turns, key=turns.__getitem__, default=0)
    words = _words([letter for turn, letter in letters if turn == usual], usual)
    sideways = []
    for other in turns.keys() - {usual}:
        for word in _words([letter for turn, letter in letters if turn == other], other):
            box = _turned((word.left, word.top, word.right, word.bottom), usual - other)
            sideways.append(PdfWord(word.text, *box, word.is_bold))
    across, down = [], []
    for shape in shapes:
        for left, top, right, bottom in _strokes(shape, usual) if isinstance(shape, LTCurve) else ():
            if bottom - top <= _THIN and right - left > bottom - top:
                across.append(RuleLine((top + bottom) / 2, left, right))
            elif right - left <= _THIN:
                down.append(RuleLine((left + right) / 2, top, bottom))
    pictured = sum(shape.width * shape.height for shape in shapes if isinstance(shape, LTImage))
    _, top, _, bottom = _box(layout, usual)
    is_scan = len(words) < 15 and pictured * 2 > layout.width * layout.height
    return PageMarks(words, sideways, _joined(across), _joined(down), top, bottom, is_scan)


def _leaves(container: Any) -> Iterator[Any]:
    for shape in container:
        if isinstance(shape, LTContainer):
            yield from _leaves(shape)
        else:
            yield shape


def _turn_of(letter: Any) -> int | None:
    """A letter's direction, in quarter turns against the clock. None if it slants, as in a watermark."""
    along, up = letter.matrix[:2]
    if abs(up) * 10 <= abs(along):
        return 0 if along > 0 else 2
    return None if abs(along) * 10 > abs(up) else 1 if up > 0 else 3


def _box(shape: Any, turn: int) -> Box:
    return _turned((shape.x0, -shape.y1, shape.x1, -shape.y0), turn)


def _turned(box: Box, turn: int) -> Box:
    for _ in range(turn % 4):
        box = (-box[3], box[0], -box[1], box[2])
    return box


def _words(letters: list[Any], turn: int) -> list[PdfWord]:
    """Join letters into words in the order drawn, which keeps apart two texts that overlap."""
    words: list[PdfWord] = []
    drawn: dict[tuple[str, int, int], None] = {}
    word, after_space = None, False
    for letter in letters:
        text = letter.get_text().strip()  # some fonts name their full stop " ."
        if not text:
            word, after_space = None, True
            continue
        left, top, right, bottom = _box(letter, turn)
        place = (text, round(left), round(bottom))
        if place in drawn and right - left > 1.5:  # drawn twice to look bold
            continue
        drawn[place] = None
        size = bottom - top
        if word and -0.3 * size < left - word.right < 0.13 * size and abs(bottom - word.bottom) < 0.15 * size:
            word.text += text
            word.right = right
        else:
            words.append(
                word := PdfWord(
                    text, left, top, right, bottom, "bold" in str(letter.fontname).lower(), after_space
                )
            )
        after_space = False
    for order, word in enumerate(words):
        word.text, word.order = word.text.translate(_LIGATURES), order
    return [word for word in words if word.size > 0]


def _strokes(shape: Any, turn: int) -> Iterator[Box]:
    """The thin boxes and outlines of a shape. Filled areas give none, since shading marks no cell's edge."""
    if min(shape.width, shape.height) <= _THIN:
        yield _box(shape, turn)
    elif shape.stroke and len(shape.pts) <= 5:
        points = [*shape.pts, shape.pts[0]] if len(shape.pts) == 4 else shape.pts
        for (x0, y0), (x1, y1) in pairwise(points):
            yield _turned((min(x0, x1), -max(y0, y1), max(x0, x1), -min(y0, y1)), turn)


def _joined(rules: list[RuleLine]) -> list[RuleLine]:
    """Double rules become one, and so do the pieces that are drawn cell by cell."""
    levels: list[list[RuleLine]] = []
    for rule in sorted(rules):
        if not levels or rule.at - levels[-1][0].at > _THIN:
            levels.append([])
        levels[-1].append(rule)
    joined: list[RuleLine] = []
    for level in levels:
        at = level[0].at
        for _, start, end in sorted(level, key=lambda rule: rule.start):
            if joined and joined[-1].at == at and start <= joined[-1].end + _THIN:
                joined[-1] = RuleLine(at, joined[-1].start, max(end, joined[-1].end))
            else:
                joined.append(RuleLine(at, start, end))
    return [rule for rule in joined if rule.end - rule.start > 2 * _THIN]
