"""What extraction takes and gives. All of it but the traces can be pickled."""

from collections.abc import Callable
from datetime import datetime
from typing import Any

from msgspec import Struct

from siftwell.base.columns import Row
from siftwell.errors import Reason


class SavedPage(Struct, frozen=True):
    """Everything that extraction depends on, besides the recipe."""

    source: str  # the URL, else the file's name
    body: bytes | str
    url: str | None = None
    content_type: str | None = None  # the whole header, with its charset
    fetched_at: datetime | None = None  # when this body was first fetched, in UTC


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


class SetResult(Struct, omit_defaults=True):
    """One record set on one page, before duplicates and detail pages are settled."""

    name: str
    rows: list[Row] = []
    items: list[int] = []  # each row's item number
    lines: list[int | None] = []  # each row's source line
    links: list[str | None] = []  # each row's detail page, in a set that has them
    rejections: list[Rejection] = []
    blanked: dict[str, int] = {}  # per field, unreadable values made null
    varied: dict[str, int] = {}  # per field, items where its matches differed
    totals: int = 0  # of the rejections, a table's total and heading rows: they are no fault of the recipe
    marked_empty: bool = False
    broken: str | None = None  # why the page should have had items, or had the wrong columns


class PageResult(Struct, omit_defaults=True):
    source: str
    sets: list[SetResult] = []  # the record sets that apply to this page
    details: list[SetResult] = []  # one row or one rejection for each set it is a detail page of
    script_shell: bool = False  # no item, and the page is little more than scripts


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
    is_detail: bool  # the item is a detail page, and the fields are the set's detail fields
    render: Callable[[], str]

    @property
    def markup(self) -> str:
        """The item's HTML, source text or JSON."""
        return self.render()
