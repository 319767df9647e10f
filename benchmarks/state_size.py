"""The size of a state file after one run, after ten and after `prune`, where each reply has a new token.

python benchmarks/state_size.py [--books FOLDER] [--runs 10] [--etag] [--descriptions]

It crawls the generated shop, or a saved copy of books.toscrape.com with examples/books.toml, on loopback.
"""

import argparse
import secrets
import sqlite3
import threading
import tomllib
from contextlib import closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from shop import RECIPE, Shop

import siftwell
from siftwell.jobs.runs import prune

BOOKS = Path(__file__).parents[1] / "examples" / "books.toml"


def serve(root: Path, *, with_etag: bool) -> ThreadingHTTPServer:
    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        wbufsize = 1 << 20  # one write for a reply, or each waits for a delayed ACK

        def do_GET(self) -> None:
            file, token = root / (self.path[1:] or "index.html"), secrets.token_hex(16)
            page = file.read_bytes() if file.is_file() else b""
            page = page.replace(b"</head>", f'<meta name="csrf-token" content="{token}"></head>'.encode())
            self.send_response(200 if page else 404)
            self.send_header("Content-Type", "text/html; charset=utf-8")
            self.send_header("Content-Length", str(len(page)))
            if with_etag:
                self.send_header("ETag", f'"{token}"')
            self.end_headers()
            self.wfile.write(page)

        def log_message(self, *_: Any) -> None:
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return server


def show(when: str, state: Path, pages: int) -> None:
    with closing(sqlite3.connect(state)) as db:
        try:
            sizes = db.execute(
                "SELECT tbl_name, sum(pgsize) FROM dbstat JOIN sqlite_schema USING (name)"
                " GROUP BY 1 ORDER BY 2 DESC LIMIT 6"
            ).fetchall()
        except sqlite3.OperationalError:  # this SQLite was built without dbstat
            sizes = []
    tables = ", ".join(f"{name} {size / pages:,.0f}" for name, size in sizes)
    print(f"{when:14} {state.stat().st_size / pages:7,.0f} bytes a page   {tables}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--books", type=Path, help="the folder of the saved site")
    parser.add_argument("--runs", type=int, default=10)
    parser.add_argument("--etag", action="store_true", help="send an ETag, which changes with the token")
    parser.add_argument("--descriptions", action="store_true", help="also extract each book's description")
    given = parser.parse_args()
    recipe = tomllib.loads(BOOKS.read_text("utf-8") if given.books else RECIPE)
    if given.descriptions:
        field = {"css": "#product_description + p", "required": False}
        recipe["records"]["books"]["fields"]["description"] = field
    with TemporaryDirectory() as work:
        state, root = Path(work, "size.siftwell"), given.books or Path(work, "shop")
        if not given.books:
            Shop(1000).write(root)
        with serve(root, with_etag=given.etag) as server:
            start = f"http://127.0.0.1:{server.server_port}/{'' if given.books else 'list/0.html'}"
            recipe["crawl"] |= {"start": start, "delay": 0, "concurrency": 4}
            for run in range(1, given.runs + 1):
                pages = siftwell.run(recipe, state).summary["urls"]["fetched"]
                if run in (1, given.runs):
                    show(f"run {run}", state, pages)
            server.shutdown()
        prune(str(state), keep=1, older_than=None)
        show("prune --keep 1", state, pages)


if __name__ == "__main__":
    main()
