"""The rules on pages that the crawl no longer gets to, though they are still on the site.

A listing whose last page is full proves nothing, as 200 jobs may become exactly 100. So that page is compared
with the one on which the listing ended last time: a "More" button that the old end lacked shows that this is
no end. A next page that is plainly offered, or was asked for and lost, is the verdict's to report.
"""

from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from siftwell.base.urls import parameter_names, shape_of
from siftwell.drift.counterparts import paired
from siftwell.drift.samples import fragments_of, place_of
from siftwell.drift.thresholds import FEWEST, PAGES_OPENED, UNREAD
from siftwell.recipe.steps import SITEMAP, StepKind
from siftwell.steps.edges import Way
from siftwell.steps.scope import Scope
from siftwell.store.history import PastRun, RunPair
from siftwell.store.model import Visit

_LINKS = "[href],[data-href],[data-url]"
_BUTTONS = "a,button,input,[onclick],[role=button],[class*=next i],[class*=more i],[class*=scroll i]"
_DISABLED = ".disabled,[disabled],[aria-disabled=true],[hidden]"
_SECTIONS = 3  # so many that close at once are no coincidence
_MANY_PAGES = 10  # listings with so many pages do not all shrink to one at once


class Fork(NamedTuple):
    """A page in both runs, and the pages that it led to by one way and that are no longer asked for."""

    runs: RunPair
    was: Visit
    now: Visit
    lost: list[Visit]
    way: str
    is_unmatched: bool = False  # the way is a `follow` entry that matches nothing on this page
    used_to_match: int = 0  # if the entry now matches on no page at all, on how many it did


def forks(runs: RunPair) -> Iterator[Fork]:
    for was, now, children in islice(runs.lost_children(), 2 * PAGES_OPENED):
        lost, via = [each for each in children if runs.later(each) is None], children[0].via
        old, new = runs.old.recipe.steps[children[0].step], runs.new.recipe.steps[now.step]
        if not lost or now.depth == runs.new.recipe.crawl.max_depth:
            continue
        if via is None or not old.follow:
            yield Fork(runs, was, now, lost, way_to(runs.old, lost[0]))
            continue
        # An entry that is new is taken for a rewrite of one that is gone.
        entries = paired(old.follow, new.follow, lambda each: each, lambda _: None)
        for place in (new.follow.index(b) for a, b in entries if a == old.follow[via]):
            is_dead = not runs.new.follow_matches(new.name, place)[0]
            pages = runs.old.follow_matches(old.name, via)[0] if is_dead else 0
            way = f'the follow entry "{new.name_of(new.follow[place])}"'
            yield Fork(runs, was, now, lost, way, not now.matched >> place & 1, pages)


def still_linked(fork: Fork) -> str | None:
    """A page has more links that the crawl does not follow, of the shape of those that it did."""
    runs, was, now, lost = fork[:4]
    if lost[0].item is not None and _rejected(runs.new, now) > _rejected(runs.old, was):
        return None  # a rejected item makes no request, and the ledger accounts for that
    targets = {runs.moved(each.url): each for each in lost if each.message is None}
    shapes = set(map(_shape, targets))
    before = Counter(runs.moved(url) for _, url in _offers(runs.old, was))
    after = Counter(url for _, url in _offers(runs.new, now))
    idle = [url for url in after | before if url and _shape(url) in shapes and not runs.new.visit_of(url)]
    usual = {url for url in idle if url in before and url not in targets}
    # A section that left the menu may stay in the footer, so every link to it must remain.
    left = [url for url in idle if after[url] >= (1 if fork.is_unmatched else before[url])]
    least = 0 if fork.is_unmatched else max(1, UNREAD * len(runs.old.children(was)))
    is_many = len(left) - len(usual) > least
    for url in left:
        if (is_many and url not in usual) or (url in targets and _size(runs.old, targets[url]) > 1):
            return f"still links to {url}"
    return None


def stops_short(fork: Fork) -> str | None:
    """A listing now stops on a full page. That has a new button, or every long listing does the same."""
    runs, was, now, lost = fork[:4]
    end = later = next((each for each in _later_pages(runs.old, was) if each in lost), None)
    if not (later and end) or _size(runs.new, now) < _size(runs.old, was) or _later_pages(runs.new, now):
        return None
    while onward := _later_pages(runs.old, end):
        end = onward[-1]
    before = _offers(runs.old, was)
    pager = {place for place, url in before if url == later.url}
    known = {place for place, _ in _offers(runs.old, end)} | {
        place for place, _ in before if place not in pager
    }
    # A pager stands twice at most, above and below the items. A commoner control belongs to the items.
    for place, count in Counter(place for place, _ in _offers(runs.new, now)).items():
        if count <= 2 and place not in known:
            return f'is as full as before, and has "{place}", unlike a last page'
    return "is as full as before" if end != later and fork.used_to_match >= _MANY_PAGES else None


def halved_menu(fork: Fork) -> str | None:
    """A start page has lost half of its sections, as when a script now builds them."""
    runs, was, now, lost = fork[:4]
    had, has = len(runs.old.children(was)), len(runs.new.children(now))
    if was.depth or lost[0].item is not None or 2 * has > had:
        return None
    sections = {_shape(each.url) for each in lost if _size(runs.old, each) >= FEWEST}
    is_menu = len(sections) >= _SECTIONS and any(_later_pages(runs.old, each) for each in lost)
    return f"leads to {has:,} sections, down from {had:,}" if is_menu else None


def _rejected(run: PastRun, page: Visit) -> int:
    return sum(len(found.rejections) for found in run.result(page).sets)


def _size(run: PastRun, page: Visit) -> int:
    """How many items a page has or, with none of its own, how many pages of items it leads to."""
    return run.selected(page).total() or sum(bool(run.selected(each)) for each in run.children(page))


def _later_pages(run: PastRun, page: Visit) -> list[Visit]:
    """The pages that it leads to which have items of its own kind, or are not fetched yet."""

    def goes_on(child: Visit) -> bool:
        last = run.last_hop(child)
        is_new = last == child or last.origin == child.id
        return last.cause is None or (is_new and run.selected(last).keys() == kind and _size(run, last) > 0)

    kind = run.selected(page).keys()
    return [each for each in run.children(page) if each.item is None and goes_on(each)]


def _offers(run: PastRun, page: Visit) -> list[tuple[str, str]]:
    """The place and any URL of each link and button or, in JSON, of each key around the items."""
    document, offers = run.document(page), []
    if not document.format.is_page:
        return [(each.place, "") for each in fragments_of(document) if "[]" not in each.place]
    normalise, base = Scope(run.recipe.crawl, ()).normalise, document.base_url or page.url
    for each in document.select(f"body :is({_LINKS},{_BUTTONS})"):
        href = each.attr("data-href") or each.attr("data-url") or each.attr("href")
        if not each.closest(_DISABLED):
            offers.append((place_of(each), (href and normalise(base, href, document.encoding)) or ""))
    return offers


def _shape(url: str) -> tuple[str, frozenset[str]]:
    return shape_of(url), parameter_names(url)


def links_to(run: PastRun, page: Visit, target: str) -> bool:
    return any(url == target for _, url in _offers(run, page))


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
    if step.kind.is_joined:
        return f"the {step.kind} link of {step.title}"
    if step.parent:
        return f"the request for {step.title} from item {page.item} of {step.parent.name}"
    return f"a Request for {step.title}" if page.way is Way.FIRST else "a link"
