"""Acts on what the replies in doubt turn out to be.

A few stand-ins are items that are gone. But a site that limits our rate may send its notice in its own frame,
and that looks the same. Items go at scattered places, while a limit strikes request after request:

    ok ok X ok ok ok X ok ok X      gone
    ok ok ok ok ok ok X X X X       impostors, as chance would seldom put them in a row
"""

from collections import Counter
from itertools import groupby
from math import prod

from siftwell.crawl.completeness.groups import PageGroup, PageGroups
from siftwell.crawl.completeness.peers import MANY, Peers
from siftwell.crawl.completeness.rulings import Identity, fault_of, identify
from siftwell.crawl.completeness.suspects import PERMANENT, Suspect
from siftwell.document import Document
from siftwell.steps.likeness import Appearance, look_of
from siftwell.steps.outcomes import Cause, Fault, Outcome
from siftwell.steps.reading import Proof, Reading
from siftwell.store.journal import Journal
from siftwell.store.model import Visit
from siftwell.store.stored_run import StoredRun

_GONE_SHARE = 0.2  # a larger share of stand-ins in a group is taken for a block
_BY_CHANCE = 0.005  # a row of stand-ins that is less likely than this is taken for a block
_LOOKS_KEPT = 1000
_NOT_ASKED_FOR = Fault(Cause.EMPTY_PAGE, "other pages redirect to it")


class Auditor:
    def __init__(
        self, stored: StoredRun, journal: Journal, groups: PageGroups, last_good: StoredRun | None
    ) -> None:
        self._stored = stored
        self._journal = journal
        self._groups = groups
        self.peers = Peers(stored, groups, last_good)

    def judge(self, page: Visit, document: Document, reading: Reading) -> Fault | None:
        """Judge a reply that has just come. Whether an item is gone is left for `audit` to say."""
        suspect = Suspect(self.peers, page, page, document=document)
        suspect.has_item = reading.selected > 0 or suspect.is_items_own
        if not suspect.before:
            self.peers.learn(page, suspect.look)
        identity = identify(suspect)
        if identity is Identity.UNREAD:
            reading.proof = Proof.UNREAD
        elif suspect.before or (identity is Identity.RIGHT and suspect.is_beyond_doubt):
            reading.proof = Proof.ITEM if reading.proof is Proof.WEAK else None
        if suspect.before and identity is Identity.RIGHT and b'"broken"' in (reading.result or b""):
            reading.result = None  # `pages` expects items there, but it is the listing's own empty page
        # Sold items are common, so a notice does not slow the host. It is asked for again in the last round.
        fault = None if identity is Identity.NOTICE else fault_of(suspect, identity)
        return fault if fault and fault.cause is Cause.IMPOSTOR else None

    def audit(self, pages: list[int], redirected: list[int], sharers: Counter[int]) -> None:
        """Judge these visits. `sharers` has, for each landing, how many requests were redirected to it."""
        self.peers.count_folders()
        looks: dict[int, Appearance] = {}
        for page in map(self._stored.visit, pages):
            self.peers.learn(page, look := look_of(self.peers.document(page)))
            if len(looks) < _LOOKS_KEPT:
                looks[page.id] = look
        faults: list[tuple[Visit, Fault]] = []
        notices: list[Visit] = []
        for asked in map(self._stored.visit, (*pages, *redirected)):
            landing = self._stored.last_hop(asked)
            suspect = Suspect(self.peers, asked, landing, sharers=sharers[landing.id])
            if asked.id in looks:
                suspect.look = looks[asked.id]
            identity = identify(suspect)
            if suspect.is_redirected and identity is Identity.UNREAD:
                identity = Identity.FOREIGN
            if fault := fault_of(suspect, identity):
                faults.append((asked, fault))
            elif identity is Identity.NOTICE and suspect.is_repeated:
                notices.append(asked)
            elif identity is Identity.UNREAD or (suspect.before and not suspect.is_redirected):
                self._journal.keep_proof(asked, Proof.UNREAD if identity is Identity.UNREAD else None)
        removed = [page for page, fault in faults if fault.cause is Cause.REMOVED]
        blocked = self._too_many(removed) | self._in_a_row([*removed, *notices])
        for page, fault in faults:
            is_blocked = fault.cause is Cause.REMOVED and self._groups.of(page) in blocked
            self._revise(page, Fault(Cause.IMPOSTOR, fault.note) if is_blocked else fault)
        for page in (page for page in notices if self._groups.of(page) in blocked):
            self._revise(page, Fault(Cause.IMPOSTOR, f"it {Identity.NOTICE.value}"))

    def _too_many(self, stand_ins: list[Visit]) -> set[PageGroup]:
        for page in stand_ins:
            self._groups.of(page).stand_ins.add(page.id)
        return {
            group
            for group in map(self._groups.of, stand_ins)
            if len(group.stand_ins) > max(MANY, _GONE_SHARE * (group.proofs.total() + len(group.stand_ins)))
        }

    def _in_a_row(self, pages: list[Visit]) -> set[PageGroup]:
        """The groups in which these pages come in a row. No rate limit sends a permanent redirect."""
        by_group: dict[PageGroup, list[Visit]] = {}
        for page in (page for page in pages if page.status not in PERMANENT):
            by_group.setdefault(self._groups.of(page), []).append(page)
        return {
            group for group, own in by_group.items() if len(own) >= MANY and self._is_no_chance(group, own)
        }

    def _is_no_chance(self, group: PageGroup, pages: list[Visit]) -> bool:
        """Whether pages at random places would seldom make so long a row."""
        ids = {page.id for page in pages}
        others = (each for each in self._stored.visits_as_found("hops = 0") if each.step == pages[0].step)
        struck = [
            each in ids for each in sorted(each.id for each in others if self._groups.of(each) is group)
        ]
        longest = max((len(list(run)) for is_struck, run in groupby(struck) if is_struck), default=0)
        chance = (len(struck) - longest + 1) * prod(
            (len(ids) - n) / (len(struck) - n) for n in range(longest)
        )
        return longest >= MANY and chance < _BY_CHANCE

    def _revise(self, page: Visit, fault: Fault) -> None:
        landing = self._stored.last_hop(page)
        self._journal.revise(page, fault)
        if landing.hops and landing.outcome is Outcome.FETCHED and (landing.proof or 0) <= Proof.WEAK:
            self._journal.revise(landing, _NOT_ASKED_FOR)
