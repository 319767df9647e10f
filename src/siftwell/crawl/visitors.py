"""Where visits run: here, with worker processes reading the pages once reading keeps this one busy."""

import asyncio
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from typing import Generic, TypeVar

from siftwell.base.urls import shape_of
from siftwell.crawl.attempt import Attempt
from siftwell.crawl.progress import Progress
from siftwell.crawl.reader import CrawlReader
from siftwell.fetch.http import HttpFetcher, most_connections
from siftwell.fetch.messages import Failure, Fetcher, Outgoing, Reply
from siftwell.parallel.pool import Pool
from siftwell.parallel.workers import Worker, WorkerLost
from siftwell.recipe.crawl_plan import Crawl
from siftwell.steps.reading import Job, Reading
from siftwell.steps.scope import Scope

Given = TypeVar("Given")
Made = TypeVar("Made")

_FEW = 4  # pending pages, as along a chain of next links
_PLENTY = 128
_BATCH = 128
_OWN_BATCH = 32
_BATCH_BYTES = 1024 * 1024
_LINGER_SECONDS = 0.016
_MOST_SHAPES = 1000
_BACKLOG = 4  # batches waiting at one worker, past which a page is read here
_LAST_BACKLOG = 2  # near the end, when a full one would leave this process waiting for the workers
_LARGE_BODY = 4 * 1024 * 1024  # read here: a backlog of these would fill the memory


def new_fetcher(crawl: Crawl, scope: Scope, http: Fetcher | None = None) -> Fetcher:
    http = http or HttpFetcher()
    if crawl.browser is None:
        return http
    from siftwell.fetch.browser import BrowserFetcher

    return BrowserFetcher(
        crawl.browser,
        http,
        in_scope=lambda url: scope.is_trusted(url) and not scope.is_downgrade(url),
    )


class Visitor:
    """Fetches and reads in this process. Subclasses move one or both elsewhere."""

    # How many visits may be under way at once. One that waited for a connection would miss its host's turn.
    room = most_connections()
    remote = False

    def __init__(self, fetcher: Fetcher, reader: CrawlReader) -> None:
        self.fetcher = fetcher
        self.reader = reader
        self.progress = Progress()

    async def fetch(self, request: Outgoing, job: Job, gap: float) -> tuple[Reply | Failure, Reading | None]:
        """A visitor that fetches elsewhere reads the page there too, and sends back no body."""
        request.gap = gap
        return await self.fetcher.fetch(request), None

    async def read(self, attempt: Attempt) -> Reading:
        return self.reader(attempt.job)

    def learn(self, job: Job, *, led_on: bool) -> None:
        """Hear whether a page that has been recorded brought new ones."""

    async def close(self) -> None:
        await self.fetcher.close()


class Batcher(Generic[Given, Made]):
    """Gathers values into batches, and hands each caller its own answer."""

    def __init__(
        self, submit: Callable[[list[Given]], Future[list[Made]]], length: int, linger: float
    ) -> None:
        self._submit = submit
        self._length = length
        self._linger = linger
        self._values: list[Given] = []
        self._bytes = 0
        self._answers: list[asyncio.Future[Made]] = []
        self._timer: asyncio.TimerHandle | None = None

    def add(self, value: Given, size: int = 0) -> asyncio.Future[Made]:
        """`size` is in bytes."""
        loop = self._answers[0].get_loop() if self._answers else asyncio.get_running_loop()
        answer: asyncio.Future[Made] = loop.create_future()
        self._values.append(value)
        self._answers.append(answer)
        self._bytes += size
        if len(self._values) >= self._length or self._bytes >= _BATCH_BYTES:
            self.flush()
        elif self._timer is None:
            self._timer = loop.call_later(self._linger, self.flush)
        return answer

    def drop(self) -> None:
        if self._timer:
            self._timer.cancel()
        self._values, self._answers, self._timer, self._bytes = [], [], None, 0

    def flush(self) -> None:
        values, answers = self._values, self._answers
        if not values:
            return
        self.drop()
        try:
            batch = self._submit(values)
        except Exception as error:  # a timer has no caller to raise to, so the waiting visits are told
            batch = Future()
            batch.set_exception(error)
        batch.add_done_callback(partial(_share_soon, answers))


def _share_soon(answers: list[asyncio.Future[Made]], batch: Future[list[Made]]) -> None:
    with suppress(RuntimeError):  # the loop has closed
        answers[0].get_loop().call_soon_threadsafe(_share, answers, batch)


def _share(answers: list[asyncio.Future[Made]], batch: Future[list[Made]]) -> None:
    try:
        made = batch.result()
    except Exception as error:
        for answer in answers:
            if not answer.done():
                answer.set_exception(error)
    else:
        for answer, value in zip(answers, made, strict=True):
            if not answer.done():
                answer.set_result(value)


class PoolVisitor(Visitor):
    def __init__(
        self, fetcher: Fetcher, reader: CrawlReader, workers: int | None, spare: Worker[Job, Reading] | None
    ) -> None:
        """`workers`: how many processes to start now; None starts them as they prove useful."""
        super().__init__(fetcher, reader)
        self.pool = Pool(reader.read_all, workers, self._expected, spare)
        self._batcher = Batcher(self.pool.submit, _BATCH, _LINGER_SECONDS)
        # Pages are read sooner together than one by one, so those of one turn of the loop are gathered.
        self._own_batcher = Batcher(self.pool.submit_here, _OWN_BATCH, 0)
        self._at_workers = 0  # pages that are pending only because their readings are not back
        self._leading: set[str] = set()  # shapes of URLs whose last page brought new ones

    def _pending(self) -> int:
        return self.progress.found - self.progress.done

    def _expected(self) -> int:
        """A listing hides its later pages, so the first worker also starts once many pages are done."""
        pending = self._pending()
        return pending if pending <= _FEW or self.pool.workers else max(pending, self.progress.done)

    def learn(self, job: Job, *, led_on: bool) -> None:
        to_fetch = self._pending() - self._at_workers
        if to_fetch > 2 * _PLENTY:  # no page will be urgent soon
            return
        if not to_fetch:  # no other page can join the batch
            self._batcher.flush()
        if len(self._leading) >= _MOST_SHAPES:
            self._leading.clear()
        (self._leading.add if led_on else self._leading.discard)(shape_of(job.request.url))

    async def read(self, attempt: Attempt) -> Reading:
        job = attempt.job
        pending = self._pending()
        has_plenty = pending > _PLENTY
        # While little is left to fetch, a page that is likely to bring more must not wait for a worker.
        to_fetch = pending - self._at_workers
        is_urgent = pending <= _FEW or (to_fetch <= _PLENTY and shape_of(job.request.url) in self._leading)
        if is_urgent or len(job.body) >= _LARGE_BODY:
            return self.pool.here([job])[0]
        is_ending = has_plenty and pending < _PLENTY * _BACKLOG
        if self.pool.has_room(_LAST_BACKLOG if is_ending else _BACKLOG):
            reading = self._batcher.add(job, len(job.body))
            if to_fetch == 1:  # it is the last
                self._batcher.flush()
            self._at_workers += 1
            try:
                return await reading
            except WorkerLost:
                pass
            finally:
                self._at_workers -= 1
        # A page that waits for its batch is lost to a Ctrl-C, which is worth it only in a large crawl.
        return await self._own_batcher.add(job, len(job.body)) if has_plenty else self.pool.here([job])[0]

    async def close(self) -> None:
        self._own_batcher.drop()
        self._batcher.drop()
        self.pool.close()
        await super().close()
