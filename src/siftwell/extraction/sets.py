"""One record set, compiled: finds its items on a page, and reads their fields."""

import re
from collections.abc import Sequence

from siftwell.document import Document, Format, Selector, storable
from siftwell.errors import InvalidValue, Reason
from siftwell.extraction.fields import CompiledField
from siftwell.extraction.items import Items, PageContext, RegexItems, WholePage, select_items
from siftwell.extraction.results import Rejection, SavedPage, SetResult
from siftwell.extraction.sheet import Sheet, Trace, page_as_item
from siftwell.extraction.tables import TableItems
from siftwell.recipe.field import Field
from siftwell.recipe.plan import RecordSet
from siftwell.recipe.recipe import Recipe

# For each of a set's link fields, its value in each row.
LinkColumns = list[list[str | None]]


class CompiledSet:
    def __init__(self, plan: RecordSet, recipe: Recipe, links: Sequence[Field] = ()) -> None:
        """`links` are read from each item like its fields, and lead to other pages."""
        self.plan = plan
        self.pages = re.compile(plan.pages) if plan.pages is not None else None
        self._reads_reply = plan.json is not None and plan.script is None
        self._is_whole_page = not (plan.each or plan.table or plan.regex or plan.json or plan.script)
        written = plan.each or plan.table or plan.script
        self._selector = Selector(written) if written else None
        self._regex = re.compile(plan.regex) if plan.regex else None
        self._empty = Selector(plan.empty) if plan.empty else None
        self._card = [*(field for field in plan.fields if field.value is None), *links]
        self._link_count = len(links)
        self._fields = [CompiledField(field, recipe, plan.script) for field in self._card]
        detail_fields = plan.detail.fields if plan.detail else ()
        self._detail_fields = [
            CompiledField(field, recipe, plan.script) for field in detail_fields if field.value is None
        ]
        # Where nothing else in the recipe wants HTML, any page that is not JSON is a surprise.
        self._expects_json = all(other.json and not other.script for other in recipe.records) and not any(
            follow.css or follow.xpath for follow in recipe.crawl.follow or ()
        )

    def extract(
        self, saved: SavedPage, document: Document, is_named: bool, trace: Trace | None
    ) -> tuple[SetResult, LinkColumns]:
        """With `is_named`, the recipe says that this page has items, so it is broken if it has none."""
        result = self._read(saved, document, is_named, trace)
        places = range(-self._link_count, 0)
        links = [[row[place] for row in result.rows] for place in places]
        if places:
            result.rows = [row[: places.start] for row in result.rows]
        return result, links

    def _read(self, saved: SavedPage, document: Document, is_named: bool, trace: Trace | None) -> SetResult:
        result = SetResult(self.plan.name)
        if document.format is Format.UNKNOWN:
            if is_named or (self._reads_reply and self._expects_json):
                result.broken = f"the page is blank or is not text, so {self._nothing_found()}"
            return result
        try:
            items = self._items(document)
        except ValueError as error:  # not JSON, or an XPath or JMESPath that fails on this page
            if is_named or not self._reads_reply or self._expects_json or document.format is Format.JSON:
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
        page = PageContext(document, saved.fetched_at, is_json=self._reads_reply)
        Sheet(self._fields, items, page).fill(result, saved.source, trace)
        return result

    def extract_detail(self, saved: SavedPage, document: Document, trace: Trace | None) -> SetResult:
        result = SetResult(self.plan.name)
        try:
            if document.format is Format.UNKNOWN:
                raise InvalidValue("it is blank or is not text")
            page = PageContext(document, saved.fetched_at, is_json=document.format is Format.JSON)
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
        return self.plan.selection or "the page"

    def _nothing_found(self) -> str:
        return "there is no item" if self._is_whole_page else f"{self._source()} finds no item"
