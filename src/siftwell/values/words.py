"""Loads a language's words from its data file, common.toml and a recipe's `[words]`, and checks the last."""

import re
from collections.abc import Callable, Iterator, Mapping
from decimal import Decimal
from difflib import get_close_matches
from functools import cache
from itertools import product
from math import prod
from pathlib import Path
from typing import Any

from siftwell.errors import UsageError
from siftwell.values.locales import language_of
from siftwell.values.phrases import key

_FOLDER = Path(__file__).with_name("languages")
_COMMON = "common"
OTHERS = "others"  # a few words of many languages that have no file
_ENDINGS = re.compile(r"\(([^()]*)\)")
_MOST_SPELLINGS = 2000
_UNIT_NAME = "[A-Za-z][A-Za-z0-9]*"
TIME_UNITS = ("year", "month", "week", "day", "hour", "minute", "second")
COMPASS = ("N", "NE", "E", "SE", "S", "SW", "W", "NW")
STATUSES = {"available": 0, "reserved": 1, "sold": 2}


def _time_span(text: str) -> tuple[str, int]:
    count, unit = text.split()
    return unit, int(count)


BESIDE_A_NUMBER = (
    *("minus", "signs", "starts", "at_least", "at_most", "bounds", "earlier", "later", "savings"),
    *("instalments", "ranges", "or", "and", "of", "links", "per", "harmless", "units", "area_labels"),
)
# A section is a list of phrases, or a table of meaning to phrases.
LISTS = (
    *("yes", "no", "floor", "storeys", "ground", "basement", "rooms", "studio", "ordinal_endings", "fillers"),
    *BESIDE_A_NUMBER,
    *("price", "taxes", "free", "unpriced", "money", "cents", "weekdays", "date_fillers"),
)
# Each table's keys: their pattern, that pattern in words, and what a key means.
TABLES: dict[str, tuple[str, str, Callable[[str], Any]]] = {
    "cardinals": (r"[0-9]{1,9}(\.5)?", "a number", Decimal),
    "ordinals": ("[0-9]{1,3}", "a whole number", int),
    "scales": ("[1-9][0-9]{0,20}", "a whole number such as 1000", int),
    "area": (r"[0-9]{1,12}(\.[0-9]+)?", 'a size in m², such as 100 or "0.5"', Decimal),
    "measures": (_UNIT_NAME, 'a unit\'s name, such as "kg" or "night"', str),
    "rates": (f"{_UNIT_NAME}(/{_UNIT_NAME})?", 'what a price is for, such as "month"', str),
    "orientation": ("|".join(COMPASS), "one of " + ", ".join(COMPASS), str),
    "status": ("|".join(STATUSES), "one of " + ", ".join(STATUSES), STATUSES.get),
    "currencies": ("[A-Z]{3,5}", "a currency code such as EUR", str),
    "months": ("[1-9]|1[0-2]", "a month from 1 to 12", int),
    "relative": (f"[+-]?[0-9]{{1,3}} ({'|'.join(TIME_UNITS)})", 'a span such as "-1 day"', _time_span),
}

Sections = Mapping[str, Any]


def spellings(phrase: str) -> Iterator[str]:
    """Write out the endings: "laisv(as|a)" is "laisvas" and "laisva"."""
    parts = [part.split("|") if index % 2 else [part] for index, part in enumerate(_ENDINGS.split(phrase))]
    return map("".join, product(*parts))


@cache
def built_in_languages() -> tuple[str, ...]:
    return tuple(sorted(file.stem for file in _FOLDER.glob("*.toml") if file.stem not in (_COMMON, OTHERS)))


@cache
def _data_file(name: str) -> Sections:
    import tomllib

    return tomllib.loads((_FOLDER / f"{name}.toml").read_text(encoding="utf-8"))


