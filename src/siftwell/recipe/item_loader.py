"""Reads the keys of a record set that say where its items come from."""

from typing import Any

from siftwell.recipe import syntax
from siftwell.recipe.item_source import SOURCE_KEYS, ItemKeys
from siftwell.recipe.section import Reader, Section

_KEYS: dict[str, Reader[Any]] = {
    "each": syntax.css_or_xpath,
    "table": syntax.css_or_xpath,
    "regex": syntax.regex,
    "json": syntax.json_path,
    "script": syntax.css,
}


def read_item_keys(section: Section) -> ItemKeys:
    keys = section.read(_KEYS)
    section.at_most_one(*SOURCE_KEYS, because="a record set takes its items from one place")
    if "script" in keys:
        section.at_most_one("script", "each", "table", "regex", because="script goes with json")
        keys.setdefault("json", "@")
    return ItemKeys(**keys)
