"""Finds impostors: as each reply comes, and again once the crawl is quiet and all of its peers are known.

Most pages prove themselves by the values that they give, and are only counted here. The code that compares
pages is loaded when the first one is in doubt.
"""

from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING

from msgspec.structs import replace

from siftwell.crawl.attempt import Attempt
from siftwell.crawl.completeness.empties import EmptyPages
from siftwell.crawl.completeness.groups import PageGroups
from siftwell.document import Document
from siftwell.fetch.messages import Reply
from siftwell.recipe.steps import SITEMAP
from siftwell.steps.edges import Way
from siftwell.steps.listings import ASKED_TWICE, EMPTY
from siftwell.steps.marks import LINKS
from siftwell.steps.outcomes import Cause, Fault, Round
from siftwell.steps.reading import Proof, Reading
from siftwell.store.history import good_runs_before
from siftwell.store.journal import Journal
from siftwell.store.model import Visit
from siftwell.store.stored_run import StoredRun
from siftwell.store.walks import Walks

if TYPE_CHECKING:
    from siftwell.crawl.completeness.audit import Auditor

_MESSAGES = ("text/plain", "application/json", "application/problem+json")
_TYPES_BY_ENDING = {"json": "application/json", **dict.fromkeys(("txt", "md", "rst"), "text/plain")}
_REFUSALS = (429, 503)  # statuses by which the site says that it did not serve the request
_UNDER_WAY = b"under way"  # a listing's mark: a request for a next page has no stored answer yet
_HUB_LINKS = 5  # a page that leads to so many others of the site is no block page
_RECORDS_REMEMBERED = 200_000
_REDIRECTS = "page.hops = 0 AND page.location NOT NULL AND page.outcome IN ('redirected', 'skipped')"
_DOUBTED = f"page.hops = 0 AND page.outcome = 'fetched' AND page.proof IN ({Proof.NONE}, {Proof.WEAK})"


