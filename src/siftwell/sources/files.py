"""Reads saved pages, one at a time, from files, folders, standard input and archives.

A file is known by its first bytes, after any gzip or zstd is undone. A source that cannot be read gives an
Unreadable in place of its pages, so that one bad file costs only itself.
"""

import gzip
import io
import os
import re
import sys
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import IO

from msgspec.structs import replace

from siftwell.base.ordering import natural_key
from siftwell.document.decoding import start_of
from siftwell.document.formats import Format, named_format, sniff
from siftwell.errors import InvalidValue
from siftwell.extraction.results import SavedPage
from siftwell.extraction.wanted import ANY_FORMAT, Wanted
from siftwell.sources.folders import PAGE_NAME, source_name, walk
from siftwell.sources.revisits import Revisit, Revisits
from siftwell.sources.saved import (
    HEAD_BYTES,
    MAX_FILE_BYTES,
    Moved,
    PassedOver,
    Unreadable,
    size_limit,
    too_large,
)
from siftwell.sources.streams import WARC_MAGIC, read_bounded, unpacked

STDIN = "<stdin>"

_ARC_MAGIC = b"filedesc://"
_PACKED = re.compile(r"\.(gz|zst)$", re.IGNORECASE)
_WARC_NAME = re.compile(r"(?!__MACOSX/).*\.warc(\.gz|\.zst)?", re.IGNORECASE)
_HOST_FIRST = re.compile(r"www\.|[\w-]+(?:\.[\w-]+)+(?::\d+|/)|localhost[:/]")
_PAGE_START = re.compile(
    r"(?=<).*<(!doctype\s+html|html|head|body|div|table|article|h1|p|ul)[\s>]", re.I | re.S
)
_MHTML = re.compile(rb"(From|MIME-Version): .*multipart/related", re.DOTALL)

Found = Iterator[SavedPage | Moved | PassedOver | Revisit | Unreadable]


def read_pages(
    sources: Sequence[str],
    *,
    url: str | None = None,
    wanted: Wanted = ANY_FORMAT,
    on_redirect: Callable[[Moved], None] | None = None,
    on_passed_over: Callable[[PassedOver], None] | None = None,
) -> Iterator[SavedPage | Unreadable]:
    """Give each page in order, or why it cannot be read. Pages that an archive only refers to come last.

    `url` goes to the pages that bring none. Folders and archives give only what is `wanted`.
    """
    # Among several files, only the name tells a row's source from another's.
    is_alone = len(sources) == 1 and not _is_folder(sources[0])
    for page in _with_revisits(sources, wanted):
        if isinstance(page, Moved):
            if on_redirect:
                on_redirect(page)
        elif isinstance(page, PassedOver):
            if on_passed_over:
                on_passed_over(page)
        elif url and isinstance(page, SavedPage) and page.url is None:
            yield replace(page, url=url, source=url if is_alone else page.source)
        else:
            yield page


def _with_revisits(
    sources: Sequence[str], wanted: Wanted
) -> Iterator[SavedPage | Moved | PassedOver | Unreadable]:
    """Read the sources. If they had revisit records, read the archives again for those records' bodies."""
    revisits = Revisits()
    for found in _FileReader(wanted).sources(sources):
        if isinstance(found, Revisit):
            revisits.add(found)
        else:
            yield found
    if revisits:
        files = [source for source in sources if os.path.isfile(source) or _is_folder(source)]  # noqa: PTH113
        for found in _FileReader(wanted, revisits).sources(files):
            if isinstance(found, SavedPage):
                yield found
        yield from revisits.report()


def _is_folder(source: str) -> bool:
    return source != "-" and os.path.isdir(source)  # noqa: PTH112 (Path's raises on a long name)


