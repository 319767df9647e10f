"""Reads numbers that are written in words, in every language that CLDR can spell them in.

CLDR only spells numbers out. So a text is cut into known number words, these are added up, and the sum is
spelled out again. "two hundred five" is 205 because 205 is spelled that way.
"""

from collections.abc import Iterator
from decimal import Decimal
from functools import lru_cache
from typing import TYPE_CHECKING

from siftwell.values import cldr
from siftwell.values.locales import known_locales
from siftwell.values.phrases import first_phrase, key
from siftwell.values.words import Words

if TYPE_CHECKING:
    from unicode_rbnf import RbnfEngine

_LONGEST = 160
_ROUND_NUMBERS = (*range(100), *range(100, 1000, 100), 1000, 10**6)


@lru_cache(maxsize=32)
def _engine(language: str) -> "RbnfEngine | None":
    from unicode_rbnf import RbnfEngine

    return RbnfEngine.for_language(language) if language in RbnfEngine.get_supported_languages() else None


def spell(number: int, language: str, kind: str) -> Iterator[str]:
    """The keys of a number's spellings in a language. `kind` is "cardinal" or "ordinal"."""
    from unicode_rbnf.engine import RbnfError

    if engine := _engine(language):
        rules = [name for name in engine.rulesets if name.startswith(f"spellout-{kind}")]
        rules = [name for name in rules if not engine.rulesets[name].is_private]
        if kind == "cardinal":
            rules.append("spellout-numbering")
        try:
            spelled = engine.format_number(number, ruleset_names=rules).text_by_ruleset if rules else {}
        except RbnfError:
            return
        yield from (key(text) for text in spelled.values())


@lru_cache(maxsize=32)
def spelled_out(language: str, kind: str) -> dict[str, int]:
    """The "cardinal" or "ordinal" words for 0 to 99 and the round numbers above."""
    return {word: number for number in _ROUND_NUMBERS for word in spell(number, language, kind)}


def read_spelled(text: str, words: Words) -> Decimal | None:
    """The number that the whole text spells, if it spells one."""
    if len(text) > _LONGEST:
        return None
    if minus := first_phrase(text, lambda phrase: words["minus"].get(key(phrase))):
        number = _read_unsigned(key(minus.rest), words)
        return number.copy_negate() if number else None
    return _read_unsigned(key(text.replace(",", "")), words)


def _read_unsigned(text: str, words: Words) -> Decimal | None:
    if text in words["cardinals"]:
        return Decimal(words["cardinals"][text])
    small = spelled_out(words.language, "cardinal")
    if text in small:
        return Decimal(small[text])
    if not small or words.language not in known_locales():
        return None
    scales = cldr.scale_words(words.language)[1] | words["scales"]
    pieces = {word: size for word, size in scales.items() if size and (len(word) > 2 or not word.isascii())}
    pieces |= dict.fromkeys(words["fillers"], 0) | small
    for numbers in _cuts(text, pieces):
        total = _add_up(numbers)
        if text in spell(total, words.language, "cardinal"):
            return Decimal(total)
    return None


def _cuts(text: str, pieces: dict[str, int]) -> Iterator[list[int]]:
    """The first ways to cut the text into known pieces, longest pieces first."""
    unfinished: list[tuple[int, list[int]]] = [(0, [])]
    for _ in range(200):
        if not unfinished:
            return
        start, numbers = unfinished.pop()
        if start == len(text):
            yield numbers
        ends = (end for end in range(start + 1, len(text) + 1) if text[start:end] in pieces)
        unfinished.extend((end, [*numbers, pieces[text[start:end]]]) for end in ends)


def _add_up(numbers: list[int]) -> int:
    """Sum number words. A round number multiplies the smaller ones before it: 2 100 5 1000 is 205,000."""
    terms: list[int] = []
    for number in numbers:
        count = 0
        while number >= 100 and terms and terms[-1] < number:
            count += terms.pop()
        terms.append(number * (count or 1))
    return sum(terms) if sum(terms) < 10**15 else 0
