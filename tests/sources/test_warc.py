import gzip
import io
import lzma
import subprocess
import sys
import zipfile
import zlib
from datetime import UTC, datetime

import brotli
import pytest
import zstandard
from warcio import ArchiveIterator

from siftwell.extraction.results import SavedPage
from siftwell.extraction.wanted import HTML_ONLY
from siftwell.sources.files import read_pages
from siftwell.sources.saved import Unreadable
from siftwell.sources.warc_writer import Archived, write_warc

URL = "https://flats.test/a"
PAGE = b"<html><h1>Flat</h1><p>50 m2, second floor</p></html>"
WHEN = datetime(2024, 3, 1, 9, 30, tzinfo=UTC)


def record(block, kind="response", url=URL, extra="", length=None):
    head = (
        f"WARC/1.0\r\nWARC-Type: {kind}\r\nWARC-Target-URI: {url}\r\nWARC-Date: 2024-03-01T09:30:00Z\r\n"
        f"{extra}Content-Length: {len(block) if length is None else length}\r\n\r\n"
    )
    return head.encode() + block + b"\r\n\r\n"


def reply(body=PAGE, headers="", status="200 OK", content_type="text/html"):
    return f"HTTP/1.1 {status}\r\nContent-Type: {content_type}\r\n{headers}\r\n".encode() + body


def chunked(body):
    return b"9;a=b\r\n%s\r\n%x\r\n%s\r\n0\r\n\r\n" % (body[:9], len(body) - 9, body[9:])


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        (tmp_path / "a.warc").write_bytes(content)
        return list(read_pages([str(tmp_path / "a.warc")], **options))

    return read


WHOLE = {
    "plain": record(reply()),
    "brackets": record(reply(), url=f"<{URL}>"),
    "resource": record(PAGE, "resource", extra="Content-Type: text/html\r\n"),
    "chunked": record(reply(chunked(PAGE), "Transfer-Encoding: Chunked\r\n")),
    "gzip": record(reply(gzip.compress(PAGE), "Content-Encoding: gzip\r\n")),
    "zlib": record(reply(zlib.compress(PAGE), "Content-Encoding: deflate\r\n")),
    "deflate": record(reply(zlib.compress(PAGE, wbits=-15), "Content-Encoding: deflate\r\n")),
    "zstd": record(reply(zstandard.compress(PAGE), "Content-Encoding: zstd\r\n")),
    "brotli": record(reply(brotli.compress(PAGE), "Content-Encoding: br\r\n")),
    "after early hints": record(b"HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 103 \r\nLink: <a>\r\n\r\n" + reply()),
    "both": record(
        reply(chunked(gzip.compress(PAGE)), "Content-Encoding: gzip\r\nTransfer-Encoding: chunked\r\n")
    ),
    "stored decoded": record(reply(PAGE, "Content-Encoding: br\r\nTransfer-Encoding: chunked\r\n")),
}
BROKEN = {
    "only a part": record(reply(), extra="WARC-Truncated: length\r\n"),
    "part of the page": record(reply(status="206 Partial Content")),
    "of its 999 bytes": record(reply(PAGE, "Content-Length: 999\r\n")),
    "last chunk": record(reply(chunked(PAGE)[:-5], "Transfer-Encoding: chunked\r\n")),
    "data is cut short": record(reply(gzip.compress(PAGE)[:-9], "Content-Encoding: gzip\r\n")),
    "compressed data is cut": record(reply(zstandard.compress(PAGE)[:-3], "Content-Encoding: zstd\r\n")),
    "unpacks to more": record(reply(zstandard.compress(b" " * 2**26), "Content-Encoding: zstd\r\n")),
    "more than the limit": record(reply(gzip.compress(b" " * (2**25 + 1), 1), "Content-Encoding: gzip\r\n")),
    "its compressed data is": record(reply(brotli.compress(PAGE)[:-3], "Content-Encoding: br\r\n")),
    "it unpacks to more": record(reply(brotli.compress(b" " * 2**26, quality=1), "Content-Encoding: br\r\n")),
    "compressed as lzma": record(reply(b"\x1b\x03\x00\xf8", "Content-Encoding: lzma\r\n")),
    "no HTTP reply": record(PAGE),
    "length is wrong": record(reply(), length=len(reply()) - 12),
    "no length": record(reply(), length="many"),
}


