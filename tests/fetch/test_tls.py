import shutil
import socket
import subprocess
from datetime import datetime

import pytest
import trustme
from crawling import crawl, names, page, wait_until
from fetching import fetch, fetch_all, request, serving, trust
from loopback import Site, Wire, reset

NGINX = """
daemon off; master_process off; pid nginx.pid; events {{}}
http {{
    log_format seen '$server_protocol $connection $request_uri $http_user_agent';
    access_log access.log seen; default_type text/html; gzip on; gzip_min_length 1;
    client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
    server {{
        listen 127.0.0.1:{port} ssl http2; ssl_certificate site.pem; ssl_certificate_key site.pem; root .;
        location = /set {{ add_header Set-Cookie a=1; add_header Set-Cookie b=2; return 302 /echo; }}
        location = /echo {{ return 200 '<h1>$http_cookie</h1>'; }}
        location = /only-old {{ if ($http2) {{ return 444; }} return 200 'old'; }}
    }}
}}
"""


@pytest.fixture
def authority(tmp_path, monkeypatch):
    trust(made := trustme.CA(), tmp_path, monkeypatch)
    return made


@pytest.fixture
def nginx(tmp_path, authority, lacking):
    program = shutil.which("nginx") or shutil.which("/usr/sbin/nginx") or lacking("nginx")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(tmp_path / "site.pem")
    (tmp_path / "nginx.conf").write_text(NGINX.format(port=port))
    with subprocess.Popen([program, "-p", tmp_path, "-e", "error.log", "-c", "nginx.conf"]) as server:
        try:
            wait_until(lambda: (tmp_path / "nginx.pid").exists() or server.poll() is not None)
            yield f"https://127.0.0.1:{port}"
        finally:
            server.terminate()


def logged(folder, lines):
    wait_until(lambda: (folder / "access.log").read_text().count("\n") >= lines)
    return [line.split() for line in (folder / "access.log").read_text().splitlines()]


def test_a_crawl_speaks_http2_over_one_connection(nginx, tmp_path):
    (tmp_path / "index.html").write_text(page("home", "/set", *(f"/{n}.html" for n in range(20))))
    for n in range(20):
        (tmp_path / f"{n}.html").write_text(page(n) + "<p>filler</p>" * 2000)
    result = crawl(nginx, concurrency=8, headers={"Connection": "keep-alive"})
    assert result.ok and sorted(names(result)) == sorted(["home", "a=1; b=2", *map(str, range(20))])
    ((protocol, _, agent),) = {(line[0], line[1], line[3]) for line in logged(tmp_path, 24)}
    assert protocol == "HTTP/2.0" and agent.startswith("siftwell/")


def test_a_stream_that_is_dropped_leaves_the_others_whole(nginx, tmp_path):
    (tmp_path / "large.bin").write_bytes(bytes(2**22))
    (tmp_path / "caf\xe9.bin").write_bytes(bytes(2**19))
    paths = ["/large.bin", "/caf%c3%a9.bin"] * 3
    identity = {"Accept-Encoding": "identity"}
    replies = fetch_all([request(nginx + path, identity) for path in paths], at_once=True)
    assert all("max_body" in reply.why for reply in replies[::2])
    assert [reply.body for reply in replies[1::2]] == [bytes(2**19)] * 3
    assert {line[2] for line in logged(tmp_path, 6)} == set(paths)


def test_a_host_whose_http2_fails_is_asked_again_in_http1(nginx):
    failed, again = fetch_all([request(f"{nginx}/only-old")] * 2)
    assert failed.transient and again.body == b"old"


def test_a_missing_intermediate_certificate_names_a_remedy_that_works(authority, tmp_path, monkeypatch):
    intermediate = authority.create_child_ca()
    certificate = intermediate.issue_cert("127.0.0.1")
    del certificate.cert_chain_pems[1:]
    certificate.private_key_and_cert_chain_pem = trustme.Blob(
        certificate.private_key_pem.bytes() + certificate.cert_chain_pems[0].bytes()
    )
    with Site({"/": page("home")}, tls=serving(certificate)) as site:
        (problem, *_) = crawl(site.url).problems
        assert "intermediate certificate" in problem and "SSL_CERT_FILE" in problem
        trust(intermediate, tmp_path, monkeypatch)
        assert names(crawl(site.url)) == ["home"]


def test_other_faults_of_a_certificate_are_named(authority, tmp_path, monkeypatch):
    old = authority.issue_cert("127.0.0.1", not_after=datetime(2020, 1, 1))
    for certificate, why in (old, "has expired"), (authority.issue_cert("a.test"), "for another host name"):
        with Site(tls=serving(certificate)) as site:
            failure = fetch(f"{site.url}/")
        assert why in failure.why and not failure.transient and not site.hits
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "absent.pem"))
    with Site(tls=serving(old)) as site:
        assert "absent.pem, which is no PEM file" in fetch(f"{site.url}/").why


def test_a_folder_of_certificates_is_trusted_too(authority, tmp_path, monkeypatch, lacking):
    other, folder = trustme.CA(), tmp_path / "more"
    folder.mkdir()
    other.cert_pem.write_to_path(folder / "other.pem")
    subprocess.run([shutil.which("openssl") or lacking("openssl"), "rehash", folder], check=True)
    monkeypatch.setenv("SSL_CERT_DIR", str(folder))
    for issuer in authority, other:
        with Site(tls=serving(issuer.issue_cert("127.0.0.1"))) as site:
            assert fetch(f"{site.url}/").status == 404


def test_a_body_that_ends_with_the_connection_needs_no_tls_farewell(authority):
    """Many servers send none, and browsers take the body."""
    context = serving(authority.issue_cert("127.0.0.1"))

    resets = False

    def talk(connection):
        with context.wrap_socket(connection, server_side=True) as secured:
            secured.recv(65536)
            secured.sendall(b"HTTP/1.0 200 OK\r\n\r\nall of it")
            if resets:
                reset(secured)

    with Wire(talk) as wire:
        assert fetch(f"https://127.0.0.1:{wire.port}/").body == b"all of it"
        resets = True
        assert fetch(f"https://127.0.0.1:{wire.port}/").transient
