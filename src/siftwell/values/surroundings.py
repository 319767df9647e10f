"""Reads the text on either side of a number for a sign, a limit, or a word that puts the number in doubt.

Words are walked outwards from the number. One that changes a number counts if it is next to it, or if it is
in the same clause and long enough to be no other word. Labels that prices have are seen through. So
"Maximum price: $500" and "$500 per month or less" are limits, and "Max. Leistung: 150 kW" is not.

Any other word is passed over, but only in a language whose number-changing words we hold. Where nothing says
what the language is, an unknown word may be a label or a noun, but may not stand where "up to" would.
"""

import re
from collections.abc import Iterator
from difflib import get_close_matches
from functools import cache
from typing import NamedTuple

from siftwell.values.lexicon import ADJOINS, BREAK, FOLLOWS, JOINTS, Phrase, phrases_in, roles_of_stem
from siftwell.values.page_languages import Languages
from siftwell.values.phrases import ANY_DASH, is_unspaced, key, words_in
from siftwell.values.ranges import End
from siftwell.values.refusals import Refusal, ambiguous
from siftwell.values.spelled import spelled_out
from siftwell.values.units import unit_named
from siftwell.values.words import cldr_words

_REACH = 200  # characters on either side
_SEEN_THROUGH = frozenset(["price", "taxes", "links", "area_labels", "money", "currencies", "units", "area"])
_SEEN_THROUGH |= {"per", "measures", "rates"}
_NO_NUMBER = _SEEN_THROUGH | JOINTS | {"harmless"}  # these roles win where a word is also a number word
_UNITS, _LIMITS = frozenset(["units", "measures"]), frozenset(["at_least", "bounds"])
_CHANGING = frozenset(["at_least", "at_most", "savings", "instalments"])
_MAY_SCALE_AFTER = re.compile(r"\s?(?:%|[A-Z](?![\w.'-])|[kmb]$|(?:mm|mia?|bin?)\b)|(?:[кКМw]|'?s)(?![\w/])")
_MAY_SCALE_BEFORE = re.compile(r"\b[kKTMB]$")
_SIGN = re.compile(rf"[{ANY_DASH}]\s*$")
_OPEN_END = re.compile(rf"%?\+(?![^\W\d])|\s?\+\s*$|\s*[{ANY_DASH}~〜…]+\s*$|\s*\.\.\.?\s*$")
_COMPASS = re.compile(r"\s?[°º]\s?(?:[SWOZЮЗ]\b|south|west|süd|sud|sur|o[uv]?est|юж|зап)", re.I)
# Small letters that none of the languages in languages/ has.
_LETTER_OF_OTHER_LANGUAGE = re.compile(
    "[þðħђјљњћџѓѕќў\u0180-\u019f\u01b1-\u0217\u021c-\u02af\u0492-\u058f\u0700-\u08ff\u0980-\u0dff"
    "\u0e80-\u1dff\u2c00-\u2dff\ua000-\uabff\U00010000-\U0001ffff]"
)
# Capitals that may be a scale with something attached, as in "8 LPA", lakhs per annum.
_MAY_HOLD_SCALE = re.compile("[KMBTLC][A-Z]{0,2}")


class Surroundings(NamedTuple):
    """What the words around a number say of it."""

    negative: bool = False
    end: End | None = None
    follows_name: bool = False  # an unknown word stands right before the number


class _Placed(NamedTuple):
    """A phrase, and how far it stands from the number."""

    phrase: Phrase
    distance: int  # in words that are not seen through
    in_clause: bool
    past_particle: bool  # all that is between is one short word, as in "até aos 300 €"

    @property
    def reaches(self) -> bool:
        """Whether the phrase is near enough to the number to be about it."""
        word = key(self.phrase.written)
        if is_unspaced(word):  # a single Chinese character may be part of a longer, unrelated word
            return not self.distance or (self.in_clause and (len(word) > 1 or self.distance < 2))
        is_near = (
            len(word) > 3
            or FOLLOWS in self.phrase.roles
            or (self.past_particle and not self.phrase.is_foreign)
        )
        return not self.distance or (self.in_clause and is_near)


