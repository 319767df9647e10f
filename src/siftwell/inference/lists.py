"""How much each of a page's lists looks like the data that the page is there to show.

The larger groups are described by their own members, by the boxes around them, and by one another: a row of a
grid holds a better list than itself. Members that lack most of the usual parts, such as a header row, are
left out of a second proposal.
"""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import islice
from typing import Any

from siftwell.inference.groups import MOST_BOXES, SAMPLED, Group, all_groups
from siftwell.inference.looks import DATE, PRICE, has_digit
from siftwell.inference.outline import Box, Outline
from siftwell.inference.scoring import Choice, Features, Scored, mean, ranked
from siftwell.inference.spots import HEADINGS
from siftwell.inference.trial import spread

# The features that a list takes from the tags and names of the boxes around it.
_SETTINGS = {
    "frame": re.compile(
        r"^(?:nav|header|aside|dialog) |footer|breadcrumb|cookie|consent|navbar|(?:mega|sub|dropdown)-?menu"
    ),
    "maybe_frame": re.compile(
        r"(?<![a-z])nav|menu|sidebar|modal|popup|dropdown|facet|filter|pag(?:ina|er)|toolbar"
    ),
    "side_dish": re.compile(
        r"related|recommend|similar|carousel|slide|swiper|slick|popular|recent|comment|review|faq|seo"
    ),
}
_INLINE = ("a", "span", "b", "strong", "i", "em", "font", "p", "label", "button")
MOST_HEADLINES = 4  # some sites make the title of every card an h1
_A_FEW_MORE = 1.25
_MOST_LISTS = 70
_MOST_COMPARED = 200
_ALIKE = 0.7  # the share of the usual parts that makes a box look like a member
_LONG_LINE = 200  # characters; more of them do not make a member more like a record


def rated_groups(outline: Outline) -> list[Scored[Group]]:
    page = _PageMeasure(outline)
    own = Choice.LIST.rank(_large_groups(outline), lambda group: _own_features(group, page))
    return ranked(
        Choice.LIST.rate(one.value, {**one.features, **_among(own[:SAMPLED], one, page)}) for one in own
    )


