"""`split`: halves a range until each part's listing can show all that it holds.

A search that states 3,000 results and ends after 200 is asked for again as two searches. From then on the
cap is known, so a part that states more than 200 is halved after its first page.
"""

from collections.abc import Callable

from siftwell.steps.edges import Edge, Way
from siftwell.steps.firsts import FirstRequests
from siftwell.steps.outcomes import Cause, Fault, Outcome
from siftwell.steps.reading import Shown
from siftwell.store.journal import Journal
from siftwell.store.model import Visit
from siftwell.store.walk import Walk

SPLIT = Fault(Cause.SPLIT, "its range was halved")


class Splits:
    def __init__(
        self, firsts: FirstRequests, journal: Journal, add: Callable[[list[Edge], Visit], None]
    ) -> None:
        self._firsts = firsts
        self._journal = journal
        self._add = add
        self._caps: dict[str, int] = {}  # by step, the most that a listing which fell short has shown

    def halve_if_over_cap(self, first: Visit, shown: Shown | None) -> bool:
        cap = self._caps.get(first.step)
        is_over = cap and shown and first.way is Way.FIRST and max(shown.totals.values(), default=0) > cap
        return bool(is_over) and self._halve(first)

    def halve_if_short(self, walk: Walk) -> bool:
        is_broken = walk.landing is not None and walk.landing.cause is Cause.UNAVAILABLE
        if not walk.counts or walk.is_total_met or is_broken or not self._halve(walk.first):
            return False
        step = walk.first.step
        self._caps[step] = max(self._caps.get(step, 0), *(count.seen for count in walk.counts.values()))
        for visit, _ in walk.pages:
            self._journal.revise(visit, SPLIT)
        # Many sites answer with an error past their cap.
        if walk.landing and walk.landing.outcome is Outcome.FAILED:
            self._journal.revise(walk.landing, Fault(Cause.PAST_THE_END, "past the last page that is shown"))
        return True

    def _halve(self, first: Visit) -> bool:
        halves = self._firsts.halves(first.step, first.context, first.paging())
        if halves:
            self._add(halves, first)
        return bool(halves)
