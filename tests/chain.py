"""A site in three levels: regions in HTML, their stores by a paged GET API, and stock by a POST API."""

import json
from urllib.parse import parse_qsl, unquote, urlsplit

from loopback import Answer

RECIPE = """
[crawl]
follow = []
delay = 0
concurrency = 4

[records.regions]
each = ".region"
output = false
fields = { name = "h2", code = { attr = "data-code" } }

[records.stores]
from = { set = "regions", url = "/api/stores/{code}?page={page}", paginate = "page" }
json = "branches"
output = false
fields = { id = { json = "id", type = "integer" }, region = { value = "{regions.name}" } }

[records.stock]
from = { set = "stores", url = "/api/stock", post = { json = { store = "{id}", region = "{regions.code}" } } }
json = "items"

[records.stock.fields]
region = { value = "{regions.name}" }
store = { value = "{stores.id}", type = "integer" }
item = "name"
price = { json = "price", type = "number" }
"""
# Neither the codes nor the ids are in their natural order, so only the parents' order can give the rows'.
REGIONS = {"z9": ("Žemaitija", [31, 7, 12]), "a/1": ("Aukštaitija", [5]), "m": ("Mažoji", [])}


def as_json(value, status=200):
    return Answer(json.dumps(value), status, content_type="application/json")


def query(hit):
    return dict(parse_qsl(urlsplit(hit.path).query))


def serve(site, regions=REGIONS):
    def stores(hit):
        ids = regions[unquote(urlsplit(hit.path).path.removeprefix("/api/stores/"))][1]
        first = 2 * int(query(hit)["page"]) - 2
        return as_json({"branches": [{"id": each} for each in ids[first : first + 2]]})

    def stock(hit):
        asked = json.loads(hit.body)
        assert asked["store"] in regions[asked["region"]][1]
        return as_json({"items": [{"name": f"{kind}{asked['store']}", "price": 1.25} for kind in "ba"]})

    cards = (
        f'<div class="region" data-code="{code}"><h2>{name}</h2></div>' for code, (name, _) in regions.items()
    )
    site.pages = {"/": "".join(cards), "/api/stock": stock}
    site.fallback = stores


def expected(regions=REGIONS):
    return [
        (name, store, f"{kind}{store}") for name, ids in regions.values() for store in ids for kind in "ba"
    ]
