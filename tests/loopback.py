"""A real HTTP server on loopback whose pages a test sets as it goes."""

import contextlib
import mimetypes
import socket
import struct
import threading
import time
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from socketserver import BaseRequestHandler, ThreadingTCPServer
from urllib.parse import unquote


@dataclass
class Answer:
    body: str | bytes = ""
    status: int = 200
    headers: dict = field(default_factory=dict)
    content_type: str | None = "text/html; charset=utf-8"
    hang_up: bool = False  # close the connection after sending, as when Content-Length overstates


@dataclass
class Hit:
    method: str
    path: str
    headers: Message
    body: bytes
    at: float


def redirect(to, status=302, **headers):
    return Answer(status=status, headers={"Location": to, **headers})


class Site:
    """`pages` maps a path with its query to HTML, an Answer, a function of the Hit, or a list served in turn.

    Other paths go to `fallback`, then to the files in `folder`, and are otherwise 404.
    """

    def __init__(self, pages=None, *, host="127.0.0.1", folder=None, tls=None):
        self.pages = pages or {}
        self.folder = folder
        self.fallback = None
        self.hits = []
        self._server = _Server((host, 0), _Handler)
        self._server.site = self
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://{host}:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    @property
    def paths(self):
        """The paths asked for so far, robots.txt aside."""
        return [hit.path for hit in self.hits if hit.path != "/robots.txt"]

    def answer(self, hit):
        self.hits.append(hit)
        page = self.pages.get(hit.path, self.fallback if hit.path != "/robots.txt" else None)
        if isinstance(page, list):
            page = page.pop(0) if len(page) > 1 else page[0]
        if callable(page):
            page = page(hit)
        if page is None:
            return self._file(hit.path)
        return page if isinstance(page, Answer) else Answer(page)

    def _file(self, path):
        if self.folder:
            file = self.folder / unquote(path.partition("?")[0]).lstrip("/")
            file = file / "index.html" if file.is_dir() else file
            if file.is_file():
                return Answer(file.read_bytes(), content_type=mimetypes.guess_type(file)[0] or "text/plain")
        return Answer("not found", 404)


class _Server(ThreadingHTTPServer):
    request_queue_size = 256

    def server_bind(self):
        # The inherited method asks DNS for the address's name.
        self.socket.bind(self.server_address)
        self.server_port = self.socket.getsockname()[1]


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with contextlib.suppress(OSError):  # tests kill their clients
            super().handle()

    def do_GET(self):
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        answer = self.server.site.answer(Hit(self.command, self.path, self.headers, sent, time.monotonic()))
        body = answer.body.encode() if isinstance(answer.body, str) else answer.body
        self.send_response(answer.status)
        headers = {"Content-Type": answer.content_type, "Content-Length": len(body), **answer.headers}
        for name, value in headers.items():
            if value is not None:
                self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)
        self.close_connection |= answer.hang_up

    do_POST = do_GET

    def log_message(self, *_):
        pass


class Wire:
    """A server for what is not well-formed HTTP. `talk` is given each connection, in a thread of its own."""

    def __init__(self, talk):
        class Handler(BaseRequestHandler):
            def handle(self):
                with contextlib.suppress(OSError):
                    talk(self.request)

        self._server = ThreadingTCPServer(("127.0.0.1", 0), Handler)
        self._server.daemon_threads = True
        self.port = self._server.server_address[1]
        self.url = f"http://127.0.0.1:{self.port}"

    __enter__, __exit__ = Site.__enter__, Site.__exit__


def reset(connection):
    """Ends it with a TCP reset, once what was sent has had time to be read."""
    time.sleep(0.05)
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    connection.close()
