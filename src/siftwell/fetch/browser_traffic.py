"""One tab's requests: which may go out, what they carry, and whether they have all come back."""

import asyncio
import re
import time
from base64 import b64decode, b64encode
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from siftwell.fetch.addresses import is_private, resolves_private
from siftwell.fetch.messages import Failure, Outgoing, Reply

if TYPE_CHECKING:
    from playwright.async_api import CDPSession, WebSocketRoute

Event = dict[str, Any]  # a message of the Chrome DevTools Protocol

SIDE_REQUEST_SECONDS = 5  # a chat widget's or a live feed's request may never end

_ACKNOWLEDGEMENT_BYTES = 512
_REDIRECTS = (301, 302, 303, 307, 308)
_TO_THE_WEB = re.compile(r"https?:|(?![\w+.-]+:)", re.IGNORECASE)
_HTML = ("text/html", "application/xhtml+xml")
_NOT_LOADED = {"Image", "Media", "Font", "Prefetch", "Ping", "Manifest", "TextTrack", "CSPViolationReport"}
_BUILD_THE_PAGE = {"Script", "XHR", "Fetch"}
_BROWSERS_OWN = {
    "cookie",
    "user-agent",
    "accept-encoding",
    "connection",
    "if-none-match",
    "if-modified-since",
}
_OF_THE_PAGE_ALONE = {"accept", "content-type"}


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
    """`outcome` is set when the network settles the fetch before the page is rendered."""

    def __init__(self, request: Outgoing, in_scope: Callable[[str], bool]) -> None:
        self.outcome: asyncio.Future[Reply | Failure] = asyncio.get_running_loop().create_future()
        self.head = Reply(200)
        self.too_large = Failure(request.policy.too_large, False)
        self.stepping = False  # scrolling or clicking has begun
        self._request = request
        self._in_scope = in_scope
        self._site = "." + _host(request.url).removeprefix("www.")
        self._private: dict[str, bool] = {}
        self._document: str | None = None  # the page's own request
        self._began = self._last_reply = time.monotonic()
        self._received = 0
        self._pending: dict[str, _Pending] = {}
        self._failed: dict[str, str] = {}

    def end(self, outcome: Reply | Failure) -> None:
        if not self.outcome.done():
            self.outcome.set_result(outcome)

    # What may go out

    async def is_forbidden(self, url: str) -> bool:
        if not self._request.policy.public_only:
            return False
        host = _host(url)
        if host not in self._private:
            # A proxy resolves names itself.
            self._private[host] = is_private(host) if self._request.proxy else await resolves_private(host)
        return self._private[host]

    async def decide(self, session: "CDPSession", paused: Event) -> None:
        """Let a paused request or reply go on, or stop it."""
        if "responseStatusCode" in paused:
            changes = await self._judge_page(session, paused)
        elif "responseErrorReason" in paused:
            changes = {}  # the browser goes on to report the cause
        elif paused["resourceType"] == "Document":
            changes = self._judge_navigation(paused)
        elif _is_decoration(paused) or await self.is_forbidden(paused["request"]["url"]):
            changes = None
        else:
            changes = {"headers": self._headers_for(paused)}
        if changes is None:
            await session.send(
                "Fetch.failRequest", {"requestId": paused["requestId"], "errorReason": "Aborted"}
            )
        else:
            await session.send("Fetch.continueRequest", {"requestId": paused["requestId"], **changes})

    async def decide_socket(self, socket: "WebSocketRoute") -> None:
        if await self.is_forbidden(socket.url):
            await socket.close()
        else:
            socket.connect_to_server()

    def _judge_navigation(self, paused: Event) -> Event | None:
        if self._document is None:
            self._document, self._began = paused.get("networkId", ""), time.monotonic()
            changes: Event = {"headers": self._headers_for(paused)}
            if self._request.body is not None:
                changes |= {
                    "method": self._request.method,
                    "postData": b64encode(self._request.body).decode(),
                }
            return changes
        url = paused["request"]["url"]
        if "redirectedRequestId" in paused:
            self.end(Reply(max(self.head.status, 301), location=url, seconds=self.head.seconds))
        elif paused.get("networkId") == self._document:  # asked again, as after a proxy's 407
            return {"headers": self._headers_for(paused)}
        elif self.stepping:
            why = "clicking or scrolling leads to another page; use crawl.follow for links between pages"
            self.end(Failure(why, transient=False))
        elif paused["request"]["method"] != "GET":
            self.end(Failure("a script submits a form in place of showing the page", transient=False))
        else:
            self.end(Reply(302, location=url, seconds=self.head.seconds))
        return None

    def _headers_for(self, paused: Event) -> list[Event]:
        """Decided anew at each hop, since a redirect may leave the scope."""
        is_page = paused["resourceType"] == "Document"
        ours = {
            name.lower(): value
            for name, value in self._request.headers.items()
            if name.lower() not in _BROWSERS_OWN and (is_page or name.lower() not in _OF_THE_PAGE_ALONE)
        }
        headers = {
            name: value
            for name, value in paused["request"]["headers"].items()
            if ours.get(name.lower()) != value
        }
        if is_page or self._in_scope(paused["request"]["url"]):
            headers = {name: value for name, value in headers.items() if name.lower() not in ours}
            headers |= {name.title(): value for name, value in ours.items()}
        return [{"name": name, "value": value} for name, value in headers.items()]

    async def _judge_page(self, session: "CDPSession", paused: Event) -> Event | None:
        headers = {header["name"].lower(): header["value"] for header in paused.get("responseHeaders", ())}
        self.head = head = Reply(
            paused["responseStatusCode"],
            headers.get("content-type"),
            location=headers.get("location"),
            retry_after=headers.get("retry-after"),
            link=headers.get("link"),
            seconds=time.monotonic() - self._began,
            headers=tuple((name.encode(), value.encode(errors="replace")) for name, value in headers.items()),
        )
        kind = (head.content_type or "").lower()
        is_html = not kind or kind.startswith(_HTML)
        if head.status in _REDIRECTS and head.location and _TO_THE_WEB.match(head.location):
            return {}  # stopped at the next hop: the protocol garbles a header's bytes, but not that URL
        if not self._request.policy.is_page(head.status) or head.status in (204, 205):
            head.body = b""
        elif is_html and not headers.get("content-disposition", "").lower().startswith("attachment"):
            return {}
        elif is_html or self._request.policy.takes(head.status, kind):
            self.end(await self._unrendered(session, paused, headers))
        self.end(head)
        return None

    async def _unrendered(
        self, session: "CDPSession", paused: Event, headers: dict[str, str]
    ) -> Reply | Failure:
        """JSON and the like are wanted as they were sent, not as the browser would show them."""
        taken = await session.send("Fetch.takeResponseBodyAsStream", {"requestId": paused["requestId"]})
        body = bytearray()
        while len(body) <= self._request.policy.max_body:
            piece = await session.send("IO.read", {"handle": taken["stream"], "size": 1 << 20})
            body += b64decode(piece["data"]) if piece.get("base64Encoded") else piece["data"].encode()
            if piece["eof"]:
                promised = headers.get("content-length", "")
                if "content-encoding" not in headers and promised.isdecimal() and len(body) < int(promised):
                    return Failure("the body was cut short", transient=True)
                break
        self.head.body = bytes(body)
        return self.head if len(body) <= self._request.policy.max_body else self.too_large

    # What has come back

    async def watch(self, session: "CDPSession") -> str:
        """Follow a tab's requests, and give the id of its main frame."""
        session.on("Network.requestWillBeSent", self._on_sent)
        session.on("Network.responseReceived", self._on_reply)
        session.on("Network.dataReceived", self._on_data)
        session.on("Network.loadingFinished", self._on_finished)
        session.on("Network.loadingFailed", self._on_failed)
        await session.send("Network.enable", {"maxTotalBufferSize": 0, "maxResourceBufferSize": 0})
        return str((await session.send("Page.getFrameTree"))["frameTree"]["frame"]["id"])

    @property
    def idle_seconds(self) -> float:
        """How long nothing has been on its way that could add to the page."""
        now = time.monotonic()
        if any(pending.holds_up_the_page(now) for pending in self._pending.values()):
            return 0
        return now - self._last_reply

    @property
    def failure(self) -> Failure | None:
        """A part of the page that the site failed to deliver, and that no later request made good."""
        for url, why in self._failed.items():
            return Failure(f"the page is incomplete: its request for {urlsplit(url).path} {why}", True)
        return None

    def excuse_earlier_requests(self) -> None:
        """The page has shown that it is ready without them."""
        self._failed.clear()
        for pending in self._pending.values():
            pending.is_own = False

    def _on_sent(self, event: Event) -> None:
        url = event["request"]["url"]
        # A worker's script has no loader, and its end is not reported to the page.
        if event.get("type") in _BUILD_THE_PAGE and event.get("loaderId") and url.startswith("http"):
            is_own = f".{_host(url)}".endswith(self._site) or self._in_scope(url)
            self._pending[event["requestId"]] = _Pending(url, time.monotonic(), is_own)

    def _on_reply(self, event: Event) -> None:
        pending, status = self._pending.get(event["requestId"]), event["response"]["status"]
        if pending is None:
            return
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
            headers = {name.lower(): value for name, value in event["response"]["headers"].items()}
            pending.no_store = "no-store" in headers.get("cache-control", "")

    def _on_data(self, event: Event) -> None:
        if pending := self._pending.get(event["requestId"]):
            pending.received += event["dataLength"]
        if event["requestId"] == self._document:
            self._received += event["dataLength"]
            if self._received > self._request.policy.max_body:
                self.end(self.too_large)

    def _on_finished(self, event: Event) -> None:
        if self._pending.pop(event["requestId"], None):
            self._last_reply = time.monotonic()

    def _on_failed(self, event: Event) -> None:
        code = event["errorText"]
        on_purpose = event.get("canceled") or event.get("blockedReason") or event.get("corsErrorStatus")
        if not on_purpose and code != "net::ERR_ABORTED":
            pending = self._pending.get(event["requestId"])
            if event["requestId"] == self._document:
                self.end(network_failure(code))
            elif pending and pending.is_own:
                self._failed[pending.url] = f"failed ({code})"
        self._on_finished(event)


def network_failure(code: str) -> Failure:
    if "CERT" in code:
        return Failure(f"the TLS certificate is not trusted ({code})", transient=False)
    return Failure(f"the browser could not load the page ({code})", transient="UNSAFE" not in code)


def _is_decoration(paused: Event) -> bool:
    is_icon = paused["request"]["headers"].get("Accept", "").startswith("image/")
    return paused["resourceType"] in _NOT_LOADED or (paused["resourceType"] == "Other" and is_icon)


def _host(url: str) -> str:
    return urlsplit(url).hostname or ""
