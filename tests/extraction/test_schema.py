import json
from decimal import Decimal

import pytest

from siftwell.errors import Reason

FIELDS = {"name": "name", "price": {"json": "offers.price", "type": "number"}}
JUG = {"@type": "Product", "name": "Jug", "offers": {"@type": "Offer", "price": "1.250"}}
MICRODATA = """<div itemscope itemtype="https://schema.org/Product"><a itemprop="name" href="/jug">Jug</a>
<p itemprop="offers" itemscope itemtype="https://schema.org/Offer"><b itemprop="name">Sale</b>
<span itemprop="price" content="1.250">1,25 €</span></div>"""


def linked(data):
    return f'<script type="application/ld+json">{json.dumps(data)}</script>'


@pytest.mark.parametrize(
    "page",
    [
        linked(JUG),
        linked({"@type": "WebPage", "mainEntity": JUG}),
        linked({"@graph": {"@type": "ItemList", "itemListElement": [{"@type": "ListItem", "item": JUG}]}}),
        linked({**JUG, "@type": ["Thing", "http://schema.org/Product"]}),
        linked({**JUG, "@type": "Car", "review": {"itemReviewed": {"@type": "Product", "name": "Jug"}}}),
        linked([{"@type": "Product", "@id": "#p", "name": "Jug"}, {"about": {**JUG, "@id": "#p"}}]),
        linked({"@type": "Product", "name": "Jug"}) + MICRODATA,
        MICRODATA,
        """<p id=o itemprop=offers itemscope><b itemprop=price>1,25</b></p>
        <div itemscope itemtype="http://schema.org/Product" itemref=o>
        <meta itemprop=name content=Jug></div>""",
        """<div vocab="https://schema.org/" typeof="Product"><h1 property="schema:name">Jug</h1>
        <p property="offers" typeof="Offer"><meta property="price" content="1.25"></div>""",
    ],
    ids=range(10),
)
def test_a_thing_is_found_once_however_it_is_written(read, page):
    got = read(page, FIELDS, schema="Product", locale="de")
    assert (got.rows, got.rejections) == ([("Jug", Decimal("1.25"))], [])


def test_a_pages_own_text_is_read_by_its_locale(read):
    page = MICRODATA.replace('content="1.250">1,25 €', ">1.250")
    assert read(page, FIELDS, schema="Product", locale="de").rows == [("Jug", 1250)]


def test_things_that_share_an_id_or_a_name_but_differ_are_all_kept(read):
    page = linked([{**JUG, "@id": "#", "sku": sku} for sku in "ab"])
    assert read(page, {"sku": "sku"}, schema="Product").rows == [("a",), ("b",)]


def test_a_block_that_cannot_be_read_is_rejected_if_it_names_the_type(read):
    page = (
        linked(JUG) + linked(JUG).replace("Jug", 'A "big" jug') + linked({"@type": "Site"}).replace("}", "")
    )
    got = read(page, FIELDS, schema="Product")
    assert (len(got.rows), got.reasons) == (1, [Reason.INVALID])
