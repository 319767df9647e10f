"""Sends requests in their host's turn, and listens to what hosts say: robots.txt, Retry-After, errors."""

import asyncio
import math
import random
import time
from collections.abc import Callable
from itertools import count

from msgspec.structs import replace

from siftwell.base.urls import host_of, origin_of
from siftwell.crawl.attempt import describe, is_transient
from siftwell.crawl.frontier import Frontier, Lane
from siftwell.crawl.politeness import robots
from siftwell.crawl.politeness.commons import Commons
from siftwell.crawl.politeness.pacing import MAX_WAIT, retry_after_seconds, retry_wait
from siftwell.crawl.politeness.robots import Robots
from siftwell.crawl.progress import Progress
from siftwell.crawl.session.client import Client
from siftwell.fetch.messages import Failure, Fetcher, Outgoing, Reply
from siftwell.recipe.crawl_plan import Crawl
from siftwell.steps.outcomes import Cause, Fault
from siftwell.steps.request import REDIRECTS, HttpRequest, next_hop
from siftwell.steps.scope import absolute
from siftwell.store.host_state import HostState
from siftwell.store.journal import Journal

# After so many errors in a row robots.txt is asked for again: if that fails too, the host is down.
_ERRORS_BEFORE_DOUBT = 10
_IMPOSTORS_BEFORE_LEAVING = 50
_ROBOTS_LIFE = 24 * 3600


