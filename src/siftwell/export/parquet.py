"""Parquet, with exact decimals."""

import io
from collections.abc import Callable, Sequence
from datetime import time
from typing import Any

import msgspec
import pyarrow as pa
import pyarrow.json
import pyarrow.parquet as pq

from siftwell.base.columns import Kind, Row, Table
from siftwell.export.cells import encodable
from siftwell.export.files import Draft
from siftwell.export.spool import Spool, Survey
from siftwell.export.writer import FileWriter

ROW_GROUP_BYTES = 4 << 20
USUAL_PLACES = 2  # so that a day with only whole prices has the schema of the other days
_TIME = pa.time64("us")


class ParquetWriter(FileWriter):
    def __init__(self, draft: Draft, tables: Sequence[Table]) -> None:
        super().__init__(draft, tables)
        self._spool = Spool(tables[0], draft.folder, has_structs=True)

    def write(self, table: Table, rows: Sequence[Row]) -> None:
        self._spool.add(rows)

    def finish(self) -> None:
        surveys = self._spool.surveys
        typed = pa.schema([_field(survey, _arrow_type) for survey in surveys])
        spelled = pa.schema([_field(survey, lambda _: pa.string()) for survey in surveys])
        with self.draft.path.open("wb") as stream, pq.ParquetWriter(stream, typed) as file:
            group, size = [], 0
            for columns in self._spool.batches():
                group.append(_batch(columns, spelled, typed))
                size += group[-1].get_total_buffer_size()
                if size >= ROW_GROUP_BYTES:
                    file.write_table(pa.Table.from_batches(group))
                    group, size = [], 0
            if group:
                file.write_table(pa.Table.from_batches(group))

    def close(self) -> None:
        self._spool.close()


def _batch(columns: list[list[Any]], spelled: pa.Schema, typed: pa.Schema) -> pa.RecordBatch:
    """Make a batch by way of JSON. Given Python lists, pyarrow would import pandas, which costs 50 MB."""
    line = msgspec.json.encode(dict(zip(spelled.names, columns, strict=True)))
    lists = pa.schema([field.with_type(pa.list_(field.type)) for field in spelled])
    read = pyarrow.json.read_json(
        io.BytesIO(line),
        pyarrow.json.ReadOptions(use_threads=False, block_size=len(line)),
        pyarrow.json.ParseOptions(explicit_schema=lists),
    )
    arrays = [_cast(read[field.name].chunk(0).values, field.type) for field in typed]
    return pa.RecordBatch.from_arrays(arrays, schema=typed)


def _cast(texts: pa.Array, wanted: pa.DataType) -> pa.Array:
    """Cast texts to a type. Times of day are parsed here, at any depth, because Arrow cannot."""
    if wanted == _TIME:
        return pa.array([text and time.fromisoformat(text) for text in texts.to_pylist()], wanted)
    if pa.types.is_list(wanted):
        members = _cast(texts.values, wanted.value_type)
        return pa.ListArray.from_arrays(texts.offsets, members, wanted, mask=texts.is_null())
    if pa.types.is_struct(wanted):
        columns = [_cast(texts.field(one.name), one.type) for one in wanted]
        return pa.StructArray.from_arrays(columns, fields=list(wanted), mask=texts.is_null())
    return texts.cast(wanted)


def _field(survey: Survey, type_of: Callable[[Survey], pa.DataType]) -> pa.Field:
    member = (
        pa.struct([_field(one, type_of) for one in survey.members]) if survey.members else type_of(survey)
    )
    return pa.field(encodable(survey.column.name), pa.list_(member) if survey.column.many else member)


def _arrow_type(survey: Survey) -> pa.DataType:
    match survey.kind:
        case Kind.INTEGER:
            return pa.int64() if survey.fits_machine else _decimal_type(survey.whole_digits, 0)
        case Kind.DECIMAL:
            return _decimal_type(survey.whole_digits, max(survey.places, USUAL_PLACES))
        case Kind.BOOLEAN:
            return pa.bool_()
        case Kind.DATE:
            return pa.date32()
        case Kind.TIME:
            return _TIME
        case Kind.DATETIME:
            return pa.timestamp("us", "UTC" if survey.zoned else None)
        case _:
            return pa.string()


def _decimal_type(whole_digits: int, places: int) -> pa.DataType:
    for digits, decimal in ((38, pa.decimal128), (76, pa.decimal256)):
        if whole_digits + places <= digits:
            return decimal(digits, places)
    return pa.string()
