"""Everything around a number is understood, known to be harmless, or refused."""

import random
import tomllib
from decimal import Decimal
from importlib.resources import files

import pytest
from babel import Locale
from babel.numbers import format_compact_decimal
from unicode_rbnf import RbnfEngine
from unicode_rbnf.engine import RbnfError

from siftwell.errors import InvalidValue
from siftwell.values import Context, converter, fold, parse_value
from siftwell.values.locales import find_locale, known_locales
from siftwell.values.words import built_in_languages, spellings


def amount(type, text, locale=None, **options):
    try:
        value = parse_value(type, text, locale=locale, **options)
    except InvalidValue:
        return None
    return getattr(value, "amount", value)


@pytest.mark.parametrize(
    ("type", "text", "locale", "expected"),
    [
        ("integer", "48 Stellenangebote", "de", "48"),
        ("integer", "48 Stellenangebote", None, "48"),
        ("integer", "Max. Leistung: 150 kW", "de", "150"),
        ("integer", "5 min", "en", "5"),
        ("integer", "3M views", "en", "3000000"),
        ("integer", "3 päeva", "et", "3"),
        ("number", "マイナス15", "ja", "-15"),
        ("number", "eksi 5", "tr", "-5"),
        ("number", "14.25e+6", None, "14250000"),
        ("number", "1억 2천 5백만", "ko", "125000000"),
        ("number", "4 thousand 3 hundred and 21", "en", "4321"),
        ("number", "Discount: 15%", "en", "15"),
        ("money", "€ 385.000 k.k.", "nl", "385000"),
        ("money", "42 USD million", "en", "42000000"),
        ("money", "45 millones de euros", "es", "45000000"),
        ("money", "$ 12 मिलियन", "hi", "12000000"),
        ("money", "450 tkr", "sv", "450000"),
        ("money", "25 euros con 50", "es", "25.50"),
        ("money", "€100 ($110)", None, "100"),
        ("money", "100 000 € (345 280 Lt)", "lt", "100000"),
        ("money", "£10 (£12 inc VAT)", "en-GB", "10"),
        ("money", "$129 Save 15%", "en", "129"),
        ("money", "Sofa 12 000 €", None, "12000"),
        ("money", "450 000 zł do negocjacji", "pl", "450000"),
    ],
)
def test_what_is_understood_is_read(type, text, locale, expected):
    assert amount(type, text, locale) == Decimal(expected)


@pytest.mark.parametrize(
    ("type", "text", "locale"),
    [
        *(
            ("money", text, "en")
            for text in ("₹ 8 LPA", "$18 B&W", "$5 millionn", "Maximum price: $500", "$20 M size")
        ),
        *(
            ("money", text, None)
            for text in ("iPhone 15 799 €", "$20 (was $30)", "€100 (save $10)", "Free - $20")
        ),
        *(("money", text, "pt") for text in ("até R$ 800", "12x de R$ 50,00", "2 milhões e meio €")),
        *(
            ("number", text, "en")
            for text in ("73.98° W", "▼ 2.4%", "18K gold", "#DIV/0!", "2700K", "120 000\n110 000")
        ),
        ("money", "$1,350 - $1,700 per month", "en-US"),
        ("money", "Sie sparen 15 €", "de"),
        ("money", "~5000円", None),
        ("integer", "an hour and 15 minutes", "en"),
        ("integer", "300余万", "zh"),
        ("integer", "12 ცალი", None),
        ("floor", "parter/1 piętro", "pl"),
        ("date", "Jul 11 - 16", "en-US"),
        ("date", "01.07. - 16.07.2024", "de"),
        ("date", "before June 9, 2022", "en"),
    ],
)
def test_what_is_not_is_refused(type, text, locale):
    assert amount(type, text, locale) is None


def test_a_word_of_a_language_that_is_not_held_is_named_and_can_be_allowed():
    with pytest.raises(InvalidValue, match=r'"kommentaari".*harmless = \["kommentaari"\] under \[words.et\]'):
        converter("integer")("12 kommentaari", Context(lang="et"))
    assert amount("integer", "12 kommentaari", "et", words={"et": {"harmless": ["kommentaari"]}}) == 12
    assert amount("money", "Save $5", "en", words={"en": {"harmless": ["save"]}}) == 5


def test_a_currencys_noun_is_settled_by_the_locale():
    assert parse_value("money", "50 pesos", locale="es-MX").currency == "MXN"
    assert parse_value("money", "50 pesos", locale="es").currency == "pesos"


@pytest.mark.parametrize("language", built_in_languages())
def test_no_held_word_that_changes_a_number_leaves_the_bare_amount(language):
    data = tomllib.loads((files("siftwell.values") / "languages" / f"{language}.toml").read_text("utf-8"))
    sections = ("minus", "signs", "at_least", "at_most", "bounds", "savings", "instalments")
    phrases = [word for section in sections for phrase in data.get(section, ()) for word in spellings(phrase)]
    texts = [phrase.replace("#", "37 €") if "#" in phrase else f"{phrase} 37 €" for phrase in phrases]
    texts += [
        f"€ 37 {word}" for scales in data["scales"].values() for one in scales for word in spellings(one)
    ]
    assert len(texts) > 20
    assert [text for text in texts if amount("money", text, language) == 37] == []


def test_no_scale_sign_limit_or_second_number_of_any_language_leaves_the_bare_amount():
    chance = random.Random(13)
    cases = []
    # Babel miscounts the zeros of Swahili's patterns.
    for language in sorted(name for name in known_locales() if "_" not in name and name != "sw"):
        size = 37 * 10 ** chance.choice([3, 6, 9])
        text = format_compact_decimal(size, format_type="long", locale=Locale.parse(language))
        if "37" in text and text != "37" and "." not in text.split("37")[0]:
            cases.append((text, language, size))
            # With no language a word may be another's, "billion", and a letter or two a unit.
            if len(text) > 7 and "bil" not in fold(text):
                cases.append((text, None, size))
        mark = chance.choice(["<37", "≥ 37", "37+", "37–52", "37 52", "12\n370"])
        cases.append((mark, language, None))
    for language in filter(find_locale, RbnfEngine.get_supported_languages()):
        engine = RbnfEngine.for_language(language)
        try:
            five, negative = (engine.format_number(number).text for number in (5, -5))
        except RbnfError:
            continue
        if language not in ("ko", "vi"):  # their five is also a syllable of many words, and "year"
            cases.append((f"37 {five}", language, None))
        if five in negative and any(map(str.isalpha, negative.replace(five, ""))):
            cases += [(negative.replace(five, "37"), locale, -37) for locale in (language, None)]
    assert len(cases) > 700
    assert [case for case in cases if amount("number", *case[:2]) not in (None, case[2])] == []
