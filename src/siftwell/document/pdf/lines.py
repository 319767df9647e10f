"""Words as lines, and a line as the runs of words that wide gaps set apart."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise

from msgspec.structs import replace

from siftwell.document.pdf.marks import PdfWord, RuleLine
from siftwell.document.text import SUPERSCRIPTS

UNFINISHED = (",", "-", "–", "/", "&")  # a text that ends so goes on in the next line

_LEADER = re.compile(r"[._…·]{4,}")
_NUMBER = re.compile(r"[^\w\s]{0,3}\s?(?:[A-Z]{1,3}\W?\s?)?\d[\d\s.,:/'’-]*+\S{0,4}")
_AMOUNT = re.compile(r"[-−$£€]?\d+(?:,\d{3})*[.,]\d+%?")  # with its own mark, so no part of "1 250,50"
_CURRENCY_SIGN = re.compile("[$£¥]")


class TextRun:
    """Words that belong together, as those of one cell do."""

    __slots__ = ("left", "right", "text", "words")

    def __init__(self, words: list[PdfWord]) -> None:
        self.words = words
        self.left, self.right = words[0].left, max(word.right for word in words)
        self.text = text_of(words)

    def parted_at(self, place: float) -> list["TextRun"]:
        """The run cut in two at a position, or whole if a word lies over that."""
        sides = [word for word in self.words if word.right < place], [w for w in self.words if w.left > place]
        return list(map(TextRun, sides)) if all(sides) and sum(map(len, sides)) == len(self.words) else [self]


class PrintedLine:
    def __init__(self, words: list[PdfWord], down: Sequence[RuleLine] = ()) -> None:
        self.words = sorted(words, key=lambda word: word.left)
        largest = max(words, key=lambda word: word.size)
        self.top, self.bottom, self.size = largest.top, largest.bottom, largest.size
        self.is_bold = all(word.is_bold for word in words)
        middle = (self.top + self.bottom) / 2
        self.runs = _runs(self.words, [rule.at for rule in down if rule.start < middle < rule.end])
        self.is_under_rule = False
        self.is_tied = False  # it is in the same row as the line above

    @property
    def text(self) -> str:
        return text_of(self.words)


def lines_of(words: list[PdfWord], down: Sequence[RuleLine] = ()) -> list[PrintedLine]:
    """Group words into lines by their bottom edges. A small raised word joins its neighbour's line."""
    groups: list[list[PdfWord]] = []
    for word in sorted(words, key=lambda word: -word.bottom):
        if groups:
            first = groups[-1][0]
            reach = (
                0.75 if word.size < 0.8 * first.size and any(_touch(one, word) for one in groups[-1]) else 0.3
            )
            if first.bottom - word.bottom < reach * max(first.size, word.size):
                groups[-1].append(word)
                continue
        groups.append([word])
    return [PrintedLine(group, down) for group in reversed(groups)]


def _touch(before: PdfWord, after: PdfWord) -> bool:
    return (
        -1 < after.left - before.right < before.size / 3 or -1 < before.left - after.right < before.size / 3
    )


def is_number(text: str) -> bool:
    """Whether the text is a number, an amount, a date or a code of digits, and so no heading or prose."""
    return _NUMBER.fullmatch(text) is not None


def is_whole_number(text: str) -> bool:
    """Whether it is a number by itself, unlike "1990-" or the "(50.5)" that restates another."""
    return is_number(text) and not text.endswith(UNFINISHED) and not text.startswith("(")


def text_of(words: list[PdfWord]) -> str:
    parts = [words[0].text]
    for before, word in pairwise(words):
        is_raised = word.size < 0.85 * before.size and before.bottom - word.bottom > 0.15 * before.size
        is_apart = abs(word.left - before.right) > (0.05 if word.after_space else 0.13) * max(
            word.size, before.size
        )
        parts.append(" " * is_apart + (word.text.translate(SUPERSCRIPTS) if is_raised else word.text))
    return "".join(parts)


def joined(texts: Sequence[str]) -> str:
    """The lines of one cell as one text."""
    return re.sub(r"(?<=\w-)\n(?=\w)", "", "\n".join(filter(None, texts))).replace("\n", " ")


def _runs(words: list[PdfWord], rules: list[float]) -> list[TextRun]:
    """Cut a line into runs at gaps that are wider than a letter, part two amounts, or have rules or dots."""
    groups: list[list[PdfWord]] = []
    is_parted = True
    for word in (piece for whole in _with_dots_joined(words) for piece in _without_leaders(whole)):
        if not word.text:
            is_parted = True
            continue
        if not is_parted:
            before = groups[-1][-1]
            letter = (word.right - word.left + before.right - before.left) / (
                len(word.text) + len(before.text)
            )
            is_wide = word.left - before.right > max(min(1.25 * letter, 0.8 * word.size), 0.55 * word.size)
            is_sign = len(groups[-1]) == 1 and _CURRENCY_SIGN.fullmatch(before.text) and is_number(word.text)
            is_ruled = any(before.right - 1 <= at <= word.left + 1 for at in rules)
            are_two = _AMOUNT.fullmatch(before.text) and _AMOUNT.fullmatch(word.text)
            is_parted = (
                (is_wide and not is_sign) or is_ruled or bool(are_two and word.left > before.right + 1)
            )
        if is_parted:
            groups.append([])
        groups[-1].append(word)
        is_parted = False
    return list(map(TextRun, groups))


def _with_dots_joined(words: list[PdfWord]) -> Iterator[PdfWord]:
    """Make one word of a row of dots that are spaced out."""
    for are_dots, group in groupby(words, lambda word: not word.text.strip(".")):
        first, *rest = group
        if are_dots and len(rest) > 1:
            yield PdfWord("....", first.left, first.top, rest[-1].right, first.bottom, first.is_bold)
        else:
            yield from (first, *rest)


def _without_leaders(word: PdfWord) -> list[PdfWord]:
    """Split a word such as "Soup......4.50" at its dots, for which an empty word then stands."""
    if not (dots := _LEADER.search(word.text)):
        return [word]
    head, tail = word.text[: dots.start()], word.text[dots.end() :]
    letter = min((word.right - word.left) / max(len(head + tail), 1), word.size / 2)
    pieces = [
        (head, word.left, word.left + len(head) * letter),
        ("", word.left, word.right),
        (tail, word.right - len(tail) * letter, word.right),
    ]
    return [
        replace(word, text=text, left=left, right=right, after_space=False) for text, left, right in pieces
    ]
