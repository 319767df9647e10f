"""A list of URLs as people save it from an editor or a spreadsheet.

The first lines settle the layout. After that a line that does not fit is an error, never a dropped URL.
"""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice
from os import PathLike
from typing import NamedTuple

from siftwell.base.terminal import printable
from siftwell.document.delimited import open_lines, split_rows
from siftwell.errors import InvalidValue, UsageError
from siftwell.recipe.section import shown
from siftwell.recipe.syntax import web_url

SAMPLE_ROWS = 200

_URL = re.compile(r"https?://", re.IGNORECASE)
_URL_HEADER = re.compile(
    r"(start|page|web)?[ _-]?(urls?|links?|address(es)?|href|loc|www)|pages?", re.IGNORECASE
)
_MEANT_AS_URL = re.compile(r"(?i)www\.|\w+:/|https?[:/]|/\S+$|localhost\b|[\w-]+(\.[\w-]+)+(/\S*|:\d+\S*)$")
_BARE_HOST = re.compile(r"(?i)([a-z0-9-]+\.)+(?!(csv|tsv|txt|xlsx?|ods)$)[a-z]{2,}$")
_COMMENT = re.compile(r"""["']?(#+|//)(\s|$|https?://)|```\w*$""")
_BULLET = re.compile(r"([-*•]|\d+[.):]?)\s+")
_BETWEEN_URLS = re.compile(r"(?<![\s,;|])[\s,;|]+(?=[\"'<]?https?://)", re.IGNORECASE)


