import pytest
from lamps import CARD, MONEY, cards, column, doubts, lamps, listing, repaired

from siftwell.extraction.results import SavedPage
from siftwell.inference.samples import Sample


def test_a_class_rename_keeps_every_item():
    before = '<ul><li class="u">A</li><li class="u">B</li><li class="u">C</li></ul>'
    after = before.replace('"u"', '"k"')
    repair = repaired({"each": ".u", "fields": {"text": {}}}, before, after)
    assert column(repair, after, "text") == ["A", "B", "C"]
    assert repair.recipe.records[0].each == ".k"


@pytest.mark.parametrize("rows", [lamps(changed=True), lamps(2, changed=True), lamps(50)])
@pytest.mark.parametrize(
    "card",
    [
        '<div class=tile><b class=cost>£{price}</b><h3><a href="/lamp/{n}">{name}</a></h3></div>',
        '<li><div class=x9f3k2><a class=q8d2k1 href="/lamp/{n}">{name}</a></div><i>£{price}</i></li>',
        '<li class=card><h2><a href="/lamp/{n}">{name}</a></h2><s class=price>£99</s><b>£{price}</b></li>',
    ],
)
def test_items_and_fields_are_found_whether_or_not_the_old_items_remain(card, rows):
    after = listing(card, rows)
    repair = repaired(cards(), listing(CARD, lamps()), after)
    assert column(repair, after, "price") == [row["price"] for row in rows]
    assert column(repair, after, "name") == [row["name"] for row in rows]


@pytest.mark.parametrize(
    "rows", [lamps(), lamps(changed=True), lamps(50), [r | {"price": r["sale"]} for r in lamps()]]
)
def test_new_data_alone_changes_nothing(rows):
    repair = repaired(cards(), listing(CARD, lamps()), listing(CARD, rows))
    assert (repair.is_sound, repair.is_changed) == (True, False)


@pytest.mark.parametrize(
    "old_price",
    [
        "<del>£{price}</del>",
        "<s class=price>£{price}</s>",
        "<span class=oldPrice>£{price}</span>",
        "<span>Was £{price}</span>",
        "<span class=gone>£{price}</span>",
        "<span hidden>£{price}</span>",
    ],
)
@pytest.mark.parametrize("successor", ["", "<b class=now>£{sale}</b>"])
def test_an_old_price_is_never_taken_for_the_price(old_price, successor):
    card = CARD.replace("<p class=price>£{price}</p>", old_price + successor)
    after = listing(card, lamps()) + "<style>.gone { text-decoration: line-through }</style>"
    repair = repaired(cards(), listing(CARD, lamps()), after)
    if successor and repair.is_sound:
        assert column(repair, after, "price") == [row["sale"] for row in lamps()]
    else:
        assert doubts(repair) == ["price"]


def test_a_higher_of_two_unmarked_prices_is_doubted():
    card = CARD.replace("<p class=price>£{price}</p>", "<p class=a1>£{price}</p><p class=a2>£{sale}</p>")
    assert doubts(repaired(cards(), listing(CARD, lamps()), listing(card, lamps()))) == ["price"]


def test_a_sale_on_some_items_is_read_at_the_sale_price():
    plain = CARD.replace("<p class=price>£{price}</p>", "<p><span class=amount>£{price}</span></p>")
    sale = plain.replace(
        "<span class=amount>£{price}", "<span class=was>£{price}</span> <span class=amount>£{sale}"
    )
    rows = lamps()
    after = "".join((plain if row["n"] % 4 else sale).format(**row) for row in rows)
    repair = repaired(cards(), listing(CARD, rows), after)
    assert column(repair, after, "price") == [row["price" if row["n"] % 4 else "sale"] for row in rows]


@pytest.mark.parametrize("rows", [lamps(changed=True), lamps(50)])
@pytest.mark.parametrize("stranger", ["<p class=ship>£3.99</p>", "<p>Delivery: £{sale}</p>", ""])
def test_a_price_that_is_gone_is_not_replaced(stranger, rows):
    after = listing(CARD.replace("<p class=price>£{price}</p>", stranger), rows)
    assert doubts(repaired(cards(), listing(CARD, lamps()), after)) == ["price"]


