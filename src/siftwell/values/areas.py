"""Reads the type area, in square metres: "54,3 m²", "6 a", "538 sq ft", "Area: 54"."""

from decimal import Decimal
from functools import lru_cache, partial

from siftwell.errors import Reason
from siftwell.values import cldr
from siftwell.values.amounts import Amount, AmountReader, Grammar, holds_only, spelled_number
from siftwell.values.context import Converter
from siftwell.values.currencies import currency_before
from siftwell.values.numerals import EXACT, Usual
from siftwell.values.page_languages import Languages
from siftwell.values.phrases import DASHES, Found, first_phrase, key, last_phrase, words_in
from siftwell.values.refusals import Refusal
from siftwell.values.scales import gather
from siftwell.values.settings import Settings
from siftwell.values.surroundings import check_not_code, read_surroundings, several_numbers
from siftwell.values.units import UNITS, name_of_id

_SQUARE_FOOT = UNITS["ft2"].size
_OF_PROPERTY = ("m2", "km2", "ha", "ft2", "yd2", "acre")


@lru_cache(maxsize=64)
def _cldr_sizes(locale: str) -> dict[str, Decimal]:
    """The locale's names for the units that land and flats are measured in, each with its size in m²."""
    units = ((name, name_of_id(one)) for name, ids in cldr.unit_names(locale).items() for one in sorted(ids))
    return {name: UNITS[unit].size for name, unit in units if unit in _OF_PROPERTY}


def _area_size(phrase: str, langs: Languages) -> Decimal | None:
    """The size in m² of the unit that a phrase names, by the language files."""
    wanted = key(phrase)
    # One letter is a unit only in its own language: "6 a" is 600 m² in Lithuanian.
    size: Decimal | None = langs.own["area"].get(wanted) if langs.own else None
    if size is None and (len(wanted) > 1 or not wanted.isascii()):
        size = langs.find("area", phrase)
    return size


def _area_unit(gap: str, langs: Languages) -> Found[Decimal] | None:
    """The unit of area at the start of the text after a number. CLDR's name wins if it is longer."""
    gap = gap.lstrip("*")  # a footnote mark
    found = first_phrase(gap, partial(_area_size, langs=langs))
    if langs.locale and words_in(found.rest if found else gap):
        units = _cldr_sizes(langs.locale)
        local = first_phrase(gap, lambda phrase: units.get(key(phrase)))
        if local and (not found or len(local.written) > len(found.written)):
            return local
    return found


def _locate_area(gaps: tuple[str, ...], langs: Languages) -> tuple[Amount, ...]:
    figures = gather(gaps, langs, partial(_area_size, langs=langs), money=False)
    units = [_area_unit(gap, langs) for gap in figures.gaps[1:]]
    index = _pick_area(units, figures.gaps, langs)
    before, after = figures.gaps[index], figures.gaps[index + 1]
    if currency_before(before, langs, by_name=False):
        raise Refusal("is a price, not an area")
    if unit := units[index]:
        size, after = unit.value, unit.rest
    elif after.strip(" .,*)"):
        raise Refusal("has no unit of area")
    else:
        # The unit may stand in the label: "Plotas, a: 6".
        label = last_phrase(before.rstrip(" :)]"), partial(_area_size, langs=langs))
        size = label.value if label else Decimal(1)
        before = label.rest if label else before
        is_label = langs.finder("area_labels", "starts", "at_least", "at_most")
        if not label and not holds_only(before, is_label):
            raise Refusal("has no unit of area, nor a label that says it is one")
    check_not_code(before)
    around = read_surroundings(before, after, langs, money=False, last=index + 1 == len(units))
    terms = figures.terms[index]
    # Nobody measures to a thousandth of a square foot.
    usual = Usual.THOUSANDS if size == _SQUARE_FOOT and terms[0].factor == 1 else Usual.UNKNOWN
    if size != 1:
        terms = tuple(term._replace(factor=EXACT.multiply(term.factor, size), below=None) for term in terms)
    return (Amount(terms, around.negative, usual, around.end),)


def _pick_area(units: list[Found[Decimal] | None], gaps: list[str], langs: Languages) -> int:
    """Which of the numbers is the area. The others must plainly be something else."""
    if len(units) == 1:
        return 0
    measured = [(index, unit) for index, unit in enumerate(units) if unit]
    if len(measured) == 2 == len(units):
        (_, first), (_, second) = measured
        # "50 m² (538 sq ft)" says the same thing twice.
        if first.rest.strip() == "(" and (first.value == _SQUARE_FOOT) != (second.value == _SQUARE_FOOT):
            return 0
    if len(measured) != 1:
        raise several_numbers()
    is_other_thing = langs.finder("rooms", "floor")
    for index, gap in enumerate(gaps[1:]):
        if not units[index] and not first_phrase(gap.lstrip(DASHES), is_other_thing):
            raise several_numbers()
    return measured[0][0]


def _spell_area(text: str, langs: Languages) -> tuple[Decimal, Amount]:
    if not (unit := last_phrase(text, partial(_area_size, langs=langs))):
        raise Refusal("is not an area")
    return EXACT.multiply(spelled_number(unit.rest, langs, "an area"), unit.value), Amount()


def _not_negative(area: Decimal, amount: Amount) -> Decimal:
    if area < 0:
        raise Refusal("is a negative area", Reason.OUT_OF_RANGE)
    return area


def area_amounts(settings: Settings) -> AmountReader:
    return AmountReader(Grammar(_locate_area, _spell_area, _not_negative), settings)


def area_reader(settings: Settings) -> Converter:
    return area_amounts(settings).converter()
