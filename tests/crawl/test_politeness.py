import base64
import json
import math
import threading
import time
from email.utils import formatdate
from itertools import pairwise

import pytest
from crawling import crawl, names, page, urls, wait_until
from loopback import Answer, Site, redirect

from siftwell.crawl.politeness.pacing import Pace, retry_after_seconds
from siftwell.crawl.politeness.robots import Robots, agent_names
from siftwell.steps.scope import absolute


def gaps(hits):
    return [later.at - earlier.at for earlier, later in pairwise(hits)]


def test_the_mean_gap_is_the_delay():
    pace, waits = Pace(2.0, 1), []
    for step in range(100):
        pace.begin(0.0, (step + 0.5) / 100)
        pace.end(0.0)
        waits.append(pace.ready_at())
    assert sum(waits) / 100 == pytest.approx(2.0)
    assert 1.5 <= min(waits) < max(waits) <= 2.5


def test_a_full_host_waits_for_a_reply():
    pace = Pace(0.0, 2)
    pace.begin(0.0, 0.5)
    assert pace.ready_at() == 0.0
    pace.begin(0.0, 0.5)
    assert pace.ready_at() == math.inf


def test_errors_widen_the_gap_and_answers_narrow_it_again():
    pace, widths = Pace(1.0, 2), []
    for _ in range(6):
        pace.erred(overloaded=True)
        widths.append(pace.gap)
    assert widths == [2, 4, 8, 16, 16, 16]
    for _ in range(5):
        pace.answered(0.1)
    assert pace.gap == 1.0


def test_a_host_that_slows_down_is_given_more_time():
    pace = Pace(0.0, 2)
    for seconds in [0.1] * 5:
        pace.answered(seconds)
    assert pace.gap == 0
    for seconds in [3.0] * 5:
        pace.answered(seconds)
    assert pace.gap > 2


@pytest.mark.parametrize(
    ("header", "seconds"),
    [
        ("120", 120),
        (" 1.5", 1.5),
        (formatdate(1030, usegmt=True), 30),
        (formatdate(0, usegmt=True), 0),
        ("soon", 0),
        ("-1", 0),
    ],
)
def test_retry_after_in_both_forms(header, seconds):
    assert retry_after_seconds(header, now=1000) == seconds


@pytest.mark.parametrize(
    ("rules", "path", "allowed"),
    [
        ("\ufeffUser-agent: *\nDisallow: /private\n", "/private/1", False),
        ("User-agent: *\nDisallow: /*order=\n", "/?order=price", False),
        ("User-agent: *\nDisallow: */print\n", "/print", False),
        ("User-agent: *\n\nDisallow: /drafts\n", "/drafts/1", False),
        ("User-agent: *\nDisallow: /\nAllow: /open", "/open/1", True),
        ("User-agent: Siftwell/2.0\rDisallow: /", "/", False),
        ("User-agent: sift\nAllow: /\nUser-agent: *\nDisallow: /", "/", False),
        ("User-agent: flatbot\nDisallow: /", "/", False),
        ("User-agent: otherbot\nDisallow: /", "/", True),
        ("User-agent: *\nDisallow: /*?*&\nAllow: /catalog", "/catalog?a=1&b=2", True),
        ("User-agent: *\nAllow: /*?*,\nDisallow: /catalog", "/catalog?a=1,2", False),
        ("User-agent: *\nDisallow: /a\nAllow: /a", "/a", True),
        ("User-agent: *\nDisallow: /*.pdf$", "/a.pdf/b.pdf", False),
        ("User-agent: *\nDisallow: /*.pdf$", "/a.pdf?x", True),
        ("User-agent: *\nDisallow: /*ab*b$", "/ab", True),
        ("User-agent: *\nDisallow: /café", "/caf%c3%a9", False),
        ("User-agent: *\nDisallow: /a/b", "/a%2Fb", True),
        ("User-agent: *\nDisallow: /a%2A", "/ab", True),
        ("User-agent: *\nDisallow: /a%2A", "/a*", False),
        ("user agent flatbot # us\ndissallow /a # not that", "/a", False),
        ("User-agent: flatbot\nHost: x\nUser-agent: other\nDisallow: /", "/", False),
        ("User-agent: *\nCrawl-delay: 1\nUser-agent: other\nDisallow: /", "/", True),
        ("User-agent: flatbot\nDisallow:\nUser-agent: *\nDisallow: /", "/", True),
        ("User-agent: *\nDisallow: /" + "*a" * 500 + "b", "/" + "a" * 5000, True),
    ],
    ids=lambda value: str(value)[-30:],
)
def test_robots_rules(rules, path, allowed):
    assert Robots(rules.encode(), user_agent="FlatBot/1.0").allows(f"https://flats.test{path}") is allowed


@pytest.mark.parametrize(
    ("user_agent", "name"),
    [
        ("Mozilla/5.0 (compatible; ExampleBot/0.1; +https://example.test/bot.html)", "examplebot"),
        ("Mozilla/5.0 (compatible; MJ12bot/v1.4.8; http://mj12bot.test/)", "mj12bot"),
        (
            "Mozilla/5.0 AppleWebKit/537.36 (KHTML, like Gecko; compatible; Finder/1) Chrome/120 Safari/537",
            "finder",
        ),
        ("Mozilla/5.0 (X11; Linux x86_64) Gecko/20100101 Firefox/130.0 Price-Watch/2", "price-watch"),
        ("Mozilla/5.0 (Linux; Android 7.0; FlatSpider; spider@flats.test)", "flatspider"),
        ("Thesis (me@uni.test)", "thesis"),
        ("Mozilla/5.0 (X11; Linux x86_64) Gecko/20100101 Firefox/130.0", "mozilla"),
    ],
)
def test_a_robot_is_known_by_its_own_name_wherever_that_stands(user_agent, name):
    assert agent_names(user_agent) == {name}
    rules = f"User-agent: {name.upper()}\nDisallow: /\nCrawl-delay: 2.5".encode()
    robots = Robots(rules, user_agent=user_agent)
    assert (robots.allows("https://flats.test/"), robots.crawl_delay) == (False, 2.5)


