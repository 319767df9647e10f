import gzip
import hashlib
import json
import random
import socket
import threading
import time
import tracemalloc

import pytest
from crawling import causes, crawl, start_command, urls, wait_until
from hypothesis import given
from hypothesis import strategies as st
from loopback import Answer, Site, redirect

import siftwell
from siftwell.errors import UsageError
from siftwell.fetch.downloads import safe_name

PDF = b"%PDF-1.4 " + random.Random(0).randbytes(300_000)
RECIPE = """
[crawl]
delay = 0
[records.docs]
each = "li"
checks = { max_rejected = 1 }
fields = { name = "b", doc = { css = "a", type = "file" } }
"""


def sha(body):
    return hashlib.sha256(body).hexdigest()


def pdf(body=PDF, **headers):
    return Answer(body, content_type="application/pdf", headers=headers)


def listing(*links):
    return "".join(f'<li><b>n{n}</b><a href="{link}">get</a></li>' for n, link in enumerate(links))


def ranged(body, tag='"1"'):
    def answer(hit):
        if hit.headers["If-None-Match"] == tag:
            return Answer(status=304)
        if hit.headers["If-Range"] != tag:
            return pdf(body, ETag=tag)
        start = int(hit.headers["Range"][6:-1])
        span = f"bytes {start}-{len(body) - 1}/{len(body)}"
        return Answer(body[start:], 206, {"ETag": tag, "Content-Range": span}, "application/pdf")

    return answer


CUT = Answer(PDF[:200_000], 200, {"ETag": '"1"', "Content-Length": len(PDF)}, "application/pdf", hang_up=True)


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "got"


@pytest.fixture
def download(site, folder):
    def run(field=None, records=None, *, state=None, run=None, **settings):
        fields = {"name": "b", "doc": {"css": "a", "type": "file", **(field or {})}}
        records = records or {"docs": {"each": "li", "fields": fields}}
        return crawl(site.url, records, state=state, run={"files": folder, **(run or {})}, **settings)

    return run


def contents(result, folder):
    """Of each record's file, having checked its digest."""
    bodies = [(folder / record["doc"]).read_bytes() for record in result.records()]
    assert list(map(sha, bodies)) == [record["doc_sha256"] for record in result.records()]
    return bodies


def test_a_file_is_fetched_once_however_many_items_name_it(site, download, folder):
    site.pages = {"/": listing("/a/list.pdf", "/a/list.pdf#page=2", "/b/list.pdf", "/get?id=1", "/old")}
    site.pages |= {"/a/list.pdf": pdf(), "/b/list.pdf": pdf(b"other"), "/old": redirect("/a/list.pdf")}
    site.pages["/get?id=1"] = pdf(
        b"", **{"Content-Disposition": "attachment; filename*=UTF-8''k%C4%85%201.PDF"}
    )
    result = download()
    assert result.ok and contents(result, folder) == [PDF, PDF, b"other", b"", PDF]
    assert sorted(site.paths) == sorted(site.pages)
    expected = {f"list-{sha(PDF)[:16]}.pdf", f"list-{sha(b'other')[:16]}.pdf", f"ką-1-{sha(b'')[:16]}.pdf"}
    assert {path.name for path in folder.iterdir()} == expected


@pytest.mark.parametrize(
    "name", ["../../out.pdf", "..\\\\out.pdf", "..", ".bashrc", "x" * 3000, "TMP/out.pdf"]
)
def test_a_file_stays_in_its_folder(site, download, folder, tmp_path, name):
    header = {"Content-Disposition": f'attachment; filename="{name.replace("TMP", str(tmp_path))}"'}
    site.pages = {"/": listing("/a", "/%2e%2e%2f%2e%2e%2fout.pdf"), "/a": pdf(**header)}
    site.fallback = pdf()
    assert contents(download(), folder) == [PDF, PDF]
    assert {path.parent for path in tmp_path.rglob("*") if path != folder} == {folder}


