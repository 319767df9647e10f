"""The keys that shape a record, and text that must be found where it is."""

import json
import sqlite3
from datetime import date, time
from decimal import Decimal

import msgspec
import pyarrow.parquet
import pytest

import siftwell
from siftwell import Reason, Recipe, RecipeError
from siftwell.base.columns import python_type
from siftwell.cli.main import main

URL = "https://shop.test/list/"
PROTECTED = '<a href="/cdn-cgi/l/email-protection" data-cfemail="422302206c212d">[email&#160;protected]</a>'


@pytest.fixture
def one(read):
    """One field of one card: its first column, or the reason for its rejection."""

    def apply(markup, field, **options):
        got = read(f"<article>{markup}</article>", {"x": field}, each="article", url=URL, **options)
        return got.reasons[0] if got.reasons else got.rows[0][0]

    return apply


@pytest.mark.parametrize(
    ("markup", "field", "expected"),
    [
        ("", {"css": "b", "default": "none"}, "none"),
        ("<b> </b>", {"css": "b", "type": "number", "default": 1.25}, Decimal("1.25")),
        ("<b>n/a</b>", {"css": "b", "type": "integer", "nulls": ["n/a"], "default": 0}, 0),
        ("<b>lots</b>", {"css": "b", "type": "integer", "default": 0}, Reason.INVALID),
        ("", {"css": "b", "type": "boolean", "default": False}, False),
        ("", {"css": "b", "type": "date", "default": date(2020, 1, 2)}, date(2020, 1, 2)),
        ("", {"css": "b", "many": True, "default": ["a"]}, ["a"]),
        ("", {"css": "b", "type": "money", "factor": 0.01, "default": 5}, 5),
        (
            "<b>12 / 50</b>",
            {"css": "b", "replace": [r"(\d+) / ", r"\1."], "type": "number"},
            Decimal("12.50"),
        ),
        ("<b>a b</b>", {"css": "b", "replace": [[" ", "-"], ["a", "x"]], "regex": "x-."}, "x-b"),
        ("<b>a</b><b></b><b>c</b>", {"css": "b", "join": ", "}, "a, c"),
        ("<b>5 May</b><b>2020</b>", {"css": "b", "join": " ", "type": "date"}, date(2020, 5, 5)),
        ("1999", {"type": "money", "factor": 0.01, "max": 20}, Decimal("19.99")),
        ("1.5", {"type": "integer", "factor": 1000}, 1500),
        ("15", {"type": "integer", "factor": 0.1}, Reason.INVALID),
        ("<p>a<br>b</p><ul><li>c<li>d</ul><pre>e\n  f</pre>", {"read": "lines"}, "a\nb\n\nc\nd\n\ne\n  f"),
        ("Oak <b>New</b> stool", {"read": "own"}, "Oak stool"),
        ("<p>a &amp; <b>b</b></p>", {"read": "html"}, "<p>a &amp; <b>b</b></p>"),
        ('<h2>T</h2><a href="x">l</a><i hidden>no</i>', {"read": "markdown"}, f"## T\n\n[l]({URL}x)"),
        ("<i>€5</i>", [{"css": "b", "type": "money"}, "i"], 5),
        ("<b>Call us</b><i>€5</i>", [{"css": "b", "type": "money"}, "i"], 5),
        ("<b>€1 - €2</b><i>€5</i>", [{"css": "b", "type": "money"}, "i"], Reason.AMBIGUOUS),
        ("<b>Call us</b>", [{"css": "b", "type": "money"}, "i"], Reason.INVALID),
        ("", ["b", "i"], Reason.MISSING_ELEMENT),
        ("", ["b", {"css": "i", "default": "none"}], "none"),
        ("", ["b", {"css": "article", "attr": "id", "scope": "page", "required": False}], None),
        ("<i>a</i>", [{"css": "b", "many": True}, "i"], ["a"]),
    ],
)
def test_a_key_shapes_the_value(one, markup, field, expected):
    assert one(markup, field) == expected


