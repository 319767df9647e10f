"""Waiting, clicking and scrolling until a page has all that it is going to have."""

import asyncio
import time
from typing import TYPE_CHECKING

from siftwell.fetch.browser_traffic import Traffic
from siftwell.fetch.messages import Failure
from siftwell.recipe.crawl_plan import Browser

if TYPE_CHECKING:
    from playwright.async_api import Page

POLL_SECONDS = 0.05
IDLE_SECONDS = 0.15  # after the last reply, for the script that uses it
QUIET_SECONDS = 0.4  # without growth, after which a loaded page counts as built
PATIENCE_SECONDS = 1.5  # without growth after a click or scroll, after which there is no more
FEW_TEXTS = 5  # a counter or a "Loading" may come and go

_SIZE = (
    "() => document.body ? document.body.textContent.length + document.body.querySelectorAll('*').length : 0"
)

# By script, so that a cookie banner lying over the button is no obstacle.
_CLICK = """buttons => {
    const button = buttons.find(each =>
        each.checkVisibility({visibilityProperty: true}) && !each.matches(':disabled, [aria-disabled=true]'));
    button?.click();
    return Boolean(button);
}"""

# A screen at a time, so that a trigger above a tall footer comes into view. Some lists scroll in a pane.
_SCROLL = """async () => {
    const isPane = each => each.scrollHeight > each.clientHeight + 1 && each.clientHeight > innerHeight / 4
        && each.clientWidth > innerWidth / 3 && /auto|scroll/.test(getComputedStyle(each).overflowY);
    for (const pane of [document.scrollingElement, ...[...document.querySelectorAll('*')].filter(isPane)]) {
        const screen = Math.min(pane.clientHeight, innerHeight), end = pane.scrollHeight;
        for (let top = Math.max(0, pane.scrollTop - 3 * screen); top < end; top += screen) {
            pane.scrollTo({top, behavior: 'instant'});
            await new Promise(done => requestAnimationFrame(() => setTimeout(done)));
        }
    }
    dispatchEvent(new Event('scroll'));
}"""

_TEXTS = """() => {
    const texts = [], walker = document.createTreeWalker(document.body ?? document, NodeFilter.SHOW_TEXT);
    while (walker.nextNode()) {
        const text = walker.currentNode.data.trim();
        if (text) texts.push([walker.currentNode.parentNode, text]);
    }
    return texts;
}"""

# A text that changed within its element, as a countdown does, is neither.
_LOST_AND_GAINED = f"""before => {{
    const onlyIn = (one, other) => {{
        const elements = new Set(other.map(([element]) => element));
        const texts = new Set(other.map(([, text]) => text));
        const only = one.filter(([element, text]) => !elements.has(element) && !texts.has(text));
        return new Set(only.map(([, text]) => text)).size;
    }};
    const now = ({_TEXTS})();
    return [onlyIn(before, now), onlyIn(now, before)];
}}"""


class Steps:
    def __init__(self, settings: Browser, traffic: Traffic) -> None:
        self.unfinished = "the page had not loaded"  # what to say if the time runs out now
        self._settings = settings
        self._traffic = traffic
        self._largest = 0

    async def take(self, page: "Page") -> Failure | None:
        """Bring a loaded page to its final state, or say why it is not whole."""
        if selector := self._settings.wait_for:
            self.unfinished = f'nothing matched wait_for ("{selector}")'
            await page.locator(selector).first.wait_for(state="attached")
            self._traffic.excuse_earlier_requests()
        self.unfinished = "the page was still loading or growing"
        await self._settle(page, QUIET_SECONDS)
        if self._settings.click or self._settings.scroll:
            self._traffic.stepping = True
            if failure := await self._load_more(page):
                return failure
        return self._traffic.failure

    async def _load_more(self, page: "Page") -> Failure | None:
        scroll, click = self._settings.scroll, self._settings.click
        scrolls = 0
        while True:
            before = await page.evaluate_handle(_TEXTS)
            clicked = bool(click and await page.locator(click).evaluate_all(_CLICK))
            if not clicked and (scroll is True or scrolls < scroll):
                scrolls += 1
                await page.evaluate(_SCROLL)
            grew = await self._settle(page, PATIENCE_SECONDS, until_growth=True)
            lost, gained = await before.evaluate(_LOST_AND_GAINED)
            await before.dispose()
            if lost >= FEW_TEXTS and 2 * lost >= gained:
                return Failure(
                    "the page drops what it showed as it shows more, so no state of it is whole; "
                    "follow its links or read its JSON API",
                    transient=False,
                )
            if not grew and gained < FEW_TEXTS:
                return None

    async def _settle(self, page: "Page", quiet: float, *, until_growth: bool = False) -> bool:
        """Wait until the page has not grown for `quiet` seconds and awaits nothing. Say whether it grew."""
        grew, since = False, time.monotonic()
        while True:
            # Measured against the largest size so far, so that a clock or a carousel is not growth.
            if (size := await page.evaluate(_SIZE)) > self._largest:
                self._largest, grew, since = size, True, time.monotonic()
                quiet = IDLE_SECONDS if until_growth else quiet
            if time.monotonic() - since >= quiet and self._traffic.idle_seconds >= IDLE_SECONDS:
                return grew
            await asyncio.sleep(POLL_SECONDS)
