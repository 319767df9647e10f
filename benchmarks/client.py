"""CPU time of the HTTP client alone, for a 10 KB page from nginx on loopback, with 32 requests in flight."""

import asyncio
import os
import tempfile
import time
from pathlib import Path

import trustme
from shop import NGINX, Shop, free_port, serving

from siftwell.crawl.loops import run_to_end
from siftwell.fetch.http import HttpFetcher
from siftwell.fetch.messages import Outgoing, Reply
from siftwell.fetch.policy import Policy

REQUESTS, IN_FLIGHT, ROUNDS = 6400, 32, 5
HEADERS = {"User-Agent": "siftwell", "Accept": "*/*", "Accept-Encoding": "gzip, deflate"}
LISTENERS = {"plain": "", "TLS, HTTP/1.1": " ssl", "TLS, HTTP/2": " ssl http2"}


async def microseconds(url: str) -> float:
    fetcher, policy = HttpFetcher(), Policy(30, 2**20)

    async def ask(times: int) -> None:
        for number in range(times):
            reply = await fetcher.fetch(Outgoing(f"{url}?{number}", HEADERS.copy(), policy))
            assert isinstance(reply, Reply) and reply.status == 200 and reply.body, reply

    await asyncio.gather(*(ask(1) for _ in range(IN_FLIGHT)))  # connections are opened first
    began = time.process_time()
    await asyncio.gather(*(ask(REQUESTS // IN_FLIGHT) for _ in range(IN_FLIGHT)))
    spent = time.process_time() - began
    await fetcher.close()
    return spent / REQUESTS * 1e6


def main(work: Path) -> None:
    (work / "page.html").write_text(Shop(1000).product(1), "utf-8")
    authority = trustme.CA()
    authority.cert_pem.write_to_path(work / "ca.pem")
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(work / "site.pem")
    os.environ["SSL_CERT_FILE"] = str(work / "ca.pem")
    for name, listener in LISTENERS.items():
        port = free_port()
        keys = f"ssl_certificate {work}/site.pem; ssl_certificate_key {work}/site.pem;"
        listen = f"listen 127.0.0.1:{port}{listener}; {keys}"
        (work / "nginx.conf").write_text(NGINX.format(root=work, work=work, listen=listen))
        with serving(["nginx", "-e", str(work / "nginx.log"), "-c", str(work / "nginx.conf")], port):
            url = f"{'https' if listener else 'http'}://127.0.0.1:{port}/page.html"
            best = min(run_to_end(microseconds(url)) for _ in range(ROUNDS))
        print(f"{name:15}{best:5.0f} µs a request")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
