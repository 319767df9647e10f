"""Serves the practice shop on this machine alone."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.resources import files
from threading import Thread

from siftwell.demo.pages import all_pages, not_found
from siftwell.errors import SiftwellError

_START_AS_BUNDLED = "http://127.0.0.1:8000"


def recipe_text(base_url: str) -> str:
    """The bundled recipe, starting at the address that `serve` gave."""
    bundled = files("siftwell.demo").joinpath("recipe.toml").read_text(encoding="utf-8")
    return bundled.replace(_START_AS_BUNDLED, base_url.removesuffix("/"))


@contextmanager
def serve(port: int = 0, *, redesigned: bool = False) -> Iterator[str]:
    """Serve from a thread and give the base URL, which ends in "/". Port 0 takes any free one."""
    try:
        server = _Shop(port, redesigned)
    except (OSError, OverflowError) as error:
        raise SiftwellError(f"cannot serve the practice site on port {port}: {error}") from None
    with server:
        thread = Thread(target=server.serve_forever, kwargs={"poll_interval": 0.02}, daemon=True)
        thread.start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/"
        finally:
            server.shutdown()
            thread.join()


def _renamed(text: str) -> str:
    """The same shop with new class names, in its pages and its style sheet."""
    for old, new in {"card": "tile", "price": "cost", "next": "onward"}.items():
        text = re.sub(rf'(class="|\.){old}\b', rf"\g<1>{new}", text)
    return text


class _Shop(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, port: int, redesigned: bool) -> None:
        self.pages = all_pages()
        if redesigned:
            self.pages = {path: (kind, _renamed(text)) for path, (kind, text) in self.pages.items()}
        super().__init__(("127.0.0.1", port), _Handler)


class _Handler(BaseHTTPRequestHandler):
    server: _Shop

    def handle(self) -> None:
        with suppress(ConnectionError):  # a crawl that is stopped just hangs up
            super().handle()

    def do_GET(self) -> None:
        page = self.server.pages.get(self.path.partition("?")[0])
        media_type, content = page or ("text/html", not_found())
        body = content.encode()
        self.send_response(200 if page else 404)
        self.send_header("Content-Type", f"{media_type}; charset=utf-8")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: object) -> None:
        """The terminal belongs to the crawl."""
