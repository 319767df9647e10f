"""Text with names in braces, such as `/stores/{city}/{month:%Y/%m}`.

A name is looked up once, when the recipe is loaded, and becomes a key: `regions.name` for a record set's
column, `city` or `point.lat` for a variable. Filling a template then takes a mapping of keys to values.
"""

import re
from collections.abc import Callable, Iterator, Mapping
from datetime import date, datetime, time
from decimal import Decimal
from typing import Any, NamedTuple

from siftwell.base.patterns import lazy_regex

Values = Mapping[str, Any]
# Gives the key that a name stands for, None to leave the braces as they are, or raises ValueError.
Lookup = Callable[[str], str | None]

PAGE_KEY = "#page"  # of the value that `paginate` counts. No field or variable can be named so.
SECRET = re.compile(r"\$\{(\w+)\}")  # ${NAME}, which reads the environment
# Only these formats count, so that GraphQL's {year:2020} is left as it is.
_FORMAT = r"0\d{1,2}d?|\.\d{1,2}f|[ds]|[^{}\"]*%-?[A-Za-z][^{}\"]*"
_BRACES = re.compile(rf"\{{([^\W\d][\w .\[\]-]*)(?<! )(?::({_FORMAT}))?\}}")
_GRAPHQL = lazy_regex(r"\s*(?:(?:query|mutation|subscription|fragment)\b[^{}]*)?\{\s*[A-Za-z_][\w\s:,.]*[({]")
_STRING = lazy_regex(r'"(?:[^"\\]|\\.)*"')


class Slot(NamedTuple):
    key: str
    name: str  # as it was written
    format: str
    before: str  # the template's own text up to here, which tells how a value must be escaped


class NoValue(ValueError):
    """A template names something that is null."""


class Template:
    def __init__(self, text: str, lookup: Lookup, *, has_secrets: bool = True) -> None:
        """With `has_secrets`, `${NAME}` belongs to the environment and is no slot."""
        self.text = text
        self.pieces: list[str | Slot] = []
        position, before, in_graphql = 0, "", is_graphql(text)
        for found in _BRACES.finditer(text):
            is_secret = has_secrets and text.endswith("$", 0, found.start())
            is_selection = in_graphql and _opens_selection(text[: found.start()])
            if not (is_secret or is_selection) and (key := lookup(found[1])) is not None:
                literal = text[position : found.start()]
                before += literal
                self.pieces += [literal, Slot(key, found[1], found[2] or "", before)]
                position, before = found.end(), before + "x"
        self.pieces = [piece for piece in (*self.pieces, text[position:]) if piece]
        self.slots = [piece for piece in self.pieces if isinstance(piece, Slot)]

    @property
    def lone_slot(self) -> Slot | None:
        """The slot of a template such as `{year}`, whose value keeps its type."""
        return self.slots[0] if self.slots and len(self.pieces) == 1 else None

    def fill(self, values: Values, escape: Callable[[Slot, str], str] = lambda _, text: text) -> str:
        return "".join(
            [
                piece if isinstance(piece, str) else escape(piece, spelled(piece, values))
                for piece in self.pieces
            ]
        )


def is_graphql(text: str) -> bool:
    return _GRAPHQL.match(text) is not None


def _opens_selection(before: str) -> bool:
    """Whether a brace after this much GraphQL is its own, as in `owner{id}`."""
    code = _STRING.sub("", before)
    is_outside = '"' not in code and code.count("(") == code.count(")")
    return is_outside and re.search(r"[\w)]\s*\Z", code) is not None


def has_braces(text: str) -> bool:
    return _BRACES.search(text) is not None


def with_stand_ins(text: str) -> str:
    """The text with a digit for each name, so that the rest of a URL can be checked."""
    return _BRACES.sub("1", SECRET.sub("1", text))


def strings_in(value: Any) -> Iterator[str]:
    """The strings of a JSON value, however nested. Keys are no templates, and are left out."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, Mapping | list | tuple):
        for member in value.values() if isinstance(value, Mapping) else value:
            yield from strings_in(member)


def spelled(slot: Slot, values: Values) -> str:
    """A slot's value as text. Raises ValueError where it has none, or does not fit the format."""
    value = values.get(slot.key)
    if value is None:
        raise NoValue(f"{{{slot.name}}} has no value")
    if slot.format in ("", "s"):
        return as_text(value)
    try:
        if "%" in slot.format:
            moment = value if isinstance(value, date | time) else datetime.fromisoformat(value)
            # Python hands %-d to the C library, and Windows has no such code.
            bare = re.sub(
                r"%-(\w)", lambda code: moment.strftime(f"%{code[1]}").lstrip("0") or "0", slot.format
            )
            return moment.strftime(bare)
        number = Decimal(value)
        if slot.format.endswith("f"):
            return format(number, slot.format)
        if number == int(number):
            return format(int(number), slot.format)
    except (ValueError, TypeError, ArithmeticError):
        pass
    raise ValueError(f'"{as_text(value)[:60]}" does not fit the format of {{{slot.name}:{slot.format}}}')


def as_text(value: Any) -> str:
    match value:
        case str():
            return value
        case bool():
            return "true" if value else "false"
        case Decimal():
            return format(value, "f")
        case date() | time():
            return value.isoformat()
        case list():
            return ",".join(as_text(member) for member in value if member is not None)
    return str(value)
