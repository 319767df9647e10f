"""Reads one run back: its URLs, its kept pages and its rows, always in the same order."""

import json
from collections.abc import Iterator
from datetime import UTC, datetime
from decimal import Decimal
from functools import cached_property

from siftwell.base.columns import Column, Kind, Table
from siftwell.base.ordering import natural_key
from siftwell.extraction.ledger import Ledger, Settled
from siftwell.extraction.results import PageResult, SavedPage, SetResult
from siftwell.recipe.crawl_loader import parse_crawl
from siftwell.recipe.plan import RecordSet
from siftwell.recipe.recipe import Recipe
from siftwell.store.codec import ResultDecoder
from siftwell.store.model import Outcome, PageRow, Run, Style
from siftwell.store.state import StateFile

MAX_REDIRECTS = 10
# A WebScraper declares no columns, so each of its stored rows is one whole dict.
SCRAPER_TABLE = Table("records", (Column("record", Kind.ANY),))

_PAGE = f"SELECT {', '.join(PageRow._fields)} FROM pages"
# A start page's rank passes along its redirects to the page that they end at.
_IN_ORDER = f"""
WITH RECURSIVE moved (url, start_rank, hops) AS (
    SELECT location, start_rank, 1 FROM pages
    WHERE run = :run AND start_rank IS NOT NULL AND outcome = 'redirected'
    UNION ALL
    SELECT location, moved.start_rank, moved.hops + 1 FROM moved
    JOIN pages ON run = :run AND pages.url = moved.url AND outcome = 'redirected'
    WHERE moved.hops < {MAX_REDIRECTS}
), landed (target, moved_rank) AS MATERIALIZED (SELECT url, min(start_rank) FROM moved GROUP BY url)
SELECT id FROM pages LEFT JOIN landed ON target = url WHERE run = :run AND {{condition}}
ORDER BY min(coalesce(start_rank, 1e18), coalesce(moved_rank, 1e18)), natural_key(url), url
"""
_KINDS = {str: Kind.TEXT, int: Kind.INTEGER, Decimal: Kind.DECIMAL, bool: Kind.BOOLEAN}


