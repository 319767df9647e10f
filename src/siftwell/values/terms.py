"""The types that are read word by word: boolean, status, orientation, floor and rooms.

Every word must be known. That is what refuses "not available" and "2 bathrooms", in any language.
A floor or a number of rooms may also be picked out of a headline, by its noun.
"""

import re
from collections.abc import Callable, Hashable
from decimal import Decimal
from functools import partial
from typing import Any, NamedTuple

from siftwell.errors import Reason
from siftwell.values.context import Context, Converter, Raw
from siftwell.values.headlines import counted_part, part_compound
from siftwell.values.machine import POINT
from siftwell.values.numerals import SUPERSCRIPTS, split_numerals
from siftwell.values.phrases import ANY_DASH, DASHES, TOKEN, first_phrase, key, words_in
from siftwell.values.refusals import Refusal, as_phrase, doubt, remembering
from siftwell.values.settings import Settings
from siftwell.values.speech import Speech
from siftwell.values.spelled import spelled_out
from siftwell.values.words import Words

_LONGEST = 200
_PUNCTUATION = ".,;:!#*()[]\"'«»„“”•·|&"
_NUMERAL = re.compile(rf"[0-9]+(?:[.,{POINT}][0-9]+)?")
# "In stock (22 available)", "Skladem > 5 ks", "Only 3 left in stock"
_STOCK_COUNT = re.compile(
    r"(?<=[^\W\d]{3})[ :(]+>? ?[1-9][0-9]*\+?(?: [^\W\d]+\.?)?\)?$"
    r"|^(?:only )?[1-9][0-9]*\+? (?:left )?(?=in stock|avail)",
    re.I,
)
_NOT_YET = ("not", "soon", "netrukus", "?")
_ASIDE = re.compile(r"([^()]+)\(([^()]+)\)")
_FOOTNOTE = re.compile(f"[{SUPERSCRIPTS}]+")
_ENDING = re.compile(rf"([0-9]|\b[IVX]+)([{ANY_DASH}]?)((?![IVX])[^\W\d]+|\.?[º°ª])")
_ROMAN_UNITS = ("", "i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix")
_ROMAN = {"x" * (number // 10) + _ROMAN_UNITS[number % 10]: number for number in range(1, 40)}
FLOORS = range(-20, 201)
MOST_ROOMS = 1000


class Word(NamedTuple):
    role: str  # a section of the language file, "number", or the mark itself: "-", "/", "+"
    value: Any = None


Lookup = Callable[[str], Word | None]
_FILLER = Word(",", "a word")


def _unknown(what: str) -> Refusal:
    return Refusal(f"is not {what} that is known here; set locale, or add its words under [words]")


def _in_sections(words: Words, *sections: str) -> Lookup:
    def lookup(phrase: str) -> Word | None:
        wanted = key(phrase)
        return next((Word(one, words[one][wanted]) for one in sections if wanted in words[one]), None)

    return lookup


def _cut(text: str, lookup: Lookup, what: str) -> list[Word]:
    """The text as known words, numerals and marks. Fillers and punctuation get the role ","."""
    found: list[Word] = []
    while text := text.lstrip():
        if numeral := _NUMERAL.match(text):
            found.append(Word("digits", numeral[0]))
            text = text[numeral.end() :]
        elif phrase := first_phrase(text, lookup):
            found.append(_FILLER if phrase.value.role == "fillers" else phrase.value)
            text = phrase.rest
        elif text[0] in DASHES + "/\\+" + _PUNCTUATION:
            found.append(Word("-" if text[0] in DASHES else "," if text[0] in _PUNCTUATION else text[0]))
            text = text[1:]
        else:
            raise _unknown(what)
    return found


def _only(values: set[Any], what: str) -> Any:
    if len(values) > 1:
        raise doubt("says more than one thing; pick one with regex")
    if not values:
        raise _unknown(what)
    return values.pop()


def _boolean(text: str, words: Words, speech: Speech) -> bool:
    if (stock := _STOCK_COUNT.search(text)) and stock[0] != text:
        text = text.replace(stock[0], " ")
    found = _cut(text, _in_sections(words, "yes", "no"), "a yes or no")
    if [word.role for word in found] == ["digits"] and text in ("0", "1"):
        return text == "1"
    if any(word.role not in ("yes", "no", ",") for word in found):
        raise _unknown("a yes or no")
    return bool(_only({word.role == "yes" for word in found if word.role != ","}, "a yes or no"))


def _bears_on_status(aside: str, words: Words, speech: Speech) -> bool:
    for token in TOKEN.finditer(aside):
        rest = aside[token.start() :]
        if first_phrase(rest, speech.finder("status", "no")) or token[0].lower() in _NOT_YET:
            return True
        # A negation may be a prefix: "neparduotas".
        if any(len(status) > 3 and status in key(token[0]) for status in words["status"]):
            return True
    return False


def _status(text: str, words: Words, speech: Speech) -> int:
    known = _in_sections(words, "status", "fillers")
    for token in TOKEN.finditer(text):  # "Rezervuotas iki 06.15"
        until = first_phrase(text[token.start() :], _in_sections(words, "ranges", "at_most"))
        if until and re.search("[0-9]", until.rest) and not _bears_on_status(until.rest, words, speech):
            text = text[: token.start()]
            break
    # "Laisvas (akcija)" is available, but "Available (sold)" and "Sold (not yet)" are not settled.
    if (aside := _ASIDE.fullmatch(text)) and not _bears_on_status(aside[2], words, speech):
        text = aside[1]
    found = _cut(text, known, "a status")
    if any(word.role == "digits" for word in found):
        raise _unknown("a status")
    return int(_only({word.value for word in found if word.role == "status"}, "a status"))


def _orientation(text: str, words: Words, speech: Speech) -> tuple[str, ...]:
    found = _cut(text, _in_sections(words, "orientation", "fillers"), "an orientation")
    points = [word.value for word in found if word.role == "orientation"]
    if not points or any(word.role == "digits" for word in found):
        raise _unknown("an orientation")
    for first, dash, second in zip(found, found[1:], found[2:], strict=False):
        if dash.role == "-" and first.role == second.role == "orientation" and first.value in second.value:
            raise doubt("lies between two of the eight compass points")
    return tuple(dict.fromkeys(points))


def _number_word(phrase: str, words: Words, ordinal: bool) -> Word | None:
    wanted = key(phrase)
    if not wanted.isalpha():
        return None
    if wanted in words["cardinals"]:
        return Word("number", words["cardinals"][wanted])
    if ordinal and " " not in phrase:  # "antras iš" is not "antrasis"
        for cut in range(len(wanted), 2, -1):
            if wanted[:cut] in words["ordinals"] and wanted[cut:] in ("", *words["ordinal_endings"]):
                return Word("number", words["ordinals"][wanted[:cut]])
        if wanted in _ROMAN and phrase.rstrip(".").isalpha() and phrase != "x":
            return Word("number", _ROMAN[wanted])
    return None


def _spelled_word(phrase: str, words: Words, ordinal: bool) -> Word | None:
    for kind in ("cardinal", "ordinal")[: 1 + ordinal]:
        if (number := spelled_out(words.language, kind).get(key(phrase))) is not None:
            return Word("number", number)
    return None


def _cut_counted(text: str, known: Lookup, words: Words, speech: Speech, ordinal: bool) -> list[Word]:
    """Cut a text that holds a number, leaving out fillers. Digits and number words get the role "number"."""
    what = "a floor" if ordinal else "a number of rooms"

    def listed(phrase: str) -> Word | None:
        if ordinal and (phrase == "I" or (phrase == "i" and text[0] == "i")):  # elsewhere "i" is "and"
            return Word("number", 1)
        return known(phrase) or _number_word(phrase, words, ordinal)

    def drop_ending(match: re.Match[str]) -> str:
        number, dash, letters = match.groups()
        if key(match[0]) in words["cardinals"]:  # "VIER" is four, not VI with an ending
            return match[0]
        if key(letters) in words["ordinal_endings"] and (dash or letters[-1] in "ºª" or not known(letters)):
            return f"{number} "
        is_glued_noun = not dash and letters.islower() and key(letters) in words["floor"]  # "IIa"
        return f"{number} {letters}" if is_glued_noun else match[0]

    has_ending = re.search(rf"[0-9][{ANY_DASH}]?[^\W\d]", text)
    text = _ENDING.sub(drop_ending, text)
    try:
        found = _cut(text, listed, what)
    except Refusal:
        # Spelling out a hundred numbers takes a moment, so it waits until the listed words fall short.
        if words is not speech.own and words is not speech.english:
            raise
        found = _cut(text, lambda phrase: listed(phrase) or _spelled_word(phrase, words, ordinal), what)
    # In "apt 3" and "2 flats" nothing says that the digits count floors or rooms.
    if _FILLER in found and not has_ending and {word.role for word in found} == {"digits", ","}:
        raise _unknown(what)
    counted: list[Word] = []
    for previous, word in zip([Word(","), *found], found, strict=False):
        if word.role == "digits":
            if len(word.value) > 8 or re.search(r"\D[0-9]{3}", word.value):
                raise Refusal(f"is beyond what {what} can be", Reason.OUT_OF_RANGE)
            counted.append(Word("number", Decimal(re.sub(r"\D", ".", word.value))))
        elif (
            previous.role == word.role == "number"
            and previous.value in range(20, 100, 10)
            and word.value < 10
        ):
            counted[-1] = Word("number", previous.value + word.value)  # "dvidešimt pirmas"
        elif word.role != ",":
            counted.append(word)
    return counted


def _roles(found: list[Word]) -> str:
    return " ".join(word.role for word in found)


def _starts_with_ordinal(text: str, known: Lookup, words: Words) -> bool:
    if digits := re.match(rf"\s*[0-9]+(?:(\.\s*\w)|([{ANY_DASH}]?)([^\W\d]*))", text):
        dot, dash, ending = digits.groups()
        return bool(dot or (key(ending) in words["ordinal_endings"] and (dash or not known(ending))))
    word = next(iter(words_in(text)), "")
    return key(word) not in _ROMAN and _number_word(word, words, True) != _number_word(word, words, False)


def _names_two_floors(text: str, known: Lookup, words: Words) -> bool:
    """Whether a slash parts two floors, where it usually parts a floor from the building's height."""
    first, _, second = text.partition("/")
    starts = [key(next(iter(words_in(part)), "")) for part in (first, second)]
    if starts[0] in _ROMAN and _ROMAN.get(starts[1]) == _ROMAN[starts[0]] + 1:
        return True
    has_noun = any(key(word) in words["floor"] for word in words_in(second))
    return (has_noun and starts[0] in words["ground"]) or _starts_with_ordinal(second, known, words)


def _floor(text: str, words: Words, speech: Speech) -> int:
    sections = ("ground", "basement", "floor", "storeys", "of", "minus", "fillers", "ranges", "or")
    known = _in_sections(words, *sections)
    text = re.sub(rf"(?<=[^\W\d])\s+[{ANY_DASH}]\s+(?=[0-9])", " ", text)  # "Floor - 3"
    found = _cut_counted(text, known, words, speech, ordinal=True)
    counts_storeys = any(word.role == "storeys" for word in found)
    found = [word for word in found if word.role not in ("floor", "storeys")]
    found = [Word("number", 0) if word.role == "ground" else word for word in found]
    if len(found) > 1 and found[-1].role in ("-", "/") and text[-1].isalpha():
        found.pop()  # "3rd-floor flat", "3/9/lifts"
    numbers = [word.value for word in found if word.role == "number"]
    if counts_storeys and len(numbers) == 1:
        raise doubt("says how many floors there are, not which one")
    if _roles(found) == "- number" and re.search(rf"[^\W\d][{ANY_DASH}][0-9]", text):
        raise doubt("has a dash that may or may not be a minus; narrow it with regex")
    if "/" in text and _names_two_floors(text, known, words):
        raise doubt("names several floors; pick one with regex")  # "1st/2nd", unlike "1/2"
    match _roles(found):
        case "number" | "+ number":
            floor = numbers[0]
        case "- number" | "minus number" | "number basement" | "basement number" | "basement - number":
            floor = -numbers[0]
        case "number / number" | "number of number" | "- number / number" | "- number of number":
            floor = -numbers[0] if found[0].role == "-" else numbers[0]
            if floor > numbers[1]:
                raise doubt("puts the floor above the top of its building")
        case _ if len(numbers) > 1:
            raise doubt("is a range or names several floors; pick one with regex")
        case _:
            raise _unknown("a floor")
    if floor != int(floor):
        raise Refusal("is not a whole floor")
    if int(floor) not in FLOORS:
        raise Refusal(f"is not a floor from {FLOORS[0]} to {FLOORS[-1]}", Reason.OUT_OF_RANGE)
    return int(floor)


def _rooms(text: str, words: Words, speech: Speech) -> Decimal:
    known = _in_sections(words, "studio", "rooms", "fillers", "ranges", "or")
    if "/" not in text or re.search("[0-9] 1/2", text):
        text = "".join(split_numerals(text))
    text = TOKEN.sub(partial(part_compound, words=words), text)
    found = _cut_counted(text, known, words, speech, ordinal=False)
    if _roles(found[:2]) == "- number":
        raise Refusal("is a negative number of rooms", Reason.OUT_OF_RANGE)
    # A dash next to the noun only joins words: "2-комн.", "3-Zimmer-Wohnung".
    roles = re.sub("(?:- )?rooms(?: -)?", "", _roles(found).replace("- studio", "studio")).split()
    numbers = [Decimal(word.value) for word in found if word.role == "number"]
    if roles == ["studio"] or (sorted(roles) == ["number", "studio"] and numbers == [1]):
        return Decimal(1)
    if len(numbers) > 1 or "+" in roles:
        raise doubt("is a range or holds several numbers; pick one with regex")
    if roles != ["number"]:
        raise _unknown("a number of rooms")
    if numbers[0] > MOST_ROOMS:
        raise Refusal(f"is more than {MOST_ROOMS:,} rooms", Reason.OUT_OF_RANGE)
    if numbers[0] * 2 % 1:
        raise Refusal("is not a number of whole or half rooms")
    return numbers[0]


def _reader(
    reading: Callable[[str, Words, Speech], Hashable], settings: Settings, noun: str | None = None
) -> Converter:
    def work(raw: str, lang: str | None) -> Hashable:
        text = _FOOTNOTE.sub("", as_phrase(raw))
        if len(text) > _LONGEST:
            raise Refusal(f"is longer than {_LONGEST} characters; narrow it with regex")
        speech = settings.speech(lang)
        try:
            return speech.read(lambda words: reading(text, words, speech))
        except Refusal as refusal:
            if (
                noun is None
                or refusal.reason is not Reason.INVALID
                or not (part := counted_part(text, noun, speech))
            ):
                raise
            return speech.read(lambda words: reading(part, words, speech))

    remembered = remembering(work)

    def read(raw: Raw, context: Context) -> Any:
        value = remembered(raw if isinstance(raw, str) else as_phrase(raw), context.lang)
        if isinstance(value, Refusal):
            raise value.of(raw)
        return list(value) if isinstance(value, tuple) else value

    return read


boolean_reader = partial(_reader, _boolean)
status_reader = partial(_reader, _status)
orientation_reader = partial(_reader, _orientation)
floor_reader = partial(_reader, _floor, noun="floor")
rooms_reader = partial(_reader, _rooms, noun="rooms")
