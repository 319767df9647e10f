import json
import time
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

import pytest
from crawling import crawl, names, page, urls
from loopback import Answer, redirect

import siftwell

ITEMS = {"items": {"json": "items", "fields": {"name": {"json": "name"}}}}
ALL = [f"n{n}" for n in range(7)]


def as_json(value, status=200, **headers):
    return Answer(json.dumps(value), status, headers, "application/json")


def query(hit):
    return dict(parse_qsl(urlsplit(hit.path).query))


def three_from(offset, **more):
    return {"items": [{"name": name} for name in ALL[offset : offset + 3]], **more}


@pytest.mark.parametrize("first", [0, 1])
@pytest.mark.parametrize("past_the_end", ["empty", "last", "first", "gone"])
def test_numbered_pages_end_by_themselves_however_the_site_counts(site, first, past_the_end):
    def answer(hit):
        index = int(query(hit).get("page", first)) - first
        if index > 2 and past_the_end == "gone":
            return None
        return as_json(
            three_from(3 * (index if index <= 2 else {"empty": 9, "last": 2, "first": 0}[past_the_end]))
        )

    site.fallback = answer
    result = crawl(f"{site.url}/api?q=a", ITEMS, paginate={"param": "page"})
    assert names(result) == ALL
    assert result.ok
    assert len(site.paths) <= 6


def test_a_start_url_that_names_its_page_is_counted_on_from(site):
    site.fallback = lambda hit: as_json(three_from(3 * int(query(hit)["page"]) - 3))
    assert names(crawl(f"{site.url}/?page=2&x=1", ITEMS, paginate={"param": "page"})) == ALL[3:]
    assert site.paths == [f"/?page={n}&x=1" for n in (2, 3, 4, 2)]


def test_an_offset_grows_by_the_number_of_items(site):
    site.fallback = lambda hit: as_json(three_from(int(query(hit).get("offset", 0))))
    assert names(crawl(site.url, ITEMS, paginate={"param": "offset"})) == ALL
    assert site.paths == ["/", "/?offset=3", "/?offset=6", "/?offset=7", "/"]


def test_a_cursor_is_passed_back(site):
    def answer(hit):
        offset = int(query(hit).get("after", "c/0")[2:])
        return as_json(three_from(offset, meta={"next": f"c/{offset + 3}" if offset < 6 else None}))

    site.fallback = answer
    assert names(crawl(site.url, ITEMS, paginate={"param": "after", "cursor": "meta.next"})) == ALL


def test_a_next_link_that_never_stops_ends_after_three_empty_pages(site):
    site.fallback = lambda hit: as_json(three_from(n := int(query(hit).get("n", 0)), next=f"?n={n + 3}"))
    result = crawl(site.url, ITEMS, follow=[{"json": "next"}])
    assert (names(result), urls(result), result.ok) == (ALL, {"fetched": 6}, True)


@pytest.mark.parametrize("settings", [{}, {"follow": [{"header": "Link"}]}])
def test_the_link_header_leads_on(site, settings):
    def answer(hit):
        n = int(query(hit).get("n", 0))
        onward = f', </?n={n + 3}>; title="a, b"; rel="next"' if n < 6 else ""
        return as_json(three_from(n), Link=f'</prev>; rel="prev"{onward}')

    site.fallback = answer
    assert names(crawl(site.url, ITEMS, **settings)) == ALL
    assert "/prev" not in site.paths


def test_posted_json_is_paged_in_its_body(site):
    site.fallback = lambda hit: as_json(three_from(3 * json.loads(hit.body)["paging"]["page"] - 3))
    post = {"json": {"q": "flats", "paging": {"page": 1}}}
    result = crawl(site.url, ITEMS, post=post, paginate={"param": "paging.page"})
    assert names(result) == ALL
    assert result.records()[3]["_source"] == f"{site.url}/#paging.page=2"
    assert (site.hits[-1].method, site.hits[-1].headers["Content-Type"]) == ("POST", "application/json")


def test_a_posted_form_is_paged_in_its_body(site):
    site.fallback = lambda hit: as_json(three_from(int(dict(parse_qsl(hit.body.decode())).get("start", 0))))
    assert names(crawl(site.url, ITEMS, post={"form": {"q": "ąž"}}, paginate={"param": "start"})) == ALL
    assert site.hits[-2].body == b"q=%C4%85%C5%BE&start=7"


