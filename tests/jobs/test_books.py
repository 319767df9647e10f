"""The three examples for books.toscrape.com, on a copy of its layout and on its real pages."""

import csv
import json
import subprocess
import sys
from pathlib import Path

from loopback import Site

EXAMPLES = Path(__file__).parents[2] / "examples"
FIELDS = ["title", "upc", "price", "price_currency", "stock", "stars", "category"]
BOOK = """<ul class="breadcrumb"><li>Home<li>Books<li>Poetry</ul><article class="product_page">
<div class="product_main"><h1>Verses {n}</h1><p class="price_color">£1{n}.50</p>
<p class="availability">In stock ({n} available)</p><p class="star-rating Four"></p></div>
<table><tr><th>UPC<td>u{n}<tr><th>Availability<td>In stock ({n} available)</table></article>"""


def read_csv(path):
    with path.open(newline="", encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def values(records):
    return sorted([str(record[name]) for name in FIELDS] for record in records)


def test_both_python_styles_give_the_recipes_records(site, tmp_path, cli):
    card = '<article class="product_pod"><h3><a href="/verses_{0}/index.html">…</a></h3></article>'.format
    site.pages = {"/": card(1) + card(2) + '<li class="next"><a href="2.html">next</a>', "/2.html": card(3)}
    site.pages |= {f"/verses_{n}/index.html": BOOK.format(n=n) for n in (1, 2, 3)}
    cli("run", EXAMPLES / "books.toml", "--start", site.url, "--delay", 0, "--state", "s", "-o", "recipe.csv")
    by_recipe = values(read_csv(tmp_path / "recipe.csv"))
    assert by_recipe[2] == ["Verses 3", "u3", "13.50", "GBP", "3", "4", "Poetry"]

    def example(name):
        assert len((EXAMPLES / name).read_text().splitlines()) < 20
        command = [sys.executable, EXAMPLES / name, site.url, "0"]
        return subprocess.run(command, cwd=tmp_path, stdout=subprocess.PIPE, check=True).stdout

    assert values(map(json.loads, example("books_iterator.py").splitlines())) == by_recipe
    example("books_scraper.py")
    assert values(read_csv(tmp_path / "books.csv")) == by_recipe


def test_the_real_pages_agree_with_their_truth(real_data, tmp_path, cli):
    books, recipe = real_data("books"), EXAMPLES / "books.toml"
    with Site(folder=books / "site") as site:
        options = ["--start", site.url, "--delay", 0, "--state", "s", "--summary", "summary.json"]
        assert cli("run", recipe, *options, "-o", "books.csv").returncode == 0
    summary = json.loads((tmp_path / "summary.json").read_text())
    # Four more dead links name the real host outright, which is out of scope here.
    assert (summary["urls"]["fetched"], summary["urls"]["gone"]) == (1044, 5)
    assert summary["records"] == {
        "books": {"selected": 995, "accepted": 995, "rejected": 0, "reasons": {}, "stated": 1000}
    }
    truth = {row["upc"]: row for row in read_csv(books / "truth.csv")}
    for row in read_csv(tmp_path / "books.csv"):
        right = truth[row["upc"]]
        assert row["title"].removeprefix("'") == " ".join(right["title"].split()).removeprefix("'")
        assert float(row["price"]) == float(right["price"])
        assert (row["stock"], row["stars"], row["category"].lower()) == (
            right["stock"],
            right["stars"],
            right["category"],
        )
    assert cli("extract", recipe, "s", "-o", "again.csv").returncode == 0
    assert (tmp_path / "again.csv").read_bytes() == (tmp_path / "books.csv").read_bytes()
