"""The lines with numbers that stand around a page's items, and the evidence that each place calls for."""

from collections.abc import Collection, Iterator
from functools import lru_cache
from typing import NamedTuple

from siftwell.base.patterns import lazy_regex
from siftwell.document import BLOCKS, Element, Text
from siftwell.document.text import is_unseen
from siftwell.extraction.total_phrases import Evidence
from siftwell.extraction.total_words import ELEMENT_EDGE, words_in

_LONGEST_LINE = 200  # characters; more is prose
_DEEPEST = 100
_MOST_ELEMENTS = 20_000
_DIGIT = lazy_regex(r"\d")
_TWO_NUMBERS = lazy_regex(r"\d\D+\d")
_LINK = " | links | "  # another kind of thing, since "<a>Boots</a> (45 results)" counts what it leads to
_CONTROLS = frozenset(
    {"a", "button", "label", "select", "textarea", "svg", "dialog", "del", "s", "code", "pre"}
)
_MARGINS = {
    "header": Evidence.SEARCH,
    **dict.fromkeys(("nav", "aside", "footer", "article", "blockquote"), Evidence.RANGE),
}
# Words in a class, id or role.
_WIDGETS = r"\b(?:carousel|slider|swiper|related|recommend\w*|similar|recent\w*|sponsored|promo)\b"
_WIDGET = lazy_regex(_WIDGETS)
_ELSEWHERE = lazy_regex(
    rf"{_WIDGETS}|\b(?:(?:mini)?(?:cart|basket)|bag|wishlist|favou?rites?|compare|saved|promotion"
    r"|advert|advertisement|suggest\w*|autocomplete|modal|dialog|popup|tooltip|dropdown|newsletter|cookies?"
    r"|tablist|usps?)\b"
)
_BESIDE = lazy_regex(
    r"\b(?:facets?|refinements?|menu|navbar|sidebar|widget|footer|contentinfo|complementary|banner|hero|ads?|tabs?)\b"
)
_COUNTER = lazy_regex(r"\b(?:count|counter|total|amount|found|results?|hits?|pagination|pager|toolbar)\b")
_COUNT_OF = lazy_regex(r"(?:^|\b(?P<what>\w+) )(?:count|counter|total)\b(?! (?:page|price|review|comment))")
_WHOLE_LISTS = frozenset(
    {"result", "results", "hit", "hits", "search", "product", "products", "listing", "jobs"}
)


class TextLine(NamedTuple):
    text: str
    needs: Evidence
    branch: Element  # the largest element that holds it and no item


class PageLines:
    """Walks down from the root, into every element that has a digit and is no item, control or widget."""

    def __init__(self, items: Collection[Element], root: Element) -> None:
        self._items = items
        self._root = root
        self._left = _MOST_ELEMENTS
        self._holders = {root}
        for parent in {item.parent for item in items}:
            while isinstance(parent, Element) and parent not in self._holders:
                self._holders.add(parent)
                parent = parent.parent

    def lines(self) -> list[TextLine]:
        """The page's lines. Empty if it is too large or deep to read whole, as the rest might disagree."""
        lines = list(self._block(self._root, Evidence.NOUN if self._items else Evidence.RANGE, self._root, 0))
        # Items in a carousel or the like are counted only by what stands in it too.
        for widget in (one for one in self._holders if _WIDGET.search(_words(one))):
            lines = [line for line in lines if widget in (line.branch, *line.branch.ancestors)]
        return lines if self._left > 0 else []

    def _block(self, block: Element, needs: Evidence, branch: Element, depth: int) -> Iterator[TextLine]:
        parts: list[str] = []
        yield from self._content(block, needs, branch, depth, parts)
        for line in "".join(parts).split("\0"):
            if _DIGIT.search(line) and len(text := " ".join(line.split())) <= _LONGEST_LINE:
                is_telling = needs is Evidence.NOUN and (block.tag == "h1" or _is_counter(block))
                if needs is not Evidence.RANGE or _TWO_NUMBERS.search(text):
                    yield TextLine(text, Evidence.LOOSE if is_telling else needs, branch)

    def _content(
        self, element: Element, needs: Evidence, branch: Element, depth: int, parts: list[str]
    ) -> Iterator[TextLine]:
        """Add the inline text to `parts`, with a NUL between lines, and give the lines of inner blocks."""
        if depth > _DEEPEST:
            self._left = 0
        is_holder = element in self._holders
        for node in element if self._left > 0 else ():
            if type(node) is Text:
                parts.append(node.data)
            elif type(node) is not Element or node in self._items:
                continue
            elif node in self._holders:
                parts.append("\0")
                yield from self._block(node, needs, node, depth + 1)
            elif (tag := node.tag) in _CONTROLS:
                parts.append(_LINK if tag == "a" else " | ")
            elif tag in BLOCKS and not _DIGIT.search(text := node.text):
                if tag in ("h2", "h3", "h4") and not is_holder and _ELSEWHERE.search(text.lower()):
                    return  # the rest is under a heading such as "Your basket"
                parts.append("\0")
            elif not is_unseen(node):
                self._left -= 1
                inner = _needs(node, needs)
                within = node if is_holder else branch
                if inner is Evidence.NOUN and _is_marked_total(node, element):
                    yield TextLine(node.text[:_LONGEST_LINE], Evidence.BARE, within)
                if inner is None:
                    parts.append(" | ")
                elif tag in BLOCKS or inner != needs:
                    parts.append("\0")
                    yield from self._block(node, inner, within, depth + 1)
                else:
                    parts.append(ELEMENT_EDGE)
                    yield from self._content(node, needs, within, depth + 1, parts)
                    parts.append(ELEMENT_EDGE)


def _needs(element: Element, outside: Evidence) -> Evidence | None:
    """The evidence that a total in this element needs. None if the element is not about the listing."""
    named = _needs_by_name(_words(element))
    if named is None:
        return None
    tag = element.tag
    if tag == "header" and element.closest("main,section"):
        return max(outside, named)
    if tag == "li" and not _is_counter(element):  # a menu or a facet
        return Evidence.RANGE
    return max(outside, named, _MARGINS.get(tag, outside))


def _words(element: Element) -> str:
    return _spaced(element.attr("class"), element.attr("id"), element.attr("role"))


@lru_cache(maxsize=4096)
def _spaced(*names: str | None) -> str:
    return " ".join(words_in(" ".join(filter(None, names))))


@lru_cache(maxsize=4096)
def _needs_by_name(words: str) -> Evidence | None:
    return None if _ELSEWHERE.search(words) else Evidence.RANGE if _BESIDE.search(words) else Evidence.NOUN


def _is_marked_total(element: Element, parent: Element) -> bool:
    """Whether the markup says what a bare number is: class="result-count", or a count that ends a heading."""
    if not (marked := _COUNT_OF.search(_words(element))):
        return False
    own, around = element.text.strip(), parent.text.strip()
    if element.matches("h1 > *, h1 + *"):
        return around.endswith(own) and (marked["what"] or "") in _WHOLE_LISTS | {"", "title", "heading"}
    return marked["what"] in _WHOLE_LISTS and (element.tag in BLOCKS or own == around)


def _is_counter(element: Element) -> bool:
    return _COUNTER.search(_words(element)) is not None
