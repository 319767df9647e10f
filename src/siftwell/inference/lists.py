"""A page's lists, and how much each looks like the data that the page is there to show.

Boxes that share a parent, a chain of tags, a class, a declared name or their children's tags make a group. A
*part* of a member is one of its lines, known by its tag, class and depth. Cards have several parts, the same
in each member, whose texts differ; a menu has one; a page's sections have few in common.

The larger groups are described by their own members, by the boxes around them, and by one another: a row of a
grid holds a better list than itself. Members that lack most of the usual parts, such as a header row, are
left out of a second proposal.
"""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from functools import cached_property, lru_cache
from itertools import islice
from typing import Any

from siftwell.inference.looks import DATE, LONG, PRICE, SHORT, has_digit
from siftwell.inference.outline import Box, Outline
from siftwell.inference.scoring import FEW, MANY, SAMPLED, SEVERAL, Choice, Features, Scored, mean, ranked
from siftwell.inference.selectors import DECLARING, HEADINGS, Marker, list_selectors, numbered_stem
from siftwell.inference.trial import spread

Parts = Mapping[Any, str]
# The features that a list takes from the tags and names of the boxes around it, or from its keys in JSON.
_SETTINGS = {
    "frame": r"^(?:nav|header|aside|dialog) |footer|crumb|cookie|consent|navbar|(?:mega|sub|dropdown)-?menu",
    "maybe_frame": r"(?<![a-z])nav|menu|sidebar|modal|popup|dropdown|facet|filter|pag(?:ina|er)|toolbar",
    "side_dish": r"related|recommend|similar|carousel|slide|swiper|slick|popular|recent|comment|review|faq",
}
_MOST_LISTS, _MOST_PARTS = 48, 96
_ASIDE = 0.2  # what the text of a hidden list or a menu counts for
_MANY_MORE = 1.5  # times as many members
_LONGEST_LIST = 60  # more members do not make a list more likely
_STRAY, _ALIKE = 1 / 3, 0.7  # shares of the usual parts


class Group:
    def __init__(self, members: Sequence[Box], outline: Outline) -> None:
        self.members, self.outline, self.sampled = members, outline, spread(members, SAMPLED)

    @cached_property
    def selector(self) -> Marker | None:
        return next(list_selectors(self.members, self.outline), None)

    @cached_property
    def lines(self) -> set[int]:
        return {at for box in self.members for at in range(box.start, box.end)}

    def share_in(self, other: "Group") -> float:
        return len(self.lines & other.lines) / max(len(self.lines), 1)

    @cached_property
    def parts(self) -> list[Parts]:
        return [self.parts_of(member) for member in self.sampled]

    def parts_of(self, member: Box) -> Parts:
        parts: dict[Hashable, str] = {}
        counts: dict[Hashable, int] = {}
        for text, _, box in self.outline.lines[member.start : min(member.end, member.start + _MOST_PARTS)]:
            kind = box.tag, "" if box is member else _stem(box.classes), box.depth - member.depth
            counts[kind] = counts.get(kind, 0) + 1
            parts[kind, counts[kind]] = text
        return parts

    @cached_property
    def usual(self) -> set[Hashable]:
        return usual_parts(self.parts)

    def fit(self, box: Box) -> float:
        """The share of the usual parts that the box has."""
        return len(self.usual.intersection(self.parts_of(box))) / max(len(self.usual), 1)


def usual_parts(members: Sequence[Parts]) -> set[Hashable]:
    """Those that most members have."""
    counts = Counter(part for parts in members for part in parts)
    return {part for part, count in counts.items() if 2 * count > len(members)}


def all_groups(outline: Outline) -> list[Group]:
    """Every list of the page, outermost first. No two have the same members."""
    found: dict[Hashable, list[Box]] = defaultdict(list)
    for box in outline.boxes:
        if box.count and box.parent and box.tag not in ("td", "th"):
            for key in dict.fromkeys(_keys(box, box.parent, outline)):
                found[key].append(box)
    distinct = dict.fromkeys(tuple(members) for members in found.values() if len(members) > 1)
    return [Group(members, outline) for members in distinct]


