"""The parts of a recipe that read no values: `follow` entries, forms, cursors, and the mark of an empty page.

An entry that led to the next page is given what `suggest` finds there now, and one that found a single link
is given the link with the same words. The links of any other are found again as items. Forms, patterns and
JSON paths are only checked.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from siftwell.base.terminal import counted
from siftwell.document import Selector, find_form, read_form
from siftwell.inference.looks import is_wordy
from siftwell.inference.paging import PagerLinks
from siftwell.inference.repair.findings import Edit, Finding, KeyPath, Status, keys_of, missed, settled
from siftwell.inference.repair.items import ItemRepair
from siftwell.inference.repair.pairing import Sides
from siftwell.inference.samples import Sample
from siftwell.inference.selectors import xpath_saying
from siftwell.inference.surroundings import no_results_mark
from siftwell.inference.trial import Trial
from siftwell.recipe.crawl_plan import Follow
from siftwell.recipe.plan import RecordSet
from siftwell.steps.follow import hrefs_of, search_json


def _checked(path: KeyPath, is_on: Callable[[Sample], Any], olds: Sequence[Sample], sides: Sides) -> Finding:
    """Whether a part is still found on the kind of page that had it."""
    if not (had := set(filter(is_on, olds))):
        return Finding(path, Status.UNCHECKED, "none of the old pages has it")
    if not (news := sides.like(had)):
        return missed(path)
    if found := list(filter(is_on, news)):
        return Finding(path, Status.SOUND, f"it is on {counted(len(found), 'page')}")
    return Finding(path, Status.UNSURE, "the pages that had it no longer do; mend it by hand")


def mend_follow(path: KeyPath, follow: Follow, olds: Sequence[Sample], sides: Sides) -> Finding:
    finding = _checked(path, partial(_targets, follow), olds, sides)
    if finding.status is Status.UNCHECKED or follow.attr or follow.regex or not follow.selector:
        return finding
    olds = [old for old in olds if _targets(follow, old)]
    news, old = sides.like(olds), Trial(olds, RecordSet(name="links", each=follow.selector, fields=()))
    if max(len(_targets(follow, page)) for page in olds) > 1:
        plan = ItemRepair(old, news, sides).best("a") if old.items else old.source
        if plan is old.source:
            return finding
        ways = [Follow(css=plan.each)] if plan else []
    else:
        was_next = any(_targets(follow, page) == _targets(_next_link(page), page) for page in olds)
        ways = [way for new in news if was_next and (way := _next_link(new)).selector]
        is_astray = any(_targets(follow, new) != _targets(way, new) for way in ways[:1] for new in news)
        if not (finding.is_doubt or is_astray):
            return finding
        words = [item.box.element.text for item in old.items[:1]]
        ways += [Follow(xpath=f"//a[{xpath_saying(text)}]") for text in words if is_wordy(text)]
    for way in ways:
        if found := [link for new in news for link in sorted(_targets(way, new))]:
            edit = Edit(path, *(keys_of(one, "css", "xpath") for one in (follow, way)))
            return settled(path, f"it finds {counted(len(found), 'link')}, such as {found[0]}", edit)
    return Finding(path, Status.UNSURE, f'no selector finds just such links as "{follow}" found')


def _next_link(page: Sample) -> Follow:
    found = PagerLinks(page).next_link() if page.is_markup else None
    return Follow(xpath=found) if found and Selector(found).is_xpath else Follow(css=found)


def _targets(follow: Follow, page: Sample) -> set[str]:
    """What the entry finds to go on with."""
    if follow.json:
        return {str(found)} if (found := search_json(follow.json, page.document)) else set()
    if not page.is_markup or not (follow.selector or follow.form):
        return set()
    if not follow.form:
        return set(hrefs_of(follow, page.document))
    element = find_form(page.document, follow.form)
    form = None if element is None else read_form(page.document, element, follow.submit or True)
    return {form.action} if form and follow.fields.keys() <= form.controls.keys() else set()


def mend_empty_mark(path: KeyPath, mark: str, marked: Sequence[Sample], sides: Sides) -> Finding:
    find = Selector(mark).find
    finding = _checked(path, lambda page: page.is_markup and find(page.document.root), marked, sides)
    bare = [new for new in sides.like(marked) if new.is_markup]
    full = [new for new in sides.after if new.is_markup and new not in bare]
    if not (now := finding.is_doubt and no_results_mark(bare, full)):
        return finding
    return settled(path, "it marks just the empty pages", Edit(path[:-1], {"empty": mark}, {"empty": now}))
