"""The totals and notes that a spreadsheet leaves among the rows of a variable's file.

A row that is led by "Total" may also be a company. It is left out if one of its numbers is the sum of those
above it. If none is, it is a value, unless it closes the file: then it is in doubt, and refused.
"""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain, pairwise

from siftwell.document.delimited import NumberedRow
from siftwell.document.total_labels import NOTE, PLAIN_TOTAL, TOTAL
from siftwell.errors import InvalidValue
from siftwell.values import fold

_NUMBER = re.compile(r"-?[0-9]{1,15}(?:[.,][0-9]+)?")
_MEND = "delete the row or, if it is a value, move it up among the others"
_MOST_SUMMED = 10_000  # rows; under more, a closing total is refused
_MOST_NOTES = 20
_END: NumberedRow = (0, [])


def without_footers(rows: Iterator[NumberedRow]) -> Iterator[NumberedRow]:
    return _without_totals(_without_notes(rows))


def _without_notes(rows: Iterator[NumberedRow]) -> Iterator[NumberedRow]:
    """Drop the notes at the end: rows with one cell, under rows that all have more."""
    lone: list[NumberedRow] = []
    last_line = 0
    for line, cells in rows:
        if sum(map(bool, cells)) == 1:
            lone.append((line, cells))
        if not lone:
            last_line = line
            yield line, cells
        elif not last_line or lone[-1][0] != line or len(lone) > _MOST_NOTES:
            yield from chain(lone, [(line, cells)] * (lone[-1][0] != line), rows)
            return
    for line, cells in lone:
        text = "".join(cells).strip()
        is_apart, is_worded = line > last_line + 1, " " in text and NOTE.match(text) is not None
        if is_apart and is_worded:
            continue
        if is_apart or is_worded:
            raise InvalidValue(f'line {line}, "{text[:60]}", looks like a note; {_MEND}')
        last_line = line
        yield line, cells


def _without_totals(rows: Iterator[NumberedRow]) -> Iterator[NumberedRow]:
    sums: Counter[int] = Counter()  # by column, in thousandths
    at_last_total: Counter[int] = Counter()
    for count, ((line, cells), following) in enumerate(pairwise(chain(rows, [_END]))):
        has_label = count > 0 and TOTAL.match(label := fold(cells[0].strip() or _first(cells)))
        numbers = _numbers(cells) if count < _MOST_SUMMED else {}
        if has_label and any(
            value in (sums[at], sums[at] - at_last_total[at]) for at, value in numbers.items()
        ):
            at_last_total = sums.copy()
            continue
        if has_label and following is _END and sum(cell.strip()[:1].isalpha() for cell in cells) == 1:
            is_name = TOTAL.sub("", label, 1).lstrip()[:1].isalpha() and not PLAIN_TOTAL.match(label)
            if not is_name:
                raise InvalidValue(f'line {line}, "{_first(cells)[:60]}", looks like a total; {_MEND}')
        yield line, cells
        if numbers:
            sums.update(numbers)


def _first(cells: list[str]) -> str:
    return next(filter(str.strip, cells)).strip()


def _numbers(cells: list[str]) -> dict[int, int]:
    """A row's numbers other than zero, by column and in thousandths."""
    written = (
        (at, cell.replace(",", ".")) for at, cell in enumerate(cells) if _NUMBER.fullmatch(cell.strip())
    )
    return {at: number for at, text in written if (number := round(float(text) * 1000))}
