"""The pages on both sides of a redesign, and which old page each new one is most like."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from functools import cached_property
from pathlib import PurePath
from urllib.parse import urlsplit

from siftwell.document import Document, Element, Format, Selector, tidy
from siftwell.extraction.grid import Row, rows_of
from siftwell.extraction.items import PageContext
from siftwell.extraction.results import SavedPage
from siftwell.inference.repair.content import overlap, phrases_in

_STRIKING = re.compile(r"text-decoration[\w-]*\s*:[^;]*line-through", re.I)


class Side:
    """One page from before or after."""

    def __init__(self, saved: SavedPage, *, detail_only: bool = False) -> None:
        self.saved = saved
        self.detail_only = detail_only
        self._rows: dict[Element, dict[Element, Row]] = {}
        self.document = Document(saved.body, url=saved.url, content_type=saved.content_type)
        self.is_html = self.document.format is Format.HTML

    @cached_property
    def page(self) -> PageContext:
        return PageContext(self.document, self.saved.fetched_at, is_json=False)

    @cached_property
    def holders(self) -> dict[str, list[Element]]:
        """Each phrase, and the elements that hold it."""
        holders = defaultdict(list)
        for phrase, element in phrases_in(self.document.root) if self.is_html else ():
            holders[phrase].append(element)
        return dict(holders)

    @cached_property
    def struck(self) -> set[Element]:
        """What the page's own style sheets cross out."""
        struck = set()
        for style in self.document.select("style"):
            for rule in style.text.split("}"):
                selector, _, declarations = rule.rpartition("{")
                if _STRIKING.search(declarations):
                    try:
                        struck.update(Selector(selector.rpartition("{")[2]).elements(self.document.root))
                    except ValueError:  # a pseudo-class that only a browser knows
                        continue
        return struck

    @cached_property
    def title(self) -> str:
        titles = self.document.select("head > title") if self.is_html else []
        return tidy(titles[0].text) if titles else ""

    @cached_property
    def headline(self) -> str | None:
        """The phrase of the body that the title repeats, and so what the page is about."""
        repeated = [
            (any(holder.closest("h1,h2") for holder in holders), len(phrase), phrase)
            for phrase, holders in self.holders.items()
            if len(phrase) > 2 and phrase in self.title and any(one.closest("body") for one in holders)
        ]
        return max(repeated)[2] if repeated else None

    def is_about_another(self, other: "Side") -> bool:
        """A page that lists a record among its "related" ones is not that record's page."""
        if self.headline is None or other.headline is None:
            return False
        return self.headline not in other.title and other.headline not in self.title

    @cached_property
    def _markup(self) -> frozenset[tuple[str, str | None]]:
        return frozenset((one.tag, one.attr("class")) for one in self.document.select("body *"))

    def is_built_like(self, other: "Side") -> bool:
        return overlap(self._markup, other._markup) >= 0.8

    def rows_in(self, table: Element) -> dict[Element, Row]:
        if table not in self._rows:
            self._rows[table] = {row.element: row for row in rows_of(table)}
        return self._rows[table]

    def is_named_by(self, pages: str | None) -> bool:
        """Whether a run would read it for a record set with that `pages`."""
        if pages and self.saved.url:
            return bool(re.search(pages, self.saved.url))
        return not self.detail_only


def name_of(page: SavedPage) -> str:
    """What a page is known by on a copy of its site: its path, or its file's name and folder."""
    if page.url:
        return path_of(page.url)
    path = PurePath(page.source)
    return "/".join(path.parts[-2:]) if path.stem == "index" else path.name


def path_of(url: str) -> str:
    try:
        parts = urlsplit(url)
    except ValueError:
        return url
    return f"{parts.path}?{parts.query}" if parts.query else parts.path


class Sides:
    def __init__(self, before: Sequence[Side], after: Sequence[Side]) -> None:
        self.before = before
        self.after = after
        self.counterpart = {new: self._nearest(new) for new in after}

    def like(self, olds: Collection[Side]) -> list[Side]:
        """The new pages that are of a kind with these old ones."""
        return [new for new in self.after if new.is_html and self.counterpart[new] in olds]

    def is_same_page(self, new: Side) -> bool:
        return bool(new.saved.url) and name_of(new.saved) == name_of(self.counterpart[new].saved)

    def _nearest(self, new: Side) -> Side:
        def closeness(old: Side) -> tuple[bool, float, bool]:
            has_name = name_of(old.saved) == name_of(new.saved)
            return has_name and bool(new.saved.url), overlap(old.holders.keys(), new.holders.keys()), has_name

        return max(self.before, key=closeness)

    @cached_property
    def old_phrases(self) -> Counter[str]:
        """On how many of the old pages each phrase stands."""
        return Counter(phrase for old in self.before for phrase in old.holders)
