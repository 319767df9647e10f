"""CSV and its kin as people really save them: any separator, encoding and line ends, with titles on top.

The separator is the one under which a row holds the most of the wanted column names, and then the one that
gives the most rows of equal width. So in `name;price` over `Jug;1,50` the comma is a decimal mark.
"""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import chain, islice
from os import PathLike
from pathlib import Path

from siftwell.document.cells import CellGrid, cell_value, check_size, name_key
from siftwell.document.decoding import as_text
from siftwell.document.formats import PACKED_STARTS, Format, sniff
from siftwell.errors import InvalidValue

SEPARATORS = "\t;|,"  # where they tie, the earlier is the less likely to be part of a value
MAX_LINE = 8 * 2**20  # characters, of a line and of a cell
SAMPLE_LINES = 200

NumberedRow = tuple[int, list[str]]  # the line on which a row starts, and its cells
RowFilter = Callable[[Iterator[NumberedRow]], Iterator[NumberedRow]]

_RARE_SEPARATORS = "^~"  # taken only where they part the wanted names
_NO_SEPARATOR = "\x1f"
_ESCAPED_QUOTE = re.compile(r'\\"(?!\s*(?:[,;|\t]|$))')  # as MySQL and PHP write it, inside a cell
_TEXT_FORMULA = re.compile(r'="((?:[^"]|"")*+)"\s*')
_MOST_COMMENTS = 5000  # lines
_COMMENT = re.compile(r"#+(?:\s|-|$)|##")
_IN_SINGLE_QUOTES = re.compile(r"\s*'[^']*'\s*")
_FENCE = re.compile(r"```\w*\s*")
_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?[,;\s]*', re.I)  # Excel's way to name it


def read_records(
    path: str | PathLike[str], wanted: Collection[str] = (), sift: RowFilter = iter
) -> Iterator[tuple[int, dict[str, str]]]:
    """Stream each row's line number and its `wanted` cells, or with no names all of them.

    A row with nothing in those cells is left out, and so is one that `sift` does not pass on.
    Raises InvalidValue, whose message does not name the file, for whatever cannot be read for certain.
    """
    with open_lines(path) as written:
        separator, lines = _with_separator(written, wanted, name_key)
        yield from _records(split_rows(enumerate(lines, 1), separator), wanted, sift)


def read_grid(text: str, names: Collection[str], key: Callable[[str], str]) -> CellGrid:
    """A whole reply. Cells are compared with `names` by `key`, to help tell the separator."""
    separator, lines = _with_separator(io.StringIO(text.rstrip("\x1a\0"), newline=None), names, key)
    check_size(text.count(separator) + max(text.count("\n"), text.count("\r")))
    written = list(lines)
    with suppress(csv.Error):  # the usual file, with a row on each line, needs no step in Python for each
        # As tuples, which the garbage collector skips.
        rows = list(map(tuple, _reader(written, separator, strict=True)))
        if len(rows) == len(written) and '="' not in text:
            return CellGrid(rows, range(1, len(rows) + 1))
    numbered = list(split_rows(enumerate(written, 1), separator))
    return CellGrid([cells for _, cells in numbered], [line for line, _ in numbered])


@contextmanager
def open_lines(path: str | PathLike[str]) -> Iterator[Iterator[str]]:
    """A text file's lines, in bounded memory. A workbook gives those of its first sheet, parted by tabs."""
    try:
        with Path(path).open("rb") as stream:
            if stream.peek(4).startswith(PACKED_STARTS):
                yield _sheet_lines(stream.read())
                return
            with as_text(stream) as text:
                yield _checked(iter(lambda: text.readline(MAX_LINE), ""))
    except OSError as error:
        raise InvalidValue(f"cannot be read: {error.strerror or error}") from None
    except LookupError:
        raise InvalidValue("its encoding is not one that can be read; save it as UTF-8") from None


