"""A table from a file, as CSV, workbooks and PDF all give it."""

import re
from collections.abc import Sequence
from datetime import date, time, timedelta
from decimal import Decimal
from functools import lru_cache
from typing import Any, NamedTuple

from msgspec import Struct

from siftwell.document.text import storable, tidy
from siftwell.errors import InvalidValue

MOST_CELLS = 20_000_000  # in one reply, with spans resolved


class Merge(NamedTuple):
    """Cells that are shown as one. The value is in the first, and the ends are inclusive."""

    top: int
    left: int
    bottom: int
    right: int


class CellGrid(Struct):
    # Rows of cells, in lists if any are merged. "" is empty, and a workbook also has numbers and dates.
    rows: list[Any]
    lines: Sequence[int]  # for each row, its line in a CSV file, its number in a sheet, or its page in a PDF
    merges: list[Merge] = []
    links: dict[tuple[int, int], str] = {}  # by row and column
    header: range = range(0)  # the rows that the layout shows to be the header
    follows: int | None = None  # in a PDF, the index of an earlier table that this one may carry on
    doubts: dict[int, str] = {}  # by row, why the layout of a PDF may have been misread
    is_inferred: bool = False  # its cells were worked out from where the text is drawn


class Percentage(str):
    """A workbook's number as its format shows it, such as "12.5%". Its dot is a decimal point."""

    __slots__ = ()


def cell_value(cell: Any) -> str | int | Decimal:
    """Numbers stay numbers, so that they need no locale. Dates and times are written as in ISO 8601."""
    if type(cell) is str:
        return storable(tidy(cell))
    if type(cell) is float:  # a spreadsheet shows 15 digits, and the rest are rounding noise
        return int(cell) if cell.is_integer() and abs(cell) < 2**53 else Decimal(f"{cell:.15g}")
    if type(cell) is Percentage:
        return str(cell)
    if isinstance(cell, date | time):
        return cell.isoformat()
    if isinstance(cell, bool):
        return str(cell).lower()
    if isinstance(cell, timedelta):
        minutes, seconds = divmod(abs(round(cell.total_seconds())), 60)
        return f"{'-' * (cell.days < 0)}{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    return cell if isinstance(cell, int) else str(cell.value)  # an error, such as #DIV/0!


def name_key(name: str) -> str:
    """What the names of columns and sheets are compared by: "Post code" is "post_code"."""
    return re.sub(r"[\s_-]+", "", name).casefold()


@lru_cache(maxsize=1024)
def column_number(letters: bytes) -> int:
    """A is 1, and AA is 27."""
    return sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters[:4])))


def check_size(cells: int) -> None:
    if cells > MOST_CELLS:
        raise InvalidValue(f"it has more than {MOST_CELLS:,} cells, the limit for one file")
