"""Plain HTTP, through libcurl. Each of libcurl's errors becomes a `Failure`."""

import asyncio
import sys
import time

from siftwell.base.urls import without_port
from siftwell.fetch.addresses import is_private
from siftwell.fetch.failures import UNSENDABLE
from siftwell.fetch.messages import Failure, Outgoing, Reply
from siftwell.fetch.multi import CurlCode, CurlError, Multi
from siftwell.fetch.policy import PRIVATE
from siftwell.fetch.transfer import Transfer

_CHECK_SECONDS = 0.05  # one timer looks at all deadlines, which is cheaper than one for each
_TIMED_OUT = CurlError(CurlCode.OPERATION_TIMEDOUT, "")
# After these a host is spoken to in HTTP/1.1: its HTTP/2 may be faulty, or the one shared connection dead.
_HTTP2_FAULTS = (CurlCode.HTTP2, CurlCode.HTTP2_STREAM, CurlCode.OPERATION_TIMEDOUT)
_OTHER_FILES = 64


def most_connections() -> int:
    """How many connections the limit on open files allows. One that is being made may take three files."""
    if sys.platform == "win32":
        return 160  # select() takes 512 sockets there
    import resource

    files = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
    return 512 if files == resource.RLIM_INFINITY else max(2, min(512, (files - _OTHER_FILES) // 3))


class HttpFetcher:
    """Sends requests over shared connections. It must stay on the event loop of its first request."""

    def __init__(self) -> None:
        self._connections = most_connections()
        self._turns = asyncio.Semaphore(self._connections)
        # Requests that refuse private addresses have a pool of their own, and share no connection.
        self._pools: dict[bool, tuple[Multi, list[Transfer]]] = {}
        self._running: dict[Transfer, Multi] = {}
        self._without_http2: set[str] = set()
        self._timer: asyncio.TimerHandle | None = None

    async def fetch(self, request: Outgoing) -> Reply | Failure:
        public_only = request.policy.public_only
        if public_only and is_private(without_port(_authority(request))):
            return Failure(PRIVATE, transient=False)
        # A proxy resolves the name, and may itself be on the local network.
        is_checked = public_only and not request.proxy
        await self._turns.acquire()
        try:
            if is_checked not in self._pools:
                self._pools[is_checked] = Multi(self._connections), []
            multi, idle = self._pools[is_checked]
            transfer = idle.pop() if idle else Transfer(public_only=is_checked)
            try:
                http2 = not (self._without_http2 and _authority(request) in self._without_http2)
                transfer.begin(request, http2=http2)
            except ValueError:
                idle.append(transfer)
                return UNSENDABLE
            self._running[transfer] = multi
            if self._timer is None:
                self._set_timer()
            try:
                error = await multi.start(transfer.handle.curl)
                outcome, download = transfer.outcome(error), transfer.download
            finally:
                multi.end(transfer.handle.curl)
                del self._running[transfer]
                idle.append(transfer)
        finally:
            self._turns.release()
        if error and error.code in _HTTP2_FAULTS:
            self._without_http2.add(_authority(request))
        return await download.finish(outcome) if download and isinstance(outcome, Reply) else outcome

    def _set_timer(self) -> None:
        self._timer = None
        if self._running:
            self._timer = asyncio.get_running_loop().call_later(_CHECK_SECONDS, self._end_overdue)

    def _end_overdue(self) -> None:
        self._set_timer()
        now = time.monotonic()
        for transfer, multi in self._running.items():
            if transfer.is_settled():
                multi.end(transfer.handle.curl)
            elif now > transfer.deadline:
                multi.end(transfer.handle.curl, _TIMED_OUT)

    async def close(self) -> None:
        if self._timer:
            self._timer.cancel()
            self._timer = None
        while self._pools:
            multi, idle = self._pools.popitem()[1]
            multi.close()
            for transfer in idle:
                transfer.handle.curl.close()


def _authority(request: Outgoing) -> str:
    return request.url.partition("//")[2].partition("/")[0].rpartition("@")[2]
