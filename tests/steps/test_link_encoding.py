import pytest
from loopback import Answer

import siftwell

NAME = {"name": "h1"}
CARDS = {"each": "li", "fields": {"link": {"css": "a", "type": "url"}}}


@pytest.mark.parametrize(
    "records",
    [
        {"cards": {**CARDS, "detail": {"link": "a", "fields": NAME}}},
        {"cards": CARDS, "pages": {"from": {"set": "cards", "link": "a"}, "fields": NAME}},
        {"cards": CARDS, "pages": {"from": {"set": "cards", "url": "{link}"}, "fields": NAME}},
    ],
    ids=["detail", "link", "url"],
)
def test_an_items_link_goes_out_in_the_encoding_of_its_page(site, records):
    listing = '<li><a href="/find?q=дом">House</a>'.encode("cp1251")
    site.pages["/"] = Answer(listing, content_type="text/html; charset=windows-1251")
    site.pages["/find?q=%E4%EE%EC"] = "<h1>House</h1>"
    result = siftwell.run({"crawl": {"start": site.url, "delay": 0, "follow": []}, "records": records}, None)
    assert [row["name"] for row in result.records(list(records)[-1])] == ["House"]


def test_a_link_in_a_csv_file_is_written_in_utf_8(site):
    rows = "name,link\nCafé,https://shop.test/?q=café\nTea,https://shop.test/\n".encode("cp1252")
    site.pages["/"] = Answer(rows, content_type="text/csv; charset=windows-1252")
    records = {"r": {"table": True, "fields": {"link": {"column": "link", "type": "url"}}}}
    result = siftwell.run({"crawl": {"start": site.url, "delay": 0, "follow": []}, "records": records}, None)
    assert next(iter(result.records()))["link"] == "https://shop.test/?q=caf%C3%A9"
