"""Finds a known phrase at the start or the end of a piece of text, however it is spaced or accented."""

import re
from collections.abc import Callable
from functools import lru_cache
from itertools import islice
from typing import Generic, NamedTuple, TypeVar

from siftwell.values.folding import fold

T = TypeVar("T")

DASHES = "-‐‑‒–—―−﹣－"
ANY_DASH = re.escape(DASHES)  # for a character class
# Scripts that put no space between words are cut after every character.
_UNSPACED = "\u0e00-\u109f\u1780-\u17ff\u2e80-\ud7af"
# \w leaves out the vowel signs and accents that words are spelled with.
_MARKS = "\u0300-\u036f\u0591-\u05bd\u064b-\u065f\u0900-\u0963\u0971-\u09f1\u0a00-\u0df3\u200c\u200d"
_LETTER = rf"(?:(?![{_UNSPACED}])[^\W\d_²³¹⁰-⁹¼-¾⅐-⅞]|[{_MARKS}])"
TOKEN = re.compile(rf"{_LETTER}+|[0-9]+|\S")
_IS_UNSPACED = re.compile(f"[{_UNSPACED}]").match
_JOINERS = str.maketrans("", "", " .'_\u0f0b॰・" + DASHES)
_MOST_TOKENS = 16
_MOST_CHARACTERS = 80


class Found(NamedTuple, Generic[T]):
    """A phrase that was found: its meaning, its spelling in the text, and the text without it."""

    value: T
    written: str
    rest: str


@lru_cache(maxsize=8192)
def key(phrase: str) -> str:
    """What all spellings of a phrase share: "Kv. m", "kv.m" and "KVM" have one key."""
    return fold(phrase).translate(_JOINERS)


def is_distinctive(phrase: str) -> bool:
    """Whether a phrase is long or accented enough to belong to one language. "do" and "al" are in many."""
    return len(key(phrase)) > 3 or not phrase.isascii()


def is_unspaced(word: str) -> bool:
    """Whether a word is in a script that puts no spaces between words, such as Chinese or Thai."""
    return _IS_UNSPACED(word) is not None


def words_in(text: str) -> list[str]:
    return [token for token in TOKEN.findall(text) if token[0].isalpha()]


def first_phrase(text: str, lookup: Callable[[str], T | None]) -> Found[T] | None:
    """The longest phrase that `lookup` knows at the start of the text, with any full stop after it."""
    text = text.lstrip()
    if not text or not key(text[0]):
        return None
    tokens = list(islice(TOKEN.finditer(text, 0, _MOST_CHARACTERS), _MOST_TOKENS))
    for token in reversed(tokens):
        end = token.end()
        if key(token[0]) and (value := lookup(text[:end])) is not None:
            end += text.startswith(".", end)
            return Found(value, text[:end], text[end:])
    return None


def last_phrase(text: str, lookup: Callable[[str], T | None]) -> Found[T] | None:
    """The longest phrase that `lookup` knows at the end of the text."""
    text = text.rstrip()
    if not text or text[-1] in DASHES:
        return None
    tokens = list(TOKEN.finditer(text, max(0, len(text) - _MOST_CHARACTERS)))
    for token in tokens[-_MOST_TOKENS:]:
        start = token.start()
        if key(token[0]) and (value := lookup(text[start:])) is not None:
            return Found(value, text[start:], text[:start])
    return None
