"""Settles each item's fate across pages, and keeps the counts.

This is the one place where steps are joined. A page's items are made whole, their keys are claimed, and then
each record's own requests are followed down the tree of steps. So rows come in their parents' order, a page
that two parents share gives its rows to each, and the order in which replies arrived cannot matter.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import date
from typing import Any, Self

from msgspec import Struct

from siftwell.base.columns import Row, Table
from siftwell.errors import Reason
from siftwell.extraction.context import shared_values
from siftwell.extraction.joins import NOT_SAVED, FindPages, Join, Why, with_rows
from siftwell.extraction.keys import Keys
from siftwell.extraction.results import Absence, Absent, PageResult, Rejection, SetResult, Targets
from siftwell.extraction.tally import (
    Parents,
    Tally,
    count_fields,
    count_kind,
    count_page,
    count_unfilled,
    optional_columns,
)
from siftwell.extraction.twins import Twins, may_have_twins
from siftwell.recipe.grids import Grids
from siftwell.recipe.layout import whole_table
from siftwell.recipe.plan import RecordSet
from siftwell.recipe.recipe import Recipe
from siftwell.recipe.steps import Step, StepKind


class Settled(Struct):
    """One record set's final records and rejections from one page."""

    name: str
    source: str
    visit: int | None
    rows: list[Row]  # as they are written
    whole_rows: list[Row]  # with the fields that only serve others
    items: list[int]
    rejections: list[Rejection]
    edges: dict[str, list[Targets]]  # by step, where each record leads
    values: Mapping[str, Any]  # of the variables and of the page's ancestors
    is_written: bool


class _Account:
    """What the ledger holds for one record set."""

    def __init__(
        self, plan: RecordSet, table: Table, recipe: Recipe, find: FindPages | None, keyed: bool
    ) -> None:
        self.tally = Tally()
        self.is_written = plan.output
        self.join = Join(plan, recipe, find)
        whole = table if plan.is_coded else whole_table(plan, recipe.types)
        is_joined = plan.detail or any(field.is_file for field in plan.fields)
        # With no pages to join, a key that needs a joined or computed field cannot be known.
        has_key = (
            find is not None
            or not is_joined
            or set(whole.key) <= {f.name for f in plan.fields if not f.value}
        )
        self.keys = Keys(whole) if whole.key and keyed and has_key else None
        self.twins = Twins() if keyed and may_have_twins(plan, recipe) else None
        self.optional = optional_columns(whole, plan)
        # The places of the columns that are written, or None if all are.
        is_whole = whole.columns == table.columns
        self.written = None if is_whole else list(map(whole.columns.index, table.columns))
        self.children = [step for step in recipe.steps.children(plan) if step.kind is StepKind.FROM and find]

    def blank(self) -> Self:
        """A copy with no counts and no keys."""
        account = object.__new__(type(self))
        vars(account).update(vars(self), tally=Tally(), keys=self.keys and Keys(self.keys.table))
        account.twins = self.twins and Twins()
        return account


