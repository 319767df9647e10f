"""Finding the items again: the elements of the new pages that hold what the old items held."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from msgspec.structs import replace

from siftwell.document import Element
from siftwell.inference.markers import classes_of
from siftwell.inference.repair.content import likeness, overlap, phrases_in, phrases_of, shape_of
from siftwell.inference.repair.items import Item, items_on
from siftwell.inference.repair.pages import Side, Sides
from siftwell.inference.repair.spellings import hashed_markers
from siftwell.inference.selectors import costed_item_selectors
from siftwell.recipe.plan import RecordSet

_HELD = 0.6  # of an old item's phrases, the share that marks an element as its successor
_MOST_TRACED = 400  # items on a page
_MOST_JUDGED = 200
_LEVELS = 6
_SELECTORS = 8


class Fit(NamedTuple):
    """How well a plan's items answer to the old ones."""

    plan: RecordSet
    found: int  # traced items that are now one item each
    traced: int
    selected: int
    strays: list[tuple[Side, Element]]  # selected, but plainly no item
    unlike: int  # selected, but built unlike the traced items
    fullness: float  # how much of the traced items' content they hold

    @property
    def covers(self) -> bool:
        return self.found > 0 and self.found >= self.traced - self.traced // 25


class Tracks:
    """Where each old item's content now stands."""

    def __init__(self, olds: Sequence[Item], news: Sequence[Side], others: Sequence[Side], sides: Sides):
        self._others = others  # pages of another kind, where the old selector found nothing
        self._inside = Counter(phrase for item in olds for phrase in item.phrases)
        self._outside = sides.old_phrases.keys() - self._inside.keys()
        self._old = olds
        self._is_nesting = any(item.items.nested for item in olds)
        self._per_page = Counter(item.side for item in olds)
        self._contents: dict[Element, frozenset[str]] = {}
        self._facts: dict[Element, frozenset[str]] = {}
        self._cores = {new: self._trace(new, sides.counterpart[new]) for new in news}
        self.by_content = sum(map(len, self._cores.values())) > 0
        if not self.by_content:
            self._cores = {new: self._lookalikes(new) for new in news}
        self.traced = sum(map(len, self._cores.values()))
        seen = {phrases for cores in self._cores.values() for phrases in cores.values()}
        self._untraced = [item.phrases for item in olds if item.phrases not in seen]

    def fit(self, plan: RecordSet) -> Fit:
        found = selected = unlike = 0
        fullness = 0.0
        strays: list[tuple[Side, Element]] = []
        for side, cores in self._cores.items():
            items = items_on(side, plan)
            members = {one: None for index, one in enumerate(items.members) if index not in items.faults}
            selected += len(members)
            owners = {core: _owner(core, members) for core in cores}
            shared = Counter(owners.values())
            for core, owner in owners.items():
                if owner is not None and shared[owner] == 1:
                    found += 1
                    fullness += overlap(self._facts_of(owner), cores[core])
            extras = [one for one in members if one not in shared]
            known = [one for one in shared if one is not None]
            strays += [(side, one) for one in self._strays(extras, known)]
            unlike += len(self._unlike(extras, known))
        for side in self._others:
            strays += [(side, one) for one in items_on(side, plan).members[:_MOST_JUDGED]]
        return Fit(plan, found, self.traced, selected, strays, unlike, fullness / (found or 1))

    def candidates(self, plan: RecordSet) -> list[Fit]:
        """The best plan for each level of the markup at which the items could be taken, best first."""
        ranked = []
        for level in self._levels():
            fits = []
            for cost, written in self._spellings(plan, level):
                fit = self.fit(written)
                if fit.covers:
                    fits.append(((len(fit.strays) + fit.unlike, -fit.selected, cost), fit))
            if fits:
                (strays, _, cost), fit = min(fits, key=lambda pair: pair[0])
                is_other_kind = bool(plan.table) != bool(fit.plan.table)
                is_same_tag = level[0].tag == getattr(self._old[0].element, "tag", None)
                ranked.append(((is_other_kind, strays, -round(fit.fullness, 1), cost - is_same_tag), fit))
        return [fit for _, fit in sorted(ranked, key=lambda pair: pair[0])]

    def _spellings(self, plan: RecordSet, level: list[Element]) -> Iterator[tuple[float, RecordSet]]:
        if plan.table and level[0].tag == "tr":
            tables = list(dict.fromkeys(filter(None, (row.closest("table") for row in level))))
            for marker in islice(costed_item_selectors(tables), _SELECTORS):
                yield marker.cost, replace(plan, table=marker.css)
            return
        markers = list(costed_item_selectors(level))
        # The first fit this page exactly; the shortest may hold better on the others.
        shortest = sorted(markers, key=lambda marker: (marker.css.count(" "), marker.cost))
        hashed = [one for one in hashed_markers(level[0]) if all(other.matches(one.css) for other in level)]
        for marker in dict.fromkeys([*markers[:_SELECTORS], *shortest[:_SELECTORS], *hashed]):
            yield marker.cost, replace(plan, table=None, each=marker.css)

    def _levels(self) -> list[list[Element]]:
        """On the page that shows most, the ways to take one element around each core."""
        cores = max(self._cores.values(), key=len)
        sharing = Counter(above for core in cores for above in _line(core))
        lines = [[one for one in _line(core) if sharing[one] == 1] for core in cores]
        by_path: dict[tuple[str, ...], list[Element]] = defaultdict(list)
        # A redesign may wrap some items and not others, so that only a class tells their level.
        by_class: dict[str, list[Element]] = defaultdict(list)
        for line in lines:
            own = [one for one in line if one.tag not in ("html", "body")]
            for element in own:
                by_path[_path(element)].append(element)
            for name, element in {name: one for one in own for name in classes_of(one)}.items():
                by_class[name].append(element)
        least = 0.7 * len(cores)
        even = sorted(by_path.items(), key=lambda level: (-len(level[1]), -len(level[0])))[:_LEVELS]
        levels = [self._with_siblings(path, level) for path, level in even if len(level) >= least]
        named = [
            level for level in by_class.values() if len(level) >= least and len({*map(_path, level)}) > 1
        ]
        levels += [list(level) for level in dict.fromkeys(map(tuple, named))][:_LEVELS]
        return levels or [level for level in (list(cores), [line[-1] for line in lines if line]) if level]

    def _with_siblings(self, path: tuple[str, ...], level: list[Element]) -> list[Element]:
        if max(self._per_page.values()) == 1:
            return level
        holder = next(one for one in _line(level[0])[1:] if one in _line(level[-1]))
        known, classes = set(level), _common_classes(level)
        others = [
            one
            for one in holder.select(":scope *")
            if one.tag == path[0] and one not in known and classes <= _classes(one) and _path(one) == path
        ][:_MOST_JUDGED]
        strays = {*self._strays(others, level), *self._unlike(others, level)}
        return level + [one for one in others if one not in strays]

    def _unlike(self, extras: list[Element], known: list[Element]) -> list[Element]:
        parts = Counter(part for one in known[:10] for part in _parts(one)) if extras else Counter()
        usual = {part for part, count in parts.items() if count * 10 >= min(len(known), 10) * 8}
        odd = (one for one in extras[:_MOST_JUDGED] if len(usual & _parts(one)) * 2 < len(usual))
        return [
            one for one in odd if all(overlap(self._content(one), old.phrases) < 0.5 for old in self._old)
        ]

    def _strays(self, extras: list[Element], known: list[Element]) -> list[Element]:
        """Those that were on the old page but no item, and those that repeat or enclose an item."""
        around = {above for one in known if extras and not self._is_nesting for above in _line(one)[1:]}
        taken = {fact for one in known if extras for fact in self._facts_of(one) if self._inside[fact] == 1}
        strays = []
        for extra in extras[:_MOST_JUDGED]:
            phrases = self._content(extra)
            own = [phrase for phrase in phrases if self._inside[phrase] < 2]
            foreign = [phrase for phrase in own if phrase in self._outside or phrase in taken]
            if phrases <= self._outside or (_weight(foreign) > 8 and _weight(foreign) >= 0.8 * _weight(own)):
                strays.append(extra)
        strays = [
            one for one in strays if all(overlap(self._content(one), old) < 0.5 for old in self._untraced)
        ]
        return list(dict.fromkeys([*strays, *(one for one in extras if one in around)]))

    def _content(self, element: Element) -> frozenset[str]:
        if element not in self._contents:
            self._contents[element] = phrases_of(element)
        return self._contents[element]

    def _facts_of(self, element: Element) -> frozenset[str]:
        """Its phrases that the old pages had, in an item or not."""
        if element not in self._facts:
            known = (one for one in self._content(element) if one in self._inside or one in self._outside)
            self._facts[element] = frozenset(known)
        return self._facts[element]

    def _trace(self, new: Side, counterpart: Side) -> dict[Element, frozenset[str]]:
        """Each old item's core: the smallest element that holds most of the phrases peculiar to it."""
        claims: dict[Element, list[Item]] = defaultdict(list)
        is_alone = max(self._per_page.values()) == 1
        olds = [item for item in self._old if item.side is counterpart or not is_alone]
        if is_alone and new.is_about_another(counterpart):
            return {}
        options: dict[Item, list[Element]] = {}
        for item in _spread(olds, new):
            own = [one for one in item.phrases if self._inside[one] == 1]
            present = [one for one in own if one in new.holders]
            weight = _weight(present)
            if not present or weight < 0.4 * _weight(own):
                continue
            if item.side is not counterpart and weight < 16:
                continue
            options[item] = _cores(item, present, new)
        # A teaser may repeat an item; the item itself stands where most of the others do.
        paths = Counter(_path(core) for found in options.values() for core in found)
        for item, found in options.items():
            claims[max(found, key=lambda core: paths[_path(core)] if len(options) > 1 else 0)].append(item)
        cores = {core: items[0].phrases for core, items in claims.items() if len(items) == 1}
        above = {one for core in cores for one in _line(core)[1:]}
        return {core: held for core, held in cores.items() if self._is_nesting or core not in above}

    def _lookalikes(self, new: Side) -> dict[Element, frozenset[str]]:
        """With none of the old data in sight, the elements whose content has the old items' shape."""
        models = [Counter(shape_of(one) for one, _ in phrases_in(item.scope)) for item in self._old[:5]]
        shapes: dict[Element, Counter[str]] = defaultdict(Counter)
        for phrase, holders in new.holders.items():
            for holder in holders:
                for element in _line(holder):
                    shapes[element][shape_of(phrase)] += 1
        groups: dict[tuple[str, ...], dict[Element, float]] = defaultdict(dict)
        for element, shape in shapes.items():
            score = max(likeness(shape, model) for model in models)
            if score >= 0.5 and not self._content(element) <= self._outside:
                groups[_path(element)][element] = score
        best = max(groups.items(), key=lambda group: (sum(group[1].values()), len(group[0])), default=None)
        return {element: self._facts_of(element) for element in best[1]} if best else {}


