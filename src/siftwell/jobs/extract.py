"""Extraction from saved pages, with the same ledger and checks as a crawl. No network."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote, urljoin

from msgspec.structs import asdict

from siftwell.errors import UsageError
from siftwell.export.output import Written
from siftwell.extraction.extractor import Extractor
from siftwell.extraction.ledger import Ledger, Tally
from siftwell.extraction.results import ItemTrace, PageResult, SavedPage, SetResult
from siftwell.extraction.wanted import wanted_by
from siftwell.jobs import spread
from siftwell.jobs.deliver import StrPath, deliver, output_for
from siftwell.parallel.workers import can_travel
from siftwell.recipe.recipe import Recipe
from siftwell.sources.shelf import Shelf, Shelved, Stowed, check_some_exist
from siftwell.steps.scope import Scope, absolute
from siftwell.store.model import Stage
from siftwell.verdict.checks import check_bad_pages, check_sets
from siftwell.verdict.judge import survey
from siftwell.verdict.summary import Cause, Summary, Urls

Tracer = Callable[[SavedPage, ItemTrace], None]


@dataclass(frozen=True)
class ExtractOptions:
    output: StrPath | None = None
    rejected: StrPath | None = None
    url: str | None = None
    workers: int | None = None
    cluster: str | None = None
    trace: Tracer | None = None


class PageExtractor:
    """What runs on each page, here or in another process."""

    def __init__(self, recipe: Recipe, trace: Tracer | None = None) -> None:
        self._recipe = recipe
        self._trace = trace
        self._extractor = Extractor(recipe)
        self._normalise = Scope(recipe.crawl, ()).normalise
        self.has_details = any(record_set.detail for record_set in recipe.records)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._recipe,)

    def __call__(self, shelved: Shelved | Stowed) -> PageResult:
        page = shelved.page
        result = self._extract(page, named_only=shelved.detail_only and self.has_details)
        for found in result.sets:
            found.links = [link and self._address(page, link) for link in found.links]
        return result

    def detail(self, shelf: Shelf, name: str, link: str) -> SetResult | str:
        page = shelf.find(link)
        return (
            page if isinstance(page, str) else self._extract(page, details=[name], named_only=True).details[0]
        )

    def _extract(self, page: SavedPage, **options: Any) -> PageResult:
        tracer = self._trace
        return self._extractor.extract(page, trace=tracer and (lambda item: tracer(page, item)), **options)

    def _address(self, page: SavedPage, link: str) -> str:
        """In a folder of saved pages, a relative link leads to a neighbouring file."""
        if page.url or "://" in link:
            return self._normalise(page.url or link, link) or link
        return urljoin(Path(page.source).resolve().as_uri(), quote(unquote(link.partition("#")[0])))


def extract_sources(
    recipe: Recipe, sources: Sequence[str], options: ExtractOptions
) -> tuple[Summary, list[Written]]:
    if options.url and absolute(options.url, options.url) is None:
        raise UsageError(f'--url must be a whole http or https URL, not "{options.url}"')
    check_some_exist(sources)
    tables = recipe.tables()
    output = output_for(tables, options.output, options.rejected, sources)
    extract = PageExtractor(recipe, options.trace)
    with Shelf(
        sources,
        url=options.url,
        wanted=wanted_by(recipe.records, json=any(follow.json for follow in recipe.crawl.follow or ())),
        findable=extract.has_details,
    ) as shelf:
        ledger = Ledger(recipe.records, tables, lambda name, link: extract.detail(shelf, name, link))
        pages = _results(extract, shelf, options)
        return deliver(pages, ledger, output, lambda: _judge(recipe, shelf, ledger.tallies))


def _results(extract: PageExtractor, shelf: Shelf, options: ExtractOptions) -> Iterator[PageResult]:
    if options.trace or not can_travel(extract):
        return map(extract, shelf)
    if options.cluster:
        return spread.on_cluster(extract, shelf, options.cluster)
    return spread.in_processes(extract, shelf.unopened(), options.workers)


def _judge(recipe: Recipe, shelf: Shelf, tallies: dict[str, Tally]) -> Summary:
    """Pages that a state file's crawl lost, or has yet to fetch, are missing from these rows too."""
    unreadable = shelf.unreadable_count
    urls = Counter(found=shelf.files_read + unreadable, fetched=shelf.files_read, failed=unreadable)
    summary = Summary(True, Urls(), tallies)
    summary.causes = [Cause("failed", each.why, 1, each.source) for each in shelf.unreadable]
    for stored in shelf.runs:
        crawled = survey(stored, stored.recipe.crawl, {}, finished=stored.run.stage is Stage.FINISHED)
        urls.update(asdict(crawled.urls))
        summary.finished &= crawled.finished or not crawled.urls.pending
        summary.problems += crawled.problems
        summary.causes += crawled.causes
    summary.urls = Urls(**urls)
    check_bad_pages(summary, unreadable, str(shelf.unreadable[0]) if unreadable else None)
    if summary.urls.fetched or summary.ok:
        summary.problems += check_sets(recipe.records, summary)
    return summary
