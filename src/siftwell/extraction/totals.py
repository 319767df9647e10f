"""How many items a site says that a listing has, where it says so plainly.

A wrong total would fail a healthy crawl, so any doubt gives None. On a page, each short line around the items
is read (total_lines, total_phrases), and all that state a total must agree. In JSON and XML it is a key
beside or above the list (total_keys).
"""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from siftwell.document import Document, Element
from siftwell.extraction.total_keys import is_total_key, total_beside, whole_number
from siftwell.extraction.total_lines import PageLines
from siftwell.extraction.total_phrases import Evidence, Statement, Subject, statements_in
from siftwell.recipe.item_source import ItemSource
from siftwell.recipe.plan import RecordSet

_WAYS_ON = (
    "[rel~=next], a[href*='page=' i], a[href*='/page/'], .next a,"
    ":is(a,button):is([class*=next i], [class*=load-more i], [class*=loadmore i], [aria-label*=next i]),"
    ":is([class*=pagina i], [class*=pager i], [class*=paging i]) :is(a,button)"
)
_NO_WAY = "[disabled], [aria-disabled=true], .disabled, [class*=swiper], [class*=carousel], [class*=slick]"
_FEWEST_FACETS = 3
_UNLIKE_SHARE = 0.25  # of a list's members, so many may be adverts that the recipe leaves out


def stated_total(document: Document, record_set: RecordSet, count: int) -> int | None:
    """The size of the whole listing, of which the record set selected `count` items on this page."""
    if count < 1 or record_set.source in (ItemSource.PAGE, ItemSource.REGEX):
        return None
    with suppress(ValueError):  # a broken reply or selector is reported where the items are read
        if record_set.json or record_set.variable or record_set.schema:
            totals = set(_in_data(document, record_set, count)) - {None}
            if not totals and document.format.is_page:
                return _on_page(document, [], record_set.name, count)
            return totals.pop() if len(totals) == 1 else None
        if document.format.is_tree and (items := _items(document, record_set)):
            if not document.format.is_page:
                return _in_feed(items, count)
            if items[0].closest("nav,aside,footer") is None and not (record_set.each and _is_subset(items)):
                return _on_page(document, items, record_set.name, count)
    return None


def _items(document: Document, record_set: RecordSet) -> list[Element]:
    if record_set.each:
        return document.select(record_set.each)
    tables = document.select("table" if record_set.table is True else record_set.table or "table")
    # A row of one cell may be the table's pager.
    return [row for table in tables for row in table.select("tr:has(> td + td, > th + td)")]


def _is_subset(items: list[Element]) -> bool:
    """Whether the recipe picks some of a list's members, as ".product.in-stock" does."""
    first, chosen = items[0], set(items)
    classes = set((first.attr("class") or "").split())
    members = [
        one
        for one in first.parent or ()
        if type(one) is Element
        and one.tag == first.tag
        and (one in chosen or not classes.isdisjoint((one.attr("class") or "").split()))
    ]
    return sum(one not in chosen for one in members) > _UNLIKE_SHARE * len(members)


def _on_page(document: Document, items: list[Element], name: str, count: int) -> int | None:
    if (body := document.root.select_one("body")) is None:
        return None
    subject = Subject(name)
    said: list[Statement] = []
    for line in PageLines(frozenset(items), body).lines():
        for statement in statements_in(line.text, subject, count):
            # A much smaller number is about something else, and no rival.
            if statement.evidence >= line.needs and 2 * statement.number >= count:
                said.append(statement)
                if statement.evidence is not Evidence.RANGE and _outweighs(line.branch, items):
                    return None
    said = _without_facets(said)
    if len(totals := {one.number for one in said if one.is_usable}) != 1:
        return None
    total = totals.pop()
    # A lower limit, as in "only the first 200 results are shown", does not gainsay the total.
    if any(not one.is_usable and (one.number >= total or one.evidence is Evidence.RANGE) for one in said):
        return None
    if total == count and all(one.evidence < Evidence.RANGE for one in said):
        ways = document.root.select(_WAYS_ON)
        if any(way.text.strip() != "1" and way.closest(_NO_WAY) is None for way in ways):
            return None  # it may count this page alone
    return total if total >= count else None


def _without_facets(said: list[Statement]) -> list[Statement]:
    """Drop bare numbers if there is more, and the smaller counts of filters beside "1–20 of 312"."""
    said = [one for one in said if one.evidence > Evidence.BARE] or said
    strong = [one for one in said if one.evidence >= Evidence.SEARCH]
    weak = {one.number for one in said if one.evidence < Evidence.SEARCH}
    are_parts = strong and len(weak) >= _FEWEST_FACETS and max(weak) <= strong[0].number
    return strong if are_parts else said


def _outweighs(branch: Element, items: list[Element]) -> bool:
    """Whether the part of the page that has the statement has a larger list of its own."""
    if any(branch == holder for holder in items[0].ancestors):
        return False
    rivals = branch.select(":is(article,li,tr,div):nth-of-type(3):has(a[href]):has(h2,h3,h4,img)")
    size = sum(len(item.text) for item in items) if rivals else 0
    return any(rival.parent is not None and len(rival.parent.text) > size for rival in rivals)


def _in_feed(items: list[Element], count: int) -> int | None:
    """The total of a feed, such as OpenSearch's totalResults, beside the items or their wrapper."""
    holder = items[0].parent
    if not isinstance(holder, Element) or any(item.parent != holder for item in items):
        return None
    beside = [one for one in holder if type(one) is Element]
    if sum(one.tag == items[0].tag for one in beside) != count:
        return None
    if len(beside) == count:
        beside = [one for one in holder.parent or () if type(one) is Element]
    elif count == 1 and items[0].tag not in ("item", "entry"):
        return None
    named = (one for one in beside if one.tag != items[0].tag and one.tag.lower() != "total")
    totals = {whole_number(one.text) for one in named if is_total_key(one.tag.rpartition(":")[2])}
    total = totals.pop() if len(totals) == 1 else None
    return total if total is not None and total >= count else None


def _in_data(document: Document, record_set: RecordSet, count: int) -> Iterator[int | None]:
    holds_html = bool(record_set.each or record_set.table)
    for data, path in _data(document, record_set):
        yield total_beside(data, path, count, document.url, holds_html=holds_html)


def _data(document: Document, record_set: RecordSet) -> Iterator[tuple[Any, str]]:
    """The JSON values that may hold the list, each with the path to it."""
    path = record_set.json or ""
    if record_set.schema:
        return
    if document.format.is_data and not document.format.is_tree and not record_set.variable:
        yield document.json, path
    elif document.format.is_page and record_set.variable:
        from siftwell.document.app_data import values_named

        scripts = document.select(record_set.script or "script")
        for sighting in values_named(record_set.variable, scripts)[0]:
            above, _, key = sighting.path.rpartition(".")
            if path:
                yield sighting.value, path
            elif above not in ("", "window"):
                yield from ((holder.value, f'"{key}"') for holder in values_named(above, scripts)[0])
    elif record_set.script:
        from siftwell.document.json_text import read_script

        for script in document.select(record_set.script):
            for keys, value in read_script(script.text):
                yield value, path
                if keys:
                    yield {keys[-1]: value}, path
