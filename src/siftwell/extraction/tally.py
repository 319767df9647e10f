"""Counts what became of one record set's items, page by page, for the summary and the checks."""

from typing import NamedTuple

from msgspec import Struct, field

from siftwell.base.columns import Row, Table
from siftwell.errors import Reason
from siftwell.extraction.results import Absence, PageResult, Rejection, SetResult
from siftwell.recipe.plan import RecordSet


class Parents(Struct):
    """What became of the requests that lead to a record set with `from`."""

    requests: int = 0
    idle: int = 0  # records that made no request, for want of a link or a value
    absent: dict[Absence, int] = {}
    examples: dict[Absence, str] = {}


class RejectionKind(Struct):
    """The rejections that have one reason and one field: how many there are, and the first."""

    count: int
    first: Rejection


class Tally(Struct):
    """The counts of one record set. selected = accepted + rejected."""

    selected: int = 0
    accepted: int = 0
    rejected: int = 0
    reasons: dict[str, int] = {}
    repeats: int = 0  # duplicates that equal their record in every field
    totals: int = 0  # rejections that are a table's total and heading rows
    rejected_fields: dict[str, int] = {}
    examples: dict[str, Rejection] = {}  # for each field, the first rejection of its commonest kind
    kinds: dict[str, RejectionKind] = {}  # by reason and field, repeats aside
    blanked: dict[str, int] = {}  # per field, unreadable values that were made null
    varied: dict[str, int] = {}  # per field, items in which its matches differed
    first_varied: dict[str, str] = {}  # per field, a page where its matches differed
    rates: dict[str, dict[str, str]] = {}  # per money field and rate, a page with such a price
    unfilled: dict[str, int] = {}  # for each field that may be empty, the records in which it is
    pages: int = 0  # pages with items
    empty_pages: int = 0  # pages marked as having none
    broken_pages: int = 0
    first_page: str | None = None
    first_broken: str | None = None
    first_hint: str | None = None
    script_shells: int = 0  # pages with no item that are little more than scripts
    stated: int | None = None  # how many items the site says that its listings have
    listed: int | None = None  # how many those listings showed
    parents: Parents = field(default_factory=Parents)

    @property
    def unjoined(self) -> int:
        """Items that were rejected for want of a detail page or a file."""
        return sum(self.reasons.get(each, 0) for each in (Reason.DETAIL_FAILED, Reason.DOWNLOAD_FAILED))

    @property
    def excused(self) -> int:
        """The rejections that are no fault: exact repeats, a table's totals, and what the recipe skips."""
        return self.repeats + self.totals + self.reasons.get(Reason.SKIPPED, 0)


def count_page(tally: Tally, found: SetResult, page: PageResult) -> None:
    """Count a page and its items. `found` is the set's result before joins and duplicates are settled."""
    selected = len(found.rows) + len(found.rejections)
    tally.selected += selected
    tally.totals += found.totals
    if selected:
        tally.pages += 1
        tally.first_page = tally.first_page or page.source
    if tally.stated is None:
        tally.stated = found.stated
    tally.empty_pages += found.marked_empty
    tally.script_shells += page.script_shell
    tally.first_hint = tally.first_hint or found.hint
    if found.broken:
        tally.broken_pages += 1
        tally.first_broken = tally.first_broken or f"{page.source}: {found.broken}"


def count_unfilled(tally: Tally, optional: list["OptionalColumn"], rows: list[Row]) -> None:
    for name, index, is_container in optional:
        count = 0
        for row in rows:
            if (cell := row[index]) is None or (is_container and not cell and is_empty(cell)):
                count += 1
        tally.unfilled[name] = tally.unfilled.get(name, 0) + count


def is_empty(value: object) -> bool:
    """Whether a cell is null or an empty text, list or dict. Zero and false are not empty."""
    return value is None or (isinstance(value, str | list | dict) and not value)


class OptionalColumn(NamedTuple):
    name: str
    position: int
    is_container: bool  # it may be empty without being null


def optional_columns(table: Table, record_set: RecordSet) -> list[OptionalColumn]:
    """The columns that may be empty. If the user's own code makes the records, that is all of them."""
    fields = record_set.all_fields
    optional = {f.name for f in fields if not f.required or f.many or f.on_invalid == "null"}
    if record_set.detail and not (record_set.detail.link.required and record_set.detail.required):
        optional.update(f.name for f in record_set.detail.fields)
    return [
        OptionalColumn(column.name, position, column.many or not fields)
        for position, column in enumerate(table.columns)
        if column.name in optional or column.part or not fields
    ]


def count_kind(tally: Tally, rejection: Rejection) -> None:
    """Count a rejection under its field, and keep an example of that field's commonest reason."""
    name = rejection.field or ""
    tally.rejected_fields[name] = tally.rejected_fields.get(name, 0) + 1
    kind = tally.kinds.setdefault(f"{rejection.reason}/{name}", RejectionKind(0, rejection))
    kind.count += 1
    shown = tally.examples.setdefault(name, rejection)
    if shown is not kind.first and kind.count > tally.kinds[f"{shown.reason}/{name}"].count:
        tally.examples[name] = kind.first


def count_fields(tally: Tally, found: SetResult, source: str) -> None:
    for name, count in found.blanked.items() if found.blanked else ():
        tally.blanked[name] = tally.blanked.get(name, 0) + count
    for name, count in found.varied.items() if found.varied else ():
        tally.varied[name] = tally.varied.get(name, 0) + count
        tally.first_varied.setdefault(name, source)
    for name, rate in found.rates:
        tally.rates.setdefault(name, {}).setdefault(rate, source)
