"""Where visits run: here, with worker processes reading the pages once reading keeps this one busy."""

import asyncio
import time
from collections.abc import Callable
from concurrent.futures import Future
from typing import Generic, Protocol, TypeVar

from siftwell.crawl.reader import Reader
from siftwell.crawl.visit import Job, Reading
from siftwell.fetch.messages import Failure, Fetcher, Reply, Request
from siftwell.parallel.workers import Worker, WorkerLost, can_travel, workers_wanted

Given = TypeVar("Given")
Made = TypeVar("Made")

_BATCH = 16
_BACKLOG = 8  # batches waiting at one worker, past which a page is read here
_LARGE_BODY = 4 * 1024 * 1024  # read here: a backlog of these would fill the memory
_WATCH_SECONDS = 0.05
_WORTH_A_WORKER_SECONDS = 0.15


class Visitor(Protocol):
    room: int  # how many visits may be under way at once
    remote: bool

    async def fetch(self, request: Request, job: Job, gap: float) -> tuple[Reply | Failure, Reading | None]:
        """A visitor that fetches elsewhere reads the page there too, and sends back no body."""

    async def read(self, job: Job) -> Reading: ...

    async def close(self) -> None: ...


class Batcher(Generic[Given, Made]):
    """Gathers values into batches, and hands each caller its own answer."""

    def __init__(self, submit: Callable[[list[Given]], Future[list[Made]]], size: int, linger: float) -> None:
        self._submit = submit
        self._size = size
        self._linger = linger
        self._values: list[Given] = []
        self._answers: list[asyncio.Future[Made]] = []
        self._timer: asyncio.TimerHandle | None = None

    def add(self, value: Given) -> asyncio.Future[Made]:
        loop = asyncio.get_running_loop()
        answer: asyncio.Future[Made] = loop.create_future()
        self._values.append(value)
        self._answers.append(answer)
        if len(self._values) >= self._size:
            self._flush()
        elif self._timer is None:
            self._timer = loop.call_later(self._linger, self._flush)
        return answer

    def drop(self) -> None:
        if self._timer:
            self._timer.cancel()
        self._values, self._answers, self._timer = [], [], None

    def _flush(self) -> None:
        values, answers = self._values, self._answers
        self.drop()
        try:
            batch = asyncio.wrap_future(self._submit(values))
        except Exception as error:  # a timer has no caller to raise to, so the waiting visits are told
            batch = asyncio.get_running_loop().create_future()
            batch.set_exception(error)
        batch.add_done_callback(lambda done: _share(done, answers))


def _share(batch: asyncio.Future[list[Made]], answers: list[asyncio.Future[Made]]) -> None:
    error = WorkerLost() if batch.cancelled() else batch.exception()
    for position, answer in enumerate(answers):
        if answer.done():
            continue
        if error:
            answer.set_exception(error)
        else:
            answer.set_result(batch.result()[position])


class LocalVisitor:
    room = 256
    remote = False

    def __init__(
        self, fetcher: Fetcher, reader: Reader, workers: int | None, pending: Callable[[], int]
    ) -> None:
        """`workers`: how many processes to start now; None starts them as they prove useful."""
        self._fetcher = fetcher
        self._reader = reader
        self._pending = pending
        wanted = workers_wanted(workers)
        self._most = wanted if wanted and can_travel(reader) else 0
        self._workers = [Worker(reader) for _ in range(self._most if workers else 0)]
        self._batcher = Batcher(self._submit, _BATCH, 0.002)
        self._watched_since = time.perf_counter()
        self._seconds_reading = 0.0
        self._pages_read = 0

    async def fetch(self, request: Request, job: Job, gap: float) -> tuple[Reply | Failure, Reading | None]:
        return await self._fetcher.fetch(request), None

    async def read(self, job: Job) -> Reading:
        # With few pages left, as along a chain of next links, the trip to a worker is only a delay.
        if self._workers and self._pending() > 4 and len(job.body) < _LARGE_BODY:
            for worker in self._workers:
                if worker.ready and worker.backlog < _BACKLOG:
                    try:
                        return await self._batcher.add(job)
                    except WorkerLost:
                        break
        began = time.perf_counter()
        reading = self._reader(job)
        if len(self._workers) < self._most:
            self._consider_worker(began, time.perf_counter())
        return reading

    def _submit(self, jobs: list[Job]) -> Future[list[Reading]]:
        return min(self._workers, key=lambda worker: (not worker.ready, worker.backlog)).submit(jobs)

    def _consider_worker(self, began: float, now: float) -> None:
        self._seconds_reading += now - began
        self._pages_read += 1
        watched = now - self._watched_since
        if watched < _WATCH_SECONDS:
            return
        busy = self._seconds_reading > watched / 5 and self._pages_read > 4
        work_left = self._pending() * self._seconds_reading / self._pages_read
        starting = any(worker.alive and not worker.ready for worker in self._workers)
        if busy and work_left > _WORTH_A_WORKER_SECONDS and not starting:
            self._workers.append(Worker(self._reader))
        self._watched_since, self._seconds_reading, self._pages_read = now, 0.0, 0

    async def close(self) -> None:
        self._batcher.drop()
        for worker in self._workers:
            worker.close()
        await self._fetcher.close()
