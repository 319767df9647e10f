"""A recipe, compiled once: page in, rows and rejections out."""

from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import astuple, replace

from siftwell.base.urls import url_pattern
from siftwell.document import Document
from siftwell.extraction.results import Address, PageFacts, PageResult, SavedPage, SetResult, Targets
from siftwell.extraction.sets import CompiledSet
from siftwell.extraction.sheet import Sheet, Trace
from siftwell.extraction.twins import canonical_of, may_have_twins
from siftwell.recipe.field import Field
from siftwell.recipe.plan import RecordSet
from siftwell.recipe.recipe import Recipe
from siftwell.recipe.steps import CRAWL, Step


class Extraction(Struct):
    """A page whose items are found, and whose fields are yet to be read."""

    page: SavedPage
    step: str
    document: Document
    trace: Trace | None
    sets: list[tuple[CompiledSet, list[Step], SetResult, Sheet | None]]


class Extractor:
    """Applies a recipe to pages. It keeps nothing from one page to the next."""

    def __init__(self, recipe: Recipe) -> None:
        self.recipe = recipe
        tree = recipe.steps
        self._sets = {name: list(_compiled(recipe, step)) for name, step in tree.steps.items()}
        self._patterns = {each.name: url_pattern(each.pages) for each in recipe.records if each.pages}
        self._has_twins = any(may_have_twins(each, recipe) for each in recipe.records)
        self._has_values = any(tree.computed.values())

    def document(self, page: SavedPage) -> Document:
        encoding = self.recipe.crawl.encoding
        return Document(page.body, url=page.url, content_type=page.content_type, encoding=encoding)

    def extract(
        self,
        page: SavedPage,
        step: str = CRAWL,
        *,
        document: Document | None = None,
        named_only: bool = False,
        only: str | None = None,
        trace: Trace | None = None,
    ) -> PageResult:
        """Extract each record set of the step that applies to the page, or `only` the one so named.

        With `named_only`, a set applies only if its `pages` names the URL. `trace` is told how each item was
        read. The edges are the items' links as they were found.
        """
        document = document or self.document(page)
        return self.end(self.begin(page, step, document, named_only, only, trace))

    def begin(
        self,
        page: SavedPage,
        step: str,
        document: Document,
        named_only: bool,
        only: str | None,
        trace: Trace | None,
    ) -> Extraction:
        """The first half of `extract`, which finds the items."""
        extraction = Extraction(page, step, document, trace, [])
        for plan, compiled, linked in self._sets.get(step, ()):
            is_named = plan.pages is not None and self.names(plan.name, page.url)
            applies = plan.is_joined or is_named or not (named_only or (plan.pages and page.url))
            if applies and (only is None or only == plan.name):
                extraction.sets.append((compiled, linked, *compiled.begin(page, document, is_named, trace)))
        return extraction

    def end(self, extraction: Extraction) -> PageResult:
        page, step, document, trace, sets = astuple(extraction)
        result = PageResult(page.source)
        may_be_shell = has_rows = False
        for compiled, linked, found, sheet in sets:
            if sheet:
                sheet.fill(found, page.source, trace)
            result.sets.append(found)
            if not found.rows:
                may_be_shell = may_be_shell or compiled.found_nothing(found)
                continue
            has_rows = True
            if linked:
                steps = zip(linked, compiled.take_links(found), strict=True)
                found.edges = {child.name: list(map(_targets, links)) for child, links in steps}
        if has_rows:
            if self._has_twins and step == CRAWL:
                result.canonical = canonical_of(document)
            if self._has_values:
                result.facts = PageFacts(document.lang, document.base_url, page.fetched_at)
        elif may_be_shell:
            result.script_shell = document.is_script_shell()
        return result

    def with_totals(self, result: PageResult, document: Document, *, least: int = 2) -> PageResult:
        """Add the totals that the recipe leaves to be found. That takes longer than reading the items."""
        for found in result.sets:
            plan, count = self.recipe.steps.sets[found.name], len(found.rows) + len(found.rejections)
            if plan.total is None and count >= least and not plan.is_filtered:
                from siftwell.extraction.totals import stated_total  # its word lists take a while to load

                found.stated = stated_total(document, plan, count)
        return result

    def names(self, record_set: str, url: str | None) -> bool:
        """Whether the set's `pages` names a URL."""
        pages = self._patterns.get(record_set)
        return bool(pages and url and pages.search(url))


def _compiled(recipe: Recipe, step: Step) -> Iterator[tuple[RecordSet, CompiledSet, list[Step]]]:
    """Each record set of a step, compiled, with the steps to which its items link."""
    # To a record set, the recipe is its own step: what else is read there, and what is followed.
    own = replace(recipe, records=step.sets, crawl=replace(recipe.crawl, follow=step.follow))
    for plan in step.sets:
        linked = [
            child for child in recipe.steps.children(plan) if child.link and child.asked_on == step.name
        ]
        yield plan, CompiledSet(plan, own, list(map(_link_field, linked))), linked


def _link_name(step: Step) -> str:
    """What messages and traces call the field that holds a step's link."""
    return "link" if step.kind.adds_fields else f"link to {step.title}"


def _link_field(step: Step) -> Field:
    assert step.link
    return replace(step.link, name=_link_name(step))


def _targets(found: str | list[str | None] | None) -> Targets:
    return [Address(link) for link in (found if isinstance(found, list) else [found]) if link]
