"""From one field as it was written to its plan, and back."""

import re
from collections.abc import Mapping
from decimal import Decimal
from typing import Any, NamedTuple

import msgspec

from siftwell import values
from siftwell.base.columns import Kind
from siftwell.base.terminal import printable
from siftwell.errors import InvalidValue, RecipeError, UnknownTypeError, UsageError
from siftwell.recipe import syntax
from siftwell.recipe.field import FIELD_KEYS, Field, OwnTypes
from siftwell.recipe.field_keys import KEY_READERS, locale, read_choices, without_scrapy_ending
from siftwell.recipe.field_values import converter_of, default_of, with_bounds
from siftwell.recipe.hints import nearest, unknown
from siftwell.recipe.item_source import ItemSource
from siftwell.recipe.section import (
    Section,
    several,
    shown,
)
from siftwell.recipe.shape import columns_of


class Setting(NamedTuple):
    """What a field needs to know of the recipe around it."""

    locale: str | None
    words: dict[str, Any]
    types: OwnTypes
    items: ItemSource = ItemSource.PAGE
    regex: str | None = None


def read_field(parent: Section, name: str, setting: Setting, default_type: str = "text") -> Field:
    section = Section(parent.get(name, lambda value: _spelt_out(value, setting)), parent.where(name))
    if setting.items is ItemSource.TABLE and isinstance(bare := parent.data[name], str) and "css" in section:
        try:
            syntax.css(without_scrapy_ending(section.data).get("css", "*"))
        except ValueError as error:
            section.fail(None, f"{error}; if it is a header, write {{ column = {shown(bare)} }}")
    return _field(section, name, setting, default_type)


def _field(section: Section, name: str, setting: Setting, default_type: str) -> Field:
    section.allow(FIELD_KEYS)
    if section.path.count(".") > _MOST_LEVELS:
        section.fail(None, "fields are nested too deeply")
    if "alternatives" in section:
        return _with_alternatives(section, name, setting, default_type)
    section = Section(without_scrapy_ending(section.data), section.path)
    steps = section.read({**KEY_READERS, "locale": lambda value: locale(value, setting.words)})
    steps.setdefault("type", "choice" if "choices" in section else default_type)
    if steps["type"] not in (types := [*values.KINDS, "file", *setting.types]):
        kind = RecipeError if nearest(steps["type"], types) else UnknownTypeError
        section.fail(None, unknown("type", steps["type"], types), kind)
    if steps["type"] == "file" and "file" not in setting.types:
        steps |= {"type": "url", "is_file": True}
        for key in section.given("default"):
            section.fail(key, "a file has no default; write required = false")
    if "choices" in section:
        steps["choices"] = section.get("choices", read_choices)
    field = Field(name=name, **steps)
    _check_finding(section, field, setting)
    _check_converting(section, field, setting)
    _check_reading(section, field)
    if section.given("each", "fields"):
        return _with_nested(section, field, setting)
    return with_bounds(section, field, setting.types)


def _with_alternatives(section: Section, name: str, setting: Setting, default_type: str) -> Field:
    """A field with alternatives. Each gets the keys beside them, and those that shape the columns."""
    written = section.get(
        "alternatives", several(lambda value: Section(_spelt_out(value, setting), section.path).data)
    )
    if not written:
        section.fail(None, 'is an empty list; give the ways to find the value, as in [".sale", ".price"]')
    shared = {key: way[key] for way in reversed(written) for key in _SHARED_BY_WAYS if key in way}
    shared |= {key: value for key, value in section.data.items() if key != "alternatives"}
    ways = []
    for at, way in enumerate(written, 1):
        inner = Section(shared | way, f"{section.path}[{at}]")
        for key in inner.given("alternatives"):
            inner.fail(key, "cannot be one of several alternatives; write one list")
        ways.append(_field(inner, name, setting, default_type))
        if at > 1 and ways[-2].value is not None and ways[-1].value is None:
            inner.fail(None, "reads the page, so it must come before the alternatives that have a value")
        if ways[0].is_file and ways[0].value is None and ways[-1].value is not None:
            inner.fail("value", 'cannot stand in for a file\'s link; list both in a field of type "url"')
        if columns_of(ways[0], setting.types) != columns_of(ways[-1], setting.types):
            inner.fail(None, "gives other columns than the first alternative; give them all one type")
    first = ways[0]
    return msgspec.structs.replace(
        first,
        alternatives=tuple(ways),
        scope="item",
        column=first.column if len({way.column for way in ways}) == 1 else None,
        required=all(way.required for way in ways),
        default=next((way.default for way in ways if way.default is not None), None),
        on_invalid=next((way.on_invalid for way in ways if way.on_invalid != "reject"), "reject"),
    )


