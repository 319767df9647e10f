"""The sentences with which a value is refused."""

from decimal import Decimal

from siftwell.errors import InvalidValue, Reason

# Far above any real amount, and below the size at which Python refuses to print an integer.
MAX_DIGITS = 100
# A typed value is a phrase, not an article. Long runs of zeros still fit.
MAX_LENGTH = 20_000


def quote(text: str) -> str:
    return f'"{text}"' if len(text) <= 60 else f'"{text[:57]}..."'


def empty() -> InvalidValue:
    return InvalidValue("the text is empty", Reason.EMPTY)


def invalid(text: str, why: str) -> InvalidValue:
    return InvalidValue(f"{quote(text)} {why}")


def ambiguous(text: str, why: str) -> InvalidValue:
    return InvalidValue(f"{quote(text)} {why}", Reason.AMBIGUOUS)


def out_of_range(text: str, why: str) -> InvalidValue:
    return InvalidValue(f"{quote(text)} {why}", Reason.OUT_OF_RANGE)


def too_many_digits() -> InvalidValue:
    return InvalidValue(f"the number has more than {MAX_DIGITS} digits", Reason.OUT_OF_RANGE)


def as_number(raw: object) -> Decimal:
    """A value that is a number already. No locale has a say in it."""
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
        raise too_many_digits()
    return number


def as_text(raw: object) -> str:
    if isinstance(raw, str):
        return raw
    return str(raw).lower() if isinstance(raw, bool) else format(as_number(raw), "f")
