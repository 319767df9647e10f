"""Fields that are made of fields: alternatives, and nested records."""

from collections.abc import Sequence
from itertools import islice
from types import SimpleNamespace
from typing import Any, Protocol

from siftwell.document import Element, Format
from siftwell.errors import Reason
from siftwell.extraction.finding import Labels
from siftwell.extraction.items import ElementItems, Items, Matches, PageContext, WholePage
from siftwell.extraction.outcomes import ABSENCES, FieldValues, Read, cut
from siftwell.extraction.results import PriceRate, Problem
from siftwell.recipe.field import Field


class InnerField(Protocol):
    field: Field

    def evaluate(self, items: Items, page: PageContext, labels: Labels) -> FieldValues: ...

    def columns(self, values: list[Any]) -> tuple[list[Any], ...]: ...


class _JsonMembers(Items):
    are_json = True

    def __init__(self, members: Sequence[Any], graphs: Sequence[Any]) -> None:
        self.members, self._graphs = members, graphs

    def parts(self, field: Field) -> list[Matches]:
        from siftwell.extraction.json_paths import compiled

        return list(map(compiled(field.json or "@").matches, self.members, self._graphs))


def _evaluate(inner: InnerField, items: Items, page: PageContext, labels: Labels) -> FieldValues:
    if inner.field.scope != "page":
        return inner.evaluate(items, page, labels)
    document = page.document
    whole = _JsonMembers([document.json], [None]) if document.format is Format.JSON else WholePage(document)
    return inner.evaluate(whole, page, labels).repeated(len(items.members))


def first_with_value(
    ways: Sequence[InnerField], items: Items, page: PageContext, labels: Labels
) -> FieldValues:
    """Each item's value by the first way that gives one. Where none does, the most telling problem.

    A value that is in doubt ends the search: it is there, and the next way would give another.
    """
    outcome = _evaluate(ways[0], items, page, labels)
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
        other = _evaluate(way, items, page, labels)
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

    matches: Any = compiled(field.json or "@").matches
    return [
        matches(member, graph and SimpleNamespace(walk=graph.walk, literal=lambda value: value))
        for member, graph in zip(items.members, _graphs_of(items), strict=True)
    ]


def _graphs_of(items: Items) -> Sequence[Any]:
    return getattr(items, "_graphs", None) or [None] * len(items.members)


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
    if field.each is None:
        graphs = [graph for graph, group in zip(_graphs_of(items), groups, strict=True) for _ in group]
        inner_items: Items = _JsonMembers(members, graphs)
    elif all(isinstance(member, Element) for member in members):
        inner_items = ElementItems(members)
    else:
        inner_items = Items()
        inner_items.members = members
    cells: dict[str, list[Any]] = {}
    problems: dict[int, tuple[str, Problem]] = {}
    blanked: dict[int, Problem] = {}
    skipped: set[int] = set()
    rates: dict[PriceRate, list[int]] = {}
    for one, names in inner if members else ():
        read = _evaluate(one, inner_items, page, {})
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