class Ledger:
    """Turns pages' items into final records. Give it pages in order: the first valid item with a key wins."""

    def __init__(
        self,
        recipe: Recipe,
        find: FindPages | None = lambda *_: [NOT_SAVED],
        *,
        tables: Sequence[Table] | None = None,
        keyed: bool = True,
    ) -> None:
        """`tables` has the columns of records that come from the user's own code.

        Unless `keyed`, the ledger looks for no duplicates, and so takes pages in any order. With no `find`,
        no detail page is joined and no `from` step is followed.
        """
        self._find = find
        self._constants = Grids(recipe.vars, recipe.steps, date.min).constants() if recipe.vars else {}
        sets = zip(recipe.records, recipe.tables() if tables is None else tables, strict=True)
        self._accounts = {plan.name: _Account(plan, table, recipe, find, keyed) for plan, table in sets}
        self.tallies = {name: account.tally for name, account in self._accounts.items()}

    def blank(self) -> Self:
        """An empty ledger for the same recipe. This is many times quicker than making a new one."""
        ledger = object.__new__(type(self))
        accounts = {name: account.blank() for name, account in self._accounts.items()}
        tallies = {name: account.tally for name, account in accounts.items()}
        vars(ledger).update(vars(self), _accounts=accounts, tallies=tallies)
        return ledger

    def walk(self, pages: Iterable[PageResult], above: Mapping[str, Any] = {}) -> Iterator[Settled]:
        """Settle each page, and after it all the pages that its records lead to."""
        common = {**self._constants, **above}
        for page in pages:
            known = common | shared_values(page.context) if page.context else common
            for found in page.sets:
                settled = self._settle(found, page, known, False)
                yield settled
                account = self._accounts[found.name]
                for step in account.children:
                    for index, row in enumerate(settled.whole_rows):
                        targets = settled.edges[step.name][index] if step.name in settled.edges else []
                        values = known | dict(zip(account.join.keys, row, strict=True))
                        yield from self.walk(self._pages(step, targets, settled, index), values)

    def _pages(self, step: Step, targets: Targets, parent: Settled, index: int) -> Iterator[PageResult]:
        """The pages that one record leads to in a `from` step. Requests that gave none are counted."""
        parents = self.tallies[step.sets[0].name].parents
        item = f"item {parent.items[index]} of {parent.source}"
        if isinstance(targets, str):
            parents.requests += 1
            _count_absent(parents, Absence.UNASKED, f"{item}: {targets}")
            return
        parents.requests += len(targets)
        parents.idle += not targets
        for address in targets:
            for page in self._find(step.name, address) if self._find else ():
                if isinstance(page, Absent):
                    _count_absent(parents, page.kind, f"{address.url}, for {item}: {page.why}")
                else:
                    yield page

    def settle(self, page: PageResult, above: Mapping[str, Any] | None = None) -> list[Settled]:
        """Settle one page, without following its records. With no `above`, an ancestor's values are null."""
        values = {**self._constants, **(above or {}), **shared_values(page.context)}
        return [self._settle(found, page, values, above is None) for found in page.sets]

    def _settle(
        self, found: SetResult, page: PageResult, values: Mapping[str, Any], lenient: bool
    ) -> Settled:
        account, source = self._accounts[found.name], page.source
        tally = account.tally
        count_page(tally, found, page)
        repeats: set[int] = set()
        if account.twins and found.rows and account.twins.is_twin(page, found):
            repeats = set(found.items)
            why = f"another URL gave the same items, and both are the page {page.canonical or source}"
            twin: Why = None, Reason.DUPLICATE, None, why
            found = with_rows(found, found.rows, dict.fromkeys(range(len(found.rows)), twin), source)
        found, details = account.join(found, page, values, lenient)
        count_fields(tally, found, source)
        for detail, link in details:
            count_fields(tally, detail, link)
        if (keys := account.keys) and (taken := keys.claim(found.rows)):
            repeats = {found.items[index] for index, same in taken.items() if same}
            duplicates = {index: _duplicate(keys, found.rows[index], same) for index, same in taken.items()}
            found = with_rows(found, found.rows, duplicates, source)
        rows = found.rows
        tally.accepted += len(rows)
        tally.repeats += len(repeats)
        if rows:
            count_unfilled(tally, account.optional, rows)
        for rejection in found.rejections:
            tally.rejected += 1
            tally.reasons[rejection.reason.value] = tally.reasons.get(rejection.reason.value, 0) + 1
            if rejection.item not in repeats and rejection.reason is not Reason.SKIPPED:
                count_kind(tally, rejection)
        if (places := account.written) is not None:
            rows = [tuple([row[place] for place in places]) for row in rows]
        return Settled(
            found.name,
            source,
            page.visit,
            rows,
            found.rows,
            found.items,
            found.rejections,
            found.edges,
            values,
            account.is_written,
        )


def _count_absent(parents: Parents, kind: Absence, example: str) -> None:
    parents.absent[kind] = parents.absent.get(kind, 0) + 1
    parents.examples.setdefault(kind, example)


def _duplicate(keys: Keys, row: Row, same: bool) -> Why:
    key = keys.key_of(row)
    raw = (", ".join(map(str, key)) if len(keys.names) > 1 else str(key))[:200]
    others = "the same" if same else "different"
    why = f'an earlier record has {", ".join(keys.names)} "{raw}", with {others} values'
    return keys.names[0], Reason.DUPLICATE, raw, why
