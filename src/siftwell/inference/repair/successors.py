"""Which spot of a new item has taken the place of the one that a field read in the old item.

An item may show a value several times, and two of its numbers may be equal by chance. So the old spots that
are like the field's own, and the new spots that are like it, are matched one to one, the most akin first. If
a page had £51.77 as its price and again in a table, and now has it only in the table, the table's spot goes
to its old self, and the price has no successor.
"""

from functools import cached_property
from itertools import islice
from typing import Any

from siftwell.inference.examples import Example
from siftwell.inference.looks import Look, is_wordy, look_of, shape_of
from siftwell.inference.names import words_of
from siftwell.inference.repair.pairing import one_to_one, overlap, path_of
from siftwell.inference.scoring import Choice, Features
from siftwell.inference.spots import HEADINGS, Spot

_MOST_RIVALS = 60
_MOST_HEIRS = 12
_TEASER = 500  # characters
_WORDING = 40  # characters that may stand around a value


class Succession:
    """One old value, and the spots of one new item."""

    def __init__(
        self, own: Spot, value: Example, olds: list[Spot], news: list[Spot], *, may_recur: bool
    ) -> None:
        """With `may_recur`, the new item is the old one, or all items had this value."""
        self._may_recur = may_recur
        self.own = own
        self.value = value
        self._olds = [spot for spot in olds if not spot.overlaps(own)]
        self._news = news

    @cached_property
    def heir(self) -> Spot | None:
        # What both items say is spoken for, unless it is the value.
        shared = {spot.text for spot in self._olds} & {spot.text for spot in self._news}
        olds, news = (self._candidates(spots, shared) for spots in (self._olds, self._news))
        news = [spot for spot in news if not self.is_stale(spot)]
        news = sorted(news, key=lambda spot: -self._kinship(self.own, spot))[:_MOST_HEIRS]
        olds = [
            self.own,
            *sorted(olds, key=lambda spot: (not self.holds_value(spot), abs(spot.start - self.own.start)))[
                :_MOST_RIVALS
            ],
        ]
        order = sorted(
            (-self._kinship(old, new), i, j) for i, old in enumerate(olds) for j, new in enumerate(news)
        )
        matched = one_to_one([(i, j) for _, i, j in order])
        return news[matched[0]] if 0 in matched else None

    @cached_property
    def is_alone(self) -> bool:
        """Whether each item has just one value of this shape."""
        news = [spot for spot in self._alike(self._news) if not self.is_stale(spot)]
        return len(news) == 1 and not self._alike(self._olds)

    @cached_property
    def is_on_sale(self) -> bool:
        """Whether the old value is there, marked as a former one."""
        return any(
            spot.is_former and not self.own.is_former and self.holds_value(spot) for spot in self._news
        )

    def is_stale(self, spot: Spot) -> bool:
        """Whether it is hidden or a former value, where the old spot was not."""
        is_hidden = spot.box.is_hidden and not spot.attr and not self.own.box.is_hidden
        is_marked = (spot.is_former and not self.own.is_former) or (spot.is_struck and not self.own.is_struck)
        return is_hidden or is_marked

    def is_borrowed(self, text: str) -> bool:
        """Whether the old item had this text as something else."""
        return any(spot.text == text and bool(spot.attr) == bool(self.own.attr) for spot in self._olds)

    def new_beside(self, spot: Spot) -> list[Spot]:
        """The spots of the same look that share a box with this one, where the old item had none."""
        if len(self._alike(self._news)) <= len(self._alike(self._olds)) + 1:
            return []
        around = spot.wrappers[-1].parent
        near = [
            one
            for one in self._alike(self._news)
            if one.wrappers[-1].parent is around and not one.overlaps(spot)
        ]
        return [one for one in near if not self.is_stale(one) and not self.is_borrowed(one.text)]

    def holds_value(self, spot: Spot) -> bool:
        if not self._may_recur or (spot.attr == "class") != (self.own.attr == "class"):
            return False
        return len(spot.text) <= len(self.own.text) + _WORDING and bool(self.value.spans(spot.text))

    def _candidates(self, spots: list[Spot], shared: set[str]) -> list[Spot]:
        holding = [spot for spot in spots if self.holds_value(spot)]
        holding = [
            spot
            for spot in holding
            if not any(one is not spot and _is_tighter(one, spot, self.own) for one in holding[:_MOST_RIVALS])
        ]
        others = [
            spot
            for spot in self._alike(spots)
            if spot.text not in shared and not any(map(spot.overlaps, holding[:_MOST_RIVALS]))
        ]
        return holding + others

    def _alike(self, spots: list[Spot]) -> list[Spot]:
        own = self.own
        most_lines = max(own.end - own.start, 1)
        return [
            spot
            for spot in spots
            if spot.attr == own.attr
            and (own.attr or spot.end - spot.start <= most_lines)
            and (_form(spot.text) == _form(own.text) or (own.is_heading and spot.is_heading))
        ]

    def _kinship(self, old: Spot, new: Spot) -> float:
        return Choice.KINSHIP.score(
            {**kinship(old, new), "holds_value": self.holds_value(old) and self.holds_value(new)}
        )


