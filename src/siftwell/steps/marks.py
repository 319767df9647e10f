"""Numbers that stand for a page's items, so that pages can be compared without their rows.

A mark's high bits come from the item's key, and its low bits from all of its values. So an item is known
again though its price has changed, while two items that share a key still count as two.
"""

from collections import Counter
from collections.abc import Iterable
from hashlib import blake2b
from typing import Any

from siftwell.errors import Reason
from siftwell.extraction.results import PageResult, SetResult, encode_result, first_url
from siftwell.recipe.layout import read_columns
from siftwell.recipe.recipe import Recipe

LINKS = ""  # in place of a record set's name, where a page lists links to its items
_LOW_BITS = 20


def item_of(mark: int) -> int:
    return mark >> _LOW_BITS


def link_marks(urls: Iterable[str]) -> list[int]:
    return [_hash(url.encode()) for url in urls]


def first_links(found: SetResult) -> list[str | None]:
    return list(map(first_url, next(iter(found.edges.values()), [])))


def _hash(data: bytes) -> int:
    return int.from_bytes(blake2b(data, digest_size=8).digest())


class ItemMarker:
    def __init__(self, recipe: Recipe) -> None:
        self._own: dict[str, list[int]] = {}
        self._keys: dict[str, list[int]] = {}
        for record_set in recipe.records:
            columns = read_columns(record_set, recipe.types)
            read = {column.field for column in columns}
            of_item = {
                field.name for field in record_set.fields if not field.source and field.scope == "item"
            }
            key = set(record_set.key) if set(record_set.key) <= read else set()
            for places, names in ((self._own, of_item & read or read), (self._keys, key)):
                places[record_set.name] = [
                    place for place, each in enumerate(columns) if each.field in names and not each.is_unit
                ]

    def identities(self, found: SetResult) -> list[list[Any]]:
        """For each row, the values that tell its item from others, whichever page shows it."""
        places = self._keys[found.name] or self._own[found.name]
        return [[row[place] for place in places] for row in found.rows]

    def marks(self, result: PageResult) -> dict[str, list[int]]:
        """By record set, one for each item that the recipe does not skip."""
        marks = {found.name: self._of_set(found, result.source) for found in result.sets}
        return {name: each for name, each in marks.items() if each}

    def _of_set(self, found: SetResult, source: str) -> list[int]:
        own, key = self._own[found.name], self._keys[found.name]
        links = first_links(found) or [None] * len(found.rows)
        # One value, such as a price, does not tell items apart, so then no two pages share a mark.
        salt = source if len(own) < 2 and not key and not any(links) else ""
        seen: Counter[int] = Counter()
        marks = []
        for row, link in zip(found.rows, links, strict=True):
            mark = _hash(encode_result((salt, link, [row[place] for place in own])))
            if key:
                high = item_of(_hash(encode_result([row[place] for place in key])))
                mark = high << _LOW_BITS | mark % 2**_LOW_BITS
            marks.append(mark ^ seen[mark])  # what one page shows twice, the site counts twice
            seen[mark] += 1
        rejected = [each for each in found.rejections if each.reason is not Reason.SKIPPED]
        return marks + link_marks(f"{source} {each.item}" for each in rejected[found.totals :])
