"""An element, as the user's own code sees it."""

from typing import overload

from turbohtml import Element

from siftwell.document.selectors import compiled
from siftwell.document.text import visible_text


class Node:
    """One element of a page."""

    __slots__ = ("_element",)

    def __init__(self, element: Element) -> None:
        self._element = element

    @property
    def text(self) -> str:
        """The text that a reader sees, with its whitespace folded."""
        return visible_text(self._element)

    @property
    def html(self) -> str:
        return self._element.html

    @property
    def tag(self) -> str:
        return self._element.tag

    @property
    def attrs(self) -> dict[str, str]:
        return {name: self[name] for name in self._element.attrs}

    @overload
    def get(self, name: str) -> str | None: ...
    @overload
    def get(self, name: str, default: str) -> str: ...
    @overload
    def get(self, name: str, default: None) -> str | None: ...
    def get(self, name: str, default: str | None = None) -> str | None:
        """An attribute as written, or `default` if the element has none of that name."""
        return self._element.attr(name, default)

    def select(self, selector: str) -> list["Node"]:
        """The elements inside this one that match CSS, or an XPath that starts with `./`."""
        return [Node(found) for found in compiled(selector).elements(self._element)]

    def select_one(self, selector: str) -> "Node | None":
        found = compiled(selector).elements(self._element)
        return Node(found[0]) if found else None

    def __getitem__(self, name: str) -> str:
        value = self._element.attr(name)
        if value is None:
            raise KeyError(f'<{self.tag}> has no attribute "{name}"')
        return value

    def __contains__(self, name: str) -> bool:
        return self._element.attr(name) is not None

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Node) and self._element == other._element

    def __hash__(self) -> int:
        return hash(self._element)

    def __repr__(self) -> str:
        return f"<Node {self.tag} {self.text[:40]!r}>"
