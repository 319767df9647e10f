"""The second step of a field: the text, attribute or number that one match holds."""

import html
import re
from decimal import Decimal
from typing import Any

from siftwell.base.patterns import lazy_regex
from siftwell.document import (
    Element,
    ItemSet,
    Scope,
    fragment,
    name_text,
    postback_of,
    storable,
    tidy,
    value_text,
    visible_text,
)
from siftwell.document.text import OTHER_UNIT, own_text, picture_text, without_entities
from siftwell.errors import Reason
from siftwell.extraction.items import Markup
from siftwell.extraction.links import PICTURES, is_written_link, own_link, unprotected, written_link
from siftwell.extraction.results import Problem
from siftwell.recipe.field import Field
from siftwell.values import MachineText
from siftwell.values.machine import POINT

Raw = str | int | Decimal


_TAG = lazy_regex(r"<[a-zA-Z/!]")
_LARGEST_EXPONENT = 5000
_TEXT_OF = {"text": visible_text, "url": visible_text, "id": name_text, "email": visible_text}
# What the `datetime` of a `time` element must look like to serve each type.
_MOMENTS = {
    "date": lazy_regex(r"\d{4}-\d\d-\d\d(?:[T ]\d.*)?"),
    "datetime": lazy_regex(r"\d{4}-\d\d-\d\d[T ]\d\d:.*"),
    "month": lazy_regex(r"\d{4}-\d\d(?:-\d.*)?"),
    "time": lazy_regex(r"\d\d:\d\d(?::\d\d)?"),
    "duration": lazy_regex(r"P[\dT][\dTWDHMS.]+"),
}
_NUMBER_AND_SIGN = lazy_regex(r"([^\d\s]{0,4}) ?\d[\d\s.,'⁰¹²³⁴-⁹]*(?:[,.]-)? ?([^\d\s]{0,4})")
_CURRENCY = lazy_regex(r"[A-Z]{0,3}[$¢-¥₠-₿]|[A-Z]{3}|zł|Kč|kr\.?|lei|Ft|руб\.?|грн\.?|")


