"""Turns text into typed values. What cannot be read for certain is refused, never guessed.

converters.py lists the types and names the module that reads each. The numeric types share amounts.py, and
the date types share dates.py. The words of each language are data files in languages/, which words.py loads.
"""

from siftwell.values.context import Context, Converter
from siftwell.values.converters import KINDS, converter, home_currency, parse_value, says_no_price, takes
from siftwell.values.folding import fold
from siftwell.values.locales import find_zone
from siftwell.values.machine import MachineText
from siftwell.values.money import Money, Rate
from siftwell.values.ranges import Range

__all__ = [
    "KINDS",
    "Context",
    "Converter",
    "MachineText",
    "Money",
    "Range",
    "Rate",
    "converter",
    "find_zone",
    "fold",
    "home_currency",
    "parse_value",
    "says_no_price",
    "takes",
]
