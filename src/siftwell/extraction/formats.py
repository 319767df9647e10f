"""From a record set and a reply to items: one table of what each kind of record set can read, and how."""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from siftwell.document import Document, Format, compiled_selector
from siftwell.errors import InvalidValue
from siftwell.extraction.items import Items, RegexItems, WholePage, select_items
from siftwell.extraction.tables import TableItems
from siftwell.recipe.field import Field
from siftwell.recipe.plan import RecordSet


class OtherFormat(InvalidValue):
    """The reply is of a format that the record set does not read."""


def items_of(record_set: RecordSet, document: Document, fields: Sequence[Field] | None = None) -> Items:
    """The record set's items in the reply. A table's header is told by `fields`, by default the set's own.

    Raises ValueError where the reply cannot be read, and OtherFormat where it is not for this record set.
    """
    finder = _finder_of(record_set)
    if document.format is Format.UNKNOWN:
        raise OtherFormat("the page is blank or is not text")
    if document.format not in finder.formats:
        raise OtherFormat(f"the reply is {document.format.noun}, not {finder.formats[0].noun}")
    document.check()
    return finder.items(record_set, document, record_set.fields if fields is None else fields)


def formats_of(record_set: RecordSet) -> tuple[Format, ...]:
    """The formats in which the record set can find items."""
    return _finder_of(record_set).formats


def page_as_item(document: Document) -> Items:
    """The whole reply as one item, for a detail page or a field with `scope = "page"`."""
    if document.format is Format.JSON:
        from siftwell.extraction.json_items import JsonItems

        return JsonItems([document.json])
    return WholePage(document)


def _page(plan: RecordSet, document: Document, fields: Sequence[Field]) -> Items:
    return WholePage(document)


def _elements(plan: RecordSet, document: Document, fields: Sequence[Field]) -> Items:
    return select_items(compiled_selector(plan.each or ""), document)


def _selected_tables(plan: RecordSet, document: Document, fields: Sequence[Field]) -> Items:
    return TableItems(document.select(str(plan.table)), fields)


def _matches(plan: RecordSet, document: Document, fields: Sequence[Field]) -> Items:
    return RegexItems(re.compile(plan.regex or ""), document.source)


def _scripts(plan: RecordSet, document: Document, fields: Sequence[Field]) -> Items:
    from siftwell.extraction.json_items import script_items

    return script_items(document.select(plan.script or ""), plan.json or "@")


def _reply(plan: RecordSet, document: Document, fields: Sequence[Field]) -> Items:
    from siftwell.extraction.json_items import reply_items

    try:
        data = document.json
    except InvalidValue as error:
        if document.format is Format.TEXT:
            raise OtherFormat(f"the reply is {error.detail}") from None
        raise
    return reply_items(data, plan.json or "@")


class _ItemFinder(NamedTuple):
    formats: tuple[Format, ...]  # the usual one first
    items: Callable[[RecordSet, Document, Sequence[Field]], Items]


_MARKUP = (Format.HTML, Format.XML, Format.TEXT)
# By the key that the record set has. Of several keys, the first here counts.
_FINDERS = {
    "script": _ItemFinder(_MARKUP, _scripts),
    "json": _ItemFinder((Format.JSON, Format.TEXT), _reply),
    "each": _ItemFinder(_MARKUP, _elements),
    "table": _ItemFinder(_MARKUP, _selected_tables),
    "regex": _ItemFinder((*_MARKUP, Format.JSON, Format.CSV), _matches),
}
_WHOLE_PAGE = _ItemFinder(_MARKUP, _page)


def _finder_of(record_set: RecordSet) -> _ItemFinder:
    for key, finder in _FINDERS.items():
        if getattr(record_set, key):
            return finder
    return _WHOLE_PAGE
