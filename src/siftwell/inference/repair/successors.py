"""Which spot of a new item has taken the place of the one that a field read in the old item: its *heir*.

An item may show a value several times, and two of its numbers may be equal by chance. So the old spots that
are like the field's own, and the new spots that are like it, are matched one to one, the most akin first. If
a page had £51.77 as its price and again in a table, and now has it only in the table, the table's spot goes
to its old self, and the price has no heir.
"""

from functools import cached_property

from siftwell.inference.examples import Example
from siftwell.inference.looks import Look, has_digit, is_wordy, look_of, shape_of
from siftwell.inference.names import words_of
from siftwell.inference.repair.pairing import one_to_one, overlap
from siftwell.inference.scoring import Choice, Features
from siftwell.inference.spots import HEADINGS, Spot

_MOST_RIVALS = 60
_MOST_HEIRS = 12
_WORDING = 40  # characters that may stand around a value
_NEAR = 8  # lines


class Succession:
    """One old value, and the spots of one new item."""

    def __init__(
        self, own: Spot, value: Example, olds: list[Spot], news: list[Spot], may_recur: bool
    ) -> None:
        """With `may_recur` the value itself is sought: the new item is the old one, or all items had it."""
        self.own = own
        self.value = value
        self.olds = [spot for spot in olds if not spot.overlaps(own)]
        self.news = news
        self._may_recur = may_recur

    @cached_property
    def heir(self) -> Spot | None:
        olds = self._candidates(self.olds)
        olds.sort(key=lambda spot: (not self.holds_value(spot), abs(spot.start - self.own.start)))
        news = [spot for spot in self._candidates(self.news) if not self.is_stale(spot)]
        news = sorted(news, key=lambda spot: -self._kinship(self.own, spot))[:_MOST_HEIRS]
        pairs = [(old, new) for old in [self.own, *olds[:_MOST_RIVALS]] for new in news]
        return one_to_one(sorted(pairs, key=lambda pair: -self._kinship(*pair))).get(self.own)

    @cached_property
    def is_alone(self) -> bool:
        """Whether each item has just one value of this form. All words look alike, so they need a tag too."""
        own, news = self.own, [spot for spot in self.alike(self.news) if not self.is_stale(spot)]
        is_plain = not (own.attr or has_digit(own.text))
        keeps_tag = any(own.tags & spot.tags - {"div", "span"} for spot in news)
        return len(news) == 1 and not self.alike(self.olds) and (keeps_tag or not is_plain)

    def is_in_place(self, spot: Spot) -> bool:
        """Whether the box around it is built as before, and has no twin that it may be swapped with."""
        around = spot.wrappers[-1].parent
        twins = (
            one
            for one in self.alike(self.news)
            if one.wrappers[-1].parent is around and one.tags == spot.tags
        )
        return _build(spot) == _build(self.own) and all(one.box is spot.box for one in twins)

    def is_stale(self, spot: Spot) -> bool:
        """Whether it is hidden or a former value, where the old spot was not."""
        is_hidden = spot.box.is_hidden and not spot.attr and not self.own.box.is_hidden
        return is_hidden or spot.is_former > self.own.is_former or spot.is_struck > self.own.is_struck

    def is_borrowed(self, spot: Spot) -> bool:
        """Whether the old item had its text as something else."""
        return any(old.text == spot.text and bool(old.attr) == bool(self.own.attr) for old in self.olds)

    def holds_value(self, spot: Spot) -> bool:
        is_near = len(spot.text) <= len(self.own.text) + _WORDING
        is_same_sort = (spot.attr == "class") == (self.own.attr == "class")
        return self._may_recur and is_near and is_same_sort and bool(self.value.spans(spot.text))

    def alike(self, spots: list[Spot]) -> list[Spot]:
        """Those whose texts have the form of the old one."""
        own, form = self.own, _form(self.own.text)
        near = (
            one
            for one in spots
            if one.attr == own.attr and (own.attr or one.end - one.start <= own.end - own.start)
        )
        return [one for one in near if _form(one.text) == form or (own.is_heading and one.is_heading)]

    @cached_property
    def _unchanged(self) -> set[str]:
        return {spot.text for spot in self.olds} & {spot.text for spot in self.news}

    def _candidates(self, spots: list[Spot]) -> list[Spot]:
        """Those that hold the value, and those of its form whose texts are not in both items."""
        holding: list[Spot] = []
        for spot in sorted(filter(self.holds_value, spots), key=self._looseness)[:_MOST_RIVALS]:
            if not any(map(spot.overlaps, holding)):
                holding.append(spot)
        is_new = (one for one in self.alike(spots) if one.text not in self._unchanged)
        return holding + [one for one in is_new if not any(map(one.overlaps, holding))]

    def _looseness(self, spot: Spot) -> tuple[int, bool]:
        return abs(len(spot.text) - len(self.own.text)), spot.line is not None

    def _kinship(self, old: Spot, new: Spot) -> float:
        return Choice.KINSHIP.score(
            {**kinship(old, new), "holds_value": self.holds_value(old) and self.holds_value(new)}
        )


def kinship(old: Spot, new: Spot) -> Features:
    """How much two spots look like the same part of the template."""
    sides = [(old.before, new.before), (old.after, new.after)]
    is_heading = old.is_heading and new.is_heading
    return {
        "same_form": (old.attr == new.attr)
        + (old.text == new.text)
        + (shape_of(old.text) == shape_of(new.text)),
        "same_caption": old.caption is not None and words_of(old.caption) == words_of(new.caption or ""),
        "other_label": (old.header or old.label) != (new.header or new.label),
        # A heading is often named only by the box around it.
        "names": max(
            _shared(old.names, new.names),
            _shared(old.outer_names, new.outer_names) / (1 if is_heading else 3),
        ),
        "tags": overlap(old.tags, new.tags) + is_heading,
        "headline": is_heading and _is_headline(old) and _is_headline(new),
        "place": 1 - abs(old.place - new.place),
        "neighbours": sum(bool(one and other and one.text == other.text) for one, other in sides) / 2,
        "company": overlap(_company(old), _company(new)),
    }


def _is_headline(spot: Spot) -> bool:
    """Whether it is in the item's first heading of the highest rank."""
    top = next(filter(None, map(spot.item.box.element.select_one, HEADINGS)), None)
    return top is not None and not spot.attr and spot.box.element.closest(top.tag) == top


def _form(text: str) -> Look | str:
    look = look_of(text)
    return shape_of(text) if look is Look.WORDS and not is_wordy(text) else look


def _shared(names: list[str], others: list[str]) -> float:
    return overlap({*words_of(" ".join(names))}, {*words_of(" ".join(others))})


def _build(spot: Spot) -> list[tuple[str, bool]]:
    """The tags of its siblings, with its own marked."""
    entry = spot.wrappers[-1]
    return [(box.tag, box is entry) for box in spot.outline.children(entry.parent or entry)]


def _company(spot: Spot) -> set[str]:
    """The lines near it in the smallest box that holds more than the spot."""
    around = spot.wrappers[-1].parent or spot.box
    lines = spot.outline.lines[max(around.start, spot.start - _NEAR) : min(around.end, spot.end + _NEAR)]
    return {line.text for line in lines}
