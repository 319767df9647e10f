"""A generated shop, and nginx to serve it on loopback."""

import random
import socket
import subprocess
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

PER_LISTING = 20
SYLLABLES = ["ka", "lo", "mi", "ren", "tus", "va", "dor", "ne", "pil", "sa", "ot", "eb", "ru", "zen"]
RECIPE = """
[crawl]
delay = 0
concurrency = 32

[records.products]
pages = '/product/'
each = "article.product"
key = "sku"

[records.products.fields]
sku = { attr = "data-sku" }
title = "h1"
price = { css = ".price", type = "money" }
stock = { css = ".stock", regex = '(\\d+) available', type = "integer" }
"""
NGINX = """
daemon off; master_process off; pid {work}/nginx.pid; error_log {work}/nginx.log;
events {{ worker_connections 1024; }}
http {{
    access_log off; keepalive_requests 10000000; sendfile on; default_type text/html; charset utf-8;
    client_body_temp_path {work}; proxy_temp_path {work}; fastcgi_temp_path {work};
    uwsgi_temp_path {work}; scgi_temp_path {work};
    server {{ {listen} root {root}; }}
}}
"""


class Shop:
    """Pages of about 10 KB and 60 links: a listing for every 20 products, and a page for each product."""

    def __init__(self, products: int, seed: int = 1) -> None:
        self.products = products
        self.listings = -(-products // PER_LISTING)
        self._random = random.Random(seed)
        self._words = ["".join(self._random.choices(SYLLABLES, k=3)) for _ in range(2000)]

    def write(self, root: Path) -> None:
        for folder in ("list", "product"):
            (root / folder).mkdir(parents=True)
        for number in range(self.listings):
            (root / "list" / f"{number}.html").write_text(self.listing(number), "utf-8")
        for number in range(self.products):
            (root / "product" / f"{number}.html").write_text(self.product(number), "utf-8")

    def listing(self, number: int) -> str:
        first = number * PER_LISTING
        cards = "".join(map(self._card, range(first, min(first + PER_LISTING, self.products))))
        following = f'<a class="next" href="{number + 1}.html">Next</a>' * (number + 1 < self.listings)
        return self._page(f"<section>{cards}</section>{following}{self._prose(6)}")

    def product(self, number: int) -> str:
        related = "".join(
            f'<li><a href="{self._random.randrange(self.products)}.html">{self._text(3)}</a></li>'
            for _ in range(20)
        )
        return self._page(
            f'<article class="product" data-sku="SKU{number:07}"><h1>{self._text(4)}</h1>{self._price()}'
            f'<p class="stock">In stock ({self._random.randrange(40)} available)</p>'
            f"{self._prose(13)}</article><aside><ul>{related}</ul></aside>"
        )

    def _card(self, number: int) -> str:
        return (
            f'<div class="card"><h3><a href="../product/{number}.html">{self._text(4)}</a></h3>'
            f'{self._price()}<p class="stock">{self._random.randrange(40)}</p></div>\n'
        )

    def _page(self, main: str) -> str:
        sections = range(0, self.listings, max(1, self.listings // 38))
        menu = "".join(
            f'<li class="menu-item"><a href="/list/{n}.html">Section {n}</a></li>' for n in sections[:38]
        )
        return (
            f'<!doctype html><html lang="en"><head><meta charset="utf-8"><title>{self._text(4)}</title>'
            f"</head><body><nav><ul>{menu}</ul></nav>\n<main>{main}</main>\n"
            '<footer><a href="mailto:shop@shop.test">Write to us</a></footer></body></html>'
        )

    def _price(self) -> str:
        return f'<p class="price">£{self._random.randrange(100, 300_000) / 100:,.2f}</p>'

    def _prose(self, paragraphs: int) -> str:
        return "".join(f"<p>{self._text(50)} <em>{self._text(3)}</em>.</p>\n" for _ in range(paragraphs))

    def _text(self, words: int) -> str:
        return " ".join(self._random.choices(self._words, k=words))


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


@contextmanager
def serving(command: list[str], port: int, **options: Any) -> Iterator[str]:
    """Run a server until the block ends, and give its URL."""
    server = subprocess.Popen(command, **options)
    try:
        while True:
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", port)) == 0:
                    break
            if server.poll() is not None:
                raise SystemExit(f"{command[0]} did not start")
            time.sleep(0.02)
        yield f"http://127.0.0.1:{port}"
    finally:
        server.terminate()
        server.wait()


@contextmanager
def nginx(root: Path, work: Path, more_hosts: Iterable[str] = ()) -> Iterator[str]:
    port = free_port()
    listen = " ".join(f"listen {host}:{port};" for host in ("127.0.0.1", *more_hosts))
    (work / "nginx.conf").write_text(NGINX.format(root=root, work=work, listen=listen))
    with serving(["nginx", "-e", str(work / "nginx.log"), "-c", str(work / "nginx.conf")], port) as url:
        yield url
