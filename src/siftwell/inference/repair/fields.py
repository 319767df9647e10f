"""Whether one field still reads what it read, and if not, which field would.

As `suggest` learns a field from examples, so it is learnt here from the old values. The field as it is
competes with every route to their heirs. For a route speak the old values that it gives back, and the kinship
of the spots that it reads. Against it speaks each of the objections below. The best must score above zero.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from decimal import Decimal
from itertools import chain, cycle, product
from typing import Any

from msgspec.structs import replace

from siftwell.base.terminal import counted, shortened
from siftwell.inference.examples import Example
from siftwell.inference.looks import Look, likeness, look_of
from siftwell.inference.names import OTHER_COST
from siftwell.inference.repair.findings import Edit, Finding, KeyPath, Status, keys_of, settled
from siftwell.inference.repair.heirs import Succession, apart, kinship
from siftwell.inference.repair.pairing import Pairs, overlap, path_of
from siftwell.inference.routes import Route, escaped, routes_to, routes_to_part
from siftwell.inference.samples import Item
from siftwell.inference.scoring import Choice, Features, Scored, mean, ranked
from siftwell.inference.spots import Spot
from siftwell.inference.trial import Trial, is_filled, spread
from siftwell.recipe.field import Field

_FINDING_KEYS = ("column", "css", "xpath", "label", "attr", "read", "regex")  # those that may be mended
_OTHER_KEYS = ("json", "source", "above", "alternatives", "fields", "join")  # with these it is only checked
_TEASER = ":is(aside,li):has(a[href]), :has(> :is(h2,h3,h4) a[href])"
_TEASER_SIZE = 500  # characters
_TRACED = 12  # items in which the heir is sought; a candidate is run on all
_MODELS = 4  # heirs to which routes are made
_ROUTES, _MANY_ROUTES = 6, 40  # many, where the best ones fail, or one by position is wanted
_FEW = 3  # items
_CLOSE_KIN = 5  # more kinship tells no more
_TELLING = 5  # characters; a shorter value may turn up by chance
_SHOWN = 40  # characters
_OBJECTIONS = {
    "lost": "lacks values",
    "stale": "reads values that are crossed out, hidden, undercut, marked as former ones or another item's",
    "not_heir": "reads what the old items had as something else",
    "other_label": "reads values that stand under another label",
    "resized": "reads amounts of another size than the old ones",
    "misread": "gives other values where the old ones are still there",
    "unlike": "reads texts of another form than the old ones",
    "changed": "gives other values than the old ones",
    "twin": "reads one of several values that cannot be told apart",
}


class _Values:
    """What a field gives, by item. Items that have no value are left out."""

    def __init__(self, field: Field, trial: Trial) -> None:
        self.field, self.trial, probe = field, trial, trial.read(field)
        rows = zip(trial.items, probe.values, trial.texts(replace(field, many=False)).values, strict=True)
        filled = [row for row in rows if is_filled(row[1])]
        self.values = {item: _comparable(value) for item, value, _ in filled}
        self.texts: dict[Item, str] = {item: str(text or value) for item, value, text in filled}
        self._found = dict(zip(trial.items, probe.found, strict=True))

    def spot(self, item: Item) -> Spot | None:
        return self.trial.spot_read(self.field, item, self._found[item]) if item in self.values else None

    def __str__(self) -> str:
        first = "".join(f', such as "{shortened(text, _SHOWN)}"' for text in [*self.texts.values()][:1])
        return f"{len(self.values)} of {counted(len(self.trial.items), 'item')}{first}"


class FieldRepair:
    def __init__(self, field: Field, old: Trial, new: Trial, pairs: Pairs, has_spots: bool) -> None:
        """Without spots, as in JSON, the field is only checked."""
        self._field, self._old, self._new = field, _Values(field, old), new
        self._known = {new: old for new, old in pairs.items() if old in self._old.values}
        self._pairs, self._strangers = pairs, set(new.items) - pairs.keys()
        is_plain = has_spots and not any(keys_of(field, *_OTHER_KEYS).values())
        self._traced = dict(self._successions() if is_plain else ())

    def finding(self, path: KeyPath) -> Finding:
        if not self._old.values:
            return Finding(path, Status.UNCHECKED, "it read no value from the old pages")
        best = current = self._rated(Route(0, self._field, {}))
        if current.score <= 0 or current.features["lost"] or current.features["agreed"] < 1:
            for count in (_MANY_ROUTES,) if _is_placed(self._field) else (_ROUTES, _MANY_ROUTES):
                if (best := ranked([current, *map(self._rated, self._routes(count))])[0]).score > 0:
                    break
        why = f"it read {self._old}, and now {_objection(current)}"
        if best.score > 0:
            seen = f"{len(self._agreeing(best.value))} of {len(self._known)} seen before have their old value"
            evidence = f"reads {best.value}; {seen if self._known else 'none was seen before'}"
            edit = Edit(path, *(keys_of(one.value.field, *_FINDING_KEYS) for one in (current, best)))
            return settled(path, f"it {evidence}" if best is current else f"{why}; this {evidence}", edit)
        if self._traced and not any(one.heir for one in self._traced.values()):
            return Finding(path, Status.GONE, f"{why}; nothing has taken their place")
        other = "mend it by hand" if best is current else f"the best other selector {_objection(best)}"
        return Finding(path, Status.UNSURE, f"{why}; {other}")

    def _successions(self) -> Iterator[tuple[Item, Succession]]:
        """New items that were not seen before are held against old ones, and may repeat a common value."""
        texts, trial = self._old.texts, self._old.trial
        common = [text for text, count in Counter(texts.values()).most_common(_TRACED) if count > 1]
        for new, old in spread([*(self._known.items() or zip(self._new.items, cycle(texts)))], _TRACED):
            if own := self._old.spot(old):
                text = own.text if self._field.type == "url" else texts[old]
                values = list(map(self._example, [text] if self._known else common))
                yield new, Succession(own, values, trial.spots(old), self._new.spots(new))

    def _example(self, text: str) -> Example:
        return Example("", text, self._new.recipe.locale)

    def _routes(self, count: int) -> Iterator[Route]:
        """They keep the field's type and checks. Heirs that hold their old value are the first models."""
        field, tried, old = self._field, set[str](), self._old.trial
        by_class = (one for one in old.source.fields if one.attr == "class")
        classes = {str(text) for one in by_class for text in one.choices or old.texts(one).filled}
        heirs = (one.heir for one in sorted(self._traced.values(), key=lambda one: one.heir in one.holders))
        kinds = {(spot.attr, spot.box.path, spot.box.classes): spot for spot in heirs if spot}
        for route in chain(*(self._routes_to(spot, count) for spot in [*kinds.values()][-_MODELS:])):
            found = replace(field, **{key: getattr(route.value, key) for key in _FINDING_KEYS})
            if found.read == "text" and field.read != "own":  # the recipe's wish for lines or HTML stays
                found = replace(found, read=field.read)
            if field.type == "url" and field.attr is None and found.attr in ("href", "src"):
                found = replace(found, attr=None)
            # `.Three` finds only three stars, and the words beside one or two values may be data too.
            is_data = any(f".{text}" in str(found.css) for text in classes)
            is_worded = (found.label or "()=" in str(found.xpath)) and not field.label
            if repr(found) not in tried and not is_data and not (is_worded and len(self._new.items) < _FEW):
                tried.add(repr(found))
                yield route._replace(value=found)

    def _routes_to(self, spot: Spot, count: int) -> Iterator[Route]:
        """To the spot or its column, each with and without a regex, and to the old value within it."""
        field, own = self._field, self._traced[spot.item].own
        routes = routes_to(spot, count)
        cell, at = spot.box.element.closest("td,th"), self._new.items.index(spot.item)
        for number, one in enumerate(self._new.source.fields if self._new.source.table else (), 1):
            if cell in self._new.read(Field(name="", column=number)).found[at]:
                for key, css in product((one.column, number), (field.css, None, spot.attr and spot.box.tag)):
                    routes.append(Route(0, Field(name="", column=key, css=css, attr=spot.attr), {}))
        choices = [rf"\b({'|'.join(map(escaped, field.choices))})\b"] if field.choices else []
        for regex, route in product([field.regex, None, *choices], routes):
            yield route._replace(value=replace(route.value, regex=regex))
        if spot.text != own.text and (spans := self._example(self._old.texts[own.item]).spans(spot.text)):
            yield from routes_to_part(spot, spans[0], _ROUTES // 2)

    def _rated(self, route: Route) -> Scored[_Values]:
        column, known = _Values(route.value, self._new), self._known
        agreeing, read = self._agreeing(column), list(filter(None, map(column.spot, self._traced)))
        seen = [self._described(column, spot, spot.item in agreeing) for spot in read]
        features = defaultdict(float, {name: mean(one[name] for one in seen) for name in chain(*seen[:1])})
        features |= {
            "route": route.score,
            "unchanged": column.field is self._field,
            "new_manner": _manner(column.field) != _manner(self._field),
            "agreed": len(agreeing) / max(len(known), 1),
            "kinship": features["kinship"] if self._traced else 1,
            "changed": (features["changed"] * min(len(known) / _FEW, 1)) ** 2,
            "resized": min(abs(features["resized"]), 1) ** 2,
            "stale": math.sqrt(features["stale"]),
            "lost": math.sqrt(self._lost(column)),
            "misread": any(self._is_misread(column, new) for new in self._pairs if self._traced),
        }
        return Choice.NEW_FIELD.rate(column, features)

    def _described(self, column: _Values, spot: Spot, agrees: bool) -> Features:
        """What one item shows. With no old item to go by, a selector that names its value is trusted."""
        one, field = self._traced[spot.item], column.field
        own, heir, is_current = one.own, one.heir, field is self._field
        is_heir = heir and (heir.overlaps(spot) or field.type == "url")
        heir = heir if heir and is_heir and (heir.text == spot.text or agrees or field.regex) else None
        is_trusted = is_current and not self._known and not _is_placed(field)
        label = spot.header if self._new.source.table else spot.label
        is_priced = look_of(own.text) is Look.PRICE
        is_other_cost = is_priced and bool(OTHER_COST & (spot.words - own.words))
        is_on_sale = is_priced and any(other.is_former > own.is_former for other in one.holders)
        is_undercut = is_priced and agrees and not is_current and one.has_new_price_beside(spot)
        is_foreign = not agrees and _is_in_teaser(spot) and not _is_in_teaser(own)
        is_namesake = 2 * overlap(*({*x.names, x.header or x.label} - {None} for x in (own, spot))) >= 1
        texts = self._old.texts[own.item], column.texts[spot.item]
        was, now = (self._example(text).value for text in texts)
        return {
            "kinship": min(kinship(heir, own) / _CLOSE_KIN, 1) if heir else 0,
            "not_heir": not (heir or is_trusted),
            "twin": 1 - one.lead(heir) if heir and not (agrees or is_trusted) else 0,
            "changed": not (agrees or is_on_sale or is_namesake),
            "unlike": 0 if agrees else 1 - likeness(*texts),
            "resized": math.log10(now / was) if type(was) is type(now) is Decimal and was * now > 0 else 0,
            "other_label": not agrees and (is_other_cost or label not in (None, own.header or own.label)),
            "stale": one.is_stale(spot) or is_undercut or is_foreign,
        }

    def _lost(self, column: _Values) -> float:
        """The share of the values that it lacks. Of items not seen before, more may lack one than did."""
        expected = int(len(self._strangers) * self._old.trial.read(self._field).fill ** 2)
        lacking = max(expected - len(self._strangers & column.values.keys()), 0)
        lacking += sum(new not in column.values for new in self._known)
        return lacking / max(expected + len(self._known), 1)

    def _is_misread(self, column: _Values, new: Item) -> bool:
        """Whether the value differs, though the item says the same or shows the old one as often."""
        old, field = self._pairs[new], self._field
        own, text = self._old.spot(old), self._old.texts.get(old, "")
        if column.values.get(new) == self._old.values.get(old) or (
            text == column.texts.get(new) and not field.many
        ):
            return False
        if _lines(old) == _lines(new) and field.read == "text" and not field.attr and field.type != "url":
            return True
        if not own or len(own.text) < _TELLING or text not in own.text or field.many:
            return False
        was, now = (
            len(apart(spot for spot in spots if spot.text == own.text and spot.is_former == own.is_former))
            for spots in (self._old.trial.spots(old), self._new.spots(new))
        )
        return now >= was > 0

    def _agreeing(self, column: _Values) -> set[Item]:
        """The new items in which it gives their old value."""
        return {new for new, old in self._known.items() if column.values.get(new) == self._old.values[old]}


def _comparable(value: Any) -> Any:
    if isinstance(value, list):
        return sorted(map(_comparable, value), key=str)
    return path_of(value) if isinstance(value, str) and "://" in value else value


def _lines(item: Item) -> list[str]:
    return sorted(line.text for line in item.sample.outline.lines[item.box.start : item.box.end])


def _objection(rated: Scored[_Values]) -> str:
    """What cost it the most."""
    cost, name = min((Choice.NEW_FIELD.weight(one) * rated.features.get(one, 0), one) for one in _OBJECTIONS)
    return _OBJECTIONS[name] if cost else "has too little in common with the old one"


def _is_in_teaser(spot: Spot) -> bool:
    """Whether it stands, on a page of one record, in a small block that leads to another."""
    block = spot.box.element.closest(_TEASER) if len(spot.item.neighbours) < 2 else None
    return block is not None and len(block.text) < _TEASER_SIZE


def _is_placed(field: Field) -> bool:
    return isinstance(field.column, int) or ":nth-" in str(field.css)


def _manner(field: Field) -> tuple[object, ...]:
    """How it finds its text. Whoever chose a label or a cell's number knew more pages than a repair sees."""
    return type(field.label), type(field.column), type(field.xpath), "td:nth-" in str(field.css)
