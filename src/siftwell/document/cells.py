"""A table from a file, as CSV, workbooks and PDF all give it."""

from typing import Any, NamedTuple

from msgspec import Struct

from siftwell.errors import InvalidValue

MOST_CELLS = 20_000_000  # in one reply, with spans resolved


class Merge(NamedTuple):
    """Cells that are shown as one. The value is in the first, and the ends are inclusive."""

    top: int
    left: int
    bottom: int
    right: int


class CellGrid(Struct):
    rows: list[list[Any]]  # an empty cell is ""; a workbook also has numbers, dates and booleans
    lines: list[int]  # for each row, its line in a CSV file, its number in a sheet, or its page in a PDF
    merges: list[Merge] = []
    links: dict[tuple[int, int], str] = {}  # by row and column
    header: range = range(0)  # the rows that the layout shows to be the header
    follows: int | None = None  # in a PDF, the index of an earlier table that this one may carry on


def check_size(cells: int) -> None:
    if cells > MOST_CELLS:
        raise InvalidValue(f"it has more than {MOST_CELLS:,} cells, the limit for one file")
