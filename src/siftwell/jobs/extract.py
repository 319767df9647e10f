"""Extraction from saved pages, with the same ledger and checks as a crawl. No network."""

from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import closing
from dataclasses import dataclass
from datetime import date
from functools import partial

from msgspec.structs import asdict

from siftwell.base.paths import StrPath
from siftwell.export.output import Written
from siftwell.extraction.ledger import Ledger, Settled
from siftwell.extraction.results import PageResult
from siftwell.extraction.tally import Tally
from siftwell.extraction.wanted import wanted_by
from siftwell.jobs.deliver import deliver, output_for
from siftwell.parallel.pool import Pool
from siftwell.parallel.workers import can_pickle
from siftwell.recipe.recipe import Recipe
from siftwell.recipe.steps import CRAWL
from siftwell.sources.pages import SourcePage, Sources, StoredPage, check_some_exist
from siftwell.sources.replay import Replay, SavedReader, SavedReading, Tracer
from siftwell.sources.saved import Unreadable
from siftwell.steps.edges import Way
from siftwell.steps.scope import url_option
from siftwell.store.model import Stage
from siftwell.verdict.checks import check_bad_pages, check_sets
from siftwell.verdict.judge import survey
from siftwell.verdict.summary import Loss, Summary, Urls

AnyPage = SourcePage | StoredPage
_BATCH_BYTES = 512 * 1024
_BATCH_PAGES = 64
_BACKLOG = 3


@dataclass(frozen=True)
class ExtractOptions:
    output: StrPath | None = None
    rejected: StrPath | None = None
    url: str | None = None
    workers: int | None = None
    cluster: str | None = None
    trace: Tracer | None = None
    problems: Sequence[str] = ()  # the caller's own reasons not to trust the rows
    keep: Callable[[Settled], None] | None = None


def open_sources(
    recipe: Recipe, sources: Sequence[str], url: str | None, *, findable: bool = False
) -> Sources:
    url = url_option(url)
    check_some_exist(sources)
    steps = recipe.steps.steps.values()
    wanted = wanted_by(recipe.records, json=any(entry.json for step in steps for entry in step.follow))
    return Sources(sources, url=url, wanted=wanted, findable=findable or any(step.parent for step in steps))


def reader_for(recipe: Recipe, sources: Sources, trace: Tracer | None = None) -> SavedReader:
    today = sources.runs[-1].run.day if sources.runs else date.today()
    return SavedReader(recipe, sources.origins, today, trace)


def extract_sources(
    recipe: Recipe, paths: Sequence[str], options: ExtractOptions
) -> tuple[Summary, list[Written]]:
    output = output_for(
        recipe.written(recipe.tables()), options.output, options.rejected, [*paths, *recipe.files]
    )
    with open_sources(recipe, paths, options.url) as sources:
        reader = reader_for(recipe, sources, options.trace)
        replay = Replay(reader, sources)
        ledger = Ledger(recipe, replay.find)
        errors: list[Unreadable] = []

        def results() -> Iterator[PageResult]:
            for reading in _readings(reader, own_pages(recipe, sources), options):
                if reading.fault:
                    errors.append(Unreadable(reading.result.source, reading.fault))
                yield replay.begin(reading)

        def pages() -> Iterator[Settled]:
            for settled in ledger.walk(results()):
                if options.keep:
                    options.keep(settled)
                yield settled

        def verdict() -> Summary:
            summary = _judge(recipe, sources, errors, ledger.tallies)
            summary.problems += options.problems
            return summary

        return deliver(pages(), output, verdict)


def own_pages(recipe: Recipe, sources: Sources) -> Iterator[AnyPage]:
    """The pages to start from. Files do not say which step they belong to, so a first walk finds that out."""
    pages = partial(
        sources.unopened, [key for key in recipe.steps[CRAWL].carried if recipe.steps.variable_of(key)]
    )
    if not sources.files_read or not any(each.from_ for each in recipe.records):
        return pages()
    reader = reader_for(recipe, sources)
    replay = Replay(reader, sources)
    ledger = Ledger(recipe, replay.find, keyed=False)
    of_steps: set[str] = set()
    for reading in map(reader, pages()):
        reached = {each.source for each in ledger.walk([replay.begin(reading)])}
        of_steps |= reached - {reading.result.source}
    return (
        each
        for each in pages()
        if isinstance(each, StoredPage) or each.way > Way.LINK or each.page.source not in of_steps
    )


def _readings(
    reader: SavedReader, pages: Iterable[AnyPage], options: ExtractOptions
) -> Iterator[SavedReading]:
    if options.trace or not can_pickle(reader):
        yield from map(reader, pages)
    elif options.cluster:
        yield from _on_cluster(reader, pages, options.cluster)
    else:
        with closing(Pool(reader.read_all, options.workers)) as pool:
            yield from pool.in_order(_batches(pages), _BACKLOG)


def _on_cluster(reader: SavedReader, pages: Iterable[AnyPage], address: str) -> Iterator[SavedReading]:
    from siftwell.parallel.cluster import Cluster

    opened = (each.opened() if isinstance(each, StoredPage) else each for each in pages)
    with Cluster(address) as cluster:
        waiting: deque[Future[list[SavedReading]]] = deque()
        for batch in _batches(opened, scale=4):
            waiting.append(cluster.submit(partial(reader.read_all, batch)))
            if len(waiting) > _BACKLOG * cluster.threads:
                yield from waiting.popleft().result()
        for answer in waiting:
            yield from answer.result()


def _batches(pages: Iterable[AnyPage], scale: int = 1) -> Iterator[list[AnyPage]]:
    batch, size = [], 0
    for each in pages:
        batch.append(each)
        size += len(each.page.body) if isinstance(each, SourcePage) else 0
        if size >= _BATCH_BYTES * scale or len(batch) >= _BATCH_PAGES * scale:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _judge(recipe: Recipe, sources: Sources, errors: list[Unreadable], tallies: dict[str, Tally]) -> Summary:
    """Sum up an extraction. Where a source is a state file, the losses of its crawl count too."""
    unreadable, failed = sources.unreadable + errors, sources.unreadable_count + len(errors)
    found = sources.files_read + sources.unreadable_count
    urls = Counter(found=found, fetched=found - failed, failed=failed)
    summary = Summary(True, Urls(), tallies)
    summary.causes = [Loss("failed", each.why, 1, each.source) for each in unreadable]
    summary.notes = list(map(str, sources.passed_over))
    for stored in sources.runs:
        crawled = survey(stored, {}, finished=stored.run.stage is Stage.FINISHED)
        urls.update(asdict(crawled.urls))
        summary.finished &= crawled.finished or not crawled.urls.pending
        summary.problems += crawled.problems
        summary.causes += crawled.causes
    summary.urls = Urls(**urls)
    check_bad_pages(summary, failed, str(unreadable[0]) if unreadable else None)
    if summary.urls.fetched or summary.ok:
        check_sets(recipe.records, summary, shows_losses=bool(sources.runs))
    return summary
