"""The ways in which a recipe could name a place, and narrow its text to the value."""

import os
import re
from collections.abc import Iterator, Sequence
from itertools import islice

from msgspec.structs import replace

from siftwell.document import Element, Text
from siftwell.inference.markers import (
    DECLARED,
    HASHED,
    NAMED,
    PARTLY_NAMED,
    POSITION,
    Marker,
    classes_of,
    markers_of,
    tag_of,
)
from siftwell.inference.repair.places import Spot
from siftwell.inference.selectors import costed_field_selectors, label_of, xpath_string
from siftwell.recipe.field import Field

Costed = tuple[float, Field]

_SELECTORS = 8
_HASHED_COST = 2.4  # just below a bare tag
_LABEL_COST = 4.0  # where the recipe did not go by a label before


_SPECIAL = re.compile(r"[\\.^$*+?{}\[\]|()]")


def unplaced(field: Field) -> Field:
    """The field with no finding step: it reads whatever it is given."""
    return replace(field, css=None, xpath=None, label=None, column=None, scope="item")


def findings_for(field: Field, place: Spot) -> Iterator[Costed]:
    """Fields that would find the place, each with the cost of relying on it. They keep the old manner."""
    reads_link = field.type == "url" and place.attr in ("href", "src") and field.attr != place.attr
    bare = replace(unplaced(field), scope=field.scope, attr=None if reads_link else place.attr)
    item = place.item
    if (field.css or field.xpath or field.label or field.column) and bare.attr != field.attr:
        yield 0, replace(field, attr=bare.attr)
    yield from _columns(field, bare, place)
    if label := label_of(place.element):
        yield 0 if field.label else _LABEL_COST, replace(bare, label=label)
    yield from _text_nodes(bare, place)
    cell = place.wrappers[-1] if place.attr is None else place.element
    if cell.tag == "td" and cell.parent == item.scope and "nth-" in (field.css or ""):
        number = 1 + sum(isinstance(one, Element) for one in cell.previous_siblings)
        yield DECLARED, replace(bare, css=f"td:nth-child({number})")
    for element in place.wrappers[:3] if place.attr is None else [place.element]:
        if element == item.scope:
            yield NAMED, bare
            continue
        extra = 0.1 * place.wrappers.index(element)
        for marker in _selectors(element, place, field.many):
            is_adrift = " + " in marker.css or field.column is not None  # it leans on the order
            yield marker.cost + extra + 3 * is_adrift, replace(bare, css=marker.css)


def hashed_markers(element: Element) -> list[Marker]:
    """A generated class fails loudly at the next redesign, where a position may read a neighbour."""
    return [Marker(_HASHED_COST, one.css) for one in markers_of(element) if one.cost >= HASHED][:2]


def _text_nodes(bare: Field, place: Spot) -> Iterator[Costed]:
    """For a value that shares its element with others."""
    element = place.element
    count = sum(isinstance(node, Text) and bool(node.data.strip()) for node in element)
    if place.attr or element.find() is None or not 0 < count < 6:
        return
    tests = [f"[contains(@class, {xpath_string(name)})]" for name in classes_of(element)[:2]] or [""]
    paths = ["."] if element == place.item.scope else [f".//{tag_of(element)}{test}" for test in tests]
    for path in paths:
        for number in range(1, count + 1):
            yield POSITION, replace(bare, xpath=f"{path}/text()[normalize-space()][{number}]")


def _selectors(element: Element, place: Spot, many: bool) -> Iterator[Marker]:
    item = place.item
    sibling = next((one for one in item.beside if one == element or one in element.ancestors), None)
    if sibling is not None:
        combinator = "+" if sibling == item.beside[0] else "~"
        inside = [Marker(0, "")] if sibling == element else costed_field_selectors(element, sibling)
        for inner in islice(inside, 3):
            for outer in markers_of(sibling)[:2]:
                yield Marker(outer.cost + inner.cost + 2, f"{combinator} {outer.css} {inner.css}".strip())
        return
    yield from islice(costed_field_selectors(element, item.element), _SELECTORS)
    own = markers_of(element)
    yield from own[:4]  # a crossed-out value may come first, and the extractor passes over it
    if not any(marker.cost < PARTLY_NAMED for marker in own) or place.attr == "class":
        hashed = hashed_markers(element)
        yield from hashed
        for distance, holder in enumerate(islice(element.ancestors, 4)):
            if not isinstance(holder, Element) or holder == item.scope:
                break
            for outer in [*markers_of(holder)[:1], *hashed_markers(holder)[:1]]:
                for inner in hashed[:1] or own[:1]:
                    yield Marker(
                        max(outer.cost, inner.cost) + 0.5 + distance / 10, f"{outer.css} {inner.css}"
                    )
    if place.attr and place.attr.startswith("data-"):
        yield Marker(NAMED + 0.5, f"[{place.attr}]")
    parent = element.parent
    if isinstance(parent, Element) and not many:
        cells = [one for one in parent if isinstance(one, Element)]
        from_end = f"{tag_of(element)}:nth-last-child({len(cells) - cells.index(element)})"
        above = "> " if parent == item.scope else f"{markers_of(parent)[0].css} > "
        yield Marker(POSITION + 2, above + from_end)
    for above_it in islice(element.ancestors, 3) if many else ():
        if isinstance(above_it, Element) and above_it != item.scope:
            for outer in markers_of(above_it)[:2]:
                yield from (Marker(outer.cost + one.cost, f"{outer.css} {one.css}") for one in own[:2])


