import json
import tomllib
from importlib.resources import files

import pytest

from siftwell import Recipe
from siftwell.document import Document
from siftwell.extraction.totals import stated_total
from siftwell.values.words import built_in_languages

CARD = '<div class="card"><h2><a href="/lamp">Lamp</a></h2>{}</div>'.format
LAMPS = [{"name": "Lamp"}] * 20


def total(body, count=20, name="items", url=None, **keys):
    plan = {**(keys or {"each": ".card"}), "fields": {"name": "name"}}
    return stated_total(
        Document(body, url=url), Recipe.from_dict({"records": {name: plan}}).records[0], count
    )


def page(before="", after="", inside=""):
    return f"<body>{before}<div>{CARD(inside) * 20}</div>{after}</body>"


@pytest.mark.parametrize(
    "line",
    [
        "1,204 results",
        "<h1>1204 results</h1>",
        "<b>1,204</b> results for “top 10 lamps”",
        "Your search for “lamp” returned 1,204 results.",
        "Showing 1–20 of 1,204",
        "Showing <b>21</b> to <b>40</b> of <b>1,204</b> entries",
        "Results 1 - 20 of 1204",
        "1–20 / 1,204",
        "Showing 20 of 1,204 products",
        "Page 1 of 61 (1,204 items)",
        "<span>Page 2</span> <span>1,204 results</span>",
        "1,204 files Page 1 of 61",
        "Results: 1,204",
        "<h1>Lamps <span class=count>(1204)</span></h1>",
        "<h1>Lamps</h1><span class=page-title-count>1 204</span>",
        "<p class=resultCount>1204 lamps</p>",
        "<p>1–20 of 1204<p>600 products<p>400 products<p>204 products",
        "Lamps - 1,204 results",
        "Showing the first 200 of 1,204 results",
        "1,204 results. Only the first 200 results are shown.",
        "Search results (1,204)",
        "Total results: 1204",
        "We found 1,204 lamps",
        "1,204 lamps found",
        "1,204 open positions",
        "1,204 Court Opinions",
        "<h1>Lamps <small>1,204 products</small></h1>",
        "<header><h1>1,204 results</h1></header>",
        "<nav>Showing 1–20 of 1,204</nav>",
        "Rasta 1204 skelbimų",
        "Atrasti 1 204 sludinājumi",
        "1.204 Treffer",
        "1'204 Ergebnisse",
        "Il y a 1\u202f204 produits.",
        "Mostrando 1 a 20 de 1.204 resultados",
        "Найдено 1 204 объявления",
        "Znaleźliśmy 1 204 ogłoszenia",
        "Βρέθηκαν 1.204 προϊόντα",
        "1.204 ilan bulundu",
        "Tìm thấy 1.204 kết quả",
        "١٢٠٤ نتيجة",
        "נמצאו 1,204 תוצאות",
        "कुल 1,204 परिणाम",
        "พบ 1,204 รายการ",
        "共1204条记录",
        "全1,204件中 1～20件を表示",
        "1,204件中 1～20件",
        "총 1,204건",
    ],
)
def test_a_plain_statement_is_read_above_or_below_the_list(line):
    assert total(page(f"<div>{line}</div>")) == total(page(after=f"<div>{line}</div>")) == 1204


