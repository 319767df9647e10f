"""The values that extraction takes and gives: saved pages, results, rejections and traces.

All but the traces can be pickled, and so can pass between processes.
"""

from collections.abc import Callable
from datetime import datetime
from enum import StrEnum
from typing import Any

import msgspec
from msgspec import Struct

from siftwell.base.columns import Row
from siftwell.errors import Reason

encode_result = msgspec.json.Encoder(decimal_format="number", enc_hook=str).encode


class SavedPage(Struct, frozen=True):
    """Everything that extraction depends on, besides the recipe."""

    source: str  # the URL, else the file's name
    body: bytes | str
    url: str | None = None
    content_type: str | None = None  # the whole header, with its charset
    fetched_at: datetime | None = None  # when this body was first fetched, in UTC

    @property
    def content(self) -> bytes:
        """The body as bytes."""
        return self.body if isinstance(self.body, bytes) else self.body.encode()


class Rejection(Struct, frozen=True):
    """An item that did not become a record."""

    set: str
    source: str | None
    item: int
    line: int | None
    field: str | None
    reason: Reason
    raw: str | None
    detail: str


class Address(Struct, frozen=True, array_like=True, omit_defaults=True):
    """Identifies one visit within a step."""

    url: str
    variant: str = ""  # a digest of the request's method, body and headers; empty for a plain GET
    context: str = ""  # JSON: the values that the visit carries


# Where one item leads in one step: its requests, or why none could be made.
Targets = list[Address] | str


def first_url(targets: Targets) -> str | None:
    return targets[0].url if targets and not isinstance(targets, str) else None


# A money field that has no `per`, and what its prices are for: "month", or "" for totals.
PriceRate = tuple[str, str]


class SetResult(Struct, omit_defaults=True):
    """One record set on one page, before joins, `value` fields and duplicates are settled."""

    name: str
    rows: list[Row] = []
    items: list[int] = []  # each row's item number
    lines: list[int | None] = []  # each row's source line
    edges: dict[str, list[Targets]] = {}  # by step, where each row leads
    rejections: list[Rejection] = []
    blanked: dict[str, int] = {}  # per field, unreadable values made null
    varied: dict[str, int] = {}  # per field, items where its matches differed
    rates: list[PriceRate] = []
    totals: int = 0  # how many rejections are a table's total and heading rows, which are no fault
    marked_empty: bool = False
    is_blank: bool = False  # it is a detail page on which no field finds anything
    stated: int | None = None  # how many items the page says that its whole listing has
    broken: str | None = None  # why the page should have had items, or had the wrong columns
    hint: str | None = None  # what a page shows in place of items, if it has none and is not broken


class PageFacts(Struct, array_like=True):
    """What a `value` field needs of its page, which is not at hand when the field is filled in."""

    lang: str | None
    base_url: str | None
    fetched_at: datetime | None


class Receipt(Struct, frozen=True):
    """A downloaded file. As JSON, it is kept in place of the reply's body."""

    path: str  # within the folder of files
    sha256: str
    size: int


RECEIPT_TYPE = "application/vnd.siftwell.receipt+json"
decode_receipt = msgspec.json.Decoder(Receipt).decode


class PageResult(Struct, omit_defaults=True):
    """What one page gave in one step."""

    source: str
    sets: list[SetResult] = []  # those that apply to the page. On a detail page: one row or one rejection
    script_shell: bool = False  # no item, and the page is little more than scripts
    canonical: str | None = None  # the other URL that the page gives as its own
    facts: PageFacts | None = None
    receipt: Receipt | None = None  # all that a download gives
    requests: list[tuple[str, Address]] = []  # those that the user's own code made, each with its step
    # The state file keeps these two with the visit, and not with the result.
    context: str = ""
    visit: int | None = None


class Absence(StrEnum):
    """The ways in which an item's request may have given no page."""

    GONE = "gone"  # the site says that there is no such page
    PENDING = "pending"
    LOST = "lost"  # its request has another outcome, which the account of URLs shows
    UNASKED = "unasked"  # no request was made for it


class Absent(Struct, frozen=True):
    """Why an item's request gave no page."""

    kind: Absence
    why: str
    is_file: bool = False  # it leads to a PDF or the like


class Problem(Struct, frozen=True):
    """Why one field of one item has no value."""

    reason: Reason
    detail: str
    raw: str | None = None


class FieldTrace(Struct, frozen=True):
    """How one field of one item was read."""

    name: str
    selector: str  # its finding steps, such as `.price` or `column "Area"`
    matches: int
    raw: str | None  # what was read, before `regex`; several matches are joined by " | "
    value: Any
    problem: Problem | None  # under on_invalid = "null" it stands beside a null value, and rejects nothing


class ItemTrace(Struct, frozen=True):
    """How one item was read. Duplicates and detail pages are settled later."""

    set: str
    item: int
    line: int | None
    fields: tuple[FieldTrace, ...]
    rejection: Rejection | None
    is_joined: bool  # the item is a linked page, whose fields are joined to the item that led there
    render: Callable[[], str]

    @property
    def markup(self) -> str:
        """The item's HTML, source text or JSON."""
        return self.render()
