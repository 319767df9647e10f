"""Plain HTTP, through aiohttp. Its exceptions stop here."""

import asyncio
import os
import re
import socket
import time
from urllib.parse import quote

import aiohttp
from aiohttp.abc import ResolveResult
from yarl import URL

from siftwell.base.compression import CODINGS, decompress
from siftwell.base.urls import PRINTABLE_ASCII
from siftwell.errors import InvalidValue, Reason
from siftwell.fetch.addresses import is_private
from siftwell.fetch.downloads import Download
from siftwell.fetch.messages import Failure, Outgoing, Reply
from siftwell.fetch.policy import PRIVATE, Policy

_BYTE_RANGE = re.compile(r"bytes[ =]([0-9]{1,18})-([0-9]{1,18})/([0-9]{1,18}|\*)", re.I)
_HEADER_LIMIT = 128 * 1024
_SHORT_BODY = Policy(0, 64 * 1024)


class HttpFetcher:
    def __init__(self) -> None:
        self._sessions: dict[bool, aiohttp.ClientSession] = {}

    async def fetch(self, request: Outgoing) -> Reply | Failure:
        began = time.monotonic()
        try:
            url = URL(request.url, encoded=True)
            if request.policy.public_only and is_private(url.raw_host or ""):
                return Failure(PRIVATE, transient=False)
            # A proxy resolves the name, and may itself be on the local network.
            session = self._session(request.policy.public_only and not request.proxy)
            download = request.destination and Download(request.destination, request.policy.max_body)
            async with asyncio.timeout(request.policy.timeout) as deadline:
                response = await session.request(
                    request.method,
                    url,
                    headers=request.headers | download.headers() if download else request.headers,
                    data=request.body,
                    proxy=request.proxy,
                    allow_redirects=False,
                )
                try:
                    reply = _head_of(response, time.monotonic() - began)
                    if download and (reply.status < 300 or reply.status == 416):
                        return await download.receive(response, reply, deadline, request.policy.timeout)
                    if request.policy.takes(reply.status, reply.content_type):
                        reply.body = await _body_of(response, request.policy)
                    elif reply.status >= 300:
                        reply.body = await _start_of(response)
                finally:
                    response.release()  # closes the connection if the body was left unread
        except (aiohttp.ClientError, OSError, ValueError, _Refused) as error:
            return _as_failure(error, request)
        return reply

    def _session(self, public_only: bool) -> aiohttp.ClientSession:
        if public_only not in self._sessions:
            resolver = PublicResolver() if public_only else aiohttp.ThreadedResolver()
            self._sessions[public_only] = aiohttp.ClientSession(
                connector=aiohttp.TCPConnector(limit=0, resolver=resolver, ttl_dns_cache=300),
                cookie_jar=aiohttp.DummyCookieJar(),  # the engine holds the cookies
                timeout=aiohttp.ClientTimeout(),
                auto_decompress=False,  # aiohttp takes a truncated gzip stream for a whole one
                max_line_size=_HEADER_LIMIT,
                max_field_size=_HEADER_LIMIT,
            )
        return self._sessions[public_only]

    async def close(self) -> None:
        for session in self._sessions.values():
            await session.close()


class PublicResolver(aiohttp.ThreadedResolver):
    """Checks the very addresses that will be connected to, so a name cannot change in between."""

    async def resolve(
        self, host: str, port: int = 0, family: socket.AddressFamily = socket.AF_INET
    ) -> list[ResolveResult]:
        found = await super().resolve(host, port, family)
        if any(is_private(address["host"]) for address in found):
            raise _Refused(PRIVATE)
        return found


class _Refused(Exception):
    """A reply that no further attempt would mend."""


