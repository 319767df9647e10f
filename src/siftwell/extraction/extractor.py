"""A recipe, compiled once: page in, rows and rejections out."""

from collections.abc import Collection

from siftwell.document import Document
from siftwell.extraction.results import PageResult, SavedPage
from siftwell.extraction.sets import CompiledSet
from siftwell.extraction.sheet import Trace
from siftwell.recipe.recipe import Recipe


class Extractor:
    """Applies a recipe to pages. It keeps nothing from one page to the next."""

    def __init__(self, recipe: Recipe) -> None:
        self.recipe = recipe
        self._sets = [
            CompiledSet(each, recipe, [each.detail.link] if each.detail else []) for each in recipe.records
        ]

    def extract(
        self,
        page: SavedPage,
        *,
        document: Document | None = None,
        details: Collection[str] = (),
        named_only: bool = False,
        trace: Trace | None = None,
    ) -> PageResult:
        """Extract each record set that applies to the page.

        `details` names the sets that this is a detail page of. With `named_only`, a set applies only if its
        `pages` names the URL. `trace` is told how each item was read.
        """
        document = document or Document(page.body, url=page.url, content_type=page.content_type)
        result = PageResult(page.source)
        may_be_shell = False
        for compiled in self._sets:
            is_named = bool(compiled.pages and page.url and compiled.pages.search(page.url))
            if is_named or not (named_only or (compiled.pages and page.url)):
                found, links = compiled.extract(page, document, is_named, trace)
                found.links = links[0] if links else []
                result.sets.append(found)
                may_be_shell = may_be_shell or compiled.found_nothing(found)
            if compiled.plan.name in details and compiled.plan.detail:
                result.details.append(compiled.extract_detail(page, document, trace))
        if may_be_shell and not any(found.rows for found in result.sets):
            result.script_shell = document.is_script_shell()
        return result
