"""Keeps the replies that nothing has yet shown to be a member's, and takes them back if the session is lost.

A 404, or a page without the `success` mark, may be the real answer or the one for strangers. A session that
has ended does not come back, so any later reply with the mark proves all that came before it was asked for:

    sign in   /1      /2   /3 (404)   /4 (mark)   /5   /6   check (no mark)   sign in   /5   /6   check (mark)
              fresh   └─ proven by /4 ┘           └─ taken back ┘

A check is due after a number of unproven replies. That number halves when replies are taken back and doubles
when a check passes, so that even a very short session gets some pages proven.
"""

import time
from collections import deque
from collections.abc import Hashable
from typing import NamedTuple

from siftwell.crawl.attempt import Attempt
from siftwell.crawl.frontier import Frontier
from siftwell.crawl.progress import Progress
from siftwell.fetch.messages import Reply
from siftwell.steps.outcomes import Outcome
from siftwell.store.journal import Journal
from siftwell.store.unproven import UnprovenReplies

MOST_UNPROVEN = 100


class _Unproven(NamedTuple):
    request: int
    arrived_at: float
    gist: Hashable


class Proofs:
    def __init__(self, journal: Journal, frontier: Frontier, progress: Progress) -> None:
        self._journal = journal
        self._frontier = frontier
        self._progress = progress
        self._stored = UnprovenReplies(journal)
        self._stored.forget()  # those of a call that was stopped, whose session can no longer be checked
        self._waiting: deque[_Unproven] = deque()
        self._allowed = MOST_UNPROVEN
        self._sample: _Unproven | None = None
        self.are_refuted = False

    def __len__(self) -> int:
        return len(self._waiting)

    @property
    def are_due(self) -> bool:
        return self.are_refuted or (len(self._waiting) >= self._allowed and self._sample is None)

    def add(self, attempt: Attempt) -> None:
        self._waiting.append(_Unproven(attempt.visit.request, time.time(), _gist(attempt)))
        self._stored.add(attempt.visit.request)

    def prove(self, asked_at: float) -> None:
        """The session held for a request that was sent at this time."""
        proven = []
        while self._waiting and self._waiting[0].arrived_at <= asked_at:
            proven.append(self._waiting.popleft().request)
        self._stored.remove(proven)

    def pass_check(self, asked_at: float) -> None:
        self.prove(asked_at)
        self._allowed = min(MOST_UNPROVEN, 2 * self._allowed)

    def take_back(self) -> None:
        self._allowed = max(1, min(self._allowed, len(self._waiting)) // 2)
        self._waiting.clear()
        self._sample, self.are_refuted = None, False
        self._ask_again(None)

    def take_sample(self) -> None:
        """Where no page can show the mark: ask for the last reply again, to `compare` in a new session."""
        self._sample = self._waiting.pop()
        self._ask_again(self._sample.request)

    def compare(self, attempt: Attempt, is_fresh: bool) -> None:
        sample = self._sample
        if sample and sample.request == attempt.visit.request:
            self._sample = None
            if sample.gist != _gist(attempt):
                self.are_refuted = bool(self._waiting)
            elif is_fresh:
                self.pass_check(sample.arrived_at)

    def _ask_again(self, only: int | None) -> None:
        undone = self._stored.forget(only)
        self._progress.done -= len(undone)
        self._progress.failed -= sum(visit.outcome is Outcome.FAILED for visit in undone)
        self._progress.fetched -= len({visit.request for visit in undone if visit.outcome is Outcome.FETCHED})
        for visit in undone:
            self._frontier.put_back(self._journal.visit(visit.id))


def _gist(attempt: Attempt) -> Hashable:
    """What a reply gave, without the tokens and times that differ in any two copies of a page."""
    assert isinstance(attempt.reply, Reply)
    reading = attempt.reading
    return attempt.reply.status, reading and hash((reading.result, len(reading.edges)))
