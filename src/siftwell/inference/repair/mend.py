"""A whole recipe against the pages from before and after, step by step.

For each record set the items are found again, and then the fields. The link to a detail page or a step is one
more field of the items that hold it.
"""

from collections.abc import Iterator, Sequence
from itertools import chain

from msgspec.structs import replace

from siftwell.base.terminal import counted
from siftwell.extraction.extractor import Extractor
from siftwell.extraction.results import SetResult
from siftwell.inference.repair.fields import FieldRepair
from siftwell.inference.repair.findings import (
    Edit,
    Finding,
    KeyPath,
    Repair,
    Status,
    keys_of,
    missed,
    settled,
)
from siftwell.inference.repair.items import ItemRepair
from siftwell.inference.repair.links import mend_empty_mark, mend_follow
from siftwell.inference.repair.pairing import Sides, is_same_page, one_to_one
from siftwell.inference.samples import Sample
from siftwell.inference.tables import columns_in, tables_of
from siftwell.inference.trial import WHOLE_PAGE, Trial, is_filled, spread
from siftwell.recipe.crawl_plan import Follow
from siftwell.recipe.item_source import ItemSource
from siftwell.recipe.plan import RecordSet
from siftwell.recipe.recipe import Recipe
from siftwell.recipe.steps import Step

_MOST_ITEMS = 100  # on which each candidate is run
_NO_REPLY = "its requests gave no page, and no earlier step explains that; mend them by hand"


def mend(recipe: Recipe, before: Sequence[Sample], after: Sequence[Sample]) -> Repair:
    """Each side needs at least one page."""
    sides, findings = Sides(before, after), list[Finding]()
    for step in recipe.steps.steps.values():
        path = ("records", step.title, "from") if step.origin else ("crawl",)
        olds, news = (_pages_of(step, side) for side in (before, after))
        if (origin := step.origin) and origin.form:
            form = Follow(form=origin.form, fields=origin.fields, submit=origin.submit)
            findings.append(mend_follow((*path, "form"), form, before, sides))
        line = [one.name for one in recipe.steps.lines[step.title]] if origin else []
        is_explained = any(
            one.edit or one.is_doubt or one.is_missed for one in findings if one.path[1] in line
        )
        if origin and olds and not news and not is_explained:
            findings.append(Finding(path, Status.UNSURE, _NO_REPLY))
            continue
        ways = {(*path, "follow", at): one for at, one in enumerate(step.follow) if not one.header}
        if step.paginate and step.paginate.cursor:
            ways[*path, "paginate"] = Follow(json=step.paginate.cursor)
        listings = [old for old in olds if not old.named_only]
        findings += [mend_follow(at, follow, listings, sides) for at, follow in ways.items()]
        findings += [one for plan in step.sets for one in _mend_set(recipe, step, plan, sides)]
    return Repair(tuple(findings))


def _pages_of(step: Step, side: Sequence[Sample]) -> list[Sample]:
    """Saved files do not say which step they were fetched for, and so may be of any."""
    return [one for one in side if one.step_of in (step.name, None) or (one.named_only and not step.parent)]


