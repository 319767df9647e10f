import json
from decimal import Decimal
from unittest.mock import ANY

import pytest

from siftwell.document import Document, Form, Format, Node, check_selector, find_form, read_form, visible_text
from siftwell.errors import InvalidValue


@pytest.mark.parametrize(
    ("body", "content_type"),
    [
        ("<p>Šiaurė".encode("utf-8-sig"), "text/html; charset=windows-1257"),
        ("<p>Šiaurė".encode("cp1257"), 'text/html; Charset="Windows-1257"'),
        ("<p>Šiaurė".encode("utf-16"), None),
        ("<p>Šiaurė".encode("utf-16-le"), "text/html; charset=utf-16le"),
        ("<p>Šiaurė".encode(), "text/html; charset=no-such-thing"),
        ('<meta charset="utf-8"><p>Šiaurė'.encode(), "text/html"),
        (
            '<meta httpequiv="ContentType" content="text/html; charset=windows-1257"><p>Šiaurė'.encode(
                "cp1257"
            ),
            "text/html",
        ),
        ("\ufeff<p>Šiaurė", "text/html; charset=windows-1257"),
    ],
)
def test_bytes_are_decoded_as_a_browser_would(body, content_type):
    page = Document(body, content_type=content_type)
    assert page.format is Format.HTML
    assert visible_text(page.root) == "Šiaurė"
    assert page.source.startswith("<") and page.source.endswith("<p>Šiaurė")


def test_real_pages_that_are_not_utf8(real_data):
    folder = real_data("encodings")
    misread = []
    for label in map(json.loads, (folder / "labels.jsonl").read_text().splitlines()):
        body = (folder / label["file"]).read_bytes()
        expected = body.decode(label["encoding"].replace("iso-8859-1", "cp1252"))
        if [c for c in Document(body).source if c.isalpha()] != [c for c in expected if c.isalpha()]:
            misread.append(label["encoding"])
    assert misread in ([], ["windows-1252"])  # a few undeclared words, which fit windows-1250 as well


@pytest.mark.parametrize(
    "body",
    [b"", b" \r\n", b"\xef\xbb\xbf\n", " " * 900, b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", bytes(99)],
)
def test_blank_and_binary_bodies_are_not_readable(body):
    assert Document(body).format is Format.UNKNOWN


LINKS = """<base href="/units/"><a href=" 7 ">x</a><a>no target</a><map><area href="m"></map>
<iframe src="f"></iframe><template><a href="{{url}}">t</a></template>
<li class="next"><a href="2">on</a></li><a href="card"><h3>Title</h3></a><link rel="next" href="3">"""


def test_link_targets_come_as_written():
    page = Document(LINKS, url="https://flats.test/en/list/")
    assert sorted(page.hrefs()) == [" 7 ", "2", "card", "f", "m"]
    assert (page.base_href, page.base_url) == ("/units/", "https://flats.test/units/")


@pytest.mark.parametrize(
    ("selector", "expected"),
    [("li.next a", "2"), ("li.next", "2"), ("h3", "card"), ("//li/a/@href", "2"), ("link[rel=next]", "3")],
)
def test_a_selector_finds_the_link_at_in_or_around_it(selector, expected):
    assert Document(LINKS).hrefs(selector) == [expected]


@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        ("""<meta http-equiv="Refresh" content="0; URL='../a b'">""", (0, "../a b")),
        ('<meta http-equiv="refresh" content="2.5,/next?a=1">', (2, "/next?a=1")),
        ('<meta http-equiv="refresh" content="30">', None),
        ('<noscript><meta http-equiv="refresh" content="0;url=/nojs"></noscript>', None),
    ],
)
def test_meta_refresh(markup, expected):
    assert Document(markup).meta_refresh() == expected


@pytest.mark.parametrize(("shown", "expected"), [("", (0, "/b")), ("<p>Our shop", None)])
def test_a_refresh_for_readers_with_no_scripts_counts_only_on_a_stub(shown, expected):
    stub = '<title>Moving</title><noscript><meta http-equiv="refresh" content="0;url=/b"></noscript>'
    assert Document(stub + shown).meta_refresh(may_be_stub=True) == expected


def test_json_keeps_its_numbers_exact():
    assert Document(b'\xef\xbb\xbf{"a": 0.10, "b": 12345678901234567890}').json == {
        "a": Decimal("0.10"),
        "b": 12345678901234567890,
    }
    assert Document('["é"]'.encode("latin-1"), content_type="application/json; charset=latin1").json == ["é"]
    assert Document(")]}',\n[1]").json == [1]


@pytest.mark.parametrize(
    "body", [b"<html>", b'{"a": 1', b'["\xff"]', b"[" * 100_000, b"1e" + b"9" * 30], ids=len
)
def test_what_is_not_json_is_refused(body):
    with pytest.raises(InvalidValue):
        _ = Document(body).json


@pytest.mark.parametrize("selector", ["+ tr .p", "~ x", "> x", 'a[x="a, b"] > c, d:is(e, f) g', r".a\:b c"])
def test_good_selectors_pass(selector):
    assert check_selector(selector, xpath=False) is None


@pytest.mark.parametrize(
    ("selector", "xpath", "said"),
    [
        ("a >", False, "missing"),
        ("a,,b", False, "missing"),
        ("a[", False, "invalid CSS"),
        ("td:eq(0)", False, "nth-child"),
        (".//a[", True, "expected"),
        (".//a[contians(., 'x')]", True, "contians"),
        (".//a[@id=$x]", True, "variables"),
    ],
)
def test_bad_selectors_say_why(selector, xpath, said):
    with pytest.raises(ValueError, match=said):
        check_selector(selector, xpath=xpath)


def test_a_node_reads_like_a_small_soup():
    page = Document('<div><article class="a b"><p>One<br>two</p><a href="/x">x</a></article></div>')
    node = Node(page.select("article")[0])
    assert (node.tag, node.attrs, node.text) == ("article", {"class": "a b"}, "One two x")
    assert node.select_one("a")["href"] == "/x"
    assert node.select("div p") == [] and node.select_one(".//p").html == "<p>One<br>two</p>"
    assert (node.get("id"), node.get("id", "-")) == (None, "-")
    with pytest.raises(KeyError, match="id"):
        node["id"]


def test_a_form_gives_what_a_browser_would_send():
    page = Document("""<form><input name="q"></form>
        <form id="in" action="/session" method="post"><input type="hidden" name="csrf" value="a&amp;b">
        <input name="user"><input type="checkbox" name="off"><input type="checkbox" name="stay" checked>
        <fieldset disabled><input name="never"></fieldset>
        <select name="lang"><option>lt<option selected>en</select>
        <button type="button" name="show">Show</button><button name="go" value="1">In</button>
        <input type="submit" name="other"></form><input form="in" name="outside" value="x">""")
    fields = [("csrf", "a&b"), ("user", ""), ("stay", "on"), ("lang", "en"), ("outside", "x"), ("go", "1")]
    assert read_form(page, find_form(page, "#in")) == Form("/session", "POST", fields, controls=ANY)
    assert read_form(page, find_form(page, "[name=user]")) == read_form(page, find_form(page, "#in"))
    assert find_form(page, "#gone") is None


def test_a_form_opened_between_table_rows_keeps_its_controls():
    page = Document('<table><form action="in"><tr><td><input name="user" value="u"></td></tr></form></table>')
    assert read_form(page, find_form(page, "form")) == Form(
        "in", "GET", [("user", "u")], controls={"user": {}}
    )
