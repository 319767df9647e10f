"""Turns a page's hrefs into the URLs to follow, remembering the answers: menus repeat on every page."""

import re
from collections.abc import Iterable

from siftwell.base.urls import origin_of
from siftwell.steps.scope import Scope

_REMEMBERED = 100_000
_WHOLE = re.compile(r"/|https?://")
# Anything else ("", "?page=2", "#top", "http:x", leading spaces) may depend on the whole base URL.
_IN_FOLDER = re.compile(r"[\w.%~-]+(?:[/?#]|$)")
_OUT = ""


class LinkResolver:
    def __init__(self, scope: Scope) -> None:
        self._scope = scope
        self._by_origin: dict[tuple[str, str | None], dict[str, str]] = {}
        self._by_folder: dict[tuple[str, str | None], dict[str, str]] = {}
        self._size = 0

    def resolve(self, base: str, hrefs: Iterable[str], encoding: str | None = None) -> list[str]:
        """The distinct URLs in scope, in the page's order."""
        if self._size > _REMEMBERED:
            self._by_origin, self._by_folder, self._size = {}, {}, 0
        self._size += 1
        origin = origin_of(base)
        folder = base[: base.partition("#")[0].partition("?")[0].rindex("/") + 1]
        anywhere = self._by_origin.setdefault((origin, encoding), {})
        nearby = self._by_folder.setdefault((folder, encoding), {})
        urls: dict[str, None] = {}
        for href in hrefs:
            url = anywhere.get(href)
            if url is None and (url := nearby.get(href)) is None:
                if href.startswith("../"):
                    url = nearby[href] = self._climbed(origin, folder, href, encoding)
                else:
                    url = self._admitted(base, href, encoding)
                    if _WHOLE.match(href):
                        anywhere[href] = url
                    elif _IN_FOLDER.match(href):
                        nearby[href] = url
                self._size += 1
            urls[url] = None
        urls.pop(_OUT, None)
        return list(urls)

    def _climbed(self, origin: str, folder: str, href: str, encoding: str | None) -> str:
        """Where each page has a folder of its own, `../menu` is new to that folder but not to its parent."""
        while href.startswith("../"):
            href = href[3:]
            if len(folder) > len(origin) + 1:
                folder = folder[: folder.rindex("/", 0, -1) + 1]
        known = self._by_folder.setdefault((folder, encoding), {})
        href = "./" + href
        if href not in known:
            known[href] = self._admitted(folder, href, encoding)
        return known[href]

    def _admitted(self, base: str, href: str, encoding: str | None) -> str:
        url = self._scope.normalise(base, href, encoding)
        return url if url and self._scope.admits(url) else _OUT
