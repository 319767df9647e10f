"""Which parts of an edited recipe stand for which parts of the earlier one."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from msgspec.structs import replace

from siftwell.extraction.finding import Finder
from siftwell.recipe.crawl_plan import Crawl
from siftwell.recipe.field import Field
from siftwell.recipe.plan import RecordSet
from siftwell.recipe.recipe import Recipe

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
    """A renamed record set is known by its items or by its fields' names."""
    return paired(
        old.records,
        new.records,
        lambda each: each.name,
        lambda each: (items_of(each), each.pages),
        lambda each: {field.name for field in each.all_fields},
    )


def paired_fields(old: RecordSet, new: RecordSet) -> list[tuple[Field, Field]]:
    return paired(old.all_fields, new.all_fields, lambda field: field.name, _but_for_name)


def paired_columns(old: RecordSet, new: RecordSet) -> dict[str, str]:
    """The earlier name of each column that both have."""
    names = {}
    for was, now in paired_fields(old, new):
        names[now.name] = was.name
        if was.type == now.type == "money":
            names[f"{now.name}_currency"] = f"{was.name}_currency"
    return names


def paired_follows(old: Crawl, new: Crawl) -> list[tuple[int, int]]:
    """Positions. An entry that was rewritten stands for one that is no longer there."""
    was, now = list(enumerate(old.follow or ())), list(enumerate(new.follow or ()))
    return [(a[0], b[0]) for a, b in paired(was, now, lambda entry: entry[1], lambda _: None)]


def is_edited(old: Field, new: Field) -> bool:
    return _but_for_name(old) != _but_for_name(new)


def _but_for_name(field: Field) -> Field:
    return replace(field, name="")


def items_of(record_set: RecordSet) -> str:
    """What selects a record set's items, in words for a message."""
    keys = ("each", "table", "regex", "script", "json")
    written = [f'{key} = "{value}"' for key in keys if (value := getattr(record_set, key))]
    if written or not record_set.fields:
        return " with ".join(written) or "extract_data"
    return f"pages = '{record_set.pages}'" if record_set.pages else "the whole page"


def selector_of(record_set: RecordSet, column: str) -> str:
    """What finds a column's values, in words for a message."""
    link = (record_set.detail.link,) if record_set.detail else ()
    fields = {field.name: field for field in link + record_set.all_fields}
    field = fields.get(column) or fields.get(column.removesuffix("_currency"))
    if field is None:
        return "extract_data"
    return Finder(field).description + (f', attr "{field.attr}"' if field.attr else "")
