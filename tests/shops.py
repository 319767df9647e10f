"""Generated shops, each healthy or with one fault, on which to check that "done" means complete."""

import json
import random
from dataclasses import dataclass, field
from urllib.parse import parse_qsl, urlsplit

from crawling import crawl
from loopback import Answer, Site, redirect

BLOCKS = [
    "<title>Just a moment...</title><h1>Checking your browser</h1><script src=/challenge.js></script>",
    "<html><head><title>Access Denied</title></head><body><h1>Access Denied</h1>Reference "
    "#18.2d</body></html>",
    "<title>Before you go on</title><form class=consent><h1>We use cookies</h1><button>Agree</button></form>",
    Answer("Rate limit exceeded", content_type="text/plain"),
    Answer('{"message": "slow down"}', content_type="application/json"),
    redirect("/consent"),
]
LISTING_FAULTS = ["blocked", "blocked once", "other markup", "dead page", "sells", "capped", "script link"]
ITEM_FAULTS = ["item blocked", "items blocked", "item sent home"]
CHANGES = ["none", "grows", "halves", "sale", "items gone", "new on top"]


@dataclass
class Shop:
    size: int = 60
    per_page: int = 10
    kind: str = "cards"  # or "details", "products", "json"
    paging: str = "follow"  # or "numbers", "paginate"
    has_frame: bool = True
    has_total: bool = False
    fault: str | None = None
    at: int = 3  # the page with the fault
    block: object = BLOCKS[0]
    discount: int = 0
    gone: set = field(default_factory=set)

    def __post_init__(self):
        self.items = list(range(100, 100 + self.size))
        self.has_struck = False

    def framed(self, title, body):
        if not self.has_frame:
            return body
        menu = "".join(f'<a class="menu-link" href="#{name}">{name}</a>' for name in ("Tea", "Cups", "Help"))
        head = f'<title>{title} | Leaf</title><link rel="stylesheet" href="/site.css">'
        return f'{head}<nav class="top">{menu}</nav><main class="wide">{body}</main><footer>Leaf Ltd</footer>'

    def price(self, item):
        return item * 3 - self.discount * (item % 2)

    def __call__(self, hit):
        url = urlsplit(hit.path)
        if url.path == "/consent":
            return BLOCKS[2]
        if url.path == "/":
            return self.framed("Home", "<h1>Welcome to our shop</h1>")
        if url.path == "/list":
            return self.listing(int(dict(parse_qsl(url.query)).get("page", 1)))
        return self.product(int(url.path.rpartition("/")[2]))

    def listing(self, number):
        is_there = number == self.at
        if is_there and not self.has_struck:
            if self.fault in ("blocked", "blocked once", "dead page"):
                self.has_struck = self.fault == "blocked once"
                return Answer(status=404) if self.fault == "dead page" else self.block
            if self.fault in ("sells", "new on top"):
                self.has_struck = True
                self.items = self.items[1:] if self.fault == "sells" else [99, *self.items]
        shown = self.items[: self.per_page * (self.at - 1)] if self.fault == "capped" else self.items
        items = shown[(number - 1) * self.per_page : number * self.per_page]
        last = -(-len(shown) // self.per_page)
        if self.kind == "json":
            reply = {"results": [{"name": f"Tea {n}", "price": self.price(n)} for n in items]}
            reply["next"] = f"/list?page={number + 1}" if number < last else None
            total = {"total": len(self.items)} if self.has_total else {}
            return Answer(json.dumps(reply | total), content_type="application/json")
        card = "tile" if is_there and self.fault == "other markup" else "card"
        body = f"<h1>{len(self.items)} results</h1>" * self.has_total
        body += (
            "".join(
                f'<div class="{card}"><h2><a href="/tea/{n}">Tea {n}</a></h2><p '
                f'class="price">{self.price(n)}</p></div>'
                for n in items
            )
            or "<p>Nothing found</p>"
        )
        near = [n for n in range(number - 2, number + 3) if 0 < n <= last and n != number]
        is_script = self.fault == "script link" and number == self.at - 1
        href = "javascript:turn()" if is_script else f"/list?page={number + 1}"
        if self.paging == "numbers":
            body += f'<p class="pager">{"".join(f"<a href=/list?page={n}>{n}</a>" for n in near)}</p>'
        elif number < last:
            body += f'<a class="next" href="{href}">Next</a>'
        return self.framed("Teas", body)

    def product(self, item):
        first = 100 + (self.at - 1) * self.per_page
        if (self.fault, item) == ("item blocked", first) or (self.fault == "items blocked" and item >= first):
            return self.block
        if self.fault == "item sent home" and item % 2:
            return redirect("/")
        if item in self.gone:
            return Answer(status=404)
        facts = f'<p class="price">{self.price(item)}</p><ul class="facts"><li>Origin<li>Weight</ul>'
        return self.framed(f"Tea {item}", f'<article class="tea"><h1>Tea {item}</h1>{facts}</article>')

    def run(self, site, state=None, **settings):
        site.fallback = self
        price = {"css": ".price", "type": "integer"}
        records = {
            "cards": {"each": ".card", "fields": {"name": "h2", "price": price}},
            "details": {
                "each": ".card",
                "fields": {"price": price},
                "detail": {"link": "h2 a", "fields": {"name": "h1"}},
            },
            "products": {"each": "article.tea", "fields": {"name": "h1", "price": price}},
            "json": {
                "json": "results",
                "fields": {"name": "name", "price": {"json": "price", "type": "integer"}},
            },
        }[self.kind]
        pager = (
            {"json": "next"} if self.kind == "json" else ".pager a" if self.paging == "numbers" else "a.next"
        )
        follow = [pager] * (self.paging != "paginate") + [".card h2 a"] * (self.kind == "products")
        settings = {"retries": 1, "concurrency": 4, **settings}
        settings |= {"paginate": "page"} if self.paging == "paginate" else {}
        settings |= {"follow": follow} if follow else {}
        return crawl(f"{site.url}/list?page=1", {"teas": {**records, "key": "name"}}, state=state, **settings)

    def is_whole(self, result):
        """Whether the rows are right, and hold all that the shop had from first to last."""
        rows = {(row["name"], row["price"]) for row in result.records()}
        gone = self.gone if self.kind in ("details", "products") else set()
        must = {(f"Tea {n}", self.price(n)) for n in self.items if n not in gone and n != 99}
        return must <= rows <= must | {(f"Tea {n}", self.price(n)) for n in (99, 100)}


def trial(seed, folder):
    """An even seed has a fault, and an odd one an ordinary change. Gives the shop and any miss."""
    chance = random.Random(seed)
    pages, per_page = chance.randint(3, 7), chance.choice([5, 8, 12])
    shop = Shop(
        size=pages * per_page - chance.randrange(per_page),
        per_page=per_page,
        kind=chance.choice(["cards", "details", "products", "json"]),
        paging=chance.choice(["follow", "numbers", "paginate"]),
        has_frame=chance.random() < 0.8,
        has_total=chance.random() < 0.4,
        at=chance.randint(2, pages),
        block=chance.choice(BLOCKS),
    )
    state = folder / f"{seed}.siftwell"
    with Site() as site:
        if seed % 2 == 0:
            shop.fault = chance.choice(LISTING_FAULTS + ITEM_FAULTS * (shop.kind in ("details", "products")))
            if shop.fault == "capped":  # only a total can show a cap
                shop.has_total, shop.kind = True, shop.kind.replace("products", "cards")
            result = shop.run(site, state)
            return shop, "exit 0 with rows lost or wrong" if result.ok and not shop.is_whole(result) else None
        first = shop.run(site, state)
        match chance.choice(CHANGES):
            case "grows":
                shop.items += range(500, 500 + shop.size // 2)
            case "halves":
                shop.items = shop.items[::2]
            case "sale":
                shop.discount = 90
            case "items gone":
                shop.gone = set(shop.items[3::16])
            case "new on top":
                shop.fault = "new on top"
        second = shop.run(site, state)
        problems = first.problems + second.problems
        return shop, problems[0] if problems else None if shop.is_whole(second) else "wrong rows"
