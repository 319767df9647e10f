import json
from datetime import date
from decimal import Decimal

import pytest

TOWNS = ["Leeds", "York", "Hull", "Bath", "Ely", "Derby", "Truro"]
MENU = "<ul>" + "".join(f'<li><a href="/in/{town}">{town}</a></li>' for town in TOWNS) + "</ul>"


def listing(first=0, lang="en", price="£{},250.00"):
    items = "".join(
        f'<li class="job"><a href="/job/{n}" title="Baker grade {n}, nights">Baker grade…</a>'
        f'<p class="meta">{TOWNS[n % 7]} · {n + 3} openings · posted {n + 1} May 2024</p>'
        f'<b class="pay">{price.format(20 + n)}</b></li>'
        for n in range(first, first + 6)
    )
    return f'<html lang="{lang}"><h1>Bakery jobs</h1>{MENU}<ol>{items}</ol>'


def job(n, *, facts=None):
    facts = facts or {"Town": TOWNS[n], "Hours": 30 + n, "Reference": f"00{n}7"}
    rows = "".join(f"<tr><td>{label}:</td><td>{value}</td></tr>" for label, value in facts.items())
    similar = "".join(
        f'<div class="similar"><a href="/job/{k}">Baker grade {k}</a>'
        f'<span class="pay">£{20 + k},000</span></div>'
        for k in range(5)
    )
    return (
        f'<html lang="en"><title>Baker grade {n} | Jobs</title>{MENU}'
        f"<h1>Baker grade {n} <small>new</small></h1>"
        f'<p class="salary">£{20 + n},000</p><table>{rows}</table>'
        f'<p id="contact">{"Mill Lane<br>" * (1 + n % 2)}(0113) 496-000{n}<br>Ask for Jo</p>{similar}'
    )


@pytest.mark.parametrize("typed", ["£20,250.00", "20250", "20250.00", "20,250.00"])
def test_a_value_may_be_typed_as_shown_or_plainly(suggested, typed):
    found = suggested(listing(), title="baker grade 0, nights", pay=typed)
    assert found.record_set["each"] == ".job"
    assert found.column(listing(10), "pay")[1] == Decimal(31250)
    assert found.column(listing(10), "title")[1] == "Baker grade 11, nights"


def test_a_plain_value_is_found_in_another_locale(suggested):
    german = listing(lang="de", price="{}.250,50 €")
    assert suggested(german, pay="21250.5").column(german, "pay")[0] == Decimal("20250.50")


def test_a_value_may_be_a_part_of_a_text(suggested):
    found = suggested(listing(), town="Leeds", openings="3", posted="2024-05-01")
    assert found.records(listing(10))[0] == {"town": "Bath", "openings": 13, "posted": date(2024, 5, 11)}


def test_examples_may_come_from_different_items_and_from_the_heading(suggested):
    found = suggested(
        listing(), town="Leeds", openings="3", link="https://jobs.test/job/2", kind="Bakery jobs"
    )
    assert found.records(listing())[1] == {
        "town": "York",
        "openings": 4,
        "link": "/job/1",
        "kind": "Bakery jobs",
    }


def test_pages_of_one_record_are_not_taken_for_their_list_of_similar_ones(suggested):
    found = suggested(job(0), job(1), job(2), title="Baker grade 0", pay="20000")
    assert found.records(job(6)) == [{"title": "Baker grade 6", "pay": Decimal(26000), "pay_currency": "GBP"}]


def test_labels_are_preferred_to_positions_and_to_the_menu(suggested):
    found = suggested(job(0), job(1), job(2), town="Leeds", hours="30", reference="0007")
    shuffled = job(5, facts={"Reference": "0057", "Shift": "late", "Town": "Derby"})
    assert found.records(shuffled) == [{"town": "Derby", "hours": None, "reference": "0057"}]


def test_one_page_is_enough(suggested):
    assert suggested(job(0), hours="30").records(job(4)) == [{"hours": 34}]


def test_a_line_that_shifts_is_found_by_its_shape(suggested):
    found = suggested(job(0), job(2), job(4), phone="(0113) 496-0000")
    assert found.column(job(3), "phone") == ["(0113) 496-0003"]


def test_a_missing_example_is_named_with_the_nearest_text_and_the_rest_is_kept(suggested):
    found = suggested(listing(), title="Bakr grade 0, nihgts", pay="20250")
    assert [(miss.name, miss.nearest) for miss in found.misses] == [("title", "Baker grade 0, nights")]
    assert list(found.fields) == ["pay"]


