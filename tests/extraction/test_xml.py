from datetime import datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from siftwell import parse_value
from siftwell.document import Document
from siftwell.errors import InvalidValue

FEED = """<b>Notice</b>: no cache<br />
<?xml version="1.0" encoding="windows-1257"?>
<rss xmlns:dc="urn:dc" xmlns:atom="urn:atom"><channel>
<item><atom:link href="https://a.test/self"/><link>https://a.test/1?a=1&b=2</link>
  <title><![CDATA[Ąsotis & <b>]]></title><phone/><dc:creator dc:role="author">Ann&nbsp;Lee</dc:creator>
  <pubDate>Tue, 05 Mar 2024</pubDate><size><w>1</w><h>2</h></size></item>
<item><title>Mug</title></item>
</channel></rss><!-- cached --><script>x</script>""".encode("cp1257")


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("title", "Ąsotis & <b>"),
        ({"css": "link", "type": "url"}, "https://a.test/1?a=1&b=2"),
        ({"css": "atom|link", "type": "url"}, "https://a.test/self"),
        ({"css": "phone", "required": False}, None),
        ("creator", "Ann Lee"),
        ("dc|creator", "Ann Lee"),
        (r"dc\:creator", "Ann Lee"),
        ("./creator", "Ann Lee"),
        ("./dc:creator/@dc:role", "author"),
        ({"css": "creator", "attr": "role"}, "author"),
        ("pubDate:contains(Mar)", "Tue, 05 Mar 2024"),
        ("size", "1 2"),
    ],
)
def test_a_feed_is_read_as_xml(read, field, value):
    got = read(FEED, {"x": field}, each="item")
    assert (got.rows[0], got.result.lines[0]) == ((value,), 4)


@pytest.mark.parametrize("each", ["entry", "feed > entry", "//entry"])
def test_a_default_namespace_hides_nothing(read, each):
    atom = '<feed xmlns="http://www.w3.org/2005/Atom"><entry><title>A</title></entry></feed>'
    assert read(atom, {"title": "title"}, each=each).rows == [("A",)]


def test_a_feeds_links_are_its_texts_and_attributes():
    assert Document(FEED).hrefs("item > link") == ["https://a.test/1?a=1&b=2"]
    assert Document(FEED).hrefs() == ["https://a.test/self", "https://a.test/1?a=1&b=2"]


def test_xhtml_has_empty_elements_and_the_table_body_of_html(read):
    page = """<?xml version="1.0"?><html xmlns="http://www.w3.org/1999/xhtml"><body><script src="x.js"/>
    <table><tr><th>Name</th></tr><tr><td><b>J</b><i>ug</i></td></tr></table></body></html>"""
    assert read(page, {"name": {"column": "Name"}}, table=True).rows == [("Jug",)]
    assert read(page, {"name": "td"}, each="tbody > tr").result.lines == [2]
    assert read(page.replace('<script src="x.js"/>', "<br>"), {"name": {}}, each="td").rows == [("Jug",)]


def test_declared_entities_are_read(read):
    body = '<!DOCTYPE list [<!ENTITY co "Acme &amp; Sons">]><list><item>&co;</item></list>'
    assert read(body, {"name": {}}, each="item").rows == [("Acme & Sons",)]


LAUGHS = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(9))


@pytest.mark.parametrize(
    ("body", "why"),
    [
        ("<rss><item>A</item>\n<item>B", "cut short or broken at line 2"),
        ("<rss><item>A</item></rss><rss><item>B</item></rss>", "broken at line 1"),
        (
            f'<!DOCTYPE rss [<!ENTITY e0 "ha">{LAUGHS}]><rss><item>&e9;</item></rss>',
            "entities would add more",
        ),
        ('<!DOCTYPE rss [<!ENTITY x SYSTEM "other.txt">]><rss><item>&x;</item></rss>', "from another file"),
        ("<rss>" + "<item>" * 300 + "</item>" * 300 + "</rss>", "nested more than 256"),
    ],
    ids=range(5),
)
def test_what_cannot_be_read_is_broken(read, body, why):
    got = read(body, {"name": {}}, each="item")
    assert not got.rows and why in got.result.broken


