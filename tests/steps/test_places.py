"""A value reaches the place that its template gives it, and no other."""

import json
from urllib.parse import unquote

import pytest
from chain import as_json
from crawling import crawl, names
from loopback import Answer, Site, redirect

import siftwell
from siftwell.testing import assert_fixtures, snapshot

ITEMS = {"items": {"each": "li", "fields": {"name": {}}}}


def stepping(site, value, origin, **settings):
    site.pages = {"/": as_json([{"id": value}])}
    site.fallback = "<li>x"
    records = {
        "p": {"json": "@", "output": False, "fields": {"id": "id"}},
        "items": {**ITEMS["items"], "from": {"set": "p", "url": "/s", **origin}},
    }
    return crawl(site.url, records, follow=[], **settings)


@pytest.mark.parametrize(
    ("query", "value", "sent"),
    [
        ("{ store(id: {id}) { name } }", "7", "{ store(id: 7) { name } }"),
        ("{ store(id: {id}) { name } }", "1) { secret } b: store(id: 2", None),
        ("{ s(ids: [{id}]) { name } }", "1,2", "{ s(ids: [1,2]) { name } }"),
        ('{"id": {id}}', '1, "admin": true', None),
        ('query{s(i:"{id}"){owner{id} a {id}}}', 'a")', 'query{s(i:"a\\")"){owner{id} a {id}}}'),
        ("NAME='{id}'", "O'Brien", "NAME='O''Brien'"),
        ("A='x' AND B LIKE '%{id}%'", "'", "A='x' AND B LIKE '%''%'"),
        ("NAME='{id}'", "a\\", None),
        ("McDonald's ({id})", "O'Hare Airport", "McDonald's (O'Hare Airport)"),
    ],
)
def test_a_value_inside_another_language(site, query, value, sent):
    result = stepping(site, value, {"post": {"json": {"query": query}}})
    assert [json.loads(hit.body)["query"] for hit in site.hits if hit.body] == ([sent] if sent else [])
    assert result.ok == bool(sent)


@pytest.mark.parametrize("url", ["/q?f=1&where=NAME='{id}'", "/q?where=NAME=%27{id}%27", "/People('{id}')"])
def test_a_quote_in_a_urls_filter_is_doubled(site, url):
    stepping(site, "O'Brien", {"url": url})
    assert unquote(site.paths[-1]) == unquote(url).replace("{id}", "O''Brien")


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ({"post": {"form": {"y": "{yaer}"}}}, r"did you mean \{year\}"),
        ({"post": {"json": {"y": "{yaer}"}}}, r"did you mean \{year\}"),
        ({"post": {"json": {"y": "in { year }"}}}, "is no template"),
        ({"headers": {"X-Year": "{yaer}"}}, r"did you mean \{year\}"),
        *(
            ({"start": f"http://a.test/{end}"}, "is no template")
            for end in ("{ year }", "{year:>5}", "{year", "year}")
        ),
        ({"post": {"form": {"box": True}}}, "to tick a box"),
        ({"start": "http://a.test/#/{year}"}, "never sent"),
        ({"start": "http://a.test/{year:%Y}"}, 'crawl.start: "2020" does not fit'),
    ],
)
def test_a_mistyped_template_fails_at_load(keys, said):
    with pytest.raises(siftwell.RecipeError, match=said):
        siftwell.Recipe.from_dict({"vars": {"year": [2020, 2021]}, "crawl": keys, "records": ITEMS})


def test_the_crawls_headers_are_templates(site, tmp_path):
    site.fallback = lambda hit: (
        "<p>None"
        if hit.headers["X-Page"] == "3"
        else "<li>{X-Session}{X-Page}{X-App}".format_map(hit.headers)
    )
    headers = {"X-Session": "{city}", "X-Page": "{page}", "X-App": "{app}{own}"}
    recipe = {
        "vars": {"city": ["a", "b"], "app": "!"},
        "crawl": {"start": site.url, "delay": 0, "paginate": "page", "headers": headers},
        "records": ITEMS,
    }
    result = siftwell.run(recipe, tmp_path / "s")
    assert names(result) == [f"{city}{page}!{{own}}" for city in "ab" for page in (1, 2)]
    assert set(site.paths) == {"/"}


