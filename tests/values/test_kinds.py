"""Ranges, rates, durations, quantities, times, months, zones, years, phones and addresses."""

from datetime import UTC, date, datetime, time
from decimal import Decimal

import pytest

from siftwell import InvalidValue, Money, Range, parse_value
from siftwell.cli.traces import shown
from siftwell.errors import UsageError
from siftwell.values import Context, Rate, converter

FETCHED = datetime(2026, 3, 10, 12, tzinfo=UTC)
REFUSED = None


def table(type, cases, **options):
    name = "-".join([type, *map(str, options.values())])
    return [pytest.param(type, text, options, value, id=f"{name}-{text}") for text, value in cases.items()]


CASES = [
    *table(
        "money",
        {
            "$1,350 - $1,700 per month": "1350 $ to 1700 $",
            "$50-70k": "50000 $ to 70000 $",
            "$50k - $70k+": "50000 $ to null",
            "1-2 mln €": "1000000 EUR to 2000000 EUR",
            "between €5 and €10": "5 EUR to 10 EUR",
            "100円から200円まで": "100 JPY to 200 JPY",
            "50,- - 70,- Kč": "50 CZK to 70 CZK",
            "Rs. 500 - Rs. 700": "500 Rs. to 700 Rs.",
            "from €10": "10 EUR to null",
            "up to €500": "null to 500 EUR",
            "129 € -15%": "129 EUR to 129 EUR",
            "2 rooms - 500 €": "500 EUR to 500 EUR",
            **dict.fromkeys(
                ["$30 - $20", "$10 - €20", "Was $20 - Now $25", "Save $5-$10", "$10 or $20"], REFUSED
            ),
        },
        range=True,
    ),
    *table(
        "integer",
        {"51-200 employees": "51 to 200", "-5 - -2": "-5 to -2", "10+": "10 to null", "<5": "null to 5"}
        | dict.fromkeys(["2019-20", "2 apples - 5 pears", "12 of 40", "1-2-3"], REFUSED),
        range=True,
    ),
    *table("area", {"45-60 m²": "45 to 60", "1 - 2 ha": "10000 to 20000"}, range=True),
    *table("duration", {"10-15 min": "600 to 900", "30 min - 1 hr": "1800 to 3600"}, range=True),
    *table(
        "date",
        {
            "Jul 11 - 16, 2024": "2024-07-11 to 2024-07-16",
            "Dec 28 - Jan 3, 2025": "2024-12-28 to 2025-01-03",
            "2024-01-05 - 2024-02-07": "2024-01-05 to 2024-02-07",
            "before June 9, 2022": "null to 2022-06-09",
            "May 5, 2021 - present": "2021-05-05 to null",
            "Jul 11 - 16": REFUSED,
            "May 7 - 5, 2021": REFUSED,
        },
        range=True,
    ),
    *table(
        "date",
        {"15.-17. Juni": "2026-06-15 to 2026-06-17", "28.02.-15.03.": "2026-02-28 to 2026-03-15"},
        range=True,
        locale="de",
        year="next",
    ),
    *table(
        "time",
        {"9-5pm": "09:00:00 to 17:00:00", "7-9pm": "19:00:00 to 21:00:00", "9:00-5:00": REFUSED}
        | {"22:00 – 02:00": "22:00:00 to 02:00:00", "noon - 3pm": "12:00:00 to 15:00:00"},
        range=True,
    ),
    *table("datetime", {"June 9, 2022 10pm - 2am": "2022-06-09 22:00:00 to 2022-06-10 02:00:00"}, range=True),
    *table(
        "money",
        {
            "£1,200 pcm (£277 pw)": "1200 GBP per month",
            "1 850 €/m²": "1850 EUR per m2",
            "2,49 € / 100 g": "2.49 EUR per 100g",
            "Monthly rent: €900": "900 EUR per month",
            "時給1200円": "1200 JPY per hour",
            "£50 per person per night": "50 GBP per person/night",
            "€5 per widget": "5 EUR per widget",
            "€5": "5 EUR",
        },
        per=True,
    ),
    *table("money", {"86 000 € (1 323 €/m²)": "1323 EUR", "12 €": "12 EUR", "5 €/mo": REFUSED}, per="m²"),
    *table(
        "duration",
        {"PT1H30M": "5400", "P0Y0M0DT0H35M0.000S": "2100", "1 hr 20 min": "4800", "1:20:05": "4805"}
        | {"1h30": "5400", "1½ hours": "5400", "3:45 min": "225", "1:23.45": "83.45", "1時間30分": "5400"}
        | dict.fromkeys(["3:45", "90", "P1M", "3 months", "3 days ago", "5 kg", "1 hour 90 min"], REFUSED),
    ),
    *table("duration", {"90": "5400", "3:45": "225", "2 h": "7200"}, unit="minute"),
    *table("duration", {"1 val. 20 min.": "4800", "5 m.": REFUSED}, locale="lt"),
    *table(
        "quantity",
        {"500 g": "0.5", "1 lb 4 oz": "0.5669904625", "2 kg (4.4 lb)": "2", "Weight (g): 250": "0.25"}
        | dict.fromkeys(["5 km", "2 x 500 g", "5 kg/m²", "2 tons", "up to 5 kg", "$5"], REFUSED),
        unit="kg",
    ),
    *table("quantity", {"5'11\"": "180.34", "5 ft 2": "157.48", "5 m²": REFUSED}, unit="cm"),
    *table("quantity", {"212°F": "100", "-5 °C": "-5"}, unit="°C"),
    *table("quantity", {"1 pint": "0.56826125"}, unit="l", locale="en-GB"),
    *table("quantity", {"1 pint": REFUSED}, unit="l"),
    *table(
        "time",
        {"2:30 pm": "14:30:00", "14h": "14:00:00", "9.30 Uhr": "09:30:00", "10:00 CET": "10:00:00+01:00"}
        | dict.fromkeys(["9 - 5pm", "25:00", "before 5pm", "half past 3pm", "5"], REFUSED),
    ),
    *table(
        "month",
        dict.fromkeys(["July 2026", "07/2026", "2026年7月", "Jul '26", "2026-07-15"], "2026-07")
        | dict.fromkeys(["July", "2026", "Q3 2026", "June-July 2026", "2019-20"], REFUSED),
    ),
    *table(
        "datetime",
        {
            "March 3, 2024 10:00 AM": "2024-03-03 10:00:00-06:00",
            "July 3, 2024 7pm CT": "2024-07-03 19:00:00-05:00",
            "July 3, 2024 7pm ET": "2024-07-03 19:00:00-04:00",
            "March 3, 2024 10:00 CST": "2024-03-03 10:00:00-06:00",
            "2024-07-03T10:00:00Z": "2024-07-03 10:00:00+00:00",
            "2024-03-10T02:30": REFUSED,
        },
        timezone="America/Chicago",
    ),
    *table("datetime", {"March 3, 2024 10:00 AM PST": "2024-03-03 10:00:00+08:00"}, locale="en-PH"),
    *table("datetime", {"9 June 2022 11:00 BST": "2022-06-09 11:00:00+01:00"}, locale="en-GB"),
    *table(
        "datetime", {"/Date(1741111200000)/": "2025-03-04 18:00:00+00:00", "9 June 2022 11:00 CST": REFUSED}
    ),
    *table("date", {"Mar 10": "2026-03-10", "Jan 2": "2027-01-02", "Feb 29": "2028-02-29"}, year="next"),
    *table("date", {"Mar 11": "2025-03-11", "25/12": "2025-12-25", "03/04": REFUSED}, year="past"),
    *table(
        "date",
        dict.fromkeys(
            ["June 9, 2022 • 4 min read", "Ann | 9 June 2022 | 3 comments", "Valid until 9 June 2022"],
            "2022-06-09",
        )
        | dict.fromkeys(["June 9, 2022 - 12", "June 9, 2022 | June 12, 2022", "Apr 17"], REFUSED),
    ),
    *table(
        "phone",
        {"(212) 555-0123": "+12125550123", "tel:+44-20-7946-0958": "+442079460958"}
        | dict.fromkeys(["555-0123", "212-555-01**", "212-555-0123 / 212-555-0124"], REFUSED),
        locale="en-US",
    ),
    *table("phone", {"8 612 34567": "+37061234567"}, locale="lt"),
    *table("phone", {"0044 20 7946 0958": "+442079460958", "020 7946 0958": REFUSED}),
    *table(
        "email",
        dict.fromkeys(
            ["mailto:ann@shop.example?subject=x", "ann [at] Shop [dot] example"], "ann@shop.example"
        )
        | dict.fromkeys(["a***@shop.example", "a@shop.example, b@shop.example", "logo@2x.png"], REFUSED),
    ),
    *table(
        "boolean",
        {
            "In stock (22 available)": "True",
            "https://schema.org/OutOfStock": "False",
            "Нет в наличии": "False",
        }
        | dict.fromkeys(["https://schema.org/PreOrder", "In stock (0)"], REFUSED),
    ),
    *table(
        "status",
        {"Laisvas (akcija)": "0", "Rezervuotas iki 06.15": "1", "Laisvas (parduotas)": REFUSED},
        locale="lt",
    ),
    *table(
        "rooms",
        dict.fromkeys(["3 bed 2 bath", "Helle 3-Zimmer-Wohnung in Mitte", "3 dormitorios y 1 baño"], "3")
        | dict.fromkeys(
            ["1 & 2 bed flats", "up to 4 bedrooms", "Studio - 2 bed", "3 rooms, 2 bedrooms"], REFUSED
        ),
    ),
    *table(
        "floor",
        dict.fromkeys(["5 (mansarda)", "Planta 5ª", "5th floor with lift", "2 kamb. butas, 5 aukštas"], "5")
        | dict.fromkeys(["above 3rd floor", "Ground and 1st floor", "3 floor house in Leeds"], REFUSED),
    ),
    *table("datetime", {"12:30 Uhr am 09.06.2022": "2022-06-09 12:30:00"}, locale="de"),
    *table("datetime", {"9 juin 2022 à 11h": "2022-06-09 11:00:00"}, locale="fr"),
    *table("datetime", {"June 9, 2022 at 11 AM Eastern Time": "2022-06-09 11:00:00-04:00"}, locale="en-US"),
]


