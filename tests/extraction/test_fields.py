from datetime import date
from decimal import Decimal

import pytest

import siftwell
from siftwell import Reason


@pytest.fixture
def one(read):
    """One field of one card: its value, or the reason for its rejection."""

    def apply(markup, **field):
        got = read(
            f'<div class="outer"><article>{markup}</article></div>', {"x": field}, each="article", url=URL
        )
        return got.reasons[0] if got.reasons else got.records[0]["x"]

    return apply


URL = "https://shop.test/list/7"
MONEY = {"css": ".p", "type": "money"}


def test_zero_empty_and_missing_are_different_things(one):
    field = {"css": "b", "attr": "data-n", "type": "integer"}
    assert one('<b data-n="0"></b>', **field) == 0
    assert one('<b data-n=" "></b>', **field) is Reason.EMPTY
    assert one("<b></b>", **field) is Reason.MISSING_ATTRIBUTE
    assert one("", **field) is Reason.MISSING_ELEMENT


@pytest.mark.parametrize("markup", ["", "<b></b>", "<b>CALL  us</b>"])
def test_an_optional_field_is_null_when_absent_or_empty(one, markup):
    assert one(markup, css="b", type="integer", required=False, nulls=["Call us"]) is None


def test_an_unreadable_value_rejects_even_an_optional_field(one):
    assert one("<b>lots</b>", css="b", type="integer", required=False) is Reason.INVALID
    assert one("<b>3.5</b>", css="b", pattern=r"\d+", required=False) is Reason.NO_MATCH


def test_blanked_values_are_counted_for_kept_items_only(read):
    fields = {"t": "b", "n": {"css": "i", "type": "integer", "on_invalid": "null"}}
    got = read("<li><b>a</b><i>lots</i><li><i>lots</i><li><b>c</b>", fields, each="li")
    assert got.records == [{"t": "a", "n": None}]
    assert got.result.blanked == {"n": 1}
    assert got.reasons == [Reason.MISSING_ELEMENT] * 2


def test_regex_keeps_its_group_or_its_match(one):
    assert one("In stock (22 available)", regex=r"(\d+) available", type="integer") == 22
    assert one("ref AB-12.", regex=r"[A-Z]+-\d+") == "AB-12"
    assert one("<li>red<li>3 rooms", css="li", regex=r"(\d) rooms") == "3"
    assert one("none left", regex=r"\d+") is Reason.NO_MATCH


def test_text_that_the_regex_misses_is_unreadable_not_absent(one):
    optional = {"css": "b", "regex": r"\d+", "required": False}
    assert one("<b>none left</b>", **optional) is Reason.NO_MATCH
    assert one("<b></b><b>none left</b>", **optional, type="integer") is Reason.NO_MATCH
    assert one("<b>none left</b>", **optional, on_invalid="null") is None
    assert one("<b>none left</b>", **optional, nulls=["None left"]) is None
    assert one("<b></b>", **optional) is None
    assert one("<b>none left</b>", **optional, many=True) == []


@pytest.mark.parametrize("tag", ["small", "sub"])
def test_cents_in_small_print_are_cents(one, tag):
    assert one(f"12<{tag}>99</{tag}> €", type="money") == Decimal("12.99")
    assert one(f"12<{tag}>99</{tag}> €", type="number") is Reason.AMBIGUOUS
    assert one(f"12<{tag}>99</{tag}>", type="number") is Reason.INVALID


@pytest.mark.parametrize("gap", [0, 40])
@pytest.mark.parametrize(
    ("xpath", "expected"),
    [
        ("following-sibling::p[1]", ["a", "c"]),
        ("./following-sibling::*[@class='x'][1]/b/text()", ["b", "d"]),
        ("following-sibling::p[1]/@class", ["y", "z"]),
        ("following-sibling::p[@class and position() = 2][1]", ["b", "d"]),
        ("preceding-sibling::h1[1]", ["A", "B"]),
    ],
)
def test_the_nearest_sibling_is_found_near_or_far(read, xpath, expected, gap):
    between = "<br>" * gap
    part = f"<h1>{{}}</h1>{between}<h2>item</h2>{between}<p class={{}}>{{}}</p><p class=x><b>{{}}</b></p>"
    got = read(part.format(*"Ayab") + part.format(*"Bzcd"), {"x": {"xpath": xpath}}, each="h2")
    assert [value for (value,) in got.rows] == expected


def test_pattern_sees_an_attribute_exactly_as_written(one):
    field = {"css": "b", "attr": "title", "pattern": "[0-9]+"}
    assert one('<b title="5"></b>', **field) == "5"
    assert one('<b title=" 5"></b>', **field) is one('<b title="5\n"></b>', **field) is Reason.NO_MATCH


def test_text_takes_the_first_match_and_says_that_they_varied(read):
    got = read("<li><b>a</b><b>b</b><li><b>c</b><b>c</b><li><b></b><b>d</b>", {"x": "b"}, each="li")
    assert (got.rows, got.reasons, got.result.varied) == ([("a",), ("c",)], [Reason.EMPTY], {"x": 1})