def _keys(box: Box, parent: Box, outline: Outline) -> Iterator[Hashable]:
    yield from ((parent, box.tag), (box.path, parent.classes[:1]), (box.path, box.classes, parent.classes))
    for name in box.classes[:SEVERAL]:
        yield from ((box.tag, name), (box.path, name), (parent, box.tag, name))
    if box.count > 1:
        yield box.tag, *((one.tag, one.classes[:1]) for one in islice(outline.children(box), SAMPLED))
        yield box.tag, "id", numbered_stem(box.attr("id")) or box
        for name in box.element.attrs:
            if name in DECLARING or name == "itemtype":
                yield box.tag, name, box.attr(name)
            elif name.startswith("data-"):
                yield box.path, name, None


@lru_cache(maxsize=8192)
def _stem(classes: tuple[str, ...]) -> str:
    return re.sub(r"\d+", "", classes[0]) if classes else ""


def rated_groups(outline: Outline) -> list[Scored[Group]]:
    groups, page = all_groups(outline), _Frames(outline)
    by_content: dict[int, list[Group]] = defaultdict(list)
    for group in groups:
        by_content[hash(tuple((box.start, box.end) for box in group.members))].append(group)
    # Of lists that wrap one another, the outermost holds the most, and the next may have the better name.
    largest = sorted(by_content.values(), key=lambda same: -_bulk(same[0], page))[:_MOST_LISTS]
    large = [group for same in largest for group in same[:2]]
    kept = [[box for box in group.members if group.fit(box) > _STRAY] for group in large[:SAMPLED]]
    distinct = {tuple(one): Group(one, outline) for one in kept if len(one) > 1}
    distinct |= {tuple(group.members): group for group in large}
    likely = Choice.LIST.rank(distinct.values(), lambda group: _own_features(group, page))[:_MOST_LISTS]
    among = ((group, own, _among(likely[:SAMPLED], groups, group, page)) for _, group, own in likely)
    return ranked(Choice.LIST.rate(group, {**own, **more}) for group, own, more in among)


def _bulk(group: Group, page: "_Frames") -> float:
    """A cheap guess at a list's worth, to choose those that are described in full."""
    size = mean(min(group.outline.size(box), LONG) for box in group.sampled)
    is_aside = group.members[0].is_hidden or "frame" in page.around[group.members[0]]
    return size * min(len(group.members), _LONGEST_LIST) * (_ASIDE if is_aside else 1)


class _Frames:
    """What stands around each box of a page, and how much text the page shows outside its frame."""

    def __init__(self, outline: Outline) -> None:
        # A box that holds the page's headline is no frame, whatever it is called.
        trunk = {above for box in outline.boxes if box.tag in ("h1", "main") for above in box.lineage()}
        self.around: dict[Box | None, frozenset[str]] = defaultdict(frozenset)
        for box in (one for one in outline.boxes if one.count and one not in trunk and one.depth > 1):
            names = " ".join([box.tag, *map(box.attr, ("class", "id", "role"))])
            self.around[box] = self.around[box.parent] | setting_of(names)
        shown = (text for text, _, box in outline.lines if not (box.is_hidden or "frame" in self.around[box]))
        self.size = 1 + sum(min(len(text), LONG) for text in shown)


@lru_cache(maxsize=8192)
def setting_of(names: str) -> frozenset[str]:
    return frozenset(feature for feature, pattern in _SETTINGS.items() if re.search(pattern, names.lower()))


