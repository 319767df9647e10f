"""The units of measure with their exact sizes, and the look-up of a unit by its name in any language."""

from collections.abc import Iterator
from decimal import Decimal
from typing import NamedTuple

from siftwell.errors import UsageError
from siftwell.values import cldr
from siftwell.values.page_languages import Languages
from siftwell.values.phrases import Found, first_phrase, is_unspaced, key
from siftwell.values.refusals import ambiguous

# A dimension, then each unit's name, size, CLDR id and other symbols. Each dimension's base is chosen so that
# sizes are exact decimals: km/h for speed, and degrees Rankine for temperature. Months have no fixed size.
_TABLE = """
mass: mg 0.001 milligram; ug 0.000001 microgram µg μg mcg; g 1 gram; kg 1000 kilogram; t 1000000 tonne;
  oz 28.349523125 ounce; lb 453.59237 pound lbs; st 6350.29318 stone; ct 0.2 carat; ozt 31.1034768 ounce-troy
length: nm 0.000000001 nanometer; um 0.000001 micrometer µm μm; mm 0.001 millimeter; cm 0.01 centimeter;
  dm 0.1 decimeter; m 1 meter; km 1000 kilometer; tkm 1000000 -; in 0.0254 inch " ″ ” ''; ft 0.3048 foot ' ′;
  yd 0.9144 yard; mi 1609.344 mile; nmi 1852 nautical-mile
area: mm2 0.000001 - mm²; cm2 0.0001 square-centimeter cm²; m2 1 square-meter m²; ha 10000 hectare;
  km2 1000000 square-kilometer km²; in2 0.00064516 square-inch in²; ft2 0.09290304 square-foot ft²;
  yd2 0.83612736 square-yard yd²; acre 4046.8564224 acre; mi2 2589988.110336 square-mile mi²; are 100 -
volume: ml 0.001 milliliter mL; cl 0.01 centiliter; dl 0.1 deciliter; l 1 liter L ℓ; hl 100 hectoliter;
  cm3 0.001 cubic-centimeter cm³ cc ccm; m3 1000 cubic-meter m³; ft3 28.316846592 cubic-foot ft³;
  in3 0.016387064 cubic-inch in³; gal 3.785411784 gallon; qt 0.946352946 quart; pt 0.473176473 pint;
  floz 0.0295735295625 fluid-ounce; galimp 4.54609 gallon-imperial; qtimp 1.1365225 quart-imperial;
  ptimp 0.56826125 pint-imperial; flozimp 0.0284130625 fluid-ounce-imperial
duration: ms 0.001 millisecond; second 1 second s; minute 60 minute min; hour 3600 hour h; day 86400 day d;
  week 604800 week; month 0 month; year 0 year
speed: km/h 1 kilometer-per-hour kph kmh kmph; m/s 3.6 meter-per-second; mph 1.609344 mile-per-hour;
  kn 1.852 knot
power: mW 0.001 milliwatt; W 1 watt; kW 1000 kilowatt; MW 1000000 megawatt; GW 1000000000 gigawatt;
  hp 745.69987158227022 horsepower bhp; PS 735.49875 - CV ch KM AG pk hk л.с.
energy: J 1 joule; kJ 1000 kilojoule; MJ 1000000 -; Wh 3600 -; kWh 3600000 kilowatt-hour; MWh 3600000000 -;
  kcal 4184 kilocalorie; therm 105480400 therm-us
digital: bit 0.125 bit; B 1 byte; kB 1000 kilobyte KB kb Ko; MB 1000000 megabyte mb Mo;
  GB 1000000000 gigabyte gb Go; TB 1000000000000 terabyte tb To; KiB 1024 -; MiB 1048576 -;
  GiB 1073741824 -; TiB 1099511627776 -; kbit 125 kilobit; Mbit 125000 megabit;
  Gbit 125000000 gigabit
frequency: Hz 1 hertz; kHz 1000 kilohertz; MHz 1000000 megahertz; GHz 1000000000 gigahertz
pressure: Pa 1 pascal; hPa 100 hectopascal; kPa 1000 kilopascal; MPa 1000000 megapascal; mbar 100 millibar;
  bar 100000 bar; atm 101325 atmosphere; psi 6894.757293168361 pound-force-per-square-inch
voltage: mV 0.001 -; V 1 volt; kV 1000 -
current: mA 0.001 milliampere; A 1 ampere
charge: mAh 1 -; Ah 1000 -
torque: Nm 1 newton-meter N·m; lbft 1.3558179483314004 pound-force-foot
temperature: K 1.8 kelvin; °C 1.8 celsius ℃ ºC C; °F 1 fahrenheit ℉ ºF F
"""
_ZEROS = {"°C": Decimal("491.67"), "°F": Decimal("459.67")}
# Symbols that are other words in another letter case. KM is Polish horsepower, but more often shouted.
_CASE_MATTERS = frozenset(["KM", "To", "Go", "Mo", "Ko", "K", "C", "F", "B", "A", "AG", "ch"])
# These have one size in the United States and another in Britain.
_TWO_SIZES = ("gal", "qt", "pt", "floz")


