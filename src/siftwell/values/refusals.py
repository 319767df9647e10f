"""How a converter refuses a text, and the checks of type and size that every raw value passes first."""

from collections.abc import Callable, Hashable
from decimal import Decimal
from functools import lru_cache
from typing import TypeVar

from siftwell.errors import InvalidValue, Reason
from siftwell.values.context import Context, Converter, Raw
from siftwell.values.folding import tidy

T = TypeVar("T")

# Far above any real amount, and below the size at which Python refuses to print an integer.
MAX_DIGITS = 100
TOO_MANY_DIGITS = f"has more than {MAX_DIGITS} digits"
# A typed value is a phrase, not an article. Long runs of zeros still fit.
MAX_LENGTH = 20_000


def quote(text: str) -> str:
    return f'"{text}"' if len(text) <= 60 else f'"{text[:57]}..."'


def empty() -> InvalidValue:
    return InvalidValue("the text is empty", Reason.EMPTY)


def invalid(text: str, why: str) -> InvalidValue:
    return InvalidValue(f"{quote(text)} {why}")


class Refusal(Exception):
    """Why a text cannot be read, as the rest of a sentence that starts with that text.

    The steps of a reading see only pieces of the text. The converter, which has it whole, calls `of`.
    """

    def __init__(self, why: str, reason: Reason = Reason.INVALID) -> None:
        self.why = why
        self.reason = reason

    def of(self, raw: object) -> InvalidValue:
        """The error for the user, which quotes the raw value and then gives the reason."""
        return InvalidValue(f"{quote(as_text(raw).strip())} {self.why}", self.reason)


def ambiguous(why: str) -> Refusal:
    """A refusal of a text that could be read in more than one way."""
    return Refusal(why, Reason.AMBIGUOUS)


def quoting_refusals(read: Converter) -> Converter:
    """Wrap a reader, so that its Refusal becomes an InvalidValue that quotes the whole text."""

    def convert(raw: Raw, context: Context) -> object:
        try:
            return read(raw, context)
        except Refusal as refusal:
            raise refusal.of(raw) from None

    return convert


def remembering(work: Callable[..., T]) -> Callable[..., T | Refusal]:
    """Keep the recent results of a pure function. A refusal is a result too, and is returned."""

    @lru_cache(maxsize=2048)
    def remembered(*arguments: Hashable) -> T | Refusal:
        try:
            return work(*arguments)
        except Refusal as refusal:
            return Refusal(refusal.why, refusal.reason)  # without the traceback and its frames

    return remembered


def not_longer_than(longest: int, text: str) -> str:
    if len(text) > longest:
        raise Refusal(f"is longer than {longest} characters; narrow it with regex")
    return text


def as_phrase(raw: object) -> str:
    """The tidy text of a value that is to be read word by word."""
    text = as_text(raw)
    if len(text) > MAX_LENGTH:
        digits = text.strip().lstrip("+-").lstrip("0")
        if digits.isdecimal() and len(digits) > MAX_DIGITS:
            raise InvalidValue(f"{quote(text)} {TOO_MANY_DIGITS}", Reason.OUT_OF_RANGE)
        raise invalid(text, f"is longer than {MAX_LENGTH:,} characters; narrow it with regex")
    if not (text := tidy(text)):
        raise empty()
    return text


def as_number(raw: object) -> Decimal:
    """The Decimal of a value that arrived as a number, from JSON or a cell. The locale has no say in it."""
    if raw is None:
        raise empty()
    if isinstance(raw, bool):
        raise invalid(str(raw).lower(), "is not a number")
    try:
        # A float goes by way of its shortest spelling, so that 50.1 stays 50.1.
        number = Decimal(raw if isinstance(raw, int | Decimal) else str(raw))
    except ArithmeticError:
        raise InvalidValue(f"a {type(raw).__name__} is neither text nor a number") from None
    if not number.is_finite():
        raise invalid(str(number), "is not a number")
    if abs(number.adjusted()) >= MAX_DIGITS:
        if not number:
            return Decimal(0)
        raise InvalidValue(f"the number {TOO_MANY_DIGITS}", Reason.OUT_OF_RANGE)
    return number


def as_text(raw: object) -> str:
    """Any raw value as text, with a number written out in full."""
    if isinstance(raw, str):
        return raw
    return str(raw).lower() if isinstance(raw, bool) else format(as_number(raw), "f")