def _with_separator(
    lines: Iterator[str], names: Collection[str], key: Callable[[str], str]
) -> tuple[str, Iterator[str]]:
    keys = {key(name) for name in names}
    comments, lines = _without_comments(lines, keys, key)
    sample = list(islice(lines, SAMPLE_LINES))
    if sample and (said := _SEPARATOR_LINE.fullmatch(sample[0])):
        separator, sample[0] = said[1], "\n"
    else:
        separator = _separator(sample, keys, key)
    if (
        sample
        and sample[0].count("'") > 3
        and all(map(_IN_SINGLE_QUOTES.fullmatch, sample[0].split(separator)))
    ):
        sample, lines = [], _in_double_quotes(chain(sample, lines), separator)
    if sample and _FENCE.fullmatch(sample[0]):  # it was copied from a chat or a README
        sample, lines = [], ("\n" if _FENCE.fullmatch(line) else line for line in chain(sample, lines))
    return separator, chain(["\n"] * comments, sample, lines)


def _without_comments(
    lines: Iterator[str], names: set[str], key: Callable[[str], str]
) -> tuple[int, Iterator[str]]:
    """How many lines such as "# made on Monday" open the file, and the lines after them.

    The last of them stays, as does one with the wanted names: either may be the header.
    """
    count = 0
    held: list[str] = []
    for line in lines:
        if not _COMMENT.match(line):
            return count, chain(held, [line], lines)
        count, held = count + len(held), [line]
        found = names.intersection(map(key, re.split(f"[{SEPARATORS}]", line.lstrip("# "))))
        if len(found) >= max(min(len(names), 2), 1) or count > _MOST_COMMENTS:
            break
    return count, chain(held, lines)


def _in_double_quotes(lines: Iterator[str], separator: str) -> Iterator[str]:
    edge = re.escape(separator)
    quoted = re.compile(rf"(^|{edge}) *'((?:[^']|'')*+)' *(?={edge}|$)")

    def requoted(found: re.Match[str]) -> str:
        return found[1] + '"' + found[2].replace("''", "'").replace('"', '""') + '"'

    return (quoted.sub(requoted, line) for line in lines)


def _reader(lines: Iterable[str], separator: str, *, strict: bool) -> Iterator[list[str]]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE))
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def split_rows(lines: Iterable[tuple[int, str]], separator: str) -> Iterator[NumberedRow]:
    """Split numbered lines. Raises InvalidValue at a quotation mark that would swallow the lines after it."""
    spanned: list[tuple[int, str]] = []  # the lines of the row at hand

    def feed() -> Iterator[str]:
        for line in lines:
            spanned.append(line)
            yield line[1]

    reader = _reader(feed(), separator, strict=True)
    while True:
        try:
            for cells in reader:
                yield spanned[0][0], _unwrapped(cells) if '="' in spanned[0][1] or len(spanned) > 1 else cells
                spanned.clear()
            return
        except csv.Error:
            # Text after a closing mark, as in `"Big" shop`, is harmless while the row stays on its line.
            number, text = spanned[0]
            text = _ESCAPED_QUOTE.sub('""', text)
            loose = list(_reader([text[: MAX_LINE - 1], ""], separator, strict=False))
            if len(spanned) > 1 or len(loose) != 2:
                raise InvalidValue(
                    f"line {number}: a quotation mark is not closed where its cell ends"
                ) from None
            yield number, _unwrapped(loose[0])
            spanned.clear()


def _unwrapped(cells: list[str]) -> list[str]:
    """Turn ="007" into 007. Programs write it so that a spreadsheet will keep the zeros."""
    found = map(_TEXT_FORMULA.fullmatch, cells)
    return [one[1].replace('""', '"') if one else cell for one, cell in zip(found, cells, strict=True)]


def _sheet_lines(body: bytes) -> Iterator[str]:
    if sniff(body) is not Format.WORKBOOK:
        raise InvalidValue("this is not a text file or a workbook; save it as CSV")
    from siftwell.document.workbook import read_workbook

    for grid in read_workbook(body)[:1]:
        for row in grid.rows:
            cells = (" ".join(str(cell_value(cell)).split()) for cell in row)
            yield (
                "\t".join('"{}"'.format(cell.replace('"', '""')) if '"' in cell else cell for cell in cells)
                + "\n"
            )


