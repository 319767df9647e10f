"""Fields that are made of fields: alternatives, and nested records."""

from collections.abc import Sequence
from itertools import islice, zip_longest
from typing import Any, Protocol

from siftwell.document import Element
from siftwell.errors import Reason
from siftwell.extraction.finding import Labels
from siftwell.extraction.formats import page_as_item
from siftwell.extraction.items import ElementItems, Items, Matches, PageContext
from siftwell.extraction.outcomes import ABSENCES, FieldValues, Read, cut
from siftwell.extraction.results import PriceRate, Problem
from siftwell.recipe.field import Field


class InnerField(Protocol):
    field: Field

    def evaluate(self, items: Items, page: PageContext, labels: Labels) -> FieldValues: ...

    def columns(self, values: list[Any]) -> tuple[list[Any], ...]: ...


def evaluate_in_scope(field: InnerField, items: Items, page: PageContext, labels: Labels) -> FieldValues:
    """A field's values. One with `scope = "page"` is read once, and every item gets that value."""
    if field.field.scope != "page":
        return field.evaluate(items, page, labels)
    return field.evaluate(page_as_item(page.document), page, labels).repeated(len(items.members))


def first_with_value(
    ways: Sequence[InnerField], items: Items, page: PageContext, labels: Labels
) -> FieldValues:
    """Each item's value by the first alternative that gives one, or else the most telling problem.

    An ambiguous value ends the search, since the value is there and the next alternative would give another.
    """
    outcome = evaluate_in_scope(ways[0], items, page, labels)
    outcome.found = found = list(outcome.found)
    for way in ways[1:]:
        waiting = [
            index
            for index, value in enumerate(outcome.values)
            if value == []
            or (index in outcome.problems and outcome.problems[index].reason is not Reason.AMBIGUOUS)
        ]
        if not waiting:
            break
        other = evaluate_in_scope(way, items, page, labels)
        for rate, indexes in other.rates.items():
            outcome.rates.setdefault(rate, []).extend(set(waiting).intersection(indexes))
        for index in waiting:
            earlier, problem = outcome.problems.get(index), other.problems.get(index)
            if earlier and earlier.reason not in ABSENCES and (problem or other.values[index] == []):
                continue
            found[index], outcome.reads[index] = other.found[index], other.reads[index]
            outcome.values[index] = other.values[index]
            outcome.problems.pop(index, None)
            if problem:
                is_both = earlier and problem.reason in ABSENCES
                detail = f"{earlier.detail}, and {problem.detail}" if earlier and is_both else problem.detail
                outcome.problems[index] = Problem(problem.reason, detail, problem.raw)
    return outcome


def objects_at(field: Field, items: Items) -> list[Matches]:
    """What a path finds in each JSON item. A JSON-LD object stays whole, and is not just its name."""
    from siftwell.extraction.json_paths import compiled

    path = compiled(field.json or "@")
    return [path.matches(*pair, as_objects=True) for pair in zip_longest(items.members, items.graphs)]


def _as_items(field: Field, members: list[Any], counts: list[int], parents: Items) -> Items:
    """The nested records of all items as items of their own. `counts` says how many each parent has."""
    if field.each is None:
        from siftwell.extraction.json_items import JsonItems

        pairs = zip(parents.graphs, counts, strict=False)
        return JsonItems(members, [graph for graph, count in pairs for _ in range(count)])
    if all(isinstance(member, Element) for member in members):
        return ElementItems(members)
    texts = Items()
    texts.members = members
    return texts


def nested_records(
    field: Field,
    inner: Sequence[tuple[InnerField, Sequence[str]]],
    found: Sequence[Matches],
    items: Items,
    page: PageContext,
    labels: Labels,
) -> FieldValues:
    """A list of records for each item. `inner` has each of their fields, with the names of its columns.

    The members of all items are read together, so that they are evidence for one another.
    """
    groups = [
        [] if isinstance(each, Problem) else [one for one in each if one not in (None, "")] for each in found
    ]
    members = [member for group in groups for member in group]
    inner_items = _as_items(field, members, [len(group) for group in groups], items)
    cells: dict[str, list[Any]] = {}
    problems: dict[int, tuple[str, Problem]] = {}
    blanked: dict[int, Problem] = {}
    skipped: set[int] = set()
    rates: dict[PriceRate, list[int]] = {}
    for one, names in inner if members else ():
        read = evaluate_in_scope(one, inner_items, page, {})
        cells |= zip(names, one.columns(read.values), strict=False)
        problems = {at: (one.field.name, problem) for at, problem in read.problems.items()} | problems
        blanked |= read.blanked
        rates |= read.rates
        skipped.update(at for at, problem in read.problems.items() if problem.reason is Reason.SKIPPED)
    records = iter(enumerate(dict(zip(cells, row, strict=True)) for row in zip(*cells.values(), strict=True)))
    reads: list[Read] = [f"{len(group)} found" for group in groups]
    outcome = FieldValues(found, reads)
    owners = [index for index, group in enumerate(groups) for _ in group]
    for (name, rate), places in rates.items():
        outcome.rates[f"{field.name}.{name}", rate] = [owners[at] for at in places if at not in skipped]
    for index, (each, group) in enumerate(zip(found, groups, strict=True)):
        if isinstance(each, Problem) and each.reason not in ABSENCES:
            outcome.problems[index] = each
        listed: list[dict[str, Any] | None] = []
        for number, (at, record) in enumerate(islice(records, len(group)), 1):
            if at in skipped or (at in problems and field.on_invalid == "skip"):
                continue
            listed.append(None if at in problems else record)
            if at in problems:
                name, problem = problems[at]
                problem = Problem(
                    problem.reason, cut(f"record {number}, {name}: {problem.detail}", 1000), problem.raw
                )
                (outcome.blanked if field.on_invalid == "null" else outcome.problems).setdefault(
                    index, problem
                )
            elif at in blanked:
                outcome.blanked.setdefault(index, blanked[at])
        outcome.values.append(None if index in outcome.problems else listed)
    return outcome
