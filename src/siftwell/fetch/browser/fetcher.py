"""Gives each request a tab, and restarts a dead browser. Playwright's exceptions become failures."""

import asyncio
import re
from collections import defaultdict
from collections.abc import Callable

from siftwell.errors import import_extra
from siftwell.fetch.addresses import is_private
from siftwell.fetch.browser.assets import Assets
from siftwell.fetch.browser.gate import Gate
from siftwell.fetch.browser.process import Chromium
from siftwell.fetch.browser.steps import Steps
from siftwell.fetch.browser.tab import CRASHED, OnResponse, Route, Tab
from siftwell.fetch.browser.traffic import Traffic, host_name, network_failure
from siftwell.fetch.messages import Failure, Fetcher, Outgoing, Reply
from siftwell.fetch.policy import PRIVATE
from siftwell.recipe.crawl_plan import Browser

MAX_TABS = 8


class BrowserFetcher:
    def __init__(
        self,
        settings: Browser,
        plain: Fetcher,
        *,
        in_scope: Callable[[str], bool],
        on_response: OnResponse | None = None,
    ) -> None:
        """`plain` sends the requests that are not to be rendered. `on_response` hears all that a tab gets."""
        self._on_response = on_response
        self._plain = plain
        self._api = import_extra("playwright.async_api", "browser")
        self._settings = settings
        self._in_scope = in_scope
        self._chromium: Chromium | None = None
        self._starting = asyncio.Lock()
        self._room = asyncio.Semaphore(MAX_TABS)
        self._tabs: set[Tab] = set()
        self._idle: list[Tab] = []
        self._assets: defaultdict[Route, Assets] = defaultdict(Assets)

    async def fetch(self, request: Outgoing) -> Reply | Failure:
        if not request.render:
            return await self._plain.fetch(request)
        if request.policy.public_only and is_private(host_name(request.url)):
            return Failure(PRIVATE, transient=False)
        async with self._room:
            chromium = await self._running()
            tab = await self._tab_for(request, chromium)
            outcome = await self._visit(chromium, tab, request)
            if isinstance(outcome, Reply) and await tab.wipe(request.url) and tab in self._tabs:
                self._idle.append(tab)
            else:  # after a failure, its cache may hold the cause
                await self._close(tab)
            return outcome

    async def _tab_for(self, request: Outgoing, chromium: Chromium) -> Tab:
        agent = next((text for name, text in request.headers.items() if name.lower() == "user-agent"), None)
        route = Route(agent, request.proxy, request.policy.public_only)
        if fitting := [tab for tab in self._idle if tab.route == route]:
            self._idle.remove(fitting[-1])
            return fitting[-1]
        if self._idle and len(self._tabs) >= MAX_TABS:
            await self._close(self._idle.pop(0))
        self._tabs.add(tab := Tab(chromium, route))
        return tab

    async def _visit(self, chromium: Chromium, tab: Tab, request: Outgoing) -> Reply | Failure:
        traffic, assets = Traffic(request, self._in_scope), self._assets[tab.route]
        gate = Gate(request, traffic, self._in_scope, chromium.session, assets)
        deadline = asyncio.timeout(request.policy.timeout)
        steps = Steps(self._settings, request, traffic, deadline)
        try:
            async with deadline:
                outcome = await tab.visit(request, traffic, gate, steps, self._on_response)
        except TimeoutError:
            outcome = Failure(f"{steps.unfinished} after {request.policy.timeout:g} s", transient=True)
        except Exception as error:
            # Playwright raises a bare Exception when its own process is gone.
            if not isinstance(error, self._api.Error) and type(error) is not Exception:
                raise
            outcome = _as_failure(error)
        finally:
            assets.release(gate)
        if isinstance(outcome, Reply):
            return await self._fetch_again(request, outcome) if gate.needs_plain_fetch else outcome
        return traffic.told_to_wait or tab.gateway.failures.get(host_name(request.url), outcome)

    async def _fetch_again(self, request: Outgoing, head: Reply) -> Reply | Failure:
        """Ask without the browser for a reply of which it read only the head."""
        await asyncio.sleep(request.gap)
        outcome = await self._plain.fetch(request)
        if isinstance(outcome, Reply):
            outcome.set_cookies = head.set_cookies + outcome.set_cookies
        return outcome

    async def _running(self) -> Chromium:
        async with self._starting:
            if self._chromium and not self._chromium.is_sound:
                await self._stop()
            if self._chromium is None:
                self._chromium = Chromium()
                await self._chromium.start(self._api, self._settings.executable)
            return self._chromium

    async def close(self) -> None:
        await self._stop()
        await self._plain.close()

    async def _close(self, tab: Tab) -> None:
        await tab.close()
        self._tabs.discard(tab)

    async def _stop(self) -> None:
        chromium, tabs = self._chromium, self._tabs
        self._chromium, self._tabs, self._idle = None, set(), []
        if chromium:
            await chromium.stop()
        for tab in tabs:
            await tab.gateway.close()


def _as_failure(error: Exception) -> Failure:
    cause = str(error).partition("\n")[0]
    if code := re.search(r"net::ERR_\w+", cause):
        return network_failure(code[0])
    if re.search("crashed|closed", cause, re.IGNORECASE):
        return CRASHED
    return Failure(f"the browser failed: {cause}", transient="selector" not in cause)
