"""Reads one run back: its visits, its kept pages and its rows, always in the same order."""

import json
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from decimal import Decimal
from functools import cached_property
from itertools import starmap
from typing import Any

from siftwell.base.columns import Column, Kind, Table
from siftwell.base.masks import masked_body
from siftwell.document import Document
from siftwell.extraction.ledger import Ledger, Settled
from siftwell.extraction.results import Absence, Absent, Address, PageResult, SavedPage
from siftwell.recipe.recipe import CODED_SET, Recipe
from siftwell.recipe.steps import CRAWL, StepKind
from siftwell.steps.edges import LISTING_KEY, Way
from siftwell.steps.outcomes import Cause, Outcome
from siftwell.steps.request import MAX_REDIRECTS, redirect_chain
from siftwell.store.codec import ResultDecoder
from siftwell.store.model import VISIT, Driver, Run, Visit
from siftwell.store.state import StateFile

# Start pages as given, then other URLs in natural order, each followed by the later pages of its listing.
_IN_ORDER = f"""
SELECT {{columns}} FROM visits page
JOIN visits first ON first.id = coalesce(page.listing, page.id) JOIN requests ON requests.id = first.request
WHERE page.run = :run AND {{condition}}
ORDER BY page.step != '', coalesce(page.rank, 1e18), first.way != {Way.FIRST}, natural_key(url), url, variant,
    first.step, first.context, coalesce(page.origin, page.id), page.id
"""
# Where every link is followed, the pages of a `from` step are met as links too, and are not read as such.
_NOT_OF_A_STEP = f"""(page.way > {Way.LINK} OR NOT EXISTS (
    SELECT 1 FROM visits WHERE run = :run AND request = page.request AND step LIKE '{StepKind.FROM}:%'
    AND parent != page.id
))"""
# A request's outcome is that of one of its visits: the first of these that any of them has.
_PRECEDENCE = (Outcome.FAILED, None, Outcome.FETCHED, Outcome.REDIRECTED, Outcome.GONE, Outcome.SKIPPED)
_PLACES = " ".join(f"WHEN '{outcome or ''}' THEN {place}" for place, outcome in enumerate(_PRECEDENCE))
_BY_REQUEST = f"""
SELECT min(CASE coalesce(outcome, '') {_PLACES} END), id, outcome FROM visits WHERE run = ? GROUP BY request
"""
_KINDS = {str: Kind.TEXT, int: Kind.INTEGER, Decimal: Kind.DECIMAL, bool: Kind.BOOLEAN}
_OUT_OF_SCOPE = Absent(Absence.UNASKED, "it is out of scope")