def test_googles_robots_cases_pass_wherever_they_agree_with_the_rfc(real_data):
    cases = [json.loads(line) for line in (real_data("robots") / "cases.jsonl").read_text().splitlines()]
    for case in cases:
        robots = Robots(base64.b64decode(case["robotstxt_b64"]), user_agent=case["useragent"])
        if robots.allows(absolute(case["url"], case["url"])) != case["allowed"]:
            # The RFC always allows robots.txt, compares escapes decoded, and has no digits in agents.
            assert (
                case["url"].endswith("/robots.txt")
                or "non-ascii" in case["group"]
                or not case["useragent"].isalpha()
            ), case


def test_the_user_agent_is_honest_and_robots_comes_first(site):
    site.pages = {
        "/robots.txt": "User-agent: siftwell\nDisallow: /b",
        "/": page("home", "/a", "/b"),
        "/a": page("a"),
    }
    result = crawl(site.url)
    assert [hit.path for hit in site.hits] == ["/robots.txt", "/", "/a"]
    assert all(hit.headers["User-Agent"].startswith("siftwell/") for hit in site.hits)
    assert urls(result) == {"fetched": 2, "skipped": 1}


def test_a_redirected_robots_file_counts(site):
    site.pages = {
        "/robots.txt": redirect("/rules"),
        "/rules": "User-agent: *\nDisallow: /",
        "/": page("home"),
    }
    assert "robots.txt forbids" in crawl(site.url).problems[0]
    assert "/" not in site.paths


def test_a_4xx_robots_file_allows_and_a_5xx_forbids(site):
    site.pages = {"/robots.txt": Answer("User-agent: *\nDisallow: /", 403), "/": page("home")}
    assert names(crawl(site.url)) == ["home"]
    site.hits.clear()
    site.pages["/robots.txt"] = Answer(status=500)
    result = crawl(site.url, retries=0)
    assert site.paths == []
    assert len(result.problems) == 1
    assert "robots.txt cannot be read (HTTP 500" in result.problems[0]


def test_robots_can_be_turned_off(site):
    site.pages = {"/robots.txt": "User-agent: *\nDisallow: /", "/": page("home")}
    assert names(crawl(site.url, robots=False)) == ["home"]


def test_crawl_delay_holds_over_a_delay_of_zero(site):
    site.pages = {"/robots.txt": "User-agent: *\nCrawl-delay: 0.2", "/": page("home", "/a", "/b")}
    crawl(site.url, concurrency=8)
    assert len(site.hits) == 4
    assert min(gaps(site.hits)) >= 0.2


def test_the_delay_spaces_requests(site):
    site.pages = {"/": page("home", "/a", "/b", "/c")}
    began = time.monotonic()
    crawl(site.url, delay=0.1, concurrency=8)
    assert site.hits[4].at - began >= 4 * 0.075


def test_retry_after_pauses_the_whole_host(site):
    site.pages = {
        "/": page("home", "/a", "/b"),
        "/a": [Answer(status=429, headers={"Retry-After": "1"}), page("a")],
        "/b": page("b"),
    }
    assert names(crawl(site.url, concurrency=1)) == ["home", "a", "b"]
    assert gaps(site.hits)[2] >= 1


def test_a_very_long_retry_after_leaves_the_host_for_later_even_across_calls(site, tmp_path):
    site.pages = {"/": page("home", "/a"), "/a": Answer(status=503, headers={"Retry-After": "86400"})}
    for _ in range(2):
        result = crawl(site.url, state=tmp_path / "s")
        assert "Retry-After" in result.problems[0]
        assert urls(result) == {"fetched": 1, "pending": 1}
        assert site.paths == ["/", "/a"]


def test_concurrency_is_reached_and_not_passed(site):
    in_flight, most, together = [], [], threading.Barrier(3, timeout=30)

    def held(hit):
        in_flight.append(hit)
        most.append(len(in_flight))
        together.wait()
        in_flight.remove(hit)
        return page(hit.path)

    site.pages = {"/": page("home", *(f"/{n}" for n in range(9)))}
    site.fallback = held
    assert len(names(crawl(site.url, concurrency=3))) == 10
    assert max(most) == 3


def test_a_stalled_host_holds_up_no_other(site):
    with Site({f"/{n}": page(n, f"/{n + 1}") for n in range(20)}, host="127.0.0.2") as quick:

        def stalled(_):
            wait_until(lambda: "/20" in quick.paths, 20)
            return page("slow")

        site.pages = {"/": stalled}
        assert len(names(crawl([site.url, f"{quick.url}/0"], retries=0))) == 21


def test_a_host_that_goes_down_is_not_asked_for_every_page(site):
    def down(_):
        site.pages["/robots.txt"] = Answer(status=500)
        return Answer(status=500)

    site.pages = {"/": page("home", *(f"/{n}" for n in range(200)))}
    site.fallback = down
    result = crawl(site.url, retries=0)
    assert urls(result) == {"fetched": 1, "failed": 200}
    assert len(site.paths) < 20
