"""The value beside a label: th and td, dt and dd, "Label: value"."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from enum import IntEnum
from functools import cached_property
from html import escape
from itertools import islice, takewhile
from typing import NamedTuple

from siftwell.base.patterns import lazy_regex
from siftwell.document import BLOCKS, UNSEEN, Element, ItemSet, Scope, Text, fragment, value_text
from siftwell.extraction.captions import Caption, caption, opening, same_but_for_unit, with_unit
from siftwell.extraction.trailing_labels import look_alike, pairs_in_texts, value_before

_LONGEST_LABEL = 100
_DEEPEST_PIECE = 4  # how many elements may lie between a label in several pieces and its text
_COLONS = (":", "：")
# In "Floor: 2 | Area: 50", where one pair ends and the next begins.
_NEXT_PAIR = lazy_regex(r"(?:[|·•;\n]|,\s)\s*+(?=[^\W\d][^:|·•;,\n]{0,40}:(?:\s|$))")
_LABEL_TAGS = frozenset(["th", "dt", "td", "label", "b", "strong", "span"])
_MENU_ENTRIES = "a,li,button,option,title"


class _Sureness(IntEnum):
    """How clearly a text is a label. "Price" also stands in menus and prose, so only the clearest counts."""

    MARKED = 0  # by th, dt or a colon
    ALONE = 1  # by an element of its own
    LOOSE = 2


class _Place(NamedTuple):
    label: str
    node: Text | Element
    rest: str | None  # what follows the colon in the same text; None if there is no colon
    is_closed: bool  # another label follows in the same text


class LabelIndex:
    """An item's texts by their first two letters, so that a label is compared with few of them."""

    def __init__(self, scope: Scope, nested: ItemSet) -> None:
        self._scope = scope
        self._nested = nested
        headings = scope.select("th,dt")
        self._headings = nested.outside_nested(headings, scope) if nested else headings
        self._headings_by_opening: dict[str, list[Element]] = {}
        self._texts: list[Text] = []
        self._texts_by_opening: defaultdict[str | None, list[int]] | None = None

    def values(self, label: str, *, adds_unit: bool) -> list[Element | str]:
        """The values beside a label. All the text is searched only if no th or dt spells it exactly."""
        wanted, start = caption(label), opening(label)
        if not self._headings_by_opening:
            for heading in self._headings:
                self._headings_by_opening.setdefault(opening(heading.text.lstrip()[:2]), []).append(heading)
        exact = [
            _Place(text, heading, None, False)
            for heading in self._headings_by_opening.get(start, ())
            if caption(text := value_text(heading)).whole == wanted.whole
        ]
        if len(exact) == 1 and (cell := _plain_cell_beside(exact[0].node)):
            return [with_unit(cell, caption(exact[0].label).amount_unit if adds_unit else None)]
        return (
            self._best(exact, wanted, adds_unit)
            or self._best(self._places({start, wanted.whole[:1], ""}), wanted, adds_unit)
            or [value for name, value in self._bare_pairs if caption(name).whole == wanted.whole]
        )

    @cached_property
    def _bare_pairs(self) -> list[tuple[str, str]]:
        return pairs_in_texts(self._texts)

    def _best(self, places: list[_Place], wanted: Caption, adds_unit: bool) -> list[Element | str]:
        ranked: dict[tuple[int, bool], dict[Element | str, None]] = {}
        for place in places:
            found = caption(place.label)
            if found.whole == wanted.whole or same_but_for_unit(found, wanted):
                sureness, values = self._read(place, found)
                unit = found.amount_unit if adds_unit else None
                for value in values:
                    rank = (sureness, found.whole != wanted.whole)
                    ranked.setdefault(rank, {})[with_unit(value, unit)] = None
        return list(ranked[min(ranked)]) if ranked else []

    def _places(self, starts: set[str]) -> list[_Place]:
        """In the page's order, the labels that open in one of these ways."""
        if self._texts_by_opening is None:
            self._texts_by_opening = self._index_texts()
        places: list[_Place] = []
        seen: set[Scope] = set()
        for number in sorted({at for start in (*starts, None) for at in self._texts_by_opening[start]}):
            node = self._texts[number]
            if isinstance(node.parent, Element) and node.parent.tag in UNSEEN:
                continue
            around = takewhile(lambda one: one != self._scope and one not in seen, node.ancestors)
            for holder in reversed(list(islice(around, _DEEPEST_PIECE))):
                if type(holder) is Element and holder.tag in _LABEL_TAGS and 1 < len(holder) < 8:
                    seen.add(holder)
                    text = holder.text.strip()
                    if len(text) < _LONGEST_LABEL and ":" not in text[:-1]:  # a label in several pieces
                        places += _places_in(holder, value_text(holder))
            places += _places_in(node, node.data.strip())
        return [one for one in places if len(one.label) < _LONGEST_LABEL and opening(one.label[:2]) in starts]

    def _index_texts(self) -> defaultdict[str | None, list[int]]:
        """Index the texts by their openings. Those with several colons go under None, to be always tried."""
        nodes = _own_nodes(self._scope, self._nested) if self._nested else self._scope.descendants
        self._texts = [node for node in nodes if type(node) is Text and not node.data.isspace()]
        index: defaultdict[str | None, list[int]] = defaultdict(list)
        for number, node in enumerate(self._texts):
            if text := node.data.lstrip():
                has_pairs = (":" in text or "：" in text) and text.count(":") + text.count("：") > 1
                index[None if has_pairs else opening(text[:2])].append(number)
        return index

    def _read(self, place: _Place, found: Caption) -> tuple[_Sureness, list[Element]]:
        node = place.node
        if place.is_closed:
            return _Sureness.MARKED, [fragment(escape(place.rest or ""))]
        if place.rest and place.rest.strip():
            spacing = " " if node.text[-1:].isspace() else ""
            return _Sureness.MARKED, [_run(node, place.rest + spacing)]
        label = self._widened(node, found)
        tag = label.tag if isinstance(label, Element) else None
        following = next(_following(label), None)
        has_colon = (
            place.rest is not None
            or label.text.rstrip().endswith(_COLONS)
            or (following is not None and following.text.lstrip().startswith(_COLONS))
        )
        is_marked = has_colon or tag in ("th", "dt")
        sureness = _Sureness.MARKED if is_marked else _Sureness.ALONE if tag else _Sureness.LOOSE
        if label != self._scope and not has_colon and tag != "th" and (above := value_before(label)):
            return sureness, above
        if label == self._scope or (not is_marked and _is_no_label(label, following)):
            return sureness, []
        if isinstance(label, Element) and tag in ("th", "td"):
            return sureness, _cell_beside(label)
        if isinstance(label, Element) and tag == "dt":
            return sureness, _definitions(label)
        return sureness, _value_after(label, following, has_colon)

    def _widened(self, node: Text | Element, label: Caption) -> Text | Element:
        """The largest element that holds the label and nothing else."""
        while not (isinstance(node, Element) and node.tag in ("th", "td", "dt")):
            parent = node.parent
            if parent == self._scope or not isinstance(parent, Element) or parent.tag == "body":
                break
            if len(parent) > 1:
                if len(parent) > 8 or len(parent.text.strip()) > _LONGEST_LABEL:
                    break
                if caption(value_text(parent)).name != label.name:
                    break
                if any(isinstance(after, Element) and not _is_ornament(after) for after in _following(node)):
                    break  # an empty element where the value would be
            node = parent
        return node


