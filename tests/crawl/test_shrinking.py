"""Listings that lose their last pages while they are read."""

import time
from dataclasses import dataclass

import pytest
from crawling import crawl, names, urls
from loopback import Answer, redirect
from shops import Shop

PAST_THE_END = ["empty", "dead", "first", "last", "same", "heading"]


@dataclass
class SellingShop(Shop):
    """Sells some items just before it serves a page, and answers past its end in one of the usual ways."""

    size: int = 71
    sold: slice | None = None
    before: int = 8
    past_the_end: str = "empty"
    slow: int = 0  # a page that is late, so that others overtake it
    limit: int = 1000  # from this request on, it shows a notice in its own frame
    asked: int = 0

    def listing(self, number):
        time.sleep(0.05 * (number == self.slow))
        self.asked += 1
        if self.asked >= self.limit:
            return self.framed("Teas", "<p>Try later</p>")
        if number == self.before and self.sold:
            del self.items[self.sold]
            self.sold = None
        last = -(-len(self.items) // self.per_page)
        answers = {
            "dead": Answer(status=404),
            "first": redirect("/list?page=1"),
            "last": redirect(f"/list?page={last}"),
            "same": super().listing(last),
            "heading": self.framed("Teas", "<h1>Nothing here</h1>"),
        }
        return (number > last and answers.get(self.past_the_end)) or super().listing(number)

    def has_all(self, result):
        return {f"Tea {n}" for n in self.items} <= set(names(result))


@pytest.mark.parametrize("past_the_end", PAST_THE_END)
@pytest.mark.parametrize("paging", ["follow", "numbers", "paginate"])
@pytest.mark.parametrize("has_total", [False, True])
def test_a_last_page_that_empties_raises_no_alarm(site, past_the_end, paging, has_total):
    shop = SellingShop(sold=slice(42, 45), past_the_end=past_the_end, paging=paging, has_total=has_total)
    result = shop.run(site)
    assert result.problems == []
    assert shop.has_all(result)


@pytest.mark.parametrize("slow", [0, 5, 6])
@pytest.mark.parametrize("kind", ["cards", "products", "json"])
def test_several_pages_may_go_in_any_order_of_arrival(site, slow, kind):
    shop = SellingShop(sold=slice(25), paging="numbers", slow=slow, kind=kind, past_the_end="dead")
    result = shop.run(site)
    assert result.problems == []
    assert shop.has_all(result)


@pytest.mark.parametrize("sold", [slice(3), slice(10, 12), slice(1, 12)])
def test_a_listing_may_shrink_to_one_page(site, sold):
    shop = SellingShop(size=12, before=2, sold=sold, paging="numbers")
    result = shop.run(site)
    assert (result.problems, names(result)) == ([], [f"Tea {n}" for n in shop.items])


def test_pages_that_have_gone_are_not_asked_for_and_leave_no_rows(site):
    shop = site.fallback = SellingShop(sold=slice(25), has_total=True)
    keyless = {"teas": {"each": ".card", "fields": {"name": "h2"}}}
    result = crawl(f"{site.url}/list?page=1", keyless, follow=["a.next"])
    assert (result.ok, names(result)) == (True, [f"Tea {n}" for n in shop.items])
    assert [path[-1] for path in site.paths] == [*"12345678", "1", *"12345"]
    assert urls(result)["skipped"] == 3


def test_a_later_walk_follows_redirects(site):
    shop = SellingShop(sold=slice(3), has_total=True)

    def answer(hit):
        path, is_last_hop = hit.path.removesuffix("&b"), hit.path.endswith("&b")
        if is_last_hop:
            return shop.listing(int(path.removesuffix("&a")[-1]))
        return redirect(f"{path}&b" if path.endswith("&a") else f"{path}&a")

    site.fallback = answer
    records = {"teas": {"each": ".card", "fields": {"name": "h2"}}}
    result = crawl(f"{site.url}/list?page=1", records, follow=["a.next"])
    assert (result.problems, names(result)) == ([], [f"Tea {n}" for n in shop.items])


def test_a_later_walk_goes_on_after_a_pause(site, tmp_path):
    shop = site.fallback = SellingShop(sold=slice(3), has_total=True)
    records = {"teas": {"each": ".card", "fields": {"name": "h2"}}}
    given = {"state": tmp_path / "teas.siftwell", "follow": ["a.next"]}
    crawl(f"{site.url}/list?page=1", records, run={"max_pages": 11}, **given)
    assert site.paths[-1] == "/list?page=3"
    result = crawl(f"{site.url}/list?page=1", records, **given)
    assert (result.problems, names(result)) == ([], [f"Tea {n}" for n in shop.items])
    assert [path[-1] for path in site.paths] == [*"12345678", "1", *"1234567"]


def test_diff_calls_an_item_removed_whose_page_has_gone(site, cli, tmp_path):
    shop, state = SellingShop(has_total=True), tmp_path / "teas.siftwell"
    shop.run(site, state)
    shop.sold = slice(70, 71)
    assert shop.run(site, state).ok
    assert "1 removed" in cli("diff", state).stderr


@pytest.mark.parametrize("sold", [slice(6, 10), slice(10)])
def test_a_probed_page_that_ends_in_new_items_has_lost_some(site, sold):
    shop = SellingShop(size=25, before=2, sold=sold)
    result = shop.run(site)
    assert result.ok and shop.has_all(result)


@pytest.mark.parametrize("limit", range(11, 17))
@pytest.mark.parametrize("has_total", [False, True])
def test_a_notice_in_a_later_walk_is_not_taken_for_the_end(site, limit, has_total):
    assert not SellingShop(sold=slice(3), limit=limit, has_total=has_total).run(site, retries=0).ok


@pytest.mark.parametrize("has_total", [False, True])
def test_an_offer_that_still_stands_is_a_lost_page(site, has_total):
    shop = Shop(paging="numbers", has_total=has_total)
    site.pages = {f"/list?page={n}": shop.framed("Teas", "<p>Try later</p>") for n in (4, 5)}
    assert "offers more pages" in shop.run(site).problems[0]
    assert len(site.paths) <= 5 + 2
