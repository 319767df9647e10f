"""Finding the items again. The links of a `follow` entry are items too.

The candidates are the recipe's own selector, and selectors for the lists of a new page whose members have
the same shapes of text as the old items, such as a name, a price and a link. Each is run on the new pages.
It should find every old item that is still there, and nothing that the old selector passed over.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import chain, islice

from msgspec.structs import replace

from siftwell.inference.lists import Group, all_groups
from siftwell.inference.looks import shape_of
from siftwell.inference.repair.pairing import Pairs, Sides, form_of, is_one_a_page, one_to_one, overlap
from siftwell.inference.samples import Item, Sample
from siftwell.inference.scoring import Choice, Features, Scored, mean, passing, ranked
from siftwell.inference.selectors import list_selectors
from siftwell.inference.tables import tables_of
from siftwell.inference.trial import Trial, spread
from siftwell.recipe.plan import RecordSet

_MOST_PAGES = 4
_MOST_GROUPS = 12
_SELECTORS = 3  # for each group
_ENDING = 4  # signs of a shape
_LENIENT, _STRICT = 1 / 2, 1 / 4  # roots of shares: with the old items to go by, a new selector must be exact
_COMPARED = 5  # items from each side


class ItemRepair:
    def __init__(self, old: Trial, news: Sequence[Sample], sides: Sides) -> None:
        self._old, self._news, self._sides = old, spread(news, _MOST_PAGES), sides
        self._per_page, self._models = len(old.items) / len(old.samples), spread(old.items, _COMPARED)
        self._counts = Counter(phrase for item in old.items for phrase in sides.phrases(item))
        self._outside = set[str]().union(*map(sides.on_page, sides.before)) - self._counts.keys()
        self._shown = {one for _, one in sides.matches(old.items, [Item(new, None) for new in self._news])}

    def best(self, tag: str | None = None) -> RecordSet | None:
        """For links, the `tag` is that of the only elements that may be items."""
        rated = [self._rated(self._old.source, {"unchanged": 1})]
        if rated[0].score <= 0 or rated[0].features["missed"]:
            plans = {
                plan.selection: (plan, score) for plan, score in chain(*map(self._plans, self._groups(tag)))
            }
            rated += [self._rated(plan, {"selector": score}) for plan, score in plans.values()]
        return next(iter(passing(ranked(rated))), None)

    def _groups(self, tag: str | None) -> list[Group]:
        """The likeliest, on the page that has the most of the old items' phrases."""
        page = max(self._news, key=lambda new: len(self._sides.on_page(new) & self._counts.keys()))
        if is_one_a_page(self._old.items):
            large = (box for box in page.outline.boxes if 2 * box.count >= self._old.items[0].box.count)
            groups = [Group([box], page.outline) for box in large if box.depth > 1]
        else:
            groups = [group for group in all_groups(page.outline) if tag in (None, group.members[0].tag)]
            links = [
                box for box in page.outline.boxes if tag and self._counts[box.element.attr("href") or ""]
            ]
            groups += [Group(links, page.outline)] * bool(links)

        def worth(group: Group) -> float:
            elements = {box.element for box in group.members}
            items = [Item(page, box.element, 0, elements) for box in spread(group.members, _COMPARED)]
            return self._likeness(items, {}) * min(len(group.members) / self._per_page, 1)

        return sorted(groups, key=worth, reverse=True)[:_MOST_GROUPS]

    def _plans(self, group: Group) -> Iterator[tuple[RecordSet, float]]:
        plan, key, boxes = replace(self._old.source, table=None), "each", group.members
        if self._old.source.table and boxes[0].tag == "tr":
            key, boxes = "table", tables_of(boxes)
        for exact in (True, False):
            for score, css in islice(list_selectors(boxes, group.outline, exact=exact), _SELECTORS):
                # In `tr:has(.bold)`, a class that several cells have is their styling, which may vary.
                parts = re.findall(r":has\(([^()]*)\)$", css)
                if all(len(boxes[0].element.select(part)) == 1 for part in parts if "." in part):
                    yield replace(plan, **{key: css}), score

    def _rated(self, plan: RecordSet, features: Features) -> Scored[RecordSet]:
        items, phrases = Trial(self._news, plan).items, self._sides.phrases
        pairs = one_to_one(self._sides.matches(self._old.items, items))
        # A stray says what was on the old pages outside the items, or what an item that is found says.
        taken = self._outside.union(*map(phrases, pairs.values()))
        others = ({one for one in phrases(new) if self._counts[one] < 2} for new in items if new not in pairs)
        strays = sum(2 * len("".join(own & taken)) > len("".join(own)) for own in others)
        usual = min(self._per_page * len(self._news), len(self._old.items))
        missed, is_current = len(self._shown - {*pairs.values()}), plan is self._old.source
        if is_current and len(items) >= usual > 2 * missed:
            missed = 0  # its list is as long as ever, so those few have moved to another, such as "most read"
        power = _STRICT if pairs and not is_current else _LENIENT
        found = {
            "shapes": self._likeness(spread(items, 4 * _COMPARED), pairs),
            "count": min(len(items) / usual, 1) ** _LENIENT,
            "missed": (missed / max(len(self._shown), usual)) ** power,
            "strays": (strays / max(len(items), 1)) ** power,
        }
        return Choice.NEW_ITEMS.rate(plan, {**features, **found})

    def _likeness(self, items: Sequence[Item], pairs: Pairs) -> float:
        """To their old selves, or else to the nearest of a few old items."""
        phrases = self._sides.phrases
        models = ((phrases(new), [pairs[new]] if new in pairs else self._models) for new in items)
        return mean(max(overlap(_shapes(own), _shapes(phrases(old))) for old in olds) for own, olds in models)


@lru_cache(maxsize=1024)
def _shapes(phrases: frozenset[str]) -> set[tuple[object, int]]:
    """The form and ending of each phrase, numbered so that two prices count as two."""
    counts = Counter(sign for one in phrases for sign in (form_of(one), shape_of(one)[-_ENDING:]))
    return {(shape, number) for shape, count in counts.items() for number in range(count)}
