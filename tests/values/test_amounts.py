from decimal import Decimal

import pytest

from siftwell.errors import InvalidValue, Reason
from siftwell.values import Context, Money, converter, parse_value


def refusal(type, text, context=None, **options):
    with pytest.raises(InvalidValue) as caught:
        converter(type, **options)(text, context or Context())
    return caught.value


def page(*texts, lang=None):
    return Context(lang=lang, peers=lambda: texts)


@pytest.mark.parametrize(
    ("text", "locale", "amount", "currency"),
    [
        ("£51.77", None, "51.77", "GBP"),
        ("1\xa0234,50\xa0€", None, "1234.50", "EUR"),
        ("$5", None, "5", "$"),
        ("$5", "en", "5", "$"),
        ("$5", "en-CA", "5", "CAD"),
        ("$5 CAD", "en-US", "5", "CAD"),
        ("5 kr", None, "5", "kr"),
        ("5 kr", "sv", "5", "SEK"),
        ("419 руб.", None, "419", "руб."),
        ("419 руб.", "ru", "419", "RUB"),
        ("¥500", "zh-Hant", "500", "¥"),
        ("5 K", "my-MM", "5", "MMK"),
        ("100", "lt", "100", None),
        ("12 eurų", "lt", "12", "EUR"),
        ("1 B/.", None, "1", "B/"),
        ("12⁹⁹ €", None, "12.99", "EUR"),
        ("12€⁹⁹", None, "12.99", "EUR"),
        ("120¹ €", None, "120", "EUR"),
        ("$12.99¹²", None, "12.99", "$"),
        ("$12.99[1]", None, "12.99", "$"),
        ("$119. 95", None, "119.95", "$"),
        ("1 mln 200 tys. zł", "pl", "1200000", "PLN"),
        ("1 500 €/m² 75 000 €", None, "75000", "EUR"),
        ("205,68 € 205.68", None, "205.68", "EUR"),
        ("five euros", None, "5", "EUR"),
        ("2,450,100.125", None, "2450100.125", None),
        (",45 €", None, "0.45", "EUR"),
        ("-1 500,00 €", None, "-1500.00", "EUR"),
        ("€1.2 million", None, "1200000", "EUR"),
    ],
)
def test_money_has_an_exact_amount_and_a_settled_currency(text, locale, amount, currency):
    money = parse_value("money", text, locale=locale)
    assert (str(money.amount), money.currency) == (amount, currency)


@pytest.mark.parametrize(
    "text",
    ["€5 USD", "₹45 L", "1 T$", "$20+", "$5 off", "- $44.99", "2 x 5 €", "$1.5 mil", "12⁵⁰⁰ €", "1.299 BTC"],
)
def test_a_price_in_doubt_is_ambiguous(text):
    assert refusal("money", text).reason is Reason.AMBIGUOUS


@pytest.mark.parametrize("text", ["400 m", "Williams F1 Team", "D40LFR", "(6)", "[9]", "July, 2004"])
def test_a_number_with_no_sign_of_being_a_price_is_refused(text):
    with pytest.raises(InvalidValue):
        parse_value("money", text, locale="en")


def test_the_pages_lang_settles_no_currency():
    assert converter("money")("$5", Context(lang="en-US")).currency == "$"


def test_a_lone_mark_with_no_evidence_names_the_setting():
    error = refusal("number", "1.234")
    assert error.reason is Reason.AMBIGUOUS
    assert 'decimal = "."' in error.detail


def test_the_fields_decimal_settles_a_lone_mark_but_not_a_clear_shape():
    read = converter("number", decimal=",", locale="en")
    assert [read(text, page("2.5")) for text in ("1,234", "1.234", "2.5")] == [Decimal("1.234"), 1234, 2.5]


@pytest.mark.parametrize(("peer", "expected"), [("2,5", "1234"), ("2.5", "1.234"), ("1.000.000", "1234")])
def test_clear_values_on_the_page_settle_a_lone_mark(peer, expected):
    assert converter("number")("1.234", page("1.234", peer, "n/a")) == Decimal(expected)