class _FileReader:
    """Opens each source by its kind. Given `revisits`, it reads only the pages that those refer to."""

    def __init__(self, wanted: Wanted, revisits: Revisits | None = None) -> None:
        self._wanted = wanted
        self._revisits = revisits

    def sources(self, sources: Sequence[str]) -> Found:
        for source in sources:
            yield from self._folder(source) if _is_folder(source) else self._file(source)

    def _folder(self, folder: str) -> Found:
        empty = True
        for entry in walk(folder):
            if isinstance(entry, Unreadable):
                found: Found = iter([entry])
            else:
                kind = _named_format(entry.name)
                is_wanted = kind is not Format.TEXT and self._wanted.has(kind)
                is_named = is_wanted or PAGE_NAME.search(entry.name)
                found = self._file(entry.path, if_page=not is_named)
            for page in found:
                empty = False
                yield page
        if empty:
            yield Unreadable(source_name(folder), "is a folder with no pages in it")

    def _file(self, path: str, if_page: bool = False) -> Found:
        """Read one file. With `if_page`, it is skipped in silence unless its content looks like a page."""
        name = STDIN if path == "-" else source_name(path)
        try:
            with open(sys.stdin.fileno() if path == "-" else path, "rb", closefd=path != "-") as stream:
                yield from self._stream(stream, name, if_page)
        except FileNotFoundError:
            if re.match(r"https?://", path):
                yield Unreadable(
                    name, "is a URL, not a saved page; fetch it with `siftwell try` or `siftwell run`"
                )
            else:
                hint = "; a web address starts with https://" if _HOST_FIRST.match(path) else ""
                yield Unreadable(name, f"there is no such file or folder{hint}")
        except (EOFError, zlib.error, gzip.BadGzipFile, InvalidValue):
            if not if_page:
                yield Unreadable(name, "is a compressed file that is cut short or damaged")
        except OSError as error:
            yield Unreadable(name, f"cannot be read: {error.strerror}")

    def _stream(self, stream: IO[bytes], name: str, if_page: bool) -> Found:
        head, content = unpacked(stream)
        if head.lstrip().startswith(WARC_MAGIC):
            yield from self._archive([(content, name)], name)
        elif head.startswith(_ARC_MAGIC):
            yield Unreadable(name, "is an ARC archive; convert it to WARC with `warcio recompress`")
        elif head.startswith(b"PK\x03\x04") and not if_page and _named_format(name) is not Format.WORKBOOK:
            is_on_disk = stream.seekable() and not _PACKED.search(name)
            yield from self._zip(
                stream if is_on_disk else io.BytesIO(read_bounded(content, MAX_FILE_BYTES)), name
            )
        elif not self._revisits and (not if_page or _opens_as_page(head)):
            yield self._page(content, size_limit(sniff(head)), name)

    def _zip(self, stream: IO[bytes], name: str) -> Found:
        """Read a zip file: the WARC files in it if it is a WACZ, or else the file itself, as a workbook."""
        import zipfile

        def opened(archive: zipfile.ZipFile, members: list[str]) -> Iterator[tuple[io.BufferedReader, str]]:
            for member in members:
                with archive.open(member) as packed:
                    yield unpacked(packed)[1], f"{name}/{member}"

        try:
            with zipfile.ZipFile(stream) as archive:
                members = sorted(filter(_WARC_NAME.fullmatch, archive.namelist()), key=natural_key)
                if members:
                    yield from self._archive(opened(archive, members), name)
                    return
        except (zipfile.BadZipFile, RuntimeError, NotImplementedError):
            yield Unreadable(name, "is a zip file that is cut short, damaged or locked")
            return
        if not self._revisits:
            stream.seek(0)
            yield self._page(stream, MAX_FILE_BYTES, name)

    def _archive(self, warcs: Iterable[tuple[io.BufferedReader, str]], name: str) -> Found:
        """Read the WARC streams of one archive, each with its own name."""
        from siftwell.sources.warc import WarcReader

        has_pages = False
        for stream, member in warcs:
            for found in WarcReader(stream, member, self._wanted, self._revisits).read():
                has_pages |= not isinstance(found, Moved | PassedOver)
                yield found
        if not has_pages:
            yield Unreadable(name, "is an archive with no pages in it")

    def _page(self, stream: IO[bytes], limit: int, name: str) -> SavedPage | Unreadable:
        content = read_bounded(stream, limit)
        if len(content) > limit:
            return Unreadable(name, too_large(limit))
        if re.fullmatch(rb"(\xef\xbb\xbf|\xff\xfe|\xfe\xff)?[\s\0]*+", content):
            return Unreadable(name, "is empty")
        if _MHTML.match(content[:HEAD_BYTES]):
            return _from_mhtml(content, name)
        kind = sniff(content)
        if kind is Format.UNKNOWN:
            is_zip = content.startswith(b"PK\x03\x04")
            return Unreadable(
                name, "is a zip file; unpack it first" if is_zip else "is a binary file, not a page"
            )
        if kind.is_binary and not self._wanted.has(kind):
            return Unreadable(name, f"is {kind.noun}, which only a record set with table = true reads")
        return SavedPage(name, content, content_type=_type_by_name(name))


def _named_format(name: str) -> Format | None:
    return named_format(_PACKED.sub("", name))


def _type_by_name(name: str) -> str | None:
    """The Content-Type that a file's ending implies. ".html" and ".txt" imply none: they hold anything."""
    if _PACKED.sub("", name).lower().endswith(".xhtml"):
        return "application/xhtml+xml"
    kind = _named_format(name)
    return kind.media_type if kind in (Format.JSON, Format.XML, Format.CSV) else None


def _opens_as_page(head: bytes) -> bool:
    return sniff(head).is_page and _PAGE_START.match(start_of(head, HEAD_BYTES)) is not None


def _from_mhtml(content: bytes, name: str) -> SavedPage | Unreadable:
    """The page in a browser's "single file", which is an email whose encoding would split values."""
    from email import message_from_bytes

    message = message_from_bytes(content)
    page = next((part for part in message.walk() if part.get_content_type() == "text/html"), None)
    if page is None or message.defects or not isinstance(body := page.get_payload(decode=True), bytes):
        return Unreadable(name, "is an MHTML file that is cut short or holds no page")
    location = "".join(str(page.get("Content-Location", "")).split())
    url = location if re.match(r"https?://", location) else None
    return SavedPage(url or name, body, url, str(page["Content-Type"]))
