import os
import sqlite3
import sys
from contextlib import closing, suppress
from pathlib import Path

import pytest
from crawling import wait_until

from siftwell.store.state import StateFile


def open_files():
    names = set()
    for descriptor in Path("/proc/self/fd").iterdir():
        with suppress(OSError):
            names.add(str(descriptor.readlink()))
    return names


def flush_and_close(path):
    with StateFile(path, write=True, create=True) as state:
        state.db.execute("INSERT INTO pauses VALUES ('shop.test', 1)")
        state.db.commit()
        state.wal.flush()


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_a_flushed_log_is_neither_left_behind_nor_left_open(tmp_path, monkeypatch):
    path, synced = tmp_path / "s.siftwell", []
    monkeypatch.setattr(os, "fsync", lambda file: synced.append(file.name))
    flush_and_close(path)
    assert synced == [f"{path}-wal"]
    assert not list(tmp_path.glob("*-wal"))
    wait_until(lambda: not any(name.startswith(str(tmp_path)) for name in open_files()))


def test_a_flush_that_fails_loses_nothing(tmp_path, monkeypatch):
    def fail(_):
        raise OSError("no space left")

    monkeypatch.setattr(os, "fsync", fail)
    flush_and_close(tmp_path / "s.siftwell")
    with closing(sqlite3.connect(tmp_path / "s.siftwell")) as db:
        assert db.execute("SELECT host FROM pauses").fetchall() == [("shop.test",)]
