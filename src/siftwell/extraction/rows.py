"""`parse_rows`, which turns rows of cells that the caller cut out of a price table into typed records.

The schema becomes a record set's fields and the cells become its items, so they are read as a recipe's are.
"""

import math
import re
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from datetime import date, datetime, time
from decimal import Decimal
from numbers import Integral, Real
from operator import ne
from typing import Any, Literal, NamedTuple

from msgspec.structs import replace

from siftwell.base.columns import Column, Table
from siftwell.base.terminal import counted, printable
from siftwell.document import Document, Element, fragment, tidy, value_text
from siftwell.document.text import picture_text
from siftwell.errors import InvalidValue, Reason, UsageError
from siftwell.extraction.fields import CompiledField
from siftwell.extraction.finding import Labels
from siftwell.extraction.items import Items, Markup, Matches, PageContext
from siftwell.extraction.ledger import Ledger
from siftwell.extraction.outcomes import FieldValues, cut, quoted
from siftwell.extraction.results import ItemTrace, PageResult, Problem, Rejection, SetResult
from siftwell.extraction.sheet import Sheet
from siftwell.recipe.field import Field
from siftwell.recipe.field_values import converter_of
from siftwell.recipe.hints import unknown
from siftwell.recipe.plan import RecordSet
from siftwell.recipe.recipe import Recipe
from siftwell.values import KINDS, Context, Money, converter, home_currency, says_no_price

_NAME = "rows"
_ALIASES = {"price": "money", "www": "url"}
# Columns of these names mostly hold free text, so they are converted only when asked: "opens:time".
_ONLY_AFTER_A_COLON = ("time", "month", "duration", "phone", "email")
_DASHES = re.compile(r"\s*[-‐-―−]{1,3}\s*")
_LINK_SIGN = re.compile(r"[/?#:]|\.\w")
_DIGIT = re.compile(r"\d")


class _Entry(NamedTuple):
    at: int  # its place in a row
    type: str | None


class Rows(list[dict[str, Any]]):
    """The records, with the rows that gave none in `rejected`."""

    def __init__(self, records: Iterable[dict[str, Any]] = (), rejected: Iterable[Rejection] = ()) -> None:
        super().__init__(records)
        self.rejected = list(rejected)