def test_links_are_relative_to_the_feeds_base(read):
    atom = '<feed xml:base="https://a.test/blog/"><entry><link href="1"/></entry></feed>'
    got = read(atom, {"link": {"css": "link", "type": "url"}}, each="entry", url="https://feeds.test/a")
    assert got.rows == [("https://a.test/blog/1",)]


def test_the_html_in_a_feeds_text_can_be_rendered(read):
    feed = "<rss><item><description><![CDATA[<p>a <b>b</b></p>]]></description></item></rss>"
    fields = {how: {"css": "description", "read": how} for how in ("lines", "html", "markdown")}
    assert read(feed, fields, each="item").rows == [("a b", "<p>a <b>b</b></p>", "a **b**")]


def test_atom_says_which_text_is_html(read):
    entry = (
        '<title type="html">A &amp;amp; &lt;b&gt;B&lt;/b&gt;</title><summary type="text">a &lt;b c</summary>'
    )
    fields = {"title": "title", "summary": {"css": "summary", "read": "lines"}}
    assert read(f"<feed><entry>{entry}</entry></feed>", fields, each="entry").rows == [("A & B", "a <b c")]


def test_an_enclosure_is_a_link(read):
    feed = '<rss><item><enclosure url="https://a.test/1.mp3" type="audio/mpeg"/></item></rss>'
    fields = {"audio": {"css": "enclosure", "type": "url"}}
    assert read(feed, fields, each="item").rows == [("https://a.test/1.mp3",)]


@given(
    st.datetimes(datetime(1990, 1, 1), datetime(2050, 1, 1)),
    st.sampled_from(["GMT", "+0000", "-0500", "+0530"]),
    st.sampled_from(["date", "datetime", "time", "month"]),
    st.sampled_from([None, "Asia/Tokyo"]),
)
def test_a_feeds_usual_date_is_read_as_any_other_is(moment, offset, kind, zone):
    def read(text):
        try:
            return str(parse_value(kind, text, timezone=zone))
        except InvalidValue as error:
            return error.reason

    usual = f"{moment:%a, %d %b %Y %H:%M:%S} {offset}"
    assert read(usual) == read(usual.replace(",", ""))


def xml_values(read, texts, **field):
    body = (
        "<?xml version='1.0'?><all>" + "".join(f'<one at="{text}">{text}</one>' for text in texts) + "</all>"
    )
    got = read(body, {"a": field, "b": {**field, "attr": "at"}}, each="one", locale="de")
    assert all(record["a"] == record["b"] for record in got.records)
    return [str(record["a"]) for record in got.records] + got.reasons


@pytest.mark.parametrize(
    ("texts", "field", "expected"),
    [
        (["1.250", "980"], {"type": "number"}, ["1.250", "980"]),
        (["1.250 EUR"], {"type": "money"}, ["1.250"]),
        (["1.250", "12,50"], {"type": "number"}, ["1250", "12.50"]),
        (["1.250 €"], {"type": "money"}, ["1250"]),
        (["1.250"], {"type": "number", "decimal": ","}, ["1250"]),
        (["Haus 1.250"], {"type": "number", "regex": r"[\d.]+"}, ["1250"]),
        (
            ["2024-03-04", "04.03.2024", "04.03.24"],
            {"type": "date"},
            ["2024-03-04", "2024-03-04", "2024-03-04"],
        ),
        (["24-03-04"], {"type": "date"}, ["ambiguous"]),
        (["24-03-04"], {"type": "date", "date_order": "YMD"}, ["2024-03-04"]),
    ],
)
def test_a_locale_does_not_misread_what_was_written_for_programs(read, texts, field, expected):
    assert xml_values(read, texts, **field) == expected


def test_a_bare_name_means_the_items_own_element_before_one_deeper_in_it(read):
    feed = "<feed><entry><source><title>Blog</title></source><title>Post</title></entry></feed>"
    fields = {"own": "title", "all": {"css": "title", "many": True}, "source": "source"}
    assert read(feed, fields, each="entry").rows == [("Post", ["Blog", "Post"], "Blog")]


def test_a_prefix_may_be_written_with_a_colon_and_a_bare_less_than_is_text(read):
    feed = '<rss xmlns:g="g"><item><id>1</id><g:id>a < b</g:id><t><em>x</em><sub>2</sub></t></item></rss>'
    assert read(feed, {"id": "g:id", "t": "t"}, each="item:first-child").rows == [("a < b", "x2")]
