from crawling import crawl, names, page, urls
from loopback import Answer, redirect

DOWN = Answer(status=500)


def test_pages_that_the_last_retry_uncovers_get_every_attempt(site):
    site.pages = {"/": [DOWN, DOWN, page("home", "/a")], "/a": [DOWN, DOWN, page("a", "/b")], "/b": DOWN}
    result = crawl(site.url, retries=1)
    assert names(result) == ["home", "a"]
    assert site.paths == ["/"] * 3 + ["/a"] * 3 + ["/b"] * 3


def test_one_error_does_not_fail_a_redirect_that_is_asked_again_with_cookies(site):
    moved = redirect("/new", **{"Set-Cookie": "seen=1"})
    site.pages = {"/": [moved, DOWN, moved], "/new": page("new")}
    assert urls(crawl(site.url)) == {"fetched": 1, "redirected": 1}


def test_a_pause_at_the_last_page_does_not_cost_the_last_retry(site, tmp_path):
    site.pages = {
        "/": [redirect("/home", **{"Set-Cookie": "a=1"}), page("real")],
        "/home": page("home", "/late"),
        "/late": page("late"),
    }
    assert not crawl(site.url, state=tmp_path / "s", run={"max_pages": 2}).summary["finished"]
    assert names(crawl(site.url, state=tmp_path / "s")) == ["real", "home", "late"]
