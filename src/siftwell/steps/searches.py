"""Which links on a search's page turn its pages.

    POST /search year=2025    links to /results?page=2
    POST /search year=2026    links to /results?page=2

The site keeps the search in its session, so that one URL is a page of each. Such a link is asked for once
for each search, within that search's turn. Any other link is fetched once for all.
"""

import re

from siftwell.base.patterns import lazy_regex

_SAYS_PAGER = lazy_regex(r"next|older|pag(?:er|ing|inat|es\b)", re.I)
_NAMES_A_PAGE = lazy_regex(r"[?&/_-](?:page\w{0,6}?|pg|offset|start|skip)[=/_-]?\d{1,7}\b", re.I)


def has_same_path(url: str, other: str) -> bool:
    return url.partition("?")[0] == other.partition("?")[0]


def names_a_page(url: str) -> bool:
    return _NAMES_A_PAGE.search(url) is not None


def pagers_among(urls: list[str], selector: str, own_url: str, *, has_items: bool) -> list[str]:
    """Which of one `follow` entry's links turn pages.

    The selector or the URL may say so. Otherwise two of these must hold: the page has items, the entry has
    only that link, and the link has the page's own path.
    """
    if _SAYS_PAGER.search(selector):
        return urls
    signs = has_items + (len(urls) == 1)
    return [url for url in urls if names_a_page(url) or signs + has_same_path(url, own_url) >= 2]
