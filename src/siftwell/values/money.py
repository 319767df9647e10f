from decimal import Decimal
from typing import NamedTuple


class Money(NamedTuple):
    amount: Decimal
    currency: str | None
