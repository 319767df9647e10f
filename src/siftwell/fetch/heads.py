"""A reply's status and headers, from the lines that libcurl hands over."""

import re
from urllib.parse import quote

from siftwell.base.patterns import lazy_regex
from siftwell.base.urls import PRINTABLE_ASCII
from siftwell.fetch.messages import Reply, header_pairs

_LINE_ENDS = (b"\r\n", b"\n")
_BYTE_RANGE = lazy_regex(r"bytes[ =]([0-9]{1,18})-([0-9]{1,18})/([0-9]{1,18}|\*)", re.I)


def has_ended(lines: list[bytes]) -> bool:
    """Whether the last head that was begun has its empty line."""
    for line in reversed(lines):
        if line in _LINE_ENDS or line.startswith(b"HTTP/"):
            return line in _LINE_ENDS
    return False


class Head:
    __slots__ = ("_first", "_lines", "status")

    def __init__(self, lines: list[bytes]) -> None:
        """Read the final head. A proxy's answer and 1xx heads may come before it, and trailers after."""
        block = b"".join(lines)
        if block.count(b"HTTP/") > 1 or lines[-1] not in _LINE_ENDS:
            parts = re.split(rb"\n\r?\n", block)
            block = next((part for part in reversed(parts) if part.startswith(b"HTTP/")), block)
        status_line, *self._lines = block.rstrip().splitlines()
        self.status = int(status_line.split(None, 2)[1][:3])
        # Few values are ever asked for, so they are left untrimmed until then.
        self._first: dict[bytes, bytes] = {}
        for line in reversed(self._lines):
            name, colon, value = line.partition(b":")
            if colon:
                self._first[name.rstrip().lower()] = value

    def get(self, name: bytes) -> str | None:
        """The first header of a lower-case name. Bytes past ASCII are percent-encoded, as browsers do."""
        value = self._first.get(name)
        if value is None:
            return None
        return value.strip().decode() if value.isascii() else quote(value.strip(), PRINTABLE_ASCII)

    def all(self, name: bytes) -> list[bytes]:
        if name not in self._first:
            return []
        return [value for each, value in header_pairs(self._lines) if each.lower() == name]

    def joined(self, name: bytes) -> str | None:
        """All headers of a name as one list, since a list may be spread over several lines."""
        if len(self._first) == len(self._lines) or name not in self._first:
            return self.get(name)
        return quote(b", ".join(self.all(name)), PRINTABLE_ASCII)

    @property
    def codings(self) -> list[str]:
        """The content codings, in the order in which they were applied."""
        if b"content-encoding" not in self._first:
            return []
        names = (name.strip() for name in (self.joined(b"content-encoding") or "").lower().split(","))
        return [name for name in names if name not in ("", "identity")]

    @property
    def length(self) -> int | None:
        stated = (self.get(b"content-length") or "").partition(",")[0].strip()
        is_known = stated.isdigit() and len(stated) < 20 and b"transfer-encoding" not in self._first
        return int(stated) if is_known else None

    @property
    def ends_with_connection(self) -> bool:
        return not (b"content-length" in self._first or b"transfer-encoding" in self._first)

    @property
    def is_part(self) -> bool:
        """Whether the body is only a range of bytes. Some APIs send whole pages of items as a 206."""
        span = _BYTE_RANGE.match(self.get(b"content-range") or "") if self.status == 206 else None
        return span is not None and (int(span[1]) > 0 or span[3] != str(int(span[2]) + 1))

    def reply(self, seconds: float) -> Reply:
        """The reply that this head begins, with no body yet."""
        get, first = self.get, self._first
        reply = Reply(
            self.status, get(b"content-type"), etag=get(b"etag"), seconds=seconds, header_lines=self._lines
        )
        # A page changed in the second that it was sent may change again within that second.
        if first.get(b"last-modified", b"").strip() != first.get(b"date", b"").strip():
            reply.last_modified = get(b"last-modified")
        if self.status >= 300 or b"location" in first:
            reply.location, reply.retry_after = get(b"location"), get(b"retry-after")
        if b"link" in first:
            reply.link = self.joined(b"link")
        if b"refresh" in first:
            reply.refresh = get(b"refresh")
        if b"vary" in first:
            reply.vary = self.joined(b"vary")
        if b"set-cookie" in first:
            reply.set_cookies = tuple(one.decode(errors="surrogateescape") for one in self.all(b"set-cookie"))
        return reply
