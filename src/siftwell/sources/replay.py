"""Reads saved pages as a crawl would, but looks each request's reply up among them instead of fetching it."""

from collections import deque
from collections.abc import Callable, Iterator
from datetime import date
from functools import partial
from itertools import chain
from typing import Any, NamedTuple

from msgspec.structs import replace

from siftwell.base.ordering import natural_key
from siftwell.extraction.context import pack, unpack
from siftwell.extraction.results import Absence, Absent, Address, ItemTrace, PageResult, SavedPage
from siftwell.recipe.recipe import Recipe
from siftwell.recipe.steps import CRAWL, StepKind
from siftwell.sources.pages import Landing, SourcePage, Sources, StoredPage, address_of
from siftwell.steps.edges import Edge, Position, Way
from siftwell.steps.firsts import step_origins
from siftwell.steps.listings import is_wanted, why_spent
from siftwell.steps.reader import OpenPage, Reader
from siftwell.steps.reading import Job, Reading
from siftwell.steps.request import HttpRequest
from siftwell.steps.scope import Scope
from siftwell.steps.secrets import Secrets

Tracer = Callable[[SavedPage, ItemTrace], None]
_NO_URL = Absent(Absence.UNASKED, "a saved file has no URL from which to find its next pages")


class SavedReading(NamedTuple):
    """What one saved page gave: its items, the requests that they lead to, and any fault of the page."""

    result: PageResult
    edges: list[Edge]
    fault: str | None = None


class SavedReader:
    """Extracts saved pages. It can be pickled, and so can run in a worker process."""

    def __init__(
        self,
        recipe: Recipe,
        origins: set[str],
        today: date,
        trace: Tracer | None = None,
        finds_total: bool = True,
    ) -> None:
        """Saved pages are not checked against a stated total, so only the first with items is searched."""
        self._arguments = recipe, origins, today, None, False
        self._finds_total = finds_total and not recipe.is_coded
        self.recipe = recipe
        self._trace = trace
        self._reader = Reader(
            recipe, Scope(recipe.crawl, origins | step_origins(recipe), Secrets(recipe, sends=False)), today
        )
        self.firsts = self._reader.firsts
        self._kinds = {step.kind for step in recipe.steps.steps.values()}
        self._carried = recipe.steps[CRAWL].carried

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), self._arguments

    def way_of(self, source: SourcePage) -> Way | None:
        """How the start pages' record sets read a page. None if the page belongs to a `from` step alone."""
        if source.named_only and any(kind.adds_fields for kind in self._kinds):
            return Way.NAMED
        return (
            None if StepKind.of(source.step) is StepKind.FROM and StepKind.FROM in self._kinds else Way.LINK
        )

    def __call__(self, given: SourcePage | StoredPage) -> SavedReading:
        return self.read_all([given])[0]

    def read_all(self, pages: list[SourcePage | StoredPage]) -> list[SavedReading]:
        groups = self._reader.in_groups(map(self._opened_source, pages), leads_on=False)
        return [
            SavedReading(result, reading.edges, reading.fault and reading.fault.note)
            for result, reading in map(self._finished, chain.from_iterable(groups))
        ]

    def read(self, job: Job, page: SavedPage, *, leads_on: bool = False) -> tuple[PageResult, Reading]:
        opened = self._opened(job, page)
        self._reader.read_all([opened], leads_on=leads_on)
        return self._finished(opened)

    def _opened_source(self, given: SourcePage | StoredPage) -> OpenPage:
        source = given.opened() if isinstance(given, StoredPage) else given
        page, way = source.page, self.way_of(source)
        carried = {name: value for name, value in unpack(source.context).items() if name in self._carried}
        has_steps = len(self._kinds) > 2  # more than the start pages and the sitemaps, which every recipe has
        request = HttpRequest(address_of(page) if has_steps else "")
        job = Job(request, CRAWL, Way.LINK if way is None else way, source.context and pack(carried))
        opened = self._opened(job, page)
        opened.is_done = way is None
        return opened

    def _opened(self, job: Job, page: SavedPage) -> OpenPage:
        step, document = self.recipe.steps[job.step], self._reader.extractor.document(page)
        trace = self._trace and partial(self._trace, page)
        return OpenPage(step, job, page, document, PageResult(page.source), trace=trace)

    def _finished(self, page: OpenPage) -> tuple[PageResult, Reading]:
        if self._finds_total and page.job.step == CRAWL and page.reading.selected:
            self._finds_total = False
            self._reader.extractor.with_totals(page.result, page.document)
        page.result.context = page.job.context
        return page.result, page.reading


