"""A page's results, from the JSON that the state file holds."""

from collections.abc import Callable, Sequence
from decimal import Decimal
from typing import Any

import msgspec

from siftwell.base.columns import Column, python_type
from siftwell.extraction.results import PageResult

decode_result = msgspec.json.Decoder(PageResult, float_hook=Decimal).decode


class ResultDecoder:
    """Reads stored results. JSON has no dates and does not tell 5 from Decimal(5), but the columns do."""

    def __init__(self, columns_of: Callable[[str, str], Sequence[Column]]) -> None:
        """`columns_of` takes the names of a step and of a record set."""
        self._columns_of = columns_of
        self._row_types: dict[tuple[str, str], Any] = {}

    def __call__(self, data: bytes, step: str) -> PageResult:
        page = decode_result(data)
        for found in page.sets:
            if found.rows:
                found.rows = msgspec.convert([found.rows], self._row_type(step, found.name)).rows
        return page

    def _row_type(self, step: str, name: str) -> Any:
        if (step, name) not in self._row_types:
            cells = tuple(map(python_type, self._columns_of(step, name)))
            rows = list[tuple[cells]]  # type: ignore[valid-type]
            # In a Struct, because msgspec studies any other type anew on every call.
            self._row_types[step, name] = msgspec.defstruct("Rows", [("rows", rows)], array_like=True)
        return self._row_types[step, name]
