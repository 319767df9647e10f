import json
from datetime import date
from decimal import Decimal

import aspnet
import pytest
from chain import as_json
from crawling import urls
from loopback import Answer

import siftwell
from siftwell import Request


class Shop(siftwell.WebScraper):
    def extract_data(self, page):
        for link in page.select("a.category"):
            yield Request(link["href"], callback=self.products, context={"category": link.text})

    def products(self, page):
        for item in page.json()["items"]:
            context = {**page.context, "price": item["price"], "seen": date(2026, 1, 2)}
            yield Request("/stock", self.stock, context, json={"id": item["id"]}, headers={"x-shop": "1"})

    def stock(self, page):
        assert page.context["seen"].year == 2026
        return {**page.context, "left": page.text, "tag": page.headers["X-TAG"]}


@pytest.fixture
def shop(site):
    site.pages = {
        "/": '<a class="category" href="/z">Tea</a><a class="category" href="/a">Cups</a><a href=/about>',
        "/about": '<a class="category" href="/z">Tea</a>',
        "/z": as_json({"items": [{"id": 9, "price": 1.1}, {"id": 1, "price": 2.25}]}),
        "/a": as_json({"items": [{"id": 9, "price": 1.1}]}),
        "/stock": lambda hit: Answer(
            f"{json.loads(hit.body)['id']}{hit.headers['X-Shop']}",
            headers={"X-Tag": "t"},
            content_type="text/plain",
        ),
    }
    return site


ROWS = [
    ("Tea", Decimal("1.1"), "91", "t"),
    ("Tea", Decimal("2.25"), "11", "t"),
    ("Cups", Decimal("1.1"), "91", "t"),
]


def rows(result):
    return [(each["category"], each["price"], each["left"], each["tag"]) for each in result.records()]


def test_callbacks_get_their_context_and_give_rows_in_the_order_asked_for(shop):
    result = Shop(shop.url, delay=0).crawl()
    assert (rows(result), result.ok) == (ROWS, True)
    assert sorted(shop.paths) == ["/", "/a", "/about", "/stock", "/stock", "/z"]


def test_such_a_crawl_resumes(shop, tmp_path):
    results = [Shop(shop.url, state=tmp_path / "s", delay=0).crawl(max_pages=1)]
    while not results[-1].summary["finished"]:
        results.append(Shop(shop.url, state=tmp_path / "s", delay=0).crawl(max_pages=1))
    assert (rows(results[-1]), len(shop.paths)) == (ROWS, 6)
    assert len(results) > 5


def test_a_form_and_its_postbacks(site):
    class Cases(siftwell.WebScraper):
        def extract_data(self, page):
            for year in (2026, 2025):
                yield page.form(
                    "form", {"ctl00$year": year}, "Search", callback=self.cases, context={"page": 1}
                )

        def cases(self, page):
            yield from ({"number": row.select_one("td").text} for row in page.select("tr.case"))
            if (number := page.context["page"] + 1) <= aspnet.PAGES:
                fields = {"__EVENTTARGET": "ctl00$grid", "__EVENTARGUMENT": f"Page${number}"}
                yield page.form("form", fields, callback=self.cases, context={"page": number})

    site.fallback = aspnet.Search()
    assert [each["number"] for each in Cases(site.url, delay=0).crawl().records()] == aspnet.cases(2026, 2025)


def test_a_start_page_may_be_json_and_requests_may_go_round(site):
    class Pages(siftwell.WebScraper):
        def extract_data(self, page):
            yield {"n": page.json()["n"]}
            yield Request(page.json()["next"])

    site.pages = {
        path: as_json({"n": n, "next": to})
        for n, (path, to) in enumerate([("/", "/z"), ("/z", "/a"), ("/a", "/")])
    }
    result = Pages(site.url, delay=0).crawl()
    assert ([each["n"] for each in result.records()], urls(result)) == ([0, 1, 2], {"fetched": 3})


@pytest.mark.parametrize(
    ("make", "said"),
    [
        (lambda: Request("/x", callback=lambda page: None), "must be a method of the scraper"),
        (lambda: Request("/x", context={"tags": {1}}), "not set"),
        (lambda: Request("mailto:a@b.test"), "needs an http or https URL"),
        (lambda: Request("/x", headers={"A": "1\r\nB: 2"}), "a header is one line"),
        (lambda: Request("http://other.test/"), "out of scope"),
        (lambda: Request("/down", "extract_data", {"a": 1}), "HTTP 500"),
    ],
)
def test_a_request_that_comes_to_nothing_makes_the_run_untrusted(site, make, said):
    class Broken(siftwell.WebScraper):
        def extract_data(self, page):
            yield from ({"n": n} for n in range(50))
            yield make()

    site.pages = {"/": "<p>x", "/down": Answer(status=500)}
    with pytest.warns(RuntimeWarning, match=said):
        Broken(site.url, delay=0, retries=0).crawl()


def test_a_site_crawler_fills_its_start_urls_from_variables(site):
    site.fallback = "<p>x"
    crawler = siftwell.SiteCrawler(site.url, "/{city}", delay=0, vars={"city": ["a", "b"]})
    assert sorted(page.context["city"] for page in crawler) == ["a", "b"]
