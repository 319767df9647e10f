"""Creates, checks and opens a state file. A file that is not a sound one of ours is left untouched."""

import os
import sqlite3
import zlib
from contextlib import closing
from pathlib import Path

from siftwell.base.ordering import natural_key
from siftwell.errors import StateError
from siftwell.store.bodies import BODY_TABLES
from siftwell.store.visits import visit_tables

FORMAT_VERSION = 2
OLDEST_SQLITE = (3, 35)  # for RETURNING, and for ON CONFLICT with no target
APPLICATION_ID = int.from_bytes(b"sift")
# Reading every block of a larger file would delay a resume; its damage is reported where it is met.
FULL_CHECK_BYTES = 128 * 1024 * 1024

# With no adapter for a type, sqlite3 raises and catches two exceptions for each value of it that it binds.
# These two built-ins give the value back.
sqlite3.adapters.setdefault((bytes, sqlite3.PrepareProtocol), bytes.__bytes__)
sqlite3.adapters.setdefault((type(None), sqlite3.PrepareProtocol), {None: None}.get)

SCHEMA = f"""
PRAGMA page_size = 8192;
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {FORMAT_VERSION};
BEGIN;
CREATE TABLE runs (
    id INTEGER PRIMARY KEY AUTOINCREMENT, driver TEXT NOT NULL, stage TEXT NOT NULL,
    started_at REAL NOT NULL, ended_at REAL, recipe TEXT NOT NULL, own_types TEXT NOT NULL,
    plan_digest TEXT NOT NULL, fetch_digest TEXT NOT NULL, reuse_from INTEGER NOT NULL,
    origins TEXT NOT NULL DEFAULT '[]', summary TEXT, good INTEGER NOT NULL DEFAULT 0
);
{BODY_TABLES};
CREATE TABLE cookies (
    origin TEXT, name TEXT, url TEXT NOT NULL, header TEXT NOT NULL, PRIMARY KEY (origin, name)
);
CREATE TABLE pauses (host TEXT PRIMARY KEY, until REAL NOT NULL);
{";".join(visit_tables())};
COMMIT;
"""


def is_state_file(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            header = file.read(72)
    except OSError:
        return False
    return header.startswith(b"SQLite format 3\0") and int.from_bytes(header[68:]) == APPLICATION_ID


def create(path: Path) -> None:
    """Make an empty state file. It is built under another name, so that a kill cannot leave half of one."""
    draft = path.with_name(path.name + "-new")
    draft.unlink(missing_ok=True)
    os.close(os.open(draft, os.O_CREAT | os.O_WRONLY, 0o600))  # it will hold cookies
    with closing(sqlite3.connect(draft, isolation_level=None)) as db:
        db.executescript(
            "PRAGMA synchronous = OFF; PRAGMA journal_mode = OFF;" + SCHEMA + "PRAGMA journal_mode = WAL;"
        )
    for leftover in ("-wal", "-shm"):  # of a killed run whose state file was then deleted
        path.with_name(path.name + leftover).unlink(missing_ok=True)
    draft.replace(path)


def check_sqlite() -> None:
    if sqlite3.sqlite_version_info < OLDEST_SQLITE:
        wanted, has = f"{'.'.join(map(str, OLDEST_SQLITE))} or later", sqlite3.sqlite_version
    elif not _has_json():
        wanted, has = "with its JSON functions", "a build without them"
    else:
        return
    raise StateError(
        f"siftwell needs SQLite {wanted}, and this Python has {has}. "
        "Use a Python that brings its own, such as one from uv or conda-forge."
    )


def _has_json() -> bool:
    with closing(sqlite3.connect(":memory:")) as db:
        try:
            db.execute("SELECT * FROM json_each('[]')")
        except sqlite3.OperationalError:
            return False
    return True


def is_read_only(path: Path) -> bool:
    return not (os.access(path, os.W_OK) and os.access(path.resolve().parent, os.W_OK))


def reader(path: Path) -> sqlite3.Connection:
    """SQLite's readers share a `-shm` file with any writer. Where none can be made, we read without it."""
    if not is_read_only(path):
        return sqlite3.connect(path, check_same_thread=False)
    path = path.resolve()
    has_log, has_index = (Path(f"{path}-{side}").exists() for side in ("wal", "shm"))
    if not has_log or has_index:
        how = "mode=ro" if has_log else "immutable=1"
        return sqlite3.connect(f"{path.as_uri()}?{how}", uri=True, check_same_thread=False)
    # A copy of a killed run. Its last pages are in the log, which an exclusive reader indexes in memory.
    no_locks = "win32-none" if os.name == "nt" else "unix-none"
    db = sqlite3.connect(f"{path.as_uri()}?mode=ro&vfs={no_locks}", uri=True, check_same_thread=False)
    db.execute("PRAGMA locking_mode = EXCLUSIVE")
    return db


def connect(path: Path | None, *, write: bool) -> sqlite3.Connection:
    """Open a state file. With no path, make a database that vanishes when it is closed."""
    db = reader(path) if path and not write else sqlite3.connect(path or "", check_same_thread=False)
    try:
        if path is None:
            db.executescript(SCHEMA)
        else:
            if _checked_version(db, path, write) < FORMAT_VERSION:
                from siftwell.store.format1 import migrate

                migrate(db, in_place=write)
        # Once and for all, since SQLite refuses to define a function again while a query is under way.
        db.create_function("natural_key", 1, natural_key, deterministic=True)
        db.create_function("scatter", 1, _scatter, deterministic=True)
        # In WAL mode this survives a killed process, and a power cut loses only the last commits.
        db.execute("PRAGMA synchronous = NORMAL")
        db.execute("PRAGMA cache_size = -4000")  # bodies pass through it once, so a larger one would not pay
        db.execute("PRAGMA wal_autocheckpoint = 4000")
    except BaseException:
        db.close()
        raise
    return db


def _scatter(url: str) -> int:
    """A number that puts URLs in an arbitrary order, which is the same on any host."""
    return zlib.crc32(url.split("/", 3)[-1].encode())


def _checked_version(db: sqlite3.Connection, path: Path, check: bool) -> int:
    (version,) = db.execute("PRAGMA user_version").fetchone()
    if version > FORMAT_VERSION:
        raise StateError(
            f"{path} was written by a newer siftwell (format {version}; this one reads {FORMAT_VERSION}). "
            "Upgrade siftwell, or use another state file."
        )
    if check and path.stat().st_size <= FULL_CHECK_BYTES:
        (verdict,) = db.execute("PRAGMA quick_check(1)").fetchone()
        if verdict != "ok":
            raise sqlite3.DatabaseError("its integrity check failed")
    return int(version)


def explain(error: Exception, path: Path | None) -> StateError:
    where = path or "the temporary state file"
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    if code in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR):
        return StateError(
            f"cannot write {where}: {error}. If the disk is full, make room and run the same command again; "
            "the pages stored so far are safe."
        )
    if code == sqlite3.SQLITE_BUSY:
        return StateError(f"{where} is in use by another process. Wait for it to end.")
    if isinstance(error, OSError) or code in (sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_READONLY):
        return StateError(f"cannot use {where} as a state file: {getattr(error, 'strerror', None) or error}")
    return StateError(f"{where} is damaged ({error}). Restore a copy, or use another state file.")
