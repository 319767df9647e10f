"""The requests of a second run, with 2% of the products changed: uv run python benchmarks/nightly.py

It checks that `refresh` gives the rows of a full run. A day passes by dating the first run back.
"""

import argparse
import sqlite3
import sys
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from measuring import SIFTWELL, measure

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from loopback import Answer, Site

PER_LISTING = 20
FIELDS = '{ name = "h1", price = { css = ".price", type = "money" } }'
RECIPES = {
    "cards": (
        "/list/0",
        'follow = ["a.next"]\n[records.products]\neach = "li"\nfields = { id = "b" }\n'
        f'detail = {{ link = "a", fields = {FIELDS} }}',
    ),
    "lastmod": ("/sitemap.xml", f'follow = []\n[records.products]\neach = "article"\nfields = {FIELDS}'),
}


def fill(site: Site, prices: list[int]) -> None:
    for first in range(0, len(prices), PER_LISTING):
        numbers = range(first, min(first + PER_LISTING, len(prices)))
        cards = "".join(f'<li><b>{n}</b> £{prices[n]} <a href="/product/{n}">see</a></li>' for n in numbers)
        more = f'<a class="next" href="/list/{numbers.stop}">Next</a>' * (numbers.stop < len(prices))
        site.pages[f"/list/{first}"] = f"<ul>{cards}</ul>{more}"
    entries = []
    for n, price in enumerate(prices):
        site.pages[f"/product/{n}"] = f'<article><h1>Item {n}</h1><p class="price">£{price}</p></article>'
        entries.append(f"<url><loc>{site.url}/product/{n}</loc><lastmod>2020-01-{price}</lastmod></url>")
    site.pages["/sitemap.xml"] = Answer(f"<urlset>{''.join(entries)}</urlset>", content_type="text/xml")


def requests_of_second_run(signal: str, products: int, days_later: int) -> tuple[int, int]:
    """With `refresh`, and without."""
    path, rest = RECIPES[signal]
    with TemporaryDirectory() as name, Site() as site:
        work, counts = Path(name), []
        for recipe, refresh in (("lean", 'refresh = "30 days"'), ("full", "")):
            (work / f"{recipe}.toml").write_text(
                f'[crawl]\nstart = "{site.url}{path}"\ndelay = 0\nconcurrency = 8\n{refresh}\n{rest}'
            )
        fill(site, [10] * products)
        measure([*SIFTWELL, "run", "lean.toml", "-o", "lean.csv"], work)
        with closing(sqlite3.connect(work / "lean.siftwell")) as db, db:
            db.execute("UPDATE runs SET started_at = started_at - ?", (days_later * 86_400,))
        fill(site, [10 if n % 50 else 11 for n in range(products)])
        for recipe in ("lean", "full"):
            site.hits.clear()
            measure([*SIFTWELL, "run", f"{recipe}.toml", "-o", f"{recipe}.csv"], work)
            counts.append(len(site.hits))
        if (work / "lean.csv").read_bytes() != (work / "full.csv").read_bytes():
            raise SystemExit(f"by {signal}, the rows differ from those of a full run")
    return counts[0], counts[1]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--products", type=int, default=5000)
    products = parser.parse_args().products
    print(f"{'signal':<10}{'full run':>10}{'at once':>10}{'a day later':>13}")
    for signal in RECIPES:
        (at_once, full), (later, _) = (requests_of_second_run(signal, products, days) for days in (0, 1))
        print(f"{signal:<10}{full:>10,}{at_once:>10,}{later:>13,}")


if __name__ == "__main__":
    main()
