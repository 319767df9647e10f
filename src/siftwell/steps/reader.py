"""Reads one reply for one step: its items, and the requests that it leads to. No I/O.

A crawl and `extract` both read with this, so kept replies always give what they gave in the crawl.
"""

from collections.abc import Callable, Iterable, Iterator
from datetime import date
from typing import Any

from msgspec import Struct, field

from siftwell.document import Document, compiled_selector
from siftwell.document.page import refresh_of
from siftwell.errors import InvalidValue, UsageError
from siftwell.extraction.context import shared_values
from siftwell.extraction.extractor import Extraction, Extractor
from siftwell.extraction.results import RECEIPT_TYPE, PageResult, SavedPage, decode_receipt
from siftwell.extraction.sheet import Trace, read_ahead
from siftwell.extraction.wanted import Wanted, wanted_by
from siftwell.recipe.recipe import Recipe
from siftwell.recipe.steps import CRAWL, Step, StepKind
from siftwell.steps.edges import Links, Way
from siftwell.steps.firsts import FirstRequests
from siftwell.steps.follow import Follower, search_json
from siftwell.steps.listing_reader import ListingReader
from siftwell.steps.outcomes import Cause, Fault
from siftwell.steps.proofs import ProofReader
from siftwell.steps.reading import Job, Reading
from siftwell.steps.scope import Scope, base_of

SITEMAP_BYTES = 50 * 1024 * 1024  # the sitemap protocol's own limit
# A page that waits longer before it moves on is meant to be read.
REFRESH_IS_REDIRECT_SECONDS = 10
_NO_CONTENT = 204
_READ_TOGETHER = 256 * 1024  # bytes of bodies; their trees are all in memory at once
_NOT_A_FILE = Fault(Cause.IMPOSTOR, "it is a web page, where a file was asked for")


def wanted_for(step: Step) -> Wanted | None:
    """The formats that a step can use; None for any at all."""
    if step.kind in (StepKind.SITEMAP, StepKind.CALLBACK, StepKind.FILE):
        return None
    # An item's own page is taken in the formats of the page that lists it.
    read = [step.parent] if step.kind.is_joined and step.parent else step.sets
    sets = [each for each in read if not each.is_coded]
    return wanted_by(sets, json=any(entry.json for entry in step.follow))


class OpenPage(Struct):
    """A reply that is being read, and what it has given so far."""

    step: Step
    job: Job
    saved: SavedPage
    document: Document
    result: PageResult
    reading: Reading = field(default_factory=Reading)
    trace: Trace | None = None
    extraction: Extraction | None = None
    is_done: bool = False