def _mend_set(recipe: Recipe, step: Step, plan: RecordSet, sides: Sides) -> Iterator[Finding]:
    path, extract = ("records", plan.name, *["detail"] * plan.is_joined), Extractor(recipe).extract

    def results(pages: Sequence[Sample], of: str = step.name) -> Iterator[tuple[Sample, SetResult]]:
        """For those that a run would read for this record set."""
        for page in pages:
            read = extract(page.saved, of, document=page.document, named_only=page.named_only, only=plan.name)
            yield from ((page, result) for result in read.sets)

    before = dict(results(_pages_of(step, sides.before)))
    if plan.is_joined and step.parent and step.parent.selection:  # a saved listing is no detail page
        saved = results([old for old in before if old.step_of is None], step.asked_on)
        for listing in [old for old, result in saved if result.rows]:
            del before[listing]
    olds = [old for old, result in before.items() if any(map(is_filled, chain(*result.rows)))]
    alike = _pages_of(step, sides.like(olds))
    moved = (new for new in alike if not new.named_only and any(is_same_page(old, new) for old in olds))
    if not olds:
        # After an earlier repair it reads the new pages, and rightly not the old ones.
        is_lost = len(recipe.records) == 1 and not any(one.rows for _, one in results(sides.after))
        status = Status.UNSURE if is_lost and not (plan.is_joined or plan.pages) else Status.UNCHECKED
        yield Finding(path, status, "as it is now, it reads no record from the old pages")
    elif news := dict(results(alike)) or dict(results(_pages_of(step, sides.after) if plan.pages else [])):
        yield from _mend_items(path, step, Trial(olds, plan, recipe), list(news), sides)
    elif new := next(moved, None):
        why = f"no new page's URL matches it, though {new.saved.url} is like the old pages"
        yield Finding((*path, "pages"), Status.UNSURE, why)
    else:
        yield missed(path)
    if plan.empty and (marked := [old for old, one in before.items() if one.marked_empty and old.is_markup]):
        yield mend_empty_mark((*path, "empty"), plan.empty, marked, sides)


def _mend_items(path: KeyPath, step: Step, old: Trial, news: list[Sample], sides: Sides) -> list[Finding]:
    was, at = old.source, (*path, old.source.source.value) if old.source.selection else path
    has_spots = all(page.is_markup for page in [*old.samples, *news]) and was.table is not True
    has_spots = has_spots and (was.source is ItemSource.PAGE or old.items[0].box.parent is not None)
    plan = ItemRepair(old, news, sides).best() if has_spots and (was.each or was.table) else was
    if plan is None or not (new := Trial(news, plan, old.recipe)).items:
        return [Finding(at, Status.UNSURE, "no items like the old ones are found on the new pages")]
    if has_spots and plan.table:
        names = [one.column for one in plan.fields if isinstance(one.column, str)]
        columns, _ = columns_in(tables_of([new.items[0].box])[0], names)
        new = Trial(news, replace(plan, fields=columns), old.recipe)
    findings = list(_mend_fields(path, step, old, new, sides if has_spots else None))
    if was.table and plan.each and (doubts := [one for one in findings if one.is_doubt]):
        return [Finding(at, Status.UNSURE, "it has become a list that lacks some of its columns"), *doubts]
    edit = Edit(path, *(keys_of(one, "table", "each") for one in (was, plan)))
    evidence = f"it selects {counted(len(new.items), 'item')} on {counted(len(news), 'page')}"
    return [settled(at, evidence, edit)] * bool(was.selection) + findings


def _mend_fields(path: KeyPath, step: Step, old: Trial, new: Trial, sides: Sides | None) -> Iterator[Finding]:
    """With no `sides` by which to pair the items, the fields are only checked."""
    fields = {(*path, "fields", one.name): one for one in old.source.fields if one.value is None}
    for child in old.recipe.steps.children(old.source):
        if child.link and child.asked_on == step.name:
            fields["records", child.title, child.kind.value, "link"] = child.link
    if old.source.total:
        fields[*path, "total"] = replace(old.source.total, scope="page")
    for scope in sorted({field.scope for field in fields.values()}):
        if scope == "page":
            old, new = (Trial(one.samples, WHOLE_PAGE, one.recipe) for one in (old, new))
        new = new.only(spread(new.items, _MOST_ITEMS))
        pairs = one_to_one(sides.matches(old.items, new.items) if sides else ())
        old = old.only([*pairs.values(), *spread(old.items, _MOST_ITEMS)])
        for at in (at for at, field in fields.items() if field.scope == scope):
            yield FieldRepair(replace(fields[at], scope="item"), old, new, pairs, bool(sides)).finding(at)
