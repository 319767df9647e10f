"""One page's requests: whether they have all come back, and whether the page is whole without the rest."""

import asyncio
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

from siftwell.fetch.messages import Failure, Outgoing, Reply

Event = dict[str, Any]  # a message of the Chrome DevTools Protocol

SIDE_REQUEST_SECONDS = 5  # a chat widget's or a live feed's request may never end

_ACKNOWLEDGEMENT_BYTES = 512
_BUILD_THE_PAGE = {"Script", "XHR", "Fetch"}


class Unrendered(Exception):
    """The fetch ends with no page."""

    def __init__(self, outcome: Reply | Failure) -> None:
        self.outcome = outcome


@dataclass
class _Pending:
    """A request that may still add to the page."""

    url: str
    since: float
    is_own: bool  # the site's own, not a third party's
    received: int = 0
    no_store: bool = False

    def holds_up_the_page(self, now: float) -> bool:
        # The browser reports no end for a no-store body that the page never reads, such as a beacon's "ok".
        may_be_done = self.no_store and 0 < self.received <= _ACKNOWLEDGEMENT_BYTES
        return (self.is_own and not may_be_done) or now - self.since < SIDE_REQUEST_SECONDS


class Traffic:
    """Follows a page's requests. `outcome` is set if they settle the fetch before it is rendered."""

    def __init__(self, request: Outgoing, in_scope: Callable[[str], bool]) -> None:
        self.outcome: asyncio.Future[Reply | Failure] = asyncio.get_running_loop().create_future()
        self.too_large = Failure(request.policy.too_large, False)
        self.document: str | None = None  # the page's own request
        self.stepping = False  # scrolling or clicking has begun
        self.last_reply = time.monotonic()
        self.told_to_wait: Reply | None = None  # the site's Retry-After to a request of the page
        self.on_end: dict[str, Callable[[bool], None]] = {}  # by request; told whether it came whole
        self._request = request
        self._in_scope = in_scope
        self._site = "." + host_name(request.url).removeprefix("www.")
        self._received = 0
        self._pending: dict[str, _Pending] = {}
        self._failed: dict[str, str] = {}

    def end(self, outcome: Reply | Failure) -> None:
        if not self.outcome.done():
            self.outcome.set_result(outcome)

    def listeners(self) -> dict[str, Callable[[Event], None]]:
        return {
            "Network.requestWillBeSent": self._on_sent,
            "Network.responseReceived": self._on_reply,
            "Network.dataReceived": self._on_data,
            "Network.loadingFinished": self._on_whole,
            "Network.loadingFailed": self._on_failed,
        }

    @property
    def idle_seconds(self) -> float:
        """How long nothing has been on its way that could add to the page."""
        now = time.monotonic()
        if any(pending.holds_up_the_page(now) for pending in self._pending.values()):
            return 0
        return now - self.last_reply

    def check(self) -> None:
        """Raise Unrendered if the site failed to deliver a part, and no later request made that good."""
        for url, why in self._failed.items():
            why = f"the page is incomplete: its request for {urlsplit(url).path} {why}"
            raise Unrendered(Failure(why, transient=True))

    def excuse_earlier_requests(self) -> None:
        """Stop counting on the requests so far, since the page is ready without them."""
        self._failed.clear()
        for pending in self._pending.values():
            pending.is_own = False

    def _on_sent(self, event: Event) -> None:
        url = event["request"]["url"]
        # A worker's script has no loader, and its end is not reported to the page.
        if event.get("type") in _BUILD_THE_PAGE and event.get("loaderId") and url.startswith("http"):
            is_own = f".{host_name(url)}".endswith(self._site) or self._in_scope(url)
            self._pending[event["requestId"]] = _Pending(url, time.monotonic(), is_own)

    def _on_reply(self, event: Event) -> None:
        pending, status = self._pending.get(event["requestId"]), event["response"]["status"]
        if pending is None:
            return
        headers = {name.lower(): value for name, value in event["response"]["headers"].items()}
        if pending.is_own and status in (429, 503) and "retry-after" in headers:
            self.told_to_wait = Reply(429, body=b"", retry_after=headers["retry-after"])
        if status >= 500 or status in (408, 429):
            is_loss = pending.is_own or self.stepping  # more items may come from another host's API
        else:
            is_loss = status in (401, 403) and pending.is_own and self.stepping
        if is_loss:
            self._failed[pending.url] = f"got HTTP {status}"
        else:
            self._failed.pop(pending.url, None)
        if status >= 400 or status == 204 or event["response"].get("mimeType") == "text/event-stream":
            self._on_finished(event)
        else:
            pending.no_store = "no-store" in headers.get("cache-control", "")

    def _on_data(self, event: Event) -> None:
        if pending := self._pending.get(event["requestId"]):
            pending.received += event["dataLength"]
        if event["requestId"] == self.document:
            self._received += event["dataLength"]
            if self._received > self._request.policy.max_body:
                self.end(self.too_large)

    def _on_finished(self, event: Event) -> None:
        if self._pending.pop(event["requestId"], None):
            self.last_reply = time.monotonic()

    def _on_whole(self, event: Event) -> None:
        if tell := self.on_end.pop(event["requestId"], None):
            tell(True)
        self._on_finished(event)

    def _on_failed(self, event: Event) -> None:
        if tell := self.on_end.pop(event["requestId"], None):
            tell(False)
        code = event["errorText"]
        on_purpose = event.get("canceled") or event.get("blockedReason") or event.get("corsErrorStatus")
        if not on_purpose and code != "net::ERR_ABORTED":
            pending = self._pending.get(event["requestId"])
            if event["requestId"] == self.document:
                self.end(network_failure(code))
            elif pending and pending.is_own:
                self._failed[pending.url] = f"failed ({code})"
        self._on_finished(event)


def network_failure(code: str) -> Failure:
    if "CERT" in code:
        return Failure(f"the TLS certificate is not trusted ({code})", transient=False)
    return Failure(f"the browser could not load the page ({code})", transient="UNSAFE" not in code)


def host_name(url: str) -> str:
    return urlsplit(url).hostname or ""
