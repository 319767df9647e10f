"""Whether one field still reads what it read, and if not, which field would.

The field as it is competes with every route to the successors of its old spots. The best one must score above
zero.
"""

from collections.abc import Iterator

from msgspec.structs import replace

from siftwell.base.terminal import counted, shortened
from siftwell.inference.cuts import escaped
from siftwell.inference.repair.evidence import FieldEvidence, is_placed
from siftwell.inference.repair.findings import Finding, Status
from siftwell.inference.repair.pairing import Pairs
from siftwell.inference.repair.successors import Succession, is_same_value
from siftwell.inference.routes import Route, routes_to, routes_to_part
from siftwell.inference.scoring import Choice, Scored, ranked
from siftwell.inference.spots import Spot
from siftwell.inference.tables import columns_in, tables_of
from siftwell.inference.trial import Trial
from siftwell.recipe.field import Field

_MODELS = 4
_ROUTES = 6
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
        self._new = new
        self._facts = FieldEvidence(field, old, new, pairs)

    def settle(self, where: str) -> tuple[Field, Finding]:
        field = self._field
        if not self._facts.filled:
            return field, Finding(where, Status.UNCHECKED, "it read no value from the old pages")
        if field.json or field.source or field.above or field.alternatives or field.fields or field.join:
            is_lost = self._facts.lost(self._new.read(field)) > 0.2
            why = f"{self._evidence(field)}{'; mend it by hand' * is_lost}"
            return field, Finding(where, Status.UNSURE if is_lost else Status.SOUND, why)
        current = self._facts.rated(Route(0, field, {}))
        is_exact = current.features.get("agreed") == 1 and not current.features.get("lost")
        best = (
            current
            if is_exact and current.score > 0
            else ranked([current, *map(self._facts.rated, self._routes())])[0]
        )
        if best.score <= 0:
            return field, self._failure(where, current, best)
        if best is current:
            return field, Finding(where, Status.SOUND, self._evidence(field))
        evidence = f"{self._complaint(current)}; now {self._evidence(best.value)}"
        evidence += "; told by its label, name or form, not by its values" * (not best.features["agreed"])
        return best.value, Finding(where, Status.MENDED, evidence, spelled(field), spelled(best.value))

    def _routes(self) -> Iterator[Route]:
        heirs = [(one, one.heir) for one in self._facts.successions.values() if one.heir]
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
        if cell.tag == "td" and cell.parent is spot.item.box and is_placed(field) and field.column is None:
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

    def _failure(self, where: str, current: Scored[Field], best: Scored[Field]) -> Finding:
        example = shortened(
            str(next((one.value.text for one in self._facts.successions.values()), "")), _SHOWN
        )
        is_there = any(one.heir and one.holds_value(one.heir) for one in self._facts.successions.values())
        if is_there:
            why = (
                self._objection(best)
                or f'values such as "{example}" are there, but no selector reads them in every item'
            )
        elif self._facts.known:
            why = f'nothing has taken the place of values such as "{example}"'
        else:
            why = f'no item that had a value is on the new pages, and nothing is plainly like "{example}"'
        status = Status.GONE if len(self._facts.known) > 2 and not is_there else Status.UNSURE
        return Finding(where, status, "; ".join(dict.fromkeys([self._complaint(current), why])))

    @staticmethod
    def _objection(rated: Scored[Field]) -> str | None:
        return next((why for name, why in _OBJECTIONS.items() if rated.features.get(name, 0) > 0.2), None)

    def _complaint(self, current: Scored[Field]) -> str:
        probe = self._new.read(self._field)
        if current.features["lost"]:
            lacking = len(probe.values) - len(probe.filled)
            return f"it gave no value in {lacking:,} of {counted(len(probe.values), 'item')}"
        agreed = round(current.features["agreed"] * len(self._facts.known))
        seen = f"it read the old value in {agreed:,} of {counted(len(self._facts.known), 'item')}"
        return self._objection(current) or (
            seen if self._facts.known else "its values are unlike the old ones"
        )

    def _evidence(self, field: Field) -> str:
        probe = self._new.read(field)
        values = dict(zip(self._new.items, probe.values, strict=True))
        text = f"it reads {len(probe.filled):,} of {counted(len(probe.values), 'item')}"
        for first in self._new.texts(replace(field, many=False)).filled[:1]:
            text += f', such as "{shortened(first, _SHOWN)}"'
        agreed = sum(
            is_same_value(self._facts.before[old], values[new]) for new, old in self._facts.known.items()
        )
        return text + f"; {agreed:,} of {len(self._facts.known):,} seen before have their old value" * bool(
            self._facts.known
        )


def spelled(field: Field) -> str:
    """How the field finds its text, as a recipe would say it."""
    steps = [f"{key} = {value!r}" for key in _FINDING_KEYS if (value := getattr(field, key)) is not None]
    return ", ".join(steps) or "the item itself"
