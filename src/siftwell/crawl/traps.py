"""Notices a family of URLs that never ends and gives nothing: a calendar, a shop's filters."""

from collections import Counter
from collections.abc import Iterable

from siftwell.urls import shape_of

_REMEMBERED = 250_000


class Traps:
    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._barren: Counter[str] = Counter()
        self._set_aside: set[str] = set()
        self._records: set[int] = set()

    def observe(self, url: str, records: Iterable[int], new_links: Iterable[str]) -> None:
        """Take in a page, as the hashes of its records and the URLs that it was the first to link to."""
        if len(self._records) > _REMEMBERED:
            self._records.clear()
        known = len(self._records)
        self._records.update(records)
        shape = shape_of(url)
        if len(self._records) > known or any(shape_of(link) != shape for link in new_links):
            self._barren.pop(shape, None)
            return
        if len(self._barren) > _REMEMBERED:
            self._barren = Counter(dict(self._barren.most_common(1000)))
        self._barren[shape] += 1
        if self._barren[shape] >= self._limit:
            self._set_aside.add(shape)

    def set_aside(self, url: str) -> str | None:
        """The URL's shape, if that has been given up."""
        return shape if self._set_aside and (shape := shape_of(url)) in self._set_aside else None
