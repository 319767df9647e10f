"""Makes whole rows of one page's items, by joining detail pages and files and filling in `value` fields."""

from collections.abc import Callable, Iterable, Mapping
from operator import attrgetter, itemgetter
from typing import Any

from siftwell.base.columns import Row
from siftwell.errors import Reason
from siftwell.extraction.computed import ComputedFields
from siftwell.extraction.results import (
    Absence,
    Absent,
    Address,
    PageResult,
    Receipt,
    Rejection,
    SetResult,
    Targets,
)
from siftwell.recipe.layout import read_columns, whole_table
from siftwell.recipe.plan import RecordSet
from siftwell.recipe.recipe import Recipe
from siftwell.recipe.steps import Step, StepKind

# Given a step and one of an item's requests: the pages that it led to in that step, in order.
FindPages = Callable[[str, Address], Iterable[PageResult | Absent]]
Why = tuple[str | None, Reason, str | None, str]  # a rejection's field, reason, raw text and detail
NOT_SAVED = Absent(Absence.UNASKED, "it is not among the saved pages")
_NOT_DOWNLOADED = Absent(Absence.UNASKED, 'only a run downloads; type = "url" gives the link alone')


class Join:
    """Completes one record set's rows. Call it with what a page gave."""

    def __init__(self, plan: RecordSet, recipe: Recipe, find: FindPages | None) -> None:
        """With no `find`, nothing is joined: detail fields are null, and a file's column keeps its URL."""
        self._plan = plan
        self._find = find
        self.detail_step = StepKind.DETAIL.named(plan.name)
        self._computed = ComputedFields(plan, recipe)
        of_detail = recipe.steps.columns(self.detail_step, plan.name) if plan.detail else ()
        self._no_detail = (None,) * len(of_detail)
        read = read_columns(plan, recipe.types) + (of_detail if find else ())
        self._read_keys = [f"{plan.name}.{column.name}" for column in read]
        self.keys = [f"{plan.name}.{column.name}" for column in whole_table(plan, recipe.types).columns]
        files = [step for step in recipe.steps.children(plan) if step.file and find]
        self._found_files = [step for step in files if step.title in self._read_keys]
        self._computed_files = [step for step in files if step.title not in self._read_keys]
        self._is_whole = not (plan.detail or files or self._computed)

    def __call__(
        self, found: SetResult, page: PageResult, values: Mapping[str, Any], lenient: bool
    ) -> tuple[SetResult, list[tuple[SetResult, str]]]:
        """The result with whole rows, and the result and URL of each detail page that completed a row.

        `values` are those of the variables and of the page's ancestors. If `lenient`, a `value` field that
        needs one that is missing is null.
        """
        details: list[tuple[SetResult, str]] = []
        if self._is_whole:
            return found, details
        if self._plan.detail and found.rows and self._find:
            found = self._with_details(found, page.source, self._find, details)
        elif self._plan.detail:
            found = with_rows(found, [row + self._no_detail for row in found.rows], {}, page.source)
            lenient = True
        for step in self._found_files if found.rows else ():
            found = self._with_files(found, page.source, step, self._read_keys.index(step.title))
        if self._computed and found.rows:
            found = self._with_values(found, page, values, lenient)
        for step in self._computed_files if found.rows else ():
            found = self._with_files(found, page.source, step, self.keys.index(step.title))
        return found, details

    def _with_details(
        self, cards: SetResult, source: str, find: FindPages, details: list[tuple[SetResult, str]]
    ) -> SetResult:
        rows: list[Row] = []
        failed: dict[int, Why] = {}
        is_optional = self._plan.detail and not self._plan.detail.required
        later: dict[str, list[Targets]] = {}  # the requests that are made from detail fields
        for index, (row, targets) in enumerate(zip(cards.rows, cards.edges[self.detail_step], strict=True)):
            rest: Row = self._no_detail  # where the recipe made the link or the page optional
            if isinstance(targets, str):  # why no request could be made
                failed[index] = None, Reason.DETAIL_FAILED, None, targets
            for address in () if isinstance(targets, str) else targets:
                page = next(iter(find(self.detail_step, address)))
                link = address.url
                if isinstance(page, Absent):
                    if not (is_optional and (page.kind is Absence.GONE or page.is_file)):
                        why = f"the detail page {link} gave nothing: {page.why}"
                        failed[index] = None, Reason.DETAIL_FAILED, link, why
                elif (detail := page.sets[0]).is_blank and is_optional:
                    continue  # a notice such as "sold" stands in place of the item
                elif detail.rejections:
                    cause = detail.rejections[0]
                    why = f"on the detail page {link}: {cause.detail}"
                    failed[index] = cause.field, cause.reason, cause.raw, why
                else:
                    rest = detail.rows[0]
                    details.append((detail, link))
                    for step, (onward,) in detail.edges.items():
                        later.setdefault(step, [[]] * len(cards.rows))[index] = onward
            rows.append(row + rest)
        return with_rows(cards, rows, failed, source, later)

    def _with_files(self, found: SetResult, source: str, step: Step, place: int) -> SetResult:
        """Replace the URLs in column `place` with the files' paths, and put their digests in the next."""
        assert step.file
        field, rows, blanked = step.file, [], 0
        failed: dict[int, Why] = {}
        column = found.edges.get(step.name) or [[]] * len(found.rows)
        for index, (row, targets) in enumerate(zip(found.rows, column, strict=True)):
            urls = (row[place] or []) if field.many else [row[place]]
            addresses = iter(() if isinstance(targets, str) else targets)
            files = [url and self._file(step, next(addresses, None)) for url in urls]
            lost = [(url, each) for url, each in zip(urls, files, strict=True) if isinstance(each, Absent)]
            if lost and field.on_invalid == "null":
                blanked += 1
            elif lost:
                url, absent = lost[0]
                why = f"{field.name}: the file {url} was not downloaded: {absent.why}"
                failed[index] = field.name, Reason.DOWNLOAD_FAILED, url, why
            cells = ([getattr(each, part, None) for each in files] for part in ("path", "sha256"))
            rows.append(
                (*row[:place], *(each if field.many else each[0] for each in cells), *row[place + 2 :])
            )
        whole = with_rows(found, rows, failed, source)
        if blanked:
            whole.blanked[field.name] = whole.blanked.get(field.name, 0) + blanked
        return whole

    def _file(self, step: Step, address: Address | None) -> Receipt | Absent:
        page = next(iter(self._find(step.name, address))) if address and self._find else NOT_SAVED
        if isinstance(page, Absent):
            return _NOT_DOWNLOADED if page is NOT_SAVED else page
        return page.receipt or _NOT_DOWNLOADED

    def _with_values(
        self, found: SetResult, page: PageResult, values: Mapping[str, Any], lenient: bool
    ) -> SetResult:
        records = [{**values, **dict(zip(self._read_keys, row, strict=False))} for row in found.rows]
        problems, blanked, rates = self._computed.fill(records, page.facts, lenient=lenient)
        failed = {
            index: (name, problem.reason, problem.raw, f"{name}: {problem.detail}")
            for index, (name, problem) in problems.items()
        }
        whole = with_rows(found, [tuple(map(each.get, self.keys)) for each in records], failed, page.source)
        whole.rates = whole.rates + rates
        for name in (name for index in blanked.keys() - failed.keys() for name in blanked[index]):
            whole.blanked[name] = whole.blanked.get(name, 0) + 1
        return whole


def with_rows(
    found: SetResult,
    rows: list[Row],
    failed: Mapping[int, Why],
    source: str,
    more_edges: Mapping[str, list[Targets]] = {},
) -> SetResult:
    """A copy of `found` with these rows, in which those at the `failed` indexes have become rejections."""
    edges = {**found.edges, **more_edges}
    left = SetResult(found.name, rows, found.items, found.lines, edges, found.rejections, dict(found.blanked))
    left.varied, left.rates = found.varied, found.rates
    if failed:
        kept = [index for index in range(len(rows)) if index not in failed]
        left.rows = [rows[index] for index in kept]
        left.items = [found.items[index] for index in kept]
        left.lines = [found.lines[index] for index in kept]
        left.edges = {step: [column[index] for index in kept] for step, column in edges.items()}
        rejections = [
            Rejection(found.name, source, found.items[index], found.lines[index], *why)
            for index, why in sorted(failed.items(), key=itemgetter(0))
        ]
        left.rejections = sorted(found.rejections + rejections, key=attrgetter("item"))
    return left
