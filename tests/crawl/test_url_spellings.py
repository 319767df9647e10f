from loopback import redirect

import siftwell
from siftwell.fetch.http import HttpFetcher

RECORDS = {"r": {"fields": {"name": "h1"}}}


def test_a_hash_route_outlasts_a_redirect(site, monkeypatch):
    monkeypatch.setattr("siftwell.fetch.browser.BrowserFetcher", lambda *_, **__: HttpFetcher())
    site.pages = {"/app": redirect("/app/", 301), "/app/": "<h1>Shop</h1>"}
    crawl = {"start": [f"{site.url}/app#/jugs", f"{site.url}/app#/mugs"], "delay": 0, "browser": True}
    result = siftwell.run({"crawl": crawl, "records": RECORDS}, None)
    assert [row["_source"] for row in result.records()] == [f"{site.url}/app/#/{n}" for n in ("jugs", "mugs")]


def test_pages_may_spell_an_escape_as_the_site_does(site):
    site.pages = {"/": '<a href="/caf%c3%a9">Café</a>', "/caf%C3%A9": "<h1>Café</h1>"}
    records = {"r": {**RECORDS["r"], "pages": "caf%c3%a9"}}
    result = siftwell.run({"crawl": {"start": site.url, "delay": 0}, "records": records}, None)
    assert [row["name"] for row in result.records()] == ["Café"]
