"""A scale, sign, limit or second number beside 37, in any language of CLDR, never leaves the bare 37."""

import random
import re
import tomllib
from contextlib import suppress
from importlib.resources import files

import pytest
from babel import Locale
from unicode_rbnf import RbnfEngine
from unicode_rbnf.engine import RbnfError

from siftwell.errors import InvalidValue
from siftwell.values import parse_value
from siftwell.values.locales import find_locale, known_locales, language_of
from siftwell.values.words import built_in_languages, spellings

LANGUAGES = sorted(name for name in known_locales() if "_" not in name)
# With no locale, English is the language of a word that it has: "37 min" is no Azeri 37,000.
ENGLISH = {"m", "t", "h", "a", "min", "mi", "mile", "on", "to", "due", "pet", "cent"}


def amount(type, text, locale):
    try:
        value = parse_value(type, text, locale=locale)
    except InvalidValue:
        return None
    return getattr(value, "amount", value)


def misread(cases):
    """Each case is a text with "37" in it, its language and its value, which is None if it has none."""
    for text, language, value in cases:
        is_english = text.replace("37", "").strip(" .\xa0") in ENGLISH
        for type, written in (("number", text), ("money", text.replace("37", "€37")), ("money", f"{text} €")):
            if amount(type, written, language) not in (None, value):
                yield type, written, language
            if amount(type, written, None) == 37 and not is_english:
                yield type, written, None


def test_every_scale_word_long_and_short():
    cases = set()
    for language in LANGUAGES:
        for by_plural in Locale.parse(language).compact_decimal_formats.values():
            for size, pattern in (item for by_size in by_plural.values() for item in by_size.items()):
                match = re.fullmatch("([^0]*)(0+)([^0]*)", pattern.pattern.partition(";")[0].replace("'", ""))
                if match and (match[1] + match[3]).strip():
                    cases.add(
                        (f"{match[1]}37{match[3]}", language, 37 * int(size) // 10 ** (len(match[2]) - 1))
                    )
    assert len(cases) > 1500
    assert list(misread(sorted(cases))) == []


def test_every_languages_minus_and_number_words():
    chance, cases = random.Random(13), []
    for language in sorted(filter(find_locale, RbnfEngine.get_supported_languages())):
        engine, number = RbnfEngine.for_language(language), chance.choice([2, 3, 4, 6, 7, 8, 9, 20])
        with suppress(RbnfError):
            word, negative = (engine.format_number(one).text for one in (number, -number))
            cases += [(f"37 {word}", language, None), (f"{word} 37", language, None)]
            if word in negative and any(map(str.isalpha, negative.replace(word, ""))):
                cases.append((negative.replace(word, "37"), language, -37))
    assert len(cases) > 200
    assert list(misread(cases)) == []


def test_marks_of_a_limit_or_a_second_number_in_every_language():
    chance, marks = random.Random(13), ["<37", "≥ 37", "37+", "37–52", "37 52", "12\n370"]
    assert [one for one in LANGUAGES if amount("number", chance.choice(marks), one) is not None] == []


def test_any_word_at_all_in_a_language_that_is_not_held():
    unheld = [one for one in LANGUAGES if language_of(find_locale(one)) not in built_in_languages()]
    assert len(unheld) > 200
    some = random.Random(13).sample(unheld, 30)
    assert [one for one in some for text in ("Qzx 37", "37 qzx") if amount("number", text, one)] == []


@pytest.mark.parametrize("language", [*built_in_languages(), "others"])
def test_every_listed_word_that_changes_a_number(language):
    data = tomllib.loads((files("siftwell.values") / "languages" / f"{language}.toml").read_text("utf-8"))
    sections = ("minus", "signs", "at_least", "at_most", "bounds", "savings", "instalments")
    phrases = [word for section in sections for phrase in data.get(section, ()) for word in spellings(phrase)]
    texts = [phrase.replace("#", "37 €") if "#" in phrase else f"{phrase} 37 €" for phrase in phrases]
    scales = [scale for listed in data.get("scales", {}).values() for scale in listed]
    texts += [f"€ 37 {word}" for scale in scales for word in spellings(scale)]
    assert len(texts) > 20
    assert [text for text in texts if amount("money", text, find_locale(language)) == 37] == []
