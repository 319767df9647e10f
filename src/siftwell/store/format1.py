"""Migrates what format 1 stored: a state file, and a SiteCrawler's saved pages.

Format 1 had one row for each URL, with a bit for each thing that it was wanted as. Each bit becomes a visit.
The first keeps the row's id, so that parents and listings still point at it.

URLs get today's spelling, so that no page is fetched again under another. Rows that then have one URL,
such as `/a%c3%a9` and `/a%C3%A9`, become one visit for each step: the first to be found, with the best reply.
"""

import json
import sqlite3
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any
from urllib.parse import parse_qsl

import msgspec
from msgspec import Raw, Struct
from msgspec.structs import replace

from siftwell.base.urls import host_of
from siftwell.recipe.recipe import Recipe
from siftwell.recipe.steps import CRAWL, SITEMAP, StepKind
from siftwell.steps.edges import Position, Way
from siftwell.steps.making import RequestMaker
from siftwell.steps.outcomes import Cause, Outcome, Round
from siftwell.steps.paging import Pager
from siftwell.steps.request import HttpRequest
from siftwell.steps.scope import Scope, absolute
from siftwell.steps.spelling import Speller
from siftwell.store.bodies import upgrade_bodies
from siftwell.store.model import Visit, encode_blob
from siftwell.store.visits import insert_visits, result_id, visit_tables

_PAGE, _START, _NEXT, _SITEMAP, _POST, _DETAIL = (1 << bit for bit in range(6))
_ROUNDS = {-1: Round.ONE_ATTEMPT, -2: Round.ALL_ATTEMPTS}
# An old outcome, a part of its note, and the cause that they stand for. The first row that fits counts.
_CAUSES = [
    ("fetched", "it is empty", Cause.EMPTY_PAGE),
    ("fetched", "it repeats", Cause.REPEATED_PAGE),
    ("fetched", "", Cause.READ),
    ("redirected", "", Cause.MOVED),
    ("gone", "", Cause.NOT_FOUND),
    ("skipped", "it redirects", Cause.MOVED_OUT_OF_SCOPE),
    ("skipped", "out of scope", Cause.OUT_OF_SCOPE),
    ("skipped", "robots.txt forbids", Cause.FORBIDDEN_BY_ROBOTS),
    ("skipped", "the URL is longer", Cause.URL_TOO_LONG),
    ("skipped", "the sign-out link", Cause.SIGN_OUT_LINK),
    ("skipped", "the login page", Cause.LOGIN_PAGE),
    ("skipped", "set aside as endless", Cause.SET_ASIDE),
    ("skipped", "past the last page", Cause.PAST_THE_END),
    ("skipped", "", Cause.NOT_A_PAGE),
    ("failed", "robots.txt cannot be read", Cause.ROBOTS_UNREADABLE),
    ("failed", "", Cause.REFUSED),
]
_IF_DUE_AGAIN = {
    Cause.MOVED: Cause.TURNED_AWAY,
    Cause.MOVED_OUT_OF_SCOPE: Cause.TURNED_OUT_OF_SCOPE,
    Cause.REFUSED: Cause.UNAVAILABLE,
}
# Of twins, the one whose outcome comes first here gives the reply.
_BEST = (Outcome.FETCHED, Outcome.REDIRECTED, None, Outcome.GONE, Outcome.FAILED, Outcome.SKIPPED)
_ENDING = Visit.__struct_fields__[Visit.__struct_fields__.index("round") :]


class OldPage(Struct):
    """A row of format 1's table `pages`. A SiteCrawler's saved state has only the first nine columns."""

    url: str
    roles: int = _PAGE
    depth: int = 0
    hops: int = 0
    outcome: str | None = None
    note: str | None = None
    status: int | None = None
    retry: int | None = None
    location: str | None = None
    id: int = 0
    series: int | None = None
    via: int | None = None
    parent: int | None = None
    start_rank: int | None = None
    body: int | None = None
    content_type: str | None = None
    etag: str | None = None
    last_modified: str | None = None
    link: str | None = None
    matched: int | None = None


