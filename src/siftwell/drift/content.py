"""What a page shows, apart from any recipe, to hold against what the recipe read from it.

A page is a flat list of fragments, each a text and its place. `<b class="price" title="Net">£5</b>` gives
("b.price", "£5") and ("b.price@title", "Net"). In JSON, a place is a path of keys. A value is matched to a
fragment by its words or, if it is a number, by its digits, so that 1200.5 is found in "£1,200.50".
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

from siftwell.document import UNSEEN, Document, Element, Text, is_hidden, is_struck, tidy
from siftwell.errors import InvalidValue
from siftwell.export.cells import is_number, text_of

_NUMBER = re.compile(r"\d+(?:[.,'’]\d+|\s\d{3}\b)*")
_FORMER = re.compile(
    r"(?<![a-z])(?:was|list|rrp|uvp|msrp|statt|save)(?![a-z])|(?<![a-z])old|strik|cross|regular|compare|orig"
    r"|before|prev",
    re.I,
)
_LABEL_LENGTH = 16


class Fragment(NamedTuple):
    place: str
    text: str
    is_former: bool = False  # crossed out, or called an earlier price

    @property
    def is_visible(self) -> bool:
        return bool(self.text) and "@" not in self.place

    @property
    def form(self) -> str:
        """The text without its numbers, as "£# a month"."""
        return _NUMBER.sub("#", self.text)

    @property
    def marks(self) -> tuple[str, ...]:
        """What `mark_of` gives for the values that may have been read from this text."""
        return mark_of(self.text), *map(_digits, _NUMBER.findall(self.text)[:1])


def mark_of(value: object) -> str:
    """What a value is known by on a page. A URL may be relative there, so only its end counts."""
    text = text_of(value)
    return _digits(text) if is_number(value) else text if " " in text else text.rstrip("/").rpartition("/")[2]


def _digits(number: str) -> str:
    return "#" + re.sub(r"\D", "", number).strip("0")


def place_of(element: Element) -> str:
    return _NUMBER.sub("#", ".".join([element.tag, *sorted((element.attr("class") or "").split())]))


class Content:
    def __init__(self, document: Document) -> None:
        self.document = document
        self.fragments: list[Fragment] = []
        if document.format.is_tree:
            self.fragments += _in_markup(document.select("body *" if document.format.is_page else "*"))
        elif document.format.is_data:
            with suppress(InvalidValue):
                self.fragments += _in_json(document.json)
        else:
            self.fragments += (Fragment("", tidy(cell)) for cell in re.split(r'[\n\t,;"]+', document.source))
        self.places = Counter(each.place for each in self.fragments)
        self.texts = Counter(each.text for each in self.fragments if each.is_visible)

    def holding(self, values: Iterable[object]) -> list[Fragment]:
        """The fragments that the values may have been read from."""
        marks = set(map(mark_of, values))
        return [each for each in self.fragments if each.text and not marks.isdisjoint(each.marks)]

    def unread(self, values: Iterable[object]) -> list[Fragment]:
        """The fragments that are left when each value has taken one. Visible ones are taken first."""
        untaken, left = Counter(map(mark_of, values)), []
        for each in sorted(self.fragments, key=lambda each: not each.is_visible):
            if taken := next((mark for mark in each.marks if untaken[mark]), None):
                untaken[taken] -= 1
            else:
                left.append(each)
        return left


def _in_markup(elements: list[Element]) -> Iterator[Fragment]:
    label = ""
    for element in elements:
        if element.tag in UNSEEN or is_hidden(element):
            continue
        place, text = place_of(element), tidy(" ".join(each.data for each in element if type(each) is Text))
        if text or element.find() is None:
            is_amount = _NUMBER.search(text) is not None
            is_former = is_amount and bool(is_struck(element) or _FORMER.search(f"{place} {label} {text}"))
            yield Fragment(place, text, is_former)
            label = "" if is_amount or len(text) > _LABEL_LENGTH else text
        for name in element.attrs:
            if name not in ("class", "style"):
                yield Fragment(f"{place}@{name}", element.attr(name) or "")


def _in_json(root: object) -> Iterator[Fragment]:
    waiting = [("", root)]
    for path, value in waiting:
        if isinstance(value, dict):
            waiting += ((f"{path}.{key}", each) for key, each in value.items())
        elif isinstance(value, list):
            waiting += ((f"{path}[]", each) for each in value)
        elif value is not None:
            yield Fragment(path, tidy(str(value)), _FORMER.search(path.rpartition(".")[2]) is not None)
