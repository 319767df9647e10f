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
            crowd = Choice.ROUTE.score({"one_of_several": 1, "crowd": math.log(len(found))})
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
    above = list(first.lineage(outline.root))[1:]
    paths = _under(above, own) + _placed(above, own[:2]) + _child_paths(above, own[0:1])
    paths = common([_anchored(path, is_in_page=True) for path in paths])[:_MOST_TRIED]
    near: list[tuple[int, Marker, list[Element]]] = []
    found_exact = []
    for path in paths:
        found = outline.root.element.select(path.css)
        if wanted.issubset(found):
            if len(found) == len(wanted) or not exact:
                found_exact.append(path)
                if path.score > Choice.ROUTE.weight("position"):
                    yield found_exact.pop()
            else:
                near.append((len(found), path, [one for one in found if one not in wanted]))
    fewest = min(near, key=lambda one: one[0], default=None)
    narrowed = [
        Marker(path.score + test.score, path.css + test.css)
        for _, path, strays in ([near[0], fewest] if fewest else [])
        for test in _tests(members, strays, outline)
    ]
    yield from best_first(found_exact + narrowed)


def _tests(members: Sequence[Box], strays: list[Element], outline: Outline) -> Iterator[Marker]:
    """What all of the members have and no stray has, or the other way round."""
    extra = Choice.ROUTE.weight("filter")
    parts = outline.inside(members[0])[1:_MOST_PARTS]
    tests = [Marker(one.score + extra, f":has({one.css})") for part in parts for one in markers_of(part)[:2]]
    if stray := outline.box_of.get(strays[0]):
        tests += [Marker(one.score + extra, f":not({one.css})") for one in markers_of(stray)]
        for other in list(stray.lineage(outline.root))[1 : _ANCESTORS + 1]:
            tests += [Marker(one.score + 2 * extra, f":not({one.css} *)") for one in markers_of(other)[:1]]
    if members[0].tag == "tr":
        tests += [marker(f":has(> td:nth-child({len(list(outline.children(members[0])))}))", "position")]
    fitting = (
        test
        for test in best_first(tests)
        if not any(one.matches(test.css) for one in strays)
        and all(box.element.matches(test.css) for box in members)
    )
    return islice(fitting, 2)


def _paths(box: Box, item: Box) -> list[Marker]:
    own = markers_of(box)[:_OWN_MARKERS]
    if (tag := tag_of(box)) not in [one.css for one in own]:
        own += [one for one in markers_of(box) if one.css == tag]
    above = list(box.lineage(item))[1:]
    paths = _under(above, own)
    if not above:
        paths += [marker("", "child").then("> ", one) for one in own]
    before = next((one for one in box.element.previous_siblings if isinstance(one, Element)), None)
    if before is not None:
        paths += [one.then(" + ", own[0]) for one in markers_of(Box(before, None, 0, 0))[:_OUTER_MARKERS]]
    for distance, ancestor in enumerate(above[:2]):  # as in `.facts th a`
        paths += best_first(_under(above[distance + 1 :], [markers_of(ancestor)[0].then(" ", own[0])]))[1:4]
    paths = best_first(paths)[:_MOST_TRIED]
    return best_first(
        [
            _anchored(path, is_in_page=item.parent is None)
            for path in paths
            + _under(above[:2], _positions(box))
            + _placed(above, own[:2])
            + _child_paths(above, _positions(box)[:1], "> " * bool(item.parent))
        ]
    )


def _anchored(path: Marker, *, is_in_page: bool) -> Marker:
    """A selector of bare tags may match anything that a page adds."""
    is_bare = not re.search(r"[.#[]|\b(?:h[1-6]|article|time|title)\b", path.css)
    return Marker(
        path.score + Choice.ROUTE.score({"bare": is_bare, "bare_in_page": is_bare and is_in_page}), path.css
    )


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
        for path in _under(above[distance + 1 : distance + 2], [_positions(ancestor)[0].then(" ", inner)])
    ]


def _child_paths(above: Sequence[Box], own: Sequence[Marker], top: str = "") -> list[Marker]:
    """Child by child from each box around. The last goes by position all the way, so it always serves."""
    paths = []
    for by_tag in own:
        by_position = by_tag
        for ancestor in above[: 3 * _ANCESTORS]:
            paths += [markers_of(ancestor)[0].then(" > ", path) for path in (by_tag, by_position)]
            by_tag = marker(tag_of(ancestor), "step").then(" > ", by_tag)
            by_position = _positions(ancestor)[0].then(" > ", by_position)
        paths += [Marker(path.score, top + path.css) for path in (by_tag, by_position)]
    return paths


def _positions(box: Box) -> list[Marker]:
    earlier = box.element.xpath_path().rpartition("/")[2].partition("[")[2].rstrip("]") or "1"
    found = [marker(f"{tag_of(box)}:nth-of-type({earlier})", "position")]
    if box.parent and box.last == box.parent.last:
        found.append(marker(f"{tag_of(box)}:last-child", "position", "compound"))
    return found
