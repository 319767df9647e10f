"""An element's content in other forms than one line of text: as lines, and as Markdown."""

import re
from collections.abc import Collection, Iterator
from copy import deepcopy

from turbohtml import Element, Markdown, Node, Text

from siftwell.document.text import BLOCKS, is_unseen, protected_address, tidy

# These stand apart by an empty line. Other blocks only start a line, and cells share one.
_PARAGRAPHS = frozenset("p h1 h2 h3 h4 h5 h6 ul ol dl table blockquote pre hr figure".split())  # noqa: SIM905
_CELLS = ("td", "th")
_KEEPS_SPACING = re.compile(r"white-space\s*:\s*(?:pre|break-spaces)", re.I)


def text_lines(element: Node, without: Collection[Element] = ()) -> str:
    """The visible text with its paragraphs and line breaks, and the spacing of `pre`."""
    lines: list[str] = []
    line, keeps, owed = "", False, 0  # `owed` counts the line ends that are due before more text

    def end_line() -> None:
        nonlocal line, keeps, owed
        if text := line.strip("\n").rstrip() if keeps else tidy(line):
            lines.append("\n" * min(owed, 2) * bool(lines) + text)
            owed = 0
        line, keeps = "", False

    for piece, is_kept in _pieces(element, without):
        if isinstance(piece, str):
            line += piece
            keeps |= is_kept
        else:
            end_line()
            owed = owed + 1 if piece == 0 else max(owed, piece)
    end_line()
    return "".join(lines)


def _pieces(root: Node, without: Collection[Element]) -> Iterator[tuple[str | int, bool]]:
    """Texts, each with whether its spacing counts, and the number of line ends at each edge. A `br` is 0."""
    is_kept = isinstance(root, Element) and (_keeps_spacing(root) or root.closest("pre") is not None)
    open_elements = [(iter(root), 0, is_kept)]  # a stack, since pages nest deeper than Python recurses
    while open_elements:
        children, edge, is_kept = open_elements[-1]
        for node in children:
            if type(node) is Text:
                yield node.data, is_kept
            elif type(node) is Element and not is_unseen(node) and node not in without:
                if address := protected_address(node):
                    yield address, False
                elif node.tag == "br":
                    yield ("\n", True) if is_kept else (0, False)
                else:
                    ends = _line_ends(node)
                    if ends or node.tag in _CELLS:
                        yield ends or " ", False
                    open_elements.append((iter(node), ends, is_kept or _keeps_spacing(node)))
                    break
        else:
            open_elements.pop()
            if edge:
                yield edge, False


def _line_ends(element: Element) -> int:
    """How many line ends set the element apart. A list inside a list starts no paragraph."""
    is_sublist = element.tag in ("ul", "ol") and element.parent is not None and element.parent.matches("li")
    if element.tag in _PARAGRAPHS and not is_sublist:
        return 2
    return int(element.tag in BLOCKS and element.tag not in _CELLS)


def _keeps_spacing(element: Element) -> bool:
    return element.tag in ("pre", "textarea") or bool(_KEEPS_SPACING.search(element.attr("style") or ""))


def markdown_of(element: Node, base_url: str | None, without: Collection[Element] = ()) -> str:
    """The visible content as GitHub's Markdown, with its links resolved."""
    shown = deepcopy(element)
    for original, copy in list(zip(element.select("*"), shown.select("*"), strict=True)):
        if is_unseen(original) or original in without:
            copy.extract()
        elif address := protected_address(original):
            copy.replace_with(Text(address))
    if base_url:
        shown.resolve_links(base_url)
    return shown.to_markdown(Markdown()).strip()
