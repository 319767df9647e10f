"""The tables of requests and visits, and writing whole visits into them."""

import sqlite3
from collections.abc import Iterable

from msgspec.structs import astuple

from siftwell.store.model import Visit

_TABLES = """
CREATE TABLE {db}requests (id INTEGER PRIMARY KEY, url TEXT NOT NULL, variant TEXT NOT NULL, message BLOB);
CREATE UNIQUE INDEX {db}requests_by_url ON requests (url, variant);
CREATE TABLE {db}visits (
    id INTEGER PRIMARY KEY, run INTEGER NOT NULL, request INTEGER NOT NULL, host TEXT NOT NULL,
    step TEXT NOT NULL, way INTEGER NOT NULL, context TEXT NOT NULL, label TEXT NOT NULL, position BLOB,
    parent INTEGER, item INTEGER, via INTEGER, rank INTEGER, depth INTEGER NOT NULL, hops INTEGER NOT NULL,
    listing INTEGER, origin INTEGER, round INTEGER NOT NULL DEFAULT 0,
    outcome TEXT, cause TEXT, note TEXT, status INTEGER, location TEXT, target INTEGER, body INTEGER,
    content_type TEXT, etag TEXT, last_modified TEXT, link TEXT, headers BLOB,
    matched INTEGER NOT NULL DEFAULT 0, proof INTEGER, result INTEGER
);
CREATE UNIQUE INDEX {db}visits_by_request ON visits (run, request, step, context);
CREATE INDEX {db}visits_by_context ON visits (run, step, context) WHERE context != '';
CREATE INDEX {db}pending_visits ON visits (run, host) WHERE outcome IS NULL;
CREATE INDEX {db}visits_by_listing ON visits (listing, outcome) WHERE listing IS NOT NULL;
CREATE VIEW {db}visited AS
    SELECT visits.*, url, variant, message FROM visits JOIN requests ON requests.id = visits.request;
CREATE TABLE {db}page_results (id INTEGER PRIMARY KEY, json BLOB NOT NULL);
CREATE VIEW {db}readings AS
    SELECT visits.id AS visit, json FROM visits JOIN page_results ON page_results.id = result;
CREATE TABLE {db}shown (
    visit INTEGER PRIMARY KEY, run INTEGER NOT NULL, onward TEXT, data BLOB,
    walks INTEGER NOT NULL DEFAULT 0, is_steady INTEGER, longest INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX {db}shown_by_onward ON shown (run, onward);
CREATE TABLE {db}listed (
    listing INTEGER, mark BLOB, visit INTEGER NOT NULL, PRIMARY KEY (listing, mark)
) WITHOUT ROWID;
CREATE TABLE {db}sessions (run INTEGER, host TEXT, listing INTEGER NOT NULL, PRIMARY KEY (run, host));
CREATE TABLE {db}signs (
    run INTEGER, request INTEGER, sign INTEGER, signal TEXT NOT NULL, PRIMARY KEY (run, request, sign)
) WITHOUT ROWID;
CREATE TABLE {db}reuses (
    visit INTEGER PRIMARY KEY, run INTEGER NOT NULL, source INTEGER NOT NULL, as_of REAL NOT NULL
);
CREATE TABLE {db}distrusted (
    plan_digest TEXT, signal TEXT, at REAL NOT NULL, until REAL NOT NULL, url TEXT NOT NULL,
    PRIMARY KEY (plan_digest, signal)
);
CREATE TABLE {db}effort (
    run INTEGER PRIMARY KEY, duration REAL, requests INTEGER, bytes INTEGER, retries INTEGER
);
CREATE TABLE {db}memos (request INTEGER PRIMARY KEY, key BLOB NOT NULL, reading BLOB NOT NULL)
"""
_OWN_COLUMNS = Visit.__struct_fields__[Visit.__struct_fields__.index("request") :]
_INSERT = (
    f"INSERT OR IGNORE INTO visits (id, run, outcome, {', '.join(_OWN_COLUMNS)})"
    f" VALUES (?, ?, ?{', ?' * len(_OWN_COLUMNS)})"
)
_SAME_RESULT = (
    "SELECT result FROM visits JOIN page_results ON page_results.id = result"
    " WHERE run = ? AND request = ? AND json = ? LIMIT 1"
)


def visit_tables(*, temporary: bool = False) -> list[str]:
    return _TABLES.format(db="temp." if temporary else "").split(";")


def drop_visits(db: sqlite3.Connection, runs: Iterable[int]) -> None:
    """Drop the visits of these runs, all that belongs to them, and the requests of no other run."""
    for run in runs:
        own = "IN (SELECT id FROM visits WHERE run = ?)"
        db.execute(f"DELETE FROM listed WHERE listing {own}", (run,))
        for table in ("shown", "sessions", "signs", "reuses", "effort", "visits"):
            db.execute(f"DELETE FROM {table} WHERE run = ?", (run,))
    db.execute("DELETE FROM requests WHERE id NOT IN (SELECT request FROM visits)")
    db.execute("DELETE FROM page_results WHERE id NOT IN (SELECT result FROM visits WHERE result NOT NULL)")
    db.execute("DELETE FROM memos WHERE request NOT IN (SELECT id FROM requests)")


def result_id(db: sqlite3.Connection, result: bytes, request: int, runs: Iterable[int] = ()) -> int | None:
    """Store a page's result and give its id. One that the request gave in one of the `runs` is shared."""
    for run in runs:
        if same := db.execute(_SAME_RESULT, (run, request, result)).fetchone():
            return int(same[0])
    return db.execute("INSERT INTO page_results VALUES (NULL, ?)", (result,)).lastrowid


def request_id(db: sqlite3.Connection, url: str, variant: str, message: bytes | None) -> int:
    """The id of a request, which is stored once for all runs."""
    added = db.execute("INSERT OR IGNORE INTO requests VALUES (NULL, ?, ?, ?)", (url, variant, message))
    if added.rowcount and added.lastrowid:
        return added.lastrowid
    return int(
        db.execute("SELECT id FROM requests WHERE url = ? AND variant = ?", (url, variant)).fetchone()[0]
    )


def insert_visits(db: sqlite3.Connection, run: int, visits: Iterable[Visit]) -> int:
    """Write visits that have their ids already, and count those that were new."""
    count = 0
    for visit in visits:
        visit.request = request_id(db, visit.url, visit.variant, visit.message)
        own = astuple(visit)[-len(_OWN_COLUMNS) :]
        count += db.execute(_INSERT, (visit.id, run, visit.outcome, *own)).rowcount
    return count
