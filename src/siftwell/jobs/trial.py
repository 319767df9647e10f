"""What a recipe reads from one page, and where the page leads. This is what `siftwell try` shows."""

from dataclasses import dataclass
from datetime import date
from typing import Any

from msgspec.structs import replace

from siftwell.base.urls import origin_of, url_pattern
from siftwell.crawl.settings import with_settings
from siftwell.document import Document
from siftwell.extraction.extractor import Extractor
from siftwell.extraction.ledger import Ledger, Settled
from siftwell.extraction.results import FieldTrace, ItemTrace, PageResult, SavedPage, SetResult
from siftwell.extraction.tally import Tally
from siftwell.jobs.trial_page import TriedPage
from siftwell.recipe.layout import whole_table
from siftwell.recipe.plan import RecordSet
from siftwell.recipe.recipe import Recipe
from siftwell.recipe.steps import CRAWL, Step, StepKind
from siftwell.steps.edges import Edge, Way
from siftwell.steps.firsts import FirstRequests, step_origins, written_origins
from siftwell.steps.follow import hrefs_of
from siftwell.steps.reader import OpenPage, Reader, wanted_for
from siftwell.steps.reading import Job
from siftwell.steps.request import HttpRequest
from siftwell.steps.scope import Scope
from siftwell.steps.secrets import Secrets


@dataclass(frozen=True)
class SetTrial:
    plan: RecordSet
    applies: bool  # False: `pages` does not match the URL, so a run would not read the page for this set
    items: list[ItemTrace]
    tally: Tally  # of the page's own items, with no detail page joined
    result: SetResult
    as_detail: ItemTrace | None  # the page read as this set's detail page, where it seems to be one

    @property
    def is_broken(self) -> bool:
        if self.as_detail:
            return self.as_detail.rejection is not None
        return self.applies and bool(self.result.broken or (self.items and not self.tally.accepted))


@dataclass(frozen=True)
class LinkTrial:
    origin: str  # what in the recipe leads to these
    matches: int | None  # how many links a selector finds, in scope or not
    urls: list[str]


@dataclass(frozen=True)
class PageTrial:
    page: SavedPage
    fault: str | None  # why a crawl would not take it for a page
    sets: list[SetTrial]
    links: list[LinkTrial]
    is_script_shell: bool

    @property
    def is_broken(self) -> bool:
        """A page that only leads to others is sound. One that gives neither items nor links is not."""
        expected = [one for one in self.sets if one.applies and not one.result.marked_empty]
        gives = any(one.items or one.as_detail for one in self.sets) or any(one.urls for one in self.links)
        return bool(self.fault) or any(one.is_broken for one in self.sets) or bool(expected and not gives)


def try_page(recipe: Recipe, tried: TriedPage, step: Step | None = None) -> PageTrial:
    """Apply a recipe to one page. With no `step` it is a start page, unless only a later step reads it."""
    page, tree = tried.page, recipe.steps
    document = Extractor(recipe).document(page)

    def sets_of(step: Step) -> list[SetTrial]:
        return [_try_set(recipe, tree.sets[each.name], tried, document, each.is_joined) for each in step.sets]

    chosen = step or tree[CRAWL]
    sets = sets_of(chosen)
    if step is None and not any(one.tally.accepted for one in sets):
        later = ((each, sets_of(each)) for each in tree.steps.values() if each.kind is StepKind.FROM)
        chosen, sets = next((pair for pair in later if pair[1][0].tally.accepted), (chosen, sets))
    is_shell = not any(one.tally.accepted for one in sets) and document.is_script_shell()
    fault, links = _links(recipe, tried, chosen, document)
    return PageTrial(page, fault, sets, links, is_shell)


def _try_set(recipe: Recipe, plan: RecordSet, tried: TriedPage, document: Document, forced: bool) -> SetTrial:
    page = tried.page
    applies = not (plan.pages and page.url) or bool(url_pattern(plan.pages).search(page.url))
    if not applies:
        recipe = replace(
            recipe, records=tuple(replace(s, pages=None) if s is plan else s for s in recipe.records)
        )
    extractor, step = Extractor(recipe), recipe.steps.step_of(plan).name
    traces: list[ItemTrace] = []
    read = extractor.extract(page, step, document=document, only=plan.name, trace=traces.append)
    as_detail: list[ItemTrace] = []
    if joined := recipe.steps.joined_step(plan.name):
        extractor.extract(page, joined.name, document=document, trace=as_detail.append)
    detail = next(iter(as_detail), None)
    if detail and not forced and (read.sets[0].rows or not any(field.matches for field in detail.fields)):
        detail = None
    ledger = Ledger(recipe, None)
    (settled,) = ledger.settle(read, tried.values)
    rejections = {rejection.item: rejection for rejection in settled.rejections}
    items = [
        replace(
            each,
            fields=each.fields + _values(recipe, plan, settled, each.item),
            rejection=rejections.get(each.item),
        )
        for each in traces
    ]
    return SetTrial(plan, applies, items, ledger.tallies[plan.name], read.sets[0], detail)