@pytest.mark.parametrize(
    "line",
    [
        "About 1,204 results",
        "About <b>1,204 results</b>",
        "~1,204 results",
        "1000+ results",
        "<b>1,000</b><sup>+</sup> results",
        "1,000 results or more",
        "1.2k results",
        "Found 12k lamps",
        "1–20 of over 1,000 results",
        "1–20 of 1,000+",
        "1-20 of more than 1,000",
        "Ungefähr 1.204 Ergebnisse",
        "Plus de 1 000 résultats",
        "Rasta daugiau nei 1000 skelbimų",
        "约1204条结果",
        "1,000件以上",
        "Page 20 of 61",
        "Page: 20 of 61 results",
        "Pages 1–20 of 61",
        "Showing 1–20 of 61 pages",
        "Found 61 pages",
        "50 results per page",
        "Results per page: 50",
        "Show 50 results",
        "Showing 24 results",
        "Only the first 500 results are shown",
        "Top 100 results",
        "We have 48,213 products",
        "48,213 products from 312 sellers",
        "<h1>48,213 listings across the whole site</h1>",
        "Did you mean lamp? 312 results",
        "<a href=/lamp>lamp</a> (312 results)",
        "Red <span>45 results</span>",
        "Basket (25 items)",
        "Items: 25",
        "Hits: 48213",
        "Page size: 48 results",
        "Estimated: 1,204 results",
        "1,204 results (estimated)",
        "Search returned 125 ms",
        "Week 1-20 of 52",
        "320 of 5,120 products match",
        "<h1>Lamps <span class=comment-count>45</span></h1>",
        "<p class=count>45</p>",
        "Save <span class=product-count>45</span> now",
        "Licence for jobs no. 20/2024",
        "<b>250 jobs</b> <i>chosen by us</i>",
        "Limited to 80 results",
        "35 more results",
        "45 new jobs",
        "2024 results",
        "2024 Election Results",
        "iPhone 15 204 results",
        "4.5 results",
        "12 results",
        "Over 50,000 products",
        "50,000 products",
        "Choose from 51,234 products",
        "Browse <b>51,234 products</b> today",
        "51,234 products in stock",
        "51,234 products and counting",
        "25 items in your basket",
        "Total: 125",
        "312 reviews",
        "Found 312 reviews",
        "Showing 1–20 of 312 reviews",
        "Reviews 1–20 of 312",
        "Showing 1–5 of 312 results",
        "Open 1–20 / 2024",
        "<a href=/boots>Boots</a> 45 products",
        "<a href=/all>312 results</a>",
        "<label><input type=checkbox> 312 results</label>",
        "<select><option>50 results</select>",
        "<ul><li>312 products</ul>",
        "<div class=mini-cart>25 items</div>",
        "<div class=facet><p>312 results</div>",
        "<div><h3>Your basket</h3><p>25 items</div>",
        "<header>25 items</header>",
        "<aside>312 results</aside>",
        "<footer>51,234 listings</footer>",
        "<p hidden>312 results",
        "<script>'312 results'</script>",
        "<p>312 results<p>340 results",
        "<p>1,000+ results<p>Showing 1–20 of 1,000",
    ],
)
def test_anything_less_is_no_total(line):
    assert total(page(f"<div>{line}</div>")) is None


def test_other_numbers_do_not_hide_the_total():
    noise = "<header>Over 50,000 products <span class=cart>25 items</span></header><p>Page 1 of 16<p>3 items"
    assert total(page(f"{noise}<p>312 results", "<p>1–20 of 312", inside="<p>45 offers")) == 312
    assert total(page(inside="<p>45 results")) is None


def test_the_noun_must_fit_the_record_set():
    assert total(page("<p>312 products"), name="books") == 312
    assert total(page("<p>312 lamps"), name="lamps") == 312
    assert total(page("<p>312 reviews<p>40 products"), name="reviews") == 312
    assert total(page("<p>312 products"), name="jobs") is None
    assert total(page("<p>312 results"), name="categories") is None


def test_a_total_is_not_given_to_a_side_list_or_to_a_part_of_the_list():
    tiles = "<div class=tile><h3><a href=/>Sale</a></h3></div>" * 3
    listing = f"<main><h1>312 results</h1><div>{CARD('') * 20}</div></main>"
    for wrapper in ("aside", "div class=carousel", "div"):
        assert total(f"{listing}<{wrapper}>{tiles}", 3, each=".tile") is None
    mixed = page("<p>312 results").replace('class="card"', 'class="card sale"', 8)
    assert total(mixed, 8, each=".card.sale") is None


def test_the_size_of_this_page_is_the_total_only_where_no_page_follows():
    assert total(page("<p>20 results")) == 20
    assert total(page("<p>20 results", "<a rel=next href=?p=2>Next</a>")) is None


def test_a_table_may_hold_its_own_pager():
    rows = "<tr><td>Lamp<td>45 results" * 20
    assert total(f"<table>{rows}<tr><td colspan=2>1–20 of 312</table>", table="table") == 312