def test_typed_matches_must_agree(one):
    assert one('<b class="p">£20</b><b class="p">£15</b>', **MONEY) is Reason.AMBIGUOUS
    assert one('<b class="p">£20</b><b class="p">£15</b>', **MONEY, first=True) == 20
    assert one('<b class="p">£15</b><b class="p"></b><b class="p">15.00</b>', **MONEY) == 15


@pytest.mark.parametrize(
    "markup",
    [
        '<p class="p"><del>£20</del> £15</p>',
        '<del><b class="p">£20</b></del><b class="p">£15</b>',
        '<b class="p"><s>£20</s></b><b class="p">£15</b>',
        '<b class="p">£15<sup><a href="#vat">1</a></sup></b>',
        '<b class="p">£15<sup>00</sup></b>',
    ],
)
def test_the_price_is_the_current_one(one, markup):
    assert one(markup, **MONEY) == 15


def test_a_footnote_is_no_part_of_an_id(one):
    assert one('A<mark>7</mark>12<sup><a href="#n">1</a></sup>', type="id") == "A712"


def test_an_old_price_is_read_when_asked_for(one):
    assert one("<del>£20</del> £15", css="del", type="money") == 20


def test_split_cents_never_become_hundreds(one):
    assert one('<p class="p"><b>12</b><b>99</b> €</p>', **MONEY) in (Decimal("12.99"), *Reason)


def test_many_gives_a_list_that_may_be_empty(one, read):
    assert one("<b>1</b><b></b><b>1</b><b>2</b>", css="b", type="integer", many=True) == [1, 1, 2]
    assert one("", css="b", many=True) == []
    assert one("#red, #blue", regex=r"#(\w+)", many=True) == ["red", "blue"]
    assert one("<b>1</b><b>x</b>", css="b", type="integer", many=True) is Reason.INVALID
    assert one("<b>1</b><b>x</b>", css="b", type="integer", many=True, on_invalid="null") == [1, None]
    got = read("<b>£1</b><b>2 €</b>", {"p": {"css": "b", "type": "money", "many": True}})
    assert got.records == [{"p": [1, 2], "p_currency": ["GBP", "EUR"]}]


def test_bounds(one):
    assert one("£0", type="money", min=0) == 0
    assert one("-£1", type="money", min=0) is Reason.OUT_OF_RANGE
    assert one("2024-05-01", type="date", max="2024-05-01") == date(2024, 5, 1)
    assert one("2024-05-01T10:00+02:00", type="datetime", max="2024-04-30") is Reason.OUT_OF_RANGE


def test_neighbours_on_the_page_settle_a_lone_mark(read):
    field = {"n": {"regex": r"[\d.,]+", "type": "number"}}
    assert read("<li>1.234 kg<li>12,5 kg", field, each="li").rows == [(1234,), (Decimal("12.5"),)]
    assert read("<li>1.234 kg", field, each="li").reasons == [Reason.AMBIGUOUS]


@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        ('<a class="u" href=" a?x=1&amp;y=2 ">x</a>', "https://shop.test/list/a?x=1&y=2"),
        ('<img class="u" src="/i.png">', "https://shop.test/i.png"),
        ('<p class="u"><a href="/b"><img src="/i.png"></a><a href="/b">b</a></p>', "https://shop.test/b"),
        ('<a href="/c"><b class="u">c</b></a>', "https://shop.test/c"),
        ('<p class="u">https://other.test/</p>', "https://other.test/"),
        ('<p class="u">www.other.test</p>', "https://www.other.test/"),
        ('<a class="u">Details</a>', Reason.MISSING_ATTRIBUTE),
        ('<p class="u"><a href="/a">a</a><a href="/b">b</a></p>', Reason.AMBIGUOUS),
    ],
)
def test_a_url_field_finds_its_link(one, markup, expected):
    assert one(markup, css=".u", type="url") == expected


def test_the_page_url_is_a_source(one, read):
    assert one("", source="url", regex=r"/(\d+)$", type="integer") == 7
    assert "--url" in read("<p>x", {"u": {"source": "url"}}).rejections[0].detail


def test_a_field_stays_inside_its_item(one):
    assert one("<p>in</p>", css=".outer p") is Reason.MISSING_ELEMENT
    assert one("<p>in</p>", css="h1, div p") is Reason.MISSING_ELEMENT
    assert one("<p>in</p>", css="article p") == one("<p>in</p>", css="> p") == "in"
    assert one("<p>in</p>", css=".outer p", scope="page") == "in"
    assert one("<p>in</p>", xpath="ancestor::div/@class") == "outer"
    assert one("<p>a</p><p>b</p>", xpath="count(p)", type="integer") == 2


THREAD = """<div class="c"><p>top</p><div class="c"><b>Ann</b><a href="/r">x</a><p>reply</p>
<dl><dt>Votes</dt><dd>3</dd></dl></div></div>"""


