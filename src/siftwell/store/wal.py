"""SQLite's write-ahead log. Its slow chores wait for the disk, so threads do them while a run goes on."""

import os
import sqlite3
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from threading import Thread
from typing import BinaryIO


class WriteAheadLog:
    def __init__(self, state: Path | None) -> None:
        """A temporary state file has no path, and no log."""
        self._state = state
        self._file: BinaryIO | None = None  # open from the first flush on
        self._flushing: Thread | None = None

    def flush(self) -> None:
        """Begin to put the log on the disk, which is half of what a checkpoint waits for."""
        if self._state and not (self._flushing and self._flushing.is_alive()):
            self._flushing = Thread(target=self._sync, args=(self._state,))
            self._flushing.start()

    def _sync(self, state: Path) -> None:
        with suppress(OSError):  # SQLite meets the same error, and reports it
            self._file = self._file or Path(f"{state.resolve()}-wal").open("r+b", 0)  # noqa: SIM115
            os.fsync(self._file)

    @contextmanager
    def checkpointing(self) -> Iterator[None]:
        """While the block runs, move the log into the file, so that closing need not wait for that."""

        def checkpoint(state: Path) -> None:
            with suppress(sqlite3.Error), closing(sqlite3.connect(state)) as db:
                db.execute("PRAGMA wal_checkpoint(PASSIVE)")

        with ThreadPoolExecutor(1) as thread:
            if self._state:
                thread.submit(checkpoint, self._state)
            yield

    @contextmanager
    def deleting(self) -> Iterator[None]:
        """For the block in which SQLite deletes the log. Whoever closes it last waits until it is freed."""
        if self._flushing:
            self._flushing.join()
        file, self._file = self._file, None
        if file and sys.platform == "win32":  # which cannot delete a file that is open
            file.close()
        try:
            yield
        finally:
            if file:
                Thread(target=file.close, daemon=True).start()