def _with_nested(section: Section, field: Field, setting: Setting) -> Field:
    if "fields" not in section:
        mend = 'For nested records, add fields = { name = "h3" }'
        section.fail(
            "each", f"fields is missing. For a record set's items, each goes under [records.NAME]. {mend}"
        )
    if not section.given("each", "json"):
        section.fail(
            None, 'fields needs each = "SELECTOR" or json = "PATH", to say where the nested records are'
        )
    for key in section:
        if key not in _OF_NESTED:
            section.fail(key, "has no effect on nested records; set it on one of their fields")
    inner, fields = section.table("fields"), []
    of_members = setting._replace(items=ItemSource.EACH if field.each else ItemSource.JSON)
    for name in inner:
        if not name.strip() or printable(name) != name:
            inner.fail(name, "a field needs a name that can be printed")
        fields.append(one := read_field(inner, name, of_members))
        if any(way.value is not None for way in (one, *one.alternatives)) or not one.output or one.is_file:
            inner.fail(
                name, "value, output and files are for the fields of a record set, not of nested records"
            )
    names = [column.name for one in fields for column in columns_of(one, setting.types)]
    if not names or len(set(names)) < len(names):
        section.fail("fields", "needs at least one field, and no two with a column of one name")
    return msgspec.structs.replace(field, fields=tuple(fields), many=True)


def field_to_dict(field: Field) -> dict[str, Any]:
    if field.alternatives:
        return {"alternatives": list(map(field_to_dict, field.alternatives))}
    data: dict[str, Any] = msgspec.json.decode(msgspec.json.encode(field))
    del data["name"]
    if data.pop("is_file", False):
        data["type"] = "file"
    if field.fields:
        data["fields"] = {one.name: field_to_dict(one) for one in field.fields}
    for written, value in (field.choices or {}).items():
        if isinstance(value, Decimal):  # JSON would make it a float, or text
            data["choices"][written] = {"number": str(value)}
    return data


def _spelt_out(value: object, setting: Setting) -> Mapping[str, Any]:
    if isinstance(value, Mapping):
        return value
    if isinstance(value, list | tuple):
        return {"alternatives": value}
    if type(value) is int and setting.items in (ItemSource.TABLE, ItemSource.REGEX):
        return {"column" if setting.items is ItemSource.TABLE else "group": value}
    if not isinstance(value, str):
        raise ValueError(f'expected a selector or a table such as {{ css = "h1" }}, not {shown(value)}')
    if setting.items is ItemSource.JSON:
        return {"json": value}
    if setting.items is ItemSource.REGEX:
        return {"group": value}
    return {"xpath" if syntax.looks_like_xpath(value) else "css": value}


_MOST_LEVELS = 24
_SHARED_BY_WAYS = ("type", "choices", "range", "per", "unit", "many", "min", "max", "output")
_OF_NESTED = (
    "each",
    "json",
    "fields",
    "column",
    "group",
    "above",
    "attr",
    "scope",
    "many",
    "required",
    "on_invalid",
    "output",
)


