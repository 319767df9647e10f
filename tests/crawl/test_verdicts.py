import tomllib

import pytest
from crawling import SHOP_RECIPE, crawl, page, shop, urls
from loopback import Answer

PLAN = tomllib.loads(SHOP_RECIPE)
FOLLOW = PLAN["crawl"]["follow"]


def run(site, follow=FOLLOW, **changes):
    records = {"products": PLAN["records"]["products"] | changes}
    return crawl(site.url, records, retries=0, **({"follow": follow} if follow else {}))


@pytest.fixture(autouse=True)
def stocked(site):
    site.pages = shop(150)


@pytest.mark.parametrize("follow", [FOLLOW, ["a"], None])
def test_a_stray_bad_page_and_dead_links_are_normal(site, follow):
    site.pages["/product/7"] = Answer(status=500)
    del site.pages["/product/8"]
    result = run(site, follow)
    assert urls(result) == {"fetched": 163, "gone": 1, "failed": 1}
    assert result.ok


@pytest.mark.parametrize("follow", [FOLLOW, ["a"], None])
@pytest.mark.parametrize("lost", ["/list/2", "/list/14"])
def test_a_lost_next_page_is_not(site, follow, lost):
    site.pages[lost] = Answer(status=500)
    assert f"{lost} was lost, and may hide other pages" in run(site, follow).problems[0]


@pytest.mark.parametrize("status", [404, 403])
def test_nor_is_a_lost_start_page(site, status):
    site.pages["/"] = Answer(status=status)
    (problem,) = run(site).problems
    assert "start page" in problem


def test_failed_and_broken_pages_count_together_against_one_in_a_hundred(site):
    site.pages["/product/7"] = "<p>Are you a robot?</p>"
    assert run(site).ok
    site.pages["/product/8"] = Answer(status=500)
    assert "2 of 165 pages failed or broke" in run(site).problems[0]


def test_a_selector_that_finds_nothing_is_named(site):
    (problem,) = run(site, each="section").problems
    assert 'each = "section"' in problem


def test_a_pages_pattern_that_matches_nothing_is_named(site):
    assert "/item/" in run(site, pages="/item/").problems[0]


def test_min_records(site):
    assert run(site, checks={"min_records": 150}).ok
    assert "min_records asks for 151" in run(site, checks={"min_records": 151}).problems[0]


def test_max_rejected_is_a_fifth_and_exact_repeats_do_not_count(site):
    for n in range(30):
        site.pages[f"/product/{n}"] = f'<article data-sku="S{n}"><p class="price">ask</p></article>'
    site.pages["/product/149"] *= 100
    assert run(site).ok
    site.pages["/product/30"] = site.pages["/product/31"].replace(".50", ".99")
    assert "31 of 150 items (21%) were rejected" in run(site).problems[0]


def test_a_tables_total_does_not_count_against_max_rejected(site):
    site.pages = {"/": "<table><tr><th>Flat<th>Area<tr><td>A1<td>50<tr><td>A2<td>60<tr><td>Total<td>110"}
    result = crawl(site.url, {"flats": {"table": "table", "fields": {"name": {"column": "Flat"}}}})
    assert (len(result.records()), len(result.rejected()), result.ok) == (2, 1, True)


@pytest.mark.parametrize("blocked", ["/list/2", "/list/9"])
def test_a_block_page_amid_the_listings_is_lost_and_an_empty_mark_is_believed(site, blocked):
    site.pages[blocked] = "<p>Are you a robot?</p>"
    assert f"next page {site.url}{blocked} was lost" in run(site).problems[0]
    cards = {"cards": {"each": "li", "empty": ".none", "fields": {"sku": "b"}}}
    site.pages[blocked] = '<p class="none">No more</p>'
    assert crawl(site.url, cards, follow=["a.next"]).ok


def test_a_follow_entry_that_never_matched_is_noted(site):
    result = run(site, ["a.more", "a.product"])
    assert result.summary["notes"] == ['The follow entry "a.more" matched on no page.']


def test_an_empty_script_shell_suggests_the_browser(site):
    site.pages = {"/": '<div id="root"></div><script src="/app.js"></script>'}
    assert "[crawl.browser]" in crawl(site.url).problems[0]


@pytest.mark.parametrize("follow", [{}, {"follow": ["a.next", "a.product"]}])
@pytest.mark.parametrize("lost", [2, 3])
def test_a_lost_listing_is_told_from_products_whose_urls_look_alike(site, follow, lost):
    def listing(number):
        products = (f'<a class="product" href="/shop?id={number}{n:03}">x</a>' for n in range(110))
        return "".join(products) + f'<a class="next" href="/shop?page={number + 1}">next</a>'

    site.pages = {"/": listing(1), "/shop?page=2": listing(2), f"/shop?page={lost}": Answer(status=500)}
    site.fallback = page("product")
    (problem,) = crawl(site.url, retries=0, concurrency=8, **follow).problems
    assert f" page {site.url}/shop?page={lost}" in problem
