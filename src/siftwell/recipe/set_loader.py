"""From one `[records.NAME]` as it was written to its plan, and back."""

import re
from collections.abc import Mapping
from decimal import Decimal
from typing import Any, Literal

import msgspec
from msgspec.structs import asdict

from siftwell.base.columns import PROVENANCE, REJECTIONS
from siftwell.base.terminal import printable
from siftwell.recipe import syntax
from siftwell.recipe.field import Field
from siftwell.recipe.field_loader import Setting, field_to_dict, read_field
from siftwell.recipe.hints import unknown
from siftwell.recipe.item_loader import read_item_keys
from siftwell.recipe.item_source import ItemKeys, ItemSource
from siftwell.recipe.layout import whole_table
from siftwell.recipe.plan import SET_KEYS, Checks, Detail, From, RecordSet
from siftwell.recipe.request_loader import form_readers, page_readers, url_template
from siftwell.recipe.section import (
    GOES_AT_THE_TOP,
    Reader,
    Section,
    flag,
    number,
    several,
    shown,
    text,
    whole,
)
from siftwell.recipe.shape import columns_of

_KEYS: dict[str, Reader[Any]] = {
    "pages": syntax.regex,
    "key": several(text),
    "output": flag,
}


def read_set(section: Section, name: str, setting: Setting) -> RecordSet:
    if not re.fullmatch(r"\w[\w -]{0,62}", name):
        section.fail(None, "this name is given to files and tables: use up to 63 letters, digits, _ and -")
    if name.casefold() == REJECTIONS.name:
        section.fail(None, "this name is kept for the table of rejections; choose another")
    section.allow(
        SET_KEYS, "" if "fields" in section else f"; a field goes under [{section.where('fields')}]"
    )
    keys = section.read(_KEYS)
    items = read_item_keys(section)
    if "empty" in section:
        keys["empty"] = section.get("empty", _mark_in_data if items.json else syntax.css_or_xpath)
    setting = setting._replace(items=items.source, regex=items.regex)

    taken = {column.name: "the column that says where a row came from" for column in PROVENANCE}
    keys["fields"] = _fields(section, setting, taken)
    if "detail" in section:
        keys["detail"] = _detail(section.table("detail"), setting, taken)
    if "total" in section:
        keys["total"] = _total(section, setting)
    if "key" in keys:  # a range has no column of its own name, so both its ends stand for it
        ranges = {field.name for field in keys["fields"] if field.range}
        ends = ((f"{name}_min", f"{name}_max") if name in ranges else (name,) for name in keys["key"])
        keys["key"] = tuple(column for columns in ends for column in columns)
    record_set = RecordSet(name=name, checks=_checks(section.table("checks")), **asdict(items), **keys)
    _check_key(section, record_set, setting)
    if record_set.output and not any(field.output for field in record_set.all_fields):
        section.fail("fields", "every field has output = false; write that for the record set itself")
    return record_set


def _mark_in_data(value: object) -> str:
    """Read `empty` for a JSON record set. It may be a selector too, as an API may answer with a page."""
    try:
        return syntax.css_or_xpath(value)
    except ValueError:
        return syntax.json_path(value)


def set_to_dict(record_set: RecordSet) -> dict[str, Any]:
    keys = ("pages", *ItemKeys.__struct_fields__, "empty", "key")
    data: dict[str, Any] = {
        key: list(value) if key == "key" else value for key in keys if (value := getattr(record_set, key))
    }
    data["fields"] = {field.name: field_to_dict(field) for field in record_set.fields}
    if detail := record_set.detail:
        fields = {field.name: field_to_dict(field) for field in detail.fields}
        data["detail"] = {"link": field_to_dict(detail.link), "fields": fields}
        if not detail.required:
            data["detail"]["required"] = False
    if origin := record_set.from_:
        data["from"] = msgspec.json.decode(msgspec.json.encode(msgspec.structs.replace(origin, link=None)))
        if origin.link:
            data["from"]["link"] = field_to_dict(origin.link)
    if record_set.total is not None:
        data["total"] = record_set.total and field_to_dict(record_set.total)
    if not record_set.output:
        data["output"] = False
    if record_set.checks != Checks():
        data["checks"] = msgspec.to_builtins(record_set.checks)
    return data


