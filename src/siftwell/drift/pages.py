"""Signs that pages are still on the site, and that the crawl no longer gets to them.

A page that leads to fewer pages than it did is looked at in two ways. It may still link to those pages,
which the recipe no longer follows. Or it may be a listing's page that is as full as before, and is now the
last. That alone proves nothing, as 200 jobs may become exactly 100. So it is compared with the page on which
the listing ended last time: a "More" button that the old end lacked shows that this is no end.
"""

from collections import Counter
from collections.abc import Iterator
from itertools import islice

from siftwell.base.urls import parameter_names, shape_of
from siftwell.document import Element
from siftwell.drift.content import Content, place_of
from siftwell.drift.counterparts import paired_follows
from siftwell.drift.thresholds import FEWEST, PAGES_OPENED, UNREAD
from siftwell.recipe.steps import SITEMAP, StepKind
from siftwell.steps.edges import Way
from siftwell.steps.scope import Scope
from siftwell.store.history import PastRun, RunPair
from siftwell.store.model import Visit
from siftwell.verdict.summary import Summary

_CONTROLS = "a,button,input,[onclick],[role=button],[class*=next i],[class*=more i],[class*=scroll i]"
_DISABLED = ".disabled,[disabled],[aria-disabled=true],[hidden]"
_SEVERAL = 3  # so many listings that stop short, or sections that close, are no coincidence


def lost_pages(pair: RunPair, was: Summary, now: Summary, *, is_alike: bool) -> Iterator[str]:
    """One alarm for each way that has broken. In runs that are not alike, only `follow` entries count."""
    entries = {
        (old.name, old_place): (old.name_of(old.follow[old_place]), new.name_of(new.follow[place]), place)
        for old, old_place, new, place in paired_follows(pair.old.recipe, pair.new.recipe)
    }
    told: set[str] = set()
    stops: Counter[str] = Counter()
    for before, page, lost in islice(pair.lost_children(), 2 * PAGES_OPENED):
        first, way = lost[0], way_to(pair.old, lost[0])
        is_unmatched, is_dead = False, False
        if first.via is not None and pair.old.recipe.steps[first.step].follow:
            if (first.step, first.via) not in entries:
                continue
            old_name, name, place = entries[first.step, first.via]
            way, is_unmatched = f'the follow entry "{name}"', not page.matched >> place & 1
            is_dead = not now.follow[name].pages
        max_depth = pair.new.recipe.crawl.max_depth
        if (
            way in told
            or not (is_alike or is_unmatched)
            or (max_depth is not None and page.depth >= max_depth)
        ):
            continue
        sign = _still_linked(pair, before, page, lost, is_unmatched) or _halved_menu(pair, before, page, lost)
        if not sign and (later := _stopped_before(pair, before, page, lost)):
            stops[way] += is_dead and bool(_later_pages(pair.old, later))
            sign = _no_proper_end(pair, before, page, later)
            if stops[way] >= _SEVERAL:
                sign = sign or "is as full as before, like others that stop short"
        if sign:
            told.add(way)
            fault = "leads to fewer pages than"
            if is_dead:
                fault = f"matches on no page, but matched on {was.follow[old_name].pages:,}"
            yield f"{way[0].upper()}{way[1:]} {fault} in run {pair.old.run.id}: {page.source} {sign}."


def _still_linked(
    pair: RunPair, was: Visit, page: Visit, lost: list[Visit], is_unmatched: bool
) -> str | None:
    """A clause on a link that the page still has, and that the crawl no longer follows."""
    unasked = [each for each in lost if each.message is None and pair.later(each) is None]
    # An item that is now rejected makes no request, and the ledger accounts for that.
    if not unasked or (lost[0].item is not None and _rejected(pair.new, page) > _rejected(pair.old, was)):
        return None
    before = Counter(pair.moved(url) for url, _ in _links(pair.old, was))
    now = Counter(url for url, _ in _links(pair.new, page))
    targets = {pair.moved(each.url): each for each in unasked}
    shapes = set(map(_shape, targets))
    # The links may have changed along with their markup, so new ones of the same shape count too.
    new = [url for url in now if url not in before and _shape(url) in shapes and not pair.new.visit_of(url)]
    # A section that left the menu may stay in the footer, so every link to it must remain.
    kept = [url for url in targets if now[url] >= (1 if is_unmatched else before[url]) > 0]
    had, has = len(pair.old.children(was)), len(pair.new.children(page))
    usual = sum(
        _shape(url) in shapes and not pair.new.visit_of(url) for url in before.keys() - targets.keys()
    )
    is_many = len(kept) + max(0, min(len(new) - usual, had - has)) > max(1, UNREAD * had)
    telling = (
        kept + new if is_many or is_unmatched else [url for url in kept if _size(pair.old, targets[url]) > 1]
    )
    return f"still links to {telling[0]}" if telling else None