@cache
def cldr_words() -> dict[tuple[str, str], list[str]]:
    """By language and section, the keys of CLDR's words for scales, minus and small numbers."""
    lines = (_FOLDER / "cldr.txt").read_text(encoding="utf-8").split("\n")[1:-1]
    return {(line[0], line[1]): line[2:] for line in map(str.split, lines)}


def _table(sections: Sections, section: str) -> dict[str, Any]:
    entries = sections.get(section, {})
    if section in TABLES:
        meanings = [(TABLES[section][2](str(name)), phrases) for name, phrases in entries.items()]
    else:
        meanings = [(True, entries)]
    return {
        key(word): value for value, phrases in meanings for phrase in phrases for word in spellings(phrase)
    }


@cache
def _built_in_table(name: str, section: str) -> dict[str, Any]:
    return _table(_data_file(name), section)


class Words:
    """One language's sections, each read when it is first asked for."""

    def __init__(self, language: str, additions: Sections) -> None:
        self.language = language
        self._additions = additions
        self._tables: dict[str, dict[str, Any]] = {}

    def __getitem__(self, section: str) -> dict[str, Any]:
        """A section's phrases by their keys, each with its meaning. In a list, every meaning is True."""
        if section not in self._tables:
            has_file = self.language in (*built_in_languages(), OTHERS)
            own = _built_in_table(self.language, section) if has_file else {}
            self._tables[section] = _built_in_table(_COMMON, section) | own | self.added(section)
        return self._tables[section]

    def added(self, section: str) -> dict[str, Any]:
        """Only what the user put in a section."""
        return _table(self._additions, section)


@cache
def built_in_words(language: str) -> Words:
    return Words(language, {})


def with_additions(words: object) -> dict[str, Words]:
    """The languages to which the user adds words."""
    return {language: Words(language, added) for language, added in check_additions(words).items()}


def check_additions(words: object) -> dict[str, Sections]:
    """The user's words by language, or a UsageError that names the key and the mend."""
    if not isinstance(words, Mapping):
        raise UsageError('words must be a table of languages, as in [words.lt] with yes = ["taip"]')
    checked: dict[str, Sections] = {}
    for language, sections in words.items():
        where = f"words.{language}"
        if not re.fullmatch("[A-Za-z]{2,3}", str(language)) or not isinstance(sections, Mapping):
            raise UsageError(f"{where}: words are kept in a table under a language's code, as in [words.lt]")
        for section, entries in sections.items():
            _check_section(f"{where}.{section}", section, entries)
        checked[language_of(language)] = sections
    return checked


def _check_section(where: str, section: str, entries: object) -> None:
    if section in LISTS:
        _check_phrases(where, entries)
        return
    if section not in TABLES:
        nearest = get_close_matches(str(section), [*LISTS, *TABLES], 1, 0)[0]
        raise UsageError(f'{where}: unknown section (did you mean "{nearest}"?)')
    pattern, wanted, _ = TABLES[section]
    if not isinstance(entries, Mapping):
        raise UsageError(f"{where} must be a table of lists of words, each under {wanted}")
    for name, phrases in entries.items():
        if not re.fullmatch(pattern, str(name)):
            raise UsageError(f'{where}: the key "{name}" must be {wanted}')
        _check_phrases(f"{where}.{name}", phrases)


def _check_phrases(where: str, phrases: object) -> None:
    if not isinstance(phrases, list | tuple) or not all(isinstance(one, str) and key(one) for one in phrases):
        raise UsageError(f'{where} must be a list of words, such as ["one", "other"]')
    for phrase in phrases:
        if re.search("[()|]", _ENDINGS.sub("", phrase)):
            raise UsageError(f'{where}: "{phrase}" is not well formed; write endings as in "laisv(as|a)"')
        if prod(group.count("|") + 1 for group in _ENDINGS.findall(phrase)) > _MOST_SPELLINGS:
            raise UsageError(f'{where}: "{phrase}" has over {_MOST_SPELLINGS:,} spellings; split it up')