@pytest.mark.parametrize("form", WHOLE)
def test_a_page_comes_with_its_url_and_date(read, form):
    assert read(WHOLE[form], url="https://other.test/") == [SavedPage(URL, PAGE, URL, "text/html", WHEN)]


@pytest.mark.parametrize("why", BROKEN)
def test_a_broken_record_is_named_and_costs_only_itself(read, why):
    before, broken, after = read(WHOLE["plain"] + BROKEN[why] + WHOLE["plain"])
    assert before.body == after.body == PAGE
    assert broken.why.startswith(f"record 2 ({URL}): ")
    assert why in broken.why


@pytest.mark.parametrize("pack", [bytes, gzip.compress, zstandard.compress], ids=["plain", "gzip", "zstd"])
def test_an_archive_cut_anywhere_never_gives_part_of_a_page(read, pack):
    one = pack(WHOLE["plain"])
    for length in range(8, len(one) - 4, 3):
        first, *rest = read(one + one[:length])
        assert first.body == PAGE
        assert isinstance(rest[-1], Unreadable)
        assert all(found.body == PAGE for found in rest if isinstance(found, SavedPage))


def test_a_record_that_fails_its_checksum_is_no_page(read):
    stored = gzip.compress(WHOLE["plain"], 0)
    first, damaged = read(stored + stored.replace(b"50 m2", b"90 m2"))
    assert first.body == PAGE
    assert "damaged at record 2" in damaged.why


def test_records_that_are_not_pages_are_passed_over(read):
    others = (
        record(b"GET / HTTP/1.1\r\n\r\n", "request")
        + record(reply(b"\x89PNG", content_type="image/png"), extra="WARC-Truncated: length\r\n")
        + record(reply(status="404 Not Found"))
        + record(reply(status="301 Moved"))
        + record(reply(b"User-agent: *", content_type="text/plain"))
        + record(reply(status="404 Not Found"), url=f"{URL}/b")
        + record(PAGE, "resource", "metadata://log", "Content-Type: text/html\r\n")
        + record(PAGE, "resource", "ftp://flats.test/a", "Content-Type: text/html\r\n")
        + record(reply(status="302 Found", headers="Location: /b\r\n"))
    )
    assert [page.body for page in read(others + WHOLE["plain"])] == [PAGE]
    passed = []
    assert "no pages" in read(others, on_passed_over=passed.append)[0].why
    assert [(one.what, one.total, one.example) for one in passed] == [
        ("image/png", 1, URL),
        ("status 404", 2, URL),
        ("status 301", 1, URL),
        ("text/plain", 1, URL),
        ("with no HTTP URL", 1, "ftp://flats.test/a"),
        ("a redirect", 1, URL),
    ]


def test_an_archive_in_a_folder_that_cannot_be_read_is_named(tmp_path):
    (tmp_path / "a.arc.gz").write_bytes(gzip.compress(b"filedesc://a.arc 0.0.0.0 20240301 text/plain 0\n"))
    (tmp_path / "b.warc.xz").write_bytes(lzma.compress(WHOLE["plain"]))
    arc, packed = read_pages([str(tmp_path)])
    assert "ARC archive" in arc.why
    assert isinstance(packed, Unreadable) and packed.source.endswith("b.warc.xz")


def test_a_card_finds_its_page_under_the_archivers_spelling(tmp_path, cli):
    links = ["/caf%c3%a9", "/b;jsessionid=1"]
    listing = "".join(f'<li><a href="{link}">Flat</a>' for link in links).encode()
    moved = record(
        reply(status="301 Moved", headers="Location: /%7eb\r\n"), url="https://flats.test" + links[1]
    )
    pages = b"".join(record(reply(), url=f"https://flats.test{path}") for path in (links[0], "/%7eb"))
    (tmp_path / "a.warc").write_bytes(record(reply(listing)) + moved + pages)
    recipe = '[records.r]\neach = "li"\nfields = { a = "a" }\ndetail = { link = "a", fields = { h = "h1" } }'
    (tmp_path / "r.toml").write_text(recipe)
    done = cli("extract", "r.toml", "a.warc")
    assert (done.returncode, done.stdout.count('"h":"Flat"')) == (0, 2)