def kinship(old: Spot, new: Spot) -> Features:
    """How much two spots look like the same part of the template."""
    sides = [(old.before, new.before), (old.after, new.after)]
    return {
        "same_attr": old.attr == new.attr,
        "same_text": old.text == new.text,
        "same_shape": shape_of(old.text) == shape_of(new.text),
        "same_caption": old.caption is not None and words_of(old.caption) == words_of(new.caption or ""),
        "other_label": (old.header or old.label) != (new.header or new.label),
        "names": overlap(_words(old.names), _words(new.names)),
        "outer_names": overlap(_words(old.outer_names), _words(new.outer_names)),
        "tags": overlap(old.tags, new.tags),
        "heading": old.is_heading and new.is_heading,
        "headline": is_headline(old) and is_headline(new),
        "place": 1 - abs(_place(old) - _place(new)),
        "neighbours": sum(
            one is not None and other is not None and one.text == other.text for one, other in sides
        )
        / 2,
        "company": overlap(_company(old), _company(new)),
    }


def is_same_value(old: Any, new: Any) -> bool:
    """A site may have been saved from two hosts, so links are compared by their paths."""
    if isinstance(old, list) and isinstance(new, list):
        return len(old) == len(new) and all(any(is_same_value(one, other) for other in new) for one in old)
    if isinstance(old, str) and isinstance(new, str) and "://" in old and "://" in new:
        return path_of(old) == path_of(new)
    return bool(old == new)


def is_in_teaser(spot: Spot) -> bool:
    """Whether it stands, on a page of one record, in a small block that leads to another."""
    for box in (
        islice(spot.wrappers[-1].lineage(spot.item.box), 1, 4) if len(spot.item.neighbours) < 2 else ()
    ):
        links = "a[href]" if box.tag in ("li", "aside") else ":is(h2,h3,h4) a[href]"
        if (
            spot.outline.size(box) < _TEASER
            and box.element.select_one(links)
            and not box.element.select_one("h1")
        ):
            return True
    return False


def _is_tighter(one: Spot, other: Spot, own: Spot) -> bool:
    """Whether the two overlap, and the first is nearer in length to what the field read."""
    gaps = [(abs(len(spot.text) - len(own.text)), spot.line is not None) for spot in (one, other)]
    return one.overlaps(other) and gaps[0] < gaps[1]


def is_headline(spot: Spot) -> bool:
    """Whether it is in the page's first heading of the highest rank."""
    top = (
        next(filter(None, map(spot.item.box.element.select_one, HEADINGS)), None)
        if spot.is_heading and not spot.attr
        else None
    )
    return top is not None and spot.box.element.closest(top.tag) == top


def _place(spot: Spot) -> float:
    item = spot.item.box
    return min((spot.start - item.start) / max(item.end - item.start, 1), 1)


def _form(text: str) -> Look | str:
    look = look_of(text)
    return shape_of(text) if look is Look.WORDS and not is_wordy(text) else look


def _words(names: list[str]) -> set[str]:
    return {word for name in names for word in words_of(name)}


def _company(spot: Spot) -> set[str]:
    """The lines of the smallest box that holds more than the spot."""
    around = spot.wrappers[-1].parent or spot.box
    return {
        line.text
        for line in spot.outline.lines[max(around.start, spot.start - 8) : min(around.end, spot.end + 8)]
    }
