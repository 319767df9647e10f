"""Where a page's items are: one of its lists, a table, its JSON, or the page itself."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from typing import NamedTuple

from siftwell.inference import tables
from siftwell.inference.embedded import json_sources, leaves
from siftwell.inference.examples import Example
from siftwell.inference.lists import Group, rated_groups
from siftwell.inference.names import is_title
from siftwell.inference.samples import Sample
from siftwell.inference.scoring import (
    FEW,
    MANY,
    NEARLY_ALL,
    SAMPLED,
    SEVERAL,
    Choice,
    Features,
    Scored,
    mean,
    ranked,
)
from siftwell.inference.single import record_features
from siftwell.inference.trial import WHOLE_PAGE, Trial
from siftwell.recipe.plan import RecordSet

_SURE = 3  # a score, or a lead, that a script's list or a better selector is unlikely to make up


class Source(NamedTuple):
    record_set: RecordSet
    group: Group | None = None  # the items, if they are elements


def rated_sources(page: Sample, examples: Sequence[Example] = ()) -> list[Scored[Source]]:
    """Best first. Those that score below zero are here too."""
    if table := tables.file_source(page):
        return [Scored(float("inf"), Source(table), {})]
    found = list(islice(_lists(page, examples), SEVERAL)) if page.is_markup else []
    found += [_whole_page(page, found, examples)] if page.is_markup else []
    # Reading JavaScript is slow, so it is left alone where the page shows what is wanted.
    is_shown = all(one.spots for one in examples) and any(one.score > _SURE for one in found)
    for _, plan, own in ranked(json_sources(page, with_code=not is_shown))[:FEW]:
        found.append(Choice.LIST.rate(Source(plan), {**own, **_in_json(page, plan, examples)}))
    return ranked(found)


def given_source(page: Sample, each: str) -> Scored[Source]:
    """The user's own choice of items, or of tables. Nothing rivals it."""
    members = list(filter(None, map(page.outline.box_of.get, page.document.select(each))))
    plan = tables.table_source(members, each) or RecordSet(name="items", each=each, fields=())
    return Scored(float("inf"), Source(plan, Group(members, page.outline) if members else None), {})


def _lists(page: Sample, examples: Sequence[Example]) -> Iterator[Scored[Source]]:
    groups = ((group, {**own, **_in_group(group, examples)}) for _, group, own in rated_groups(page.outline))
    rated = ranked(Choice.LIST.rate(*pair) for pair in groups)[:SAMPLED]
    rated = [one for one in rated if not tables.spans_unlike_tables(one.value)]
    for _, group, own in rated[:FEW] + [one for one in rated[FEW:] if one.score > rated[0].score - _SURE]:
        if plan := tables.source_of_rows(group):
            has_header = any(isinstance(field.column, str) for field in plan.fields)
            yield Choice.LIST.rate(Source(plan, group), {**own, "header": has_header})
        elif selector := group.selector:
            plan = RecordSet(name="items", each=selector.text, fields=())
            yield Choice.LIST.rate(Source(plan, group), {**own, "selector": selector.score})


def _whole_page(page: Sample, lists: list[Scored[Source]], examples: Sequence[Example]) -> Scored[Source]:
    as_cards = ((one.group, own["links"] * max(own["pictures"], own["prices"])) for _, one, own in lists)
    cards = [group for group, share in as_cards if group and share > NEARLY_ALL and len(group.members) >= FEW]
    own = record_features(page, {at for group in cards for at in group.lines})
    marks = "title, h1" if len(page.outline.headlines) < FEW else "title"  # some cards have an h1 each
    is_headline = any(spot.box.is_in(marks) for one in examples if is_title(one.name) for spot in one.spots)
    held = {"examples_inside": any(one.spots for one in examples), "title_is_headline": is_headline}
    return Choice.LIST.rate(Source(WHOLE_PAGE), {**own, **held})


def _in_group(group: Group, examples: Sequence[Example]) -> Features:
    """An example must stand in a kind of box that several members have. Any list of sections holds it."""
    insides = (group.outline.inside(box)[:MANY] for box in group.sampled if examples)
    kinds = Counter(kind for inside in insides for kind in {(box.tag, box.classes[:1]) for box in inside})
    members, held = set(group.members), {}
    for one in (example for example in examples if example.spots):
        boxes = (spot.box for spot in one.spots[:SAMPLED])
        held[one] = any(kinds[box.tag, box.classes[:1]] > 1 and members & {*box.lineage()} for box in boxes)
    return _as_features(held)


def _in_json(page: Sample, plan: RecordSet, examples: Sequence[Example]) -> Features:
    items = Trial([page], plan).items[:MANY] if examples else []
    texts = [str(value) for item in items for _, _, value in leaves(item.member, True)]
    held = {one: is_held for one in examples if (is_held := any(map(one.spans, texts))) or one.spots}
    return {**_as_features(held), "examples_in_script": bool(examples) and all(one.spots for one in held)}


def _as_features(held: Mapping[Example, bool]) -> Features:
    """From whether each example stands in one of the items."""
    titles = [is_held for example, is_held in held.items() if is_title(example.name)]
    lacks = (bool(held) and not any(held.values())) + mean(not is_held for is_held in titles)
    return {"examples_inside": math.sqrt(mean(held.values())), "examples_outside": lacks}