class Reader:
    def __init__(self, recipe: Recipe, scope: Scope, today: date) -> None:
        self._recipe = recipe
        self._tree = recipe.steps
        self.scope = scope
        self._is_coded = all(each.is_coded for each in recipe.records)
        self.extractor = Extractor(recipe)
        self.firsts = FirstRequests(recipe, scope, today)
        self.follower = Follower(scope, self.firsts.makers)
        self.listings = ListingReader(self.extractor, scope, self.firsts.pagers)
        self._proofs = ProofReader(recipe)

    def in_groups(self, pages: Iterable[OpenPage], *, leads_on: bool = True) -> Iterator[list[OpenPage]]:
        """Read many replies, and give them back a group at a time."""
        group, size = [], 0
        for page in pages:
            group.append(page)
            size += len(page.saved.body)
            if size >= _READ_TOGETHER:
                self.read_all(group, leads_on=leads_on)
                yield group
                group, size = [], 0
        if group:
            self.read_all(group, leads_on=leads_on)
            yield group

    def read_all(self, pages: list[OpenPage], *, leads_on: bool = True) -> None:
        """Take all replies through each stage in turn, so that its code stays in the processor's cache.

        Without `leads_on`, no link or next page is looked for.
        """
        self._run(self._open, pages)
        if leads_on:
            self._run(self._parse, pages)
        if not self._is_coded:
            self._run(self._find_items, pages)
            found = (page.extraction.sets for page in pages if page.extraction)
            read_ahead([sheet for sets in found for *_, sheet in sets if sheet])
            self._run(self._read_items, pages)
        if leads_on:
            self._run(self._follow, pages)
            self._run(self._read_listing, pages)
        for page in pages:
            if page.is_done:
                continue
            if leads_on:
                self._read_refresh(page.step, page.job, page.document, page.reading)
            if echoes := self.scope.secrets.echoes(page.saved.url or ""):
                echoes.hide_in(page.result)

    @staticmethod
    def _run(stage: Callable[[Step, OpenPage], None], pages: list[OpenPage]) -> None:
        for page in pages:
            if page.is_done or page.reading.fault:
                continue
            try:
                stage(page.step, page)
            except UsageError:
                raise
            except ValueError as error:  # an XPath or a JMESPath can fail on the page that it meets
                page.reading.fault = Fault(Cause.UNREADABLE, str(error))

    def _open(self, step: Step, page: OpenPage) -> None:
        """Read a sitemap, a file or an error page, which need no later stage."""
        job, saved, document, reading = page.job, page.saved, page.document, page.reading
        if step.kind is StepKind.SITEMAP:
            self._read_sitemap(job, reading)
        elif step.file and saved.content_type == RECEIPT_TYPE:
            page.result.receipt = decode_receipt(saved.body)
        elif step.file:
            self._read_refresh(step, job, document, reading)
            reading.fault = None if reading.refresh else _NOT_A_FILE
        elif fault := self._error_shown(document):
            reading.fault = fault
        else:
            return
        page.is_done = True

    def _parse(self, step: Step, page: OpenPage) -> None:
        if page.document.format.is_page:
            page.document.root  # noqa: B018  # it is made on first use

    def _find_items(self, step: Step, page: OpenPage) -> None:
        named_only = page.job.way is Way.NAMED
        page.extraction = self.extractor.begin(
            page.saved, step.name, page.document, named_only, None, page.trace
        )

    def _read_items(self, step: Step, page: OpenPage) -> None:
        extractor, job, document, reading = self.extractor, page.job, page.document, page.reading
        assert page.extraction
        result = extractor.end(page.extraction)
        reading.edges = self.firsts.of_items(step, job.request, document, result, shared_values(job.context))
        if not step.kind.is_joined:
            for found in result.sets:
                if job.status == _NO_CONTENT:
                    found.marked_empty, found.broken = True, None
                reading.accepted += len(found.rows)
                reading.selected += len(found.rows) + len(found.rejections)
        elif any(extractor.names(each.name, page.saved.url) for each in self._tree[CRAWL].sets):
            reading.links.append(Links([job.request.url], CRAWL, Way.NAMED))
        page.result = result

    def _follow(self, step: Step, page: OpenPage) -> None:
        if page.job.way > Way.NAMED:
            self.follower.follow(step, page.job, page.document, page.reading)

    def _read_listing(self, step: Step, page: OpenPage) -> None:
        if page.job.way > Way.NAMED:
            self.listings.read(step, page.job, page.document, page.result, page.reading)
            page.reading.proof = self._proofs.of(step, page.result, page.reading)

    def _error_shown(self, document: Document) -> Fault | None:
        for mark in self._recipe.crawl.fail_if:
            if mark.css:
                is_markup = document.format.is_tree
                found: Any = is_markup and compiled_selector(mark.css).find(document.root)
            else:
                found = search_json(mark.json or "", document)
            # As in JMESPath, though an error code of 0 is no error either.
            if found and found != ["false"]:
                return Fault(Cause.ERROR_PAGE, f'it matches fail_if "{mark.css or mark.json}"')
        return None

    def _read_refresh(self, step: Step, job: Job, document: Document, reading: Reading) -> None:
        refresh = refresh_of(job.refresh) or document.meta_refresh(may_be_stub=not reading.accepted)
        seconds, href = refresh or (0, "")
        target = href and self.scope.normalise(base_of(job.request.url, document), href)
        if not target or target == job.request.url:
            return
        if seconds <= REFRESH_IS_REDIRECT_SECONDS and not reading.accepted:
            reading.refresh = target
        elif step.follows_everything and self.scope.admits(target):
            reading.links.append(Links([target], step.name, Way.LINK, job.context))

    def _read_sitemap(self, job: Job, reading: Reading) -> None:
        from siftwell.steps.sitemaps import links_of

        crawl, resolver = self._recipe.crawl, self.follower.resolver
        try:
            reading.links = links_of(job, self.scope, resolver, crawl, max(crawl.max_body, SITEMAP_BYTES))
        except InvalidValue as error:
            reading.fault = Fault(Cause.UNREADABLE, error.detail)
