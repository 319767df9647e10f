"""Which host may go next, and with which URL. The URLs live in the state file; only a few are held here."""

import heapq
import math
from collections import deque
from collections.abc import Callable
from itertools import count

from siftwell.base.urls import host_of
from siftwell.crawl.politeness.pacing import Pace
from siftwell.store.journal import Journal
from siftwell.store.model import Task

_HELD = 50_000


class Lane:
    """One host's queue. Lanes wait independently, so a slow host holds up no other."""

    def __init__(self, host: str, pace: Pace) -> None:
        self.host = host
        self.pace = pace
        self.queue: deque[Task] = deque()
        self.retries: list[tuple[float, int, Task]] = []
        self.loaded_up_to = 0
        self.more_stored = False
        self.wakes_at = math.inf
        self.held = False  # while its robots.txt is on the way, or for good when it asks for too long a wait


class Frontier:
    def __init__(self, journal: Journal, new_pace: Callable[[], Pace]) -> None:
        self._journal = journal
        self._new_pace = new_pace
        self._lanes: dict[str, Lane] = {}
        self._alarms: list[tuple[float, int, Lane]] = []
        self._tickets = count()

    def load(self) -> None:
        """Take up every pending URL. No visit may be under way."""
        for host in self._journal.pending_hosts():
            lane = self.lane(host)
            lane.loaded_up_to = 0
            lane.queue.clear()
            lane.retries.clear()
            self.announce(host)

    def lane(self, host: str) -> Lane:
        if host not in self._lanes:
            self._lanes[host] = Lane(host, self._new_pace())
        return self._lanes[host]

    def announce(self, host: str) -> None:
        """The state file has a new URL for this host."""
        lane = self.lane(host)
        if not lane.more_stored:
            lane.more_stored = True
            self.wake(lane)

    def put_back(self, task: Task, at: float = 0.0) -> None:
        lane = self.lane(host_of(task.url))
        if task.id > lane.loaded_up_to:
            lane.more_stored = True
        else:
            heapq.heappush(lane.retries, (at, task.id, task))
        self.wake(lane)

    def wake(self, lane: Lane, at: float = 0.0) -> None:
        if at < lane.wakes_at:
            lane.wakes_at = at
            heapq.heappush(self._alarms, (at, next(self._tickets), lane))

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

    def first(self, lane: Lane, now: float) -> Task | None:
        """The lane's next URL, left in place. If it has only later retries, it is woken for them."""
        while lane.retries and lane.retries[0][0] <= now:
            lane.queue.appendleft(heapq.heappop(lane.retries)[2])
        if not lane.queue and lane.more_stored:
            limit = max(8, min(256, _HELD // len(self._lanes)))
            tasks = self._journal.pending(lane.host, lane.loaded_up_to, limit)
            lane.more_stored = len(tasks) == limit
            if tasks:
                lane.loaded_up_to = tasks[-1].id
                lane.queue.extend(tasks)
        if lane.queue:
            return lane.queue[0]
        if lane.retries:
            self.wake(lane, lane.retries[0][0])
        return None
