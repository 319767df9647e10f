"""Saved pages, one at a time, from files, folders, standard input and archives."""

import gzip
import io
import os
import re
import sys
import zlib
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import IO

from msgspec.structs import replace

from siftwell.base.ordering import natural_key
from siftwell.document.decoding import start_of
from siftwell.document.formats import Format, named_format, sniff
from siftwell.errors import InvalidValue
from siftwell.extraction.results import SavedPage
from siftwell.extraction.wanted import ANY_FORMAT, Wanted
from siftwell.sources.revisits import Revisit, Revisits
from siftwell.sources.saved import HEAD_BYTES, MAX_FILE_BYTES, Moved, PassedOver, size_limit, too_large
from siftwell.sources.saved import Unreadable as Unreadable
from siftwell.sources.streams import WARC_MAGIC, read_bounded, unpacked

STDIN = "<stdin>"

_NO_PAGES = "is an archive with no pages in it"
_ARC_MAGIC = b"filedesc://"
_PACKED = re.compile(r"\.(gz|zst)$", re.IGNORECASE)
_PAGE_NAME = re.compile(r"\.(html?|xhtml|shtml|mht(ml)?|w?arc|wacz)(\.gz|\.zst|\.bz2|\.xz)?$", re.IGNORECASE)
_WARC_NAME = re.compile(r"(?!__MACOSX/).*\.warc(\.gz|\.zst)?", re.IGNORECASE)
# These may open with markup, or are copies of a page that is beside them. Excel's lock files start with "~$".
_NEVER_A_PAGE = re.compile(r"(\.(svg|md|rst|js|vue|css|bak|orig|tmp|part|crdownload)|~)$|^~\$", re.IGNORECASE)
_ASSET_FOLDER = re.compile(r"(.+)(_files|_fichiers|_archivos|_pliki|_failai|-Dateien|\.files)")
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
    """With `revisits`, it reads archives alone, for the pages that those refer to."""

    def __init__(self, wanted: Wanted, revisits: Revisits | None = None) -> None:
        self._wanted = wanted
        self._revisits = revisits

    def sources(self, sources: Sequence[str]) -> Found:
        for source in sources:
            yield from self._folder(source) if _is_folder(source) else self._file(source)

    def _folder(self, folder: str) -> Found:
        empty = True
        for entry in _walk(folder):
            if isinstance(entry, Unreadable):
                found: Found = iter([entry])
            else:
                kind = _named_format(entry.name)
                is_named = _PAGE_NAME.search(entry.name) or (
                    kind is not Format.TEXT and self._wanted.has(kind)
                )
                found = self._file(entry.path, if_page=not is_named)
            for page in found:
                empty = False
                yield page
        if empty:
            yield Unreadable(_name(folder), "is a folder with no pages in it")

    def _file(self, path: str, if_page: bool = False) -> Found:
        """With `if_page`, nothing is said of a file whose content does not show it to be a page."""
        name = STDIN if path == "-" else _name(path)
        try:
            with open(sys.stdin.fileno() if path == "-" else path, "rb", closefd=path != "-") as stream:
                yield from self._stream(stream, name, if_page)
        except FileNotFoundError:
            if re.match(r"https?://", path):
                yield Unreadable(
                    name, "is a URL, not a saved page; fetch it with `siftwell try` or `siftwell run`"
                )
            else:
                yield Unreadable(name, "there is no such file or folder")
        except (EOFError, zlib.error, gzip.BadGzipFile, InvalidValue):
            if not if_page:
                yield Unreadable(name, "is a compressed file that is cut short or damaged")
        except OSError as error:
            yield Unreadable(name, f"cannot be read: {error.strerror}")

    def _stream(self, stream: IO[bytes], name: str, if_page: bool) -> Found:
        head, content = unpacked(stream)
        if head.lstrip().startswith(WARC_MAGIC):
            pages = 0
            for found in self._warc(content, name):
                pages += not isinstance(found, Moved | PassedOver)
                yield found
            if not pages:
                yield Unreadable(name, _NO_PAGES)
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
        """A WACZ is a zip file of WARC files."""
        import zipfile

        try:
            with zipfile.ZipFile(stream) as archive:
                members = sorted(filter(_WARC_NAME.fullmatch, archive.namelist()), key=natural_key)
                pages = 0
                for member in members:
                    with archive.open(member) as packed:
                        for found in self._warc(unpacked(packed)[1], f"{name}/{member}"):
                            pages += not isinstance(found, Moved | PassedOver)
                            yield found
        except (zipfile.BadZipFile, RuntimeError, NotImplementedError):
            yield Unreadable(name, "is a zip file that is cut short, damaged or locked")
            return
        if members and not pages:
            yield Unreadable(name, _NO_PAGES)
        elif not members and not self._revisits:
            stream.seek(0)
            yield self._page(stream, MAX_FILE_BYTES, name)

    def _warc(self, stream: io.BufferedReader, name: str) -> Found:
        from siftwell.sources.warc import WarcReader

        return WarcReader(stream, name, self._wanted, self._revisits).read()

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
    """A file's ending stands in for a Content-Type. Pages of any kind are saved as .html or .txt."""
    if _PACKED.sub("", name).lower().endswith(".xhtml"):
        return "application/xhtml+xml"
    kind = _named_format(name)
    return kind.media_type if kind in (Format.JSON, Format.XML, Format.CSV) else None


def _opens_as_page(head: bytes) -> bool:
    return sniff(head).is_page and _PAGE_START.match(start_of(head, HEAD_BYTES)) is not None


def _walk(folder: str) -> Iterator[os.DirEntry[str] | Unreadable]:
    """Depth first, entering each folder once however many links lead to it."""
    entered: set[tuple[int, int] | str] = set()
    waiting: list[str | os.DirEntry[str]] = [folder]
    while waiting:
        entry = waiting.pop()
        try:
            if isinstance(entry, str) or entry.is_dir():
                found = os.stat(entry)  # noqa: PTH116
                # Some network drives number no file.
                identity = (found.st_dev, found.st_ino) if found.st_ino else os.path.realpath(entry)
                if identity not in entered:
                    entered.add(identity)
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
