"""Turns a page's hrefs into the URLs to follow, and seldom needs a URL parser for that.

Menus repeat, so each folder remembers what its pages' hrefs led to. A new href is passed to the highest
folder that can answer it: from `/a/b/`, `../c` is the `c` of `/a/`, and `/d` is asked of `/`. A plain name
such as `c` is just appended to its folder.
"""

import re
from collections.abc import Collection, Iterable, Sequence

from siftwell.base.caches import share_of
from siftwell.base.urls import origin_of
from siftwell.steps.edges import PackedUrls
from siftwell.steps.scope import Scope

_REMEMBERED = 100_000
# These lead to the same place from any page of a site.
_ROOTED = re.compile(r"/|https?://|(?!https?:)[a-z][a-z0-9+.-]*:", re.I | re.A)
# Anything else ("", "?page=2", "#top", "http:x", leading spaces) may depend on the whole base URL.
_IN_FOLDER = re.compile(r"[\w.%~-]+(?:[/?#]|$)")
# No parser would change it: it has no escape, no query and no `.` or `..` segment.
_PLAIN = re.compile(r"/?((?:[\w~-][\w.~-]*+/?)++)#?", re.ASCII)
_OUT_OF_SCOPE = ""


class LinkResolver:
    def __init__(self, scope: Scope) -> None:
        self.scope = scope
        self.size = 0  # of all that is remembered
        self.history = 0  # see PackedUrls
        self.new: list[str] = []  # the current page's URLs that did not come from memory
        self._folders: dict[tuple[str, str | None], _Folder] = {}

    def resolve(self, base: str, hrefs: Sequence[str], encoding: str | None = None) -> list[str]:
        """The distinct URLs in scope, in the page's order."""
        self._begin_page()
        return list(self._urls(base, hrefs, encoding))

    def pack(self, base: str, hrefs: Sequence[str], encoding: str | None = None) -> PackedUrls:
        """What `resolve` gives, along with which of those URLs this resolver had not met."""
        self._begin_page()
        before = self.history
        urls = self._urls(base, hrefs, encoding)
        new = self.new and list(filter(None, dict.fromkeys(self.new)))
        return PackedUrls("\n".join(urls), len(urls), new, before, self.history)

    def _begin_page(self) -> None:
        self.new = []
        if self.size > share_of(_REMEMBERED):
            for known in self._folders.values():
                known.clear()  # a root refers to itself, so only the rare full collection would free it
            self._folders, self.size, self.history = {}, 0, 0

    def _urls(self, base: str, hrefs: Sequence[str], encoding: str | None) -> Collection[str]:
        folder = self.folder(base[: base.partition("#")[0].partition("?")[0].rindex("/") + 1], encoding)
        folder.page = base
        wanted: Iterable[str] = hrefs
        if "#" in "".join(hrefs) and not self.scope.has_routes:
            # An index may link to a thousand anchors of one page. The # stays, as a space before it counts.
            wanted = {href[: href.find("#") + 1] or href: None for href in hrefs}
        urls = dict.fromkeys(map(folder.__getitem__, wanted))
        urls.pop(_OUT_OF_SCOPE, None)
        return urls

    def folder(self, url: str, encoding: str | None) -> "_Folder":
        if (folder := self._folders.get((url, encoding))) is None:
            folder = self._folders[url, encoding] = _Folder(self, url, encoding)
            self.size += 1
        return folder


class _Folder(dict[str, str]):
    """The URL for each href of a folder's pages, or _OUT_OF_SCOPE."""

    __slots__ = ("_encoding", "_is_plain", "_parent", "_resolver", "_root", "_url", "page")

    def __init__(self, resolver: LinkResolver, url: str, encoding: str | None) -> None:
        self._resolver = resolver
        self._url = self.page = url  # `page` is the one whose links are being resolved
        self._encoding = encoding
        self._is_plain: bool | None = None
        self._parent: _Folder | None = None
        root = origin_of(url) + "/"
        self._root = self if url == root else resolver.folder(root, encoding)

    def __missing__(self, href: str) -> str:
        if "$" in href or "%24" in href:  # it may name a secret of the page's own URL
            return self._of_page(href)
        if _ROOTED.match(href):
            url = self._resolved(href) if self._root is self else self._root[href]
        elif not _IN_FOLDER.match(href):
            return self._of_page(href)
        elif href.startswith("../"):
            url = self._climbed(href)
        else:
            url = self._resolved(href)
        resolver = self._resolver
        resolver.size += 1
        resolver.history = hash((resolver.history, url))
        resolver.new.append(url)
        self[href] = url
        return url

    def _of_page(self, href: str) -> str:
        url = self._admitted(self.page, href)
        self._resolver.new.append(url)
        return url

    def _climbed(self, href: str) -> str:
        folder = self
        while href.startswith("../"):
            href = href[3:]
            if folder._parent is None and folder is not self._root:
                above = folder._url[: folder._url.rindex("/", 0, -1) + 1]
                folder._parent = self._resolver.folder(above, self._encoding)
            folder = self._root if folder._parent is None else folder._parent
        return folder[href if _IN_FOLDER.match(href) else f"./{href}"]

    def _resolved(self, href: str) -> str:
        scope = self._resolver.scope
        if plain := _PLAIN.fullmatch(href):
            if self._is_plain is None:  # a name may hold a secret, which must be given its mask
                is_spelled = not scope.secrets and scope.normalise(self._url, "./") == self._url
                self._is_plain = is_spelled and scope.has_host(self._url)
            if self._is_plain:
                url = self._url + plain[1]
                return url if scope.lets_through(url) else _OUT_OF_SCOPE
        return self._admitted(self._url, href)

    def _admitted(self, base: str, href: str) -> str:
        scope = self._resolver.scope
        url = scope.normalise(base, href, self._encoding)
        return url if url and scope.admits(url) else _OUT_OF_SCOPE