def _spread(olds: list[Item], new: Side) -> list[Item]:
    shown = [item for item in olds if len(item.phrases & new.holders.keys()) * 3 >= len(item.phrases)]
    return shown[:: 1 + len(shown) // _MOST_TRACED]


def _weight(phrases: list[str]) -> int:
    return sum(min(len(phrase), 12) for phrase in phrases)


def _cores(item: Item, present: list[str], new: Side) -> list[Element]:
    """The smallest elements that hold most of the phrases, the likeliest first."""
    held: Counter[Element] = Counter()
    for phrase in sorted(present):
        above = dict.fromkeys(one for holder in new.holders[phrase][:20] for one in _line(holder))
        held.update(dict.fromkeys(above, min(len(phrase), 12)))
    needed = _HELD * max(held.values())
    enough = [element for element, weight in held.items() if weight >= needed]
    parents = {element.parent for element in enough}
    smallest = [element for element in enough if element not in parents]
    if len(smallest) > 1:
        smallest.sort(key=lambda one: (-held[one], -_company(one, item)))
    return smallest


def _company(element: Element, item: Item) -> float:
    return max(overlap(phrases_of(one), item.phrases) for one in _line(element)[:3])


def _owner(core: Element, members: dict[Element, None]) -> Element | None:
    return next((one for one in _line(core) if one in members), None)


def _line(element: Element) -> list[Element]:
    return [element, *(one for one in element.ancestors if isinstance(one, Element))]


def _path(element: Element) -> tuple[str, ...]:
    return tuple(one.tag for one in _line(element))


def _classes(element: Element) -> set[str]:
    return set(classes_of(element))


def _common_classes(level: list[Element]) -> set[str]:
    return set.intersection(*map(_classes, level))


def _parts(element: Element) -> set[str]:
    return {part for one in element.select(":scope *")[:200] for part in (one.tag, *_classes(one))}
