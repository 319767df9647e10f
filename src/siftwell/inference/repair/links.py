"""The `follow` entries, and the mark of a page with no results."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple
from urllib.parse import urljoin

from siftwell.base.terminal import counted
from siftwell.document import Element, Selector, visible_text
from siftwell.inference.markers import POSITION
from siftwell.inference.paging import next_link
from siftwell.inference.repair.findings import Finding, Status
from siftwell.inference.repair.pages import Side, Sides, path_of
from siftwell.inference.selectors import costed_field_selectors, costed_item_selectors, xpath_string
from siftwell.recipe.crawl_plan import Follow

_MOST_PAGES = 12
_SELECTORS = 10


class _Wanted(NamedTuple):
    """What a `follow` entry should find on one new page."""

    side: Side
    links: list[Element]
    addresses: set[str]
    shunned: set[str]  # links that the old page had too, and the entry passed over
    most: int


def mend_follow(follow: Follow, sides: Sides, where: str) -> tuple[Follow, Finding]:
    written = str(follow)
    followed = {old: _addresses(old, written) for old in sides.before if old.is_html and not old.detail_only}
    followed = {old: addresses for old, addresses in followed.items() if addresses}
    if not followed:
        return follow, Finding(where, Status.UNCHECKED, f'"{written}" found no link on the old pages')
    news = [new for new in sides.like(followed) if not new.detail_only]
    if not news:
        why = f'no new page is like those where "{written}" found links'
        return follow, Finding(where, Status.UNCHECKED, why, is_missed=True)
    news = news[:: 1 + len(news) // _MOST_PAGES]
    is_single = all(len(addresses) == 1 for addresses in followed.values())
    words = _steady_words(written, list(followed)) if is_single else None
    wanted = [_wanted(new, sides, followed, words) for new in news]
    wanted = [page for page in wanted if page.links]
    found = sum(len(_addresses(new, written)) for new in news)
    if found and (not wanted or _serves(written, wanted, leeway=0.2)):
        return follow, Finding(where, Status.SOUND, f'"{written}" finds {counted(found, "link")}')
    if not wanted:
        why = f'"{written}" finds no link, and none is like those that it found'
        return follow, Finding(where, Status.GONE, why)
    for selector in _selectors(wanted, is_single=is_single):
        if _serves(selector, wanted, leeway=0.05):
            count = sum(len(_addresses(page.side, selector)) for page in wanted)
            evidence = f"it finds {counted(count, 'link')} on {counted(len(wanted), 'page')}"
            evidence += f", such as {min(wanted[0].addresses)}"
            mended = Follow(xpath=selector) if Selector(selector).is_xpath else Follow(css=selector)
            return mended, Finding(where, Status.MENDED, evidence, repr(written), repr(selector))
    why = f'"{written}" misses links such as {min(wanted[0].addresses)}, and no selector finds just those'
    return follow, Finding(where, Status.UNSURE, why)


def _wanted(new: Side, sides: Sides, followed: dict[Side, set[str]], words: str | None) -> _Wanted:
    old = sides.counterpart[new]
    links = _links(new)
    known = followed[old]
    shunned = set(_links(old).values()) - known
    if words is not None:  # one link with the same words on every page, as "next" is
        chosen = [link for link in links if _words(link) == words]
        if len({links[link] for link in chosen}) != 1:
            onward = next_link(new.document) if next_link(old.document) else None
            is_onward = onward and _addresses(old, next_link(old.document) or "") == known
            goals = _addresses(new, onward) if onward and is_onward else known
            # A numbered link leads there from this page only.
            chosen = [link for link in links if links[link] in goals and not _words(link).isdigit()]
            chosen = chosen or (_elements(new, onward) if onward and is_onward else [])
        addresses = {links[link] for link in chosen if link in links}
        return _Wanted(new, chosen if addresses else [], addresses, set(), 1)
    chosen = [link for link in links if links[link] in known]
    if len({links[link] for link in chosen}) * 3 < len(known):  # other items, so go by the form of their URLs
        forms = {_form(address) for addresses in followed.values() for address in addresses}
        texts = {_words(link) for link, address in _links(old).items() if address in known} - {""}
        chosen = [link for link in links if links[link] not in shunned and _words(link) in texts]
        if len(chosen) * 3 < len(known):
            chosen = [link for link in links if links[link] not in shunned and _form(links[link]) in forms]
        shunned -= {links[link] for link in chosen}
    return _Wanted(new, chosen, {links[link] for link in chosen}, shunned, 2 * max(len(known), len(chosen)))


def _serves(selector: str, wanted: Sequence[_Wanted], leeway: float) -> bool:
    missed = strayed = 0
    for page in wanted:
        found = _addresses(page.side, selector)
        if len(found) > page.most:
            return False
        missed += len(page.addresses - found)
        strayed += len(found & page.shunned)
    total = sum(len(page.addresses) for page in wanted)
    return missed <= leeway * total and strayed <= leeway * total


def _selectors(wanted: Sequence[_Wanted], *, is_single: bool) -> Iterator[str]:
    page = max(wanted, key=lambda one: len(one.addresses))
    if is_single:
        link = page.links[0]
        markers = list(islice(costed_field_selectors(link, None), _SELECTORS))
        yield from filter(None, [next_link(page.side.document)])
        if words := link.text.strip():
            yield from (marker.css for marker in markers if marker.cost < 2)
            yield f"//a[normalize-space()={xpath_string(' '.join(words.split()))}]"
        yield from (marker.css for marker in markers if marker.cost < POSITION or "nth-" not in marker.css)
        return
    # An item often links to its page twice, from its picture and from its name.
    kinds: dict[tuple[str, ...], list[Element]] = {}
    for link in page.links:
        path = tuple(one.tag for one in link.ancestors if isinstance(one, Element))
        kinds.setdefault((*path, link.attr("class") or "", str(bool(link.text.strip()))), []).append(link)
    forms = {_form(address)[:2] for one in wanted for address in one.addresses}
    ranked = []
    for links in [*sorted(kinds.values(), key=len, reverse=True)[:4], page.links]:
        markers = list(costed_item_selectors(links))
        plain = [marker for marker in markers if ":" not in marker.css]
        for marker in dict.fromkeys([*plain[: 3 * _SELECTORS], *markers[:_SELECTORS]]):
            found = strayed = 0
            for one in wanted:
                addresses = _addresses(one.side, marker.css)
                alike = {address for address in addresses - one.shunned if _form(address)[:2] in forms}
                found, strayed = found + len(alike), strayed + len(addresses - alike)
            is_loose = not re.search(r"[.#\[]|h\d", marker.css)  # it would take any link that is added
            ranked.append((strayed, -found, is_loose, marker.cost + (not links[0].text.strip()), marker.css))
    yield from (css for *_, css in sorted(ranked))


def _steady_words(selector: str, olds: Sequence[Side]) -> str | None:
    words = Counter(_words(link) for old in olds for link in _elements(old, selector)[:1])
    return next(iter(words)) if len(words) == 1 else None


def _elements(side: Side, selector: str) -> list[Element]:
    found = side.document.select(selector.removesuffix("/@href"))
    return [one.closest("[href]") or one.select_one("a[href]") or one for one in found]


def _words(link: Element) -> str:
    return visible_text(link).casefold() or link.attr("aria-label") or link.attr("rel") or ""


def _links(side: Side) -> dict[Element, str]:
    links = side.document.select("a[href],area[href],link[rel~=next][href]")
    return {link: address for link in links if (address := _address(side, link.attr("href") or ""))}


def _addresses(side: Side, selector: str) -> set[str]:
    try:
        return {address for href in side.document.hrefs(selector) if (address := _address(side, href))}
    except ValueError:  # an XPath can fail on the page that it meets
        return set()


def _address(side: Side, href: str) -> str:
    href = href.strip()
    if not href or href.startswith(("#", "javascript:", "mailto:")):
        return ""
    try:
        return path_of(urljoin(side.page.base_url or "/", href))
    except ValueError:
        return ""


def _form(address: str) -> tuple[int, str, str, tuple[str, ...]]:
    path, _, query = address.partition("?")
    steps = path.strip("/").split("/")
    first = steps[0] if len(steps) > 1 and len(steps[0]) < 12 else ""
    ending = re.sub(r"\d+", "9", re.sub(r"[^\W\d_]+(?:-[^\W\d_]+)*", "a", steps[-1]))[-4:]
    return len(steps), first, ending, tuple(pair.partition("=")[0] for pair in query.split("&"))


def mend_empty_mark(mark: str, marked: Sequence[Side], sides: Sides, where: str) -> tuple[str, Finding]:
    news = sides.like(set(marked))
    if not news:
        return mark, Finding(where, Status.UNCHECKED, "no new page is without results")
    if all(Selector(mark).find(new.document.root) for new in news):
        return mark, Finding(where, Status.SOUND, f"it marks {counted(len(news), 'page')}")
    texts = {visible_text(element) for old in marked for element in old.document.select(mark)} - {""}
    others = [new for new in sides.after if new.is_html and new not in news]
    for element in news[0].document.select("body *")[::-1]:
        if len(element.text) < 1000 and (text := visible_text(element)) in texts:
            named = [
                one.css for one in islice(costed_field_selectors(element, None), _SELECTORS) if one.cost < 2.5
            ]
            by_words = f"//*[normalize-space()={xpath_string(' '.join(element.text.split()))}]"
            # With no full page to try it on, only its words are sure not to mark one.
            for selector in [*named, by_words] if others else [by_words]:
                marks = [bool(side.document.select(selector)) for side in [*news, *others]]
                if marks == [True] * len(news) + [False] * len(others):
                    evidence = f'it finds "{text[:60]}", and only on pages with no results'
                    return selector, Finding(where, Status.MENDED, evidence, repr(mark), repr(selector))
    return mark, Finding(
        where, Status.UNSURE, "it no longer marks a page that had no results, and its words are gone"
    )
