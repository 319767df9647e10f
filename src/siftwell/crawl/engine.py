"""The one crawl loop, under recipes, SiteCrawler and WebScraper alike.

Each turn records the attempts that have ended, commits if that is due, and starts the visits whose host is
ready. When nothing is pending, a new round may reopen what failed or looks incomplete.
"""

import asyncio
import math
import time
from collections import deque
from collections.abc import Awaitable, Callable
from typing import NamedTuple

from siftwell.crawl.attempt import Attempt
from siftwell.crawl.attempter import Attempter
from siftwell.crawl.completeness.impostors import Impostors
from siftwell.crawl.completeness.rewalks import Rewalks
from siftwell.crawl.frontier import Frontier, Lane
from siftwell.crawl.kept import KeptReplies, Supply
from siftwell.crawl.politeness.commons import Commons
from siftwell.crawl.politeness.hosts import Hosts
from siftwell.crawl.politeness.pacing import Pace
from siftwell.crawl.progress import Progress
from siftwell.crawl.recorder import Recorder
from siftwell.crawl.refresh import Refresh
from siftwell.crawl.runners import Runners
from siftwell.crawl.session.base import Session
from siftwell.crawl.session.client import Client
from siftwell.crawl.setup import Setup
from siftwell.crawl.visitors import Visitor
from siftwell.recipe.steps import CRAWL, SITEMAP
from siftwell.steps.edges import Links, Way
from siftwell.steps.reading import Shown
from siftwell.store.journal import Journal
from siftwell.store.model import Ending, Kept, Visit
from siftwell.store.stored_run import StoredRun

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
        visitor: Visitor,
        *,
        commons: Commons | None = None,
        pause_after: int | None = None,
        on_progress: Callable[[Progress], None] | None = None,
        offer: Callable[[Attempt], Awaitable[None]] | None = None,
    ) -> None:
        """The visitor fetches and reads. `offer` shows each page to the user's code before it is recorded."""
        self._crawl = crawl = setup.crawl
        self._journal = journal
        self._visitor = visitor
        self._scope = scope = setup.scope(journal)
        self._pause_after = math.inf if pause_after is None else pause_after
        self._on_progress = on_progress
        self.progress = visitor.progress
        self._commons = commons = commons or Commons()
        self._wakeup = asyncio.Event()
        self._frontier = Frontier(journal, self._pace_of, self._wakeup.set)
        self._refresh = Refresh(setup.recipe, journal, visitor.reader) if crawl.refresh else None
        self._kept = KeptReplies(setup, journal, self._refresh)
        signs = self._refresh.signs if self._refresh else None
        self._recorder = Recorder(setup.recipe, scope, journal, self._frontier, self.progress, signs)
        self._client = Client(setup, scope, journal)
        self._hosts = Hosts(
            crawl, self._client, visitor.fetcher, journal, self._frontier, self.progress, commons
        )
        self._session = Session()
        if crawl.login:
            from siftwell.crawl.session.signin import SignIn

            self._session = SignIn(setup, journal, visitor, self._client, self._hosts, self._frontier)
        stored = StoredRun(journal.state, journal.run, setup.recipe)
        self._impostors = Impostors(stored, journal)
        parts = self._client, self._hosts, self._session, self._impostors, self._kept, self._recorder
        self._attempter = Attempter(setup, journal, visitor, *parts, offer)
        self._rewalks = Rewalks(stored, journal, self._recorder.splits, self._probe)
        self._pages_allowed = math.inf if crawl.max_pages is None else crawl.max_pages - journal.fetched()
        self._runners = Runners(self._wakeup.set)
        self._visits = 0
        self._finished: deque[Attempt] = deque()
        self._committed_at = time.monotonic()
        self._committed_count = 0

    async def crawl(self) -> Stop:
        """Go on until nothing is pending or a page limit is reached. Cancel it to stop early."""
        try:
            await self._client.prepare()
            self._take_up()
            while True:
                self._wakeup.clear()
                self.record_finished()
                self._commit_if_due()
                if not self._runners.busy:
                    await self._session.when_quiet(self._has_work)
                    # Nothing may come between the two, or the crawl could end with its session unchecked.
                    if not self._has_work() and not await self._begin_round():
                        break
                self._start_visits()
                if self._runners.busy or self._has_work():
                    await self._rest()
        except asyncio.CancelledError:
            self.record_finished()
            self._journal.commit()
            raise
        else:
            self._journal.commit()
            return self._stop()
        finally:
            await self._runners.close()
            self._frontier.close()
            await self._visitor.close()

    def _stop(self) -> Stop:
        problems = [
            f"{host} was left for later, because {why}. Run the same command again to go on."
            for host, why in self._hosts.closed_hosts.items()
            if self._journal.pending(host, 0, 1)
        ]
        return Stop(self._pages_left() <= 0 or not self._journal.totals()[1], problems)

    def _take_up(self) -> None:
        """Load the pending visits, and count the progress, from the state file."""
        found, pending = self._journal.totals()
        self.progress.found, self.progress.done = found, found - pending
        self._committed_count = self.progress.done
        self._frontier.load()

    def _pace_of(self, host: str) -> Pace:
        # A browser or a remote worker sends its request some unknown time after it is told to.
        from_reply = self._visitor.remote or self._crawl.browser is not None
        wanted = Pace(self._crawl.delay, self._crawl.concurrency, from_reply=from_reply)
        return self._commons.pace(host, wanted)

    def _pages_left(self) -> float:
        return self._pages_allowed - self.progress.fetched - self.progress.replayed

    def _room(self) -> float:
        """How many more visits may start. One that is under way counts against the limits on pages."""
        return (
            min(self._visitor.room, self._pages_left(), self._pause_after - self.progress.fetched)
            - self._visits
        )

    def _has_work(self) -> bool:
        return self._room() > 0 and self._frontier.has_work

    def _may_start(self, room: float) -> bool:
        is_free = room > 0 and self._runners.busy < 2 * self._visitor.room
        return is_free and self._session.admits(self._visits)

    def _start_visits(self) -> None:
        now, most = time.monotonic(), self._visits + self._room()
        for _ in range(_STEPS_AT_A_TIME):
            lane = self._frontier.due(now) if self._may_start(most - self._visits) else None
            if lane is None:
                return
            if not lane.held and (visit := self._frontier.first(lane, now)):
                self._advance(lane, visit, now)
        self._wakeup.set()

    def _advance(self, lane: Lane, visit: Visit, now: float) -> None:
        """Do the next thing for a lane's first visit: wait, end it without a request, or start it."""
        if not self._frontier.claim(visit):
            lane.queue.popleft()
            self._frontier.wake(lane)
            return
        kept, supply = self._kept.find(visit, has_tried=self._recorder.has_tried(visit))
        replay = supply is not Supply.SITE
        if not replay and (ready_at := lane.pace.ready_at()) > now:
            if not self._hosts.is_closed(lane):
                self._frontier.wake(lane, ready_at)
            return
        fault = self._attempter.refusal(visit)
        # A start page's sitemaps are named in robots.txt, so that is wanted even where the page is kept.
        finds_sitemaps = self._crawl.sitemaps is True and visit.step == CRAWL and visit.way is Way.FIRST
        if fault is None and (finds_sitemaps or supply is not Supply.REPLAY):
            robots = self._hosts.robots(visit.url, lane, now)
            if robots is None:
                lane.held = True
                self._runners.start(self._hosts.load_robots, visit.url, lane)
                return
            fault = self._hosts.refusal(robots, visit.url)
            if finds_sitemaps and not robots.unreachable:
                named = (self._scope.normalise(visit.url, url) for url in robots.sitemaps or ["/sitemap.xml"])
                self._recorder.add_links(Links(list(filter(None, named)), SITEMAP, Way.FIRST), visit)
        lane.queue.popleft()
        self._frontier.wake(lane)
        if fault:
            self._recorder.end(visit, Ending(*fault))
        elif kept and replay and kept.ending.body is None and kept.ending.location is None:
            self._recorder.end(visit, kept.ending)  # another visit of the request has failed or found it gone
        else:
            if not replay:
                lane.begin(now)
            self._visits += 1
            self._runners.start(self._attempt, lane, visit, kept, supply)

    async def _attempt(self, lane: Lane, visit: Visit, kept: Kept | None, supply: Supply) -> None:
        self._finished.append(await self._attempter.attempt(lane, visit, kept, supply))

    async def _probe(self, visit: Visit) -> Shown | None:
        return await self._attempter.probe(self._frontier.lane(visit.host), visit)

    def record_finished(self) -> None:
        """Write the attempts that have ended to the state file, or put their visits back in line."""
        if self._runners.error:
            raise self._runners.error
        now = time.monotonic()
        while self._finished:
            attempt = self._finished.popleft()
            self._visits -= 1
            if fault := self._session.after(attempt):
                self._recorder.end(attempt.visit, Ending(*fault))
            elif attempt.lapsed:
                self._frontier.put_back(attempt.visit)
                if log := self._journal.log:
                    log("retry", url=attempt.visit.source, cause="session_lapsed")
            else:
                found = self.progress.found
                self._recorder.record(attempt, now, has_cookies=self._client.has_cookies)
                self._visitor.learn(attempt.job, led_on=self.progress.found > found)
                if self._refresh:
                    self._refresh.review(attempt)
                if attempt.is_page and not attempt.impostor:
                    self._impostors.learn(attempt)

    async def _begin_round(self) -> bool:
        """Once nothing is pending: what failed gets one more attempt, and then listings are looked over.

        The pages that this uncovers are treated like any other, so there may be several rounds.
        """
        if self._refresh and (count := self._refresh.take_back()):
            self._pages_allowed += count
            self._take_up()
            return True
        self._impostors.audit()
        if self._pages_left() <= 0 or self._journal.totals()[1]:
            return False
        if self._journal.begin_last_round(
            failures=self._crawl.retries > 0, has_cookies=self._client.has_cookies
        ):
            self.progress.failed = 0
            self._hosts.forget_outages()
        elif await self._rewalks.begin():
            self._recorder.stored_links.forget()  # a page may be waiting for one of them
        else:
            return False
        self._take_up()
        return True

    def _commit_if_due(self) -> None:
        now = time.monotonic()
        if (
            self.progress.done - self._committed_count >= COMMIT_PAGES
            or now - self._committed_at >= COMMIT_SECONDS
        ):
            self._journal.commit(goes_on=True)
            self._committed_at, self._committed_count = now, self.progress.done
            if self._on_progress:
                self._on_progress(self.progress)

    async def _rest(self) -> None:
        """Sleep until a visit ends, a host's turn comes or a commit is due."""
        if self._wakeup.is_set():
            await asyncio.sleep(0)
            return
        until = self._committed_at + COMMIT_SECONDS
        if self._may_start(self._room()) or not self._runners.busy:
            until = min(until, self._frontier.next_alarm())
        timer = asyncio.get_running_loop().call_later(max(until - time.monotonic(), 0.001), self._wakeup.set)
        try:
            await self._wakeup.wait()
        finally:
            timer.cancel()
