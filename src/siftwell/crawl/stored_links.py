"""Remembers which links are stored already, so that most of a page's need no look at the state file."""

from collections import defaultdict
from itertools import filterfalse

from siftwell.base.caches import share_of
from siftwell.steps.edges import Links, PackedUrls, Way

_REMEMBERED = 200_000


class StoredLinks:
    def __init__(self) -> None:
        # By step, way and context: the URLs, and each history of a resolver whose URLs are all among them.
        self._known: defaultdict[tuple[str, Way, str], set[str | int]] = defaultdict(lambda: {0})
        self._size = 0

    def take(self, links: Links) -> list[str]:
        """The URLs that have not been taken before, which the caller must store."""
        if self._size + len(self._known) > share_of(_REMEMBERED):
            self.forget()
        urls, known = links.urls, self._known[links.step, links.way, links.context]
        size = len(known)
        if isinstance(urls, PackedUrls) and urls.before in known:
            known.add(urls.after)
            urls = urls.new
        new = list(filterfalse(known.__contains__, urls))
        known.update(new)
        self._size += len(known) - size
        return new

    def forget(self) -> None:
        self._known.clear()
        self._size = 0
