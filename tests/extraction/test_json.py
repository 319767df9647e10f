import json
from decimal import Decimal

import pytest

from siftwell import Reason

LD = 'script[type="application/ld+json"]'
PRODUCTS = "[?\"@type\"=='Product']"


def scripts(*blocks):
    texts = (block if isinstance(block, str) else json.dumps(block) for block in blocks)
    return "".join(f'<script type="application/ld+json">{text}</script>\n' for text in texts)


def test_a_list_gives_its_members_and_an_object_is_one_item(read):
    body = '{"data": [{"n": "a"}, {"n": "b"}], "meta": {"n": "m"}}'
    assert read(body, {"n": "n"}, json="data").rows == [("a",), ("b",)]
    assert read(body, {"n": "n"}, json="meta").rows == [("m",)]
    assert read(body, {"m": {"json": "meta.n", "scope": "page"}}, json="data").rows == [("m",), ("m",)]


def test_numbers_stay_exact_and_need_no_evidence(read):
    fields = {"n": {"json": "n", "type": "number"}, "text": "n", "id": {"json": "id", "type": "id"}}
    got = read('{"n": 1.230, "id": 12345678901234567890123}', fields, json="@", locale="de")
    assert got.rows == [(Decimal("1.230"), "1.230", "12345678901234567890123")]


def test_missing_null_zero_and_false_are_kept_apart(read):
    got = read('[{}, {"a": null}, {"a": ""}, {"a": 0}, {"a": false}, {"a": {"b": 1}}]', {"a": "a"}, json="@")
    assert got.reasons == [Reason.MISSING_ELEMENT, Reason.EMPTY, Reason.EMPTY, Reason.INVALID]
    assert got.rows == [("0",), ("false",)]


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("v[?p == `9.99`].n", "a"),
        ("v[?p > `9.99`].n", "b"),
        ("sum(v[].p)", "19.99"),
        ("max(v[].p)", "10"),
        ("min_by(v, &p).n", "a"),
        ("sort_by(v, &p)[-1].n", "b"),
        ("to_string(v[0].p)", "9.99"),
        ("to_number('0.10')", "0.10"),
        ("v[?contains(tags, 'x')].n", "b"),
    ],
)
def test_jmespath_computes_with_exact_numbers(read, path, expected):
    body = '{"v": [{"n": "a", "p": 9.99}, {"n": "b", "p": 10, "tags": ["x"]}]}'
    assert read(body, {"x": path}, json="@").rows == [(expected,)]


def test_css_reads_html_held_in_a_string(read):
    post = {
        "title": "Tea &amp; toast&#8217;s",
        "body": "<p>One</p><p><a href='/x'>two</a></p>",
        "row": "<td>c</td>",
    }
    fields = {
        "title": {"json": "title", "css": "body"},
        "text": {"json": "body", "css": "body"},
        "link": {"json": "body", "css": "a", "type": "url"},
        "cell": {"json": "row", "css": "td"},
    }
    got = read(json.dumps([post]), fields, json="@", url="https://blog.test/api")
    assert got.rows == [("Tea & toast’s", "One two", "https://blog.test/x", "c")]


def test_an_empty_list_is_an_empty_page_and_anything_else_is_broken(read):
    def outcome(body):
        result = read(body, {"n": "n"}, json="data", pages="api", url="https://x.test/api").result
        return result.marked_empty, result.broken

    assert outcome('{"data": []}') == (True, None)
    assert outcome('{"error": 1}') == (False, 'json = "data" finds no item')
    assert "not JSON" in outcome("<h1>Sign in</h1>")[1]


@pytest.mark.parametrize(
    "block",
    [
        '{"name":"A7"};',
        "{&quot;name&quot;:&quot;A7&quot;}",
        '<!-- {"name":"A7"} -->',
        '//<![CDATA[\n{"name":"A7", "url": "https://x.test/"}\n//]]>',
        '/* made by hand */ {"name":"A7", "list": [1,],}',
        '{"name":"A7", "text": "two\nlines, it\\\'s \\x41 \\d"}',
        '[[{"name":"A7"}]]',
        '{"@context": "https://schema.org", "@graph": [{"name":"A7"}]}',
    ],
)
def test_sloppy_blocks_are_read(read, block):
    got = read(scripts(block), {"name": "name"}, script=LD)
    assert (got.rows, got.rejections) == ([("A7",)], [])