def _outwards(phrases: list[Phrase]) -> Iterator[_Placed]:
    """Measure each phrase's distance from the number. The nearest phrase must come first."""
    between: list[str] = []
    in_clause = True
    for phrase in phrases:
        if phrase.roles is BREAK:
            in_clause = False
        else:
            past_particle = len(between) == 1 and len(between[0]) < 5 and between[0].islower()
            yield _Placed(phrase, len(between), in_clause, past_particle)
            between += [] if phrase.roles & _SEEN_THROUGH else [phrase.written]


def read_surroundings(
    before: str, after: str, langs: Languages, *, money: bool, last: bool = True, scaled: bool = False
) -> Surroundings:
    """The sign and the limit that the text around a number gives it. Raises Refusal for anything unclear.

    `last` is false where another number follows, to which some of `after` may belong. `scaled` is true after
    a scale word, where the number may go on in words: "2 million five".
    """
    before, after = before[-_REACH:], after[:_REACH]
    negative, end = _marks_before(before, after, langs)
    if last and _OPEN_END.match(after):
        end = End.LOW
    if _COMPASS.match(after) or (after.lstrip()[:1] == "°" and words_in(before)[-1:] in (["S"], ["W"])):
        raise ambiguous("has a compass point that may stand for a minus; narrow it with regex")
    leading, trailing = _phrases(before, langs, after=False), _phrases(after, langs, after=True)
    is_share = after.lstrip()[:1] == "%"
    for placed in _outwards(leading[::-1]):
        roles = placed.phrase.roles
        # In Spanish "+500 vendidos" is "over 500 sold", but "+2%" is a rise.
        if placed.phrase.written == "+" and (placed.phrase.is_foreign or is_share or not (trailing or money)):
            continue
        if ADJOINS in roles and (
            placed.distance or not placed.in_clause or (placed.phrase.is_foreign and langs.own)
        ):
            continue
        _check_word(placed, langs, money, is_share)
        if placed.reaches and (limit := _end_of(placed.phrase)):
            end = end if end and limit is End.START else limit
        elif "minus" in roles and not placed.distance:
            if negative or (placed.phrase.is_foreign and len(key(placed.phrase.written)) < 4):
                raise _changed_by(placed.phrase)
            negative = True
    for placed in _outwards(trailing):
        phrase = placed.phrase
        # "$5 until Friday" is no limit, but "$5 max" and "$5 at most" are.
        ends = last and not after[phrase.start + len(phrase.written) :].strip(" .…)")
        if not money and not placed.distance and phrase.roles & _UNITS and phrase.roles & _LIMITS:
            continue  # "5 min" is no minimum
        if FOLLOWS in phrase.roles or ends or " " in phrase.written:
            if "minus" in phrase.roles and ends and not placed.distance:
                raise _changed_by(phrase)
            limit = _end_of(phrase) if placed.reaches and (placed.in_clause or ends) else None
            if limit and (limit is not End.START or (FOLLOWS in phrase.roles and not end)):
                end = limit
        elif phrase.written[0].isalpha() and "signs" in phrase.roles:
            continue
        if last or placed.in_clause:
            _check_word(placed, langs, money and (last or FOLLOWS in phrase.roles), is_share or not last)
    _check_second_number(before, leading[::-1], langs, before=True, is_joined=False)
    _check_second_number(after, trailing, langs, before=False, is_joined=scaled)
    if not langs.own:
        _check_any_language(leading, trailing, money)
    if trailing and not trailing[0].roles:
        _check_not_scale(trailing[0].written, langs, money)
    return Surroundings(negative, end, bool(leading) and not leading[-1].roles)


def _phrases(gap: str, langs: Languages, after: bool) -> list[Phrase]:
    return phrases_in(gap, langs, after=after) if gap.strip(" .,:%*()") else []


