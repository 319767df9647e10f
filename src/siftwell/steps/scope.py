"""Which URL a link means, and whether the crawl wants it.

A fragment is dropped, since no server sees it. In a browser a route such as `#/jugs` or `#!jugs` is kept,
because the page's scripts show another view for it.
"""

import re
from collections.abc import Iterable
from functools import partial
from urllib.parse import quote, unquote, urljoin

from ada_url import join_url

from siftwell.base.patterns import lazy_regex
from siftwell.base.urls import host_of, origin_of, url_pattern, without_port
from siftwell.document import Document
from siftwell.errors import UsageError
from siftwell.extraction.links import with_encoded_query
from siftwell.extraction.wanted import Wanted
from siftwell.recipe.crawl_plan import Crawl
from siftwell.steps.outcomes import Cause, Fault
from siftwell.steps.secrets import Secrets
from siftwell.steps.sign_outs import is_sign_out_path
from siftwell.steps.spelling import Speller

MAX_URL_LENGTH = 8000
SIGN_OUT_LINK = Fault(Cause.SIGN_OUT_LINK, "the sign-out link")
_ROUTE = lazy_regex(r"#[/!][^#]*")
# These lead to the first view, or are a button's link that leads nowhere.
_BARE_ROUTES = frozenset(("#/", "#!", "#!/"))


class Scope:
    def __init__(
        self, crawl: Crawl, origins: Iterable[str], secrets: Secrets | None = None, others: Iterable[str] = ()
    ) -> None:
        """`origins` are those that the crawl starts from, each as a scheme and a `host_of`.

        `others` are those that its steps name, which may be a third party's.
        """
        self.secrets = secrets or Secrets()
        starts = frozenset(origins)
        self.origins = starts.union(others)
        self._start_hosts = frozenset(origin.partition("//")[2] for origin in starts)
        self._known_hosts = frozenset(origin.partition("//")[2] for origin in self.origins)
        named = [
            host if host.startswith("*.") else host_of(join_url(f"http://{host}", "/"))
            for host in crawl.hosts
        ]
        self._hosts = frozenset(host.removeprefix("*.") for host in named)
        self._domains = tuple(host[1:] for host in named if host.startswith("*."))
        self._allow = list(map(url_pattern, crawl.allow))
        self._deny = list(map(url_pattern, crawl.deny))
        self._speller = Speller(crawl)
        # A site on an unusual port cannot move to https without changing its port too.
        plain = (re.match(r"http://(?:[^/@]*@)?([^/?#]+:)(?!80\b)\d+(?:[/?#]|$)", url) for url in crawl.start)
        self._secured = tuple(f"https://{found[1].lower()}" for found in plain if found)
        self._signed_in = crawl.login is not None
        self.has_routes = crawl.browser is not None
        self._bare_routes = _BARE_ROUTES - {"#" + url.partition("#")[2] for url in crawl.start}

    def normalise(
        self, base: str, href: str, encoding: str | None = None, *, is_ours: bool = False
    ) -> str | None:
        """The one spelling of the URL that a link means; None if it is broken or not HTTP.

        A link that `is_ours` comes from the recipe, and so may name secrets.
        """
        if self.secrets:
            join = partial(absolute, encoding=encoding, routes=self.has_routes)
            url = self.secrets.joined(join, base, href, is_ours)
        else:
            url = absolute(base, href, encoding, routes=self.has_routes)
        if url and "#" in url:
            address, mark, route = url.partition("#")
            route = self._speller.without_ignored(mark + route)
            return self._speller.spell(address) + ("" if route in self._bare_routes else route)
        return url and self._speller.spell(url)

    def locate(self, base: str, link: str, encoding: str | None = None) -> str:
        """Where an item's link leads. From a saved file, a relative one leads to a neighbouring file."""
        if base.startswith("file:") and "://" not in link:
            return urljoin(base, quote(unquote(link.partition("#")[0])))
        return self.normalise(link if base.startswith("file:") else base, link, encoding) or link

    def has_host(self, url: str) -> bool:
        """Whether the URL's host may be crawled."""
        return host_of(url) in self._known_hosts or self.is_trusted(url)

    def is_trusted(self, url: str) -> bool:
        """Whether the URL's host may be sent the crawl's credentials."""
        host = host_of(url)
        if host in self._start_hosts or host in self._hosts:
            return True
        name = without_port(host)
        return name in self._hosts or name.endswith(self._domains) or url.startswith(self._secured)

    def is_downgrade(self, url: str) -> bool:
        """Whether a request would go in clear to a host that the crawl was told to reach by https."""
        if url.startswith("https:") or f"http://{(host := host_of(url))}" in self.origins:
            return False
        return host in self._known_hosts or any(origin.startswith("https:") for origin in self.origins)

    def admits(self, url: str, *, by_link: bool = True) -> bool:
        return self.has_host(url) and self.lets_through(url, by_link=by_link)

    def lets_through(self, url: str, *, by_link: bool = True) -> bool:
        """Whether `deny` and `allow` admit a URL. `allow` applies to links only, not to pages asked for."""
        if self._deny and any(pattern.search(url) for pattern in self._deny):
            return False
        return not (by_link and self._allow) or any(pattern.search(url) for pattern in self._allow)

    def why_outside(self, url: str, *, is_file: bool = False) -> Fault | None:
        """Why a request that the recipe or the user's code made outright is not sent.

        A file may be on any host: sites keep theirs elsewhere, and a file leads nowhere.
        """
        if not (is_file or self.has_host(url)):
            return Fault(Cause.OUT_OF_SCOPE, "its host is out of scope; crawl.hosts can add it")
        is_denied = any(pattern.search(url) for pattern in self._deny)
        return Fault(Cause.DENIED, "crawl.deny matches it") if is_denied else None

    def why_skip(self, url: str, wanted: Wanted | None) -> Fault | None:
        """Why a URL that a page led to is not worth a request."""
        if len(url) > MAX_URL_LENGTH:
            return Fault(Cause.URL_TOO_LONG, f"the URL is longer than {MAX_URL_LENGTH:,} characters")
        path = url[len(origin_of(url)) :]
        if wanted and not wanted.by_name(path.partition("#")[0].partition("?")[0]):
            return Fault(Cause.NOT_A_PAGE, "not a page")
        if self._signed_in and is_sign_out_path(path):
            return SIGN_OUT_LINK
        return None


