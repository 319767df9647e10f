"""Reading a column fast. Its texts mostly differ only in their digits.

"£51.77" and "£13.99" both have the shape "£00.00". The first text of a shape is examined, which gives a small
function that reads every later one: cut out characters 1 to 6, and the currency is GBP.
"""

from collections.abc import Callable
from decimal import Decimal

from siftwell.values.context import Context, Converter, Raw
from siftwell.values.money import Money

PLAIN = r"[0-9]{1,30}+(?:[.,][0-9]{1,2})?"  # a numeral whose mark can only be a decimal one
_LONGEST = 160
_MOST_SHAPES = 4096
_ALL_ZEROS = bytes.maketrans(b"123456789", b"000000000")

# From a text and its page's language to the reader for its shape, or None if it has no shortcut.
ShortcutFinder = Callable[[str, str | None], Converter | None]


def by_shape(read_in_full: Converter, find_shortcut: ShortcutFinder) -> Converter:
    readers: dict[tuple[str | None, bytes], Converter] = {}

    def read(raw: Raw, context: Context) -> object:
        if type(raw) is not str or len(raw) > _LONGEST:
            return read_in_full(raw, context)
        shape = (context.lang, raw.encode("utf-8", "replace").translate(_ALL_ZEROS))
        if (reader := readers.get(shape)) is None:
            if len(readers) > _MOST_SHAPES:
                readers.clear()
            reader = readers[shape] = find_shortcut(raw, context.lang) or read_in_full
        return reader(raw, context)

    return read


def plain_price(span: slice, currency: str | None) -> Converter:
    """The reader of prices that have a PLAIN numeral at `span`."""
    new = tuple.__new__  # a third of the cost of Money(...)
    return lambda raw, context: new(Money, (Decimal(raw[span].replace(",", ".")), currency))  # type: ignore[index]
