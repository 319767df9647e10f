"""Judges a reply that has proved nothing beside the other pages of its step.

An impostor is a block page, a consent page or an error, sent as if it were the page. What follows a listing's
page is held against that page. Any other page is held against its peers: those of its step that were reached
in the same way, at URLs of the same shape.
"""

from collections import Counter
from collections.abc import Hashable, Iterable
from functools import lru_cache

from siftwell.base.urls import parameter_names, shape_of
from siftwell.document import Document, Format
from siftwell.recipe.steps import CRAWL, StepKind
from siftwell.steps.edges import Way
from siftwell.steps.likeness import (
    Appearance,
    Pattern,
    is_named_on,
    look_of,
    pattern_of_items,
    pattern_of_listing,
)
from siftwell.steps.marks import LINKS
from siftwell.steps.outcomes import Cause, Fault, Round
from siftwell.steps.reading import Proof
from siftwell.store.model import Visit
from siftwell.store.stored_run import StoredRun
from siftwell.store.walks import Walks

_MODELS = 7  # how many pages a pattern is made from
_WEAK_MODELS = 3  # fewer could not outvote an impostor among them
_MANY = 3
_REMEMBERED = 20_000
_TWIN = 0.6  # of the features that the peers' items bring
_REMOVED_SHARE = 0.2  # more of a step's pages than this are not all gone at once
_FOREIGN = Fault(Cause.IMPOSTOR, "it is unlike the other pages of its kind, as a block or consent page is")
UNREAD = Fault(Cause.UNREADABLE, "it is laid out like the pages that have items")
_STAND_IN = "it is a page that stands in for the item's own"


class Kin:
    """Pages that should be alike."""

    def __init__(self) -> None:
        self.proofs: Counter[int] = Counter()
        self.models: dict[int, list[int]] = {Proof.ITEM: [], Proof.LIST: []}  # visits, by their proof
        self.weak_models: dict[int, Appearance] = {}  # by their wording, so that each is another page
        self.shapes: set[str] = set()
        self.wordings: dict[int, set[int]] = {}  # of the pages in doubt, with some of their requests
        self.removed = 0
        self.pattern: tuple[int, Pattern] | None = None  # with the number of pages that it was made from

    @property
    def is_known(self) -> bool:
        return self.proofs[Proof.ITEM] + self.proofs[Proof.LIST] > 0 or len(self.weak_models) >= _WEAK_MODELS

    @property
    def holds_lists(self) -> bool:
        return 4 * self.proofs[Proof.LIST] > self.proofs[Proof.ITEM] + self.proofs[Proof.WEAK]


