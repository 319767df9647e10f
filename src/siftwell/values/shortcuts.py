"""Reads a column of numbers quickly, by using the fact that its texts mostly differ only in their digits.

"£51.77" and "£13.99" both have the shape "£00.00". The first text of a shape is examined, which gives a small
function that reads every later one: cut out characters 1 to 6, and the currency is GBP.
"""

import re
from collections.abc import Callable
from decimal import Decimal
from functools import partial
from typing import TYPE_CHECKING, Any

from siftwell.values.context import Context, Converter, Raw
from siftwell.values.money import Money
from siftwell.values.refusals import Refusal
from siftwell.values.settings import Settings

if TYPE_CHECKING:
    from siftwell.values.numerals import Usual

PLAIN = r"[0-9]{1,30}+(?:[.,][0-9]{1,2})?"  # a numeral whose mark can only be a decimal one
is_plain = re.compile(PLAIN).fullmatch
_GROUPED = (
    r"[1-9][0-9]{0,2}(?P<group>[., \xa0\u202f])[0-9]{3}(?P<more>(?:(?P=group)[0-9]{3}){0,5}"
    r"(?!(?P=group))(?:[.,][0-9][0-9]?)?)"
)
_new = tuple.__new__  # _new(Money, ...) takes a third of the time of Money(...)
_LONGEST = 160
_MOST_SHAPES = 4096
_ALL_ZEROS = bytes.maketrans(b"123456789", b"000000000")

# From a text and its page's language to the reader for its shape, or None if it has no shortcut.
ShortcutFinder = Callable[[str, str | None], Converter | None]


def by_shape(read_in_full: Converter, find_shortcut: ShortcutFinder) -> Converter:
    """A converter that reads each text by its shape's shortcut, or in full where there is none."""
    readers: dict[tuple[str | None, bytes], Converter] = {}

    def read(raw: Raw, context: Context) -> object:
        if type(raw) is not str or len(raw) > _LONGEST:
            return read_in_full(raw, context)
        try:
            shape = (context.lang, raw.encode().translate(_ALL_ZEROS))
            reader = readers[shape]
        except UnicodeEncodeError:  # half of a surrogate pair
            reader = read_in_full
        except KeyError:
            if len(readers) > _MOST_SHAPES:
                readers.clear()
            reader = readers[shape] = find_shortcut(raw, context.lang) or read_in_full
        return reader(raw, context)

    return read


def price_shortcut(
    text: str,
    span: slice,
    currency: str | None,
    settings: Settings,
    read_in_full: Converter,
    usual: "Usual | None" = None,
) -> Callable[[Any, Context], Any] | None:
    """The shortcut for prices with a numeral like this text's at `span`. None if that numeral is rare."""
    numeral = text[span]
    if is_plain(numeral):
        if "," in numeral:
            return lambda raw, context: _new(Money, (Decimal(raw[span].replace(",", ".")), currency))
        return lambda raw, context: _new(Money, (Decimal(raw[span]), currency))
    if not (grouped := re.fullmatch(_GROUPED, numeral)):
        return None
    group, start = grouped["group"], span.start
    is_decimal = None
    if group in ".," and not grouped["more"]:  # the comma of "1,234" may be a decimal one
        from siftwell.values.numerals import Usual, marks_decimals

        is_decimal = partial(marks_decimals, group, usual or Usual.THOUSANDS, settings)

    def read_grouped(raw: Any, context: Context) -> Any:
        try:
            # "0,234" has the shape of "1,234", but no number is grouped so.
            if raw[start] != "0" and not (is_decimal and is_decimal(context)):
                return _new(Money, (Decimal(raw[span].replace(group, "").replace(",", ".")), currency))
        except Refusal as refusal:
            raise refusal.of(raw) from None
        return read_in_full(raw, context)

    return read_grouped
