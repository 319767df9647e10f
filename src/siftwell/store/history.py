"""Runs in relation to one another: what one has that another lacks, and dropping old ones."""

import zlib
from collections.abc import Collection, Iterator
from functools import cached_property
from typing import Any

import msgspec
from msgspec import Raw, Struct

from siftwell.base.urls import origin_of
from siftwell.extraction.ledger import Ledger
from siftwell.recipe.steps import StepKind
from siftwell.steps.edges import Way
from siftwell.steps.outcomes import Cause
from siftwell.store.model import VISIT, Run, Stage, Visit
from siftwell.store.state import StateFile
from siftwell.store.stored_run import StoredRun

Record = dict[str, Any]


def _twin(old: str) -> str:
    """In SQL, the id of the later run's visit for a visit of the earlier run."""
    url = f"{old}.url"
    moved = f"iif(substr({url}, 1, length(:was)) = :was, :now || substr({url}, length(:was) + 1), {url})"
    same = f"SELECT min(id) FROM visited WHERE url = {moved} AND variant = {old}.variant AND run = :new"
    # A record set that was renamed has renamed its steps.
    return f"coalesce(({same} AND step = {old}.step), ({same} AND (step = '') = ({old}.step = '')))"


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

    def records(self, page: Visit) -> dict[str, list[Record]]:
        """A page's valid items by record set, with their detail pages joined."""
        names = {table.name: [column.name for column in table.columns] for table in self.tables}
        return {
            each.name: [dict(zip(names[each.name], row, strict=True)) for row in each.rows]
            for each in self._keyless.settle(self.result(page))
        }

    @cached_property
    def _keyless(self) -> Ledger:
        return self.ledger(keyed=False)

    def sample(self, name: str, limit: int) -> Iterator[Visit]:
        """Pages with valid items of a record set, picked by their paths, so that two runs pick alike."""
        self._db.create_function("scatter", 1, _scatter, deterministic=True)
        rows = self._db.execute(
            "SELECT id FROM visited JOIN readings ON visit = id WHERE run = ? AND step NOT LIKE "
            f"'{StepKind.DETAIL}:%'"
            " AND instr(json, ?) ORDER BY scatter(url || label), url, label, variant LIMIT ?",
            (self.run.id, msgspec.json.encode({"name": name, "rows": 0}).removesuffix(b"0}"), limit),
        )
        return (self.visit(page) for (page,) in rows.fetchall())

    def named(self, url: str, label: str | None) -> list[Visit]:
        """The visits of a URL, by any request or with that label."""
        query = f"{VISIT} WHERE url = ?1 AND run = ?2 AND label = coalesce(?3, label) ORDER BY step != '', id"
        return list(map(Visit.of, self._db.execute(query, (url, self.run.id, label))))

    def page(self, source: str) -> Visit | None:
        """The visit that a row's `_source` names."""
        url, mark, label = source.partition("#")
        return next((each for each in self.named(url, mark + label) if each.body is not None), None)

    def lineage(self, page: Visit) -> list[Visit]:
        """The page, the one that led to it, and so on back to a start page."""
        pages = [page]
        while pages[-1].parent is not None:
            pages.append(self.visit(pages[-1].parent))
        return pages

    def offspring(self, page: Visit) -> dict[str | None, int]:
        """The requests that were first made for a page, counted by outcome."""
        query = "SELECT outcome, count(*) FROM visits WHERE run = ? AND parent = ? GROUP BY outcome"
        return dict(self._db.execute(query, (self.run.id, page.id)))

    def cookie_headers(self) -> list[str]:
        return [header for (header,) in self._db.execute("SELECT header FROM cookies")]

    @cached_property
    def origin(self) -> str:
        """Of the first start URL, with its slash."""
        query = "SELECT url FROM visited WHERE id = (SELECT min(id) FROM visits WHERE run = ?)"
        first = self._db.execute(query, (self.run.id,)).fetchone()
        return origin_of(first[0]) + "/" if first else ""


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

    def later(self, old: Visit) -> Visit | None:
        """The later run's visit of the same request."""
        return self.new.visit_of(self.moved(old.url), old.variant, old.step)

    def earlier(self, new: Visit) -> Visit | None:
        was = self.old.origin + new.url.removeprefix(self.new.origin)
        return self.old.visit_of(was, new.variant, new.step) or self.old.visit_of(
            new.url, new.variant, new.step
        )

    def shared_starts(self) -> float:
        """The share of the longer list of start pages that both runs have."""
        starts = "SELECT count(*) FROM visits WHERE parent IS NULL AND run ="
        shared, longer = self._db.execute(
            f"SELECT count(*), max(({starts} :old), ({starts} :new)) FROM visited old"
            f" JOIN visits new ON new.id = {_twin('old')}"
            " WHERE old.run = :old AND old.parent IS NULL AND new.parent IS NULL",
            self._names,
        ).fetchone()
        return float(shared / max(longer, 1))

    def emptied_pages(self, old_name: str, new_name: str) -> Iterator[tuple[int, int, int]]:
        """Pages that gave items, and now arrive with none and no `empty` mark: both ids, and how many."""
        decode = msgspec.json.Decoder(_PageYield).decode
        rows = self._db.execute(
            "SELECT old.id, new.id, was.json, now.json FROM visited old JOIN readings was ON "
            "was.visit = old.id"
            f" JOIN visits new ON new.id = {_twin('old')} LEFT JOIN readings now ON now.visit = new.id"
            f" WHERE old.run = :old AND new.cause = '{Cause.READ}' AND old.step NOT LIKE "
            f"'{StepKind.DETAIL}:%'"
            " AND was.json IS NOT now.json ORDER BY old.url, old.id",
            self._names,
        )
        for old, new, was, now in rows:
            found = [each for each in decode(now or b"{}").sets if each.name == new_name]
            if any(each.items or each.rejections or each.marked_empty for each in found):
                continue
            # A record set that is not among a page's results was not applied to it, by the recipe's choice.
            applied = found or self.new.recipe.is_coded
            if applied and (had := sum(len(s.items) for s in decode(was).sets if s.name == old_name)):
                yield old, new, had

    def dropped_links(
        self, old_step: str, old_place: int, new_place: int, *, unvisited: bool, limit: int
    ) -> list[tuple[Visit, Visit, Visit]]:
        """Pages on which a `follow` entry lost a link: each then and now, and the page that it led to.

        Where the entry still matches other links, only a lost page that led on to further ones counts.
        """
        rows = self._db.execute(
            "SELECT old.id, new.id, min(child.id) FROM visited child"
            f" JOIN visited old ON old.id = child.parent JOIN visits new ON new.id = {_twin('old')}"
            " WHERE child.run = :old AND child.step = :step AND child.via = :was_at AND child.hops = 0"
            " AND child.outcome IN ('fetched', 'redirected')"
            f" AND new.outcome = 'fetched' AND new.body IS NOT NULL AND new.way > {Way.NAMED}"
            " AND (NOT new.matched >> :now_at & 1"
            "  OR child.message IS NULL AND child.id IN (SELECT parent FROM visits WHERE run = :old "
            "AND hops = 0))"
            f" AND NOT (:unvisited AND {_twin('child')} IS NOT NULL)"
            " GROUP BY old.id ORDER BY old.url LIMIT :limit",
            {**self._names, "step": old_step, "was_at": old_place, "now_at": new_place}
            | {"unvisited": unvisited, "limit": limit},
        )
        return [
            (self.old.visit(old), self.new.visit(new), self.old.visit(child))
            for old, new, child in rows.fetchall()
        ]

    def lost_page(self) -> Visit | None:
        """A page that the earlier run fetched and the later did not, as near the start as can be."""
        row = self._db.execute(
            f"SELECT old.id FROM visited old LEFT JOIN visits new ON new.id = {_twin('old')} WHERE "
            "old.run = :old"
            " AND old.outcome = 'fetched' AND new.outcome IS NOT 'fetched'"
            " ORDER BY old.step != '', old.depth, old.url LIMIT 1",
            self._names,
        ).fetchone()
        return self.old.visit(row[0]) if row else None


