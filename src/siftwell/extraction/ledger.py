"""Settles each item's fate across pages (detail pages, duplicates) and keeps the counts."""

from collections.abc import Callable, Sequence
from operator import attrgetter
from typing import NamedTuple

from msgspec import Struct

from siftwell.base.columns import Row, Table
from siftwell.errors import Reason
from siftwell.extraction.keys import Keys
from siftwell.extraction.results import PageResult, Rejection, SetResult
from siftwell.recipe.plan import RecordSet

# Given a record set's name and a link: what that detail page gave, or why it gave nothing.
FindDetail = Callable[[str, str], SetResult | str]


class Settled(Struct):
    """One record set's final records and rejections from one page."""

    name: str
    source: str
    rows: list[Row]
    items: list[int]
    rejections: list[Rejection]


class RejectionKind(Struct):
    count: int
    first: Rejection


class Tally(Struct):
    """One record set's account. selected = accepted + rejected."""

    selected: int = 0
    accepted: int = 0
    rejected: int = 0
    reasons: dict[str, int] = {}
    repeats: int = 0  # duplicates that equal their record in every field
    totals: int = 0  # rejections that are a table's total and heading rows
    rejected_fields: dict[str, int] = {}
    examples: dict[str, Rejection] = {}  # for each field, the first rejection of its commonest kind
    kinds: dict[str, RejectionKind] = {}  # by reason and field, repeats aside
    blanked: dict[str, int] = {}
    varied: dict[str, int] = {}
    first_varied: dict[str, str] = {}  # per field, a page where its matches differed
    unfilled: dict[str, int] = {}  # for each field that may be empty, the records in which it is
    emptiest: dict[str, tuple[int, str]] = {}  # per field, the most such records on one page, and the page
    pages: int = 0  # pages with items
    empty_pages: int = 0  # pages marked as having none
    broken_pages: int = 0
    first_page: str | None = None
    first_broken: str | None = None
    script_shells: int = 0


def _no_detail(name: str, link: str) -> str:
    return "it is not among the saved pages"


class Ledger:
    """Give it pages in their final order: the first valid item with a key is the record."""

    def __init__(
        self, sets: Sequence[RecordSet], tables: Sequence[Table], find_detail: FindDetail = _no_detail
    ) -> None:
        self.tallies = {table.name: Tally() for table in tables}
        self._keys = {table.name: Keys(table) for table in tables if table.key}
        self._widths = {table.name: len(table.columns) for table in tables}
        self._detailed = {record_set.name for record_set in sets if record_set.detail}
        self._find_detail = find_detail
        plans = {record_set.name: record_set for record_set in sets}
        self._optional = {table.name: _optional_columns(table, plans.get(table.name)) for table in tables}

    def settle(self, page: PageResult) -> list[Settled]:
        return [self._settle(found, page) for found in page.sets]

    def _settle(self, found: SetResult, page: PageResult) -> Settled:
        tally = self.tallies[found.name]
        selected = len(found.rows) + len(found.rejections)
        self._count_page(tally, found, page, selected)
        if found.name in self._detailed:
            found = self._join_details(found, page.source, tally)
        rows, items, rejections = found.rows, found.items, found.rejections
        repeats: set[int] = set()
        keys = self._keys.get(found.name)
        if keys and (taken := keys.claim(rows)):
            repeats = {items[index] for index, same in taken.items() if same}
            duplicates = [_duplicate(keys, found, index, same, page.source) for index, same in taken.items()]
            rejections = sorted(rejections + duplicates, key=attrgetter("item"))
            rows = [row for index, row in enumerate(rows) if index not in taken]
            items = [item for index, item in enumerate(items) if index not in taken]
        tally.selected += selected
        tally.accepted += len(rows)
        tally.rejected += len(rejections)
        tally.repeats += len(repeats)
        if rows:
            self._count_unfilled(tally, self._optional[found.name], rows, page.source)
        for rejection in rejections:
            tally.reasons[rejection.reason.value] = tally.reasons.get(rejection.reason.value, 0) + 1
            if rejection.item not in repeats:
                _count_kind(tally, rejection)
        return Settled(found.name, page.source, rows, items, rejections)

    @staticmethod
    def _count_unfilled(tally: Tally, optional: list["_Optional"], rows: list[Row], source: str) -> None:
        for name, index, is_container in optional:
            if is_container:
                count = len([1 for row in rows if not row[index] and is_empty(row[index])])
            else:
                count = len([1 for row in rows if row[index] is None])
            tally.unfilled[name] = tally.unfilled.get(name, 0) + count
            if count and (name not in tally.emptiest or count > tally.emptiest[name][0]):
                tally.emptiest[name] = count, source

    @staticmethod
    def _count_page(tally: Tally, found: SetResult, page: PageResult, selected: int) -> None:
        _count_fields(tally, found, page.source)
        tally.totals += found.totals
        if selected:
            tally.pages += 1
            tally.first_page = tally.first_page or page.source
        tally.empty_pages += found.marked_empty
        tally.script_shells += page.script_shell
        if found.broken:
            tally.broken_pages += 1
            tally.first_broken = tally.first_broken or f"{page.source}: {found.broken}"

    def _join_details(self, cards: SetResult, source: str, tally: Tally) -> SetResult:
        joined = SetResult(cards.name, rejections=list(cards.rejections))
        for row, item, line, link in zip(cards.rows, cards.items, cards.lines, cards.links, strict=True):
            if link is None:  # the recipe made the link optional
                rest: Row = (None,) * (self._widths[cards.name] - len(row))
            elif isinstance(detail := self._find_detail(cards.name, link), str):
                why = f"the detail page {link} gave nothing: {detail}"
                joined.rejections.append(
                    Rejection(cards.name, source, item, line, None, Reason.DETAIL_FAILED, link, why)
                )
                continue
            elif detail.rejections:
                cause = detail.rejections[0]
                why = f"on the detail page {link}: {cause.detail}"
                joined.rejections.append(
                    Rejection(cards.name, source, item, line, cause.field, cause.reason, cause.raw, why)
                )
                continue
            else:
                rest = detail.rows[0]
                _count_fields(tally, detail, link)
            joined.rows.append(row + rest)
            joined.items.append(item)
            joined.lines.append(line)
        joined.rejections.sort(key=attrgetter("item"))
        return joined


