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
