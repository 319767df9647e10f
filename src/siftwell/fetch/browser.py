"""Pages built by JavaScript, rendered in Chromium. Playwright's exceptions stop here."""

import asyncio
import os
import re
import shutil
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote, urlsplit

from siftwell.errors import SiftwellError, import_extra
from siftwell.fetch.browser_cookies import gained_cookies, load_cookies
from siftwell.fetch.browser_steps import Steps
from siftwell.fetch.browser_traffic import Traffic, network_failure
from siftwell.fetch.messages import Failure, Fetcher, Outgoing, Reply
from siftwell.fetch.policy import PRIVATE
from siftwell.recipe.crawl_plan import Browser

if TYPE_CHECKING:
    from playwright import async_api as playwright

OnResponse = Callable[["playwright.Response"], None]

MAX_TABS = 8
CLOSE_SECONDS = 3
RENDERED = "text/html; charset=utf-8"

_PROGRAMS = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome")
# Whatever the flags, Chromium asks its maker about updates and accounts. A proxy that cannot exist stops
# that, while each tab has a route of its own.
_NOWHERE = "nowhere.invalid"
_FLAGS = (
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--disable-gpu",
    "--no-first-run",
    "--no-pings",
    f"--proxy-server={_NOWHERE}",
    f"--host-resolver-rules=MAP {_NOWHERE} ~NOTFOUND",
)
_CRASHED = Failure("the browser crashed", transient=True)


class BrowserFetcher:
    """Each fetch has a fresh profile, so a page depends on its request alone."""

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
        self._chromium: _Chromium | None = None
        self._starting = asyncio.Lock()
        self._tabs = asyncio.Semaphore(MAX_TABS)

    async def fetch(self, request: Outgoing) -> Reply | Failure:
        if not request.render:
            return await self._plain.fetch(request)
        async with self._tabs:
            traffic = Traffic(request, self._in_scope)
            if await traffic.is_forbidden(request.url):
                return Failure(PRIVATE, transient=False)
            chromium = await self._running()
            tab = _Tab(chromium, request, traffic, Steps(self._settings, traffic))
            try:
                async with asyncio.timeout(request.policy.timeout):
                    return await tab.visit(self._on_response)
            except TimeoutError:
                return Failure(f"{tab.steps.unfinished} after {request.policy.timeout:g} s", transient=True)
            except Exception as error:
                # Playwright raises a bare Exception when its own process is gone.
                if not isinstance(error, self._api.Error) and type(error) is not Exception:
                    raise
                return _as_failure(error)
            finally:
                await tab.close()

    async def _running(self) -> "_Chromium":
        async with self._starting:
            if self._chromium and not self._chromium.is_sound:
                await self._stop()
            if self._chromium is None:
                self._chromium = _Chromium()
                await self._chromium.start(self._api, self._settings.executable)
            return self._chromium

    async def close(self) -> None:
        await self._stop()
        await self._plain.close()

    async def _stop(self) -> None:
        chromium, self._chromium = self._chromium, None
        if chromium:
            await chromium.stop()


class _Chromium:
    """One browser process. Every request it makes is paused here and put to the tab that it belongs to."""

    browser: "playwright.Browser"

    def __init__(self) -> None:
        self.is_sound = False
        self.traffic: dict[str, Traffic] = {}  # by the id of a tab's main frame
        self._driver: playwright.Playwright | None = None

    async def start(self, api: Any, wanted: str | None) -> None:
        self._driver = driver = await api.async_playwright().start()
        program = _find_program(wanted, driver.chromium.executable_path)
        is_root = hasattr(os, "geteuid") and os.geteuid() == 0
        try:
            self.browser = await driver.chromium.launch(
                executable_path=program,
                args=_FLAGS,
                chromium_sandbox=not is_root,  # as root it cannot start with one
                handle_sigint=False,
                timeout=60_000,
            )
            # Playwright's own routes never see a redirect's later hops; the protocol beneath them does.
            self._session = await self.browser.new_browser_cdp_session()
            self._session.on("Fetch.requestPaused", self._decide)
            stages = [{"requestStage": "Request"}, {"requestStage": "Response", "resourceType": "Document"}]
            await self._session.send("Fetch.enable", {"patterns": stages})
        except api.Error as error:
            cause = _first_line(error)
            if not is_root and "sandbox" in str(error).lower().replace("--no-sandbox", ""):
                cause = "its sandbox does not work here; install your system's own Chromium package"
            raise SiftwellError(f"cannot start the browser {program}: {cause}") from None
        self.browser.on("disconnected", self._lost)
        self.is_sound = True

    async def _decide(self, paused: dict[str, Any]) -> None:
        with suppress(Exception):  # the tab has closed, or its fetch will time out and say so
            if traffic := self.traffic.get(paused.get("frameId", "")):
                await traffic.decide(self._session, paused)
            else:  # a frame or a pop-up: no part of the page that is kept
                refusal = {"requestId": paused["requestId"], "errorReason": "Aborted"}
                await self._session.send("Fetch.failRequest", refusal)

    async def ping(self) -> None:
        await self._session.send("Browser.getVersion")

    def _lost(self, _: object = None) -> None:
        self.is_sound = False
        for traffic in self.traffic.values():
            traffic.end(_CRASHED)

    async def stop(self) -> None:
        self._lost()
        if self._driver:
            with suppress(Exception):  # stopping Playwright ends its browser, alive or not
                await asyncio.wait_for(self._driver.stop(), CLOSE_SECONDS)


