"""Mending the `follow` entries, and the mark of a page with no results.

An entry that found one link a page is taken for a next link. For any other, the links that it should find on
a new page are those with an address that it found before, or else with an address of the same form.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from msgspec.structs import replace

from siftwell.base.terminal import counted
from siftwell.document import Selector, visible_text
from siftwell.inference.markers import xpath_saying
from siftwell.inference.outline import Box
from siftwell.inference.paging import NO_URL, PagerLinks
from siftwell.inference.repair.findings import Finding, Status
from siftwell.inference.repair.pairing import Sides, path_of
from siftwell.inference.samples import Sample
from siftwell.inference.selectors import best_first, field_selectors, list_selectors
from siftwell.inference.surroundings import empty_mark
from siftwell.inference.trial import spread
from siftwell.recipe.crawl_plan import Follow
from siftwell.steps.scope import absolute, base_of

_MOST_PAGES = 12
_SELECTORS = 20
_KINDS = 4


class _Goal(NamedTuple):
    """What a `follow` entry should find on one new page."""

    page: Sample
    links: dict[Box, str]  # with their addresses
    shunned: set[str]  # addresses that the old page had too, and the entry passed over
    most: int


def mend_follow(follow: Follow, sides: Sides, where: str) -> tuple[Follow, Finding]:
    written = follow.css or follow.xpath or ""
    olds = (old for old in sides.before if old.is_markup and not old.named_only)
    followed = {old: found for old in olds if (found := _addresses(old, written))}
    if not followed:
        return follow, Finding(where, Status.UNCHECKED, f'"{written}" found no link on the old pages')
    news = spread([new for new in sides.like(followed) if not new.named_only], _MOST_PAGES)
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
        why = f'"{written}" finds no link, and none is like those that it found'
        return follow, Finding(where, Status.GONE, why)
    example = min(goals[0].links.values())
    for selector in _selectors(max(goals, key=lambda goal: len(goal.links)), is_single):
        if _serves(selector, goals, leeway=0.05):
            count = sum(len(_addresses(goal.page, selector)) for goal in goals)
            pages = counted(len(goals), "page")
            evidence = f"it finds {counted(count, 'link')} on {pages}, such as {example}"
            is_xpath = Selector(selector).is_xpath
            mended = replace(follow, css=None if is_xpath else selector, xpath=selector if is_xpath else None)
            return mended, Finding(where, Status.MENDED, evidence, repr(written), repr(selector))
    why = f'"{written}" misses links such as {example}, and no selector finds just those'
    return follow, Finding(where, Status.UNSURE, why)


def _goal(new: Sample, old: Sample, followed: dict[Sample, set[str]], is_single: bool) -> _Goal:
    links, olds, known = _links(new), _links(old), followed[old]
    if is_single:
        was_next = _addresses(old, PagerLinks(old).next_link()) == known
        onward = _addresses(new, PagerLinks(new).next_link()) if was_next else set()
        words = {_words(box) for box, address in olds.items() if address in known} - {""}
        # A numbered link leads there from this page only.
        links = {box: to for box, to in links.items() if onward or not _words(box).isdigit()}
        by_words = {address for box, address in links.items() if _words(box) in words}
        wanted = onward or (by_words if len(by_words) == 1 else known)
        return _Goal(new, {box: to for box, to in links.items() if to in wanted}, set(), 1)
    shunned = set(olds.values()) - known
    forms = {_form(address) for addresses in followed.values() for address in addresses}
    wanted = known.intersection(links.values())
    if 3 * len(wanted) < len(known):
        wanted = {to for to in links.values() if to not in shunned and _form(to) in forms}
    chosen = {box: to for box, to in links.items() if to in wanted}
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
        paths = islice(field_selectors(link, outline.root), _SELECTORS)
        yield from (one.css for one in paths if ":nth-" not in one.css)
        yield f"//a[{xpath_saying(link.element.text)}]"
        return
    # An item often links to its page twice, from its picture and from its name.
    kinds: dict[object, list[Box]] = defaultdict(list)
    for box in goal.links:
        kinds[box.path, box.classes, box.count > 0].append(box)
    lists = [*sorted(kinds.values(), key=len, reverse=True)[:_KINDS], list(goal.links)]
    found = [
        one for boxes in lists for one in islice(list_selectors(boxes, outline, exact=False), _SELECTORS)
    ]
    yield from (one.css for one in best_first(found))


def _words(link: Box) -> str:
    return visible_text(link.element).casefold() or link.element.attr("aria-label") or ""


def _links(page: Sample) -> dict[Box, str]:
    boxes = (
        box for box in page.outline.boxes if box.tag in ("a", "area") or box.element.attr("rel") == "next"
    )
    return {box: address for box in boxes if (address := _address(page, box.element.attr("href") or ""))}


def _addresses(page: Sample, selector: str | None) -> set[str]:
    try:
        return {_address(page, href) for href in page.document.hrefs(selector)} - {""} if selector else set()
    except ValueError:  # an XPath can fail on the page that it meets
        return set()


def _address(page: Sample, href: str) -> str:
    """The path and query that a link leads to, or nothing for one that leads to no page."""
    base = base_of(page.saved.url or NO_URL, page.document)
    return path_of(absolute(base, href) or "") if href.strip()[:1] not in ("", "#") else ""


def _form(address: str) -> tuple[int, str, str, tuple[str, ...]]:
    """Its depth, its first folder, the shape of its ending, and its parameters."""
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
    why = "it no longer marks a page that had no results, and its words are gone"
    return mark, Finding(where, Status.UNSURE, why)