class Hosts:
    def __init__(
        self,
        crawl: Crawl,
        client: Client,
        fetcher: Fetcher,
        journal: Journal,
        frontier: Frontier,
        progress: Progress,
        commons: Commons,
    ) -> None:
        self._commons = commons
        self._crawl = crawl
        self._client = client
        self._fetcher = fetcher
        self._journal = journal
        self._state = HostState(journal)
        self._frontier = frontier
        self._progress = progress
        self._robots: dict[str, tuple[Robots, float]] = {}
        self._loaded_at: dict[str, float] = {}  # by origin
        self._unread = None if crawl.robots or crawl.sitemaps is True else Robots()
        self.closed_hosts: dict[str, str] = {}
        for host, seconds in self._state.pauses().items():
            self._pause(frontier.lane(host), seconds)

    def robots(self, url: str, lane: Lane, now: float) -> Robots | None:
        """The rules of robots.txt for a URL, or None if `load_robots` must be called first."""
        if lane.pace.errors_in_a_row >= _ERRORS_BEFORE_DOUBT:
            return None
        rules, expires = self._robots.get(origin_of(url), (None, 0.0))
        return rules if now < expires else self._unread

    def refusal(self, rules: Robots, url: str) -> Fault | None:
        if rules.unreachable:
            why = f"{origin_of(url)}/robots.txt cannot be read ({rules.unreachable}), which forbids the site"
            return Fault(Cause.ROBOTS_UNREADABLE, why)
        if self._crawl.robots and not rules.allows(url):
            return Fault(Cause.FORBIDDEN_BY_ROBOTS, "robots.txt forbids it")
        return None

    def forget_outages(self) -> None:
        self._robots = {origin: known for origin, known in self._robots.items() if not known[0].unreachable}

    async def load_robots(self, url: str, lane: Lane) -> None:
        origin = origin_of(url)
        rules = await self._fetch_robots(origin)
        if not self._crawl.robots and lane.pace.errors_in_a_row < _ERRORS_BEFORE_DOUBT:
            rules.unreachable = None
        self._robots[origin] = rules, time.monotonic() + _ROBOTS_LIFE
        lane.pace.errors_in_a_row = 0
        if self._crawl.robots and rules.crawl_delay > MAX_WAIT:
            self._close(lane, f"its robots.txt asks for {rules.crawl_delay:,.0f} s between requests")
        elif self._crawl.robots:
            lane.pace.require(rules.crawl_delay, time.monotonic())
        lane.held = self.is_closed(lane)
        self._frontier.wake(lane)

    async def _fetch_robots(self, origin: str) -> Robots:
        async def fetch() -> Reply | Failure:
            request = HttpRequest(f"{origin}/robots.txt")
            return (await self.errand(request, self._crawl.retries, least_body=8 * robots.MAX_BYTES))[1]

        after = max(self._loaded_at.get(origin, -math.inf), time.monotonic() - _ROBOTS_LIFE)
        reply = await self._commons.robots_reply((origin, self._crawl.proxy), after, fetch)
        self._loaded_at[origin] = time.monotonic()
        if isinstance(reply, Failure) or reply.status >= 500:
            return Robots(unreachable=describe(reply))
        return Robots((reply.status < 300 and reply.body) or b"", user_agent=self._client.user_agent)

    async def errand(
        self,
        request: HttpRequest,
        retries: int,
        *,
        least_body: int = 0,
        cookies: bool = True,
        check: Callable[[HttpRequest], None] = lambda _: None,
        refresh_in: Callable[[str, Reply], str | None] = lambda *_: None,
    ) -> tuple[HttpRequest, Reply | Failure]:
        """Send a request of the crawler's own, which is no page of the run, and follow its redirects.

        `check` sees each request before it goes, and `refresh_in` may find a redirect in a page. Without
        `cookies`, none is sent or taken.
        Gives the last request and its reply, which is still a redirect where they do not end.
        """
        for hops in count():
            check(request)
            outgoing = self._client.for_errand(request, least_body)
            if not cookies:
                outgoing.headers.pop("Cookie", None)
            reply = await self.send(outgoing, 0 if request.body else retries, cookies)
            if isinstance(reply, Failure):
                break
            moved = reply.location if reply.status in REDIRECTS else refresh_in(request.url, reply)
            target = absolute(request.url, moved) if moved else None
            target = target and target.replace("${", "$%7B")  # a site must not call up a secret by its name
            status = 302 if reply.status == 301 else reply.status  # a 301 would post the password again
            if isinstance(onward := next_hop(request, status, target, hops), Fault):
                break
            request = onward
        return request, reply

    async def send(self, request: Outgoing, retries: int, cookies: bool) -> Reply | Failure:
        lane = self._frontier.lane(host_of(request.url))
        attempts = 0
        while True:
            while (wait := lane.pace.ready_at() - time.monotonic()) > 0:
                if self.is_closed(lane):
                    return Failure(self.closed_hosts[lane.host], transient=False)
                await asyncio.sleep(min(wait, 0.05))
            lane.begin(time.monotonic())
            reply = await self._fetcher.fetch(request)
            if not cookies and isinstance(reply, Reply):
                reply = replace(reply, set_cookies=())
            # The query may hold a password, or a code that signs us in.
            self.heard(lane, request, reply, request.url.partition("?")[0], is_retry=attempts > 0)
            attempts += 1
            if not is_transient(reply, request.policy) or attempts > retries:
                return reply
            await asyncio.sleep(retry_wait(attempts, random.random()))

    def heard(
        self, lane: Lane, request: Outgoing, reply: Reply | Failure, url: str, *, is_retry: bool
    ) -> None:
        """End a request's turn, count it, and learn from its reply. `url` is the one to show."""
        pace, effort = lane.pace, self._journal.effort
        lane.end()
        size = reply.size or len(reply.body or b"") if isinstance(reply, Reply) else 0
        effort.requests += 1
        effort.bytes += size
        effort.retries += is_retry
        if log := self._journal.log:
            if isinstance(reply, Reply):
                seconds = round(reply.seconds, 3)
                log(
                    "request",
                    method=request.method,
                    url=url,
                    status=reply.status,
                    bytes=size,
                    seconds=seconds,
                )
            else:
                log("request", method=request.method, url=url, error=reply.why, bytes=0)
        if isinstance(reply, Failure):
            if reply.transient:
                pace.erred(overloaded=True)
            return
        if is_transient(reply, request.policy):
            pace.erred(overloaded=reply.status in (429, 503))
        else:
            pace.answered(reply.seconds)
            self._progress.waiting = None
        if reply.set_cookies:
            self._client.take_cookies(request.url, reply)
        if (
            reply.retry_after
            and reply.status >= 300
            and (seconds := retry_after_seconds(reply.retry_after, time.time()))
        ):
            self._pause(lane, seconds)
            self._keep_pause(lane)

    def judged(self, lane: Lane, *, is_impostor: bool) -> None:
        """A host that blocks the crawl is slowed down for, and in the end left alone."""
        if not is_impostor:
            lane.pace.impostors_in_a_row = 0
            return
        lane.pace.turned_away()
        if lane.pace.impostors_in_a_row >= _IMPOSTORS_BEFORE_LEAVING:
            self._close(lane, f"{_IMPOSTORS_BEFORE_LEAVING} replies in a row were not the pages asked for")

    def is_closed(self, lane: Lane) -> bool:
        """Whether a host is not to be asked again in this call. It may have said so to another crawl."""
        self._keep_pause(lane)
        if lane.pace.refusal and lane.host not in self.closed_hosts:
            self._close(lane, lane.pace.refusal)
        return lane.host in self.closed_hosts

    def _keep_pause(self, lane: Lane) -> None:
        """Each crawl that waits for a host stores the pause, since any of them may be resumed alone."""
        if (until := lane.pace.paused_until) > lane.pause_kept:
            lane.pause_kept = until
            self._state.keep_pause(lane.host, until - time.monotonic())

    def _close(self, lane: Lane, why: str) -> None:
        lane.held = True
        self.closed_hosts[lane.host] = why
        if log := self._journal.log:
            log("leave_host", host=lane.host, note=why)

    def _pause(self, lane: Lane, seconds: float) -> None:
        lane.pace.pause(time.monotonic() + seconds)
        until = time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(time.time() + seconds))
        if seconds > MAX_WAIT:
            lane.pace.refusal = f"it asked, by Retry-After, not to be visited before {until}"
            self._close(lane, lane.pace.refusal)
        else:
            if log := self._journal.log:
                log("pause_host", host=lane.host, seconds=round(seconds, 1))
            self._progress.waiting = f"{lane.host} asked for a pause until {until[11:]}"
