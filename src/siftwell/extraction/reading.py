"""The second step of a field: the text, attribute or number that one match holds."""

import html
import re
from decimal import Decimal
from typing import Any

from siftwell.document import (
    Element,
    ItemSet,
    Scope,
    fragment,
    name_text,
    storable,
    tidy,
    value_text,
    visible_text,
)
from siftwell.document.text import picture_text
from siftwell.errors import Reason
from siftwell.extraction.captions import OTHER_UNIT
from siftwell.extraction.items import Markup
from siftwell.extraction.results import Problem
from siftwell.recipe.field import Field
from siftwell.values import MachineText

Raw = str | int | Decimal


def _words_or_picture(element: Any, without: Any = ()) -> str:
    """A status or a yes is often an icon."""
    return value_text(element, without) or picture_text(element)


_TEXT_OF = {"text": visible_text, "url": visible_text, "id": name_text}
_TEXT_OF |= dict.fromkeys(("status", "boolean"), _words_or_picture)
_WHOLE_ENTITY = re.compile(r"&#?\w+;")  # in a link, "&copy=1" is a parameter
_TAG = re.compile(r"<[a-zA-Z/!]")
_WRITTEN_URL = re.compile(r"(?:https?://|www\.|\.{0,2}/)\S*", re.I)
_LARGEST_EXPONENT = 5000


class MatchReader:
    def __init__(self, field: Field, description: str) -> None:
        self._description = description
        self._attr = field.attr
        self._type = field.type
        self._wants_link = field.type == "url" and field.attr is None
        self._wants_time = field.type in ("date", "datetime", "month", "time")
        self._narrows = field.regex is not None
        self.text_of = _TEXT_OF.get(field.type, value_text)
        self.reads_text = field.attr is None and not self._wants_link

    def read(self, match: Any, without: ItemSet) -> list[Raw] | Problem:
        """Usually one value; but an element may hold several links."""
        if isinstance(match, str) and OTHER_UNIT in match:
            number, _, unit = match.partition(OTHER_UNIT)
            match = type(match)(number if self._type in ("money", "area") else number + unit)
        if type(match) is Markup:
            match = self._unmarked(match)
        if not isinstance(match, Scope):
            plain = _plain(match)
            return plain if isinstance(plain, Problem) else [plain]
        if self._attr is not None:
            written = match.attr(self._attr) if isinstance(match, Element) else None
            if written is None:
                why = f'{self._description} has no attribute "{self._attr}"'
                return Problem(Reason.MISSING_ATTRIBUTE, why)
            return [MachineText(written) if self._is_for_machines(match, written) else written]
        if self._wants_link:
            return self._links(match, without)
        return [self.text_of(match, without)]

    def _is_for_machines(self, element: Any, written: str) -> bool:
        if self._attr == "value":
            return element.tag in ("data", "meter", "progress") or element.attr("type") == "number"
        return self._attr in ("content", "datetime") or (self._wants_time and written[:1].isdecimal())

    def _unmarked(self, markup: Markup) -> Element | str:
        if _TAG.search(markup):
            body = fragment(markup)
            holders = (one for one in body.iter_elements() if one.attr(self._attr or "") is not None)
            return next(holders, body) if self._attr else body
        if self._wants_link:
            return _WHOLE_ENTITY.sub(lambda entity: html.unescape(entity[0]), markup).strip()
        return fragment(markup) if "&" in markup else tidy(markup)

    def _links(self, match: Scope, without: ItemSet) -> list[Raw] | Problem:
        if isinstance(match, Element):
            for name in ("href", "src"):
                if (own := match.attr(name)) is not None:
                    return [own]
        for selector, name in (("a[href],area[href]", "href"), ("img[src],iframe[src],source[src]", "src")):
            inside = match.select(selector)
            if without:
                inside = without.outside_nested(inside, match)
            if inside:
                return [link.attr(name) or "" for link in inside]
            if name == "href" and (around := match.closest("a[href]")):
                return [around.attr("href") or ""]
        text = visible_text(match, without)
        is_link = isinstance(match, Element) and match.tag in ("a", "img")
        if self._narrows or _WRITTEN_URL.fullmatch(text) or not (is_link or any(map(str.isalnum, text))):
            return [written_link(text) if any(map(str.isalnum, text)) else ""]
        return Problem(Reason.MISSING_ATTRIBUTE, f"{self._description} has no href or src", text or None)


def written_link(text: str) -> str:
    """As text, unlike in an href, "www.example.com" names a host and not a file."""
    return f"https://{text}" if text[:4].lower() == "www." else text


def as_text(raw: Raw) -> str:
    return raw if isinstance(raw, str) else format(Decimal(raw), "f")


def _plain(value: Any) -> Raw | Problem:
    """A JSON value, or the string that an XPath gave."""
    if type(value) is MachineText:
        return MachineText(storable(value))
    if isinstance(value, str):
        return storable(str(value))
    if value is None:
        return ""
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, int):
        return value
    if isinstance(value, float | Decimal):
        number = Decimal(str(value))
        if not number.is_finite() or abs(number.adjusted()) > _LARGEST_EXPONENT:
            return Problem(
                Reason.OUT_OF_RANGE, "the number has too many digits to be written out", str(number)
            )
        return number
    if not value:
        return ""
    if isinstance(value, dict):
        keys = storable(", ".join(list(value)[:8]))[:200]
        return Problem(Reason.INVALID, f"it is an object; name one of its keys ({keys})")
    return Problem(Reason.INVALID, "it is a list of lists; flatten it with []")