def test_a_very_deep_page_is_given_up():
    assert total(page("<div>" * 400 + "312 results" + "</div>" * 400)) is None


@pytest.mark.parametrize(
    ("path", "data"),
    [
        ("items", {"total": 312, "count": 20, "items": LAMPS}),
        ("results", {"count": 312, "next": "?page=2", "results": LAMPS}),
        ("data[*]", {"meta": {"pagination": {"total": 312, "total_pages": 16}}, "data": LAMPS}),
        ("hits.hits[]._source", {"hits": {"total": {"value": 312, "relation": "eq"}, "hits": LAMPS}}),
        ("response.docs", {"response": {"numFound": 312, "docs": LAMPS}}),
        ("data.lamps", {"totalCount": "312", "data": {"lamps": LAMPS, "facets": [{"count": 45}]}}),
        ("lamps", {"totalLamps": 312, "totalShops": 45, "lamps": LAMPS, "shops": LAMPS}),
        ("results[0].hits", {"results": [{"nbHits": 312, "nbPages": 16, "hits": LAMPS}]}),
        ("content", {"page": {"size": 20, "totalElements": 312}, "content": LAMPS}),
    ],
)
def test_json_has_it_beside_or_above_the_list(path, data):
    assert total(json.dumps(data), json=path) == 312


@pytest.mark.parametrize(
    ("path", "data"),
    [
        ("items", {"count": 20, "items": LAMPS}),
        ("items", {"count": 50, "limit": 50, "items": LAMPS}),
        ("items", {"total": 20, "has_more": True, "items": LAMPS}),
        ("items", {"total": 12, "items": LAMPS}),
        ("items", {"total": 312, "count": 340, "items": LAMPS}),
        ("items", {"totalPages": 61, "page": {"total": 61}, "items": LAMPS}),
        ("items", {"total": 312.5, "items": LAMPS}),
        ("items", {"total": 312, "currency": "EUR", "items": LAMPS}),
        ("items", {"total": 312, "total_is_estimate": True, "items": LAMPS}),
        ("items", {"cart": {"total": 312}, "items": [{"total": 312}] * 20}),
        ("items[?name]", {"total": 312, "items": LAMPS}),
        ("hits.hits", {"hits": {"total": {"value": 10000, "relation": "gte"}, "hits": LAMPS}}),
        ("brands", {"total": 312, "products": LAMPS, "brands": LAMPS}),
        ("facets.shops", {"total": 312, "facets": {"shops": LAMPS}}),
        ("users", {"total": 312, "users": LAMPS, "posts": LAMPS}),
        ("groups[0].items", {"total": 312, "groups": [{"items": LAMPS}, {"items": LAMPS}]}),
        ("@", LAMPS),
    ],
)
def test_json_numbers_that_are_no_total(path, data):
    assert total(json.dumps(data), json=path) is None


def test_a_count_that_repeats_the_request_is_no_total():
    reply = json.dumps({"count": 50, "items": LAMPS})
    assert total(reply, json="items", url="https://shop.test/api?count=50") is None


def test_json_in_a_script_or_around_html():
    data = json.dumps({"search": {"total": 312, "lamps": LAMPS}})
    assert (
        total(f"<script type=application/json>{data}</script>", script="script", json="search.lamps") == 312
    )
    assert total(f"<script>window.state = {data}</script>", variable="lamps") == 312
    assert total(json.dumps({"total": 312, "html": CARD("") * 20}), json="html", each=".card") == 312


def test_a_feed_has_it_by_opensearch():
    feed = (
        '<?xml version="1.0"?><feed xmlns="http://www.w3.org/2005/Atom" xmlns:os="urn:os">'
        "<os:totalResults>312</os:totalResults><os:itemsPerPage>20</os:itemsPerPage>"
        f"{'<entry><author><name>A</name></author></entry>' * 20}</feed>"
    )
    assert total(feed, each="entry") == 312
    assert total(feed, each="author") is None


def test_every_language_of_the_values_has_words():
    words = tomllib.loads(files("siftwell.extraction").joinpath("total_words.toml").read_text("utf-8"))
    assert set(built_in_languages()) <= words.keys()
