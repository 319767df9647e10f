"""A page walked once: its elements as boxes, and the lines of text between them, both in reading order.

A box knows the range of boxes and the range of lines inside it. So its text, its size, and whether it holds
another box are found without a second walk, however deep the page nests.
"""

from collections.abc import Iterator
from itertools import accumulate
from typing import NamedTuple

from siftwell.document import UNSEEN, Document, Element, Text, tidy
from siftwell.document.text import is_unseen

_OPAQUE = (UNSEEN - {"head", "title"}) | {"svg", "select", "textarea", "template"}
_FOR_SCREEN_READERS = frozenset(["sr-only", "visually-hidden", "visuallyhidden"])


class Box:
    def __init__(self, element: Element, parent: "Box | None", number: int, start: int) -> None:
        self.element, self.parent, self.tag = element, parent, element.tag
        self.classes = tuple(self.attr("class").split())
        self.depth: int = parent.depth + 1 if parent else 0
        self.path = 0  # the same for boxes with the same tags above them
        hides = self.tag != "title" and is_unseen(element)  # in a feed, a title is data
        hides = hides or not _FOR_SCREEN_READERS.isdisjoint(self.classes)
        self.is_hidden: bool = hides or bool(parent and parent.is_hidden)
        self.first = self.last = number  # its own number, and that of the last box inside it
        self.start = self.end = start  # its lines
        self.count = 0  # of its lines

    def attr(self, name: str) -> str:
        return self.element.attr(name) or ""

    def is_in(self, css: str) -> bool:
        return self.element.closest(css) is not None

    def holds(self, other: "Box") -> bool:
        return self.first <= other.first <= self.last

    def lineage(self, top: "Box | None" = None, *, most: int | None = None) -> Iterator["Box"]:
        """This box and those around it, up to but without `top`."""
        box: Box | None = self
        while box is not None and box is not top and self.depth - box.depth != most:
            yield box
            box = box.parent

    def wrappers(self, top: "Box | None" = None) -> list["Box"]:
        """This box, and those around it that add no text."""
        found = [self]
        while (above := found[-1].parent) and above is not top and above.count == self.count:
            found.append(above)
        return found


class Line(NamedTuple):
    text: str
    node: Text
    box: Box


class Outline:
    def __init__(self, document: Document) -> None:
        html = document.root.select_one("*") or Element("html")
        self.root = Box(html, None, 0, 0)
        self.boxes = boxes = [self.root]
        self.lines = lines = list[Line]()
        paths: dict[object, int] = {}
        open_boxes = [(self.root, iter(html))]  # a stack, since pages nest deeper than Python recurses
        while open_boxes:
            box, children = open_boxes[-1]
            for node in children:
                if type(node) is Text:
                    if not (data := node.data).isspace() and (text := tidy(data)):
                        lines.append(Line(text, node, box))
                elif type(node) is Element:
                    child = Box(node, box, len(boxes), len(lines))
                    child.path = paths.setdefault((box.path, child.tag), len(paths) + 1)
                    boxes.append(child)
                    if child.tag not in _OPAQUE:
                        open_boxes.append((child, iter(node)))
                        break
            else:
                box.last, box.end, box.count = len(boxes) - 1, len(lines), len(lines) - box.start
                open_boxes.pop()
        self._lengths = [0, *accumulate(len(line.text) for line in lines)]
        self.box_of = {box.element: box for box in boxes}
        self.headlines = [box for box in boxes if box.tag == "h1" and box.count]

    def after(self, box: Box) -> Box | None:
        """Its next sibling."""
        return self.boxes[box.last + 1] if box.parent and box.last < box.parent.last else None

    def inside(self, box: Box) -> list[Box]:
        """The box itself, and all that it holds."""
        return self.boxes[box.first : box.last + 1]

    def children(self, box: Box) -> Iterator[Box]:
        child = self.boxes[box.first + 1] if box.last > box.first else None
        while child:
            yield child
            child = self.after(child)

    def text(self, box: Box) -> str:
        return " ".join(line.text for line in self.lines[box.start : box.end])

    def size(self, box: Box) -> int:
        """The number of characters in its lines."""
        return self._lengths[box.end] - self._lengths[box.start]
