"""Waiting, clicking and scrolling until a page has shown all that it is going to show."""

import asyncio
import json
import time
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from siftwell.document.rendered import MARK, VOID, join_views
from siftwell.fetch.browser.traffic import Traffic, Unrendered
from siftwell.fetch.browser.views import FEW_TEXTS, Difference, Effect, Views
from siftwell.fetch.messages import Failure, Outgoing
from siftwell.recipe.crawl_plan import Browser

if TYPE_CHECKING:
    from playwright.async_api import CDPSession, Page

POLL_SECONDS = 0.1
IDLE_SECONDS = 0.15  # after the last reply, for the script that uses it
QUIET_SECONDS = 0.4  # without growth, after which a loaded page counts as built
PATIENCE_SECONDS = 1.5  # without growth after a click or scroll, after which there is no more
MAX_VIEWS = 1000

_VIEWS_ROOM = 8  # times max_body, for the views while each still has its own copy of what they share

# By script, so that a cookie banner lying over the button is no obstacle.
_CLICK = """buttons => {
    const button = buttons.find(each =>
        each.checkVisibility({visibilityProperty: true}) && !each.matches(':disabled, [aria-disabled=true]'));
    button?.click();
    return Boolean(button);
}"""
_DROPS_ITEMS = Failure(
    "the page drops what it showed as it scrolls, so no state of it is whole; "
    "follow its links or read its JSON API",
    transient=False,
)


@cache
def _script() -> str:
    return Path(__file__).with_name("page.js").read_text("utf-8")


class PageScript:
    """Calls the functions of page.js in one document."""

    def __init__(self, session: "CDPSession", frame: str) -> None:
        self._session = session
        self._frame = frame
        self._world: int | None = None

    async def call(self, function: str, *arguments: object) -> Any:
        code = f"{function}(...{json.dumps(arguments)})"
        if self._world is None:
            world = await self._session.send("Page.createIsolatedWorld", {"frameId": self._frame})
            self._world, code = world["executionContextId"], _script() + code
        options = {"contextId": self._world, "returnByValue": True, "awaitPromise": True}
        answer = await self._session.send("Runtime.evaluate", {"expression": code, **options})
        if "exceptionDetails" in answer:
            cause = answer["result"].get("description", "").partition("\n")[0]
            raise Unrendered(Failure(f"the rendered page cannot be read ({cause})", transient=False))
        return answer["result"].get("value")


class Steps:
    def __init__(
        self, settings: Browser, request: Outgoing, traffic: Traffic, deadline: asyncio.Timeout
    ) -> None:
        self.unfinished = "the page had not loaded"  # what to say if the time runs out now
        self._settings = settings
        self._request = request
        self._traffic = traffic
        self._deadline = deadline

    async def take(self, page: "Page", script: PageScript) -> str:
        """Bring a loaded page to its final state, and give its HTML. Raises Unrendered if it is not whole."""
        self._script = script
        if selector := self._settings.wait_for:
            self.unfinished = f'nothing matched wait_for ("{selector}")'
            # Playwright also looks into shadow roots, but first sends each page a large script.
            if not await script.call("soonShows", selector):
                await page.locator(selector).first.wait_for(state="attached")
            self._traffic.excuse_earlier_requests()
        self.unfinished = "the page was still loading or growing"
        await self._settle(QUIET_SECONDS)
        html = await self._html()
        if not (self._settings.click or self._settings.scroll):
            return html
        if self._settings.click:  # a click that came before the first view would skip it
            await self._settle(PATIENCE_SECONDS)
        self._traffic.stepping = True
        return join_views(await self._step_through(page, Views(html, await self._html())))

    async def _step_through(self, page: "Page", views: Views) -> list[str]:
        scroll, click = self._settings.scroll, self._settings.click
        scrolls, has_stepped = 0, False
        while True:
            await self._pause(self._traffic.last_reply + self._request.gap - time.monotonic())
            views.take(await self._html(), is_new=False)  # parts of a view may have come late
            clicked = bool(click and await page.locator(click).evaluate_all(_CLICK))
            if not clicked and (scroll is True or scrolls < scroll):
                scrolls += 1
                await self._script.call("scrollDown")
            elif not (clicked or has_stepped):
                return views.kept
            has_stepped = True
            await self._settle(PATIENCE_SECONDS, views)
            html = await self._html()
            change = views.compare(html)
            if change.effect is Effect.NONE or not self._keep(views, html, change, clicked):
                return views.kept

    def _keep(self, views: Views, html: str, change: Difference, clicked: bool) -> bool:
        """Keep what a click or a scroll brought, and tell whether to take another step."""
        is_swap = change.effect is Effect.SWAP
        if is_swap and not clicked and self._settings.scroll:
            if change.lost >= FEW_TEXTS and 2 * change.lost >= change.gained:
                raise Unrendered(_DROPS_ITEMS)
            views.take(html, is_new=False)
            return change.gained > change.lost
        views.take(html, is_new=is_swap)
        if len(views.kept) > MAX_VIEWS:
            raise Unrendered(Failure(f"the button leads to more than {MAX_VIEWS:,} views", transient=False))
        if sum(map(len, views.kept)) > _VIEWS_ROOM * self._request.policy.max_body:
            raise Unrendered(self._traffic.too_large)
        if is_swap:  # a view is a page, with a page's time
            self._deadline.reschedule(asyncio.get_running_loop().time() + self._request.policy.timeout)
        return True

    async def _pause(self, seconds: float) -> None:
        """Wait, and move the deadline by as much, since the wait is not the page's doing."""
        if seconds > 0:
            self._deadline.reschedule((self._deadline.when() or 0) + seconds)
            await asyncio.sleep(seconds)

    async def _settle(self, quiet: float, views: Views | None = None) -> None:
        """Wait until nothing is awaited, and the page has not grown for `quiet` seconds or has new items."""
        size = largest = -1
        while True:
            last, size = size, await self._script.call("size")
            if size > largest:  # against the largest so far, so that a clock or a carousel is not growth
                largest, since = size, time.monotonic()
            if self._traffic.idle_seconds >= IDLE_SECONDS and (
                time.monotonic() - since >= quiet
                or (views and size == last and views.compare(await self._html()).is_sure)
            ):
                return self._traffic.check()
            await asyncio.sleep(POLL_SECONDS)

    async def _html(self) -> str:
        html: str | None = await self._script.call("markup", VOID, self._request.policy.max_body)
        if html is None:
            raise Unrendered(self._traffic.too_large)
        return MARK + html