@pytest.mark.parametrize(
    ("markup", "field", "expected"),
    [
        ('<img src="blank.gif" data-src="a.jpg">', {"css": "img", "type": "url"}, f"{URL}a.jpg"),
        ('<img src="data:," srcset="a.jpg 300w, b,c.jpg 1200w">', {"type": "url"}, f"{URL}b,c.jpg"),
        ('<img src="placeholder-2.svg" data-srcset="a.jpg 9w">', {"type": "url"}, f"{URL}a.jpg"),
        ('<img class="lazyload" src="small.jpg" data-srcset="a.jpg 9w">', {"type": "url"}, f"{URL}a.jpg"),
        ('<img src="blank.gif" data-image="google-pixel.jpg">', {"type": "url"}, f"{URL}google-pixel.jpg"),
        ('<img src="data:,"><noscript><img src="a"></noscript>', {"css": "img", "type": "url"}, f"{URL}a"),
        ('<picture><source srcset="a.jpg"><img src="data:,">', {"css": "img", "type": "url"}, f"{URL}a.jpg"),
        ('<img src="data:image/gif;base64,R0">', {"css": "img", "type": "url"}, Reason.EMPTY),
        ('<img src="a.jpg" loading="lazy" data-zoom="b.jpg">', {"type": "url"}, f"{URL}a.jpg"),
        ('<a href="#">x</a><a href="a">y</a>', {"type": "url", "many": True}, [f"{URL}a"]),
        ("<p>a <b>b</b></p>", "p::text", "a"),
        ("<p>a <b>b</b></p>", "p ::text", "a b"),
        ('<a href="a">y</a>', {"css": "a::attr(href)", "type": "url"}, f"{URL}a"),
        ('<p>a <b class="tw-hidden">b</b> <b class="hidden min-[9em]:block">c</b></p>', "p", "a c"),
        ("<b>9</b> Food <b>1</b> Service", {"label": "Food"}, "9"),
        ("9<br>Food<br>1<br>Service", {"label": "Food"}, "9"),
        ("Food <b>9</b> Service <b>1</b>", {"label": "Service"}, "1"),
        ("<table><tr><td>9<td>1<tr><td>Food<td>Service</table>", {"label": "Food"}, "9"),
        ("<p><i>Food</i><i>Service</i></p><p><i>9</i><i>1</i></p>", {"label": "Service"}, "1"),
        ("<b>4</b>", {"css": "b", "type": "integer", "min": 5, "on_invalid": "skip"}, Reason.SKIPPED),
        ("", {"css": "b", "on_invalid": "skip"}, Reason.MISSING_ELEMENT),
        (
            "<b>4</b><b>x</b>",
            {"each": "b", "fields": {"n": {"type": "integer", "on_invalid": "skip"}}},
            [{"n": 4}],
        ),
        ('<img src="a.jpg" srcset="b.jpg 2x">', {"type": "url"}, f"{URL}a.jpg"),
        ('<a href="www.club.example">x</a>', {"type": "url"}, "https://www.club.example/"),
        ("<b>club.example/join</b>", {"css": "b", "type": "url"}, "https://club.example/join"),
        ('<a href="javascript:go()">x</a><a href="a">y</a>', {"type": "url", "many": True}, [f"{URL}a"]),
        ('<b itemprop="price" content="1250.000">1.250 €</b>', {"css": "b", "type": "money"}, 1250),
        ('<b itemprop="price" content="0">Call us</b>', {"css": "b", "type": "money"}, Reason.INVALID),
        ('<meta itemprop="sku" content="A1">', "meta", "A1"),
        (
            '<link itemprop="availability" href="https://schema.org/InStock">',
            {"css": "link", "type": "boolean"},
            True,
        ),
        ('<time datetime="2020-05-06">Wednesday</time>', {"css": "time", "type": "date"}, date(2020, 5, 6)),
        ("<h2>Oak,\n <b>New</b> two</h2><h2>b</h2>", ".//h2/text()", "Oak, two"),
        ("<h2>Oak,\n <b>New</b> two</h2>", ".//h2//text()", "Oak, New two"),
        ("<h2>a\n b<br>c</h2>", ".//h2/text()[1]", "a b"),
        ("<h2>\n<b>x</b>a<br>c</h2>", {"xpath": ".//h2/text()", "many": True}, ["a", "c"]),
        ("<ruby>店<rp>(</rp><rt>みせ</rt><rp>)</rp></ruby>", {}, "店"),
        (f"Write to {PROTECTED}", {}, "Write to a@b.co"),
        (PROTECTED, {"css": "a", "type": "email"}, "a@b.co"),
        ('<a href="/cdn-cgi/l/email-protection#422302206c212d">Mail</a>', {"type": "email"}, "a@b.co"),
        ('<a href="tel:+442079460958">Call us</a>', {"type": "phone"}, "+442079460958"),
        ('<b class="d-none">a</b><b class="is-hidden">b</b>c', {}, "c"),
        ('<b class="md:hidden">Jan</b><b class="hidden md:inline">January</b>', {}, "January"),
        (
            '<b class="d-none d-lg-block">a</b><b class="hidden hover:block">b</b>c',
            {},
            "ac",
        ),
    ],
)
def test_text_is_found_where_it_is(one, markup, field, expected):
    assert one(markup, field) == expected


