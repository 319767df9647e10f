"""Where a page's items are: one of its lists, a table, its JSON, or the page itself."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

from siftwell.inference.embedded import json_sources, leaves
from siftwell.inference.examples import Example
from siftwell.inference.groups import Group
from siftwell.inference.learning import holding
from siftwell.inference.lists import MOST_HEADLINES, rated_groups
from siftwell.inference.names import is_title
from siftwell.inference.samples import Item, Sample
from siftwell.inference.scoring import WEIGHTS, Choice, Features, Scored, mean, ranked
from siftwell.inference.single import PageRecord
from siftwell.inference.spots import Spot, spots_in
from siftwell.inference.tables import file_source, spans_unlike_tables, table_source
from siftwell.inference.trial import WHOLE_PAGE, Trial
from siftwell.recipe.plan import RecordSet

_MOST_SPELLED = 8  # lists for which a selector is sought
_MOST_SPOTS = 30
_MOST_SEARCHED = 500  # items of a JSON list
_OUT_OF_REACH = 5  # points behind the best list, which no selector makes up for
_MOSTLY = 0.7


@dataclass(frozen=True)
class Source:
    record_set: RecordSet
    group: Group | None = None  # the items, if they are elements
    record: PageRecord | None = None  # if the page is the item


class PageSources:
    def __init__(self, page: Sample, examples: Sequence[Example] = ()) -> None:
        self._page = page
        self._examples = examples

    @cached_property
    def spots(self) -> dict[Example, list[Spot]]:
        """Where each example stands on the page."""
        spots = spots_in(Item(self._page, None)) if self._examples and self._page.is_markup else []
        return {example: holding(example, spots) for example in self._examples}

    def rated(self) -> list[Scored[Source]]:
        """Best first. Those that score below zero are here too."""
        if table := file_source(self._page):
            return [Scored(float("inf"), Source(table), {})]
        found: list[Scored[Source]] = []
        if self._page.is_markup:
            groups = rated_groups(self._page.outline)
            record = PageRecord(self._page, [one.value for one in groups[:_MOST_SPELLED] if _are_cards(one)])
            found += islice(self._lists(groups), _MOST_SPELLED)
            found.append(
                Choice.LIST.rate(Source(WHOLE_PAGE, record=record), record.features | self._on_page())
            )
        # Reading JavaScript is slow, so it is left alone where the page shows what is wanted.
        is_shown = any(one.score >= WEIGHTS["doubt"]["strong_score"] for one in found) and all(
            self.spots.values()
        )
        for _, one, features in ranked(json_sources(self._page, with_code=not is_shown))[:_MOST_SPELLED]:
            found.append(Choice.LIST.rate(Source(one), {**features, **self._in_json(one)}))
        return ranked(found)

    def _lists(self, groups: list[Scored[Group]]) -> Iterator[Scored[Source]]:
        groups = ranked(
            Choice.LIST.rate(one.value, {**one.features, **self._in_group(one)}) for one in groups
        )
        for at, (score, group, features) in enumerate(groups[: 3 * _MOST_SPELLED]):
            if (at > 2 and score < groups[0].score - _OUT_OF_REACH) or spans_unlike_tables(group):
                continue
            if table := table_source(group):
                has_header = any(isinstance(field.column, str) for field in table.fields)
                yield Choice.LIST.rate(Source(table, group), {**features, "header": has_header})
            elif selector := group.selector:
                source = Source(RecordSet(name="items", each=selector.css, fields=()), group)
                yield Choice.LIST.rate(source, {**features, "selector": selector.score})

    def _in_group(self, rated: Scored[Group]) -> Features:
        def holds(example: Example, spot: Spot) -> bool:
            """In a list of the page's sections, one of them holds the example by chance."""
            member = rated.value.member_with(spot.box) if not spot.attr or example.equals(spot.text) else None
            is_usual = member and (spot.box is member or rated.value.share_like(spot.box, member) > 0.25)
            return bool(is_usual or (member and rated.features["even"] * rated.features["links"] > 0.6))

        shown = {example: spots[:_MOST_SPOTS] for example, spots in self.spots.items() if spots}
        return _as_features({one: any(holds(one, spot) for spot in spots) for one, spots in shown.items()})

    def _in_json(self, record_set: RecordSet) -> Features:
        if not self._examples:
            return {}
        items = Trial([self._page], record_set).items[:_MOST_SEARCHED]
        texts = [str(value) for item in items for _, _, value in leaves(item.member, True)]
        held = {example: any(map(example.spans, texts)) for example in self._examples}
        is_unseen = any(held[example] and not spots for example, spots in self.spots.items())
        found = _as_features({one: held[one] for one, spots in self.spots.items() if spots or held[one]})
        return {**found, "examples_in_script": self._page.is_markup and not is_unseen}

    def _on_page(self) -> dict[str, float]:
        titles = [spot for example, spots in self.spots.items() if is_title(example.name) for spot in spots]
        tags = {box.tag for spot in titles for box in spot.box.lineage()}
        is_headline = "title" in tags or (
            "h1" in tags and len(self._page.document.select("h1")) < MOST_HEADLINES
        )
        return {"examples_inside": any(self.spots.values()), "title_is_headline": is_headline}


def _are_cards(rated: Scored[Group]) -> bool:
    own = rated.features
    return (
        len(rated.value.members) > 3
        and min(own["links"], own["even"], max(own["pictures"], own["prices"])) > _MOSTLY
    )


def _as_features(held: Mapping[Example, bool]) -> dict[str, float]:
    """From whether each example stands in one of the items."""
    titles = [is_held for example, is_held in held.items() if is_title(example.name)]
    lacks = (bool(held) and not any(held.values())) + mean(not is_held for is_held in titles)
    return {"examples_inside": mean(held.values()) ** 0.5, "examples_outside": lacks}