def _values(recipe: Recipe, plan: RecordSet, settled: Settled, item: int) -> tuple[FieldTrace, ...]:
    """Traces of an item's `value` fields, which are computed and so have none from the page."""
    # A field whose last alternative is a template may have had its value from that.
    fields = [way for field in plan.fields if (way := (field, *field.alternatives)[-1]).value is not None]
    if not fields:
        return ()
    row = settled.whole_rows[settled.items.index(item)] if item in settled.items else ()
    record: dict[str, Any] = {}
    for column, value in zip(whole_table(plan, recipe.types).columns, row, strict=False):
        record.setdefault(column.field, value)
    values = ((field, record.get(field.name)) for field in fields)
    return tuple(
        FieldTrace(field.name, f'value "{field.value}"', int(value is not None), field.value, value, None)
        for field, value in values
    )


def _links(
    recipe: Recipe, tried: TriedPage, step: Step, document: Document
) -> tuple[str | None, list[LinkTrial]]:
    """Why a crawl would fail on the page, if it would, and what the page leads to."""
    page = tried.page
    hrefs = [hrefs_of(entry, document) if entry.selector else None for entry in step.follow]
    if page.url is None:  # with nothing to resolve them against, links are shown as written
        if step.follows_everything:
            return None, [LinkTrial("every link in scope", None, list(dict.fromkeys(document.hrefs())))]
        return None, [
            LinkTrial(f'follow "{entry}"', len(found), list(dict.fromkeys(found)))
            for entry, found in zip(step.follow, hrefs, strict=True)
            if found is not None
        ]

    origins = written_origins(recipe.crawl.start) | step_origins(recipe)
    if not Scope(recipe.crawl, origins).has_host(page.url):  # as under `run --start`
        origins = written_origins([origin_of(page.url)])
    scope = Scope(recipe.crawl, origins, Secrets(recipe, sends=False))
    job = tried.job or _job_for(recipe, step, page.url, scope)
    job.body = page.body if isinstance(page.body, bytes) else page.body.encode()
    opened = OpenPage(recipe.steps[job.step], job, page, document, PageResult(page.source))
    Reader(recipe, scope, date.today()).read_all([opened])
    reading = opened.reading

    groups: dict[str, tuple[int | None, dict[str, None]]] = {}
    if step.follows_everything:
        groups["every link in scope"] = None, {}
    for entry, written in zip(step.follow, hrefs, strict=True):
        groups[f'follow "{entry}"'] = None if written is None else len(written), {}
    for edge in [links.edge(url) for links in reading.links for url in links.urls] + reading.edges:
        if edge.way > Way.NAMED and not scope.why_skip(edge.request.url, wanted_for(recipe.steps[edge.step])):
            groups.setdefault(_origin_of(edge, recipe), (None, {}))[1][_shown(edge)] = None
    found = [LinkTrial(origin, matches, list(urls)) for origin, (matches, urls) in groups.items()]
    if reading.refresh:
        found.append(LinkTrial("the page's meta refresh", None, [reading.refresh]))
    return reading.fault and reading.fault.note, found


def _job_for(recipe: Recipe, step: Step, url: str, scope: Scope) -> Job:
    """The job that a crawl would have made to fetch this URL, with its body if it is a POST."""
    edge = Edge(HttpRequest(url), step.name, Way.FIRST)
    if step.kind is StepKind.CRAWL and recipe.crawl.post:
        alone = with_settings(Recipe(records=(), crawl=recipe.crawl, vars=recipe.vars), start=url)
        edge = next(FirstRequests(alone, scope, date.today()).starts())
    return Job(edge.request, step.name, Way.FIRST, edge.context, edge.label, edge.position)


def _origin_of(edge: Edge, recipe: Recipe) -> str:
    step = recipe.steps[edge.step]
    if edge.via is not None:
        return f'follow "{step.follow[edge.via]}"'
    if step.file:
        return f"files of {step.title}, which a run downloads"
    if edge.way is Way.FIRST:
        return f"{'detail pages' if step.kind.adds_fields else 'pages'} of {step.title}"
    return "the next page" if edge.way is Way.NEXT else "every link in scope"


def _shown(edge: Edge) -> str:
    method = edge.request.method
    return f"{'' if method == 'GET' else f'{method} '}{edge.request.url}{edge.label}"
