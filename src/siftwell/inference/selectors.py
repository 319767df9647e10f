"""Selectors as a careful person writes them: on meaningful names first, on positions last."""

import heapq
import math
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice

from siftwell.document import UNSEEN, Element, Scope, Selector, Text, tidy, visible_text
from siftwell.inference.markers import POSITION, STYLED, Marker, is_generated, markers_of, tag_of

__all__ = ["field_selectors", "is_generated", "item_selectors", "label_of"]

LONGEST_LABEL = 40
_ANCESTORS = 8
_MOST_TRIED = 120
_ONE_OF_SEVERAL = 1.8  # the cost of relying on being the first match
_COLONS = (":", "：")


def field_selectors(element: Element, item: Element | None) -> Iterator[str]:
    """CSS whose first match, within the item or else the page, is the element. Best first."""
    return (marker.css for marker in costed_field_selectors(element, item))


def costed_field_selectors(element: Element, item: Element | None) -> Iterator[Marker]:
    if element == item:
        yield Marker(0, ":scope")
        return
    scope = item if item is not None else root_of(element)
    shared: list[Marker] = []  # a heap of those that match more elements after this one
    counts: Counter[int] = Counter()
    for marker in _paths_to(element, item):
        while shared and shared[0].cost <= marker.cost:
            yield heapq.heappop(shared)
        found = Selector(marker.css).elements(scope)
        if found == [element]:
            yield marker
        elif found[:1] == [element] and counts[len(found)] < 3:  # more would only respell the same matches
            counts[len(found)] += 1
            crowding = _ONE_OF_SEVERAL + min(math.log2(len(found)), 5) / 2
            heapq.heappush(shared, Marker(marker.cost + crowding, marker.css))
    yield from sorted(shared)


def item_selectors(elements: Sequence[Element]) -> Iterator[str]:
    """CSS that matches all of the elements. Those that match nothing else come first."""
    return (marker.css for marker in costed_item_selectors(elements))