@given(st.text(max_size=400))
def test_any_name_becomes_a_plain_one(name):
    stem, ending = safe_name(name, "application/pdf")
    assert stem and stem[0] != "-" and len((stem + ending).encode()) < 120
    assert not set(stem) & set('./\\:*?"<>| \0\n') and ending.replace(".", "").isalnum()


@pytest.mark.parametrize(
    ("answer", "why"),
    [
        (Answer("no", 404), "HTTP 404"),
        (Answer("no", 500), "HTTP 500"),
        (Answer(status=204), "came with no file"),
        (pdf(PDF + b"!"), "larger than max_file"),
        (Answer(PDF * 2, headers={"Content-Length": None}, hang_up=True), "larger than max_file"),
        (pdf(gzip.compress(b" " * 10**6), **{"Content-Encoding": "gzip"}), "unpacks to more"),
        (Answer(b"%PDF", 206, {"Content-Range": "bytes 0-3/99"}), "cut short"),
        (CUT, "cut short"),
        (Answer("<h1>Please sign in</h1>"), "it is a web page"),
        (pdf(b"<!DOCTYPE html><p>Not found"), "it is a web page"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_failed_download_rejects_its_item_and_leaves_no_file(site, download, folder, answer, why):
    site.pages = {"/": listing("/bad.pdf", "/good.pdf"), "/bad.pdf": answer, "/good.pdf": pdf()}
    result = download(retries=0, max_file=len(PDF), max_body=1000, accept_status=[500])
    (lost,) = result.rejected()
    assert (lost.item, lost.field, lost.reason, lost.raw) == (
        1,
        "doc",
        "download_failed",
        f"{site.url}/bad.pdf",
    )
    assert why in lost.detail
    assert contents(result, folder) == [PDF] and len(list(folder.iterdir())) == 1


def test_a_list_of_files_and_on_invalid(site, download, folder):
    site.pages = {
        "/": "<li><b>x</b><a href=/a.pdf></a><a href=/no.pdf></a></li><li><b>y</b>",
        "/a.pdf": pdf(),
    }
    assert [each.item for each in download({"many": True}).rejected()] == [1]
    some, none = download({"many": True, "on_invalid": "null"}).records()
    assert (some["doc"][1], some["doc_sha256"]) == (None, [sha(PDF), None])
    assert (none["doc"], none["doc_sha256"]) == ([], [])
    assert [each["doc_sha256"] for each in download({"first": True, "required": False}).records()] == [
        sha(PDF),
        None,
    ]


def test_files_on_detail_pages_and_in_values(site, download):
    site.pages = {"/": listing("/1"), "/1": "<h1>7</h1><img src=/p.png>", "/p.png": Answer(b"png")}
    site.pages["/n0/7.pdf"] = pdf()
    made = {"value": "/{name}/{id}.pdf", "type": "file"}
    detail = {"link": "a", "fields": {"id": "h1", "photo": {"css": "img", "type": "file"}}}
    fields = {"doc": made, "name": "b", "shown": {"value": "files/{photo}"}}
    (record,) = download(records={"docs": {"each": "li", "fields": fields, "detail": detail}}).records()
    assert (record["doc_sha256"], record["photo_sha256"]) == (sha(PDF), sha(b"png"))
    assert record["shown"] == f"files/p-{sha(b'png')[:16]}.png"


def test_a_file_can_also_be_read_as_a_page(site, download, folder):
    site.pages = {"/": listing("/a.csv"), "/a.csv": Answer("x,y\n1,2\n3,4\n", content_type="text/csv")}
    docs = {"each": "li", "fields": {"doc": {"css": "a", "type": "file"}}}
    rows = {"from": {"set": "docs", "link": "a"}, "table": True, "fields": {"y": {"column": "y"}}}
    result = download(records={"docs": docs, "rows": rows})
    assert [each["y"] for each in result.records("rows")] == ["2", "4"]
    assert (folder / result.records("docs")[0]["doc"]).read_text() == "x,y\n1,2\n3,4\n"


def test_another_host_is_asked_by_its_own_rules_and_sees_no_header(site, download, folder):
    with Site({"/robots.txt": "User-agent: *\nDisallow: /no", "/a.pdf": pdf()}) as other:
        site.pages = {"/": listing("/out", f"{other.url}/no.pdf", f"{other.url}/denied.pdf")}
        site.pages["/out"] = redirect(f"{other.url}/a.pdf")
        result = download(headers={"X-Key": "k"}, deny=["denied"])
    assert contents(result, folder) == [PDF] and other.paths == ["/a.pdf"]
    assert not any(hit.headers["X-Key"] for hit in other.hits)
    assert "robots.txt forbids" in causes(result) and "crawl.deny" in causes(result)


def test_a_page_that_refreshes_to_the_file_is_followed(site, download, folder):
    site.pages = {
        "/": listing("/wait"),
        "/wait": '<meta http-equiv=refresh content="3;/a.pdf">',
        "/a.pdf": pdf(),
    }
    assert contents(download(), folder) == [PDF]


def test_compression_on_the_way_is_undone_but_an_archive_is_kept(site, download, folder):
    packed = pdf(gzip.compress(PDF), **{"Content-Encoding": "gzip"})
    site.pages = {"/": listing("/a.pdf", "/a.tar.gz"), "/a.pdf": packed, "/a.tar.gz": packed}
    assert contents(download(), folder) == [PDF, packed.body]


@pytest.mark.parametrize(("now", "tag"), [(PDF, '"1"'), (PDF[::-1], '"2"')], ids=["same", "changed"])
def test_a_cut_download_goes_on_unless_the_file_has_changed(site, download, folder, tmp_path, now, tag):
    site.pages = {"/": listing("/a.pdf"), "/a.pdf": [CUT, ranged(now, tag)]}
    assert not download(state=tmp_path / "s", retries=0).ok
    result = download(state=tmp_path / "s", retries=0, run={"retry_failed": True})
    assert contents(result, folder) == [now] and len(list(folder.iterdir())) == 1
    assert int(site.hits[-1].headers["Range"][6:-1]) > 0


@pytest.fixture
def slow():
    """Serves 64 MiB, with a pause after each of the first few."""

    def serve():
        with server.accept()[0] as connection:
            connection.recv(65536)
            connection.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n" % 2**26)
            for n in range(64):
                connection.sendall(bytes(2**20))
                time.sleep(0.25 * (n < 6))

    with socket.create_server(("127.0.0.1", 0)) as server:
        threading.Thread(target=serve, daemon=True).start()
        yield f"http://127.0.0.1:{server.getsockname()[1]}/big.bin"


def test_a_large_file_is_streamed_and_may_outlast_the_timeout(site, download, folder, slow):
    site.pages = {"/": listing(slow)}
    tracemalloc.start()
    try:
        (record,) = download(timeout=1, retries=0, robots=False).records()
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert (folder / record["doc"]).stat().st_size == 2**26 and peak < 2**25


def test_a_second_run_fetches_only_what_changed_or_is_missing(site, download, folder, tmp_path):
    site.pages = {"/": listing("/a", "/b", "/c")} | {f"/{name}": ranged(name.encode()) for name in "abc"}
    _, removed, replaced = download(state=tmp_path / "s").records()
    (folder / removed["doc"]).unlink()
    site.pages["/c"] = ranged(b"new", '"2"')
    site.hits.clear()
    assert contents(download(state=tmp_path / "s"), folder) == [b"a", b"b", b"new"]
    assert sorted(hit.path for hit in site.hits if hit.headers["If-None-Match"]) == ["/a", "/c"]
    assert (folder / replaced["doc"]).read_bytes() == b"c"


def test_a_paused_run_goes_on_into_another_folder(site, download, tmp_path):
    site.pages, site.fallback = {"/": listing("/a", "/b", "/c")}, pdf()
    paused = download(state=tmp_path / "s", run={"max_pages": 2})
    assert paused.ok and urls(paused)["pending"] == 2
    result = download(state=tmp_path / "s", run={"files": tmp_path / "other"})
    assert contents(result, tmp_path / "other") == [PDF] * 3 and site.paths.count("/") == 1


def test_a_killed_run_goes_on(site, cli, tmp_path):
    (tmp_path / "r.toml").write_text(RECIPE)
    site.pages = {"/": listing("/a.pdf"), "/a.pdf": [Answer(**vars(CUT) | {"hang_up": False}), ranged(PDF)]}
    command = ["run", "r.toml", "--start", site.url, "-o", "out.jsonl"]
    running = start_command(tmp_path, *command)
    wait_until(lambda: any(path.stat().st_size == 200_000 for path in tmp_path.glob("out.files/.*/*")))
    running.kill()
    running.communicate()
    assert cli(*command).returncode == 0 and site.hits[-1].headers["Range"] == "bytes=199999-"
    record = json.loads((tmp_path / "out.jsonl").read_text())
    assert (tmp_path / "out.files" / record["doc"]).read_bytes() == PDF


def test_the_other_commands_download_nothing(site, cli, tmp_path):
    (tmp_path / "r.toml").write_text(RECIPE)
    site.pages = {"/": listing("/a.pdf", "/gone.pdf"), "/a.pdf": pdf()}
    tried = cli("try", "r.toml", site.url)
    assert f"{site.url}/a.pdf" in tried.stdout and "files of docs.doc" in tried.stdout and site.paths == ["/"]
    rows = cli("run", "r.toml", "--start", site.url, "--files", "kept").stdout
    assert (tmp_path / "kept" / json.loads(rows)["doc"]).is_file()
    site.hits.clear()
    cli("export", "r.siftwell", "-o", "r.warc.gz")
    for command in (
        ["export", "r.siftwell"],
        ["extract", "r.toml", "r.siftwell"],
        ["extract", "r.toml", "r.warc.gz"],
    ):
        assert cli(*command).stdout == rows
    assert f"saved as {json.loads(rows)['doc']}" in cli("why", "r.siftwell", "/a.pdf").stdout
    assert cli("snapshot", "r.toml", "r.siftwell", "--to", "f").returncode == 0
    assert cli("test", "r.toml", "f").returncode == 0
    (fixture,) = tmp_path.rglob("*.page.*")
    assert fixture.read_text() == site.pages["/"] and not site.hits
    records, rejected = siftwell.extract(tmp_path / "r.toml", site.pages["/"], site.url)
    assert not records and "only a run downloads" in rejected[0].detail


def test_a_record_class(site, folder):
    class Doc(siftwell.Record, each="li"):
        doc: str = siftwell.field("a", type="file")
        doc_sha256: str

    site.pages = {"/": listing("/a.pdf"), "/a.pdf": pdf()}
    (record,) = siftwell.run(Doc, start=site.url, files=folder, delay=0).records()
    assert record.doc_sha256 == sha((folder / record.doc).read_bytes()) == sha(PDF)
    with pytest.raises(UsageError, match="say where they go"):
        siftwell.run(Doc, start=site.url)
    with pytest.raises(UsageError, match="is not a folder"):
        siftwell.run(Doc, start=site.url, files=folder / record.doc / "in")


@pytest.mark.parametrize(
    ("fields", "why"),
    [
        ({"b": {"type": "file", "default": "x"}}, "has no default"),
        ({"a_sha256": "b"}, "clashes with"),
        ({"b": {"type": "file", "value": "/{a_sha256}"}}, "known only once that file is downloaded"),
        ({"b": {"each": "p", "fields": {"c": {"type": "file"}}}}, "not of nested records"),
    ],
)
def test_what_cannot_work_does_not_load(fields, why):
    with pytest.raises(siftwell.RecipeError, match=why):
        siftwell.Recipe.from_dict({"records": {"r": {"fields": {"a": {"type": "file"}, **fields}}}})
