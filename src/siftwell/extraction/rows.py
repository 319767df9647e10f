"""`parse_rows`: cells that were cut out of a price table, to typed records."""

import math
import re
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import date, datetime
from decimal import Decimal
from numbers import Integral, Real
from typing import Any, Literal

from siftwell.base.columns import Column, Table
from siftwell.base.terminal import counted, printable
from siftwell.document import Document, Element, fragment, tidy, value_text
from siftwell.errors import InvalidValue, Reason, UsageError
from siftwell.extraction.fields import CompiledField, cut
from siftwell.extraction.items import Items, Markup, Matches, PageContext
from siftwell.extraction.ledger import Ledger
from siftwell.extraction.reading import written_link
from siftwell.extraction.results import ItemTrace, PageResult, Problem, Rejection, SetResult
from siftwell.extraction.sheet import Sheet
from siftwell.recipe.field import Field
from siftwell.recipe.hints import unknown
from siftwell.recipe.plan import RecordSet
from siftwell.recipe.recipe import Recipe
from siftwell.values import KINDS, Context, Converter, Money, converter

_NAME = "rows"
_ALIASES = {"price": "money", "www": "url"}
_DASHES = re.compile(r"\s*[-‐-―−]{1,3}\s*")
_LINK_SIGN = re.compile(r"[/?#:]|\.\w")
_DIGIT = re.compile(r"\d")


class Rows(list[dict[str, Any]]):
    """The records, with the rows that gave none in `rejected`."""

    def __init__(self, records: Iterable[dict[str, Any]] = (), rejected: Iterable[Rejection] = ()) -> None:
        super().__init__(records)
        self.rejected = list(rejected)


def parse_rows(
    schema: Sequence[str],
    rows: Iterable[Iterable[Any]],
    *,
    locale: str | None = "lt",
    verbose: bool = False,
    base_url: str | None = None,
    decimal: Literal[".", ","] | None = None,
    date_order: Literal["DMY", "MDY", "YMD"] | None = None,
    fetched_at: datetime | None = None,
    words: Mapping[str, Any] | None = None,
    types: Mapping[str, Callable[[str], Any]] | None = None,
) -> Rows:
    """Convert rows of cells, such as `re.findall` gives, to dicts of plain JSON values.

    Each name in `schema` picks its column's converter: `id`, `floor`, `area`, `rooms`, `orientation`,
    `price`, `status`, `www`, or any type. `"balcony:area"` gives a column its own name, and a cell under
    any other name is kept as given. A row with an unreadable cell goes to the result's `rejected`.
    """
    recipe = Recipe(records=(), locale=locale, words=dict(words or {}), types=dict(types or {}))
    columns = _read_schema(schema, recipe.types)
    fields = tuple(
        Field(name=name, column=number, type=kind, required=False, decimal=decimal, date_order=date_order)
        for number, (name, kind) in enumerate(columns.items(), 1)
        if kind is not None
    )
    cells = _Cells(rows, len(columns), converter("status", locale=locale, words=recipe.words))
    page = PageContext(Document("", url=base_url), fetched_at, is_json=True)
    found = SetResult(_NAME)
    traces: list[ItemTrace] = []
    sheet = Sheet([CompiledField(field, recipe) for field in fields], cells, page)
    sheet.fill(found, _NAME, traces.append if verbose else None)

    # Every cell joins the row before duplicates are settled, so that "the same values" is true of all.
    converted = sheet.values()
    by_column = [
        list(map(_plain, converted[name])) if kind else [row[at] for row in cells.members]
        for at, (name, kind) in enumerate(columns.items())
    ]
    whole_rows = list(zip(*by_column, strict=True))
    found.rows = [whole_rows[item - 1] for item in found.items]
    key = ("id",) if columns.get("id") == "id" else ()
    table = Table(_NAME, tuple(map(Column, columns)), key)
    (settled,) = Ledger([RecordSet(name=_NAME, fields=fields)], [table]).settle(PageResult(_NAME, [found]))
    result = Rows((dict(zip(columns, row, strict=True)) for row in settled.rows), settled.rejections)
    if verbose:
        _print_cells(list(columns), cells, traces, result.rejected)
    if result.rejected:
        first = result.rejected[0]
        count = f"{len(result.rejected):,} of {counted(len(cells.members), 'row')}"
        why = printable(f"row {first.item}: {first.detail}")
        warnings.warn(f"parse_rows rejected {count}; see the result's .rejected. First, {why}", stacklevel=2)
    return result


