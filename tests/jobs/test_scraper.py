import csv
from datetime import date
from decimal import Decimal

import pytest
from crawling import page, shop

import siftwell


def rows(path):
    with path.open(newline="", encoding="utf-8-sig") as file:
        return [row[:-2] for row in csv.reader(file)]


def scraper(site, tmp_path, extract, **members):
    kind = type(
        "Scraper", (siftwell.WebScraper,), {"extract_data": lambda _, found: extract(found), **members}
    )
    return kind(site.url, output=tmp_path / "out.csv", delay=0)


def title(found):
    return found.select_one("h1").text


def test_the_csv_has_the_columns_of_all_records(site, tmp_path):
    site.pages = {"/": page("a", "/b", "/c"), "/b": page("b"), "/c": page("c")}
    given = {
        "a": {"id": "A1"},
        "b": [{"id": "A2", "floor": 3}, {"=2+3": "=4+5", "on": date(2024, 1, 2), "n": 0.1}],
        "c": None,
    }
    result = scraper(site, tmp_path, lambda found: given[title(found)]).crawl()
    assert rows(tmp_path / "out.csv") == [
        ["id", "floor", "'=2+3", "on", "n"],
        ["A1", "", "", "", ""],
        ["A2", "3", "", "", ""],
        ["", "", "'=4+5", "2024-01-02", "0.1"],
    ]
    assert result.records()[2]["n"] == Decimal("0.1")


def test_what_the_users_code_raises_is_a_rejection(site, tmp_path):
    site.pages = {"/": page("ok", "/1", "/2", "/3", "/4")} | {f"/{n}": page(n) for n in range(1, 5)}

    def extract(found):
        yield {"name": title(found)}
        if title(found) == "1":
            raise siftwell.Reject("sold out")
        if title(found) == "2":
            raise KeyError("price")
        if title(found) == "3":
            yield "not a dict"

    with pytest.warns(RuntimeWarning, match="were rejected"):
        result = scraper(site, tmp_path, extract).crawl()
    assert len(result.records()) == 5
    sold, raised, odd = result.rejected()
    assert (sold.reason, sold.detail, sold.item) == ("invalid", "sold out", 2)
    assert raised.reason == odd.reason == "error"
    assert "Traceback" in raised.detail
    assert "KeyError: 'price'" in (tmp_path / "out.rejected.csv").read_text()


def test_an_interrupted_crawl_resumes_and_stores_each_page_once(site, tmp_path, cli):
    site.pages, calls = shop(30), []

    def extract(found):
        calls.append(found.url)
        if len(calls) == 12:
            raise KeyboardInterrupt
        return [{"sku": item["data-sku"]} for item in found.select("article")]

    with pytest.raises(KeyboardInterrupt):
        scraper(site, tmp_path, extract).crawl()
    scraper(site, tmp_path, extract).crawl()
    assert rows(tmp_path / "out.csv") == [["sku"], *([f"S{n}"] for n in range(30))]
    assert len(calls) == 33 + 1
    assert cli("export", "out.siftwell", "-o", "again.csv").returncode == 0
    assert (tmp_path / "again.csv").read_bytes() == (tmp_path / "out.csv").read_bytes()


def test_links_and_headers_can_be_overridden(site, tmp_path):
    site.pages = {"/": page("home", "/linked"), "/chosen": page("chosen")}
    members = {"extract_links": lambda *_: ["chosen", "http://other.test/"], "headers": {"X-Who": "me"}}
    scraper(site, tmp_path, lambda found: {"name": title(found)}, **members).crawl()
    assert site.paths == ["/", "/chosen"]
    assert site.hits[-1].headers["X-Who"] == "me"


def test_a_delay_set_on_the_class_holds(site):
    class Slow(siftwell.WebScraper):
        delay = 0.2

        def extract_data(self, page):
            return {"name": title(page)}

    site.pages = {"/": page("home")}
    Slow(site.url).crawl()
    assert site.hits[1].at - site.hits[0].at > 0.1


def test_a_subclass_without_the_method_fails_before_any_request(site):
    class Misspelt(siftwell.WebScraper):
        def extract(self, page):
            return {}

    with pytest.raises(TypeError, match="must define extract_data"):
        Misspelt(site.url).crawl()
    assert site.hits == []
