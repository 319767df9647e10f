"""The spots of an item where a value could stand, and what the page says about each."""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property

from siftwell.document import Element, is_struck, tidy, value_text
from siftwell.inference.looks import LONG, SHORT, Look, has_digit, is_wordy, look_of
from siftwell.inference.names import FORMER, words_of
from siftwell.inference.outline import Box, Line, Outline
from siftwell.inference.samples import Item
from siftwell.inference.scoring import FEW, SEVERAL
from siftwell.inference.selectors import HEADINGS, names_of

_NO_VALUE = re.compile(
    r"style|width|height|colspan|rowspan|border|tabindex|sizes?|target|rel|role|type|loading|decoding|align|on.*"
    r"|.*srcset|xmlns.*|viewbox|fill|aria-(?!label$).*",
    re.I,
)
_OWN_LABEL = re.compile(r"([^:：]*[^\d:：])[:：](?!//) ?\S")
_OUTER = 3  # boxes whose names count, with its own


class Spot:
    """A box's text, one line of it, or one of its attributes."""

    def __init__(self, item: Item, box: Box, *, attr: str | None = None, line: int | None = None) -> None:
        self.item, self.box, self.attr, self.line = item, box, attr, line
        self.outline = item.sample.outline
        self.start, self.end = (box.start, box.end) if line is None else (line, line + 1)
        self.lines = [] if attr else self.outline.lines[self.start : self.end]
        # Its box, and those of the item that hold no other text.
        self.wrappers = [box] if attr or line is not None or box is item.box else box.wrappers(item.box)

    @cached_property
    def text(self) -> str:
        if self.attr:
            return tidy(self.box.attr(self.attr))
        return self.lines[0].text if len(self.lines) == 1 else value_text(self.box.element)

    @cached_property
    def before(self) -> Line | None:
        return self._neighbour(self.start - 1, self.start - 2)

    @cached_property
    def after(self) -> Line | None:
        return self._neighbour(self.end, self.end + 1)

    def _neighbour(self, *numbers: int) -> Line | None:
        scope = self.item.box if self.item.box.holds(self.box) else self.outline.root
        lines = (self.outline.lines[at] for at in numbers if scope.start <= at < scope.end and not self.attr)
        return next((line for line in lines if line.text != ":"), None)

    @cached_property
    def label(self) -> str | None:
        """The words that the markup ties to it: "Label:" at its start or before it, or a th or dt."""
        own = None if self.attr or self.is_heading else _OWN_LABEL.match(self.text)
        if own and is_caption(own[1]):
            return own[1].strip()
        if (before := self.before) is None or not is_caption(before.text):
            return None
        has_colon = self.outline.lines[self.start - 1].text.endswith((":", "："))
        is_term = any(box.tag in ("th", "dt") and not box.holds(self.box) for box in before.box.wrappers())
        return before.text.rstrip(":： ") if has_colon or is_term else None

    @cached_property
    def caption(self) -> str | None:
        """Its label or header; else the short words that share a box with it alone, or that start its row."""
        pair = (self.box if self.line is not None else self.wrappers[-1].parent) or self.box
        is_paired = pair.count == len(self.lines) + 1 or (pair.tag == "tr" and pair.start + 1 == self.start)
        if self.label or self.header or self.attr or not is_paired:
            return self.label or self.header
        text, _, box = self.outline.lines[pair.start if pair.start < self.start else self.end]
        is_action = box.element.closest("button" if self.link is None else "a,button") not in (
            None,
            self.link,
        )
        is_sentence = box.holds(self.box) and text.count(" ") > 1
        return text if is_caption(text) and not (has_digit(text) or is_action or is_sentence) else None

    @cached_property
    def header(self) -> str | None:
        """The th above it, where it is all of a cell in a row that is the item."""
        row, cell = self.item.box, self.wrappers[-1]
        table = row.element.closest("table") if row.tag == "tr" and cell.parent is row else None
        top = table and table.select_one("tr:has(> th + th)")
        heads, cells = (top.select(":scope > *"), [*self.outline.children(row)]) if top else ([], [])
        return value_text(heads[cells.index(cell)]) or None if heads and len(heads) == len(cells) else None

    @cached_property
    def names(self) -> list[str]:
        """What the markup calls it, nearest first."""
        own = [self.attr] if self.attr and self.attr.startswith("data-") else []
        own += [self.box.tag] * self.item.sample.document.format.is_data
        return own + [name for box in self.wrappers[:FEW] for name in names_of(box)]

    @cached_property
    def words(self) -> frozenset[str]:
        """The words of its names and caption."""
        return frozenset(word for name in [*self.names, self.caption or ""] for word in words_of(name))

    @cached_property
    def outer_words(self) -> frozenset[str]:
        """Those, and the words of the nearest boxes around it."""
        around = self.wrappers[-1].lineage(self.item.box, most=_OUTER)
        return self.words.union(*(words_of(name) for box in around for name in names_of(box)))

    @property
    def tags(self) -> frozenset[str]:
        return frozenset(box.tag for box in self.wrappers)

    @cached_property
    def is_heading(self) -> bool:
        return any(box.tag in HEADINGS for box in self.box.lineage(most=FEW))

    @cached_property
    def link(self) -> Element | None:
        """The link that it is in, or that is in its heading."""
        inside = self.box.element.select_one("a[href]") if self.is_heading else None
        return self.box.element.closest("a[href]") or inside

    @cached_property
    def is_struck(self) -> bool:
        near = (box.element for box in self.box.lineage(most=FEW))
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


