"""One libcurl handle. It serves request after request, and is told only what differs from the last."""

import os
import re
import socket
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pycurl

from siftwell.base.urls import HEADER_CONTROL
from siftwell.fetch.addresses import is_private
from siftwell.fetch.messages import Outgoing

_TOKEN = re.compile(r"[!#$%&'*+.^_`|~0-9A-Za-z-]+")


class CurlHandle:
    """Unless told to, libcurl follows no redirect, keeps no cookie, unpacks nothing and reads no .netrc."""

    def __init__(self, on_body: Callable[[bytes], int | None], *, public_only: bool) -> None:
        self.lines: list[bytes] = []  # of the reply's head
        self.met_private = False
        self._headers: dict[str, str] | None = None
        self._is_get = True
        self._has_target = False
        self._route: tuple[str | None, bool, bool] | None = None
        self.curl = curl = pycurl.Curl()
        curl.setopt(pycurl.PROTOCOLS, pycurl.PROTO_HTTP | pycurl.PROTO_HTTPS)
        curl.setopt(pycurl.NOSIGNAL, True)
        curl.setopt(pycurl.PATH_AS_IS, True)
        curl.setopt(pycurl.NOPROXY, "")  # or the environment's no_proxy would overrule the request
        curl.setopt(pycurl.DNS_CACHE_TIMEOUT, 300)
        curl.setopt(pycurl.BUFFERSIZE, 128 * 1024)
        curl.setopt(pycurl.HEADERFUNCTION, self.lines.append)  # a built-in, so a line costs no Python call
        curl.setopt(pycurl.WRITEFUNCTION, on_body)
        if public_only:
            curl.setopt(pycurl.OPENSOCKETFUNCTION, self._open_if_public)

    def prepare(self, request: Outgoing, headers: dict[str, str], *, http2: bool) -> None:
        """Set the options for a request. Raises ValueError for one that cannot be sent."""
        curl = self.curl
        self.lines.clear()
        self.met_private = False
        if not request.url.startswith(("http://", "https://")):
            raise ValueError("not an HTTP URL")
        curl.setopt(pycurl.URL, request.url)
        if self._has_target or "%" in request.url:  # pycurl cannot take this option back
            curl.setopt(pycurl.REQUEST_TARGET, _target(request))
            self._has_target = True
        if headers != self._headers:
            curl.setopt(pycurl.HTTPHEADER, _header_lines(headers))
            # The CONNECT request to a proxy takes its User-Agent from this option, and not from the headers.
            curl.setopt(pycurl.USERAGENT, headers.get("User-Agent", "").encode(errors="replace"))
            self._headers = headers.copy()
        if (route := (request.proxy, request.url.startswith("https:"), http2)) != self._route:
            self._set_route(*route)
            self._route = route
        if request.method != "GET" or request.body is not None:
            if not _TOKEN.fullmatch(request.method):
                raise ValueError("not a method")
            self._is_get = False
            curl.setopt(pycurl.POSTFIELDS, request.body or b"")
            curl.setopt(pycurl.CUSTOMREQUEST, request.method)
            curl.setopt(pycurl.NOBODY, request.method == "HEAD")
        elif not self._is_get:
            self._is_get = True
            curl.unsetopt(pycurl.CUSTOMREQUEST)
            curl.setopt(pycurl.HTTPGET, True)

    def _set_route(self, proxy: str | None, is_secure: bool, http2: bool) -> None:
        curl = self.curl
        curl.setopt(pycurl.PROXY, proxy or "")  # the empty name turns off those of the environment
        # libcurl would take 1080 for an HTTP proxy whose URL has no port.
        curl.setopt(pycurl.PROXYPORT, 80 if proxy and proxy.startswith("http:") else 0)
        version = pycurl.CURL_HTTP_VERSION_2TLS if is_secure and http2 else pycurl.CURL_HTTP_VERSION_1_1
        curl.setopt(pycurl.HTTP_VERSION, version)
        curl.setopt(pycurl.PIPEWAIT, is_secure and http2)  # share a connection that is still being opened
        if is_secure or proxy:
            _trust(curl)

    def _open_if_public(self, _purpose: int, address: Any) -> socket.socket | int:
        """Open a socket, unless the address is private. The check comes after DNS, so rebinding fails."""
        if is_private(address.addr[0]):
            self.met_private = True
            return int(pycurl.SOCKET_BAD)
        try:
            return socket.socket(address.family, address.socktype, address.protocol)
        except OSError:  # as for IPv6 on a machine without it
            return int(pycurl.SOCKET_BAD)


def _target(request: Outgoing) -> str:
    """The target for the request line, as written: libcurl would turn `%c3` into `%C3`.

    That would spoil a signed URL. An HTTP proxy is given the whole URL.
    """
    url = request.url.partition("#")[0]
    if not url.isprintable() or " " in url:
        raise ValueError("not a URL")
    is_relayed = url.startswith("http:") and (request.proxy or "").startswith("http")
    return url if is_relayed else "/" + "".join(url.split("/", 3)[3:])


def _header_lines(headers: dict[str, str]) -> list[bytes]:
    """The headers for libcurl, where `Name;` has no value and `Name:` leaves out one that it would add."""
    lines = []
    for name, value in headers.items():
        if not _TOKEN.fullmatch(name) or HEADER_CONTROL.search(value):
            raise ValueError("not a header")
        lines.append((f"{name}: {value}" if value.strip() else f"{name};").encode(errors="surrogateescape"))
    return [*lines, b"Expect:", b"Content-Type:"]


def _trust(curl: Any) -> None:
    """Have a handle trust the system's certificates, or those that the environment names."""
    file, folder = os.environ.get("SSL_CERT_FILE"), os.environ.get("SSL_CERT_DIR")
    if file:
        curl.setopt(pycurl.CAINFO, os.fsencode(file))
        curl.setopt(pycurl.PROXY_CAINFO, os.fsencode(file))
    # With a folder, libcurl reads the file again for each connection. A bundle stands for its own folder.
    if folder and not (file and Path(file).parent == Path(folder)):
        curl.setopt(pycurl.CAPATH, os.fsencode(folder))
        curl.setopt(pycurl.PROXY_CAPATH, os.fsencode(folder))
    if not file and sys.platform in ("darwin", "win32"):  # elsewhere pycurl finds the system's bundle
        native = pycurl.SSLOPT_NATIVE_CA | pycurl.SSLOPT_REVOKE_BEST_EFFORT
        curl.setopt(pycurl.SSL_OPTIONS, native)
        curl.setopt(pycurl.PROXY_SSL_OPTIONS, native)
