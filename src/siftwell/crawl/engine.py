"""The one crawl loop, under recipes, SiteCrawler and WebScraper alike."""

import asyncio
import math
import random
import time
from collections import deque
from collections.abc import Awaitable, Callable, Coroutine
from typing import Any, NamedTuple

from siftwell.base.urls import origin_of
from siftwell.crawl.frontier import Frontier, Lane
from siftwell.crawl.politeness.hosts import Manners
from siftwell.crawl.politeness.pacing import Pace
from siftwell.crawl.politeness.robots import Robots
from siftwell.crawl.politeness.traps import Traps
from siftwell.crawl.reader import Reader
from siftwell.crawl.recorder import Progress, Recorder
from siftwell.crawl.session.client import Client
from siftwell.crawl.session.signin import SignIn
from siftwell.crawl.setup import Setup
from siftwell.crawl.visit import Job, Links, Visit
from siftwell.crawl.visitors import Visitor
from siftwell.extraction.wanted import HTML_ONLY
from siftwell.fetch.http import HttpFetcher
from siftwell.fetch.messages import Fetcher, Reply
from siftwell.store.journal import Journal
from siftwell.store.model import (
    ROBOTS_UNREADABLE,
    SET_ASIDE,
    SIGN_OUT_LINK,
    Ending,
    Kept,
    Outcome,
    Role,
    Style,
    Task,
)

COMMIT_PAGES = 64
COMMIT_SECONDS = 0.5
_STEPS_AT_A_TIME = 512  # then the loop turns, so that Ctrl-C is heard amid a million skipped URLs


class Stop(NamedTuple):
    finished: bool  # rather than paused; the recipe's own `max_pages` finishes a run
    problems: list[str]


