"""Reads pages from WARC archives.

warcio parses the headers. Its iterator is not used, as it passes a cut record off as whole.
"""

import gzip
import io
import re
import zlib
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

from warcio.limitreader import LimitReader
from warcio.statusandheaders import StatusAndHeadersParser

from siftwell.base.compression import GZIP_MAGIC, ZSTD_MAGIC, inflate
from siftwell.base.urls import without_credentials
from siftwell.document.formats import Format, sniff
from siftwell.errors import InvalidValue
from siftwell.extraction.results import SavedPage
from siftwell.extraction.wanted import ANY_FORMAT, Wanted
from siftwell.sources.saved import (
    MAX_PAGE_BYTES,
    TOO_LARGE,
    USE_HEADER,
    ArchivedPage,
    Moved,
    Unreadable,
)

MAX_HEADER_BYTES = 1024 * 1024

_HEADERS = StatusAndHeadersParser([], verify=False)
_CHUNK_START = re.compile(rb"([0-9a-fA-F]{1,16})[ \t]*(?:;[^\n]*)?\r?\n")
_UNTOLD_TYPES = ("", "text/plain", "application/octet-stream")

Found = SavedPage | Moved | Unreadable


def read_warc(stream: io.BufferedReader, name: str, *, wanted: Wanted = ANY_FORMAT) -> Iterator[Found]:
    """The pages and redirects of an archive that is already decompressed, in its order."""
    empty = True
    for found in _Archive(stream, name, wanted).pages():
        empty = empty and isinstance(found, Moved)
        yield found
    if empty:
        yield Unreadable(name, "is a WARC file with no pages in it")


class _Archive:
    def __init__(self, stream: io.BufferedReader, name: str, wanted: Wanted) -> None:
        self._stream = stream
        self._name = name
        self._wanted = wanted
        self._number = 0

    def pages(self) -> Iterator[Found]:
        # A page is held until the next record starts, which shows that its length and checksum were right.
        held: Found | None = None
        try:
            while True:
                first_line, after_junk = self._next_start()
                if after_junk and not isinstance(held, Unreadable):
                    held = self._unreadable(
                        held.url if held else None, "its length is wrong, so it may be cut short"
                    )
                if held:
                    yield held
                if not first_line:
                    return
                held = None
                self._number += 1
                held = self._read_record(first_line)
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            is_cut = isinstance(error, EOFError)
            if held and (is_cut or "Not a gzipped file" in str(error)):
                yield held
            fault = "cut short" if is_cut else "damaged"
            yield Unreadable(self._name, f"is {fault} at record {self._number}; nothing after it can be read")

    def _next_start(self) -> tuple[bytes, bool]:
        after_junk = False
        while line := self._stream.readline(MAX_HEADER_BYTES):
            if line.startswith(b"WARC/"):
                break
            after_junk = after_junk or not line.isspace()
        return line, after_junk

    def _unreadable(self, url: str | None, why: str) -> Unreadable:
        return Unreadable(self._name, f"record {self._number}{f' ({url})' if url else ''}: {why}")

    def _read_record(self, first_line: bytes) -> Found | None:
        record = _HEADERS.parse(LimitReader(self._stream, MAX_HEADER_BYTES), first_line)
        url = record.get("WARC-Target-URI", "").strip("<>")  # wget writes the brackets
        if not re.fullmatch(r"[0-9]{1,18}", length := record.get("Content-Length", "")):
            return self._unreadable(url, "it gives no length, so it is cut short or damaged")
        block = LimitReader(self._stream, int(length))
        found: Found | None
        try:
            found = self._page_in(record, block, url)
        except InvalidValue as error:
            found = self._unreadable(url, error.detail)
        while block.read(1 << 20):
            pass
        return self._unreadable(url, "the file ends in the middle of it") if block.limit else found

    def _page_in(self, record: Any, block: Any, url: str) -> SavedPage | Moved | None:
        kind = record.get("WARC-Type", "").lower()
        if kind not in ("response", "resource") or not re.match(r"(?i)https?://", url) or not block.limit:
            return None
        reply = _HEADERS.parse(LimitReader(block, MAX_HEADER_BYTES)) if kind == "response" else record
        status = reply.get_statuscode() if kind == "response" else "200"
        use, content_type = record.get(USE_HEADER, ""), reply.get("Content-Type")
        url, fetched_at = without_credentials(url), _moment(record.get("WARC-Date"))
        if re.fullmatch(r"3[0-9][0-9]", status) and (location := reply.get("Location")):
            return Moved(url, location, int(status), use)
        if use == "none":
            return None
        if use:  # the crawl took it for a page, whatever its type and status
            return ArchivedPage(url, _whole_body(record, reply, block), url, content_type, fetched_at, use)
        media = (content_type or "").partition(";")[0].strip().lower()
        is_page = media in ("text/html", "application/xhtml+xml") or (
            self._wanted.data and media.endswith("json")
        )
        if not status.startswith("2") or status in ("204", "205") or not (is_page or media in _UNTOLD_TYPES):
            return None
        try:
            body = _whole_body(record, reply if kind == "response" else None, block)
        except InvalidValue:
            if is_page or not media:
                raise
            return None
        if not (is_page or sniff(body) is Format.HTML or (self._wanted.data and sniff(body) is Format.JSON)):
            return None
        if status == "206" or not body:
            raise InvalidValue("it holds only a part of the page" if body else "its page is empty")
        return SavedPage(url, body, url, content_type if is_page else None, fetched_at)


