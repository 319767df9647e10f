"""An item's fields, with the raw text beside each value."""

from collections.abc import Iterator
from decimal import Decimal

from siftwell.base.terminal import printable, shortened
from siftwell.extraction.results import FieldTrace, ItemTrace
from siftwell.values import Money, Range, Rate

_RAW_WIDTH = 60


def trace_lines(source: str, item: ItemTrace) -> Iterator[str]:
    what = "detail page" if item.is_joined else f"item {item.item}"
    fate = f"rejected, {item.rejection.reason}" if item.rejection else "valid"
    yield printable(f"{item.set} {what} of {source}{f', line {item.line}' if item.line else ''}: {fate}")
    if item.rejection and item.rejection.field is None:
        yield printable(f"  {item.rejection.detail}")
    raws = [_raw(field) for field in item.fields]
    name_width = max((len(field.name) for field in item.fields), default=0)
    raw_width = max(map(len, raws), default=0)
    for field, raw in zip(item.fields, raws, strict=True):
        problem = field.problem
        value = shortened(shown(field.value), _RAW_WIDTH)
        result = f"✗ {problem.reason}: {problem.detail}" if problem else f"→ {value}"
        yield printable(f"  {field.name:<{name_width}}  {raw:<{raw_width}}  {result}")


def shown(value: object) -> str:
    match value:
        case None:
            return "null"
        case Money():
            return f"{value.amount:f} {value.currency or ''}".rstrip()
        case Rate():
            return shown(value.money) + (f" per {value.per}" if value.per else "")
        case Range():
            return f"{shown(value.min)} to {shown(value.max)}"
        case Decimal():
            return f"{value:f}"
        case dict():
            return f"{{{', '.join(f'{name}: {shown(member)}' for name, member in value.items())}}}"
        case list():
            return f"[{', '.join(map(shown, value))}]"
    return str(value)


def _raw(field: FieldTrace) -> str:
    return "(nothing)" if field.raw is None else f'"{shortened(printable(field.raw), _RAW_WIDTH)}"'
