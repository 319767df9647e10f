"""A tab that shows one page after another, each as if it were the first.

A new profile costs several pages' worth of CPU, so a tab keeps its own, with its connections and its cache.
All else that a page could leave for the next is wiped. No two tabs share a profile, since pages that are open
together would then see each other's cookies and storage.
"""

import asyncio
import re
from collections.abc import Callable
from contextlib import ExitStack
from typing import TYPE_CHECKING, NamedTuple
from urllib.parse import unquote, urlsplit

from msgspec.structs import replace

from siftwell.base.urls import origin_of
from siftwell.fetch.addresses import is_private
from siftwell.fetch.browser.cookies import gained_cookies, load_cookies
from siftwell.fetch.browser.gate import Gate
from siftwell.fetch.browser.gateway import Gateway
from siftwell.fetch.browser.process import CLOSE_SECONDS, NOWHERE, Chromium
from siftwell.fetch.browser.steps import PageScript, Steps
from siftwell.fetch.browser.traffic import Traffic, Unrendered, host_name
from siftwell.fetch.messages import Failure, Outgoing, Reply, refresh_header

if TYPE_CHECKING:
    from playwright import async_api as playwright

OnResponse = Callable[["playwright.Response"], None]

MAX_PAGES = 500  # of one tab, since Playwright keeps a note of every request until its tab closes
RENDERED = "text/html; charset=utf-8"
CRASHED = Failure("the browser crashed", transient=True)

_STORAGE = "local_storage,indexeddb,cache_storage,file_systems,service_workers,storage_buckets"
_AS_NEW = "if (self === top) try { name = ''; sessionStorage.clear(); localStorage.clear() } catch {}"


class Route(NamedTuple):
    """The settings that are fixed when a profile is made. A tab serves only requests with the same."""

    user_agent: str | None
    proxy: str | None
    public_only: bool


class Tab:
    def __init__(self, chromium: Chromium, route: Route) -> None:
        self.route = route
        self.gateway = Gateway()
        self._chromium = chromium
        self._context: playwright.BrowserContext | None = None
        self._shown: set[str] = set()
        self._pages = 0

    async def _open(self, on_response: OnResponse | None) -> "playwright.BrowserContext":
        user_agent, proxy, public_only = self.route
        self._context = context = await self._chromium.browser.new_context(
            user_agent=user_agent,
            proxy=_proxy_settings(await self.gateway.open() if public_only and not proxy else proxy),
            service_workers="block",
            accept_downloads=False,
        )
        context.set_default_timeout(0)  # the fetch has one deadline for everything
        if on_response:
            context.on("response", on_response)
        if public_only and proxy:
            await context.route_web_socket(lambda url: is_private(host_name(url)), lambda ws: ws.close())
        await context.add_init_script(_AS_NEW)
        self._page = await context.new_page()
        self._session = await context.new_cdp_session(self._page)
        await self._session.send("Network.enable", {"maxTotalBufferSize": 0, "maxResourceBufferSize": 0})
        self._frame: str = (await self._session.send("Page.getFrameTree"))["frameTree"]["frame"]["id"]
        return context

    async def visit(
        self, request: Outgoing, traffic: Traffic, gate: Gate, steps: Steps, on_response: OnResponse | None
    ) -> Reply | Failure:
        context = self._context or await self._open(on_response)
        if request.url in self._shown:  # a retry must reach the site, and not the cache
            await self._session.send("Network.clearBrowserCache")
        self._shown.add(request.url)
        self._pages += 1
        loaded = await load_cookies(context, request)

        def crashed(_: object = None) -> None:
            traffic.end(CRASHED)

        with ExitStack() as undo:
            for event, listener in traffic.listeners().items():
                self._session.on(event, listener)
                undo.callback(self._session.remove_listener, event, listener)
            self._page.on("crash", crashed)
            undo.callback(self._page.remove_listener, "crash", crashed)
            self._chromium.on_loss.add(crashed)
            undo.callback(self._chromium.on_loss.remove, crashed)
            self._chromium.gates[self._frame] = gate
            undo.callback(self._chromium.gates.pop, self._frame)

            rendering = asyncio.create_task(self._render(request, traffic, gate, steps))
            try:
                await asyncio.wait([rendering, traffic.outcome], return_when=asyncio.FIRST_COMPLETED)
                outcome = traffic.outcome.result() if traffic.outcome.done() else rendering.result()
            finally:
                rendering.cancel()
                await asyncio.gather(rendering, return_exceptions=True)
        if isinstance(outcome, Reply):
            outcome.set_cookies = await gained_cookies(context, request.url, loaded)
        return outcome

    async def _render(self, request: Outgoing, traffic: Traffic, gate: Gate, steps: Steps) -> Reply | Failure:
        try:
            await self._page.goto(request.url, wait_until="domcontentloaded")
            body = (await steps.take(self._page, PageScript(self._session, self._frame))).encode()
        except Unrendered as stop:
            return stop.outcome
        except Exception:
            await asyncio.sleep(0.2)  # the traffic's account of a navigation or crash comes a moment later
            raise
        if not self._page.url.startswith("http"):
            return Failure("a script left the page for one that is not on the web", transient=False)
        if len(body) > request.policy.max_body:
            return traffic.too_large
        head = gate.head
        reply = Reply(head.status, RENDERED, body, link=head.link, seconds=head.seconds)
        return replace(reply, header_lines=head.header_lines, refresh=refresh_header(head.headers))

    async def wipe(self, url: str) -> bool:
        """Leave the page at this URL, and say whether the tab is fit for another."""
        if self._context is None or self._pages >= MAX_PAGES or len(self._context.pages) > 1:
            return False
        try:
            async with asyncio.timeout(CLOSE_SECONDS):
                # First, since a page may write as it goes. It also makes the next hash route a new document.
                await self._page.goto("about:blank", wait_until="commit")
                storage = {"origin": origin_of(url), "storageTypes": _STORAGE}
                await self._session.send("Storage.clearDataForOrigin", storage)
                await self._session.send("Network.clearBrowserCookies")
        except Exception:
            return False
        self.gateway.failures.clear()
        return True

    async def close(self) -> None:
        try:
            async with asyncio.timeout(CLOSE_SECONDS):
                if self._context:
                    await self._context.close()
                else:  # it never opened, so see whether the browser answers at all
                    await self._chromium.session.send("Browser.getVersion")
        except Exception:
            self._chromium.is_sound = False  # dead or hung: the next fetch starts another
        finally:
            await self.gateway.close()


def _proxy_settings(proxy: str | None) -> "playwright.ProxySettings":
    if proxy is None:
        return {"server": NOWHERE, "bypass": "*"}
    parts = urlsplit(proxy)
    scheme = re.sub(r"(socks\d)[ah]", r"\1", parts.scheme)
    settings: playwright.ProxySettings = {"server": f"{scheme}://{parts.netloc.rpartition('@')[2]}"}
    if parts.username:
        settings["username"], settings["password"] = unquote(parts.username), unquote(parts.password or "")
    return settings
