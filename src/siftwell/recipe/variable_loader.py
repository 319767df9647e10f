"""From `[vars]` as it was written to its plan, and back."""

import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import date, datetime
from decimal import Decimal
from pathlib import Path
from typing import Any

from siftwell.recipe.section import Section, file_path, flag, number, shown, text
from siftwell.recipe.templates import SECRET
from siftwell.recipe.variables import Variable, day_of, period_of, range_of

RANGE_KEYS = ("from", "to", "step", "split", "file")


def read_variables(section: Section, folder: Path) -> dict[str, Variable]:
    for name in section:
        if not re.fullmatch(r"[^\W\d][\w-]*", name):
            section.fail(name, "a variable's name has letters, digits, _ and -, and starts with a letter")
    return {
        name: section.get(name, lambda value: _variable(value, section.where(name), folder))  # noqa: B023
        for name in section
    }


def variable_to_dict(variable: Variable) -> Any:
    if variable.file:
        return {"file": variable.file}
    if variable.first is None:
        return [_as_json(value) for value in variable.values]
    keys = {"from": variable.first, "to": variable.last, "step": variable.step}
    written = {key: str(value) for key, value in keys.items() if value is not None}
    return {**written, "split": True} if variable.split else written


def _as_json(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {column: _as_json(cell) for column, cell in value.items()}
    return float(value) if isinstance(value, Decimal) else value


def _variable(value: object, path: str, folder: Path) -> Variable:
    if isinstance(value, Mapping):
        section = Section(value, path)
        if "file" not in section:
            return _range(section)
        section.allow(["file"])
        return Variable(file=section.get("file", lambda name: file_path(name, folder)))
    values = tuple(map(_row_or_value, value if isinstance(value, list | tuple | range) else [value]))
    if not values:
        raise ValueError('is empty; list its values, as in ["vilnius", "kaunas"]')
    if len({frozenset(each) if isinstance(each, Mapping) else None for each in values}) > 1:
        raise ValueError("its values must all be plain, or all be tables with the same keys")
    return Variable(values=values)


def _row_or_value(value: object) -> Any:
    if isinstance(value, Mapping):
        return {text(column): _value(cell) for column, cell in value.items()}
    return _value(value)


def _value(value: object) -> Any:
    match value:
        case str() if SECRET.search(value):
            raise ValueError("${NAME} is not read in a variable; write it in the URL, body or header itself")
        case str() | int():
            return value
        case float() | Decimal():
            return number(value)
        case date():
            return value.isoformat()
    raise ValueError(f"a value is text, a number, a date, true or false, not {shown(value)}")


def _range(section: Section) -> Variable:
    section.allow(RANGE_KEYS)
    section.require("from", "2020")
    section.require("to", "2024")
    first, last = section.get("from", _bound), section.get("to", _bound)
    if type(first) is not type(last):
        section.fail(None, "from and to must both be numbers, or both be dates")
    step = section.read({"step": _date_step if isinstance(first, str) else _number_step}).get("step")
    variable = Variable(first=first, last=last, step=step, **section.read({"split": flag}))
    if variable.split and step and (period_of(step)[0] <= 0 if isinstance(step, str) else step < 0):
        section.fail(
            "step", "in a range that is split, it is the least gap between two values, such as 0.01 or 1 day"
        )
    if not range_of(variable, date.today()):
        section.fail(None, f"no value lies from {first} to {last}; swap them, or turn the sign of step")
    return variable


def _bound(value: object) -> Decimal | str:
    if isinstance(value, date) and not isinstance(value, datetime):
        return value.isoformat()
    try:
        return number(value)
    except ValueError:
        if not isinstance(value, str):
            raise ValueError(f"expected a number, or a date such as 2026-01-31, not {shown(value)}") from None
    day_of(value, date.today())
    return value


def _number_step(value: object) -> Decimal:
    if not (step := number(value)):
        raise ValueError("must not be 0")
    return step


def _date_step(value: object) -> str:
    period_of(str(value))
    return str(value)


def as_typed(texts: list[str], replaced: Variable | None) -> Any:
    """Values from the command line, given the type of those that they replace."""
    if replaced and replaced.split:
        raise ValueError("a range that is split is changed in the recipe")
    if replaced and replaced.has_columns:
        if len(texts) != 1:
            raise ValueError("its values are rows, so give the name of one file")
        return {"file": texts[0]}
    examples = () if replaced is None else replaced.values or (replaced.first,)
    if examples and all(type(each) is bool for each in examples):
        with suppress(KeyError):
            return [{"true": True, "false": False}[each.lower()] for each in texts]
    elif examples and all(type(each) in (int, Decimal) for each in examples):
        return [int(each) if re.fullmatch(r"-?\d{1,50}", each) else number(each) for each in texts]
    elif replaced and isinstance(replaced.first, str):
        return [day_of(each, date.today()) for each in texts]
    return texts
