"""What happened to one URL in one run, in lines of text."""

from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any, NamedTuple
from urllib.parse import unquote

from siftwell.base.terminal import counted
from siftwell.base.urls import host_of
from siftwell.drift.pages import links_to, way_to
from siftwell.errors import UsageError
from siftwell.extraction.ledger import Settled
from siftwell.extraction.results import ItemTrace, Rejection
from siftwell.steps.scope import Scope
from siftwell.store.history import PastRun
from siftwell.store.model import Outcome, PageRow, Role, Style
from siftwell.store.rereading import Rereader, detail_sets

_STEPS_SHOWN = 8
_RUNS_SEARCHED = 30


class ItemStory(NamedTuple):
    set: str
    item: int
    card_on: str | None  # where this is a detail page: the page of the item that it completes
    record: dict[str, Any] | None
    rejection: Rejection | None
    trace: ItemTrace | None


class Story(NamedTuple):
    url: str
    lines: list[str]
    items: list[ItemStory]


def story_of(run: PastRun, written: str) -> Story:
    """`written` may be a path, which is taken from the first start URL's host."""
    scope = Scope(run.recipe.crawl, run.start_hosts())
    # An address bar leaves the scheme out.
    has_bare_host = bool(run.origin) and written.removeprefix("www.").startswith(host_of(run.origin))
    url = scope.normalise(run.origin or written, f"//{written}" if has_bare_host else written)
    if url is None:
        raise UsageError(f'"{written}" is neither an http or https URL nor a path')
    page = run.page(written) or run.page(url)
    if page is None:
        return Story(url, list(_why_absent(run, scope, url)), [])
    lines = [_outcome(run, page), *_way(run, page)]
    if page.outcome == Outcome.REDIRECTED:
        arrived = run.arrival(page.url)
        if isinstance(arrived, str):
            return Story(page.url, [*lines, f"Its redirects end at no page: {arrived}."], [])
        lines.append(f"Its redirects end at {arrived.url}, which the rest is about.")
        url, page = page.url, arrived
    if page.outcome != Outcome.FETCHED:
        return Story(url, lines, [])
    return Story(url, [*lines, *_yield(run, page)], list(_items(run, page)))


def _outcome(run: PastRun, page: PageRow) -> str:
    if page.outcome is None:
        return f"Pending in run {run.run.id}: it was found, and the run stopped before its turn."
    status = f"HTTP {page.status}" if page.status and f"HTTP {page.status}" not in (page.note or "") else None
    facts = [status, page.content_type, page.note, page.location and f"to {page.location}"]
    if page.body is not None:
        since = datetime.fromtimestamp(run.state.body(page.body)[1], UTC)
        facts.append(f"this body was first fetched on {since:%Y-%m-%d at %H:%M} UTC")
    return f"{page.outcome.capitalize()} in run {run.run.id}: {'; '.join(filter(None, facts))}."


