"""What a recipe gives on a fixture's page, and how that differs from what was expected."""

from collections.abc import Collection, Iterator
from decimal import Decimal
from difflib import SequenceMatcher
from typing import Any

import msgspec

from siftwell.document import Document
from siftwell.export.cells import json_value
from siftwell.extraction.extractor import Extractor
from siftwell.extraction.fields import cut
from siftwell.extraction.ledger import Ledger
from siftwell.extraction.results import SavedPage, SetResult
from siftwell.recipe.plan import Recipe
from siftwell.review.fixtures import Expected, Item
from siftwell.terminal import counted

_read_back = msgspec.json.Decoder(Expected, float_hook=Decimal).decode
_LINK = "_detail"
_ITEMS_ALIGNED = 2000  # aligning is quadratic at worst; longer pages are compared in order
_ABSENT = object()


class Observer:
    """A fixture stands alone: a card is seen with its link, and its detail page is another fixture."""

    def __init__(self, recipe: Recipe) -> None:
        self._recipe = recipe
        self._extractor = Extractor(recipe)
        self._tables = recipe.tables()
        self._columns = {table.name: [column.name for column in table.columns] for table in self._tables}
        self._detailed = {record_set.name for record_set in recipe.records if record_set.detail}

    def observe(self, page: SavedPage, detail_of: Collection[str], detail_only: bool) -> Expected:
        document = Document(page.body, url=page.url, content_type=page.content_type)
        result = self._extractor.extract(page, document=document, details=detail_of, named_only=detail_only)
        seen = Expected()
        for found in result.sets:
            if found.name not in self._detailed:
                alone = msgspec.structs.replace(result, sets=[found])
                (kept,) = Ledger((), self._tables).settle(alone)
                found.rows, found.items, found.rejections = kept.rows, kept.items, kept.rejections
            if items := self._items(found, is_detail=False):
                seen.sets[found.name] = items
            if found.broken:
                seen.broken[found.name] = True
        seen.details = {found.name: self._items(found, is_detail=True) for found in result.details}
        if not detail_only and document.is_readable and not document.looks_like_json:
            entries = [str(entry) for entry in self._recipe.crawl.follow or () if entry.css or entry.xpath]
            seen.links = sorted({href for entry in entries for href in document.hrefs(entry)})
        # As it would come back from its file, so that a date equals its spelling.
        return _read_back(msgspec.json.encode(json_value(seen)))

    def _items(self, found: SetResult, *, is_detail: bool) -> list[Item]:
        names = self._columns[found.name]
        items: list[Item] = []
        for index, (item, row) in enumerate(zip(found.items, found.rows, strict=True)):
            record = dict(zip(names[len(names) - len(row) :] if is_detail else names, row, strict=False))
            if found.links:
                record[_LINK] = found.links[index]
            items.append({"item": item, "record": record})
        # The wording of `detail` is left out, so that a better message fails nobody's tests.
        items += [
            {"item": each.item, "rejected": {"field": each.field, "reason": each.reason, "raw": each.raw}}
            for each in found.rejections
        ]
        return sorted(items, key=lambda each: each["item"])


def differences(expected: Expected, got: Expected) -> Iterator[str]:
    """One line for each field that differs."""
    for was, now, suffix in ((expected.sets, got.sets, ""), (expected.details, got.details, " detail")):
        for name in was | now:
            for line in _item_differences(was.get(name, []), now.get(name, [])):
                yield f"{name}{suffix} {line}"
    for name in expected.broken | got.broken:
        if expected.broken.get(name) != got.broken.get(name):
            yield f"{name}: the page is {'now' if name in got.broken else 'no longer'} broken"
    if lost := sorted(set(expected.links) - set(got.links)):
        yield f"follow: no longer finds {counted(len(lost), 'link')}, such as {cut(lost[0])}"
    if new := sorted(set(got.links) - set(expected.links)):
        yield f"follow: finds {counted(len(new), 'more link')}, such as {cut(new[0])}"


def _item_differences(expected: list[Item], got: list[Item]) -> Iterator[str]:
    """Equal items are aligned first, so that one missing item does not make all after it differ."""
    spans = [(0, len(expected), 0, len(got))]
    if len(expected) != len(got) and max(len(expected), len(got)) <= _ITEMS_ALIGNED:
        was, now = ([_fate(item) for item in items] for items in (expected, got))
        spans = [opcode[1:] for opcode in SequenceMatcher(None, was, now).get_opcodes()]
    for start, end, got_start, got_end in spans:
        left, right = expected[start:end], got[got_start:got_end]
        for old, new in zip(left, right, strict=False):
            yield from _field_differences(old, new)
        for old in left[len(right) :]:
            yield f"item {old.get('item')}: missing; expected {cut(_fate(old))}"
        for new in right[len(left) :]:
            yield f"item {new['item']}: not expected; got {cut(_fate(new))}"


def _field_differences(expected: Item, got: Item) -> Iterator[str]:
    was, now = expected.get("record"), got.get("record")
    if isinstance(was, dict) and isinstance(now, dict):
        for name in was | now:
            old, new = was.get(name, _ABSENT), now.get(name, _ABSENT)
            if old != new or isinstance(old, bool) != isinstance(new, bool):
                yield f"item {got['item']}, {name}: expected {_spelled(old)}, got {_spelled(new)}"
    elif was != now or expected.get("rejected") != got.get("rejected"):
        yield f"item {got['item']}: expected {cut(_fate(expected), 120)}, got {cut(_fate(got), 300)}"


def _fate(item: Item) -> str:
    if isinstance(why := item.get("rejected"), dict):
        raw = "" if why.get("raw") is None else f" {_spelled(why['raw'])}"
        return f"a rejection ({why.get('field') or 'the item'}: {why.get('reason')}{raw})"
    return f"the record {_spelled(item.get('record'))}"


def _spelled(value: Any) -> str:
    return "no such field" if value is _ABSENT else msgspec.json.encode(json_value(value)).decode()
