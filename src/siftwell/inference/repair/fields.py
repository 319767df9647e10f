"""Whether one field still reads what it read, and if not, which field would."""

import math
from collections import Counter
from functools import cached_property
from typing import NamedTuple

from msgspec.structs import replace

from siftwell.base.terminal import counted
from siftwell.document import tidy
from siftwell.extraction.fields import cut
from siftwell.inference.repair.content import has_words, shape_of
from siftwell.inference.repair.findings import Finding, Status
from siftwell.inference.repair.items import Cell, Item, ReadColumn
from siftwell.inference.repair.spellings import Costed, findings_for, regexes_for, spelled
from siftwell.inference.repair.witness import Places, Sought, Witness, is_same_value
from siftwell.recipe.field import Field
from siftwell.recipe.recipe import Recipe

Pairs = dict[Item, Item]  # each new item's old self

_MOST_TRACED = 30  # items in which the value is looked for; a candidate is then run on all
_MOST_TRACED_PAGES = 10
_EXAMPLES = 4
_MOST_CANDIDATES = 60
_FEW = 5
_SHOWN = 40  # characters of a value


class Score(NamedTuple):
    """One candidate, run on the new items."""

    field: Field
    cost: float
    cells: dict[Item, Cell]
    hits: int  # targets that it reads
    kept: int  # targets whose value it reads, there or at a place that repeats it
    agreed: int  # paired items where it reads the old value
    lost: int  # items where it reads nothing or fails, beyond what the field always did
    fault: str | None  # why it cannot be the field


