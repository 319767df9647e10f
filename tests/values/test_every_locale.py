"""Whatever Babel writes in a locale reads back as the same value."""

import random
from datetime import date, timedelta
from decimal import Decimal

from babel import Locale
from babel.dates import format_date
from babel.numbers import format_compact_decimal, format_currency, format_decimal, get_group_symbol

from siftwell.errors import InvalidValue
from siftwell.values import Context, converter
from siftwell.values.locales import known_locales

# Toki Pona groups digits in twos, which cannot be told from two numbers.
LOCALES = sorted(name for name in known_locales() if not name.startswith("tok"))


def misses(type, write, make, locales=LOCALES):
    """The locales where a seeded value was refused, and those where it came back changed."""
    chance = random.Random(7)
    refused, wrong = [], []
    for name in locales:
        value = make(chance)
        text = write(value, Locale.parse(name), chance)
        try:
            read = converter(type, locale=name)(text, Context())
        except InvalidValue:
            refused.append((name, text))
        else:
            if getattr(read, "amount", read) != value:
                wrong.append((name, text, read))
    return refused, wrong


def test_numbers_round_trip():
    def make(chance):
        return Decimal(chance.randrange(-(10 ** chance.choice([4, 6, 10])), 10**5)).scaleb(
            -chance.randrange(4)
        )

    # Babel drops pairs of apostrophes from what it writes, so it cannot group millions with them.
    locales = [name for name in LOCALES if get_group_symbol(name) != "'"]
    outcome = misses("number", lambda number, locale, _: format_decimal(number, locale=locale), make, locales)
    assert outcome == ([], [])


def test_money_round_trips():
    def write(amount, locale, chance):
        return format_currency(amount, chance.choice(["EUR", "USD", "GBP", "CHF"]), locale=locale)

    assert misses("money", write, lambda chance: Decimal(chance.randrange(-(10**8), 10**8)).scaleb(-2)) == (
        [],
        [],
    )


def test_scale_words_round_trip_in_every_language():
    def write(number, locale, chance):
        return format_compact_decimal(number, format_type="long", locale=locale, fraction_digits=2)

    def make(chance):
        return Decimal(25 * 10 ** chance.randrange(2, 9))

    # Babel miscounts the zeros of Swahili's patterns.
    languages = [name for name in LOCALES if "_" not in name and name != "sw"]
    refused, wrong = misses("number", write, make, languages)
    assert wrong == []
    assert len(refused) < 0.02 * len(languages)


def test_dates_round_trip():
    def write(day, locale, chance):
        return format_date(day, chance.choice(["short", "medium", "long", "full"]), locale)

    refused, wrong = misses(
        "date", write, lambda chance: date(2000, 1, 1) + timedelta(chance.randrange(12_000))
    )
    assert wrong == []
    assert len(refused) < 0.01 * len(LOCALES)