def drop_runs(state: StateFile, numbers: Collection[int]) -> None:
    """Drop runs, replaced runs that no unfinished one draws on, and the bodies that no other run shares."""
    db = state.db
    needed = min((run.reuse_from for run in state.runs() if run.stage is not Stage.FINISHED), default=None)
    replaced = db.execute(
        "SELECT id FROM runs WHERE stage = ? AND id < coalesce(?, id + 1)", (Stage.REPLACED, needed)
    ).fetchall()
    dropped = [(number,) for number in numbers] + replaced
    db.executemany("DELETE FROM readings WHERE visit IN (SELECT id FROM visits WHERE run = ?)", dropped)
    db.executemany("DELETE FROM listed WHERE listing IN (SELECT id FROM visits WHERE run = ?)", dropped)
    db.executemany("DELETE FROM visits WHERE run = ?", dropped)
    db.executemany("DELETE FROM sessions WHERE run = ?", dropped)
    db.execute("DELETE FROM requests WHERE id NOT IN (SELECT request FROM visits)")
    db.executemany("DELETE FROM runs WHERE id = ?", dropped)
    db.execute("DELETE FROM bodies WHERE id NOT IN (SELECT body FROM visits WHERE body IS NOT NULL)")
    db.commit()
    if db.execute("PRAGMA freelist_count").fetchone()[0]:
        db.execute("VACUUM")
        db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
