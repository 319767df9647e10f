"""How much each of a page's lists looks like the data that the page is there to show.

The larger groups are described by their own members, by the boxes around them, and by one another: a row of a
grid holds a better list than itself. Members that lack most of the usual parts, such as a header row, are
left out of a second proposal.
"""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import islice, pairwise
from typing import NamedTuple

from siftwell.inference.groups import MOST_BOXES, SAMPLED, Group, all_groups
from siftwell.inference.looks import DATE, PRICE, has_digit
from siftwell.inference.outline import Box, Outline
from siftwell.inference.scoring import Choice, Features, Scored, mean, ranked
from siftwell.inference.spots import HEADINGS
from siftwell.inference.trial import spread

_FRAME_TAGS = ("nav", "header", "footer", "aside", "dialog")
_FRAME = re.compile(r"footer|breadcrumb|cookie|consent|navbar|mega-?menu|sub-?menu|dropdown-menu")
_MAY_BE_FRAME = re.compile(
    r"(?<![a-z])nav|menu|sidebar|modal|popup|dropdown|facet|filter|pagina|pager|toolbar"
)
_SIDE_DISH = re.compile(
    r"related|recommend|similar|carousel|slide|swiper|slick|popular|recent|comment|review|faq|seo"
)
_INLINE = ("a", "span", "b", "strong", "i", "em", "font", "td", "th", "p", "label", "button")
_SOUNDNESS = (
    "links",
    "headings",
    "prices",
    "pictures",
    "repeats",
    "hidden",
    "frame",
    "maybe_frame",
    "side_dish",
)
_A_FEW_MORE = 1.25
_MOST_LISTS = 70
_MOST_COMPARED = 200
_MOSTLY = 0.5
_ALIKE = 0.7  # the share of the usual parts that makes a box look like a member
_LONG_LINE = 200  # characters; more of them do not make a member more like a record


