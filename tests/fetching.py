"""Requests sent straight through the HTTP client, and certificates for servers on loopback."""

import asyncio
import ssl

from siftwell.crawl.loops import run_to_end
from siftwell.fetch.http import HttpFetcher
from siftwell.fetch.messages import Outgoing
from siftwell.fetch.policy import Policy


def request(url, headers=None, *, method="GET", body=None, proxy=None, **policy):
    policy = Policy(**{"timeout": 20, "max_body": 2**20, **policy})
    return Outgoing(url, {"User-Agent": "tester", **(headers or {})}, policy, method, body, proxy)


def fetch_all(requests, *, at_once=False):
    """With one client, which so reuses its handles and connections."""

    async def work():
        fetcher = HttpFetcher()
        try:
            if at_once:
                return await asyncio.gather(*map(fetcher.fetch, requests))
            return [await fetcher.fetch(each) for each in requests]
        finally:
            await fetcher.close()

    return run_to_end(work())


def fetch(*args, **options):
    return fetch_all([request(*args, **options)])[0]


def serving(certificate):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    certificate.configure_cert(context)
    return context


def trust(authority, folder, monkeypatch):
    authority.cert_pem.write_to_path(folder / "trusted.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(folder / "trusted.pem"))
    monkeypatch.delenv("SSL_CERT_DIR", raising=False)
