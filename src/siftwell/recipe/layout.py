"""The columns of a record set's rows, on their way from pages to the output."""

from collections.abc import Iterable

from siftwell.base.columns import Column, Table
from siftwell.recipe.field import Field, OwnTypes
from siftwell.recipe.plan import RecordSet
from siftwell.recipe.shape import columns_of


def columns_for(fields: Iterable[Field], types: OwnTypes) -> tuple[Column, ...]:
    return tuple(column for field in fields for column in columns_of(field, types))


def read_columns(record_set: RecordSet, types: OwnTypes) -> tuple[Column, ...]:
    """The columns that one page fills, before other pages are joined and `value` fields computed."""
    return columns_for((field for field in record_set.fields if field.value is None), types)


def whole_table(record_set: RecordSet, types: OwnTypes) -> Table:
    """Every column, including those of fields with `output = false`."""
    return Table(record_set.name, columns_for(record_set.all_fields, types), record_set.key)


def table_of(record_set: RecordSet, types: OwnTypes) -> Table:
    """The columns that are written. The table keeps the key only if all of its columns are written."""
    columns = columns_for((field for field in record_set.all_fields if field.output), types)
    has_key = set(record_set.key) <= {column.name for column in columns}
    return Table(record_set.name, columns, record_set.key if has_key else ())
