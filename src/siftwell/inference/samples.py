"""The pages that a recipe is made from, and the items on them."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from siftwell.document import Document, Element
from siftwell.extraction.results import SavedPage
from siftwell.inference.outline import Box, Outline


class Sample:
    """One of the pages that a recipe is made from."""

    def __init__(self, saved: SavedPage, *, named_only: bool = False, step_of: str | None = None) -> None:
        self.saved, self.named_only = saved, named_only
        self.step_of = step_of  # the record set for whose `from` step a crawl fetched it
        self.document = Document(saved.body, url=saved.url, content_type=saved.content_type)
        self.is_markup = self.document.format.takes_selectors

    @cached_property
    def outline(self) -> Outline:
        return Outline(self.document)

    @cached_property
    def struck(self) -> set[Element]:
        """What the page's own style sheets cross out."""
        struck: set[Element] = set()
        for rule in "".join(style.text for style in self.document.select("style")).split("}"):
            if "line-through" in rule:
                with suppress(ValueError, IndexError):  # a selector that only a browser knows
                    struck.update(self.document.select(rule.split("{")[-2]))
        return struck


@dataclass(frozen=True, eq=False)
class Item:
    sample: Sample
    member: Any  # an element, the whole page, or a JSON value
    number: int = 0  # its place among the page's items
    neighbours: Collection[Element] = ()  # all of the page's items
    last: Any = None  # the last of those

    @cached_property
    def box(self) -> Box:
        """The whole page, where the item is no element of it."""
        own = self.sample.outline.box_of.get(self.member) if isinstance(self.member, Element) else None
        return own or self.sample.outline.root

    def size(self) -> int:
        return self.box.last - self.box.first
