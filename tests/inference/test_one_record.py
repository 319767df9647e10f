"""Examples on pages of one record, read back on a page that differs from those that were shown."""

from datetime import date

import pytest

NAMES = ["Ash", "Birch", "Cedar", "Douglas Fir", "Elm", "Fig"]
PROSE = "It runs on and on, much as any blurb does. " * 5


def page(n, body):
    return f"<title>Site</title><h1>The {NAMES[n]} Story</h1>{body}"


def links(*names):
    return ", ".join(f'<a href="/{len(name)}">{name}</a>' for name in names)


def trail(n):
    steps = "".join(f"<li>{links(step)}</li>" for step in ("Home", "Books", NAMES[n]))
    word = ["ash", "his", "Paris", "them", "one", "two"][n]
    return (
        f'<ul class="breadcrumb">{steps}<li>This</li></ul><h2>About</h2><p>{PROSE} A book of {word} too.</p>'
    )


def role(n):
    cast = "".join(f"<tr><td>{name} Jr</td><td>Guard</td></tr>" for name in NAMES[: n + 1])
    return (
        f"<table>{cast}<tr><td>{NAMES[n]} Lee</td><td>Director</td></tr><tr><td>Al</td><td>Grip</td></table>"
    )


def columns(n):
    facts = [("Age", "30")] * (n == 3) + [("Height", f"6-{n}"), ("College", f"{NAMES[n]} State")]
    rows = ("".join(f"<td>{fact[side]}</td>" for fact in facts) for side in (0, 1))
    return f"<table><tr>{'<tr>'.join(rows)}</table>"