def _columns(field: Field, bare: Field, place: Spot) -> Iterator[Costed]:
    cell = place.element.closest("td,th")
    if cell is None or place.column is None:
        return
    number, names = place.column
    by_number = 0 if isinstance(field.column, int) else POSITION / 2
    columns: list[tuple[float, str | int]] = [(by_number, number)]
    columns += [(DECLARED, name) for name in names[-1:]] + [(NAMED, " ".join(names[-2:]))] * (len(names) > 1)
    for cost, column in columns:
        yield cost, replace(bare, column=column, css=field.css, xpath=field.xpath)
        yield cost + 0.1, replace(bare, column=column)
        for marker in islice(costed_field_selectors(place.element, cell), 2 * (place.element != cell)):
            yield cost + marker.cost, replace(bare, column=column, css=marker.css)


def piece_of(field: Field, text: str) -> str:
    """What the field's regex keeps of a text."""
    found = re.search(field.regex, text) if field.regex else None
    if found is None:
        return text
    return next((group for group in found.groups() if group is not None), found[0]).strip()


def split_at(piece: str, text: str) -> tuple[str, str] | None:
    """What stands before and after the piece, if the text has it as whole words or a whole number."""
    start = text.find(piece)
    while start >= 0:
        before, after = text[:start], text[start + len(piece) :]
        is_glued = (before[-1:].isalnum() and piece[0].isalnum()) or (
            after[:1].isalnum() and piece[-1].isalnum()
        )
        in_number = (piece[0].isdigit() and re.search(r"\d[.,]$", before[-2:])) or (
            piece[-1].isdigit() and re.match(r"[.,]\d", after)
        )
        if not is_glued and not in_number:
            return before, after
        start = text.find(piece, start + 1)
    return None


def regexes_for(field: Field, examples: Sequence[tuple[str, str]]) -> Iterator[str]:
    """Patterns that would cut each piece out of its text, by the wording that the texts share."""
    splits = [found for piece, text in examples if (found := split_at(piece, text))]
    if not any(before or after for before, after in splits):
        return
    if field.choices:
        choices = "|".join(map(_escaped, sorted(field.choices, key=len, reverse=True)))
        yield rf"\b({choices})\b"
        yield rf"_({choices})\b"
    # Digits in the wording would be other data.
    lead = re.split(r"\d", _shared_start([before[::-1] for before, _ in splits]))[0][::-1]
    tail = re.split(r"\d", _shared_start([after for _, after in splits]))[0]
    if all(re.fullmatch(r"\d[\d.,]*", piece) for piece, _ in examples):
        number = r"(\d[\d.,]*)"  # so that 1,200 is never read as 200
        if word := re.match(r"\W*\w*", tail):
            yield from [number + _escaped(word[0])] * bool(word[0].strip())
        if word := re.search(r"\w*\W*$", lead):
            yield from [_escaped(word[0]) + number] * bool(word[0].strip())
    elif (lead.strip() or all(not before for before, _ in splits)) and (
        tail.strip() or all(not after for _, after in splits)
    ):
        ends_there = all(after == tail for _, after in splits)
        yield f"{_escaped(lead) or '^'}(.+?){_escaped(tail)}{'$' * ends_there}"


def _shared_start(texts: list[str]) -> str:
    return os.path.commonprefix(texts)  # noqa: RUF071 (these are not paths)


def _escaped(text: str) -> str:
    return _SPECIAL.sub(r"\\\g<0>", text)


def spelled(field: Field) -> str:
    """How the field finds its text, as a recipe would say it."""
    keys = ("column", "json", "css", "xpath", "label", "attr", "regex")
    steps = [f"{key} = {value!r}" for key in keys if (value := getattr(field, key)) is not None]
    return ", ".join(steps) or "the item itself"
