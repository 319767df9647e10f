"""Whether a page offers a next page, whatever the recipe follows.

    /flats?page=3 links to ?page=2, ?page=4 and ?page=9     the way on is ?page=4, and 6 pages lie ahead
    {"results": [...], "has_more": true}                    there is a way on, though it has no URL

A listing has ended only where nothing is offered, so this reads the page and not the recipe. It asks for
strong signs, since "next" also stands on carousels and at the foot of articles.
"""

import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple
from urllib.parse import parse_qsl

from siftwell.document import Document, Element, Format, compiled_selector
from siftwell.recipe.crawl_plan import Follow
from siftwell.steps.paging import next_in_link_header
from siftwell.steps.scope import absolute, base_of

_PAGE = r"page(?:[-_]?(?:no|nr|num|number|index))?|paged|pg|p(?!/)|pagina|seite|str[ao]na|puslapis|sivu|sida"
_NUMBERED = re.compile(rf"(?<=[?&/_-])(?:({_PAGE})[=/_-]?|(?:offset|start|skip)=)(\d{{1,7}})(?![\w-])", re.I)
_LAST_DIGITS = re.compile(r"([/=-])(\d{1,5})(?=/?$|\.\w+$)")
_DIGITS = re.compile(r"\d+")
_NEXT_WORD = re.compile(
    r"next|older|weiter|suivant|siguiente|pr[oó]xim|avanti|volgende|kitas|toliau|nast[eę]pn|dal[eš]|след|далее"
    r"|[次下다]|^\s*[>›»→]\s*$",
    re.I,
)
_PAGER_WORD = re.compile(r"more|pag(?:in|er)", re.I)
_DECLARED = "a[rel~=next i][href],link[rel~=next i][href],a[class*=next i][href],[class*=next i] > a[href]"
_DISABLED = "[class*=disabled i],[class*=inactive i],[disabled],[aria-disabled=true],[hidden]"
_INERT = re.compile(r"\s*(?:#.*|javascript:\s*(?:void\W*0\W*|;)?)?\s*", re.I)
_FILE_NAME = re.compile(r"(?:index)?\.(?:html?|php|aspx?)$")
_HAS_MORE = re.compile(r"(?:has|is)_?(?:more|next)(?:_?(?:pages?|results|items))?|more", re.I)
_NEXT_KEY = re.compile(r"next(?:_?page)?(?:_?(?:url|link|cursor|token|offset))?|@odata\.nextlink", re.I)
_CURSOR_KEY = re.compile(r"(?:end_?)?cursor|after|continuation(?:_?token)?", re.I)
_PAGES_KEY = re.compile(r"(?:total|num|nb)_?pages|page_?count|last_?page", re.I)
_THIS_PAGE_KEY = re.compile(r"(?:current_?)?page(?:_?number)?", re.I)
_JSON_DEPTH = 4

Stem = tuple[str, frozenset[tuple[str, str]]]


class Onward(NamedTuple):
    target: str  # a URL. Else a script, or a key of a JSON reply
    ahead: int = 1  # how many later pages there are, at least
    is_sure: bool = False  # it says `has_more`, or its pager has the page's number. "Next" may be a habit.


def is_first(url: str) -> bool:
    """Whether a URL names no page but the first."""
    found = _last_number(url)
    return found is None or int(found[2]) <= bool(found[1])


def is_numbered(url: str) -> bool:
    return _NUMBERED.search(url) is not None


def is_beside(url: str, other: str) -> bool:
    """Whether two URLs have one path, numbers aside."""
    return _DIGITS.sub("", _stem(url)[0]).strip("/") == _DIGITS.sub("", _stem(other)[0]).strip("/")


def others(url: str, links: list[str], offered: Onward | None) -> list[str]:
    """The links that are not to pages of the same listing. `?p=123` may be an item's."""
    target = offered.target if offered else url
    pagers = {_pager_of(each) for each in (url, target) if is_numbered(each)}
    stem = _stem(url)

    def is_own(link: str) -> bool:
        return _pager_of(link) in pagers if is_numbered(link) else stem[0] in link and _stem(link) == stem

    return [link for link in links if link != target and not (pagers and is_own(link))]