def spots_in(item: Item, boxes: Iterable[Box] | None = None) -> list[Spot]:
    """In reading order. Of boxes with the same text, only the innermost is a spot."""
    outline, spots = item.sample.outline, []
    for box in boxes_in(item) if boxes is None else boxes:
        own = list(own_lines(box, outline)) if box.count else []
        is_wrapper = any(child.count == box.count for child in outline.children(box))
        if own or (box.count and not is_wrapper and outline.size(box) <= LONG):
            spots.append(Spot(item, box))
        spots += [Spot(item, box, line=at) for at in own[:SEVERAL] if box.count > 1]
        spots += [Spot(item, box, attr=name) for name in box.element.attrs if not _NO_VALUE.fullmatch(name)]
    return [spot for spot in spots if spot.text]


def boxes_in(item: Item) -> Iterator[Box]:
    """Its boxes, without the items nested in it, and with the rows that carry it on."""
    for top in (item.box, *beside(item)):
        number = top.first
        while number <= top.last:
            box = item.sample.outline.boxes[number]
            is_own = box is top or box.element not in item.neighbours
            number = number + 1 if is_own else box.last + 1
            yield from [box] * is_own


def beside(item: Item) -> list[Box]:
    """The siblings that carry it on, which a selector such as `+ tr` reaches.

    They follow the last item too. A heading between two items does not, and belongs to the second.
    """
    outline, found = item.sample.outline, list[Box]()
    own, last = item.box, outline.box_of.get(item.last) if len(item.neighbours) > 1 else None
    while len(found) < FEW and last and (box := outline.after(own)) and (last := outline.after(last)):
        if box.element in item.neighbours or (box.tag, box.classes[:1]) != (last.tag, last.classes[:1]):
            break
        found.append(own := box)
    return found


def own_lines(box: Box, outline: Outline) -> Iterator[int]:
    """The numbers of the lines that are in the box and in none of its children."""
    at = box.start
    for child in outline.children(box):
        yield from range(at, child.start)
        at = child.end
    yield from range(at, box.end)


def is_caption(text: str) -> bool:
    """Whether the text is short and mostly letters, as a label is."""
    return len(text) <= SHORT and is_wordy(text)
