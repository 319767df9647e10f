"""The rows of a file's table that look like records and are none: rules, column numbers, sums and notes."""

import re

from siftwell.extraction.grid_rows import GridRow

_NO_DATA = re.compile(r"[-_=*:+| ]+|#[a-z][\w+ ]*")  # a drawn line, or a tag for the column
_NOTE_MARK = re.compile(r"\W*\d{1,3}\W*|\W*[a-z]?\W*|.*:")
_MOST_NOTES = 500  # rows


def is_decoration(row: GridRow) -> bool:
    texts = _texts(row)
    is_drawn = all(map(_NO_DATA.fullmatch, texts)) and max(map(len, texts)) > 2
    return is_drawn and (row.count > 1 or texts[0][0] != "#")


def numbers_the_columns(row: GridRow, numbers: list[int]) -> bool:
    """Whether it reads 1, 2, 3=1+2, as under an official table's header, in brackets or over some words."""
    texts = _texts(row)
    written = [text.partition("=")[0].strip("()[] ").removesuffix(".0") for text in texts]
    is_counting = row.count > 2 and written == [str(number + 1) for number in range(row.count)]
    return is_counting and (texts[0][0] in "([" or not set(row.columns()) <= set(numbers))


def is_bare_sum(body: list[GridRow]) -> bool:
    """Whether the last row has no label, and in some column the sum of the rows above it."""
    last = body[-1]
    columns = last.columns()
    if len(body) < 3 or columns[0] <= body[0].columns()[0] or not all(map(last.is_numeric, columns)):
        return False
    for column in columns:
        *parts, whole = (_size(row.values[column]) for row in body if column < len(row.values))
        if sum(map(bool, parts)) > 1 and abs(sum(parts) - whole) < 1e-6:
            return True
    return False


def footer_start(body: list[GridRow], numbers: list[int]) -> int:
    """Where the closing notes start: a lone cell that stands apart, over short rows of words.

    Such rows are a footnote's number and text, or a key to the symbols. Cells that are scattered under the
    table, away from the first column that all its records fill, are notes too.
    """
    start, fullest = len(body), max(row.count for row in body[:20])
    values = [column for column in numbers if column]
    for at in range(len(body) - 1, max(len(body) - _MOST_NOTES, 0), -1):
        row = body[at]
        is_short = row.count == 1 or (
            row.count == 2 and _NOTE_MARK.fullmatch(_texts(row)[0].removesuffix(".0"))
        )
        if not is_short or row.count >= fullest or any(map(row.is_numeric, values)):
            break
        if row.count == 1 and (is_decoration(row) or (values and row.index > body[at - 1].index + 1)):
            start = at
    return min(start, _scattered_start(body, values))


def _scattered_start(body: list[GridRow], numbers: list[int]) -> int:
    start, first = len(body), body[0].columns()[0]
    while numbers and start > max(len(body) - _MOST_NOTES, 2):
        row = body[start - 1]
        lead = row.columns()[0]
        if row.count * 2 > body[0].count or row.is_numeric(lead) or (lead == first and row.has_number()):
            break
        start -= 1
    is_scattered = any(row.columns()[0] != first for row in body[start:])
    return (
        start if is_scattered and all(row.columns()[0] == first for row in body[:start][:200]) else len(body)
    )


def _texts(row: GridRow) -> list[str]:
    return [str(row.values[column]).strip() for column in row.columns()]


def _size(cell: object) -> float:
    """A cell's number for checking a sum. A text counts by its digits alone, which works in any locale."""
    if isinstance(cell, int | float):
        return cell
    digits = re.sub("[^0-9]", "", str(cell))[:18]
    return int(digits or 0) * (-1 if "-" in str(cell) else 1)