class Impostors:
    def __init__(self, stored: StoredRun, journal: Journal) -> None:
        self._stored = stored
        self._journal = journal
        self._recipe = stored.recipe
        self._is_coded = stored.recipe.is_coded
        self._groups = PageGroups()
        self._walks = Walks(stored)
        self._empties = EmptyPages(stored, self._walks)
        self._hubs: set[int] = set()  # visits with no items that lead to many pages
        self._records: dict[int, int] = {}  # by its hash, the first visit that gave a record
        self._repeated: set[int] = set()  # the visits whose record a later page gave too
        found, pending = journal.totals()
        self._is_resumed = found > pending

    @cached_property
    def _last_good(self) -> StoredRun | None:
        state, good = self._stored.state, good_runs_before(self._stored.state, self._stored.run.id)
        return StoredRun(state, good[0], self._recipe) if good else None

    @cached_property
    def _auditor(self) -> "Auditor":
        from siftwell.crawl.completeness.audit import Auditor

        return Auditor(self._stored, self._journal, self._groups, self._last_good)

    def judge(self, attempt: Attempt) -> Fault | None:
        """Judge a reply as it comes. A page that is cleared gets a proof, so that `audit` passes it over."""
        reading = attempt.reading
        if reading and (reading.proof or 0) >= Proof.ITEM and (reading.selected or not reading.shown):
            return None
        if not self._recipe.records or attempt.visit.step == SITEMAP:
            return None
        fault = self._of_page(attempt, reading) if reading else self._of_message(attempt)
        if fault or not attempt.is_page:
            self._note_failure(attempt)
        elif reading and not (reading.selected or self._is_coded):
            is_end = self._empties.is_end(attempt.visit, reading, lambda: self._document(attempt))
            attempt.spent = EMPTY if is_end else attempt.spent
        return fault

    def _of_message(self, attempt: Attempt) -> Fault | None:
        """Judge a reply in a format that the step does not read, as an error in JSON or plain text is."""
        visit, reply = attempt.visit, attempt.reply
        if not (isinstance(reply, Reply) and reply.status == 200):
            return None
        content_type = reply.content_type or ""
        if content_type.startswith(_TYPES_BY_ENDING.get(visit.url.rpartition(".")[2], ())):
            return None  # a link to a file of that format
        if content_type.startswith(_MESSAGES) and (
            self._walks.before(visit)
            or self._groups.of(visit).is_known
            or (self._last_good and self._auditor.peers.earlier(visit))
        ):
            return Fault(Cause.IMPOSTOR, f"it is {reply.content_type}, where others of its kind are pages")
        return None

    def _of_page(self, attempt: Attempt, reading: Reading) -> Fault | None:
        visit = attempt.visit
        if not attempt.is_page:
            return None
        if self._is_coded:
            found = reading.selected + sum(edge.way is Way.FIRST for edge in reading.edges)
            reading.proof = Proof.LIST if found > 1 else Proof.ITEM if found else Proof.NONE
        if reading.proof not in (Proof.NONE, Proof.WEAK) or visit.hops:
            return None
        if reading.proof is Proof.NONE and self._lists_new_links(visit, reading):
            reading.proof = None
            return None
        if sum(len(each.urls) for each in reading.links) >= _HUB_LINKS:
            if reading.proof is Proof.NONE:
                self._hubs.add(visit.id)
            elif self._is_new_record(visit, reading):
                reading.proof = Proof.ITEM
                return None
        page = replace(visit, proof=reading.proof, matched=reading.matched)
        is_kept = attempt.kept and attempt.kept.digest == reading.digest
        is_at_hand = attempt.job.body or attempt.document or (is_kept and self._walks.before(visit))
        if not (is_at_hand and self._has_peers(page)):
            return None  # the audit will come to it
        return self._auditor.judge(page, self._document(attempt), reading)

    def _document(self, attempt: Attempt) -> Document:
        """The reply as a document. A reading that was remembered, or made on a cluster, has no body."""
        job, kept, encoding = attempt.job, attempt.kept, self._recipe.crawl.encoding
        body = job.body
        if (
            not body
            and kept
            and kept.ending.body
            and attempt.reading
            and attempt.reading.digest == kept.digest
        ):
            body = self._stored.state.bodies.content(kept.ending.body)
        return attempt.document or Document(body, content_type=job.content_type, encoding=encoding)

    def _is_new_record(self, visit: Visit, reading: Reading) -> bool:
        """Whether no other page gave this page's record. That clears a page which links into the site."""
        if not reading.record_hashes or len(self._records) >= _RECORDS_REMEMBERED:
            return False
        first = self._records.setdefault(reading.record_hashes[0], visit.id)
        if first != visit.id:
            self._repeated.add(first)
        return first == visit.id and first not in self._repeated

    def _lists_new_links(self, visit: Visit, reading: Reading) -> bool:
        """Whether the page goes on with a listing of links: it has new ones, and offers a next page."""
        shown = reading.shown
        if not (shown and shown.onward and (before := self._walks.before(visit))):
            return False
        known = self._walks.shown(before).marks.get(LINKS)
        return known is not None and len(set(shown.marks.get(LINKS, ())).difference(known)) >= 3

    def _has_peers(self, page: Visit) -> bool:
        if page.proof == Proof.WEAK or self._groups.of(page).is_known or self._walks.before(page):
            return True
        has_models = self._last_good or page.step in self._groups.proven
        return bool(has_models and page.id not in self._hubs) or self._recipe.steps[page.step].kind.is_joined

    def _note_failure(self, attempt: Attempt) -> None:
        """Mark a listing whose next page failed. A site that keeps the listing's place may have moved on."""
        visit, reply = attempt.visit, attempt.reply
        is_answered = isinstance(reply, Reply) and (reply.status in _REFUSALS or reply.location)
        if visit.way is Way.NEXT and not (is_answered or attempt.replayed):
            self._journal.listing_of(visit).claim(ASKED_TWICE)
        self._note_answer(attempt)

    def note_sending(self, attempt: Attempt) -> None:
        """Store that a request goes out which may move the listing's place, so that a kill cannot hide it."""
        if self._may_move_place(attempt):
            listing = self._journal.listing_of(attempt.visit)
            listing.claim(ASKED_TWICE if listing.has(_UNDER_WAY) else _UNDER_WAY)
            self._journal.commit()

    def _note_answer(self, attempt: Attempt) -> None:
        if self._may_move_place(attempt):
            self._journal.listing_of(attempt.visit).release(_UNDER_WAY)

    def _may_move_place(self, attempt: Attempt) -> bool:
        """A second page may, since only its reply shows whether the site keeps the place."""
        visit = attempt.visit
        return visit.way is Way.NEXT and (attempt.job.request.repeats > 0 or visit.parent == visit.listing)

    def learn(self, attempt: Attempt) -> None:
        """Count a page in its group, once it is stored."""
        self._note_answer(attempt)
        if attempt.reading and attempt.reading.proof is not None and attempt.visit.way is not Way.NEXT:
            self._groups.learn(attempt.visit, attempt.reading.proof)

    def audit(self) -> None:
        """Judge the pages that came before their peers, and those that redirect."""
        if not self._recipe.records:
            return
        for page in map(self._stored.visit, self._repeated):
            if page.proof == Proof.ITEM and page.round == Round.FIRST:
                self._journal.keep_proof(page, Proof.WEAK)
        if self._is_resumed and any(self._visits(f"{_DOUBTED} OR {_REDIRECTS}")):
            self._learn_stored_pages()
        redirected: list[int] = []
        sharers: Counter[int] = Counter()
        for asked in self._visits(_REDIRECTS):
            landing = self._stored.last_hop(asked)
            redirected.append(asked.id)
            sharers[landing.id] += 1
            if landing.proof == Proof.ITEM and sharers[landing.id] == 1:
                self._groups.learn(landing, Proof.ITEM, asked=asked)
        pages = [each.id for each in self._visits(_DOUBTED) if each.body and self._has_peers(each)]
        if pages or redirected:
            self._auditor.audit(pages, redirected, sharers)

    def _learn_stored_pages(self) -> None:
        """Count all of the run's pages afresh, since those of earlier calls are not counted yet."""
        self._is_resumed = False
        self._groups.forget()
        for page in self._visits(f"outcome = 'fetched' AND proof NOT NULL AND way != {Way.NEXT}"):
            assert page.proof is not None
            if not page.hops or page.proof >= Proof.ITEM:
                self._groups.learn(page, page.proof)

    def _visits(self, condition: str) -> Iterator[Visit]:
        return self._stored.visits_as_found(f"page.step != '{SITEMAP}' AND ({condition})")