def _marks_before(before: str, after: str, langs: Languages) -> tuple[bool, End | None]:
    """Whether the text before an amount ends with a minus, and which limit a sign such as "<" gives."""
    negative = False
    if sign := _SIGN.search(before):
        lead = before[: sign.start()]
        if lead[-1:].isalpha() and not is_unspaced(lead[-1]):
            raise Refusal("is a code or a name, not an amount")
        negative = (sign[0][0] == "−" or len(sign[0]) == 1) and not _SIGN.search(lead[-1:])
        if not negative and not lead.rstrip()[-1:].isalpha():  # unlike "Price - 5"
            raise ambiguous("has a dash that may or may not be a minus; narrow it with regex")
        before = lead
    before = before.rstrip()
    if before.endswith(("±", "∓", "+/", "+")) and (sign or before[-1] != "+"):
        raise ambiguous("gives a margin, not the amount; narrow it with regex")
    # In East Asia a wave dash is "to". Elsewhere it is "about".
    is_to = before.endswith("〜") or (before.endswith("~") and _is_east_asian(after, langs))
    if is_to or before.endswith(("<", "≤", "≦", "⩽", "<=")):
        return negative, End.HIGH
    return negative, End.LOW if before.endswith((">", "≥", "≧", "⩾", ">=")) else None


def _is_east_asian(text: str, langs: Languages) -> bool:
    return is_unspaced(text) or langs.near[0].language in ("ja", "ko", "zh")


def _end_of(phrase: Phrase) -> End | None:
    ends = [end for role, end in (("at_least", End.LOW), ("at_most", End.HIGH)) if role in phrase.roles]
    if len(ends) > 1 or "bounds" in phrase.roles:
        raise ambiguous(f'has "{phrase.written}", so it gives a limit or a part; narrow it with regex')
    return ends[0] if ends else End.START if "starts" in phrase.roles else None


def _check_word(placed: _Placed, langs: Languages, money: bool, is_share: bool) -> None:
    """Refuse a word that may change the number: a saving, instalment, sign, scale or unknown word."""
    phrase, roles = placed.phrase, placed.phrase.roles
    if not roles:
        if langs.lacks_words or _LETTER_OF_OTHER_LANGUAGE.search(phrase.written.lower()):
            why = "a word of a language whose limits, signs and scales are not known here"
            raise ambiguous(
                f'has "{phrase.written}", {why}; to pass it over, {how_to_allow(phrase.written, langs)}'
            )
        if placed.distance < 2 and placed.in_clause and _CHANGING & roles_of_stem(phrase.written, langs):
            raise _changed_by(phrase, f"if it does not, {how_to_allow(phrase.written, langs)}")
    elif roles & {"savings", "instalments"}:
        is_whole_word = len(key(phrase.written)) > 1 and FOLLOWS not in roles
        if (money and (is_whole_word or placed.reaches)) or not (placed.distance or is_share):
            what = "a saving" if "savings" in roles else "an instalment"
            raise ambiguous(
                f'has "{phrase.written}", so it may be {what}; if not, {how_to_allow(phrase.written, langs)}'
            )
    elif "signs" in roles and (not placed.distance or (placed.distance < 2 and FOLLOWS in roles)):
        raise ambiguous(f'has "{phrase.written}", which may stand for a minus; narrow it with regex')
    elif "scales" in roles and placed.reaches and not _is_other_word(phrase):
        raise _changed_by(phrase, f"if it does not, {how_to_allow(phrase.written, langs)}")


def _is_other_word(scale: Phrase) -> bool:
    """Whether a scale word that no number took is rather a unit or a letter."""
    word = key(scale.written)
    return (len(word) < 2 and word < "\u0900") or (not scale.is_foreign and "units" in scale.roles)


def _changed_by(phrase: Phrase, mend: str = "set locale, or narrow it with regex") -> Refusal:
    return ambiguous(f'has "{phrase.written}", which may change its number; {mend}')


def how_to_allow(word: str, langs: Languages) -> str:
    language = langs.near[0].language
    return f'add harmless = ["{word}"] under [words.{language}], or narrow it with regex'


