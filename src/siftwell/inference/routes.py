"""The routes to a spot: every way in which a recipe could name it, each with the score of relying on it.

For the 4 in `<p class="floor"><b>Floor:</b> 4 of 9</p>` there are `label = "Floor"`, `css = ".floor"` and an
XPath to the text after the label, each with a regex that cuts the number out.
"""

from collections.abc import Iterator
from itertools import islice

from msgspec.structs import replace

from siftwell.inference.cuts import cuts
from siftwell.inference.markers import (
    Marker,
    is_generated,
    marker,
    markers_of,
    tag_of,
    xpath_saying,
    xpath_string,
)
from siftwell.inference.outline import Box
from siftwell.inference.scoring import Choice, Features, Scored
from siftwell.inference.selectors import best_first, field_selectors
from siftwell.inference.spots import HEADINGS, Spot, beside, is_caption
from siftwell.recipe.field import Field

Route = Scored[Field]

_FILLED = "[normalize-space()]"
_WRAPPERS = 3
_HOLDERS = 3


def routes_to(spot: Spot, count: int) -> list[Route]:
    """The best `count` by CSS, and those by the words around it."""
    if spot.line is not None:
        return [*_by_words(spot), *_by_line(spot)]
    return [*_by_css(spot, count), *(() if spot.attr else _by_words(spot))]


def _sweeps(spot: Spot) -> Iterator[Route]:
    """Routes that match the spot among others, from which a regex must pick it."""
    is_inside = not spot.attr and spot.box is not spot.item.box and spot.item.box.holds(spot.box)
    paths = (
        field_selectors(spot.box, spot.item.box, first_only=False) if is_inside and spot.line is None else ()
    )
    yield from (_route({}, path, css=path.css) for path in islice(paths, _HOLDERS))
    for path, holder in _holders(spot) if is_inside and spot.end - spot.start == 1 else ():
        yield _route({"line": 1}, path, xpath=f"{path.css}{'/' if holder is spot.box else '//'}text()")


def routes_to_part(spot: Spot, span: tuple[int, int], count: int) -> list[Route]:
    """Routes that give this part of the spot's text, or all of it, with a regex wherever that may help."""
    routes, regexes = routes_to(spot, count), cuts(spot.text, *span)[: 2 * count - 2]
    found = routes if span == (0, len(spot.text)) else []
    if spot.label and spot.text[: span[0]].strip(":： ") == spot.label and span[1] == len(spot.text):
        found = [route for route in routes if route.value.label]
    return found + [
        Route(score + cut.score, replace(field, regex=cut.value), {**features, **cut.features})
        for score, field, features in [*routes, *_sweeps(spot)]
        for cut in regexes
    ]


def _route(features: Features, path: Marker | None = None, **keys: str | None) -> Route:
    score = Choice.ROUTE.score(features) + (path.score if path else 0)
    return Scored(score, replace(Field(name=""), **keys), features)


def _by_css(spot: Spot, count: int) -> Iterator[Route]:
    item = spot.item.box
    if spot.box is item:
        yield _route({"named": 1}, attr=spot.attr)
        return
    rows = beside(spot.item)
    row = next((one for one in rows if one.holds(spot.box)), None)
    paths: list[Marker] = []
    for at, box in enumerate(spot.wrappers[:_WRAPPERS] + spot.wrappers[_WRAPPERS:][-1:]):
        if row is None:
            # A heading is there in every item, and the link inside it may not be.
            is_within = any(one.tag in HEADINGS for one in spot.wrappers[at + 1 :])
            start = marker("", *["indirect"] * is_within)
            paths += [
                Marker(one.score + start.score, one.css) for one in islice(field_selectors(box, item), count)
            ]
        elif row.holds(box):
            start = Marker(0, "").then("+ * " * rows.index(row) + "+ ", markers_of(row)[0])
            inner = islice(field_selectors(box, row), count)
            paths += [start] if box is row else [start.then(" ", one) for one in inner]
    for path in best_first(paths)[:count]:
        yield _route({}, path, css=path.css, attr=spot.attr)


def _by_words(spot: Spot) -> Iterator[Route]:
    """By a label, or by the words that stand just before or after it in the same box."""
    if spot.label:
        yield _route({"label": 1}, label=spot.label)
    for line, axis in ((spot.before, "following"), (spot.after, "preceding")):
        if line is None or not is_caption(line.text) or (axis == "preceding" and line.text.endswith(":")):
            continue
        words = line.text.rstrip(":： ")
        is_caption_of_it = words == spot.caption
        if axis == "following" and not spot.label:
            yield _route({"caption" if is_caption_of_it else "neighbour": 1}, label=words)
        is_alone = line.box.end - line.box.start == 1
        holder = tag_of(line.box.wrappers(spot.item.box)[-1]) if is_alone else "text()"
        beside_it = f".//{holder}[{xpath_saying(line.node.data)}]/{axis}-sibling::"
        features: dict[str, float] = {"caption" if is_caption_of_it else "neighbour": 1, "xpath": 1}
        if spot.line is None:
            yield _route(features, xpath=f"{beside_it}*[1]")
        if spot.end - spot.start == 1:
            first = f"node()/descendant-or-self::text(){_FILLED}[normalize-space()!=':']"
            nearest = f"({beside_it}{first})[{'1' if axis == 'following' else 'last()'}]"
            yield _route({**features, "step": 2.5}, xpath=nearest)


def _by_line(spot: Spot) -> Iterator[Route]:
    """Only a box's first line has a place that lasts. Later ones are found by their words or their form."""
    is_first = all(line.box is not spot.box for line in spot.outline.lines[spot.box.start : spot.start])
    for path, holder in _holders(spot) if is_first else ():
        steps = "".join(f"/{tag_of(box)}" for box in reversed(list(spot.box.lineage(holder))))
        yield _route(
            {"line": 1, "step": steps.count("/")}, path, xpath=f"{path.css}{steps}/text(){_FILLED}[1]"
        )


def _holders(spot: Spot) -> list[tuple[Marker, Box]]:
    """XPaths to the nearest boxes around the spot that have a name, and to the item itself."""
    item, found = spot.item.box, []
    for box in spot.box.lineage(item):
        for name in sorted(filter(None, [*box.classes, box.element.attr("id")]), key=is_generated)[:1]:
            attr = "class" if name in box.classes else "id"
            path = f".//{tag_of(box)}[contains(@{attr}, {xpath_string(name)})]"
            found.append((marker(path, "styled" if is_generated(name) else "named"), box))
    whole = (marker("." if item.parent else "/html", "plain_tag"), item)
    return [*found[:_HOLDERS], whole] if item.holds(spot.box) else []
