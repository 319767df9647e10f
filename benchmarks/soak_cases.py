"""Crawls of several steps for the soak, on the tests' own sites. Run as a script, it is the WebScraper."""

import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import quote

import siftwell

sys.path.append(str(Path(__file__).parents[1] / "tests"))

import aspnet
import chain
from loopback import Site

REGIONS = {
    f"r/{999 - n}": (f"Region {n}", [(31 * n + 17 * k) % 400 for k in range(n % 9)]) for n in range(150)
}
YEARS = range(2026, 1926, -1)

# The variable multiplies the last step, and regions share stores.
CHAIN = '[vars]\nday = ["tue", "mon"]\n' + chain.RECIPE.replace(
    'region = "{regions.code}"', 'region = "{regions.code}", day = "{day}"'
).replace('item = "name"', 'item = "name"\nday = { value = "{day}" }')
CHAIN_ROWS = 2 * len(chain.expected(REGIONS))

GRID = """
[vars]
city = {{ file = "cities.csv" }}
month = {{ from = 2024-01-01, to = 2025-12-01, step = "1 month" }}

[crawl]
start = "{url}/events/{{city.name}}/{{month:%Y-%m}}/{{page}}"
paginate = "page"
delay = 0
concurrency = 4

[records.events]
each = "li"
fields = {{ title = "a", city = {{ value = "{{city.name}}" }}, month = {{ value = "{{month}}" }} }}
detail = {{ link = "a", fields = {{ hall = "h1" }} }}
"""
CITIES = [f"town{n}" for n in range(15, 0, -1)]
GRID_ROWS = len(CITIES) * 24 * 4

FORMS = f"""
[vars]
year = {list(YEARS)}

[crawl]
follow = []
delay = 0
concurrency = 4

[records.search]
output = false
fields = {{ title = "title" }}

[records.cases]
each = "tr.case"
fields = {{ number = "td", year = {{ value = "{{year}}" }} }}

[records.cases.from]
set = "search"
form = "form"
fields = {{ "ctl00$year" = "{{year}}" }}
submit = "Search"
follow = ".pager a"
"""
FORM_ROWS = len(aspnet.cases(*YEARS))


def events(hit: Any) -> str:
    """Two pages of two events for each city and month. Cities share their halls."""
    if hit.path.startswith("/hall/"):
        return f"<h1>{hit.path}</h1>"
    city, month, page = hit.path.split("/")[2:]
    cards = (f'<li><a href="/hall/{month}-{n}">{city} {month} {page}.{n}</a>' for n in range(2))
    return f"<ul>{''.join(cards) if int(page) <= 2 else ''}</ul>"


@contextmanager
def steps_site() -> Iterator[str]:
    with Site() as site:
        chain.serve(site, REGIONS)
        stores, search = site.fallback, aspnet.Search()
        answers = {"api": stores, "events": events, "hall": events, "Search.aspx": search}
        site.fallback = lambda hit: answers[hit.path.split("/")[1]](hit)
        yield site.url


class Stock(siftwell.WebScraper):
    """The chain again, by callbacks, and then the searches."""

    def extract_data(self, page: siftwell.Page) -> Iterator[Any]:
        for region in page.select(".region"):
            yield self._stores_page({"code": region["data-code"], "page": 1})
        yield siftwell.Request("/Search.aspx", self.search)

    def _stores_page(self, context: dict[str, Any]) -> siftwell.Request:
        url = f"/api/stores/{quote(context['code'], safe='')}?page={context['page']}"
        return siftwell.Request(url, self.stores, context)

    def stores(self, page: siftwell.Page) -> Iterator[Any]:
        for store in (branches := page.json()["branches"]):
            asked = {"store": store["id"], "region": page.context["code"]}
            yield siftwell.Request("/api/stock", self.stock, asked, json=asked)
        if branches:
            yield self._stores_page({**page.context, "page": page.context["page"] + 1})

    def stock(self, page: siftwell.Page) -> Iterator[Any]:
        yield from ({"name": item["name"], "of": json.dumps(page.context)} for item in page.json()["items"])

    def search(self, page: siftwell.Page) -> Iterator[Any]:
        for year in YEARS:
            yield page.form("form", {"ctl00$year": year}, "Search", callback=self.cases, context={"page": 1})

    def cases(self, page: siftwell.Page) -> Iterator[Any]:
        yield from ({"name": cell.text, "of": "court"} for cell in page.select("tr.case td:first-child"))
        if (number := page.context["page"] + 1) <= aspnet.PAGES:
            fields = {"__EVENTTARGET": "ctl00$grid", "__EVENTARGUMENT": f"Page${number}"}
            yield page.form("form", fields, callback=self.cases, context={"page": number})


CALLBACK_ROWS = len(chain.expected(REGIONS)) + FORM_ROWS

if __name__ == "__main__":
    scraper = Stock(sys.argv[1], state="soak.siftwell", output="rows.csv", delay=0, concurrency=4, follow=[])
    try:
        sys.exit(0 if scraper.crawl().ok else 3)
    except KeyboardInterrupt:
        sys.exit(130)
