"""Small sites and recipes that the tests of crawling share."""

import subprocess
import sys
import time
import warnings

import siftwell

SHOP_RECIPE = """
[crawl]
follow = ["a.next", "a.product"]
delay = 0
concurrency = 4

[records.products]
pages = '/product/'
each = "article"
key = "sku"

[records.products.fields]
sku = { attr = "data-sku" }
price = { css = ".price", type = "money" }
"""


def page(name, *links):
    """A page with one item, named so, and some links."""
    return f"<h1>{name}</h1>" + "".join(f'<a href="{link}">link</a>' for link in links)


def shop(products, per_page=10):
    pages = {}
    for first in range(0, products, per_page):
        numbers = range(first, min(first + per_page, products))
        cards = "".join(
            f'<li><b>S{n}</b><a class="product" href="/product/{n}">see</a></li>' for n in numbers
        )
        more = f'<a class="next" href="/list/{first // per_page + 2}">next</a>' * (numbers.stop < products)
        pages[f"/list/{first // per_page + 1}" if first else "/"] = f"<ul>{cards}</ul>{more}"
    for n in range(products):
        pages[f"/product/{n}"] = f'<article data-sku="S{n}"><p class="price">£{n}.50</p></article>'
    return pages


def crawl(start, records=None, *, state=None, run=None, **settings):
    """Run a recipe in this process. By default it reads each page's h1."""
    records = records or {"pages": {"each": "h1", "fields": {"name": {}}}}
    recipe = {"crawl": {"start": start, "delay": 0, **settings}, "records": records}
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "siftwell: do not trust")
        return siftwell.run(siftwell.Recipe.from_dict(recipe), state, **(run or {}))


def names(result):
    return [record["name"] for record in result.records()]


def urls(result):
    """The outcomes that occurred, having checked that they add up."""
    counts = dict(result.summary["urls"])
    assert counts.pop("reused", 0) <= counts["fetched"]
    assert counts.pop("found") == sum(counts.values())
    return {outcome: count for outcome, count in counts.items() if count}


def causes(result):
    return " | ".join(cause["why"] for cause in result.summary["causes"])


def start_command(folder, *args, **options):
    command = [sys.executable, "-m", "siftwell", *map(str, args)]
    return subprocess.Popen(command, cwd=folder, stderr=subprocess.PIPE, text=True, **options)


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.002)