def _read_schema(schema: Sequence[str], own_types: Iterable[str]) -> dict[str, str | None]:
    """Each column's name and type. A column with no type is kept as given."""
    if isinstance(schema, str) or not len(schema) or not all(isinstance(entry, str) for entry in schema):
        raise UsageError('schema is a list of column names, such as ["id", "floor", "area"]')
    known = {**{name: name for name in KINDS}, **_ALIASES, **{name: name for name in own_types}}
    columns: dict[str, str | None] = {}
    for entry in schema:
        name, colon, kind = (part.strip() for part in entry.rpartition(":"))
        if not (name and kind):
            name, kind, colon = entry, entry, ""
        if colon and kind not in known:
            raise UsageError(f'schema: "{entry}": {unknown("type", kind, list(known))}')
        if name in columns:
            raise UsageError(
                f'schema has "{name}" twice; give each column its own name, as in "balcony:area"'
            )
        columns[name] = known.get(kind)
    return columns


class _Cells(Items):
    members: list[Sequence[Any]]

    def __init__(self, rows: Iterable[Any], width: int, read_status: Converter) -> None:
        if hasattr(rows, "itertuples"):  # a DataFrame iterates over its column names
            rows = rows.itertuples(index=False)
        if isinstance(rows, str | bytes | Mapping) or not isinstance(rows, Iterable):
            raise UsageError("rows is a list of rows, each a list or tuple of cells")
        self._read_status = read_status
        self.faults = {}
        self.members = []
        for index, row in enumerate(rows):
            if isinstance(row, re.Match):
                row = row.groups()
            elif width == 1 and isinstance(row, str):  # what re.findall gives for one group
                row = (row,)
            elif isinstance(row, str | bytes | Mapping) or not isinstance(row, Iterable):
                why = f"a row is a list or tuple of cells, not {type(row).__name__}"
                self.faults[index] = Problem(Reason.INVALID, why, cut(str(row)))
                row = ()
            cells = tuple(row)[:width]
            self.members.append(cells + (None,) * (width - len(cells)))

    def parts(self, field: Field) -> list[Matches]:
        assert isinstance(field.column, int)
        cells = [_readable(row[field.column - 1], field) for row in self.members]
        if field.type == "money":
            return [() if self._is_status(cell) else (cell,) for cell in cells]
        if field.type == "url":
            return list(map(_link_in, cells))
        return [(cell,) for cell in cells]

    def _is_status(self, cell: Any) -> bool:
        """Price tables write "Parduota" where the price was."""
        text = value_text(cell) if isinstance(cell, Element) else cell
        if not isinstance(text, str) or _DIGIT.search(text):
            return False
        try:
            self._read_status(text, Context())
        except InvalidValue:
            return False
        return True


def _readable(cell: Any, field: Field) -> Any:
    """A cell as a field can read it; None if it holds no value."""
    if isinstance(cell, str):
        if "<" not in cell and "&" not in cell:
            return None if _DASHES.fullmatch(cell) else tidy(cell)
        element = fragment(cell)
        if _DASHES.fullmatch(value_text(element)):
            return None
        return Markup(cell) if field.type == "url" else element
    if cell is None or isinstance(cell, bool | int | Decimal):
        return cell
    if isinstance(cell, Integral):
        return int(cell)
    if isinstance(cell, Real):  # NaN is how pandas writes an empty cell, and 7.0 how it writes 7 beside one
        return None if math.isnan(cell) else Decimal(repr(float(cell)).removesuffix(".0"))
    if isinstance(cell, bytes):
        return _readable(Document(cell).source, field)
    return None if type(cell).__name__ in ("NAType", "NaTType") else _readable(str(cell), field)


def _link_in(cell: Any) -> Matches:
    """Any word would resolve as a relative link, so a bare cell must look like one."""
    if type(cell) is str and cell and not _LINK_SIGN.search(cell):
        return Problem(Reason.INVALID, f'"{cut(cell, 60)}" is not a link', cut(cell))
    return (written_link(cell) if type(cell) is str else cell,)


def _plain(value: Any) -> Any:
    if type(value) is Money:
        value = value.amount
    if type(value) is Decimal:
        return int(value) if value == value.to_integral_value() else float(value)
    return value.isoformat() if isinstance(value, date) else value


def _print_cells(names: list[str], cells: _Cells, traces: list[ItemTrace], rejected: list[Rejection]) -> None:
    rejections = {rejection.item: rejection for rejection in rejected}
    width = max(map(len, names))
    for trace, row in zip(traces, cells.members, strict=True):
        rejection = rejections.get(trace.item)
        print(printable(f"row {trace.item}" + (f": rejected, {rejection.detail}" if rejection else "")))
        fields = {field.name: field for field in trace.fields}
        for name, cell in zip(names, row, strict=True):
            if (field := fields.get(name)) is None:
                shown = "kept as given"
            else:
                shown = f"({field.problem.reason})" if field.problem else repr(_plain(field.value))
            print(printable(f"  {name:<{width}}  {cut(repr(cell), 80)} -> {shown}"))