# The field's name, the page's body, the example on page 0, and the value on page 3.
CASES = {
    "breadcrumb before prose": ("category", trail, "Ash", "Douglas Fir"),
    "first of a labelled list": (
        "director",
        lambda n: f"<p><b>Director:</b> {links(*NAMES[n : n + 1 + (n == 3)])}</p>",
        "Ash",
        "Douglas Fir",
    ),
    "label in the line": (
        "publisher",
        lambda n: f"<p>Pages: 9{n}<br>{'Series: Old<br>' * (n == 3)}Publisher: {NAMES[n]} Press</p>",
        "Ash Press",
        "Douglas Fir Press",
    ),
    "label after the value": ("director", role, "Ash Lee", "Douglas Fir Lee"),
    "heading above the value": ("height", columns, "6-0", "6-3"),
    "link's target": (
        "cuisine",
        lambda n: f"<p>{links('Soho') * (n == 3)} <a href='/cuisine/{n}'>{NAMES[n]} grill</a></p>",
        "Ash grill",
        "Douglas Fir grill",
    ),
    "unit": (
        "economy",
        lambda n: f"<ul class='specs'><li>Red{'<li>Hybrid' * (n == 3)}<li>2{n} mpg<li>5 seats</ul>",
        "20 mpg",
        "23 mpg",
    ),
    "shape": (
        "phone",
        lambda n: (
            f"<table><tr><td>{NAMES[n]} Road{'<tr><td>Suite 4' * (n == 3)}<tr><td>555-496-000{n}</table>"
        ),
        "555-496-0000",
        "555-496-0003",
    ),
    "another month": (
        "printed",
        lambda n: (
            f"<p class='note'>{NAMES[n]} Press {'June' if n == 3 else 'May'} {n + 1}, 2009 first run</p>"
        ),
        "May 1, 2009",
        date(2009, 6, 4),
    ),
    "town with its postcode": (
        "town",
        lambda n: (
            f"<p id='address'>{n + 1} High Road<br>{'Suite 4<br>' * (n == 3)}"
            f"{NAMES[n]}ton, OH 4411{n}<br>(216) 555-010{n}</p>"
        ),
        "Ashton, OH 44110",
        "Douglas Firton, OH 44113",
    ),
    "words after a number, whose child shows it by chance": (
        "left",
        lambda n: f"<p>Boxed</p>{'<p>New</p>' * (n == 3)}<p>1{n + 1} in stock <i>(as of 11/25/2010)</i></p>",
        "11",
        14,
    ),
    "number that is also in a date": (
        "shirt",
        lambda n: f"<p><b>Born:</b> July {20 + 2 * n}, 1975</p><table><tr><th>No. {20 + n}</table>",
        "20",
        23,
    ),
    "maker's name beside the value": (
        "year",
        lambda n: f"<h2>201{n} {'Buick' if n == 3 else 'Audi'} {NAMES[n]}</h2>",
        "2010",
        2013,
    ),
    "one word, where others have several": (
        "film",
        lambda n: (
            f"<h2>{['8mm', 'A Long Way from Home', 'An Ideal Life for Us', 'Blue Streak'][n]} (199{n})</h2>"
        ),
        "8mm",
        "Blue Streak",
    ),
    "heading that is not always a link": (
        "edition",
        lambda n: (
            f"<h5>{NAMES[n]} cut</h5>"
            if n == 3
            else f"<h5><a class='edition' href='/'>{NAMES[n]} cut</a></h5>"
        ),
        "Ash cut",
        "Douglas Fir cut",
    ),
    "marks copied with the example": (
        "maker",
        lambda n: f"<p class='maker'>{NAMES[n]} Works</p>",
        '"Ash&nbsp;Works":',
        "Douglas Fir Works",
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_a_value_is_found_again_by_what_marks_it(suggested, case):
    name, body, example, wanted = CASES[case]
    pages = [page(n, body(n)) for n in range(4)]
    found = suggested(*pages[:3], title="The Ash Story", **{name: example})
    assert found.column(pages[3], name) == [wanted]


def test_a_field_named_title_is_not_drawn_to_the_windows_title(suggested):
    def book(n):
        name = f"{NAMES[n]} Tales"
        return f"<title>{name}{' | On sale' * (n == 3)}</title><p id='top'><b>{name}</b> (used)</p>"

    found = suggested(book(0), book(1), book(2), title="Ash Tales")
    assert found.column(book(3), "title") == ["Douglas Fir Tales"]


def test_breadcrumbs_are_no_listing(suggested):
    steps = [f"<li>{links('Home')}<li>{links('Books')}<li>{links(name + ' Tales')}" for name in NAMES]
    pages = [page(n, f"<ul class='breadcrumb'>{steps[n]}</ul>") for n in range(4)]
    assert suggested(*pages[:3], category="Ash Tales").column(pages[3], "category") == ["Douglas Fir Tales"]


def test_a_number_in_a_hash_gives_no_field(suggested):
    pages = [page(n, "<meta name='key' content='a1bfb5e77c0d'>") for n in range(3)]
    assert list(suggested(*pages, title="The Ash Story", stock="5").fields) == ["title"]


def test_the_field_that_stays_required_is_the_sturdiest(suggested):
    pages = [page(n, f"<p class='name'>by {NAMES[n]} Lee (editor)</p>") for n in range(3)]
    found = suggested(*pages, author_name="Ash Lee", model="The Ash Story")
    assert found.records(page(4, "")) == [{"author_name": None, "model": "The Elm Story"}]


def test_a_word_amid_prose_gives_no_field(suggested):
    pages = [page(n, f"<p id='blurb'>{PROSE} A book of {NAMES[n]}wood too.</p>") for n in range(3)]
    found = suggested(*pages, title="The Ash Story", category="Ashwood")
    assert list(found.fields) == ["title"]
    assert [(miss.name, miss.is_shown) for miss in found.misses] == [("category", True)]


def test_a_regex_that_finds_nothing_does_not_cost_the_record(suggested):
    pages = [page(n, f"<p class='stock'>In stock ({n + 2} left)</p>") for n in range(3)]
    found = suggested(*pages, title="The Ash Story", stock="2 left")
    assert found.records(page(4, "<p class='stock'>Sold out</p>")) == [
        {"title": "The Elm Story", "stock": None}
    ]


def test_a_records_own_table_does_not_make_it_a_listing(suggested):
    def car(n):
        trims = "".join(f"<tr><td>{NAMES[k]}<td>{n + 2}.{k}L V6<td>{n}{k} hp" for k in range(4))
        return page(n, f"<table><tr><th>Trim<th>Engine<th>Power{trims}</table>")

    found = suggested(car(0), car(1), car(2), model="The Ash Story", engine="2.0L V6", power="00 hp")
    assert found.records(car(4)) == [{"model": "The Elm Story", "engine": "6.0L V6", "power": "40 hp"}]


def test_a_title_that_is_also_advertised_still_belongs_to_its_small_list(suggested):
    cards = "".join(f"<div class='card'><h3>{name} box</h3><b>$1{len(name)}</b></div>" for name in NAMES[:3])
    shop = f"<h1>Shop</h1><p>{PROSE * 4}</p><p class='pick'>{links('Ash box')}</p><div>{cards}</div>"
    assert suggested(shop, title="Ash box").column(shop, "title") == ["Ash box", "Birch box", "Cedar box"]


def test_the_letters_of_an_index_are_not_records(suggested):
    entries = [f"{name} {kind}" for name in NAMES for kind in ("bark", "leaf", "root")]
    rows = "".join(
        f"<tr><td><b>{entry[0]}</b><td>" * (at % 3 == 0)
        + f"<tr><td><a href='/{at}'><code class='entry'>{entry}</code></a><td><em>All about {entry}</em>"
        for at, entry in enumerate(entries)
    )
    index = f"<table>{rows}</table>"
    assert suggested(index).column(index, "title") == entries
