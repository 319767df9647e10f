"""The first step of a field: what it matches in each item."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from siftwell.base.patterns import lazy_regex
from siftwell.document import Element, Scope, Selector, fragment, tidy
from siftwell.document.text import own_text
from siftwell.errors import Reason
from siftwell.extraction.items import ElementItems, Items, Matches, PageContext
from siftwell.extraction.results import Problem
from siftwell.recipe.field import Field
from siftwell.values import MachineText

if TYPE_CHECKING:
    from siftwell.extraction.json_paths import JsonPath
    from siftwell.extraction.labels import LabelIndex

# Each item's labels, found once for all of its fields.
Labels = dict[Scope, "LabelIndex"]

_ENDS_WITH_TEXT = lazy_regex(r"\s*(?:([^|]*[^|/])(//?))?text\(\)\s*")


class Finder:
    """A field's `above`, `column`, `group` or `json`, and then its `css`, `xpath` or `label` inside that."""

    def __init__(self, field: Field) -> None:
        self.description = _description(field)
        self.field = field = _reading_whole_text(field)
        written = field.css or field.xpath or field.each
        self._selector = (
            Selector(written, xpath=None if field.each else field.css is None) if written else None
        )
        self._above = Selector(field.above) if field.above else None
        self._looks_inside = bool(written or field.label)
        self._is_plain_css = bool(field.css) and not (field.source or field.above or field.xpath)
        if field.label:
            from siftwell.extraction import captions, labels

            self._index_labels, self._adds_unit = labels.LabelIndex, captions.takes_unit(field)
        self.json_path: JsonPath | None = None
        if field.json is not None:
            from siftwell.extraction import json_paths

            self.json_path = json_paths.compiled(field.json)

    def find(self, items: Items, page: PageContext, labels: Labels) -> Sequence[Matches]:
        if self._is_plain_css and type(items) is ElementItems and not items.nested and self._selector:
            found: Sequence[Matches] = self._selector.find_in_each(items.members, items.elements)
        else:
            found = self._matches(items, page, labels)
        kind = page.document.format
        if kind.is_data and kind.is_tree and not (self.json_path or self.field.fields or items.are_json):
            from siftwell.extraction.xml_values import as_meant

            return as_meant(found, self.field, page.document.root)
        return found

    def _matches(self, items: Items, page: PageContext, labels: Labels) -> Sequence[Matches]:
        if self.field.source == "url":
            no_url = Problem(Reason.MISSING_ELEMENT, "the page has no URL; give it one with --url or url=")
            return [(page.document.url,) if page.document.url else no_url] * len(items.members)
        try:
            found = self._find(items, page, labels)
            return list(map(self._as_written, found)) if self.field.xpath else found
        except ValueError as error:  # an XPath can fail on the page that it meets
            return [Problem(Reason.ERROR, f"{self.description} failed: {error}")] * len(items.members)

    def _find(self, items: Items, page: PageContext, labels: Labels) -> Sequence[Matches]:
        parts = _nearest_above(self._above, items, page) if self._above else items.parts(self.field)
        if parts is None:
            if self._selector and isinstance(items, ElementItems) and not items.nested:
                return self._selector.find_in_each(items.members, items.elements)
            parts = [(member,) for member in items.members]
        if not self._looks_inside:
            return parts
        return [part if isinstance(part, Problem) else self._inside(part, items, labels) for part in parts]

    def _as_written(self, matches: Matches) -> Matches:
        """Tidy an XPath's strings, so that they read like the element or attribute that held them."""
        path = self.field.xpath or ""
        if isinstance(matches, Problem) or self.field.json:
            return matches
        if self.field.read == "own" and len(matches) > 1:
            return [one for one in matches if isinstance(one, str) or own_text(one)] or matches
        if path.endswith(("@content", "@datetime")):
            return [MachineText(one) if isinstance(one, str) else one for one in matches]
        if "text()" in path and "@" not in path.rpartition("/")[2].partition("[")[0]:
            texts = [tidy(one) if isinstance(one, str) else one for one in matches]
            return [one for one in texts if one != ""] or texts[:1]
        return matches

    def _inside(self, parts: Any, items: Items, labels: Labels) -> Matches:
        found: list[Any] = []
        for part in parts:
            if isinstance(part, Scope):
                found += self._in_scope(part, items, labels)
                continue
            if part is None or part == "":
                return (part,)
            if not isinstance(part, str):
                mend = 'name the string that holds the HTML with json = "...", or add scope = "page"'
                return Problem(Reason.INVALID, f"{self.description} needs HTML; {mend}")
            body = fragment(part)
            found += self._in_scope(body.closest("html") or body, items, labels)
        return found

    def _in_scope(self, scope: Scope, items: Items, labels: Labels) -> list[Any]:
        if self._selector is None:
            if scope not in labels:
                labels[scope] = self._index_labels(scope, items.nested)
            return labels[scope].values(self.field.label or "", adds_unit=self._adds_unit)
        if items.nested and isinstance(scope, Element):
            return self._selector.find_own(scope, items.elements)
        return self._selector.find(scope, items.elements)


def _reading_whole_text(field: Field) -> Field:
    """Turn `h2/text()` into a read of the element's own text, where XPath would give it in pieces."""
    path = _ENDS_WITH_TEXT.fullmatch(field.xpath or "")
    wants_pieces = field.many or field.first or field.join is not None or field.regex or field.pattern
    if not path or wants_pieces or field.json or field.read != "text" or field.type == "url":
        return field
    return replace(field, xpath=path[1] or ".", read="text" if path[2] == "//" else "own")


def _nearest_above(selector: Selector, items: Items, page: PageContext) -> list[Matches]:
    """For each item, the last match that starts before it. One inside another item is that item's own."""
    root = page.document.root
    places = {one: at for at, one in enumerate(items.members) if isinstance(one, Element)}
    # A heading row of a table is an item too, though no record.
    records = {one for one, at in places.items() if at not in items.faults}
    wanted = {one for one in selector.elements(root) if one not in records}
    found: list[Matches] = [()] * len(items.members)
    nearest = None
    for element in root.select("*") if wanted else ():
        if element in places and nearest is not None:
            found[places[element]] = (nearest,)
        if element in wanted and records.isdisjoint(element.ancestors):
            nearest = element
    return found


def _description(field: Field) -> str:
    named = {
        "above": field.above,
        "column": field.column,
        "group": field.group,
        "json": field.json,
        "label": field.label,
    }
    steps = [
        f"{step} {value}" if isinstance(value, int) else f'{step} "{value}"'
        for step, value in named.items()
        if value is not None
    ]
    if written := field.css or field.xpath or field.each:
        steps.append(f'"{written}"')
    return ", ".join(steps) or ("the URL" if field.source else "the item")
