"""One Chromium process. Every request that it makes is paused, and put to the page that it belongs to."""

import asyncio
import os
import shutil
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from siftwell.errors import SiftwellError
from siftwell.fetch.browser.gate import REFUSE, Gate
from siftwell.fetch.browser.traffic import Event

if TYPE_CHECKING:
    from playwright import async_api as playwright

CLOSE_SECONDS = 3

_PROGRAMS = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome")
# Whatever the flags, Chromium asks its maker about updates and accounts. A proxy that cannot exist stops
# that, while each tab has a route of its own.
NOWHERE = "nowhere.invalid"
# Of several such lists Chromium heeds the last, so this one repeats what matters of Playwright's.
_FEATURES_OFF = (
    "AvoidCorsURLLoaderRestartOnRedirect,AvoidUnnecessaryBeforeUnloadCheckSync,HttpsUpgrades,"
    "HttpsFirstBalancedModeAutoEnable,AimEnabled,LensOverlay,MediaRouter,OptimizationHints,PaintHolding,"
    # Ours. These start processes for each profile or change of profile, and a new frame for each page.
    "WebUIOmniboxPopup,WebUIOmniboxAimPopup,SpareRendererForSitePerProcess,RenderDocument"
)
_FLAGS = (
    f"--disable-features={_FEATURES_OFF}",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--disable-gpu",
    "--no-first-run",
    "--no-pings",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    f"--proxy-server={NOWHERE}",
    f"--host-resolver-rules=MAP {NOWHERE} ~NOTFOUND",
)


class Chromium:
    browser: "playwright.Browser"
    session: "playwright.CDPSession"

    def __init__(self) -> None:
        self.is_sound = False
        self.gates: dict[str, Gate] = {}  # by the id of a tab's main frame
        self.on_loss: set[Callable[[], None]] = set()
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
            self.session = await self.browser.new_browser_cdp_session()
            self.session.on("Fetch.requestPaused", self._decide)
            stages = [{"requestStage": "Request"}, {"requestStage": "Response", "resourceType": "Document"}]
            await self.session.send("Fetch.enable", {"patterns": stages})
        except api.Error as error:
            cause = str(error).partition("\n")[0]
            if not is_root and "sandbox" in str(error).lower().replace("--no-sandbox", ""):
                cause = "its sandbox does not work here; install your system's own Chromium package"
            raise SiftwellError(f"cannot start the browser {program}: {cause}") from None
        self.browser.on("disconnected", self._lost)
        self.is_sound = True

    async def _decide(self, paused: Event) -> None:
        with suppress(Exception):  # the tab has closed, or its fetch will time out and say so
            # With no gate it is a frame's or a pop-up's, or its page has been read.
            gate = self.gates.get(paused.get("frameId", ""))
            method, arguments = await gate.decide(paused) if gate else REFUSE
            await self.session.send(method, {"requestId": paused["requestId"], **arguments})

    def _lost(self, _: object = None) -> None:
        self.is_sound = False
        for tell in self.on_loss:
            tell()

    async def stop(self) -> None:
        self._lost()
        if self._driver:
            with suppress(Exception):  # stopping Playwright ends its browser, alive or not
                await asyncio.wait_for(self._driver.stop(), CLOSE_SECONDS)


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