@pytest.mark.parametrize("selector", [".watts", "i:nth-of-type(1)"])
def test_a_neighbouring_number_does_not_stand_in(selector):
    card = CARD.replace("{more}", "<i class=watts>{watts}</i><i class=bulbs>{bulbs}</i>")
    after = listing(card.replace("<i class=watts>{watts}</i>", ""), lamps())
    record_set = cards(watts={"css": selector, "type": "integer"})
    assert doubts(repaired(record_set, listing(card, lamps()), after)) == ["watts"]


def test_a_selector_that_now_reads_its_neighbour_is_mended():
    card = CARD.replace("{more}", "<i>{watts}</i><i>{bulbs}</i>")
    after = listing(CARD.replace("{more}", "<i>{bulbs}</i><i>{watts}</i>"), lamps())
    repair = repaired(
        cards(watts={"css": "i:nth-of-type(1)", "type": "integer"}), listing(card, lamps()), after
    )
    assert column(repair, after, "watts") == [str(row["watts"]) for row in lamps()]


@pytest.mark.parametrize(
    ("field", "old", "new", "name"),
    [
        ({"css": "i", "regex": r"(\d+) W"}, "<i>{n}0 W</i>", "<i>Power {n}0 watts</i>", "n"),
        ({"css": "i", "attr": "title"}, '<i title="{maker}">?</i>', "<u>{maker}</u>", "maker"),
        ({"css": "i"}, "<i>{maker}</i>", '<u data-maker="{maker}"></u>', "maker"),
        ({"css": "i"}, "<i>{maker}</i>", "<i>Made by {maker}</i>", "maker"),
        ({"label": "Maker"}, "<p>Maker: {maker}</p>", "<dl><dt>Brand<dd>{maker}</dl>", "maker"),
        ({"label": "Maker"}, "<p>Maker: {maker}</p>", "<p><b>Brand:</b> {maker}</p>", "maker"),
        ({"xpath": ".//i/text()"}, "<i>{maker}</i>", "<u>{maker}</u>", "maker"),
        ({"css": "i"}, "<i>{maker}</i>", "<div class=by>{maker} <b>{sale}</b></div>", "maker"),
    ],
)
def test_attribute_label_and_regex_follow_the_value(field, old, new, name):
    after = listing(CARD.replace("{more}", new), lamps(1))
    repair = repaired(cards(it=field), listing(CARD.replace("{more}", old), lamps(1)), after)
    assert column(repair, after, "it") == [f"{row[name]}{'0' * (name == 'n')}" for row in lamps(1)]


def test_optional_and_list_fields_are_mended_though_nothing_fails():
    def page(tag, badge):
        more = [
            f"<a class={tag}>t{n}</a><a class={tag}>u{n}</a>" + f"<b class={badge}>New</b>" * (n % 3 == 0)
            for n in range(10)
        ]
        return listing(CARD, [row | {"more": extra} for row, extra in zip(lamps(), more, strict=True)])

    record_set = cards(tags={"css": ".tag", "many": True}, badge={"css": ".badge", "required": False})
    after = page("chip", "flag")
    repair = repaired(record_set, page("tag", "badge"), after)
    assert column(repair, after, "tags") == [str([f"t{n}", f"u{n}"]) for n in range(10)]
    assert column(repair, after, "badge") == ["None" if n % 3 else "New" for n in range(10)]


def test_adverts_and_teasers_do_not_become_items():
    advert = "<li class='tile advert'><h2><a href=/ad>Buy insurance</a></h2><p class=price>£5</p></li>"
    tile = CARD.replace("card", "'tile lamp'")
    before = listing(CARD, lamps(), f"<ul>{advert}{{}}</ul>")
    after = listing(
        tile, lamps(2), f"<aside>{tile.format(**lamps(4)[0])}</aside><ul class=all>{advert}{{}}</ul>"
    )
    assert column(repaired(cards(), before, after), after, "name") == [row["name"] for row in lamps(2)]


def test_items_that_the_selector_now_misses_are_noticed():
    after = "".join(
        CARD.replace("card", "card" if row["n"] % 3 else "promo").format(**row) for row in lamps()
    )
    repair = repaired(cards(), listing(CARD, lamps()), f"<ul>{after}</ul>")
    assert len(column(repair, f"<ul>{after}</ul>", "name")) == 10