@pytest.mark.parametrize(
    ("type", "context", "locale"),
    [
        ("number", page("2,5", "2.5"), None),
        ("number", page("2,5"), "en"),
        ("number", page(lang="de"), None),
        ("number", page("2,5", lang="en"), None),
        ("number", page(), "lt"),
        ("money", page("2.50"), None),
        ("integer", page(lang="en"), None),
    ],
)
def test_missing_or_clashing_evidence_is_ambiguous(type, context, locale):
    assert refusal(type, "1.234", context, locale=locale).reason is Reason.AMBIGUOUS


def test_the_locale_outranks_the_pages_lang():
    assert converter("number", locale="de")("1.234", Context(lang="en")) == 1234


def test_peers_are_asked_once_and_only_when_needed():
    calls = []
    context = Context(peers=lambda: calls.append(1) or ["2,5"])
    read = converter("number")
    read("2,5", context)
    assert calls == []
    assert [read(f"1.{n}", context) for n in range(100, 200)] == list(range(1100, 1200))
    assert calls == [1]


@pytest.mark.parametrize("lang", ["", "??", "und", "{{lang}}", "x" * 500, "../en", "en-", "zh-TW"])
def test_a_garbage_lang_is_ignored(lang):
    assert converter("money")("1,5 mln. €", Context(lang=lang)) == Money(Decimal(1_500_000), "EUR")


def test_numbers_are_never_ambiguous():
    assert parse_value("number", Decimal("1.234"), locale="de") == Decimal("1.234")
    assert parse_value("money", 50.1, locale="de") == Money(Decimal("50.1"), None)
    assert parse_value("integer", Decimal("3.0")) == 3
    assert parse_value("floor", 3) == 3
    assert parse_value("rooms", 2.5) == Decimal("2.5")
    assert refusal("integer", Decimal("1.234"), locale="de").reason is Reason.INVALID
    assert refusal("area", -4).reason is Reason.OUT_OF_RANGE


@pytest.mark.parametrize("raw", [True, float("nan"), float("inf"), [1], {"a": 1}])
def test_other_values_are_not_numbers(raw):
    assert refusal("number", raw).reason is Reason.INVALID


def test_leading_zeros_are_not_counted_as_digits():
    assert parse_value("integer", "0" * 5000) == 0
    assert parse_value("integer", "0" * 5000 + "7") == 7


@pytest.mark.parametrize("type", ["integer", "number", "money", "area"])
@pytest.mark.parametrize("count", [101, 5000, 50_000])
def test_too_many_digits_are_out_of_range(type, count):
    error = refusal(type, "9" * count)
    assert error.reason is Reason.OUT_OF_RANGE
    assert len(error.detail) < 200


def test_long_amounts_are_not_rounded():
    digits = "1234567890" * 6
    assert parse_value("integer", f"-{digits}") == -int(digits)
    assert parse_value("number", f"{digits}.5 million") == int(digits) * 10**6 + 500_000
    assert parse_value("area", f"{digits} ha") == int(digits) * 10**4


@pytest.mark.parametrize(("text", "expected"), [("50 m2", 50), ("50,5m²¹", 50.5), ("Plotas, a: 6", 600)])
def test_the_digit_of_a_unit_or_footnote_is_no_part_of_an_area(text, expected):
    assert parse_value("area", text, locale="lt") == expected


def test_texts_of_one_shape_are_each_read_by_their_own_digits():
    read = converter("area", locale="en")
    assert [read(text, Context()) for text in ("1,250 m2", "0,250 m2")] == [1250, Decimal("0.25")]
    with pytest.raises(InvalidValue):
        read("1,250 m3", Context())


def test_a_number_under_another_label_is_no_area():
    assert refusal("area", "Butas Nr. 5", locale="lt").reason is Reason.INVALID


def test_raised_digits_are_cents_only_in_money():
    assert parse_value("number", "12⁹⁹") == 12


def test_number_words_come_from_the_pages_lang():
    assert converter("integer")("du", Context(lang="lt")) == 2
    assert refusal("integer", "du").reason is Reason.INVALID