def _head_of(response: aiohttp.ClientResponse, seconds: float) -> Reply:
    headers = response.headers
    location = headers.get("Location")
    modified = headers.get("Last-Modified")
    return Reply(
        response.status,
        content_type=_plain(headers.get("Content-Type")),
        # Whatever bytes the server sent are escaped as they are, as browsers do.
        location=None if location is None else quote(location, PRINTABLE_ASCII, errors="surrogateescape"),
        etag=_plain(headers.get("ETag")),
        # A page changed in the second that it was sent may change again within that second.
        last_modified=None if modified == headers.get("Date") else _plain(modified),
        retry_after=headers.get("Retry-After"),
        link=_plain(", ".join(headers.getall("Link"))) if "Link" in headers else None,
        set_cookies=tuple(headers.getall("Set-Cookie", ())),
        seconds=seconds,
        headers=response.raw_headers,
    )


def _plain(header: str | None) -> str | None:
    if header is None or header.isascii():
        return header
    return quote(header, PRINTABLE_ASCII, errors="surrogateescape")


async def _start_of(response: aiohttp.ClientResponse) -> bytes:
    """The short body of an error or redirect: it may say why, and reading it saves the connection."""
    try:
        return await _body_of(response, _SHORT_BODY)
    except (aiohttp.ClientPayloadError, InvalidValue, _Refused):
        return b""


async def _body_of(response: aiohttp.ClientResponse, policy: Policy) -> bytes:
    limit = policy.max_body
    coding = response.headers.get("Content-Encoding", "").strip().lower()
    if coding == "compress" or "," in coding:
        raise _Refused(f"the body is compressed as {coding}, which was not asked for")
    if response.status == 206 and _is_part(response.headers.get("Content-Range", "")):
        raise InvalidValue("only a part of the body was sent (HTTP 206)")
    stream = response.content
    pieces: list[bytes] = []
    size = 0
    while not stream.at_eof():
        pieces.append(await stream.readany())
        size += len(pieces[-1])
        if size > limit:
            raise _Refused(policy.too_large)
    if error := stream.exception():
        raise error
    body = b"".join(pieces)
    if not body or coding not in CODINGS:
        return body
    try:
        return decompress(body, coding, limit)
    except InvalidValue as error:
        if error.reason is Reason.OUT_OF_RANGE:
            raise _Refused(policy.too_large) from None
        raise


def _is_part(content_range: str) -> bool:
    """Only a range of bytes cuts a body: some APIs send each whole page of items as a 206."""
    span = _BYTE_RANGE.match(content_range)
    return span is not None and (int(span[1]) > 0 or span[3] != str(int(span[2]) + 1))


def _as_failure(error: Exception, request: Outgoing) -> Failure:
    """Never quote aiohttp's own message: it may hold the proxy's password."""
    match error:
        case _Refused():
            return Failure(str(error), transient=False)
        case TimeoutError():
            why = f"no whole reply within {request.policy.timeout:g} s"
        case aiohttp.ClientConnectorCertificateError():
            cause = getattr(error.certificate_error, "verify_message", "it could not be verified")
            return Failure(f"the TLS certificate is not trusted: {cause}", transient=False)
        case aiohttp.ClientSSLError():
            why = "the TLS handshake failed"
        case aiohttp.ClientHttpProxyError():
            why = f"the proxy answered HTTP {error.status}"
        case aiohttp.ClientConnectorDNSError():
            why = f"the {'proxy' if request.proxy else 'host'}'s name does not resolve"
        case aiohttp.ClientConnectorError():
            cause = os.strerror(error.errno).lower() if error.errno else "no address answered"
            why = f"cannot connect{' to the proxy' if request.proxy else ''}: {cause}"
        case aiohttp.ClientPayloadError():
            why = "the body was cut short"
        case InvalidValue():
            why = error.detail
        case ValueError():
            return Failure("the URL or a header cannot be sent over HTTP", transient=False)
        case aiohttp.ClientResponseError():
            why = "the reply is not valid HTTP"
        case _:
            why = "the connection was lost"
    return Failure(why, transient=True)