class _ReplayedListing:
    """The marks of the pages seen so far in one listing, by which a repeated page is recognised."""

    def __init__(self, url: str) -> None:
        self.url = url
        self._marks: set[bytes] = set()

    def claim(self, mark: bytes) -> bool:
        is_new = mark not in self._marks
        self._marks.add(mark)
        return is_new

    def has(self, mark: bytes) -> bool:
        return mark in self._marks


class Replay:
    """Gives a ledger the pages that items lead to: detail pages, files and the pages of `from` steps."""

    def __init__(self, reader: SavedReader, sources: Sources) -> None:
        self._reader = reader
        self._sources = sources
        self._edges: dict[tuple[str, Address], Edge] = {}
        self.on_page: Callable[[Job, SavedPage], None] = lambda *_: None

    def begin(self, reading: SavedReading) -> PageResult:
        """Note the requests that a page's items make. Call this before the ledger settles that page."""
        self._edges.clear()
        self._note(reading.edges)
        return reading.result

    def _note(self, edges: list[Edge]) -> None:
        self._edges |= {(edge.step, edge.address): edge for edge in edges if edge.way is Way.FIRST}

    def find(self, step: str, address: Address) -> Iterator[PageResult | Absent]:
        """A request's page and the pages that it leads to within the same step, in a crawl's order."""
        return self._listing(self._edges[step, address])

    def _listing(self, first: Edge) -> Iterator[PageResult | Absent]:
        step = first.step
        halves = self._reader.firsts.halves(step, first.context, first.position)
        if any(isinstance(self._sources.find(half.request, step), Landing) for half in halves):
            yield from (page for half in halves for page in self._listing(half))
            return
        plan = self._reader.recipe.steps[step]
        # Next pages go first, since a page that is linked as well is read as a next page.
        nexts: deque[tuple[Edge, _ReplayedListing | None]] = deque([(first, None)])
        links: deque[tuple[Edge, _ReplayedListing | None]] = deque()
        seen: set[HttpRequest] = set()
        pages: list[tuple[tuple[bool, str, str], PageResult]] = []
        while nexts or links:
            edge, listing = (nexts or links).popleft()
            landing = self._sources.find(edge.request, step)
            if isinstance(landing, Absent):
                if edge is first:
                    yield landing
                elif landing.kind is Absence.UNASKED:
                    yield replace(landing, why=f"{edge.request.url}: {landing.why}")
                continue
            if landing.request in seen:
                continue
            seen.add(landing.request)
            leads_on = bool(plan.paginate or plan.follow)
            if leads_on and landing.page.url is None:
                yield _NO_URL
            job = _job(edge, landing)
            page = replace(landing.page, source=job.source) if landing.page.url else landing.page
            result, reading = self._reader.read(job, page, leads_on=leads_on and page.url is not None)
            if reading.fault:
                yield Absent(Absence.UNASKED, reading.fault.note)
                continue
            listing = listing or _ReplayedListing((edge if edge is first else landing).request.url)
            if why_spent(listing, edge.way, reading):
                continue
            if not plan.file:
                self.on_page(job, page)
            self._note(reading.edges)
            pages.append(((edge is not first, natural_key(listing.url), listing.url), result))
            onward = [each.edge(url) for each in reading.links for url in each.urls] + reading.edges
            for each in onward:
                if each.step == step and each.request not in seen and is_wanted(listing, each):
                    if each.way is Way.NEXT:
                        nexts.append((each, listing))
                    else:
                        links.append((each, listing if each.continues else None))
        yield from (result for _, result in sorted(pages, key=lambda pair: pair[0]))


def _job(edge: Edge, landing: Landing) -> Job:
    request, page, position = landing.request, landing.page, edge.position
    if request != edge.request:
        position = replace(position or Position(), asked=edge.request)
    label = edge.label if request.method == edge.request.method else ""
    return Job(
        request, edge.step, edge.way, edge.context, label, position, body=page.content, link=landing.link
    )