def _places_in(node: Text | Element, text: str) -> Iterator[_Place]:
    label, colon, rest = text.replace("：", ":").partition(":")
    if not rest:
        yield _Place(label, node, "" if colon else None, False)
        return
    yield _Place(text, node, None, False)  # the colon may be the label's own, as in "Ratio 16:9"
    value, *pairs = _NEXT_PAIR.split(rest) if ":" in rest else [rest]
    for pair in pairs:
        yield _Place(label, node, value, True)
        label, _, value = pair.partition(":")
    yield _Place(label, node, value, False)


def _plain_cell_beside(label: Text | Element) -> Element | None:
    """The `td` right after a `th`. That commonest layout needs none of the other rules."""
    cell = label.next_sibling
    if type(cell) is Text and cell.data.isspace():
        cell = cell.next_sibling
    is_pair = type(label) is Element and label.tag == "th" and type(cell) is Element and cell.tag == "td"
    return cell if is_pair and type(cell) is Element and not cell.text.rstrip().endswith(_COLONS) else None


def _own_nodes(scope: Scope, nested: Collection[Element]) -> Iterator[Scope]:
    waiting = list(scope)[::-1]
    while waiting:
        if (node := waiting.pop()) not in nested:
            yield node
            waiting += list(node)[::-1]


