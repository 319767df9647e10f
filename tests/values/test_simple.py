import subprocess
import sys
from itertools import product

import pytest

from siftwell.errors import InvalidValue
from siftwell.values import Context, converter
from siftwell.values.prices import money_amounts
from siftwell.values.settings import Settings

NUMERALS = (
    *("51.77", "5", "0,5", "007", "1,234", "1.234", "1 234", "0 234", "1 234,50", "0 234,50", "1\xa0234.5"),
    *("1,234.50", "1.234,50", "1,234,567", "1.234.567,8", "1,234,50", "1 234 56", "12,34,567", "1,234.567"),
    *("1 234,567", "1.234 567", "1234,567", "1\u202f234\xa0567", "٥"),
)


def outcome(read, text):
    try:
        return repr(read(text, Context()))
    except InvalidValue as error:
        return error.detail


@pytest.mark.parametrize("locale", [None, "en", "en-US", "en-GB", "de", "lt", "ar-EG", "es-MX", "es-UY"])
def test_a_simple_price_reads_as_the_full_reader_has_it(locale):
    quick, full = converter("money", locale=locale), money_amounts(Settings(locale)).read
    for numeral, form in product(
        NUMERALS, ("£#", "$#", "€ #", "# €", "#\xa0$", "#€", "€#€", "$#€", "#", "USD#", "# EUR", "$# USD")
    ):
        text = form.replace("#", numeral)
        assert outcome(quick, text) == outcome(full, text), text


def test_simple_values_do_not_load_the_full_reader():
    script = """
import sys
from siftwell.values import parse_value
for locale in (None, "en-US", "lt"):
    for type, text in [("text", "a"), ("integer", "22"), ("number", "4.5"), ("money", "£51.77")]:
        parse_value(type, text, locale=locale, words={})
    parse_value("money", "1 234,50 €", locale=locale)
heavy = ("babel", "tomllib", "siftwell.values.phrases", "siftwell.values.numerals")
print([name for name in heavy if name in sys.modules])
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert done.stdout == "[]\n"
