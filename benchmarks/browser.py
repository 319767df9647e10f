"""Rendering: siftwell beside plain Playwright with reused tabs, on a shop that scripts build.

    uv run python benchmarks/browser.py [PAGES...] [--rounds N]

Each page loads a script of 600 KB and a style sheet of 100 KB, both cacheable, and then asks for its 40
products as JSON. CPU time is that of every process: Python, Playwright's driver and all of Chromium's.
Linux only, since Chromium's orphans have to be adopted to be counted.
"""

import argparse
import asyncio
import ctypes
import json
import os
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from measuring import SIFTWELL

TABS = 4
PRODUCTS = 40
PR_SET_CHILD_SUBREAPER = 36

PAGE = """<!doctype html><title>Shop</title><link rel=stylesheet href=/shop.css>
<body><h1>Shop</h1><main></main><script src=/shop.js></script>"""
STYLES = "".join(f".rule-{n} > p {{ margin: {n % 9}px; color: #{n:06x} }}\n" for n in range(2100))
SCRIPT = "".join(
    f"function helper{n}(a, b) {{ return [a * {n}, b + '{n:x}'].join('-') }}\n" for n in range(9000)
)
SCRIPT += """fetch('/api' + location.pathname).then(reply => reply.json()).then(products => {
    document.querySelector('main').innerHTML = products.map(({name, price}) =>
        `<div class=product><h2>${name}</h2><p class=price>${price}</p><button>Buy</button></div>`
    ).join('')})"""
RECIPE = f"""
[vars]
number = {{ from = 1, to = PAGES }}

[crawl]
start = "URL/list/{{number}}"
follow = []
delay = 0
concurrency = {TABS}
browser = {{ wait_for = ".product" }}

[records.products]
each = ".product"
fields = {{ name = "h2", price = ".price" }}
"""


class Shop(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        kind, caching, text = "text/html", "no-cache", PAGE
        if self.path == "/shop.js":
            kind, caching, text = "text/javascript", "max-age=3600", SCRIPT
        elif self.path == "/shop.css":
            kind, caching, text = "text/css", "max-age=3600", STYLES
        elif self.path.startswith("/api/"):
            products = [{"name": f"Jug {self.path} {n}", "price": f"{n}.50 EUR"} for n in range(PRODUCTS)]
            kind, text = "application/json", json.dumps(products)
        elif not self.path.startswith("/list/"):
            kind, text = "text/plain", ""
        self.server.sent.append(len(text))
        self.send_response(200)
        for header in ("Content-Type", kind), ("Cache-Control", caching), ("Content-Length", len(text)):
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_):
        pass


async def plain_playwright(url, pages):
    """One profile and a few tabs. It keeps nothing, and reads each page as soon as a product shows."""
    from playwright.async_api import async_playwright

    numbers = iter(range(1, pages + 1))
    read = "all => all.map(one => [one.querySelector('h2').textContent, one.querySelector('p').textContent])"

    async def work(context):
        tab = await context.new_page()
        for number in numbers:
            await tab.goto(f"{url}/list/{number}")
            await tab.wait_for_selector(".product")
            for row in await tab.eval_on_selector_all(".product", read):
                print(json.dumps(row))

    async with async_playwright() as driver:
        offline = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        browser = await driver.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--disable-gpu", offline]
        )
        context = await browser.new_context()
        await asyncio.gather(*(work(context) for _ in range(TABS)))
        await browser.close()


def cost_of(command, server, pages):
    """CPU seconds, seconds, requests and megabytes from the site."""
    server.sent = []
    began, before = time.perf_counter(), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "shop.toml").write_text(RECIPE.replace("URL", server.url).replace("PAGES", str(pages)))
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    if done.returncode or len(set(done.stdout.splitlines())) != pages * PRODUCTS:
        raise SystemExit(f"{command} failed:\n{done.stderr[-2000:]}")
    seconds = time.perf_counter() - began
    with suppress(ChildProcessError):
        while True:
            os.wait()
    cpu = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
    return cpu, seconds, len(server.sent), sum(server.sent) / 1e6


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pages", nargs="*", type=int, default=[20, 200])
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--plain", metavar="URL", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.plain:
        return asyncio.run(plain_playwright(arguments.plain, *arguments.pages))
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1)
    server = ThreadingHTTPServer(("127.0.0.1", 0), Shop)
    server.url = f"http://127.0.0.1:{server.server_port}"
    server.handle_error = lambda *_: None
    threading.Thread(target=server.serve_forever, daemon=True).start()
    print("| pages | tool | CPU s | wall s | requests | MB from the site |\n|---|---|---|---|---|---|")
    for pages in arguments.pages:
        tools = {
            "Playwright": [sys.executable, Path(__file__).resolve(), str(pages), "--plain", server.url],
            "siftwell": [*SIFTWELL, "run", "shop.toml"],
        }
        rounds = [[cost_of(each, server, pages) for each in tools.values()] for _ in range(arguments.rounds)]
        for name, costs in zip(tools, zip(*rounds, strict=True), strict=True):
            cpu, seconds, requests, megabytes = map(statistics.median, zip(*costs, strict=True))
            print(f"| {pages} | {name} | {cpu:.1f} | {seconds:.1f} | {requests:.0f} | {megabytes:.2f} |")
    return None


if __name__ == "__main__":
    main()