def _halved_menu(pair: RunPair, was: Visit, page: Visit, lost: list[Visit]) -> str | None:
    """A clause on a start page that has lost half of its sections, as when a script now builds them."""
    before, now = len(pair.old.children(was)), len(pair.new.children(page))
    if was.depth or lost[0].item is not None or 2 * now > before:
        return None
    sections = {_shape(each.url) for each in lost if _size(pair.old, each) >= FEWEST}
    is_menu = len(sections) >= _SEVERAL and any(_later_pages(pair.old, each) for each in lost)
    return f"leads to {now:,} sections, down from {before:,}" if is_menu else None


def _stopped_before(pair: RunPair, was: Visit, page: Visit, lost: list[Visit]) -> Visit | None:
    """The page that used to come next, if the listing now stops at a page that is as full as it was."""
    if _size(pair.new, page) < _size(pair.old, was) or _later_pages(pair.new, page):
        return None
    ids = {each.id for each in lost if pair.later(each) is None}  # the crawl judges a page that it asked for
    return next((each for each in _later_pages(pair.old, was) if each.id in ids), None)


def _no_proper_end(pair: RunPair, was: Visit, page: Visit, later: Visit) -> str | None:
    """A clause on a button or a link that the page has, and that the listing's old last page lacked."""
    end = later
    while onward := _later_pages(pair.old, end):
        end = onward[-1]
    link = {place_of(element) for url, element in _links(pair.old, was) if url == later.url}
    known = _controls(pair.old, end).keys() | (_controls(pair.old, was).keys() - link)
    # A pager stands twice at most, above and below the items. A commoner control belongs to the items.
    new = (place for place, count in _controls(pair.new, page).items() if count <= 2 and place not in known)
    return next((f'is as full as before, and has "{place}", unlike a last page' for place in new), None)


def _size(run: PastRun, page: Visit) -> int:
    """How many items a page has or, with none of its own, how many pages of items it leads to."""
    return run.selected(page).total() or sum(bool(run.selected(each)) for each in run.children(page))


def _rejected(run: PastRun, page: Visit) -> int:
    return sum(len(found.rejections) for found in run.result(page).sets)


def _later_pages(run: PastRun, page: Visit) -> list[Visit]:
    """The pages that it leads to which have items of its own kind, or are not fetched yet."""

    def goes_on(child: Visit) -> bool:
        last = run.last_hop(child)
        is_new = last == child or last.origin == child.id
        return last.cause is None or (is_new and run.selected(last).keys() == kind and _size(run, last) > 0)

    kind = run.selected(page).keys()
    return [each for each in run.children(page) if each.item is None and goes_on(each)]


def _controls(run: PastRun, page: Visit) -> Counter[str]:
    document = run.document(page)
    if document.format.is_page:
        return Counter(place_of(each) for each in document.select(_CONTROLS) if not each.closest(_DISABLED))
    return Counter(place for place in Content(document).places if "[]" not in place)


def _links(run: PastRun, page: Visit) -> Iterator[tuple[str, Element]]:
    """Every URL that a page offers, also by an element that only a script would follow."""
    document = run.document(page)
    normalise, base = Scope(run.recipe.crawl, ()).normalise, document.base_url or page.url
    for each in document.select("body :is([href],[data-href],[data-url])") if document.format.is_page else ():
        href = each.attr("data-href") or each.attr("data-url") or each.attr("href") or ""
        if not each.closest(_DISABLED) and (url := normalise(base, href, document.encoding)):
            yield url, each


def _shape(url: str) -> tuple[str, frozenset[str]]:
    return shape_of(url), parameter_names(url)


def links_to(run: PastRun, page: Visit, target: str) -> bool:
    return any(url == target for url, _ in _links(run, page))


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
    if step.kind.adds_fields:
        return f"the detail link of {step.title}"
    if step.parent:
        return f"the request for {step.title} from item {page.item} of {step.parent.name}"
    return f"a Request for {step.title}" if page.way is Way.FIRST else "a link"
