from datetime import UTC, date, datetime

import pytest

from siftwell.errors import InvalidValue, Reason
from siftwell.values import Context, converter, parse_value

FETCHED = datetime(2024, 3, 31, 12, tzinfo=UTC)
MARCH_4, APRIL_3 = date(2021, 3, 4), date(2021, 4, 3)


def read(text, *peers, lang=None, **options):
    try:
        return converter("date", **options)(text, Context(lang, FETCHED, peers=lambda: peers))
    except InvalidValue as error:
        return error.reason


def test_day_and_month_order_is_settled_by_evidence_that_agrees():
    assert read("03/04/2021", "25/12/2021") == APRIL_3
    assert read("03/04/2021", "12/25/2021 10:30") == MARCH_4
    assert read("03/04/2021", "25/12/2021", lang="en") == APRIL_3
    assert read("03/04/2021", "25/12/2021", locale="en-US", date_order="MDY") == MARCH_4
    assert read("25/12/2021", date_order="MDY") == date(2021, 12, 25)


def test_missing_or_clashing_evidence_of_order_is_ambiguous():
    assert read("03/04/2021", lang="en-GB") is Reason.AMBIGUOUS
    assert read("03/04/2021", "2021-12-25") is Reason.AMBIGUOUS
    assert read("03/04/2021", "25/12/2021", "12/25/2021") is Reason.AMBIGUOUS
    assert read("03/04/2021", "25/12/2021", locale="en-US") is Reason.AMBIGUOUS
    assert read("03/04/2021", "25/12/2021", lang="en-US") is Reason.AMBIGUOUS
    assert read("03/04/21", "25/12/21", locale="en-US") is Reason.AMBIGUOUS
    assert read("03.04.2021", locale="en-US") is Reason.AMBIGUOUS


def test_an_ambiguous_date_names_the_setting():
    with pytest.raises(InvalidValue, match='date_order = "DMY" or "MDY"'):
        parse_value("date", "03/04/2021")


def test_a_month_that_differs_by_language_needs_one():
    assert read("7 listopada 2020") is Reason.AMBIGUOUS
    assert read("7 listopada 2020", lang="pl") == date(2020, 11, 7)
    assert read("7 listopada 2020", locale="hr") == date(2020, 10, 7)


def test_a_boilerplate_lang_does_not_hide_another_languages_month():
    assert read("2022 m. kovo 7 d.", lang="en") == date(2022, 3, 7)


@pytest.mark.parametrize(
    "text",
    [
        *(
            "an",
            "75.2 (24)",
            "kovas 21",
            "May 5 at 10",
            "12 May 10 comments",
            "10 comments March 2021",
            "2021-W05-3",
        ),
        *("5 to 20 2021", "5 May 2021 BC", "1402/05/12", "16 May 2560", "5 May 60", "last month"),
        *("30+ days ago", "more than 3 days ago", "99999999999 days ago"),
    ],
)
def test_what_is_not_one_whole_date_is_refused(text):
    assert isinstance(read(text), Reason)


@pytest.mark.parametrize(
    ("text", "locale", "expected"),
    [
        ("yesterday", None, date(2024, 3, 30)),
        ("Posted 3 days ago", "en", date(2024, 3, 28)),
        ("the day before yesterday", "en", date(2024, 3, 29)),
        ("1 month ago", "en", date(2024, 2, 29)),
        ("13 hours ago", "en", date(2024, 3, 30)),
        ("prieš 2 savaites", "lt", date(2024, 3, 17)),
        ("Įdėta vakar, 10:15", "lt", date(2024, 3, 30)),
        ("vor 2 Tagen", None, date(2024, 3, 29)),
        ("3日前", "ja", date(2024, 3, 28)),
    ],
)
def test_relative_dates_count_from_the_first_fetch(text, locale, expected):
    assert read(text, locale=locale) == expected
    with pytest.raises(InvalidValue, match="fetched"):
        parse_value("date", text, locale=locale)


@pytest.mark.parametrize(
    ("text", "locale", "expected"),
    [
        ("2 hours ago", "en", "2024-03-31T10:00:00+00:00"),
        ("yesterday at 3pm", "en", "2024-03-30T15:00:00"),
        ("May 5, 2021 10:00 GMT+2", "en", "2021-05-05T10:00:00+02:00"),
        ("May 5, 2021 at noon", "en", "2021-05-05T12:00:00"),
        ("5. Mai 2021, 3:00 Uhr nachmittags", "de", "2021-05-05T15:00:00"),
        ("25.7.2018 klo 17.45", "fi", "2018-07-25T17:45:00"),
        (1_700_000_000, None, "2023-11-14T22:13:20+00:00"),
        (1_700_000_000_500, None, "2023-11-14T22:13:20.500000+00:00"),
    ],
)
def test_a_datetime_keeps_its_time_and_only_a_stated_zone(text, locale, expected):
    assert parse_value("datetime", text, locale=locale, fetched_at=FETCHED).isoformat() == expected