def _way(run: PastRun, page: PageRow) -> Iterator[str]:
    lineage = run.lineage(page)
    if len(lineage) == 1:
        yield (
            "It is a sitemap that the crawl began with."
            if page.roles & Role.SITEMAP
            else "It is a start page."
        )
        return
    yield "How the crawl came to it:"
    steps = [f"  {way_to(run, each)} led to {each.url}" for each in lineage[-2::-1]]
    if (skipped := len(steps) - _STEPS_SHOWN) > 1:
        steps[_STEPS_SHOWN // 2 : -_STEPS_SHOWN // 2] = [f"  ... {skipped:,} more steps"]
    yield f"  it started at {lineage[-1].url}"
    yield from steps


def _yield(run: PastRun, page: PageRow) -> Iterator[str]:
    offspring = run.offspring(page)
    fates = ", ".join(f"{count:,} {outcome or 'pending'}" for outcome, count in offspring.items())
    yield f"It led to {counted(sum(offspring.values()), 'new URL')}{f' ({fates})' if fates else ''}."
    for position, entry in enumerate(run.recipe.crawl.follow or () if page.roles & Role.PAGE else ()):
        if not run.follow_matched(page, position):
            yield f'The follow entry "{entry}" matches nothing here.'
    results = {found.name: found for found in run.result(page).sets}
    for record_set in run.recipe.records:
        name, found = record_set.name, results.get(record_set.name)
        if found is None:
            if name in detail_sets(run, page):
                yield f"{name}: it is a detail page."
            elif record_set.pages and not page.note:
                yield f"{name}: does not apply, as the URL does not match pages = '{record_set.pages}'."
            else:
                yield f"{name}: no items."
        elif found.broken:
            yield f"{name}: the page is broken: {found.broken}."
        else:
            empty = ", as the page is marked empty" if found.marked_empty else ""
            yield f"{name}: {counted(len(found.rows) + len(found.rejections), 'item')}{empty}."


def _items(run: PastRun, page: PageRow) -> Iterator[ItemStory]:
    """Duplicates depend on the pages before, so the run is settled up to this page, or to its card."""
    traces = {(t.set, t.item, t.is_detail): t for t in Rereader(run).traces(page)}
    own_items = any(found.rows or found.rejections for found in run.result(page).sets)
    completes = set(detail_sets(run, page))
    aliases = {each.url for each in run.lineage(page) if each is page or each.location}
    is_settled_alone = not completes and run.run.style is Style.RECIPE and not any(t.key for t in run.tables)
    ledger = run.ledger()
    for result in [run.result(page)] if is_settled_alone else run.results():
        if not own_items and not completes:
            return
        for found, settled in zip(result.sets, ledger.settle(result), strict=True):
            if result.source == page.url:
                own_items = False
                for item, record, rejection in _fates(run, settled):
                    trace = traces.get((found.name, item, False))
                    yield ItemStory(found.name, item, None, record, rejection, trace)
            if found.name in completes and not aliases.isdisjoint(found.links):
                completes.remove(found.name)
                cards = {item for item, link in zip(found.items, found.links, strict=True) if link in aliases}
                for item, record, rejection in _fates(run, settled):
                    if item in cards:
                        trace = traces.get((found.name, 1, True))
                        yield ItemStory(found.name, item, result.source, record, rejection, trace)


def _fates(run: PastRun, settled: Settled) -> list[tuple[int, dict[str, Any] | None, Rejection | None]]:
    names = [column.name for table in run.tables if table.name == settled.name for column in table.columns]
    records = (dict(zip(names, row, strict=True)) for row in settled.rows)
    accepted = [(item, record, None) for item, record in zip(settled.items, records, strict=True)]
    return sorted([*accepted, *((r.item, None, r) for r in settled.rejections)], key=lambda fate: fate[0])


def _why_absent(run: PastRun, scope: Scope, url: str) -> Iterator[str]:
    yield f"Not in run {run.run.id}."
    crawl = run.recipe.crawl
    if not scope.has_host(url):
        yield f"Its host, {host_of(url)}, is out of scope; crawl.hosts adds one."
    elif not scope.admits(url):
        yield (
            "crawl.allow does not match it." if scope.admits(url, by_link=False) else "crawl.deny matches it."
        )
    elif (referrer := _page_linking_to(run, url)) is None:
        yield "No fetched page links to it."
    elif crawl.max_depth is not None and referrer.depth >= crawl.max_depth:
        yield f"{referrer.url} links to it, from the depth at which max_depth stops."
    else:
        chooser = "no follow entry matches" if run.run.style is Style.RECIPE else "the crawl did not take"
        yield f"{referrer.url} links to it, but {chooser} that link."
    for twin in (url.rstrip("/"), f"{url}/", url.partition("?")[0]):
        if twin != url and run.page(twin):
            yield f"The run does have {twin}."
            break
    for earlier in [each for each in run.state.runs()[::-1] if each.id < run.run.id][:_RUNS_SEARCHED]:
        if page := PastRun(run.state, earlier).page(url):
            yield f"It was last {page.outcome or 'found'} in run {earlier.id}; --run {earlier.id} tells more."
            break


def _page_linking_to(run: PastRun, url: str) -> PageRow | None:
    """Only the pages that hold the URL's last word are parsed."""
    words = [word for word in unquote(url).replace("?", "/").replace("&", "/").split("/")[3:] if word]
    last = words[-1] if words and words[-1].isascii() and words[-1] in url else ""
    for page in run.pages(Outcome.FETCHED):
        if (
            page.body is not None
            and last.encode() in run.state.body(page.body)[0]
            and links_to(run, page, url)
        ):
            return page
    return None
