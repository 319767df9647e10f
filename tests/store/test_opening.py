import gzip
import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

import siftwell
from siftwell.errors import StateError
from siftwell.store import connection
from siftwell.store.state import StateFile

RECIPE = '[crawl]\ndelay = 0\n[records.r]\nfields = { name = "h1" }\n'


@pytest.fixture
def state(site, tmp_path):
    site.pages["/"] = "<h1>Jug</h1>"
    (tmp_path / "r.toml").write_text(RECIPE)
    (tmp_path / "disk #1").mkdir()
    path = tmp_path / "disk #1" / "s.siftwell"
    siftwell.run(tmp_path / "r.toml", path, start=site.url)
    return path


@pytest.fixture
def without_writing(tmp_path):
    """Runs the command with a folder read-only. Root first gives up its right to ignore that."""
    as_user = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    if as_user and not shutil.which("setpriv"):
        pytest.skip("root needs setpriv to be refused a write")

    def run(folder, *words):
        before = {path: path.read_bytes() for path in folder.iterdir()}
        for path in (*before, folder):
            path.chmod(0o500)
        command = [*as_user, sys.executable, "-m", "siftwell", *map(str, words)]
        done = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path, check=False)
        folder.chmod(0o700)
        assert {path: path.read_bytes() for path in folder.iterdir()} == before
        return done

    return run


def test_a_state_file_in_a_read_only_folder_is_read(state, without_writing):
    assert '"Jug"' in without_writing(state.parent, "extract", "r.toml", state, "--workers", 1).stdout
    assert "read-only" in without_writing(state.parent, "prune", state, "--keep", 1).stderr


def test_so_is_one_of_format_1(tmp_path, without_writing):
    (folder := tmp_path / "disk").mkdir()
    packed = Path(__file__).parents[1] / "formats" / "1" / "posts.siftwell.gz"
    (folder / "s.siftwell").write_bytes(gzip.decompress(packed.read_bytes()))
    assert without_writing(folder, "export", folder / "s.siftwell").stdout.count("\n") == 6


@pytest.mark.parametrize("sides", [["-wal"], ["-wal", "-shm"]])
def test_so_is_what_a_killed_run_left_in_its_log(state, tmp_path, without_writing, sides):
    (folder := tmp_path / "copy").mkdir()
    with closing(sqlite3.connect(state)) as db:
        db.execute("UPDATE page_results SET json = CAST(replace(CAST(json AS TEXT), 'Jug', 'Mug') AS BLOB)")
        db.commit()
        for side in ("", *sides):
            shutil.copy(f"{state}{side}", folder)
    assert '"Mug"' in without_writing(folder, "export", folder / state.name).stdout


def test_a_file_that_changes_while_it_is_read_with_no_lock_is_not_trusted(state, monkeypatch):
    monkeypatch.setattr(connection, "is_read_only", lambda _: True)
    with pytest.raises(StateError, match="changed while it was read"), StateFile(state):
        os.utime(state, (1, 1))


def test_an_sqlite_without_json_is_named(tmp_path, monkeypatch):
    crippled = sqlite3.connect(":memory:")
    crippled.execute("CREATE TABLE json_each (hides_the_function)")
    monkeypatch.setattr(sqlite3, "connect", lambda _: crippled)
    with pytest.raises(StateError, match="needs SQLite with its JSON functions"):
        StateFile(tmp_path / "s.siftwell", write=True, create=True)
    assert not list(tmp_path.iterdir())


def test_an_old_sqlite_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    monkeypatch.setattr(sqlite3, "sqlite_version", "3.34.1")
    with pytest.raises(StateError, match=r"needs SQLite 3\.35 or later, and this Python has 3\.34\.1"):
        StateFile(tmp_path / "s.siftwell", write=True, create=True)
    assert not list(tmp_path.iterdir())
