"""Drift that shows on single pages, and so is found even where it touches a small part of a site."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from decimal import Decimal
from typing import TypeGuard

from siftwell.base.terminal import counted
from siftwell.document import Format, visible_text
from siftwell.drift.counterparts import items_of, paired_follows, unit_columns
from siftwell.drift.thresholds import FEWEST, SHIFT, exceeds_churn
from siftwell.recipe.plan import RecordSet
from siftwell.recipe.steps import SITEMAP, StepKind
from siftwell.steps.edges import Way
from siftwell.steps.scope import Scope
from siftwell.store.history import PastRun, RunPair
from siftwell.store.model import Visit
from siftwell.verdict.summary import Summary

PAGES_OPENED = 40
_MANY_PAGES = 10  # so many listings do not all shrink to one page at once
_NUMBER = re.compile(r"\d+(?:[.,'’]\d+|\s\d{3}\b)*")


def dead_links(
    pair: RunPair, was: Summary, now: Summary, items: Sequence[tuple[int, int]], is_whole: bool
) -> Iterator[str]:
    """`items` are each record set's counts, then and now. They mean something only if `is_whole`."""
    # A listing of 21 that loses two has no second page, and so no link to one.
    shrank_by_churn = all(before - after < max(FEWEST, SHIFT * before + 1) for before, after in items)
    for old_step, old_place, new_step, new_place in paired_follows(pair.old.recipe, pair.new.recipe):
        entry = new_step.name_of(new_step.follow[new_place])
        before, after = was.follow[old_step.name_of(old_step.follow[old_place])], now.follow[entry]
        if not before.pages or before.example is None:
            continue
        dropped = pair.dropped_links(
            old_step.name, old_place, new_place, unvisited=bool(after.pages), limit=PAGES_OPENED
        )
        is_dead = not after.pages and is_whole and (before.pages >= _MANY_PAGES or not shrank_by_churn)
        if is_dead and not dropped:
            # Where its pages were not reached, the fault lies with what leads to them.
            is_dead = isinstance(pair.new.arrival(pair.new.visit_of(pair.moved(before.example))), Visit)
        if is_dead:
            example = dropped[0][1].source if dropped else pair.moved(before.example)
            yield (
                f'The follow entry "{entry}" matches on no page, but matched on {before.pages:,} '
                f"in run {pair.old.run.id}, such as {example}."
            )
            continue
        for was_page, page, child in dropped:
            target = pair.moved(child.url)
            if not page.matched >> new_place & 1:
                if sign := _sign(pair, old_place, was_page, page, child):
                    yield f'The follow entry "{entry}" no longer matches on {sign}.'
                    break
            elif is_whole and pair.new.recipe.crawl.max_depth is None and links_to(pair.new, page, target):
                yield f'The follow entry "{entry}" no longer matches the link to {target} on {page.source}.'
                break


def _sign(pair: RunPair, place: int, was: Visit, now: Visit, child: Visit) -> str | None:
    """What shows that a page's link was lost by the selector, and not by the site's ordinary change."""
    target = pair.moved(child.url)
    if child.message is None and links_to(pair.new, now, target):
        return f"{now.source}, which still links to {target}"
    is_first = was.via != place or was.way is Way.FIRST
    if is_first and child.matched >> place & 1 and pair.later(child) is None:
        return f"{now.source}, from which it led through three pages or more in run {pair.old.run.id}"
    return None


def links_to(run: PastRun, page: Visit, target: str) -> bool:
    document = run.document(page)
    if document.format is not Format.HTML:
        return False
    normalise, base = Scope(run.recipe.crawl, ()).normalise, document.base_url or page.url
    return any(normalise(base, href, document.encoding) == target for href in set(document.hrefs()))


def emptied_pages(pair: RunPair, old: RecordSet, new: RecordSet, items_before: int) -> str | None:
    """Pages that gave items and now give none: too many of them, or some that still show their items."""
    pages = items = shown = 0
    example = None
    for was, now, had in pair.emptied_pages(old.name, new.name):
        pages, items, example = pages + 1, items + had, example or now
        if shown < FEWEST and pages <= PAGES_OPENED and (count := _still_shown(pair, old, was, now)):
            shown, example = shown + count, now
    if example is None or not (shown >= FEWEST or exceeds_churn(items, items_before, SHIFT)):
        return None
    return (
        f"{new.name}: {items_of(new)} finds nothing on {counted(pages, 'page')} that gave "
        f"{counted(items, 'item')} in run {pair.old.run.id}, such as {pair.new.visit(example).source}."
    )


def _still_shown(pair: RunPair, plan: RecordSet, was: int, now: int) -> int:
    """How many of a page's earlier records can still be read on it."""
    records = pair.old.records(pair.old.visit(was)).get(plan.name, [])[:50]
    shows = Showing(pair.new, pair.new.visit(now))
    if not records:
        return 0
    if len(records) == 1:
        # The page of an item that was sold may well keep its name, but not all the rest.
        values = [v for n, v in records[0].items() if is_legible(v) and n not in unit_columns(plan)]
        return len(values) > 1 and sum(map(shows, values)) > 0.7 * len(values)
    columns = ({r[column] for r in records if is_legible(r.get(column))} for column in records[0])
    count = max((sum(map(shows, values)) for values in columns), default=0)
    return count if 2 * count > len(records) else 0


def is_legible(value: object) -> TypeGuard[str | Decimal]:
    return isinstance(value, Decimal) or (isinstance(value, str) and len(value) > 2 and "://" not in value)


class Showing:
    """Tells whether a reader of a page sees a text, or a number however it is punctuated."""

    def __init__(self, run: PastRun, page: Visit) -> None:
        document = run.document(page)
        self._text = visible_text(document.root) if document.format is not Format.UNKNOWN else ""
        self._numbers = Counter(map(_digits, _NUMBER.findall(self._text)))

    def __call__(self, value: str | Decimal) -> bool:
        return self.count(value) > 0

    def count(self, value: str | Decimal) -> int:
        return self._text.count(value) if isinstance(value, str) else self._numbers[_digits(f"{value:f}")]


def _digits(number: str) -> str:
    return re.sub(r"\D", "", number).strip("0")


def lost_page(pair: RunPair) -> str | None:
    """A clause on a page that is missing from the later run, and what led to it."""
    page = pair.lost_page()
    if page is None:
        return None
    if (now := pair.later(page)) and now.outcome:
        fate = f"{now.source} is now {now.outcome} ({now.note or f'to {now.location}'})"
    else:
        fate = f"{pair.moved(page.source)} was not reached"
    if page.parent is None:
        return fate
    parent = pair.moved(pair.old.visit(page.parent).source)
    return f"for one, {fate}, to which {way_to(pair.old, page)} led from {parent}"


def way_to(run: PastRun, page: Visit) -> str:
    """What in the recipe made a run want a page that is not a start page."""
    step = run.recipe.steps[page.step]
    parent = None if page.parent is None else run.visit(page.parent)
    if parent and parent.location:
        return "a redirect"
    if step.kind is StepKind.SITEMAP or (parent and parent.step == SITEMAP):
        return "the sitemap"
    if page.via is not None and step.follow:
        return f'the follow entry "{step.name_of(step.follow[page.via])}"'
    if page.way is Way.NEXT:
        return f'paginate "{step.paginate.param}"' if step.paginate else "the next link"
    if step.kind is StepKind.DETAIL:
        return f"the detail link of {step.title}"
    if step.parent:
        return f"the request for {step.title} from item {page.item} of {step.parent.name}"
    return f"a Request for {step.title}" if page.way is Way.FIRST else "a link"
