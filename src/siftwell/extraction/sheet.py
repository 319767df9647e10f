"""From the fields of a page's items to rows and rejections."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from siftwell.errors import Reason
from siftwell.extraction.fields import CompiledField
from siftwell.extraction.finding import Labels
from siftwell.extraction.items import Items, PageContext
from siftwell.extraction.nested import evaluate_in_scope
from siftwell.extraction.outcomes import FieldValues
from siftwell.extraction.results import ItemTrace, PriceRate, Problem, Rejection, SetResult

Trace = Callable[[ItemTrace], None]


def _found_nothing(outcome: FieldValues) -> bool:
    if outcome.problems:
        return all(each.reason is Reason.MISSING_ELEMENT for each in outcome.problems.values())
    return all(value in (None, []) for value in outcome.values)


class Sheet:
    """The fields of one page's items: read a column at a time, and then settled a row at a time."""

    def __init__(
        self, fields: Sequence[CompiledField], items: Items, page: PageContext, is_joined: bool = False
    ):
        self._fields = fields
        self._items = items
        self._page = page
        self._is_joined = is_joined
        self._labels: Labels = {}
        self._outcomes: list[tuple[CompiledField, FieldValues]] = []

    def read_next(self) -> bool:
        """Read the first field that is not read yet, and tell whether another is left."""
        field = self._fields[len(self._outcomes)]
        self._outcomes.append((field, evaluate_in_scope(field, self._items, self._page, self._labels)))
        return len(self._outcomes) < len(self._fields)

    def values(self) -> dict[str, list[Any]]:
        """By field, each item's value, rejected or not. Call it after `fill`."""
        return {field.name: outcome.values for field, outcome in self._outcomes}

    def fill(self, result: SetResult, source: str, trace: Trace | None) -> None:
        while len(self._outcomes) < len(self._fields):
            self.read_next()
        rates: list[tuple[PriceRate, list[int]]] = []
        failed = set(self._items.faults)
        columns: list[list[Any]] = []
        has_remarks = False
        for field, outcome in self._outcomes:
            columns += field.columns(outcome.values)
            if outcome.rates:
                rates += outcome.rates.items()
            if outcome.problems:
                failed.update(outcome.problems)
            if outcome.blanked or outcome.varied:
                has_remarks = True
        lines = self._items.lines()
        result.rows = list(zip(*columns, strict=True)) if columns else [()] * len(lines)
        result.items = list(range(1, len(lines) + 1))
        result.lines = lines
        result.rates = [rate for rate, indexes in rates if not failed.issuperset(indexes)]
        if failed:
            result.rejections = [self._rejection(result, source, index) for index in sorted(failed)]
            result.items = [item for item in result.items if item - 1 not in failed]
            result.rows = [result.rows[item - 1] for item in result.items]
            result.lines = [lines[item - 1] for item in result.items]
            result.is_blank = self._is_joined and all(_found_nothing(got) for _, got in self._outcomes)
        for field, outcome in self._outcomes if has_remarks else ():
            if outcome.blanked and (count := len(outcome.blanked.keys() - failed)):
                result.blanked[field.name] = count
            if outcome.varied and (count := len(set(outcome.varied) - failed)):
                result.varied[field.name] = count
        if trace:
            self._trace(trace, result, lines)

    def _rejection(self, result: SetResult, source: str, index: int) -> Rejection:
        name: str | None = None
        first: Problem | None = self._items.faults.get(index)
        if first:
            detail = first.detail
        else:
            failing = [
                (one.name, got.problems[index]) for one, got in self._outcomes if index in got.problems
            ]
            # An item that a field skips is only skipped, whatever is wrong with its other fields.
            failing = [pair for pair in failing if pair[1].reason is Reason.SKIPPED] or failing
            name, first = failing[0]
            detail = "; ".join(f"{name}: {problem.detail}" for name, problem in failing)
        line = result.lines[index]
        return Rejection(result.name, source, index + 1, line, name, first.reason, first.raw, detail)

    def _trace(self, trace: Trace, result: SetResult, lines: list[int | None]) -> None:
        rejections = {rejection.item: rejection for rejection in result.rejections}
        for index, line in enumerate(lines):
            fields = tuple(field.trace(outcome, index) for field, outcome in self._outcomes)
            render = partial(self._items.markup, index)
            item = index + 1
            trace(ItemTrace(result.name, item, line, fields, rejections.get(item), self._is_joined, render))


def read_ahead(sheets: list[Sheet]) -> None:
    """Read one field on all pages before the next, which is quicker than page by page."""
    sheets = [sheet for sheet in sheets if sheet._fields]
    with suppress(ValueError):  # `fill` meets it again, where its page is known
        while sheets:
            sheets = list(filter(Sheet.read_next, sheets))
