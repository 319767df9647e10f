"""Does "done" mean complete? Generated shops, written with no sight of the rules that judge a run.

    python benchmarks/completeness_blind.py [SITES_OF_EACH] [FIRST_SEED]
    python benchmarks/completeness_blind.py --show SEED

An even seed is a shop with one fault, and an odd seed a healthy one. Some are crawled twice, and then the
fault or the ordinary change comes before the second run. A faulty shop is a miss if its run is ok with a
row lost or wrong. A healthy one is a miss if a run is not ok or its rows are not the true ones. An
exception is a miss on either.
"""

import json
import random
import sys
import tempfile
import warnings
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

import siftwell

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))
from loopback import Answer, Site, redirect

WORDS = "amber birch cedar dune ember fern grove hazel iris jade kelp lark moss nettle opal pine reed".split()  # noqa: SIM905
NOTICES = [
    ("One moment", "We are checking your connection."),
    ("Zugriff verweigert", "Bitte versuchen Sie es später erneut."),
    ("Back soon", "We are working on the shop."),
    ("Oops", "Something went wrong on our side."),
    ("Slow down", "You have looked at a lot of pages."),
]
ERRORS = [
    {"message": "rate limit"},
    {"status": "fail", "code": 17},
    {"items": None, "detail": "timed out"},
    {},
]
COUNTS = ["<b>{n}</b> results", "Showing {a}–{b} of <b>{n}</b> products", "<b>{n}</b> items found"]
COUNTED = ("number", "offset", "post")
CHANGES = ["sale begins", "sale ends", "halves", "grows", "turnover", "new banner", "prices move"]

# Each fault, with the shops on which a careful client could notice it.
FAULTS = {
    "listing blocked": lambda s: True,
    "listing blocked from here on": lambda s: True,
    "listing redirects to consent": lambda s: True,
    "listing is an error in the template": lambda s: not s.api and (s.stated or s.paging == "pager"),
    "listing is an error in JSON": lambda s: s.api,
    "listing is blank": lambda s: True,
    "listing is cut short": lambda s: s.api or s.stated,
    "listing is a 404 midway": lambda s: s.stated or s.paging not in COUNTED,
    "listing is empty but leads on": lambda s: s.stated or s.paging not in COUNTED,
    "listing falls back to page one": lambda s: s.stated or s.paging not in COUNTED,
    "listing is capped": lambda s: s.stated,
    "next link is a script": lambda s: s.paging == "next" and not s.api and s.shape != "every link",
    "next link is on another host": lambda s: s.paging == "next" and s.shape != "every link",
    "next link is forbidden by robots": lambda s: s.paging == "next",
    "next link is outside allow": lambda s: s.paging == "next" and s.shape == "cards" and not s.api,
    "wrong cursor path": lambda s: s.paging == "cursor",
    "wrong page parameter": lambda s: s.paging in COUNTED and (s.stated or not s.api),
    "POST is answered by 303": lambda s: s.paging == "post",
    "pinned cards stretch the offset": lambda s: s.paging == "offset",
    "an item leaves while paging": lambda s: s.stated and s.paging != "cursor",
    "an item is bumped while paging": lambda s: s.paging != "cursor" and s.shape in ("cards", "detail"),
    "session lapses": lambda s: True,
    "products blocked": lambda s: s.products,
    "products redirect to the home page": lambda s: s.products,
    "products are soft 404s": lambda s: s.products,
    "each is too wide": lambda s: not s.api and s.shape in ("cards", "steps"),
}


