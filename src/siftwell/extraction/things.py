"""The schema.org things on a page, from JSON-LD, microdata and RDFa, all in the shape of JSON-LD.

    <div itemscope itemtype="https://schema.org/Offer"><meta itemprop="price" content="9.50"></div>
    {"@type": ["Offer"], "price": ["9.50"]}

turbohtml's readers are not used: they give no lines, take `content` from `meta` alone, and read scripts
into a value.
"""

import re
import tomllib
from collections.abc import Iterator
from functools import cache
from importlib.resources import files
from typing import Any, NamedTuple

from siftwell.document import Document, Element, visible_text
from siftwell.document.text import without_entities
from siftwell.errors import InvalidValue
from siftwell.extraction.linked_data import PageText

MOST_SHARED = 500_000  # values that `itemref` may repeat in one page

_LINKS = {"a": "href", "area": "href", "link": "href", "object": "data"}
_LINKS |= dict.fromkeys(("img", "audio", "video", "source", "embed", "iframe", "track"), "src")
_MACHINE_VALUES = {"time": "datetime", "data": "value", "meter": "value"}
_PREFIX = re.compile(r".*[/#:]")

Thing = dict[str, Any]


class FoundThing(NamedTuple):
    thing: Thing
    line: int | None


class _Syntax(NamedTuple):
    scope: str  # the attribute that makes an element a thing
    type: str
    property: str
    id: str


_MICRODATA = _Syntax("itemscope", "itemtype", "itemprop", "itemid")
_RDFA = _Syntax("typeof", "typeof", "property", "about")


def things_of_type(name: str, linked: list[FoundThing], document: Document) -> list[FoundThing]:
    """The things of that type or a kind of it. `linked` has the page's JSON-LD blocks."""
    types = _family(name.casefold())
    found = _merged([one for block, line in linked for one in _nested(block, types, line)])
    for syntax in (_MICRODATA, _RDFA):
        marked = [one for one in _marked_up(document, syntax) if _is_of(one.thing, types)]
        found = _united(found, marked)
    return found


@cache
def _family(name: str) -> frozenset[str]:
    table = tomllib.loads(files(__package__).joinpath("schema_types.toml").read_text("utf-8").casefold())
    family, waiting = set(), [name]
    while waiting:
        family.add(kind := waiting.pop())
        waiting += table.get(kind, "").split()
    return frozenset(family)


def _is_of(thing: Thing, types: frozenset[str]) -> bool:
    written = thing.get("@type")
    names = written if type(written) is list else [written]
    return any(
        isinstance(name, str) and _PREFIX.sub("", name.rstrip("/")).casefold() in types for name in names
    )


def _nested(block: Any, types: frozenset[str], line: int | None) -> Iterator[FoundThing]:
    """The objects of those types at any depth, in order. One that only repeats its holder is left out."""
    waiting: list[tuple[Any, Thing | None]] = [(block, None)]
    while waiting:
        value, holder = waiting.pop()
        if type(value) is list:
            waiting += [(member, holder) for member in reversed(value)]
        elif type(value) is dict:
            if _is_of(value, types):
                if holder is None or any(
                    holder.get(key) != member for key, member in value.items() if key != "@type"
                ):
                    yield FoundThing(value, line)
                holder = value
            waiting += [
                (member, holder) for member in reversed(value.values()) if type(member) in (dict, list)
            ]


def _merged(found: list[FoundThing]) -> list[FoundThing]:
    """Join the objects that share an `@id`, unless they disagree: some sites give every object the same."""
    merged: list[FoundThing] = []
    by_id: dict[str, Thing] = {}
    for thing, line in found:
        known = by_id.get(name) if isinstance(name := thing.get("@id"), str) else None
        if known is not None and all(known.get(key, value) == value for key, value in thing.items()):
            known.update(thing)
            continue
        merged.append(FoundThing(dict(thing), line))
        if isinstance(name, str):
            by_id[name] = merged[-1].thing
    return merged


def _united(first: list[FoundThing], second: list[FoundThing]) -> list[FoundThing]:
    """Add the things of a second syntax to those of the first. A thing in both only gains missing keys."""
    unmatched: dict[str | None, list[Thing]] = {}
    for thing, _ in first:
        unmatched.setdefault(_text_of(thing, "name") or _text_of(thing, "headline"), []).append(thing)
    united = list(first)
    for found in second:
        namesakes = unmatched.get(_text_of(found.thing, "name") or _text_of(found.thing, "headline"), [])
        twin = next((at for at, thing in enumerate(namesakes[:50]) if _may_be_one(thing, found.thing)), None)
        if twin is None:
            united.append(found)
        else:
            thing = namesakes.pop(twin)
            thing.update(found.thing | thing)
    return united


def _may_be_one(one: Thing, other: Thing) -> bool:
    pairs = ((_text_of(one, key), _text_of(other, key)) for key in ("sku", "startDate"))
    return all(not (a and b) or a.startswith(b[:10]) for a, b in pairs)


def _text_of(thing: Thing, key: str) -> str | None:
    value = thing.get(key)
    value = value[0] if type(value) is list and value else value
    if not isinstance(value, str | int):
        return None
    return " ".join(without_entities(str(value)).casefold().split())


def _marked_up(document: Document, syntax: _Syntax) -> list[FoundThing]:
    holders = f"[{syntax.scope}],[{syntax.type}]"
    scopes = document.root.select(holders)
    things: dict[Element | None, Thing] = {}
    for scope in scopes:
        things[scope] = {
            "@type": [_PREFIX.sub("", name.rstrip("/")) for name in (scope.attr(syntax.type) or "").split()]
        }
        if name := scope.attr(syntax.id) or scope.attr("resource"):
            things[scope]["@id"] = name
    shared = 0
    referrers: dict[str, list[Element]] = {}
    for scope in scopes:
        for name in (scope.attr("itemref") or "").split():
            referrers.setdefault(name, []).append(scope)
    for element in document.root.select(f"[{syntax.property}]") if scopes else ():
        owner = element.parent.closest(holders) if isinstance(element.parent, Element) else None
        owners = [owner] if owner else []
        for above in (element, *element.ancestors) if referrers else ():
            if above == owner or not isinstance(above, Element):
                break
            owners += referrers.get(above.attr("id") or "", ())
        if (shared := shared + max(len(owners) - 1, 0)) > MOST_SHARED:
            raise InvalidValue(f"its microdata repeats more than {MOST_SHARED:,} values through itemref")
        value = things.get(element) or (owners and _value_of(element, syntax))
        for holder in dict.fromkeys(owners):
            for name in (element.attr(syntax.property) or "").split():
                things[holder].setdefault(_PREFIX.sub("", name).lstrip("@"), []).append(value)
    # A lone value stands bare, as in JSON-LD, so that a filter such as [?name == 'Jug'] reads both alike.
    for thing in things.values():
        thing.update(
            {key: value[0] for key, value in thing.items() if type(value) is list and len(value) == 1}
        )
    lines = document.lines_of(scopes)
    return [FoundThing(things[scope], line) for scope, line in zip(scopes, lines, strict=True)]


def _value_of(element: Element, syntax: _Syntax) -> str:
    names = [
        "content",
        _MACHINE_VALUES.get(element.tag),
        _LINKS.get(element.tag),
        syntax is _RDFA and "resource",
    ]
    is_name = _PREFIX.sub("", element.attr(syntax.property) or "") in ("name", "headline")
    if is_name and element.tag == "a":  # by the standard it is the link, which no site means
        names = ["content"]
    for name in names:
        if name and (value := element.attr(name)) is not None:
            return value
    return PageText(visible_text(element))
