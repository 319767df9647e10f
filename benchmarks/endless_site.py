"""A server that makes its pages up: python endless_site.py PORT PAGES LATENCY HOSTS

Page n has one item and links to pages 10n+1 to 10n+10. It answers on 127.0.0.1 to 127.0.0.HOSTS.
"""

import asyncio
import sys

import uvloop

PORT, PAGES, LATENCY, HOSTS = int(sys.argv[1]), int(sys.argv[2]), float(sys.argv[3]), int(sys.argv[4])


def reply(path: bytes) -> bytes:
    name = path.rpartition(b"/")[2]
    if not name.isdigit():
        return b"HTTP/1.1 404 Not Found\r\nContent-Length: 0\r\n\r\n"
    n = int(name)
    links = "".join(
        f'<a href="/product/{child}">more</a>' for child in range(10 * n + 1, min(10 * n + 11, PAGES))
    )
    body = (
        f'<article class="product" data-sku="SKU{n:07}"><h1>Product number {n}</h1>'
        f'<p class="price">${n % 997}.{n % 89:02}</p><p class="stock">{n % 40} available</p></article>{links}'
    ).encode()
    return b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\nContent-Length: %d\r\n\r\n%b" % (len(body), body)


class Answering(asyncio.Protocol):
    def connection_made(self, transport: asyncio.Transport) -> None:
        self.transport = transport

    def data_received(self, request: bytes) -> None:
        answer = reply(request.split(b" ", 2)[1])
        if LATENCY:
            asyncio.get_running_loop().call_later(LATENCY, self.transport.write, answer)
        else:
            self.transport.write(answer)


async def serve() -> None:
    for host in range(HOSTS, 0, -1):  # 127.0.0.1 last, since callers wait for that one
        await asyncio.get_running_loop().create_server(Answering, f"127.0.0.{host}", PORT)
    await asyncio.Event().wait()


uvloop.run(serve())
