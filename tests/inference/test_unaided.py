import json
import tomllib
from datetime import date
from decimal import Decimal

import pytest

NAMES = [
    "Oak table",
    "Brass lamp",
    "Wool rug",
    "Pine shelf",
    "Clay jug",
    "Iron stove",
    "Linen sheet",
    "Cane chair",
]
MENU = "".join(
    f'<li class="entry"><a href="/c/{n}">Department number {n}</a> <em>{n * 7} things</em></li>'
    for n in range(30)
)


def page(body, lang="en-GB"):
    return (
        f'<html lang="{lang}"><title>Shop</title><body><nav><ul>{MENU}</ul></nav><h1>All things</h1>{body}'
        f'<div class="site-footer"><ul>{MENU}</ul></div>'
    )


def card(n, price=None, extra="", classes="card"):
    price = price or f"£{10 + n}.50"
    return (
        f'<div class="{classes}"><img src="/i/{n}.jpg"><h3><a href="/p/{n}">{NAMES[n]}</a></h3>'
        f'<span class="price">{price}</span>{extra}<button>Add to basket</button></div>'
    )


def cards(make=card):
    return "".join(map(make, range(len(NAMES))))


def test_finds_the_cards_and_not_the_longer_menu(suggested):
    shop = page(cards())
    found = suggested(shop)
    assert found.record_set["each"] == ".card"
    assert found.record_set["key"] == "link"
    assert tomllib.loads(found.text)["locale"] == "en-GB"
    assert found.records(shop)[1] == {
        "title": "Brass lamp",
        "price": Decimal("11.50"),
        "price_currency": "GBP",
        "link": "/p/1",
        "image": "/i/1.jpg",
    }


def test_a_grid_gives_its_cards_and_not_its_rows(suggested):
    shop = page("".join(f'<div class="shelf">{card(n)}{card(n + 1)}</div>' for n in range(0, 8, 2)))
    assert suggested(shop).column(shop, "title") == NAMES


def test_a_class_that_most_items_have_does_not_lose_the_rest(suggested):
    def make(n):
        return card(n, extra=f"<p>Fine thing number {n}</p>" * (n < 6), classes="card" + " instock" * (n < 6))

    shop = page(cards(make))
    assert suggested(shop).column(shop, "title") == NAMES


def test_a_part_that_some_items_lack_is_optional_and_never_borrowed(suggested):
    shop = page(cards(lambda n: card(n, extra=f'<span class="maker">Maker {"ABCDEFGH"[n]}</span>' * (n % 2))))
    found = suggested(shop)
    assert found.fields["maker"] == {"css": ".maker", "required": False}
    assert found.column(shop, "maker")[:3] == [None, "Maker B", None]


@pytest.mark.parametrize(
    "old",
    ['<del class="price">£99.00</del>', "<s>£99.00</s>", '<span class="price old-price">£99.00</span>'],
)
def test_an_old_price_is_not_taken_for_the_price(suggested, old):
    shop = page(
        cards(lambda n: card(n).replace('<span class="price">', old * (n % 3 == 0) + '<span class="price">'))
    )
    assert suggested(shop).column(shop, "price") == [Decimal(f"{10 + n}.50") for n in range(8)]


def test_words_in_place_of_a_price_reject_no_item(suggested):
    shop = page(cards(lambda n: card(n, price="Call us" if n == 3 else None)))
    assert suggested(shop).column(shop, "price")[2:5] == [Decimal("12.50"), None, Decimal("14.50")]


def test_generated_class_names_are_passed_over(suggested):
    def make(n):
        return (
            f'<li class="css-1q2w3e flex mt-2"><a class="sc-bdVaJa" href="/p/{n}">'
            f'<h2 class="x9f3k2a">{NAMES[n]}</h2></a>'
            f'<div class="Card_price__3xK9a text-lg">{n + 1},99 €</div></li>'
        )

    shop = page(f"<main><ul>{cards(make)}</ul></main>", "de")
    found = suggested(shop)
    assert not any(name in found.text for name in ("1q2w3e", "bdVaJa", "x9f3k2a", "3xK9a", "mt-2", "nth-"))
    assert found.column(shop, "price")[0] == Decimal("1.99")


