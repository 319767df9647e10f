"""Hands a crawl's pages to the caller's thread, one at a time.

The engine has a thread of its own, so that slow user code neither times out the requests under way nor
bunches up the next ones, and so that a running event loop is no obstacle.
"""

import asyncio
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, wait
from datetime import UTC, datetime
from queue import SimpleQueue
from typing import Any, NamedTuple, TypeVar

from siftwell.crawl.engine import Engine, Stop
from siftwell.crawl.loops import Background
from siftwell.crawl.page import Page
from siftwell.crawl.reader import Reader
from siftwell.crawl.recorder import Progress
from siftwell.crawl.setup import Setup
from siftwell.crawl.visit import Job, Links, Reading, Visit
from siftwell.document import Document
from siftwell.fetch.messages import Failure, Fetcher, Reply, Request
from siftwell.store.journal import Journal
from siftwell.store.model import Role

T = TypeVar("T")


class Offer(NamedTuple):
    page: Page
    reading: Reading
    again: bool  # this run has offered the page before
    taken: asyncio.Future[list[str] | None]


class Handover:
    remote = False

    def __init__(self, setup: Setup, journal: Journal, *, pause_after: int | None = None) -> None:
        crawl = setup.crawl
        # Bodies serve a later run, or a page that is found again by a shorter path.
        keep_bodies = journal.state.path is not None or crawl.max_depth is not None
        self._reader = Reader(setup.recipe, journal.start_hosts, keep_bodies)
        self.room = min(256, (2 * crawl.concurrency + 2) * max(len(journal.start_hosts), len(crawl.hosts)))
        self._offers: SimpleQueue[Offer | None] = SimpleQueue()
        self._engine = Engine(
            setup, journal, self._reader, self._adopt, pause_after=pause_after, offer=self._offer
        )
        self._background = Background(self._engine.crawl())
        self._background.result.add_done_callback(lambda _: self._offers.put(None))

    # In the caller's thread.

    def next(self) -> Offer | None:
        """The next page, or None when the crawl has ended. What stopped the engine is raised here."""
        offer = None if self._background.result.done() else self._offers.get()
        if offer is None:
            self._background.result.result()
        return offer

    @property
    def ending(self) -> Stop:
        return self._background.result.result()

    def done(self, offer: Offer, hrefs: list[str] | None = None) -> None:
        """Let the page be recorded, with `hrefs` in place of the links that the engine found."""
        self._background.call(_resolve, offer.taken, hrefs)

    def between_visits(self, action: Callable[[], T]) -> T:
        """Run something in the engine's thread, once every page that is done has been recorded."""
        answer: Future[T] = Future()

        def act() -> None:
            try:
                self._engine.record_finished()
                answer.set_result(action())
            except BaseException as error:
                answer.set_exception(error)

        # Two turns of the loop: one wakes the visit that `done` released, and the next finds it finished.
        self._background.call(self._background.loop.call_soon, act)
        either: list[Future[Any]] = [answer, self._background.result]
        wait(either, return_when=FIRST_COMPLETED)
        if answer.done():
            return answer.result()
        self._background.result.result()
        return action()  # the engine has ended, so its thread is done with the state file

    def stop(self) -> None:
        self._background.stop()

    # In the engine's thread.

    def _adopt(self, fetcher: Fetcher, _: Progress) -> "Handover":
        self._fetcher = fetcher
        return self

    async def fetch(self, request: Request, job: Job, gap: float) -> tuple[Reply | Failure, Reading | None]:
        return await self._fetcher.fetch(request), None

    async def read(self, job: Job) -> Reading:
        job.document = Document(job.body, url=job.url, content_type=job.content_type)
        return self._reader.read(job, job.document)

    async def close(self) -> None:
        await self._fetcher.close()

    async def _offer(self, job: Job, visit: Visit) -> None:
        reading, document = visit.reading, job.document
        assert reading and document and isinstance(visit.reply, Reply)
        found = reading.links
        fetched_at = datetime.fromtimestamp(reading.fetched_at, UTC)
        page = Page(
            job.url,
            visit.reply.status,
            job.body,
            fetched_at,
            document,
            lambda: [url for links in found for url in links.urls],
        )
        taken: asyncio.Future[list[str] | None] = asyncio.get_running_loop().create_future()
        self._offers.put(Offer(page, reading, visit.task.seen, taken))
        if (hrefs := await taken) is not None:
            reading.links = [Links(self._reader.links(job, document, hrefs), Role.PAGE)]


def _resolve(taken: asyncio.Future[list[str] | None], hrefs: list[str] | None) -> None:
    if not taken.done():
        taken.set_result(hrefs)
