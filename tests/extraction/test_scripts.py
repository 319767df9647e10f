"""JavaScript literals, `variable`, and HTML inside JSON."""

import json
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from siftwell.document.scripts import ScriptData
from siftwell.errors import Reason

NAMES = [("Jug",), ("Mug",)]
ITEMS = "[{name: 'Jug'}, {name: `Mug`,},]"


def script(code, attributes=""):
    return f"<p>Shop</p><script {attributes}>{code}</script>"


def flight(*rows):
    text = "".join(rows)
    return "".join(
        script(f"self.__next_f.push({json.dumps([1, text[at : at + 25]])})") for at in range(0, len(text), 25)
    )


@pytest.mark.parametrize(
    "body",
    [
        script(f"var items = {ITEMS}"),
        script(f"var re = /['[]/g, half = a / 2; // it's\nvar items = {ITEMS}\nshow(items)"),
        script(
            f"$(function () {{ if (ok) {{ app.start({{ list: {{ 'items': {ITEMS} }}, go() {{ }} }}) }} }})"
        ),
        script(f"let items = []; items = {ITEMS}; var text = {{items: 'Items', n: {{items: 2}}}}"),
        script("var items = new Array(); items[0] = {name: 'J' + 'ug'}; items.push({name: '\\x4dug'})"),
        script("""window["items"] = JSON.parse('[{"name": "Jug"}, {"name": "Mug"}]')"""),
        script(
            json.dumps({"state": json.dumps({"items": [{"name": "Jug"}, {"name": "Mug"}]})}),
            "type=application/json",
        ),
        script(
            "window.__NUXT__=(function(a,b){b.name='Mug';return {data:[{items:[{name:a},b]}]}}('Jug',{}));"
        ),
        script(
            '[["Reactive",1],{"items":2},[3,5],{"name":4},"Jug",{"name":6},["Ref",7],"Mug"]',
            "type=application/json id=__NUXT_DATA__",
        ),
        flight(
            '1:I["x"]\n',
            "a:T3,Jug",
            '2:{"name":"Mug"}\n',
            '3:["$","div",null,{"items":[{"name":"$a"},"$2"]}]\n',
            '4:{"items":"$3:props:items"}\n',
        ),
        '{"search": {"items": [{"name": "Jug"}, {"name": "Mug"}]}}',
        f"var items = {ITEMS};",
    ],
    ids=range(12),
)
def test_a_variable_is_found_wherever_the_scripts_hold_it(read, body):
    got = read(body, {"name": "name"}, variable="items")
    assert (got.rows, got.rejections, got.result.broken) == (NAMES, [], None)


def test_different_values_under_one_name_are_ambiguous_until_the_path_tells_them_apart(read):
    page = script(f"var a = {{menu: {{items: [{{name: 'Home'}}]}}, search: {{items: {ITEMS}}}}}")
    got = read(page, {"name": "name"}, variable="items")
    assert got.reasons == [Reason.AMBIGUOUS] and '"a.menu.items", "a.search.items"' in got.result.broken
    assert read(page, {"name": "name"}, variable="search.items").rows == NAMES
    assert read(page, {"name": "name"}, variable="search.items", json="[?name == 'Mug']").rows == NAMES[1:]


def test_an_empty_list_means_no_results_unless_code_may_fill_it(read):
    assert read(script("var s = {items: []}"), {"n": "n"}, variable="items").result.marked_empty
    assert not read(script("var items = []; load(items)"), {"n": "n"}, variable="items").result.marked_empty


def test_a_script_that_is_cut_short_is_broken(read):
    got = read(script("var items = [{name: 'Jug'}, {name: 'M"), {"name": "name"}, variable="items")
    assert not got.rows and "cut short" in got.result.broken


@pytest.mark.parametrize(
    "code", ["title", "base * 2", "'a' + b", "f(1, [2])", "`${x}`", "010", "[1].map(f)", "a ? 1 : 2"]
)
def test_what_a_script_computes_is_refused(read, code):
    got = read(
        script(f"var items = [{{v: {code}, w: 1}}, {{v: -1.10, w: !0}}]"),
        {"v": "v", "w": "w"},
        variable="items",
    )
    assert (got.rows, got.reasons) == ([("-1.10", "true")], [Reason.INVALID])
    assert got.rejections[0].raw == code


@pytest.mark.parametrize("path", ["items", "shop.items"])
def test_json_reads_any_statement_of_a_script(read, path):
    page = script("track('view')") + script(
        f"var n = 1, opts = {{a: 1}}; init();\nvar shop = {{items: {ITEMS}}};"
    )
    got = read(page, {"name": "name"}, script="script", json=path)
    assert (got.rows, got.rejections) == (NAMES, [])


@pytest.mark.parametrize(
    "body",
    [
        'cb_1([{"name": "Jug"}, {"name": "Mug"}]);',
        f"/**/ typeof cb === 'function' && cb({ITEMS});",
        '{"name": "Jug"}\n{"name": "Mug"}\n',
        ITEMS,
        f"var items = {ITEMS};",
    ],
)
def test_a_reply_may_be_jsonp_json_lines_or_a_script(read, body):
    assert read(body, {"name": "name"}, json="@").rows == NAMES


@pytest.mark.parametrize(
    "body",
    ['[{"name": "Jug"}, {"name"', '[{"name": "Jug"}] Fatal error', '[{"name": "Jug"} {"name": "Mug"}]'],
)
def test_broken_json_is_not_mended(read, body):
    got = read(body, {"name": "name"}, json="@")
    assert not got.rows and "not JSON" in got.result.broken


def test_each_reads_the_html_in_a_json_string(read):
    fields = {"name": "h2", "total": {"json": "total", "scope": "page", "type": "number"}}
    body = json.dumps({"total": 2, "html": "<li><h2>Jug</h2><li><h2>Mug</h2>"})
    assert read(body, fields, json="html", each="li").rows == [("Jug", Decimal(2)), ("Mug", Decimal(2))]
    assert read('{"html": " "}', fields, json="html", each="li").result.marked_empty
    assert "strings of HTML" in read('{"html": {"a": 1}}', fields, json="html", each="li").result.broken


PIECES = [
    *"{}[](),:;=.'\"`/\\+-!\n",
    "a",
    "1",
    "function",
    "return",
    "new",
    "Array",
    "push",
    "JSON.parse",
    "//",
    " ",
]


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=25).map("".join))
def test_any_script_is_read_or_has_a_fault(code):
    data = ScriptData(code)
    assert data.fault or all(isinstance(one.path, tuple) for one in data.found)


@pytest.mark.parametrize(
    "script",
    [
        '<script>var shops = JSON.parse(atob("W3sibiI6ICJKJkoifV0="))</script>',
        '<script type="application/json">{&q;shops&q;:[{&q;n&q;:&q;J&a;J&q;}]}</script>',
    ],
)
def test_data_in_base64_or_in_angulars_escapes_is_read(read, script):
    assert read(f"<html>{script}", {"n": "n"}, variable="shops").rows == [("J&J",)]
