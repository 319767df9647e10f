"""Searches that a site keeps in its session."""

import json
from urllib.parse import parse_qsl

import pytest
import tomlkit
from chain import as_json
from crawling import crawl, names
from loopback import redirect

import siftwell

YEARS = ["2024", "2025", "2026"]
PAGES = [(f"{year}.{page}", year) for year in YEARS for page in (1, 2, 3)]
FIELDS = {"name": {}, "year": {"value": "{y}"}}
FRAME = "<title>Cases</title><h2>Results</h2><p class=court>District court</p>"
ONWARD = {
    "numbered": '<a href="/results?page={}"></a>',
    "unnamed": '<a href="/r/{}"></a>',
    "form": '<form method="post" action="/search"><input name="to" value="{}"></form>',
}


def serve(site, onward, *, redirects=False):
    kept = {}

    def answer(hit):
        sent = json.loads(hit.body) if hit.body[:1] == b"{" else dict(parse_qsl(hit.body.decode()))
        kept.update(sent)
        if "y" in sent and redirects:
            return redirect("/r/1", 303)
        page = 1 if "y" in sent else int(sent.get("to", hit.path[-1]))
        return f"{FRAME}<li>{kept['y']}.{page}</li>" + ONWARD[onward].format(page + 1) * (page < 3)

    site.pages = {"/": '<h1>Search</h1><form method="post" action="/search"><input name="y"></form>'}
    site.fallback = answer


def found(result):
    assert result.ok
    return [(each["name"], each["year"]) for each in result.records()]


def recipe_for(site, by, follow):
    if by == "form":
        origin = {"form": "form", "fields": {"y": "{y}"}}
    else:
        origin = {"url": "/search", "post": {by.split()[1]: {"y": "{y}"}}}
    items = {"each": "li", "fields": FIELDS}
    if by.startswith("crawl"):
        crawl = {"start": f"{site.url}/search", "post": origin["post"], "follow": follow}
        records = {"items": items}
    else:
        crawl = {"start": site.url, "follow": []}
        items["from"] = {"set": "home", "follow": follow, **origin}
        records = {"home": {"output": False, "fields": {"h": "h1"}}, "items": items}
    return {"vars": {"y": YEARS}, "crawl": {"delay": 0, **crawl}, "records": records}


@pytest.mark.parametrize("by", ["form", "step form", "step json", "crawl form", "crawl json"])
@pytest.mark.parametrize(("onward", "redirects"), [("numbered", False), ("unnamed", True), ("form", False)])
def test_each_search_gets_its_own_later_pages(site, by, onward, redirects):
    serve(site, onward, redirects=redirects)
    follow = [{"form": "form"}] if onward == "form" else "a"
    assert found(siftwell.run(recipe_for(site, by, follow))) == PAGES


@pytest.mark.parametrize("onward", ONWARD)
def test_so_does_each_search_of_a_scraper(site, onward):
    class Searches(siftwell.WebScraper):
        def extract_data(self, page):
            for year in YEARS:
                yield page.form("form", {"y": year}, callback=self.__results, context={"year": year})

        def __results(self, page):
            yield {"name": page.select_one("li").text, **page.context}
            if link := page.select_one("a"):
                yield siftwell.Request(link["href"], self.__results, page.context)
            elif page.select("form"):
                yield page.form(callback=self.__results, context=page.context)

    serve(site, onward)
    assert found(Searches(site.url, delay=0, follow=[]).crawl()) == PAGES


@pytest.mark.parametrize("by", ["form", "crawl form"])
def test_kept_pages_give_each_search_its_rows_again(site, tmp_path, cli, by):
    serve(site, "numbered")
    (tmp_path / "r.toml").write_text(tomlkit.dumps(recipe_for(site, by, "a")))
    while not siftwell.run(tmp_path / "r.toml", tmp_path / "s", max_pages=2).summary["finished"]:
        pass
    records = map(json.loads, cli("extract", "r.toml", "s").stdout.splitlines())
    assert [(each["name"], each["year"]) for each in records] == PAGES


def test_a_page_that_two_searches_list_is_read_once(site):
    site.pages = {"/search": "<a href=/case/1></a><a href=/case/2></a>"}
    site.fallback = lambda hit: f"<li>{hit.path}"
    recipe = recipe_for(site, "crawl form", "a")
    recipe["records"] = {"items": {"pages": "/case/", "each": "li", "fields": {"name": {}}}}
    assert [each["name"] for each in siftwell.run(recipe).records()] == ["/case/1", "/case/2"]


