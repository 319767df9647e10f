"""One request under way: what is done with its body as it arrives, and what comes of it in the end.

The head is read when the first byte of the body comes, and decides where the body goes:

    a page that is wanted       into memory, up to `max_body`
    an error or a redirect      into memory if it is short: it may say why, and the connection is kept
    a file that was asked for   to disk, through `Download`
    anything else               nowhere: the transfer stops
"""

import time
from typing import TYPE_CHECKING

import pycurl

from siftwell.base.compression import CODINGS, decompress
from siftwell.base.patterns import lazy_regex
from siftwell.errors import InvalidValue, Reason
from siftwell.fetch.failures import failure_of
from siftwell.fetch.handles import CurlHandle
from siftwell.fetch.heads import Head, has_ended
from siftwell.fetch.messages import Failure, Outgoing, Reply
from siftwell.fetch.multi import CurlCode, CurlError
from siftwell.fetch.policy import PRIVATE

if TYPE_CHECKING:
    from siftwell.fetch.downloads import Download

_SHORT_BODY = 64 * 1024
_PROGRESS = 64 * 1024  # so many bytes earn a download another `timeout`
_MOST_CODINGS = 5
_BARE_CLOSE = lazy_regex("unexpected eof while reading|missing close_notify")  # by OpenSSL, and on Windows
_STOP = 0  # told that fewer bytes were taken than it gave, libcurl ends the transfer


class Transfer:
    """A handle and the state of its current request. It is reused for request after request."""

    def __init__(self, *, public_only: bool) -> None:
        self.handle = CurlHandle(self._on_body, public_only=public_only)
        self._pieces: list[bytes] = []

    def begin(self, request: Outgoing, *, http2: bool) -> None:
        """Raises ValueError for a request that cannot be sent."""
        self._request, headers = request, request.headers
        self.download: Download | None = None
        if request.destination:
            from siftwell.fetch import downloads

            self.download = downloads.Download(request.destination, request.policy.max_body)
            headers = headers | self.download.headers()
        self.handle.prepare(request, headers, http2=http2)
        self._pieces.clear()
        self._head: Head | None = None
        self._size = 0
        self._is_page = False
        self._settled: Reply | Failure | Exception | None = None  # an outcome that needs no more body
        self._began = time.monotonic()
        self.deadline = self._began + request.policy.timeout

    def is_settled(self) -> bool:
        """Whether the head alone gives the outcome, though the body may be slow to begin."""
        if self._head is None and self._has_head():
            self._read_head()
        return self._settled is not None

    def _has_head(self) -> bool:
        status: int = self.handle.curl.getinfo(pycurl.RESPONSE_CODE)
        return status >= 200 and has_ended(self.handle.lines)

    def _read_head(self) -> Head:
        self._head = head = Head(self.handle.lines)
        self._reply = reply = head.reply(time.monotonic() - self._began)
        policy = self._request.policy
        self._limit = policy.max_body
        if self.download and (head.status < 300 or head.status == 416):
            try:
                self._settled = self.download.begin(head, reply)
            except Exception as error:  # it is raised where the request is awaited
                self._settled = error
            return head
        self.download = None
        if policy.takes(head.status, reply.content_type):
            self._is_page = True
            if head.is_part:
                self._settled = Failure("only a part of the body was sent (HTTP 206)", transient=True)
        elif head.status >= 300:
            self._limit = _SHORT_BODY
        else:
            self._settled = reply
        return head

    def _on_body(self, piece: bytes) -> int | None:
        try:
            if self._head is None:
                self._read_head()
            self._size += len(piece)
            if self._settled is not None:
                # A short body that nobody wants is let pass, since stopping would cost the connection.
                return None if self._has_whole_body() else _STOP
            if self.download:
                self._settled = self.download.write(piece)
                if self._size // _PROGRESS > (self._size - len(piece)) // _PROGRESS:
                    self.deadline = time.monotonic() + self._request.policy.timeout
            elif self._size > self._limit:
                self._settled = self._without_body(Failure(self._request.policy.too_large, transient=False))
            else:
                self._pieces.append(piece)
        except Exception as error:  # libcurl cannot pass it on
            self._settled = error
        return None if self._settled is None else _STOP

    def _has_whole_body(self) -> bool:
        return self._head is not None and self._head.length == self._size

    def _without_body(self, failure: Failure) -> Reply | Failure:
        """The outcome when the body is lost: a page fails, but an error or a redirect keeps its status."""
        if self._is_page or self.download:
            return failure
        self._reply.body = b""
        return self._reply

    def outcome(self, error: CurlError | None) -> Reply | Failure:
        """What came of the request. With a reply, the caller has still to finish any `download`."""
        head = self._head
        if head is None and self._has_head():
            head = self._read_head()
        if head:
            self._reply.size = self._size
        if isinstance(self._settled, Exception):
            raise self._settled
        if self._settled is not None:
            return self._settled
        if error and head and head.ends_with_connection and self._is_bare_close(error):
            error = None
        if error or head is None:
            failure = self._failure(error or CurlError(CurlCode.GOT_NOTHING, ""))
            return self._without_body(failure) if head else failure
        if self.download:
            return self._reply
        body = b"".join(self._pieces)
        self._pieces.clear()
        if body and (codings := head.codings):
            try:
                body = _unpacked(body, codings, self._limit)
            except InvalidValue as refusal:
                is_large = refusal.reason is Reason.OUT_OF_RANGE
                why = self._request.policy.too_large if is_large else refusal.detail
                return self._without_body(Failure(why, transient=not is_large))
        self._reply.body = body
        return self._reply

    def _is_bare_close(self, error: CurlError) -> bool:
        """Whether the server closed the connection but not its TLS. Browsers take that for the end."""
        is_http1 = self.handle.curl.getinfo(pycurl.INFO_HTTP_VERSION) < pycurl.CURL_HTTP_VERSION_2_0
        return bool(is_http1 and _BARE_CLOSE.search(error.message))

    def _failure(self, error: CurlError) -> Failure:
        if self.handle.met_private and error.code == CurlCode.COULDNT_CONNECT:
            return Failure(PRIVATE, transient=False)
        os_error, tunnel = map(self.handle.curl.getinfo, (pycurl.OS_ERRNO, pycurl.HTTP_CONNECTCODE))
        has_head = self._head is not None
        return failure_of(error, self._request, has_head=has_head, os_error=os_error, tunnel=tunnel)


def _unpacked(body: bytes, codings: list[str], limit: int) -> bytes:
    """Undo each Content-Encoding. A name that is none, such as `utf-8`, is ignored, as browsers do."""
    if len(codings) > _MOST_CODINGS:
        raise InvalidValue(f"it is compressed more than {_MOST_CODINGS} times over")
    for coding in reversed(codings):
        if coding in CODINGS or coding == "compress":
            body = decompress(body, coding, limit)
    return body
