"""Reads the types boolean, status and orientation, whose texts are made of listed words.

Every word must be known. That is what refuses "not available", in any language. floors_and_rooms.py cuts its
texts into words in the same way.
"""

import re
from collections.abc import Callable, Hashable
from functools import partial
from typing import Any, NamedTuple

from siftwell.errors import Reason
from siftwell.values.context import Context, Converter, Raw
from siftwell.values.machine import POINT
from siftwell.values.numerals import RAISED_DIGITS
from siftwell.values.page_languages import Languages
from siftwell.values.phrases import DASHES, TOKEN, first_phrase, key
from siftwell.values.refusals import Refusal, ambiguous, as_phrase, not_longer_than, remembering
from siftwell.values.settings import Settings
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


class Word(NamedTuple):
    role: str  # a section of the language file, "number", or the mark itself: "-", "/", "+"
    value: Any = None


Lookup = Callable[[str], Word | None]
FILLER = Word(",", "a word")


def not_known(what: str) -> Refusal:
    return Refusal(f"is not {what} that is known here; set locale, or add its words under [words]")


def in_sections(words: Words, *sections: str) -> Lookup:
    def lookup(phrase: str) -> Word | None:
        wanted = key(phrase)
        return next((Word(one, words[one][wanted]) for one in sections if wanted in words[one]), None)

    return lookup


def cut_words(text: str, lookup: Lookup, what: str) -> list[Word]:
    """Cut a text into known words, numerals and marks. Fillers and punctuation get the role ","."""
    found: list[Word] = []
    while text := text.lstrip():
        if numeral := _NUMERAL.match(text):
            found.append(Word("digits", numeral[0]))
            text = text[numeral.end() :]
        elif phrase := first_phrase(text, lookup):
            found.append(FILLER if phrase.value.role == "fillers" else phrase.value)
            text = phrase.rest
        elif text[0] in DASHES + "/\\+" + _PUNCTUATION:
            found.append(Word("-" if text[0] in DASHES else "," if text[0] in _PUNCTUATION else text[0]))
            text = text[1:]
        else:
            raise not_known(what)
    return found


def _only(values: set[Any], what: str) -> Any:
    if len(values) > 1:
        raise ambiguous("says more than one thing; pick one with regex")
    if not values:
        raise not_known(what)
    return values.pop()


def _boolean(text: str, words: Words, langs: Languages) -> bool:
    if (stock := _STOCK_COUNT.search(text)) and stock[0] != text:
        text = text.replace(stock[0], " ")
    found = cut_words(text, in_sections(words, "yes", "no"), "a yes or no")
    if [word.role for word in found] == ["digits"] and text in ("0", "1"):
        return text == "1"
    if any(word.role not in ("yes", "no", ",") for word in found):
        raise not_known("a yes or no")
    return bool(_only({word.role == "yes" for word in found if word.role != ","}, "a yes or no"))


def _bears_on_status(aside: str, words: Words, langs: Languages) -> bool:
    """Whether a remark beside a status may change it: it has another status, a negation or a "soon"."""
    for token in TOKEN.finditer(aside):
        rest = aside[token.start() :]
        if first_phrase(rest, langs.finder("status", "no")) or token[0].lower() in _NOT_YET:
            return True
        # A negation may be a prefix: "neparduotas".
        if any(len(status) > 3 and status in key(token[0]) for status in words["status"]):
            return True
    return False


def _status(text: str, words: Words, langs: Languages) -> int:
    known = in_sections(words, "status", "fillers")
    for token in TOKEN.finditer(text):  # "Rezervuotas iki 06.15"
        until = first_phrase(text[token.start() :], in_sections(words, "ranges", "at_most"))
        if until and re.search("[0-9]", until.rest) and not _bears_on_status(until.rest, words, langs):
            text = text[: token.start()]
            break
    # "Laisvas (akcija)" is available, but "Available (sold)" and "Sold (not yet)" are not settled.
    if (aside := _ASIDE.fullmatch(text)) and not _bears_on_status(aside[2], words, langs):
        text = aside[1]
    found = cut_words(text, known, "a status")
    if any(word.role == "digits" for word in found):
        raise not_known("a status")
    return int(_only({word.value for word in found if word.role == "status"}, "a status"))


def _orientation(text: str, words: Words, langs: Languages) -> tuple[str, ...]:
    found = cut_words(text, in_sections(words, "orientation", "fillers"), "an orientation")
    points = [word.value for word in found if word.role == "orientation"]
    if not points or any(word.role == "digits" for word in found):
        raise not_known("an orientation")
    for first, dash, second in zip(found, found[1:], found[2:], strict=False):
        if dash.role == "-" and first.role == second.role == "orientation" and first.value in second.value:
            raise ambiguous("lies between two of the eight compass points")
    return tuple(dict.fromkeys(points))


def word_reader(
    reading: Callable[[str, Words, Languages], Hashable],
    settings: Settings,
    pick_part: Callable[[str, Languages], str | None] | None = None,
) -> Converter:
    """A converter that applies `reading` in the page's languages, and remembers its results.

    Where a text has unknown words, `pick_part` may pick the part of it that is read in its place.
    """

    def work(raw: str, lang: str | None) -> Hashable:
        text = not_longer_than(_LONGEST, RAISED_DIGITS.sub("", as_phrase(raw)))
        langs = settings.languages(lang)
        try:
            return langs.read(lambda words: reading(text, words, langs))
        except Refusal as refusal:
            if not (pick_part and refusal.reason is Reason.INVALID and (part := pick_part(text, langs))):
                raise
            return langs.read(lambda words: reading(part, words, langs))

    remembered = remembering(work)

    def read(raw: Raw, context: Context) -> Any:
        value = remembered(raw if isinstance(raw, str) else as_phrase(raw), context.lang)
        if isinstance(value, Refusal):
            raise value.of(raw)
        return list(value) if isinstance(value, tuple) else value

    return read


boolean_reader = partial(word_reader, _boolean)
status_reader = partial(word_reader, _status)
orientation_reader = partial(word_reader, _orientation)
