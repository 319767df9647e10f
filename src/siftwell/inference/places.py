"""Where an example value stands on a page, whether typed as it is shown or as a plain value."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import date, datetime
from decimal import Decimal
from functools import cached_property
from html import unescape
from itertools import pairwise
from typing import Any, NamedTuple

from siftwell.document import UNSEEN, Document, Element, Scope, Text, tidy, value_text, visible_text
from siftwell.inference.kinds import amount_of
from siftwell.inference.selectors import children_of
from siftwell.inference.shapes import NUMBER
from siftwell.values import fold

_NOT_ALNUM = re.compile(r"[\W_]+")
_PLAIN_NUMBER = re.compile(r"-?(?:0|[1-9]\d{0,17})(?:\.\d{1,8})?")
_SCALE_WORD = r"\d ?(?:k|tūkst|tys|тыс|mln|млн|mio|thousand|million|billion|bn|m)\b"
_ATTRIBUTES = re.compile(r"title|alt|content|datetime|href|src|value|aria-label|class|data-[\w-]+")
_QUOTES = str.maketrans("“”„–—−", '"""---')
_STRAY_MARKS = " :;,|\"'“”‘’"
_MOST_PLACES = 400
_LONGEST_HOLDER = 3000


def plain(text: str) -> str:
    """The text as someone may type it, with no regard to case, accents or the shape of quotes."""
    return fold(text).translate(_QUOTES)


class Example:
    """A field's name and its value on the first page."""

    def __init__(self, name: str, text: str) -> None:
        self.name = name
        self.text = tidy(unescape(text) if re.search(r"&#?\w+;", text) else text)
        self.plain = plain(self.text)
        self.number = Decimal(self.text) if _PLAIN_NUMBER.fullmatch(self.text) else None
        self.date: date | None = None
        if re.fullmatch(r"\d{4}-\d\d-\d\d", self.text):
            with suppress(ValueError):
                self.date = date.fromisoformat(self.text)
        self.is_url = bool(re.match(r"https?://\S+$", self.text))
        # Neither 18 in "2018" or "18.5", nor "Ann" in "Anna". Scripts without spaces have no such edges.
        before = (
            r"(?<!\d)(?<!\d[.,])" if self.plain[:1].isdigit() else r"(?<![a-zа-я])" * self.plain[:1].isalpha()
        )
        after = r"(?![.,]?\d)" if self.plain[-1:].isdigit() else r"(?![a-zа-я])" * self.plain[-1:].isalpha()
        self._pattern = re.compile(before + " ?".join(map(re.escape, self.plain.split())) + after)

    def is_all_of(self, text: str) -> bool:
        return plain(text).replace(" ", "") == self.plain.replace(" ", "")

    def spans(self, text: str) -> list[tuple[int, int]]:
        """Where the text shows the example, perhaps as a number in the site's own spelling."""
        folded = "".join(plain(char)[:1] or " " for char in text) if not text.isascii() else text.lower()
        found = [match.span() for match in self._pattern.finditer(folded)]
        if self.number is not None:
            found += [
                one.span() for one in re.finditer(NUMBER, text) if abs(self.number) in _readings(one[0])
            ]
        return sorted(set(found))

    def may_be_in(self, text: str) -> bool:
        if self.is_all_of(text) or self.spans(text):
            return True
        if len(text) > 60:
            return False
        if self.date is not None:
            return str(self.date.year) in text
        if self.number is None:
            return False
        digits = "".join(filter(str.isdigit, text.translate(_LOWERED))).strip("0")
        is_respelt = re.search(_SCALE_WORD, text, re.I) or not text.isascii()
        return bool(is_respelt) and digits == self.needle.strip("0")

    def equals(self, value: Any) -> bool:
        value = amount_of(value)
        if isinstance(value, date):
            return (value.date() if isinstance(value, datetime) else value) == self.date
        if isinstance(value, int | Decimal) and not isinstance(value, bool):
            return value == self.number if self.number is not None else value in self._shown_numbers
        if self.is_url and isinstance(value, str) and "://" not in value:  # the page's own URL is not known
            return len(value) > 1 and self.text.endswith(value.lstrip("./"))
        return value is not None and self.is_all_of(str(value))

    def nearest_of(self, texts: Iterable[str]) -> str | None:
        """The text that is most like the example, or has a part that is."""
        pairs = _pairs(self.plain)

        def closeness(text: str) -> float:
            theirs = _pairs(plain(text))
            shared = len(pairs & theirs)
            return shared / len(pairs) + shared / (2 * len(theirs))

        short = (text for text in dict.fromkeys(texts) if len(text) <= 3 * len(self.text) + 40)
        best = max(short, key=closeness, default=None)
        return best if best and closeness(best) else None

    @cached_property
    def _shown_numbers(self) -> set[Decimal]:
        return {one for written in re.findall(NUMBER, self.text) for one in _readings(written)}

    @cached_property
    def needle(self) -> str:
        """Letters and digits that every spelling of the example holds."""
        if self.date is not None:
            return str(self.date.year)
        squashed = _squashed(self.text)
        return squashed.strip("0") or squashed[:1] if self.number is not None else squashed


