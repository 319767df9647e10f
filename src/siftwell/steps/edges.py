"""The edges of a crawl: a request, the step that it serves, and what led to it. All can be pickled."""

from collections.abc import Iterator
from enum import IntEnum

from msgspec import Struct

from siftwell.extraction.results import Address
from siftwell.steps.request import HttpRequest

# In the context of a `from` step that has several pages for each parent: which first page they belong to.
LISTING_KEY = "#listing"


class Way(IntEnum):
    """How a step came to a page. A page that is reached in several ways is read by the highest of them."""

    NAMED = 0  # another step fetched it, and a record set's `pages` names it. No link is followed from it.
    LINK = 1
    NEXT = 2  # a later page of a listing, which ends where a page is empty or comes again
    FIRST = 3  # a start page, or what an item, a sitemap index or the user's code asked for


class Position(Struct, omit_defaults=True):
    """A page's place in its listing, with all that is needed to ask for the next page."""

    values: str = ""  # JSON: the values that the listing's first request was made from
    page: int | None = None  # where the request itself does not show it
    url: str | None = None  # a template that holds the page, and the URL that it is relative to
    base: str | None = None
    asked: HttpRequest | None = None  # the request whose redirects led here
    empties: int = 0  # how many pages with no items came just before it
    whole: str | None = None  # the template of a first request whose range can be split


class Edge(Struct):
    request: HttpRequest
    step: str
    way: Way
    context: str = ""
    label: str = ""  # ends `_source` where the URL does not tell pages apart, as in "#page=2"
    position: Position | None = None
    item: int | None = None  # the item that made it, on the page that led here
    via: int | None = None  # the place of the `follow` entry that found it
    continues: bool = False  # it belongs to the listing of the page that led here, whatever its way
    once: str | None = None  # identifies a target for which each page makes a different request
    sign: int | None = None  # a digest of the card that made it, where the recipe has `refresh`

    @property
    def address(self) -> Address:
        return Address(self.request.url, self.request.variant, self.context)


class PackedUrls(Struct):
    """A page's URLs as one text, which is cheap to pass between processes and seldom needs to be split.

    The resolver that found them has a history: a digest of the URLs that it remembers, 0 if there are none.
    Whoever has stored all URLs of the history `before` need store only those that are `new`.
    """

    lines: str
    length: int
    new: list[str]
    before: int
    after: int

    def __iter__(self) -> Iterator[str]:
        return iter(self.lines.split("\n") if self.length else ())

    def __len__(self) -> int:
        return self.length


class Links(Struct):
    """Edges that are plain GETs and differ only in their URLs, as most of a page's do."""

    urls: list[str] | PackedUrls
    step: str
    way: Way
    context: str = ""
    via: int | None = None
    signs: dict[str, int] = {}  # by URL, from a sitemap's `lastmod`

    def edge(self, url: str) -> Edge:
        return Edge(HttpRequest(url), self.step, self.way, self.context, via=self.via)
