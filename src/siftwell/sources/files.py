"""Saved pages, one at a time, from files, folders, standard input and archives."""

import gzip
import io
import os
import re
import sys
import zlib
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from siftwell.base.compression import GZIP_MAGIC
from siftwell.base.ordering import natural_key
from siftwell.document.decoding import start_of
from siftwell.document.formats import Format, sniff
from siftwell.extraction.results import SavedPage
from siftwell.extraction.wanted import ANY_FORMAT, Wanted
from siftwell.sources.saved import HEAD_BYTES, MAX_PAGE_BYTES, TOO_LARGE, Moved
from siftwell.sources.saved import Unreadable as Unreadable

STDIN = "<stdin>"

_PAGE_NAME = re.compile(r"\.(html?|xhtml|shtml|mht(ml)?|warc)(\.gz)?$", re.IGNORECASE)
_JSON_NAME = re.compile(r"\.json(\.gz)?$", re.IGNORECASE)
# These may open with markup, or are copies of a page that is beside them.
_NEVER_A_PAGE = re.compile(
    r"(\.(svg|md|rst|js|vue|css|csv|tsv|bak|orig|tmp|part|crdownload)|~)$", re.IGNORECASE
)
_ASSET_FOLDER = re.compile(r"(.+)(_files|_fichiers|_archivos|_pliki|_failai|-Dateien|\.files)")
_PAGE_START = re.compile(
    r"(?=<).*<(!doctype\s+html|html|head|body|div|table|article|h1|p|ul)[\s>]", re.I | re.S
)
_MHTML = re.compile(rb"(From|MIME-Version): .*multipart/related", re.DOTALL)

Found = Iterator[SavedPage | Moved | Unreadable]


def read_pages(
    sources: Sequence[str],
    *,
    url: str | None = None,
    wanted: Wanted = ANY_FORMAT,
    on_redirect: Callable[[Moved], None] | None = None,
) -> Iterator[SavedPage | Unreadable]:
    """Give each page in order, or why it cannot be read.

    `url` goes to the pages that bring none. Folders and archives give only what is `wanted`.
    """
    for source in sources:
        is_folder = source != "-" and os.path.isdir(source)  # noqa: PTH112 (Path's raises on a long name)
        for page in _read_folder(source, wanted) if is_folder else _read_file(source, wanted):
            if isinstance(page, Moved):
                if on_redirect:
                    on_redirect(page)
                continue
            if url and isinstance(page, SavedPage) and page.url is None:
                # Among several files, only the name tells a row's source from another's.
                is_alone = len(sources) == 1 and not is_folder
                page = replace(page, url=url, source=url if is_alone else page.source)
            yield page


def _read_folder(folder: str, wanted: Wanted) -> Found:
    empty = True
    for entry in _walk(folder):
        if isinstance(entry, Unreadable):
            found: Found = iter([entry])
        elif _PAGE_NAME.search(entry.name) or (wanted.data and _JSON_NAME.search(entry.name)):
            found = _read_file(entry.path, wanted)
        else:
            found = _read_file(entry.path, wanted, if_page=True)
        for page in found:
            empty = False
            yield page
    if empty:
        yield Unreadable(_name(folder), "is a folder with no pages in it")


def _walk(folder: str) -> Iterator[os.DirEntry[str] | Unreadable]:
    """Depth first, entering each folder once however many links lead to it."""
    entered: set[str] = set()
    waiting: list[str | os.DirEntry[str]] = [folder]
    while waiting:
        entry = waiting.pop()
        try:
            if isinstance(entry, str) or entry.is_dir():
                if (real := os.path.realpath(entry)) not in entered:
                    entered.add(real)
                    waiting.extend(reversed(_listing(os.fspath(entry))))
            elif entry.is_file() or (_PAGE_NAME.search(entry.name) and not Path(entry).exists()):
                yield entry
        except OSError as error:
            yield Unreadable(_name(os.fspath(entry)), f"cannot be read: {error.strerror}")


def _listing(folder: str) -> list[os.DirEntry[str]]:
    with os.scandir(folder) as scanned:
        entries = {entry.name: entry for entry in scanned}

    def is_asset(name: str) -> bool:
        # A browser saves a page's frames and adverts in a folder named after it.
        if owner := _ASSET_FOLDER.fullmatch(name):
            return f"{owner[1]}.html" in entries or f"{owner[1]}.htm" in entries
        return (
            name.startswith(".")
            or name == "__MACOSX"
            or bool(_NEVER_A_PAGE.search(name) and entries[name].is_file())
        )

    names = sorted(
        (name for name in entries if not is_asset(name)), key=lambda name: (natural_key(name), name)
    )
    return [entries[name] for name in names]