TABLE = "<table id=lamps><tr><th>Name<th>Price<th>Watts{}</table>"
COLUMNS = {
    "table": "#lamps",
    "fields": {"name": {"column": "Name"}, "price": {"column": "Price", "type": "money"}},
}


@pytest.mark.parametrize(
    ("row", "around"),
    [
        ("<tr><td>{watts}<td>£{price}<td>{name}", "<table class=x><tr><th>W<th>Cost<th>Lamp{}</table>"),
        ("<tr><td>{watts}<td>£{price}<td>{name}", "<table><tr><td>W<td>Cost<td>Lamp{}</table>"),
        ("<div class=lamp><h2>{name}</h2><b>£{price}</b><i>{watts}</i></div>", "{}"),
    ],
)
def test_a_table_is_followed_to_new_headers_or_to_cards(row, around):
    after = listing(row, lamps(changed=True), around)
    repair = repaired(COLUMNS, listing("<tr><td>{name}<td>£{price}<td>{watts}", lamps(), TABLE), after)
    assert column(repair, after, "price") == [one["price"] for one in lamps(changed=True)]
    assert column(repair, after, "name") == [one["name"] for one in lamps()]


@pytest.mark.parametrize("count", [1, 4])
def test_on_a_page_of_one_record_another_items_price_is_not_taken(count):
    page = "<h1>{name}</h1><p>{maker}</p><p class=price>£{price}</p>"
    page += "<aside><a href=/x>Shade</a> <b>£{price}</b></aside>"
    before = [page.format(**row) for row in lamps(count=count)]
    record_set = {"fields": {"name": "h1", "price": MONEY}}
    gone = [page.replace("<p class=price>£{price}</p>", "").format(**row) for row in lamps(count=count)]
    assert doubts(repaired(record_set, before, gone)) == ["price"]
    after = [
        page.replace("class=price>£{price}", "class=cost>£{price}").format(**row)
        for row in lamps(count=count)
    ]
    assert repaired(record_set, before, after).recipe.records[0].fields[1].css == ".cost"


PAGER = '<ul>{}</ul><p><a href="/p1">1</a><a href="/p2">2</a><a href="/p3">3</a>'


def test_followed_links_are_found_again_but_a_page_number_is_no_next_link():
    before = listing(CARD, lamps(), PAGER + '<a class=next href="/p2">Next</a>')
    after = listing(CARD.replace("card", "tile"), lamps(2), PAGER + '<a class=on href="/p2">More ›</a>')
    repair = repaired(cards(), before, after, follow=["a.next", ".card a"])
    document = Sample(SavedPage("new", after)).document
    onward, items = (document.select(str(follow)) for follow in repair.recipe.crawl.follow)
    assert [link.text for link in onward] == ["More ›"]
    assert [link.attr("href") for link in items] == [f"/lamp/{n}" for n in range(2, 12)]
    assert doubts(repaired(cards(), before, listing(CARD, lamps(), PAGER), follow=["a.next"])) == [
        "follow[1]"
    ]


def test_the_empty_mark_is_mended():
    none = "<h1>Search</h1><p class={}>No lamps match your search</p>"
    pages = [[listing(CARD, lamps()), none.format(name)] for name in ("none", "notice")]
    assert repaired(cards() | {"empty": ".none"}, *pages).recipe.records[0].empty == ".notice"


def test_a_block_page_mends_nothing():
    repair = repaired(
        cards(), listing(CARD, lamps()), "<h1>Access denied</h1><ul><li>Try later<li>Call us</ul>"
    )
    assert (repair.is_sound, repair.is_changed) == (False, False)


def test_a_record_in_a_related_list_is_not_taken_for_that_page():
    page = "<title>{name} - Shop</title><h1>{name}</h1><p class=price>£{price}</p><aside>{more}</aside>"
    old, other = lamps(count=2)
    after = page.replace("<p class=price>£{price}</p>", "").format(**other | {"more": CARD.format(**old)})
    record_set = {"fields": {"name": "h1", "price": {"css": "h1 + .price", "type": "money"}}}
    repair = repaired(record_set, page.format(**old), after)
    assert (doubts(repair), repair.is_changed) == (["price"], False)


