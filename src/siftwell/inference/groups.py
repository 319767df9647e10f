"""Boxes that may be the items of one list.

Boxes that share a parent, a chain of tags, a class, a declared name or their children's tags make a group. A
*part* of a member is one of its lines, known by its tag, class and depth. Cards have several parts, the same
in each member, whose texts differ; a menu has one; a page's sections have few in common.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cached_property, lru_cache
from itertools import islice

from siftwell.document import ItemSet
from siftwell.inference.markers import DECLARING, Marker, numbered_stem
from siftwell.inference.outline import Box, Outline
from siftwell.inference.scoring import mean
from siftwell.inference.selectors import list_selectors
from siftwell.inference.trial import spread

SAMPLED = 24
MOST_BOXES = 200  # that are looked at in one member
_MOST_LINES = 80
_NEARLY = 0.9

Kind = tuple[str, str, int]  # a box's tag, its first class, and its depth in the member


class Group:
    def __init__(self, members: Sequence[Box], outline: Outline) -> None:
        self.members = members
        self.outline = outline
        self.sampled = spread(members, SAMPLED)

    @cached_property
    def selector(self) -> Marker | None:
        return next(list_selectors(self.members, self.outline), None)

    @cached_property
    def lines(self) -> int:
        """The lines that it holds, one bit for each."""
        digits = bytearray(b"0" * (len(self.outline.lines) + 1))
        for box in self.members:
            digits[box.start : box.end] = b"1" * (box.count)
        return int(digits, 2)

    def share_in(self, other: "Group") -> float:
        return (self.lines & other.lines).bit_count() / max(self.lines.bit_count(), 1)

    def gives_rows_of(self, other: "Group") -> bool:
        """Whether the two are all but the same items, taken whole or by a part."""
        counts = sorted([len(self.members), len(other.members)])
        return counts[0] >= _NEARLY * counts[1] and max(self.share_in(other), other.share_in(self)) > _NEARLY

    def parts_of(self, member: Box) -> dict[tuple[Kind, int], str]:
        parts = {}
        counts: dict[Kind, int] = {}
        for text, _, box in self.outline.lines[member.start : min(member.end, member.start + _MOST_LINES)]:
            kind = _kind(box, member)
            counts[kind] = counts.get(kind, 0) + 1
            parts[kind, counts[kind]] = text
        return parts

    @cached_property
    def parts(self) -> list[dict[tuple[Kind, int], str]]:
        return [self.parts_of(member) for member in self.sampled]

    @cached_property
    def usual(self) -> set[tuple[Kind, int]]:
        counts = Counter(part for parts in self.parts for part in parts)
        return {part for part, count in counts.items() if 2 * count > len(self.parts)}

    @cached_property
    def elements(self) -> ItemSet:
        return ItemSet(box.element for box in self.members)

    def member_with(self, box: Box) -> Box | None:
        return next((above for above in box.lineage() if above.element in self.elements), None)

    def share_like(self, box: Box, member: Box) -> float:
        """The share of the other members that have a box like this one of the member."""
        insides = ((one, self.outline.inside(one)[:MOST_BOXES]) for one in self.sampled if one is not member)
        return mean(_kind(box, member) in (_kind(part, one) for part in inside) for one, inside in insides)

    def fit(self, box: Box) -> float:
        """The share of the usual parts that the box has."""
        return len(self.usual.intersection(self.parts_of(box))) / max(len(self.usual), 1)

    def without_strays(self) -> "Group":
        usual = {kind for kind, _ in self.usual}
        kinds = ((box, {kind for kind, _ in self.parts_of(box)}) for box in self.members)
        kept = [box for box, own in kinds if 3 * len(usual & own) > len(usual)]
        return Group(kept, self.outline) if 1 < len(kept) < len(self.members) else self


def all_groups(outline: Outline) -> list[Group]:
    """Every list of the page, outermost first. No two have the same members."""
    found: dict[object, list[Box]] = defaultdict(list)
    for box in outline.boxes:
        if box.count and box.parent and box.tag not in ("td", "th"):
            for key in _keys(box, box.parent, outline):
                found[key].append(box)
    distinct = dict.fromkeys(tuple(members) for members in found.values() if len(members) > 1)
    return [Group(members, outline) for members in distinct]


def _keys(box: Box, parent: Box, outline: Outline) -> set[object]:
    keys: set[object] = {(parent.first, box.tag), (box.path, parent.classes[:1])}
    keys.add((box.path, box.classes, parent.classes))
    for name in box.classes[:6]:
        keys.update(((box.tag, name), (box.path, name), (parent.first, box.tag, name)))
    if box.count > 1 and box.last > box.first:
        keys.add((box.tag, *((one.tag, one.classes[:1]) for one in islice(outline.children(box), SAMPLED))))
    for name in box.element.attrs if box.count > 1 else ():
        if name == "id":
            keys.add((box.tag, name, numbered_stem(box.element.attr(name) or "") or box.first))
        elif name in DECLARING or name == "itemtype":
            keys.add((box.tag, name, box.element.attr(name)))
        elif name.startswith("data-"):
            keys.add((box.path, name, None))
    return keys


def _kind(box: Box, member: Box) -> Kind:
    return box.tag, "" if box is member else _stem(box.classes), box.depth - member.depth


@lru_cache(maxsize=8192)
def _stem(classes: tuple[str, ...]) -> str:
    return re.sub(r"\d+", "", classes[0]) if classes else ""
