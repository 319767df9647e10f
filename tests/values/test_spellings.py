"""Every built-in property word reads the same in any letter case, with or without diacritics."""

import tomllib
from importlib.resources import files

import pytest

from siftwell.errors import InvalidValue
from siftwell.values import fold, parse_value
from siftwell.values.words import STATUSES, built_in_languages, spellings

ORDINAL_ENDINGS = {"en": "", "fr": "", "lt": "as", "lv": "ais", "pl": "e", "de": "e", "ru": "ый"}
ORDINAL_ENDINGS |= {"es": "o", "it": "o", "pt": "o", "nl": "e", "cs": "í", "uk": "ий"}


def written(phrases):
    return [word for phrase in phrases for word in spellings(phrase)]


def cases(language):
    data = tomllib.loads((files("siftwell.values") / "languages" / f"{language}.toml").read_text("utf-8"))
    yield from (("boolean", word, True) for word in written(data["yes"]))
    yield from (("boolean", word, False) for word in written(data["no"]))
    if (ending := ORDINAL_ENDINGS.get(language)) is None:
        return
    for number, stems in data["ordinals"].items():
        yield from (("floor", stem + ending, int(number)) for stem in written(stems))
    for number, phrases in data["cardinals"].items():
        if float(number) <= 10:
            yield from (("rooms", word, float(number)) for word in written(phrases))
    for point, phrases in data["orientation"].items():
        yield from (("orientation", word, [point]) for word in written(phrases))
    for name, phrases in data["status"].items():
        yield from (("status", word, STATUSES[name]) for word in written(phrases))
    yield from (("floor", word, 0) for word in written(data.get("ground", [])))
    yield from (("floor", f"III {word}", 3) for word in written(data["floor"]))
    yield from (("floor", f"I {word}", 1) for word in written(data["floor"]))
    yield from (("rooms", f"3 {word}", 3) for word in written(data["rooms"]))


def read(type, text, language):
    try:
        return parse_value(type, text, locale=language)
    except InvalidValue as error:
        return error.reason


@pytest.mark.parametrize("language", built_in_languages())
def test_case_and_diacritics_change_nothing(language):
    misses = [
        (type, text)
        for type, word, expected in cases(language)
        for text in {word, word.upper(), word.title(), fold(word), fold(word).upper()}
        if read(type, text, language) != expected
    ]
    assert misses == []
