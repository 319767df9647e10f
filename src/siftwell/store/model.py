"""The rows of the state file, as values."""

from enum import StrEnum
from typing import NamedTuple

from msgspec import Struct

# Notes on URLs that the checks look for.
PAST_THE_END = "past the last page"
ROBOTS_UNREADABLE = "robots.txt cannot be read"
SET_ASIDE = "set aside as endless: "
SIGN_OUT_LINK = "the sign-out link"


class Outcome(StrEnum):
    """How a URL ended. One that has not is pending."""

    FETCHED = "fetched"
    REDIRECTED = "redirected"
    SKIPPED = "skipped"
    GONE = "gone"
    FAILED = "failed"


class Stage(StrEnum):
    CRAWLING = "crawling"
    FINISHED = "finished"
    REPLACED = "replaced"  # its recipe was edited in mid-run; it only lends its pages to the next run


class Style(StrEnum):
    """What drove a run."""

    RECIPE = "recipe"
    SCRAPER = "scraper"
    ITERATOR = "iterator"


class Role:
    """Bits that say why a URL is wanted. Plain integers, because IntFlag costs a microsecond a test."""

    PAGE = 1  # extract its items and follow its links
    START = 2
    NEXT = 4  # one of a series of pages that ends when it is empty or repeats
    SITEMAP = 8
    POST = 16  # asked for with the recipe's `post` body
    DETAIL = 32  # shifted left by the record set's position in the recipe


class Run(NamedTuple):
    id: int
    style: Style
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


class Task(Struct):
    """A URL that waits for its visit."""

    id: int
    url: str
    roles: int
    depth: int
    hops: int  # redirects that led here
    series: int  # the id of the start page that it descends from
    via: int | None  # the position of the `follow` entry that found it
    seen: bool  # read before in this run, for other roles or at a greater depth
    last_try: bool  # it has used up its retries, and this is its one attempt at the end of the run


class Ending(Struct):
    """What is recorded of a visit."""

    outcome: Outcome
    note: str | None = None
    status: int | None = None
    retry: bool = False  # worth one more attempt at the end of the run
    location: str | None = None
    body: int | None = None
    content_type: str | None = None
    etag: str | None = None
    last_modified: str | None = None
    link: str | None = None
    matched: int = 0  # a bit for each `follow` entry that matched on the page


class Kept(NamedTuple):
    """An earlier reply to the same URL."""

    run: int
    status: int
    location: str | None
    content_type: str | None
    etag: str | None
    last_modified: str | None
    link: str | None
    body: int | None
    digest: bytes | None
    fetched_at: float | None


class PageRow(NamedTuple):
    """A URL's place in a run, and what came of it."""

    id: int
    url: str
    roles: int
    depth: int
    via: int | None
    parent: int | None
    outcome: str | None
    note: str | None
    status: int | None
    location: str | None
    body: int | None
    content_type: str | None

    @property
    def gives_rows(self) -> bool:
        """Of a fetched page, which has a note only when it lies past the end of its series."""
        return not self.note and not self.roles & Role.SITEMAP

    @property
    def detail_only(self) -> bool:
        return not self.roles & Role.PAGE


class Cookie(NamedTuple):
    url: str
    header: str  # Set-Cookie, as it came


class PageProgress(Struct, omit_defaults=True):
    """A URL as SiteCrawler.save_state writes it."""

    url: str
    roles: int = Role.PAGE
    depth: int = 0
    hops: int = 0
    outcome: Outcome | None = None
    note: str | None = None
    status: int | None = None
    retry: int | None = None
    location: str | None = None