def shared_features(count: int, members: Sequence[Parts]) -> dict[str, float]:
    """What describes a list of elements and a list in JSON alike, from the parts of some members."""
    usual = usual_parts(members)
    varying = [texts for part in usual if len(texts := {own[part] for own in members if part in own}) > 1]
    even = mean(len(usual & own.keys()) / max(len(usual | own.keys()), 1) for own in members)
    longest = max((sum(map(len, texts)) for texts in varying), default=0)
    return {
        "count": math.log(min(count, _LONGEST_LIST)) - (count < FEW),
        "parts": math.log1p(min(len(varying), SEVERAL)) - (len(varying) < 2),
        "title_length": math.log1p(min(longest / len(members), SHORT)),
        "even": math.log(max(even, 1 / len(members) ** 2)),
        "strays": math.sqrt(mean(len(usual & own.keys()) < _STRAY * len(usual) for own in members)),
        "repeats": 1 - len({tuple(own.values()) for own in members}) / len(members),
    }


def _own_features(group: Group, page: _Frames) -> Features:
    members, sampled, outline = group.members, group.sampled, group.outline
    texts = [list(parts.values()) for parts in group.parts]
    insides = [outline.inside(box)[:MANY] for box in sampled]
    links = [{box.attr("href") for box in inside if box.tag == "a"} for inside in insides]
    link_counts = Counter(link for own in links for link in own)
    linked = mean(any(link_counts[link] == 1 for link in own) for own in links)
    headed = mean(any(box.tag in HEADINGS for box in inside) for inside in insides)
    size = mean(sum(min(len(text), LONG) for text in own) for own in texts)
    places = Counter((box.path, box.parent and box.parent.classes[:1]) for box in members)
    return {
        **shared_features(len(members), group.parts),
        **{name: mean(name in page.around[box] for box in sampled) for name in _SETTINGS},
        "share": math.sqrt(min(size * len(members) / page.size, 1)),
        "links": linked,
        "headings": headed,
        "lacking": math.sqrt(max((1 - share for share in (linked, headed) if share > _ALIKE), default=0)),
        "pictures": mean(any(box.tag == "img" for box in inside) for inside in insides),
        "prices": mean(any(_holds(PRICE, text) for text in [*own, " ".join(own[:SAMPLED])]) for own in texts),
        "dates": mean(any(_holds(DATE, text) for text in own) for own in texts),
        "apart": math.sqrt(1 - max(places.values()) / len(members)),
        "hidden": mean(box.is_hidden for box in sampled),
        "fragment": mean(_left_around(members, at) for at in spread(range(len(members)), SAMPLED)),
    }


def _left_around(members: Sequence[Box], at: int) -> float:
    """Of the largest box that holds this member and no other, the share that is not the member."""
    member, others = members[at], [*members[max(at - 1, 0) : at], *members[at + 1 : at + 2]]
    own = [box for box in member.lineage(most=SEVERAL) if not any(map(box.holds, others))] or [member]
    return 1 - (member.last - member.first + 1) / (own[-1].last - own[-1].first + 1)


def _among(likely: Sequence[Scored[Group]], groups: Sequence[Group], group: Group, page: _Frames) -> Features:
    """Whether it holds a list of whole records, and whether other groups have more boxes like its members."""
    first, count, holds_lists = group.members[0], len(group.members), 0.0
    for _, rival, own in likely:
        if len(rival.members) > _MANY_MORE * count and rival.share_in(group) > _ALIKE:
            is_record = max(own["links"], own["prices"] * (own["parts"] > 1))
            holds_lists = max(holds_lists, group.share_in(rival) * math.exp(2 * own["even"]) * is_record)
    wider = (one for one in groups if one.members[0].tag == first.tag and len(one.members) > count)
    kin = dict.fromkeys(box for one in wider if first in one.members for box in one.members[:MANY])
    others = (box for box in kin if box.start not in group.lines and page.around[box] == page.around[first])
    alike = [box for box in others if len(group.usual) > 1 and not box.is_hidden and group.fit(box) > _ALIKE]
    left = len({*map(group.outline.text, alike)}.difference(map(group.outline.text, alike and group.members)))
    return {"holds_lists": holds_lists, "left_out": math.sqrt(left / (count + left))}


@lru_cache(maxsize=16384)
def _holds(pattern: re.Pattern[str], text: str) -> bool:
    return has_digit(text) and bool(pattern.search(text, 0, LONG))