@pytest.mark.parametrize(
    "field", [{"css": "b"}, {"xpath": ".//b"}, {"xpath": ".//a/@href"}, {"label": "Votes"}, {"type": "url"}]
)
def test_a_field_does_not_read_from_a_nested_item(read, field):
    got = read(THREAD, {"x": field}, each=".c", url=URL)
    assert ([rejection.item for rejection in got.rejections], got.result.items) == ([1], [2])


def test_an_items_own_text_leaves_out_nested_items(read):
    assert read("<ul><li>a<ul><li>b</ul>c</ul>", {"x": {}}, each="li").rows == [("a c",), ("b",)]


@pytest.mark.parametrize("selector", ["+ tr .p", "~ tr .p", ":scope + tr > .p"])
def test_a_sibling_selector_stops_at_the_next_item(read, selector):
    html = """<table><tr class="u"><td>A6<tr class="u"><td>A7<td class="p">own<tr><td class="p">90</table>"""
    got = read(html, {"price": selector}, each="tr.u")
    assert (got.rows, got.reasons) == ([("90",)], [Reason.MISSING_ELEMENT])


@pytest.mark.parametrize(
    "markup",
    [
        "<table><tr><th>Size</th><td>x</td></tr><tr><th>Plotas</th><td>50 m</td></tr></table>",
        "<table><tr><td><b>PLOTAS:</b></td><td>50 m</td><td>Floor:</td><td>2</td></tr></table>",
        "<table><tr><td>Plotas</td><td>:</td><td>50 m</td></tr></table>",
        "<table><tr><th>Floor</th><th>Plotas</th></tr><tr><td>2</td><td>50 m</td></tr></table>",
        "<dl><dt>Plotas, m<sup>2</sup></dt><dd>50 m</dd><dt>Floor</dt><dd>2</dd></dl>",
        "<ul><li>Plotas: 50 m</li><li>Floor: 2</li></ul>",
        "<p>Floor: 2<br>Plotas: <b>50</b> m<br>Year: 1999</p>",
        "<p><b>Plotas:</b> 50 m <b>Floor:</b> 2</p>",
        "<p><b>Plotas</b>: 50 m | <b>Floor</b>: 2</p>",
        "<p>Floor: 2 | Plotas: 50 m | Year: 1999</p>",
        "<p>Floor: 2\n  Plotas: 50 m\n  Year: 1999</p>",
        "<p><b>Plotas</b><br>50 m</p>",
        '<div><div class="k">Plotas</div><div class="v">50 m</div></div>',
        '<div><span><i class="icon"></i> Plotas</span> <span>50 m</span></div>',
        '<ul><li><a href="#">Plotas</a><li><a href="#">Kaina</a></ul><p>Plotas: 50 m</p>',
        "<p>Plotas (balkono): 4 m</p><p>Plotas: 50 m</p>",
    ],
)
def test_a_label_gives_the_value_beside_it(one, markup):
    assert one(markup, label="Plotas") == "50 m"


@pytest.mark.parametrize(
    "markup",
    [
        "<dl><dt>Plotas</dt><dt>Floor</dt><dd>2</dd></dl>",
        "<p><b>Plotas:</b> <b>Floor:</b> 2</p>",
        "<p>Plotas:<br>Floor: 2</p>",
        "<ul><li>Plotas:</li><li>Floor: 2</li></ul>",
        "<table><tr><th>Plotas</th><td></td><th>Floor</th><td>2</td></tr></table>",
        "<table><tr><th>Plotas <small>(sklypo)</small></th><td>600</td></tr></table>",
        "<ul><li>Plotas</li><li>Kaina</li></ul>",
        '<p><span class="k">Plotas</span><span class="v"></span></p><p>2</p>',
    ],
)
def test_a_label_never_gives_a_neighbours_value(one, markup):
    assert one(markup, label="Plotas", required=False) is None


def test_a_labels_unit_is_its_bare_numbers_unit(one):
    assert one("<dl><dt>Area (ha)</dt><dd>2</dd></dl>", label="Area", type="area") == 20000


def test_one_rejection_covers_every_failing_field(read):
    fields = {"ok": "b", "n": {"css": "i", "type": "integer"}, "gone": ".gone"}
    (rejection,) = read(f"\n\n<li><b>a</b><i>{'x' * 999}</i>", fields, each="li").rejections
    assert (rejection.item, rejection.line, rejection.field, rejection.reason) == (1, 3, "n", "invalid")
    assert len(rejection.raw) == 200
    assert rejection.detail.startswith("n: ") and 'gone: nothing matches ".gone"' in rejection.detail


def test_a_users_type_that_raises_costs_one_item():
    data = {"records": {"a": {"each": "li", "fields": {"x": {"type": "inverse"}}}}}
    recipe = siftwell.Recipe.from_dict(data, types={"inverse": lambda text: 1 / int(text)})
    records, rejected = siftwell.extract(recipe, "<li>0<li>4")
    assert records == [{"x": 0.25}]
    assert rejected[0].reason is Reason.ERROR and "ZeroDivisionError" in rejected[0].detail
