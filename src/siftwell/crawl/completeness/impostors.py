"""Finds impostors: as each reply comes, and again once the crawl is quiet and all of its peers are known."""

from collections import Counter
from collections.abc import Iterator
from itertools import chain

from siftwell.base.urls import origin_of, shape_of
from siftwell.crawl.attempt import Attempt
from siftwell.crawl.completeness.peers import UNREAD, Peers
from siftwell.document import Document
from siftwell.fetch.messages import Reply
from siftwell.recipe.steps import CRAWL, SITEMAP, StepKind
from siftwell.steps.edges import Way
from siftwell.steps.likeness import Appearance, look_of
from siftwell.steps.onward import is_beside
from siftwell.steps.outcomes import Cause, Fault, Outcome
from siftwell.steps.reading import Proof
from siftwell.store.journal import Journal
from siftwell.store.model import Visit
from siftwell.store.stored_run import StoredRun

_MESSAGES = ("text/plain", "application/json", "application/problem+json")
_NOT_ASKED_FOR = Fault(Cause.EMPTY_PAGE, "other pages redirect to it")


class Impostors:
    def __init__(self, stored: StoredRun, journal: Journal) -> None:
        self._stored = stored
        self._journal = journal
        self._recipe = stored.recipe
        self._peers = Peers(stored)
        found, pending = journal.totals()
        self._is_resumed = found > pending

    def judge(self, attempt: Attempt) -> Fault | None:
        """What can be told at once. A page that is cleared loses its doubt, and so is not judged again."""
        visit, reading, reply, peers = attempt.visit, attempt.reading, attempt.reply, self._peers
        if not self._recipe.records or visit.step == SITEMAP or not isinstance(reply, Reply):
            return None
        if reading is None:
            is_message = reply.status == 200 and (reply.content_type or "").startswith(_MESSAGES)
            if is_message and (peers.page_before(visit) or peers.kin(visit).is_known):
                return Fault(
                    Cause.IMPOSTOR, f"it is {reply.content_type}, where others of its kind are pages"
                )
            return None
        if not attempt.is_page:
            return None
        if self._recipe.is_coded:
            found = reading.selected + sum(edge.way is Way.FIRST for edge in reading.edges)
            reading.proof = Proof.LIST if found > 1 else Proof.ITEM if found else Proof.NONE
        proof = reading.proof
        if proof is None or proof >= Proof.ITEM or visit.hops or not (attempt.job.body or attempt.document):
            return None
        before = peers.page_before(visit) if proof is Proof.NONE else None
        if before is None and proof is Proof.NONE and not peers.kin(visit).is_known:
            return None
        job, encoding = attempt.job, self._recipe.crawl.encoding
        look = look_of(
            attempt.document or Document(job.body, content_type=job.content_type, encoding=encoding)
        )
        if before:
            fault = peers.fault_after(before, look, visit)
            reading.proof = Proof.UNREAD if fault is UNREAD else None
            return None if fault is UNREAD else fault
        peers.learn_look(visit, proof, look)
        if not peers.kin(visit).is_known:
            return None
        has_item = reading.selected > 0 or self._is_detail(visit)
        fault = peers.fault_among(visit, proof, look, has_item=has_item)
        if fault is UNREAD:
            reading.proof = Proof.UNREAD
        elif fault is None and peers.is_plainly_right(visit, look):
            reading.proof = Proof.ITEM if proof is Proof.WEAK else None
        # Whether an item is gone is for the audit to say, which knows how many are.
        return fault if fault and fault.cause is Cause.IMPOSTOR else None

    def learn(self, attempt: Attempt) -> None:
        """Call it once the page is stored."""
        if attempt.reading and attempt.reading.proof is not None and attempt.visit.way is not Way.NEXT:
            self._peers.learn(attempt.visit, attempt.reading.proof)

    def audit(self) -> None:
        """Judge the pages that came before their peers, and those that redirect."""
        redirects = "page.hops = 0 AND page.location NOT NULL AND page.outcome IN ('redirected', 'skipped')"
        doubted = f"page.hops = 0 AND page.outcome = 'fetched' AND page.proof IN ({Proof.NONE}, {Proof.WEAK})"
        if not self._recipe.records or not any(self._visits(f"{doubted} OR {redirects}")):
            return
        peers = self._peers
        if self._is_resumed:  # the pages of earlier calls are not among the peers yet
            self._is_resumed = False
            peers.forget()
            for page in self._visits(
                f"page.outcome = 'fetched' AND page.proof NOT NULL AND page.way != {Way.NEXT}"
            ):
                assert page.proof is not None
                if not page.hops or page.proof >= Proof.ITEM:
                    peers.learn(page, page.proof)
        landings: Counter[int] = Counter()
        for asked in self._visits(redirects):
            landing = self._stored.last_hop(asked)
            landings[landing.id] += 1
            if landing.proof == Proof.ITEM and landings[landing.id] == 1:
                peers.learn(landing, Proof.ITEM, asked=asked)
        # Pages that prove little come first, since they may be all that there is to go by.
        looks: dict[int, Appearance] = {}
        for proof in (Proof.WEAK, Proof.NONE):
            for page in self._visits(f"{doubted} AND page.proof = {proof} AND page.body NOT NULL"):
                if self._has_peers(page):
                    peers.learn_look(page, proof, look := look_of(self._stored.document(page)))
                    looks |= {page.id: look} if len(looks) < 1000 else {}
        judged = chain(
            ((page, self._of_page(page, looks.get(page.id))) for page in self._visits(doubted)),
            ((asked, self._of_redirect(asked, landings)) for asked in self._visits(redirects)),
        )
        faults = [(page, fault) for page, fault in judged if fault]
        removed = [page for page, fault in faults if fault.cause is Cause.REMOVED]
        suspect = {page.id for page in peers.too_many_removed(removed)}
        for page, fault in faults:
            if fault is UNREAD:
                self._journal.keep_proof(page, Proof.UNREAD)
            else:
                self._revise(page, Fault(Cause.IMPOSTOR, fault.note) if page.id in suspect else fault)

    def _visits(self, condition: str) -> Iterator[Visit]:
        return self._stored.visits_as_found(f"page.step != '{SITEMAP}' AND ({condition})")

    def _is_detail(self, page: Visit) -> bool:
        return StepKind.of(page.step) is StepKind.DETAIL

    def _has_peers(self, page: Visit) -> bool:
        return page.proof == Proof.WEAK or self._peers.kin(page).is_known or self._is_detail(page)

    def _revise(self, page: Visit, fault: Fault) -> None:
        landing = self._stored.last_hop(page)
        self._journal.revise(page, fault)
        if landing.hops and landing.outcome is Outcome.FETCHED and (landing.proof or 0) <= Proof.WEAK:
            self._journal.revise(landing, _NOT_ASKED_FOR)

    def _of_page(self, page: Visit, look: Appearance | None) -> Fault | None:
        peers = self._peers
        assert page.proof is not None
        before = peers.page_before(page) if page.proof == Proof.NONE else None
        if page.body is None or not (before or self._has_peers(page)):
            return None
        look = look or look_of(self._stored.document(page))
        if before:
            self._journal.keep_proof(page, None)
            return peers.fault_after(before, look, page)
        has_item = any(found.rows or found.rejections for found in self._stored.result(page).sets)
        return peers.fault_among(page, page.proof, look, has_item=has_item)

    def _of_redirect(self, asked: Visit, landings: Counter[int]) -> Fault | None:
        peers, landing = self._peers, self._stored.last_hop(asked)
        why = f"it redirects to {landing.location or landing.url}"[:300]
        is_permanent = asked.status in (301, 308)
        if before := peers.page_before(asked):
            if landing.proof != Proof.NONE or landing.body is None:
                return None
            fault = peers.fault_after(
                before,
                look_of(self._stored.document(landing)),
                asked,
                is_elsewhere=not is_beside(before.url, landing.url),
            )
            return fault and Fault(Cause.IMPOSTOR, f"{why}, which is not a page of the listing")
        kin = peers.kin(asked)
        is_start = asked.step == CRAWL and asked.way is Way.FIRST
        if not (kin.is_known or self._is_detail(asked)) or landing.outcome in (Outcome.GONE, Outcome.FAILED):
            return None
        if landing.outcome is not Outcome.FETCHED or landing.body is None:
            is_turned_away = (
                not is_permanent and not self._is_detail(asked) and landing.cause is not Cause.DENIED
            )
            return (
                Fault(Cause.IMPOSTOR, why) if is_turned_away and landing.location and not is_start else None
            )
        is_home = landing.url == f"{origin_of(landing.url)}/"
        is_listing = self._is_listing(landing) if self._is_detail(asked) else landing.proof == Proof.LIST
        if kin.holds_lists and landing.proof != Proof.NONE:
            return None
        if is_home or is_listing:
            return peers.removed(asked, why, is_stated=is_permanent)
        if landing.proof is None or landing.proof >= Proof.ITEM:
            return None
        look = look_of(self._stored.document(landing))
        # A variant may lead to the page of its parent, which another card links to.
        is_an_items = self._is_detail(asked) and peers.is_named(landing, look)
        if landing.proof == Proof.WEAK and (is_an_items or peers.is_named(asked, look)):
            return None
        is_search = asked.way is Way.FIRST and not self._is_detail(asked) and landings[landing.id] == 1
        if is_search and not peers.is_foreign(asked, look):
            return None
        if landing.proof == Proof.WEAK and landings[landing.id] == 1:
            is_like_peers = not kin.is_known or shape_of(landing.url) in kin.shapes
            if is_like_peers or peers.is_plainly_right(asked, look):
                return None
        if is_permanent and not peers.is_foreign(asked, look):
            return peers.removed(asked, why, is_stated=True)
        return Fault(Cause.IMPOSTOR, f"{why}, which is not the page that was asked for")

    def _is_listing(self, landing: Visit) -> bool:
        """Whether a card's link has led to a page of cards."""
        other = self._stored.visit_of(landing.url, landing.variant)
        return bool(other and other.step == CRAWL and other.proof == Proof.LIST)
