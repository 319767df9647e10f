"""Hands a crawl's pages to the caller's thread, one at a time.

The engine has a thread of its own, so that slow user code neither times out the requests under way nor
bunches up the next ones, and so that a running event loop is no obstacle.
"""

import asyncio
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, wait
from queue import SimpleQueue
from typing import Any, NamedTuple, TypeVar

from siftwell.crawl.attempt import Attempt
from siftwell.crawl.engine import Engine, Stop
from siftwell.crawl.loops import Background
from siftwell.crawl.page import Page
from siftwell.crawl.reader import CrawlReader
from siftwell.crawl.setup import Setup
from siftwell.crawl.visitors import Visitor, new_fetcher
from siftwell.fetch.messages import Reply
from siftwell.recipe.steps import CRAWL
from siftwell.steps.edges import Links, Way
from siftwell.steps.reading import Reading
from siftwell.store.journal import Journal
from siftwell.store.model import Visit

T = TypeVar("T")


class Offer(NamedTuple):
    page: Page
    visit: Visit
    reading: Reading
    taken: asyncio.Future[list[str] | None]


class Handover(Visitor):
    def __init__(self, setup: Setup, journal: Journal, *, pause_after: int | None = None) -> None:
        crawl = setup.crawl
        self._scope = scope = setup.scope(journal)
        # Bodies serve a later run, a page that is found again by a shorter path, and finding impostors.
        keep_bodies = journal.state.path is not None or crawl.max_depth is not None or setup.recipe.is_coded
        super().__init__(
            new_fetcher(crawl, scope), CrawlReader(setup.recipe, scope, journal.run.day, keep_bodies)
        )
        self.room = min(256, (2 * crawl.concurrency + 2) * max(len(journal.origins), len(crawl.hosts)))
        self._offers: SimpleQueue[Offer | None] = SimpleQueue()
        self._engine = Engine(setup, journal, self, pause_after=pause_after, offer=self._offer)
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

    async def read(self, attempt: Attempt) -> Reading:
        attempt.document = self.reader.document(attempt.job)
        return self.reader.read(attempt.job, attempt.document)

    async def _offer(self, attempt: Attempt) -> None:
        job, reading, document = attempt.job, attempt.reading, attempt.document
        assert reading and document and isinstance(attempt.reply, Reply)
        taken: asyncio.Future[list[str] | None] = asyncio.get_running_loop().create_future()
        self._offers.put(
            Offer(Page(job, attempt.reply, reading, document, self._scope), attempt.visit, reading, taken)
        )
        if (hrefs := await taken) is not None:
            reading.links = [Links(self.reader.reader.follower.links(job, document, hrefs), CRAWL, Way.LINK)]
        # A page that a Request asks for goes to its callback, and not to extract_data as well.
        if asked := {
            edge.request.url for edge in reading.edges if edge.way is Way.FIRST and edge.request.body is None
        }:
            for links in reading.links:
                links.urls = [url for url in links.urls if url not in asked]


def _resolve(taken: asyncio.Future[list[str] | None], hrefs: list[str] | None) -> None:
    if not taken.done():
        taken.set_result(hrefs)