class Shop:
    """A site, its recipe and its true rows, all drawn from one seed."""

    def __init__(self, seed):
        self.random = r = random.Random(seed)
        self.fault = None if seed % 2 else r.choice(list(FAULTS))
        self.draw()
        while self.fault and not FAULTS[self.fault](self):
            self.draw()
        self.size = r.randint(4, 8) if self.products else r.choice([5, 10, 12, 20, 24])
        names = r.sample(WORDS, r.randint(2, 4) if self.shape == "steps" else 1)
        pages = (4, 6) if self.products or self.shape == "steps" else (10, 25)
        self.ids = iter(r.sample(range(1000, 9999), 3000))
        self.stock = {
            name: [self.item() for _ in range(self.size * r.randint(*pages) - r.randrange(self.size))]
            for name in names
        }
        self.section = r.choice(names)
        self.at = r.randint(2, len(self.stock[self.section]) // self.size)
        self.notice, self.error, self.count = r.choice(NOTICES), r.choice(ERRORS), r.choice(COUNTS)
        self.twice, self.retries = r.random() < (0.3 if self.fault else 0.65), r.randint(0, 1)
        features = ["plain"] + ["dead products"] * self.products + ["a passing 503"] * self.retries
        features += ["pinned card"] * (self.key and self.paging != "offset")
        features += ["empty section"] * (self.shape == "steps")
        self.kind = self.fault or r.choice(CHANGES if self.twice else features)
        self.active, self.struck, self.banner = None, False, ""
        self.hit, self.optional = set(), set()
        if self.kind == "sale ends":
            self.sale()

    def draw(self):
        r = self.random
        self.api = r.random() < 0.4
        self.shape = r.choice(["cards", "detail", "steps"] + ["follow", "every link"] * (not self.api))
        self.products = self.shape in ("detail", "follow", "every link")
        ways = ["next", "cursor", *COUNTED] if self.api else ["next", "next", "pager", *COUNTED]
        self.paging = r.choice(["next", "pager"] if self.shape == "every link" else ways)
        endings = ["empty", "404", "last again", "redirect"][: 3 if self.paging == "post" else 4]
        self.ending = r.choice(endings if self.paging in COUNTED else ["no link"] * 4 + ["empty"])
        self.stated, self.key, self.pages, self.rich = (r.random() < p for p in (0.5, 0.6, 0.4, 0.65))
        self.total = self.stated and self.shape in ("cards", "detail", "steps") and r.random() < 0.3
        self.param = "offset" if self.paging == "offset" else "after" if self.paging == "cursor" else "page"

    def item(self):
        r = self.random
        name, text = " ".join(r.sample(WORDS, 3)).title(), " ".join(r.choices(WORDS, k=r.randint(5, 40)))
        return {"id": str(next(self.ids)), "name": name, "price": r.randint(20, 400), "text": text}

    def items(self):
        return [item for items in self.stock.values() for item in items]

    def sale(self):
        for item in self.items():
            if self.random.random() < 0.6:
                item["was"], item["price"] = item["price"], item["price"] * 7 // 10

    def change(self):
        """Brings on the fault, or the ordinary change."""
        r, kind, items = self.random, self.kind, self.stock[self.section]
        self.active = kind
        if kind == "sale begins":
            self.sale()
        for item in self.items():
            if kind == "sale ends":
                item["price"] = item.pop("was", item["price"])
            elif kind == "prices move":
                item["price"] += r.randint(-5, 15)
        if kind in ("halves", "turnover"):
            items[:] = [item for item in items if r.random() < (0.5 if kind == "halves" else 0.75)]
        if kind in ("grows", "turnover"):
            items[:0] = [self.item() for _ in range(len(items) // 3)]
        if kind == "new banner":
            self.banner = '<aside class="promo"><h3>Winter hours</h3><p>Free delivery over £50</p></aside>'
        if kind == "empty section":
            items.clear()
        if "products" in kind:
            share = 0.06 if kind == "dead products" else r.choice([0.05, 0.15, 0.4, 0.7])
            self.hit = {item["id"] for item in r.sample(items, max(1, int(len(items) * share)))}

    def truth(self):
        gone = () if self.active == "products blocked" else self.hit
        return Counter(
            (
                i["id"],
                i["name"],
                i["price"],
                i["text"] if self.products else None,
                name if self.shape == "steps" else None,
            )
            for name, items in self.stock.items()
            for i in items
            if i["id"] not in gone
        )

    def recipe(self, url):
        fault, api = self.fault, self.api
        walk = {"follow": []}
        if self.paging in COUNTED:
            walk["paginate"] = {"param": "pg" if fault == "wrong page parameter" else self.param}
        elif self.paging == "cursor":
            path = "meta.next" if fault == "wrong cursor path" else "next_cursor"
            walk["paginate"] = {"param": "after", "cursor": path}
        else:
            walk["follow"] = [{"json": "next"} if api else "a.next" if self.paging == "next" else ".pager a"]
        if self.paging == "post":
            walk["post"] = {"json" if api else "form": {"sort": "new", walk["paginate"]["param"]: 1}}
        if api:
            goods = {"json": "items", "fields": {"id": "id", "name": "name", "price": "price"}}
        else:
            each = ".row" if fault == "each is too wide" else ".card"
            fields = {"id": ".sku", "name": "h2", "price": ".price"}
            goods = {"each": each, "fields": fields}
        text = {"css": ".text", "required": False}
        if self.shape == "detail":
            goods["detail"] = {"link": "url" if api else "h2 a", "fields": {"name": "h1", "text": text}}
            del goods["fields"]["name"]
        elif self.products:
            goods = {
                "fields": {"id": ".product .sku", "name": "h1", "price": ".product .price", "text": text}
            }
            goods |= {"pages": "/item/"} if self.pages else {"each": "main:has(.product)"}
            walk["follow"].append(".card h2 a")
        goods["fields"]["price"] = {
            "json" if api else "css": goods["fields"]["price"],
            "type": "number" if api else "money",
        }
        goods |= {"key": "id"} if self.key else {}
        goods |= {"total": "total" if api else ".count b"} if self.total else {}
        crawl, records = {"start": f"{url}/list/{self.section}"}, {"goods": goods}
        if self.shape == "steps":
            crawl = {"start": url + "/", "follow": []}
            goods["from"] = {"set": "sections", "link": "a"} | {k: v for k, v in walk.items() if v}
            goods["fields"]["section"] = {"value": "{sections.name}"}
            records = {"sections": {"each": ".section", "output": False, "fields": {"name": "a"}}} | records
        elif self.shape != "every link":
            crawl |= walk
        if self.pages and self.shape in ("cards", "detail") and self.ending != "empty":
            goods["pages"] = "/list/"
        if fault == "next link is outside allow":
            crawl["allow"] = ["/list/"]
        return {"locale": "en-GB", "crawl": crawl, "records": records}

    def page(self, title, body):
        head = f"<!doctype html><html lang=en><head><title>{title}</title>"
        if not self.rich:
            return f"{head}</head><body>{self.banner}<main><h1>{title}</h1>{body}</main></body></html>"
        menu = "".join(f'<li><a href="/info/{w}">{w.title()}</a></li>' for w in ("about", "delivery", "help"))
        return (
            f'{head}<link rel="stylesheet" href="/site.css"></head><body><header class="top">'
            f'<a class="logo" href="/">Fernhill</a><nav><ul class="menu">{menu}</ul></nav>'
            '<form action="/search"><input name="q"></form><span class="basket">0 items</span></header>'
            f'{self.banner}<main class="wrap"><h1>{title}</h1>{body}</main><footer class="foot">'
            "<p>© 2026 Fernhill. 12 shops, over 5,000 reviews.</p></footer></body></html>"
        )

    def block(self):
        title, text = self.notice
        return f"<html><head><title>{title}</title></head><body><h1>{title}</h1><p>{text}</p></body></html>"

    def answer(self, hit):
        parts = urlsplit(hit.path)
        _, kind, name = [*parts.path.split("/"), ""][:3]
        if kind in ("list", "more") and name in self.stock:
            sent = json.loads(hit.body) if hit.body[:1] == b"{" else dict(parse_qsl(hit.body.decode()))
            return self.listing(name, dict(parse_qsl(parts.query)) | sent, hit)
        if kind == "item":
            return self.product(name)
        if kind == "consent":
            return "<html><h1>Your privacy</h1><form method=post><button>Agree</button></form></html>"
        if kind == "login":
            return self.page(
                "Sign in", "<form method=post><input name=user><input type=password name=pw></form>"
            )
        if kind == "info":
            return self.page(name.title(), f"<p>All that you need to know: {name}.</p>")
        links = "".join(f'<li class="section"><a href="/list/{n}">{n}</a></li>' for n in self.stock)
        return None if kind else self.page("Welcome to our shop", f"<ul>{links}</ul>")

    def product(self, id):
        item = next((item for item in self.items() if item["id"] == id), None)
        if item is None or id in self.hit:
            return {
                "products blocked": self.block(),
                "products redirect to the home page": redirect("/"),
                "products are soft 404s": self.page("Not found", "<p>We no longer sell this.</p>"),
            }.get(self.active, Answer(self.page("Not found", ""), 404))
        sizes = "<table><tr><th>Size</th><td>M</td></tr></table>" * (int(id) % 3 == 0)
        return self.page(
            item["name"],
            f'<div class="product">{self.facts(item)}<p class="text">{item["text"]}</p>{sizes}</div>',
        )

    def facts(self, item):
        was = f'<s class="was">£{item["was"]}.00</s><i class="badge">Sale</i>' if "was" in item else ""
        return f'<span class="sku">{item["id"]}</span> {was} <span class="price">£{item["price"]}.00</span>'

    def listing(self, name, query, hit):
        items, size = self.stock[name], self.size
        fault = self.active if name == self.section else None
        value = str(query.get(self.param) or "").removeprefix("c")
        start = max(int(value or 1) - 1, 0) * size if self.param == "page" else int(value or 0)
        number = start // size + 1
        here, past = number == self.at, number >= self.at
        first = here and not self.struck
        self.struck |= here and fault is not None
        instead = {
            "listing blocked": here and self.block(),
            "listing blocked from here on": past and self.block(),
            "listing redirects to consent": past and redirect("/consent"),
            "listing is an error in the template": here
            and self.page(self.notice[0], f"<p>{self.notice[1]}</p>"),
            "listing is an error in JSON": here
            and Answer(json.dumps(self.error), content_type="application/json"),
            "listing is blank": here and Answer(""),
            "listing is a 404 midway": here and Answer(self.page("Not found", ""), 404),
            "POST is answered by 303": past and hit.method == "POST" and redirect(f"/list/{name}", 303),
            "session lapses": past and redirect("/login"),
            "a passing 503": first and Answer(self.block(), 503),
        }.get(fault)
        if instead:
            return instead
        if first and fault == "an item leaves while paging":
            self.optional.add(items.pop(0)["id"])
        if first and fault == "an item is bumped while paging":
            items.insert(0, items.pop())
        if past and fault == "listing falls back to page one":
            start = 0
        end = (self.at - 1) * size if fault == "listing is capped" else len(items)
        if start >= end > 0:
            if self.ending in ("404", "redirect"):
                return redirect(f"/list/{name}") if self.ending == "redirect" else Answer("Not found", 404)
            if self.ending == "last again":
                start = (end - 1) // size * size
        shown = items[start : min(start + size, end)]
        more = start + size < end or (self.ending == "empty" and self.paging not in COUNTED and bool(shown))
        if here and fault == "listing is empty but leads on":
            shown = []
        if shown and fault in ("pinned card", "pinned cards stretch the offset"):
            shown = [item for item in items[:2] if item not in shown] + shown
        onward = start // size + 2 if self.param == "page" else start + size
        link = f"/list/{name}?{self.param}={onward}"
        if number + 1 >= self.at and str(fault).startswith("next link"):
            link = link.replace("/list/", "/more/")
            link = {
                "next link is a script": f"javascript:load({onward})",
                "next link is on another host": self.mirror + link,
            }.get(fault, link)
        body = (self.as_json if self.api else self.as_html)(name, shown, start, more and link, end)
        if here and fault == "listing is cut short":
            body = body[: len(body) // 2]
        return Answer(body, content_type="application/json") if self.api else body

    def as_json(self, name, shown, start, link, end):
        reply = {"items": [item | {"url": f"/item/{item['id']}"} for item in shown]}
        if self.stated:
            reply["total"] = len(self.stock[name])
        if self.paging == "cursor":
            reply["next_cursor"] = f"c{start + self.size}" if link else None
        elif self.paging == "next":
            reply["next"] = link or None
        return json.dumps(reply)

    def as_html(self, name, shown, start, link, end):
        cards = [
            f'<div class="card"><h2><a href="/item/{i["id"]}">{i["name"]}</a></h2>{self.facts(i)}</div>'
            for i in shown
        ]
        rows = "".join(f'<div class="row">{"".join(cards[n : n + 3])}</div>' for n in range(0, len(cards), 3))
        total, number, pager = len(self.stock[name]), start // self.size + 1, ""
        count = self.count.format(n=total, a=min(start + 1, total), b=min(start + self.size, total))
        if self.paging == "pager":
            for n in range(max(1, number - 2), min(number + 2, -(-end // self.size)) + 1):
                href = f"/list/{name}" + f"?page={n}" * (n > 1)
                pager += f"<span>{n}</span> " if n == number else f'<a href="{href}">{n}</a> '
        elif link:
            pager = f'<a class="next" href="{link}">Next</a>'
        body = f'<p class="count">{count}</p>' * self.stated
        body += f'<div class="grid">{rows or "<p>Nothing here.</p>"}</div><nav class="pager">{pager}</nav>'
        return self.page(name.title(), body)


def trial(seed, show=False):
    """Gives the shop's kind, and how it was missed, if it was."""
    shop = Shop(seed)
    with Site() as site, Site() as mirror, tempfile.TemporaryDirectory() as folder:
        site.fallback = mirror.fallback = shop.answer
        shop.mirror = mirror.url
        if shop.fault == "next link is forbidden by robots":
            site.pages["/robots.txt"] = Answer("User-agent: *\nDisallow: /more/\n", content_type="text/plain")
        recipe, miss = shop.recipe(site.url), None
        if show:
            print(
                json.dumps(recipe, indent=1),
                f"\n{shop.kind}; page {shop.at} of {shop.section}; ends: {shop.ending}",
            )
        for last in [False] * shop.twice + [True]:
            if last:
                shop.change()
            site.hits.clear()
            try:
                plan = siftwell.Recipe.from_dict(recipe)
                result = siftwell.run(plan, Path(folder) / "state", delay=0, retries=shop.retries)
                records = result.records("goods")
            except Exception as error:
                return shop.kind, f"raised {error!r}"
            rows = Counter(
                tuple(r.get(name) for name in ("id", "name", "price", "text", "section"))
                for r in records
                if r["id"] not in shop.optional
            )
            lost, wrong = (shop.truth() - rows).total(), (rows - shop.truth()).total()
            if result.ok and (lost or wrong):
                miss = f"ok with {lost} rows lost and {wrong} wrong"
            elif not result.ok and not shop.fault:
                miss = f"not ok with {lost} rows lost and {wrong} wrong: {result.problems[0]}"
            if show:
                print(
                    f"\nRun: ok={result.ok}, {rows.total()} rows, {lost} lost, {wrong} wrong",
                    *result.problems,
                    sep="\n",
                )
                print(*(f"  {hit.method} {hit.path} {hit.body.decode()}" for hit in site.hits), sep="\n")
    return shop.kind, miss


def main(count=500, first=0):
    seeds = range(first, first + 2 * count)
    with ThreadPoolExecutor(4) as pool:
        results = dict(zip(seeds, pool.map(trial, seeds), strict=True))
    for parity, title in enumerate(["faulty", "healthy"]):
        group = {seed: result for seed, result in results.items() if seed % 2 == parity}
        misses = Counter(kind for kind, miss in group.values() if miss)
        print(f"\n{misses.total()} of {len(group)} {title} sites missed")
        for kind, sites in sorted(Counter(kind for kind, _ in group.values()).items()):
            print(f"  {misses[kind]:3} of {sites:3}  {kind}")
        for seed, (kind, miss) in group.items():
            if miss:
                print(f"  seed {seed}, {kind}: {miss}")


if __name__ == "__main__":
    warnings.simplefilter("ignore", RuntimeWarning)
    if sys.argv[1:2] == ["--show"]:
        print("\nMiss:", trial(int(sys.argv[2]), show=True)[1])
    else:
        main(*map(int, sys.argv[1:3]))
