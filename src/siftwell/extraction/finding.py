"""The first step of a field: what it matches in each item."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from siftwell.document import Element, Scope, Selector, fragment
from siftwell.errors import Reason
from siftwell.extraction.captions import takes_unit
from siftwell.extraction.items import ElementItems, Items, Matches, PageContext
from siftwell.extraction.labels import LabelIndex
from siftwell.extraction.results import Problem
from siftwell.recipe.field import Field

if TYPE_CHECKING:
    from siftwell.extraction.json_paths import JsonPath

# Each item's labels, found once for all of its fields.
Labels = dict[Scope, LabelIndex]


class Finder:
    """A field's `column`, `group` or `json`, and then its `css`, `xpath` or `label` inside that."""

    def __init__(self, field: Field) -> None:
        self._field = field
        written = field.css or field.xpath
        self._selector = Selector(written, xpath=field.css is None) if written else None
        self._looks_inside = bool(written or field.label)
        self.json_path: JsonPath | None = None
        if field.json is not None:
            from siftwell.extraction import json_paths

            self.json_path = json_paths.compiled(field.json)
        self.description = _description(field)

    def find(self, items: Items, page: PageContext, labels: Labels) -> Sequence[Matches]:
        if self._field.source == "url":
            no_url = Problem(Reason.MISSING_ELEMENT, "the page has no URL; give it one with --url or url=")
            return [(page.document.url,) if page.document.url else no_url] * len(items.members)
        try:
            return self._find(items, labels)
        except ValueError as error:  # an XPath can fail on the page that it meets
            return [Problem(Reason.ERROR, f"{self.description} failed: {error}")] * len(items.members)

    def _find(self, items: Items, labels: Labels) -> Sequence[Matches]:
        parts = items.parts(self._field)
        if parts is None:
            if self._selector and isinstance(items, ElementItems) and not items.nested:
                return self._selector.find_in_each(items.members, items.elements)
            parts = [(member,) for member in items.members]
        if not self._looks_inside:
            return parts
        return [part if isinstance(part, Problem) else self._inside(part, items, labels) for part in parts]

    def _inside(self, parts: Any, items: Items, labels: Labels) -> Matches:
        found: list[Any] = []
        for part in parts:
            if part is None or part == "":
                return (part,)
            if not isinstance(part, str | Scope):
                mend = 'name the string that holds the HTML with json = "...", or add scope = "page"'
                return Problem(Reason.INVALID, f"{self.description} needs HTML; {mend}")
            if isinstance(part, str):
                body = fragment(part)
                found += self._in_scope(body.closest("html") or body, items, labels)
            else:
                found += self._in_scope(part, items, labels)
        return found

    def _in_scope(self, scope: Scope, items: Items, labels: Labels) -> list[Any]:
        if self._selector is None:
            if scope not in labels:
                labels[scope] = LabelIndex(scope, items.nested)
            return labels[scope].values(self._field.label or "", adds_unit=takes_unit(self._field))
        if items.nested and isinstance(scope, Element):
            return self._selector.find_own(scope, items.elements)
        return self._selector.find(scope, items.elements)


def _description(field: Field) -> str:
    named = {"column": field.column, "group": field.group, "json": field.json, "label": field.label}
    steps = [
        f"{step} {value}" if isinstance(value, int) else f'{step} "{value}"'
        for step, value in named.items()
        if value is not None
    ]
    if written := field.css or field.xpath:
        steps.append(f'"{written}"')
    return ", ".join(steps) or ("the URL" if field.source else "the item")
