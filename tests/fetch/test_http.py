import asyncio
import gzip
import os
import selectors
import socket
import subprocess
import sys
import threading
import time
from contextlib import closing

import brotli
import pycurl
import pytest
from fetching import fetch, fetch_all, request
from loopback import Answer, Wire, redirect, reset

from siftwell.extraction.wanted import HTML_ONLY
from siftwell.fetch import multi
from siftwell.fetch.http import HttpFetcher
from siftwell.fetch.messages import Failure
from siftwell.fetch.policy import PRIVATE
from siftwell.fetch.sockets import Sockets, new_sockets

BODY = b"<h1>one</h1>"
OK = b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n"


def whole(headers=b"", body=BODY):
    return OK + headers + b"Content-Length: %d\r\n\r\n%s" % (len(body), body)


def answered(raw, then=lambda _: None, **options):
    def talk(connection):
        connection.recv(65536)
        connection.sendall(raw)
        then(connection)

    with Wire(talk) as wire:
        return fetch(f"{wire.url}/", **options)


def stall(connection):
    connection.recv(1)


READ = {
    "length twice": whole(b"Content-Length: 12\r\n"),
    "length as a list": OK + b"Content-Length: 12, 12\r\n\r\n" + BODY,
    "1,000 headers": whole(b"X-A: 1\r\n" * 1000),
    "a header of 90 KB": whole(b"X-A: %s\r\n" % (b"x" * 90_000)),
    "odd names": whole(b"X-A : a\r\nX A: a\r\nX(\xe9): \xe9\r\nEmpty:\r\n"),
    "a folded header": whole(b"X-A: a\r\n b\r\n"),
    "bytes after the body": whole() + b"\r\n<!-- cached -->",
    "bare line feeds": whole().replace(b"\r", b""),
    "no reason": whole().replace(b" OK", b""),
    "ends with the connection": b"HTTP/1.0 200 OK\r\nContent-Type: text/html\r\n\r\n" + BODY,
    "early hints": b"HTTP/1.1 103 Early Hints\r\nContent-Type: a/b\r\nLink: </a.css>\r\n\r\n" + whole(),
    "chunks, a length and a trailer": OK
    + b"Content-Length: 3\r\nTransfer-Encoding: chunked\r\n\r\nc;x=1\r\n%s\r\n0\r\nLink: <a>\r\n\r\n" % BODY,
    "packed twice": whole(b"Content-Encoding: gzip, br\r\n", brotli.compress(gzip.compress(BODY))),
    "packed twice, said on two lines": whole(
        b"Content-Encoding: gzip\r\n" * 2, gzip.compress(gzip.compress(BODY))
    ),
    "a charset for a coding": whole(b"Content-Encoding: UTF-8\r\n"),
}


@pytest.mark.parametrize("kind", READ)
def test_what_browsers_read_is_read(kind):
    reply = answered(READ[kind])
    assert (reply.status, reply.content_type, reply.body, reply.link) == (200, "text/html", BODY, None)


REFUSED = {
    "two lengths": (whole(b"Content-Length: 5\r\n"), "not valid HTTP"),
    "not HTTP": (b"SSH-2.0-OpenSSH\r\n", "not valid HTTP"),
    "nothing": (b"", "connection was lost"),
    "half a head": (OK, "connection was lost"),
    "only early hints": (b"HTTP/1.1 103 Early Hints\r\n\r\n", "connection was lost"),
    "early hints and half a head": (b"HTTP/1.1 103 Early Hints\r\n\r\n" + OK, "connection was lost"),
    "a head alone": (whole()[: -len(BODY)], "cut short"),
    "a header of 200 KB": (whole(b"X-A: %s\r\n" % (b"x" * 200_000)), "headers are too large"),
    "400 KB of headers": (whole(b"X-A: %s\r\n" % (b"x" * 1000) * 400), "headers are too large"),
    "a bomb in a bomb": (
        whole(b"Content-Encoding: gzip, gzip\r\n", gzip.compress(gzip.compress(bytes(2**21)))),
        "max_body",
    ),
}


@pytest.mark.parametrize("kind", REFUSED)
def test_what_is_no_whole_reply_fails_with_its_cause(kind):
    raw, why = REFUSED[kind]
    assert why in answered(raw).why


def test_a_body_that_ends_in_a_reset_is_not_whole():
    assert answered(OK + b"\r\n" + BODY, reset) == Failure("the body was cut short", transient=True)
    assert answered(whole(), reset).body == BODY


