"""Earlier runs: samples of their pages, the same page in two runs, and dropping old runs."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from functools import cached_property
from typing import NamedTuple

import msgspec
from msgspec import Raw, Struct

from siftwell.base.urls import origin_of
from siftwell.recipe.steps import StepKind
from siftwell.steps.edges import Way
from siftwell.steps.outcomes import Cause
from siftwell.store.model import VISIT, Run, Stage, Visit
from siftwell.store.state import StateFile
from siftwell.store.stored_run import StoredRun
from siftwell.store.visits import drop_visits

_ADDS_FIELDS = " OR ".join(f"{{step}} LIKE '{kind}:%'" for kind in StepKind if kind.adds_fields)


def _later_visit(old: str) -> str:
    """In SQL, the id of the later run's visit for a visit of the earlier run."""
    url = f"{old}.url"
    moved = f"iif(substr({url}, 1, length(:was)) = :was, :now || substr({url}, length(:was) + 1), {url})"
    same = f"SELECT min(id) FROM visited WHERE url = {moved} AND variant = {old}.variant AND run = :new"
    # A record set that was renamed has renamed its steps.
    return f"coalesce(({same} AND step = {old}.step), ({same} AND (step = '') = ({old}.step = '')))"


def good_runs_before(state: StateFile, run: int) -> list[Run]:
    """The good runs before a run, newest first."""
    return [each for each in state.runs()[::-1] if each.id < run and is_good(each)]


def is_good(run: Run) -> bool:
    return run.good and run.stage is Stage.FINISHED


class _SetCounts(Struct):
    """A stored SetResult, with its rows left unread."""

    name: str
    items: list[int] = []
    rejections: list[Raw] = []
    marked_empty: bool = False

    @property
    def selected(self) -> int:
        return len(self.items) + len(self.rejections)


class _PageCounts(Struct):
    sets: list[_SetCounts] = []


_decode_counts = msgspec.json.Decoder(_PageCounts).decode


class ItemCounts(NamedTuple):
    """One page's visits in two runs, and how many items each gave."""

    old: int
    new: int
    was: int
    now: int


