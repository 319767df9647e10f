"""Cuts the text beside a number into phrases, and gives each its roles: limit, scale, unit and so on.

A phrase's roles are the sections of the language files that list it. At each place the longest known phrase
is taken, so "al menos" is a limit and not "al" and a minus. A phrase of the page's language or of English
wins over an equally long one of another language.
"""

import re
import unicodedata
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

from siftwell.values import cldr
from siftwell.values.page_languages import Languages
from siftwell.values.phrases import DASHES, TOKEN, is_distinctive, key
from siftwell.values.words import BESIDE_A_NUMBER, OTHERS, Words, built_in_words, cldr_words

# The sections that say something about a number.
_SECTIONS = (
    *BESIDE_A_NUMBER,
    *("price", "taxes"),
    *("money", "cents", "rooms", "floor", "scales", "cardinals", "currencies", "area", "measures", "rates"),
)
_OF_CLDR = ("scales", "minus", "numbers")
_SHORTEST_STEM, _LONGEST_ENDING = 5, 4
_ENDS_CLAUSE = ",;:|•·()[]!?.、。\n"
_POINTS_DOWN = re.compile("DOWN|SOUTH|HEAVY MINUS")  # in the Unicode names of ▼, ↓, ↘ and 📉
BREAK = frozenset(["break"])  # the roles of punctuation that ends a clause
# Marks a phrase that the data file puts after the number, as in "# or more".
FOLLOWS = "follows"
# Marks one that counts only right before the number, as in "less #".
ADJOINS = "adjoins"

# The roles of the words that join two numbers: "to", "or", "and", "of".
JOINTS = frozenset(["ranges", "or", "and", "of"])

Roles = frozenset[str]


class Phrase(NamedTuple):
    written: str
    roles: Roles  # the sections that list it; none for an unknown word
    start: int
    is_foreign: bool = False  # it is known only in a language that is neither the page's nor English


class Lexicon:
    """The roles of a set of phrases, by each phrase's key."""

    def __init__(self, roles: dict[str, Roles]) -> None:
        self.roles = roles
        self._keys = sorted(roles)

    def longest(self, tokens: list[re.Match[str]], start: int) -> tuple[int, Roles]:
        """The index after the longest known phrase that starts at token `start`, and that phrase's roles."""
        wanted, found = "", (start, frozenset[str]())
        for end in range(start, len(tokens)):
            if not (part := key(tokens[end][0])):
                continue
            wanted += part
            at = bisect_left(self._keys, wanted)
            if at == len(self._keys) or not self._keys[at].startswith(wanted):
                break
            if self._keys[at] == wanted:
                found = end + 1, self.roles[wanted]
        return found

    def akin(self, word: str) -> Iterator[str]:
        """The roles of the phrases that differ from a word only in their last letters, or that end it."""
        for start in range(3, len(word) - _SHORTEST_STEM):  # "Neukundenrabatt"
            yield from self.roles.get(word[start:], ())
        stem = word[: max(_SHORTEST_STEM, len(word) - _LONGEST_ENDING)]
        if len(stem) < _SHORTEST_STEM:
            return
        for known in self._keys[bisect_left(self._keys, stem) : bisect_left(self._keys, stem + "\uffff")]:
            shorter, longer = sorted((word, known), key=len)
            if longer.startswith(shorter[:-1]) and len(longer) - len(shorter) <= _LONGEST_ENDING:
                yield from self.roles[known]


def _entries(words: Words, after: bool) -> Iterator[tuple[str, str]]:
    """A language's phrases, each with a role, for the text before a number or for the text after it."""
    for section in _SECTIONS:
        for phrase, meaning in words[section].items():
            role = {"cardinals": "numbers"}.get(section, section)
            if section == "scales" and meaning < 100:
                role = "numbers"  # "price per dozen" does not change the price
            if phrase[0] == "#":
                yield from ((phrase[1:], role), (phrase[1:], FOLLOWS)) if after else ()
            elif phrase[-1] == "#":
                yield from () if after else ((phrase[:-1], role), (phrase[:-1], ADJOINS))
            else:
                yield phrase, role
    for section in _OF_CLDR:
        yield from ((word, section) for word in cldr_words().get((words.language, section), ()))


def _by_key(entries: Iterable[tuple[str, str]]) -> dict[str, Roles]:
    roles: dict[str, Roles] = {}
    for phrase, role in entries:
        roles[phrase] = roles.get(phrase, frozenset()) | {role}
    return roles