def test_tags_are_one_list(suggested):
    def make(n):
        tags = "".join(
            f'<a class="tag" href="/t/{word}">{word}</a>' for word in ["old", "new", "big"][: n % 3 + 1]
        )
        return card(n, extra=f'<div class="tags">{tags}</div>')

    shop = page(cards(make))
    assert suggested(shop).column(shop, "tags")[:2] == [["old"], ["old", "new"]]


def test_unnamed_facts_that_shift_are_not_read_by_position(suggested):
    def make(n):
        facts = [f"{n + 1} beds"] * (n % 2) + [f"{50 + n} m²", f"built {1990 + n}"]
        return card(n, extra="<ul>" + "".join(f"<li>{fact}</li>" for fact in facts) + "</ul>")

    assert "nth-" not in suggested(page(cards(make))).text


def test_labels_name_fields(suggested):
    def make(n):
        return card(
            n, extra=f"<dl><dt>Weight</dt><dd>{n}.5</dd><dt>Added</dt><dd>{n + 1} March 2024</dd></dl>"
        )

    shop = page(cards(make))
    found = suggested(shop)
    assert found.fields["weight"] == {"label": "Weight", "type": "number"}
    assert found.column(shop, "added")[1] == date(2024, 3, 2)


def test_an_item_may_go_on_in_the_next_row(suggested):
    rows = "".join(
        f'<tr class="story"><td>{n}.</td>'
        f'<td><a class="headline" href="/s/{n}">{name} is back in fashion</a></td></tr>'
        f'<tr><td></td><td><span class="score">{n * 3}</span></td></tr><tr class="gap"></tr>'
        for n, name in enumerate(NAMES)
    )
    news = page(f"<table>{rows}</table>")
    assert suggested(news).column(news, "score") == [n * 3 for n in range(8)]


def test_a_heading_between_items_is_not_given_to_the_item_above(suggested):
    shop = page(cards(lambda n: f'<div class="day">Day {n}</div>' + card(n)) + '<div class="pager">1</div>')
    assert "Day" not in str(suggested(shop).records(shop))


def test_a_table_is_read_by_its_headers_and_codes_keep_their_zeros(suggested):
    rows = "".join(
        f"<tr><td>{name}</td><td>0{n}100</td><td>{'–' if n == 2 else f'1,20{n}'}</td><td>Apollo {n}</td></tr>"
        for n, name in enumerate(NAMES)
    )
    stock = page(f"<table><tr><th>Item</th><th>Bin</th><th>Units sold</th><th>Range</th></tr>{rows}</table>")
    found = suggested(stock)
    assert found.records(stock)[1] == {
        "item": "Brass lamp",
        "bin": "01100",
        "units_sold": 1201,
        "range": "Apollo 1",
    }
    assert found.column(stock, "units_sold")[2] is None


def test_a_product_is_read_from_its_json_ld_and_not_from_the_similar_ones(suggested):
    offer = {"@type": "Offer", "price": "19.90", "priceCurrency": "EUR"}
    thing = {"@type": "Product", "name": "Kettle", "sku": "007", "brand": {"name": "Acme"}, "offers": [offer]}
    product = page(f'<script type="application/ld+json">{json.dumps({"@graph": [thing]})}</script>{cards()}')
    product = product.replace("All things", "Kettle")
    assert suggested(product).records(product) == [
        {"name": "Kettle", "sku": "007", "brand": "Acme", "price": Decimal("19.90"), "currency": "EUR"}
    ]


@pytest.mark.parametrize(
    "script", ['<script id="__NEXT_DATA__" type="application/json">{}', "<script>window.STATE = {};"]
)
def test_a_page_built_by_scripts_is_read_from_their_json(suggested, script):
    products = [{"id": n, "title": name, "cost": {"amount": n + 0.5}} for n, name in enumerate(NAMES)]
    shell = (
        '<div id="root"></div>' + script.format(json.dumps({"props": {"products": products}})) + "</script>"
    )
    assert suggested(shell).records(shell)[1] == {
        "id": "1",
        "title": "Brass lamp",
        "cost_amount": Decimal("1.5"),
    }


def test_a_json_reply_gives_its_list_and_its_next_url(suggested):
    results = [
        {"name": name, "in stock": n % 2 == 0, "sizes": ["s", "m"][: n % 3]} for n, name in enumerate(NAMES)
    ]
    reply = json.dumps({"next": "https://shop.test/api?page=2", "results": results})
    found = suggested(reply)
    assert tomllib.loads(found.text)["crawl"]["follow"] == [{"json": "next"}]
    assert found.records(reply)[2] == {"name": "Wool rug", "in_stock": True, "sizes": ["s", "m"]}


