from crawling import causes, crawl, names, page, urls
from loopback import Answer, Site, redirect


def test_a_target_that_is_also_linked_is_read_once(site):
    site.pages = {"/old": redirect("/new", 301), "/new": page("new")}
    result = crawl([f"{site.url}/old", f"{site.url}/new"])
    assert names(result) == ["new"]
    assert urls(result) == {"fetched": 1, "redirected": 1}
    assert site.paths.count("/new") == 1


def test_a_moved_start_page_keeps_its_place_in_the_order(site):
    site.pages = {"/": redirect("/y"), "/y": redirect("/z"), "/z": page("home", "/a"), "/a": page("a")}
    assert names(crawl(site.url)) == ["home", "a"]


def test_a_redirect_to_itself_that_sets_a_cookie_is_followed(site):
    site.pages = {
        "/": lambda hit: (
            page("in") if hit.headers["Cookie"] == "seen=1" else redirect("/", **{"Set-Cookie": "seen=1"})
        )
    }
    result = crawl(site.url)
    assert names(result) == ["in"]
    assert urls(result) == {"fetched": 1}


def test_pages_sent_through_one_cookie_gate_all_arrive(site):
    def guarded(hit):
        return page(hit.path) if hit.headers["Cookie"] else redirect("/gate")

    site.pages = {"/a": guarded, "/b": guarded, "/gate": redirect("/a", **{"Set-Cookie": "ok=1"})}
    assert names(crawl([f"{site.url}/a", f"{site.url}/b"])) == ["/a", "/b"]


def test_a_redirect_that_only_adds_an_ignored_parameter_is_no_loop(site):
    site.pages = {"/": redirect("/?sid=7"), "/?sid=7": page("home")}
    result = crawl(site.url, ignore_params=["sid"])
    assert [record["_source"] for record in result.records()] == [f"{site.url}/"]


def test_a_loop_fails_and_is_named(site):
    site.pages = {
        "/": page("home", "/a"),
        "/a": redirect("/b", **{"Set-Cookie": "x=1"}),
        "/b": redirect("/a"),
    }
    result = crawl(site.url)
    assert urls(result) == {"fetched": 1, "failed": 2}
    assert "loop" in causes(result)


def test_ten_redirects_are_followed_and_eleven_are_not(site):
    site.pages = {f"/{n}": redirect(f"/{n + 1}") for n in range(11)} | {"/11": page("end")}
    assert names(crawl(f"{site.url}/1")) == ["end"]
    result = crawl(f"{site.url}/0")
    assert names(result) == []
    assert "more than 10 redirects" in result.problems[0]


def test_a_redirect_out_of_scope_is_skipped_and_gets_no_request(site):
    with Site({"/": page("other")}, host="127.0.0.2") as other:
        site.pages = {"/": page("home", "/out"), "/out": redirect(other.url)}
        assert urls(crawl(site.url)) == {"fetched": 1, "skipped": 1}
        assert "out of scope" in crawl(f"{site.url}/out").problems[0]
    assert other.hits == []


def test_a_redirect_does_not_get_round_robots(site):
    site.pages = {
        "/robots.txt": "User-agent: *\nDisallow: /private",
        "/": page("home", "/a"),
        "/a": redirect("/private"),
    }
    assert urls(crawl(site.url)) == {"fetched": 1, "redirected": 1, "skipped": 1}
    assert "/private" not in site.paths


def test_a_target_is_retried_like_any_page(site):
    site.pages = {"/": redirect("/new"), "/new": [Answer(status=503), page("new")]}
    assert names(crawl(site.url, retries=1)) == ["new"]


def test_the_bytes_of_a_location_are_escaped_once(site):
    site.pages = {
        "/utf8": redirect("/būstas".encode().decode("latin-1")),
        "/latin": redirect("/café"),
        "/b%C5%ABstas": page("utf8"),
        "/caf%E9": page("latin"),
    }
    assert names(crawl([f"{site.url}/utf8", f"{site.url}/latin"])) == ["utf8", "latin"]


def test_a_prompt_meta_refresh_is_a_redirect_and_a_slow_one_is_a_link(site):
    site.pages = {
        "/": '<meta http-equiv="Refresh" content="0; URL=\'/new\'">',
        "/new": '<meta http-equiv="refresh" content="300; url=/later">' + page("new"),
        "/later": page("later"),
    }
    result = crawl(site.url)
    assert names(result) == ["new", "later"]
    assert urls(result) == {"fetched": 2, "redirected": 1}


def test_a_refresh_inside_noscript_is_followed_only_from_a_stub(site):
    fallback = '<noscript><meta http-equiv="refresh" content="0;url={}"></noscript>'
    site.pages = {
        "/": '<script>location.replace("/new")</script>' + fallback.format("/new"),
        "/new": fallback.format("/plain") + page("new"),
        "/plain": page("plain"),
    }
    assert names(crawl(site.url)) == ["new"]


def test_a_start_page_may_move_to_www(site):
    """The loopback server stands in as the proxy, so that the names need not exist."""
    site.pages = {
        "http://flats.test/": redirect("http://www.flats.test/", 301),
        "http://www.flats.test/": page("home", "/a"),
        "http://www.flats.test/a": page("a"),
    }
    assert names(crawl("http://flats.test/", proxy=site.url)) == ["home", "a"]


def test_a_refresh_header_is_taken_as_a_meta_refresh_is(site, tmp_path):
    def unless_known(body, refresh):
        sent = Answer(body, headers={"Refresh": refresh, "ETag": '"1"'})
        return lambda hit: Answer(status=304) if hit.headers["If-None-Match"] else sent

    site.pages = {
        "/": unless_known("<p>Moved", "0; url=/new"),
        "/new": unless_known(page("new"), "300; url=/later"),
        "/later": page("later"),
    }
    for _ in range(2):
        result = crawl(site.url, state=tmp_path / "state")
        assert (names(result), urls(result)) == (["new", "later"], {"fetched": 2, "redirected": 1})
