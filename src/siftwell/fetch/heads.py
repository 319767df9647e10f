"""A reply's status and headers, from the lines that libcurl hands over."""

import re
from urllib.parse import quote

from siftwell.base.patterns import lazy_regex
from siftwell.base.urls import PRINTABLE_ASCII
from siftwell.fetch.messages import Reply

_LINE_ENDS = (b"\r\n", b"\n")
_BYTE_RANGE = lazy_regex(r"bytes[ =]([0-9]{1,18})-([0-9]{1,18})/([0-9]{1,18}|\*)", re.I)


def has_ended(lines: list[bytes]) -> bool:
    """Whether the last head that was begun has its empty line."""
    for line in reversed(lines):
        if line in _LINE_ENDS or line.startswith(b"HTTP/"):
            return line in _LINE_ENDS
    return False


def _text(value: bytes) -> str:
    """Bytes past ASCII are percent-encoded, as browsers do."""
    return value.decode() if value.isascii() else quote(value, PRINTABLE_ASCII)


class Head:
    __slots__ = ("_lines", "_values", "status")

    def __init__(self, lines: list[bytes]) -> None:
        """Read the final head. A proxy's answer and 1xx heads may come before it, and trailers after."""
        block = b"".join(lines)
        if block.count(b"HTTP/") > 1 or lines[-1] not in _LINE_ENDS:
            parts = re.split(rb"\n\r?\n", block)
            block = next((part for part in reversed(parts) if part.startswith(b"HTTP/")), block)
        status_line, *self._lines = block.rstrip().splitlines()
        self.status = int(status_line.split(None, 2)[1][:3])
        # Few values are ever asked for, so they are left untrimmed until then.
        self._values: dict[bytes, list[bytes]] = {}
        for line in self._lines:
            name, colon, value = line.partition(b":")
            if colon:
                self._values.setdefault(name.rstrip().lower(), []).append(value)

    def get(self, name: bytes) -> str | None:
        """The first header of a lower-case name."""
        return _text(self._values[name][0].strip()) if name in self._values else None

    def all(self, name: bytes) -> list[bytes]:
        return [value.strip() for value in self._values.get(name, ())]

    def joined(self, name: bytes) -> str | None:
        """All headers of a name as one list, since a list may be spread over several lines."""
        return _text(b", ".join(self.all(name))) if name in self._values else None

    @property
    def codings(self) -> list[str]:
        """The content codings, in the order in which they were applied."""
        if b"content-encoding" not in self._values:
            return []
        names = (name.strip() for name in (self.joined(b"content-encoding") or "").lower().split(","))
        return [name for name in names if name not in ("", "identity")]

    @property
    def length(self) -> int | None:
        stated = (self.get(b"content-length") or "").partition(",")[0].strip()
        is_known = stated.isdigit() and len(stated) < 20 and b"transfer-encoding" not in self._values
        return int(stated) if is_known else None

    @property
    def ends_with_connection(self) -> bool:
        return not (b"content-length" in self._values or b"transfer-encoding" in self._values)

    @property
    def is_part(self) -> bool:
        """Whether the body is only a range of bytes. Some APIs send whole pages of items as a 206."""
        span = _BYTE_RANGE.match(self.get(b"content-range") or "") if self.status == 206 else None
        return span is not None and (int(span[1]) > 0 or span[3] != str(int(span[2]) + 1))

    def reply(self, seconds: float) -> Reply:
        """The reply that this head begins, with no body yet."""
        get, names = self.get, self._values
        reply = Reply(
            self.status, get(b"content-type"), etag=get(b"etag"), seconds=seconds, header_lines=self._lines
        )
        # A page changed in the second that it was sent may change again within that second.
        if (modified := get(b"last-modified")) != get(b"date"):
            reply.last_modified = modified
        if self.status >= 300 or b"location" in names:
            reply.location, reply.retry_after = get(b"location"), get(b"retry-after")
        if b"link" in names:
            reply.link = self.joined(b"link")
        if b"refresh" in names:
            reply.refresh = get(b"refresh")
        if b"vary" in names:
            reply.vary = self.joined(b"vary")
        if b"set-cookie" in names:
            reply.set_cookies = tuple(one.decode(errors="surrogateescape") for one in self.all(b"set-cookie"))
        return reply