def _pager_of(url: str) -> tuple[str | None, Stem] | None:
    found = _last_number(url)
    return found and (found[1], _stem(url))


def page_after(url: str) -> str | None:
    """The URL with its page number raised by one."""
    found = _last_number(url) or _LAST_DIGITS.search(url)
    if found is None or found[1] is None:
        return None
    return f"{url[: found.start(2)]}{int(found[2]) + 1}{url[found.end(2) :]}"


def in_reply(url: str, document: Document, link_header: str | None, *, by_cursor: bool) -> Onward | None:
    """The way on that a reply shows by itself."""
    for href in next_in_link_header(link_header):
        return Onward(absolute(url, href) or href)
    if document.format is Format.JSON:
        return _in_json(url, document.json, by_cursor)
    if document.format is not Format.HTML:
        return None
    base, stem = base_of(url, document), _stem(url)
    numbered = _numbered(url, base, stem, document)
    for link in document.root.select(_DECLARED):
        target = absolute(base, link.attr("href") or "")
        if not target or target == url or _is_disabled(link):
            continue
        if numbered and numbered.target == target:
            break
        number = _last_number(target)
        is_later = number and (_is_later(url, target) if is_numbered(url) else number[2] == "2")
        if is_later or _stem(target)[0] == stem[0]:
            return Onward(target, numbered.ahead if numbered else 1)
    return numbered


def by_button(document: Document) -> Onward | None:
    """A pager or a "Load more" that only a script can work."""
    for button in document.root.select("button") if document.format is Format.HTML else ():
        text = button.text.strip()
        is_in_pager = (text == "2" or _NEXT_WORD.fullmatch(text)) and button.closest(
            "[class*=pagin i]"
        ) is not None
        is_submit = button.attr("name") is not None
        if (is_in_pager or text.casefold().startswith("load more")) and not (
            is_submit or _is_disabled(button)
        ):
            return Onward("a button that runs a script")
    return None


def by_entries(url: str, document: Document, entries: Sequence[Follow], *, is_later: bool) -> Onward | None:
    """The way on that a `follow` entry means: its one link, where that looks like a next link."""
    for entry in entries:
        if not entry.selector or entry.regex or entry.attr or document.format is not Format.HTML:
            continue
        found = compiled_selector(entry.selector).find(document.root)
        hrefs = set(document.hrefs(entry.selector)) if 0 < len(found) <= 2 else set()
        link = found[0] if found and isinstance(found[0], Element) else None
        is_button = link is not None and link.tag == "button" and not hrefs
        if not (len(hrefs) == 1 or is_button) or (link and _is_disabled(link)):
            continue
        href = hrefs.pop() if hrefs else ""
        target = absolute(base_of(url, document), href)
        words = [entry.selector, *((link.text[:20], link.attr("class") or "") if link else ())]
        is_named_next = any(map(_NEXT_WORD.search, words))
        says_next = is_named_next or any(map(_PAGER_WORD.search, words))
        if _INERT.fullmatch(href):
            # Where earlier pages had a real link, this is the last page's dead one.
            if says_next and not is_later:
                return Onward("a button that runs a script")
        elif target is None:
            if says_next:
                return Onward(href[:200])
        elif target == url or _is_later(target, url):
            continue
        elif is_named_next or (says_next and _stem(url)[0] == _stem(target)[0]) or _counts_on(url, target):
            return Onward(target)
    return None


def _is_disabled(link: Element) -> bool:
    parent = link.parent
    return link.matches(_DISABLED) or (isinstance(parent, Element) and parent.matches(_DISABLED))


def _last_number(url: str) -> re.Match[str] | None:
    return next(reversed([*_NUMBERED.finditer(url)]), None)


def _is_later(url: str, target: str) -> bool:
    here, there = _last_number(url), _last_number(target)
    return int(there[2]) > (int(here[2]) if here else 1) if there else _counts_on(url, target)


