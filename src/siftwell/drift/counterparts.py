"""Which parts of an edited recipe stand for which parts of the earlier one."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from msgspec.structs import replace

from siftwell.base.columns import Column
from siftwell.extraction.finding import Finder
from siftwell.recipe.field import Field
from siftwell.recipe.plan import RecordSet
from siftwell.recipe.recipe import Recipe
from siftwell.recipe.shape import columns_of
from siftwell.values import KINDS

T = TypeVar("T")


def paired(old: Sequence[T], new: Sequence[T], *likenesses: Callable[[T], object]) -> list[tuple[T, T]]:
    """Pair by the first likeness, what is left by the second, and so on. The order is that of `new`."""
    left = list(old)
    partners: dict[int, T] = {}
    for likeness in likenesses:
        for index, part in enumerate(new):
            alike = [] if index in partners else [each for each in left if likeness(each) == likeness(part)]
            if alike:
                partners[index] = alike[0]
                left.remove(alike[0])
    return [(partners[index], new[index]) for index in sorted(partners)]


def paired_sets(old: Recipe, new: Recipe) -> list[tuple[RecordSet, RecordSet]]:
    """Pair the record sets. A renamed one is known by its items or by its fields' names."""
    return paired(
        old.records,
        new.records,
        lambda each: each.name,
        lambda each: (items_of(each), each.pages),
        lambda each: {field.name for field in each.all_fields},
    )


def paired_fields(old: RecordSet, new: RecordSet) -> list[tuple[Field, Field]]:
    return paired(old.all_fields, new.all_fields, lambda field: field.name, lambda f: replace(f, name=""))


def paired_columns(old: RecordSet, new: RecordSet, *, hidden: bool = False) -> dict[str, str]:
    """The earlier name of each column that both write. With `hidden`, of those that are not written too."""
    names: dict[str, str] = {}
    for was, now in paired_fields(old, new):
        earlier = {each.part: each.name for each in _columns(was) if hidden or (was.output and now.output)}
        names |= {column.name: earlier[column.part] for column in _columns(now) if column.part in earlier}
    return names


def _columns(field: Field) -> tuple[Column, ...]:
    return columns_of(field, {} if field.type in KINDS else {field.type: str})


def is_edited(old: Field, new: Field) -> bool:
    return replace(old, name=new.name) != new


def items_of(record_set: RecordSet) -> str:
    """What selects a record set's items, in words for a message."""
    if record_set.selection or record_set.is_coded:
        return record_set.selection or "extract_data"
    return f"pages = '{record_set.pages}'" if record_set.pages else "the whole page"


def selector_of(record_set: RecordSet, column: str) -> str:
    """What finds a column's values, in words for a message."""
    field = next((each for each in record_set.all_fields if column in (c.name for c in _columns(each))), None)
    if not field:
        return "extract_data" if record_set.is_coded else items_of(record_set)
    if field.value is not None:
        return f'value "{field.value}"'
    return Finder(field).description + (f', attr "{field.attr}"' if field.attr else "")
