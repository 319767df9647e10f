"""The evidence that a route on the new pages reads what a field read on the old ones.

For it: it gives the old values, or stands under the old label or name, or is the only value of its form.
Against it: values that are lost, marked as former ones, or that the old item had as something else.
"""

from decimal import Decimal
from functools import cached_property
from itertools import islice
from statistics import median
from typing import Any

from msgspec.structs import replace

from siftwell.inference.examples import Example
from siftwell.inference.looks import Look, has_digit, look_of
from siftwell.inference.names import OTHER_COST
from siftwell.inference.repair.pairing import Pairs, path_of
from siftwell.inference.repair.successors import Succession, kinship
from siftwell.inference.routes import Route
from siftwell.inference.samples import Item
from siftwell.inference.scoring import Choice, Scored, mean
from siftwell.inference.spots import Spot
from siftwell.inference.trial import Trial, is_filled, spread
from siftwell.recipe.field import Field
from siftwell.values import Money, Range, Rate

_MOST_TRACED = 12  # items in which the value is looked for; a candidate is then run on all
_TELLING = 5  # characters of distinct values that do not turn up by chance
_OFTEN = 0.4  # the share of the old values that must be there for their evidence to be whole
_TEASER = 500  # characters


class FieldEvidence:
    def __init__(self, field: Field, old: Trial, new: Trial, pairs: Pairs) -> None:
        self._field, self._old, self._new, self._pairs = field, old, new, pairs
        self.probe = old.read(field)
        self._before = dict(zip(old.items, self.probe.values, strict=True))
        self._is_constant = self.probe.variety == 0 and len(self.probe.filled) > 2
        # Each new item whose old self had a value, with that old self.
        self.known = {new: old for new, old in pairs.items() if is_filled(self._before[old])}
        self._traced: dict[Item, Succession | None] = {}

    @cached_property
    def successions(self) -> dict[Item, Succession]:
        traced = spread(list(self.known) or self._new.items, _MOST_TRACED)
        return {new: found for new in traced if (found := self._succession(new))}

    def _succession(self, new: Item) -> Succession | None:
        """A new item that was not seen before is held against an old one that has a value."""
        if new not in self._traced:
            old = self.known.get(new) or next(
                item for item, value in self._before.items() if is_filled(value)
            )
            at, may_recur = self._old.items.index(old), new in self.known or self._is_constant
            own = self._old.spot_read(self._field, old, self.probe.found[at])
            text = self._old.texts(replace(self._field, many=False)).values[at]
            self._traced[new] = None
            if own and text:
                value = Example("", own.text if self._field.type == "url" else text, self._old.recipe.locale)
                self._traced[new] = Succession(
                    own, value, self._old.spots(old), self._new.spots(new), may_recur
                )
        return self._traced[new]

    def agreeing(self, field: Field) -> set[Item]:
        """The new items in which the field gives their old value."""
        values = zip(self._new.items, self._new.read(field).values, strict=True)
        return {
            new
            for new, value in values
            if new in self.known and _plain(value) == _plain(self._before[self.known[new]])
        }

    def rated(self, route: Route) -> Scored[Field]:
        field, is_current = route.value, route.value is self._field
        probe, agrees = self._new.read(field), self.agreeing(field)
        features = {"route": route.score, "unchanged": is_current, "lost": self.lost(field) ** 0.5}
        features["agreed"] = len(agrees) / max(len(self.known), 1)
        read = {new: spot for new in self.successions if (spot := self._spot(field, new))}
        if not read:
            return Choice.NEW_FIELD.rate(field, {**features, "not_heir": 2.5 * (not agrees)})
        per_item = [self._describe(spot, new in agrees, is_current) for new, spot in read.items()]
        features |= {name: mean(one[name] for one in per_item) for name in per_item[0]}
        # The words around a value tell too, and so does each further item in which a short one comes back.
        same = [(self.successions[new], spot) for new, spot in read.items() if new in agrees]
        distinct = {spot.text if spot.text == one.own.text else one.value.text for one, spot in same}
        letters = sum(map(len, distinct)) + len(same) / 2 * (len(distinct) > 1)
        differing = islice((new for new in self.known if new not in agrees and not field.many), _MOST_TRACED)
        features |= {
            "telling": min(features["telling"] / _OFTEN, 1) * min(letters / _TELLING, 1) ** 2,
            "stale": features["stale"] ** 0.5,
            "undercut": features["undercut"] ** 0.5,
            "borrowed": max(0, 2 * features["borrowed"] - 1),
            "misread": any(self._is_misread(field, new) for new in differing),
            "resized": 2 * len(agrees) < len(probe.filled) and self._is_resized(probe.filled, not is_current),
        }
        return Choice.NEW_FIELD.rate(field, features)

    def _spot(self, field: Field, new: Item) -> Spot | None:
        at, probe = self._new.items.index(new), self._new.read(field)
        return self._new.spot_read(field, new, probe.found[at]) if is_filled(probe.values[at]) else None

    def _describe(self, spot: Spot, agrees: bool, is_current: bool) -> dict[str, float]:
        """What one item shows."""
        succession, is_known = self.successions[spot.item], spot.item in self.known
        own, heir = succession.own, succession.heir
        is_heir = heir is not None and (
            heir.overlaps(spot) or (self._field.type == "url" and heir.text == spot.text)
        )
        is_priced = look_of(own.text) is Look.PRICE
        label = spot.header if self._new.source.table else spot.label
        is_other_cost = is_priced and bool(OTHER_COST & (spot.words - own.words))
        is_trusted = is_current and not is_known and not is_placed(self._field)
        return {
            "telling": agrees and is_heir,
            "recognised": is_heir and self._is_recognised(succession, spot),
            "not_heir": not is_heir and (heir is not None or agrees) and not is_trusted,
            "other_label": not agrees and (is_other_cost or label not in (None, own.header or own.label)),
            "stale": succession.is_stale(spot)
            or (not is_known and _is_in_teaser(spot) and not _is_in_teaser(own)),
            "undercut": is_priced and agrees and not is_current and _is_undercut(succession, spot),
            "borrowed": is_known and not agrees and succession.is_borrowed(spot),
        }

    def _is_recognised(self, succession: Succession, spot: Spot) -> bool:
        """Whether more than its value shows that the heir is the old spot."""
        own, akin = succession.own, kinship(succession.own, spot)
        is_priced = look_of(own.text) is Look.PRICE
        is_on_sale = is_priced and any(
            one.is_former and succession.holds_value(one) for one in succession.news
        )
        is_repeated = self._is_constant and spot.item not in self.known and spot.text == own.text
        if (
            akin["same_caption"]
            or akin["names"] >= 0.5
            or is_on_sale
            or (is_repeated and len(own.text) >= _TELLING)
        ):
            return True
        # One or two values may well have changed. Where many all did, something else stands there.
        may_differ = len(self.known) < 3 and (not self.known or has_digit(own.text) or own.is_heading)
        is_placed_so = akin["headline"] or akin["neighbours"] == 1 or succession.is_in_place(spot)
        return may_differ and bool(is_placed_so or succession.is_alone)

    def _is_misread(self, field: Field, new: Item) -> bool:
        """Whether the old value still stands in its place, and the field does not give it."""
        succession, spot = self._succession(new), self._spot(field, new)
        if not succession or not (heir := succession.heir) or heir.text != succession.own.text:
            return False
        if field.type == "text" and not field.regex and heir.text != self._before[self.known[new]]:
            return False
        return spot is None or spot.overlaps(heir)

    def lost(self, field: Field) -> float:
        """The share of the items that lack a value, beyond what the field always lacked."""
        values = zip(self._new.items, self._new.read(field).values, strict=True)
        blank = {item for item, value in values if not is_filled(value)}
        strangers, usual = set(self._new.items) - self._pairs.keys(), 1 - self.probe.fill
        allowed = len(strangers) * min(1.5 * usual, (1 + usual) / 2) + 2 * (usual > 0)
        lost = len(blank & self.known.keys()) + max(0, len(blank & strangers) - allowed)
        return lost / max(len(self.known) + len(strangers), 1)

    def _is_resized(self, values: list[Any], strictly: bool) -> bool:
        """Whether the usual new amount is far from the usual old one."""
        olds, news = _amounts(self.probe.filled), _amounts(values)
        if not (olds and news):
            return False
        margin = 2 if strictly and (len(olds) >= 8 or self.known) else 10
        least = min(olds[len(olds) // 4], median(olds) / margin)
        return not least <= median(news) <= max(olds[len(olds) * 3 // 4], median(olds) * margin)


def is_placed(field: Field) -> bool:
    """Whether the field is found by its position."""
    return isinstance(field.column, int) or ":nth-" in (field.css or "")


def _plain(value: Any) -> Any:
    """A site may have been saved from two hosts, so links are compared by their paths."""
    if isinstance(value, list):
        return sorted(map(_plain, value), key=str)
    return path_of(value) if isinstance(value, str) and "://" in value else value


def _amounts(values: list[Any]) -> list[Decimal]:
    ends = (end for value in values for end in (value if isinstance(value, Range) else [value]))
    plain = (end.amount if isinstance(end, Money | Rate) else end for end in ends)
    return sorted(Decimal(one) for one in plain if isinstance(one, int | Decimal))


def _is_undercut(succession: Succession, spot: Spot) -> bool:
    """Whether a new price shares a box with this one, and could be its sale price."""
    around = spot.wrappers[-1].parent
    beside = (one for one in succession.alike(succession.news) if one.wrappers[-1].parent is around)
    new = (one for one in beside if not (succession.is_stale(one) or succession.is_borrowed(one)))
    offers = _amounts(
        [Example("", one.text, None).value for one in new if not (one.label or OTHER_COST & one.words)]
    )
    return any(own * 2 / 5 <= offer < own for own in _amounts([succession.value.value]) for offer in offers)


def _is_in_teaser(spot: Spot) -> bool:
    """Whether it stands, on a page of one record, in a small block that leads to another."""
    is_one_record = len(spot.item.neighbours) < 2
    for box in islice(spot.wrappers[-1].lineage(spot.item.box), 1, 4) if is_one_record else ():
        link = box.element.select_one("a[href]" if box.tag in ("li", "aside") else ":is(h2,h3,h4) a[href]")
        if link and spot.outline.size(box) < _TEASER and not box.element.select_one("h1"):
            return True
    return False