def _read_file(path: str, wanted: Wanted, if_page: bool = False) -> Found:
    """With `if_page`, nothing is said of a file whose content does not show it to be a page."""
    name = STDIN if path == "-" else _name(path)
    try:
        with open(sys.stdin.fileno() if path == "-" else path, "rb", closefd=path != "-") as stream:
            yield from _read_stream(stream, name, wanted, if_page)
    except FileNotFoundError:
        if re.match(r"https?://", path):
            yield Unreadable(
                name, "is a URL, not a saved page; fetch it with `siftwell try` or `siftwell run`"
            )
        else:
            yield Unreadable(name, "there is no such file or folder")
    except (EOFError, zlib.error, gzip.BadGzipFile):
        if not if_page:
            yield Unreadable(name, "is a gzip file that is cut short or damaged")
    except OSError as error:
        yield Unreadable(name, f"cannot be read: {error.strerror}")


def _read_stream(stream: io.BufferedIOBase, name: str, wanted: Wanted, if_page: bool) -> Found:
    head = stream.read(HEAD_BYTES)
    if head.startswith(GZIP_MAGIC):
        stream = gzip.GzipFile(fileobj=_rejoined(head, stream))
        head = stream.read(len(b"WARC/1"))  # no further: the first records of a cut archive are still good
        head += b"" if head.startswith(b"WARC/") else stream.read(HEAD_BYTES)
    if head.lstrip().startswith(b"WARC/"):
        from siftwell.sources.warc import read_warc

        yield from read_warc(_rejoined(head, stream), name, wanted=wanted)
    elif not if_page or (sniff(head) is Format.HTML and _PAGE_START.match(start_of(head, HEAD_BYTES))):
        yield _as_page(head + _read_bounded(stream), name)


def _read_bounded(stream: io.BufferedIOBase) -> bytes:
    """In steps, since asking for the whole limit at once would allocate it for every small file."""
    pieces, size = [], 0
    while size <= MAX_PAGE_BYTES and (piece := stream.read(1 << 17)):
        pieces.append(piece)
        size += len(piece)
    return b"".join(pieces)


def _as_page(content: bytes, name: str) -> SavedPage | Unreadable:
    if re.fullmatch(rb"(\xef\xbb\xbf|\xff\xfe|\xfe\xff)?[\s\0]*+", content):
        return Unreadable(name, "is empty")
    if sniff(content) in (Format.UNKNOWN, Format.PDF, Format.WORKBOOK):
        is_zip = content.startswith(b"PK\x03\x04")
        return Unreadable(
            name, "is a zip file; unpack it first" if is_zip else "is a binary file, not a page"
        )
    if len(content) > MAX_PAGE_BYTES:
        return Unreadable(name, TOO_LARGE)
    if _MHTML.match(content[:HEAD_BYTES]):
        return _from_mhtml(content, name)
    return SavedPage(name, content, content_type="application/json" if _JSON_NAME.search(name) else None)


def _from_mhtml(content: bytes, name: str) -> SavedPage | Unreadable:
    """A browser's "single file" is an email. Read as it stands, its line breaks would split values."""
    from email import message_from_bytes

    message = message_from_bytes(content)
    page = next((part for part in message.walk() if part.get_content_type() == "text/html"), None)
    if page is None or message.defects or not isinstance(body := page.get_payload(decode=True), bytes):
        return Unreadable(name, "is an MHTML file that is cut short or holds no page")
    location = "".join(str(page.get("Content-Location", "")).split())
    url = location if re.match(r"https?://", location) else None
    return SavedPage(url or name, body, url, str(page["Content-Type"]))


def _name(path: str) -> str:
    """A name that outputs can hold, even where the file system's is not UTF-8."""
    return os.fsencode(path).decode(errors="backslashreplace")


def _rejoined(head: bytes, rest: io.BufferedIOBase) -> io.BufferedReader:
    return io.BufferedReader(_Rejoined(head, rest), 1 << 16)


class _Rejoined(io.RawIOBase):
    """A stream with its first bytes put back, as a pipe cannot seek."""

    def __init__(self, head: bytes, rest: io.BufferedIOBase) -> None:
        self._head = io.BytesIO(head)
        self._rest = rest

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        return self._head.readinto(buffer) or self._rest.readinto1(buffer)