def with_route(url: str, location: str) -> str:
    """A redirect keeps the route of the URL that was asked for, unless it names a fragment of its own."""
    _, mark, route = url.partition("#")
    return location if "#" in location else location + mark + route


def url_option(url: str | None) -> str | None:
    """The URL that `--url` gives, as a browser would spell it. Raises UsageError unless it is whole."""
    whole = absolute(url, url) if url else None
    if url and whole is None:
        raise UsageError(f'--url must be a whole http or https URL, not "{url}"')
    return whole


def base_of(url: str, document: Document) -> str:
    """What the links of the page at a URL are relative to."""
    return (document.base_href and absolute(url, document.base_href)) or url


def absolute(base: str, href: str, encoding: str | None = None, *, routes: bool = False) -> str | None:
    """Resolve as a browser does, then drop any credentials and the fragment. `routes` keeps a route."""
    try:
        url = join_url(base, href if href.isascii() else with_encoded_query(href, encoding))
    except ValueError:
        return None
    if not url.startswith(("https://", "http://")):
        return None
    if (mark_at := url.find("#")) > 0:
        route = routes and _ROUTE.match(url, mark_at)
        url = url[: route.end() if route else mark_at]
    if "@" in url and "@" in (origin := origin_of(url)):
        return f"{origin.partition('//')[0]}//{origin.rpartition('@')[2]}{url[len(origin) :]}"
    return url
