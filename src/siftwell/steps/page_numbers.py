"""What a URL says of its place in a listing.

/flats?sort=new&page=3      is page 3 of the listing whose stem is ("flats", {sort=new})
/flats/page/1, /flats       are both its first page
"""

import re
from urllib.parse import parse_qsl

from siftwell.base.patterns import lazy_regex

_PAGE = r"page(?:[-_]?(?:no|nr|num|number|index))?|paged|pg|p(?!/)|pagina|seite|str[ao]na|puslapis|sivu|sida"
# The first group is the word for "page", which an offset lacks. The second is the number.
NUMBERED = lazy_regex(rf"(?<=[?&/_-])(?:({_PAGE})[=/_-]?|(?:offset|start|skip)=)(\d{{1,7}})(?![\w-])", re.I)
_LAST_DIGITS = lazy_regex(r"([/=-])(\d{1,5})(?=/?$|\.\w+$)")
_DIGITS = lazy_regex(r"(\d{1,9})")
_FILE_NAME = lazy_regex(r"(?:index)?\.(?:html?|php|aspx?)$")
_DATE = lazy_regex(r"(?<!\d)(?:19|20)\d\d(?:\d\d){0,2}(?!\d)|(?:date|day|week|month|year)\w*[=/]", re.I)

Stem = tuple[str, frozenset[tuple[str, str]]]


def last_number(url: str) -> re.Match[str] | None:
    return next(reversed([*NUMBERED.finditer(url)]), None)


def is_first(url: str) -> bool:
    """Whether a URL names no page but the first."""
    found = last_number(url)
    return found is None or int(found[2]) <= bool(found[1])


def is_numbered(url: str) -> bool:
    return NUMBERED.search(url) is not None


def is_dated(url: str) -> bool:
    """Whether a URL is a page of a calendar, where an empty month says nothing of the next."""
    return not is_numbered(url) and _DATE.search(url.split("/", 3)[-1]) is not None


def stem_of(url: str) -> Stem:
    """The path and the query that all of a listing's pages share."""
    found = last_number(url)
    address, _, query = (url[: found.start()] + url[found.end() :] if found else url).partition("?")
    path = _FILE_NAME.sub("", address.split("/", 3)[-1]).strip("/_-")
    return path, frozenset(parse_qsl(query) if query else ())


def is_beside(url: str, other: str) -> bool:
    """Whether two URLs have one path, numbers aside."""
    return _DIGITS.sub("", stem_of(url)[0]).strip("/") == _DIGITS.sub("", stem_of(other)[0]).strip("/")


def is_later(url: str, target: str) -> bool:
    here, there = last_number(url), last_number(target)
    return int(there[2]) > (int(here[2]) if here else 1) if there else counts_on(url, target)


def counts_on(url: str, target: str) -> bool:
    """Whether the target is the URL with one number raised by one, or with a 2 added."""
    here, there = (_DIGITS.split(each.split("/", 3)[-1]) for each in (url, target))
    if len(here) != len(there):
        return len(there) == len(here) + 2 and there[-2] == "2" and target.startswith(url.rstrip("/"))
    changed = [(old, new) for old, new in zip(here, there, strict=True) if old != new]
    return (
        len(changed) == 1
        and all(map(str.isdecimal, changed[0]))
        and int(changed[0][1]) == int(changed[0][0]) + 1
    )


def turned(url: str, pages: int) -> str | None:
    """The URL of the page that lies so many pages on, or back."""
    found = last_number(url) or _LAST_DIGITS.search(url)
    if found is None or found[1] is None:
        return None
    return f"{url[: found.start(2)]}{int(found[2]) + pages}{url[found.end(2) :]}"


def without_pager(links: list[str], url: str, next_page: str | None) -> list[str]:
    """A page's links, but for those to pages of its own listing. `?p=123` may be an item's, and stays."""
    target = next_page or url
    pagers = {_pager_of(each) for each in (url, target) if is_numbered(each)}
    if not pagers:
        return [link for link in links if link != target]
    stem = stem_of(url)

    def is_own(link: str) -> bool:
        return _pager_of(link) in pagers if is_numbered(link) else stem[0] in link and stem_of(link) == stem

    return [link for link in links if link != target and not is_own(link)]


def _pager_of(url: str) -> tuple[str | None, Stem] | None:
    found = last_number(url)
    return found and (found[1], stem_of(url))