def _check_finding(section: Section, field: Field, setting: Setting) -> None:
    section.at_most_one("css", "xpath", "label", because="a field is found in one way")
    for step in ("css", "xpath", "label", "column", "json", "group", "attr", "above"):
        section.at_most_one("source", step, because="the URL is read by itself; narrow it with regex")
    for step in ("css", "xpath", "label", "column", "json", "group", "attr", "source", "scope", "above"):
        section.at_most_one("value", step, because="value is made from other fields, not found on the page")
    section.at_most_one("above", "column", "group", because="above looks outside the item")
    if field.above and (field.scope == "page" or setting.items not in (ItemSource.EACH, ItemSource.TABLE)):
        section.fail("above", "needs items that are elements of the page, found with each or table")
    if field.many and field.first:
        section.fail(None, "many and first cannot go together: keep all the matches, or the first")
    if field.column is not None and setting.items is not ItemSource.TABLE:
        section.fail("column", 'needs a record set of table rows, made with table = "SELECTOR"')
    if field.group is not None:
        _check_group(section, field.group, setting)
    if field.scope == "page":
        for step in section.given("column", "group"):
            section.fail(step, 'is part of the item, so it cannot go with scope = "page"')
    elif (
        field.xpath
        and not (field.json and setting.items is ItemSource.JSON)  # there the HTML in the string is the root
        and setting.items not in (ItemSource.PAGE, ItemSource.DETAIL)
        and syntax.starts_at_root(field.xpath)
    ):
        mend = shown(f".{field.xpath}") if field.xpath.startswith("//") else 'each path from "."'
        section.fail(
            "xpath",
            f"{shown(field.xpath)} searches the whole page, so every item would get the same value. "
            f'Write {mend} to search the item, or add scope = "page"',
        )


def _check_reading(section: Section, field: Field) -> None:
    if field.join is not None and (field.many or field.first):
        section.fail("join", "makes one text of all the matches, so it cannot go with many or first")
    if field.read != "text" and field.attr:
        section.fail("read", "says how to read an element's content, so it cannot go with attr")
    if field.read in ("html", "markdown", "lines") and field.type == "url":
        section.fail("read", 'has no effect on type "url", which reads the link')
    if isinstance(field.default, list) and not field.many:
        section.fail("default", "is a list, which needs many = true")


def _check_group(section: Section, group: str | int, setting: Setting) -> None:
    if setting.items is not ItemSource.REGEX or setting.regex is None:
        section.fail("group", "needs a record set made with regex; a field's own regex keeps its first group")
    pattern = re.compile(setting.regex)
    if isinstance(group, int):
        if group > pattern.groups:
            section.fail("group", f"there is no group {group}: the record set's regex has {pattern.groups}")
    elif not pattern.groupindex:
        section.fail("group", f"the record set's regex names no group; write (?P<{group}>...), or a number")
    elif group not in pattern.groupindex:
        section.fail("group", unknown("group", group, list(pattern.groupindex)))


def _check_converting(section: Section, field: Field, setting: Setting) -> None:
    if field.type == "choice":
        section.require("choices", '["new", "used"]')
    elif field.choices:
        section.fail("choices", f'goes with type = "choice", not "{field.type}"')
    if field.type in setting.types:
        for step in section.given("range", "per", "unit", "timezone", "year", "factor"):
            section.fail(step, f'has no effect on "{field.type}", which is a type of your own')
        return
    kind = values.KINDS[field.type]
    if field.decimal and kind not in (Kind.INTEGER, Kind.DECIMAL):
        section.fail("decimal", f'has no effect on type "{field.type}"; add a type such as "number"')
    if field.date_order and kind not in (Kind.DATE, Kind.DATETIME) and field.type != "month":
        section.fail("date_order", f'has no effect on type "{field.type}"; add type = "date"')
    if field.factor and (kind not in (Kind.INTEGER, Kind.DECIMAL) or field.type in ("floor", "status")):
        section.fail("factor", f'has no effect on type "{field.type}"; add a type such as "number"')
    try:
        default_of(field, converter_of(field, setting.locale, setting.words))
    except InvalidValue as error:
        section.fail("default", error.detail)
    except UsageError as error:
        section.fail(None, str(error))
