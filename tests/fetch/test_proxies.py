"""Each proxy here leads to one loopback server, whatever name it is asked for."""

import select
import socket

import pytest
import trustme
from crawling import crawl, names, page
from fetching import fetch, serving, trust
from loopback import Site, Wire

from siftwell.base.proxies import proxy_url
from siftwell.crawl.session.proxies import ambient_proxy
from siftwell.errors import UsageError


def relay(client, site):
    with socket.create_connection(("127.0.0.1", int(site.url.rpartition(":")[2]))) as server:
        while data := (ready := select.select([client, server], [], [])[0][0]).recv(65536):
            (server if ready is client else client).sendall(data)


def socks5(site, asked, password=None):
    def talk(client):
        client.recv(300)
        client.sendall(b"\5\2" if password else b"\5\0")
        if password:
            is_right = client.recv(600) == b"\1\2me%c%s" % (len(password), password)
            client.sendall(b"\1\0" if is_right else b"\1\1")
        if wish := client.recv(300):
            asked.append(wish[5:-2].decode())
            client.sendall(b"\5\0\0\1" + bytes(6))
            relay(client, site)

    return Wire(talk)


@pytest.fixture
def secure(tmp_path, monkeypatch):
    trust(authority := trustme.CA(), tmp_path, monkeypatch)
    with Site({"/": page("home")}, tls=serving(authority.issue_cert("flats.test"))) as site:
        yield site


def test_a_socks_proxy_signs_in_and_resolves_the_name(secure, monkeypatch):
    with socks5(secure, asked := [], b"p@ss/w#rd") as proxy:
        monkeypatch.setenv("PROXY", f"socks5://me:p@ss/w#rd@127.0.0.1:{proxy.port}")
        assert names(crawl("https://flats.test/", proxy="${PROXY}")) == ["home"]
        monkeypatch.setenv("PROXY", f"socks5://me:hunter2@127.0.0.1:{proxy.port}")
        result = crawl("https://flats.test/", proxy="${PROXY}", retries=0)
    assert set(asked) == {"flats.test"}
    assert "the proxy refused the user name or password" in result.problems[0]
    assert "hunter2" not in str(result.summary)


def test_all_proxy_may_name_a_socks_proxy(site, monkeypatch):
    site.pages = {"/": page("home", "/caf%C3%A9"), "/caf%C3%A9": page("café")}
    with socks5(site, []) as proxy:
        monkeypatch.setenv("all_proxy", f"socks5://127.0.0.1:{proxy.port}")
        assert names(crawl("http://flats.test/")) == ["home", "café"]


def test_a_tunnel_shows_the_proxy_no_header_of_the_site_and_the_site_none_of_the_proxy(secure):
    asked = []

    def talk(client):
        asked.append(client.recv(65536).decode())
        if "Proxy-Authorization: Basic bWU6cHc=" not in asked[-1]:
            return client.sendall(b"HTTP/1.1 407 Who\r\nContent-Length: 2\r\n\r\nno")
        client.sendall(b"HTTP/1.1 200 Open\r\nSet-Cookie: proxy=1\r\nContent-Type: a/b\r\n\r\n")
        return relay(client, secure)

    with Wire(talk) as proxy:
        reply = fetch("https://flats.test/", {"X-Key": "k"}, proxy=proxy.url.replace("//", "//me:pw@"))
        assert fetch("https://flats.test/", proxy=proxy.url).why == "the proxy answered HTTP 407"
    assert (reply.body, reply.set_cookies) == (b"<h1>home</h1>", ())
    assert asked[0].startswith("CONNECT flats.test:443") and "X-Key" not in asked[0]
    assert "User-Agent: tester" in asked[0]
    assert secure.hits[0].headers["Proxy-Authorization"] is None


def test_an_http_proxy_is_given_the_whole_url_whatever_no_proxy_says(site, monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    fetch("http://localhost:1/caf%c3%a9", proxy=site.url)
    assert site.paths == ["http://localhost:1/caf%c3%a9"]


def test_a_proxy_on_another_machine_is_not_asked_for_this_one(monkeypatch):
    monkeypatch.setenv("http_proxy", "proxy.test:3128")
    assert ambient_proxy("http://flats.test/") == "http://proxy.test:3128"
    assert {ambient_proxy(f"http://{host}:8137/") for host in ("127.0.0.1", "localhost", "[::1]")} == {None}


@pytest.mark.parametrize("written", ["ftp://a.test", "http://", "http://a.test:port", "a b", "http://[a"])
def test_a_bad_proxy_is_named_by_its_variable(written, monkeypatch):
    assert proxy_url(written) is None
    monkeypatch.setenv("all_proxy", written)
    with pytest.raises(UsageError, match="environment's all_proxy must be a proxy such as"):
        ambient_proxy("http://flats.test/")
