"""The spots of an item where a value could stand, and what the page says about each."""

import re
from collections.abc import Iterator
from functools import cached_property
from itertools import islice

from siftwell.document import Element, Format, is_struck, tidy, value_text
from siftwell.inference.looks import Look, has_digit, is_wordy, look_of
from siftwell.inference.markers import declared_names, written_classes
from siftwell.inference.names import FORMER, words_of
from siftwell.inference.outline import Box, Line, Outline
from siftwell.inference.samples import Item

HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
_NO_VALUE = re.compile(
    r"style|width|height|colspan|rowspan|border|tabindex|sizes?|target|rel|role|type|loading|decoding|align|on.*"
    r"|.*srcset|xmlns.*|viewbox|fill|aria-(?!label$).*",
    re.I,
)
_OWN_LABEL = re.compile(r"([^:：]*[^\d:：])[:：](?!//) ?\S")
_LONGEST_WHOLE = 300  # characters in a value that is made of several elements
_LONGEST_LABEL = 40
_MOST_OWN_LINES = 8
_MOST_BESIDE = 3
_WRAPPERS = 4


class Spot:
    """A box's text, one line of it, or one of its attributes."""

    def __init__(self, item: Item, box: Box, *, attr: str | None = None, line: int | None = None) -> None:
        self.item = item
        self.box = box
        self.attr = attr
        self.line = line
        self.outline = item.sample.outline
        self.start, self.end = (box.start, box.end) if line is None else (line, line + 1)

    @cached_property
    def text(self) -> str:
        if self.attr:
            return tidy(self.box.element.attr(self.attr) or "")
        if self.end - self.start == 1:
            return self.outline.lines[self.start].text
        return value_text(self.box.element)

    @property
    def place(self) -> float:
        """From 0 at the start of its item to 1 at the end."""
        return min((self.start - self.item.box.start) / max(self.item.box.count, 1), 1)

    @cached_property
    def wrappers(self) -> list[Box]:
        """Its box, and those of the item that hold no other text."""
        if self.attr or self.line is not None or self.box is self.item.box:
            return [self.box]
        return self.box.wrappers(self.item.box)

    @cached_property
    def before(self) -> Line | None:
        return self._neighbour(range(self.start - 1, self.start - 3, -1))

    @cached_property
    def after(self) -> Line | None:
        return self._neighbour(range(self.end, self.end + 2))

    def _neighbour(self, numbers: range) -> Line | None:
        scope = self.item.box if self.item.box.holds(self.box) else self.outline.root
        lines = (self.outline.lines[at] for at in numbers if scope.start <= at < scope.end)
        return next((line for line in lines if line.text != ":"), None)

    @cached_property
    def label(self) -> str | None:
        """The words that the markup ties to it: "Label:" at its start or before it, or a th or dt."""
        if self.attr:
            return None
        own = _OWN_LABEL.match(self.text)
        if own and not self.is_heading and is_caption(own[1]):
            return own[1].strip()
        if (before := self.before) is None or not is_caption(before.text):
            return None
        has_colon = self.outline.lines[self.start - 1].text.endswith((":", "："))
        terms = [] if before.box.holds(self.box) else before.box.wrappers()
        is_label = any(box.tag == "label" or "label" in "".join(box.classes).lower() for box in terms)
        is_term = any(box.tag in ("th", "dt") for box in terms) or (is_label and self._partner is before)
        return before.text.rstrip(":： ") if has_colon or is_term else None

    @cached_property
    def caption(self) -> str | None:
        """Its label or header; else the short words that share a box with it alone, before it or below it."""
        if self.label or self.attr or self.header or (other := self._partner) is None:
            return self.label or self.header
        control = other.box.element.closest("button" if self.link is None else "a,button")
        is_action = control is not None and control != self.link
        is_sentence = other.box.holds(self.box) and len(other.text.split()) > 2
        is_plain = is_caption(other.text) and other.text[0].isalpha() and not has_digit(other.text)
        return other.text if is_plain and not is_action and not is_sentence else None

    @cached_property
    def header(self) -> str | None:
        """The th above it, where it is all of a cell in a row that is the item."""
        row, cell = self.item.box, self.wrappers[-1]
        if row.tag != "tr" or cell.parent is not row or (table := row.element.closest("table")) is None:
            return None
        top = self.outline.box_of.get(table.select_one("tr:has(> th + th)") or table)
        headings, cells = list(self.outline.children(top)) if top else [], list(self.outline.children(row))
        is_even = top is not None and top.tag == "tr" and len(headings) == len(cells)
        return value_text(headings[cells.index(cell)].element) or None if is_even else None

    @cached_property
    def _partner(self) -> Line | None:
        """The one other line of the box around it, or the line that starts its row."""
        pair = self.box if self.line is not None else self.wrappers[-1].parent
        is_row_name = pair is not None and pair.tag == "tr" and pair.start + 1 == self.start
        if pair is None or (pair.end - pair.start != self.end - self.start + 1 and not is_row_name):
            return None
        return self.outline.lines[pair.start if pair.start < self.start else self.end]

    @cached_property
    def names(self) -> list[str]:
        """What the markup calls it, nearest first."""
        own = [self.attr] if self.attr and self.attr.startswith("data-") else []
        own += [self.box.tag] * (self.item.sample.document.format is Format.XML)
        return own + [name for box in self.wrappers[:_WRAPPERS] for name in names_of(box)]

    @cached_property
    def outer_boxes(self) -> list[Box]:
        return list(islice(self.wrappers[-1].lineage(self.item.box), 1, 3))

    @cached_property
    def outer_names(self) -> list[str]:
        return [name for box in self.outer_boxes for name in names_of(box)]

    @cached_property
    def words(self) -> frozenset[str]:
        """The words of its names and caption."""
        return frozenset(word for name in [*self.names, self.caption or ""] for word in words_of(name))

    @cached_property
    def tags(self) -> frozenset[str]:
        return frozenset(box.tag for box in self.wrappers)

    @cached_property
    def is_heading(self) -> bool:
        return any(box.tag in HEADINGS for box in islice(self.box.lineage(), _WRAPPERS))

    @cached_property
    def link(self) -> Element | None:
        """The link that it is in."""
        return self.box.element.closest("a[href]")

    @cached_property
    def is_struck(self) -> bool:
        near = (box.element for box in islice(self.box.lineage(), _WRAPPERS))
        return not self.attr and (is_struck(self.box.element) or not self.item.sample.struck.isdisjoint(near))

    @cached_property
    def is_former(self) -> bool:
        """Whether it is crossed out, or named or worded as an amount that no longer holds."""
        lead = self.before.text if self.before and " " not in self.before.text else ""
        words = self.words.union(words_of(f"{lead} {re.split('[0-9]', self.text)[0]}"))
        return self.is_struck or (look_of(self.text) in (Look.PRICE, Look.NUMBER) and bool(FORMER & words))

    def overlaps(self, other: "Spot") -> bool:
        if self.attr or other.attr:
            return self.attr == other.attr and self.box is other.box
        return self.start < other.end and other.start < self.end


