"""Many recipes side by side on one event loop, with one pace for each host.

Each has its own state file, output and verdict, and an error ends only its own run. Opening and delivering
happen in threads, so that a large export does not make the others' requests time out.
"""

import asyncio
import sys
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import nullcontext, suppress
from typing import Any, NamedTuple, TypeVar

from siftwell.base.caches import CRAWLS, share_of
from siftwell.base.terminal import printable
from siftwell.crawl.engine import Stop
from siftwell.crawl.loops import run_to_end
from siftwell.crawl.politeness.commons import Commons
from siftwell.crawl.politeness.pacing import Pace
from siftwell.errors import UNTRUSTED, SiftwellError
from siftwell.export.redaction import Redactor
from siftwell.fetch.http import HttpFetcher
from siftwell.fetch.messages import Failure, Outgoing, Reply
from siftwell.jobs.run import Member, RecipeRun, RunOptions
from siftwell.steps.firsts import written_origins
from siftwell.store.events import Effort
from siftwell.store.state import StateFile
from siftwell.verdict.summary import Summary

T = TypeVar("T")

_MOST_AT_ONCE = 500
_FILES_EACH = 16  # a state file takes four, and the rest are left for connections
_BROWSERS = 2
_THREADS = 4  # they mostly wait for the disk
_CACHE_KIB = 32_000  # SQLite's page cache, shared out among the state files
_MOST_CACHE_KIB_EACH = 16_000
_REDACTOR = Redactor()


class Verdict(NamedTuple):
    """What came of one recipe: a summary, or the error that stopped it."""

    summary: Summary | None = None
    error: SiftwellError | None = None
    is_earlier: bool = False  # it finished in an earlier call, which was stopped before the others did
    effort: Effort | None = None  # what the run had cost when the error stopped it

    @property
    def cost(self) -> Summary | Effort:
        """The run's duration, requests, bytes and retries, however it ended."""
        return self.summary or self.effort or Effort()

    @property
    def why(self) -> str:
        """The error, on one line."""
        return printable(_REDACTOR.text(str(self.error).replace("\n", " ")))

    @property
    def is_paused(self) -> bool:
        """Whether the run stopped at a limit on pages, with no problem."""
        return bool(self.summary and self.summary.ok and not self.summary.finished)

    @property
    def status(self) -> int:
        if self.error:
            return self.error.exit_status
        return 0 if self.summary and self.summary.ok else UNTRUSTED


def run_fleet(members: Sequence[Member], since: float) -> list[Verdict]:
    """Run the recipes, except those that have finished a run since the time `since` and not long ago."""
    return run_to_end(_Fleet(since).run(members))


class _SharedFetcher:
    """The fleet's one fetcher, which a crawl must not close."""

    def __init__(self, fetcher: HttpFetcher) -> None:
        self._fetcher = fetcher

    async def fetch(self, request: Outgoing) -> Reply | Failure:
        return await self._fetcher.fetch(request)

    async def close(self) -> None:
        return


class _Fleet:
    def __init__(self, since: float) -> None:
        self._since = since
        self._commons = Commons()
        self._slots = asyncio.Semaphore(max(1, min(_MOST_AT_ONCE, _most_files() // _FILES_EACH)))
        self._http = HttpFetcher()
        self._browsers = asyncio.Semaphore(_BROWSERS)
        self._opening, self._ending = asyncio.Semaphore(_THREADS), asyncio.Semaphore(_THREADS)
        # Recipes that write to one database take turns.
        self._outputs: defaultdict[object, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def run(self, members: Sequence[Member]) -> list[Verdict]:
        CRAWLS.set(max(1, min(len(members), _MOST_AT_ONCE)))
        for recipe, _ in members:  # before any starts, so that the pace does not depend on which comes first
            crawl = recipe.crawl
            with suppress(SiftwellError):  # the recipe's own run reports it
                for origin in written_origins(crawl.start):
                    self._commons.pace(origin.partition("//")[2], Pace(crawl.delay, crawl.concurrency))
        try:
            async with asyncio.TaskGroup() as group:
                tasks = [group.create_task(self._verdict(member)) for member in members]
        finally:
            await self._http.close()
        return [task.result() for task in tasks]

    async def _verdict(self, member: Member) -> Verdict:
        job = None
        try:
            async with self._browsers if member.recipe.crawl.browser else nullcontext(), self._slots:
                with await _in_thread(self._opening, RecipeRun, *member) as job:
                    return await self._run(job, member.options)
        except SiftwellError as known:
            error = known
        except Exception as fault:  # even a fault of ours costs only the recipe that meets it
            error = SiftwellError(Redactor(member.recipe).text(f"{type(fault).__name__}: {fault}"))
        return Verdict(error=error, effort=job.effort if job else None)

    async def _run(self, job: RecipeRun, options: RunOptions) -> Verdict:
        if earlier := await _in_thread(self._opening, self._open, job, options):
            return Verdict(earlier, is_earlier=True)
        stop = await job.crawl(self._commons)
        async with self._outputs[options.output or options.state]:
            return Verdict(await _in_thread(self._ending, _finish, job, stop))

    def _open(self, job: RecipeRun, options: RunOptions) -> Summary | None:
        """Open a run. If the recipe has finished one already, give that one's summary instead."""
        with suppress(SiftwellError), StateFile(options.state) as state:
            if (run := job.setup.finished_since(state, self._since)) and run.summary and job.is_delivered:
                return Summary.from_json(run.summary)
        state = job.open(_SharedFetcher(self._http))
        state.db.execute(f"PRAGMA cache_size = -{min(share_of(_CACHE_KIB), _MOST_CACHE_KIB_EACH)}")
        return None


def _finish(job: RecipeRun, stop: Stop) -> Summary:
    with job:  # closing a state file waits for the disk too
        return job.finish(stop).account


async def _in_thread(turns: asyncio.Semaphore, work: Callable[..., T], *given: Any) -> T:
    """A thread cannot be stopped, so Ctrl-C waits for it before its state file is closed."""
    async with turns:
        done = asyncio.ensure_future(asyncio.to_thread(work, *given))
        try:
            return await asyncio.shield(done)
        except asyncio.CancelledError:
            await asyncio.gather(done, return_exceptions=True)
            raise


def _most_files() -> int:
    """Raise the limit on open files to what the largest fleet needs, if allowed, and give the limit."""
    wanted = _MOST_AT_ONCE * _FILES_EACH
    if sys.platform == "win32":
        return wanted
    import resource

    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if soft == resource.RLIM_INFINITY or soft >= wanted:
        return wanted
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (wanted if hard < 0 else min(wanted, hard), hard))
    return resource.getrlimit(resource.RLIMIT_NOFILE)[0]
