"""CSS for a box within its item, and for a list's items within their page.

Candidates are the box's own markers, alone, under a marker of a box around it, after one of the box before
it, and by position. For the price in `<div class="buy"><b class="mt-2">£5</b></div>` they include `.buy b`,
`b.mt-2` and `.buy > b:nth-of-type(1)`, in that order, as a careful person would prefer them.
"""

import math
import re
from collections.abc import Iterator, Sequence
from itertools import islice

from siftwell.document import Element
from siftwell.inference.markers import Marker, marker, markers_of, tag_of
from siftwell.inference.outline import Box, Outline
from siftwell.inference.scoring import Choice

_OWN_MARKERS = 6
_OUTER_MARKERS = 2
_ANCESTORS = 6
_MOST_TRIED = 80
_MOST_PARTS = 60


def best_first(markers: Sequence[Marker]) -> list[Marker]:
    return sorted(dict.fromkeys(markers), key=lambda one: -one.score)


def field_selectors(box: Box, item: Box, *, first_only: bool = True) -> Iterator[Marker]:
    """CSS that matches the box within the item, best first. With `first_only`, it is the first match."""
    shared: list[Marker] = []  # these match more, so they wait their turn
    for path in _paths(box, item):
        while shared and shared[0].score >= path.score:
            yield shared.pop(0)
        found = item.element.select(f":scope {path.css}")
        if found == [box.element]:
            yield path
        elif box.element in (found[:1] if first_only else found):
            crowd = Choice.ROUTE.weight("crowd") * (2.5 + math.log(len(found)))
            shared = best_first([*shared, Marker(path.score + crowd, path.css)])
    yield from shared


def list_selectors(members: Sequence[Box], outline: Outline, *, exact: bool = True) -> Iterator[Marker]:
    """CSS that matches all of the boxes, best first. With `exact`, it matches nothing else."""
    wanted = {box.element for box in members}
    probes = [box.element for box in (*members[:3], members[len(members) // 2], members[-1])]

    def common(markers: Sequence[Marker]) -> list[Marker]:
        return [one for one in best_first(markers) if all(probe.matches(one.css) for probe in probes)]

    first = members[0]
    own = common(markers_of(first))[:_OWN_MARKERS]
    own += [_position(first)] if len(members) == 1 else []  # as for one table among several
    above = list(first.lineage(outline.root))[1:]
    paths = _under(above, own) + _placed(above, own[:2]) + _child_paths(above, own[0:1])
    paths = common([_anchored(path, is_in_page=True) for path in paths])[:_MOST_TRIED]
    strays: dict[Marker, list[Element]] = {}  # what else each selector matches
    by_position = []
    for path in paths:
        if not wanted.issubset(found := outline.root.element.select(path.css)):
            continue
        if exact and len(found) > len(wanted):
            strays[path] = [one for one in found if one not in wanted]
        elif path.score > Choice.ROUTE.weight("position"):
            yield path
        else:
            by_position.append(path)
    near = [next(iter(strays)), min(strays, key=lambda path: len(strays[path]))] if strays else []
    narrowed = [path.then("", test) for path in near for test in _tests(members, strays[path], outline)]
    yield from best_first(by_position + narrowed)


def _tests(members: Sequence[Box], strays: list[Element], outline: Outline) -> Iterator[Marker]:
    """What all of the members have and no stray has, or the other way round."""
    extra = Choice.ROUTE.weight("filter")
    parts = outline.inside(members[0])[1:_MOST_PARTS]
    tests = [Marker(one.score + extra, f":has({one.css})") for part in parts for one in markers_of(part)[:2]]
    if stray := outline.box_of.get(strays[0]):
        tests += [Marker(one.score + extra, f":not({one.css})") for one in markers_of(stray)]
    fitting = (test for test in best_first(tests) if not any(one.matches(test.css) for one in strays))
    return islice((test for test in fitting if all(box.element.matches(test.css) for box in members)), 2)


def _paths(box: Box, item: Box) -> list[Marker]:
    own = markers_of(box)[:_OWN_MARKERS]
    own += [one for one in markers_of(box)[_OWN_MARKERS:] if one.css == tag_of(box)]
    above = list(box.lineage(item))[1:]
    paths = _under(above, own)
    before = next((one for one in box.element.previous_siblings if isinstance(one, Element)), None)
    if before is not None:
        paths += [one.then(" + ", own[0]) for one in markers_of(Box(before, None, 0, 0))[:_OUTER_MARKERS]]
    for distance, ancestor in enumerate(above[:2]):  # as in `.facts th a`
        paths += best_first(_under(above[distance + 1 :], [markers_of(ancestor)[0].then(" ", own[0])]))[1:4]
    paths += [] if above else [marker("", "filter").then("> ", one) for one in own]  # for items that nest
    paths = best_first(paths)[:_MOST_TRIED] + _under(above[:2], [_position(box)]) + _placed(above, own[:2])
    paths += _child_paths(above, [_position(box)], "> " * bool(item.parent))
    return best_first([_anchored(path, is_in_page=item.parent is None) for path in paths])


def _anchored(path: Marker, *, is_in_page: bool) -> Marker:
    """A selector of bare tags may match anything that a page adds."""
    is_bare = not re.search(r"[.#[]|\b(?:h[1-6]|article|time|title)\b", path.css)
    return Marker(path.score + Choice.ROUTE.weight("bare") * is_bare * (3.5 if is_in_page else 1), path.css)


def _under(above: Sequence[Box], own: Sequence[Marker]) -> list[Marker]:
    """The markers alone, and under each of the nearest boxes around."""
    paths = list(own)
    for distance, ancestor in enumerate(above[:_ANCESTORS]):
        for outer in markers_of(ancestor)[:_OUTER_MARKERS]:
            paths += [outer.then(" ", inner) for inner in own]
            paths += [outer.then(" > ", inner) for inner in own if distance == 0]
    return paths


def _placed(above: Sequence[Box], own: Sequence[Marker]) -> list[Marker]:
    """The markers under a box that is told by its position."""
    return [
        path
        for distance, ancestor in enumerate(above[:_ANCESTORS])
        for inner in own
        for path in _under(above[distance + 1 : distance + 2], [_position(ancestor).then(" ", inner)])
    ]


def _child_paths(above: Sequence[Box], own: Sequence[Marker], top: str = "") -> list[Marker]:
    """Child by child from each box around. The last goes by position all the way, so it always serves."""
    paths = []
    for by_tag in own:
        by_position = by_tag
        for ancestor in above[: 3 * _ANCESTORS]:
            paths += [markers_of(ancestor)[0].then(" > ", path) for path in (by_tag, by_position)]
            by_tag = marker(tag_of(ancestor), "step").then(" > ", by_tag)
            by_position = _position(ancestor).then(" > ", by_position)
        paths += [Marker(path.score, top + path.css) for path in (by_tag, by_position)]
    return paths


def _position(box: Box) -> Marker:
    number = box.element.xpath_path().rpartition("/")[2].partition("[")[2].rstrip("]") or "1"
    return marker(f"{tag_of(box)}:nth-of-type({number})", "position")
