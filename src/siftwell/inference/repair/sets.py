"""One record set: its items, then its fields, and last a run of the real extractor on the result."""

import re
from collections.abc import Sequence

from msgspec.structs import replace

from siftwell.base.terminal import counted
from siftwell.base.urls import url_pattern
from siftwell.extraction.extractor import Extractor
from siftwell.extraction.results import SetResult, first_url
from siftwell.inference.looks import has_digit
from siftwell.inference.repair.fields import FieldRepair
from siftwell.inference.repair.findings import Finding, Status
from siftwell.inference.repair.items import ItemRepair
from siftwell.inference.repair.links import mend_empty_mark
from siftwell.inference.repair.pairing import Sides
from siftwell.inference.samples import Item, Sample
from siftwell.inference.trial import WHOLE_PAGE, Trial, is_filled, spread
from siftwell.recipe.field import Field
from siftwell.recipe.plan import RecordSet
from siftwell.recipe.recipe import Recipe

Outcome = tuple[RecordSet, list[Finding]]

_MOST_ITEMS = 100  # on which each candidate is run
_MOST_PAGES = 16
_NO_PAGE = "none of the new pages is of this kind; run the recipe, and repair again if that fails"


class SetRepair:
    def __init__(self, recipe: Recipe, plan: RecordSet, sides: Sides) -> None:
        self._recipe = recipe
        self._plan = plan
        self._sides = sides
        self._where = f"records.{plan.name}"
        self._olds = self._results(plan, [old for old in sides.before if self._is_named(old)])

    def settle(self) -> Outcome:
        plan, findings = self._cards()
        marked = [old for old, result in self._olds.items() if result.marked_empty]
        if plan.empty and marked:
            empty, finding = mend_empty_mark(plan.empty, marked, self._sides, f"{self._where}.empty")
            plan, findings = replace(plan, empty=empty), [*findings, finding]
        if plan.detail:
            fields, more = self._details(plan.detail.fields)
            plan, findings = replace(plan, detail=replace(plan.detail, fields=fields)), findings + more
        return plan, findings

    def _is_named(self, page: Sample) -> bool:
        """Whether a run would read the page for this record set."""
        own_step = self._plan.name if self._plan.from_ else None
        # Saved files do not say which step they were fetched for.
        if page.step_of != own_step and any(one.step_of for one in self._sides.before):
            return False
        if self._plan.pages and page.saved.url:
            return bool(url_pattern(self._plan.pages).search(page.saved.url))
        return not page.named_only

    def _results(self, plan: RecordSet, pages: Sequence[Sample]) -> dict[Sample, SetResult]:
        read = tuple(field for field in plan.fields if field.value is None)
        alone = replace(plan, pages=None, from_=None, key=(), fields=read)
        extractor = Extractor(replace(self._recipe, records=(alone,)))
        return {page: extractor.extract(page.saved, document=page.document).sets[0] for page in pages}

    def _cards(self) -> Outcome:
        plan, sides = self._plan, self._sides
        olds = [old for old, result in self._olds.items() if result.rows]
        if not olds:
            is_shown = plan.pages is None or any(result.rejections for result in self._olds.values())
            status = Status.UNSURE if is_shown and len(self._recipe.records) == 1 else Status.UNCHECKED
            return plan, [Finding(self._where, status, "the recipe reads no record of it from the old pages")]
        old = Trial(olds, plan, self._recipe)
        is_text_or_json = isinstance(old.items[0].member, str | dict | list)
        if plan.table is True or is_text_or_json or not all(page.is_markup for page in olds):
            return plan, [self._checked_only(old, list(filter(self._is_named, sides.after)))]
        alike = sides.like(set(olds))
        by_url = (new for new in sides.after if plan.pages and new.saved.url and new.is_markup)
        if news := list(filter(self._is_named, alike)) or list(filter(self._is_named, by_url)):
            is_listed = plan.each or plan.table
            return self._with_items(old, news) if is_listed else self._with_fields(plan, old, news)
        moved = (one for one in alike if one.saved.url and not one.named_only and sides.is_moved(one))
        if plan.pages and (new := next(moved, None)):
            why = f"no new page's URL matches it, though {new.saved.url} is like the old pages"
            return plan, [Finding(f"{self._where}.pages", Status.UNSURE, why)]
        return plan, [Finding(self._where, Status.UNCHECKED, _NO_PAGE, is_missed=True)]

    def _with_items(self, old: Trial, news: list[Sample]) -> Outcome:
        """The first selector with which no field is in doubt, or else the one with the fewest doubts."""
        repair, was = ItemRepair(old, news, self._sides), self._plan.selection
        where = f"{self._where}.{'table' if self._plan.table else 'each'}"
        attempts: list[Outcome] = []
        tried: list[list[Item]] = []
        for plan in repair.plans():
            # A part of each item would only hide what raised the doubt, such as a new sale price.
            items = Trial(news, plan).items
            if any(_are_parts(items, wholes) for wholes in tried):
                continue
            tried.append(items)
            mended, findings = self._with_fields(plan, old, news)
            mended = mended if plan.each == self._plan.each else self._told_by_a_field(mended, news)
            status = Status.SOUND if mended.selection == was else Status.MENDED
            evidence = f"it selects {counted(len(items), 'item')} on {counted(len(news), 'page')}"
            attempts.append((mended, [Finding(where, status, evidence, was, mended.selection), *findings]))
            if not _doubts(attempts[-1]):
                break
        if attempts:
            return min(attempts, key=_doubts)
        if repair.traced:
            seen = counted(len(repair.traced), "old item")
            why = f"{seen} can be seen, but no selector makes one item of each"
            return self._plan, [Finding(where, Status.UNSURE, why)]
        why = f"nothing on {counted(len(news), 'new page')} holds what the old items held, or looks like them"
        return self._plan, [Finding(where, Status.GONE, why)]

    def _told_by_a_field(self, plan: RecordSet, news: list[Sample]) -> RecordSet:
        """In `tr:has(.bold)`, put a required field for `.bold`: other pages may vary any other part."""
        found = re.fullmatch(r"(.*):has\([^()]*\)", plan.each or "")
        parts = [one.css for one in plan.fields if one.required and one.css and one.scope == "item"]
        for css in (f"{found[1]}:has({part})" for part in parts if ":" not in part) if found else ():
            if all(page.document.select(css) == page.document.select(str(plan.each)) for page in news):
                return replace(plan, each=css)
        return plan

    def _with_fields(self, plan: RecordSet, old: Trial, news: list[Sample]) -> Outcome:
        named = {f"{self._where}.fields.{field.name}": field for field in plan.fields}
        if plan.detail:
            named[f"{self._where}.detail.link"] = plan.detail.link
        fields, findings = self._fields(named, old, self._under_header(old, Trial(news, plan, self._recipe)))
        plan = replace(plan, fields=tuple(fields[: len(plan.fields)]))
        if plan.detail:
            plan = replace(plan, detail=replace(plan.detail, link=fields[-1]))
        doubts = [finding for finding in findings if finding.is_doubt]
        if not plan.table and any(field.column is not None for field in fields):
            why = "the table has become a list, and not all of its columns are found there"
            return self._plan, [Finding(self._where, Status.UNSURE, why), *doubts]
        if not doubts and (plan.each or plan.table):
            findings += filter(None, [self._shortfall(plan, news)])
        return plan, findings

    def _under_header(self, old: Trial, new: Trial) -> Trial:
        """A header of plain cells is known only by its names. Once renamed, it passes for the first item."""
        first = new.items[0] if new.source.table and new.items else None
        texts = [line.text for line in first.sample.outline.lines_in(first.box)] if first else []
        if not first or any(map(has_digit, texts)) or first.box.element.closest("table:has(th)"):
            return new
        pairs = self._sides.pairs(old.items, new.items)
        renamed = replace(new.source, fields=tuple(Field(name=text, column=text) for text in texts))
        return Trial(new.samples, renamed, self._recipe) if pairs and first not in pairs else new

    def _fields(self, named: dict[str, Field], old: Trial, new: Trial) -> tuple[list[Field], list[Finding]]:
        in_items = self._sampled(old, new)
        fields, findings = [], []
        for where, field in named.items():
            if field.value is not None:  # a template reads no page
                fields.append(field)
                continue
            trials = in_items
            if field.scope == "page":
                trials = self._sampled(*(Trial(one.samples, WHOLE_PAGE, self._recipe) for one in (old, new)))
            mended, finding = FieldRepair(replace(field, scope="item"), *trials).settle(where)
            fields.append(replace(mended, scope=field.scope))
            findings.append(finding)
        return fields, findings

    def _sampled(self, old: Trial, new: Trial) -> tuple[Trial, Trial, dict[Item, Item]]:
        pairs = self._sides.pairs(old.items, new.items)
        most = _MOST_ITEMS if new.source.each or new.source.table else _MOST_PAGES
        items = spread(new.items, most)
        pairs = {item: pairs[item] for item in items if item in pairs}
        return old.only([*pairs.values(), *spread(old.items, most)]), new.only(items), pairs

    def _details(self, fields: tuple[Field, ...]) -> tuple[tuple[Field, ...], list[Finding]]:
        where = f"{self._where}.detail.fields"
        page_plan = replace(WHOLE_PAGE, fields=tuple(field for field in fields if field.value is None))
        listings = {old for old, result in self._olds.items() if result.rows}
        linked = {
            first_url(to) for one in self._olds.values() for links in one.edges.values() for to in links
        }
        pages = [old for old in self._sides.before if old not in listings or old.saved.url in linked]
        results = self._results(page_plan, [old for old in pages if old.is_markup])
        olds = [
            old for old, result in results.items() if any(any(map(is_filled, row)) for row in result.rows)
        ]
        if not olds:
            return fields, [Finding(where, Status.UNCHECKED, "no detail page is among the old pages")]
        news = [
            new
            for new in self._sides.like(set(olds))
            if new.named_only or listings or self._sides.is_moved(new)
        ]
        if not news:
            return fields, [Finding(where, Status.UNCHECKED, _NO_PAGE, is_missed=True)]
        old, new = (Trial(side, page_plan, self._recipe) for side in (olds, news))
        mended, findings = self._fields({f"{where}.{field.name}": field for field in fields}, old, new)
        return tuple(mended), findings

    def _shortfall(self, plan: RecordSet, news: list[Sample]) -> Finding | None:
        """The extractor has the last word: the new pages must give records as the old ones did."""
        after = list(self._results(plan, news).values())
        share, before = _accepted_share(after), _accepted_share(list(self._olds.values()))
        if share >= before - 0.2 and not any(result.broken for result in after):
            return None
        causes = [one.broken or one.rejections[0].detail for one in after if one.broken or one.rejections]
        why = f"{share:.0%} of its items become records, against {before:.0%} before"
        return Finding(self._where, Status.UNSURE, f"{why}: {causes[0][:200]}" if causes else why)

    def _checked_only(self, old: Trial, news: list[Sample]) -> Finding:
        """Patterns and JSON paths are not rewritten, but a broken one is named."""
        if not news:
            return Finding(self._where, Status.UNCHECKED, _NO_PAGE, is_missed=True)
        if doubt := self._shortfall(self._plan, news):
            return Finding(self._where, Status.UNSURE, f"{doubt.evidence}; regex and json are mended by hand")
        new = Trial(news, self._plan, self._recipe)
        for field in self._plan.fields:
            if field.value is None and old.read(field).fill > 0.5 and not new.read(field).filled:
                return Finding(f"{self._where}.fields.{field.name}", Status.UNSURE, "it is now always empty")
        return Finding(self._where, Status.SOUND, f"it gives {counted(len(new.items), 'item')}")


def _are_parts(items: Sequence[Item], wholes: Sequence[Item]) -> bool:
    pairs = [(one.box, whole.box) for one, whole in zip(items, wholes, strict=False)]
    are_inside = all(whole.holds(box) and box.count < whole.count for box, whole in pairs)
    return are_inside and len(items) == len(wholes)


def _doubts(outcome: Outcome) -> int:
    return sum(finding.is_doubt for finding in outcome[1])


def _accepted_share(results: Sequence[SetResult]) -> float:
    accepted = sum(len(result.rows) for result in results)
    return accepted / (accepted + sum(len(result.rejections) - result.totals for result in results) or 1)