class _StartRow(NamedTuple):
    line: int
    cells: list[str]

    def cell(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""

    @property
    def url_columns(self) -> list[int]:
        return [column for column, cell in enumerate(self.cells) if _URL.match(cell)]


class _Misfit(InvalidValue):
    def __init__(self, line: int, problem: str) -> None:
        super().__init__(f"line {line}: {problem}")


_Lines = Iterable[tuple[int, str]]


def read_start_file(path: str | PathLike[str]) -> Iterator[str]:
    """Yield the URLs in their order. Raises UsageError, naming the line, for what is not certain."""
    found = False
    try:
        with open_lines(path) as text:
            for url in _urls(_lines(text)):
                found = True
                yield url
    except InvalidValue as error:
        problem = error.detail
    else:
        if found:
            return
        problem = "holds no URL; write one on each line, starting with https://"
    raise UsageError(printable(f"{path}: {problem}"))


def _lines(text: Iterator[str]) -> Iterator[tuple[int, str]]:
    for number, written in enumerate(text, 1):
        line = written.replace("\u200b", "")
        bare = line.strip()
        # "#12,https://..." is a row with a number, not a comment.
        is_comment = _COMMENT.match(bare) or (bare.startswith("#") and not re.search(r"[,;|\t]", bare))
        if bare and not is_comment:
            yield number, line


def _urls(lines: Iterator[tuple[int, str]]) -> Iterator[str]:
    sample = list(islice(lines, SAMPLE_ROWS))
    separator = _separator(sample)
    if separator is None:
        return _from_list(chain(sample, lines))
    return _from_table(chain(sample, lines), separator)


def _rows(lines: _Lines, separator: str) -> Iterator[_StartRow]:
    return (_StartRow(line, list(map(_unwrapped, cells))) for line, cells in split_rows(lines, separator))


def _readable_rows(sample: _Lines, separator: str) -> Iterator[_StartRow]:
    """The rows up to the first bad quote. A sample may end inside a cell, or the separator be wrong."""
    with suppress(InvalidValue):
        yield from _rows(sample, separator)


def _unwrapped(cell: str) -> str:
    cell = cell.strip()
    return cell[1:-1].strip() if len(cell) > 1 and cell[0] + cell[-1] in ('""', "''", "<>", "“”") else cell


def _separator(sample: list[tuple[int, str]]) -> str | None:
    """What parts the columns, or None for a plain list. Commas and semicolons also occur inside URLs."""
    sample = [(number, line.split()[0] if _is_commented_url(line) else line) for number, line in sample]
    lines = dict(sample)
    doubt = None
    scores: dict[str, tuple[int, bool]] = {}
    for separator in "\t;,|":
        above, data = _split_at_first_url(_readable_rows(sample, separator))
        rows = [row for row in data if row.url_columns]
        if not rows:
            continue
        if len(sample) == 1 and all(map(_URL.match, filter(None, rows[0].cells))):
            continue  # a list written on one line
        header = above[-1].cells if above else []
        all_parted = all(len(row.cells) > 1 for row in rows)
        parted = [row for row in rows if any(row.cells[1:])]
        headed = len(header) > 1 and (all_parted or any(map(_URL_HEADER.fullmatch, header)))
        if headed or any(_shows_columns(row, lines[row.line], separator) for row in parted):
            scores[separator] = (len(rows), headed)
        elif parted and all_parted and not (header and _URL_HEADER.fullmatch(header[0])):
            doubt = doubt or (parted[0].line, separator)
    if doubt and not scores:
        line, separator = doubt
        raise _Misfit(
            line,
            f'"{separator}" may be part of the URL or start another column. Add a first line that names '
            f'the columns: "url" alone, or "url{separator}name"',
        )
    return max(scores, key=scores.__getitem__, default=None)


def _is_commented_url(line: str) -> bool:
    words = line.split(maxsplit=2)
    return len(words) > 1 and bool(_URL.match(words[0])) and words[1] == "#"


def _shows_columns(row: _StartRow, line: str, separator: str) -> bool:
    """Whether the row could not be one URL that happens to hold the separator."""
    marks = (
        ("\t",) if separator == "\t" else (f"{separator} ", f" {separator}", f'"{separator}', f'{separator}"')
    )
    return row.url_columns[-1] > 0 or any(mark in line for mark in marks) or " " in "".join(row.cells[1:])


def _split_at_first_url(rows: Iterator[_StartRow]) -> tuple[list[_StartRow], Iterator[_StartRow]]:
    above: list[_StartRow] = []
    for row in rows:
        if row.url_columns:
            return above, chain([row], rows)
        if any(row.cells):
            above.append(row)
    return above, rows


def _from_table(lines: _Lines, separator: str) -> Iterator[str]:
    above, rows = _split_at_first_url(_rows(lines, separator))
    sample = list(islice(rows, SAMPLE_ROWS))
    header = above[-1].cells if above else []
    column = _url_column(sample, header)
    is_named = any(map(_URL_HEADER.fullmatch, header[column : column + 1]))
    beside = {other for row in sample if row.cell(column) for other in row.url_columns}
    width = len(header) if len(header) > 1 else min(len(row.cells) for row in sample if row.url_columns)
    for row in above:
        _check_title(row.line, row.cell(column))
    for row in chain(sample, rows):
        if row.cells == header:
            continue
        cell = row.cell(column)
        if cell and separator != "\t" and any(row.cells[width:]) and " " not in row.cell(column + 1):
            raise _Misfit(row.line, f"has more than {width} cells, so its URL may be cut; put it in quotes")
        if not (cell and is_named):
            is_url = _URL.match if cell else _URL.search
            for other, text in enumerate(row.cells):
                if other not in beside and is_url(text):
                    raise _Misfit(row.line, f"has a URL in column {other + 1}, not in column {column + 1}")
        if cell:
            yield from _in_cell(row.line, cell)


def _url_column(sample: list[_StartRow], header: list[str]) -> int:
    columns = sorted({column for row in sample for column in row.url_columns})
    if len(columns) == 1:
        return columns[0]
    named = [column for column in columns if column < len(header) and _URL_HEADER.fullmatch(header[column])]
    if len(named) != 1:
        raise _Misfit(
            sample[0].line,
            f"columns {columns[0] + 1} and {columns[1] + 1} both hold URLs; "
            'give the one to crawl, and no other, the header "url"',
        )
    return named[0]


def _from_list(lines: _Lines) -> Iterator[str]:
    titles: set[str] = set()
    started = False
    for number, line in lines:
        cell = _unwrapped(line.partition(" #")[0].partition("\t#")[0].strip().strip(",;|"))
        if bullet := _BULLET.match(cell):
            cell = _unwrapped(cell[bullet.end() :])
        if not cell or cell in titles:
            continue
        started = started or bool(_URL.search(cell))
        if started:
            yield from _in_cell(number, cell)
        else:
            _check_title(number, cell)
            titles.add(cell)


def _check_title(line: int, cell: str) -> None:
    """Refuse a line above the first URL if it is a mistyped URL. Any other is a title or a header."""
    for word in re.split(r"[,;|\t]", cell):
        if _MEANT_AS_URL.match(word) or _BARE_HOST.match(word):
            _checked(line, word)


def _in_cell(line: int, cell: str) -> list[str]:
    several = len(_URL.findall(cell)) > 1
    urls = [url.strip("\"'<>") for url in _BETWEEN_URLS.split(cell)] if several else [cell]
    return [_checked(line, url) for url in urls]


def _checked(line: int, url: str) -> str:
    if _URL.search(url) and len(url.split()) > 1:
        raise _Misfit(
            line,
            f"{shown(url)} has text beside the URL, or a space in it. Start a comment with #, "
            "part columns with a tab or a comma, and write a space in a URL as %20",
        )
    if not (_URL.match(url) or _MEANT_AS_URL.match(url) or _BARE_HOST.match(url)):
        raise _Misfit(line, f"{shown(url)} is not a URL; mend it, or start the line with # to skip it")
    try:
        return web_url(url)
    except ValueError as error:
        raise _Misfit(line, str(error)) from None
