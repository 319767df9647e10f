"""Reads and checks each key of a field by itself. field_loader.py checks how they go together."""

import re
from collections.abc import Mapping
from datetime import date, time
from decimal import Decimal
from typing import Any

from siftwell import values
from siftwell.base.patterns import lazy_regex
from siftwell.recipe import syntax
from siftwell.recipe.section import (
    Reader,
    any_text,
    flag,
    number,
    one_of,
    several,
    shown,
    text,
    whole,
)

_SCRAPY_ENDING = lazy_regex(
    r"""(?P<css>.*?)(?P<inside>\s+\*?)?::(?:text|attr\(\s*["']?(?P<attr>[^"'()\s]+)["']?\s*\))\s*"""
)


def without_scrapy_ending(data: Mapping[str, Any]) -> Mapping[str, Any]:
    """`a::attr(href)` is that attribute, `h1::text` the element's own text, and `h1 ::text` all of it."""
    found = _SCRAPY_ENDING.fullmatch(css) if isinstance(css := data.get("css"), str) else None
    if not found or "attr" in data or "read" in data:
        return data
    keys = {"attr": found["attr"]} if found["attr"] else {} if found["inside"] else {"read": "own"}
    selector = found["css"] + " *" * bool(found["attr"] and found["inside"] and found["css"])
    return {key: value for key, value in {**data, "css": selector, **keys}.items() if key != "css" or value}


def _name_or_number(least: int) -> Reader[str | int]:
    return lambda value: text(value) if isinstance(value, str) else whole(least)(value)


def _attribute(value: object) -> str:
    name = text(value).strip()
    if re.search(r"""[\s"'<>/=\[\]]""", name):
        raise ValueError(f'expected an attribute\'s name, such as "href", not {shown(name)}')
    return name


def locale(value: object, words: dict[str, Any]) -> str:
    """Check a locale's name. One that CLDR lacks is allowed if the recipe's `words` define it."""
    name = text(value).strip()
    values.converter("text", locale=name, words=words)
    return name


def timezone(value: object) -> str:
    name = text(value).strip()
    values.find_zone(name)
    return name


def read_choices(value: object) -> dict[str, Any]:
    if isinstance(value, Mapping):
        choices = {any_text(written): _choice(meant) for written, meant in value.items()}
    else:
        choices = {str(meant): meant for meant in several(_choice)(value)}
    if not choices:
        raise ValueError('is empty; list the texts to accept, such as ["new", "used"]')
    if set(map(type, choices.values())) == {int, Decimal}:  # one column holds one kind of number
        return {written: Decimal(meant) for written, meant in choices.items()}
    return choices


def _choice(value: object) -> str | int | Decimal:
    match value:
        case str() | int():
            return value
        case float() | Decimal():
            return number(value)
        case {"number": exact}:
            return number(exact)
    raise ValueError(f"a choice is text, a number, true or false, not {shown(value)}")


def _replacements(value: object) -> tuple[tuple[str, str], ...]:
    """One pair of a regex and its replacement, or a list of pairs."""
    is_one = isinstance(value, list | tuple) and bool(value) and isinstance(value[0], str)
    pairs = []
    for pair in [value] if is_one else several(lambda one: one)(value):
        if not isinstance(pair, list | tuple) or len(pair) != 2:
            raise ValueError("expected a regex and what replaces it, such as ['\\s+', '-']")
        regex, replacement = (
            syntax.regex(pair[0]) if any_text(pair[0]).strip() else pair[0],
            any_text(pair[1]),
        )
        try:
            re.compile(regex).sub(replacement, "")
        except (re.error, IndexError) as error:
            raise ValueError(
                f"{shown(replacement)} cannot replace that regex: {error}; a group is \\1"
            ) from None
        pairs.append((regex, replacement))
    return tuple(pairs)


def _factor(value: object) -> Decimal:
    if not (factor := number(value)):
        raise ValueError("is 0, which would make every value 0")
    return factor


def _default(value: object) -> Any:
    """A default in a form that JSON holds exactly: fractions and dates become text."""
    match value:
        case str() | int():
            return value
        case float() | Decimal():
            return format(number(value), "f")
        case date() | time():
            return value.isoformat()
        case list() | tuple() if not any(isinstance(one, list | tuple) for one in value):
            return list(map(_default, value))
    raise ValueError(f"expected text, a number, a date, true or false, not {shown(value)}")


KEY_READERS: dict[str, Reader[Any]] = {
    "css": syntax.css,
    "xpath": syntax.xpath,
    "label": text,
    "column": _name_or_number(1),
    "json": syntax.json_path,
    "group": _name_or_number(0),
    "source": one_of("url"),
    "value": text,
    "scope": one_of("item", "page"),
    "above": syntax.css_or_xpath,
    "each": syntax.css_or_xpath,
    "attr": _attribute,
    "read": one_of("text", "lines", "own", "html", "markdown"),
    "join": any_text,
    "replace": _replacements,
    "factor": _factor,
    "default": _default,
    "regex": syntax.regex,
    "pattern": syntax.regex,
    "type": text,
    "decimal": one_of(".", ","),
    "date_order": one_of("DMY", "MDY", "YMD"),
    "range": flag,
    "per": lambda value: value if isinstance(value, bool) else text(value),
    "unit": text,
    "timezone": timezone,
    "year": one_of("past", "next"),
    "required": flag,
    "nulls": several(any_text),
    "many": flag,
    "first": flag,
    "on_invalid": one_of("reject", "null", "skip"),
    "output": flag,
}