class PastRun(StoredRun):
    """A stored run, for looking at single pages and samples."""

    @classmethod
    def of(cls, stored: StoredRun) -> "PastRun":
        return cls(stored.state, stored.run, stored.recipe)

    def selected(self, page: Visit) -> Counter[str]:
        """How many items each record set has on a page, if any."""
        stored = self.state.result_of(page.id) or b"{}"
        return +Counter({each.name: each.selected for each in _decode_counts(stored).sets})

    def sample(self, name: str, step: str, limit: int) -> Iterator[Visit]:
        """A step's pages with items of a record set, picked by their paths, so that two runs pick alike.

        The user's own code may give records in any step.
        """
        starts = [msgspec.json.encode({"name": name, key: 0})[:-2] for key in ("rows", "rejections")]
        rows = self._db.execute(
            "SELECT visited.id FROM visited JOIN page_results ON page_results.id = result"
            " WHERE run = ? AND body IS NOT NULL"
            " AND (step = ? OR ?) AND (instr(json, ?) OR instr(json, ?))"
            " ORDER BY scatter(url || label), url, label, variant LIMIT ?",
            (self.run.id, step, self.recipe.is_coded, *starts, limit),
        )
        return (self.visit(page) for (page,) in rows.fetchall())

    def children(self, page: Visit) -> list[Visit]:
        """The visits that were first made for a page."""
        return list(map(self.visit, self._children[page.id]))

    @cached_property
    def _children(self) -> dict[int, list[int]]:
        children = defaultdict(list)
        for parent, child in self._db.execute("SELECT parent, id FROM visits WHERE run = ?", (self.run.id,)):
            children[parent].append(child)
        return children

    def named(self, url: str, label: str | None) -> list[Visit]:
        """The visits of a URL, by any request or with that label."""
        query = f"{VISIT} WHERE url = ?1 AND run = ?2 AND label = coalesce(?3, label) ORDER BY step != '', id"
        return list(map(Visit.of, self._db.execute(query, (url, self.run.id, label))))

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
        """The origin of the first start URL, with its slash."""
        query = "SELECT url FROM visited WHERE id = (SELECT min(id) FROM visits WHERE run = ?)"
        first = self._db.execute(query, (self.run.id,)).fetchone()
        return origin_of(first[0]) + "/" if first else ""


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
            f" JOIN visits new ON new.id = {_later_visit('old')}"
            " WHERE old.run = :old AND old.parent IS NULL AND new.parent IS NULL",
            self._names,
        ).fetchone()
        return float(shared / max(longer, 1))

    def item_counts(self, old_name: str, new_name: str) -> Iterator[ItemCounts]:
        """The counts, then and now, of each page that gave items and is not marked `empty` now."""
        rows = self._db.execute(
            "SELECT old.id, new.id, was.json, now.json, new.cause FROM visited old"
            " JOIN page_results was ON was.id = old.result"
            f" JOIN visits new ON new.id = {_later_visit('old')}"
            " LEFT JOIN page_results now ON now.id = new.result"
            f" WHERE old.run = :old AND new.cause IN ('{Cause.READ}', '{Cause.EMPTY_PAGE}')"
            f" AND new.body IS NOT NULL AND NOT ({_ADDS_FIELDS.format(step='old.step')})"
            " ORDER BY old.url, old.id",
            self._names,
        )
        for old, new, was, now, cause in rows:
            found = [each for each in _decode_counts(now or b"{}").sets if each.name == new_name]
            # A record set that is not among a page's results was not applied to it, by the recipe's choice.
            is_applied = found or cause == Cause.EMPTY_PAGE or self.new.recipe.is_coded
            had = sum(each.selected for each in _decode_counts(was).sets if each.name == old_name)
            if had and is_applied and not any(each.marked_empty for each in found):
                yield ItemCounts(old, new, had, sum(each.selected for each in found))

    def lost_children(self) -> Iterator[tuple[Visit, Visit, list[Visit]]]:
        """Each page in both runs, with the pages that it led to then and that the later run did not read.

        Pages on which a `follow` entry has stopped matching come first, then those that lost a whole branch.
        """
        rows = self._db.execute(
            "SELECT old.id, new.id, group_concat(child.id) FROM visited child"
            f" JOIN visited old ON old.id = child.parent JOIN visits new ON new.id = {_later_visit('old')}"
            f" LEFT JOIN visits later ON later.id = {_later_visit('child')}"
            " WHERE child.run = :old AND child.hops = 0 AND child.outcome IN ('fetched', 'redirected')"
            f" AND (later.id IS NULL OR later.cause NOT IN ('{Cause.READ}', child.cause))"
            f" AND new.outcome = 'fetched' AND new.body IS NOT NULL AND new.way > {Way.NAMED}"
            " GROUP BY old.id, child.step, child.way, child.via ORDER BY old.matched & ~new.matched = 0,"
            " max(child.id IN (SELECT parent FROM visits WHERE run = :old AND parent IS NOT NULL)) DESC,"
            " old.url",
            self._names,
        )
        for old, new, lost in rows.fetchall():
            children = sorted(map(int, lost.split(",")))
            yield self.old.visit(old), self.new.visit(new), list(map(self.old.visit, children))


def drop_runs(state: StateFile, numbers: Collection[int]) -> None:
    """Drop runs, replaced runs that no unfinished one draws on, and the bodies that no other run shares."""
    db = state.db
    needed = min((run.reuse_from for run in state.runs() if run.stage is not Stage.FINISHED), default=None)
    replaced = db.execute(
        "SELECT id FROM runs WHERE stage = ? AND id < coalesce(?, id + 1)", (Stage.REPLACED, needed)
    ).fetchall()
    dropped = [(number,) for number in numbers] + replaced
    drop_visits(db, [number for (number,) in dropped])
    db.executemany("DELETE FROM runs WHERE id = ?", dropped)
    state.bodies.drop_unused()
    db.commit()
    if db.execute("PRAGMA freelist_count").fetchone()[0]:
        db.execute("VACUUM")
        db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