def _check_second_number(
    gap: str, outwards: list[Phrase], langs: Languages, before: bool, is_joined: bool
) -> None:
    """Refuse a number in words beside the one in digits: "2 to three", "one hour 15 minutes"."""
    for phrase in outwards[:3]:
        word, roles = key(phrase.written), phrase.roles
        if "numbers" in roles and not roles & (JOINTS if phrase.is_foreign else _NO_NUMBER):
            # One character of Chinese or Korean is a part of many words, unless it stands alone.
            is_alone = word == gap.strip(" €$£-") != gap
            if is_joined or len(word) > 1 or word in "二三四五六七八九十" or is_alone:
                raise several_numbers()
            return
        spellings = (spelled_out(words.language, "cardinal") for words in langs.near)
        if is_joined and not roles and any(word in numbers for numbers in spellings):
            raise several_numbers()
        if before and len(word) > 2 and _is_counted(outwards) and unit_named(word, langs):
            raise several_numbers()
        is_joined = bool(roles & JOINTS) or phrase.written in "-–—"
        if not is_joined and not roles & _SEEN_THROUGH:
            return


def _is_counted(outwards: list[Phrase]) -> bool:
    """Whether a unit before the number would be the first part of a sum: "an hour and 15", "one hour 15"."""
    return "and" in outwards[0].roles or any("numbers" in phrase.roles for phrase in outwards[1:2])


def _check_any_language(leading: list[Phrase], trailing: list[Phrase], money: bool) -> None:
    """Refuse a word that changes numbers in some language. This is for text with no locale and no `lang`."""
    # A label ends with a colon, and a name has capitals.
    is_unknown_before = leading and not leading[-1].roles and leading[-1].written.islower()
    word = leading[-1].written if is_unknown_before else None
    if trailing and (short := trailing[0].written.partition(".")[0]) in cldr_words()["*", "short"]:
        is_english = short.isascii() and short.islower() and not trailing[0].is_foreign and trailing[0].roles
        is_unit_of_price = money and len(trailing) == 1 and trailing[0].roles & _UNITS
        if not is_english or is_unit_of_price:
            word = short
    if word:
        raise ambiguous(
            f'has "{word}", which in some language may change its number; '
            f'set locale, or add harmless = ["{word}"] under [words.en]'
        )


def _check_not_scale(word: str, langs: Languages, money: bool) -> None:
    """Refuse an unknown word right after a number if it may be a scale word, misspelt, inflected or cut."""
    scales = [scale for words in langs.near for scale in words["scales"] if len(scale) > 5]
    stems = (key(word)[:-ending] for ending in (1, 2, 3))
    is_inflected = any(len(stem) > 4 and stem in langs.near[0]["scales"] for stem in stems)
    is_like = is_inflected or (len(word) > 4 and get_close_matches(key(word), scales, 1, 0.82))
    is_start = len(word) > 2 and word.islower() and any(scale.startswith(key(word)) for scale in scales)
    is_letter = len(key(word)) == 1 and not is_unspaced(word) and (money or not langs.is_certain)
    is_short = money and (_MAY_HOLD_SCALE.fullmatch(word) or key(word) in _scales_of_any_language())
    if is_like or is_start or is_letter or is_short:
        raise ambiguous(f'has "{word}", which may be a scale word; if not, {how_to_allow(word, langs)}')


@cache
def _scales_of_any_language() -> frozenset[str]:
    return frozenset(
        word for (_, section), words in cldr_words().items() if section == "scales" for word in words
    )


def several_numbers() -> Refusal:
    return ambiguous("is a range or holds several numbers; set range = true, or pick one with regex")


def check_not_scaled(before: str, after: str) -> None:
    """Refuse an amount of money beside a mark that is no known scale word, and yet may be one."""
    if mark := _MAY_SCALE_AFTER.match(after):
        raise ambiguous(f'has "{mark[0].strip()}" after its amount, which may change its size')
    if mark := _MAY_SCALE_BEFORE.search(before):
        raise ambiguous(f'has "{mark[0]}" before its currency, which may change its size')


def check_not_code(before: str) -> None:
    """Refuse digits that continue a word, as in "A12". The x of "x12" is a times sign."""
    if re.search(r"(?:[A-WYZa-wyz]|[A-Za-z][Xx]|_|#DIV/)$", before):
        raise Refusal("is a code or a name, not an amount")