def _large_groups(outline: Outline) -> list[Group]:
    by_content: dict[int, list[Group]] = defaultdict(list)
    for group in all_groups(outline):
        by_content[hash(tuple((box.start, box.end) for box in group.members))].append(group)
    # Of lists that wrap one another, the outermost holds the most, and the next may have the better name.
    largest = sorted(by_content.values(), key=lambda same: -_bulk(same[0]))[:_MOST_LISTS]
    groups = [group for same in largest for group in same[:2]]
    groups += [group.without_strays() for group in groups[: _MOST_LISTS // 2]]
    return list({tuple(group.members): group for group in groups}.values())


def _bulk(group: Group) -> float:
    """A cheap guess at a list's worth, to choose those that are described in full."""
    size = mean(min(group.outline.size(box), _LONG_LINE) for box in group.sampled)
    lines = mean(min(box.count, 6) for box in group.sampled)
    return size * lines * math.sqrt(len(group.members)) / (1 + 3 * group.members[0].is_hidden)


class _PageMeasure:
    """What all lists of a page are measured against."""

    def __init__(self, outline: Outline) -> None:
        headlines = [box for box in outline.boxes if box.tag in ("h1", "main")]
        shown_h1 = [box for box in headlines if box.tag == "h1" and box.count]
        self.headline = shown_h1[0] if 0 < len(shown_h1) < MOST_HEADLINES else None
        # A box that holds the page's headline is no frame, whatever it is called.
        trunk = {above for box in headlines for above in box.lineage()}
        self.setting: dict[Box | None, frozenset[str]] = defaultdict(frozenset)
        self.kin: dict[object, list[Box]] = defaultdict(list)
        for box in (one for one in outline.boxes if one.count):
            if box not in trunk and box.depth > 1:
                names = " ".join(box.element.attr(name) or "" for name in ("class", "id", "role"))
                self.setting[box] = self.setting[box.parent] | _setting(f"{box.tag} {names}")
            for key in () if box.is_hidden else (box.path, (box.tag, box.classes[:1])):
                self.kin[key].append(box)
        shown = [(min(len(text), _LONG_LINE), box) for text, _, box in outline.lines if not box.is_hidden]
        self.size = 1 + sum(size for size, _ in shown)
        self.content = 1 + sum(size for size, box in shown if "frame" not in self.setting[box])


def shared_features(count: int, parts: Sequence[Mapping[Any, str]]) -> dict[str, float]:
    """What describes a list of elements and a list in JSON alike, from the parts of some members."""
    counts = Counter(part for own in parts for part in own)
    usual = {part for part, times in counts.items() if 2 * times > len(parts)}
    columns = ({own[part] for own in parts if part in own} for part in usual)
    varying = [texts for texts in columns if len(texts) > 1]
    longest = max((sum(map(len, texts)) for texts in varying), default=0)
    even = mean(len(usual & own.keys()) / max(len(usual | own.keys()), 1) for own in parts)
    return {
        "count": math.log(min(count, 60)) - 0.7 * (count < 4),
        "parts": math.log(1 + min(len(varying), 8)) - (len(varying) < 2),
        "title_length": math.log(1 + min(longest / len(parts), 40)),
        "even": even,
        "uneven": max(0, 1 - 2 * even),
        "strays": math.sqrt(mean(3 * len(usual & own.keys()) < len(usual) for own in parts)),
        "repeats": 1 - len({tuple(own.values()) for own in parts}) / len(parts),
    }


def _own_features(group: Group, page: _PageMeasure) -> Features:
    members, sampled, outline = group.members, group.sampled, group.outline
    texts = [list(parts.values()) for parts in group.parts]
    tags = [{one.tag for one in outline.inside(box)[:MOST_BOXES]} for box in sampled]
    trios = [(members[at], *members[max(at - 1, 0) : at + 2]) for at in spread(range(len(members)), SAMPLED)]
    links = {box: _links(box, outline) for box in {box for trio in trios for box in trio}}
    link_counts = Counter(link for own in links.values() for link in own)
    size = mean(sum(min(len(text), _LONG_LINE) for text in own) for own in texts)
    whole = page.size if "frame" in page.setting[members[0]] else page.content
    starts = (outline.lines[box.start] for box in sampled if box.count <= 3)
    linked = mean(any(link_counts[link] == 1 for link in links[box]) for box in sampled)
    headed = mean(not own.isdisjoint(HEADINGS) for own in tags)
    return {
        **shared_features(len(members), group.parts),
        **{name: mean(name in page.setting[box] for box in sampled) for name in _SETTINGS},
        "share": math.sqrt(min(size * len(members) / whole, 1)),
        "links": linked,
        "headings": headed,
        "lacking": math.sqrt(max((1 - share for share in (linked, headed) if share > _ALIKE), default=0)),
        "pictures": mean("img" in own for own in tags),
        "prices": mean(any(_holds(PRICE, text) for text in [*own, " ".join(own[:SAMPLED])]) for own in texts),
        "dates": mean(any(_holds(DATE, text) for text in own) for own in texts),
        "inline": members[0].tag in _INLINE,
        "captions": sum(line.text.endswith(":") or line.box.tag in ("th", "dt") for line in starts)
        / len(sampled),
        "hidden": mean(box.is_hidden for box in sampled),
        "above_headline": bool(page.headline and members[-1].last < page.headline.first),
        "holds_headline": bool(page.headline and group.member_with(page.headline)),
        "fragment": mean(_left_around(*trio) for trio in trios),
    }


def _links(box: Box, outline: Outline) -> set[str | None]:
    return {one.element.attr("href") for one in outline.inside(box)[:MOST_BOXES] if one.tag == "a"}


def _left_around(member: Box, *others: Box) -> float:
    """Of the largest box that holds this member and no other, the share that is not the member."""
    whole = member
    for above in islice(member.lineage(), 1, 8):
        if any(other is not member and above.holds(other) for other in others):
            break
        whole = above
    return 1 - (member.last - member.first + 1) / (whole.last - whole.first + 1)


def _among(rivals: Sequence[Scored[Group]], rated: Scored[Group], page: _PageMeasure) -> Features:
    """How the list stands to the likeliest others."""
    _, group, own = rated
    count, holds_lists, has_fuller = len(group.members), 0.0, False
    for _, rival, other in rivals:
        if len(rival.members) > 1.5 * count and rival.share_in(group) > 0.5:
            # The inner list counts as far as its members are whole records, and not the parts of one.
            is_priced = other["prices"] * (other["parts"] > 1)
            is_record = max(other["links"], is_priced, _are_tables_of(group, rival))
            wholeness = max(2 * other["even"] - 1, 0) * is_record
            holds_lists = max(holds_lists, group.share_in(rival) * wholeness)
        elif count < len(rival.members) < _A_FEW_MORE * count and group.elements < rival.elements:
            has_fuller |= all(other[name] == own[name] for name in ("links", "headings", "prices", "repeats"))
    left = _lookalikes(group, page) if rated in rivals else 0
    return {
        "holds_lists": holds_lists,
        "has_fuller": has_fuller,
        "left_out": math.sqrt(left / (count + left)),
    }


def _are_tables_of(outer: Group, inner: Group) -> bool:
    """Whether the inner members are rows under a header, which the outer ones hold whole."""
    table = inner.members[0].element.closest("table") if inner.members[0].tag == "tr" else None
    return outer.members[0].tag != "tr" and table is not None and table.select_one("th + th") is not None


def _lookalikes(group: Group, page: _PageMeasure) -> int:
    """How many boxes have the members' parts and setting, and yet are none of them and no copy of one."""
    first, starts = group.members[0], {box.start for box in group.members}
    namesakes = page.kin[first.tag, first.classes[:1]] if first.classes or first.tag == "tr" else []
    kin = dict.fromkeys(page.kin[first.path] + namesakes) if len(group.usual) > 1 else {}
    others = (box for box in kin if box.start not in starts and page.setting[box] == page.setting[first])
    alike = [box for box in islice(others, _MOST_COMPARED) if group.fit(box) > _ALIKE]
    known = {tuple(group.parts_of(box).values()) for box in group.members} if alike else set()
    return sum(tuple(group.parts_of(box).values()) not in known for box in alike)


@lru_cache(maxsize=16384)
def _holds(pattern: re.Pattern[str], text: str) -> bool:
    return has_digit(text) and bool(pattern.search(text, 0, _LONG_LINE))


@lru_cache(maxsize=8192)
def _setting(names: str) -> frozenset[str]:
    return frozenset(feature for feature, pattern in _SETTINGS.items() if pattern.search(names.lower()))
