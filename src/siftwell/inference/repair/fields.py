"""Whether one field still reads what it read, and if not, which field would.

The field as it is competes with every route to the successors of its old spots. Each is run on the new items.
The evidence for it is that it gives the old values, or stands under the old label or name, or is the only
value of its shape. Against it: values that are lost, marked as former ones, or that the old item had as
something else.
"""

import re
from collections.abc import Iterator
from decimal import Decimal
from functools import cached_property
from statistics import median
from typing import Any

from msgspec.structs import replace

from siftwell.base.terminal import counted, shortened
from siftwell.document import is_struck
from siftwell.inference.candidates import Candidate
from siftwell.inference.cuts import escaped
from siftwell.inference.examples import Example
from siftwell.inference.looks import Look, has_digit, likeness, look_of
from siftwell.inference.names import OTHER_COST
from siftwell.inference.repair.findings import Finding, Status
from siftwell.inference.repair.pairing import Pairs
from siftwell.inference.repair.successors import Succession, is_headline, is_in_teaser, is_same_value, kinship
from siftwell.inference.routes import Route, routes_to, routes_to_part
from siftwell.inference.samples import Item
from siftwell.inference.scoring import Choice, Scored, mean, ranked
from siftwell.inference.spots import Spot
from siftwell.inference.tables import columns_in, tables_of
from siftwell.inference.trial import Probe, Trial, spread
from siftwell.recipe.field import Field
from siftwell.values import Money, Range, Rate

_MOST_TRACED = 12  # items in which the value is looked for; a candidate is then run on all
_MODELS = 4
_ROUTES = 6
_TELLING = 5  # characters of distinct values that do not turn up by chance
_OFTEN = 0.4  # the share of the old values that must be there for their evidence to be whole
_AKIN = 4
_SHOWN = 40
_FINDING_KEYS = ("column", "json", "css", "xpath", "label", "attr", "regex")
_OBJECTIONS = {
    "stale": "it reads a value that is crossed out, hidden or marked as a former one",
    "undercut": "a new, lower price stands beside the one that it reads",
    "borrowed": "it reads what the old items had as something else",
    "resized": "its amounts are of another size than the old ones",
    "other_label": "its values stand under another label",
}


