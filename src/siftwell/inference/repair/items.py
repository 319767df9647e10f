"""Finding the items again.

The candidates are the recipe's own selector, and selectors for those of the new page's lists whose members
hold what the old items held. Each is run on the new pages, and described by how its items answer to the old
ones. With none of the old data in sight, the shapes of their texts must do: a name, a price and a link, as
before.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence, Set
from itertools import islice

from msgspec.structs import replace

from siftwell.inference.groups import Group, all_groups
from siftwell.inference.lists import rated_groups
from siftwell.inference.looks import shape_of
from siftwell.inference.outline import Box
from siftwell.inference.repair.pairing import Sides, overlap
from siftwell.inference.samples import Item, Sample
from siftwell.inference.scoring import Choice, Features, Scored, mean, passing, ranked
from siftwell.inference.selectors import list_selectors
from siftwell.inference.tables import tables_of
from siftwell.inference.trial import Trial, spread
from siftwell.recipe.plan import RecordSet

_MOST_GROUPS = 16
_SELECTORS = 3
_MOST_TRACED = 60
_MOST_PAGES = 4
_MODELS = 5
_MOSTLY = 0.6


class ItemRepair:
    def __init__(self, old: Trial, news: Sequence[Sample], sides: Sides) -> None:
        self._old = old
        self._news = spread(news, _MOST_PAGES)
        self._sides = sides
        self._inside = Counter(phrase for item in old.items for phrase in sides.phrases(item))
        self._outside = set[str]().union(*map(sides.on_page, sides.before)) - self._inside.keys()
        self._is_single = len(old.items) == len({item.sample for item in old.items})
        self._shown = {new: [item for item in old.items if self._is_shown(item, new)] for new in self._news}
        self.traced = list(dict.fromkeys(item for items in self._shown.values() for item in items))

    def plans(self) -> Iterator[RecordSet]:
        """The recipe's own selector if it still serves, and then the best for each likely list."""
        yield from passing([self._rated(self._old.source, {"unchanged": 1})])
        best, seen = [], set[str]()
        for group in self._groups(max(self._news, key=lambda new: len(self._shown[new]))):
            fresh = [(score, plan) for score, plan in self._plans(group) if plan.selection not in seen]
            seen.update(plan.selection for _, plan in fresh)
            best += ranked(self._rated(plan, {"selector": score}) for score, plan in fresh)[:1]
        yield from passing(ranked(best))[:_SELECTORS]

    def _own(self, item: Item) -> set[str]:
        return {phrase for phrase in self._sides.phrases(item) if self._inside[phrase] == 1}

    def _is_shown(self, item: Item, new: Sample) -> bool:
        if self._is_single and not self._sides.pairs([Item(item.sample, None)], [Item(new, None)]):
            return False
        own = self._own(item)
        return 2 * sum(map(len, own & self._sides.on_page(new))) > sum(map(len, own))

    def _groups(self, page: Sample) -> list[Group]:
        outline, traced = page.outline, spread(self._shown[page], _MOST_TRACED)
        owners = {phrase: item for item in traced for phrase in self._own(item)}
        held: dict[Box, Counter[Item]] = defaultdict(Counter)  # how many phrases of each old item
        links = ((box.element.attr("href"), box) for box in outline.boxes)
        for text, box in [*((line.text, line.box) for line in outline.lines), *links]:
            if text in owners:
                held[box][owners[text]] += 1
        for box in reversed(outline.boxes):  # what a box holds, those around it hold too
            if box in held and box.parent:
                held[box.parent].update(held[box])
        if self._is_single:
            headline = next((box for box in outline.boxes if box.tag in ("h1", "h2")), outline.root)
            fullest = sorted(held, key=lambda box: (-held[box].total() // 2, box.last - box.first))
            boxes = [box for box in fullest or headline.lineage() if box.depth > 1]
            return [Group([box], outline) for box in boxes[:_MOST_GROUPS]]
        if not held:
            return [one.value for one in rated_groups(outline)[:_MOST_GROUPS]]

        def worth(group: Group) -> tuple[int, int]:
            tops = [held[box].most_common(1)[0] for box in group.members if box in held]
            return len({item for item, _ in tops}), sum(dict(tops).values()) - len(group.members) // 2

        return sorted(all_groups(outline), key=worth, reverse=True)[:_MOST_GROUPS]

    def _plans(self, group: Group) -> Iterator[tuple[float, RecordSet]]:
        plan = self._old.source
        if plan.table and group.members[0].tag == "tr":
            for score, css in islice(list_selectors(tables_of(group.members), group.outline), _SELECTORS):
                yield score, replace(plan, table=css)
            return
        exact, wider = (list_selectors(group.members, group.outline, exact=one) for one in (True, False))
        for score, css in dict.fromkeys([*islice(exact, _SELECTORS), *islice(wider, 1)]):
            yield score, replace(plan, table=None, each=css)

    def _rated(self, plan: RecordSet, features: Features) -> Scored[RecordSet]:
        items, shown, phrases = Trial(self._news, plan).items, self.traced, self._sides.phrases
        pairs = self._sides.pairs(shown, items) if shown and items else {}
        taken = {phrase for old in pairs.values() for phrase in self._own(old)}
        models = [] if shown else [self._shapes(item) for item in spread(self._old.items, _MODELS)]
        shapes = map(self._shapes, spread(items, _MOST_TRACED) if models else [])
        fullness = (
            overlap(self._known(phrases(new)), self._known(phrases(old))) for new, old in pairs.items()
        )
        per_page = len(self._old.items) / len(self._old.samples)
        found = {
            "missed": (1 - len(pairs) / len(shown)) ** 0.5 if shown else not items,
            "fullness": mean(fullness),
            "shapes": mean(max(overlap(own, one) for one in models) for own in shapes),
            "count": 1 if shown else min(len(items) / len(self._news) / per_page, 1) ** 2,
            "strays": mean(item not in pairs and self._is_stray(item, taken) for item in items) ** 0.5,
        }
        return Choice.NEW_ITEMS.rate(plan, {**features, **found})

    def _known(self, phrases: frozenset[str]) -> set[str]:
        return {phrase for phrase in phrases if phrase in self._inside or phrase in self._outside}

    def _is_stray(self, item: Item, taken: Set[str]) -> bool:
        """Whether it was on the old pages and was no item, or repeats one of the items that are `taken`."""
        own = [phrase for phrase in self._sides.phrases(item) if self._inside[phrase] < 2]
        old = (phrase for phrase in own if phrase in self._outside or phrase in taken)
        return sum(map(len, old)) > _MOSTLY * sum(map(len, own))

    def _shapes(self, item: Item) -> set[tuple[str, int]]:
        """The shape of each phrase, numbered so that two prices count as two."""
        counts = Counter(map(shape_of, self._sides.phrases(item)))
        return {(shape, number) for shape, count in counts.items() for number in range(count)}