class _OldResult(Struct):
    source: str
    sets: list[dict[str, Raw]] = []
    details: list[dict[str, Raw]] = []
    script_shell: bool = False


def without_templates(stored: dict[str, Any]) -> dict[str, Any]:
    """A stored recipe with the braces in its start URLs escaped, since format 1 had no templates."""
    crawl = stored.get("crawl", {})
    starts = [url.replace("{", "%7B").replace("}", "%7D") for url in crawl.get("start", ())]
    return {**stored, "crawl": {**crawl, "start": starts}} if starts else stored


class Migration:
    """Turns the old pages of one run into visits."""

    def __init__(self, stored: dict[str, Any], last_id: int) -> None:
        """`stored` is the run's recipe. Ids above `last_id` are free."""
        self._sets = list(stored.get("records", ()))
        self._last_id = last_id
        recipe = Recipe.for_code(stored, has_records=False)
        self._maker = RequestMaker(recipe.steps[CRAWL], recipe, Scope(recipe.crawl, ()))
        self._pager = recipe.crawl.paginate and Pager(recipe.crawl.paginate, self._maker)
        self.respelled = Speller(recipe.crawl).spell_whole

    def steps_of(self, page: OldPage) -> list[str]:
        if page.roles & _SITEMAP:
            return [SITEMAP]
        details = [
            StepKind.DETAIL.named(name) for n, name in enumerate(self._sets) if page.roles & _DETAIL << n
        ]
        return [CRAWL, *details] if page.roles & _PAGE else details

    def id_of(self, page: OldPage, step: str) -> int:
        """The id of a page's visit in a step. The first step keeps the page's id; others get free ones."""
        if step == self.steps_of(page)[0]:
            return page.id
        return page.id + self._last_id * (2 + self._sets.index(step.partition(":")[2]) if step else 1)

    def request_of(self, page: OldPage) -> HttpRequest:
        """The request for an old page. Format 1 kept a POST's page number in the URL's fragment."""
        url, _, fragment = self.respelled(page.url).partition("#")
        request = self._maker.request(url, {}) if page.roles & _POST else HttpRequest(url)
        for _, value in parse_qsl(fragment):
            request = self._pager.page(request, Position(), value)[0] if self._pager else request
        return request

    def visit(self, page: OldPage, step: str) -> Visit:
        request = self.request_of(page) if step == CRAWL else HttpRequest(self.respelled(page.url))
        visit = Visit(self.id_of(page, step), request.url, request.variant, host=host_of(page.url), step=step)
        visit.message = None if request.is_plain else encode_blob(request)
        visit.label = self.respelled(page.url).removeprefix(request.url)
        ways = ((_START, Way.FIRST), (_NEXT, Way.NEXT), (_PAGE, Way.LINK))
        visit.way = Way.FIRST if step else next((way for bit, way in ways if page.roles & bit), Way.NAMED)
        visit.round = _ROUNDS.get(page.retry or 0, Round.FIRST)
        if page.outcome:
            cause = next(
                (c for of, said, c in _CAUSES if of == page.outcome and said in (page.note or "")), None
            )
            if cause is None:
                raise ValueError(f'"{page.outcome}" is no outcome')
            visit.cause = _IF_DUE_AGAIN.get(cause, cause) if page.retry else cause
        if step in (CRAWL, SITEMAP):
            visit.rank = page.start_rank
            visit.listing = page.series if visit.way >= Way.NEXT and step == CRAWL else None
        same = ("depth", "hops", "note", "status", "parent", "via", "body", "content_type", "etag", "link")
        location = page.location and self.respelled(page.location).partition("#")[0]
        kept = {name: getattr(page, name) for name in (*same, "last_modified")}
        if location and (page.status or 0) < 300:  # a meta refresh was kept as its target alone
            kept["status"] = 303
        return replace(visit, location=location, matched=page.matched or 0, **kept)


