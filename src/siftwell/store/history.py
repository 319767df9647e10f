"""Runs in relation to one another: what one has that another lacks, and dropping old ones."""

import zlib
from collections.abc import Collection, Iterator
from functools import cached_property
from typing import Any

import msgspec
from msgspec import Raw, Struct

from siftwell.base.urls import origin_of
from siftwell.extraction.ledger import Ledger
from siftwell.extraction.results import PageResult
from siftwell.store.model import Outcome, PageRow, Run, Stage, Style
from siftwell.store.state import StateFile
from siftwell.store.stored_run import StoredRun

Record = dict[str, Any]

# The URL in the later run of the earlier run's page `old`.
_MOVED = "iif(substr(old.url, 1, length(:was)) = :was, :now || substr(old.url, length(:was) + 1), old.url)"
_TWIN = f"new.run = :new AND new.url = {_MOVED}"


def good_runs_before(state: StateFile, run: int) -> list[Run]:
    """Newest first."""
    return [each for each in state.runs()[::-1] if each.id < run and is_good(each)]


def is_good(run: Run) -> bool:
    return run.good and run.stage is Stage.FINISHED


class _SetYield(Struct):
    """A stored SetResult, with its rows left unread."""

    name: str
    items: list[int] = []
    rejections: list[Raw] = []
    marked_empty: bool = False


class _PageYield(Struct):
    sets: list[_SetYield] = []


class PastRun(StoredRun):
    """A stored run, for looking at single pages and samples."""

    @classmethod
    def of(cls, stored: StoredRun) -> "PastRun":
        return cls(stored.state, stored.run, stored.recipe)

    def result(self, page: PageRow) -> PageResult:
        return self._result(page.id)

    def records(self, page: PageRow) -> dict[str, list[Record]]:
        """A page's valid items by record set, with their detail pages joined."""
        result = self.result(page)
        if self.run.style is Style.SCRAPER:
            return {found.name: [record for (record,) in found.rows] for found in result.sets}
        names = {table.name: [column.name for column in table.columns] for table in self.tables}
        return {
            each.name: [dict(zip(names[each.name], row, strict=True)) for row in each.rows]
            for each in self.keyless_ledger().settle(result)
        }

    def keyless_ledger(self) -> Ledger:
        """It joins detail pages and looks for no duplicates, so it takes pages in any order."""
        tables = [table._replace(key=()) for table in self.tables]
        return Ledger(self.recipe.records, tables, self._find_detail)

    def sample(self, name: str, limit: int) -> Iterator[PageRow]:
        """Pages with valid items of a record set, picked by their paths, so that two runs pick alike."""
        self._db.create_function("scatter", 1, _scatter, deterministic=True)
        rows = self._db.execute(
            "SELECT id FROM pages JOIN results ON page = id WHERE run = ? AND instr(json, ?)"
            " ORDER BY scatter(url), url LIMIT ?",
            (self.run.id, msgspec.json.encode({"name": name, "rows": 0}).removesuffix(b"0}"), limit),
        )
        return (self.page_by_id(page) for (page,) in rows.fetchall())

    def lineage(self, page: PageRow) -> list[PageRow]:
        """The page, the one that led to it, and so on back to a start page."""
        pages = [page]
        while pages[-1].parent is not None:
            pages.append(self.page_by_id(pages[-1].parent))
        return pages

    def offspring(self, page: PageRow) -> dict[str | None, int]:
        """The URLs that were first found on a page, counted by outcome."""
        query = "SELECT outcome, count(*) FROM pages WHERE run = ? AND parent = ? GROUP BY outcome"
        return dict(self._db.execute(query, (self.run.id, page.id)))

    def follow_matched(self, page: PageRow, position: int) -> bool:
        query = "SELECT matched >> ? & 1 FROM pages WHERE id = ?"
        return bool(self._db.execute(query, (position, page.id)).fetchone()[0])

    def start_hosts(self) -> list[str]:
        query = "SELECT DISTINCT host FROM pages WHERE run = ? AND start_rank IS NOT NULL"
        return [host for (host,) in self._db.execute(query, (self.run.id,))]

    def cookie_headers(self) -> list[str]:
        return [header for (header,) in self._db.execute("SELECT header FROM cookies")]

    @cached_property
    def origin(self) -> str:
        """Of the first start URL, with its slash."""
        query = "SELECT url FROM pages WHERE run = ? AND start_rank = 0 LIMIT 1"
        starts = self.recipe.crawl.start or self._db.execute(query, (self.run.id,)).fetchone()
        return origin_of(starts[0].rstrip("/") + "/") + "/" if starts else ""


def _scatter(url: str) -> int:
    return zlib.crc32(url.split("/", 3)[-1].encode())