def test_a_searchs_results_may_have_detail_pages(site):
    serve(site, "numbered")
    site.pages["/search"] = lambda hit: f'<li><a href="/case/{hit.body.decode()[2:]}">x</a>'
    site.fallback = lambda hit: f"<h1>{hit.path}"
    recipe = recipe_for(site, "form", [])
    recipe["records"]["items"]["detail"] = {"link": "a", "fields": {"h": "h1"}}
    assert [each["h"] for each in siftwell.run(recipe).records()] == [f"/case/{year}" for year in YEARS]


@pytest.mark.parametrize(
    "keys",
    [
        {"follow": [{"form": "form"}]},
        {"follow": [{"json": "next"}]},
        {"paginate": {"param": "scroll", "cursor": "id"}},
    ],
)
@pytest.mark.parametrize("stays_on_the_last", [False, True])
def test_a_site_may_keep_the_listings_place_itself(site, tmp_path, keys, stays_on_the_last):
    is_form = "form" in str(keys)
    place = [0]

    def answer(hit):
        place[0] = min(place[0] + 1, 6 - stays_on_the_last) if hit.method == "POST" or "?" in hit.path else 1
        items = [f"{place[0]}{letter}" for letter in "ab"] * (place[0] < 6)
        if is_form:
            return "".join(f"<li>{each}</li>" for each in items) + "<form method=post><button>Next</button>"
        return as_json({"items": [{"name": each} for each in items], "id": "X", "next": "/?scroll=X"})

    site.fallback = answer
    items = (
        {"each": "li", "fields": {"name": {}}} if is_form else {"json": "items", "fields": {"name": "name"}}
    )
    result = crawl(site.url, {"items": items}, **keys)
    assert names(result) == [f"{page}{letter}" for page in range(1, 6) for letter in "ab"]
    assert result.ok or stays_on_the_last


@pytest.mark.parametrize("link", ['href="javascript:{}"', 'href="#" onclick="{};return false"'])
@pytest.mark.parametrize("as_detail", [True, False])
def test_a_results_postback_opens_the_row_of_its_own_search(site, tmp_path, link, as_detail):
    kept = {}

    def search(hit):
        kept.update(parse_qsl(hit.body.decode()))
        if b"__EVENTTARGET" in hit.body:
            return redirect("/case", 302)
        links = (link.format(f"__doPostBack('{row}','')") for row in (1, 2, 3))
        return "<form method=post>" + "".join(f"<li><a {each}>open</a></li>" for each in links)

    site.pages = {"/search": search, "/case": lambda _: "<h1>{y}.{__EVENTTARGET}".format(**kept)}
    recipe = recipe_for(site, "crawl form", [])
    cards = recipe["records"]["items"] = {"each": "li", "fields": {"year": {"value": "{y}"}}}
    if as_detail:
        cards["detail"] = {"link": "a", "fields": {"name": "h1"}}
    else:
        cards["output"] = False
        fields = {"name": "h1", "year": {"value": "{y}"}}
        recipe["records"]["cases"] = {"from": {"set": "items", "link": "a"}, "fields": fields}
    while not (result := siftwell.run(recipe, tmp_path / "s", max_pages=5)).summary["finished"]:
        pass
    assert found(result) == PAGES


def test_a_postback_with_no_form_rejects_its_card(site):
    site.pages = {"/": """<li><a href="javascript:__doPostBack('a','')">x</a>"""}
    detail = {"link": "a", "fields": {"h": "h1"}}
    result = crawl(site.url, {"items": {"each": "li", "fields": {"name": {}}, "detail": detail}})
    assert "the page has none" in result.rejected()[0].detail


@pytest.mark.filterwarnings("ignore:siftwell")
@pytest.mark.parametrize(("there", "where"), [(1, "problems"), (9, "notes")])
def test_a_scrapers_requests_that_find_no_page_are_told(site, there, where):
    class Numbers(siftwell.WebScraper):
        def extract_data(self, page):
            return [siftwell.Request(f"/{number}", self.one) for number in range(10)]

        def one(self, page):
            return {"url": page.url}

    site.pages = {"/": "<p>x", **{f"/{number}": f"<p>{number}" for number in range(there)}}
    assert Numbers(site.url, delay=0).crawl().summary[where] == [
        f"{10 - there} of 10 Requests for one() found no page, such as {site.url}/{there}."
    ]