def test_the_headers_that_a_crawl_needs_are_picked_out():
    reply = answered(
        b"HTTP/1.1 302 Found\r\nlocation: /caf\xe9 \r\nVary: Cookie\r\nvary: Accept\r\nSet-Cookie: a=\xe9\r\n"
        b'set-cookie: b=2\r\nETag: "1"\r\nRetry-After: 5\r\nRefresh: 0; /a\r\nContent-Length: 2\r\n\r\nhi'
    )
    assert (reply.location, reply.vary, reply.etag) == ("/caf%E9", "Cookie, Accept", '"1"')
    assert (reply.set_cookies, reply.retry_after, reply.refresh) == (("a=\udce9", "b=2"), "5", "0; /a")
    assert reply.headers[1] == (b"Vary", b"Cookie")


def test_names_and_values_lose_the_spaces_around_them():
    day = b"Mon, 04 Jan 2027 10:00:00 GMT"
    reply = answered(
        whole(b'ETag \t:\t"1" \r\nLink:<a>\t\r\nDate:%s\r\nLast-Modified:  %s \r\n' % (day, day))
    )
    assert (reply.etag, reply.link, reply.last_modified) == ('"1"', "<a>", None)
    assert {(b"ETag", b'"1"'), (b"Link", b"<a>"), (b"Last-Modified", day)} <= set(reply.headers)


def test_the_size_is_that_on_the_wire():
    packed = gzip.compress(BODY * 100)
    assert answered(whole(b"Content-Encoding: gzip\r\n", packed)).size == len(packed)


@pytest.mark.parametrize("start", [b"", b"x" * 100], ids=["silent", "begun"])
def test_what_is_not_a_page_is_dropped_at_its_headers(start):
    began = time.monotonic()
    reply = answered(b"HTTP/1.1 200 OK\r\nContent-Type: video/mp4\r\n\r\n" + start, stall, wanted=HTML_ONLY)
    assert (reply.status, reply.body) == (200, None) and time.monotonic() - began < 15


def test_an_error_is_known_whatever_becomes_of_its_body():
    head = b"HTTP/1.1 503 Busy\r\nContent-Length: 999999\r\n\r\n"
    for reply in answered(head + b"x" * 999_999), answered(head + b"x"), answered(head, stall, timeout=0.2):
        assert (reply.status, reply.body) == (503, b"")


def test_a_body_that_trickles_runs_out_of_time():
    def trickle(connection):
        while True:
            connection.sendall(b"x")
            time.sleep(0.02)

    assert answered(OK + b"\r\n", trickle, timeout=0.2).why == "no whole reply within 0.2 s"


def test_nothing_of_one_request_is_left_for_the_next(site):
    site.fallback = Answer("ok", headers={"Set-Cookie": "a=1"})
    post = request(f"{site.url}/caf%c3%a9", {"X-Key": "ž", "X-Empty": ""}, method="POST", body=b"a\0" * 10**6)
    plain = request(f"{site.url}/a/../b?c#d")
    fetch_all([post, plain, request(f"{site.url}/", method="POST"), plain])
    first, second, empty, last = site.hits
    assert (first.method, first.path, first.body) == ("POST", "/caf%c3%a9", post.body)
    assert (first.headers["X-Key"].encode("latin-1").decode(), first.headers["X-Empty"]) == ("ž", "")
    assert first.headers["Expect"] is first.headers["Content-Type"] is None
    assert (empty.method, empty.headers["Content-Length"]) == ("POST", "0")
    for hit in second, last:
        assert (hit.method, hit.path, hit.body) == ("GET", "/a/../b?c", b"")
        assert sorted(hit.headers) == ["Accept", "Host", "User-Agent"]


def test_libcurl_takes_no_redirect_proxy_or_password_by_itself(site, tmp_path, monkeypatch):
    (tmp_path / ".netrc").write_text("default login me password secret")
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("http_proxy", site.url)
    site.pages = {"/": redirect("/next")}
    assert fetch(f"{site.url}/").location == "/next"
    assert [(hit.path, hit.headers["Authorization"]) for hit in site.hits] == [("/", None)]


def test_what_would_break_a_request_is_not_sent(site):
    bad = [{"X": "a\r\nY: b"}, {"X": "a\nb"}, {"X": "a\0"}, {"X: a\r\nY": "b"}, {"": "a"}]
    requests = [request(f"{site.url}/", headers) for headers in bad]
    requests += [request(site.url + path) for path in ("/a\r\nX: b", "/%41\r\nX: b", "/a b", "/\0")]
    requests += [request(f"{site.url}/", method="GET / HTTP/1.1\r\nX:"), request(f"file://{__file__}")]
    *refused, good = fetch_all([*requests, request(f"{site.url}/good")])
    assert {(each.why, each.transient) for each in refused} == {
        ("the URL or a header cannot be sent over HTTP", False)
    }
    assert (good.status, site.paths) == (404, ["/good"])