def parse_rows(
    schema: Sequence[str | None],
    rows: Iterable[Iterable[Any]],
    *,
    locale: str | None = "lt",
    verbose: bool = False,
    nulls: Iterable[str] = (),
    currency: str | None = None,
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
    any other name is kept as given. None skips a column. A row with an unreadable cell goes to
    the result's `rejected`.
    """
    recipe = Recipe(records=(), locale=locale, words=dict(words or {}), types=dict(types or {}))
    columns = _read_schema(schema, recipe.types)
    empties = (nulls,) if isinstance(nulls, str) else tuple(nulls)
    fields = tuple(
        Field(
            name=name,
            column=at + 1,
            type=kind,
            required=False,
            nulls=empties,
            decimal=decimal,
            date_order=date_order,
        )
        for name, (at, kind) in columns.items()
        if kind is not None
    )
    cells = _Cells(rows, len(schema), recipe)
    page = PageContext(Document("", url=base_url), fetched_at)
    found = SetResult(_NAME)
    traces: list[ItemTrace] = []
    compiled = [
        _PriceField(field, recipe, currency or home_currency(locale))
        if field.type == "money"
        else CompiledField(field, recipe)
        for field in fields
    ]
    sheet = Sheet(compiled, cells, page)
    sheet.fill(found, _NAME, traces.append if verbose else None)

    # Every cell joins the row before duplicates are settled, so that "the same values" is true of all.
    converted = sheet.values()
    by_column = [
        list(map(_plain, converted[name])) if kind else [row[at] for row in cells.members]
        for name, (at, kind) in columns.items()
    ]
    whole_rows = list(zip(*by_column, strict=True))
    found.rows = [whole_rows[item - 1] for item in found.items]
    key = ("id",) if "id" in columns and columns["id"].type == "id" else ()
    table = Table(_NAME, tuple(map(Column, columns)), key)
    (settled,) = Ledger(Recipe(records=(RecordSet(name=_NAME, fields=()),)), tables=[table]).settle(
        PageResult(_NAME, [found])
    )
    result = Rows((dict(zip(columns, row, strict=True)) for row in settled.rows), settled.rejections)
    if verbose:
        _print_cells(columns, cells, traces, result.rejected)
    if result.rejected:
        first = result.rejected[0]
        count = f"{len(result.rejected):,} of {counted(len(cells.members), 'row')}"
        why = printable(f"row {first.item}: {first.detail}")
        warnings.warn(f"parse_rows rejected {count}; see the result's .rejected. First, {why}", stacklevel=2)
    return result


def _read_schema(schema: Sequence[str | None], own_types: Iterable[str]) -> dict[str, _Entry]:
    """The schema's columns by name. A column with no type is kept as given."""
    if isinstance(schema, str) or not any(schema) or not all(isinstance(one, str | None) for one in schema):
        raise UsageError('schema is a list of column names, such as ["id", "floor", None, "area"]')
    known = {
        **{name: name for name in KINDS if name != "quantity"},
        **_ALIASES,
        **{name: name for name in own_types},
    }
    columns: dict[str, _Entry] = {}
    for at, entry in enumerate(schema):
        if entry is None:
            continue
        name, colon, kind = (part.strip() for part in entry.rpartition(":"))
        if not (name and kind):
            name, kind, colon = entry, entry, ""
        if kind not in known and kind.strip().lower() in known:
            kind = kind.strip().lower()
            name = name if colon else kind
        if colon and kind == "quantity":
            raise UsageError(f'schema: "{entry}": a quantity needs a unit; use parse_value with unit="kg"')
        if colon and kind not in known:
            raise UsageError(f'schema: "{entry}": {unknown("type", kind, list(known))}')
        if not colon and kind in _ONLY_AFTER_A_COLON:
            kind = ""
        elif kind not in known and (meant := _misspelt(kind.lower(), known)):
            why = f'parse_rows keeps the cells of "{entry}" as given; did you mean "{meant}"?'
            warnings.warn(printable(f'{why} If not, write "{entry}:text"'), stacklevel=3)
        if name in columns:
            raise UsageError(
                f'schema has "{name}" twice; give each column its own name, as in "balcony:area"'
            )
        columns[name] = _Entry(at, known.get(kind))
    return columns


def _misspelt(name: str, known: Iterable[str]) -> str | None:
    """The type that a name is one slip away from: two letters swapped, or one too many or too few."""
    for kind in known:
        shorter, longer = sorted((name, kind), key=len)
        is_cut = len(longer) > 4 and any(
            longer[:at] + longer[at + 1 :] == shorter for at in range(len(longer))
        )
        if len(name) > 3 and (is_cut or (sorted(name) == sorted(kind) and sum(map(ne, name, kind)) == 2)):
            return kind
    return None


class _PriceField(CompiledField):
    """A price column. Records do not keep the currency, so all of its prices must be in the same one."""

    def __init__(self, field: Field, recipe: Recipe, currency: str | None) -> None:
        super().__init__(field, recipe)
        self._currency = currency
        self._read_rate = converter_of(replace(field, per=True), recipe.locale, recipe.words)

    def evaluate(self, items: Items, page: PageContext, labels: Labels) -> FieldValues:
        outcome = super().evaluate(items, page, labels)
        named = Counter(price.currency for price in outcome.values if price and price.currency)
        wanted = self._currency or next((code for code, _ in named.most_common(1)), None)
        for index, price in enumerate(outcome.values):
            text, why = outcome.reads[index], None
            if price and (code := price.currency) not in (None, wanted):
                why = f'is in {code}, not {wanted}; if the whole column is, pass currency="{code}"'
            # A column named "price" holds totals or rents, never prices per m². In another column such a
            # price is already refused among totals, but with advice that only fits a recipe.
            elif (self.name == "price" or index in outcome.problems) and (per := self._measure(text)):
                why = f'is a price per {per}, not a total; name a column of those, as in "per_{per}:money"'
            if why:
                outcome.values[index] = None
                outcome.problems[index] = Problem(
                    Reason.INVALID, f"{quoted(str(text))} {why}", cut(str(text))
                )
        return outcome

    def _measure(self, text: object) -> str | None:
        """The unit of a price by measure, such as "m2". None for a total, or a rent for a period."""
        if not isinstance(text, str) or not any(map(str.isalpha, text)):
            return None
        with suppress(InvalidValue):
            per = self._read_rate(text, Context()).per
            return None if per in (None, "piece", "month", "week", "day", "night", "year") else str(per)
        return None


class _Cells(Items):
    """The caller's rows as items, each cut or padded to the schema's width."""

    members: list[Sequence[Any]]

    def __init__(self, rows: Iterable[Any], width: int, recipe: Recipe) -> None:
        if hasattr(rows, "itertuples"):  # a DataFrame iterates over its column names
            rows = rows.itertuples(index=False)
        if isinstance(rows, str | bytes | Mapping) or not isinstance(rows, Iterable):
            raise UsageError("rows is a list of rows, each a list or tuple of cells")
        self._recipe = recipe
        self._read_status = converter("status", locale=recipe.locale, words=recipe.words)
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
            return [() if self._has_no_price(cell) else (cell,) for cell in cells]
        if field.type == "url":
            return list(map(_link_in, cells))
        return [(cell,) for cell in cells]

    def _has_no_price(self, cell: Any) -> bool:
        """Whether a cell has a status or "on request" in place of a price: "Parduota", "Teirautis"."""
        text = (value_text(cell) or picture_text(cell)) if isinstance(cell, Element) else cell
        if not isinstance(text, str) or _DIGIT.search(text):
            return False
        if says_no_price(text, self._recipe.locale, self._recipe.words):
            return True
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
    """Refuse a cell that does not look like a link, since any word would resolve as a relative one."""
    if type(cell) is str and cell and not _LINK_SIGN.search(cell):
        return Problem(Reason.INVALID, f"{quoted(cell)} is not a link", cut(cell))
    return (cell,)


def _plain(value: Any) -> Any:
    if type(value) is Money:
        value = value.amount
    if type(value) is Decimal:
        return int(value) if value == value.to_integral_value() else float(value)
    return value.isoformat() if isinstance(value, date | time) else value


def _print_cells(
    columns: dict[str, _Entry], cells: _Cells, traces: list[ItemTrace], rejected: list[Rejection]
) -> None:
    rejections = {rejection.item: rejection for rejection in rejected}
    width = max(map(len, columns))
    for trace, row in zip(traces, cells.members, strict=True):
        rejection = rejections.get(trace.item)
        print(printable(f"row {trace.item}" + (f": rejected, {rejection.detail}" if rejection else "")))
        fields = {field.name: field for field in trace.fields}
        for name, (at, _) in columns.items():
            if (field := fields.get(name)) is None:
                shown = "kept as given"
            else:
                shown = f"({field.problem.reason})" if field.problem else repr(_plain(field.value))
            print(printable(f"  {name:<{width}}  {cut(repr(row[at]), 80)} -> {shown}"))
