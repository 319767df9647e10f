"""The site and the jobs behind the stored files in tests/formats.

It is reached through a proxy on loopback, so that its URLs are the same in every run.
"""

import json
from urllib.parse import unquote

from loopback import Answer, redirect

import siftwell

URL = "http://shop.test"
CARDS = {
    "crawl": {"start": f"{URL}/old", "paginate": "page", "delay": 0, "concurrency": 1, "retries": 0},
    "records": {
        "cards": {
            "each": "li",
            "key": "id",
            "checks": {"max_rejected": 1},
            "fields": {"id": {"attr": "id"}, "price": {"css": "b", "type": "money"}},
            "detail": {"link": "a", "fields": {"listed": {"css": "time", "type": "date"}}},
        },
        "titles": {"pages": "/item/[12]$", "fields": {"title": "h1"}},
    },
}
POSTS = {
    "crawl": {
        "start": f"{URL}/api",
        "post": {"json": {"query": "{items {id}}", "paging": {"page": 1}}},
        "paginate": "paging.page",
        "delay": 0,
    },
    "records": {
        "items": {"json": "items", "fields": {"id": "id", "price": {"json": "price", "type": "number"}}}
    },
}
RECIPES = {"cards": CARDS, "posts": POSTS}
# Its site spells the URL of one page in several ways.
SPELLINGS = {
    "crawl": {"start": f"{URL}/menu", "delay": 0, "concurrency": 1, "retries": 0},
    "records": {
        "dishes": {"pages": "/dish/", "fields": {"name": "h1"}},
        "offers": {"each": "li", "fields": {"card": "a"}, "detail": {"link": "a", "fields": {"name": "h1"}}},
    },
}


class Titles(siftwell.WebScraper):
    def extract_data(self, page):
        return [{"title": each.text} for each in page.select("h1")]


def serve(site):
    def answer(hit):
        path = hit.path.removeprefix(URL)
        if path.startswith("/api"):
            number = min(json.loads(hit.body)["paging"]["page"], 3)  # the last page comes again and again
            items = [{"id": f"p{number}{n}", "price": 1.5 * n} for n in (1, 2)]
            return Answer(json.dumps({"items": items}), content_type="application/json")
        if path.startswith("/list"):
            number = int(path.partition("=")[2] or 1)
            links = {1: ["/item/1", "/moved/2"], 2: ["/item/3", "/gone"], 3: ["/item/1", "/item/6"]}
            shown = number if number in links else 1
            return "".join(
                f'<li id="c{shown}{n}"><b>€{shown}{n}.50</b><a href="{link}">more</a></li>'
                for n, link in enumerate(links[shown])
            ) + (f'<a href="/list?page={shown + 1}">next</a>' if shown < 3 else "")
        if path.startswith("/item/"):
            return f"<h1>Item {path[6:]}</h1><time>2026-01-0{path[6:]}</time>"
        if path == "/menu":
            return redirect("/menu;jsessionid=1")
        if path.startswith("/menu"):
            dishes = ("caf%c3%a9", "tea;jsessionid=1", "caf%C3%A9", "%7esoup", "tea;jsessionid=2", "pie")
            return "".join(f'<li><a href="/dish/{dish}">{n}</a></li>' for n, dish in enumerate(dishes))
        if path.startswith("/dish/"):
            name = unquote(path[6:].partition(";")[0])
            return f'<h1>{name}</h1><a href="/dish/caf%c3%a9">Coffee</a><a href="/dish/cr%c3%aape">Crepe</a>'
        if path.startswith("/old"):
            return redirect(path.replace("old", "list"), 301)
        return redirect("/item/2", 301) if path == "/moved/2" else None

    site.fallback = answer
