"""A record set's items on one page, and the page that they stand on."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from typing import Any

from siftwell.document import (
    NO_ITEMS,
    Document,
    Element,
    ItemSet,
    Scope,
    Selector,
    compiled_selector,
    fragment,
)
from siftwell.document.selectors import with_table_body
from siftwell.extraction.results import Problem
from siftwell.recipe.field import Field

# What a field finds in one item: elements, strings or JSON values. Or why it could not look.
Matches = Sequence[Any] | Problem


class OneEach(Sequence[Matches]):
    """Matches that are one element for each item. That spares a long table a tuple for each cell."""

    def __init__(self, elements: list[Element]) -> None:
        self.elements = elements

    def __len__(self) -> int:
        return len(self.elements)

    def __getitem__(self, index: Any) -> Any:
        return (self.elements[index],)


class OneValue(Sequence[Matches]):
    """Exactly one tidy text or number for each item, which needs no more reading."""

    def __init__(self, values: list[Any]) -> None:
        self.values = values

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, index: Any) -> Any:
        return (self.values[index],)

    def __iter__(self) -> Iterator[Matches]:
        return zip(self.values)


class Markup(str):
    """A piece of a page's source, whose tags and entities are yet to be read."""

    __slots__ = ()


class PageContext:
    """What a field may use of the page besides its item."""

    __slots__ = ("base_url", "document", "fetched_at", "lang")

    def __init__(self, document: Document, fetched_at: datetime | None) -> None:
        self.document = document
        self.fetched_at = fetched_at
        self.lang = document.lang
        self.base_url = document.base_url


class Items:
    """A record set's items in one reply. There is a subclass for each kind of record set."""

    members: Sequence[Any] = ()
    faults: dict[int, Problem] = {}  # by index, the items that are rejected whatever their fields hold
    totals = 0  # how many of those are a table's total and heading rows
    elements = NO_ITEMS  # the items, where they are elements
    nested = NO_ITEMS  # the same, but only if some lie inside others
    are_json = False
    graphs: Sequence[Any] = ()  # for each JSON item, the `Graph` of its page's JSON-LD, or None
    has_columns = False
    marked_empty = False  # the reply itself shows that it has none, as with an empty JSON list
    broken: str | None = None  # why the reply cannot be trusted to have given them all
    hint: str | None = None  # where there is no item, what the reply has in place of them

    def lines(self) -> list[int | None]:
        return [None] * len(self.members)

    def markup(self, index: int) -> str:
        return str(self.members[index])

    def scopes(self) -> Sequence[Scope]:
        """Each item as markup, for a selector to look at."""
        return [fragment(member) if isinstance(member, str) else member for member in self.members]

    def fitting(self, test: str) -> list[int]:
        """The indexes of the items that match a selector, or hold what does."""
        selector = compiled_selector(test)
        return [
            index for index, scope in enumerate(self.scopes()) if selector.is_at_or_in(scope, self.elements)
        ]

    def parts(self, field: Field) -> Sequence[Matches] | None:
        """For each item, the cells, group or JSON values that the field names; else None."""
        return None


class ElementItems(Items):
    members: list[Element]

    def __init__(self, elements: list[Element], document: Document | None = None) -> None:
        self._document = document
        self.members = elements
        self.elements = ItemSet(elements)
        if self.elements.nests:
            self.nested = self.elements

    def lines(self) -> list[int | None]:
        if self._document:
            return self._document.lines_of(self.members)
        return [element.source_line for element in self.members]

    def markup(self, index: int) -> str:
        return self.members[index].html


class WholePage(Items):
    """An HTML page as one item."""

    def __init__(self, document: Document) -> None:
        self.members = [document.root]

    def lines(self) -> list[int | None]:
        return [1]

    def markup(self, index: int) -> str:
        return str(self.members[0].html)


class RegexItems(Items):
    """The matches in a page's source or, with another `read_as`, in plain text.

    `starts` has the position at which each page of a PDF starts. Pages then stand in for lines.
    """

    def __init__(
        self,
        pattern: re.Pattern[str],
        source: str,
        read_as: Callable[[str], str] = Markup,
        starts: list[int] | None = None,
    ) -> None:
        self._source = source
        self._read_as = read_as
        self._starts = starts
        self._matches = [match for match in pattern.finditer(source) if match[0] or any(match.groups())]
        self.members = [read_as(match[0]) for match in self._matches]

    def lines(self) -> list[int | None]:
        if self._starts:
            return [bisect_right(self._starts, match.start()) for match in self._matches]
        lines: list[int | None] = []
        line, position = 1, 0
        for match in self._matches:
            line += self._source.count("\n", position, match.start())
            position = match.start()
            lines.append(line)
        return lines

    def parts(self, field: Field) -> list[Matches] | None:
        if field.group is None:
            return None
        groups = (match[field.group] for match in self._matches)
        return [() if text is None else (self._read_as(text),) for text in groups]


def select_items(selector: Selector, document: Document) -> Items:
    found = selector.find(document.root)
    if selector.is_xpath and any(isinstance(one, str) for one in found):
        strings = Items()
        strings.members = found
        return strings
    items = ElementItems(found, document)  # type: ignore[arg-type]
    if not found and (mended := with_table_body(selector.text)) and document.select(mended):
        items.broken = f'a parser puts a tbody around a table\'s rows, so write "{mended}"'
    return items
