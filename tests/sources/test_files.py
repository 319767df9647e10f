import gzip
import io
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from siftwell.extraction.results import SavedPage
from siftwell.extraction.wanted import HTML_ONLY
from siftwell.sources.files import read_pages
from siftwell.sources.saved import Unreadable

PAGE = "<!doctype html><h1>Ąžuolas</h1>".encode()
URL = "https://flats.test/a"
MHTML = (
    b"From: <Saved by Blink>\r\nMIME-Version: 1.0\r\nContent-Type: multipart/related; boundary=B\r\n\r\n"
    b"--B\r\nContent-Type: text/html\r\nContent-Transfer-Encoding: quoted-printable\r\n"
    b"Content-Location: https://flats.test/a\r\n\r\n<p class=3Dprice>12=\r\n500</p>\r\n--B--\r\n"
)


def zipped(files):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return stream.getvalue()


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def save(name, content=PAGE):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes(content)
    return name


def sources(*given, **options):
    return [found.source for found in read_pages(given, **options)]


def test_files_come_in_the_order_given():
    assert list(read_pages([save("b.txt"), save("a.html")])) == [
        SavedPage("b.txt", PAGE),
        SavedPage("a.html", PAGE),
    ]


def test_a_folder_gives_its_pages_in_natural_order_and_says_nothing_of_the_rest():
    pages = [
        "d/2/x.HTM",
        "d/10/x.html.gz",
        "d/api.json",
        "d/feed.xml",
        "d/item.php?id=9",
        "d/item.php?id=10",
        "d/p.html",
        "d/q.xml",
    ]
    for name in reversed(pages):
        save(name, gzip.compress(PAGE) if name.endswith(".gz") else PAGE)
    for name in ["d/.p.html", "d/.git/a.html", "d/p.html~", "d/p_files/advert.html", "d/logo.svg"]:
        save(name)
    for name, content in {
        "d/a.png": b"\x89PNG\0",
        "d/a.css": b"p{}",
        "d/NOTES": b"hi",
        "d/x.gz": b"\x1f\x8b",
    }.items():
        save(name, content)
    save("d/api.json", b"[]")
    save("d/feed.xml", b"<rss><description><![CDATA[<p>Hi</p>]]></description></rss>")
    os.mkfifo("d/pipe.html")
    Path("d/2/loop").symlink_to("..")
    assert sources("d") == pages
    assert sources("d", wanted=HTML_ONLY) == [
        name for name in pages if name not in ("d/api.json", "d/feed.xml")
    ]


@pytest.mark.parametrize(
    ("content", "why"),
    [
        (b"", "is empty"),
        (b"\xef\xbb\xbf \r\n", "is empty"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "binary"),
        (zipped({"a.csv": b"x"}), "unpack it"),
        (zipped({"a.warc": b"x"})[:-30], "cut short"),
        (gzip.compress(PAGE)[:-6], "cut short"),
        (gzip.compress(b"<p>" + b" " * 2**25, 1), "larger than 32 MiB"),
        (MHTML[:-12], "cut short"),
    ],
    ids=range(8),
)
def test_a_bad_file_costs_only_itself(content, why):
    save("d/1.html"), save("d/2.html", content), save("d/3.html")
    first, bad, last = read_pages(["d"])
    assert first.body == last.body == PAGE
    assert bad.source == "d/2.html"
    assert why in bad.why


def test_what_is_not_there_is_named():
    Path("empty").mkdir()
    Path("links").mkdir()
    Path("links/a.html").symlink_to("gone")
    found = list(read_pages(["nope.html", "empty", "links", URL, "x" * 5000]))
    assert all(isinstance(one, Unreadable) for one in found)
    for one, why in zip(
        found, ["no such file", "no pages", "no such file", "siftwell try", "too long"], strict=True
    ):
        assert why in one.why


@pytest.mark.parametrize("content", [PAGE.decode().encode("utf-16"), PAGE + b"\0", b"\x1b$B<p>"])
def test_odd_text_is_not_binary(content):
    assert list(read_pages([save("a.html", content)])) == [SavedPage("a.html", content)]


def test_a_url_stands_for_one_file_but_does_not_hide_the_names_of_several():
    assert list(read_pages([save("a.html")], url=URL)) == [SavedPage(URL, PAGE, URL)]
    several = read_pages(["a.html", save("b.html")], url=URL)
    assert [(page.source, page.url) for page in several] == [("a.html", URL), ("b.html", URL)]


def test_a_page_saved_as_a_single_file_is_unpacked():
    assert list(read_pages([save("a.mhtml", MHTML)])) == [
        SavedPage(URL, b"<p class=price>12500</p>", URL, "text/html")
    ]


@pytest.mark.parametrize("piped", [PAGE, gzip.compress(PAGE)], ids=["plain", "gzip"])
def test_standard_input(piped):
    code = "from siftwell.sources.files import *; [p] = read_pages(['-']); print(p.source, p.body.hex())"
    done = subprocess.run([sys.executable, "-c", code], input=piped, capture_output=True, check=True)
    assert done.stdout.decode().split() == ["<stdin>", PAGE.hex()]


def test_files_of_data_are_read_where_the_recipe_is_after_them():
    for name in ["d/a.csv", "d/b.tsv.gz", "d/~$c.xlsx", "d/notes.txt"]:
        save(name, gzip.compress(b"name\nJug") if name.endswith(".gz") else b"name\nJug")
    save("d/e.pdf", b"%PDF-1.7\n")
    assert [(page.source, page.content_type) for page in read_pages(["d"])] == [
        ("d/a.csv", "text/csv"),
        ("d/b.tsv.gz", "text/csv"),
        ("d/e.pdf", None),
    ]
    (unread,) = read_pages(["d/e.pdf"], wanted=HTML_ONLY)
    assert "is a PDF" in unread.why and "table = true" in unread.why


def test_an_address_with_no_scheme_is_told_what_it_lacks(cli):
    assert "starts with https://" in cli("scrape", "127.0.0.1:9/page/2.html").stderr
    assert "starts with https://" not in cli("scrape", "pages/2.html").stderr
