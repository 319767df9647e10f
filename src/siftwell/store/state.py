"""An open state file, and its runs."""

import json
import os
import sqlite3
import time
import weakref
from contextlib import ExitStack
from functools import lru_cache
from os import PathLike
from pathlib import Path
from types import TracebackType
from typing import Any, Self

import zstandard

from siftwell.base.masks import Masks
from siftwell.errors import StateError
from siftwell.store import connection
from siftwell.store.bodies import Bodies, upgrade_bodies
from siftwell.store.model import Driver, Run, Stage
from siftwell.store.wal import WriteAheadLog


class StateFile:
    """Use it in a `with` block, which turns SQLite's errors into a StateError and drops uncommitted work.

    One process at a time may `write`; any number may read beside it. With no path it is temporary,
    and lasts through any number of `with` blocks, for as long as the object does.
    """

    def __init__(
        self, path: str | PathLike[str] | None, *, write: bool = False, create: bool = False
    ) -> None:
        self.path = None if path is None else Path(path)
        self._stamp: int | None = None  # of a file that is read with no lock, when it was last written
        self.wal = WriteAheadLog(self.path)
        connection.check_sqlite()
        with ExitStack() as opened:
            try:
                if self.path:
                    self._prepare(self.path, opened, write=write, create=create)
                    if connection.is_read_only(self.path) and not Path(f"{self.path.resolve()}-shm").exists():
                        self._stamp = self.path.stat().st_mtime_ns
                self.db = connection.connect(self.path, write=write)
                if self.path and not write:
                    self.db.execute("BEGIN")  # one view of the file, though a crawl may be writing to it
            except (OSError, sqlite3.Error) as error:
                raise connection.explain(error, self.path) from error
            self.bodies = Bodies(self.db)
            opened.callback(self.db.close)
            self.close = weakref.finalize(self, opened.pop_all().close)

    @staticmethod
    def _prepare(path: Path, opened: ExitStack, *, write: bool, create: bool) -> None:
        def is_new() -> bool:
            return not path.exists() or (path.is_file() and path.stat().st_size == 0)

        # A recipe or an output is often named in place of the state file beside it.
        beside = path.parent / f"{path.stem}.siftwell"
        guess = f" Did you mean {beside}?" if beside != path and os.path.isfile(beside) else ""  # noqa: PTH113
        if is_new() and not create:
            raise StateError(
                f"{path}: no such state file. `siftwell run` makes one beside its recipe.{guess}"
            )
        if path.is_dir():
            raise StateError(f"{path} is a folder. Name one state file, which ends in .siftwell.")
        if not is_new() and not connection.is_state_file(path):
            raise StateError(
                f"{path} is not a siftwell state file, or is damaged. It was left untouched.{guess}"
            )
        if not path.parent.is_dir():
            raise StateError(f"cannot make the state file {path}: there is no folder {path.parent}")
        if write and not is_new() and connection.is_read_only(path):
            raise StateError(f"cannot write {path}: it or its folder is read-only. Work on a copy of it.")
        if write:
            _lock(path, opened)
            if is_new():
                connection.create(path.resolve())

    def __reduce__(self) -> tuple[Any, ...]:
        """Sent to a worker process, it is opened there once, for reading."""
        assert self.path is not None
        return _opened_in_worker, (self.path.absolute(),)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _: object, error: BaseException | None, trace: TracebackType | None) -> None:
        if self.path:
            with self.wal.deleting():
                self.close()
        else:
            self.rollback()
        if isinstance(error, sqlite3.OperationalError) and "user-defined function raised" in str(error):
            # Our SQL functions fail only when a signal lands in them, and sqlite3 drops that exception.
            raise KeyboardInterrupt from None
        if self.path and self._stamp and self._stamp != self.path.stat().st_mtime_ns:
            raise StateError(f"{self.path} changed while it was read. Run the command again.") from error
        if isinstance(error, sqlite3.Error | zstandard.ZstdError):
            raise connection.explain(error, self.path) from error

    def rollback(self) -> None:
        self.db.rollback()
        self.bodies = Bodies(self.db)  # the old one may remember what has just been undone

    def runs(self) -> list[Run]:
        """Oldest first."""
        rows = self.db.execute(
            f"SELECT {', '.join(Run._fields)} FROM runs WHERE stage != ? ORDER BY id", (Stage.REPLACED,)
        )
        return [_as_run(row) for row in rows]

    def run(self, number: int | None = None) -> Run:
        """The run with that number, or the latest."""
        found = [run for run in self.runs() if number in (None, run.id)]
        if not found:
            raise StateError(f"{self.path} holds no run{'' if number is None else f' {number}'}")
        return found[-1]

    def begin_run(
        self,
        driver: Driver,
        recipe: str,
        own_types: str,
        plan_digest: str,
        fetch_digest: str,
        *,
        reuse: bool = True,
    ) -> Run:
        """Start a run in place of any unfinished one, whose replies it reuses if they still serve."""
        previous = self.runs()[-1:]
        reuse_from = None
        if previous and previous[0].stage is not Stage.FINISHED:
            self.set_stage(previous[0].id, Stage.REPLACED)
            if reuse and previous[0].fetch_digest == fetch_digest:
                reuse_from = previous[0].reuse_from
        if reuse_from is None:
            self.db.execute("DELETE FROM cookies")
        number = self.db.execute(
            "INSERT INTO runs"
            " (driver, stage, started_at, recipe, own_types, plan_digest, fetch_digest, reuse_from)"
            " VALUES (?, ?, ?, ?, ?, ?, ?, 0)",
            (driver, Stage.CRAWLING, time.time(), recipe, own_types, plan_digest, fetch_digest),
        ).lastrowid
        self.db.execute("UPDATE runs SET reuse_from = coalesce(?, id) WHERE id = ?", (reuse_from, number))
        return self.run(number)

    def origins(self, run: int) -> frozenset[str]:
        """The origins that a run started from, each as a scheme and a `host_of`."""
        (origins,) = self.db.execute("SELECT origins FROM runs WHERE id = ?", (run,)).fetchone()
        return frozenset(json.loads(origins))

    def fetch_times(self, run: Run) -> tuple[float, float]:
        """When the fetching of an unfinished run's pages began, and when the last new one came."""
        first, last = self.db.execute(
            "SELECT started_at, max(started_at, coalesce((SELECT max(fetched_at) FROM visits JOIN bodies"
            " ON bodies.id = body WHERE run >= runs.id), 0)) FROM runs WHERE id >= ? ORDER BY id",
            (run.reuse_from,),
        ).fetchone()
        return first, last

    def set_stage(self, run: int, stage: Stage) -> None:
        self.db.execute("UPDATE runs SET stage = ? WHERE id = ?", (stage, run))

    def set_recipe(self, run: int, recipe: str) -> None:
        self.db.execute("UPDATE runs SET recipe = ? WHERE id = ?", (recipe, run))

    def end_run(self, run: int, summary: str, *, finished: bool, good: bool) -> None:
        """Record the verdict. Call it once the output is delivered, so that a kill before then resumes."""
        self.db.execute(
            "UPDATE runs SET ended_at = ?, summary = ?, good = ? WHERE id = ?",
            (time.time(), summary, finished and good, run),
        )
        if finished:
            self.set_stage(run, Stage.FINISHED)
        self.db.commit()

    def result_of(self, visit: int) -> bytes | None:
        """What a visit's page gave, as JSON."""
        row = self.db.execute("SELECT json FROM readings WHERE visit = ?", (visit,)).fetchone()
        return row[0] if row else None

    def body_and_masks(self, body: int) -> tuple[bytes, float, Masks]:
        """A kept body, when it was first fetched, and the secrets that it repeats."""
        return self.bodies.content(body), *self.bodies.about(body)


@lru_cache(maxsize=4)
def _opened_in_worker(path: Path) -> StateFile:
    """A state file for a worker, which reads only bodies. The rest of an old file is not migrated."""
    state = StateFile(None)
    state.db = connection.reader(path)
    if state.db.execute("PRAGMA user_version").fetchone()[0] < connection.FORMAT_VERSION:
        upgrade_bodies(state.db, in_place=False)
    state.bodies = Bodies(state.db)
    return state


def _as_run(row: tuple[Any, ...]) -> Run:
    run = Run(*row)
    return run._replace(driver=Driver(run.driver), stage=Stage(run.stage), good=bool(run.good))


def _lock(path: Path, opened: ExitStack) -> None:
    """Keep other writers out. The system releases the lock when the process dies, however it dies."""
    from filelock import FileLock, Timeout

    lock = FileLock(f"{path.resolve()}.lock", timeout=0, thread_local=False)
    try:
        lock.acquire()
    except Timeout:
        raise StateError(
            f"{path} is in use by another siftwell process. Wait for it to end, or use another state file."
        ) from None
    opened.callback(lock.release)
