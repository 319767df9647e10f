"""Tells what happened to one URL in one run, for `siftwell why`: its outcome, its way there and its items."""

from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from typing import Any, NamedTuple
from urllib.parse import unquote

from siftwell.base.terminal import counted
from siftwell.base.urls import host_of
from siftwell.drift.links import links_to, way_to
from siftwell.errors import UsageError
from siftwell.extraction.ledger import Settled
from siftwell.extraction.results import (
    RECEIPT_TYPE,
    Absent,
    ItemTrace,
    Rejection,
    SetResult,
    Targets,
    first_url,
)
from siftwell.recipe.plan import RecordSet
from siftwell.recipe.steps import SITEMAP, StepKind
from siftwell.steps.edges import Way
from siftwell.steps.firsts import step_origins
from siftwell.steps.outcomes import Outcome
from siftwell.steps.scope import Scope
from siftwell.steps.secrets import Secrets
from siftwell.store.history import PastRun
from siftwell.store.model import Visit
from siftwell.store.rereading import Rereader

_STEPS_SHOWN = 8
_RUNS_SEARCHED = 30
_REQUESTS_LISTED = 8


class ItemStory(NamedTuple):
    """What became of one item: its record or its rejection, and how its fields were read."""

    set: str
    item: int
    card_on: str | None  # for a detail page, the page of the item that it completes
    record: dict[str, Any] | None
    rejection: Rejection | None
    trace: ItemTrace | None


class Story(NamedTuple):
    url: str
    lines: list[str]
    items: list[ItemStory]


def story_of(run: PastRun, written: str) -> Story:
    """The story of a URL. `written` may also be a row's `_source`, or a path on the start URL's host."""
    scope = Scope(
        run.recipe.crawl, run.state.origins(run.run.id), Secrets(run.recipe), step_origins(run.recipe)
    )
    # An address bar leaves the scheme out.
    has_bare_host = bool(run.origin) and written.removeprefix("www.").startswith(host_of(run.origin))
    url = scope.normalise(run.origin or written, f"//{written}" if has_bare_host else written, is_ours=True)
    if url is None:
        raise UsageError(f'"{written}" is neither an http or https URL nor a path')
    _, mark, label = written.partition("#")
    visits = run.named(url, mark + label) or run.named(url, None)
    if not visits:
        return Story(url, list(_why_absent(run, scope, url)), [])
    first = visits[0]
    lines = [_outcome(run, first), *_other_requests(run, first), *_way_there(run, first)]
    page = run.arrival(first)
    if first.outcome is Outcome.REDIRECTED:
        if isinstance(page, Absent):
            return Story(first.source, [*lines, f"Its redirects end at no page: {page.why}."], [])
        lines.append(f"Its redirects end at {page.source}, which the rest is about.")
    if isinstance(page, Absent):
        return Story(first.source, lines, [])
    read = [each for each in run.named(page.url, page.label) if each.request == page.request]
    read = [each for each in read if each.outcome is Outcome.FETCHED]
    return Story(first.source, [*lines, *_what_it_gave(run, read)], list(_items(run, read)))


def _outcome(run: PastRun, page: Visit) -> str:
    if page.outcome is None:
        return f"Pending in run {run.run.id}: it was found, and the run stopped before its turn."
    status = f"HTTP {page.status}" if page.status and f"HTTP {page.status}" not in (page.note or "") else None
    method = page.http_request().method
    facts = [
        status,
        None if page.content_type == RECEIPT_TYPE else page.content_type,
        page.note,
        page.location and f"to {page.location}",
    ]
    facts.append(None if method == "GET" else f"asked for by {method}")
    if page.body is not None:
        since = datetime.fromtimestamp(run.state.bodies.about(page.body)[0], UTC)
        facts.append(f"this body was first fetched on {since:%Y-%m-%d at %H:%M} UTC")
    if (as_of := run.reused_as_of(page)) is not None:
        checked = datetime.fromtimestamp(as_of, UTC)
        facts.append(f"it was reused with no request, and last asked for on {checked:%Y-%m-%d}")
    return f"{page.outcome.capitalize()} in run {run.run.id}: {'; '.join(filter(None, facts))}."


def _other_requests(run: PastRun, page: Visit) -> Iterator[str]:
    others = {each.request: each for each in run.named(page.url, None) if each.request != page.request}
    if others:
        yield f"The run made {counted(len(others), 'more request')} to this URL. Name one as it stands here:"
        shown = list(others.values())[:_REQUESTS_LISTED]
        yield from (f"  {each.source} ({each.outcome or 'pending'})" for each in shown)


