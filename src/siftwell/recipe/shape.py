"""The columns that a plan fills."""

from decimal import Decimal

from siftwell import values
from siftwell.base.columns import Column, Kind
from siftwell.recipe.field import Field, OwnTypes

_CHOICE_KINDS = {
    frozenset([str]): Kind.TEXT,
    frozenset([bool]): Kind.BOOLEAN,
    frozenset([int]): Kind.INTEGER,
    frozenset([Decimal]): Kind.DECIMAL,
}


def kind_of(field: Field, types: OwnTypes) -> Kind:
    if field.type in types:
        return Kind.ANY
    if field.choices:
        return _CHOICE_KINDS.get(frozenset(map(type, field.choices.values())), Kind.ANY)
    return values.KINDS[field.type]


def columns_of(field: Field, types: OwnTypes) -> tuple[Column, ...]:
    column = Column(field.name, kind_of(field, types), field.many or field.type == "orientation")
    if field.type == "money":
        return column, Column(f"{field.name}_currency", Kind.TEXT, field.many, "currency")
    return (column,)
