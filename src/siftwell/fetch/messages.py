"""What a fetcher takes and gives. Both can be pickled."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, Protocol
from urllib.parse import quote

from msgspec import Struct

from siftwell.base.urls import PRINTABLE_ASCII
from siftwell.fetch.cookies import HttpCookie
from siftwell.fetch.policy import Policy

RawHeaders = tuple[tuple[bytes, bytes], ...]


class FileTarget(NamedTuple):
    """Where a download goes."""

    folder: Path
    partials: Path  # the folder of files that are not yet whole
    url: str  # as it is stored, with no secret in it


class Outgoing(Struct):
    """A request as it is sent."""

    url: str
    headers: dict[str, str]  # complete: User-Agent, Cookie and the recipe's own
    policy: Policy
    method: str = "GET"
    body: bytes | None = None
    proxy: str | None = None
    render: bool = False  # in the browser, where the crawl has one
    destination: FileTarget | None = None
    cookies: tuple[HttpCookie, ...] = ()  # for a browser: all of the crawl's own hosts, whatever their paths
    gap: float = 0.0  # the host's delay, which a browser keeps between clicks
    host_only_headers: tuple[str, ...] = ()  # in lower case; a browser sends them to the page's host alone


class Reply(Struct):
    """A whole HTTP reply. Redirects are not followed."""

    status: int
    content_type: str | None = None
    body: bytes | None = None  # decompressed; None when it is not a page and was left unread
    location: str | None = None
    etag: str | None = None
    last_modified: str | None = None
    retry_after: str | None = None
    link: str | None = None
    set_cookies: tuple[str, ...] = ()
    seconds: float = 0.0
    header_lines: Sequence[bytes] = ()  # as they came, since few callers need them all
    vary: str | None = None
    size: int = 0  # bytes of the body that came over the wire, before any unpacking
    refresh: str | None = None

    @property
    def headers(self) -> RawHeaders:
        parts = (line.partition(b":") for line in self.header_lines)
        return tuple((name.rstrip(), value.strip()) for name, colon, value in parts if colon and name.strip())


def refresh_header(headers: RawHeaders) -> str | None:
    return next(
        (quote(value, PRINTABLE_ASCII) for name, value in headers if name.lower() == b"refresh"), None
    )


class Failure(Struct):
    """No whole reply arrived."""

    why: str
    transient: bool  # whether another attempt may do better


CUT_SHORT = Failure("the body was cut short", transient=True)


class Fetcher(Protocol):
    async def fetch(self, request: Outgoing) -> Reply | Failure: ...

    async def close(self) -> None: ...
