"""The `follow` entries, and the mark of a page with no results."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple
from urllib.parse import urljoin

from msgspec.structs import replace

from siftwell.base.terminal import counted
from siftwell.document import Selector, visible_text
from siftwell.inference.endings import empty_mark
from siftwell.inference.markers import xpath_string
from siftwell.inference.outline import Box
from siftwell.inference.paging import PagerLinks
from siftwell.inference.repair.findings import Finding, Status
from siftwell.inference.repair.pairing import Sides, path_of
from siftwell.inference.samples import Sample
from siftwell.inference.selectors import best_first, field_selectors, list_selectors
from siftwell.inference.trial import spread
from siftwell.recipe.crawl_plan import Follow

_MOST_PAGES = 12
_SELECTORS = 10
_KINDS = 4


class _Goal(NamedTuple):
    """What a `follow` entry should find on one new page."""

    page: Sample
    links: dict[Box, str]  # with their addresses
    shunned: set[str]  # addresses that the old page had too, and the entry passed over
    most: int


def mend_follow(follow: Follow, sides: Sides, where: str) -> tuple[Follow, Finding]:
    written = follow.css or follow.xpath or ""
    followed = {
        old: found
        for old in sides.before
        if old.is_markup and not old.detail_only and (found := _addresses(old, written))
    }
    if not followed:
        return follow, Finding(where, Status.UNCHECKED, f'"{written}" found no link on the old pages')
    news = spread([new for new in sides.like(followed) if not new.detail_only], _MOST_PAGES)
    if not news:
        why = f'no new page is like those where "{written}" found links'
        return follow, Finding(where, Status.UNCHECKED, why, is_missed=True)
    is_single = all(len(addresses) == 1 for addresses in followed.values())
    goals = [_goal(new, sides.counterpart[new], followed, is_single) for new in news]
    goals = [goal for goal in goals if goal.links]
    count = sum(len(_addresses(new, written)) for new in news)
    if count and _serves(written, goals, leeway=0.2):
        return follow, Finding(where, Status.SOUND, f'"{written}" finds {counted(count, "link")}')
    if not goals:
        return follow, Finding(
            where, Status.GONE, f'"{written}" finds no link, and none is like those that it found'
        )
    example = min(goals[0].links.values())
    for selector in _selectors(max(goals, key=lambda goal: len(goal.links)), is_single):
        if _serves(selector, goals, leeway=0.05):
            count = sum(len(_addresses(goal.page, selector)) for goal in goals)
            evidence = (
                f"it finds {counted(count, 'link')} on {counted(len(goals), 'page')}, such as {example}"
            )
            is_xpath = Selector(selector).is_xpath
            mended = replace(follow, css=None if is_xpath else selector, xpath=selector if is_xpath else None)
            return mended, Finding(where, Status.MENDED, evidence, repr(written), repr(selector))
    why = f'"{written}" misses links such as {example}, and no selector finds just those'
    return follow, Finding(where, Status.UNSURE, why)


def _goal(new: Sample, old: Sample, followed: dict[Sample, set[str]], is_single: bool) -> _Goal:
    """The links are known by their addresses, or else their words, or else the form of their addresses."""
    links, olds, known = _links(new), _links(old), followed[old]
    words = {
        _words(box) for box, address in olds.items() if address in known and not _words(box).isdigit()
    } - {""}
    if is_single:
        onward = (
            PagerLinks(new).next_link() if _addresses(old, PagerLinks(old).next_link()) == known else None
        )
        by_words = {address for box, address in links.items() if _words(box) in words}
        wanted = _addresses(new, onward) or (by_words if len(by_words) == 1 else known)
        # A numbered link leads there from this page only.
        return _Goal(
            new,
            {box: to for box, to in links.items() if to in wanted and (onward or not _words(box).isdigit())},
            set(),
            1,
        )
    shunned = set(olds.values()) - known
    forms = {_form(address) for addresses in followed.values() for address in addresses}
    free = {box: to for box, to in links.items() if to not in shunned}
    ways = (
        {box: to for box, to in free.items() if to in known},
        {box: to for box, to in free.items() if _words(box) in words},
        {box: to for box, to in free.items() if _form(to) in forms},
    )
    chosen = next((way for way in ways if 3 * len(set(way.values())) >= len(known)), ways[-1])
    return _Goal(new, chosen, shunned, 2 * max(len(known), len(chosen)))


def _serves(selector: str, goals: Sequence[_Goal], leeway: float) -> bool:
    found = [(goal, _addresses(goal.page, selector)) for goal in goals]
    missed = sum(len(set(goal.links.values()) - addresses) for goal, addresses in found)
    strayed = sum(len(addresses & goal.shunned) for goal, addresses in found)
    allowed = leeway * sum(len(set(goal.links.values())) for goal in goals)
    return max(missed, strayed) <= allowed and all(len(addresses) <= goal.most for goal, addresses in found)


def _selectors(goal: _Goal, is_single: bool) -> Iterator[str]:
    outline = goal.page.outline
    if is_single:
        link = next(iter(goal.links))
        yield from filter(None, [PagerLinks(goal.page).next_link()])
        yield from (
            one.css
            for one in islice(field_selectors(link, outline.root), _SELECTORS)
            if ":nth-" not in one.css
        )
        yield f"//a[normalize-space()={xpath_string(' '.join(link.element.text.split()))}]"
        return
    # An item often links to its page twice, from its picture and from its name.
    kinds: dict[object, list[Box]] = defaultdict(list)
    for box in goal.links:
        kinds[box.path, box.classes, box.end > box.start].append(box)
    lists = [*sorted(kinds.values(), key=len, reverse=True)[:_KINDS], list(goal.links)]
    found = best_first(
        [
            one
            for boxes in lists
            for one in islice(list_selectors(boxes, outline, exact=False), 3 * _SELECTORS)
        ]
    )
    # New items have addresses that no old page had, but of the same form.
    forms = {_form(address)[:2] for address in goal.links.values()}
    yield from sorted(
        (one.css for one in found),
        key=lambda css: sum(
            _form(to)[:2] not in forms or to in goal.shunned for to in _addresses(goal.page, css)
        ),
    )


def _words(link: Box) -> str:
    return visible_text(link.element).casefold() or link.element.attr("aria-label") or ""


def _links(page: Sample) -> dict[Box, str]:
    boxes = (
        box
        for box in page.outline.boxes
        if box.tag in ("a", "area") or (box.tag == "link" and box.element.attr("rel") == "next")
    )
    return {box: address for box in boxes if (address := _address(page, box.element.attr("href") or ""))}


def _addresses(page: Sample, selector: str | None) -> set[str]:
    try:
        return (
            {address for href in page.document.hrefs(selector) if (address := _address(page, href))}
            if selector
            else set()
        )
    except ValueError:  # an XPath can fail on the page that it meets
        return set()


def _address(page: Sample, href: str) -> str:
    href = href.strip()
    try:
        return (
            ""
            if not href or href.startswith(("#", "javascript:", "mailto:"))
            else path_of(urljoin(page.base_url or "/", href))
        )
    except ValueError:
        return ""


def _form(address: str) -> tuple[int, str, str, tuple[str, ...]]:
    path, _, query = address.partition("?")
    steps = path.strip("/").split("/")
    first = steps[0] if len(steps) > 1 and len(steps[0]) < 12 else ""
    ending = re.sub(r"\d+", "9", re.sub(r"[^\W\d_]+(?:-[^\W\d_]+)*", "a", steps[-1]))[-4:]
    return len(steps), first, ending, tuple(pair.partition("=")[0] for pair in query.split("&"))


def mend_empty_mark(mark: str, marked: Sequence[Sample], sides: Sides, where: str) -> tuple[str, Finding]:
    news = sides.like(set(marked))
    if not news:
        return mark, Finding(where, Status.UNCHECKED, "no new page is without results")
    if all(Selector(mark).find(new.document.root) for new in news):
        return mark, Finding(where, Status.SOUND, f"it marks {counted(len(news), 'page')}")
    texts = {visible_text(element) for old in marked for element in old.document.select(mark)}
    others = [new for new in sides.after if new.is_markup and new not in news]
    for line in news[0].outline.lines:
        if any(line.text in text for text in texts) and (selector := empty_mark(line.box, news, others)):
            evidence = f'it finds "{line.text[:60]}", and only on pages with no results'
            return selector, Finding(where, Status.MENDED, evidence, repr(mark), repr(selector))
    return mark, Finding(
        where, Status.UNSURE, "it no longer marks a page that had no results, and its words are gone"
    )
