import os
import subprocess
import sys

import pytest

COMMAND = [sys.executable, "-m", "siftwell", "extract", "cards.toml", "page.html"]


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "cards.toml").write_text('[records.cards]\neach = "li"\nfields = { name = "b" }')
    (tmp_path / "page.html").write_text("<li><b>Lamp</b>")


@pytest.mark.parametrize(("page", "status"), [("<li><b>Lamp</b>", 0), ("<li><b>Lamp</b><li>", 3)])
def test_a_reader_that_left_changes_neither_the_status_nor_the_work(tmp_path, page, status):
    (tmp_path / "page.html").write_text(page)
    reading, writing = os.pipe()
    os.close(reading)
    done = subprocess.run([*COMMAND, "--summary", "summary.json"], stdout=writing, stderr=writing)
    os.close(writing)
    assert done.returncode == status
    assert '"accepted": 1' in (tmp_path / "summary.json").read_text()


@pytest.mark.skipif(os.name != "posix", reason="needs a POSIX shell")
def test_closed_streams_are_no_failure_and_the_ledger_stays_out_of_the_rows(tmp_path):
    assert subprocess.run(["sh", "-c", '"$@" -o out.csv >&-', "-", *COMMAND]).returncode == 0
    assert "Lamp" in (tmp_path / "out.csv").read_text()
    done = subprocess.run(["sh", "-c", '"$@" 2>&-', "-", *COMMAND], capture_output=True, text=True)
    assert (done.returncode, done.stdout.count("\n")) == (0, 1)