class StoredRun:
    def __init__(self, state: StateFile, run: Run, recipe: Recipe | None = None) -> None:
        """A caller that has the run's `recipe` can pass it, so that the stored one is not loaded."""
        self.state = state
        self.run = run
        self._db = state.db
        self._recipe = recipe

    @cached_property
    def recipe(self) -> Recipe:
        """The run's recipe. The user's own types are there by name only, so do not extract with them."""
        if self._recipe:
            return self._recipe
        stored = json.loads(self.run.recipe)
        if self.run.driver is Driver.RECIPE:
            return Recipe.from_stored(stored, dict.fromkeys(json.loads(self.run.own_types), str))
        return Recipe.for_code(stored, has_records=self.run.driver is Driver.SCRAPER)

    # Rows

    @cached_property
    def tables(self) -> tuple[Table, ...]:
        """The run's tables. For the user's own code, the columns are those that its records have."""
        if not self.recipe.is_coded:
            return self.recipe.tables()
        kinds: dict[str, set[Kind]] = {}
        for page in self._called_results():
            for (record,) in page.sets[0].rows:
                for name, value in record.items():
                    seen = kinds.setdefault(name, set())
                    if value is not None:
                        seen.add(_KINDS.get(type(value), Kind.ANY))
        columns = (Column(name, seen.pop() if len(seen) == 1 else Kind.ANY) for name, seen in kinds.items())
        return (Table(CODED_SET.name, tuple(columns)),)

    def ledger(self, *, keyed: bool = True) -> Ledger:
        return Ledger(self.recipe, self._find, tables=self.tables, keyed=keyed)

    def settled(self) -> Iterator[Settled]:
        """The final records and rejections, page by page."""
        return self.ledger().walk(self.results())

    def results(self) -> Iterator[PageResult]:
        """The results of the start pages' step, in order. A ledger finds the other steps' from these."""
        if self.recipe.is_coded:
            return map(self._in_columns, self._called_results())
        return self._results_where(f"page.step = '' AND {self.own_pages}")

    @property
    def own_pages(self) -> str:
        """In SQL, whether `page`, a visit of the start pages' step, is read by that step's record sets."""
        tree = self.recipe.steps
        is_mixed = tree[CRAWL].follows_everything and any(each.from_ for each in self.recipe.records)
        return _NOT_OF_A_STEP if is_mixed else "1"

    def result(self, page: Visit) -> PageResult:
        found = self._result(page.id, page.step, page.context) or PageResult(page.source)
        return self._in_columns(found) if self.recipe.is_coded else found

    def _in_columns(self, page: PageResult) -> PageResult:
        names = [column.name for column in self.tables[0].columns]
        for found in page.sets:
            found.rows = [tuple(map(record.get, names)) for (record,) in found.rows]
        return page

    def _called_results(self) -> Iterator[PageResult]:
        """Each page of the user's own code once, followed by what its requests led to."""
        done: set[int | None] = set()
        for first in self._results_where("1"):
            waiting: list[Iterator[PageResult | Absent]] = [iter([first])]
            while waiting:
                page = next(waiting[-1], None)
                if page is None:
                    waiting.pop()
                elif isinstance(page, PageResult) and page.visit not in done:
                    done.add(page.visit)
                    waiting.append(found for request in page.requests for found in self._find(*request))
                    yield from [page] if page.sets else ()

    def _results_where(self, condition: str, **given: Any) -> Iterator[PageResult]:
        pages = _IN_ORDER.format(
            columns="page.id, page.step, page.context, page.result",
            condition=f"{condition} AND page.result IS NOT NULL",
        )
        # With the subquery, SQLite reads each result after the sort, and so does not carry them all
        # through it.
        query = f"SELECT id, step, context, (SELECT json FROM page_results WHERE id = result) FROM ({pages})"
        return starmap(self._decoded, self._db.execute(query, {"run": self.run.id, **given}))

    @cached_property
    def _decode(self) -> ResultDecoder:
        def columns_of(step: str, name: str) -> Sequence[Column]:
            if self.recipe.is_coded:  # each of its rows is one whole dict
                return [Column("record", Kind.ANY)]
            return self.recipe.steps.columns(step, name)

        return ResultDecoder(columns_of)

    def _result(self, visit: int, step: str, context: str) -> PageResult | None:
        stored = self.state.result_of(visit)
        return None if stored is None else self._decoded(visit, step, context, stored)

    def _decoded(self, visit: int, step: str, context: str, stored: bytes) -> PageResult:
        page = self._decode(stored, step)
        page.visit, page.context = visit, "" if self.recipe.is_coded else context
        return page

    def _find(self, step: str, address: Address) -> Iterator[PageResult | Absent]:
        first = self.arrival(self.visit_at(step, address))
        if isinstance(first, Absent):
            yield first
        elif LISTING_KEY in address.context:
            same = "page.step = :step AND page.context = :context AND page.context != ''"
            yield from self._results_where(same, step=step, context=address.context)
        else:
            yield self._result(first.id, step, first.context) or Absent(Absence.LOST, "it was not read")

    # Visits

    def visit(self, visit: int) -> Visit:
        return Visit.of(self._db.execute(f"{VISIT} WHERE id = ?", (visit,)).fetchone())

    def visit_at(self, step: str, address: Address) -> Visit | None:
        row = self._db.execute(
            f"{VISIT} WHERE url = ? AND variant = ? AND run = ? AND step = ? AND context = ?",
            (address.url, address.variant, self.run.id, step, address.context),
        ).fetchone()
        return row and Visit.of(row)

    def visit_of(self, url: str, variant: str = "", step: str = CRAWL) -> Visit | None:
        """A visit of the request: that of `step` if there is one, and else one that has its reply."""
        row = self._db.execute(
            f"{VISIT} WHERE url = ? AND variant = ? AND run = ? ORDER BY step != ?, body IS NULL, id LIMIT 1",
            (url, variant, self.run.id, step),
        ).fetchone()
        return row and Visit.of(row)

    def arrival(self, first: Visit | None) -> Visit | Absent:
        """The fetched page at which a visit's redirects end, or why there is none."""
        if first is None:
            return _OUT_OF_SCOPE
        return page_or_absence(self.last_hop(first))

    def last_hop(self, first: Visit) -> Visit:
        return redirect_chain(first, lambda each: self.visit(each.target) if each.target else None)[-1]

    def visits(self, condition: str = "1") -> Iterator[Visit]:
        """The visits that meet an SQL `condition` on `page`, in the order of the output."""
        query = _IN_ORDER.format(columns="page.id", condition=condition)
        return (self.visit(visit) for (visit,) in self._db.execute(query, {"run": self.run.id}))

    def visits_as_found(self, condition: str) -> Iterator[Visit]:
        """Like `visits`, but quicker, as they are not sorted."""
        rows = self._db.execute(f"{VISIT} page WHERE run = ? AND ({condition})", (self.run.id,))
        return map(Visit.of, rows)

    def saved(self, page: Visit) -> SavedPage:
        return saved_page(self.state, page)

    def document(self, page: Visit) -> Document:
        saved, encoding = self.saved(page), self.recipe.crawl.encoding
        return Document(saved.body, url=saved.url, content_type=saved.content_type, encoding=encoding)

    # Counts

    def outcomes(self) -> dict[str | None, int]:
        """How many requests ended in each way; None counts the pending ones."""
        query = f"SELECT outcome, count(*) FROM ({_BY_REQUEST}) GROUP BY outcome"
        return dict(self._db.execute(query, (self.run.id,)))

    def reused(self) -> int:
        """How many of the fetched requests were never sent, by `refresh`."""
        query = (
            "SELECT count(DISTINCT request) FROM reuses JOIN visits page ON id = visit WHERE reuses.run = ?"
            " AND outcome = 'fetched' AND NOT EXISTS (SELECT 1 FROM visits WHERE run = page.run"
            "  AND request = page.request AND outcome = 'fetched' AND id NOT IN (SELECT visit FROM reuses))"
        )
        return int(self._db.execute(query, (self.run.id,)).fetchone()[0])

    def reused_as_of(self, page: Visit) -> float | None:
        """For a reused page, the start of the last run in which the site gave it."""
        row = self._db.execute("SELECT as_of FROM reuses WHERE visit = ?", (page.id,)).fetchone()
        return row and float(row[0])

    def notes(self, limit: int) -> list[tuple[str, str, int, str]]:
        """The commonest (outcome, note) among requests that gave no page, with a count and an example."""
        return self._db.execute(
            "SELECT outcome, note, count(DISTINCT request), min(url || label) FROM visited lost WHERE run = ?"
            " AND (outcome IN ('gone', 'failed') OR outcome = 'skipped' AND NOT EXISTS (SELECT 1 FROM visits"
            "  WHERE run = lost.run AND request = lost.request AND outcome IS NOT 'skipped'))"
            " GROUP BY 1, 2 ORDER BY 3 DESC, 4 LIMIT ?",
            (self.run.id, limit),
        ).fetchall()

    def follow_matches(self, step: str, place: int) -> tuple[int, str | None]:
        """On how many pages a `follow` entry matched, and one of them."""
        query = "SELECT count(*), min(url) FROM visited WHERE run = ? AND step = ? AND matched >> ? & 1"
        pages, example = self._db.execute(query, (self.run.id, step, place)).fetchone()
        return pages, example

    def fetched_with_offspring(self) -> Iterator[tuple[str, str, int | None, bool]]:
        """Each fetched URL, its step, the `follow` entry that found it, and whether it led to a new visit."""
        yield from self._db.execute(
            "SELECT url, step, via, id IN (SELECT parent FROM visits WHERE run = ?1 AND parent IS NOT NULL)"
            " FROM visited WHERE run = ?1 AND outcome = 'fetched'",
            (self.run.id,),
        )


def page_or_absence(last: Visit) -> Visit | Absent:
    """The visit at the end of a chain of redirects if it was fetched, or else why there is no page."""
    if last.outcome is Outcome.FETCHED:
        return last
    if last.outcome is None:
        return Absent(Absence.PENDING, "it is not fetched yet")
    if last.outcome is Outcome.REDIRECTED:
        return Absent(Absence.UNASKED, f"its redirects do not end within {MAX_REDIRECTS} hops")
    is_gone = last.outcome is Outcome.GONE or last.cause in (Cause.PAST_THE_END, Cause.UNLISTED)
    kind = Absence.GONE if is_gone else Absence.LOST
    return Absent(kind, f"{last.outcome} ({last.note})", last.cause is Cause.NOT_A_PAGE)


def saved_page(state: StateFile, page: Visit) -> SavedPage:
    """A fetched page, with its secrets shown by name. One from a file may have no URL and no time."""
    assert page.body is not None
    body, fetched_at, masks = state.body_and_masks(page.body)
    url = None if page.url.startswith("file:") else page.url
    moment = datetime.fromtimestamp(fetched_at, UTC) if fetched_at else None
    return SavedPage(page.source, masked_body(body, masks), url, page.content_type, moment)