_LOWERED = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹", "0123456789")


class Place(NamedTuple):
    element: Element
    attr: str | None
    text: str
    remoteness: float = 0  # how far it is from the page's main matter


class PageText:
    """A page, searched for examples."""

    def __init__(self, document: Document) -> None:
        self._document = document
        self._squashed: dict[Element, str] = {}

    def places(self, example: Example) -> list[Place]:
        """In the page's order: the smallest elements whose text shows it, and then attributes."""
        return [*self._in_text(example), *self._in_attributes(example)]

    def locate(self, example: Example) -> tuple[Example, list[Place]]:
        """The example and its places, less any quotes or colon that were copied with it and are not there."""
        places = self.places(example)
        bare = Example(example.name, example.text.strip(_STRAY_MARKS))
        if not places and bare.text not in ("", example.text) and (found := self.places(bare)):
            return bare, found
        return example, places

    def nearest(self, example: Example) -> str | None:
        titles = [value for _, name, value in self._attributes if name == "title"]
        return example.nearest_of([*self._texts(), *titles])

    def _texts(self) -> Iterator[str]:
        for node in self._document.root.descendants:
            is_shown = isinstance(node.parent, Element) and node.parent.tag not in UNSEEN
            if isinstance(node, Text) and is_shown and (text := tidy(node.data)):
                yield text

    def _in_text(self, example: Example) -> list[Place]:
        holders: list[Element] = []
        waiting: list[Scope] = [self._document.root]
        while waiting and len(holders) < 20 * _MOST_PLACES:
            node = waiting.pop()
            if isinstance(node, Element):
                holders.append(node)
            waiting += [one for one in reversed(children_of(node)) if self._may_hold(one, example)]
        places: list[Place] = []
        outdone: set[Scope] = set()
        for element in reversed(holders):  # children before their parents
            if len(self._squashed[element]) > _LONGEST_HOLDER + len(example.text):
                continue
            # Where a child shows it too, only the element's own words make it another place.
            own = (tidy(node.data) for node in element if isinstance(node, Text))
            whole = (read(element) for read in (visible_text, value_text))
            if any(map(example.may_be_in, own if element in outdone else whole)):
                places.append(Place(element, None, visible_text(element)))
                outdone.update(element.ancestors)
        return places[::-1][:_MOST_PLACES]

    def _may_hold(self, element: Element, example: Example) -> bool:
        if element.tag in UNSEEN and element.tag not in ("head", "title"):
            return False
        if element not in self._squashed:
            self._squashed[element] = _squashed(element.text)
        return example.needle in self._squashed[element]

    def _in_attributes(self, example: Example) -> list[Place]:
        places = []
        for element, name, value in self._attributes:
            if name in ("href", "src") or (example.is_url and name != "class"):
                tail = value.lstrip("./")
                is_link = len(tail) > 1 and example.is_url and example.text.endswith(tail)
                if not (is_link or (example.text in value and (len(example.text) > 3))):
                    continue
            elif not (example.needle in _squashed(value) and example.may_be_in(value)):
                continue
            places.append(Place(element, name, value))
            if len(places) == _MOST_PLACES:
                break
        return places

    @cached_property
    def _attributes(self) -> list[tuple[Element, str, str]]:
        return [
            (element, name, value)
            for element in self._document.root.select("*")
            for name in element.attrs
            if _ATTRIBUTES.fullmatch(name) and (value := element.attr(name)) and len(value) < 600
        ]


def _pairs(text: str) -> set[tuple[str, str]]:
    return set(pairwise(f" {text} "))


def _squashed(text: str) -> str:
    return _NOT_ALNUM.sub("", fold(text))


def _readings(written: str) -> set[Decimal]:
    """What a written number may mean: "1,234" is 1234 or 1.234, and "1.234,5" only 1234.5."""
    digits = re.sub(r"[ '’]", "", written)
    whole, *rest = re.split(r"[.,]", digits)
    found = set()
    if all(len(part) == 3 for part in rest):
        found.add(Decimal(whole + "".join(rest)))
    if rest and all(len(part) == 3 for part in rest[:-1]):
        found.add(Decimal(f"{whole}{''.join(rest[:-1])}.{rest[-1]}"))
    return found
