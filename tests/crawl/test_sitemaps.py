import gzip
import json
import re

import pytest

from siftwell.errors import InvalidValue
from siftwell.steps.sitemaps import read_sitemap

A, B = "https://flats.test/a?x=1&copy=2", "https://flats.test/ąžuolas"
ENTRIES = f"<url><loc>{A.replace('&', '&amp;')}</loc></url>\n<url><loc>{B}</loc></url>"
URLSET = (
    '<?xml version="1.0" encoding="UTF-8"?>\n'
    f'<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">{ENTRIES}</urlset>'
)


def read(body, max_bytes=1_000_000):
    return read_sitemap(body if isinstance(body, bytes) else body.encode(), max_bytes=max_bytes)


@pytest.mark.parametrize(
    "body",
    [
        URLSET,
        f"\ufeff\n\n  {URLSET}",
        URLSET.encode("utf-16"),
        f"<b>Warning</b>: headers already sent<br>\n{URLSET}\n<!-- cached -->served in 3 ms",
        f"<!-- not <html>, nor <rss> -->{URLSET}",
        URLSET.replace("&amp;", "&"),
        URLSET.replace("</loc>", "</loc><news:title>A&nbsp;B\x0b</news:title>"),
        URLSET.replace("<loc>", "<LOC>\n  ").replace("</loc>", "\n</LOC>"),
        f"<urlset><url><loc><![CDATA[{A}]]></loc></url><url><loc/></url><url><loc>{B}</loc></url></urlset>",
        re.sub(r"<(/?)(?=url|loc)", r"<\1sm:", URLSET),
        URLSET.replace("</urlset>", "<!-- <url><loc>https://flats.test/old</loc></url> --></urlset>"),
        f"{A}\r\n\r\n# note\r\n{B}\r\n",
        gzip.compress(URLSET.encode()),
        gzip.compress(gzip.compress(f"{A}\n{B}".encode())),
        gzip.compress(URLSET[:90].encode()) + gzip.compress(URLSET[90:].encode()) + b"<!-- cached -->",
        "<rss><channel><link>https://flats.test/</link><image><url>https://flats.test/i.png</url></image>"
        f"<item><link>{A}</link></item><item><atom:link href='x'/><link>{B}</link></item></channel></rss>",
        f"<feed><link href='/'/><entry><link rel='edit' href='x'/><link href='{A}'/></entry>"
        f"<entry><source><link href='y'/></source><link rel='alternate' href='{B}'/></entry></feed>",
    ],
    ids=range(17),
)
def test_every_form_gives_the_same_pages(body):
    assert read(body)[:2] == ([A, B], [])


def test_an_index_gives_sitemaps_as_written():
    index = "<sitemapindex><sitemap><loc>/a.xml</loc></sitemap><url><loc>/b.xml</loc></url></sitemapindex>"
    assert read(index)[:2] == ([], ["/a.xml", "/b.xml"])


def test_images_videos_and_translations_are_not_pages():
    extras = (
        "<image:image><image:loc>i</image:loc></image:image><image:loc>j</image:loc>"
        "<video xmlns='v'><loc>v</loc></video><xhtml:link rel='alternate' hreflang='de' href='de'/>"
    )
    assert read(URLSET.replace("<url>", f"<url>{extras}")).pages == [A, B]


def test_a_sitemap_may_list_nothing():
    assert read("<urlset/>")[:2] == ([], [])


@pytest.mark.parametrize("whole", [URLSET.encode(), gzip.compress(URLSET.encode())], ids=["xml", "gzip"])
def test_a_sitemap_cut_anywhere_is_refused(whole):
    for length in range(len(whole)):
        with pytest.raises(InvalidValue):
            read(whole[:length])


@pytest.mark.parametrize(
    ("body", "why"),
    [
        (f"<!doctype html><p>Not found\n{B}\n<rss></rss>", "web page"),
        ("Not found", "holds no URL"),
        ("", "empty"),
        ('{"urls": ["https://flats.test/a"]}', "not a sitemap"),
        (f"{A}\nflats.test/b\n", "line 2"),
        ("<Error><Code>AccessDenied</Code></Error>", "not a sitemap"),
        (f"<urlset><url>{B}</url></urlset>", "none of its entries"),
        (URLSET + URLSET, "broken"),
        ('<!DOCTYPE a [<!ENTITY a "aa"><!ENTITY b "&a;&a;">]><urlset>&b;</urlset>', "entities"),
        ("<urlset>" + "<a>" * 100, "nested"),
        (gzip.compress(b" " * 2_000_000), "limit"),
        (b" " * 2_000_000, "limit"),
    ],
    ids=range(12),
)
def test_what_is_no_sitemap_is_refused(body, why):
    with pytest.raises(InvalidValue, match=why):
        read(body)


def test_faults_reported_against_other_tools(real_data):
    cases = map(json.loads, real_data("reported-faults.jsonl").read_text().splitlines())
    sitemaps = [case for case in cases if case["kind"] == "sitemap"]
    assert sitemaps
    for case in sitemaps:
        body = case["input"]["body"].encode()
        for _ in range(case["input"]["gzip_layers"]):
            body = gzip.compress(body)
        assert read(body).pages == case["expected"]


def test_real_sitemaps_give_each_loc(real_data):
    files = sorted(real_data("sitemaps").rglob("*.xml*"))
    assert files
    for file in files:
        body = file.read_bytes()
        text = gzip.decompress(body) if file.suffix == ".gz" else body
        found = read(body)
        assert len(found.pages + found.sitemaps) == text.count(b"<loc>"), file
        assert len(found.sitemaps) == text.count(b"<sitemap>"), file


def test_a_feed_is_read_in_its_own_encoding_and_a_permalink_stands_in_for_a_link():
    feed = """<?xml version="1.0" encoding="ISO-8859-13"?><rss><channel>
    <item><guid>https://a.test/?p=1</guid><link>https://a.test/š</link></item>
    <item><guid>https://a.test/2</guid></item>
    <item><guid isPermaLink="false">https://a.test/3</guid></item></channel></rss>"""
    assert read(feed.encode("iso8859_13")).pages == ["https://a.test/š", "https://a.test/2"]
