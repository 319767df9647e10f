"""The recipe format as JSON Schema, for editors.

Its keys are the attributes of the plan's classes, which are also what the loader allows. A key's type and
default come from its annotation, so `robots: bool = True` needs no word here to become
`{"type": "boolean", "default": true}`. A shape is written out only where a recipe has more spellings than the
plan, as in `delay = "500 ms"`. The sentences that editors show are in schema_notes.toml.

No key is required, because any file may be a base that another extends.
"""

import tomllib
from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin

from msgspec.structs import fields

from siftwell.recipe.crawl_plan import Browser, Crawl, FailIf, Follow, Login, Paginate, Post
from siftwell.recipe.field import FIELD_KEYS, Field
from siftwell.recipe.part import Part
from siftwell.recipe.plan import SET_KEYS, Checks, Detail, From, RecordSet
from siftwell.recipe.recipe import TOP_KEYS, Recipe
from siftwell.recipe.variable_loader import RANGE_KEYS
from siftwell.values import KINDS
from siftwell.values.words import LISTS, TABLES

Schema = dict[str, Any]

_TEXT: Schema = {"type": "string"}
_FLAG: Schema = {"type": "boolean"}
_NUMBER: Schema = {"type": "number"}
_WHOLE: Schema = {"type": "integer", "minimum": 0}
_COUNT: Schema = {"type": "integer", "minimum": 1}
# Said by exclusion, because JSON Schema has no name for TOML's dates.
_SINGLE: Schema = {"not": {"type": ["array", "object"]}}
_BOUND: Schema = {"not": {"type": ["array", "object", "boolean"]}}
_FIELD: Schema = {"$ref": "#/definitions/field"}
_DIGITS = r"[0-9]*\.?[0-9]+"
_PLAIN: dict[Any, Schema] = {
    str: _TEXT,
    bool: _FLAG,
    int: _WHOLE,
    float: _NUMBER,
    Decimal: {"type": ["number", "string"], "pattern": f"^-?{_DIGITS}([eE][+-]?[0-9]+)?$"},
}


def recipe_schema(own_types: Iterable[str] = ()) -> Schema:
    notes = tomllib.loads(Path(__file__).with_name("schema_notes.toml").read_text(encoding="utf-8"))
    tables = _SchemaTables(notes)
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "siftwell recipe",
        **tables.recipe(),
        "definitions": {"field": tables.field([*KINDS, "file", *own_types])},
    }


