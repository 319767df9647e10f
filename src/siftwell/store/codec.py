"""A page's results as the JSON that the state file holds."""

from collections.abc import Sequence
from decimal import Decimal
from typing import Any

import msgspec

from siftwell.base.columns import PYTHON_TYPES, Column, Table
from siftwell.extraction.results import PageResult

encode_result = msgspec.json.Encoder(decimal_format="number", enc_hook=str).encode


class ResultDecoder:
    """JSON has no dates, and no line between 5 and Decimal(5); the columns restore both."""

    def __init__(self, tables: Sequence[Table]) -> None:
        self._decode = msgspec.json.Decoder(PageResult, float_hook=Decimal).decode
        self._columns = {table.name: table.columns for table in tables}
        self._row_types: dict[tuple[str, int], Any] = {}

    def __call__(self, data: bytes) -> PageResult:
        page = self._decode(data)
        # A card's row holds its table's first columns, and a detail page's row the last.
        for found, sign in ((page.sets, 1), (page.details, -1)):
            for each in found:
                if each.rows:
                    each.rows = msgspec.convert(
                        [each.rows], self._row_type(each.name, sign * len(each.rows[0]))
                    ).rows
        return page

    def _row_type(self, name: str, width: int) -> Any:
        if (name, width) not in self._row_types:
            columns = self._columns[name]
            cells = tuple(map(_cell_type, columns[:width] if width >= 0 else columns[width:]))
            rows = list[tuple[cells]]  # type: ignore[valid-type]
            # In a Struct, because msgspec studies any other type anew on every call.
            self._row_types[name, width] = msgspec.defstruct("Rows", [("rows", rows)], array_like=True)
        return self._row_types[name, width]


def _cell_type(column: Column) -> Any:
    single = PYTHON_TYPES[column.kind] | None
    return list[single] | None if column.many else single  # type: ignore[valid-type]
