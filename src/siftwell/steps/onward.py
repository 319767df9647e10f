"""Whether a page offers a next page, whatever the recipe follows.

    /flats?page=3 links to ?page=2, ?page=4 and ?page=9     the way on is ?page=4, and 6 pages lie ahead
    {"results": [...], "has_more": true}                    there is a way on, though it has no URL

A listing has ended only where nothing is offered, so this reads the page and not the recipe. It asks for
strong signs, since "next" also stands on carousels and at the foot of articles.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from siftwell.base.patterns import lazy_regex
from siftwell.document import Document, Element, Format, compiled_selector
from siftwell.recipe.crawl_plan import Follow
from siftwell.steps.page_numbers import (
    NUMBERED,
    counts_on,
    is_beside,
    is_later,
    is_numbered,
    last_number,
    stem_of,
)
from siftwell.steps.paging import next_in_link_header
from siftwell.steps.reading import Sign
from siftwell.steps.scope import Scope, base_of
from siftwell.values import fold

# What a link to the next page says, in folded text: lower case, with no accents.
NEXT_WORDS = lazy_regex(
    r"\b(?:next|weiter|nachste\w*|vor(?:warts)?$|suivante?s?|suiv|siguientes?|sig$|proxim[ao]s?|seguinte|seguent"
    r"|successiv[aoie]|avanti|prossim[ao]|volgende|nasta|n[æe]ste|seuraava\w*|jargmi\w+|nakam(?:a|ais|o)|talak|kitas|sekantis"
    r"|toliau|pirmyn|nastepn\w+|dalej|dalsi\w*|nasledujuc\w+|nasledujici|naslednj\w+|naprej|slj?edec\w+|kovetkezo"
    r"|tovabb|urmato\w+|inainte|sonraki|ileri|berikutnya|selanjutnya|tiep|trang sau|след\w*"
    r"|далее|дальше|впер[её]д"
    r"|наступн\w+|дал[іi]|напред|επομεν\w+|הבא|التالي\w*|بعدی)\b"
    r"|下一?[页頁]|后一?页|次へ|次の|次ページ|다음|ถัดไป|अगल"
)
_ARROWS = frozenset(">›»→")
_PAGER_WORD = lazy_regex(r"more|pag(?:in|er)", re.I)
_GAP = r"(?:\s|&nbsp;|</?\w{1,6}[^<>]{0,80}>){1,6}"
_PAGE_OF = lazy_regex(
    rf"(?:[Pp](?:age|[aá]gina|uslapis)|[Ss](?:eite|tr[ao]na|ida)|[Сс]траница){_GAP}(\d{{1,5}}){_GAP}"
    rf"(?:of|von|de|di|sur|van|z|iš|av|из|/){_GAP}(\d{{1,5}})\b"
)
_OPENS = lazy_regex(r"(?:[>(|·:.–-]|[Ss]howing|&nbsp;)\s*$")  # and so is no part of a sentence
_DECLARED = "a[rel~=next i][href],link[rel~=next i][href],a[class*=next i][href],[class*=next i] > a[href]"
_DISABLED = "[class*=disabled i],[class*=inactive i],[disabled],[aria-disabled=true],[hidden]"
_HANDLED = "[onclick]:not([onclick^='return false']),[data-page],[data-url],[data-href],[hx-get]"
_INERT = lazy_regex(r"\s*(?:#(?![/!]).*|javascript:\s*(?:void\W*0\W*|;)?)?\s*", re.I)
_JSON_SIGNS = {
    Sign.FLAG: lazy_regex(r"(?:has|is)_?(?:more|next)(?:_?(?:pages?|results|items))?|more", re.I),
    Sign.LINK: lazy_regex(r"next(?:_?page)?(?:_?(?:url|link|cursor|token|offset))?|@odata\.nextlink", re.I),
}
_CURSOR_KEY = lazy_regex(r"(?:end_?)?cursor|after|continuation(?:_?token)?", re.I)
_PAGES_KEY = lazy_regex(r"(?:total|num|nb)_?pages|page_?count|last_?page", re.I)
_THIS_PAGE_KEY = lazy_regex(r"(?:current_?)?page(?:_?number)?", re.I)
_JSON_DEPTH = 4
_SCRIPTED = "a button that runs a script"


class Onward(NamedTuple):
    target: str  # a URL. Where there is none, words for a message: a script, or a JSON key in quotes
    ahead: int = 1  # how many later pages there are, at least
    sign: Sign = Sign.LINK


class OnwardFinder:
    """Looks at one reply."""

    def __init__(self, url: str, document: Document, scope: Scope, *, cursor: str | None) -> None:
        """`cursor` is the path that the recipe reads a cursor from, if it pages by one."""
        self._url = url
        self._document = document
        self._scope = scope
        self._cursor = cursor
        self._searches = _SEARCHES.get(document.format, _NO_SEARCHES)

    def offered(self, link_header: str | None) -> Onward | None:
        """The way on that the reply plainly shows."""
        for href in next_in_link_header(link_header):
            return Onward(self._scope.normalise(self._url, href) or href)
        return self._searches.plain(self)

    def meant_by(self, entries: Sequence[Follow], *, is_later_page: bool) -> Onward | None:
        """The way on that a `follow` entry selects: its one link, where that looks like a next link."""
        selectors = (each.selector for each in entries if each.selector and not (each.regex or each.attr))
        return next(
            filter(None, (self._searches.selected(self, one, is_later_page) for one in selectors)), None
        )

    def hinted(self, *, is_only_page: bool) -> Onward | None:
        """Weaker signs, for a page of items that offers nothing plainly."""
        return self._searches.weak(self, is_only_page)

    def _target(self, href: str | None) -> str | None:
        document = self._document
        return self._scope.normalise(base_of(self._url, document), href or "", document.encoding)

    def _by_links(self) -> Onward | None:
        """A link that is marked as the next, or else a pager's next number."""
        url, numbered = self._url, self._by_numbers()
        for link in self._document.root.select(_DECLARED):
            target = self._target(link.attr("href"))
            if not target or target == url or _is_disabled(link):
                continue
            if numbered and numbered.target == target:
                break
            number = last_number(target)
            leads_on = number and (is_later(url, target) if is_numbered(url) else number[2] == "2")
            if leads_on or stem_of(target)[0] == stem_of(url)[0]:
                return Onward(target, numbered.ahead if numbered else 1)
        return numbered

    def _by_numbers(self) -> Onward | None:
        hrefs = self._document.hrefs()
        if not NUMBERED.search("\n".join(hrefs)):
            return None
        stem, own = stem_of(self._url), last_number(self._url)
        targets = {href: self._target(href) for href in set(filter(NUMBERED.search, hrefs))}
        pages: dict[int, str] = {}
        is_offset = False
        for target in filter(None, targets.values()):
            if (found := last_number(target)) and stem_of(target) == stem:
                is_offset = not found[1]
                pages[int(found[2])] = min(target, pages.get(int(found[2]), target))
        if not pages:
            return None
        anchors = self._document.root.select("a[href]")
        links = [(link, targets[href]) for link in anchors if (href := link.attr("href") or "") in targets]
        # Where pages are counted from zero, the link that reads 2 leads to page 1.
        is_from_zero = 1 in pages and any(to == pages[1] and link.text.strip() == "2" for link, to in links)
        now = int(own[2]) if own else 0 if is_offset or is_from_zero else 1
        later = [number for number in pages if number > now]
        if not later or not (is_offset or now + 1 in later):
            return None
        target = pages[min(later)]
        captions = [link.text.strip() for link, to in links if to == target and not _is_disabled(link)]
        sign = Sign.NUMBER if any(map(str.isdecimal, captions)) else Sign.LINK
        return Onward(target, len(later) if is_offset else max(later) - now, sign) if captions else None

    def _by_selector(self, selector: str, is_later_page: bool) -> Onward | None:
        url, document = self._url, self._document
        found = compiled_selector(selector).find(document.root)
        hrefs = set(document.hrefs(selector)) if 0 < len(found) <= 2 else set()
        link = found[0] if found and isinstance(found[0], Element) else None
        has_handler = link is not None and link.matches(_HANDLED)
        is_button = link is not None and not hrefs and (link.tag == "button" or has_handler)
        if not (len(hrefs) == 1 or is_button) or (link and _is_disabled(link)):
            return None
        href = hrefs.pop() if hrefs else ""
        words = [selector, *((link.text[:20], link.attr("class") or "") if link else ())]
        says_next = any(map(_says_next, words))
        is_pager = says_next or any(map(_PAGER_WORD.search, words))
        if _INERT.fullmatch(href):
            # Where earlier pages had a real link, one that does nothing marks the last page.
            return Onward(_SCRIPTED) if is_pager and (has_handler or not is_later_page) else None
        if (target := self._target(href)) is None:
            return Onward(href[:200]) if is_pager else None
        if target == url or is_later(target, url):
            return None
        is_next = says_next or (is_pager and stem_of(url)[0] == stem_of(target)[0]) or counts_on(url, target)
        return Onward(target) if is_next else None

    def _by_captions(self, is_only_page: bool) -> Onward | None:
        return self._by_page_count() or (self._by_button() if is_only_page else None)

    def _by_page_count(self) -> Onward | None:
        """The way on that "Page 2 of 3" shows, where 2 is the page's own number."""
        source = self._document.source
        found = (
            each
            for each in _PAGE_OF.finditer(source)
            if _OPENS.search(source, max(0, each.start() - 40), each.start())
        )
        said = {(int(each[1]), int(each[2])) for each in found}
        own = last_number(self._url)
        if len(said) != 1:
            return None
        now, last = said.pop()
        if now >= last or (own and own[1] and now - int(own[2]) not in (0, 1)):
            return None
        for link in self._document.root.select("a[href]"):
            is_next = (text := link.text.strip()) == str(now + 1) or (len(text) < 20 and _says_next(text))
            if is_next and (target := self._target(link.attr("href"))) and target != self._url:
                return Onward(target, last - now, Sign.NUMBER)
        targets = filter(None, map(self._target, self._document.hrefs()))
        if not own and any(each != self._url and is_beside(self._url, each) for each in targets):
            return None  # one of these may be the next page, by a parameter that is not known for one
        return Onward(f'"page {now} of {last}"', last - now, Sign.NUMBER)

    def _by_button(self) -> Onward | None:
        """A pager or a "Load more" that only a script can work."""
        for button in self._document.root.select("button:not([name])"):
            text = button.text.strip()
            is_in_pager = button.closest("[class*=pagin i]") is not None and (text == "2" or _says_next(text))
            if (is_in_pager or text.casefold().startswith("load more")) and not _is_disabled(button):
                return Onward(_SCRIPTED)
        return None

    def _by_keys(self) -> Onward | None:
        """The way on in JSON. A flag such as `has_more` decides first, as a last page may hold a cursor."""
        pairs = list(_envelope(self._document.json, _JSON_DEPTH))
        counted = self._by_page_keys(pairs)
        tests: list[tuple[Sign, Callable[[str], object]]]
        tests = [(sign, pattern.fullmatch) for sign, pattern in _JSON_SIGNS.items()]
        if self._cursor:
            tests.append((Sign.LINK, self._is_cursor_key))
        for sign, is_its_key in tests:
            if said := [(key, value) for key, value in pairs if is_its_key(key)]:
                key = next((key for key, value in said if value and value not in (-1, "false", "0")), None)
                return None if key is None else Onward(f'"{key}"', counted.ahead if counted else 1, sign)
        return counted

    def _is_cursor_key(self, key: str) -> bool:
        """A usual name for a cursor, or the recipe's own, unless that is read from an item."""
        path = self._cursor or ""
        is_own = path.rpartition(".")[2] == key and path.replace(".", "_").isidentifier()
        return is_own or _CURSOR_KEY.fullmatch(key) is not None

    def _by_page_keys(self, pairs: list[tuple[str, Any]]) -> Onward | None:
        numbers = [(key, value) for key, value in pairs if type(value) is int]
        own = last_number(self._url)
        in_url = int(own[2]) if own and own[1] else None
        now = next((number for key, number in numbers if _THIS_PAGE_KEY.fullmatch(key)), in_url)
        for key, last in numbers:
            if _PAGES_KEY.fullmatch(key) and now is not None and last > max(now, 1):
                return Onward(f'"{key}"', last - max(now, 1))
        return None