def _checked(lines: Iterator[str]) -> Iterator[str]:
    for number, line in enumerate(lines, 1):
        if "\0" in line:
            raise InvalidValue(f"line {number}: this is not a text file; save it as CSV")
        if len(line) == MAX_LINE:
            raise InvalidValue(f"line {number}: is longer than {MAX_LINE:,} characters")
        yield line.replace("\ufeff", "").replace("\x1a", "")  # left where files were joined


def _separator(sample: list[str], names: set[str], key: Callable[[str], str]) -> str:
    def score(separator: str) -> tuple[int, int]:
        rows: list[list[str]] = []
        with suppress(InvalidValue):  # the sample may end inside a cell
            rows += (cells for _, cells in split_rows(enumerate(sample), separator) if any(cells))
        widths = Counter(len(row) for row in rows if len(row) > 1)
        most, width = 0, 0  # of the row with the most names
        for row in rows[:50]:
            if most < len(names) and (count := len(names.intersection(map(key, row)))) > most:
                most, width = count, len(row)
        if width == 1:  # the header has one column, unless that is only a title
            is_title = any(names.intersection(map(key, row)) for row in rows[:50] if len(row) > 1)
            return most, max(widths.values()) if is_title else -len(widths)
        return most, max(widths.values(), default=0)

    text = "".join(sample)
    present = [separator for separator in SEPARATORS if separator in text]
    present += [rare for rare in _RARE_SEPARATORS if rare in text and len(names) > 1 and score(rare)[0] > 1]
    if len(present) == 1 and len(names) > 1:
        return present[0]
    return max([_NO_SEPARATOR, *present], key=score)


def _records(
    rows: Iterator[NumberedRow], wanted: Collection[str], sift: RowFilter
) -> Iterator[tuple[int, dict[str, str]]]:
    rows = (row for row in rows if "".join(row[1]).strip())
    sample = list(islice(rows, SAMPLE_LINES))
    if not sample:
        raise InvalidValue("is empty")
    at = _header_index([cells for _, cells in sample], wanted)
    header_line, header = sample[at]
    columns = _columns(header_line, [name.strip() for name in header], wanted)
    for line, cells in sift(_as_wide_as(header, chain(sample[at + 1 :], rows))):
        record = {name: cells[column].strip() for name, column in columns}
        if any(record.values()):
            yield line, record


def _as_wide_as(header: list[str], rows: Iterator[NumberedRow]) -> Iterator[NumberedRow]:
    width = len(header)
    for line, cells in rows:
        if len(cells) != width:
            if "".join(cells[width:]).strip():
                mend = "put quotes around a value that holds the separator"
                raise InvalidValue(f"line {line}: has {len(cells)} cells under {width} headers; {mend}")
            cells = cells[:width] + [""] * (width - len(cells))
        if cells != header:
            yield line, cells


def _header_index(rows: list[list[str]], wanted: Collection[str]) -> int:
    """The first row with the most of the names. Else the first that is nearly as full as any."""
    keys = set(map(name_key, wanted))
    named = [len(keys.intersection(map(name_key, row))) for row in rows]
    if any(named):
        return named.index(max(named))
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    return next(index for index, count in enumerate(filled) if count * 3 > max(filled) * 2)


def _columns(line: int, header: list[str], wanted: Collection[str]) -> list[tuple[str, int]]:
    columns = []
    keys = list(map(name_key, header))
    for name in wanted or filter(None, header):
        fits = [column for column, key in enumerate(keys) if key == name_key(name)]
        fits = [column for column in fits if header[column] == name] or fits
        if not fits:
            known = ", ".join(f'"{one[:60]}"' for one in header[:30] if one)
            raise InvalidValue(f'has no column "{name}"; its header, in line {line}, has {known}')
        if len(fits) > 1:
            raise InvalidValue(
                f'line {line}: columns {fits[0] + 1} and {fits[1] + 1} are both named "{name}"'
            )
        columns.append((name, fits[0]))
    return columns