class _SchemaTables:
    def __init__(self, notes: Mapping[str, Mapping[str, str]]) -> None:
        self._notes = notes

    def recipe(self) -> Schema:
        phrases = _list(_TEXT)
        sections = dict.fromkeys(LISTS, phrases) | {
            name: _map(phrases) | {"propertyNames": {"pattern": f"^({pattern})$"}}
            for name, (pattern, *_) in TABLES.items()
        }
        return self._table(
            Recipe,
            TOP_KEYS,
            extends=_several(_TEXT),
            crawl=self._crawl(),
            records=_map(self._record_set()),
            vars=_map(self._variable()),
            words=_map(_closed(sections)),
        )

    def _crawl(self) -> Schema:
        seconds = _either(_NUMBER | {"minimum": 0}, _with_unit())
        size = _either(_COUNT, _with_unit())
        return self._table(
            Crawl,
            **self._request_keys(),
            delay=seconds,
            timeout=seconds,
            refresh=_either(_with_unit(), {"const": False}),
            concurrency=_COUNT,
            max_pages=_COUNT,
            max_barren=_COUNT,
            max_body=size,
            max_file=size,
            login=self._table(Login, fields=_map(_either(_TEXT, _NUMBER))),
            browser=_either(_FLAG, self._table(Browser)),
            fail_if=_several(_either(_TEXT, self._table(FailIf))),
            accept_status=_several({"type": "integer", "minimum": 400, "maximum": 599}),
        )

    def _request_keys(self) -> dict[str, Schema]:
        """Those that `[crawl]` and `from` share."""
        follow = self._table(Follow, header={"enum": ["Link"]}, fields=_form_values())
        return {
            "follow": _either(_several(_either(_TEXT, follow)), {"const": False}),
            "paginate": _either(_TEXT, self._table(Paginate, step=_COUNT)),
            "post": self._table(Post, json={"type": ["object", "array"]}, form=_form_values()),
            "headers": _map(_either(_TEXT, _NUMBER)),
        }

    def _record_set(self) -> Schema:
        share = {"type": ["number", "string"], "minimum": 0, "maximum": 1, "pattern": f"^{_DIGITS} ?%?$"}
        table = self._table(
            RecordSet,
            SET_KEYS,
            sheet=_either(_TEXT, _WHOLE),
            fields=_map(_FIELD),
            total=_either(_FLAG, _FIELD),
            detail=self._table(Detail, link=_FIELD, fields=_map(_FIELD)),
            checks=self._table(Checks, max_rejected=share),
            **{"from": self._table(From, link=_FIELD, fields=_form_values(), **self._request_keys())},
        )
        # A bare number is a column or a group, which elements do not have.
        no_numbers = {"properties": {"fields": _map({"not": _NUMBER})}}
        return table | {"if": {"required": ["each"]}, "then": no_numbers}

    def field(self, types: Sequence[str]) -> Schema:
        pair = _list(_TEXT) | {"minItems": 2, "maxItems": 2}
        choice = _either(_TEXT, _NUMBER, _FLAG, _closed({"number": _PLAIN[Decimal]}))
        table = self._table(
            Field,
            FIELD_KEYS,
            type={"enum": types},
            column=_either(_TEXT, _COUNT),
            alternatives=_FIELD,
            fields=_map(_FIELD),
            replace=_either(pair, _list(pair)),
            choices=_either(_TEXT, _NUMBER, _FLAG, _list(choice), _map(choice)),
            default=_either(_SINGLE, _list(_SINGLE)),
            min=_BOUND,
            max=_BOUND,
        )
        return _either(_TEXT, _WHOLE, table, _list(_FIELD) | {"minItems": 1})

    def _variable(self) -> Schema:
        shapes = {
            "from": _BOUND,
            "to": _BOUND,
            "step": _either(_NUMBER, _TEXT),
            "split": _FLAG,
            "file": _TEXT,
        }
        table = _closed({key: self._noted("Variable", key, shapes[key]) for key in RANGE_KEYS})
        return _either(_SINGLE, _list(_either(_SINGLE, _map(_SINGLE))) | {"minItems": 1}, table)

    def _table(self, plan: type[Part], keys: Sequence[str] = (), /, **shapes: Schema) -> Schema:
        """A table with the plan's attributes, or with `keys`. `shapes` stand in for their annotations."""
        attributes = {each.name: each for each in fields(plan)}
        properties = {}
        for key in keys or attributes:
            shape = shapes[key] if key in shapes else _shape_of(attributes[key].type)
            default = attributes[key].default if key in attributes else None
            if isinstance(default, str | int | float | Decimal):
                shape = shape | {"default": float(default) if isinstance(default, Decimal) else default}
            properties[key] = self._noted(plan.__name__, key, shape)
        return _closed(properties)

    def _noted(self, table: str, key: str, shape: Schema) -> Schema:
        note = self._notes.get(table, {}).get(key) or self._notes["any"].get(key)
        return {"description": note, **shape} if note else shape


def _shape_of(annotation: Any) -> Schema:
    origin, members = get_origin(annotation), get_args(annotation)
    if origin in (Union, UnionType):
        return _either(*(_shape_of(member) for member in members if member is not NoneType))
    if origin is Literal:
        return {"enum": list(members)}
    if origin is tuple:
        return _several(_shape_of(members[0]))
    if origin is dict:
        return _map(_shape_of(members[1]))
    return _PLAIN[annotation]


def _either(*shapes: Schema) -> Schema:
    """Shapes of different types become one, since an editor's message about `anyOf` names no cause."""
    if len(shapes) == 1:
        return shapes[0]
    kinds = [shape.get("type", "") for shape in shapes]
    types = [name for kind in kinds for name in (kind if isinstance(kind, list) else [kind])]
    if "" in types or len(set(types)) < len(types):
        return {"anyOf": list(shapes)}
    return {key: value for shape in shapes for key, value in shape.items()} | {"type": types}


def _list(member: Schema) -> Schema:
    return {"type": "array", "items": member}


def _several(member: Schema) -> Schema:
    return _either(member, _list(member))


def _map(member: Schema) -> Schema:
    return {"type": "object", "additionalProperties": member}


def _closed(properties: Mapping[str, Schema]) -> Schema:
    return {"type": "object", "properties": properties, "additionalProperties": False}


def _with_unit() -> Schema:
    return _TEXT | {"pattern": f"^{_DIGITS} *[A-Za-z]*$"}


def _form_values() -> Schema:
    return _map(_several(_either(_TEXT, _NUMBER)))
