"""One page rendered in the browser, with the JSON that its scripts fetched."""

import asyncio
import json
from contextlib import suppress
from datetime import UTC, datetime
from typing import TYPE_CHECKING
from urllib.parse import parse_qsl, urlsplit

from siftwell.base.urls import host_of
from siftwell.crawl.loops import run_to_end
from siftwell.crawl.session.client import USER_AGENT
from siftwell.errors import SiftwellError
from siftwell.extraction.results import SavedPage
from siftwell.fetch.addresses import resolves_private
from siftwell.fetch.browser import BrowserFetcher
from siftwell.fetch.http import HttpFetcher
from siftwell.fetch.messages import Failure, Outgoing
from siftwell.fetch.policy import Policy
from siftwell.inference.apis import ApiCall
from siftwell.inference.samples import Sample
from siftwell.recipe.crawl_plan import Browser, Crawl, Post

if TYPE_CHECKING:
    from playwright.async_api import Response

_MOST_CALLS = 50
_SHORTEST_SECRET = 8  # characters; a shorter cookie is a setting


def watch(page: SavedPage) -> tuple[SavedPage, list[ApiCall], set[str]]:
    """The page as rendered, the calls that gave JSON, and the values of its cookies."""
    return run_to_end(_watch(page.url or page.source))


async def _watch(url: str) -> tuple[SavedPage, list[ApiCall], set[str]]:
    defaults = Crawl()
    policy = Policy(
        defaults.timeout, defaults.max_body, not await resolves_private(urlsplit(url).hostname or "")
    )
    readings: list[asyncio.Task[ApiCall | None]] = []

    def note(response: "Response") -> None:
        request = response.request
        is_data = request.resource_type in ("xhr", "fetch") and request.method in ("GET", "POST")
        if is_data and response.ok and len(readings) < _MOST_CALLS:
            readings.append(asyncio.ensure_future(_call_of(response)))

    fetcher = BrowserFetcher(
        Browser(), HttpFetcher(), in_scope=lambda other: host_of(other) == host_of(url), on_response=note
    )
    try:
        reply = await fetcher.fetch(Outgoing(url, {"User-Agent": USER_AGENT}, policy, render=True))
        calls = await asyncio.gather(*readings)
    finally:
        await fetcher.close()
    if isinstance(reply, Failure):
        raise SiftwellError(f"cannot render {url}: {reply.why}")
    if not reply.body:
        why = f"it leads to {reply.location}" if reply.location else f"HTTP {reply.status}"
        raise SiftwellError(f"cannot render {url}: {why}")
    cookies = (cookie.partition(";")[0].partition("=")[2] for cookie in reply.set_cookies)
    rendered = SavedPage(url, reply.body, url, content_type=reply.content_type, fetched_at=datetime.now(UTC))
    return rendered, list(filter(None, calls)), {value for value in cookies if len(value) >= _SHORTEST_SECRET}


async def _call_of(response: "Response") -> ApiCall | None:
    with suppress(Exception):  # the tab has closed, or the body is of a kind that a recipe cannot send
        request, post = response.request, None
        if request.method == "POST":
            is_form = "urlencoded" in request.headers.get("content-type", "")
            body = request.post_data or ""
            post = (
                Post(form=dict(parse_qsl(body, keep_blank_values=True)))
                if is_form
                else Post(json=json.loads(body))
            )
        reply = Sample(SavedPage(response.url, await response.body(), response.url))
        return None if reply.is_markup else ApiCall(response.url, post, reply)
    return None
