"""Groups a run's pages into kins: those of one step, reached in one way, at URLs of one shape.

Every stored page passes through here, so this only counts. Pages in doubt are judged in `rulings`.
"""

from collections import Counter
from collections.abc import Hashable

from siftwell.base.urls import parameter_names, shape_of
from siftwell.recipe.steps import CRAWL
from siftwell.steps.edges import Way
from siftwell.steps.reading import Proof
from siftwell.store.model import Visit

MODELS = 7  # how many pages a kin's pattern is made from
_WEAK_MODELS = 3  # fewer could not outvote an impostor among them
_REMEMBERED = 20_000
_ZEROED = bytes.maketrans(b"123456789", b"0" * 9)


class Kin:
    """Pages that should be alike."""

    def __init__(self) -> None:
        self.proofs: Counter[int] = Counter()
        self.models: dict[int, list[int]] = {Proof.ITEM: [], Proof.LIST: []}  # visits, by their proof
        self.weak_wordings: set[int] = set()  # of the models that prove little, so that each is another page
        self.shapes: set[str] = set()  # of the models' URLs
        self.stand_ins: set[int] = set()  # visits that were taken for items that are gone

    @property
    def is_proven(self) -> bool:
        return bool(self.models[Proof.ITEM] or self.models[Proof.LIST])

    @property
    def is_known(self) -> bool:
        """Whether there is enough to hold a page against."""
        return self.is_proven or len(self.weak_wordings) >= _WEAK_MODELS

    @property
    def holds_lists(self) -> bool:
        return 4 * self.proofs[Proof.LIST] > self.proofs[Proof.ITEM] + self.proofs[Proof.WEAK]


class Kins:
    def __init__(self) -> None:
        self._kins: dict[Hashable, Kin] = {}
        self._by_url: dict[Hashable, Kin] = {}  # a short cut for URLs that differ only in their digits
        self.proven: dict[str, list[int]] = {}  # by step, the first models of some of its kins

    def of(self, visit: Visit) -> Kin:
        is_by_url = visit.step == CRAWL or visit.way is Way.LINK
        near = (
            visit.step,
            visit.via,
            visit.way,
            visit.host,
            is_by_url and visit.url.encode().translate(_ZEROED),
        )
        if kin := self._by_url.get(near):
            return kin
        key = key_of(visit)
        if key not in self._kins and len(self._kins) >= _REMEMBERED:
            return Kin()
        kin = self._kins.get(key) or self._kins.setdefault(key, Kin())
        if len(self._by_url) < _REMEMBERED:
            self._by_url[near] = kin
        return kin

    def learn(self, visit: Visit, proof: int, *, asked: Visit | None = None) -> None:
        """Count a page that is stored. `asked` is the visit that redirected to it."""
        kin = self.of(asked or visit)
        kin.proofs[proof] += 1
        if proof >= Proof.ITEM and len(kin.models[proof]) < MODELS:
            kin.models[proof].append(visit.id)
            kin.shapes.add(shape_of(visit.url))
            firsts = self.proven.setdefault(visit.step, [])
            firsts += [visit.id] if len(kin.models[proof]) == 1 and len(firsts) < MODELS else []

    def forget(self) -> None:
        self._kins.clear()
        self._by_url.clear()
        self.proven.clear()


def key_of(visit: Visit) -> Hashable:
    if visit.step != CRAWL and visit.way is not Way.LINK:
        return visit.step, visit.host
    shape = shape_of(visit.url)
    if visit.via is not None or visit.way is Way.FIRST:  # the recipe chose it, so any last word is a name
        shape = shape.rstrip("/").rpartition("/")[0]
    return visit.step, visit.via, shape, "?" in visit.url and parameter_names(visit.url)
