"""From a record set and a reply to items: one table of what each kind of record set can read, and how."""

import re
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from siftwell.document import Document, Element, Format, compiled_selector, fragment, tidy
from siftwell.errors import InvalidValue, Reason
from siftwell.extraction.items import ElementItems, Items, RegexItems, WholePage, select_items
from siftwell.extraction.results import Problem
from siftwell.recipe.field import Field
from siftwell.recipe.plan import RecordSet

if TYPE_CHECKING:
    from siftwell.document.cells import CellGrid
    from siftwell.extraction.json_items import JsonItems

ItemReader = Callable[[RecordSet, Document, Sequence[Field]], Items]


class OtherFormat(InvalidValue):
    """The reply is of a format that the record set does not read."""


def items_of(record_set: RecordSet, document: Document, fields: Sequence[Field] | None = None) -> Items:
    """The record set's items in the reply. A table's header is told by `fields`, by default the set's own.

    Raises ValueError where the reply cannot be read, and OtherFormat where it is not for this record set.
    """
    readers = _readers_of(record_set)
    if document.format not in readers:
        if document.format is Format.UNKNOWN:
            raise OtherFormat("the page is blank or is not text")
        raise OtherFormat(f"the reply is {document.format.noun}, not {next(iter(readers)).noun}")
    document.check()
    items = readers[document.format](record_set, document, record_set.fields if fields is None else fields)
    if record_set.skip and items.members:
        skipped = Problem(Reason.SKIPPED, f'the item fits skip = "{record_set.skip}"')
        items.faults = dict.fromkeys(items.fitting(record_set.skip), skipped) | items.faults
    return items


def formats_of(record_set: RecordSet) -> tuple[Format, ...]:
    """The formats in which the record set can find items, the usual one first."""
    return tuple(_readers_of(record_set))


def page_as_item(document: Document) -> Items:
    """The whole reply as one item, for a detail page or a field with `scope = "page"`."""
    read = _AS_ONE_ITEM.get(document.format)
    return read(document) if read else WholePage(document)


def _whole_json(document: Document) -> Items:
    from siftwell.extraction.json_items import JsonItems

    return JsonItems([document.json])


def _whole_text(document: Document) -> Items:
    text = Items()
    text.members = [document.text]
    return text


def grids_of(document: Document, fields: Sequence[Field] = (), sheet: str | None = None) -> "list[CellGrid]":
    """The tables of a CSV file, a workbook or a PDF."""
    if document.format is Format.PDF:
        return document.pdf.grids()
    if document.format is Format.WORKBOOK and isinstance(document.body, bytes):
        from siftwell.document.workbook import read_workbook

        return read_workbook(
            document.body,
            sheet,
            with_links=any(way.type == "url" for field in fields for way in (field, *field.alternatives)),
        )
    from siftwell.document.delimited import read_grid
    from siftwell.extraction.captions import caption
    from siftwell.extraction.sections import column_names

    names = [name for spellings in column_names(fields) for name in spellings]
    return [read_grid(document.source, names, lambda name: caption(name[:200]).name)]


def _page(plan: RecordSet, document: Document, fields: Sequence[Field]) -> Items:
    return page_as_item(document)


def _linked_page(plan: RecordSet, document: Document, fields: Sequence[Field]) -> Items:
    if document.format in (Format.UNKNOWN, Format.WORKBOOK):
        raise InvalidValue(f"it is {document.format.noun}")
    return page_as_item(document)


def _elements(plan: RecordSet, document: Document, fields: Sequence[Field]) -> Items:
    if plan.table is True:
        return _table_rows(document.select("table"), fields, choose=True)
    selector = compiled_selector(plan.each or plan.table or "")
    return (
        select_items(selector, document) if plan.each else _table_rows(selector.find(document.root), fields)
    )


def _table_rows(tables: Sequence[Element | str], fields: Sequence[Field], choose: bool = False) -> Items:
    from siftwell.extraction.tables import TableItems

    return TableItems(tables, fields, choose=choose)


def _grid_rows(plan: RecordSet, document: Document, fields: Sequence[Field]) -> Items:
    from siftwell.extraction.grid_items import GridItems

    items = GridItems(grids_of(document, fields, plan.sheet), fields)
    if document.format is Format.TEXT and not (items.members or items.marked_empty):
        raise OtherFormat("the reply is plain text with no such table")
    if document.format is Format.PDF:
        items.marked_empty = False  # the rows may only have gone unrecognised
        unread = document.pdf.unread(after=min(filter(None, items.lines()), default=0))
        items.broken = items.broken or unread or (None if items.members else "no rows stand under its header")
    return items


