"""Matching a table's header, or a value's label, to the name that a recipe gives it."""

import unicodedata
from functools import lru_cache
from typing import NamedTuple

from siftwell.base.patterns import lazy_regex
from siftwell.document import Element, value_text
from siftwell.document.text import OTHER_UNIT
from siftwell.recipe.field import Field
from siftwell.values import fold

LONGEST_CAPTION = 200

# Only known units may trail a name. Anything else, as in "Price (old)", names a different thing.
_CURRENCY = (
    "[$¢-¥₠-₿]|[a-z]{1,2}\\$|eur|euro|euros|eurai|eurais|eiro|usd|gbp|pln|zl|rub|руб|р|chf|czk|kc|sek|nok|dkk|kr"
    "|uah|грн|jpy|cny|inr|cad|aud|nzd|brl|huf|ft|ron|lei|bgn|try|mxn|zar|ltl|lt|lvl|ls"
)
_SCALE = (
    "tukst|tys|тыс|tsd|k|mln|млн|mio|mn|m|mlrd|млрд|mrd|mld|bn"
    "|thousands?|millions?|billions?|milliers|'?000s?"
)
_AREA = (
    "(?:[kc]?m|к?м|ft|mi|yd) ?[2²]|kv ?m?|кв ?м?|m ?kw|qm|sq ?(?:ft|feet|k?m|mi|yd)"
    "|ha|га|a|ar|arai|acres?|сот(?:ок)?"
)
_MEASURE = (
    "%|°[cf]?|[kcm]?m[3³]?|к?м|mi|miles|ft|in|[km]?g|кг|t|lbs?|oz|m?l|cc|[km]?wh?|hp|ag|ps|[kmgt]b|[kmg]?hz"
    "|mph|k?m/[hs]|l/100 ?km|/ ?km[2²]|m?s|sec|min|h|hrs?|hours|days|months|years|yrs|pcs|vnt|gab|szt|stk|шт"
)
_MONEY = f"(?:(?:{_SCALE}) ?)?(?:{_CURRENCY})(?: ?(?:{_SCALE}))?"
_UNIT = lazy_regex(f"(?:in |en |w |в )?(?P<unit>(?P<amount>{_MONEY}|{_AREA}|{_SCALE})|{_MEASURE})")
_BARE_NUMBER = lazy_regex(r"[-+−]?\d[\d\s.,'’]*")
# After one or two letters a raised digit is a power: m², ft³, R².
_FOOTNOTE = lazy_regex(r"(?:(?<=[^\W\d]{3})|(?<=[.)\]€$£%]))[⁰¹²³⁴-⁹]+")
_CLOSING_BRACKETS = lazy_regex(r"[(\[]([^\d()\[\]]{1,20})[)\]] ?:?$")
_UNIT_START = lazy_regex(r"[,(\[ ]+|(?=[$¢-¥₠-₿%])")
_SAME_UNIT = {
    "eur": "€",
    "euro": "€",
    "usd": "$",
    "gbp": "£",
    "kvm": "m2",
    "квм": "m2",
    "м2": "m2",
    "sqm": "m2",
}
# Spacing, the punctuation between words, footnote stars and sorting arrows.
_DECORATION = lazy_regex(r"[\s.,:;()\[\]_/|>*†‡?'\"\-‐-―↑-↕⇅▲-▿⬆⬇\ue000-\uf8ff]+")


class Caption(NamedTuple):
    whole: str  # what it is compared by
    name: str  # the same, less its unit
    unit: str | None
    amount_unit: str | None  # the unit as written, or else whatever stands in closing brackets


@lru_cache(maxsize=8192)
def caption(text: str) -> Caption:
    text = " ".join(_FOOTNOTE.sub("", text).split())
    whole = _key(text)
    trimmed = text.rstrip(" :*)]↑↓↕▲▼")
    for start in _UNIT_START.finditer(trimmed, 1) if len(text) <= LONGEST_CAPTION else ():
        written = trimmed[start.end() :]
        found = _UNIT.fullmatch(fold(written.replace(".", " ")))
        # After a bare space one letter is rather part of the name, as in "Block A".
        is_letter = start[0] == " " and len(written) == 1 and written.isupper()
        if found and not is_letter and (name := _key(trimmed[: start.start()])):
            unit = _key(found["unit"])
            has_preposition = found.start("unit") > 0
            amount_unit = written.partition(" ")[2] if has_preposition else written
            return Caption(
                whole, name, _SAME_UNIT.get(unit, unit), ("" if found["amount"] else OTHER_UNIT) + amount_unit
            )
    aside = _CLOSING_BRACKETS.search(text)
    return Caption(whole, whole, None, OTHER_UNIT + aside[1] if aside else None)


@lru_cache(maxsize=8192)
def opening(first_characters: str) -> str:
    """The first two letters of a caption, folded. Captions that differ in those need no comparing."""
    return _DECORATION.sub("", fold(unicodedata.normalize("NFKC", first_characters)))[:2]


def is_unit(text: str) -> bool:
    return bool(_UNIT.fullmatch(fold(text[:LONGEST_CAPTION].strip("()[]").replace(".", " "))))


def same_but_for_unit(one: Caption, other: Caption) -> bool:
    """Whether the names agree and the units do not conflict."""
    return one.name == other.name and (one.unit == other.unit or None in (one.unit, other.unit))


def takes_unit(field: Field) -> bool:
    """Whether the field reads whole amounts, which a unit in their caption would complete."""
    is_measured = field.type in ("money", "area", "quantity", "duration")
    return is_measured and not (field.regex or field.pattern or field.attr or field.json)


def with_unit(value: Element, unit: str | None) -> Element | str:
    """Add a header's unit to a bare number: 145 under "Price, thousand €" is "145 thousand €"."""
    if unit and _BARE_NUMBER.fullmatch(text := value_text(value)):
        return f"{text} {unit}"
    return value


def _key(text: str) -> str:
    folded = fold(unicodedata.normalize("NFKC", text))
    return _DECORATION.sub("", folded) or folded
