import pytest
from crawling import crawl, names, page
from loopback import Answer

import siftwell


def test_headers_copied_from_a_browser_ask_for_nothing_that_cannot_be_read(site):
    site.pages = {"/": page("home")}
    copied = {"accept-encoding": "gzip, deflate, br, zstd", "content-length": "0"}
    assert names(crawl(site.url, headers=copied)) == ["home"]
    sent = site.hits[-1].headers
    assert (sent["Accept-Encoding"], sent["Content-Length"]) == ("gzip, deflate", None)


def test_a_cookie_in_utf8_survives_a_resume(site, tmp_path):
    cookie = "city=Šiauliai".encode().decode("latin-1")
    site.pages = {"/": Answer(page("home", "/a"), headers={"Set-Cookie": cookie}), "/a": page("a")}
    crawl(site.url, state=tmp_path / "s", run={"max_pages": 1})
    crawl(site.url, state=tmp_path / "s")
    assert site.hits[-1].headers["Cookie"] == cookie


@pytest.mark.parametrize(
    ("span", "read"),
    [("bytes 0-12/500", []), ("bytes 7-19/20", []), ("bytes 0-12/13", ["home"]), ("items 0-0/9", ["home"])],
)
def test_a_part_of_a_body_never_becomes_rows(site, span, read):
    site.pages = {"/": Answer(page("home"), 206, {"Content-Range": span})}
    assert names(crawl(site.url, retries=0)) == read


def _varying(name, **validators):
    def answer(hit):
        headers = {"Vary": name, **validators}
        if hit.headers["If-Modified-Since"] or hit.headers["If-None-Match"]:
            return Answer(status=304, headers=headers)
        return Answer(page(hit.headers[name] or len(hit.headers)), headers=headers)

    return answer


@pytest.mark.parametrize(
    ("header", "validator"),
    [("Accept-Language", "Last-Modified"), ("Accept-Language", "ETag"), ("Authorization", "Last-Modified")],
)
def test_a_kept_reply_does_not_answer_another_variant(site, tmp_path, monkeypatch, header, validator):
    site.pages = {"/": _varying(header, **{validator: "Mon, 01 Jan 2024 00:00:00 GMT"})}
    for value in ("en", "de"):
        monkeypatch.setenv("WANTED", value)
        assert names(crawl(site.url, state=tmp_path / "s", headers={header: "${WANTED}"})) == [value]


@pytest.mark.parametrize(
    "settings",
    [
        lambda value: {"headers": {"Accept-Language": "{l}"}, "vars": {"l": value}},
        lambda value: {"headers": {"Cookie": f"store={value}"}},
        lambda value: {"path": "/${WANTED}"},
    ],
    ids=["variable", "cookie", "url"],
)
def test_a_kept_reply_does_not_answer_another_setting(site, tmp_path, monkeypatch, settings):
    site.fallback = _varying("Accept", ETag='"1"')
    for value in ("en", "de"):
        monkeypatch.setenv("WANTED", value)
        given = settings(value)
        start, variables = site.url + given.pop("path", ""), given.pop("vars", {})
        recipe = {"vars": variables, "records": {"r": {"fields": {"name": "h1"}}}}
        siftwell.run(recipe | {"crawl": {"start": start, "delay": 0, **given}}, tmp_path / "s")
    assert len(site.paths) == 2
    assert "If-None-Match" not in site.hits[-1].headers


@pytest.mark.parametrize(("vary", "is_conditional"), [("Accept-Language", True), ("*", False)])
def test_the_same_variant_is_asked_for_conditionally(site, tmp_path, monkeypatch, vary, is_conditional):
    monkeypatch.setenv("WANTED", "en")
    site.pages = {"/": _varying(vary, ETag='"1"')}
    for _ in range(2):
        crawl(site.url, state=tmp_path / "s", headers={"Accept-Language": "${WANTED}"})
    assert ("If-None-Match" in site.hits[-1].headers) is is_conditional