@pytest.mark.parametrize("is_listed", [False, True])
def test_a_host_that_only_a_step_names_gets_no_credentials(site, monkeypatch, is_listed):
    monkeypatch.setenv("TOKEN", "hunter22")
    headers = {"Authorization": "Bearer abc", "X-Mine": "${TOKEN}", "Accept-Language": "lt"}
    with Site() as other:
        other.fallback = "<li>x"
        origin = {"url": other.url + "/{id}", "headers": {"X-Key": "theirs"}}
        assert stepping(site, "1", origin, headers=headers, hosts=[other.url] * is_listed).ok
    assert site.hits[-1].headers["X-Mine"] == "hunter22"
    assert [[name in hit.headers for name in headers] for hit in other.hits] == [
        [is_listed, is_listed, True]
    ] * 2
    assert other.hits[-1].headers["X-Key"] == "theirs"


@pytest.mark.parametrize(
    ("key", "value", "label"),
    [
        ("token", "abc", ""),
        ("apiKey", "abc", ""),
        ("t", "eyJhbGciOiSECRET", ""),
        ("t", "9f8a7b6c5d4e3f2a1b", ""),
        ("keyword", "abc", "#id=abc"),
    ],
)
def test_a_bodys_credentials_stay_out_of_the_source(site, key, value, label):
    result = stepping(site, value, {"post": {"json": {key: "{id}"}}})
    assert result.records()[0]["_source"] == f"{site.url}/s{label}"


def test_fixtures_and_diffs_of_a_step(site, tmp_path, cli):
    site.pages = {"/": as_json([{"id": 1, "k": 2}])}
    site.fallback = "<li>x"
    recipe = (
        '[records.p]\njson = "@"\noutput = false\nfields = { id = "id", k = "k" }\n[records.items]\n'
        'from = { set = "p", url = "/s/{id}" }\neach = "li"\nkey = "name"\nfields = { name = {} }'
    )
    (tmp_path / "r.toml").write_text(recipe)
    for _ in range(2):
        siftwell.run(tmp_path / "r.toml", tmp_path / "s", start=site.url, delay=0)
    assert "has no key" not in cli("diff", "s").stderr
    snapshot(tmp_path / "r.toml", tmp_path / "s", to=tmp_path / "f")
    assert_fixtures(tmp_path / "r.toml", tmp_path / "f")
    (tmp_path / "r.toml").write_text(recipe.replace("{id}", "{k}"))
    with pytest.raises(AssertionError, match='_items: expected "/s/1", got "/s/2"'):
        assert_fixtures(tmp_path / "r.toml", tmp_path / "f")


def test_records_that_differ_by_their_search_are_told_the_mend(site):
    site.fallback = lambda hit: f"<li><b>s1</b><i>{hit.path}</i>"
    records = {"stores": {"each": "li", "key": "id", "fields": {"id": "b", "distance": "i"}}}
    (problem,) = crawl([f"{site.url}/1", f"{site.url}/2"], records).problems
    assert "(50%) was rejected" in problem and "drop the fields that differ" in problem


@pytest.mark.parametrize("is_new", [True, False])
def test_a_retry_scrapes_a_lapsed_token_again(site, tmp_path, is_new):
    site.pages = {"/": "<h1>old</h1>", "/api": Answer("", 401)}
    origin = {"set": "p", "url": "/api", "headers": {"T": "{t}"}}
    records = {"p": {"fields": {"t": "h1"}, "output": False}, "items": {**ITEMS["items"], "from": origin}}
    assert not crawl(site.url, records, state=tmp_path / "s").ok
    site.pages["/"] = "<h1>new</h1>" if is_new else site.pages["/"]
    site.pages["/api"] = lambda hit: "<li>x" if hit.headers["T"] == "new" else Answer("", 401)
    result = crawl(site.url, records, state=tmp_path / "s", run={"retry_failed": True})
    assert (result.ok, names(result)) == (is_new, ["x"] * is_new)


def test_a_steps_credentials_do_not_follow_it_to_a_host_that_another_step_names(site, monkeypatch):
    monkeypatch.setenv("TOKEN", "hunter22")
    headers = {"Authorization": "Bearer abc", "X-Mine": "${TOKEN}", "Accept-Language": "lt"}
    with Site() as other:
        other.fallback = as_json([{"id": 2}])
        site.pages = {"/": as_json([{"id": 1}]), "/own": redirect(f"{other.url}/moved")}

        def step(parent, url, **more):
            return {"json": "@", "fields": {"id": "id"}, "from": {"set": parent, "url": url, **more}}

        records = {
            "p": {"json": "@", "fields": {"id": "id"}},
            "own": step("p", "/own", headers=headers),
            "theirs": step("p", f"{other.url}/theirs"),
            "below": step("theirs", "/below", headers=headers),
        }
        assert crawl(site.url, records, follow=[]).ok
    sent = {hit.path: [name in hit.headers for name in headers] for hit in site.hits + other.hits}
    assert (sent["/own"], sent["/below"], sent["/moved"]) == ([True] * 3, [True] * 3, [False, False, True])