def _way_there(run: PastRun, page: Visit) -> Iterator[str]:
    lineage = run.lineage(page)
    if len(lineage) == 1:
        yield (
            "It is a sitemap that the crawl began with." if page.step == SITEMAP else "It is a start page."
        )
        return
    yield "How the crawl came to it:"
    steps = [f"  {way_to(run, each)} led to {each.source}" for each in lineage[-2::-1]]
    if (skipped := len(steps) - _STEPS_SHOWN) > 1:
        steps[_STEPS_SHOWN // 2 : -_STEPS_SHOWN // 2] = [f"  ... {skipped:,} more steps"]
    yield f"  it started at {lineage[-1].source}"
    yield from steps


def _what_it_gave(run: PastRun, visits: list[Visit]) -> Iterator[str]:
    """Lines on what a page gave and led to. `visits` are one request's, one for each step and context."""
    offspring: Counter[str | None] = Counter()
    for page in visits[:_REQUESTS_LISTED]:
        offspring.update(run.offspring(page))
    fates = ", ".join(f"{count:,} {outcome or 'pending'}" for outcome, count in offspring.items())
    yield f"It led to {counted(offspring.total(), 'new URL')}{f' ({fates})' if fates else ''}."
    for page in _one_for_each_step(visits):
        step = run.recipe.steps[page.step]
        for place, entry in enumerate(step.follow if page.way > Way.NAMED else ()):
            if not page.matched & (1 << place):  # `matched` has a bit for each follow entry
                yield f'The follow entry "{step.name_of(entry)}" matches nothing here.'
        if receipt := run.result(page).receipt:
            yield f"{step.title}: it was saved as {receipt.path} ({counted(receipt.size, 'byte')})."
        if step.kind.adds_fields:
            yield f"{step.title}: it is a detail page."
            continue
        results = {found.name: found for found in run.result(page).sets}
        for record_set in run.recipe.records if run.recipe.is_coded else step.sets:
            yield _line_for_set(record_set, results.get(record_set.name), page)


def _line_for_set(record_set: RecordSet, found: SetResult | None, page: Visit) -> str:
    name = record_set.name
    if found is None:
        if record_set.pages and not page.note:
            return f"{name}: does not apply, as the URL does not match pages = '{record_set.pages}'."
        return f"{name}: no items."
    if found.broken:
        return f"{name}: the page is broken: {found.broken}."
    empty = ", as the page is marked empty" if found.marked_empty else ""
    return f"{name}: {counted(len(found.rows) + len(found.rejections), 'item')}{empty}."


def _items(run: PastRun, visits: list[Visit]) -> Iterator[ItemStory]:
    """The fate of each item on the page, or of each card whose detail page it is.

    Duplicates and parents depend on other pages, so the run is settled from its start up to this page.
    """
    rereader = Rereader(run)
    traces = {
        (trace.set, trace.item, trace.is_joined): trace
        for page in _one_for_each_step(visits)
        for trace in rereader.traces(page)
    }
    # Both are keyed by a visit's id and a record set's name, as settled items are.
    own: set[tuple[int | None, str]] = set()  # the page's own items
    cards: dict[tuple[int | None, str], Visit] = {}  # the page of cards that led here, and the link's visit
    for each in visits:
        if StepKind.of(each.step).adds_fields:
            linked = run.visit(each.origin or each.id)  # before any redirect
            cards[linked.parent, run.recipe.steps[each.step].title] = linked
        else:
            own |= {
                (each.id, found.name) for found in run.result(each).sets if found.rows or found.rejections
            }
    for settled in run.ledger().walk(run.results()):
        if not own and not cards:
            return
        name, place = settled.name, (settled.visit, settled.name)
        if place in own:
            own.remove(place)
            for item, record, rejection in _fates(run, settled):
                yield ItemStory(name, item, None, record, rejection, traces.get((name, item, False)))
        if link := cards.pop(place, None):
            targets = targets_by_item(run, run.visit(settled.visit or 0), name, link.step)
            for item, record, rejection in _fates(run, settled):
                if first_url(targets.get(item, [])) == link.url:
                    yield ItemStory(
                        name, item, settled.source, record, rejection, traces.get((name, 1, True))
                    )


def _one_for_each_step(visits: list[Visit]) -> Iterable[Visit]:
    firsts: dict[str, Visit] = {}
    for each in visits:
        firsts.setdefault(each.step, each)
    return firsts.values()


def targets_by_item(run: PastRun, page: Visit, record_set: str, step: str) -> dict[int, Targets]:
    """Where each valid item of a page leads in a step, by the item's number."""
    found = next(each for each in run.result(page).sets if each.name == record_set)
    return dict(zip(found.items, found.edges.get(step, ()), strict=False))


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
        chooser = (
            "no follow entry matches"
            if run.recipe.records and not run.recipe.is_coded
            else "the crawl did not take"
        )
        yield f"{referrer.url} links to it, but {chooser} that link."
    for twin in (url.rstrip("/"), f"{url}/", url.partition("?")[0]):
        if twin != url and run.visit_of(twin):
            yield f"The run does have {twin}."
            break
    for earlier in [each for each in run.state.runs()[::-1] if each.id < run.run.id][:_RUNS_SEARCHED]:
        if page := PastRun(run.state, earlier).visit_of(url):
            yield f"It was last {page.outcome or 'found'} in run {earlier.id}; --run {earlier.id} tells more."
            break


def _page_linking_to(run: PastRun, url: str) -> Visit | None:
    """A fetched page that links to the URL. For speed, only pages that hold its last word are parsed."""
    words = [word for word in unquote(url).replace("?", "/").replace("&", "/").split("/")[3:] if word]
    last = words[-1] if words and words[-1].isascii() and words[-1] in url else ""
    for page in run.visits("page.outcome = 'fetched'"):
        if (
            page.body is not None
            and last.encode() in run.state.bodies.content(page.body)
            and links_to(run, page, url)
        ):
            return page
    return None
