"""Reads pages and redirects from WARC archives, and accounts for the records that give none.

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

from siftwell.base.compression import GZIP_MAGIC, ZSTD_MAGIC, decompress
from siftwell.base.urls import without_credentials
from siftwell.document.formats import Format, declared_format, media_type_of, named_format, sniff
from siftwell.errors import InvalidValue
from siftwell.extraction.results import SavedPage
from siftwell.extraction.wanted import Wanted
from siftwell.sources.revisits import Revisit, Revisits
from siftwell.sources.saved import (
    USE_HEADER,
    ArchivedPage,
    Moved,
    PassedOver,
    Unreadable,
    size_limit,
    too_large,
)

MAX_HEADER_BYTES = 1024 * 1024

_HEADERS = StatusAndHeadersParser([], verify=False)
_CHUNK_START = re.compile(rb"([0-9a-fA-F]{1,16})[ \t]*(?:;[^\n]*)?\r?\n")
_UNTOLD_TYPES = ("", "text/plain", "application/octet-stream", "binary/octet-stream")
_BOOKKEEPING = ("warcinfo", "request", "metadata")  # no reply is in these
_ARCHIVERS_OWN = ("metadata:", "urn:pageinfo:")  # the logs of wget and Browsertrix
_MOST_REASONS = 50  # the most reasons for passing over that are counted apart in one archive

Found = SavedPage | Moved | Revisit | Unreadable


class _PassOver(Exception):
    """Raised for a record that rightly gives no page. The argument says what the record is."""


class WarcReader:
    """Reads an archive that is already decompressed.

    Given `revisits`, it gives only the pages of those revisit records.
    """

    def __init__(
        self, stream: io.BufferedReader, name: str, wanted: Wanted, revisits: Revisits | None
    ) -> None:
        self._stream = stream
        self._name = name
        self._wanted = wanted
        self._revisits = revisits
        self._number = 0
        self._keys: tuple[str, ...] = ()  # the keys by which a revisit may refer to the current record
        self._passed: dict[str, PassedOver] = {}

    def read(self) -> Iterator[Found | PassedOver]:
        """The pages and redirects in the archive's order, and then a count of the rest."""
        for found, keys in self._records():
            if not self._revisits:
                yield found
            elif isinstance(found, SavedPage):
                yield from self._revisits.pages(found, keys)
        yield from self._passed.values()

    def _records(self) -> Iterator[tuple[Found, tuple[str, ...]]]:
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
                    yield held, self._keys
                if not first_line:
                    return
                held = None
                self._number += 1
                held = self._read_record(first_line)
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            is_cut = isinstance(error, EOFError)
            if held and (is_cut or "Not a gzipped file" in str(error)):
                yield held, self._keys
            fault = "cut short" if is_cut else "damaged"
            yield (
                Unreadable(self._name, f"is {fault} at record {self._number}; nothing after it can be read"),
                (),
            )

    def _next_start(self) -> tuple[bytes, bool]:
        """The first line of the next record, and whether anything but white space came before it."""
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
        found: Found | None = None
        self._keys = _keys_of(record, "WARC-Record-ID", "WARC-Target-URI", "WARC-Date")
        try:
            if not self._revisits or self._revisits.want(self._keys):
                found = self._page_in(record, block, url)
        except _PassOver as passed:
            self._count(str(passed)[:100], url)
        except InvalidValue as error:
            found = self._unreadable(url, error.detail)
        while block.read(1 << 20):
            pass
        return self._unreadable(url, "the file ends in the middle of it") if block.limit else found

    def _count(self, what: str, url: str) -> None:
        if what not in self._passed and len(self._passed) >= _MOST_REASONS:
            what = "other kinds"
        before = self._passed.get(
            what, PassedOver(self._name, what, 0, without_credentials(url) or f"record {self._number}")
        )
        self._passed[what] = before._replace(total=before.total + 1)

    def _page_in(self, record: Any, block: Any, url: str) -> SavedPage | Moved | Revisit | None:
        """What one record gives. Raises _PassOver if it is no page, and InvalidValue if it is damaged."""
        kind, use = record.get("WARC-Type", "").lower(), record.get(USE_HEADER, "")
        kind = "resource" if use and kind == "metadata" else kind  # the receipt of a download
        if kind in _BOOKKEEPING or url.startswith(_ARCHIVERS_OWN):
            return None
        if not re.match(r"(?i)https?://", url):
            raise _PassOver("with no HTTP URL")
        if kind not in ("response", "resource", "revisit") or not (block.limit or kind == "revisit"):
            raise _PassOver(f"of the type {kind}" if block.limit else "empty")
        reply = _final_head(block) if kind != "resource" and block.limit else None
        status = reply.get_statuscode() if reply else "200"
        content_type = (
            reply.get("Content-Type") if reply else record.get("Content-Type") if kind == "resource" else None
        )
        url, fetched_at = without_credentials(url), _moment(record.get("WARC-Date"))
        if reply and re.fullmatch(r"3[0-9][0-9]", status) and (location := reply.get("Location")):
            self._count("a redirect", url)
            return Moved(url, location, int(status), use)
        if use == "none":
            raise _PassOver("a sitemap, or a page past the end of its listing")
        declared, media = declared_format(content_type), media_type_of(content_type)
        if use:  # the crawl took it for a page, whatever its type and status
            return ArchivedPage(
                url, _whole_body(record, reply, block, size_limit(None)), url, content_type, fetched_at, use
            )
        if not re.fullmatch("2(?!0[45])[0-9]{2}", status) and (kind, status) != ("revisit", "304"):
            if not re.fullmatch("[1-5][0-9]{2}", status):
                raise InvalidValue("it holds no HTTP reply")
            raise _PassOver(f"status {status}")
        is_untold = media in _UNTOLD_TYPES
        if is_untold:
            declared = named_format(url.partition("?")[0])
        is_wanted = declared is not Format.TEXT and self._wanted.has(declared)
        if not (is_wanted or (is_untold and (kind != "revisit" or not media))):
            raise _PassOver(media)
        if kind == "revisit":
            keys = _keys_of(record, "WARC-Refers-To", "WARC-Refers-To-Target-URI", "WARC-Refers-To-Date")
            return Revisit(self._name, self._number, url, fetched_at, keys)
        try:
            body = _whole_body(record, reply, block, size_limit(declared))
        except InvalidValue:
            if is_wanted or not media:
                raise
            raise _PassOver(media) from None
        if not is_wanted and ((told := sniff(body)) is Format.TEXT or not self._wanted.has(told)):
            raise _PassOver(media or "of no type")
        if status == "206" or not body:
            raise InvalidValue("it holds only a part of the page" if body else "its page is empty")
        return SavedPage(url, body, url, content_type, fetched_at)


