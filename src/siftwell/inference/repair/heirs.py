"""Which spot of a new item has taken the place of the one that a field read in an old item: its *heir*.

A spot is described by sets of traits, such as the words of its caption and the lines around it. The *kinship*
of two spots is the weighted overlap of those sets. An item may show a value several times, and two of its
numbers may be equal by chance, so the old spots and the new ones are matched one to one, the most akin first.
If a page had £51.77 as its price and again in a table, and now has it only in the table, the table's spot
goes to its old self, and the price has no heir.
"""

from collections import Counter
from collections.abc import Hashable, Iterable, Set
from functools import lru_cache

from siftwell.inference.examples import Example
from siftwell.inference.looks import likeness
from siftwell.inference.names import OTHER_COST, words_of
from siftwell.inference.repair.pairing import form_of, one_to_one, overlap
from siftwell.inference.scoring import Choice
from siftwell.inference.selectors import HEADINGS
from siftwell.inference.spots import Spot

_MOST_RIVALS = 60
_MOST_HEIRS = 24
_WORDING = 40  # characters that may stand around a value
_CLEAR_LEAD = 2.0
_NEAR = 8  # lines


class Succession:
    """What has become of one old spot in one new item. `values` are those that the item may be known by."""

    def __init__(self, own: Spot, values: list[Example], olds: list[Spot], news: list[Spot]) -> None:
        self.own = own
        was, now = (Counter(spot.text for spot in side) for side in (olds, news))
        self._unchanged = {text for text in was if was[text] == now[text]} - {own.text}
        near = (one for one in [*olds, *news] if len(one.text) <= len(own.text) + _WORDING)
        near = (one for one in near if (one.attr == "class") == (own.attr == "class"))
        self.holders = {own, *(one for one in near if any(value.spans(one.text) for value in values))}
        heirs = [spot for spot in self._candidates(news) if not self.is_stale(spot)]
        self.heirs = sorted(heirs, key=lambda new: -self._score(new, own))[:_MOST_HEIRS]
        rivals = self._candidates([spot for spot in olds if not spot.overlaps(own)])
        rivals.sort(key=lambda old: (old not in self.holders, abs(old.start - own.start)))
        self._rivals = rivals[:_MOST_RIVALS]
        pairs = [(new, old) for old in [own, *self._rivals] for new in self.heirs]
        self._selves = one_to_one(sorted(pairs, key=lambda pair: -self._score(*pair)))
        self.heir = next((new for new, old in self._selves.items() if old is own), None)

    def lead(self, heir: Spot) -> float:
        """From 0 to 1, how much kinship is lost by the next best way to match the two."""
        score, own, selves = self._score, self.own, self._selves
        others = (one for one in self.heirs if one.text != heir.text and not one.overlaps(heir))
        trades = [(one, selves.get(one)) for one in others]
        gains = [score(new, own) + (score(heir, old) - score(new, old) if old else 0) for new, old in trades]
        gains += [score(heir, old) for old in self._rivals if old not in selves.values()]
        return min(max(score(heir, own) - max(gains, default=0), 0) / _CLEAR_LEAD, 1)

    def has_new_price_beside(self, spot: Spot) -> bool:
        """Whether a new price with no other meaning shares its box, and so may be the sale price."""
        beside = (one for one in self.heirs if one.wrappers[-1].parent is spot.wrappers[-1].parent)
        return any(not (one in self.holders or one.label or OTHER_COST & one.words) for one in beside)

    def is_stale(self, spot: Spot) -> bool:
        """Whether it is hidden or a former value, where the old spot was not."""
        is_hidden = spot.box.is_hidden and not spot.attr and not self.own.box.is_hidden
        return is_hidden or spot.is_former > self.own.is_former or spot.is_struck > self.own.is_struck

    def _candidates(self, spots: list[Spot]) -> list[Spot]:
        """Those that hold the value most closely, and those of its form whose texts are not in both items."""
        own, form, holders = self.own, form_of(self.own.text), filter(self.holders.__contains__, spots)
        held = apart(sorted(holders, key=lambda one: abs(len(one.text) - len(own.text)))[:_MOST_RIVALS])
        fresh = (one for one in spots if one.attr == own.attr and one.text not in self._unchanged)
        small = (one for one in fresh if own.attr or one.end - one.start <= own.end - own.start)
        alike = (one for one in small if form_of(one.text) == form or (own.is_heading and one.is_heading))
        return held + [one for one in alike if not any(map(one.overlaps, held))]

    def _score(self, new: Spot, old: Spot) -> float:
        return kinship(new, old) + Choice.KINSHIP.weight("value") * ({old, new} <= self.holders)


def apart(spots: Iterable[Spot]) -> list[Spot]:
    """Those that overlap none before them."""
    found: list[Spot] = []
    for spot in spots:
        found += [spot] * (not any(map(spot.overlaps, found)))
    return found


def kinship(new: Spot, old: Spot) -> float:
    own, other = _traits(old), _traits(new)
    shared = {name: overlap(own[name], other[name]) for name in own}
    return Choice.KINSHIP.score({**shared, "form": likeness(old.text, new.text) * (old.attr == new.attr)})


@lru_cache(maxsize=8192)
def _traits(spot: Spot) -> dict[str, Set[Hashable]]:
    outline, entry = spot.outline, spot.wrappers[-1]
    around = entry.parent or entry
    near = outline.lines[max(around.start, spot.start - _NEAR) : min(around.end, spot.end + _NEAR)]
    top = spot.is_heading and next(filter(None, map(spot.item.box.element.select_one, HEADINGS)), None)
    return {
        "wording": {*words_of(spot.text)},
        "caption": {*words_of(spot.caption or "")},
        "label": {spot.header or spot.label},
        "names": {*words_of(" ".join(spot.names))},
        "tags": {*spot.tags, spot.is_heading},
        "headline": {True} if top and not spot.attr and spot.box.element.closest(top.tag) == top else set(),
        "neighbours": {(side, line.text) for side, line in enumerate([spot.before, spot.after]) if line},
        "company": {line.text for line in near},
    }
