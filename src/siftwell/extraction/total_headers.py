"""The total that an API states in a header: `X-Total-Count: 1204`, or `Content-Range: items 0-19/1204`."""

from collections.abc import Iterable

_NAMES = frozenset(
    {
        b"x-total",
        b"x-total-count",
        b"x-totalcount",
        b"x-total-items",
        b"x-total-records",
        b"x-total-results",
        b"x-pagination-total",
        b"x-pagination-total-count",
        b"x-pagination-item-count",
        b"x-wp-total",
        b"total-count",
        b"total-results",
        b"content-range",
    }
)


def total_in_headers(headers: Iterable[tuple[bytes, bytes]]) -> int | None:
    """The total in the headers, or None unless all that state one agree."""
    values = {
        value.rpartition(b"/")[2].strip()
        for name, value in headers
        if name.lower() in _NAMES and not value.lower().startswith(b"bytes")
    }
    value = values.pop() if len(values) == 1 else b""
    return int(value) if value.isdigit() and len(value) <= 12 else None
