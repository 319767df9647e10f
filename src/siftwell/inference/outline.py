"""A page walked once: its elements as boxes, and the lines of text between them, both in reading order.

A box knows the range of boxes and the range of lines inside it. So its text, its size, and whether it holds
another box are found without a second walk, however deep the page nests.
"""

import re
from collections.abc import Iterator
from functools import cached_property, lru_cache
from itertools import accumulate
from typing import NamedTuple

from siftwell.document import UNSEEN, Document, Element, Text, is_hidden, tidy

_OPAQUE = (UNSEEN - {"head", "title"}) | {"svg", "select", "textarea", "template"}
_HIDING_CLASS = re.compile(r"(?:^|\s)(?:hidden|hide|d-none|is-hidden|sr-only|visually-?hidden)(?:\s|$)")
_SHOWN_WHEN_WIDE = re.compile(r"[:-](?:inline|block|flex|grid|table)")


class Box:
    def __init__(self, element: Element, parent: "Box | None", number: int, start: int) -> None:
        self.element = element
        self.parent = parent
        self.tag = element.tag
        self.classes, is_hiding = _classes(element.attr("class") or "")
        self.depth: int = parent.depth + 1 if parent else 0
        self.path = 0  # the same for boxes with the same tags above them
        self.is_hidden: bool = (
            is_hiding or is_hidden(element) or self.tag == "head" or bool(parent and parent.is_hidden)
        )
        self.first = self.last = number  # its own number, and that of the last box inside it
        self.start = self.end = start  # its lines

    def holds(self, other: "Box") -> bool:
        return self.first <= other.first <= self.last

    def lineage(self, top: "Box | None" = None) -> Iterator["Box"]:
        """This box and those around it, up to but without `top`."""
        box: Box | None = self
        while box is not None and box is not top:
            yield box
            box = box.parent

    def wrappers(self, top: "Box | None" = None) -> list["Box"]:
        """This box, and those around it that add no text."""
        found = [self]
        while (
            (above := found[-1].parent)
            and above is not top
            and (above.start, above.end) == (self.start, self.end)
        ):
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
        self.lines: list[Line] = []
        lines = self.lines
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
                box.last, box.end = len(boxes) - 1, len(lines)
                open_boxes.pop()
        self._lengths = [0, *accumulate(len(line.text) for line in lines)]

    @cached_property
    def box_of(self) -> dict[Element, Box]:
        return {box.element: box for box in self.boxes}

    def inside(self, box: Box) -> list[Box]:
        """The box itself, and all that it holds."""
        return self.boxes[box.first : box.last + 1]

    def children(self, box: Box) -> Iterator[Box]:
        number = box.first + 1
        while number <= box.last:
            yield self.boxes[number]
            number = self.boxes[number].last + 1

    def lines_in(self, box: Box) -> list[Line]:
        return self.lines[box.start : box.end]

    def size(self, box: Box) -> int:
        """The number of characters in its lines."""
        return self._lengths[box.end] - self._lengths[box.start]


@lru_cache(maxsize=8192)
def _classes(written: str) -> tuple[tuple[str, ...], bool]:
    """The class names, and whether they hide the element by convention."""
    return tuple(written.split()), bool(_HIDING_CLASS.search(written)) and not _SHOWN_WHEN_WIDE.search(
        written
    )