class _Tab:
    def __init__(self, chromium: _Chromium, request: Outgoing, traffic: Traffic, steps: Steps) -> None:
        self.steps = steps
        self._chromium = chromium
        self._request = request
        self._traffic = traffic
        self._context: playwright.BrowserContext | None = None
        self._frame = ""

    async def visit(self, on_response: OnResponse | None) -> Reply | Failure:
        request, traffic = self._request, self._traffic
        headers = {name.lower(): value for name, value in request.headers.items()}
        self._context = context = await self._chromium.browser.new_context(
            user_agent=headers.get("user-agent"),
            proxy=_proxy_settings(request.proxy),
            service_workers="block",
            accept_downloads=False,
        )
        if on_response:
            context.on("response", on_response)
        context.set_default_timeout(0)  # the fetch has one deadline for everything
        loaded = await load_cookies(context, request.url, headers.get("cookie", ""))
        if request.policy.public_only:
            await context.route_web_socket(re.compile(""), traffic.decide_socket)
        page = await context.new_page()
        page.on("crash", lambda _: traffic.end(_CRASHED))
        self._frame = await traffic.watch(await context.new_cdp_session(page))
        self._chromium.traffic[self._frame] = traffic

        rendering = asyncio.create_task(self._render(page))
        try:
            await asyncio.wait([rendering, traffic.outcome], return_when=asyncio.FIRST_COMPLETED)
            outcome = traffic.outcome.result() if traffic.outcome.done() else rendering.result()
        finally:
            rendering.cancel()
            await asyncio.gather(rendering, return_exceptions=True)
        if isinstance(outcome, Reply):
            outcome.set_cookies = await gained_cookies(context, request.url, loaded)
        return outcome

    async def _render(self, page: "playwright.Page") -> Reply | Failure:
        try:
            await page.goto(self._request.url, wait_until="domcontentloaded")
            failure = await self.steps.take(page)
            body = (await page.content()).encode(errors="replace")
        except Exception:
            await asyncio.sleep(0.2)  # the traffic's account of a navigation or crash comes a moment later
            raise
        if failure:
            return failure
        if not page.url.startswith("http"):
            return Failure("a script left the page for one that is not on the web", transient=False)
        if len(body) > self._request.policy.max_body:
            return self._traffic.too_large
        head = self._traffic.head
        return Reply(head.status, RENDERED, body, link=head.link, seconds=head.seconds, headers=head.headers)

    async def close(self) -> None:
        self._chromium.traffic.pop(self._frame, None)
        try:
            if self._context:
                await asyncio.wait_for(self._context.close(), CLOSE_SECONDS)
            else:
                await asyncio.wait_for(self._chromium.ping(), CLOSE_SECONDS)
        except Exception:
            self._chromium.is_sound = False  # dead or hung: the next fetch starts another


def _find_program(wanted: str | None, playwrights_own: str) -> str:
    if wanted:
        if found := shutil.which(Path(wanted).expanduser()):
            return found
        raise SiftwellError(f'crawl.browser.executable: there is no program "{wanted}"')
    if found := next(filter(None, map(shutil.which, (*_PROGRAMS, playwrights_own))), None):
        return found
    raise SiftwellError(
        "[crawl.browser] needs Chromium, and none is on PATH. Install your system's chromium package, "
        'run "playwright install chromium", or name a program in crawl.browser.executable'
    )


def _proxy_settings(proxy: str | None) -> "playwright.ProxySettings":
    if proxy is None:
        return {"server": _NOWHERE, "bypass": "*"}
    parts = urlsplit(proxy)
    settings: playwright.ProxySettings = {"server": f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"}
    if parts.username:
        settings["username"], settings["password"] = unquote(parts.username), unquote(parts.password or "")
    return settings


def _first_line(error: Exception) -> str:
    return str(error).partition("\n")[0]


def _as_failure(error: Exception) -> Failure:
    cause = _first_line(error)
    if code := re.search(r"net::ERR_\w+", cause):
        return network_failure(code[0])
    if re.search("crashed|closed", cause, re.IGNORECASE):
        return _CRASHED
    return Failure(f"the browser failed: {cause}", transient="selector" not in cause)