def _matches(plan: RecordSet, document: Document, fields: Sequence[Field]) -> Items:
    pattern = re.compile(plan.regex or "")
    if document.format is not Format.PDF:
        return RegexItems(pattern, document.source)
    items = RegexItems(pattern, document.text, read_as=tidy, starts=document.pdf.page_starts())
    items.broken = document.pdf.unread(after=min(filter(None, items.lines()), default=0))
    return items


def _json_values(plan: RecordSet, document: Document, fields: Sequence[Field]) -> Items:
    from siftwell.extraction import json_items

    if plan.schema:
        values = json_items.schema_items(document, plan.schema, plan.json)
    elif plan.variable:
        values = json_items.variable_items(document, plan.variable, plan.script, plan.json)
    elif plan.script:
        values = json_items.script_items(document.select(plan.script), plan.json or "@")
    elif document.format is Format.JSON:
        values = json_items.reply_items(document.json, plan.json or "@")
    else:
        try:
            values = json_items.source_items(document.source, plan.json or "@")
        except InvalidValue as error:
            raise OtherFormat(f"the reply is {error.detail}") from None
        if not values.members and not values.marked_empty:
            raise OtherFormat("the reply is plain text, not JSON")
    return _elements_in(values, plan, fields) if plan.each or plan.table else values


def _elements_in(values: "JsonItems", plan: RecordSet, fields: Sequence[Field]) -> Items:
    """The items in the HTML that JSON strings hold, as an API for "load more" sends them."""
    if values.faults:
        raise InvalidValue(next(iter(values.faults.values())).detail)
    if any(type(value) is not str and value for value in values.members):
        raise InvalidValue("it must give strings of HTML, and gives other values")
    selector = compiled_selector(plan.each or ("table" if plan.table is True else plan.table or ""))
    found = [one for value in values.members if value for one in selector.elements(_page_of(fragment(value)))]
    items = ElementItems(found) if plan.each else _table_rows(found, fields, choose=plan.table is True)
    items.marked_empty = values.marked_empty or (
        bool(values.members) and not any(str(value or "").strip() for value in values.members)
    )
    return items


def _page_of(body: Element) -> Element:
    return body.closest("html") or body


def _for(reader: ItemReader, *formats: Format) -> dict[Format, ItemReader]:
    return dict.fromkeys(formats, reader)


_MARKUP = [kind for kind in Format if kind.takes_selectors]
_FILES = [*(kind for kind in Format if kind.has_grids), Format.TEXT]
# By a key of the record set, how it reads each format. Of several keys, the first here counts.
_READERS = {
    "schema": _for(_json_values, Format.HTML, Format.JSON),
    "script": _for(_json_values, *_MARKUP),
    "variable": _for(_json_values, Format.HTML, Format.JSON, Format.TEXT),
    "json": _for(_json_values, Format.JSON, Format.TEXT),
    "each": _for(_elements, *_MARKUP),
    "sheet": _for(_grid_rows, Format.WORKBOOK),
    "table": _for(_elements, *_MARKUP),
    "regex": _for(_matches, *_MARKUP, Format.JSON, Format.CSV, Format.PDF),
}
_ANY_TABLE = _for(_elements, Format.HTML) | _for(_grid_rows, *_FILES)
_AS_ONE_ITEM = {Format.JSON: _whole_json, Format.CSV: _whole_text, Format.PDF: _whole_text}
_WHOLE_PAGE = _for(_page, *_MARKUP, Format.CSV)
_LINKED_PAGE = _for(_linked_page, *Format)


def _readers_of(record_set: RecordSet) -> dict[Format, ItemReader]:
    if record_set.is_joined:
        return _LINKED_PAGE
    if record_set.each and not (
        record_set.json or record_set.script or record_set.variable or record_set.schema
    ):
        return _READERS["each"]  # the usual case, and asked for each page
    for key, readers in _READERS.items():
        if value := getattr(record_set, key):
            return _ANY_TABLE if value is True else readers
    return _WHOLE_PAGE