class Peers:
    def __init__(self, stored: StoredRun) -> None:
        self._stored = stored
        self._tree = stored.recipe.steps
        self._walks = Walks(stored)
        self._kins: dict[Hashable, Kin] = {}
        self._look_at = lru_cache(maxsize=32)(self._look_of_visit)

    def kin(self, visit: Visit) -> Kin:
        kind = self._tree[visit.step].kind
        key: Hashable = visit.step, visit.host
        if kind is StepKind.CRAWL or visit.way is Way.LINK:
            shape = shape_of(visit.url)
            if visit.via is not None or visit.way is Way.FIRST:  # any last word is then a name
                shape = shape.rstrip("/").rpartition("/")[0]
            key = visit.step, visit.via, shape, "?" in visit.url and parameter_names(visit.url)
        if key not in self._kins and len(self._kins) >= _REMEMBERED:
            return Kin()
        return self._kins.get(key) or self._kins.setdefault(key, Kin())

    def learn(self, visit: Visit, proof: int, *, asked: Visit | None = None) -> None:
        """Of a page that is stored. `asked` is the visit that redirected to it."""
        kin = self.kin(asked or visit)
        kin.proofs[proof] += 1
        if proof >= Proof.ITEM and len(kin.models[proof]) < _MODELS:
            kin.models[proof].append(visit.id)
            kin.shapes.add(shape_of(visit.url))

    def learn_look(self, visit: Visit, proof: int, look: Appearance) -> None:
        kin = self.kin(visit)
        has_room = look.wording in kin.wordings or len(kin.wordings) < _REMEMBERED
        if has_room and len(same := kin.wordings.setdefault(look.wording, set())) < _MANY:
            same.add(visit.request)
        if proof == Proof.WEAK and len(kin.weak_models) < _MODELS:
            kin.weak_models.setdefault(look.wording, look)
            kin.shapes.add(shape_of(visit.url))

    def forget(self) -> None:
        self._kins.clear()

    # After a listing's page

    def page_before(self, visit: Visit) -> Visit | None:
        return self._walks.before(visit)

    def fault_after(
        self, before: Visit, look: Appearance, asked: Visit, *, is_elsewhere: bool = False
    ) -> Fault | None:
        """Of the reply, with no items, to a request for the next page. A redirect may have led elsewhere."""
        if before.body is None:
            return None
        shown = self._walks.shown(before)
        step = self._tree[before.step]
        pattern = pattern_of_listing(step, self._stored.document(before))
        is_by_any_link = step.follows_everything and LINKS in shown.marks  # no page of it has items
        fault = None
        if is_elsewhere or pattern.is_foreign(
            look, was_offered=shown.onward is not None or look.format is Format.JSON
        ):
            fault = _FOREIGN
        elif (
            shown.marks
            and not is_by_any_link
            and (pattern.is_full(look) or pattern.share_of_content(look) >= _TWIN)
        ):
            fault = UNREAD
        elif marks := [each.empty for each in step.sets if each.empty and each.name in shown.marks]:
            fault = Fault(Cause.IMPOSTOR, f'it has no items, and no "{marks[0]}" to say that it is empty')
        if fault and asked.way is Way.NEXT:
            first = self._stored.last_hop(self._stored.visit(asked.listing_id))
            walk = self._walks.from_(first, set())
            return None if walk and walk.has_plain_end else fault
        return fault

    # Among its peers

    def fault_among(self, visit: Visit, proof: int, look: Appearance, *, has_item: bool) -> Fault | None:
        """`has_item`: it gave a record or a rejection."""
        fault = self._fault_among(visit, proof, look, has_item)
        return None if fault and proof == Proof.WEAK and self.is_named(visit, look) else fault

    def is_named(self, visit: Visit, look: Appearance) -> bool:
        parent = self._stored.visit(visit.parent) if visit.parent else None
        return parent is not None and is_named_on(self._document(parent), visit.url, look)

    def _fault_among(self, visit: Visit, proof: int, look: Appearance, has_item: bool) -> Fault | None:
        kin = self.kin(visit)
        is_repeated = len(kin.wordings.get(look.wording, ())) >= _MANY
        if not kin.is_known:
            # All that there is to go by is the page that led here.
            site = self._site_of(visit) if is_repeated and has_item and look.workings else None
            is_foreign = site and pattern_of_items([site], None).is_foreign(look, was_offered=True)
            return _FOREIGN if is_foreign else None
        pattern = self._pattern(kin, visit)
        is_guess = visit.step == CRAWL and visit.via is None and visit.way is Way.LINK  # it may be any page
        if is_guess and kin.proofs.total() - kin.proofs[Proof.NONE] < 2:
            return None
        if pattern.is_foreign(look, was_offered=False):
            return _FOREIGN
        proven = kin.proofs[Proof.ITEM] if proof == Proof.WEAK and not kin.holds_lists else 0
        if proven and (is_repeated or (proven >= _MANY and pattern.is_hollow(look))):
            return self.removed(visit, _STAND_IN)
        share = pattern.share_of_content(look)
        if share >= (0.9 if is_guess else _TWIN):
            return None if has_item else UNREAD
        is_rejected = has_item and proof == Proof.NONE  # which the ledger shows
        if kin.holds_lists or is_rejected or not pattern.content or (is_guess and not has_item):
            return None
        is_hollow = proof == Proof.WEAK and len(pattern.content) >= 4 and share < _TWIN / 3
        return self.removed(visit, _STAND_IN) if is_repeated or is_hollow else None

    def is_foreign(self, visit: Visit, look: Appearance) -> bool:
        kin = self.kin(visit)
        return kin.is_known and self._pattern(kin, visit).is_foreign(look, was_offered=False)

    def is_plainly_right(self, visit: Visit, look: Appearance) -> bool:
        """Whether no later page could bring it into doubt."""
        kin = self.kin(visit)
        pattern = self._pattern(kin, visit)
        return kin.holds_lists or (pattern.share_of_content(look) >= _TWIN and not pattern.is_hollow(look))

    def removed(self, visit: Visit, why: str, *, is_stated: bool = False) -> Fault:
        """A page that stands in for a few items says that they are gone, if it says so twice."""
        if not is_stated and visit.round == Round.FIRST and self._stored.recipe.crawl.retries:
            return Fault(Cause.IMPOSTOR, why)
        self.kin(visit).removed += 1
        return Fault(Cause.REMOVED, why)

    def too_many_removed(self, visits: Iterable[Visit]) -> list[Visit]:
        return [
            visit
            for visit in visits
            if (kin := self.kin(visit)).removed
            > max(_MANY, _REMOVED_SHARE * (kin.proofs.total() + kin.removed))
        ]

    def _pattern(self, kin: Kin, visit: Visit) -> Pattern:
        size = -1 if kin.holds_lists else len(kin.models[Proof.ITEM]) + len(kin.weak_models)
        if kin.pattern is None or kin.pattern[0] != size:
            if kin.holds_lists:
                model = self._stored.visit(kin.models[Proof.LIST][0])
                pattern = pattern_of_listing(self._tree[visit.step], self._document(model))
            else:
                looks = [self._look_at(each) for each in kin.models[Proof.ITEM]]
                pattern = pattern_of_items(looks or list(kin.weak_models.values()), self._site_of(visit))
            kin.pattern = size, pattern
        return kin.pattern[1]

    def _site_of(self, visit: Visit) -> Appearance | None:
        """The look of the page that led to it."""
        while visit.parent:
            visit = self._stored.visit(visit.parent)
            if visit.body:
                return self._look_at(visit.id)
        return None

    def _document(self, visit: Visit) -> Document:
        return Document(b"") if visit.body is None else self._stored.document(visit)

    def _look_of_visit(self, visit: int) -> Appearance:
        return look_of(self._document(self._stored.visit(visit)))