def saved_state(data: dict[str, Any]) -> dict[str, Any]:
    """Convert a SiteCrawler's saved state from format 1. Raises ValueError if it is damaged."""
    pages = msgspec.convert(data.get("pages"), list[OldPage])
    data = without_templates({**data, "crawl": msgspec.convert(data.get("crawl"), dict)})
    if any(absolute(page.url, page.url) is None for page in pages):
        raise ValueError("it holds a broken URL")
    migration = Migration(data, len(pages))
    numbered = (replace(page, id=number) for number, page in enumerate(pages, 1))
    twins = defaultdict(list)
    for page in numbered:
        for step in migration.steps_of(page):
            twins[migration.respelled(page.url), step].append(migration.visit(page, step))
    return {**data, "visits": msgspec.to_builtins([_merged(visits)[0] for visits in twins.values()])}


def _merged(twins: list[Visit]) -> tuple[Visit, Visit]:
    """Merge the visits for several spellings of a URL. Gives that visit, and the twin whose reply it has."""
    first = twins[0]
    best = min(twins, key=lambda each: (each.location == each.url, _BEST.index(each.outcome), -each.way))
    # A redirect that only adds a session id now leads to itself, so the page is still to be fetched.
    ended = Visit(0, "") if len(twins) > 1 and best.location == best.url else best
    ending = {name: getattr(ended, name) for name in _ENDING}
    highest = max(twins, key=lambda each: each.way)
    place = {name: getattr(highest, name) for name in ("way", "listing", "origin", "position")}
    rank = min((each.rank for each in twins if each.rank is not None), default=None)
    return replace(first, rank=rank, depth=min(each.depth for each in twins), **place, **ending), best


def migrate(db: sqlite3.Connection, *, in_place: bool) -> None:
    """Migrate a state file in one transaction.

    Unless `in_place`, the file is not changed: temporary tables hide the old ones from this connection.
    """
    db.execute("BEGIN IMMEDIATE" if in_place else "BEGIN")
    if not in_place:
        db.execute("CREATE TEMP TABLE runs AS SELECT * FROM main.runs")
    db.execute("ALTER TABLE runs RENAME COLUMN style TO driver")
    db.execute("ALTER TABLE runs RENAME COLUMN start_hosts TO origins")
    upgrade_bodies(db, in_place=in_place)
    for statement in visit_tables(temporary=not in_place):
        db.execute(statement)
    db.execute("CREATE TEMP TABLE merged (gone INTEGER PRIMARY KEY, kept INTEGER)")
    (last_id,) = db.execute("SELECT coalesce(max(id), 0) FROM pages").fetchone()
    for run, recipe in db.execute("SELECT id, recipe FROM runs").fetchall():
        stored = without_templates(json.loads(recipe))
        _insert_run(db, run, Migration(stored, last_id))
        starts = db.execute(
            "SELECT DISTINCT url LIKE 'https:%', host FROM pages WHERE run = ? AND start_rank >= 0", (run,)
        )
        origins = json.dumps([f"http{'s' * is_secure}://{host}" for is_secure, host in starts])
        db.execute("UPDATE runs SET recipe = ?, origins = ? WHERE id = ?", (json.dumps(stored), origins, run))
    db.execute("INSERT OR IGNORE INTO listed SELECT series, digest, page FROM series_pages")
    pointers = [("visits", name) for name in ("parent", "listing", "origin", "target")]
    for table, column in (*pointers, ("listed", "listing"), ("listed", "visit")):
        db.execute(
            f"UPDATE OR IGNORE {table} SET {column} = (SELECT kept FROM merged WHERE gone = {column})"
            f" WHERE {column} IN (SELECT gone FROM merged)"
        )
    db.execute("UPDATE visits SET listing = NULL WHERE listing = id AND id IN (SELECT kept FROM merged)")
    db.execute("DROP TABLE merged")
    if in_place:
        for table in ("pages", "results", "series_pages"):
            db.execute(f"DROP TABLE {table}")
        db.execute("PRAGMA user_version = 2")
    db.commit()


