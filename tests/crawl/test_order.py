"""The order of requests: as the URLs were found, but a listing does not wait behind a long line."""

from collections import Counter

import pytest
from crawling import crawl, names, page, urls, wait_until
from loopback import Answer

ITEMS = [f"/item/x{n}" for n in range(560)]
LISTS = [f"/list/{n}" for n in range(1, 7)]


@pytest.fixture
def long_line(site):
    """The second page of a listing is found when some 550 others are waiting."""
    site.pages = {"/": page("/", *ITEMS[:10], LISTS[0], *ITEMS[10:])} | {path: page(path) for path in ITEMS}
    site.pages |= {path: page(path, *LISTS[at + 1 : at + 2]) for at, path in enumerate(LISTS)}
    return site


def test_a_listing_goes_ahead_of_a_long_line_and_no_page_is_fetched_twice(long_line):
    long_line.pages["/"] = page("/", *ITEMS[:30], LISTS[0], *ITEMS[30:])
    result = crawl(long_line.url, concurrency=1, run={"workers": 0})
    assert long_line.paths.index(LISTS[-1]) < 100
    assert sorted(names(result)) == sorted(long_line.paths) == sorted(long_line.pages)


def test_a_next_page_goes_ahead_though_it_stands_beside_links_that_are_stored(long_line):
    long_line.pages[LISTS[0]] = page("first", "/", LISTS[1])
    crawl(long_line.url, concurrency=1, max_depth=9, run={"workers": 0})
    assert long_line.paths.index(LISTS[1]) < 100


def test_a_page_that_went_ahead_waits_before_its_retry_and_is_read_once(long_line):
    long_line.pages[LISTS[1]] = [Answer(status=500), long_line.pages[LISTS[1]]]
    result = crawl(long_line.url)
    first, second = (hit.at for hit in long_line.hits if hit.path == LISTS[1])
    assert second - first >= 0.25
    assert Counter(long_line.paths) == Counter([*long_line.pages, LISTS[1]])
    assert urls(result) == {"fetched": len(long_line.pages)}


def test_a_page_that_went_ahead_is_not_asked_for_again_when_its_turn_comes(long_line):
    def slow(hit):
        wait_until(lambda: ITEMS[-1] in long_line.paths)
        return page("slow")

    long_line.pages[LISTS[1]] = slow
    result = crawl(long_line.url)
    assert long_line.paths.count(LISTS[1]) == names(result).count("slow") == 1


def test_an_endless_listing_gets_a_share_of_the_requests_and_a_pause_loses_nothing(long_line, tmp_path):
    long_line.pages |= {f"/list/{n}": page(n, f"/list/{n + 1}") for n in range(1, 150)}
    long_line.pages["/list/150"] = page("last")
    long_line.pages["/"] = page("/", *ITEMS[:40], LISTS[0], *ITEMS[40:])
    state = tmp_path / "order.siftwell"
    crawl(long_line.url, state=state, concurrency=1, run={"max_pages": 200, "workers": 0})
    assert 10 < sum(path.startswith("/list") for path in long_line.paths) <= 51
    assert crawl(long_line.url, state=state).ok
    assert sorted(long_line.paths) == sorted(long_line.pages)


def test_max_pages_takes_the_pages_that_were_found_first(long_line):
    crawl(long_line.url, concurrency=1, max_pages=40)
    assert long_line.paths == ["/", *ITEMS[:10], LISTS[0], *ITEMS[10:38]]


def test_barren_pages_do_not_go_ahead_and_so_condemn_others_of_their_shape(long_line):
    long_line.pages["/"] = page("/", *ITEMS[:200], LISTS[0], *ITEMS[200:], "/list/900")
    long_line.pages |= {f"/list/{n}": f'<a href="{n + 1}">next</a>' for n in range(1, 30)}
    long_line.pages["/list/900"] = page("wanted")
    assert "wanted" in names(crawl(long_line.url, max_barren=5))