class Engine:
    def __init__(
        self,
        setup: Setup,
        journal: Journal,
        reader: Reader,
        new_visitor: Callable[[Fetcher, Progress], Visitor],
        *,
        pause_after: int | None = None,
        on_progress: Callable[[Progress], None] | None = None,
        offer: Callable[[Job, Visit], Awaitable[None]] | None = None,
    ) -> None:
        """`offer` shows each page to the user's code; the visit is recorded only once that returns."""
        self._offer = offer
        self._setup = setup
        self._crawl = crawl = setup.crawl
        self._journal = journal
        self._scope = reader.scope
        self._pause_after = math.inf if pause_after is None else pause_after
        self._on_progress = on_progress
        self._frontier = Frontier(journal, self._new_pace)
        watches = crawl.follows_everything and setup.style is Style.RECIPE and crawl.max_barren
        self._traps = Traps(crawl.max_barren) if watches else None
        self._recorder = Recorder(crawl, self._scope, journal, self._frontier, self._traps)
        self.progress = self._recorder.progress
        self._http = HttpFetcher()
        self._visitor = new_visitor(self._page_fetcher(), self.progress)
        self._client = Client(crawl, setup.credentials, self._scope, journal, reads_data=setup.reads_data)
        self._manners = Manners(crawl, self._client, self._http, journal, self._frontier, self.progress)
        self._sign_in: SignIn | None = None
        if crawl.login:
            self._sign_in = SignIn(
                crawl.login,
                setup.credentials,
                setup.first_start,
                self._scope,
                self._client,
                self._manners,
            )
        self._pages_allowed = math.inf if crawl.max_pages is None else crawl.max_pages - journal.fetched()
        self._active: set[asyncio.Task[None]] = set()
        self._visits = 0
        self._finished: deque[Visit] = deque()
        self._error: BaseException | None = None
        self._wakeup = asyncio.Event()
        self._committed_at = time.monotonic()
        self._committed_count = 0

    async def crawl(self) -> Stop:
        """Go on until nothing is pending or a page limit is reached. Cancel it to stop early."""
        try:
            await self._prepare()
            while True:
                self._wakeup.clear()
                self.record_finished()
                if self._sign_in and self._sign_in.needed and not self._active and self._has_work():
                    # Only once all is quiet: a late reply to the old session could undo the new one.
                    await self._sign_in.sign_in()
                self._start_visits()
                if not self._active and not self._has_work() and not self._begin_last_retry():
                    break
                self._commit_if_due()
                await self._rest()
        except asyncio.CancelledError:
            self.record_finished()
            self._journal.commit()
            raise
        else:
            self._journal.commit()
            return self._stop()
        finally:
            for task in self._active:
                task.cancel()
            await asyncio.gather(*self._active, return_exceptions=True)
            await self._visitor.close()
            await self._http.close()

    def _stop(self) -> Stop:
        problems = [
            f"{host} was left for later, because {why}. Run the same command again to go on."
            for host, why in self._manners.closed_hosts.items()
            if self._journal.pending(host, 0, 1)
        ]
        return Stop(self._pages_left() <= 0 or not self._journal.totals()[1], problems)

    async def _prepare(self) -> None:
        found, pending = self._journal.totals()
        self.progress.found, self.progress.done = found, found - pending
        self._committed_count = self.progress.done
        await self._client.prepare(self._setup.first_start, self._journal.start_hosts)
        self._frontier.load()

    def _new_pace(self) -> Pace:
        # A browser or a remote worker sends its request some unknown time after it is told to.
        from_reply = self._visitor.remote or self._crawl.browser is not None
        return Pace(self._crawl.delay, self._crawl.concurrency, from_reply=from_reply)

    def _page_fetcher(self) -> Fetcher:
        if self._crawl.browser is None:
            return self._http
        from siftwell.fetch.browser import BrowserFetcher

        return BrowserFetcher(self._crawl.browser, in_scope=self._scope.has_host)

    def _pages_left(self) -> float:
        return self._pages_allowed - self.progress.fetched - self.progress.replayed

    def _room(self) -> float:
        """How many more visits may start. Each is counted as a page until it proves otherwise."""
        return (
            min(self._visitor.room, self._pages_left(), self._pause_after - self.progress.fetched)
            - self._visits
        )

    def _has_work(self) -> bool:
        return self._room() > 0 and self._frontier.next_alarm() < math.inf

    def _may_start(self) -> bool:
        if self._sign_in and (self._sign_in.needed or (self._sign_in.fresh and self._visits)):
            return False
        return self._room() > 0 and len(self._active) < 2 * self._visitor.room

    def _start_visits(self) -> None:
        now = time.monotonic()
        for _ in range(_STEPS_AT_A_TIME):
            lane = self._frontier.due(now) if self._may_start() else None
            if lane is None:
                return
            if not lane.held and (task := self._frontier.first(lane, now)):
                self._advance(lane, task, now)
        self._wakeup.set()

    def _advance(self, lane: Lane, task: Task, now: float) -> None:
        """Do the next thing for a lane's first URL: wait, refuse it, or start its visit."""
        kept = self._journal.kept(task)
        replay = kept is not None and kept.run >= self._journal.run.reuse_from
        if not replay and (ready_at := lane.pace.ready_at()) > now:
            self._frontier.wake(lane, ready_at)
            return
        ending = self._refusal(task)
        # A start page's sitemaps are named in robots.txt, so that is wanted even where the page is kept.
        finds_sitemaps = self._crawl.sitemaps is True and task.roles & Role.START and task.roles & Role.PAGE
        if ending is None and (finds_sitemaps or not replay):
            robots = self._manners.robots(task.url, lane, now)
            if robots is None:
                lane.held = True
                self._spawn(self._manners.load_robots(task.url, lane))
                return
            ending = self._refusal_by(robots, task)
            if finds_sitemaps and not robots.unreachable:
                named = (self._scope.normalise(task.url, url) for url in robots.sitemaps or ["/sitemap.xml"])
                self._recorder.add(Links(list(filter(None, named)), Role.SITEMAP), task)
        lane.queue.popleft()
        self._frontier.wake(lane)
        if ending:
            self._recorder.end(task, ending)
            return
        if not replay:
            lane.pace.begin(now, random.random())
        self._visits += 1
        self._spawn(self._visit(lane, task, kept, replay))

    def _refusal(self, task: Task) -> Ending | None:
        """Why a URL is not to be asked for, by the crawl's own rules."""
        url, why = task.url, None
        if task.roles & (Role.SITEMAP | Role.NEXT) and not self._scope.has_host(url):
            why = "its host is out of scope; crawl.hosts can add it"
        elif self._sign_in and self._sign_in.is_login_page(url):
            why = "the login page"
        elif not task.roles & (Role.START | Role.SITEMAP):
            why = SIGN_OUT_LINK if url in self._recorder.sign_outs else self._scope.why_skip(url, HTML_ONLY)
            if self._traps and task.roles == Role.PAGE and (shape := self._traps.set_aside(url)):
                why = SET_ASIDE + shape
        return Ending(Outcome.SKIPPED, why) if why else None

    def _refusal_by(self, robots: Robots, task: Task) -> Ending | None:
        if robots.unreachable:
            why = f"{origin_of(task.url)}/{ROBOTS_UNREADABLE} ({robots.unreachable}), which forbids the site"
            return Ending(Outcome.FAILED, why, retry=True)
        if self._crawl.robots and not robots.allows(task.url):
            return Ending(Outcome.SKIPPED, "robots.txt forbids it")
        return None

    async def _visit(self, lane: Lane, task: Task, kept: Kept | None, replay: bool) -> None:
        asked = self._journal.first_asked(task) if task.hops and task.roles & Role.NEXT else task.url
        job = Job(task.url, task.roles, asked, time.time())
        if kept:
            job.known_digest, job.known_since = kept.digest, kept.fetched_at
        if kept and replay:
            visit = Visit(task, self._kept_reply(kept), kept=kept, replayed=True)
        else:
            request = self._client.request_for(task, kept, self._recorder.spellings.get(task.id))
            if self._crawl.browser and task.roles & (Role.SITEMAP | Role.POST):
                reply, reading = await self._http.fetch(request), None
            else:
                reply, reading = await self._visitor.fetch(request, job, lane.pace.gap)
            self._manners.heard(lane, task.url, reply)
            self._wakeup.set()
            if kept and kept.body is not None and isinstance(reply, Reply) and reply.status == 304:
                reply = self._kept_reply(kept, reply)
            visit = Visit(task, reply, reading, kept, had_cookies="Cookie" in request.headers)
        if visit.reading is None and job.take(visit.reply):
            visit.reading = await self._visitor.read(job)
        visit.lapsed = self._sign_in is not None and self._sign_in.has_lapsed(visit)
        if self._offer and visit.is_page:
            await self._offer(job, visit)
        self._finished.append(visit)

    def _kept_reply(self, kept: Kept, confirmation: Reply | None = None) -> Reply:
        body = None if kept.body is None else self._journal.state.body(kept.body)[0]
        link = (confirmation and confirmation.link) or kept.link
        # A meta refresh is kept as its target alone.
        status = 303 if kept.location and kept.status < 300 else kept.status
        return Reply(status, kept.content_type, body, kept.location, kept.etag, kept.last_modified, link=link)

    def record_finished(self) -> None:
        if self._error:
            raise self._error
        now = time.monotonic()
        while self._finished:
            visit = self._finished.popleft()
            self._visits -= 1
            if not (self._sign_in and visit.lapsed):
                self._recorder.record(visit, now, has_cookies=self._client.has_cookies)
            elif self._sign_in.may_try_again(visit):
                self._frontier.put_back(visit.task)
            else:
                self._recorder.end(
                    visit.task, Ending(Outcome.FAILED, "it asks to sign in, even when signed in")
                )
            if self._sign_in and not visit.replayed:
                self._sign_in.fresh = False
            self._commit_if_due(now)

    def _begin_last_retry(self) -> bool:
        """What failed gets one more attempt at the end, when a passing fault may be over.

        The pages that this uncovers are treated like any other, so there may be several rounds.
        """
        if self._pages_left() <= 0 or self._journal.totals()[1]:
            return False
        reopened = self._journal.reopen_for_retry(
            failures=self._crawl.retries > 0, redirects=self._client.has_cookies
        )
        if not reopened:
            return False
        self.progress.done -= reopened
        self.progress.failed = 0
        if self._sign_in:
            self._sign_in.before_last_retry()
        self._manners.forget_outages()
        self._frontier.load()
        return True

    def _commit_if_due(self, now: float | None = None) -> None:
        now = now or time.monotonic()
        if (
            self.progress.done - self._committed_count >= COMMIT_PAGES
            or now - self._committed_at >= COMMIT_SECONDS
        ):
            self._journal.commit()
            self._committed_at, self._committed_count = now, self.progress.done
            if self._on_progress:
                self._on_progress(self.progress)

    async def _rest(self) -> None:
        """Sleep until a visit ends, a host's turn comes or a commit is due."""
        if self._wakeup.is_set():
            await asyncio.sleep(0)
            return
        until = self._committed_at + COMMIT_SECONDS
        if self._may_start() or not self._active:
            until = min(until, self._frontier.next_alarm())
        timer = asyncio.get_running_loop().call_later(max(until - time.monotonic(), 0.001), self._wakeup.set)
        try:
            await self._wakeup.wait()
        finally:
            timer.cancel()

    def _spawn(self, work: Coroutine[Any, Any, None]) -> None:
        task = asyncio.create_task(work)
        self._active.add(task)
        task.add_done_callback(self._on_done)

    def _on_done(self, task: asyncio.Task[None]) -> None:
        self._active.discard(task)
        if not task.cancelled():
            self._error = self._error or task.exception()
        self._wakeup.set()