class FieldRepair:
    def __init__(self, field: Field, old: Trial, new: Trial, pairs: Pairs) -> None:
        self._field = field
        self._old = old
        self._new = new
        self._probe = old.read(field)
        self._before = dict(zip(old.items, self._probe.values, strict=True))
        self._filled = [item for item, value in self._before.items() if _is_filled(value)]
        self._is_constant = self._probe.variety == 0 and len(self._filled) > 2
        self._pairs = pairs
        self._traced: dict[Item, Succession | None] = {}
        self._known = {new: old for new, old in pairs.items() if _is_filled(self._before[old])}

    def settle(self, where: str) -> tuple[Field, Finding]:
        field = self._field
        if not self._filled:
            return field, Finding(where, Status.UNCHECKED, "it read no value from the old pages")
        if field.json or field.source or field.above or field.alternatives or field.fields or field.join:
            is_lost = self._lost(self._new.read(field)) > 0.2
            why = f"{self._evidence(field)}{'; mend it by hand' * is_lost}"
            return field, Finding(where, Status.UNSURE if is_lost else Status.SOUND, why)
        current = self._rated(Route(0, field, {}))
        is_exact = current.features.get("agreed") == 1 and not current.features.get("lost")
        best = (
            current
            if is_exact and current.score > 0
            else ranked([current, *map(self._rated, self._routes())])[0]
        )
        if best.score <= 0:
            return field, self._failure(where, current, best)
        if best is current:
            return field, Finding(where, Status.SOUND, self._evidence(field))
        evidence = f"{self._complaint(current)}; now {self._evidence(best.value)}"
        evidence += "; told by its label, name or form, not by its values" * (not best.features["agreed"])
        return best.value, Finding(where, Status.MENDED, evidence, spelled(field), spelled(best.value))

    # Candidates

    @cached_property
    def _successions(self) -> dict[Item, Succession]:
        traced = spread(list(self._known) or self._new.items, _MOST_TRACED)
        return {new: found for new in traced if (found := self._succession(new))}

    def _succession(self, new: Item) -> Succession | None:
        """A new item that was not seen before is held against an old one that has a value."""
        if new not in self._traced:
            old = self._known.get(new, self._filled[0])
            at = self._old.items.index(old)
            own, text = (
                _spot_read(self._old, self._field, at),
                self._old.texts(replace(self._field, many=False)).values[at],
            )
            self._traced[new] = None
            if own and text:
                value = Example("", own.text if self._field.type == "url" else text, self._old.recipe.locale)
                self._traced[new] = Succession(
                    own,
                    value,
                    self._old.spots(old),
                    self._new.spots(new),
                    may_recur=new in self._known or self._is_constant,
                )
        return self._traced[new]

    def _routes(self) -> Iterator[Route]:
        heirs = [(one, one.heir) for one in self._successions.values() if one.heir]
        heirs.sort(key=lambda pair: pair[0].holds_value(pair[1]))
        kinds = {(spot.attr, spot.box.path, spot.box.classes): (one, spot) for one, spot in heirs}
        tried = {spelled(self._field)}
        for succession, spot in list(kinds.values())[::-1][:_MODELS]:
            for route in ranked(self._routes_to(spot, succession)):
                is_data = spot.attr and succession.value.text in (
                    route.value.css or ""
                )  # `.Three` finds only three stars
                if (written := spelled(route.value)) not in tried and not is_data:
                    tried.add(written)
                    yield route

    def _routes_to(self, spot: Spot, succession: Succession) -> Iterator[Route]:
        """They keep the field's type and checks, and its manner where they can."""
        field = self._field
        plain = [*self._by_column(spot), *routes_to(spot, _ROUTES * (4 if spot.attr == "class" else 1))]
        if field.column is None:
            plain.append(Route(0, replace(field, attr=spot.attr, regex=None), {}))
        cell = spot.wrappers[-1]
        if cell.tag == "td" and cell.parent is spot.item.box and _is_placed(field) and field.column is None:
            number = 1 + list(spot.outline.children(spot.item.box)).index(cell)
            plain.append(Route(0, Field(name="", css=f"td:nth-child({number})"), {}))
        regexes = dict.fromkeys([field.regex, None])
        if field.choices:
            regexes[rf"\b({'|'.join(map(escaped, sorted(field.choices, key=len, reverse=True)))})\b"] = None
        routes = [
            route._replace(value=replace(route.value, regex=regex)) for regex in regexes for route in plain
        ]
        for span in succession.value.spans(spot.text)[:1] if spot.text != succession.own.text else ():
            routes += routes_to_part(spot, span, _ROUTES // 2)
        for score, found, features in routes:
            keys = {key: getattr(found, key) for key in _FINDING_KEYS}
            if field.type == "url" and keys["attr"] in ("href", "src") and field.attr is None:
                keys["attr"] = None
            is_new_manner = any(
                (getattr(found, key) is None) != (getattr(field, key) is None)
                for key in ("label", "column", "xpath")
            )
            is_by_words = not {"label", "caption", "neighbour"}.isdisjoint(features)
            if (
                is_by_words
                and is_new_manner
                and not field.label
                and ("label" not in features or len(self._new.items) < 3)
            ):
                continue  # those words may be data
            yield Route(
                score + Choice.ROUTE.weight("new_manner") * is_new_manner, replace(field, **keys), features
            )

    def _by_column(self, spot: Spot) -> Iterator[Route]:
        at, cell = self._new.items.index(spot.item), spot.box.element.closest("td,th")
        names = [one.column for one in self._new.source.fields if isinstance(one.column, str)]
        columns = columns_in(tables_of([spot.item.box])[0], names) if self._new.source.table else ()
        for number, column in enumerate(columns, 1):
            for name in (
                dict.fromkeys([column.column, number])
                if cell in self._new.read(Field(name="", column=number)).found[at]
                else ()
            ):
                score = Choice.ROUTE.weight("new_manner") * (
                    isinstance(name, int) != isinstance(self._field.column, int)
                )
                for css in dict.fromkeys([self._field.css, None, spot.box.tag if spot.attr else None]):
                    yield Route(score, Field(name="", column=name, css=css, attr=spot.attr), {})

    # Evidence

    def _rated(self, route: Route) -> Scored[Field]:
        field = route.value
        probe = self._new.read(field)
        values = dict(zip(self._new.items, probe.values, strict=True))
        agrees = {new for new, old in self._known.items() if is_same_value(self._before[old], values[new])}
        features: dict[str, float] = {
            "route": route.score,
            "unchanged": field is self._field,
            "lost": self._lost(probe) ** 0.5,
        }
        features["agreed"] = len(agrees) / max(len(self._known), 1)
        read = {
            new: spot
            for new in self._successions
            if _is_filled(values[new]) and (spot := _spot_read(self._new, field, self._new.items.index(new)))
        }
        if not read:
            return Choice.NEW_FIELD.rate(field, {**features, "unplaced": not agrees})
        per_item = [
            self._describe(self._successions[new], spot, new in agrees, values[new], field is self._field)
            for new, spot in read.items()
        ]
        features |= {name: mean(one[name] for one in per_item) for name in per_item[0]}
        # The words around a value tell too, and so does each further item in which a short one comes back.
        same = [(self._successions[new], spot) for new, spot in read.items() if new in agrees]
        distinct = {spot.text if spot.text == one.own.text else one.value.text for one, spot in same}
        letters = sum(map(len, distinct)) + len(same) / 2 * (len(distinct) > 1)
        differing = [new for new in self._known if new not in agrees]
        blanks = [new for new, old in self._pairs.items() if not _is_filled(self._before[old])]
        steadiness = Candidate(route, next(iter(read.values())), self._new).steadiness
        features |= {
            "telling": min(features.pop("agrees_there") / _OFTEN, 1) * min(letters / _TELLING, 1) ** 2,
            "stale": features["stale"] ** 0.5,
            "misread": not field.many
            and any(self._is_misread(new, field, values[new]) for new in differing[:_MOST_TRACED]),
            "undercut": features["undercut"] ** 0.5 * (field is not self._field),
            "borrowed": max(0, 2 * features["borrowed"] - 1),
            "fills_blanks": mean(_is_filled(values[new]) for new in blanks),
            "resized": 2 * len(agrees) < len(probe.filled)
            and self._is_resized(probe.filled, field is not self._field),
            "several": steadiness["several"] * (not self._probe.several),
            "displaced": steadiness["displaced"],
        }
        return Choice.NEW_FIELD.rate(field, features)

    def _describe(
        self, succession: Succession, spot: Spot, agrees: bool, value: Any, is_current: bool
    ) -> dict[str, float]:
        own, heir = succession.own, succession.heir
        is_heir = heir is not None and (
            heir.overlaps(spot) or (self._field.type == "url" and heir.text == spot.text)
        )
        akin = kinship(own, spot)
        # One or two values may well have changed. Where many all did, something else stands there.
        is_few = len(self._known) < 3
        label = spot.header if self._new.source.table else spot.label
        is_known = spot.item in self._known
        is_priced = look_of(own.text) is Look.PRICE
        return {
            "agrees_there": agrees and is_heir,
            "not_heir": not is_heir
            and (heir is not None or agrees)
            and (is_known or not is_current or _is_placed(self._field)),
            "teaser": not is_known and is_in_teaser(spot) and not is_in_teaser(own),
            "named": is_heir and bool(akin["same_caption"] or akin["names"] >= 0.5),
            "alone": is_heir
            and is_few
            and (not self._known or has_digit(own.text) or own.is_heading)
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
            or (field.type == "text" and not field.regex and heir.text != self._before[self._known[new]])
        ):
            return False
        spot = _spot_read(self._new, field, self._new.items.index(new)) if _is_filled(value) else None
        return spot.overlaps(heir) if spot else Choice.KINSHIP.score(kinship(succession.own, heir)) > _AKIN

    def _is_alone(self, succession: Succession, spot: Spot) -> bool:
        """Any words look alike, so a text must keep its tag too."""
        own = succession.own
        if is_headline(own) and is_headline(spot):
            return True
        is_plain = look_of(own.text) is Look.WORDS and not has_digit(own.text) and not own.attr
        return succession.is_alone and (not is_plain or bool(own.tags & spot.tags - {"div", "span"}))

    def _lost(self, probe: Probe) -> float:
        """The share of the items that lack a value, beyond what the field always lacked."""
        filled = {
            item for item, value in zip(self._new.items, probe.values, strict=True) if _is_filled(value)
        }
        strangers = [item for item in self._new.items if item not in self._pairs]
        usual = 1 - self._probe.fill
        allowed = len(strangers) * min(1.5 * usual, (1 + usual) / 2) + 2 * (usual > 0)
        lost = len(self._known.keys() - filled) + max(
            0, sum(item not in filled for item in strangers) - allowed
        )
        return lost / max(len(self._known) + len(strangers), 1)

    def _is_resized(self, values: list[Any], strictly: bool) -> bool:
        olds, news = _amounts(self._probe.filled), _amounts(values)
        margin = 2 if strictly and (len(olds) >= 8 or self._known) else 10
        return bool(olds and news) and not (
            min(olds[len(olds) // 4], median(olds) / margin)
            <= median(news)
            <= max(olds[len(olds) * 3 // 4], median(olds) * margin)
        )

    # Words

    def _failure(self, where: str, current: Scored[Field], best: Scored[Field]) -> Finding:
        example = shortened(str(next((one.value.text for one in self._successions.values()), "")), _SHOWN)
        is_there = any(one.heir and one.holds_value(one.heir) for one in self._successions.values())
        if is_there:
            why = (
                self._objection(best)
                or f'values such as "{example}" are there, but no selector reads them in every item'
            )
        elif self._known:
            why = f'nothing has taken the place of values such as "{example}"'
        else:
            why = f'no item that had a value is on the new pages, and nothing is plainly like "{example}"'
        status = Status.GONE if len(self._known) > 2 and not is_there else Status.UNSURE
        return Finding(where, status, "; ".join(dict.fromkeys([self._complaint(current), why])))

    @staticmethod
    def _objection(rated: Scored[Field]) -> str | None:
        return next((why for name, why in _OBJECTIONS.items() if rated.features.get(name, 0) > 0.2), None)

    def _complaint(self, current: Scored[Field]) -> str:
        probe = self._new.read(self._field)
        if current.features["lost"]:
            lacking = len(probe.values) - len(probe.filled)
            return f"it gave no value in {lacking:,} of {counted(len(probe.values), 'item')}"
        agreed = round(current.features["agreed"] * len(self._known))
        seen = f"it read the old value in {agreed:,} of {counted(len(self._known), 'item')}"
        return self._objection(current) or (seen if self._known else "its values are unlike the old ones")

    def _evidence(self, field: Field) -> str:
        probe = self._new.read(field)
        values = dict(zip(self._new.items, probe.values, strict=True))
        text = f"it reads {len(probe.filled):,} of {counted(len(probe.values), 'item')}"
        for first in self._new.texts(replace(field, many=False)).filled[:1]:
            text += f', such as "{shortened(first, _SHOWN)}"'
        agreed = sum(is_same_value(self._before[old], values[new]) for new, old in self._known.items())
        return text + f"; {agreed:,} of {len(self._known):,} seen before have their old value" * bool(
            self._known
        )


def spelled(field: Field) -> str:
    """How the field finds its text, as a recipe would say it."""
    steps = [f"{key} = {value!r}" for key in _FINDING_KEYS if (value := getattr(field, key)) is not None]
    return ", ".join(steps) or "the item itself"


def _spot_read(trial: Trial, field: Field, at: int) -> Spot | None:
    attr = field.attr or ("href" if field.type == "url" else None)
    spots = [trial.spot_at(trial.items[at], match, attr) for match in trial.read(field).found[at][:_MODELS]]
    shown = [spot for spot in spots if spot and (not field.regex or re.search(field.regex, spot.text))]
    # A typed field passes over what is crossed out.
    return next(
        (spot for spot in shown if field.type == "text" or not is_struck(spot.box.element)),
        shown[0] if shown else None,
    )


def _is_placed(field: Field) -> bool:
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