class StoredRun:
    def __init__(self, state: StateFile, run: Run, recipe: Recipe | None = None) -> None:
        """`recipe` spares reading the stored one, where the caller has it."""
        self.state = state
        self.run = run
        self._db = state.db
        self._db.create_function("natural_key", 1, natural_key, deterministic=True)
        self._recipe = recipe

    @cached_property
    def recipe(self) -> Recipe:
        """The run's recipe. The user's own types are there by name only, so do not extract with them."""
        if self.run.style is not Style.RECIPE:
            sets = (RecordSet(name=SCRAPER_TABLE.name, fields=()),) if self.run.style is Style.SCRAPER else ()
            return Recipe(records=sets, crawl=parse_crawl(json.loads(self.run.recipe)["crawl"]))
        stand_ins = dict.fromkeys(json.loads(self.run.own_types), str)
        return self._recipe or Recipe.from_dict(json.loads(self.run.recipe), types=stand_ins)

    @cached_property
    def tables(self) -> tuple[Table, ...]:
        if self.run.style is not Style.SCRAPER:
            return self.recipe.tables()
        kinds: dict[str, set[Kind]] = {}
        for page in self._stored_results():
            for (record,) in page.sets[0].rows:
                for name, value in record.items():
                    seen = kinds.setdefault(name, set())
                    if value is not None:
                        seen.add(_KINDS.get(type(value), Kind.ANY))
        columns = (Column(name, seen.pop() if len(seen) == 1 else Kind.ANY) for name, seen in kinds.items())
        return (Table(SCRAPER_TABLE.name, tuple(columns)),)

    def ledger(self) -> Ledger:
        return Ledger(self.recipe.records, self.tables, self._find_detail)

    def settled(self) -> Iterator[Settled]:
        """The final records and rejections, page by page."""
        ledger = self.ledger()
        for page in self.results():
            yield from ledger.settle(page)

    def results(self) -> Iterator[PageResult]:
        """What each page gave, before a ledger has settled it."""
        if self.run.style is not Style.SCRAPER:
            yield from self._stored_results()
            return
        names = [column.name for column in self.tables[0].columns]
        for page in self._stored_results():
            page.sets[0].rows = [tuple(map(record.get, names)) for (record,) in page.sets[0].rows]
            yield page

    def _stored_results(self) -> Iterator[PageResult]:
        for page in self._ids_in_order("EXISTS (SELECT 1 FROM results WHERE page = id)"):
            yield self._result(page)

    @cached_property
    def _decode(self) -> ResultDecoder:
        return ResultDecoder([SCRAPER_TABLE] if self.run.style is Style.SCRAPER else self.tables)

    def _result(self, page: int) -> PageResult:
        row = self._db.execute("SELECT json FROM results WHERE page = ?", (page,)).fetchone()
        return self._decode(row[0]) if row else PageResult("")

    def _find_detail(self, name: str, link: str) -> SetResult | str:
        page = self.arrival(link)
        if isinstance(page, str):
            return page
        return next(
            (found for found in self._result(page.id).details if found.name == name), "it was not read"
        )

    def arrival(self, url: str) -> PageRow | str:
        """The fetched page that a URL ends at, or why there is none."""
        for _ in range(MAX_REDIRECTS + 1):
            page = self.page(url)
            if page is None:
                return "it is out of scope"
            if page.outcome == Outcome.FETCHED:
                return page
            if page.outcome != Outcome.REDIRECTED or page.location is None:
                return f"{page.outcome} ({page.note})" if page.outcome else "it is not fetched yet"
            url = page.location
        return f"more than {MAX_REDIRECTS} redirects"

    def page(self, url: str) -> PageRow | None:
        row = self._db.execute(f"{_PAGE} WHERE run = ? AND url = ?", (self.run.id, url)).fetchone()
        return PageRow(*row) if row else None

    def page_by_id(self, page: int) -> PageRow:
        return PageRow(*self._db.execute(f"{_PAGE} WHERE id = ?", (page,)).fetchone())

    def pages(self, *outcomes: Outcome) -> Iterator[PageRow]:
        """The pages that ended so, in the order of the output."""
        condition = f"outcome IN ({', '.join(repr(outcome.value) for outcome in outcomes)})"
        return map(self.page_by_id, self._ids_in_order(condition))

    def saved(self, page: PageRow) -> SavedPage:
        return saved_page(self.state, page)

    def _ids_in_order(self, condition: str) -> Iterator[int]:
        rows = self._db.execute(_IN_ORDER.format(condition=condition), {"run": self.run.id})
        return (page for (page,) in rows)

    def outcomes(self) -> dict[str | None, int]:
        """How many URLs ended in each way; None counts the pending ones."""
        query = "SELECT outcome, count(*) FROM pages WHERE run = ? GROUP BY outcome"
        return dict(self._db.execute(query, (self.run.id,)))

    def notes(self, limit: int) -> list[tuple[str, str, int, str]]:
        """The commonest (outcome, note) among URLs that gave no page, with a count and an example."""
        return self._db.execute(
            "SELECT outcome, note, count(*), min(url) FROM pages WHERE run = ?"
            " AND outcome IN ('skipped', 'gone', 'failed') GROUP BY 1, 2 ORDER BY 3 DESC, 4 LIMIT ?",
            (self.run.id, limit),
        ).fetchall()

    def follow_matches(self, position: int) -> tuple[int, str | None]:
        """On how many pages a `follow` entry matched, and one of them."""
        query = "SELECT count(*), min(url) FROM pages WHERE run = ? AND matched >> ? & 1"
        pages, example = self._db.execute(query, (self.run.id, position)).fetchone()
        return pages, example

    def dead_ends(self) -> Iterator[tuple[PageRow, PageResult]]:
        """Pages along a chain of one `follow` entry's links on which no entry matched."""
        rows = self._db.execute(
            "SELECT page.id FROM pages page JOIN pages parent ON parent.id = page.parent"
            " WHERE page.run = ? AND page.outcome = 'fetched' AND page.matched = 0"
            " AND page.via = coalesce(parent.via, page.via) ORDER BY page.url",
            (self.run.id,),
        )
        return ((self.page_by_id(page), self._result(page)) for (page,) in rows)

    def fetched_with_offspring(self) -> Iterator[tuple[str, int | None, bool]]:
        """Each fetched URL, the `follow` entry that found it, and whether it led to a new URL."""
        yield from self._db.execute(
            "SELECT url, via, id IN (SELECT parent FROM pages WHERE run = ?1 AND parent IS NOT NULL)"
            " FROM pages WHERE run = ?1 AND outcome = 'fetched'",
            (self.run.id,),
        )


def saved_page(state: StateFile, page: PageRow) -> SavedPage:
    """A fetched page with its kept body."""
    assert page.body is not None
    body, fetched_at = state.body(page.body)
    return SavedPage(page.url, body, page.url, page.content_type, datetime.fromtimestamp(fetched_at, UTC))
