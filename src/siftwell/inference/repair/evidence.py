"""The evidence that a route on the new pages reads what a field read on the old ones.

For it: it gives the old values, or stands under the old label or name, or is the only value of its shape.
Against it: values that are lost, marked as former ones, or that the old item had as something else.
"""

import re
from decimal import Decimal
from functools import cached_property
from statistics import median
from typing import Any

from msgspec.structs import replace

from siftwell.document import is_struck
from siftwell.inference.candidates import Candidate
from siftwell.inference.examples import Example
from siftwell.inference.looks import Look, has_digit, likeness, look_of
from siftwell.inference.names import OTHER_COST
from siftwell.inference.repair.pairing import Pairs
from siftwell.inference.repair.successors import Succession, is_headline, is_in_teaser, is_same_value, kinship
from siftwell.inference.routes import Route
from siftwell.inference.samples import Item
from siftwell.inference.scoring import Choice, Scored, mean
from siftwell.inference.spots import Spot
from siftwell.inference.trial import Probe, Trial, spread
from siftwell.recipe.field import Field
from siftwell.values import Money, Range, Rate

_MOST_TRACED = 12  # items in which the value is looked for; a candidate is then run on all
_MODELS = 4
_TELLING = 5  # characters of distinct values that do not turn up by chance
_OFTEN = 0.4  # the share of the old values that must be there for their evidence to be whole
_AKIN = 4