def test_a_numbered_column_under_another_header_is_not_the_same_column():
    row = "<tr><td>{name}<td>{price}<td>{sale}"
    before = listing(row, lamps(), "<table><tr><th>Name<th>Price<th>Weight{}</table>")
    after = listing(row, lamps(50), "<table><tr><th>Name<th>Weight<th>Price{}</table>")
    repair = repaired({"table": "table", "fields": {"name": 1, "price": 2}}, before, after)
    assert [field.column for field in repair.recipe.records[0].fields] == [1, 3]


@pytest.mark.parametrize("former", ["<del>£{price}</del>", '<p class="price was">£{price}</p>'])
def test_a_sale_on_every_item_is_read_at_the_sale_price(former):
    after = listing(
        CARD.replace("<p class=price>£{price}</p>", former + "<b class=q8d2k1>£{sale}</b>"), lamps()
    )
    repair = repaired(cards(), listing(CARD, lamps()), after)
    assert column(repair, after, "price") == [row["sale"] for row in lamps()]


@pytest.mark.parametrize(
    ("now", "read"), [("x9f3k2>£44.00", "44.00"), ("x9f3k2>£4.00", None), ("shipping>£44.00", None)]
)
def test_one_page_whose_price_changed_is_mended_by_what_stands_around_it(now, read):
    page = "<h1>Brass reading lamp</h1><p class={}</p><p>Made in Kent</p><p>Bulbs <b>£2.50</b></p>"
    repair = repaired(
        {"fields": {"name": "h1", "price": MONEY}}, page.format("price>£40.00"), page.format(now)
    )
    if read:
        assert column(repair, page.format(now), "price") == [read]
    else:
        assert doubts(repair) == ["price"]


def test_a_list_price_that_is_now_crossed_out_is_not_mended():
    card = CARD.replace("<p class=price>£{price}</p>", "<p>RRP <b class=price>£{price}</b></p>")
    after = card.replace("<b class=price>£{price}</b>", "<del>£{price}</del>")
    assert doubts(repaired(cards(), listing(card, lamps()), listing(after, lamps()))) == ["price"]


@pytest.mark.parametrize("twin", ["", "<em>Ask {name} Ltd</em>"])
def test_among_other_items_a_value_is_known_by_its_place_unless_it_has_a_twin(twin):
    card = CARD.replace("{more}", "<p>By {name}</p><em class=maker>{maker}</em>" + twin)
    after = listing(card.replace("=maker", "=firm"), lamps(50))
    repair = repaired(cards(maker=".maker"), listing(card, lamps()), after)
    if twin:
        assert doubts(repair) == ["maker"]
    else:
        assert column(repair, after, "maker") == [row["maker"] for row in lamps(50)]


def test_cards_that_are_never_closed_are_all_selected_as_before():
    """The parser flattens those past a depth of 512. They were rejected, and must not now be lost unseen."""
    card = '<div class={}><h2><a href="/lamp/{{n}}">{{name}}</a></h2><p class={}>£{{price}}</p>'
    before, after = (
        listing(card.format(*names), lamps(count=530)) for names in [("card", "price"), ("tile", "cost")]
    )
    repair = repaired(cards(), before, after)
    assert (repair.is_sound, repair.recipe.records[0].each) == (True, ".tile")


def test_hashed_classes_are_preferred_to_positions_and_first_matches():
    card = "<li class=card><span class={}>{{name}}</span> <span class={}>£{{price}}</span> <span>Ltd"
    before, after = (
        listing(card.format(*names), lamps()) for names in [("name", "price"), ("x9f3k2", "q8d2k1")]
    )
    repair = repaired(cards(name=".name"), before, after)
    assert [field.css for field in repair.recipe.records[0].fields] == ["span.x9f3k2", "span.q8d2k1"]


@pytest.mark.parametrize("tag", ["div", "li"])
def test_neither_the_menu_nor_the_list_itself_becomes_an_item(tag):
    card = f'<{tag}{{}}><h2><a href="/lamp/{{{{n}}}}">{{{{name}}}}</a></h2> £{{{{price}}}}</{tag}>'
    before = listing(card.format(" class=card"), lamps(), "<div>{}</div>")
    after = listing(card.format(""), lamps(2, changed=True), "<div>{}</div>")
    repair = repaired({"each": ".card", "fields": {"name": "a"}}, before, after)
    assert column(repair, after, "name") == [row["name"] for row in lamps(2)]


