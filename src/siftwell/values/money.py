"""The values of a money field, and what "$" and "£" mean in each country."""

from decimal import Decimal
from typing import NamedTuple

# What "$" and "£" mean, by territory.
DOLLARS = {
    code[:2]: code for code in ("USD", "CAD", "AUD", "NZD", "SGD", "HKD", "TWD", "MXN", "ARS", "CLP", "COP")
}
POUNDS = {code[:2]: code for code in ("EGP", "GIP", "FKP", "SHP", "SSP", "SDG", "SYP", "LBP")}


class Money(NamedTuple):
    """An exact amount, with the ISO code of its currency, the sign as written, or None."""

    amount: Decimal
    currency: str | None


class Rate(NamedTuple):
    """A price with what it is for, such as "month" or "m2". `per` is None for a price that does not say."""

    amount: Decimal
    currency: str | None
    per: str | None

    @property
    def money(self) -> Money:
        return Money(self.amount, self.currency)
