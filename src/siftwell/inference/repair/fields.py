"""Whether one field still reads what it read, and if not, which field would.

The field as it is competes with every route to the heirs of its old spots. The best must score above zero.
"""

from collections.abc import Iterator

from msgspec.structs import replace

from siftwell.base.terminal import counted, shortened
from siftwell.inference.cuts import escaped
from siftwell.inference.repair.evidence import FieldEvidence, is_placed
from siftwell.inference.repair.findings import Finding, Status
from siftwell.inference.repair.pairing import Pairs
from siftwell.inference.repair.successors import Succession
from siftwell.inference.routes import Route, routes_to, routes_to_part
from siftwell.inference.scoring import Choice, Scored, ranked
from siftwell.inference.spots import Spot
from siftwell.inference.tables import columns_in, tables_of
from siftwell.inference.trial import Trial
from siftwell.recipe.field import Field

FINDING_KEYS = ("column", "css", "xpath", "label", "attr", "regex")  # those of a field that may be mended
_MODELS = 4
_ROUTES = 6
_SHOWN = 40
_OBJECTIONS = {
    "stale": "it reads a value that is crossed out, hidden, marked as a former one or another item's",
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
        field, facts = self._field, self._facts
        if not facts.probe.filled:
            return field, Finding(where, Status.UNCHECKED, "it read no value from the old pages")
        if field.json or field.source or field.above or field.alternatives or field.fields or field.join:
            is_lost = facts.lost(field) > 0.2
            why = f"{self._evidence(field)}{'; mend it by hand' * is_lost}"
            return field, Finding(where, Status.UNSURE if is_lost else Status.SOUND, why)
        best = current = facts.rated(Route(0, field, {}))
        if current.features["agreed"] < 1 or current.features["lost"] or current.score <= 0:
            best = ranked([current, *map(facts.rated, self._routes())])[0]
        if best.score <= 0:
            return field, self._failure(where, current, best)
        if best is current:
            return field, Finding(where, Status.SOUND, self._evidence(field))
        evidence = f"{self._complaint(current)}; now {self._evidence(best.value)}"
        evidence += "; told by its label, name or form, not by its values" * (not best.features["agreed"])
        return best.value, Finding(where, Status.MENDED, evidence, _spelled(field), _spelled(best.value))

    def _routes(self) -> Iterator[Route]:
        heirs = [(one, one.heir) for one in self._facts.successions.values() if one.heir]
        heirs.sort(key=lambda pair: pair[0].holds_value(pair[1]))
        kinds = {(spot.attr, spot.box.path, spot.box.classes): (one, spot) for one, spot in heirs}
        tried = {_spelled(self._field)}
        for succession, spot in list(kinds.values())[::-1][:_MODELS]:
            for route in ranked(self._routes_to(spot, succession)):
                # `.Three` would find only the books with three stars.
                is_data = spot.attr and succession.value.text in (route.value.css or "")
                if (written := _spelled(route.value)) not in tried and not is_data:
                    tried.add(written)
                    yield route

    def _routes_to(self, spot: Spot, succession: Succession) -> Iterator[Route]:
        """They keep the field's type and checks. One that finds its text in another manner scores lower."""
        field = self._field
        plain = [*self._by_place(spot), *routes_to(spot, _ROUTES * (4 if spot.attr == "class" else 1))]
        plain += [Route(0, replace(field, attr=spot.attr), {})] * (field.column is None)
        choices = "|".join(map(escaped, sorted(field.choices or (), key=len, reverse=True)))
        regexes = dict.fromkeys([field.regex, None, rf"\b({choices})\b" if choices else None])
        routes = [one._replace(value=replace(one.value, regex=regex)) for regex in regexes for one in plain]
        for span in succession.value.spans(spot.text)[:1] if spot.text != succession.own.text else ():
            routes += routes_to_part(spot, span, _ROUTES // 2)
        for score, found, features in routes:
            mended = replace(field, **{key: getattr(found, key) for key in FINDING_KEYS})
            if field.type == "url" and field.attr is None and found.attr in ("href", "src"):
                mended = replace(mended, attr=None)
            is_new_manner = _manner(mended) != _manner(field)
            # The words beside a value may be data, unless they are a label that several items have.
            may_be_data = {"caption", "neighbour"} & features.keys() or (
                found.label and len(self._new.items) < 3
            )
            if not (may_be_data and is_new_manner and not field.label):
                yield Route(score + Choice.ROUTE.weight("new_manner") * is_new_manner, mended, features)

    def _by_place(self, spot: Spot) -> Iterator[Route]:
        """By the header or the number of its cell."""
        field, row, cell = self._field, spot.item.box, spot.box.element.closest("td,th")
        if cell is not None and cell.parent == row.element and is_placed(field) and field.column is None:
            number = 1 + row.element.select(":scope > *").index(cell)
            yield Route(0, Field(name="", css=f"td:nth-child({number})"), {})
        names = [one.column for one in self._new.source.fields if isinstance(one.column, str)]
        columns = columns_in(tables_of([row])[0], names)[0] if self._new.source.table else ()
        for number, column in enumerate(columns, 1):
            if cell in self._new.read(Field(name="", column=number)).found[self._new.items.index(spot.item)]:
                for css in dict.fromkeys([field.css, None, spot.box.tag if spot.attr else None]):
                    found = (
                        replace(column, column=one, css=css, attr=spot.attr)
                        for one in (column.column, number)
                    )
                    yield from (Route(0, one, {}) for one in found)

    def _failure(self, where: str, current: Scored[Field], best: Scored[Field]) -> Finding:
        traced, known = list(self._facts.successions.values()), self._facts.known
        example = shortened(traced[0].value.text if traced else "", _SHOWN)
        is_there = any(one.heir and one.holds_value(one.heir) for one in traced)
        if is_there:
            why = _objection(best) or f'values such as "{example}" are there, but no selector reads them all'
        elif known:
            why = f'nothing has taken the place of values such as "{example}"'
        else:
            why = f'no item that had a value is on the new pages, and nothing is plainly like "{example}"'
        status = Status.GONE if len(known) > 2 and not is_there else Status.UNSURE
        return Finding(where, status, "; ".join(dict.fromkeys([self._complaint(current), why])))

    def _complaint(self, current: Scored[Field]) -> str:
        probe, known = self._new.read(self._field), self._facts.known
        if current.features["lost"]:
            lacking = len(probe.values) - len(probe.filled)
            return f"it gave no value in {lacking:,} of {counted(len(probe.values), 'item')}"
        agreed = len(self._facts.agreeing(self._field))
        seen = f"it read the old value in {agreed:,} of {counted(len(known), 'item')}"
        return _objection(current) or (seen if known else "its values are unlike the old ones")

    def _evidence(self, field: Field) -> str:
        probe, known = self._new.read(field), self._facts.known
        text = f"it reads {len(probe.filled):,} of {counted(len(probe.values), 'item')}"
        for first in self._new.texts(replace(field, many=False)).filled[:1]:
            text += f', such as "{shortened(first, _SHOWN)}"'
        agreed = len(self._facts.agreeing(field))
        return text + f"; {agreed:,} of {len(known):,} seen before have their old value" * bool(known)


def _objection(rated: Scored[Field]) -> str | None:
    return next((why for name, why in _OBJECTIONS.items() if rated.features.get(name, 0) > 0.2), None)


def _manner(field: Field) -> list[type]:
    return [type(field.label), type(field.column), type(field.xpath)]


def _spelled(field: Field) -> str:
    """How the field finds its text, as a recipe would say it."""
    steps = [f"{key} = {value!r}" for key in FINDING_KEYS if (value := getattr(field, key)) is not None]
    return ", ".join(steps) or "the item itself"