@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        ('<p class="n">9</p><p class="t">Food</p><p class="n">1</p><p class="t">Service</p>', 9),
        ('<h2>Flat 4</h2><b>1</b><i>Service</i><b>9</b><i>Food</i><a href="x">More</a>', 9),
        ("<div><b>9</b><span>Food</span></div><div><b>1</b><span>Service</span></div>", 9),
        ("<p>9 <b>Food</b> 1 <b>Service</b></p>", 9),
        ("<div>9</div><div>Food</div><div>1</div><div>Service</div>", 9),
        ("<dl><dd>9</dd><dt>Food</dt><dd>1</dd><dt>Service</dt></dl>", 9),
        ("<h2>4 rooms</h2><h4>Food</h4><p>9</p><h4>Service</h4><p>1</p>", 9),
        ("<h2>Flat 4</h2><i>Food</i><b>9</b>", 9),
        ("<h2>Flat 4</h2><i>Food</i>", Reason.MISSING_ELEMENT),
        ("<dl><dt>Service</dt><dd>1</dd><dt>Food</dt></dl>", Reason.MISSING_ELEMENT),
        ("<b>9</b><i>Food</i><b>1</b><i>Service</i><b>4</b>", Reason.AMBIGUOUS),
    ],
)
def test_a_caption_may_stand_after_its_value(one, markup, expected):
    assert one(markup, {"label": "Food", "type": "integer"}) == expected


def test_above_is_the_nearest_heading_outside_the_items(read):
    page = "<li>x</li><h2>1 May 2020</h2><li><h2>a</h2></li><li>b</li><h2>2 May 2020</h2><ul><li>c"
    got = read(page, {"day": {"above": "h2", "type": "date", "required": False}}, each="li")
    assert [day and day.day for (day,) in got.rows] == [None, 1, 1, 2]


def test_above_finds_a_tables_heading_row(read):
    page = '<table><tr><th>A<th>B<tr class="day"><td colspan="2">Mon<tr><td>1<td>2<tr><td>3<td>4</table>'
    assert read(page, {"a": {"column": "A"}, "day": {"above": "tr.day"}}, table="table").rows == [
        ("1", "Mon"),
        ("3", "Mon"),
    ]


def test_alternatives_may_be_columns(read):
    page = "<table><tr><th>Name<th>Cost<tr><td>a<td>5</table>"
    got = read(
        page, {"name": {"column": "Name"}, "price": [{"column": "Price"}, {"column": "Cost"}]}, table="table"
    )
    assert (got.rows, got.result.broken) == ([("a", "5")], None)


