"""Visits that must not be under way together take turns.

- Visits of one request: the first fetches it, and the others then read its reply.
- The later pages of one listing, so that which of two like pages stands does not depend on timing.
- Listings that submit forms to one host. A site may keep a search in its session, so each such listing is
  walked to its end before the next one begins. Its requests go one by one, each with its redirects, since a
  form's answer may be kept in the session too.
"""

from collections import deque
from collections.abc import Hashable

from siftwell.steps.edges import Way
from siftwell.store.host_state import HostState
from siftwell.store.journal import Journal
from siftwell.store.model import Visit


class Claims:
    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        # A claim is a request's id or a listing's id negated, held by a visit; or a host, held by a listing.
        self._holders: dict[Hashable, int] = {}
        self._sessions: dict[int, set[str]] = {}  # by listing, the hosts that it holds
        self._waiting: dict[Hashable, deque[int]] = {}
        for host, listing in HostState(journal).sessions().items():
            self._holders[host] = listing
            self._sessions.setdefault(listing, set()).add(host)
            self._keep_for_hop(listing)

    def take(self, visit: Visit) -> tuple[bool, list[int]]:
        """Take all of a visit's claims, or make it wait. Also gives the visits that need wait no longer."""
        is_plain = visit.message is None and visit.way is not Way.NEXT
        if is_plain and self._holders.setdefault(visit.request, visit.id) == visit.id:
            return True, []
        wanted: dict[Hashable, int] = {visit.request: visit.id}
        if visit.way is Way.NEXT:
            wanted[-visit.listing_id] = visit.id
        if visit.message is not None and visit.http_request().uses_session:
            wanted |= {visit.host: visit.listing_id, -visit.listing_id: visit.id}
        for claim, holder in wanted.items():
            if self._holders.get(claim, holder) != holder:
                self._waiting.setdefault(claim, deque()).append(visit.id)
                # It may have been woken for a claim that is free, which then passes to the next in line.
                return False, self._next_for([each for each in wanted if each not in self._holders])
        if visit.host in wanted and visit.host not in self._holders:
            self._sessions.setdefault(visit.listing_id, set()).add(visit.host)
            HostState(self._journal).keep_session(visit.host, visit.listing_id)
        self._holders.update(wanted)
        return True, []

    def release(self, visit: Visit) -> list[int]:
        """Call it once the visit and all that it led to are recorded. Gives the visits whose turn it is."""
        listing = visit.listing_id
        freed: list[Hashable] = []
        for claim in (visit.request, -listing):
            if self._holders.get(claim) == visit.id:
                del self._holders[claim]
                freed.append(claim)
        if listing in self._sessions and not self._journal.is_open(listing):
            for host in self._sessions.pop(listing):
                del self._holders[host]
                freed.append(host)
        if -listing in freed and self._keep_for_hop(listing):
            freed.remove(-listing)
            # The hop may be in line already, where a redirect leads to a visit that was known.
            line, hop = self._waiting.get(-listing, deque()), self._holders[-listing]
            if hop in line:
                line.remove(hop)
                line.appendleft(hop)
                freed.append(-listing)
        return self._next_for(freed) if self._waiting else []

    def _keep_for_hop(self, listing: int) -> bool:
        hop = self._journal.pending_hop(listing) if listing in self._sessions else None
        if hop is None:
            return False
        self._holders[-listing] = hop
        return True

    def _next_for(self, claims: list[Hashable]) -> list[int]:
        woken = []
        for claim in claims:
            if line := self._waiting.get(claim):
                woken.append(line.popleft())
                if not line:
                    del self._waiting[claim]
        return woken
