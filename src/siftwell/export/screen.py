"""Standard output: a short table for a person, JSON Lines for a program."""

import os
import sys
from collections.abc import Sequence
from shutil import get_terminal_size

from siftwell.base.columns import Kind, Row, Table
from siftwell.base.terminal import counted, printable
from siftwell.export.cells import text_of
from siftwell.export.files import blaming
from siftwell.export.text import json_lines, json_objects

SHOWN_ROWS = 20
WIDEST_TEXT = 60
NARROWEST_TEXT = 16
GAP = "  "


class Pipe:
    where = "standard output"

    def __init__(self, tables: Sequence[Table]) -> None:
        self._names_sets = len(tables) > 1

    def write(self, table: Table, rows: Sequence[Row]) -> None:
        objects = json_objects(table, rows)
        if self._names_sets:
            objects = [{"_set": table.name, **members} for members in objects]
        _emit(json_lines(objects))

    def finish(self) -> None:
        """Nothing is held back."""


class Terminal:
    where = "the terminal"

    def __init__(self, tables: Sequence[Table]) -> None:
        self._first: dict[Table, list[Row]] = {table: [] for table in tables}
        self._totals = dict.fromkeys(tables, 0)

    def write(self, table: Table, rows: Sequence[Row]) -> None:
        kept = self._first[table]
        kept += rows[: SHOWN_ROWS - len(kept)]
        self._totals[table] += len(rows)

    def finish(self) -> None:
        width = get_terminal_size().columns
        example = "{name}" if len(self._first) > 1 else None
        for table, rows in self._first.items():
            grid, hidden = grid_lines(table, rows, width)
            lines = [f"{printable(table.name)}: {counted(self._totals[table], 'row')}", *grid]
            unseen = [counted(more, "more row")] if (more := self._totals[table] - len(rows)) else []
            if hidden:
                unseen.append(f"{counted(len(hidden), 'more column')} ({', '.join(hidden)})")
            if unseen:
                saving = f"-o {example or printable(table.name)}.csv"
                lines.append(f"... and {' and '.join(unseen)}. Save everything with {saving}")
            _emit("\n".join([*lines, "\n"]).encode(sys.stdout.encoding or "utf-8", "replace"))


def grid_lines(table: Table, rows: list[Row], room: int) -> tuple[list[str], list[str]]:
    """The lines of a table that fits the room, and the columns left out. Text is cut; a number never is."""
    from rich.cells import cell_len, set_cell_size

    lines = [[printable(column.name) for column in table.columns]]
    lines += [["" if value is None else printable(text_of(value)) for value in row] for row in rows]
    natural = [max(map(cell_len, cells)) for cells in zip(*lines, strict=True)]
    can_cut = [column.many or column.kind in (Kind.TEXT, Kind.ANY) for column in table.columns]

    for limit in range(WIDEST_TEXT, NARROWEST_TEXT - 1, -1):
        widths = [min(width, limit) if cut else width for width, cut in zip(natural, can_cut, strict=True)]
        if _span(widths) <= room:
            break
    while len(widths) > 1 and _span(widths) > room:
        widths.pop()

    def fit(text: str, width: int, is_text: bool) -> str:
        if cell_len(text) > width:
            return set_cell_size(text, width - 1) + "…"
        return set_cell_size(text, width) if is_text else " " * (width - cell_len(text)) + text

    hidden = lines[0][len(widths) :]
    lines.insert(1, ["-" * width for width in widths])
    return [GAP.join(map(fit, line, widths, can_cut)).rstrip() for line in lines], hidden


def _span(widths: list[int]) -> int:
    return sum(widths) + len(GAP) * (len(widths) - 1)


def _emit(data: bytes) -> None:
    if not hasattr(sys.stdout, "buffer"):  # a notebook's stream takes only text
        print(data.decode(errors="replace"), end="")
        return
    with blaming("standard output"):
        try:
            sys.stdout.flush()
            sys.stdout.buffer.write(data)
            sys.stdout.buffer.flush()
        except OSError as error:
            # Python flushes once more as it exits, and would complain again.
            nowhere = os.open(os.devnull, os.O_WRONLY)
            os.dup2(nowhere, sys.stdout.fileno())
            os.close(nowhere)
            if not isinstance(error, BrokenPipeError):  # `head` has seen enough
                raise