def spots_in(item: Item) -> list[Spot]:
    """In reading order. Of boxes with the same text, only the innermost is a spot."""
    outline = item.sample.outline
    spots = []
    for box in boxes_in(item):
        count = box.count
        own = list(own_lines(box, outline)) if count else []
        is_wrapper = not own and any(child.count == count for child in outline.children(box))
        if own or (count and not is_wrapper and outline.size(box) <= _LONGEST_WHOLE):
            spots.append(Spot(item, box))
        if count > 1:
            spots += [Spot(item, box, line=at) for at in own[:_MOST_OWN_LINES]]
        spots += [Spot(item, box, attr=name) for name in box.element.attrs if not _NO_VALUE.fullmatch(name)]
    return [spot for spot in spots if spot.text]


def boxes_in(item: Item) -> Iterator[Box]:
    """Its boxes, without the items nested in it, and with the rows that carry it on."""
    boxes = item.sample.outline.boxes
    for top in (item.box, *beside(item)):
        number = top.first
        while number <= top.last:
            box = boxes[number]
            is_other_item = box is not top and box.element in item.neighbours
            number = box.last + 1 if is_other_item else number + 1
            if not is_other_item:
                yield box


def beside(item: Item) -> list[Box]:
    """The siblings that carry it on, which a selector such as `+ tr` reaches.

    They follow the last item too. A heading between two items does not, and belongs to the second.
    """
    outline = item.sample.outline
    if len(item.neighbours) < 2 or item.last not in outline.box_of:
        return []
    found: list[Box] = []
    after_last = _siblings_after(outline.box_of[item.last], outline)
    for box, other in zip(islice(_siblings_after(item.box, outline), _MOST_BESIDE), after_last, strict=False):
        if box.element in item.neighbours or (box.tag, box.classes[:1]) != (other.tag, other.classes[:1]):
            break
        found.append(box)
    return found


def _siblings_after(box: Box, outline: Outline) -> Iterator[Box]:
    while box.parent and box.last < box.parent.last:
        box = outline.boxes[box.last + 1]
        yield box


def own_lines(box: Box, outline: Outline) -> Iterator[int]:
    """The numbers of the lines that are in the box and in none of its children."""
    at = box.start
    for child in outline.children(box):
        yield from range(at, child.start)
        at = child.end
    yield from range(at, box.end)


def names_of(box: Box) -> list[str]:
    return [*declared_names(box), *written_classes(box)]


def is_caption(text: str) -> bool:
    """Whether the text is short and mostly letters, as a label is."""
    return len(text) <= _LONGEST_LABEL and is_wordy(text)