def test_an_item_with_no_class_is_told_by_a_field_and_not_by_its_styling():
    row = "<tr class=car><td class=plain><a class=name>{name}</a><td class=plain>{maker}"
    table = "<table><tr><td>Name<td><a>Maker</a>{}</table>"
    new = row.replace(" class=car", "").replace("=name", "=title")
    repair = repaired(
        {"each": ".car", "fields": {"name": ".name"}},
        listing(row, lamps(), table),
        listing(new, lamps(), table),
    )
    highlighted = listing(new.replace("plain", "bold"), lamps(20), table)
    assert column(repair, highlighted, "name") == [row["name"] for row in lamps(20)]


def test_a_field_that_took_the_first_of_a_list_still_does():
    page = "<h1>Brass reading lamp</h1><div id=facts><{0}>Made in Kent</{0}>{1}</div>"
    before, after, other = (
        page.format(tag, f"<{tag}>Two bulbs</{tag}>" * count)
        for tag, count in [("li", 2), ("div", 2), ("div", 5)]
    )
    repair = repaired({"fields": {"name": "h1", "origin": "#facts li"}}, before, after)
    assert column(repair, other, "origin") == ["Made in Kent"]
    assert "nth-" not in repair.recipe.records[0].fields[1].css


@pytest.mark.parametrize("teaser", [CARD.replace("card", "tile"), '<li><a href="/lamp/{n}">{name}</a>'])
def test_old_items_that_moved_to_a_sidebar_change_nothing(teaser):
    after = listing(CARD, lamps(50)) + listing(teaser, lamps(count=3), "<ol>{}</ol>")
    repair = repaired(cards(), listing(CARD, lamps()), after)
    assert (repair.is_sound, repair.is_changed) == (True, False)


def test_values_in_other_items_do_not_make_up_for_those_that_are_lost():
    before, after = (
        listing(CARD, [row | {"more": more * (row["n"] == n)} for row in lamps()])
        for n, more in [(0, "<i>New</i>"), (1, "<i>2 left</i>")]
    )
    assert doubts(repaired(cards(badge={"css": "i", "required": False}), before, after)) == ["badge"]


def test_a_class_that_is_a_value_is_no_part_of_a_selector():
    page = "<h1>Brass reading lamp</h1><p class='{} Five'></p><p{}>Made in Kent</p><p>Two bulbs</p>"
    stars = {
        "css": ".stars",
        "attr": "class",
        "regex": r"s (\w+)",
        "type": "choice",
        "choices": ["One", "Five"],
    }
    after = page.format("x9f3k2", "")
    repair = repaired(
        {"fields": {"stars": stars, "origin": ".from"}}, page.format("stars", " class=from"), after
    )
    assert column(repair, after.replace("Five", "One"), "origin") == ["Made in Kent"]


def test_an_item_that_had_no_value_is_not_given_one_from_its_other_texts():
    def page(badge, note):
        marks = [
            f"<p{badge}>Only {n} left</p>" if n % 3 else f"<p{note}>Order by phone</p>" for n in range(10)
        ]
        return listing(CARD, [row | {"more": mark} for row, mark in zip(lamps(), marks, strict=True)])

    record_set = cards(stock={"css": ".stock", "required": False})
    assert doubts(repaired(record_set, page(" class=stock", " class=note"), page("", ""))) == ["stock"]


def test_a_box_that_was_no_item_does_not_become_one_where_nothing_tells_it_apart():
    shown = [CARD.format(**row) for row in lamps(count=7)]
    before = "".join([*shown[:3], shown[3].replace("card", "pick"), *shown[4:]])
    assert doubts(repaired(cards(), before, "".join(shown).replace("card", "x9f3k2"))) == ["each"]


def test_a_new_selector_that_would_lose_one_old_item_is_refused():
    shown = [CARD.format(**row) for row in lamps(count=20)]
    after = "".join(shown[1:]).replace("card", "tile") + shown[0].replace("li", "div").replace("=price", "=x")
    assert not repaired(cards(), "".join(shown), after.replace("card", "pick")).is_sound
