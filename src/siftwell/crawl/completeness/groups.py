"""Sorts a run's pages into groups: those of one step, reached in one way, at URLs of one shape.

/tea/1 and /tea/2 are one group, and /help/delivery is in another. A group's first pages with items are its
models, which show what the others should look like.

Every stored page passes through here, so this only counts. Pages in doubt are judged in `rulings`.
"""

from collections import Counter
from collections.abc import Hashable

from siftwell.base.urls import parameter_names, shape_of
from siftwell.recipe.steps import CRAWL
from siftwell.steps.edges import Way
from siftwell.steps.reading import Proof
from siftwell.store.model import Visit

MODELS = 7  # the most pages that a group's pattern is made from
_WEAK_MODELS = 3  # with fewer, one impostor among them would shape the pattern
_REMEMBERED = 20_000
_ZEROED = bytes.maketrans(b"123456789", b"0" * 9)


class PageGroup:
    """Pages that should be alike."""

    def __init__(self) -> None:
        self.proofs: Counter[int] = Counter()  # how many pages have each Proof
        self.models: dict[int, list[int]] = {Proof.ITEM: [], Proof.LIST: []}  # visits, by their proof
        self.weak_wordings: set[int] = set()  # a hash for each distinct model with Proof.WEAK
        self.shapes: set[str] = set()  # of the models' URLs
        self.stand_ins: set[int] = set()  # visits that were taken for items that are gone

    @property
    def is_proven(self) -> bool:
        return bool(self.models[Proof.ITEM] or self.models[Proof.LIST])

    @property
    def is_known(self) -> bool:
        """Whether the group has enough models to compare a page with."""
        return self.is_proven or len(self.weak_wordings) >= _WEAK_MODELS

    @property
    def holds_lists(self) -> bool:
        return 4 * self.proofs[Proof.LIST] > self.proofs[Proof.ITEM] + self.proofs[Proof.WEAK]


class PageGroups:
    def __init__(self) -> None:
        self._groups: dict[Hashable, PageGroup] = {}
        self._by_url: dict[Hashable, PageGroup] = {}  # a short cut for URLs that differ only in their digits
        self.proven: dict[str, list[int]] = {}  # by step, the first models of some of its groups

    def of(self, visit: Visit) -> PageGroup:
        is_by_url = visit.step == CRAWL or visit.way is Way.LINK
        near = (
            visit.step,
            visit.via,
            visit.way,
            visit.host,
            is_by_url and visit.url.encode().translate(_ZEROED),
        )
        if group := self._by_url.get(near):
            return group
        key = key_of(visit)
        if key not in self._groups and len(self._groups) >= _REMEMBERED:
            return PageGroup()
        group = self._groups.get(key) or self._groups.setdefault(key, PageGroup())
        if len(self._by_url) < _REMEMBERED:
            self._by_url[near] = group
        return group

    def learn(self, visit: Visit, proof: int, *, asked: Visit | None = None) -> None:
        """Count a page that is stored. `asked` is the visit that redirected to it."""
        group = self.of(asked or visit)
        group.proofs[proof] += 1
        if proof >= Proof.ITEM and len(group.models[proof]) < MODELS:
            group.models[proof].append(visit.id)
            group.shapes.add(shape_of(visit.url))
            firsts = self.proven.setdefault(visit.step, [])
            if len(group.models[proof]) == 1 and len(firsts) < MODELS:
                firsts.append(visit.id)

    def forget(self) -> None:
        self._groups.clear()
        self._by_url.clear()
        self.proven.clear()


def key_of(visit: Visit) -> Hashable:
    if visit.step != CRAWL and visit.way is not Way.LINK:
        return visit.step, visit.host
    shape = shape_of(visit.url)
    # Where the recipe chose the URL, its last segment names an item and not a kind of page.
    if visit.via is not None or visit.way is Way.FIRST:
        shape = shape.rstrip("/").rpartition("/")[0]
    return visit.step, visit.via, shape, "?" in visit.url and parameter_names(visit.url)