OFFERS = {
    "each": "p",
    "fields": {"price": {"css": "b", "type": "money"}, "at": {"css": "i", "type": "time", "required": False}},
}
SHOP = "<li><p><b>€1.50</b><i>9am</i><p><b>€2</b></li><li></li>"
RECORDS = [
    {"price": Decimal("1.50"), "price_currency": "EUR", "at": time(9)},
    {"price": 2, "price_currency": "EUR", "at": None},
]


def test_nested_records_are_a_list_of_objects(read):
    got = read(f"{SHOP}<li><p><b>€3</b><p><b>ask</b>", {"offers": OFFERS}, each="li")
    assert got.rows == [(RECORDS,), ([],)]
    assert got.rejections[0].detail.startswith("offers: record 2, price: ")


def test_nested_records_come_from_json_and_json_ld(read):
    offers = {"json": "offers", "fields": {"name": "name", "price": {"json": "price", "type": "number"}}}
    thing = '{"@type": "Product", "offers": {"name": "a", "price": "1.250"}}'
    page = f'<script type="application/ld+json">{thing}</script>'
    assert read(page, {"o": offers}, schema="Product", locale="de").rows == [
        ([{"name": "a", "price": 1.25}],)
    ]
    assert read('[{"offers": [{"name": "a", "price": 2}]}, {}]', {"o": offers}, json="@").rows == [
        ([{"name": "a", "price": 2}],),
        ([],),
    ]


def test_a_record_class_may_hold_nested_records():
    class Shop(siftwell.Record, each="li"):
        offers: list[dict] = siftwell.field(**OFFERS)

    assert siftwell.extract(Shop, SHOP)[0][0].offers == RECORDS


def test_nested_records_are_json_in_flat_outputs_and_structs_in_parquet(tmp_path):
    (tmp_path / "page.html").write_text(SHOP)
    (tmp_path / "r.toml").write_text(
        '[records.r]\neach = "li"\n[records.r.fields.offers]\neach = "p"\n'
        'fields = {price = {css="b", type="money"}, at = {css="i", type="time", required=false}}'
    )
    for name in ("o.sqlite", "o.parquet", "o.csv", "o.xlsx"):
        assert (
            main(
                ["extract", str(tmp_path / "r.toml"), str(tmp_path / "page.html"), "-o", str(tmp_path / name)]
            )
            == 0
        )
    assert pyarrow.parquet.read_table(tmp_path / "o.parquet")["offers"].to_pylist() == [RECORDS, []]
    (text,) = sqlite3.connect(tmp_path / "o.sqlite").execute("SELECT offers FROM r").fetchone()
    assert json.loads(text)[0] == {"price": 1.5, "price_currency": "EUR", "at": "09:00:00"}
    (column,) = Recipe.load(tmp_path / "r.toml").tables()[0].columns
    assert msgspec.json.decode(text, type=python_type(column)) == RECORDS


def recipe(field):
    return Recipe.from_dict({"records": {"r": {"each": "li", "fields": {"x": field}}}})


@pytest.mark.parametrize(
    "field",
    [
        OFFERS,
        [{"css": "b", "type": "number", "factor": 0.01}, {"above": "h2", "default": 1.5}],
        {"replace": ["a", ""], "join": ""},
    ],
)
def test_a_stored_recipe_reads_back_the_same(field):
    loaded = recipe(field)
    assert Recipe.from_dict(json.loads(json.dumps(loaded.to_dict()))) == loaded


@pytest.mark.parametrize(
    ("field", "said"),
    [
        ([], "empty list"),
        ([{"css": "a", "type": "date"}, {"css": "b", "type": "money"}], r"x\[2\]: gives other columns"),
        ({"type": "integer", "default": "many"}, "default: .* is not a number"),
        ({"replace": ["a"]}, "what replaces it"),
        ({"replace": ["a", r"\1"]}, "cannot replace"),
        ({"factor": 2}, 'no effect on type "text"'),
        ({"join": ",", "many": True}, "cannot go with many"),
        ({"each": "p"}, "fields is missing"),
        ({"fields": {"a": "b"}}, "needs each"),
        (OFFERS | {"regex": "a"}, "no effect on nested records"),
    ],
)
def test_a_wrong_key_says_what_to_do(field, said):
    with pytest.raises(RecipeError, match=said):
        recipe(field)


