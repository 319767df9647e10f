"""SiteCrawler: a site's pages, by `for` or `async for`."""

import asyncio
import weakref
from collections.abc import Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from threading import RLock
from typing import Any, Self, Unpack
from urllib.parse import urljoin

import msgspec

from siftwell.base.paths import StrPath
from siftwell.crawl.handover import Handover, Offer
from siftwell.crawl.page import Page
from siftwell.crawl.setup import Setup
from siftwell.errors import StateError, UsageError
from siftwell.export.files import write_whole
from siftwell.jobs.result import warn_of
from siftwell.jobs.run import conclude
from siftwell.recipe.keywords import ResumeKeywords, Seconds, SiteKeywords
from siftwell.recipe.recipe import Recipe
from siftwell.recipe.templates import has_braces, with_stand_ins
from siftwell.steps.scope import absolute
from siftwell.store.journal import Journal
from siftwell.store.receipts import Receipts
from siftwell.store.saved_state import dump, read_saved, restore
from siftwell.store.state import StateFile

_RECEIPTS_HELD = 1000


def site_setup(
    url: str, start: str | Sequence[str] | None, settings: dict[str, Any], *, has_records: bool
) -> Setup:
    """The plan of a crawl that has no recipe. `start` is relative to `url`."""
    if absolute(with_stand_ins(url), "") is None:
        raise UsageError(
            f'"{url}" is not an http or https URL; write it as https://{url.rpartition("://")[2]}'
        )
    if "paginate" in settings:
        raise UsageError("`paginate` needs a recipe, whose items tell where the pages end")
    written = [start] if isinstance(start, str) else list(start or ())
    starts = [each if "://" in each else _joined(url, each) for each in written] or [url]
    given = {key: value for key, value in settings.items() if value is not None}
    plan = {"vars": given.pop("vars", {}), "crawl": {**given, "start": starts}}
    return Setup(Recipe.for_code(plan, has_records=has_records).checked())


def _joined(url: str, path: str) -> str:
    """Resolve a start path. A template is joined as text, since a URL parser would escape its braces."""
    return urljoin(url, path) if has_braces(url + path) else absolute(url, path, routes=True) or path


class SiteCrawler:
    """Yields each page of a site once, politely. Further keywords are a recipe's `[crawl]` keys.

    A page counts as done when the next one is asked for. Leaving the loop and entering it again goes on
    from there, and with `state` so does another process. After a complete crawl, the next starts afresh.
    """

    def __init__(
        self,
        url: str,
        start: str | Sequence[str] | None = None,
        state: StrPath | None = None,
        delay: Seconds = 1.0,
        *,
        retry_failed: bool = False,
        **crawl: Unpack[SiteKeywords],
    ) -> None:
        self._setup = site_setup(url, start, {**crawl, "delay": delay}, has_records=False)
        self._path = state
        self._temporary = StateFile(None) if state is None else None
        self._retry_failed = retry_failed
        self._iteration: weakref.ref[_Iteration] | None = None
        self.summary: dict[str, Any] | None = None  # set when a crawl ends

    def __iter__(self) -> "_Iteration":
        self.close()
        iteration = _Iteration(self)
        # The loop holds the only strong reference, so leaving it closes the iteration.
        self._iteration = weakref.ref(iteration)
        return iteration

    def __aiter__(self) -> "_AsyncIteration":
        return _AsyncIteration(iter(self))

    def close(self) -> None:
        """Stop fetching and release the state file. Leaving a loop does this by itself."""
        if iteration := self._iteration and self._iteration():
            iteration.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _open(self) -> StateFile:
        return self._temporary or StateFile(self._path, write=True, create=True)

    def save_state(self, path: StrPath) -> None:
        """Write the progress as JSON. Inside a loop, the current page is not yet done."""
        iteration = self._iteration and self._iteration()
        if iteration and iteration.is_open:
            saved = iteration.handover.between_visits(lambda: dump(self._setup.recipe, iteration.journal))
        else:
            with self._open() as state:
                saved = dump(
                    self._setup.recipe,
                    Journal(state, state.run()) if state.runs() else self._setup.open_run(state)[0],
                )
        write_whole(path, msgspec.json.encode(saved), private=True)

    @classmethod
    def load_state(cls, path: StrPath, **crawl: Unpack[ResumeKeywords]) -> Self:
        """A crawler that goes on from `save_state`. Keywords replace the saved settings."""
        saved = read_saved(Path(path))
        settings: dict[str, Any] = {**saved.crawl, "vars": saved.vars, **crawl}
        retry_failed = settings.pop("retry_failed", False)
        crawler = cls(settings["start"][0], **settings)
        with crawler._open() as state:
            if state.runs():
                raise StateError(f"{state.path} already holds a crawl; load the saved state into a new file")
            journal, _ = crawler._setup.open_run(state)
            restore(saved, journal)
            crawler._setup.add_starts(journal)
            journal.commit()
        crawler._retry_failed = retry_failed
        return crawler


class _Iteration:
    """One loop over a crawler."""

    def __init__(self, crawler: SiteCrawler) -> None:
        self._crawler = crawler
        self._current: Offer | None = None
        self._lock = RLock()
        with ExitStack() as stack:
            state = stack.enter_context(crawler._open())
            self.journal, _ = crawler._setup.open_run(state, retry_failed=crawler._retry_failed)
            crawler._retry_failed = False
            crawler._setup.warn_if_old()
            self._receipts = state.path and stack.enter_context(closing(Receipts(self.journal, state.path)))
            self.handover = Handover(crawler._setup, self.journal)
            stack.callback(self.handover.stop)
            self._stack = stack.pop_all()
        self._finalizer = weakref.finalize(self, self._stack.close)

    @property
    def is_open(self) -> bool:
        return self._finalizer.alive

    def close(self) -> None:
        self.handover.stop()  # first, to wake a thread that waits for a page
        with self._lock:
            self._finalizer()

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Page:
        page = self.step()
        if page is None:
            raise StopIteration
        return page

    def step(self) -> Page | None:
        with self._lock:
            if not self.is_open:
                return None
            try:
                return self._next_page()
            except BaseException:
                self._finalizer.detach()
                with self._stack:  # so that the state file can explain an error of its own
                    raise

    def _settle_receipts(self) -> None:
        self.journal.commit()
        if self._receipts:
            self._receipts.settle()

    def _next_page(self) -> Page | None:
        receipts = self._receipts
        if self._current:
            if receipts:
                receipts.add(_receipt(self._current))
            self.handover.done(self._current)
            self._current = None
            if receipts and receipts.added >= _RECEIPTS_HELD:
                self.handover.between_visits(self._settle_receipts)
        while offer := self.handover.next():
            if not offer.visit.was_read and not (receipts and _receipt(offer) in receipts):
                self._current = offer
                return offer.page
            self.handover.done(offer)
        result = conclude(self._crawler._setup, self.journal, self.handover.ending, lambda _: None)
        self._crawler.summary = result.summary
        self._finalizer()
        warn_of(result.problems)
        return None


def _receipt(offer: Offer) -> str:
    """The line that is logged when a page is done, so that a killed crawl does not yield it again."""
    return f"{offer.visit.url} {offer.visit.variant}".rstrip()


class _AsyncIteration:
    """One `async for` over a crawler. An async generator would clean up only some time after the loop."""

    def __init__(self, iteration: _Iteration) -> None:
        self._iteration = iteration
        weakref.finalize(self, iteration.close)

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> Page:
        try:
            page = await asyncio.to_thread(self._iteration.step)
        except asyncio.CancelledError:
            self._iteration.close()
            raise
        if page is None:
            raise StopAsyncIteration
        return page