def _stem(url: str) -> Stem:
    """The path and the query that all of a listing's pages share."""
    found = _last_number(url)
    address, _, query = (url[: found.start()] + url[found.end() :] if found else url).partition("?")
    path = _FILE_NAME.sub("", address.split("/", 3)[-1]).strip("/_-")
    return path, frozenset(parse_qsl(query))


def _counts_on(url: str, target: str) -> bool:
    """Whether the target is the URL with one number raised by one, or with a 2 added."""
    here, there = (
        re.split(r"(\d{1,9})", url.split("/", 3)[-1]),
        re.split(r"(\d{1,9})", target.split("/", 3)[-1]),
    )
    if len(here) != len(there):
        return len(there) == len(here) + 2 and there[-2] == "2" and target.startswith(url.rstrip("/"))
    changed = [(old, new) for old, new in zip(here, there, strict=True) if old != new]
    return (
        len(changed) == 1
        and all(map(str.isdecimal, changed[0]))
        and int(changed[0][1]) == int(changed[0][0]) + 1
    )


def _numbered(url: str, base: str, stem: Stem, document: Document) -> Onward | None:
    own = _last_number(url)
    later: dict[int, str] = {}
    is_offset = False
    for href in set(filter(_NUMBERED.search, document.hrefs())):
        target = absolute(base, href)
        found = _last_number(target) if target else None
        if target and found and _stem(target) == stem:
            is_offset = not found[1]
            later[int(found[2])] = min(target, later.get(int(found[2]), target))
    now = int(own[2]) if own else 0 if is_offset or _counts_from_zero(document, later) else 1
    later = {number: target for number, target in later.items() if number > now}
    if not later or not (is_offset or now + 1 in later):
        return None
    target = later[min(later)]
    links = [link for link in document.root.select("a[href]") if _NUMBERED.search(link.attr("href") or "")]
    links = [
        link for link in links if absolute(base, link.attr("href") or "") == target and not _is_disabled(link)
    ]
    is_sure = any(link.text.strip().isdecimal() for link in links)
    return Onward(target, len(later) if is_offset else max(later) - now, is_sure) if links else None


def _counts_from_zero(document: Document, pages: dict[int, str]) -> bool:
    """There, the link that reads 2 leads to page 1."""
    links = document.root.select("a[href]") if 1 in pages else []
    numbers = (_last_number(link.attr("href") or "") for link in links if link.text.strip() == "2")
    return any(found and found[2] == "1" for found in numbers)


def _in_json(url: str, data: Any, by_cursor: bool) -> Onward | None:
    """The plainest sign decides, since a last page may still hold a cursor."""
    pairs = list(_envelope(data, _JSON_DEPTH))
    for pattern in (_HAS_MORE, _NEXT_KEY, *([_CURSOR_KEY] if by_cursor else ())):
        if signs := [(key, value) for key, value in pairs if pattern.fullmatch(key)]:
            key = next((key for key, value in signs if value and value not in (-1, "false", "0")), None)
            return None if key is None else Onward(f'"{key}"', is_sure=pattern is _HAS_MORE)
    numbers = [(key, value) for key, value in pairs if type(value) is int]
    own = _last_number(url)
    now = next(
        (n for key, n in numbers if _THIS_PAGE_KEY.fullmatch(key)), int(own[2]) if own and own[1] else None
    )
    for key, last in numbers:
        if _PAGES_KEY.fullmatch(key) and now is not None and last > max(now, 1):
            return Onward(f'"{key}"', last - max(now, 1))
    return None


def _envelope(data: Any, depth: int) -> Iterator[tuple[str, Any]]:
    """The keys around a reply's items, which stand in lists."""
    if isinstance(data, dict) and depth and len(data) <= 100:
        for key, value in data.items():
            if not isinstance(value, list) and (not isinstance(value, dict) or "href" in value):
                yield key, value
            yield from _envelope(value, depth - 1)
