import json
import os
import signal
import stat
import subprocess
import sys
import threading
from decimal import Decimal
from pathlib import Path

import pytest

from siftwell.base.columns import Column, Table
from siftwell.errors import OutputError, UsageError
from siftwell.export.files import whole_file, write_whole
from siftwell.export.output import Output, Written

ENDINGS = ["csv", "tsv", "json", "jsonl", "xlsx", "parquet", "sqlite"]
OLD, NEW = [("old", Decimal(1))], [("new", Decimal(2))]
AUTHORS = Table("authors", (Column("name"),))
PRELUDE = """
import os, resource, signal, sys
from siftwell.base.columns import *
from siftwell.errors import OutputError
from siftwell.export.output import Output, Written
books = Table("books", (Column("upc"), Column("price", Kind.DECIMAL)), key=("upc",))
"""


def files():
    return {path.name: path.is_file() and path.read_bytes() for path in Path().iterdir()}


def script(code):
    return [sys.executable, "-c", PRELUDE + code]


@pytest.mark.parametrize(
    ("target", "options", "error", "words"),
    [
        ("out.txt", {}, UsageError, r"\.csv"),
        ("", {}, UsageError, "cannot tell a format"),
        ("nowhere/out.csv", {}, OutputError, "no folder"),
        ("folder.csv", {}, OutputError, "is a folder"),
        ("x" * 300 + ".csv", {}, OutputError, "too long"),
        ("x" * 238 + ".csv", {}, OutputError, "partial.rejected.csv: File name too long"),
        ("out.csv", {"rejected": "./out.csv"}, UsageError, "twice"),
        ("out.csv", {"rejected": "nowhere/r.csv"}, OutputError, "no folder"),
        ("link.csv", {"protect": [Path("urls.csv")]}, UsageError, "destroy urls.csv"),
        ("new.sqlite", {"protect": [Path("new.sqlite")]}, UsageError, "destroy"),
        ("out.csv", {"rejected": "urls.csv", "protect": [Path("urls.csv")]}, UsageError, "destroy"),
        ("mysql://me:hunter2@127.0.0.1/db", {}, UsageError, "postgresql://"),
        ("user=me password=hunter2", {}, UsageError, "postgresql://"),
    ],
)
def test_a_bad_target_is_refused_before_any_work(books, target, options, error, words):
    Path("folder.csv").mkdir()
    Path("urls.csv").write_text("kept")
    Path("link.csv").symlink_to("urls.csv")
    before = files()
    with pytest.raises(error, match=words) as refusal:
        Output(target, [books], **options)
    assert "hunter2" not in str(refusal.value)
    assert files() == before


def test_a_missing_extra_is_named(books, monkeypatch):
    monkeypatch.setitem(sys.modules, "xlsxwriter", None)
    with pytest.raises(UsageError, match=r"\[excel\]"):
        Output("out.xlsx", [books])


def test_several_record_sets_need_a_file_each(export, books, rejection):
    with pytest.raises(UsageError, match=r"\{name\}\.csv"):
        Output("out.csv", [books, AUTHORS])
    written = export("{name}.csv", {books: NEW, AUTHORS: [("a",), ("b",)]}, [rejection])
    assert [str(each) for each in written] == [
        "1 row of books written to books.csv",
        "2 rows of authors written to authors.csv",
        "1 rejection written to books.rejected.csv",
    ]
    assert sorted(files()) == ["authors.csv", "books.csv", "books.rejected.csv"]


@pytest.mark.parametrize("ending", ENDINGS)
def test_the_same_rows_give_the_same_bytes_however_they_arrive(export, books, ending):
    rows = [(f"\ud83d{number}", Decimal(number) / 4) for number in range(600)]
    export(f"whole.{ending}", {books: rows})
    with Output(f"piecemeal.{ending}", [books]) as output:
        for start in range(0, len(rows), 7):
            output.write("books", rows[start : start + 7])
        output.commit(True)
    assert files()[f"whole.{ending}"] == files()[f"piecemeal.{ending}"]


@pytest.mark.parametrize("ending", ENDINGS)
def test_doubtful_rows_go_beside_a_good_output_until_a_good_run(export, books, rejection, ending):
    name = f"books.{ending}"
    export(name, {books: OLD}, [rejection], trusted=False)
    before = files()
    assert sorted(before) == sorted([name, "books.rejected.csv"])

    written = export(name, {books: NEW}, [rejection] * 2, trusted=False)
    assert (written[0].where, written[0].instead_of) == (f"books.partial.{ending}", name)
    assert files().items() > before.items()
    assert files().keys() - before.keys() == {f"books.partial.{ending}", "books.partial.rejected.csv"}

    export(name, {books: NEW})
    assert list(files()) == [name]
    assert files()[name] != before[name]


def test_a_named_rejections_file_is_always_written_and_spared_with_its_output(export, books, rejection):
    export("books.csv", {books: OLD}, rejected="bad.jsonl")
    export("books.csv", {books: NEW}, [rejection], rejected="bad.jsonl", trusted=False)
    assert files()["bad.jsonl"] == b""
    assert json.loads(files()["bad.partial.jsonl"])["line"] == 14