@lru_cache(maxsize=64)
def _near(languages: tuple[Words, ...], after: bool) -> Lexicon:
    """The lexicon of the page's language and English. Where both have a phrase, the first language wins."""
    roles: dict[str, Roles] = {}
    for words in reversed(languages):
        roles |= _by_key(_entries(words, after))
    for words in languages:
        roles |= dict.fromkeys(words.added("harmless"), frozenset(["harmless"]))
    return Lexicon(roles)


@lru_cache(maxsize=8)
def _foreign(languages: tuple[Words, ...], after: bool) -> Lexicon:
    """The lexicon of all languages, in which a phrase has every role that any of them gives it."""
    entries = [entry for words in languages for entry in _entries(words, after)]
    entries += [
        (word, section)
        for (_, section), words in cldr_words().items()
        if section in _OF_CLDR
        for word in words
    ]
    return Lexicon(_by_key(entries))


@lru_cache(maxsize=32)
def _cldr_units(locale: str) -> Lexicon:
    return Lexicon(dict.fromkeys(cldr.unit_names(locale), frozenset(["units"])))


def roles_of_stem(word: str, langs: Languages) -> Roles:
    """What an unlisted form of a listed word may mean: "superiori" is akin to "superiore a".

    English is left out. It has few forms, and "large" is no form of "larger than".
    """
    if langs.own in (None, langs.english):
        return frozenset()
    return frozenset(_near(langs.near[:1], False).akin(key(word)))


def _is_accented(word: str) -> bool:
    """Whether a word has accents that its key drops. The Czech "pět" is not the English "pet"."""
    return not word.isascii() and key(word).isascii()


def phrases_in(gap: str, langs: Languages, *, after: bool) -> list[Phrase]:
    """Cut the text before or after a number. Other languages are loaded only for a word that is not known."""
    tokens = list(TOKEN.finditer(gap))
    lexicons = [_near(langs.near, after)]
    found = list(_cut(gap, tokens, lexicons, None, langs))
    if all(phrase.roles and (langs.own or not _is_accented(phrase.written)) for phrase in found):
        return found
    if langs.lacks_words:
        lexicons += [_cldr_units(langs.locale)] if langs.locale else []
        return list(_cut(gap, tokens, lexicons, None, langs))
    languages = langs.every if langs.is_certain else (*langs.every, built_in_words(OTHERS))
    return list(_cut(gap, tokens, lexicons, _foreign(languages, after), langs))


def range_words(lead: list[Phrase], phrases: list[Phrase]) -> Iterator[tuple[int, int]]:
    """Where each word for "to" starts and ends. "And" is one too, if `lead` has a word for "between"."""
    opens = any("starts" in phrase.roles for phrase in lead)
    for phrase in phrases:
        if "ranges" in phrase.roles or (opens and "and" in phrase.roles):
            yield phrase.start, phrase.start + len(phrase.written)


def _cut(
    gap: str, tokens: list[re.Match[str]], near: list[Lexicon], foreign: Lexicon | None, langs: Languages
) -> Iterator[Phrase]:
    at = 0
    while at < len(tokens):
        token, start = tokens[at][0], tokens[at].start()
        end, roles = max((one.longest(tokens, at) for one in near), key=lambda found: found[0])
        if not key(token):  # a dot or a dash starts no phrase
            end, roles = at, frozenset()
        is_foreign = False
        least = max(end, at + 1) if not langs.own and _is_accented(token) else end + 1
        if foreign and key(token) and (other := foreign.longest(tokens, at))[0] >= least:
            # Among so many languages, any short word means something somewhere.
            is_long = is_distinctive(gap[start : tokens[other[0] - 1].end()])
            may_count = not langs.is_certain and (is_long or not langs.own)
            meant = other[1] if may_count else other[1] - {"numbers"}
            if meant and (is_long or not langs.is_certain):
                end, roles, is_foreign = other[0], meant, True
        if roles:
            yield Phrase(gap[start : tokens[end - 1].end()], roles, start, is_foreign)
            end += end < len(tokens) and tokens[end][0] == "."  # an abbreviation's full stop ends no clause
        elif token[0].isalpha():
            yield Phrase(token, roles, start)
        elif token not in DASHES and _POINTS_DOWN.search(unicodedata.name(token[0], "")):
            yield Phrase(token, frozenset(["signs"]), start)
        elif token in _ENDS_CLAUSE or (token in DASHES and gap[start - 1 : start + 2] == f" {token} "):
            yield Phrase(token, BREAK, start)
        at = max(end, at + 1)
