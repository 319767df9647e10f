"""Resolves an archive's `revisit` records, which have no body and refer to an earlier record that has it.

The revisits are gathered while the sources are read. If there are any, the archives are read a second time,
for the bodies.
"""

from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import NamedTuple

from msgspec.structs import replace

from siftwell.extraction.results import SavedPage
from siftwell.sources.saved import PassedOver, Unreadable


class Revisit(NamedTuple):
    archive: str
    number: int
    url: str
    fetched_at: datetime | None
    keys: tuple[str, ...]  # what identifies the original record: its id, its digest, its URL with its date


class Revisits:
    """The revisit records that still wait for their bodies."""

    def __init__(self) -> None:
        self._by_key: dict[str, list[Revisit]] = {}
        self._waiting: dict[Revisit, None] = {}
        self._repeats: dict[str, list[str]] = {}  # by archive, their URLs

    def __bool__(self) -> bool:
        return bool(self._by_key or self._waiting)

    def add(self, revisit: Revisit) -> None:
        self._waiting[revisit] = None
        for key in revisit.keys:
            self._by_key.setdefault(key, []).append(revisit)

    def want(self, keys: Iterable[str]) -> bool:
        return any(key in self._by_key for key in keys)

    def pages(self, original: SavedPage, keys: Iterable[str]) -> Iterator[SavedPage]:
        """The pages of the revisits that refer to `original`. A revisit of the same URL is not read again."""
        urls = {original.url}
        for revisit in (revisit for key in keys for revisit in self._by_key.get(key, ())):
            if revisit not in self._waiting:
                continue
            del self._waiting[revisit]
            if revisit.url in urls:
                self._repeats.setdefault(revisit.archive, []).append(revisit.url)
            else:
                urls.add(revisit.url)
                yield replace(original, source=revisit.url, url=revisit.url, fetched_at=revisit.fetched_at)

    def report(self) -> Iterator[PassedOver | Unreadable]:
        """Account for the revisits that gave no page: repeats, and those whose body was never found."""
        for archive, urls in self._repeats.items():
            yield PassedOver(archive, "a revisit of a page that is read already", len(urls), urls[0])
        why = "it is a revisit record, whose page is in an earlier archive; give that file too"
        for revisit in self._waiting:
            yield Unreadable(revisit.archive, f"record {revisit.number} ({revisit.url}): {why}")
