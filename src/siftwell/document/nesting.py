"""A page's items, which may lie inside one another, as replies do in a thread."""

from collections.abc import Iterable
from functools import cached_property

from turbohtml import Element, Node


class ItemSet(frozenset[Element]):
    """The items of one record set on one page."""

    @property
    def nests(self) -> bool:
        """Whether any item lies inside another."""
        return len(self) > 1 and self._nests

    @cached_property
    def _nests(self) -> bool:
        above: set[Node] = set()
        for parent in {item.parent for item in self}:
            while parent is not None and parent not in above:
                above.add(parent)
                parent = parent.parent
        return not self.isdisjoint(above)

    def is_nested(self, node: Node | None, scope: Node) -> bool:
        """Whether the node belongs to an item that lies inside the scope."""
        if node is not None and not isinstance(node, Element):
            node = node.parent
        owners, extents = self._layout
        if node not in owners or scope not in extents:
            return False
        first, last = extents[scope]
        return first < owners[node] <= last

    def outside_nested(self, elements: Iterable[Element], scope: Node) -> list[Element]:
        owners, extents = self._layout
        first, last = extents.get(scope, (0, 0))
        return [element for element in elements if not first < owners.get(element, 0) <= last]

    @cached_property
    def _layout(self) -> tuple[dict[Node | None, int], dict[Node | None, tuple[int, int]]]:
        """With elements numbered in source order: each one's nearest item, and the numbers that it spans."""
        *_, root = next(iter(self)).ancestors
        elements = list(root.iter_elements())
        owners: dict[Node | None, int] = {}
        for number, element in enumerate(elements, 1):
            owners[element] = number if element in self else owners.get(element.parent, 0)
        lasts: dict[Node | None, int] = {}
        extents: dict[Node | None, tuple[int, int]] = {}
        for number, element in zip(range(len(elements), 0, -1), reversed(elements), strict=True):
            extents[element] = (number, lasts.get(element, number))
            lasts.setdefault(element.parent, extents[element][1])
        return owners, extents


NO_ITEMS = ItemSet()