def costed_item_selectors(elements: Sequence[Element]) -> Iterator[Marker]:
    if not elements:
        return
    root, wanted = root_of(elements[0]), set(elements)
    probes = [*elements[:3], elements[len(elements) // 2], elements[-1]]
    wider: list[tuple[int, Marker]] = []
    for marker in _paths_to_all(elements[0], probes):
        found = root.select(marker.css)
        if len(found) >= len(wanted) and wanted.issubset(found):
            if len(found) == len(wanted):
                yield marker
            else:
                wider.append((len(found), marker))
    for count, marker in sorted(wider):
        yield Marker(marker.cost + 2 * POSITION * count / len(wanted), marker.css)


def label_of(element: Element) -> str | None:
    """The words that name the element's value: its th or dt, or "Label:" before it or at its start."""
    own, colon, rest = visible_text(element).replace("：", ":").partition(":")
    if colon and rest.strip() and is_wording(own) and not rest.startswith("//") and not own[-1].isdigit():
        return own.strip()
    before = text_before(element)
    if before is None:
        return None
    node, text = before
    holder = node if isinstance(node, Element) else None
    is_marked = text.endswith(_COLONS) or (
        holder is not None
        and (
            holder.matches("th,dt,label,[class*=label i]")
            or (holder.tag == "td" and holder.parent is not None and len(children_of(holder.parent)) == 2)
        )
    )
    label = text.rstrip(":： ")
    return label if is_marked and is_wording(label) else None


def text_before(element: Element | Text) -> tuple[Element | Text, str] | None:
    """The nearest earlier sibling with words, of the element or of a wrapper that starts with it."""
    node: Scope | None = element
    for _ in range(4):
        if node is None or (isinstance(node, Element) and node.tag in ("tr", "body")):
            break
        mark = ""
        for sibling in islice(node.previous_siblings, 8):
            if isinstance(sibling, Text) or (isinstance(sibling, Element) and sibling.tag not in UNSEEN):
                text = tidy(sibling.data) if isinstance(sibling, Text) else visible_text(sibling)
                if text in _COLONS:
                    mark = ":"
                elif text:
                    return sibling, text + mark
        node = node.parent
    return None


def is_wording(text: str) -> bool:
    """Whether the text is short, and mostly letters, as a label is."""
    return 0 < len(text) <= LONGEST_LABEL and sum(map(str.isalpha, text)) * 2 > len(text)


def root_of(element: Element) -> Scope:
    return [element, *element.ancestors][-1]


def children_of(parent: Scope) -> list[Element]:
    return [child for child in parent if isinstance(child, Element)]


def _above(element: Element, item: Element | None) -> list[Element]:
    """The ancestors, nearest first, that lie inside the item or the page's body."""
    found = []
    for ancestor in element.ancestors:
        if ancestor == item or not isinstance(ancestor, Element) or ancestor.tag in ("html", "body"):
            break
        found.append(ancestor)
    return found


def _join(outer: Marker, combinator: str, inner: Marker, extra: float = 0) -> Marker:
    return Marker(outer.cost + inner.cost + extra, f"{outer.css}{combinator}{inner.css}")


def _within(above: Sequence[Element], own: Sequence[Marker]) -> list[Marker]:
    """The markers alone, and under each of the named ancestors."""
    paths = list(own)
    for distance, ancestor in enumerate(above[:_ANCESTORS]):
        for outer in markers_of(ancestor)[:3]:
            for inner in own:
                paths.append(_join(outer, " ", inner, distance / 10 - 0.3))
                if distance == 0:
                    paths.append(_join(outer, " > ", inner, -0.1))
    return paths


def _position(element: Element) -> Marker:
    earlier = [one.tag for one in element.previous_siblings if isinstance(one, Element)]
    if (tag := tag_of(element)) == "*":
        return Marker(POSITION, f":nth-child({len(earlier) + 1})")
    return Marker(POSITION, f"{tag}:nth-of-type({earlier.count(tag) + 1})")


def _paths_to(element: Element, item: Element | None) -> list[Marker]:
    own, above = markers_of(element)[:7], _above(element, item)
    paths = _within(above, own)
    if item is not None and not above:
        paths += [Marker(marker.cost + 0.7, f"> {marker.css}") for marker in own]
    if before := next((one for one in element.previous_siblings if isinstance(one, Element)), None):
        paths += [_join(first, " + ", inner, 1) for first in markers_of(before)[:2] for inner in own[:2]]
    paths = sorted(set(paths))[:_MOST_TRIED]
    for distance, ancestor in enumerate(above[:2]):  # as in `.facts th a`
        pair = _join(markers_of(ancestor)[0], " ", own[0], -0.6)
        paths += sorted(_within(above[distance + 1 :], [pair]))[1:5]
    placed = [_position(element)]
    if not any(isinstance(one, Element) for one in element.next_siblings):
        placed.append(Marker(POSITION + 0.2, f"{tag_of(element)}:last-child"))
    paths += sorted(_within(above, placed))[:24]
    for distance, ancestor in enumerate(above[:4]):
        inside = [_join(_position(ancestor), " ", inner, distance / 10) for inner in own[:2]]
        paths += sorted(_within(above[distance + 1 :], inside))[:12]
    return sorted({*paths, *_paths_by_position(element, above, item)})


def _paths_by_position(element: Element, above: list[Element], item: Element | None) -> Iterator[Marker]:
    """Child by child from each ancestor. The last of them always finds the element."""
    path = _position(element)
    for distance, ancestor in enumerate(above):
        if distance < 2 * _ANCESTORS:
            yield _join(markers_of(ancestor)[0], " > ", path, distance)
        path = Marker(path.cost + 1, f"{_position(ancestor).css} > {path.css}")
    top = above[-1] if above else element
    start = "" if item is not None else f"{top.parent.tag} " if isinstance(top.parent, Element) else None
    yield path if start is None else Marker(path.cost + 1, f"{start}> {path.css}")


def _paths_to_all(first: Element, probes: Sequence[Element]) -> list[Marker]:
    own = [one for one in markers_of(first) if all(probe.matches(one.css) for probe in probes)][:6]
    tag = tag_of(first)
    parts = (marker for inside in islice(first.select("*"), 40) for marker in markers_of(inside)[:1])
    telling = [Marker(3 + part.cost, f"{tag}:has({part.css})") for part in dict.fromkeys(parts)]
    telling = [one for one in sorted(telling) if all(probe.matches(one.css) for probe in probes)][:3]
    above = _above(first, None)
    paths = _within(above, own + telling)
    if above:
        paths += _within(above[1:], [_join(Marker(0.5, tag_of(above[0])), " > ", one) for one in own[:2]])
        paths += _within(above[1:3], [_join(_position(above[0]), " > ", one) for one in own[:1]])
    else:
        paths += [_join(Marker(STYLED, "body"), " > ", one) for one in own]
    fitting = (path for path in sorted(set(paths)) if all(probe.matches(path.css) for probe in probes))
    return list(islice(fitting, _MOST_TRIED))


def xpath_string(text: str) -> str:
    """Text as an XPath literal, which has no escapes."""
    if "'" not in text:
        return f"'{text}'"
    if '"' not in text:
        return f'"{text}"'
    return "concat('" + text.replace("'", "', \"'\", '") + "')"
