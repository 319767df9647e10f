"""The value of a money field."""

from decimal import Decimal
from typing import NamedTuple


class Money(NamedTuple):
    """An exact amount, with the ISO code of its currency, the sign as written, or None."""

    amount: Decimal
    currency: str | None
