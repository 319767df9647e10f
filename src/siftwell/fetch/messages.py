"""What a fetcher takes and gives. Both can be pickled."""

from typing import Protocol

from msgspec import Struct


class Request(Struct):
    url: str  # normalised, with no fragment
    headers: dict[str, str]  # complete: User-Agent, Cookie and the recipe's own
    timeout: float
    max_body: int
    body: bytes | None = None  # makes it a POST
    proxy: str | None = None
    public_only: bool = False  # refuse a host that is, or resolves to, a private address
    any_type: bool = False  # read the body even when it is not HTML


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


class Failure(Struct):
    """No whole reply arrived."""

    why: str
    transient: bool  # whether another attempt may do better


class Fetcher(Protocol):
    async def fetch(self, request: Request) -> Reply | Failure: ...

    async def close(self) -> None: ...