def test_a_number_is_not_found_inside_another(suggested):
    found = suggested(listing(), year="202")
    assert found.text is None
    assert [miss.name for miss in found.misses] == ["year"]


def test_examples_name_a_tables_columns(suggested):
    rows = "".join(f"<tr><td>{town}</td><td>{n}1</td><td>{n}2</td></tr>" for n, town in enumerate(TOWNS, 1))
    found = suggested(
        f"<table><tr><th>Town</th><th>Won</th><th>Lost</th></tr>{rows}</table>", team="York", lost="22"
    )
    assert found.fields == {"team": {"column": "Town"}, "lost": {"column": "Lost", "type": "integer"}}


def test_examples_are_found_in_json(suggested):
    reply = json.dumps({"data": [{"at": {"town": town}, "pay": n + 0.25} for n, town in enumerate(TOWNS)]})
    assert suggested(reply, town="York", pay="1.25").records(reply)[2] == {
        "town": "Hull",
        "pay": Decimal("2.25"),
    }


def test_an_old_price_that_only_other_items_have_is_left_out(suggested):
    old = '<span class="price was">£99</span>'
    shop = "".join(
        f'<div class="card">{old * (n % 3 == 1)}<span class="price">£1{n}</span></div>' for n in range(9)
    )
    assert suggested(shop, price="10").column(shop, "price") == list(range(10, 19))


def test_a_title_with_a_colon_is_no_label(suggested):
    titles = ["Review: 8 mixers", "Review: ovens", *(f"How they bake in {town}" for town in TOWNS)]
    blog = "".join(
        f'<article><h2><a href="/{n}">{title}</a></h2><p>On {title}</p></article>'
        for n, title in enumerate(titles)
    )
    assert suggested(blog, title=titles[0]).column(blog, "title") == titles
    assert suggested(blog).column(blog, "title") == titles


def test_a_regex_does_not_cut_a_number_at_its_thousands(suggested):
    sizes = ["850", "1 200", "95", "2 400"]
    plots = "".join(f'<div class="plot"><p>Plot of {size} m², by the road</p></div>' for size in sizes)
    assert suggested(plots, area="850").column(plots, "area") == [850, 1200, 95, 2400]


def test_a_cells_first_line_is_a_value_however_many_words_it_has(suggested):
    makes = ["Audi", "Land Rover", "Volvo", "Alfa Romeo"]
    rows = "".join(f"<tr><td>{make}<br>Mark {n}</td><td>201{n}</td></tr>" for n, make in enumerate(makes))
    cars = f"<table><tr><th>Car</th><th>Year</th></tr>{rows}</table>"
    assert suggested(cars, make="Audi").column(cars, "make") == makes


def book(n):
    """Layout tables with no classes, labels in bold, and lines that come and go."""
    series = f"<b>Series:</b> Tales of {TOWNS[n]}<br>" * (n % 2)
    return (
        f"<title>Shop: The {TOWNS[n]} Affair</title><table><tr><td>{MENU}</td><td><table>"
        f"<tr><td><font size=4><b>The {TOWNS[n]} Affair</b></font> (Paperback)<br>"
        f'by <a href="/a">{"Ann " * (n % 3)}{TOWNS[-n]}</a></td></tr>'
        f"<tr><td>List: <strike>${n + 20}.00</strike><br>Ours: <b>${n + 10}<sup>99</sup></b></td></tr>"
        f"<tr><td>{series}<b>Publisher:</b> {TOWNS[n - 2]} Press (May {n + 1}, 2009)<br>"
        f"<b>ISBN-13:</b> 978000000000{n}<br><b>Pages</b> {100 + n}</td></tr></table></td></tr></table>"
    )


def test_a_page_of_layout_tables_is_read_by_its_words(suggested):
    examples = {"title": "The Leeds Affair", "author": "Leeds", "price": "10.99", "publisher": "Derby Press"}
    examples |= {"published": "May 1, 2009", "isbn": "9780000000000", "pages": "100"}
    assert suggested(book(0), book(2), book(4), **examples).records(book(5)) == [
        {
            "title": "The Derby Affair",
            "author": "Ann Ann Hull",
            "price": Decimal("15.99"),
            "price_currency": "$",
            "publisher": "Bath Press",
            "published": date(2009, 5, 6),
            "isbn": "9780000000005",
            "pages": 105,
        }
    ]