def test_a_revisit_is_read_from_the_record_that_it_refers_to(read, tmp_path):
    digest = "WARC-Payload-Digest: sha1:ABC\r\n"
    (tmp_path / "old.warc").write_bytes(record(reply(), extra=f"{digest}WARC-Record-ID: <urn:1>\r\n"))
    revisits = (
        record(reply(b""), "revisit", extra=digest)
        + record(reply(b""), "revisit", f"{URL}/b", digest)
        + record(b"", "revisit", f"{URL}/c", "WARC-Refers-To: <urn:1>\r\n")
    )
    assert ["revisit" in one.why for one in read(revisits)] == [True] * 3
    passed = []
    pages = read_pages([str(tmp_path)], on_passed_over=passed.append)
    assert sorted((page.url, page.body) for page in pages) == [(URL + end, PAGE) for end in ("", "/b", "/c")]
    assert [(one.total, one.example) for one in passed] == [(1, URL)]


def test_a_wacz_gives_the_pages_of_its_archives(read):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as wacz:
        wacz.writestr("archive/data.warc.gz", gzip.compress(WHOLE["plain"] + BROKEN["last chunk"]))
        wacz.writestr("archive/text.warc", record(b"words", "resource", "urn:text:1"))
        wacz.writestr("pages/pages.jsonl", "{}")
    page, broken = read(stream.getvalue())
    assert page.body == PAGE and broken.source.endswith("/archive/data.warc.gz")


def test_zstd_records_may_share_a_dictionary(read):
    packer = zstandard.ZstdCompressor(dict_data=zstandard.ZstdCompressionDict(WHOLE["plain"]))
    dictionary = zstandard.compress(WHOLE["plain"])
    opening = b"\x5d\x2a\x4d\x18" + len(dictionary).to_bytes(4, "little") + dictionary
    assert [page.body for page in read(opening + packer.compress(WHOLE["plain"]) * 2)] == [PAGE, PAGE]


def test_json_replies_are_pages_unless_left_out(read):
    archive = record(reply(b"[1]", content_type="application/ld+json")) + WHOLE["plain"]
    assert [page.body for page in read(archive)] == [b"[1]", PAGE]
    assert [page.body for page in read(archive, wanted=HTML_ONLY)] == [PAGE]


def written(*replies):
    stream = io.BytesIO()
    write_warc(stream, replies)
    return stream.getvalue()


def test_what_is_written_is_valid_and_reads_back(read, tmp_path):
    moment, kind = WHEN.replace(microsecond=25), "text/html; charset=windows-1257"
    archive = written(
        Archived(f"{URL}/old", 301, None, None, WHEN, URL),
        Archived(URL, 200, kind, PAGE, moment, None),
        Archived(f"{URL}/odd", 599, "text/html", b"", WHEN, None),
    )
    assert read(archive) == [SavedPage(URL, PAGE, URL, kind, moment)]
    command = [sys.executable, "-m", "warcio.cli", "check", "-v", tmp_path / "a.warc"]
    checked = subprocess.run(command, capture_output=True, text=True, check=True)
    assert checked.stdout.count("digest pass") == 4


def test_headers_stay_one_line_and_carry_no_credentials():
    sly = "\r\nSet-Cookie: ą=1"
    archive = written(
        Archived(f"https://me:secret@flats.test/{sly}", 302, sly, b"", WHEN, f"//me:secret@b.test/{sly}")
    )
    _, response = ArchiveIterator(io.BytesIO(archive))
    assert [name for name, _ in response.http_headers.headers] == [
        "Content-Type",
        "Location",
        "Content-Length",
    ]
    assert "Set-Cookie" not in response.rec_headers
    assert b"secret" not in gzip.decompress(archive)


@pytest.mark.parametrize(
    ("name", "pages", "unreadable"),
    [
        ("example.warc", 1, 0),
        ("example.warc.gz", 1, 0),
        ("example-bad-non-chunked.warc.gz", 1, 0),
        ("example-iana.org-chunked.warc", 1, 0),
        ("example-resource.warc.gz", 1, 0),
        ("example-trunc.warc", 0, 1),
        ("example-wget-bad-target-uri.warc.gz", 1, 0),
        ("post-test.warc.gz", 3, 0),
        ("whirlwind.warc.gz", 1, 0),
    ],
)
def test_real_archives(real_data, name, pages, unreadable):
    found = list(read_pages([str(next(real_data("warc").rglob(name)))]))
    whole = [page for page in found if isinstance(page, SavedPage)]
    assert (len(whole), len(found) - len(whole)) == (pages, unreadable)
    for page in whole:
        assert page.body.rstrip().endswith((b"</html>", b"}"))
        assert page.url.startswith("http")
        assert page.fetched_at.tzinfo is UTC