def is_empty(value: object) -> bool:
    """Zero and false are values."""
    return value is None or (isinstance(value, str | list | dict) and not value)


class _Optional(NamedTuple):
    name: str
    position: int
    is_container: bool  # it may be empty without being null


def _optional_columns(table: Table, record_set: RecordSet | None) -> list[_Optional]:
    """With no fields, the columns come from the user's own code, and any may be empty."""
    fields = record_set.all_fields if record_set else ()
    optional = {f.name for f in fields if not f.required or f.many or f.on_invalid == "null"}
    if record_set and record_set.detail and not record_set.detail.link.required:
        optional.update(f.name for f in record_set.detail.fields)
    optional.update(f"{f.name}_currency" for f in fields if f.type == "money")
    return [
        _Optional(column.name, position, column.many or not fields)
        for position, column in enumerate(table.columns)
        if column.name in optional or not fields
    ]


def _count_kind(tally: Tally, rejection: Rejection) -> None:
    name = rejection.field or ""
    tally.rejected_fields[name] = tally.rejected_fields.get(name, 0) + 1
    kind = tally.kinds.setdefault(f"{rejection.reason}/{name}", RejectionKind(0, rejection))
    kind.count += 1
    shown = tally.examples.setdefault(name, rejection)
    if shown is not kind.first and kind.count > tally.kinds[f"{shown.reason}/{name}"].count:
        tally.examples[name] = kind.first


def _count_fields(tally: Tally, found: SetResult, source: str) -> None:
    for name, count in found.blanked.items():
        tally.blanked[name] = tally.blanked.get(name, 0) + count
    for name, count in found.varied.items():
        tally.varied[name] = tally.varied.get(name, 0) + count
        tally.first_varied.setdefault(name, source)


def _duplicate(keys: Keys, found: SetResult, index: int, same: bool, source: str) -> Rejection:
    key = keys.key_of(found.rows[index])
    raw = (", ".join(map(str, key)) if len(keys.names) > 1 else str(key))[:200]
    others = "the same" if same else "different"
    why = f'an earlier record has {", ".join(keys.names)} "{raw}", with {others} values'
    item, line = found.items[index], found.lines[index]
    return Rejection(found.name, source, item, line, keys.names[0], Reason.DUPLICATE, raw, why)
