"""Reads the keys of a record set that say where its items come from."""

import re
from typing import Any

from siftwell.recipe import syntax
from siftwell.recipe.item_source import ItemKeys, ItemSource
from siftwell.recipe.section import Reader, Section, shown, text

# The keys that cannot go together. `each` and `table` go with `json`, for the HTML that a JSON string holds.
_EXCLUDED = {
    "each": ("table", "regex", "schema", "sheet"),
    "table": ("regex", "schema"),
    "regex": ("json", "script", "variable", "schema", "sheet"),
    "schema": ("script", "variable", "sheet"),
    "sheet": ("json", "script", "variable"),
}


def read_item_keys(section: Section) -> ItemKeys:
    keys = section.read(_KEYS)
    for key, others in _EXCLUDED.items():
        for other in others:
            section.at_most_one(key, other, because="a record set takes its items from one place")
    if "script" in keys and not section.given("json", "variable"):
        section.at_most_one("script", "each", "table", because="script goes with json")
        keys["json"] = "@"
    if "sheet" in keys and keys.setdefault("table", True) is not True:
        section.fail("sheet", "picks a sheet of a workbook, so it goes with table = true")
    if "skip" in section:
        are_json = ItemKeys(**keys).source is ItemSource.JSON
        keys["skip"] = section.get("skip", syntax.json_path if are_json else syntax.css_or_xpath)
    return ItemKeys(**keys)


def _table(value: object) -> str | bool:
    if value is False or (isinstance(value, str) and value.lower() == "true"):
        raise ValueError(f"expected true, without quotes, or a selector, not {shown(value)}")
    return value is True or syntax.css_or_xpath(value)


def _sheet(value: object) -> str:
    """A sheet's name. A number is accepted, since sheets are often named after a year."""
    return str(value) if type(value) is int else text(value)


def _variable(value: object) -> str:
    name = text(value).strip()
    if not re.fullmatch(r"[^\s.\[\]()=]+(\.[^\s.\[\]()=]+)*", name):
        raise ValueError(
            f'expected a name such as "stores" or "search.items", not {shown(name)}; add json for a filter'
        )
    return name


def _schema(value: object) -> str:
    name = re.sub(r"^(https?://schema\.org/|schema:)", "", text(value).strip())
    if not name.isalnum():
        raise ValueError(f'expected a schema.org type such as "Product", not {shown(value)}')
    return name


_KEYS: dict[str, Reader[Any]] = {
    "each": syntax.css_or_xpath,
    "table": _table,
    "sheet": _sheet,
    "regex": syntax.regex,
    "json": syntax.json_path,
    "script": syntax.css,
    "variable": _variable,
    "schema": _schema,
}
