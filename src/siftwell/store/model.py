"""The rows of the state file, as values."""

from datetime import date
from enum import StrEnum
from typing import Any, NamedTuple

import msgspec
from msgspec import Struct

from siftwell.steps.edges import Position, Way
from siftwell.steps.outcomes import LIFE, Cause, Outcome, Round
from siftwell.steps.request import HttpRequest

encode_blob = msgspec.msgpack.Encoder().encode
_decode_request = msgspec.msgpack.Decoder(HttpRequest).decode
_decode_position = msgspec.msgpack.Decoder(Position).decode
_WAYS, _CAUSES = {way.value: way for way in Way}, {None: None} | {cause.value: cause for cause in Cause}


class Stage(StrEnum):
    CRAWLING = "crawling"
    FINISHED = "finished"
    REPLACED = "replaced"  # its recipe was edited in mid-run; it only lends its pages to the next run


class Driver(StrEnum):
    """What a run was started by."""

    RECIPE = "recipe"
    SCRAPER = "scraper"
    ITERATOR = "iterator"


class Run(NamedTuple):
    id: int
    driver: Driver
    stage: Stage
    started_at: float
    ended_at: float | None
    recipe: str  # JSON, with ${NAME} unexpanded
    own_types: str  # JSON list: the names of the user's own types, whose code is not stored
    plan_digest: str  # of all that decides which rows come out
    fetch_digest: str  # of all that decides what a server sends
    reuse_from: int  # replies kept by this run or a later one are used without asking again
    summary: str | None  # JSON
    good: bool

    @property
    def day(self) -> date:
        """The day that "today" stands for in the run's variables."""
        return date.fromtimestamp(self.started_at)


class Visit(Struct, omit_defaults=True):
    """A request made for one step in one run: what led to it, and what came of it.

    Visits of one request, for other steps or with other contexts, share its reply.
    """

    id: int
    url: str
    variant: str = ""
    message: bytes | None = None  # the whole request, unless it is a plain GET
    request: int = 0  # its id
    host: str = ""
    step: str = ""
    way: Way = Way.LINK
    context: str = ""
    label: str = ""
    position: bytes | None = None
    # The edge that led here first.
    parent: int | None = None
    item: int | None = None
    via: int | None = None
    rank: int | None = None  # of a start page, in the order given; it passes along redirects and in a grid
    depth: int = 0
    hops: int = 0  # redirects that led here
    listing: int | None = None  # the visit of its listing's first page, if that is another
    origin: int | None = None  # the visit whose redirects led here
    # What came of it.
    round: int = Round.FIRST
    cause: Cause | None = None  # None while it is pending
    note: str | None = None
    status: int | None = None
    location: str | None = None
    target: int | None = None  # the visit that it redirects to
    body: int | None = None
    content_type: str | None = None
    etag: str | None = None
    last_modified: str | None = None
    link: str | None = None
    matched: int = 0
    proof: int | None = None

    @classmethod
    def of(cls, row: tuple[Any, ...]) -> "Visit":
        visit = cls(*row)
        visit.way, visit.cause = _WAYS[visit.way], _CAUSES[visit.cause]
        return visit

    @property
    def outcome(self) -> Outcome | None:
        return None if self.cause is None else LIFE[self.cause].outcome

    @property
    def source(self) -> str:
        """What `_source` says. A label that is no fragment is the name of a saved file."""
        return self.url + self.label if self.label[:1] in ("", "#") else self.label[1:]

    @property
    def listing_id(self) -> int:
        return self.listing or self.id

    @property
    def was_read(self) -> bool:
        """Whether a pending visit was read before in this run, by a lower way or a longer path."""
        return self.status is not None

    def http_request(self) -> HttpRequest:
        return HttpRequest(self.url) if self.message is None else _decode_request(self.message)

    def paging(self) -> Position | None:
        return None if self.position is None else _decode_position(self.position)


VISIT = f"SELECT {', '.join(Visit.__struct_fields__)} FROM visited"


class Ending(Struct, array_like=True):
    """What is recorded of a visit."""

    cause: Cause
    note: str | None = None
    status: int | None = None
    location: str | None = None
    body: int | None = None
    content_type: str | None = None
    etag: str | None = None
    last_modified: str | None = None
    link: str | None = None
    headers: bytes | None = None  # all of the reply's, where the user's own code may ask for them
    matched: int = 0  # a bit for each `follow` entry that matched on the page
    proof: int | None = None


class Kept(NamedTuple):
    """How an earlier visit of the same request ended."""

    visit: int
    run: int
    ending: Ending
    digest: bytes | None  # of its body
    fetched_at: float | None


class Cookie(NamedTuple):
    url: str
    header: str  # Set-Cookie, as it came


class Listed(NamedTuple):
    """Something that a listing's page showed, and the first visit that did."""

    listing: int
    mark: bytes
    visit: int
