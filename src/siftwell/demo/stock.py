"""The practice shop's bicycles: what is true of each, and how its page writes that."""

from datetime import date, timedelta
from decimal import Decimal
from typing import NamedTuple

COUNT = 60

_MAKES = ("Alder", "Brackwater", "Corvid", "Dunlin", "Élan", "Fellside", "Gorse & Heather")
_MODELS = {
    "Road": ("Swift", "Chevron", "Tailwind"),
    "Touring": ("Wayfarer", "Long Acre", "Meridian"),
    "City": ("Errand", "Towpath", "Market Day"),
    "Folding": ("Pocket", "Hinge", "Platform Two"),
}
_CONDITIONS = ("Like new", "Good", "Worn")
_EXTRAS = ("Mudguards", "Rear rack", "Dynamo lights", "Bell")
_MONTHS = "January February March April May June July August September October November December"

# What is wrong with a few pages, by the bicycle's number. None leaves the detail out.
DEFECTS: dict[int, dict[str, str | None]] = {
    8: {"Price": "Ask in the shop"},
    19: {"Stock number": None},
    27: {"Weight": "118 kg"},
    41: {"Stock number": "SB-1040"},
    53: {"Listed": ""},
}


class Bicycle(NamedTuple):
    number: int
    name: str
    category: str
    price: Decimal
    weight: Decimal
    gears: int | None
    condition: str
    listed: date
    extras: tuple[str, ...]

    @property
    def stock_number(self) -> str:
        return f"SB-{1000 + self.number}"

    @property
    def path(self) -> str:
        return f"/bicycles/{self.number}.html"


def bicycle(number: int) -> Bicycle:
    category = list(_MODELS)[number * 7 // 3 % len(_MODELS)]
    return Bicycle(
        number=number,
        name=f"{_MAKES[number * 3 % len(_MAKES)]} {_MODELS[category][number // 2 % 3]}",
        category=category,
        price=85 + number * 347 % 1400 + Decimal(("0.00", "0.00", "0.50", "0.99", "0.95")[number % 5]),
        weight=Decimal(85 + number * 37 % 80) / 10,
        gears=None if number % 9 == 4 else (3, 7, 11, 18, 21, 24)[number * 5 % 6],
        condition=_CONDITIONS[number * 5 // 4 % 3],
        listed=date(2024, 1, 8) + timedelta(days=number * 5),
        extras=tuple(extra for place, extra in enumerate(_EXTRAS) if number * 11 >> place & 1),
    )


def as_written(bike: Bicycle) -> dict[str, str | None]:
    """Each detail's markup, in one of the ways in which shops write it."""
    pounds, pence = f"{bike.price:,}".split(".")
    prices = (
        f"£{pounds}",
        f"£{pounds}.{pence}",
        f"<del>£{bike.price + 60:,}</del> £{pounds}.{pence}",
        f"£{pounds}<sup>{pence}</sup>",
        f"{bike.price}&nbsp;GBP",
    )
    day, month, year = bike.listed.day, _MONTHS.split()[bike.listed.month - 1], bike.listed.year
    dates = (f"{day} {month} {year}", f"{month[:3]} {day}, {year}", str(bike.listed))
    return {
        "Price": prices[bike.number % len(prices)],
        "Stock number": bike.stock_number,
        "Condition": bike.condition.upper() if bike.number % 7 == 0 else bike.condition,
        "Weight": f"{bike.weight} kg" if bike.number % 2 else f"{bike.weight}kg",
        "Gears": "Not counted" if bike.gears is None else f"{bike.gears} speeds",
        "Listed": dates[bike.number % len(dates)],
        **DEFECTS.get(bike.number, {}),
    }
