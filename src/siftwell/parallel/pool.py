"""Worker processes for one function: when to start them, and which of them gets a batch."""

import math
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from typing import Generic, TypeVar

from siftwell.parallel.workers import BatchFunction, Worker, WorkerLost, can_pickle, workers_wanted

Given = TypeVar("Given")
Made = TypeVar("Made")

_WATCH_SECONDS = 0.02
_WORTH_A_WORKER_SECONDS = 0.15
# Shares of its time that this process spends in the function.
_BUSY, _SATURATED = 0.2, 0.7


class Pool(Generic[Given, Made]):
    """Gives batches to workers, and does the rest in this process. If that keeps it busy, it starts more."""

    def __init__(
        self,
        function: BatchFunction[Given, Made],
        workers: int | None,
        pending: Callable[[], float] = lambda: math.inf,
        spare: Worker[Given, Made] | None = None,
    ) -> None:
        """`workers`: how many to start now; None starts them as they prove useful.

        `pending` tells how many values are yet to come. `spare` is a worker that was started ahead.
        """
        self._function = function
        self._pending = pending
        wanted = workers_wanted(workers)
        self._most = wanted if wanted and can_pickle(function) else 0
        self.workers = [spare.load(function)] if spare and self._most else []
        self._start(self._most - len(self.workers) if workers else 0)
        self._watched_since = time.perf_counter()
        self._seconds_working = 0.0
        self._done = 0

    def _start(self, count: int) -> None:
        self.workers += [Worker[Given, Made]().load(self._function) for _ in range(count)]

    def has_room(self, backlog: int) -> bool:
        """Whether fewer batches than that wait at some worker."""
        for worker in self.workers:  # noqa: SIM110  # it is asked for each page, and `any` is slower
            if worker.ready and worker.backlog < backlog:
                return True
        return False

    def submit(self, batch: list[Given]) -> Future[list[Made]]:
        """Send a batch to the least busy worker. The future raises WorkerLost if that worker dies."""
        return min(self.workers, key=lambda worker: (not worker.ready, worker.backlog)).submit(batch)

    def here(self, batch: list[Given]) -> list[Made]:
        """Apply the function in this process."""
        began = time.perf_counter()
        made = self._function(batch)
        if len(self.workers) < self._most:
            self._consider_starting(began, time.perf_counter(), len(batch))
        return made

    def submit_here(self, batch: list[Given]) -> Future[list[Made]]:
        answer: Future[list[Made]] = Future()
        answer.set_result(self.here(batch))
        return answer

    def in_order(self, batches: Iterable[list[Given]], backlog: int) -> Iterator[Made]:
        """`backlog` is how many batches may wait at each worker."""
        waiting: deque[tuple[list[Given], Future[list[Made]]]] = deque()

        def oldest() -> list[Made]:
            batch, answer = waiting.popleft()
            try:
                return answer.result()
            except WorkerLost:
                return self.here(batch)

        for batch in batches:
            submit = self.submit if self.has_room(backlog) else self.submit_here
            waiting.append((batch, submit(batch)))
            while waiting and (waiting[0][1].done() or len(waiting) > 4 * backlog * self._most):
                yield from oldest()
        while waiting:
            yield from oldest()

    def _consider_starting(self, began: float, now: float, count: int) -> None:
        self._seconds_working += now - began
        self._done += count
        watched = now - self._watched_since
        if watched < _WATCH_SECONDS:
            return
        share = self._seconds_working / watched
        work_left = self._pending() * self._seconds_working / self._done
        is_starting = any(worker.alive and not worker.ready for worker in self.workers)
        if share > _BUSY and work_left > _WORTH_A_WORKER_SECONDS and not is_starting:
            # A process that does little else could keep them all busy.
            self._start(self._most - len(self.workers) if share > _SATURATED else 1)
        self._watched_since, self._seconds_working, self._done = now, 0.0, 0

    def close(self) -> None:
        for worker in self.workers:
            worker.close()
