"""Keeps the replies that nothing has yet shown to be a member's, and takes them back if the session is lost.

A 404, or a page without the `success` mark, may be the real answer or the one for strangers. A session that
has ended does not come back, so any later reply with the mark proves all that came before it was asked for:

    sign in   /1      /2   /3 (404)   /4 (mark)   /5   /6   check (no mark)   sign in   /5   /6   check (mark)
              fresh   └─ proven by /4 ┘           └─ taken back ┘

A check is due after a number of unproven replies. That number halves when replies are taken back and doubles
when a check passes, so that even a very short session gets some pages proven.

Where the crawled pages lack the mark, the last of them is first asked for as a stranger. If that leads to the
login page, the reply that we have was a member's.

Where no page can show the mark, the check is a sample. The last page is asked for again in a new session, and
if it gives the same rows it vouches for the replies before it. A dead link is dead for anyone and can vouch
for nothing, so after refusals alone the sample is a proven page, asked for in the old session.
"""

import math
import time
from collections import deque
from collections.abc import Hashable
from typing import NamedTuple

from siftwell.base.urls import shape_of
from siftwell.crawl.attempt import Attempt
from siftwell.crawl.frontier import Frontier
from siftwell.crawl.progress import Progress
from siftwell.steps.edges import Way
from siftwell.steps.outcomes import Outcome
from siftwell.steps.reading import Proof
from siftwell.store.journal import Journal
from siftwell.store.unproven import UnprovenReplies

MOST_UNPROVEN = 100


class _SeenReply(NamedTuple):
    request: int
    asked_at: float
    arrived_at: float
    rows: Hashable | None  # a hash of what was read; None for a reply that is no page
    url: str | None  # of a plain GET
    is_listing: bool

    @classmethod
    def of(cls, attempt: Attempt) -> "_SeenReply":
        reading = attempt.reading
        rows = hash((reading.result, len(reading.edges))) if reading and attempt.is_page else None
        url = attempt.job.request.url if attempt.job.request.is_plain else None
        is_listing = attempt.visit.way is Way.NEXT or bool(reading and reading.proof is Proof.LIST)
        return cls(attempt.visit.request, attempt.job.now, time.time(), rows, url, is_listing)


class Proofs:
    def __init__(self, journal: Journal, frontier: Frontier, progress: Progress) -> None:
        self._journal = journal
        self._frontier = frontier
        self._progress = progress
        self._stored = UnprovenReplies(journal)
        self._stored.forget()  # those of a call that was stopped, whose session can no longer be checked
        self._waiting: deque[_SeenReply] = deque()
        self._allowed = MOST_UNPROVEN
        self._sample: _SeenReply | None = None
        self._samples_old_session = False
        self._held: list[_SeenReply] = []  # those that wait for the sample
        self._proven_page: _SeenReply | None = None
        self._failed_samples: set[int] = set()
        self._is_refuted = False

    def __len__(self) -> int:
        return len(self._waiting) + len(self._held)

    @property
    def are_due(self) -> bool:
        return self._is_refuted or len(self._waiting) >= self._allowed

    @property
    def are_lost(self) -> bool:
        """Whether a sample has differed or has not arrived, so that no check can prove them now."""
        return self._is_refuted or bool(self._held)

    @property
    def has_page(self) -> bool:
        return any(each.rows is not None for each in self._waiting)

    def last_unproven(self) -> tuple[str, bool] | None:
        """The URL of the last reply, if proving that one proves all that wait, and whether it is a listing's.

        Replies that came while it was under way count as proven too, where their URLs have its shape.
        """
        last = max(self._waiting, key=lambda each: each.asked_at, default=None)
        if last is None or last.url is None:
            return None
        later = (each for each in self._waiting if each.arrived_at > last.asked_at)
        is_enough = all(each.url and shape_of(each.url) == shape_of(last.url) for each in later)
        return (last.url, last.is_listing) if is_enough else None

    def add(self, attempt: Attempt, *, is_proven: bool) -> None:
        reply, sample = _SeenReply.of(attempt), self._sample
        vouched = []
        if sample and sample.request == reply.request:
            self._sample = None
            is_old_session = self._samples_old_session
            if reply.rows != sample.rows:
                if is_old_session:  # its rows may differ every time
                    self._failed_samples.add(sample.request)
                self._is_refuted = bool(self._held)
            else:
                is_proven |= is_old_session
                for each in self._held:
                    if is_old_session or each.arrived_at <= sample.asked_at:
                        vouched.append(each._replace(arrived_at=reply.arrived_at))
                    else:  # the site may have answered it after the sample
                        self._ask_again(each.request)
                self._held = []
                self._allowed = min(MOST_UNPROVEN, 2 * self._allowed)
        if is_proven:
            self._settle(*vouched, reply)
        else:
            self._waiting.extend((*vouched, reply))
            self._stored.add(reply.request)

    def prove(self, asked_at: float) -> None:
        """Prove the replies that had arrived when a request was sent which found the session alive."""
        while self._waiting and self._waiting[0].arrived_at <= asked_at:
            self._settle(self._waiting.popleft())

    def _settle(self, *proven: _SeenReply) -> None:
        self._stored.remove(each.request for each in proven)
        if proven[-1].rows is not None and proven[-1].request not in self._failed_samples:
            self._proven_page = proven[-1]

    def pass_check(self) -> None:
        self.prove(math.inf)
        self._allowed = min(MOST_UNPROVEN, 2 * self._allowed)

    def take_back(self) -> None:
        """Drop every unproven reply, and ask for its page again."""
        self._allowed = max(1, min(self._allowed, len(self)) // 2)
        self._waiting.clear()
        self._sample, self._held, self._is_refuted = None, [], False
        self._ask_again(None)

    def take_sample(self) -> bool:
        """Ask again for one page, whose rows will prove or refute the rest. True if that needs a sign-in."""
        pages = [each for each in self._waiting if each.rows is not None]
        sample = max(pages, key=lambda each: each.asked_at, default=self._proven_page)
        if sample is None or (not pages and sample.request in self._failed_samples):
            self.take_back()
            return True
        self._sample, self._held = sample, [each for each in self._waiting if each is not sample]
        self._samples_old_session = not pages
        self._waiting.clear()
        self._stored.add(sample.request)
        self._ask_again(sample.request)
        return bool(pages)

    def _ask_again(self, only: int | None) -> None:
        undone = self._stored.forget(only)
        self._progress.done -= len(undone)
        self._progress.failed -= sum(visit.outcome is Outcome.FAILED for visit in undone)
        self._progress.fetched -= len({visit.request for visit in undone if visit.outcome is Outcome.FETCHED})
        for visit in undone:
            self._frontier.put_back(self._journal.visit(visit.id))
