"""A PDF's pages, read within limits, as text and as tables that may go on from page to page."""

import io
import logging
import re
import zlib
from functools import cached_property
from itertools import accumulate, pairwise
from statistics import median
from typing import TYPE_CHECKING

import pdfplumber

from siftwell.document.cells import CellGrid
from siftwell.document.pdf.aligned import aligned_tables
from siftwell.document.pdf.flows import flows_of
from siftwell.document.pdf.lines import PrintedLine, lines_of
from siftwell.document.pdf.marks import PageMarks, marks_of
from siftwell.document.pdf.page_breaks import mend_break
from siftwell.document.pdf.ruled import PageTable, ruled_tables
from siftwell.errors import InvalidValue

if TYPE_CHECKING:
    from siftwell.document.pdf.columns import TextColumns

MAX_PAGES = 2000
MAX_STREAM_BYTES = 32 * 2**20  # unpacked, of one stream that is no picture

_STREAM = re.compile(rb"stream\r?\n(?=[\x08\x18\x28\x38\x48\x58\x68\x78])")
_PAGE_NUMBER = re.compile(
    r"\W*(?:[^\W\d]{1,10}\.?:? ?)?\d+ ?(?:/|of|von|de|sur|di|van|av|z|iš|no|из) ?\d+\W*"
    r"|(?:page|seite|p[aá]gina|strona|стр\.?) \d+|- \d+ -",
    re.I,
)
_MARGIN_LINES = 3
_NEAR = 25  # points

# Without a handler, its remarks on each odd font would be printed among the ledger.
logging.getLogger("pdfminer").addHandler(logging.NullHandler())


class PdfFile:
    """Raises InvalidValue for a PDF that is damaged, locked, scanned or past a limit."""

    def __init__(self, body: bytes) -> None:
        self._pages = _read_pages(body)
        words = [word.text for page in self._pages for word in page.words]
        if not words or all(page.is_scan for page in self._pages):
            raise InvalidValue(
                "the PDF is scanned: it has pictures and no text. Add text with an OCR program first"
            )
        if sum("(cid:" in word for word in words) * 2 > len(words):
            raise InvalidValue(
                "the PDF does not say which letters its fonts draw; read it with an OCR program first"
            )

    @cached_property
    def _page_texts(self) -> list[str]:
        return ["".join(f"{line.text}\n" for line in lines_of(page.words)) for page in self._pages]

    @property
    def text(self) -> str:
        return "".join(self._page_texts)

    def page_starts(self) -> list[int]:
        """Where each page starts in `text`."""
        return [0, *accumulate(map(len, self._page_texts[:-1]))]

    def unread(self, after: int) -> str | None:
        """Why rows may be missing, if any page past the one numbered `after` is a scan."""
        scans = [number for number, page in enumerate(self._pages, 1) if page.is_scan and number > after]
        return f"page {scans[0]} of the PDF is scanned, so any rows on it are not read" if scans else None

    def grids(self) -> list[CellGrid]:
        grids: list[CellGrid] = []
        before: list[tuple[int, PageTable]] = []  # the last page's tables, each with its index in `grids`
        columns: TextColumns | None = None
        margins = _Margins()
        pages = [(page, *_tables_and_lines(page)) for page in self._pages]
        for _, _, own in pages:
            margins.note(own)
        for number, (page, tables, own) in enumerate(pages, 1):
            aligned = aligned_tables(margins.without(own), page.across, columns)
            columns = next((found for table, found in reversed(aligned) if len(table.rows) > 1), None)
            here: list[tuple[int, PageTable]] = []
            for table in sorted([*tables, *(table for table, _ in aligned)], key=lambda table: table.top):
                follows = _followed(table, here, before, page)
                above = next((one for _, one in reversed(before) if len(one.rows) > 1), None)
                if above and not here and (follows is not None or _has_same_columns(table, above)):
                    mend_break(above, table)
                here.append((len(grids), table))
                grids.append(
                    CellGrid(
                        table.rows,
                        [number] * len(table.rows),
                        table.merges,
                        header=table.header,
                        follows=follows,
                        doubts=table.doubts,
                        is_inferred=True,
                    )
                )
            before = here
        return grids


def _tables_and_lines(page: PageMarks) -> tuple[list[PageTable], list[PrintedLine]]:
    """The tables that are ruled or stand to the side, and the other lines."""
    tables, words = ruled_tables(page)
    main, *others = ([line for line in lines_of(flow, page.down) if line.runs] for flow in flows_of(words))
    tables += [table for lines in others for table, _ in aligned_tables(lines, page.across, None)]
    return tables, main