@pytest.mark.parametrize(("type", "text", "options", "expected"), CASES)
def test_a_text_gives_its_value_or_is_refused(type, text, options, expected):
    try:
        value = shown(parse_value(type, text, fetched_at=FETCHED, **options))
    except InvalidValue:
        value = REFUSED
    assert value == expected


def test_values_are_of_their_own_types():
    assert parse_value("money", "€5+", range=True) == Range(Money(Decimal(5), "EUR"), None)
    assert parse_value("money", "€5/h", per=True) == Rate(Decimal(5), "EUR", "hour")
    assert parse_value("date", "1 May 2020", range=True) == Range(date(2020, 5, 1), date(2020, 5, 1))
    assert parse_value("time", "7pm") == time(19)


def test_other_values_show_that_a_stopwatch_leads_with_minutes():
    assert converter("duration")("3:45", Context(peers=lambda: ["1:02:03"])) == 225


@pytest.mark.parametrize(
    ("type", "options", "mend"),
    [
        ("quantity", {}, 'unit = "kg"'),
        ("quantity", {"unit": "furlongs"}, "unknown unit"),
        ("duration", {"unit": "kg"}, '"minute"'),
        ("text", {"range": True}, "goes with integer"),
        ("number", {"per": True}, "goes with money"),
        ("date", {"year": "last"}, '"past" or "next"'),
        ("time", {"timezone": "CST"}, "unknown timezone"),
    ],
)
def test_a_wrong_option_names_its_mend(type, options, mend):
    with pytest.raises(UsageError, match=mend):
        parse_value(type, "1", **options)


@pytest.mark.parametrize(
    ("texts", "seconds", "open_question"),
    [
        (["1:20:05", "4:30", "1.250 s"], [4805, 270], "decimals or thousands"),
        (["1.5 h", "1.250 h", "4:30"], [5400, 4500], "hours or minutes"),
    ],
)
def test_evidence_of_hours_and_of_decimal_marks_is_kept_apart(texts, seconds, open_question):
    read, page = converter("duration"), Context(peers=lambda: texts)
    assert [read(text, page) for text in texts[:2]] == seconds
    with pytest.raises(InvalidValue, match=open_question):
        read(texts[2], page)
