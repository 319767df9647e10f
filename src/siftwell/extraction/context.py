"""The values that a visit carries, as JSON that is the same for equal values and keeps their types."""

import json
from collections.abc import Callable, Mapping
from datetime import date, datetime, time
from decimal import Decimal
from functools import lru_cache
from typing import Any

# A datetime is also a date, so it comes first.
_TAGS: dict[str, tuple[type, Callable[[str], Any]]] = {
    "$decimal": (Decimal, Decimal),
    "$datetime": (datetime, datetime.fromisoformat),
    "$date": (date, date.fromisoformat),
    "$time": (time, time.fromisoformat),
}


def pack(values: Mapping[str, Any], *, strict: bool = False) -> str:
    """The values as JSON. One of an unknown type becomes its text or, with `strict`, raises TypeError."""
    return _ENCODERS[strict].encode(values) if values else ""


def unpack(context: str) -> dict[str, Any]:
    values: dict[str, Any] = _DECODER.decode(context) if context else {}
    return values


# For callers that leave the values as they are.
shared_values = lru_cache(maxsize=256)(unpack)


def _tagged(value: Any) -> Any:
    for tag, (kind, _) in _TAGS.items():
        if isinstance(value, kind):
            return {tag: str(value)}
    raise TypeError(f"a context holds JSON values, Decimals and dates, not {type(value).__name__}")


def _tagged_or_text(value: Any) -> Any:
    try:
        return _tagged(value)
    except TypeError:
        return str(value)


def _untagged(table: dict[str, Any]) -> Any:
    if len(table) == 1 and (tag := next(iter(table))) in _TAGS:
        return _TAGS[tag][1](table[tag])
    return table


_ENCODERS = {
    strict: json.JSONEncoder(sort_keys=True, separators=(",", ":"), default=default)
    for strict, default in ((True, _tagged), (False, _tagged_or_text))
}
_DECODER = json.JSONDecoder(object_hook=_untagged)
