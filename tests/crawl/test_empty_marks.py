import json

import pytest
from crawling import crawl
from loopback import Answer


@pytest.mark.parametrize(
    ("mark", "said", "ok"),
    [
        ("message == 'None yet'", "None yet", True),
        ("message == 'None yet'", "Slow down", False),
        (".none", "x", False),
    ],
)
def test_an_apis_word_for_no_children_can_be_named(site, mark, said, ok):
    replies = {
        "/": {"rows": [{"id": "a"}, {"id": "b"}]},
        "/a": {"rows": [{"id": 1}]},
        "/b": {"message": said},
    }
    site.pages = {
        path: Answer(json.dumps(reply), content_type="application/json") for path, reply in replies.items()
    }
    rows = {"json": "rows", "fields": {"id": "id"}}
    records = {"teas": rows, "reviews": rows | {"empty": mark, "from": {"set": "teas", "url": "/{id}"}}}
    assert crawl(site.url, records, follow=[], retries=0).ok is ok