def test_a_filter_counts_against_no_check_and_hides_other_faults(tmp_path):
    (tmp_path / "r.toml").write_text(
        '[records.r]\neach = "li"\n[records.r.fields]\nprice = { css = "i", type = "integer" }\n'
        'kind = { css = "b", choices = ["flat"], on_invalid = "skip" }'
    )
    page = "<li><b>flat</b><i>5</i>" + "<li><b>advert</b>" * 9
    (tmp_path / "p.html").write_text(page)
    records, rejected = siftwell.extract(tmp_path / "r.toml", page)
    assert len(records) == 1 and {(each.field, each.reason) for each in rejected} == {("kind", "skipped")}
    assert main(["extract", *(str(tmp_path / name) for name in ("r.toml", "p.html"))]) == 0


@pytest.mark.parametrize(
    ("keys", "field", "hint"),
    [
        ({"table": "table"}, "Unit price", '{ column = "Unit price" }'),
        ({"table": True}, "Unit price", '{ column = "Unit price" }'),
        ({}, "table > tr > td", '"table > tbody > tr > td"'),
    ],
)
def test_a_field_that_finds_nothing_may_say_why(keys, field, hint):
    recipe = Recipe.from_dict({"records": {"r": {**keys, "fields": {"x": field}}}})
    page = "<table><tr><th>Name<th>Unit price<tr><td>Jug<td>5<tr><td>Mug<td>6</table>"
    assert hint in siftwell.extract(recipe, page)[1][0].detail


def test_a_header_that_is_no_selector_is_told_at_load():
    with pytest.raises(RecipeError, match='column = "Price, €/m2"'):
        Recipe.from_dict({"records": {"r": {"table": True, "fields": {"x": "Price, €/m2"}}}})


def test_a_file_that_cannot_be_read_does_not_pass_for_an_empty_one():
    recipe = Recipe.from_dict({"records": {"r": {"table": True, "fields": {"x": {"column": "Name"}}}}})
    with pytest.warns(RuntimeWarning, match="the page is broken"):
        assert siftwell.extract(recipe, 'Name,Price\n"A,1\nB,2\n') == ([], [])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("9 Food 1 Service", [(9, 1)]),
        ("Food 9 | Service 1", [(9, 1)]),
        ("5 Wine list, 9 Food, 1 Service", [(9, 1)]),
        ("9 Food 1 Service 5", []),
        ("Food 9 Service 1 Decor", []),
        ("Top 9 Food 1 Service", []),
    ],
)
def test_bare_captions_are_read_where_their_side_is_certain(read, text, expected):
    fields = {name: {"label": name, "type": "integer"} for name in ("Food", "Service")}
    assert read(f"<div><h2>Loft</h2><p>{text}</p></div>", fields, each="div").rows == expected


def test_values_may_be_alternatives():
    fields = {
        "net": {"css": "i", "type": "money", "required": False},
        "code": {"attr": "id", "required": False},
        "price": [{"css": "b", "type": "money"}, {"value": "{net}"}],
        "label": [{"value": "{code}", "regex": "[a-z]+"}, {"value": "at {price}"}],
    }
    page = "<p id=a><b>5 EUR</b><i>4 EUR</i><p><b>ask</b><i>1 EUR</i><p><p id=7><i>3 USD</i>"
    records, rejected = siftwell.extract(
        Recipe.from_dict({"records": {"r": {"each": "p", "fields": fields}}}), page
    )
    rows = [(row["price"], row["price_currency"], row["label"]) for row in records]
    assert rows == [(5, "EUR", "a"), (3, "USD", "at 3")]
    assert [(one.item, one.field) for one in rejected] == [(2, "price"), (3, "price")]


def test_a_value_cannot_come_before_a_way_that_reads_the_page():
    with pytest.raises(RecipeError, match="must come before"):
        Recipe.from_dict({"records": {"r": {"fields": {"a": "i", "b": [{"value": "{a}"}, "b"]}}}})
