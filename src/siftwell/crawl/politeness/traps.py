"""Notices a family of URLs that never ends and gives nothing: a calendar, a shop's filters."""

from collections import Counter
from collections.abc import Iterable

from siftwell.base.urls import shape_of

_REMEMBERED = 250_000


class Traps:
    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._barren: Counter[str] = Counter()
        self._set_aside: set[str] = set()
        self._seen: set[int] = set()  # hashes of records, and of links paired with the shape that showed them

    def observe(self, url: str, records: Iterable[int], links: Iterable[str]) -> None:
        """Take in a page, as the hashes of its records and its links."""
        if len(self._seen) > _REMEMBERED:
            self._seen.clear()
        known = len(self._seen)
        self._seen.update(records)
        if len(self._seen) > known and not self._barren:
            return
        shape = shape_of(url)
        if len(self._seen) > known or self._shows_new_link(shape, links):
            self._barren.pop(shape, None)
            return
        if len(self._barren) > _REMEMBERED:
            self._barren = Counter(dict(self._barren.most_common(1000)))
        self._barren[shape] += 1
        if self._barren[shape] >= self._limit:
            self._set_aside.add(shape)

    def _shows_new_link(self, shape: str, links: Iterable[str]) -> bool:
        """Whether a page links to another kind of page that no page of its own shape has shown.

        Links that other shapes have shown still count, or a long listing would look like a trap once its
        products were known.
        """
        new = {mark: link for link in links if (mark := hash((shape, link))) not in self._seen}
        self._seen.update(new)
        return any(shape_of(link) != shape for link in new.values())

    def is_barren(self, url: str) -> bool:
        """Whether the last page of the URL's shape gave nothing."""
        return shape_of(url) in self._barren

    def set_aside(self, url: str) -> str | None:
        """The URL's shape, if that has been given up."""
        return shape if self._set_aside and (shape := shape_of(url)) in self._set_aside else None
