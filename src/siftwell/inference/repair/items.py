"""Finding the items again.

The candidates are the recipe's own selector, and selectors for those of the new page's lists whose members
hold what the old items held. Each is run on the new pages, and described by how its items answer to the old
ones. With none of the old data in sight, the shapes of their texts must do: a name, a price and a link, as
before.
"""

from collections import Counter
from collections.abc import Iterator, Sequence, Set
from itertools import islice

from msgspec.structs import replace

from siftwell.inference.groups import Group, all_groups
from siftwell.inference.lists import rated_groups
from siftwell.inference.looks import shape_of
from siftwell.inference.outline import Box
from siftwell.inference.repair.pairing import Sides, overlap
from siftwell.inference.samples import Item, Sample
from siftwell.inference.scoring import Choice, Features, Scored, mean, ranked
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
    def __init__(self, old: Trial, news: Sequence[Sample], others: Sequence[Sample], sides: Sides) -> None:
        """`others` are new pages of another kind, where the old selector found nothing."""
        self._old = old
        self._news = spread(news, _MOST_PAGES)
        self._others = spread(others, _MOST_PAGES)
        self._sides = sides
        self._inside = Counter(phrase for item in old.items for phrase in sides.phrases(item))
        self._outside = {
            phrase for page in sides.before for phrase in sides.on_page(page)
        } - self._inside.keys()
        self._is_single = len(old.items) == len({item.sample for item in old.items})
        self._shown = {new: [item for item in old.items if self._is_shown(item, new)] for new in self._news}
        self.traced = len({item for items in self._shown.values() for item in items})

    def current(self) -> list[Scored[RecordSet]]:
        return [self._rated(self._old.source, {"unchanged": 1})]

    def candidates(self) -> list[Scored[RecordSet]]:
        """Best first, and one for each way to cut the page into items."""
        page = max(self._news, key=lambda new: len(self._shown[new]))
        best: dict[Group, Scored[RecordSet]] = {}
        seen: set[str] = set()
        for group in self._groups(page):
            fresh = [(score, plan) for score, plan in self._plans(group) if plan.selection not in seen]
            seen.update(plan.selection for _, plan in fresh)
            for one in ranked(self._rated(plan, {"selector": score}) for score, plan in fresh)[:1]:
                best[group] = one
        return ranked(best.values())

    def _own(self, item: Item) -> set[str]:
        return {phrase for phrase in self._sides.phrases(item) if self._inside[phrase] == 1}

    def _is_shown(self, item: Item, new: Sample) -> bool:
        if self._is_single and not self._sides.pairs([Item(item.sample, None)], [Item(new, None)]):
            return False
        own = self._own(item)
        return 2 * sum(map(len, own & self._sides.on_page(new))) > sum(map(len, own))

    def _groups(self, page: Sample) -> list[Group]:
        outline = page.outline
        owners = {
            phrase: item for item in spread(self._shown[page], _MOST_TRACED) for phrase in self._own(item)
        }
        held: dict[Box, Counter[Item]] = {}
        for text, box in [
            *((line.text, line.box) for line in outline.lines),
            *((box.element.attr("href"), box) for box in outline.boxes),
        ]:
            if text in owners:
                held.setdefault(box, Counter())[owners[text]] += 1
        for box in reversed(outline.boxes):  # what a box holds, those around it hold too
            if box in held and box.parent:
                held.setdefault(box.parent, Counter()).update(held[box])
        if self._is_single and not held:
            headline = next((box for box in outline.boxes if box.tag in ("h1", "h2")), outline.root)
            return [Group([box], outline) for box in headline.lineage() if box.depth > 1][:_MOST_GROUPS]
        if self._is_single:
            fullest = sorted(held, key=lambda box: (-held[box].total() // 2, box.last - box.first))
            return [Group([box], outline) for box in fullest if box.depth > 1][:_MOST_GROUPS]
        if not held:
            return [one.value for one in rated_groups(outline)[:_MOST_GROUPS]]

        def worth(group: Group) -> tuple[int, int]:
            tops = [held[box].most_common(1)[0] for box in group.members if box in held]
            return len({item for item, _ in tops}), sum(dict(tops).values()) - len(group.members) // 2

        groups = sorted(all_groups(outline), key=worth, reverse=True)[:_MOST_GROUPS]
        return groups + [kept for group in groups if (kept := self._without_strays(group, page)) is not group]

    def _without_strays(self, group: Group, page: Sample) -> Group:
        kept = [
            box for box in group.members if not self._is_stray(Item(page, box.element, 0, group.elements))
        ]
        return Group(kept, group.outline) if 0 < len(kept) < len(group.members) else group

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
        items = Trial(self._news, plan, self._old.recipe).items
        shown = list(dict.fromkeys(item for own in self._shown.values() for item in own))
        pairs = self._sides.pairs(shown, items) if shown and items else {}
        extras = [item for item in items if item not in pairs]
        taken = {phrase for old in pairs.values() for phrase in self._own(old)}
        models = [self._shapes(item) for item in spread(self._old.items, _MODELS)]
        phrases = self._sides.phrases
        found = {
            "none": not items,
            "missed": (1 - len(pairs) / len(shown)) ** 0.5 if shown else 0,
            "fullness": mean(
                overlap(self._known(phrases(new)), self._known(phrases(old))) for new, old in pairs.items()
            ),
            "shapes": mean(
                max(_likeness(self._shapes(item), one) for one in models)
                for item in spread(items, _MOST_TRACED)
            )
            * (not shown),
            "count": min(len(items) / len(self._news) / (len(self._old.items) / len(self._old.samples)), 1)
            * (not shown),
            "strays": (sum(self._is_stray(item, taken) for item in extras) / max(len(items), 1)) ** 0.5,
            "new_items": len(extras) / max(len(items), 1) * bool(shown),
            "on_other_pages": bool(self._others and Trial(self._others, plan, self._old.recipe).items),
            "other_kind": bool(plan.table) != bool(self._old.source.table),
        }
        return Choice.NEW_ITEMS.rate(plan, {**features, **found})

    def _known(self, phrases: frozenset[str]) -> set[str]:
        return {phrase for phrase in phrases if phrase in self._inside or phrase in self._outside}

    def _is_stray(self, item: Item, taken: Set[str] = frozenset()) -> bool:
        """Whether it was on the old pages and was no item, or repeats one of the items that are `taken`."""
        own = [phrase for phrase in self._sides.phrases(item) if self._inside[phrase] < 2]
        return sum(
            len(phrase) for phrase in own if phrase in self._outside or phrase in taken
        ) > _MOSTLY * sum(map(len, own))

    def _shapes(self, item: Item) -> Counter[str]:
        return Counter(map(shape_of, self._sides.phrases(item)))


def _likeness(one: Counter[str], other: Counter[str]) -> float:
    shared = (one & other).total()
    return shared and shared / (one.total() + other.total() - shared)
