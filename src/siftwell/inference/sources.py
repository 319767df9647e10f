"""Where a page's items are: one of its lists, a table, its JSON, or the page itself.

One table rates them all.
"""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import dataclass
from functools import cached_property

from siftwell.inference.embedded import json_sources, leaves
from siftwell.inference.examples import Example
from siftwell.inference.files import FILE_FORMATS, file_source
from siftwell.inference.groups import Group
from siftwell.inference.learning import holding
from siftwell.inference.lists import rated_groups
from siftwell.inference.names import is_title
from siftwell.inference.outline import Box
from siftwell.inference.samples import Item, Sample
from siftwell.inference.scoring import WEIGHTS, Choice, Features, Scored, mean, ranked
from siftwell.inference.single import PageRecord
from siftwell.inference.spots import Spot, spots_in
from siftwell.inference.tables import spans_unlike_tables, table_source
from siftwell.inference.trial import Trial
from siftwell.recipe.plan import RecordSet
from siftwell.recipe.recipe import Recipe

WHOLE_PAGE = RecordSet(name="pages", fields=())
_MOST_SPELLED = 8  # lists for which a selector is sought
_MOST_SPOTS = 30
_MOST_SEARCHED = 500  # items of a JSON list
_OUT_OF_REACH = 5  # points behind the best list, which no selector makes up for
_SOME = 0.25
_CARDS = 0.7  # the share of the members that have links and pictures or prices of their own


@dataclass(frozen=True)
class Source:
    record_set: RecordSet
    group: Group | None = None  # the items, if they are elements
    record: PageRecord | None = None  # if the page is the item


class PageSources:
    def __init__(self, samples: Sequence[Sample], recipe: Recipe, examples: Sequence[Example] = ()) -> None:
        self._samples = samples
        self._first = samples[0]
        self._recipe = recipe
        self._examples = examples

    @cached_property
    def spots(self) -> dict[Example, list[Spot]]:
        """Where each example stands on the first page."""
        is_wanted = self._examples and self._first.is_markup
        spots = spots_in(Item(self._first, self._first.document.root)) if is_wanted else []
        return {example: holding(example, spots) for example in self._examples}

    def rated(self) -> list[Scored[Source]]:
        """Best first. Those that score below zero are here too."""
        if self._first.document.format in FILE_FORMATS:
            return [Scored(float("inf"), Source(file_source(self._first)), {})]
        found: list[Scored[Source]] = []
        if self._first.is_markup:
            groups = rated_groups(self._first.outline)
            found += self._lists(groups)
            cards = [
                one
                for _, one, own in groups[:_MOST_SPELLED]
                if min(own["links"], max(own["pictures"], own["prices"])) > _CARDS
                and own["even"] > _CARDS
                and not own["few"]
            ]
            record = PageRecord(self._first, cards)
            found.append(
                Choice.LIST.rate(
                    Source(WHOLE_PAGE, record=record), {**record.features, **self._examples_on_page()}
                )
            )
        has_no_list = all(one.score < WEIGHTS["doubt"]["strong_score"] for one in found)
        is_unseen = not all(self.spots.values())
        for _, one, features in ranked(json_sources(self._first, with_code=has_no_list or is_unseen))[
            :_MOST_SPELLED
        ]:
            found.append(Choice.LIST.rate(Source(one), {**features, **self._examples_in_json(one)}))
        return ranked(found)

    def _lists(self, groups: list[Scored[Group]]) -> Iterator[Scored[Source]]:
        groups = ranked(
            Choice.LIST.rate(group, {**features, **self._examples_in(group)}) for _, group, features in groups
        )
        count = 0
        for score, group, features in groups[: 3 * _MOST_SPELLED]:
            if count > 1 and score < groups[0].score - _OUT_OF_REACH:
                return
            if spans_unlike_tables(group):
                continue
            table = table_source(group)
            selector = None if table else group.selector
            if count < _MOST_SPELLED and (
                record_set := table or (selector and RecordSet(name="items", each=selector.css, fields=()))
            ):
                more = {
                    "selector": selector.score if selector else 0,
                    "header": bool(table and any(isinstance(field.column, str) for field in table.fields)),
                    "on_every_page": self._is_template(record_set),
                }
                yield Choice.LIST.rate(Source(record_set, group), {**features, **more})
                count += 1
            if count == _MOST_SPELLED:
                return

    def _is_template(self, record_set: RecordSet) -> bool:
        """Whether pages that differ all show the same list."""
        pages = [one for one in self._samples[:3] if one.is_markup]
        if len({one.saved.body for one in pages}) < 2:
            return False
        css = record_set.each or str(record_set.table)
        return len({tuple(element.text for element in one.document.select(css)) for one in pages}) == 1

    def _examples_in(self, group: Group) -> Features:
        held: dict[Example, set[Box]] = {example: set() for example, spots in self.spots.items() if spots}
        repeats = []
        for example, members in held.items():
            for spot in self.spots[example][:_MOST_SPOTS]:
                member = group.member_with(spot.box) if not spot.attr or example.equals(spot.text) else None
                counts = group.counts_of(spot.box, member) if member else []
                # In a list of the page's sections, one of them holds the example by chance.
                if member and (spot.box is member or mean(map(bool, counts)) > _SOME):
                    repeats += [mean(count > 1 for count in counts) * bool(spot.box.classes)] * (not members)
                    members.add(member)
        return {**_as_features(held), "examples_repeat": mean(repeats)} if held else {}

    def _examples_in_json(self, record_set: RecordSet) -> Features:
        items = (
            Trial([self._first], record_set, self._recipe).items[:_MOST_SEARCHED] if self._examples else []
        )
        texts = [[str(value) for _, _, value in leaves(item.member, True)] for item in items]
        held = {
            example: {at for at, own in enumerate(texts) if any(map(example.spans, own))}
            for example in self._examples
        }
        found = _as_features(
            {example: places for example, places in held.items() if places or self.spots[example]}
        )
        is_unseen = any(places and not self.spots[example] for example, places in held.items())
        return (
            {**found, "examples_in_script": not is_unseen and self._first.is_markup} if self._examples else {}
        )

    def _examples_on_page(self) -> Features:
        if not any(self.spots.values()):
            return {}
        titles = [spot for example, spots in self.spots.items() if is_title(example.name) for spot in spots]
        return {
            "examples_on_page": 1,
            "title_is_headline": any(box.tag == "h1" for spot in titles for box in spot.box.lineage()),
            "title_in_window": any(spot.box.tag == "title" for spot in titles),
        }


def _as_features(held: Mapping[Example, Set[object]]) -> Features:
    """From the items in which each example stands."""
    if not held:
        return {}
    together = Counter(item for items in held.values() for item in items)
    inside = sum(map(bool, held.values()))
    return {
        "examples_inside": inside / len(held),
        "no_example": not inside,
        "examples_apart": (inside - max(together.values(), default=0)) / len(held),
        "title_outside": mean(not items for example, items in held.items() if is_title(example.name)),
    }