def _is_ornament(element: Element) -> bool:
    return bool(element.text.strip()) or element.tag in ("i", "svg", "br")


def _following(node: Scope) -> Iterator[Text | Element]:
    for sibling in node.next_siblings:
        if isinstance(sibling, Element):
            if sibling.tag not in UNSEEN:
                yield sibling
        elif isinstance(sibling, Text) and sibling.data.strip():
            yield sibling


def _is_no_label(label: Text | Element, following: Text | Element | None) -> bool:
    """Whether unmarked words are an entry in a menu, or only a part of a heading."""
    if isinstance(label, Text):
        return label.parent is None or label.parent.closest("th,dt,a,button,h1,h2,h3") is not None
    if label.tag == "td":
        return False
    if label.matches(_MENU_ENTRIES) or label.select_one("a") is not None:
        return True
    siblings = label.parent.select(":scope > *") if label.parent and len(label.parent) < 50 else ()
    return look_alike(label, following) and len(siblings) != 2


def _cell_beside(label: Element) -> list[Element]:
    cells = (cell for cell in _following(label) if isinstance(cell, Element))
    beside = next((cell for cell in cells if cell.text.strip() != ":"), None)
    if beside is not None and not (label.tag == "th" == beside.tag or beside.text.rstrip().endswith(_COLONS)):
        return [beside]
    row = label.parent
    if label.tag != "th" or row is None or row.select_one(":scope > td") is not None:
        return []
    # A row of headings has its values underneath.
    headings = row.select(":scope > th")
    next_group = row.parent and next(_following(row.parent), None)
    next_row = next(_following(row), None) or (next_group and next_group.select_one("tr"))
    below = next_row.select(":scope > td") if next_row else []
    if len(below) == len(headings):
        return [below[headings.index(label)]]
    return [beside] if beside is not None and len(headings) == 2 else []


def _definitions(term: Element) -> list[Element]:
    definitions = []
    for sibling in _following(term):
        if isinstance(sibling, Element):
            if sibling.tag == "dt":
                break
            if sibling.tag == "dd":
                definitions.append(sibling)
    return definitions


def _value_after(label: Text | Element, following: Text | Element | None, has_colon: bool) -> list[Element]:
    if isinstance(following, Element) and following.tag == "br":  # the value is on the next line
        after_break = next(_following(following), None)
        if after_break is not None and ":" not in after_break.text and not _starts_label(after_break, label):
            return _value_after(following, after_break, has_colon)
    elif isinstance(following, Element) and following.tag in BLOCKS:
        is_next_label = following.text.rstrip().endswith(_COLONS) or (
            look_alike(label, following) and has_colon and ": " in following.text
        )
        return [fragment("") if is_next_label else following]
    elif following is not None:
        return [_run(label, "")]
    if has_colon and following is None and (cell := label.parent and label.parent.closest("td,th")):
        return _cell_beside(cell) or [fragment("")]
    return [fragment("")] if has_colon else []


def _starts_label(node: Text | Element, label: Scope) -> bool:
    if isinstance(node, Text):
        return False
    if node.text.rstrip().endswith(_COLONS):
        return True
    following = next(_following(node), None)
    if following is not None and following.text.lstrip().startswith(_COLONS):
        return True
    return look_alike(label, node) and node.tag in ("b", "strong", "label")


def _run(label: Scope, lead: str) -> Element:
    """What stands after the label, up to the end of the line or the next label."""
    nodes: list[Text | Element] = []
    for node in label.next_siblings:
        if isinstance(node, Element):
            if node.tag in BLOCKS or _starts_label(node, label):
                break
            nodes.append(node)
        elif isinstance(node, Text):
            if next_pair := _NEXT_PAIR.search(node.data, 1):
                nodes.append(Text(node.data[: next_pair.start()]))
                break
            if node.data.rstrip().endswith(_COLONS) and node.data.strip() not in _COLONS:
                break
            nodes.append(node)
    filled = [node for node in nodes if isinstance(node, Element) or node.data.strip(": \t\r\n\xa0")]
    if not lead and len(filled) == 1 and isinstance(filled[0], Element):
        return filled[0]
    markup = escape(lead) + "".join(node.html for node in nodes)
    return fragment(markup.lstrip().removeprefix(":").rstrip(" \t\r\n|·•,;"))
