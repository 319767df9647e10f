"""Which URL a link means, and whether the crawl wants it."""

import fnmatch
import re
from collections.abc import Iterable
from contextlib import suppress
from urllib.parse import quote, unquote_plus, urlsplit

from ada_url import join_url

from siftwell.base.urls import PRINTABLE_ASCII, host_of, origin_of, without_port
from siftwell.extraction.wanted import Wanted
from siftwell.recipe.crawl_plan import Crawl

MAX_URL_LENGTH = 8000
SIGN_OUT_LINK = "the sign-out link"
_TRACKING = ("utm_*", "gclid", "gbraid", "wbraid", "dclid", "fbclid", "msclkid", "yclid", "ttclid", "twclid")
_SIGN_OUT_WORDS = (
    r"log[-_ ]?(?:out|off)|sign[-_ ]?(?:out|off)|abmelden|ausloggen|d[eé]connexion|atsijungti|wyloguj|iziet"
    r"|выйти|выход"
)
SIGN_OUT = re.compile(rf"(?<![^\W\d_])(?:{_SIGN_OUT_WORDS})(?![^\W\d_])|(?-i:Log[Oo]ut|Sign[Oo]ut)", re.I)


class Scope:
    def __init__(self, crawl: Crawl, start_hosts: Iterable[str]) -> None:
        self._start_hosts = frozenset(start_hosts)
        named = [
            host if host.startswith("*.") else host_of(join_url(f"http://{host}", "/"))
            for host in crawl.hosts
        ]
        self._hosts = frozenset(host.removeprefix("*.") for host in named)
        self._domains = tuple(host[1:] for host in named if host.startswith("*."))
        self._allow = [re.compile(pattern) for pattern in crawl.allow]
        self._deny = [re.compile(pattern) for pattern in crawl.deny]
        self._ignored = re.compile("|".join(map(fnmatch.translate, (*_TRACKING, *crawl.ignore_params))), re.I)
        # A site on an unusual port cannot move to https without changing its port too.
        plain = [urlsplit(url) for url in crawl.start if url.startswith("http://")]
        self._secured = tuple(f"https://{url.hostname}:" for url in plain if url.port not in (None, 80))
        self._signed_in = crawl.login is not None

    def normalise(self, base: str, href: str, encoding: str | None = None) -> str | None:
        """The one spelling of the URL that a link means; None if it is broken or not HTTP."""
        url = absolute(base, href, encoding)
        if url is None or "?" not in url:
            return url
        address, _, query = url.partition("?")
        kept = [
            pair for pair in query.split("&") if not self._ignored.match(unquote_plus(pair.split("=")[0]))
        ]
        return f"{address}?{'&'.join(kept)}" if any(kept) else address

    def has_host(self, url: str) -> bool:
        """Whether the URL's host may be crawled, and so be sent the recipe's headers."""
        host = host_of(url)
        if host in self._start_hosts or host in self._hosts:
            return True
        name = without_port(host)
        return name in self._hosts or name.endswith(self._domains) or url.startswith(self._secured)

    def admits(self, url: str, *, by_link: bool = True) -> bool:
        """`allow` narrows the links that are followed, not the pages that the recipe asks for outright."""
        return (
            self.has_host(url)
            and not any(pattern.search(url) for pattern in self._deny)
            and not (by_link and self._allow and not any(pattern.search(url) for pattern in self._allow))
        )

    def why_skip(self, url: str, wanted: Wanted) -> str | None:
        """Why a URL that a page led to is not worth a request."""
        if len(url) > MAX_URL_LENGTH:
            return f"the URL is longer than {MAX_URL_LENGTH:,} characters"
        path = url[len(origin_of(url)) :]
        if not wanted.by_name(path.partition("?")[0]):
            return "not a page"
        if self._signed_in and _is_sign_out(path):
            return SIGN_OUT_LINK
        return None


def _is_sign_out(path: str) -> bool:
    """A whole step of the path or query, so that /blog/how-to-log-out-of-anything stays a page."""
    steps = re.split(r"[/?&=.;]", unquote_plus(path))
    return any(len(step) <= 20 and SIGN_OUT.search(step) for step in steps)


def absolute(base: str, href: str, encoding: str | None = None) -> str | None:
    """Resolve as a browser does, then drop the fragment and any credentials."""
    if encoding and not href.isascii() and not encoding.lower().startswith("utf"):
        address, question, query = href.partition("?")
        with suppress(LookupError, UnicodeError):  # browsers write a query in the page's own encoding
            href = address + question + quote(query, PRINTABLE_ASCII, encoding)
    try:
        url = join_url(base, href)
    except ValueError:
        return None
    if not url.startswith(("https://", "http://")):
        return None
    url = url.partition("#")[0]
    if "@" in url and "@" in (origin := origin_of(url)):
        return f"{origin.partition('//')[0]}//{origin.rpartition('@')[2]}{url[len(origin) :]}"
    return url
