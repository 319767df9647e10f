"""A request as it is stored, and where a redirect takes it."""

import hashlib
from collections.abc import Callable
from typing import TypeVar

import msgspec
from msgspec import Struct

from siftwell.steps.outcomes import Cause, Fault

T = TypeVar("T")

MAX_REDIRECTS = 10
REDIRECTS = (301, 302, 303, 307, 308)
FORM, MULTIPART, JSON = "application/x-www-form-urlencoded", "multipart/form-data", "application/json"
_OF_THE_BODY = ("Content-Type", "Origin")


class HttpRequest(Struct, frozen=True, array_like=True, omit_defaults=True):
    """A request as it is stored. Equal ones are fetched once. `${NAME}` stands for a secret."""

    url: str  # normalised, with no fragment
    method: str = "GET"
    body: bytes | None = None
    headers: tuple[tuple[str, str], ...] = ()  # its own, besides those of the whole crawl
    # A site may keep a search in its session, and show any search's results at one URL. Such a page is told
    # from the others by the variant of the request that made the search.
    after: str = ""
    # Where the site keeps a listing's place, one request gives each next page. This counts its earlier uses.
    repeats: int = 0

    @property
    def is_plain(self) -> bool:
        return self.method == "GET" and not self.headers and not self.after and not self.repeats

    @property
    def variant(self) -> str:
        """A digest that tells requests to one URL apart. It is empty for a plain GET."""
        if self.is_plain:
            return ""
        parts = self.method, self.body, self.headers, self.after
        rest = msgspec.msgpack.encode((*parts, self.repeats) if self.repeats else parts)
        return hashlib.sha256(rest).hexdigest()[:24]

    @property
    def content_type(self) -> str:
        return dict(self.headers).get("Content-Type", "").lower()

    @property
    def uses_session(self) -> bool:
        """Whether it may change, or depend on, what the site remembers of a search."""
        return bool(self.after) or self.content_type.startswith((FORM, MULTIPART))

    @property
    def search(self) -> str:
        """The search that this request makes or belongs to, which its next pages carry as `after`."""
        return (self.after or self.variant) if self.uses_session else ""

    def onward(self, url: str, *, after: str = "") -> "HttpRequest":
        """A GET of another URL, with this request's headers but for Referer and those about its body."""
        dropped = (*_OF_THE_BODY, "Referer")
        return HttpRequest(url, headers=tuple(h for h in self.headers if h[0] not in dropped), after=after)

    def redirected(self, status: int, target: str) -> "HttpRequest":
        """The request that follows a redirect, where a status of 200 stands for a meta refresh.

        A 301 keeps a POST, as a move to https must.
        """
        if self.method != "GET" and status in (200, 302, 303):
            return self.onward(target, after=self.variant)
        return msgspec.structs.replace(self, url=target)


def next_hop(request: HttpRequest, status: int, target: str | None, hops: int) -> HttpRequest | Fault:
    """Where a redirect leads, after so many others. `target` is None where it is no HTTP URL."""
    if target is None:
        return Fault(Cause.BAD_REDIRECT, "it redirects to something that is not an HTTP URL")
    if hops >= MAX_REDIRECTS:
        return Fault(Cause.BAD_REDIRECT, f"more than {MAX_REDIRECTS} redirects")
    return request.redirected(status, target)


def redirect_chain(first: T, target_of: Callable[[T], T | None]) -> list[T]:
    """`first`, and where each leads. It ends early on the first one that comes again, or past the limit."""
    chain = [first]
    while len(chain) <= MAX_REDIRECTS + 1 and (target := target_of(chain[-1])) is not None:
        chain.append(target)
        if target in chain[:-1]:
            break
    return chain