def _whole_body(record: Any, reply: Any, block: Any) -> bytes:
    if record.get("WARC-Truncated") is not None or record.get("WARC-Segment-Number"):
        raise InvalidValue("the archiver marked it as only a part of the page")
    if block.limit > MAX_PAGE_BYTES:
        raise InvalidValue(f"it {TOO_LARGE}")
    body: bytes = block.read()
    if reply is None:
        return body
    # Some archivers store the decoded body under the headers that came with the encoded one.
    codings = reply.get("Content-Encoding", "").lower().replace(",", " ").split()
    declared = reply.get("Content-Length", "")
    if "chunked" in reply.get("Transfer-Encoding", "").lower():
        body = _unchunked(body) if _CHUNK_START.match(body) else body
    elif not codings and re.fullmatch(r"[0-9]{1,18}", declared) and len(body) < int(declared):
        raise InvalidValue(f"it is cut short: {len(body):,} of its {int(declared):,} bytes are there")
    for coding in reversed(codings):
        body = _decompressed(body, coding)
    return body


def _unchunked(body: bytes) -> bytes:
    pieces: list[bytes] = []
    position = 0
    while start := _CHUNK_START.match(body, position):
        if not (size := int(start[1], 16)):
            return b"".join(pieces)
        position = min(start.end() + size, len(body))
        pieces.append(body[start.end() : position])
        position += 2 if body.startswith(b"\r\n", position) else 1
    raise InvalidValue("it is cut short: its last chunk is missing")


def _decompressed(body: bytes, coding: str) -> bytes:
    if not body.startswith((GZIP_MAGIC, ZSTD_MAGIC)) and (coding == "identity" or _is_decoded(body)):
        return body
    if coding in ("gzip", "x-gzip", "deflate"):
        return inflate(body, MAX_PAGE_BYTES)
    if coding == "zstd":
        return _from_zstd(body)
    raise InvalidValue(f"it is compressed as {coding}, which siftwell cannot unpack")


def _is_decoded(body: bytes) -> bool:
    kind = sniff(body)
    return kind is not Format.UNKNOWN and (kind is not Format.TEXT or len(body) > 200)


def _from_zstd(packed: bytes) -> bytes:
    import zstandard

    frame = zstandard.ZstdDecompressor().decompressobj()
    body = bytearray()
    try:
        # The library sets no limit on one call's output; 256 bytes give at most about 8 MiB.
        for start in range(0, len(packed), 256):
            body += frame.decompress(packed[start : start + 256])
            if len(body) > MAX_PAGE_BYTES:
                raise InvalidValue(f"it {TOO_LARGE}")
    except zstandard.ZstdError:
        raise InvalidValue("its compressed data is damaged") from None
    if not frame.eof or frame.unused_data:
        raise InvalidValue("its compressed data is cut short")
    return bytes(body)


def _moment(written: str | None) -> datetime | None:
    try:
        moment = datetime.fromisoformat(written or "")
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        return None
