"""The places in an item where a value could stand, and which new place succeeds which old one."""

import re
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import islice, takewhile

from siftwell.document import (
    UNSEEN,
    Element,
    Scope,
    Text,
    is_hidden,
    is_struck,
    tidy,
    value_text,
    visible_text,
)
from siftwell.extraction.tables import TableItems
from siftwell.inference.repair.content import overlap, shape_of
from siftwell.inference.repair.items import Item
from siftwell.inference.selectors import label_of
from siftwell.values import fold

HEADING = "h"  # of any level
_LONGEST = 20_000  # characters in a value
_MOST_RIVALS = 150
_HEADER_ROWS = 6
_NO_VALUE = frozenset(("style", "width", "height", "colspan", "rowspan", "border", "tabindex", "size"))
_NAMING = ("class", "id", "itemprop", "property", "name", "rel", "data-testid", "data-field", "data-label")
_NAME_WORD = re.compile(r"[A-Z]?[a-z]{2,}|[A-Z]{2,}")
_STALE = re.compile(
    r"\b(?:old|was|before|prev(?:ious)?(?:ly)?|former(?:ly)?|orig(?:inal)?(?:ly)?|regular|rrp|srp|msrp|uvp"
    r"|list ?price|compare|strike\w*|struck|crossed|oldprice|wasprice|statt|vorher|alter?|ancien|avant|antes"
    r"|sena|buvo|veca|stara|старая|было)\b"
)


class Spot:
    """An element's text, or one of its attributes."""

    def __init__(self, item: Item, element: Element, attr: str | None, text: str) -> None:
        self.item = item
        self.element = element
        self.attr = attr
        self.text = text

    @cached_property
    def wrappers(self) -> list[Element]:
        """The element, and those around it that hold no other text."""
        found = [self.element]
        whole = self.element.text.strip()
        for above in self.element.ancestors:
            if found[-1] == self.item.scope or not isinstance(above, Element) or above.text.strip() != whole:
                break
            found.append(above)
        return found

    @cached_property
    def column(self) -> tuple[int, list[str]] | None:
        """In a row of a table: the number of its column, and the headings above it."""
        row, cell = self.item.element, self.element.closest("td,th")
        table = row.closest("table") if row is not None and isinstance(self.item.items, TableItems) else None
        rows = self.item.side.rows_in(table) if table is not None else {}
        if row is None or row not in rows or cell not in rows[row].cells:
            return None
        at = rows[row].cells.index(cell)
        above = takewhile(lambda one: one.element not in self.item.items.elements, rows.values())
        headings = dict.fromkeys(one.cells[at] for one in islice(above, _HEADER_ROWS) if at < len(one.cells))
        return at + 1, [text for one in headings if one is not None and (text := value_text(one))]

    @cached_property
    def label(self) -> str | None:
        if self.column and self.column[1]:
            return fold(self.column[1][-1])
        found = label_of(self.element) if self.element != self.item.scope else None
        return found and fold(found)

    @cached_property
    def names(self) -> frozenset[str]:
        return _names(self.wrappers[:4] if self.attr is None else [self.element], self.item.scope)

    @cached_property
    def outer_names(self) -> frozenset[str]:
        return _names(islice(self.wrappers[-1].ancestors, 4), self.item.scope)

    @cached_property
    def tags(self) -> frozenset[str]:
        tags = {one.tag for one in self.wrappers} - {"div", "span"}
        return frozenset(tags | {HEADING} if tags & {"h1", "h2", "h3", "h4", "h5"} else tags)

    @cached_property
    def neighbours(self) -> tuple[str, str]:
        return _nearest_text(self.element, "previous_siblings"), _nearest_text(self.element, "next_siblings")

    @cached_property
    def company(self) -> frozenset[str]:
        """The words of the smallest block that holds more than this."""
        parent = self.wrappers[-1].parent
        return frozenset(parent.text[:400].split()) if parent is not None else frozenset()

    @cached_property
    def stale_signs(self) -> frozenset[str]:
        """What marks it as a former value, or as one that no reader sees."""
        signs = set()
        line = [self.element, *(one for one in islice(self.element.ancestors, 3) if isinstance(one, Element))]
        if is_struck(self.element) or not self.item.side.struck.isdisjoint(line):
            signs.add("crossed out")
        if self.attr is None and any(map(is_hidden, self.wrappers)):
            signs.add("hidden")
        if any(map(str.isdigit, self.text)) and len(self.text) < 40:
            before = fold(self.neighbours[0]).strip(" :").removesuffix(" price")
            before = before if _STALE.fullmatch(before) else ""  # "Was", and not "Old Harbour"
            words = " ".join(
                [*sorted(self.names), self.attr or "", self.label or "", fold(f"{before} {self.text}")]
            )
            signs.update(f'marked "{word}"' for word in _STALE.findall(words))
        return frozenset(signs)

    @cached_property
    def is_in_teaser(self) -> bool:
        """Whether it stands, on a page of one record, in a small block that leads to another."""
        if len(self.item.items.members) > 1:
            return False
        for above in islice(self.wrappers[-1].ancestors, 3):
            if (
                above == self.item.scope
                or not isinstance(above, Element)
                or above.select_one("h1") is not None
            ):
                break
            links = "a[href]" if above.tag in ("li", "aside") else ":is(h2,h3,h4) a[href]"
            if len(above.text) < 1000 and above.select_one(links) is not None:
                return True
        return False

    def is_at(self, elements: Sequence[Element]) -> bool:
        """Whether one of the elements is this place, or is around or inside it."""
        return any(
            one == self.element or one in self.element.ancestors or self.element in one.ancestors
            for one in elements
        )

    def kinship(self, other: "Spot") -> float:
        """How much the two look like the same part of the template."""
        score = 1.5 * (self.attr == other.attr) + 1.0 * ((self.attr is None) == (other.attr is None))
        score += 2 * (shape_of(self.text) == shape_of(other.text)) + 1.5 * (self.text == other.text)
        if self.label or other.label:
            score += 4 if self.label == other.label else -1
        score += 3 * overlap(self.names, other.names) + overlap(self.outer_names, other.outer_names)
        score += overlap(self.tags, other.tags) + 1.5 * overlap(self.company, other.company)
        return score + sum(
            0.7 for pair in zip(self.neighbours, other.neighbours, strict=True) if pair[0] == pair[1]
        )