class RunPair:
    """An earlier run and a later one. Where the start moved to another host or port, pages pair by path."""

    def __init__(self, old: PastRun, new: PastRun) -> None:
        self.old = old
        self.new = new
        self._db = new.state.db
        self._names = {"old": old.run.id, "new": new.run.id, "was": old.origin, "now": new.origin}

    def moved(self, url: str) -> str:
        """What the later run would call a URL of the earlier one."""
        was = self.old.origin
        return self.new.origin + url[len(was) :] if url.startswith(was) else url

    def earlier_page(self, url: str) -> PageRow | None:
        """The earlier run's page for a URL of the later one."""
        return self.old.page(self.old.origin + url.removeprefix(self.new.origin)) or self.old.page(url)

    def shared_starts(self) -> float:
        """The share of the longer list of start URLs that both runs have."""
        starts = "SELECT count(*) FROM pages WHERE start_rank IS NOT NULL AND run ="
        shared, longer = self._db.execute(
            f"SELECT count(*), max(({starts} :old), ({starts} :new)) FROM pages old JOIN pages new ON {_TWIN}"
            " WHERE old.run = :old AND old.start_rank IS NOT NULL AND new.start_rank IS NOT NULL",
            self._names,
        ).fetchone()
        return float(shared / max(longer, 1))

    def emptied_pages(self, old_name: str, new_name: str) -> Iterator[tuple[int, int, int]]:
        """Pages that gave items, and now arrive with none and no `empty` mark: both ids, and how many."""
        decode = msgspec.json.Decoder(_PageYield).decode
        rows = self._db.execute(
            "SELECT old.id, new.id, was.json, now.json FROM pages old"
            f" JOIN pages new ON {_TWIN} JOIN results was ON was.page = old.id"
            " LEFT JOIN results now ON now.page = new.id"
            " WHERE old.run = :old AND new.outcome = :fetched AND new.note IS NULL"
            " AND was.json IS NOT now.json ORDER BY old.url",
            {**self._names, "fetched": Outcome.FETCHED},
        )
        for old, new, was, now in rows:
            found = [each for each in decode(now or b"{}").sets if each.name == new_name]
            if any(each.items or each.rejections or each.marked_empty for each in found):
                continue
            # A record set that is not among a page's results was not applied to it, by the recipe's choice.
            applied = found or self.new.run.style is Style.SCRAPER
            if applied and (had := sum(len(s.items) for s in decode(was).sets if s.name == old_name)):
                yield old, new, had

    def dropped_links(
        self, old_position: int, new_position: int, *, unvisited: bool, limit: int
    ) -> list[tuple[PageRow, PageRow, PageRow]]:
        """Pages on which a `follow` entry lost a link: each then and now, and the page that it led to.

        Where the entry still matches other links, only a lost page that led on to further ones counts.
        """
        rows = self._db.execute(
            "SELECT old.id, new.id, min(child.id) FROM pages child"
            f" JOIN pages old ON old.id = child.parent JOIN pages new ON {_TWIN}"
            " WHERE child.run = :old AND child.via = :was_at AND child.hops = 0"
            " AND child.outcome IN ('fetched', 'redirected')"
            " AND new.outcome = 'fetched' AND new.body IS NOT NULL"
            " AND (NOT new.matched >> :now_at & 1"
            "  OR child.id IN (SELECT parent FROM pages WHERE run = :old AND hops = 0))"
            " AND NOT (:unvisited AND EXISTS (SELECT 1 FROM pages"
            f"  WHERE run = :new AND url = {_MOVED.replace('old.', 'child.')}))"
            " GROUP BY old.id ORDER BY old.url LIMIT :limit",
            {**self._names, "was_at": old_position, "now_at": new_position}
            | {"unvisited": unvisited, "limit": limit},
        )
        old_page, new_page = self.old.page_by_id, self.new.page_by_id
        return [(old_page(old), new_page(new), old_page(child)) for old, new, child in rows.fetchall()]

    def lost_page(self) -> PageRow | None:
        """A page that the earlier run fetched and the later did not, as near the start as can be."""
        row = self._db.execute(
            f"SELECT old.id FROM pages old LEFT JOIN pages new ON {_TWIN} WHERE old.run = :old"
            " AND old.outcome = 'fetched' AND new.outcome IS NOT 'fetched'"
            " ORDER BY old.depth, old.url LIMIT 1",
            self._names,
        ).fetchone()
        return self.old.page_by_id(row[0]) if row else None


def drop_runs(state: StateFile, numbers: Collection[int]) -> None:
    """Drop runs, replaced runs that no unfinished one draws on, and the bodies that no other run shares."""
    db = state.db
    needed = min((run.reuse_from for run in state.runs() if run.stage is not Stage.FINISHED), default=None)
    replaced = db.execute(
        "SELECT id FROM runs WHERE stage = ? AND id < coalesce(?, id + 1)", (Stage.REPLACED, needed)
    ).fetchall()
    dropped = [(number,) for number in numbers] + replaced
    db.executemany("DELETE FROM results WHERE page IN (SELECT id FROM pages WHERE run = ?)", dropped)
    db.executemany("DELETE FROM pages WHERE run = ?", dropped)
    db.executemany("DELETE FROM series_pages WHERE run = ?", dropped)
    db.executemany("DELETE FROM runs WHERE id = ?", dropped)
    db.execute("DELETE FROM bodies WHERE id NOT IN (SELECT body FROM pages WHERE body IS NOT NULL)")
    db.commit()
    if db.execute("PRAGMA freelist_count").fetchone()[0]:
        db.execute("VACUUM")
        db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
