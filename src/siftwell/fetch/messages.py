"""What a fetcher takes and gives. Both can be pickled."""

from typing import Protocol

from msgspec import Struct

from siftwell.fetch.policy import Policy

RawHeaders = tuple[tuple[bytes, bytes], ...]


class Outgoing(Struct):
    """A request as it is sent."""

    url: str
    headers: dict[str, str]  # complete: User-Agent, Cookie and the recipe's own
    policy: Policy
    method: str = "GET"
    body: bytes | None = None
    proxy: str | None = None
    render: bool = False  # in the browser, where the crawl has one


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
    headers: RawHeaders = ()


class Failure(Struct):
    """No whole reply arrived."""

    why: str
    transient: bool  # whether another attempt may do better


class Fetcher(Protocol):
    async def fetch(self, request: Outgoing) -> Reply | Failure: ...

    async def close(self) -> None: ...