class FieldEvidence:
    def __init__(self, field: Field, old: Trial, new: Trial, pairs: Pairs) -> None:
        self.field = field
        self._old = old
        self.new = new
        self._probe = old.read(field)
        self.before = dict(zip(old.items, self._probe.values, strict=True))
        self.filled = [item for item, value in self.before.items() if _is_filled(value)]
        self._is_constant = self._probe.variety == 0 and len(self.filled) > 2
        self._pairs = pairs
        self._traced: dict[Item, Succession | None] = {}
        self.known = {new: old for new, old in pairs.items() if _is_filled(self.before[old])}

    @cached_property
    def successions(self) -> dict[Item, Succession]:
        traced = spread(list(self.known) or self.new.items, _MOST_TRACED)
        return {new: found for new in traced if (found := self._succession(new))}

    def _succession(self, new: Item) -> Succession | None:
        """A new item that was not seen before is held against an old one that has a value."""
        if new not in self._traced:
            old = self.known.get(new, self.filled[0])
            at = self._old.items.index(old)
            own, text = (
                _spot_read(self._old, self.field, at),
                self._old.texts(replace(self.field, many=False)).values[at],
            )
            self._traced[new] = None
            if own and text:
                value = Example("", own.text if self.field.type == "url" else text, self._old.recipe.locale)
                self._traced[new] = Succession(
                    own,
                    value,
                    self._old.spots(old),
                    self.new.spots(new),
                    may_recur=new in self.known or self._is_constant,
                )
        return self._traced[new]

    def rated(self, route: Route) -> Scored[Field]:
        field = route.value
        probe = self.new.read(field)
        values = dict(zip(self.new.items, probe.values, strict=True))
        agrees = {new for new, old in self.known.items() if is_same_value(self.before[old], values[new])}
        features: dict[str, float] = {
            "route": route.score,
            "unchanged": field is self.field,
            "lost": self.lost(probe) ** 0.5,
        }
        features["agreed"] = len(agrees) / max(len(self.known), 1)
        read = {
            new: spot
            for new in self.successions
            if _is_filled(values[new]) and (spot := _spot_read(self.new, field, self.new.items.index(new)))
        }
        if not read:
            return Choice.NEW_FIELD.rate(field, {**features, "unplaced": not agrees})
        per_item = [
            self._describe(self.successions[new], spot, new in agrees, values[new], field is self.field)
            for new, spot in read.items()
        ]
        features |= {name: mean(one[name] for one in per_item) for name in per_item[0]}
        # The words around a value tell too, and so does each further item in which a short one comes back.
        same = [(self.successions[new], spot) for new, spot in read.items() if new in agrees]
        distinct = {spot.text if spot.text == one.own.text else one.value.text for one, spot in same}
        letters = sum(map(len, distinct)) + len(same) / 2 * (len(distinct) > 1)
        differing = [new for new in self.known if new not in agrees]
        blanks = [new for new, old in self._pairs.items() if not _is_filled(self.before[old])]
        steadiness = Candidate(route, next(iter(read.values())), self.new).steadiness
        features |= {
            "telling": min(features.pop("agrees_there") / _OFTEN, 1) * min(letters / _TELLING, 1) ** 2,
            "stale": features["stale"] ** 0.5,
            "misread": not field.many
            and any(self._is_misread(new, field, values[new]) for new in differing[:_MOST_TRACED]),
            "undercut": features["undercut"] ** 0.5 * (field is not self.field),
            "borrowed": max(0, 2 * features["borrowed"] - 1),
            "fills_blanks": mean(_is_filled(values[new]) for new in blanks),
            "resized": 2 * len(agrees) < len(probe.filled)
            and self._is_resized(probe.filled, field is not self.field),
            "several": steadiness["several"] * (not self._probe.several),
            "displaced": steadiness["displaced"],
        }
        return Choice.NEW_FIELD.rate(field, features)

    def _describe(
        self, succession: Succession, spot: Spot, agrees: bool, value: Any, is_current: bool
    ) -> dict[str, float]:
        own, heir = succession.own, succession.heir
        is_heir = heir is not None and (
            heir.overlaps(spot) or (self.field.type == "url" and heir.text == spot.text)
        )
        akin = kinship(own, spot)
        # One or two values may well have changed. Where many all did, something else stands there.
        is_few = len(self.known) < 3
        label = spot.header if self.new.source.table else spot.label
        is_known = spot.item in self.known
        # A heading is often named only by the box around it.
        is_named = bool(
            akin["same_caption"] or akin["names"] >= 0.5 or (akin["heading"] and akin["outer_names"] >= 0.5)
        )
        is_priced = look_of(own.text) is Look.PRICE
        return {
            "agrees_there": agrees and is_heir,
            "not_heir": not is_heir
            and (heir is not None or agrees)
            and (is_known or not is_current or is_placed(self.field)),
            "teaser": not is_known and is_in_teaser(spot) and not is_in_teaser(own),
            "named": is_heir and is_named,
            "alone": is_heir
            and is_few
            and (not self.known or has_digit(own.text) or own.is_heading)
            and self._is_alone(succession, spot),
            "in_place": is_heir and is_few and is_priced and akin["neighbours"] == 1,
            "neighbours": is_heir and akin["neighbours"],
            "constant": is_heir
            and not is_known
            and self._is_constant
            and spot.text == own.text
            and len(own.text) >= _TELLING,
            "on_sale": is_heir and is_priced and succession.is_on_sale,
            "unlike": 0 if agrees else 1 - likeness(own.text, spot.text),
            "other_label": not agrees and label not in (None, own.header or own.label),
            "other_cost": is_priced and not agrees and bool(OTHER_COST & (spot.words - own.words)),
            "stale": succession.is_stale(spot),
            "undercut": is_priced
            and agrees
            and any(_is_lower(one, value) for one in succession.new_beside(spot)),
            "borrowed": is_known and not agrees and succession.is_borrowed(spot.text),
        }

    def _is_misread(self, new: Item, field: Field, value: Any) -> bool:
        """Whether the old value still stands in its place, and the field does not give it."""
        succession = self._succession(new)
        heir = succession and succession.heir
        if (
            not succession
            or not heir
            or heir.text != succession.own.text
            or (field.type == "text" and not field.regex and heir.text != self.before[self.known[new]])
        ):
            return False
        spot = _spot_read(self.new, field, self.new.items.index(new)) if _is_filled(value) else None
        return spot.overlaps(heir) if spot else Choice.KINSHIP.score(kinship(succession.own, heir)) > _AKIN

    def _is_alone(self, succession: Succession, spot: Spot) -> bool:
        """Any words look alike, so a text must keep its tag too."""
        own = succession.own
        if is_headline(own) and is_headline(spot):
            return True
        is_plain = look_of(own.text) is Look.WORDS and not has_digit(own.text) and not own.attr
        return succession.is_alone and (not is_plain or bool(own.tags & spot.tags - {"div", "span"}))

    def lost(self, probe: Probe) -> float:
        """The share of the items that lack a value, beyond what the field always lacked."""
        filled = {item for item, value in zip(self.new.items, probe.values, strict=True) if _is_filled(value)}
        strangers = [item for item in self.new.items if item not in self._pairs]
        usual = 1 - self._probe.fill
        allowed = len(strangers) * min(1.5 * usual, (1 + usual) / 2) + 2 * (usual > 0)
        lost = len(self.known.keys() - filled) + max(
            0, sum(item not in filled for item in strangers) - allowed
        )
        return lost / max(len(self.known) + len(strangers), 1)

    def _is_resized(self, values: list[Any], strictly: bool) -> bool:
        olds, news = _amounts(self._probe.filled), _amounts(values)
        margin = 2 if strictly and (len(olds) >= 8 or self.known) else 10
        return bool(olds and news) and not (
            min(olds[len(olds) // 4], median(olds) / margin)
            <= median(news)
            <= max(olds[len(olds) * 3 // 4], median(olds) * margin)
        )


def _spot_read(trial: Trial, field: Field, at: int) -> Spot | None:
    attr = field.attr or ("href" if field.type == "url" else None)
    spots = [trial.spot_at(trial.items[at], match, attr) for match in trial.read(field).found[at][:_MODELS]]
    shown = [spot for spot in spots if spot and (not field.regex or re.search(field.regex, spot.text))]
    # A typed field passes over what is crossed out.
    return next(
        (spot for spot in shown if field.type == "text" or not is_struck(spot.box.element)),
        shown[0] if shown else None,
    )


def is_placed(field: Field) -> bool:
    return isinstance(field.column, int) or ":nth-" in (field.css or "")


def _is_filled(value: Any) -> bool:
    return value is not None and value != []


def _amounts(values: list[Any]) -> list[Decimal]:
    ends = (end for value in values for end in (value if isinstance(value, Range) else [value]))
    plain = (end.amount if isinstance(end, Money | Rate) else end for end in ends)
    return sorted(
        Decimal(one) for one in plain if isinstance(one, int | Decimal) and not isinstance(one, bool)
    )


def _is_lower(spot: Spot, value: Any) -> bool:
    """Whether it could be the sale price of that amount."""
    amounts = _amounts([Example("", spot.text, None).value]), _amounts([value])
    is_price = OTHER_COST.isdisjoint(spot.words) and not spot.label
    return is_price and all(amounts) and amounts[1][0] * 2 / 5 <= amounts[0][0] < amounts[1][0]
