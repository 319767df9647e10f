"""Which requests of a page go out, and what they carry. Chromium pauses each, and it is decided here."""

import re
import time
from base64 import b64decode, b64encode
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from siftwell.base.urls import host_of
from siftwell.fetch.addresses import is_private
from siftwell.fetch.browser.assets import Assets, lifetime
from siftwell.fetch.browser.traffic import Event, Traffic, host_name
from siftwell.fetch.messages import CUT_SHORT, Failure, Outgoing, Reply

if TYPE_CHECKING:
    from playwright.async_api import CDPSession

Verdict = tuple[str, Event]  # a method of the protocol, and its arguments

REFUSE: Verdict = "Fetch.failRequest", {"errorReason": "Aborted"}
_GO_ON: Verdict = "Fetch.continueRequest", {}

_REDIRECTS = (301, 302, 303, 307, 308)
_TO_THE_WEB = re.compile(r"https?:|(?![\w+.-]+:)", re.IGNORECASE)
_HTML = ("text/html", "application/xhtml+xml")
_MARKS_ITS_END = re.compile(r"[^;]*[/+](?:json|xml|pdf)\s*(?:;|$)")  # its parser refuses a cut one
_NOT_LOADED = {"Image", "Media", "Font", "Prefetch", "Ping", "Manifest", "TextTrack", "CSPViolationReport"}
_PREFETCH_HEADERS = {"purpose", "sec-purpose", "next-router-prefetch", "x-middleware-prefetch"}
_BROWSERS_OWN = {
    "cookie",
    "user-agent",
    "accept-encoding",
    "connection",
    "if-none-match",
    "if-modified-since",
}
_WHOLE_REFERRER_POLICIES = ("unsafe-url", "no-referrer-when-downgrade")
_OF_THE_PAGE_ALONE = {"accept", "content-type"}