class Unit(NamedTuple):
    name: str
    dimension: str
    size: Decimal
    zero: Decimal = Decimal(0)  # where its scale starts, in the dimension's base


UNITS: dict[str, Unit] = {}
_SYMBOLS: dict[str, str] = {}
_BY_ID: dict[str, str] = {}
_ANY_CASE: dict[str, set[str]] = {}
for _line in _TABLE.replace("\n  ", " ").strip().split("\n"):
    _dimension, _, _entries = _line.partition(": ")
    for _name, _size, _id, *_others in map(str.split, _entries.split("; ")):
        UNITS[_name] = Unit(_name, _dimension, Decimal(_size), _ZEROS.get(_name, Decimal(0)))
        _BY_ID[_id] = _name
        for _symbol in (_name, *_others):
            _SYMBOLS[_symbol] = _name
            if _symbol not in _CASE_MATTERS:
                _ANY_CASE.setdefault(key(_symbol), set()).add(_name)
_AREAS = {unit.size: name for name, unit in UNITS.items() if unit.dimension == "area"}


def name_of_id(cldr_id: str) -> str | None:
    """The name in UNITS of the unit that CLDR knows by an id such as "mass-kilogram"."""
    return _BY_ID.get(cldr_id.partition("-")[2])


def _candidates(phrase: str, langs: Languages, symbols_first: bool) -> Iterator[set[str | None]]:
    """What a phrase may name, from the surest source to the least."""
    wanted, symbol = key(phrase), {_SYMBOLS.get(phrase)}
    if symbols_first:
        yield symbol
    for words in langs.near:
        yield {words["measures"].get(wanted), _AREAS.get(words["area"].get(wanted, 0))}
        locale = langs.locale if words is langs.own else "en"
        # English has "m" for minutes and months, and CLDR's narrow forms make any letter a unit.
        if locale and (len(wanted) > 1 or words is not langs.english):
            yield set(map(name_of_id, cldr.unit_names(locale).get(wanted, ())))
    yield symbol
    yield set(_ANY_CASE.get(wanted, ()))
    if not langs.is_certain and (len(wanted) > 1 or is_unspaced(wanted)):
        yield {words["measures"].get(wanted) for words in langs.every}
        yield {_AREAS.get(words["area"].get(wanted, 0)) for words in langs.every}


def unit_named(phrase: str, langs: Languages, dimension: str | None = None) -> str | None:
    """The unit that a phrase names, or a thing that prices are for, such as "night".

    Where the phrase may name several units, one of the given `dimension` is preferred.
    """
    other = None
    # "5 m" is five years in Lithuanian, so for time the language's own words come before the symbols.
    for names in _candidates(phrase, langs, symbols_first=dimension != "duration"):
        found = sorted(name for name in names if name)
        fitting = [
            name for name in found if not dimension or (name in UNITS and UNITS[name].dimension == dimension)
        ]
        if len(fitting) > 1 and dimension:
            raise ambiguous(f'has "{phrase}", which may be {" or ".join(fitting)}; narrow it with regex')
        if fitting:
            return fitting[0] if len(fitting) == 1 else key(phrase)
        other = other or next(iter(found), None)
    return other


def unit_at(text: str, langs: Languages, dimension: str | None = None) -> Found[str] | None:
    """The unit at the start of a text."""
    text = text.lstrip("*")  # a footnote mark
    for mark in ("''", "'"):  # which no phrase starts with
        if text.lstrip().startswith(mark):
            return Found(_SYMBOLS[mark], mark, text.lstrip()[len(mark) :])
    return first_phrase(text, lambda phrase: unit_named(phrase, langs, dimension))


def local_unit(name: str, langs: Languages) -> Unit:
    """The unit as the locale means it: a British pint is the larger."""
    if name not in _TWO_SIZES:
        return UNITS[name]
    territory = cldr.likely_territory(langs.stated_locale) if langs.stated_locale else None
    if territory not in ("US", "GB", "IE"):
        raise ambiguous(f'has "{name}", which differs between countries; set locale = "en-US" or "en-GB"')
    return UNITS[name if territory == "US" else f"{name}imp"]


def wanted_unit(written: object, langs: Languages, dimension: str | None = None) -> Unit:
    """The unit that a recipe asks for."""
    text = written.strip() if isinstance(written, str) else ""
    name = unit_named(text, langs, dimension) if text else None
    if name not in UNITS or not UNITS[name].size:
        raise UsageError(
            f'unknown unit "{written}"; give a symbol such as "kg", "km", "l", "m2", "kWh" or "GB"'
        )
    is_british = name in _TWO_SIZES and langs.locale in ("en_GB", "en_IE")
    return UNITS[f"{name}imp" if is_british else name]