class _Searches(NamedTuple):
    """How a way on is looked for in one format."""

    plain: Callable[[OnwardFinder], Onward | None] = lambda _: None
    selected: Callable[[OnwardFinder, str, bool], Onward | None] = lambda *_: None
    weak: Callable[[OnwardFinder, bool], Onward | None] = lambda *_: None


_NO_SEARCHES = _Searches()
_SEARCHES = {
    Format.HTML: _Searches(OnwardFinder._by_links, OnwardFinder._by_selector, OnwardFinder._by_captions),
    Format.JSON: _Searches(OnwardFinder._by_keys),
}


def _says_next(text: str) -> bool:
    """Whether a link's caption, its class or a selector says "next", in any language."""
    folded = fold(text)
    return "next" in folded or "older" in folded or folded in _ARROWS or NEXT_WORDS.search(folded) is not None


def _is_disabled(link: Element) -> bool:
    parent = link.parent
    return link.matches(_DISABLED) or (isinstance(parent, Element) and parent.matches(_DISABLED))


def _envelope(data: Any, depth: int) -> Iterator[tuple[str, Any]]:
    """The keys around a reply's items, which stand in lists."""
    if isinstance(data, dict) and depth and len(data) <= 100:
        for key, value in data.items():
            if not isinstance(value, list) and (not isinstance(value, dict) or "href" in value):
                yield key, value
            yield from _envelope(value, depth - 1)