class Gate:
    def __init__(
        self,
        request: Outgoing,
        traffic: Traffic,
        in_scope: Callable[[str], bool],
        session: "CDPSession",
        assets: Assets,
    ) -> None:
        self.head = Reply(200)  # the status and headers of the page's own reply
        self.needs_plain_fetch = False  # its body is wanted, and the browser could not tell if it is whole
        self._request = request
        self._traffic = traffic
        self._in_scope = in_scope
        self._session = session
        self._assets = assets
        self._began = time.monotonic()

    async def decide(self, paused: Event) -> Verdict:
        is_page, url = paused["resourceType"] == "Document", paused["request"]["url"]
        if "responseStatusCode" in paused or "responseErrorReason" in paused:
            if not is_page:
                return await self._share(paused)
            return await self._judge_page(paused) if "responseStatusCode" in paused else _GO_ON
        if is_page:
            return self._judge_navigation(paused)
        if _is_needless(paused) or (self._request.policy.public_only and is_private(host_name(url))):
            return REFUSE
        if paused["resourceType"] not in ("Script", "Stylesheet"):
            return self._send(paused)
        if asset := await self._assets.get(_asset_key(paused), self):
            reply = {"responseCode": 200, "responseHeaders": asset.headers, "body": asset.base64}
            return "Fetch.fulfillRequest", reply
        return self._send(paused, interceptResponse=True)

    async def _share(self, paused: Event) -> Verdict:
        """Keep a script or style sheet for other tabs, if it may be cached and arrives whole."""
        headers, key = _headers_of(paused), _asset_key(paused)
        if paused.get("responseStatusCode") != 200 or lifetime(headers) <= 0 or "networkId" not in paused:
            self._assets.release(self, key)
            return _GO_ON
        body = None

        def ended(is_whole: bool) -> None:  # the protocol hands over a body that was cut short, too
            if is_whole and body is not None:
                self._assets.put(key, headers, body)
            self._assets.release(self, key)

        self._traffic.on_end[paused["networkId"]] = ended
        with suppress(Exception):  # the page hears of it as it would have
            got = await self._session.send("Fetch.getResponseBody", {"requestId": paused["requestId"]})
            body = got["body"] if got["base64Encoded"] else None
        return _GO_ON

    def _judge_navigation(self, paused: Event) -> Verdict:
        """Let the page's own request out. Any later navigation ends the fetch, most as a redirect."""
        traffic, request = self._traffic, self._request
        if traffic.document is None:
            traffic.document, self._began = paused.get("networkId", ""), time.monotonic()
            if request.body is None:
                return self._send(paused)
            return self._send(paused, method=request.method, postData=b64encode(request.body).decode())
        url = paused["request"]["url"] + paused["request"].get("urlFragment", "")
        if "redirectedRequestId" in paused:
            traffic.end(Reply(max(self.head.status, 301), location=url, seconds=self.head.seconds))
        elif paused.get("networkId") == traffic.document:  # asked again, as after a proxy's 407
            return self._send(paused)
        elif traffic.stepping:
            why = "clicking or scrolling leads to another page; use crawl.follow for links between pages"
            traffic.end(Failure(why, transient=False))
        elif paused["request"]["method"] != "GET":
            traffic.end(Failure("a script submits a form in place of showing the page", transient=False))
        else:
            traffic.end(Reply(302, location=url, seconds=self.head.seconds))
        return REFUSE

    def _send(self, paused: Event, **changes: object) -> Verdict:
        """Let a request out. Its headers are decided at each hop, since a redirect may leave the scope."""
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
        url = paused["request"]["url"]
        if self._request.host_only_headers and host_of(url) != host_of(self._request.url):
            ours = {name: text for name, text in ours.items() if name not in self._request.host_only_headers}
        if is_page or self._in_scope(url):
            headers = {name: value for name, value in headers.items() if name.lower() not in ours}
            headers |= {name.title(): value for name, value in ours.items()}
        # A page may ask to tell other hosts its whole URL, key and all. A redirect's Referer cannot be
        # changed, so it is cut on the way to the site too.
        tells_whole_url = paused["request"].get("referrerPolicy") in _WHOLE_REFERRER_POLICIES
        if tells_whole_url and (referrer := headers.get("Referer")):
            headers["Referer"] = "{}://{}/".format(*urlsplit(referrer))
        listed = [{"name": name, "value": value} for name, value in headers.items()]
        return _GO_ON[0], {"headers": listed, **changes}

    async def _judge_page(self, paused: Event) -> Verdict:
        """Let the browser render an HTML reply. Any other reply ends the fetch as it is."""
        headers = _headers_of(paused)
        self.head = head = Reply(
            paused["responseStatusCode"],
            headers.get("content-type"),
            location=headers.get("location"),
            retry_after=headers.get("retry-after"),
            link=headers.get("link"),
            seconds=time.monotonic() - self._began,
            header_lines=[f"{name}:{value}".encode(errors="replace") for name, value in headers.items()],
        )
        kind = (head.content_type or "").lower()
        is_html = not kind or kind.startswith(_HTML)
        if head.status in _REDIRECTS and head.location and _TO_THE_WEB.match(head.location):
            return _GO_ON  # stopped at the next hop: the protocol garbles a header's bytes, but not that URL
        if not self._request.policy.is_page(head.status) or head.status in (204, 205):
            head.body = b""
        elif is_html and not headers.get("content-disposition", "").lower().startswith("attachment"):
            return _GO_ON
        elif is_html or self._request.policy.takes(head.status, kind):
            # The protocol hands over a body that was cut short as if it were whole.
            length = None if "content-encoding" in headers else _stated_length(headers)
            if head.status == 206 or (length is None and not _MARKS_ITS_END.match(kind)):
                self.needs_plain_fetch = True
            else:
                self._traffic.end(await self._as_sent(paused, length or 0))
        self._traffic.end(head)
        return REFUSE

    async def _as_sent(self, paused: Event, length: int) -> Reply | Failure:
        """Read a reply that is no HTML as it was sent, and not as the browser would show it."""
        taken = await self._session.send("Fetch.takeResponseBodyAsStream", {"requestId": paused["requestId"]})
        body = bytearray()
        while len(body) <= self._request.policy.max_body:
            piece = await self._session.send("IO.read", {"handle": taken["stream"], "size": 1 << 20})
            body += b64decode(piece["data"]) if piece.get("base64Encoded") else piece["data"].encode()
            if piece["eof"]:
                if len(body) < length:
                    return CUT_SHORT
                break
        self.head.body = bytes(body)
        return self.head if len(body) <= self._request.policy.max_body else self._traffic.too_large


def _is_needless(paused: Event) -> bool:
    """Whether a request is for decoration, or for a linked page that a router fetches ahead."""
    headers = {name.lower(): value for name, value in paused["request"]["headers"].items()}
    is_icon = paused["resourceType"] == "Other" and headers.get("accept", "").startswith("image/")
    is_ahead = any(re.match(r"prefetch|1$", headers.get(name, "")) for name in _PREFETCH_HEADERS)
    return paused["resourceType"] in _NOT_LOADED or is_icon or is_ahead


def _headers_of(paused: Event) -> dict[str, str]:
    headers: dict[str, str] = {}
    for header in paused.get("responseHeaders", ()):
        name = header["name"].lower()
        is_list = name in headers and name in ("cache-control", "vary", "link")
        headers[name] = f"{headers[name]}, {header['value']}" if is_list else header["value"]
    return headers


def _stated_length(headers: dict[str, str]) -> int | None:
    stated = headers.get("content-length", "")
    return int(stated) if stated.isdecimal() and "transfer-encoding" not in headers else None


def _asset_key(paused: Event) -> str:
    return f"{paused['request']['url']} {paused['request']['headers'].get('Origin', '')}"
