"""The way out for a tab that shows public sites: a SOCKS5 proxy on loopback that refuses private addresses.

To look a name up and then let Chromium connect would leave a gap, since a second look-up can give another
answer (DNS rebinding). Through a proxy Chromium looks nothing up, and the address that is checked here is the
one that is connected to. That covers workers and WebSockets too.
"""

import asyncio
import socket
import struct
from contextlib import closing, suppress

from siftwell.fetch.addresses import addresses_of, is_private
from siftwell.fetch.messages import Failure
from siftwell.fetch.policy import PRIVATE

CONNECT_SECONDS = 10  # for each of a host's addresses

_RESET = struct.pack("ii", 1, 0)  # SO_LINGER with no wait, which makes a close send a TCP reset
_NO_SIGN_IN = b"\5\0"
_CONNECT_BY_NAME = b"\5\1\0\3"  # Chromium sends even an address as a name
_CONNECTED, _REFUSED = (b"\5" + code + b"\0\1" + bytes(6) for code in (b"\0", b"\2"))

Streams = tuple[asyncio.StreamReader, asyncio.StreamWriter]


class Gateway:
    def __init__(self) -> None:
        self.failures: dict[str, Failure] = {}  # by host; the protocol cannot tell the browser why
        self._server: asyncio.Server | None = None
        self._relays: set[asyncio.Task[None]] = set()

    async def open(self) -> str:
        self._server = await asyncio.start_server(self._accept, "127.0.0.1", 0)
        return f"socks5://127.0.0.1:{self._server.sockets[0].getsockname()[1]}"

    async def close(self) -> None:
        if self._server:
            self._server.close()
        for relay in self._relays:
            relay.cancel()
        await asyncio.gather(*self._relays, return_exceptions=True)

    def _accept(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        relay = asyncio.create_task(self._relay(reader, writer))
        self._relays.add(relay)
        relay.add_done_callback(self._relays.discard)

    async def _relay(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with closing(writer), suppress(OSError, EOFError, UnicodeError):
            await reader.readexactly((await reader.readexactly(2))[1])
            writer.write(_NO_SIGN_IN)
            head = await reader.readexactly(5)
            if not head.startswith(_CONNECT_BY_NAME):
                return
            host = (await reader.readexactly(head[4])).decode()
            site = await _connect(host, int.from_bytes(await reader.readexactly(2)))
            if isinstance(site, Failure):
                self.failures[host] = site
                writer.write(_REFUSED)
                return
            with closing(site[1]):
                writer.write(_CONNECTED)
                await asyncio.gather(_copy(reader, site[1]), _copy(site[0], writer))


async def _connect(host: str, port: int) -> Streams | Failure:
    try:
        addresses = await addresses_of(host)
    except OSError:
        return Failure("the host's name does not resolve", transient=True)
    if any(map(is_private, addresses)):
        return Failure(PRIVATE, transient=False)
    for address in sorted(addresses, key=lambda each: ":" in each):  # IPv6 last: it is more often broken
        with suppress(OSError):
            return await asyncio.wait_for(asyncio.open_connection(address, port), CONNECT_SECONDS)
    return Failure("cannot connect", transient=True)


async def _copy(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    with closing(writer):
        try:
            while (piece := await reader.read(1 << 16)) and not writer.is_closing():
                writer.write(piece)
                await writer.drain()
        except OSError:
            # Passed on as a reset: a plain close would make a body with no stated length seem whole.
            with suppress(OSError, AttributeError):
                writer.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, _RESET)
            writer.transport.abort()