class MatchReader:
    def __init__(self, field: Field, description: str, *, leads_on: bool = False) -> None:
        self._description = description
        self._link_of = (lambda link: postback_of(link) or own_link(link)) if leads_on else own_link
        self._field = field
        self._attr = field.attr
        self._type = field.type
        self._wants_link = field.type == "url" and field.attr is None
        self._narrows = field.regex is not None or field.pattern is not None or bool(field.replace)
        self._visible = own_text if field.read == "own" else _TEXT_OF.get(field.type, value_text)
        self._moment = None if self._narrows or field.range else _MOMENTS.get(field.type)
        self._has_stand_ins = field.type in ("status", "boolean", "phone", "email")
        self.reads_text = field.attr is None and not self._wants_link and field.read in ("text", "own")

    def text_of(self, element: Any, without: Any = ()) -> str:
        """The text that a reader sees, or the value that the markup gives in its place."""
        if type(element) is Element:
            if (content := element.attr("content")) is not None and (said := self._content(element, content)):
                return said
            if self._moment and (moment := element.attr("datetime")) and self._moment.fullmatch(moment):
                return moment
        text = self._visible(element, without)
        return self._stand_in(element, text) if self._has_stand_ins else text

    def _content(self, element: Element, content: str) -> str | None:
        """The value in microdata's `content`, or None where the visible text should be read instead."""
        if element.tag == "meta":
            return MachineText(tidy(content))
        if self._narrows or not (element.attr("itemprop") or element.attr("property")):
            return None
        if self._type == "money" and (text := value_text(element)):
            # The text has the currency. One with a rate or a range too says more than `content`.
            signs = _NUMBER_AND_SIGN.fullmatch(text)
            if not (
                signs and _CURRENCY.fullmatch(signs[1] + signs[2]) and re.fullmatch(r"\d+(\.\d+)?", content)
            ):
                return None
            return MachineText(f"{content.replace('.', POINT)} {signs[1]}{signs[2]}".strip())
        return MachineText(tidy(content))

    def _stand_in(self, element: Any, text: str) -> str:
        """The value where the text is not it, as for a status icon or a phone link that says "Call us"."""
        if self._type in ("status", "boolean"):
            href = element.attr("href") if type(element) is Element and element.tag == "link" else None
            return text or href or picture_text(element)
        if "@" in text if self._type == "email" else sum(map(str.isdecimal, text)) > 6:
            return text
        links = [element] if type(element) is Element and element.attr("href") else element.select("a[href]")
        targets = (unprotected(link.attr("href") or "").strip() for link in links)
        scheme = "mailto:" if self._type == "email" else "tel:"
        found = list(dict.fromkeys(target for target in targets if target.lower().startswith(scheme)))
        return found[0] if len(found) == 1 else text

    def read(self, match: Any, without: ItemSet, base_url: str | None = None) -> list[Raw] | Problem:
        """What a match holds. That is one value, unless it is an element with several links."""
        if isinstance(match, str) and OTHER_UNIT in match:
            number, _, unit = match.partition(OTHER_UNIT)
            match = type(match)(number if self._type in ("money", "area") else number + unit)
        if isinstance(match, str) and self._field.read != "text":
            if self._field.read == "html" or not _TAG.search(match):
                has_entities = type(match) is Markup and self._field.read != "html"
                return [storable(html.unescape(match) if has_entities else str(match))]
            match = fragment(match)
        if type(match) is Markup:
            match = self._unmarked(match)
        if not isinstance(match, Scope):
            plain = _plain(match)
            if self._type == "url" and isinstance(plain, str) and not self._field.xpath:
                return [written_link(plain)]
            return plain if isinstance(plain, Problem) else [plain]
        if self._attr is not None:
            written = match.attr(self._attr) if isinstance(match, Element) else None
            if written is None:
                why = f'{self._description} has no attribute "{self._attr}"'
                return Problem(Reason.MISSING_ATTRIBUTE, why)
            if self._attr == "href":
                return [unprotected(written)]
            return [MachineText(written) if self._is_for_machines(match, written) else written]
        if self._wants_link:
            return self._links(match, without)
        if self.reads_text:
            return [self.text_of(match, without)]
        if self._field.read == "html":
            return [storable(match.inner_html)]
        from siftwell.document.renderings import markdown_of, text_lines

        if self._field.read == "lines":
            return [text_lines(match, without)]
        return [storable(markdown_of(match, base_url, without))]

    def _is_for_machines(self, element: Any, written: str) -> bool:
        if self._type in ("text", "id", "url"):
            return False
        if self._attr == "value":
            return element.tag in ("data", "meter", "progress") or element.attr("type") == "number"
        return self._attr in ("content", "datetime") or (self._type in _MOMENTS and written[:1].isdecimal())

    def _unmarked(self, markup: Markup) -> Element | str:
        if _TAG.search(markup):
            body = fragment(markup)
            holders = (one for one in body.iter_elements() if one.attr(self._attr or "") is not None)
            return next(holders, body) if self._attr else body
        if self._wants_link:
            return without_entities(markup).strip()
        return fragment(markup) if "&" in markup else tidy(markup)

    def _links(self, match: Scope, without: ItemSet) -> list[Raw] | Problem:
        if isinstance(match, Element):
            own = match.attr("content") if match.tag == "meta" else self._link_of(match)
            own = match.attr("url") if own is None else own  # as in a feed's enclosure
            if own is not None:
                return [own]
        for selector in ("a[href],area[href]", PICTURES):
            inside = match.select(selector)
            if without:
                inside = without.outside_nested(inside, match)
            if inside:
                # A lazy picture has a twin for browsers that run no scripts.
                return [
                    self._link_of(link) or ""
                    for link in inside
                    if len(inside) == 1 or not link.closest("noscript")
                ]
            if selector is not PICTURES and (around := match.closest("a[href]")):
                return [self._link_of(around) or ""]
        text = visible_text(match, without)
        is_link = isinstance(match, Element) and match.tag in ("a", "img")
        if self._narrows or is_written_link(text) or not (is_link or any(map(str.isalnum, text))):
            return [(text if self._narrows else written_link(text)) if any(map(str.isalnum, text)) else ""]
        return Problem(Reason.MISSING_ATTRIBUTE, f"{self._description} has no href or src", text or None)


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