def test_an_output_without_rejections_leaves_their_file_alone(export, books):
    Path("books.rejected.csv").write_text("kept")
    export("books.csv", {books: NEW}, with_rejections=False)
    assert files()["books.rejected.csv"] == b"kept"


@pytest.mark.parametrize("ending", ENDINGS)
def test_leaving_without_a_commit_changes_nothing(export, books, rejection, ending):
    export(f"books.{ending}", {books: OLD}, [rejection])
    before = files()
    with Output(f"books.{ending}", [books]) as output:
        output.write("books", NEW * 1000)
    assert files() == before


@pytest.mark.parametrize("ending", ["csv", "xlsx", "parquet", "sqlite"])
def test_running_out_of_room_is_a_clear_error_that_changes_nothing(export, books, ending):
    export(f"books.{ending}", {books: OLD})
    before = files()
    code = f"""
with Output("books.{ending}", [books]) as output:
    resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))
    try:
        output.write("books", [(f"{{n:060}}", None) for n in range(3000)])
        output.commit(True)
    except OutputError as error:
        print(error)
"""
    done = subprocess.run(script(code), capture_output=True, text=True)
    assert done.stdout.startswith(f"cannot write books.{ending}: ")
    assert done.stderr == ""
    assert files() == before


def test_what_killed_processes_leave_does_not_pile_up(export, books):
    export("books.csv", {books: OLD})
    before = files()
    code = """
with Output("books.csv", [books]) as output:
    output.write("books", [("x", None)] * 9000)
    os.kill(os.getpid(), signal.SIGKILL)
"""
    left = []
    for _ in range(2):
        assert subprocess.run(script(code)).returncode == -signal.SIGKILL
        left.append(files())
    assert left[0] == left[1]
    assert left[0].items() > before.items()
    export("books.csv", {books: OLD})
    assert files() == before


def test_two_writers_of_one_file_do_not_disturb_each_other():
    with whole_file("out") as slow:
        slow.write(b"slow")
        write_whole("out", "quick")
        assert Path("out").read_text() == "quick"
    assert files() == {"out": b"slow"}


def test_a_symlink_is_followed_and_permissions_are_kept(export, books):
    Path("data").mkdir()
    real = Path("data/real.csv")
    real.touch()
    real.chmod(0o640)
    Path("books.csv").symlink_to(real)
    export("books.csv", {books: NEW})
    export("books.csv", {books: OLD}, trusted=False)
    assert Path("books.csv").is_symlink()
    assert b"new" in real.read_bytes()
    assert b"old" in files()["books.partial.csv"]
    assert {stat.S_IMODE(path.stat().st_mode) for path in (real, Path("books.partial.csv"))} == {0o640}


def test_a_private_file_is_its_owners_alone():
    Path("state.json").touch(0o644)
    write_whole("state.json", "{}", private=True)
    assert stat.S_IMODE(Path("state.json").stat().st_mode) == 0o600


def test_a_named_pipe_is_written_to_not_replaced():
    os.mkfifo("pipe")
    received = []
    reader = threading.Thread(target=lambda: received.append(Path("pipe").read_text()), daemon=True)
    reader.start()
    write_whole("pipe", "hello")
    reader.join(5)
    assert received == ["hello"]
    assert Path("pipe").is_fifo()


def test_a_pipe_gets_json_lines_that_name_their_set(export, books, rejection, capsys):
    written = export(None, {books: NEW, AUTHORS: [("a",)]}, [rejection])
    assert (
        capsys.readouterr().out == '{"_set":"books","upc":"new","price":2}\n{"_set":"authors","name":"a"}\n'
    )
    assert "--rejected" in written[-1].withheld
    assert files() == {}


def test_a_pipe_is_utf8_in_any_locale_and_may_close_early():
    code = """
with Output(None, [books]) as output:
    output.write("books", [("\\u0105", None)] * 50_000)
    output.commit(True)
"""
    environment = {**os.environ, "PYTHONIOENCODING": "ascii"}
    with subprocess.Popen(script(code), stdout=-1, stderr=-1, env=environment) as process:
        assert process.stdout.readline() == '{"upc":"ą","price":null}\n'.encode()
        process.stdout.close()
        assert process.stderr.read() == b""
    assert process.returncode == 0


def test_a_terminal_gets_a_short_table_in_which_text_stays_text(export, books, capsys, monkeypatch):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    monkeypatch.setenv("COLUMNS", "50")
    export(None, {books: [("[red]\x1b[2J" + "長" * 90, Decimal("12345678901234567890.5"))] * 500})
    lines = capsys.readouterr().out.splitlines()
    assert lines[0] == "books: 500 rows"
    assert lines[3] == "[red]\\x1b[2J長長長長長長 …  12345678901234567890.5"
    assert lines[23] == "... and 480 more rows. Save everything with -o books.csv"


def test_a_set_named_rows_is_not_named_twice():
    assert str(Written("rows", "x.csv", 2)) == "2 rows written to x.csv"