def _large_groups(outline: Outline) -> list[Group]:
    by_content: dict[object, list[Group]] = defaultdict(list)
    for group in all_groups(outline):
        members = group.members
        by_content[
            len(members), members[0].start, members[-1].end, sum(box.end - box.start for box in members)
        ].append(group)
    # Of lists that wrap one another, the outermost holds the most, and the next may have the better name.
    outermost = [same[:2] for same in by_content.values()]
    largest = sorted(outermost, key=lambda same: -_bulk(same[0]))[:_MOST_LISTS]
    groups = [group for same in largest for group in same]
    groups += [group.without_strays() for group in groups[: _MOST_LISTS // 2]]
    return list({tuple(group.members): group for group in groups}.values())


def rated_groups(outline: Outline) -> list[Scored[Group]]:
    page = _Yardstick(outline)
    own = ranked(Choice.LIST.rate(group, _own_features(group, page)) for group in _large_groups(outline))
    likeliest = own[:SAMPLED]
    return ranked(
        Choice.LIST.rate(group, {**features, **_among_rivals(group, features, likeliest, page)})
        for _, group, features in own
    )


def _bulk(group: Group) -> float:
    """A cheap guess at a list's worth, to choose those that are described in full."""
    sizes = [min(group.outline.size(box), _LONG_LINE) for box in group.sampled]
    lines = mean(min(box.end - box.start, 6) for box in group.sampled)
    return mean(sizes) * lines * math.sqrt(len(group.members)) / (1 + 3 * group.members[0].is_hidden)


class _Enclosure(NamedTuple):
    """What the boxes around a box are, by their tags and names."""

    frame: bool = False
    maybe_frame: bool = False
    side_dish: bool = False


class _Yardstick:
    """What all lists of a page are measured against."""

    def __init__(self, outline: Outline) -> None:
        self.outline = outline
        self.kin: dict[object, list[Box]] = defaultdict(list)
        for box in outline.boxes:
            if box.end > box.start and not box.is_hidden:
                self.kin[box.path].append(box)
                self.kin[box.tag, box.classes[:1]].append(box)
        headlines = [box for box in outline.boxes if box.tag in ("h1", "main")]
        self.headline = next((box for box in headlines if box.tag == "h1" and box.end > box.start), None)
        self._trunk = {above for box in headlines for above in box.lineage()}
        self._names: dict[Box, _Enclosure] = {}
        shown = [
            (min(len(line.text), _LONG_LINE), line.box) for line in outline.lines if not line.box.is_hidden
        ]
        self.size = 1 + sum(size for size, _ in shown)
        self.content = 1 + sum(size for size, box in shown if not self.setting(box).frame)

    def setting(self, box: Box) -> _Enclosure:
        """A box that holds the page's headline is no frame, whatever it is called."""
        if box in self._names:
            return self._names[box]
        unknown = []
        for above in box.lineage():
            if above in self._names or above in self._trunk or above.tag == "body":
                break
            unknown.append(above)
        outer = self._names.get(above, _Enclosure())
        for one in reversed(unknown):
            own = _named(one.tag, one.classes, one.element.attr("id"), one.element.attr("role"))
            outer = _Enclosure(*(is_outer or is_own for is_outer, is_own in zip(outer, own, strict=True)))
            self._names[one] = outer
        return outer


def _own_features(group: Group, page: _Yardstick) -> Features:
    members, sampled, outline = group.members, group.sampled, group.outline
    texts = [list(parts.values()) for parts in group.parts]
    insides = [outline.boxes[box.first : min(box.last + 1, box.first + MOST_BOXES)] for box in sampled]
    tags = [{box.tag for box in inside} for inside in insides]
    links = [_links(inside) for inside in insides]
    beside = {one for _, *others in _with_neighbours(group) for one in others if one}.difference(sampled)
    link_counts = Counter(
        link
        for own in [*links, *(_links(outline.inside(one)[:MOST_BOXES]) for one in beside)]
        for link in own
    )
    size = mean(sum(min(len(text), _LONG_LINE) for text in own) for own in texts)
    settings = [page.setting(box) for box in sampled]
    linked = mean(any(link_counts[link] == 1 for link in own) for own in links)
    headed = mean(not own.isdisjoint(HEADINGS) for own in tags)
    even = mean(len(group.usual & own.keys()) / len(group.usual | own.keys()) for own in group.parts)
    longest = max(
        (mean(map(len, column)) * len(set(column)) / len(sampled) for column in group.varying), default=0
    )
    return {
        "count": math.log(min(len(members), 60)),
        "few": len(members) < 4,
        "share": math.sqrt(min(size * len(members) / (page.size if settings[0].frame else page.content), 1)),
        "size": math.log(1 + min(size, 2 * _LONG_LINE)),
        "parts": math.log(1 + min(len(group.varying), 8)),
        "one_part": len(group.varying) < 2,
        "title_length": math.log(1 + min(longest, 40)),
        "even": even,
        "uneven": max(0, _MOSTLY - even) / _MOSTLY,
        "strays": math.sqrt(
            mean(3 * len(group.usual & own.keys()) < len(group.usual) for own in group.parts)
        ),
        "repeats": 1 - len({tuple(own) for own in texts}) / len(texts),
        "nested": mean(one.holds(other) for one, other in pairwise(members)),
        "links": linked,
        "headings": headed,
        "lacking": math.sqrt(max((1 - share for share in (linked, headed) if share > _ALIKE), default=0)),
        "pictures": mean("img" in own for own in tags),
        "prices": mean(any(_holds(PRICE, text) for text in [*own, " ".join(own[:SAMPLED])]) for own in texts),
        "dates": mean(any(_holds(DATE, text) for text in own) for own in texts),
        "inline": members[0].tag in _INLINE,
        "rows": members[0].tag == "tr",
        "captions": _are_facts(group),
        "hidden": mean(box.is_hidden for box in sampled),
        "frame": mean(setting.frame for setting in settings),
        "maybe_frame": mean(setting.maybe_frame for setting in settings),
        "side_dish": mean(setting.side_dish for setting in settings),
        "above_headline": bool(page.headline and members[-1].last < page.headline.first),
        "holds_headline": any(box.holds(page.headline) for box in members) if page.headline else False,
        "fragment": mean(map(_left_around, _with_neighbours(group))),
    }


def _links(boxes: Sequence[Box]) -> set[str | None]:
    return {box.element.attr("href") for box in boxes if box.tag == "a"}


def _among_rivals(group: Group, own: Features, rivals: Sequence[Scored[Group]], page: _Yardstick) -> Features:
    count = len(group.members)
    inner = [
        one for one in rivals if len(one.value.members) > 1.5 * count and one.value.share_in(group) > _MOSTLY
    ]
    return {
        "holds_lists": max(
            (group.share_in(one.value) * _as_records(one.features) for one in inner), default=0
        ),
        "has_fuller": any(_is_fuller(one, group, own) for one in rivals),
        "left_out": math.sqrt(len(left := _lookalikes(group, page)) / (count + len(left))),
    }


def _is_fuller(rival: Scored[Group], group: Group, own: Features) -> bool:
    """Whether the rival adds a few whole items, such as a first one that is shown larger."""
    is_as_sound = all(rival.features[name] == own[name] for name in _SOUNDNESS) and own["links"] == 1
    return (
        is_as_sound
        and 1 < len(rival.value.members) / len(group.members) < _A_FEW_MORE
        and group.elements < rival.value.elements
    )


def _as_records(features: Features) -> float:
    """How far the members are whole records, and not the parts of one."""
    return max(0, 2 * features["even"] - 1) * max(
        features["links"], features["prices"] * (1 - features["one_part"])
    )


def _lookalikes(group: Group, page: _Yardstick) -> list[Box]:
    """Boxes that have the members' parts and setting, and yet are none of them and no copy of one."""
    first, lines = group.members[0], group.outline.lines
    starts = {box.start for box in group.members}
    kin = dict.fromkeys(
        [
            *page.kin[first.path],
            *page.kin[first.tag, first.classes[:1]] * (bool(first.classes) or first.tag == "tr"),
        ]
    )
    setting = page.setting(first)
    others = islice(
        (box for box in kin if box.start not in starts and page.setting(box) == setting), _MOST_COMPARED
    )
    alike = [box for box in others if group.fit(box) > _ALIKE] if len(group.usual) > 1 else []
    known = (
        {tuple(line.text for line in lines[box.start : box.end][:SAMPLED]) for box in group.members}
        if alike
        else set()
    )
    return [
        box for box in alike if tuple(line.text for line in lines[box.start : box.end][:SAMPLED]) not in known
    ]


def _with_neighbours(group: Group) -> Iterator[tuple[Box, Box | None, Box | None]]:
    members = group.members
    for at in spread(range(len(members)), SAMPLED):
        yield members[at], members[at - 1] if at else None, members[at + 1] if at + 1 < len(members) else None


def _left_around(neighbours: tuple[Box, Box | None, Box | None]) -> float:
    """Of the largest box that holds this member and no other, the share that is not the member."""
    member, *others = neighbours
    whole = member
    for above in islice(member.lineage(), 1, 8):
        if any(other and above.holds(other) for other in others):
            break
        whole = above
    return 1 - (member.last - member.first + 1) / (whole.last - whole.first + 1)


def _are_facts(group: Group) -> float:
    """The share of the members that are a label and a value, as the facts of one record are."""
    firsts = (group.outline.lines[box.start] for box in group.sampled if box.end - box.start <= 3)
    return sum(line.text.endswith(":") or line.box.tag in ("th", "dt") for line in firsts) / len(
        group.sampled
    )


@lru_cache(maxsize=16384)
def _holds(pattern: re.Pattern[str], text: str) -> bool:
    return has_digit(text) and bool(pattern.search(text, 0, _LONG_LINE))


@lru_cache(maxsize=8192)
def _named(tag: str, classes: tuple[str, ...], *others: str | None) -> _Enclosure:
    names = " ".join([*classes, *filter(None, others)]).lower()
    is_frame = tag in _FRAME_TAGS or bool(_FRAME.search(names))
    return _Enclosure(is_frame, bool(_MAY_BE_FRAME.search(names)), bool(_SIDE_DISH.search(names)))