def _followed(
    table: PageTable, here: list[tuple[int, PageTable]], before: list[tuple[int, PageTable]], page: PageMarks
) -> int | None:
    """The earlier table that this one may continue: the last with its columns, or one right before it."""
    if table.has_bold_header:
        return None
    for index, other in reversed(before + here):
        if _has_same_columns(table, other):
            return index
    earlier = [(index, other) for index, other in before + here if len(other.rows) > 1]
    if not earlier:
        return None
    index, other = earlier[-1]
    quarter = (page.bottom - page.top) / 4
    if earlier[-1] in here:
        is_near = table.top - other.bottom < _NEAR and len(table.edges) > 1
    else:
        is_near = other.bottom > page.bottom - quarter and table.top < page.top + quarter
    is_alike = abs(len(other.edges) - len(table.edges)) <= (2 if len(table.rows) > 1 else 0)
    return index if is_near and is_alike else None


def _has_same_columns(one: PageTable, other: PageTable) -> bool:
    is_as_wide = len(one.edges) == len(other.edges)
    return is_as_wide and all(abs(a - b) < 4 for a, b in zip(one.edges, other.edges, strict=True))


class _Margins:
    """Page numbers, and the lines that stand apart at the head or foot of several pages."""

    def __init__(self) -> None:
        self._first: dict[tuple[str, int], PrintedLine] = {}
        self._repeated: set[tuple[str, int]] = set()

    def note(self, lines: list[PrintedLine]) -> None:
        for line in sum(self._apart(lines), []):  # noqa: RUF017 (a few lines)
            if self._first.setdefault(self._key(line), line) is not line:
                self._repeated.add(self._key(line))

    def without(self, lines: list[PrintedLine]) -> list[PrintedLine]:
        """The lines less page numbers and repeated margins. The first head stays, as it may be a header."""
        head, foot = self._apart(lines)
        gone = [line for line in head if self._first[self._key(line)] is not line and len(line.runs) < 4]
        gone += [line for line in foot if self._key(line) in self._repeated]
        gone += [
            line
            for line in lines[:1] + lines[-1:] + head + foot
            if any(
                _PAGE_NUMBER.fullmatch(run.text) and (line in head + foot or not run.text[0].isdigit())
                for run in line.runs
            )
        ]
        return [line for line in lines if line not in gone]

    @staticmethod
    def _key(line: PrintedLine) -> tuple[str, int]:
        return re.sub(r"\d+", "0", line.text), round(line.top / 4)

    @staticmethod
    def _apart(lines: list[PrintedLine]) -> tuple[list[PrintedLine], list[PrintedLine]]:
        gaps = [below.top - above.bottom for above, below in pairwise(lines)]
        usual = median(gaps) if len(gaps) > 2 else 0
        cuts = [at for at, gap in enumerate(gaps, 1) if gap > 1.5 * usual + 0.8 * lines[at].size]
        head = min((at for at in cuts if at <= _MARGIN_LINES), default=0)
        foot = max((at for at in cuts if at >= len(lines) - _MARGIN_LINES), default=len(lines))
        return lines[:head], lines[foot:]


def _read_pages(body: bytes) -> list[PageMarks]:
    if b"%%EOF" not in body[-65536:]:
        raise InvalidValue("the PDF is cut short")
    _check_streams(body)
    pages = []
    try:
        with pdfplumber.open(io.BytesIO(body)) as pdf:
            if len(pdf.pages) > MAX_PAGES:
                raise InvalidValue(f"the PDF has more than {MAX_PAGES:,} pages, the limit for one file")
            for page in pdf.pages:
                pages.append(marks_of(page.layout))
                page.close()
    except InvalidValue:
        raise
    except Exception as error:  # the parser raises errors of many kinds on a damaged file
        is_locked = "Password" in repr(error)
        raise InvalidValue(
            "the PDF is locked with a password" if is_locked else f"the PDF is damaged ({error})"
        ) from None
    if not pages:
        raise InvalidValue("the PDF is damaged: it has no pages")
    return pages


def _check_streams(body: bytes) -> None:
    """Refuse a stream that unpacks past the limit, which the parser would not. Pictures stay packed."""
    view = memoryview(body)
    for start in _STREAM.finditer(body):
        end = body.find(b"endstream", start.end())
        if end < 0:
            return
        if b"/Image" in body[max(start.start() - 400, 0) : start.start()].rpartition(b" obj")[2]:
            continue
        try:
            size = len(zlib.decompressobj().decompress(view[start.end() : end], MAX_STREAM_BYTES + 1))
        except zlib.error:
            continue
        if size > MAX_STREAM_BYTES:
            raise InvalidValue(f"a part of the PDF unpacks to more than {MAX_STREAM_BYTES // 2**20} MiB")