def _insert_run(db: sqlite3.Connection, run: int, migration: Migration) -> None:
    """Insert a run's visits. Only those whose URL may have a twin are held in memory, to be merged."""
    urls = (url for (url,) in db.execute("SELECT url FROM pages WHERE run = ?", (run,)))
    respelled = {new for url in urls if (new := migration.respelled(url)) != url}
    twins: dict[tuple[str, str], list[Visit]] = defaultdict(list)
    results = {}

    def insert(visit: Visit, result: bytes | None) -> None:
        insert_visits(db, run, [visit])
        if result is not None:
            stored = result_id(db, result, visit.request)
            db.execute("UPDATE visits SET result = ? WHERE id = ?", (stored, visit.id))

    for visit, result in _visits(db, run, migration):
        if visit.source in respelled:
            twins[visit.source, visit.step].append(visit)
            results[visit.id] = result
        else:
            insert(visit, result)
    for visits in twins.values():
        visit, best = _merged(visits)
        insert(visit, results[best.id])
        db.executemany("INSERT INTO merged VALUES (?, ?)", [(each.id, visit.id) for each in visits[1:]])


def _visits(db: sqlite3.Connection, run: int, migration: Migration) -> Iterator[tuple[Visit, bytes | None]]:
    """The visits of a run, each with its stored result."""
    select = f"SELECT {', '.join(OldPage.__struct_fields__)} FROM pages WHERE run = ?"

    def where(column: str, value: object) -> OldPage | None:
        row = db.execute(f"{select} AND {column} = ?", (run, value)).fetchone()
        return row and OldPage(*row)

    ranks = {}  # a start page's rank passes along its redirects
    for row in db.execute(
        f"{select} AND start_rank >= 0 AND outcome = 'redirected' ORDER BY start_rank DESC", (run,)
    ):
        hop: OldPage | None = OldPage(*row)
        rank, passed = row[OldPage.__struct_fields__.index("start_rank")], set()
        while hop and hop.id not in passed:
            passed.add(hop.id)
            ranks[hop.id] = rank if hop.start_rank is None else min(rank, hop.start_rank)
            hop = where("url", hop.location) if hop.outcome == "redirected" else None

    for row in db.execute(f"{select} ORDER BY id", (run,)):
        page = OldPage(*row)
        page.start_rank = ranks.get(page.id, page.start_rank)
        found = db.execute("SELECT json FROM results WHERE page = ?", (page.id,)).fetchone()
        results = _results(found[0], migration.respelled) if found else {}
        for step in dict.fromkeys([*migration.steps_of(page), *results]):
            visit = migration.visit(page, step)
            target = where("url", page.location) if page.outcome == "redirected" else None
            if target and step in migration.steps_of(target):
                visit.target = migration.id_of(target, step)
            asked = page
            for _ in range(page.hops if visit.listing else 0):
                asked = where("id", asked.parent) or asked
                visit.origin, visit.position = (
                    asked.id,
                    encode_blob(Position(asked=migration.request_of(asked))),
                )
            yield visit, results.get(step)


def _results(stored: bytes, respelled: Callable[[str], str]) -> dict[str, bytes]:
    """Split an old result into one for each step. A row's link becomes its edge to the detail step."""
    old = msgspec.json.decode(stored, type=_OldResult)
    old.source = respelled(old.source)

    def step_of(found: dict[str, Raw]) -> str:
        return StepKind.DETAIL.named(json.loads(bytes(found["name"])))

    for found in old.sets:
        if "links" in found:
            targets = [[[respelled(link)]] if link else [] for link in json.loads(bytes(found.pop("links")))]
            found["edges"] = Raw(json.dumps({step_of(found): targets}))
    results: dict[str, Any] = {
        step_of(found): {"source": old.source, "sets": [found]} for found in old.details
    }
    if old.sets:
        results[CRAWL] = {"source": old.source, "sets": old.sets, "script_shell": old.script_shell}
    return {step: msgspec.json.encode(result) for step, result in results.items()}