def places_in(item: Item) -> list[Spot]:
    """In the page's order. Of wrappers with the same text, only the innermost is a place."""
    places = []
    for scope in [item.scope, *item.beside]:
        for element in [*([scope] if isinstance(scope, Element) else []), *scope.select(":scope *")]:
            if element.tag in UNSEEN and element.tag != "title":
                continue
            whole = element.text.strip()
            is_wrapper = any(type(one) is Element and one.text.strip() == whole for one in element)
            if whole and len(whole) < _LONGEST and not is_wrapper and (text := visible_text(element)):
                places.append(Spot(item, element, None, text))
            for name in element.attrs:
                if name not in _NO_VALUE and (written := element.attr(name)):
                    places.append(Spot(item, element, name, tidy(written)))
    return places


def successors(olds: Sequence[Spot], news: Sequence[Spot]) -> dict[Spot, Spot]:
    """Match the places one to one, the most alike first."""
    olds = olds[:_MOST_RIVALS]
    scored = sorted(
        (-old.kinship(new), abs(i - j), i, j) for i, old in enumerate(olds) for j, new in enumerate(news)
    )
    matched: dict[Spot, Spot] = {}
    taken = set()
    for _, _, i, j in scored:
        if olds[i] not in matched and j not in taken:
            matched[olds[i]] = news[j]
            taken.add(j)
    return matched


def _names(nodes: Iterable[Scope], item: Scope) -> frozenset[str]:
    words: set[str] = set()
    for node in nodes:
        if node == item or not isinstance(node, Element):
            break
        for attribute in _NAMING:
            words.update(word.lower() for word in _NAME_WORD.findall(node.attr(attribute) or ""))
    return frozenset(words)


def _nearest_text(element: Element, direction: str) -> str:
    for node in [element, *islice(element.ancestors, 4)]:
        for sibling in islice(getattr(node, direction), 6):
            if isinstance(sibling, Element | Text) and (text := sibling.text.strip()):
                return tidy(text[-60:] if direction == "previous_siblings" else text[:60])
    return ""
