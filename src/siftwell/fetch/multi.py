"""Runs libcurl's transfers on the event loop.

libcurl says which sockets it waits for. They go into a selector of our own, and the loop watches only that.
So one turn serves every socket that is ready, which costs less than a reader on the loop for each request.
Windows cannot watch a selector, and its loop for sockets cannot start a browser. There the selector is
looked at every few milliseconds, on whatever loop is running.
"""

import asyncio
import math
import time
from enum import IntEnum
from typing import Any, NamedTuple

import pycurl

from siftwell.fetch.sockets import new_sockets

_POLL_SECONDS = 0.002


class CurlCode(IntEnum):
    """Those of libcurl's errors that are told apart. pycurl has no names for several."""

    UNSUPPORTED_PROTOCOL = 1
    URL_MALFORMAT = 3
    COULDNT_RESOLVE_PROXY = 5
    COULDNT_RESOLVE_HOST = 6
    COULDNT_CONNECT = 7
    WEIRD_SERVER_REPLY = 8
    HTTP2 = 16
    OPERATION_TIMEDOUT = 28
    SSL_CONNECT_ERROR = 35
    GOT_NOTHING = 52
    PEER_FAILED_VERIFICATION = 60
    BAD_CONTENT_ENCODING = 61
    SSL_CACERT_BADFILE = 77
    HTTP2_STREAM = 92
    PROXY = 97
    TOO_LARGE = 100


class CurlError(NamedTuple):
    code: int
    message: str


class Multi:
    """libcurl's multi handle. Its transfers share connections, resolved names and certificates."""

    def __init__(self, connections: int) -> None:
        self._loop = asyncio.get_running_loop()
        self._sockets = new_sockets()
        self._running: dict[Any, asyncio.Future[CurlError | None]] = {}
        self._alarm_at = math.inf  # when libcurl gets a turn though no socket is ready
        self._alarm: asyncio.Handle | None = None
        self._multi = multi = pycurl.CurlMulti()
        multi.setopt(pycurl.M_MAX_TOTAL_CONNECTIONS, connections)  # past it, the longest idle one is closed
        multi.setopt(pycurl.M_MAXCONNECTS, connections)
        multi.setopt(pycurl.M_SOCKETFUNCTION, self._sockets.watch)
        self._fileno = self._sockets.fileno()
        if self._fileno is not None:
            self._loop.add_reader(self._fileno, self._turn)

    def start(self, handle: Any) -> asyncio.Future[CurlError | None]:
        done = self._running[handle] = self._loop.create_future()
        self._multi.add_handle(handle)
        self._set_alarm(0)
        return done

    def end(self, handle: Any, error: CurlError | None = None) -> None:
        """Stops a transfer, if it is still running."""
        if handle in self._running:
            self._remove(handle, error)
            self._set_alarm(0)  # another may have been waiting for its connection

    def _remove(self, handle: Any, error: CurlError | None) -> None:
        done = self._running.pop(handle)
        self._multi.remove_handle(handle)
        if not done.done():
            done.set_result(error)

    def close(self) -> None:
        for handle, done in list(self._running.items()):
            done.cancel()
            self.end(handle)
        if self._alarm:
            self._alarm.cancel()
        if self._fileno is not None:
            self._loop.remove_reader(self._fileno)
        self._multi.close()
        self._sockets.close()

    def _set_alarm(self, due: float) -> None:
        """Schedule a turn, at once for 0. An earlier alarm stays, as moving it would cost more."""
        if due < self._alarm_at:
            if self._alarm:
                self._alarm.cancel()
            self._alarm_at = due
            self._alarm = self._loop.call_later(due and max(due - time.monotonic(), 0.001), self._ring)

    def _ring(self) -> None:
        self._alarm, self._alarm_at = None, math.inf
        self._multi.socket_action(pycurl.SOCKET_TIMEOUT, 0)
        self._turn()

    def _turn(self) -> None:
        for socket in self._sockets.ready():
            self._multi.socket_action(socket, 0)  # with no events named, libcurl finds them out
        _, whole, failed = self._multi.info_read()
        for handle in whole:
            self._remove(handle, None)
        for handle, code, message in failed:
            self._remove(handle, CurlError(code, message))
        # Asked once a turn, since libcurl's timer callback would be called twice for each request.
        if (milliseconds := self._multi.timeout()) >= 0:
            self._set_alarm(milliseconds and time.monotonic() + milliseconds / 1000)
        if self._fileno is None and self._running:
            self._set_alarm(time.monotonic() + _POLL_SECONDS)
