"""The columns of a record set's rows."""

from siftwell.base.columns import Table
from siftwell.recipe.field import OwnTypes
from siftwell.recipe.plan import RecordSet
from siftwell.recipe.shape import columns_of


def table_of(record_set: RecordSet, types: OwnTypes) -> Table:
    columns = tuple(column for field in record_set.all_fields for column in columns_of(field, types))
    return Table(record_set.name, columns, record_set.key)
