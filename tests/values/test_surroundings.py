"""Everything around a number is understood, known to be harmless, or refused."""

from decimal import Decimal

import pytest

from siftwell.errors import InvalidValue
from siftwell.values import Context, converter, parse_value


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
        ("money", "£30,000 plus VAT", "en-GB", "30000"),
        ("money", "10 tugriks", "en-US", "10"),
        ("number", "+2,5 %", "es", "2.5"),
        ("number", "1200k", "en", "1200000"),
        ("integer", "5台", "ja", "5"),
        ("integer", "Page 3", None, "3"),
        ("rooms", "2BR/2BA", "en", "2"),
        ("money", "SEK 500 kr", None, "500"),
        ("money", "新台幣500元", "zh-TW", "500"),
        ("money", "10 svenske kr", "nb", "10"),
        ("rooms", "Two bedroom apartment with parking", "en", "2"),
        ("rooms", "Appartement T4 lumineux", "fr", "4"),
        ("money", "Mint $50", "en", "50"),
        ("money", "£30k + bonus", "en-GB", "30000"),
        ("integer", "+5 km", None, "5"),
        ("integer", "3 grandes", "es", "3"),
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
        ("number", "iPhone 15 799 €", None),
        ("number", "$2.5 mm", None),
        ("money", "$1,350 - $1,700 per month", "en-US"),
        ("money", "Sie sparen 15 €", "de"),
        ("money", "£30,000 plus", "en-GB"),
        ("money", "Less £20", "en-GB"),
        ("money", "5천원대", "ko"),
        ("money", "1万円台", "ja"),
        ("money", "Kuni 500 €", None),
        ("money", "ukuya 500 €", None),
        ("money", "500 ₸ дейін", None),
        ("money", "12 meses de $499", "es"),
        ("money", "costlier than $5", "en"),
        ("integer", "+1000 vendidos", "es"),
        ("integer", "one hour 20 minutes", "en"),
        ("date", "by June 9, 2022", "en"),
        ("money", "superiori a 59 €", "it"),
        ("money", "$1,500 M.N.", "es-MX"),
        ("money", "$45 mdx", "es-MX"),
        ("money", "7 US$ m", "en"),
        ("money", "$15 M or L", "en"),
        ("money", "low $300s", "en"),
        ("money", "15В 000 руб.", "ru"),
        ("number", "⇩ 0.8", "en"),
        ("number", "122.42 W", "en"),
        ("number", "3 thousandz", "en"),
        ("date", "on or after Aug 1, 2021", "en"),
        ("money", "$7 billon", "en"),
        ("integer", "5 mil e quinhentos", "pt"),
        ("money", "até aos 300 €", "pt"),
        ("money", "20 € Neukundenrabatt", "de"),
        ("money", "3Â 100Â â‚¬", "de"),
        ("money", "$28 M (in stock)", "en"),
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


def test_a_duration_written_for_machines_fills_both_ends_of_a_range():
    assert parse_value("duration", "PT1H", range=True) == (3600, 3600)
    assert parse_value("duration", "1:20:05", range=True) == (4805, 4805)