def test_the_address_is_checked_as_it_is_connected_to(site):
    """`127.1` is not private on its face. The first request leaves a connection that must not be used."""
    url = site.url.replace("127.0.0.1", "127.1") + "/"
    allowed, refused = fetch_all([request(url), request(url, public_only=True)])
    assert (allowed.status, refused, len(site.hits)) == (404, Failure(PRIVATE, transient=False), 1)


def test_a_public_address_passes_the_check(site, monkeypatch):
    monkeypatch.setattr("siftwell.fetch.handles.is_private", lambda _: False)
    assert fetch(site.url.replace("127.0.0.1", "127.1") + "/", public_only=True).status == 404


def test_a_connection_is_kept_and_one_that_was_closed_meanwhile_is_replaced():
    connections = []

    def talk(connection):
        connections.append(connection)
        for _ in range(3):
            connection.recv(65536)
            connection.sendall(whole())
        connection.recv(65536)

    with Wire(talk) as wire:
        replies = fetch_all([request(f"{wire.url}/")] * 6)
    assert ([reply.body for reply in replies], len(connections)) == ([BODY] * 6, 2)


def test_a_cancelled_request_hangs_up_and_the_client_goes_on(site):
    asked, hung_up = threading.Event(), threading.Event()

    def talk(connection):
        connection.recv(65536)
        asked.set()
        stall(connection)
        hung_up.set()

    async def work():
        fetcher = HttpFetcher()
        task = asyncio.create_task(fetcher.fetch(request(f"{wire.url}/")))
        await asyncio.to_thread(asked.wait)
        task.cancel()
        assert await asyncio.to_thread(hung_up.wait, 10)
        reply = await fetcher.fetch(request(f"{site.url}/"))
        await fetcher.close()
        return reply

    with Wire(talk) as wire:
        assert asyncio.run(work()).status == 404


@pytest.mark.parametrize("selector", [selectors.DefaultSelector, selectors.SelectSelector])
def test_other_systems_selectors_serve_whether_or_not_the_loop_can_watch_them(site, monkeypatch, selector):
    monkeypatch.setattr(multi, "new_sockets", Sockets)
    monkeypatch.setattr(selectors, "DefaultSelector", selector)
    site.fallback = lambda hit: hit.path * 50_000
    replies = fetch_all([request(f"{site.url}/{n}") for n in range(5)], at_once=True)
    assert [reply.body for reply in replies] == [b"/%d" % n * 50_000 for n in range(5)]


@pytest.mark.parametrize("make", [Sockets, new_sockets])
def test_a_socket_is_reported_while_it_is_wanted_and_its_number_may_be_reused(make):
    with closing(make()) as sockets:
        for _ in range(2):  # the second pair gets the first one's numbers
            near, far = socket.socketpair()
            with near, far:
                sockets.watch(pycurl.POLL_IN, near.fileno())
                assert list(sockets.ready()) == []
                far.send(b"x")
                assert [*sockets.ready(), *sockets.ready()] == [near.fileno()] * 2
                sockets.watch(pycurl.POLL_REMOVE, near.fileno())
                assert list(sockets.ready()) == []


@pytest.mark.skipif(sys.platform != "linux", reason="serves from many loopback addresses, and reads /proc")
def test_many_hosts_fit_under_a_low_limit_on_open_files(tmp_path):
    async def answer(reader, writer):
        while await reader.read(65536):
            await asyncio.sleep(0.05)
            writer.write(whole())
        writer.close()

    async def work():
        servers = [await asyncio.start_server(answer, "127.0.0.1", 0) for _ in range(200)]
        ports = [server.sockets[0].getsockname()[1] for server in servers]
        (tmp_path / "hosts.txt").write_text("".join(f"http://127.0.0.1:{port}/\n" for port in ports))
        command = f"ulimit -n 128; exec {sys.executable} -m siftwell run r.toml"
        done = await asyncio.to_thread(subprocess.run, command, shell=True, cwd=tmp_path, capture_output=True)
        for server in servers:
            server.close()
        return done

    crawl = 'start_file = "hosts.txt"\ndelay = 0\nretries = 0'
    (tmp_path / "r.toml").write_text(f'[crawl]\n{crawl}\n[records.r]\neach = "h1"\nfields.name = {{}}')
    done = asyncio.run(work())
    assert (done.returncode, len(done.stdout.splitlines())) == (0, 200), done.stderr


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_a_closed_client_leaves_no_file_open():
    def count():
        return len(os.listdir("/proc/self/fd"))  # noqa: PTH208

    with socket.create_server(("127.0.0.1", 0)) as silent:
        requests = [request(f"http://127.0.0.1:{silent.getsockname()[1]}/", timeout=0.01)] * 20
        fetch_all(requests[:1])
        before = count()
        assert {reply.transient for reply in fetch_all(requests, at_once=True)} == {True}
        assert count() <= before
