from datetime import UTC, date, datetime
from decimal import Decimal

import pytest

from siftwell.extraction.results import SavedPage
from siftwell.jobs.suggest import suggest

NAMES = ["Sunny loft", "Garden house", "Quiet studio", "River view", "Old mill", "Corner flat"]


def cards(extra):
    return '<html lang="en-GB">' + "".join(
        f'<div class="card"><h2><a href="/f/{n}">{name}</a></h2>{extra(n + 1)}</div>'
        for n, name in enumerate(NAMES)
    )


def extras(page, examples=None):
    """The first row, without its title and link."""
    found = suggest(page, examples)
    row = dict(zip((column.name for column in found.table.columns), found.rows[0], strict=True))
    return {name: value for name, value in row.items() if name not in ("title", "link") and name[0] != "_"}


@pytest.mark.parametrize(
    ("classes", "name"),
    [
        ("rnxqh_uss", "text"),
        ("brxe-kqzvna brxe-text", "text"),
        ("iva-item-text-Ge6dR marning", "text"),
        ("tmp-mr-3 d-inline-block", "text"),
        ("text-neutral text-body-2", "text"),
        ("sc-bdVaJa fenoba", "text"),
        ("MuiTypography-root", "text"),
        ("c-tile__sellerText css-1x2y3z", "seller"),
        ("Card_location__3xK9a", "location"),
        ("card-wattage", "wattage"),
    ],
)
def test_only_a_class_that_a_person_wrote_names_a_field(classes, name):
    assert list(extras(cards(lambda n: f'<p class="{classes}">Kind {"ABCDEFG"[n]}</p>'))) == [name]


@pytest.mark.parametrize(
    ("markup", "wanted"),
    [
        ("<p>+44 20 7946 095{n}</p>", {"phone": "+442079460951"}),
        ("<p><b>Tel:</b> 020 7946 095{n}</p>", {"phone": "+442079460951"}),
        ('<a href="tel:+44207946095{n}">Call</a>', {"phone": "+442079460951"}),
        ("<p>ann{n}@Lets.test</p>", {"email": "ann1@lets.test"}),
        ('<a href="mailto:ann{n}@lets.test?subject=Flat">Write</a>', {"email": "ann1@lets.test"}),
        ("<p>Weight: {n}.5 kg</p>", {"weight_kg": Decimal("1.5")}),
        ("<p>{n}.5 km</p>", {"km": Decimal("1.5")}),
        ("<p>Area (km²): {n}</p>", {"area_km2": 1}),
        ("<p>{n}–9 May 2025</p>", {"date_min": date(2025, 5, 1), "date_max": date(2025, 5, 9)}),
        ("<p>Dec 2{n} - Jan 3, 2025</p>", {"date_min": date(2024, 12, 21), "date_max": date(2025, 1, 3)}),
        ("<p>1{n}/05/2025 - 20/06/2025</p>", {"date_min": date(2025, 5, 11), "date_max": date(2025, 6, 20)}),
        ("<p>{n}K</p>", {"text": "1K"}),
    ],
)
def test_a_value_gets_the_type_that_its_form_shows(markup, wanted):
    assert extras(cards(lambda n: markup.format(n=n))) == wanted


def test_amounts_in_two_units_are_given_in_the_usual_one():
    found = suggest(cards(lambda n: f"<p class=weight>{f'{n} kg' if n > 1 else '500 g'}</p>"))
    assert ('unit = "kg"' in found.text, found.rows[0][1]) == (True, Decimal("0.5"))


@pytest.mark.parametrize(
    ("day", "wanted"),
    [("2{n} December", date(2025, 12, 21)), ("Feb {n}", date(2026, 2, 1)), ("{n}1 January", None)],
)
def test_a_day_with_no_year_gets_one_only_if_all_lie_on_one_side_of_the_fetch(day, wanted):
    page = cards(lambda n: f"<p>{day.format(n=n if wanted else n % 3)}</p>")
    saved = SavedPage("page", page, fetched_at=datetime(2026, 1, 15, tzinfo=UTC))
    assert list(extras(saved).values()) == [wanted or "11 January"]
    assert list(extras(page).values()) == [day.format(n=1)]  # a file does not say when it was fetched


def test_days_with_an_open_start_lose_no_row():
    saved = SavedPage(
        "page", cards(lambda n: f"<p>Until {n} Feb</p>"), fetched_at=datetime(2026, 1, 15, tzinfo=UTC)
    )
    assert len(suggest(saved).rows) == 6


def test_a_day_and_a_range_of_days_are_two_fields():
    page = cards(lambda n: f"<i>{n} Feb</i><p>{n}–9 May 2026</p>")
    saved = SavedPage("page", page, fetched_at=datetime(2026, 1, 15, tzinfo=UTC))
    assert sorted(extras(saved).values()) == [date(2026, 2, 1), date(2026, 5, 1), date(2026, 5, 9)]


def test_a_phone_number_comes_back_as_its_example_was_written():
    assert extras(cards(lambda n: f"<p>020 7946 095{n}</p>"), {"phone": "020 7946 0951"}) == {
        "phone": "020 7946 0951"
    }


def test_an_example_settles_the_order_of_day_and_month():
    page = cards(lambda n: f"<p class=added>0{n}/02/2025</p>").replace("en-GB", "en")
    assert extras(page, {"added": "2025-02-01"}) == {"added": date(2025, 2, 1)}


def test_the_price_keeps_its_name_and_its_cents():
    price = (
        "<p class=price><span class=whole><i>£</i><i>{n}9</i></span><span class=rest><i>.</i>99</span></p>"
    )
    row = extras(cards(lambda n: f"<s class=price-change>£{n}</s>" + price.format(n=n)))
    assert row["price"] == Decimal("19.99")


def test_a_field_may_be_called_as_the_currency_column_is():
    page = cards(lambda n: f"<p class=price>£{n}5</p><p class=price-currency>Pounds, rate {n}</p>")
    assert extras(page)["price_currency"] == "GBP"


def test_cards_whose_titles_are_h1_are_still_a_list():
    page = cards(lambda n: f"<p class=price>£{n}5</p>").replace("h2", "h1")
    assert len(suggest(page, {"title": NAMES[0], "price": 15}).rows) == 6


def test_a_declared_price_that_the_page_shows_as_the_former_one_is_passed_over():
    page = """<div itemscope itemtype="https://schema.org/Product"><h1>Kettle</h1>
    <meta itemprop=price content=219.99><p class=original-price>€219.99</p>
    <p class=delivery><b class=price>€4.00</b> by post</p><p class=price>€110.00</p></div>"""
    assert extras(page)["price"] == 110
