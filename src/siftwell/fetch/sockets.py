"""Watches the sockets that libcurl waits for. Events are numbered as libcurl and `selectors` both do."""

import select
import selectors
from collections.abc import Iterator
from typing import Any

_READ, _WRITE = selectors.EVENT_READ, selectors.EVENT_WRITE


class Sockets:
    """For any system."""

    def __init__(self) -> None:
        self._selector: Any = selectors.DefaultSelector()

    def fileno(self) -> int | None:
        """What the event loop can watch in place of all the sockets, if the system has such a thing."""
        return self._selector.fileno() if hasattr(self._selector, "fileno") else None

    def watch(self, events: int, socket: int, *_: object) -> None:
        """libcurl's socket callback."""
        if socket in self._selector.get_map():
            self._selector.unregister(socket)
        if events & (_READ | _WRITE):
            self._selector.register(socket, events)

    def ready(self) -> Iterator[int]:
        return (key.fd for key, _ in (self._selector.select(0) if self._selector.get_map() else ()))

    def close(self) -> None:
        self._selector.close()


class EpollSockets(Sockets):
    """For Linux, with half the system calls.

    libcurl drops a socket after each reply, and adds it again for the next request. Here it stays in place,
    and is armed for one event at a time. epoll forgets a closed socket by itself.
    """

    def __init__(self) -> None:
        self._selector = select.epoll()
        self._wanted: dict[int, int] = {}

    def watch(self, events: int, socket: int, *_: object) -> None:
        mask = (events & _READ and select.EPOLLIN) | (events & _WRITE and select.EPOLLOUT)
        if not mask:
            self._wanted.pop(socket, None)
            return
        self._wanted[socket] = events
        try:
            self._selector.modify(socket, mask | select.EPOLLONESHOT)
        except FileNotFoundError:
            self._selector.register(socket, mask | select.EPOLLONESHOT)

    def ready(self) -> Iterator[int]:
        for socket, _ in self._selector.poll(0):
            if socket in self._wanted:
                yield socket
                if events := self._wanted.get(socket):
                    self.watch(events, socket)


def new_sockets() -> Sockets:
    return EpollSockets() if hasattr(select, "epoll") else Sockets()