class FieldRepair:
    def __init__(
        self, field: Field, recipe: Recipe, old: ReadColumn, new: ReadColumn, pairs: Pairs, places: Places
    ):
        self._field = field
        self._new = new
        self._pairs = pairs
        self._before = old.read(field)
        self._witness = Witness(field, recipe, self._before, places)
        self._known = {new: old for new, old in pairs.items() if self._before[old].is_filled}
        self._filled = [item for item, cell in self._before.items() if cell.is_filled]
        self._targets: dict[Item, Sought] = {}
        self._by_value = True
        self._objection: str | None = None  # to the candidate that came nearest

    def settle(self, where: str) -> tuple[Field, Finding]:
        field = self._field
        if not self._filled:
            return field, Finding(where, Status.UNCHECKED, "it read no value from the old pages")
        current = self._score(field, 0)
        if self._known and current.agreed == len(self._known) and not current.lost and not current.fault:
            return field, Finding(where, Status.SOUND, self._evidence(current))
        if field.json is not None or field.source is not None:
            if current.lost * 5 > len(current.cells):
                return field, Finding(where, Status.UNSURE, f"{self._complaint(current)}; mend it by hand")
            return field, Finding(where, Status.SOUND, self._evidence(current))
        self._find_targets()
        current = self._score(field, 0)
        if self._is_right(current, leeway=0) and not current.lost:
            return field, Finding(where, Status.SOUND, self._evidence(current))
        best = self._best()
        if self._still_serves(current, best):
            return field, Finding(where, Status.SOUND, self._evidence(current))
        if best is None:
            return field, self._failure(where, current)
        if doubt := self._doubt(current, best):
            return field, Finding(where, Status.UNSURE, doubt)
        evidence = f"{self._complaint(current)}; now {self._evidence(best)}"
        return best.field, Finding(where, Status.MENDED, evidence, spelled(field), spelled(best.field))

    # Where the values stand now

    def _find_targets(self) -> None:
        traced = self._spread(list(self._known))
        found = {new: self._witness.target_by_value(self._known[new], new) for new in traced}
        self._targets = {new: target for new, target in found.items() if target}
        needed = len(traced) * (0.3 if self._is_telling() else 0.5)
        if self._targets and len(self._targets) >= needed and not self._is_chance():
            return
        # Many items that all lost their value are no case for guessing.
        self._by_value = False
        may_guess = not self._known
        traced = traced or self._spread(list(self._new.items))
        roles = {
            new: self._target_by_price(new)
            or self._witness.target_by_role(self._known.get(new, self._filled[0]), new, may_guess=may_guess)
            for new in traced[:_MOST_TRACED_PAGES]
        }
        self._targets = {new: target for new, target in roles.items() if target}
        if len(self._targets) < 0.6 * len(roles) * len(self._filled) / len(self._before):
            self._targets = {}

    def _target_by_price(self, new: Item) -> Sought | None:
        if self._field.type != "money" or self._field.many or new not in self._known:
            return None
        target = self._witness.target_on_sale(self._known[new], new)
        # One or two prices may well have changed; where many all did, something else stands there.
        return target or (
            self._witness.target_in_place(self._known[new], new) if len(self._known) < 3 else None
        )

    def _spread(self, items: list[Item]) -> list[Item]:
        if self._field.scope == "page":
            items = list({item.side: item for item in items}.values())
        is_large = self._field.scope == "page" or any(len(item.phrases) > 100 for item in items[:1])
        most = _MOST_TRACED_PAGES if is_large else _MOST_TRACED
        return items[:: max(1, math.ceil(len(items) / most))]

    def _is_telling(self) -> bool:
        """Whether the values are long and varied enough not to turn up by chance."""
        pieces = [target.piece for target in self._targets.values()]
        is_varied = len(set(pieces)) == len(pieces)
        return all(len(piece) >= 5 and (is_varied or piece[:3].isalpha()) for piece in pieces)

    def _is_chance(self) -> bool:
        """One or two values may be another item's, and a "3" any number, unless they stand as they did."""
        strayed = [own.is_in_teaser < place.is_in_teaser for own, place, _ in self._targets.values()]
        if len(strayed) < 3 and all(strayed):
            return True
        if sum(len(piece) for piece in {target.piece for target in self._targets.values()}) >= 4:
            return False
        if len({target.piece for target in self._targets.values()}) > 2:
            return False
        return not all(
            own.kinship(place) >= 8 or (own.text == place.text and len(own.text) > 3) or own.attr == "class"
            for own, place, _ in self._targets.values()
        )

    # Candidates

    def _best(self) -> Score | None:
        scores = [self._score(field, cost) for cost, field in self._candidates()]
        right = [score for score in scores if self._is_right(score, leeway=len(self._targets) // 8)]
        if not right:
            self._objection = max(scores, key=lambda score: score.hits).fault if scores else None
            return None
        least = min(score.lost for score in right)
        if least > len(self._new.items) // 10:
            return None
        right = [score for score in right if score.lost == least]
        return min(right, key=self._rank)

    def _rank(self, score: Score) -> tuple[int, int, int, bool, float]:
        # The first of several values is right by luck, unless the recipe always took the first.
        is_crowded = _has_several(score.cells) and not _has_several(self._before)
        return -score.hits, -score.agreed, self._distance(score), is_crowded, score.cost

    def _distance(self, score: Score) -> int:
        """How far its texts are from the old ones in length. A wrapper takes in more on some items."""
        pairs = [(score.cells[new], self._before[old]) for new, old in self._pairs.items()]
        if self._field.type != "text":
            return sum(now.is_filled != was.is_filled for now, was in pairs)
        return sum(abs(len(str(now.value or "")) - len(str(was.value or ""))) // 4 for now, was in pairs)

    def _candidates(self) -> list[Costed]:
        targets = list(self._targets.values())
        kinds = {(t.place.attr, t.place.element.tag, t.place.element.attr("class")): t for t in targets}
        examples = [*targets[:1], *targets[-1:], *kinds.values()][:_EXAMPLES]
        costs: dict[str, Costed] = {}
        for target in examples:
            for cost, field in findings_for(self._field, target.place):
                # .Three finds the stars of only those items that have three.
                is_data = target.place.attr and target.piece in (field.css or "")
                if not is_data and cost < costs.get(spelled(field), (math.inf,))[0]:
                    costs[spelled(field)] = cost, field
        ranked = sorted(costs.values(), key=lambda costed: costed[0])[:_MOST_CANDIDATES]
        regexes = [*regexes_for(self._field, [(target.piece, target.place.text) for target in targets])]
        others = [None] * (self._field.regex is not None) + regexes
        return ranked + [
            (cost + 3 + rank, replace(field, regex=regex))
            for rank, regex in enumerate(others)
            for cost, field in ranked[:20]
        ]

    def _score(self, field: Field, cost: float) -> Score:
        cells = self._new.read(field)
        agrees = {
            new
            for new, old in self._known.items()
            if cells[new].is_filled and is_same_value(self._before[old].value, cells[new].value)
        }
        hits = sum(
            (new in agrees or not self._by_value)
            and cells[new].is_filled
            and self._reads(new, field, cells[new], target)
            for new, target in self._targets.items()
        )
        is_hopeless = cost > 0 and hits * 2 < len(self._targets)
        fault = None if is_hopeless else self._fault(field, cells, agrees)
        kept = len(agrees & self._targets.keys()) if self._by_value else hits
        return Score(field, cost, cells, hits, kept, len(agrees), self._lost(cells), fault)

    def _reads(self, new: Item, field: Field, cell: Cell, target: Sought) -> bool:
        text = " ".join(cell.texts[0].split())
        if not self._by_value and not (text in target.place.text or field.many):
            return False
        if field.label or not cell.elements:  # it may read a run of text, and no element of the page
            return True
        return target.place.is_at(cell.elements if field.many or field.type != "text" else cell.elements[:1])

    def _lost(self, cells: dict[Item, Cell]) -> int:
        lost = sum(
            not cells[new].is_filled
            if self._before[old].is_filled
            else bool(cells[new].problem) > bool(self._before[old].problem)
            for new, old in self._pairs.items()
        )
        strangers = [cell for item, cell in cells.items() if item not in self._pairs]
        unfilled = sum(not cell.is_filled for cell in strangers)
        usual = 1 - len(self._filled) / len(self._before)
        allowed = len(strangers) * min(1.5 * usual, (1 + usual) / 2) + 2 * (usual > 0)
        return lost + max(0, unfilled - round(allowed))

    # Values that are valid, but are not this field's

    def _fault(self, field: Field, cells: dict[Item, Cell], agrees: set[Item]) -> str | None:
        filled = {item: cell for item, cell in cells.items() if cell.is_filled}
        fault = self._stale(field, filled) or self._misread(field, cells, agrees)
        fault = fault or self._borrowed(filled, agrees)
        values = [cell.value for cell in filled.values()]
        is_in_range = self._witness.is_in_range(values, strictly=field is not self._field)
        if not fault and len(agrees) * 2 < len(filled) and not is_in_range:
            return "its amounts are of another size than the old ones"
        return fault

    @cached_property
    def _usual_signs(self) -> set[str]:
        signs = (self._witness.stale_signs(item, self._field, self._before[item]) for item in self._filled)
        return set().union(*signs)

    def _stale(self, field: Field, filled: dict[Item, Cell]) -> str | None:
        is_amount = field.type != "text" or "9" in shape_of(self._before[self._filled[0]].texts[0])
        for item, cell in filled.items() if is_amount else ():
            if signs := self._witness.stale_signs(item, field, cell) - self._usual_signs:
                return f"{_quoted(cell)} is {min(signs)}, so it is not the current value"
        return None

    def _misread(self, field: Field, cells: dict[Item, Cell], agrees: set[Item]) -> str | None:
        is_new = field is not self._field
        if is_new and field.type == "url":
            # Links agree by their paths. A copy of a site changes the host of all; another link, of some.
            exact = {cells[new].value == self._before[self._known[new]].value for new in agrees}
            if len(exact) > 1:
                return "some of its links differ from the old ones in host or scheme"
        for new, target in self._targets.items() if self._by_value else ():
            cell, value = cells[new], target.piece[:_SHOWN]
            if new in agrees:
                if is_new and (lower := self._witness.undercut(self._known[new], target)):
                    return f'"{value}" now has "{lower}" beside it, so it may be an old price'
            elif target.place.text == target.own.text and not field.many:
                if is_new and not cell.is_filled:
                    return f'no selector reads "{value}" and the other values too'
                if cell.is_filled and target.place.is_at(cell.elements[:1]):
                    return f'it reads {_quoted(cell)} where the value is "{value}"'
        return None

    def _borrowed(self, filled: dict[Item, Cell], agrees: set[Item]) -> str | None:
        """It reads a neighbour: in most items, or in those that had no value."""
        blanks = [new for new, old in self._pairs.items() if self._before[old].is_blank]
        for group in (list(self._known), blanks):
            differing = [new for new in group if new in filled and new not in agrees]
            tried = self._spread(differing)[:_MOST_TRACED_PAGES] if len(differing) * 2 > len(group) else []
            moved = [
                new for new in tried if self._witness.stood_elsewhere(self._pairs[new], filled[new].value)
            ]
            if len(moved) * 2 > len(tried):
                return f"it reads {_quoted(filled[moved[0]])}, which the old item had as something else"
        return None

    # The verdict

    def _is_right(self, score: Score, leeway: int) -> bool:
        wanted = len(self._targets)
        return score.fault is None and score.hits * 2 > wanted and score.kept >= wanted - leeway

    def _still_serves(self, current: Score, best: Score | None) -> bool:
        """With nothing better in sight, a field that reads values like the old ones is left alone."""
        if current.fault or current.lost > len(current.cells) // 5:
            return False
        if not self._known and not current.lost and self._looks_as_before(current):
            return best is None or "nth-" not in (self._field.css or "") or current.hits > 0
        if best is not None:
            return current.lost <= best.lost and (
                current.agreed >= best.agreed and current.hits * 2 > best.hits
            )
        if current.agreed * 2 > len(self._known):
            return True
        # Prices and counts may all change overnight. Names and descriptions do not.
        texts = {self._before[old].texts[0] for old in self._known.values()}
        is_steady = len(texts) > 2 and all(len(text) > 25 or shape_of(text) == "a" for text in texts)
        return not self._targets and not is_steady and self._looks_as_before(current)

    def _looks_as_before(self, score: Score) -> bool:
        new = next((item for item, cell in score.cells.items() if cell.is_filled), None)
        if new is None:
            return False
        own = self._witness.own_place(self._known.get(new, self._filled[0]))
        place = self._witness.place_of(new, score.field, score.cells[new])
        if own is None or place is None:
            return False
        labels = {one.label for item in self._filled[:_FEW] if (one := self._witness.own_place(item))}
        if own.label and place.label and own.label != place.label and len(labels) == 1:
            return False
        shapes = Counter(shape_of(self._before[item].texts[0]) for item in self._filled)
        texts = [cell.texts[0] for cell in score.cells.values() if cell.is_filled]
        is_varied = "a" in shapes or len(own.text) > 25 or max(shapes.values()) * 2 <= shapes.total()
        is_placed_alike = own.tags == place.tags or bool(own.tags & place.tags)
        is_free = score.field.type == "text" and is_placed_alike and is_varied and has_words(own.text)
        alike = [shape_of(text) in shapes or (is_free and has_words(text)) for text in texts]
        return sum(alike) * 2 >= len(alike) or (len(self._filled) < _FEW and own.names == place.names)

    def _doubt(self, current: Score, best: Score) -> str | None:
        """Plausible new amounts where the old ones were, and the old ones nearby: a sale looks like that."""
        is_plausible = not current.fault and not current.lost and current.agreed * 2 < best.agreed
        if is_plausible and self._by_value and self._field.type == "money" and self._looks_as_before(current):
            return f"it reads other amounts than before; those at {spelled(best.field)} may be old prices"
        return None

    def _failure(self, where: str, current: Score) -> Finding:
        example = _quoted(self._before[next(iter(self._known.values()), self._filled[0])])
        status = Status.UNSURE
        if self._targets:
            seen = next(iter(self._targets.values())).place.text[:_SHOWN]
            why = self._objection or f'"{seen}" is there, but no selector reads it in every item'
        elif self._known:
            why = f"nothing has taken the place of values such as {example}"
            status = Status.GONE if len(self._known) > 2 else status
        else:
            why = f"no item that had a value is on the new pages, and nothing is plainly like {example}"
        return Finding(where, status, "; ".join(dict.fromkeys([self._complaint(current), why])))

    def _complaint(self, current: Score) -> str:
        if current.fault:
            return current.fault
        if current.lost:
            unfilled = [cell for cell in current.cells.values() if not cell.is_filled]
            why = next((f" ({cell.problem.detail[:100]})" for cell in unfilled if cell.problem), "")
            return f"it gave no value in {len(unfilled):,} of {counted(len(current.cells), 'item')}{why}"
        if not self._known:
            return "its values are unlike the old ones"
        return f"it read the old value in {current.agreed:,} of {counted(len(self._known), 'item')}"

    def _evidence(self, score: Score) -> str:
        filled = [cell for cell in score.cells.values() if cell.is_filled]
        text = f"it reads {len(filled):,} of {counted(len(score.cells), 'item')}"
        text += f", such as {_quoted(filled[0])}" if filled else ""
        if self._known:
            text += f"; {score.agreed:,} of {len(self._known):,} seen before have their old value"
        return text if self._by_value else f"{text}; told by its label, name or form, not by its values"


def _has_several(cells: dict[Item, Cell]) -> bool:
    return any(len(set(cell.texts)) > 1 for cell in cells.values())


def _quoted(cell: Cell) -> str:
    return f'"{cut(tidy(cell.texts[0]), _SHOWN)}"'
