"""Reads the types floor and rooms: "3/9", "ground floor", "II aukštas", "2-комн.", "studio".

A text is cut into known words, as in keywords.py, and the sequence of their roles decides its value: "3 of 9"
is "number of number". An unknown word refuses the text, as in "2 bathrooms", unless headlines.py can pick the
number and its noun out of it.
"""

import re
from decimal import Decimal
from functools import partial

from siftwell.errors import Reason
from siftwell.values.headlines import counted_part, part_compound
from siftwell.values.keywords import FILLER, Lookup, Word, cut_words, in_sections, not_known, word_reader
from siftwell.values.numerals import ROMAN, split_numerals
from siftwell.values.page_languages import Languages
from siftwell.values.phrases import ANY_DASH, TOKEN, key, words_in
from siftwell.values.refusals import Refusal, ambiguous
from siftwell.values.spelled import spelled_out
from siftwell.values.words import Words

_ENDING = re.compile(rf"([0-9]|\b[IVX]+)([{ANY_DASH}]?)((?![IVX])[^\W\d]+|\.?[º°ª])")
FLOORS = range(-20, 201)
MOST_ROOMS = 1000


def _number_word(phrase: str, words: Words, ordinal: bool) -> Word | None:
    """The number of a word that the language's file lists. With `ordinal`, "third" and "III" count too."""
    wanted = key(phrase)
    if not wanted.isalpha():
        return None
    if wanted in words["cardinals"]:
        return Word("number", words["cardinals"][wanted])
    if ordinal and " " not in phrase:  # "antras iš" is not "antrasis"
        for cut in range(len(wanted), 2, -1):
            if wanted[:cut] in words["ordinals"] and wanted[cut:] in ("", *words["ordinal_endings"]):
                return Word("number", words["ordinals"][wanted[:cut]])
        if wanted in ROMAN and phrase.rstrip(".").isalpha() and phrase != "x":
            return Word("number", ROMAN[wanted])
    return None


def _spelled_word(phrase: str, words: Words, ordinal: bool) -> Word | None:
    """The number of a word as CLDR spells it."""
    for kind in ("cardinal", "ordinal")[: 1 + ordinal]:
        if (number := spelled_out(words.language, kind).get(key(phrase))) is not None:
            return Word("number", number)
    return None


def _cut_counted(text: str, known: Lookup, words: Words, langs: Languages, ordinal: bool) -> list[Word]:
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
        found = cut_words(text, listed, what)
    except Refusal:
        # Spelling out a hundred numbers takes a moment, so it waits until the listed words fall short.
        if words is not langs.own and words is not langs.english:
            raise
        found = cut_words(text, lambda phrase: listed(phrase) or _spelled_word(phrase, words, ordinal), what)
    # In "apt 3" and "2 flats" nothing says that the digits count floors or rooms.
    if FILLER in found and not has_ending and {word.role for word in found} == {"digits", ","}:
        raise not_known(what)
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
    return key(word) not in ROMAN and _number_word(word, words, True) != _number_word(word, words, False)


def _names_two_floors(text: str, known: Lookup, words: Words) -> bool:
    """Whether a slash parts two floors, where it usually parts a floor from the building's height."""
    first, _, second = text.partition("/")
    starts = [key(next(iter(words_in(part)), "")) for part in (first, second)]
    if starts[0] in ROMAN and ROMAN.get(starts[1]) == ROMAN[starts[0]] + 1:
        return True
    has_noun = any(key(word) in words["floor"] for word in words_in(second))
    return (has_noun and starts[0] in words["ground"]) or _starts_with_ordinal(second, known, words)


def _floor(text: str, words: Words, langs: Languages) -> int:
    sections = ("ground", "basement", "floor", "storeys", "of", "minus", "fillers", "ranges", "or")
    known = in_sections(words, *sections)
    text = re.sub(rf"(?<=[^\W\d])\s+[{ANY_DASH}]\s+(?=[0-9])", " ", text)  # "Floor - 3"
    found = _cut_counted(text, known, words, langs, ordinal=True)
    counts_storeys = any(word.role == "storeys" for word in found)
    found = [word for word in found if word.role not in ("floor", "storeys")]
    found = [Word("number", 0) if word.role == "ground" else word for word in found]
    if len(found) > 1 and found[-1].role in ("-", "/") and text[-1].isalpha():
        found.pop()  # "3rd-floor flat", "3/9/lifts"
    numbers = [word.value for word in found if word.role == "number"]
    if counts_storeys and len(numbers) == 1:
        raise ambiguous("says how many floors there are, not which one")
    if _roles(found) == "- number" and re.search(rf"[^\W\d][{ANY_DASH}][0-9]", text):
        raise ambiguous("has a dash that may or may not be a minus; narrow it with regex")
    if "/" in text and _names_two_floors(text, known, words):
        raise ambiguous("names several floors; pick one with regex")  # "1st/2nd", unlike "1/2"
    match _roles(found):
        case "number" | "+ number":
            floor = numbers[0]
        case "- number" | "minus number" | "number basement" | "basement number" | "basement - number":
            floor = -numbers[0]
        case "number / number" | "number of number" | "- number / number" | "- number of number":
            floor = -numbers[0] if found[0].role == "-" else numbers[0]
            if floor > numbers[1]:
                raise ambiguous("puts the floor above the top of its building")
        case _ if len(numbers) > 1:
            raise ambiguous("is a range or names several floors; pick one with regex")
        case _:
            raise not_known("a floor")
    if floor != int(floor):
        raise Refusal("is not a whole floor")
    if int(floor) not in FLOORS:
        raise Refusal(f"is not a floor from {FLOORS[0]} to {FLOORS[-1]}", Reason.OUT_OF_RANGE)
    return int(floor)


def _rooms(text: str, words: Words, langs: Languages) -> Decimal:
    known = in_sections(words, "studio", "rooms", "fillers", "ranges", "or")
    if "/" not in text or re.search("[0-9] 1/2", text):
        text = "".join(split_numerals(text))
    text = TOKEN.sub(partial(part_compound, words=words), text)
    found = _cut_counted(text, known, words, langs, ordinal=False)
    if _roles(found[:2]) == "- number":
        raise Refusal("is a negative number of rooms", Reason.OUT_OF_RANGE)
    # A dash next to the noun only joins words: "2-комн.", "3-Zimmer-Wohnung".
    roles = re.sub("(?:- )?rooms(?: -)?", "", _roles(found).replace("- studio", "studio")).split()
    numbers = [Decimal(word.value) for word in found if word.role == "number"]
    if roles == ["studio"] or (sorted(roles) == ["number", "studio"] and numbers == [1]):
        return Decimal(1)
    if len(numbers) > 1 or "+" in roles:
        raise ambiguous("is a range or holds several numbers; pick one with regex")
    if roles != ["number"]:
        raise not_known("a number of rooms")
    if numbers[0] > MOST_ROOMS:
        raise Refusal(f"is more than {MOST_ROOMS:,} rooms", Reason.OUT_OF_RANGE)
    if numbers[0] * 2 % 1:
        raise Refusal("is not a number of whole or half rooms")
    return numbers[0]


floor_reader = partial(word_reader, _floor, pick_part=partial(counted_part, "floor"))
rooms_reader = partial(word_reader, _rooms, pick_part=partial(counted_part, "rooms"))
