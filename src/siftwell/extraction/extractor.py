"""A recipe, compiled once: page in, rows and rejections out."""

import re
from collections.abc import Collection

from siftwell.document import Document, Selector, storable
from siftwell.errors import InvalidValue, Reason
from siftwell.extraction.fields import CompiledField
from siftwell.extraction.items import Items, Page, RegexItems, WholePage, select_items
from siftwell.extraction.results import PageResult, Rejection, SavedPage, SetResult
from siftwell.extraction.sheet import Sheet, Trace, page_as_item
from siftwell.extraction.tables import TableItems
from siftwell.recipe.plan import Recipe, RecordSet


class Extractor:
    """Applies a recipe to pages. It keeps nothing from one page to the next."""

    def __init__(self, recipe: Recipe) -> None:
        self.recipe = recipe
        self._sets = [_CompiledSet(record_set, recipe) for record_set in recipe.records]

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
                found = compiled.extract(page, document, is_named, trace)
                result.sets.append(found)
                may_be_shell = may_be_shell or compiled.found_nothing(found)
            if compiled.plan.name in details and compiled.plan.detail:
                result.details.append(compiled.extract_detail(page, document, trace))
        if may_be_shell and not any(found.rows for found in result.sets):
            result.script_shell = document.is_script_shell()
        return result


class _CompiledSet:
    def __init__(self, plan: RecordSet, recipe: Recipe) -> None:
        self.plan = plan
        self.pages = re.compile(plan.pages) if plan.pages is not None else None
        self._reads_reply = plan.json is not None and plan.script is None
        self._is_whole_page = not (plan.each or plan.table or plan.regex or plan.json or plan.script)
        written = plan.each or plan.table or plan.script
        self._selector = Selector(written) if written else None
        self._regex = re.compile(plan.regex) if plan.regex else None
        self._empty = Selector(plan.empty) if plan.empty else None
        self._card = [*plan.fields, plan.detail.link] if plan.detail else list(plan.fields)
        self._fields = [CompiledField(field, recipe, plan.script) for field in self._card]
        detail_fields = plan.detail.fields if plan.detail else ()
        self._detail_fields = [CompiledField(field, recipe, plan.script) for field in detail_fields]
        # Where nothing else in the recipe wants HTML, any page that is not JSON is a surprise.
        self._expects_json = all(other.json and not other.script for other in recipe.records) and not any(
            follow.css or follow.xpath for follow in recipe.crawl.follow or ()
        )

    def extract(self, saved: SavedPage, document: Document, is_named: bool, trace: Trace | None) -> SetResult:
        result = SetResult(self.plan.name)
        if not document.is_readable:
            if is_named or (self._reads_reply and self._expects_json):
                result.broken = f"the page is blank or is not text, so {self._nothing_found()}"
            return result
        try:
            items = self._items(document)
        except ValueError as error:  # not JSON, or an XPath or JMESPath that fails on this page
            if is_named or not self._reads_reply or self._expects_json or document.looks_like_json:
                cause = error.detail if isinstance(error, InvalidValue) else error
                result.broken = storable(f"{self._source()} cannot be read: {cause}")
            return result
        is_marked = (not items.members or self._is_whole_page or items.broken) and self._is_marked(document)
        if is_marked or not items.members:
            result.marked_empty = bool(is_marked or items.marked_empty)
            if not result.marked_empty:
                result.broken = items.broken or (self._nothing_found() if is_named else None)
            return result
        result.broken, result.totals = items.broken, items.totals
        page = Page(document, saved.fetched_at, is_json=self._reads_reply)
        Sheet(self._fields, items, page).fill(result, saved.source, trace)
        if self.plan.detail:
            result.links = [row[-1] for row in result.rows]
            result.rows = [row[:-1] for row in result.rows]
        return result

    def extract_detail(self, saved: SavedPage, document: Document, trace: Trace | None) -> SetResult:
        result = SetResult(self.plan.name)
        try:
            if not document.is_readable:
                raise InvalidValue("it is blank or is not text")
            page = Page(document, saved.fetched_at, is_json=document.looks_like_json)
            items = page_as_item(page)
        except InvalidValue as error:
            failed = Rejection(
                result.name, saved.source, 1, None, None, Reason.DETAIL_FAILED, None, error.detail
            )
            result.rejections.append(failed)
        else:
            Sheet(self._detail_fields, items, page, is_detail=True).fill(result, saved.source, trace)
        return result

    def found_nothing(self, result: SetResult) -> bool:
        """Whether the HTML may lack what this set is after."""
        if self._reads_reply or result.rows or result.marked_empty:
            return False
        return self._is_whole_page or not result.rejections

    def _items(self, document: Document) -> Items:
        plan = self.plan
        if plan.json or plan.script:
            from siftwell.extraction.json_items import reply_items, script_items

            if self._selector:
                return script_items(self._selector.elements(document.root), plan.json or "@")
            return reply_items(document.json, plan.json or "@")
        if self._regex:
            return RegexItems(self._regex, document.source)
        if self._selector is None:
            return WholePage(document)
        if plan.table:
            return TableItems(self._selector.elements(document.root), self._card)
        return select_items(self._selector, document)

    def _is_marked(self, document: Document) -> bool:
        return bool(self._empty and self._empty.find(document.root) not in ([], ["false"]))

    def _source(self) -> str:
        keys = ("each", "table", "regex", "script", "json")
        written = [f'{key} = "{value}"' for key in keys if (value := getattr(self.plan, key))]
        return " with ".join(written) or "the page"

    def _nothing_found(self) -> str:
        return "there is no item" if self._is_whole_page else f"{self._source()} finds no item"
