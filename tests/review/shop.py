"""A generated shop whose stock and design a test changes between runs."""

import copy
import hashlib
import warnings
from dataclasses import dataclass
from decimal import Decimal
from random import Random

from loopback import Answer

import siftwell
from siftwell.cli.main import parser_for

CATEGORIES = ("tea", "coffee", "cocoa", "spice", "honey", "nuts")
PAGE_SIZE = 8
WORDS = "Amber Black Cedar Dune Ember Fern Grove Hazel Iris Juniper Kelp Larch Moss Nettle Oak Pine".split()  # noqa: SIM905

RECIPE = {
    "locale": "en-GB",
    "crawl": {"follow": ["a.category", "a.next"], "delay": 0, "retries": 0, "robots": False},
    "records": {
        "goods": {
            "each": "article.card",
            "key": "sku",
            "fields": {
                "sku": {"attr": "data-sku", "type": "id"},
                "name": ".name",
                "price": {"css": ".price", "type": "money"},
                "origin": {"css": ".origin", "required": False},
            },
        }
    },
}


def recipe(*, crawl=None, fields=None, **keys):
    edited = copy.deepcopy(RECIPE)
    edited["crawl"].update(crawl or {})
    goods = edited["records"]["goods"]
    goods.update(keys)
    goods["fields"] = {name: how for name, how in (goods["fields"] | (fields or {})).items() if how}
    edited["records"]["goods"] = {key: value for key, value in goods.items() if value}
    return edited


DETAILED = recipe(detail={"link": "a.more", "fields": {"grams": {"css": ".grams", "type": "integer"}}})


@dataclass
class Good:
    sku: str
    category: str
    name: str
    price: Decimal | str
    origin: str | None


class Shop:
    """`design` is a function of a page's path and HTML, which gives what is served instead."""

    def __init__(self, site, per_category=20, categories=CATEGORIES):
        self.site = site
        self.categories = categories
        self.random = Random(1)
        self.goods = {}
        self.design = lambda path, html: html
        self._made = 0
        for category in categories * per_category:
            self.add(category)
        site.fallback = self.answer

    def add(self, category=None):
        self._made += 1
        sku = f"G{self._made:04}"
        name = " ".join(self.random.sample(WORDS, 3))
        origin = self.random.choice(["Kenya", "Peru", "Assam", "Java", None])
        price = Decimal(self.random.randrange(2000, 9000)).scaleb(-2)
        self.goods[sku] = Good(sku, category or self.random.choice(self.categories), name, price, origin)
        return sku

    def sell(self, count):
        return [self.goods.pop(sku).sku for sku in self.random.sample(sorted(self.goods), count)]

    def replace(self, old, new, on=""):
        self.design = lambda path, html: html.replace(old, new) if on in path else html

    def answer(self, hit):
        html = self._page(hit.path)
        served = html and self.design(hit.path, html)
        if not isinstance(served, str):
            return served
        etag = f'"{hashlib.sha256(served.encode()).hexdigest()[:12]}"'
        if hit.headers["If-None-Match"] == etag:
            return Answer(status=304, headers={"ETag": etag})
        return Answer(served, headers={"ETag": etag})

    def _page(self, path):
        if path == "/":
            return "".join(f'<a class="category" href="/{name}/1">{name}</a>\n' for name in self.categories)
        category, _, number = path[1:].partition("/")
        if category == "item":
            return f'<p class="grams">{int(number[1:]) + 100}</p>' if number in self.goods else None
        goods = [good for good in self.goods.values() if good.category == category]
        if category not in self.categories:
            return None
        end = int(number) * PAGE_SIZE
        pager = f'<a class="next" href="/{category}/{int(number) + 1}">Next</a>' if len(goods) > end else ""
        return f"<h1>{category}</h1>\n{''.join(map(_card, goods[end - PAGE_SIZE : end]))}{pager}"

    def run(self, state, plan=RECIPE, **options):
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "siftwell: do not trust")
            return siftwell.run(plan, state, **{"start": self.site.url + "/", "workers": 0, **options})


def _card(good):
    origin = f'<i class="origin">{good.origin}</i>' if good.origin else ""
    price, monthly = (good.price, "") if isinstance(good.price, str) else (f"£{good.price}", good.price / 12)
    return (
        f'<article class="card" data-sku="{good.sku}">\n  <h2 class="name">{good.name}</h2>{origin}\n'
        f'  <b class="price">{price}</b> <u class="monthly">£{monthly or 1:.2f}</u>'
        f' <s class="post">£3.99</s>\n  <a class="more" href="/item/{good.sku}">More</a>\n</article>\n'
    )


def command(name, *words):
    """Run a command in this process, which is many times quicker than starting one."""
    arguments = parser_for(name).parse_intermixed_args([str(word) for word in words])
    return arguments.main(arguments)
