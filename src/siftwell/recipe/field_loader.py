"""From one field as it was written to its plan, and back."""

import re
from collections.abc import Mapping
from datetime import date, datetime, time
from decimal import Decimal
from typing import Any, NamedTuple

import msgspec

from siftwell import values
from siftwell.base.columns import Kind
from siftwell.errors import UsageError
from siftwell.recipe import syntax
from siftwell.recipe.field import Field, OwnTypes
from siftwell.recipe.hints import unknown
from siftwell.recipe.item_source import ItemSource
from siftwell.recipe.section import (
    Reader,
    Section,
    any_text,
    flag,
    number,
    one_of,
    several,
    shown,
    text,
    whole,
)
from siftwell.recipe.shape import kind_of


class Setting(NamedTuple):
    """What a field needs to know of the recipe around it."""

    locale: str | None
    words: dict[str, Any]
    types: OwnTypes
    items: ItemSource = ItemSource.PAGE
    regex: str | None = None


def read_field(parent: Section, name: str, setting: Setting, default_type: str = "text") -> Field:
    section = Section(parent.get(name, lambda value: _spelt_out(value, setting)), parent.where(name))
    section.allow(Field.__struct_fields__[1:])
    steps = section.read({**_STEPS, "locale": lambda value: locale(value, setting.words)})
    steps.setdefault("type", "choice" if "choices" in section else default_type)
    if steps["type"] not in (types := [*values.KINDS, *setting.types]):
        section.fail(None, unknown("type", steps["type"], types))
    if "choices" in section:
        steps["choices"] = section.get("choices", _choices)
    field = Field(name=name, **steps)
    _check_finding(section, field, setting)
    _check_converting(section, field, setting)
    return _with_bounds(section, field, setting)


def field_to_dict(field: Field) -> dict[str, Any]:
    data: dict[str, Any] = msgspec.json.decode(msgspec.json.encode(field))
    del data["name"]
    for written, value in (field.choices or {}).items():
        if isinstance(value, Decimal):  # JSON would make it a float, or text
            data["choices"][written] = {"number": str(value)}
    return data


def _spelt_out(value: object, setting: Setting) -> Mapping[str, Any]:
    if isinstance(value, Mapping):
        return value
    if type(value) is int and setting.items in (ItemSource.TABLE, ItemSource.REGEX):
        return {"column" if setting.items is ItemSource.TABLE else "group": value}
    if not isinstance(value, str):
        raise ValueError(f'expected a selector or a table such as {{ css = "h1" }}, not {shown(value)}')
    if setting.items is ItemSource.JSON:
        return {"json": value}
    if setting.items is ItemSource.REGEX:
        return {"group": value}
    return {"xpath" if syntax.looks_like_xpath(value) else "css": value}


def _name_or_number(least: int) -> Reader[str | int]:
    return lambda value: text(value) if isinstance(value, str) else whole(least)(value)


def _attribute(value: object) -> str:
    name = text(value).strip()
    if re.search(r"""[\s"'<>/=\[\]]""", name):
        raise ValueError(f'expected an attribute\'s name, such as "href", not {shown(name)}')
    return name


def locale(value: object, words: dict[str, Any]) -> str:
    """The recipe's own words may bring a language that CLDR lacks."""
    name = text(value).strip()
    values.converter("text", locale=name, words=words)
    return name


def timezone(value: object) -> str:
    name = text(value).strip()
    values.find_zone(name)
    return name


def _choices(value: object) -> dict[str, Any]:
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


_STEPS: dict[str, Reader[Any]] = {
    "css": syntax.css,
    "xpath": syntax.xpath,
    "label": text,
    "column": _name_or_number(1),
    "json": syntax.json_path,
    "group": _name_or_number(0),
    "source": one_of("url"),
    "value": text,
    "scope": one_of("item", "page"),
    "attr": _attribute,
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
    "on_invalid": one_of("reject", "null"),
    "output": flag,
}


