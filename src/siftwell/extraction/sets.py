"""One record set, compiled: finds its items on a page, and reads their fields."""

from collections.abc import Sequence
from contextlib import suppress

from siftwell.document import Document, Format, compiled_selector, storable
from siftwell.errors import InvalidValue, Reason, UsageError
from siftwell.extraction.fields import CompiledField
from siftwell.extraction.formats import OtherFormat, formats_of, items_of, page_as_item
from siftwell.extraction.items import PageContext
from siftwell.extraction.results import Rejection, SavedPage, SetResult
from siftwell.extraction.sheet import Sheet, Trace
from siftwell.recipe.field import Field
from siftwell.recipe.item_source import ItemSource
from siftwell.recipe.plan import RecordSet
from siftwell.recipe.recipe import Recipe

# For each of a set's link fields, its value in each row.
LinkColumns = list[list[str | None]]
# A result, and the sheet that has yet to fill it if there are items.
Begun = tuple[SetResult, Sheet | None]


class CompiledSet:
    def __init__(self, plan: RecordSet, recipe: Recipe, links: Sequence[Field] = ()) -> None:
        """`links` are read from each item like its fields, and lead to other pages."""
        self.plan = plan
        self._reads_pages = Format.HTML in formats_of(plan) and not plan.is_joined
        self._is_whole_page = plan.source is ItemSource.PAGE
        self._read_fields = [*(field for field in plan.fields if field.value is None), *links]
        self._link_count = len(links)
        self._fields = [
            CompiledField(field, recipe, plan.script, leads_on=field in links) for field in self._read_fields
        ]
        self._total = CompiledField(plan.total, recipe, plan.script) if plan.total else None
        # Where nothing in the recipe reads pages, a reply of another format is a surprise.
        self._expects_own_format = not any(
            Format.HTML in formats_of(one) for one in recipe.records
        ) and not any(follow.css or follow.xpath for follow in recipe.crawl.follow or ())

    def begin(self, saved: SavedPage, document: Document, is_named: bool, trace: Trace | None) -> Begun:
        """Find the set's items on a page. If `pages` names it, having no item is a fault."""
        if document.has_views and not self.plan.is_joined:
            from siftwell.extraction.views import read_views

            def read(view: Document, told: Trace | None) -> SetResult:
                result, sheet = self._find(saved, view, is_named)
                if sheet:
                    sheet.fill(result, saved.source, told)
                return result

            begun: Begun = read_views(self.plan, document, read, trace), None
            document = next(document.views())  # a listing states its total on its first page
        else:
            begun = self._find(saved, document, is_named)
        if self._total:
            begun[0].stated = self._stated(self._total, saved, document)
        return begun

    def take_links(self, result: SetResult) -> LinkColumns:
        """Take the link fields off the end of each row."""
        places = range(-self._link_count, 0)
        links = [[row[place] for row in result.rows] for place in places]
        result.rows = [row[: places.start] for row in result.rows]
        return links

    def _find(self, saved: SavedPage, document: Document, is_named: bool) -> Begun:
        result = SetResult(self.plan.name)
        try:
            items = items_of(self.plan, document, self._read_fields)
        except OtherFormat as error:
            if is_named or self._expects_own_format:
                result.broken = f"{error.detail}, so {self._nothing_found()}"
            return result, None
        except UsageError:  # an extra is not installed
            raise
        except ValueError as error:  # a broken reply, or an XPath or JMESPath that fails on this one
            cause = error.detail if isinstance(error, InvalidValue) else error
            if self.plan.is_joined:  # the item that led here is rejected, and its own page stays sound
                why = Reason.DETAIL_FAILED, None, storable(str(cause))
                result.rejections.append(Rejection(result.name, saved.source, 1, None, None, *why))
            else:
                result.broken = storable(f"{self._source()} cannot be read: {cause}")
            return result, None
        is_marked = (not items.members or self._is_whole_page or items.broken) and self._is_marked(document)
        if is_marked or not items.members:
            result.marked_empty = bool(is_marked or items.marked_empty)
            if not result.marked_empty:
                result.broken = items.broken or (self._nothing_found(items.hint) if is_named else None)
                result.hint = items.hint
            return result, None
        result.broken, result.totals = items.broken, items.totals
        page = PageContext(document, saved.fetched_at)
        return result, Sheet(self._fields, items, page, self.plan.is_joined)

    def _stated(self, total: CompiledField, saved: SavedPage, document: Document) -> int | None:
        try:
            page = page_as_item(document)
        except InvalidValue:
            return None
        found = total.evaluate(page, PageContext(document, saved.fetched_at), {})
        return None if found.problems else found.values[0]

    def found_nothing(self, result: SetResult) -> bool:
        """Whether the set reads HTML and got nothing from this page, as when scripts build it."""
        if not self._reads_pages or result.rows or result.marked_empty:
            return False
        return self._is_whole_page or not result.rejections

    def _is_marked(self, document: Document) -> bool:
        if not (mark := self.plan.empty):
            return False
        with suppress(ValueError):  # it is written for another format than the reply's
            if document.format is not Format.JSON:
                return compiled_selector(mark).find(document.root) not in ([], ["false"])
            from siftwell.extraction.json_paths import MISSING, compiled

            return (found := compiled(mark).search(document.json)) is not MISSING and bool(found)
        return False

    def _source(self) -> str:
        return self.plan.selection or "the page"

    def _nothing_found(self, hint: str | None = None) -> str:
        said = "there is no item" if self._is_whole_page else f"{self._source()} finds no item"
        return f"{said}: {hint}" if hint else said