@pytest.mark.parametrize(
    "mishap",
    [Answer(status=500), Answer(status=400), Answer("<p>Are you a robot?"), as_json({"error": "slow down"})],
)
def test_a_page_that_is_lost_midway_is_not_taken_for_the_end(site, mishap):
    site.pages = {"/?page=1": as_json(three_from(0)), "/?page=2": mishap}
    result = crawl(f"{site.url}/?page=1", ITEMS, paginate={"param": "page"}, retries=0)
    assert "next page" in result.problems[0]


def test_a_broken_next_link_is_not_taken_for_the_end(site):
    site.pages = {"/": as_json(three_from(0, next="http://["))}
    assert "not an HTTP URL" in crawl(site.url, ITEMS, follow=[{"json": "next"}], retries=0).problems[0]


def test_html_pages_are_counted_through_redirects_to_pretty_urls(site):
    site.pages = {
        "/": "<h1>1</h1>",
        "/?paged=1": redirect("/", 301),
        "/page/2": "<h1>2</h1>",
        "/page/3": "<h1>3</h1>",
    }
    site.pages |= {f"/?paged={n}": redirect(f"/page/{n}", 301) for n in (2, 3)} | {
        "/?paged=4": "<p>Nothing found"
    }
    result = crawl(site.url, paginate={"param": "paged"})
    assert (names(result), result.ok) == (["1", "2", "3"], True)


def test_listings_without_items_of_their_own_are_paged_by_their_links(site):
    site.pages = {f"/item/{n}": f"<h1>{n}</h1>" for n in (1, 2, 3)}
    site.fallback = lambda hit: f'<a href="/item/{min(int(query(hit)["page"]), 3)}">see</a>'
    assert names(crawl(f"{site.url}/?page=1", paginate={"param": "page"}, follow=["a"])) == ["1", "2", "3"]


def test_the_wordpress_example(site, cli):
    def answer(hit):
        number = int(query(hit)["page"])
        if number > 2:
            return as_json({"code": "rest_post_invalid_page_number"}, 400)
        post = {
            "id": number,
            "date": f"2024-03-0{number}T09:30:00",
            "link": f"https://blog.test/{number}",
            "title": {"rendered": "Fish &amp; chips &#8211; <em>again</em>"},
            "content": {"rendered": "<p>One</p><script>x()</script><p>two</p>\n"},
        }
        return as_json([post])

    site.fallback = answer
    recipe = Path(__file__).parents[2] / "examples" / "wordpress.toml"
    start = f"{site.url}/wp-json/wp/v2/posts?per_page=100&page=1"
    done = cli("run", recipe, "--start", start, "--delay", 0, "--state", "wp.siftwell")
    assert done.returncode == 0
    first, _ = map(json.loads, done.stdout.splitlines())
    assert first == {
        "id": 1,
        "date": "2024-03-01T09:30:00",
        "link": "https://blog.test/1",
        "title": "Fish & chips – again",
        "content": "One two",
        "_source": start,
        "_item": 1,
    }
    assert cli("extract", recipe, "wp.siftwell").stdout == done.stdout


def test_of_two_like_pages_the_first_stands_though_it_is_slow(site):
    def late(_):
        time.sleep(0.2)
        return page("last")

    site.pages = {"/": page("first"), "/?page=1": late}
    site.fallback = page("last")
    records = crawl(site.url, paginate={"param": "page"}).records()
    assert [record["_source"] for record in records] == [f"{site.url}/", f"{site.url}/?page=1"]


@pytest.mark.parametrize("cursor", [{"id": 5}, [5, "a"], True])
def test_a_cursor_that_cannot_be_sent_back_is_not_taken_for_the_end(site, cursor):
    site.fallback = as_json({"items": [{"name": "a"}], "next": cursor})
    result = crawl(site.url, ITEMS, paginate={"param": "after", "cursor": "next"}, retries=0)
    assert "neither text nor a number" in result.problems[0]


def test_a_cursor_with_half_a_character_is_sent_as_it_is(site):
    site.pages = {"/": as_json({"items": [{"name": "a"}], "next": "\ud800"})}
    crawl(site.url, ITEMS, paginate={"param": "after", "cursor": "next"})
    assert site.paths[:2] == ["/", "/?after=%ED%A0%80"]


def test_a_param_that_has_no_place_in_the_body_is_named(site):
    site.fallback = as_json({"items": [{"name": "a"}]})
    with pytest.raises(siftwell.SiftwellError, match='reaches into "paging"'):
        crawl(site.url, ITEMS, paginate={"param": "paging.page"}, post={"json": {"paging": 1}})