def _final_head(block: Any) -> Any:
    """The status and headers of the reply, after any "100 Continue" or "103 Early Hints"."""
    while True:
        head = _HEADERS.parse(LimitReader(block, MAX_HEADER_BYTES))
        if not (re.fullmatch("1[0-9]{2}", head.get_statuscode()) and block.limit):
            return head


def _keys_of(record: Any, id_header: str, url_header: str, date_header: str) -> tuple[str, ...]:
    url, date = record.get(url_header, "").strip("<>"), record.get(date_header, "")
    keys = (
        record.get(id_header),
        record.get("WARC-Payload-Digest", "").lower(),
        url and date and f"{url} {date[:19]}",
    )
    return tuple(filter(None, keys))


def _whole_body(record: Any, reply: Any, block: Any, limit: int) -> bytes:
    """A reply's body with its transfer and content encodings undone. Raises InvalidValue if it is cut."""
    if record.get("WARC-Truncated") is not None or record.get("WARC-Segment-Number"):
        raise InvalidValue("the archiver marked it as only a part of the page")
    if block.limit > limit:
        raise InvalidValue(f"it {too_large(limit)}")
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
        body = _decompressed(body, coding, limit)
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


def _decompressed(body: bytes, coding: str, limit: int) -> bytes:
    if body.startswith(GZIP_MAGIC) or coding != "identity":
        try:
            return decompress(body, "gzip" if body.startswith(GZIP_MAGIC) else coding, limit)
        except InvalidValue:
            if body.startswith((GZIP_MAGIC, ZSTD_MAGIC)) or not _is_decoded(body):
                raise
    return body


def _is_decoded(body: bytes) -> bool:
    """Whether a body that would not decompress looks like content that the archiver had already decoded."""
    kind = sniff(body)
    if kind.is_binary or kind.is_data or body.lstrip().startswith(b"<"):
        return kind is not Format.UNKNOWN
    return kind is not Format.UNKNOWN and len(body) > 200 and min(body[:200]) >= ord("\t")


def _moment(written: str | None) -> datetime | None:
    try:
        moment = datetime.fromisoformat(written or "")
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        return None
