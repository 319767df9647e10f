"""Which host may go next, and with which URL. The URLs live in the state file; only a few are held here."""

import heapq
import math
import random
import time
from collections import deque
from collections.abc import Callable
from functools import partial
from itertools import count

from siftwell.crawl.claims import Claims
from siftwell.crawl.politeness.pacing import Pace
from siftwell.store.journal import Journal
from siftwell.store.model import Visit

_HELD = 50_000
_LOADED_AT_ONCE = 256
_REQUESTS_FOR_EACH_HASTENED = 4  # so that endless listings cannot hold up the rest


class Lane:
    """One host's queue. Lanes wait independently, so a slow host holds up no other."""

    def __init__(self, host: str, pace: Pace) -> None:
        self.host = host
        self.pace = pace
        self.queue: deque[Visit] = deque()
        self.retries: list[tuple[float, int, Visit]] = []
        self.loaded_up_to = 0
        self.hastened: set[int] = set()  # visits that were loaded ahead of their turn
        self.more_stored = False
        self.wakes_at = math.inf
        self.held = False  # while its robots.txt is on the way, or for good when it asks for too long a wait
        self.pause_kept = -math.inf  # the end of the host's last pause that this crawl has stored
        self.in_flight = 0  # this crawl's share of the pace's requests
        self.requests = 0

    def begin(self, now: float) -> None:
        self.in_flight += 1
        self.requests += 1
        self.pace.begin(now, random.random())

    def end(self) -> None:
        self.in_flight -= 1
        self.pace.end(time.monotonic())


class Frontier:
    def __init__(self, journal: Journal, pace_of: Callable[[str], Pace], on_turn: Callable[[], None]) -> None:
        """`on_turn` is called when a host may have become free, by this crawl's doing or another's."""
        self._journal = journal
        self._pace_of = pace_of
        self._on_turn = on_turn
        self._lanes: dict[str, Lane] = {}
        self._alarms: list[tuple[float, int, Lane]] = []
        self._watchers: dict[Lane, Callable[[], None]] = {}
        self._blocked: set[Lane] = set()
        self._tickets = count()
        self._claims = Claims(journal)

    def load(self) -> None:
        """Take up every pending URL. No visit may be under way."""
        for host in self._journal.pending_hosts():
            lane = self.lane(host)
            lane.loaded_up_to = 0
            lane.queue.clear()
            lane.retries.clear()
            lane.hastened.clear()
            self.announce(host)

    def lane(self, host: str) -> Lane:
        if host not in self._lanes:
            lane = self._lanes[host] = Lane(host, self._pace_of(host))
            self._watchers[lane] = partial(self._rouse, lane)
            lane.pace.watchers.append(self._watchers[lane])
        return self._lanes[host]

    def _rouse(self, lane: Lane) -> None:
        self._blocked.discard(lane)
        self.wake(lane)
        self._on_turn()

    def close(self) -> None:
        """Give back the turns of the requests that were cut off, since other crawls may wait for them."""
        while self._watchers:
            lane, watcher = self._watchers.popitem()
            lane.pace.watchers.remove(watcher)
            while lane.in_flight:
                lane.end()

    def announce(self, host: str) -> None:
        """Tell a host's lane that the state file has a new visit for it."""
        lane = self.lane(host)
        if not lane.more_stored:
            lane.more_stored = True
            self.wake(lane)

    def put_back(self, visit: Visit, at: float = 0.0) -> None:
        lane = self.lane(visit.host)
        if visit.id > lane.loaded_up_to and visit.id not in lane.hastened:
            lane.more_stored = True
        else:
            heapq.heappush(lane.retries, (at, visit.id, visit))
        self.wake(lane)

    def hasten(self, visit: Visit) -> None:
        """Move a listing's next page, which has just been stored, from the back of a long line to the front.

        Such pages can only be fetched one after another, which is slow once nothing else is left to do.
        """
        lane = self.lane(visit.host)
        is_far = visit.id > lane.loaded_up_to + _LOADED_AT_ONCE
        if is_far and len(lane.hastened) * _REQUESTS_FOR_EACH_HASTENED < lane.requests:
            lane.hastened.add(visit.id)
            self.put_back(visit)

    def claim(self, visit: Visit) -> bool:
        """Whether the visit may start. If another must end first, this one is put back when that has."""
        is_free, woken = self._claims.take(visit)
        for each in woken:
            self.put_back(self._journal.visit(each))
        return is_free

    def release(self, visit: Visit) -> None:
        for each in self._claims.release(visit):
            self.put_back(self._journal.visit(each))

    def wake(self, lane: Lane, at: float = 0.0) -> None:
        """Look at the lane again at that time. With infinity, do so when a request to its host ends."""
        if at == math.inf:
            self._blocked.add(lane)
        elif at < lane.wakes_at:
            lane.wakes_at = at
            heapq.heappush(self._alarms, (at, next(self._tickets), lane))

    @property
    def has_work(self) -> bool:
        return bool(self._blocked) or self.next_alarm() < math.inf

    def next_alarm(self) -> float:
        alarms = self._alarms
        while alarms and alarms[0][0] != alarms[0][2].wakes_at:  # superseded by an earlier alarm
            heapq.heappop(alarms)
        return alarms[0][0] if alarms else math.inf

    def due(self, now: float) -> Lane | None:
        if self.next_alarm() > now:
            return None
        lane = heapq.heappop(self._alarms)[2]
        lane.wakes_at = math.inf
        return lane

    def first(self, lane: Lane, now: float) -> Visit | None:
        """The lane's next URL, left in place. If it has only later retries, it is woken for them."""
        due = []
        while lane.retries and lane.retries[0][0] <= now:
            due.append(heapq.heappop(lane.retries)[2])
        lane.queue.extendleft(reversed(due))
        while not lane.queue and lane.more_stored:
            limit = max(8, min(_LOADED_AT_ONCE, _HELD // len(self._lanes)))
            visits = self._journal.pending(lane.host, lane.loaded_up_to, limit)
            lane.more_stored = len(visits) == limit
            if visits:
                lane.loaded_up_to = visits[-1].id
                lane.queue.extend(visit for visit in visits if visit.id not in lane.hastened)
        if lane.queue:
            return lane.queue[0]
        if lane.retries:
            self.wake(lane, lane.retries[0][0])
        return None