@pytest.mark.parametrize("body", ["", "<p>Thank you for your order, and do come again.</p>" * 3])
def test_a_page_with_only_menus_and_prose_gives_no_recipe(suggested, body):
    assert suggested(page(body)).text is None


def test_scraped_text_in_a_recipe_stays_text(suggested):
    heading = "Count \"net\" \\ 'x' #1 ]\n[crawl]\nproxy = \x1b[2J\x9b"
    rows = "".join(f"<tr><td>{name}</td><td>{n}</td></tr>" for n, name in enumerate(NAMES))
    stock = page(f"<table><tr><th>Item</th><th>{heading}</th></tr>{rows}</table>")
    found = suggested(stock)
    assert all(line.isprintable() for line in found.text.split("\n"))
    assert list(tomllib.loads(found.text)["crawl"]) == ["follow"]
    assert list(found.records(stock)[3].values()) == ["Pine shelf", 3]


def test_a_scripts_settings_are_no_list(suggested):
    packages = [{"name": f"tool{n}", "location": f"vendor.bundles.tool{n}.main"} for n in range(9)]
    assert (
        suggested(f"<script>require = {json.dumps({'packages': packages})}</script>{'<p>Sign in' * 300}").text
        is None
    )


def test_tables_with_unlike_headers_are_not_read_as_one(suggested):
    def table(headings, count):
        rows = "".join(f"<tr><td>{headings[0]} number {n}<td>{n}4" for n in range(count))
        return f"<table class=data><tr><th>{headings[0]}<th>{headings[1]}{rows}</table>"

    page = table(("Town", "People"), 12) + table(("River", "Length"), 8)
    assert suggested(page).column(page, "town") == [f"Town number {n}" for n in range(12)]


def test_cards_that_a_table_lays_out_are_read_by_their_parts(suggested):
    row = "<tr><td><img src=/{0}.jpg><td><h3>Flat {0}b</h3><p class=address>{0} High Road<p class=price>£9{0}"
    page = f"<table>{''.join(map(row.format, range(1, 7)))}</table>"
    assert suggested(page).column(page, "address")[0] == "1 High Road"


def test_an_old_price_inside_the_prices_box_is_not_cut_out_as_the_price(suggested):
    def make(n):
        return card(n, price="<span class=old-price>£99.00</span> " * (n % 3 == 0) + f"£{10 + n}.50")

    shop = page(cards(make))
    assert suggested(shop).column(shop, "price") == [Decimal(f"{10 + n}.50") for n in range(8)]


def test_a_cost_that_comes_first_in_the_card_is_not_cut_out_as_the_price(suggested):
    row = "<div class=card><h3>{1}</h3><i class=shipping>£{0}</i> <b>£{0}5</b></div>"
    shop = page(cards(lambda n: row.format(n + 1, NAMES[n])))
    assert suggested(shop).column(shop, "price")[:2] == [15, 25]


def test_an_id_that_only_one_item_has_does_not_cost_the_others_their_link(suggested):
    shop = page(cards(lambda n: card(n).replace("<a ", f'<a id="{NAMES[n].split()[1]}" ')))
    assert suggested(shop).column(shop, "link") == [f"/p/{n}" for n in range(8)]


def test_captions_that_shift_are_no_column(suggested):
    def make(n):
        facts = [(600 + n, "Plot")] * (n % 3 == 1) + [(50 + n, "Area"), (n, "Rooms"), (2 * n, "Floor")]
        fact = "<div class=fact><div class=top>{}</div><div class=bottom>{}</div></div>"
        return card(n, extra="<div class=facts>" + "".join(fact.format(*one) for one in facts) + "</div>")

    shop = page(cards(make))
    assert "Rooms" not in suggested(shop).records(shop)[0].values()


def test_words_among_the_links_of_a_json_field_are_not_made_a_url(suggested):
    rows = [{"name": name, "page": f"/p/{n}" if n else "to follow"} for n, name in enumerate(NAMES)]
    assert suggested(json.dumps(rows)).fields["page"] == "page"
    assert suggested(json.dumps(rows[1:])).fields["page"] == {"json": "page", "type": "url"}
