import pytest

from siftwell.document import Document, Format, standard_encoding
from siftwell.errors import UsageError

FEED = "<rss><channel><item><title>A</title></item></channel></rss>"


@pytest.mark.parametrize(
    ("body", "content_type", "expected"),
    [
        ("<p>a", None, Format.HTML),
        ("Warning: no file<br><div>a</div>", None, Format.HTML),
        ("[Sponsored] <b>Jugs</b>", "text/html", Format.HTML),
        ("{% raw %}<p>a", None, Format.HTML),
        ("No results", "text/html", Format.HTML),
        ("<h1>Sign in</h1>", "application/json", Format.HTML),
        ("<!doctype html><title>Busy</title>", "text/xml", Format.HTML),
        ("<html><body>Gone</body></html>", "text/csv", Format.HTML),
        ('<?xml encoding="UTF-8"><div>a</div>', "text/html", Format.HTML),
        ('<?xml version="1.0"?><html xmlns="http://www.w3.org/1999/xhtml"/>', None, Format.HTML),
        ("<shop-card>a</shop-card>", None, Format.HTML),
        ("<item>a</item><item>b</item>", None, Format.HTML),
        (FEED, "text/html", Format.XML),
        (f'\n<?xml version="1.0"?>\n<!-- cached -->{FEED}', None, Format.XML),
        (f'<b>Notice</b>: no cache<br />\n<?xml version="1.0"?>{FEED}', "text/html", Format.XML),
        ("<stores><store/></stores>", "text/html", Format.XML),
        ("<data><row/></data>", "text/xml", Format.XML),
        ("[1,2]", None, Format.JSON),
        ("[]", "text/html", Format.JSON),
        ('{"html": "<p>a</p>"}', "text/plain", Format.JSON),
        (')]}\',\n{"a": 1}', None, Format.JSON),
        ('/**/ jQuery1_2({"a": 1});', "text/javascript", Format.JSON),
        ("12", "application/json", Format.JSON),
        ("name;price\nJug;1,50\n", None, Format.CSV),
        ('[id],about\n1,"<p>Oak</p>"\n', "text/html", Format.CSV),
        ("name\nJug\n", "text/csv", Format.CSV),
        ("name\nJug\n", "application/vnd.ms-excel", Format.CSV),
        ("var stores = [{html: '<b>a</b>'}];", None, Format.TEXT),
        ("No results", None, Format.TEXT),
    ],
)
@pytest.mark.parametrize("encoding", [None, "utf-8", "utf-8-sig", "utf-16"])
def test_content_decides_the_format_before_the_type_does(body, content_type, expected, encoding):
    assert Document(body.encode(encoding) if encoding else body, content_type=content_type).format is expected


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (b"%PDF-1.7\n<a href=x>", Format.PDF),
        (b"PK\x03\x04...xl/workbook.xml<a href=x>", Format.WORKBOOK),
        (b"PK\x03\x04...word/document.xml<a href=x>", Format.UNKNOWN),
        (b'{"a": "<a href=x>"}', Format.JSON),
        (b"<?xml version='1.0'?><rss><a href='x'>", Format.XML),
    ],
)
def test_a_reply_that_is_no_page_has_no_links_and_raises_nothing(body, expected):
    reply = Document(body, content_type="text/html")
    assert reply.format is expected
    assert (reply.hrefs(), reply.select("a"), reply.meta_refresh(), reply.base_href) == ([], [], None, None)
    assert reply.encoding == "UTF-8" and reply.source in ("", body.decode())


def test_a_given_encoding_overrides_every_declared_one():
    body = '<meta charset="windows-1252"><p>Šiaurė'.encode()
    page = Document(body, content_type="text/html; charset=iso-8859-1", encoding="utf8")
    assert (page.select("p")[0].text, page.encoding) == ("Šiaurė", "UTF-8")
    assert Document('["ė"]'.encode("cp1257"), encoding="cp1257").json == ["ė"]
    assert (standard_encoding("latin1"), standard_encoding("klingon")) == ("windows-1252", None)
    with pytest.raises(UsageError, match="klingon"):
        Document(body, encoding="klingon")


@pytest.mark.parametrize("encoding", ["utf-8", "latin-1", "utf-16-le"])
def test_json_called_latin1_is_read_as_what_it_is(encoding):
    body = '{"t": "café"}'.encode(encoding)
    assert Document(body, content_type="application/json; charset=ISO-8859-1").json == {"t": "café"}