def _check_finding(section: Section, field: Field, setting: Setting) -> None:
    section.at_most_one("css", "xpath", "label", because="a field is found in one way")
    for step in ("css", "xpath", "label", "column", "json", "group", "attr"):
        section.at_most_one("source", step, because="the URL is read by itself; narrow it with regex")
    for step in ("css", "xpath", "label", "column", "json", "group", "attr", "source", "scope"):
        section.at_most_one("value", step, because="value is made from other fields, not found on the page")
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
        for step in section.given("range", "per", "unit", "timezone", "year"):
            section.fail(step, f'has no effect on "{field.type}", which is a type of your own')
        return
    kind = values.KINDS[field.type]
    if field.decimal and kind not in (Kind.INTEGER, Kind.DECIMAL):
        section.fail("decimal", f'has no effect on type "{field.type}"; add a type such as "number"')
    if field.date_order and kind not in (Kind.DATE, Kind.DATETIME) and field.type != "month":
        section.fail("date_order", f'has no effect on type "{field.type}"; add type = "date"')
    try:
        converter_of(field, setting.locale, setting.words)
    except UsageError as error:
        section.fail(None, str(error))


def converter_of(
    field: Field, locale: str | None, words: dict[str, Any], timezone: str | None = None
) -> values.Converter:
    """The reader of a field of a built-in type, under the recipe's settings."""
    return values.converter(
        field.type,
        locale=field.locale or locale,
        decimal=field.decimal,
        date_order=field.date_order,
        choices=field.choices,
        words=words,
        range=field.range,
        per=field.per,
        unit=field.unit,
        timezone=field.timezone or (timezone if values.takes(field.type, "timezone") else None),
        year=field.year,
        out_of=field.max if isinstance(field.max, Decimal) else None,
    )


def _with_bounds(section: Section, field: Field, setting: Setting) -> Field:
    if not (given := section.given("min", "max")):
        return field
    kind = kind_of(field, setting.types)
    readers: dict[str, Reader[Any]]
    if kind in (Kind.INTEGER, Kind.DECIMAL) or field.type in setting.types:
        readers = {"min": number, "max": number}
    elif kind is Kind.DATE:
        readers = {"min": _day, "max": _day}
    elif kind is Kind.TIME:
        readers = {"min": _time, "max": _time}
    elif field.type == "month":
        readers = {"min": _month, "max": _month}
    elif kind is Kind.DATETIME:
        readers = {
            "min": lambda value: _moment(value, time.min),
            "max": lambda value: _moment(value, time.max),
        }
    else:
        section.fail(
            given[0], f'needs a type of numbers or dates, such as type = "number", not "{field.type}"'
        )
    bounds = section.read(readers)
    if len(bounds) == 2:
        low, high = bounds.values()
        if kind is Kind.DATETIME and (low.tzinfo is None) != (high.tzinfo is None):
            section.fail(None, "give both min and max a time zone, or neither")
        if low > high:
            section.fail(None, f"min ({low}) is above max ({high}), so no value could pass")
    return msgspec.structs.replace(field, **bounds)


def _day(value: object) -> date:
    try:
        return date.fromisoformat(str(value))
    except ValueError:
        raise ValueError(f"expected a date such as 2024-01-31, not {shown(value)}") from None


def _time(value: object) -> time:
    try:
        return time.fromisoformat(str(value)).replace(tzinfo=None)
    except ValueError:
        raise ValueError(f"expected a time of day such as 09:00:00, not {shown(value)}") from None


def _month(value: object) -> str:
    if not re.fullmatch("[0-9]{4}-(0[1-9]|1[0-2])", str(value)):
        raise ValueError(f'expected a month such as "2024-01", not {shown(value)}')
    return str(value)


def _moment(value: object, time_of_day: time) -> datetime:
    """A bare date stands for the whole of that day."""
    written = str(value)
    if len(written) <= len("2024-01-31"):
        return datetime.combine(_day(value), time_of_day)
    try:
        return datetime.fromisoformat(written)
    except ValueError:
        raise ValueError(f"expected a time such as 2024-01-31T09:00:00, not {shown(value)}") from None
