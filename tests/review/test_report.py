import shutil
from decimal import Decimal

import pytest
from review.shop import DETAILED, Shop, command, recipe

import siftwell
from siftwell.document import Document, visible_text
from siftwell.report.distributions import SAMPLE_SIZE, Reservoir, distribution

HOSTILE = "&lt;/pre&gt;&lt;script&gt;document.title='run'&lt;/script&gt;&lt;img src=/seen&gt;{{7*7}}"


@pytest.fixture
def report(state, tmp_path):
    """Gives a function from a selector to the text of its matches."""

    def write(*options):
        assert command("report", state, "-o", tmp_path / "report.html", *options) == 0
        document = Document((tmp_path / "report.html").read_bytes())
        return lambda selector: " ".join(" ".join(map(visible_text, document.select(selector))).split())

    return write


def test_the_report_has_full_counts_examples_and_changes(shop, state, report):
    shop.run(state)
    for sku in ("G0001", "G0002", "G0003", "G0004"):
        shop.goods[sku].price = "Ask us"
    was, shop.goods["G0005"].price = shop.goods["G0005"].price, Decimal("12.34")
    del shop.goods["G0006"]
    shop.replace("</h2>", '</h2><p class="name">New</p>', on="/tea/3")
    shop.run(state)

    text = report()
    assert text("main > :first-child h2") == "This run can be trusted"
    assert text(".figures dd").split() == ["19", "115", "4", "3.4%", "2", "+", "4", "unknown"]
    assert "3.4% (4)" in text(".fields tbody tr:nth-child(2)")
    filled = sum(bool(good.origin) for good in shop.goods.values() if good.price != "Ask us")
    assert text(".fields tbody tr:last-child [data-label=Filled] small") == f"({filled})"
    assert "And 1 more" in text(".group")
    assert '<b class="price">Ask us</b>' in text(".group pre")
    assert f"G0005 price {was} 12.34" in text(".changed")
    assert text(".keys") == "G0006 G0003 G0002 G0004 G0001"
    assert "no earlier run" in report("--run", 1)("#trend")


def test_a_drifted_run_and_an_unfinished_one_say_so_first(shop, state, report):
    shop.run(state)
    shop.replace('"next"', '"onward"')
    shop.run(state)
    assert report()("#verdict").startswith('Do not trust this run The follow entry "a.next"')
    shop.run(state, max_pages=1)
    assert report()("#verdict").startswith("This run is not finished It has 6 URLs to go.")


def test_a_rejection_on_a_detail_page_shows_that_pages_markup(site, state, report):
    shop = Shop(site, 6, ("tea",))
    shop.replace("101", "heavy", on="/item/")
    shop.run(state, DETAILED)
    assert '<p class="grams">heavy</p>' in report()("pre")


def test_a_scraper_and_a_crawler_get_reports_too(shop, state, report):
    class Headings(siftwell.WebScraper):
        def extract_data(self, page):
            return {"heading": page.select_one("h1").text, "parts": [1, {"a": 2}], "mixed": page.status}

    with pytest.warns(RuntimeWarning):
        Headings(shop.site.url, state=state, delay=0, max_pages=2).crawl()
    assert "AttributeError" in report()(".group")
    state.unlink()
    list(siftwell.SiteCrawler(shop.site.url, state=state, delay=0, max_pages=2))
    assert report()(".figures dd") == "2 0"


def test_the_report_will_not_overwrite_other_kinds_of_file(shop, state):
    shop.run(state)
    for name in (state, state.with_suffix(".toml")):
        with pytest.raises(siftwell.SiftwellError):
            command("report", state, "-o", name)


def test_a_sample_is_bounded_and_spread_over_all_rows():
    sample = Reservoir()
    for start in range(0, 100_000, 70):
        sample.add([(number,) for number in range(start, start + 70)])
    assert len(set(sample.rows)) == SAMPLE_SIZE
    assert 47_000 < distribution([number for (number,) in sample.rows]).median < 53_000


def test_one_outlier_does_not_flatten_a_histogram():
    spread = distribution([*range(100, 200), 10**9])
    assert (sum(spread.bins), spread.most) == (101, 10**9)
    assert max(spread.bins) < 20


def test_in_a_browser_scraped_text_stays_text_and_nothing_is_loaded(shop, state, report, tmp_path, lacking):
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        lacking("Chromium")
    from playwright.sync_api import sync_playwright

    plan = recipe(fields={"<b>name</b>": ".name"})
    shop.run(state, plan)
    shop.goods["G0001"].price = shop.goods["G0002"].name = HOSTILE + "W" * 300
    shop.goods["G0003"].price = f'<img src="{shop.site.url}/seen" onerror="document.title=1">?'
    shop.run(state, plan)
    report()

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=["--disable-quic"])
        # With the page's own policy off, only escaping stands in the way.
        page = browser.new_page(bypass_csp=True)
        requests = []
        page.on("request", lambda request: requests.append(request.url))
        page.goto((tmp_path / "report.html").as_uri())
        assert requests == [page.url]
        assert page.title() == "shop, run 2: good"
        assert page.locator("script, img, a, link").count() == 0
        assert "<script>document.title='run'</script><img src=/seen>{{7*7}}" in page.inner_text("#changes")
        for width in (1280, 340):
            page.set_viewport_size({"width": width, "height": 800})
            assert page.evaluate("document.documentElement.scrollWidth") <= width
        browser.close()
