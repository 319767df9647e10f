"""The columns that a field fills, and how its values go into them and come back."""

from collections.abc import Sequence
from decimal import Decimal
from typing import Any

from siftwell import values
from siftwell.base.columns import Column, Kind
from siftwell.recipe.field import Field, OwnTypes
from siftwell.values import Money, Range, Rate

_CHOICE_KINDS = {
    frozenset([str]): Kind.TEXT,
    frozenset([bool]): Kind.BOOLEAN,
    frozenset([int]): Kind.INTEGER,
    frozenset([Decimal]): Kind.DECIMAL,
}


def kind_of(field: Field, types: OwnTypes) -> Kind:
    if field.type in types or field.fields:
        return Kind.ANY
    if field.choices:
        return _CHOICE_KINDS.get(frozenset(map(type, field.choices.values())), Kind.ANY)
    return values.KINDS[field.type]


def _labels_of(field: Field) -> tuple[str, ...]:
    """The endings of a price's extra columns: its currency and, with `per = true`, its period or unit."""
    if field.type != "money":
        return ()
    return ("currency", "per") if field.per is True else ("currency",)


def columns_of(field: Field, types: OwnTypes) -> tuple[Column, ...]:
    kind, many = kind_of(field, types), field.many or field.type == "orientation"
    if field.fields:
        members = tuple(column for inner in field.fields for column in columns_of(inner, types))
        return (Column(field.name, kind, True, members=members),)
    if field.is_file:
        return Column(field.name, kind, many), Column(f"{field.name}_sha256", kind, many, "sha256")
    ends = [Column(f"{field.name}_{part}", kind, many, part) for part in ("min", "max") if field.range]
    labels = [Column(f"{field.name}_{part}", Kind.TEXT, many, part) for part in _labels_of(field)]
    return (*(ends or [Column(field.name, kind, many)]), *labels)


def split_values(field: Field, found: list[Any]) -> tuple[list[Any], ...]:
    """A field's values as the cells of each of its columns."""
    if field.is_file:  # its digest is known once the download is joined
        return found, [None] * len(found)
    if not field.range and field.type != "money":
        return (found,)
    if field.many:
        lists = [_split(field, each or []) for each in found]
        return tuple([one[at] for one in lists] for at in range(len(_split(field, []))))
    return _split(field, found)


def _split(field: Field, found: list[Any]) -> tuple[list[Any], ...]:
    if not field.range:
        return _parts(found, 1 + len(_labels_of(field)))
    ends = _parts(found, 2)
    if field.type != "money":
        return ends
    prices = [value and (value.min or value.max) for value in found]
    return (*(_parts(end, 1)[0] for end in ends), *_parts(prices, 1 + len(_labels_of(field)))[1:])


def _parts(values: list[Any], count: int) -> tuple[list[Any], ...]:
    """The first members of each value, which is a tuple or None, as columns."""
    return tuple([[value and value[at] for value in values] for at in range(count)])


def whole_value(field: Field, cells: Sequence[Any]) -> Any:
    """The value, such as a Range of Money, that filled these cells of one row."""
    if not field.many:
        return _whole(field, cells)
    return None if cells[0] is None else [_whole(field, each) for each in zip(*cells, strict=True)]


def _whole(field: Field, cells: Sequence[Any]) -> Any:
    count = 2 if field.range else 1
    ends, labels = cells[:count], cells[count:]
    if all(end is None for end in ends):
        return None
    if labels:
        ends = [end if end is None else (Rate if field.per is True else Money)(end, *labels) for end in ends]
    return Range(*ends) if field.range else ends[0]