def test_an_unreadable_block_costs_its_neighbours_nothing(read):
    got = read(
        scripts({"name": "A6"}, "{oops", " ", '{"name":"A7"}{"name":"A8"}'), {"name": "name"}, script=LD
    )
    assert got.rows == [("A6",), ("A7",), ("A8",)]
    assert [(r.item, r.line, r.reason, r.raw) for r in got.rejections] == [(2, 2, Reason.INVALID, "{oops")]


PRODUCT = {"@type": "Product", "name": "A7"}
SITE = {"@type": "WebSite", "name": "Shop"}


@pytest.mark.parametrize("blocks", [(SITE, PRODUCT), ([SITE, PRODUCT],), ({"@graph": [SITE, PRODUCT]},)])
def test_one_filter_fits_every_shape_of_json_ld(read, blocks):
    assert read(scripts(*blocks), {"name": "name"}, script=LD, json=PRODUCTS).rows == [("A7",)]


def test_a_path_may_name_the_graph_itself(read):
    page = scripts({"@graph": [SITE, PRODUCT]})
    assert read(page, {"name": "name"}, script=LD, json=f'"@graph"{PRODUCTS}').rows == [("A7",)]


def test_a_page_with_no_product_is_broken_not_empty(read):
    got = read(scripts([SITE]), {"name": "name"}, script=LD, json=PRODUCTS, pages="p", url="https://x.test/p")
    assert got.result.broken and not got.result.marked_empty


@pytest.mark.parametrize("path", ["offers.price", "offers[0].price"])
@pytest.mark.parametrize(
    "more",
    [
        {"offers": {"price": "9.50"}, "brand": "A &amp; B"},
        {"offers": [{"price": 9.5}, {"price": "9.50"}], "brand": {"name": "A & B"}},
        {"offers": {"@id": "#offer"}, "brand": [{"name": {"@value": "A & B"}}]},
    ],
)
def test_json_ld_spellings_of_one_fact_read_alike(read, more, path):
    page = scripts({**PRODUCT, **more}, {"@id": "#offer", "price": 9.5})
    fields = {"price": {"json": path, "type": "number"}, "a": "brand", "b": "brand.name"}
    assert read(page, fields, script=LD, json=PRODUCTS).rows == [(Decimal("9.5"), "A & B", "A & B")]


def test_offers_that_differ_are_ambiguous(read):
    page = scripts({"offers": [{"price": 1}, {"price": 2}]})
    assert read(page, {"p": {"json": "offers.price", "type": "money"}}, script=LD).reasons == [
        Reason.AMBIGUOUS
    ]


@pytest.mark.parametrize(
    "script",
    [
        '{"props": {"flats": [{"id": "A&amp;7"}]}}',
        'window.__STATE__ = {"props": {"flats": [{"id": "A&amp;7"}]}}; start();',
        r'var s = JSON.parse("{\"props\": {\"flats\": [{\"id\": \"A&amp;7\"}]}}");',
    ],
)
def test_an_apps_state_is_read_as_written(read, script):
    page = f'<h1>Block</h1><script id="__NEXT_DATA__">{script}</script>'
    fields = {"id": "id", "block": {"css": "h1", "scope": "page"}}
    assert read(page, fields, script="#__NEXT_DATA__", json="props.flats").rows == [("A&amp;7", "Block")]


def test_an_html_items_field_may_read_json(read):
    page = scripts({"sku": "S1"}) + """<li data-item='{"stock": 3}'>a</li>"""
    fields = {"stock": {"attr": "data-item", "json": "stock"}, "sku": {"json": "sku", "scope": "page"}}
    assert read(page, fields, each="li").rows == [("3", "S1")]


@pytest.mark.parametrize(
    "kind", ["text", "id", "integer", "number", "money", "area", "date", "url", "boolean"]
)
def test_hostile_values_cost_only_their_items(read, kind):
    body = f'["\\ud800\\u0000", 1e999999999, -1e-999999999, NaN, {"9" * 9000}, [[1]], {{"\\ud800": 1}}]'
    got = read(body, {"x": {"json": "@", "type": kind}}, json="@")
    assert len(got.rows) + len(got.rejections) == 7 and Reason.ERROR not in got.reasons
    texts = [row[0] for row in got.rows] + [text for r in got.rejections for text in (r.raw, r.detail)]
    assert all(b"\0" not in text.encode() for text in texts if isinstance(text, str))
