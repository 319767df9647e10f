"""A SiteCrawler's progress as JSON: its settings, its visits without their replies, and its cookies."""

import json
from pathlib import Path
from typing import Any, Literal

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from siftwell.base.urls import host_of
from siftwell.errors import StateError
from siftwell.recipe.recipe import Recipe
from siftwell.steps.scope import absolute
from siftwell.store.host_state import HostState
from siftwell.store.journal import Journal
from siftwell.store.model import VISIT, Cookie, Listed, Visit
from siftwell.store.visits import insert_visits

SAVED_FORMAT = 2


class SavedState(Struct):
    siftwell: Literal["SiteCrawler"]
    format: int
    crawl: dict[str, Any]
    visits: list[Visit]
    cookies: list[Cookie]
    listed: list[Listed] = []
    vars: dict[str, Any] = {}


def dump(recipe: Recipe, journal: Journal) -> SavedState:
    db, run, plan = journal.state.db, (journal.run.id,), recipe.to_dict()
    bare = dict.fromkeys(("body", "content_type", "etag", "last_modified", "link"))
    rows = db.execute(f"{VISIT} WHERE run = ? ORDER BY id", run)
    visits = [replace(Visit.of(row), request=0, host="", **bare) for row in rows]
    rows = db.execute("SELECT listed.* FROM listed JOIN visits ON id = listed.listing WHERE run = ?", run)
    listed, cookies = list(map(Listed._make, rows)), HostState(journal).cookies()
    return SavedState(
        "SiteCrawler", SAVED_FORMAT, plan["crawl"], visits, cookies, listed, plan.get("vars", {})
    )


def restore(saved: SavedState, journal: Journal) -> None:
    """Put the saved visits in place of the start pages. The file must have no other run."""
    db = journal.state.db
    db.execute("DELETE FROM visits")
    insert_visits(db, journal.run.id, (replace(visit, host=host_of(visit.url)) for visit in saved.visits))
    db.executemany("INSERT OR IGNORE INTO listed VALUES (?, ?, ?)", saved.listed)
    for cookie in saved.cookies:
        HostState(journal).keep_cookie(cookie)


def read_saved(path: Path) -> SavedState:
    try:
        data = json.loads(path.read_bytes())
        if isinstance(data, dict) and isinstance(data.get("format"), int) and data["format"] > SAVED_FORMAT:
            raise StateError(f"{path} was saved by a newer siftwell; upgrade to load it")
        if isinstance(data, dict) and data.get("format") == 1:
            from siftwell.store.format1 import saved_state

            data = saved_state(data)
        saved = msgspec.convert(data, SavedState)
        if not saved.crawl.get("start") or any(absolute(page.url, page.url) is None for page in saved.visits):
            raise ValueError("it lacks a start URL, or holds a broken one")
    except OSError as error:
        raise StateError(f"cannot read {path}: {error.strerror}") from error
    except (ValueError, RecursionError) as error:
        raise StateError(f"{path} is not a state saved by SiteCrawler.save_state: {error}") from error
    return saved