def _fields(owner: Section, setting: Setting, taken: dict[str, str]) -> tuple[Field, ...]:
    """`taken` maps each column name in use to its owner. Names are case-folded, as databases ignore case."""
    section = owner.table("fields")
    if not section.data:
        owner.fail(None, f'has no fields; add [{section.path}] with lines such as title = "h1"')
    fields = []
    for name in section:
        if not name.strip() or printable(name) != name:
            section.fail(name, "a field needs a name that can be printed")
        fields.append(field := _field(section, name, setting))
        for column in columns_of(field, setting.types):
            if holder := taken.get(column.name.casefold()):
                section.fail(name, f'the column "{column.name}" clashes with {holder}; rename the field')
            role = f"the {column.part} column of" if column.part else "the field"
            taken[column.name.casefold()] = f"{role} {section.where(name)}"
    return tuple(fields)


def _field(section: Section, name: str, setting: Setting) -> Field:
    # A line added at the end of the file lands among the fields, where it would pass for a selector.
    value = section.data[name]
    is_key = name == "key" and (isinstance(value, list) or (value != name and value in list(section)))
    if name == "extends" and str(value).endswith(".toml"):
        section.fail(name, GOES_AT_THE_TOP)
    if is_key or (name == "each" and isinstance(value, str)):
        section.fail(
            name,
            f"this line goes above [{section.path}]. For a field so named, write {name} = {{ css = ... }}",
        )
    return read_field(section, name, setting)


def _total(section: Section, setting: Setting) -> Field | Literal[False] | None:
    if isinstance(given := section.data["total"], bool):
        return None if given else False
    on_page = setting if setting.items is ItemSource.JSON else setting._replace(items=ItemSource.DETAIL)
    field = read_field(section, "total", on_page, default_type="integer")
    if field.type != "integer" or field.many or field.range or field.value is not None:
        section.fail("total", "must find one whole number on the page; leave out type, many, range and value")
    return field


def _detail(section: Section, setting: Setting, taken: dict[str, str]) -> Detail:
    section.allow(Detail.__struct_fields__)
    section.require("link", '"h3 a"')
    link = read_field(section, "link", setting, default_type="url")
    if link.type != "url" or link.many or link.is_file:
        section.fail("link", "must give one URL; leave out type and many")
    fields = _fields(section, setting._replace(items=ItemSource.DETAIL), taken)
    return Detail(link=link, fields=fields, **section.read({"required": flag}))


def read_from(section: Section, sets: Mapping[str, RecordSet], setting: Setting) -> From:
    """Read a `from`. All record sets must be known, since `link` is a field of the parent's items."""
    section.allow(From.__struct_fields__)
    section.require("set", '"regions", the record set whose records lead here')
    if (parent := sets.get(name := section.get("set", text))) is None:
        section.fail("set", unknown("record set", name, list(sets)))
    if len(section.given("link", "url", "form")) != 1:
        section.fail(None, "give the request as exactly one of link, url and form")
    section.at_most_one("form", "post", because="a form sends its own fields; set them with fields = { ... }")
    keys = section.read(
        {
            "url": lambda value: url_template(value, syntax.url_or_path),
            **form_readers(section),
            **page_readers(section),
        }
    )
    if "link" in section:
        of_parent = setting._replace(items=parent.source, regex=parent.regex)
        keys["link"] = link = read_field(section, "link", of_parent, default_type="url")
        if link.type != "url" or link.is_file or link.value is not None:
            section.fail("link", 'must find a URL in the item; to make one from fields, write url = "..."')
    return From(set=name, **keys)


def _checks(section: Section) -> Checks:
    section.allow(Checks.__struct_fields__)
    return Checks(**section.read({"min_records": whole(0), "max_rejected": _share}))


def _share(value: object) -> Decimal:
    in_percent = isinstance(value, str) and value.endswith("%")
    share = number(str(value)[:-1]) / 100 if in_percent else number(value)
    if not 0 <= share <= 1:
        raise ValueError(f'expected a share from 0 to 1, such as 0.2 or "20%", not {shown(value)}')
    return share


def _check_key(section: Section, record_set: RecordSet, setting: Setting) -> None:
    columns = {column.name: column for column in whole_table(record_set, setting.types).columns}
    for name in record_set.key:
        if name not in columns:
            section.fail("key", unknown("field", name, list(columns)))
        if columns[name].many:
            section.fail("key", f'"{name}" is a list; a key is made of fields that have one value')
        if record_set.key.count(name) > 1:
            section.fail("key", f'names "{name}" twice')
