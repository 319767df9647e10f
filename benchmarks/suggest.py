"""How well `siftwell suggest` does on real, labelled pages.

python benchmarks/suggest.py DATA [--only SET] [--part tuned|aside] [--show]

DATA is the folder of .tar.xz archives. The part `aside` (two detail sites, a third of the lists and listings)
was kept unseen until the rules were first written. --show lists every value that was not right.
"""

import argparse
import csv
import html
import json
import random
import re
import statistics
import tarfile
import tempfile
import time
from collections import defaultdict
from decimal import Decimal
from pathlib import Path
from urllib.parse import unquote, urljoin

import siftwell
from siftwell.extraction.results import SavedPage
from siftwell.inference.paging import PagerLinks
from siftwell.inference.samples import Sample
from siftwell.jobs.suggest import NothingFound, suggest

SITES_ASIDE = ("movie-yahoo", "university-collegeboard")
LEARNING_PAGES = 3
# Where the labelled next link says one of these, the way on is the other link.
NEWER = re.compile(r"newer|předešlé|novější|récent|recientes|neuere", re.I)


class Score:
    def __init__(self, title):
        self.title = title
        self.right = 0
        self.missing = []
        self.wrong = []

    def add(self, where, got, is_right, wanted):
        if is_right:
            self.right += 1
        else:
            (self.missing if got is None else self.wrong).append(f"{where}: {got!r}, not {wanted!r}")

    def __str__(self):
        total = self.right + len(self.missing) + len(self.wrong)
        counts = {"right": self.right, "missing": len(self.missing), "wrong": len(self.wrong)}
        shares = ", ".join(f"{count} {word} ({count / max(total, 1):.1%})" for word, count in counts.items())
        return f"{self.title}: of {total}, {shares}"


def labels(folder):
    lines = (folder / "labels.jsonl").read_text(encoding="utf-8").splitlines()
    return sorted(map(json.loads, lines), key=lambda label: label["file"])


def folded(text):
    return " ".join(html.unescape(text).split())


def agrees(got, label):
    """A typed number agrees with a label that holds that one number."""
    if isinstance(got, int | Decimal):
        numbers = re.findall(r"\d[\d,]*(?:\.\d+)?", folded(label))
        return len(numbers) == 1 and Decimal(numbers[0].replace(",", "")) == got
    return got is not None and folded(str(got)) == folded(label)


def recipe_for(pages, examples=None, url=None):
    try:
        return suggest(pages, examples, url=url).recipe
    except NothingFound:
        return None


def records_of(recipe, page, url=None):
    return siftwell.extract(recipe, page.read_bytes(), url=url)[0] if recipe else []


def detail_pages(folder, part):
    sites = defaultdict(list)
    for label in labels(folder):
        if part in (None, "aside" if label["site"] in SITES_ASIDE else "tuned"):
            sites[label["site"]].append(label)
    scores = [Score("detail pages, from the first page"), Score("detail pages, from each page in turn")]
    for pages in sites.values():
        for first in range(len(pages)):
            turned = pages[first:] + pages[:first]
            examples = {name: folded(values[0]) for name, values in turned[0]["expected"].items() if values}
            recipe = recipe_for([folder / page["file"] for page in turned[:LEARNING_PAGES]], examples)
            for page in turned[1:]:
                records = records_of(recipe, folder / page["file"])
                for name in examples:
                    got, wanted = records[0].get(name) if records else None, page["expected"].get(name)
                    is_right = any(agrees(got, one) for one in wanted or ())
                    for score in scores[bool(first) :] if wanted or got is not None else ():
                        score.add(f"{page['file']} {name} (from {first})", got, is_right, wanted)
    return scores


def listings(folder, part):
    score = Score("next links")
    for number, label in enumerate(labels(folder)):
        if not label["next"] or part not in (None, "aside" if number % 3 == 2 else "tuned"):
            continue
        sample = Sample(SavedPage(label["file"], (folder / label["file"]).read_bytes(), label["url"]))
        document = sample.document

        def targets(selector, document=document):
            return (
                {urljoin(document.base_url, href) for href in document.hrefs(selector)} if selector else set()
            )

        is_newer = any(NEWER.search(link.text) for link in document.select(label["next"]))
        wanted = targets(label["prev"] if is_newer else label["next"])
        got = targets(PagerLinks(sample).next_link())
        if wanted:
            score.add(label["file"], got or None, bool(got) and got <= wanted, wanted)
    return [score]


def letters(text):
    return "".join(filter(str.isalnum, text.casefold()))


def holds(row, name, wanted, url):
    values = [one for value in row for one in (value if isinstance(value, list) else [value])]
    if name == "price":
        return any(isinstance(one, int | Decimal) and abs(float(one) - wanted) < 0.006 for one in values)
    if name == "date":
        return any(str(one).startswith(wanted) for one in values)
    texts = [one for one in values if isinstance(one, str)]
    if name == "link":
        return unquote(urljoin(url, wanted.strip())).split("#")[0] in [
            unquote(one).split("#")[0] for one in texts
        ]
    return any(letters(wanted) in letters(one) and len(one) <= 2 * len(wanted) + 20 for one in texts)


def lists(folder, part):
    """Right if the rows number what the label says, give or take a twentieth, and hold its items."""
    right, sure, values = Score("lists"), Score("lists that raise no doubt"), Score("lists: labelled values")
    everything = [json.loads(line) for line in (folder / "labels.jsonl").read_bytes().split(b"\n") if line]
    order = list(range(len(everything)))
    random.Random(16).shuffle(order)
    seconds = []
    for number, label in enumerate(everything):
        if part not in (None, "aside" if number in order[: len(order) // 3] else "tuned"):
            continue
        url, started = label.get("url") or "https://site.example/list", time.process_time()
        found = suggest(folder / label["file"], url=url)
        seconds.append(time.process_time() - started)
        low, high = label["n_items"] if isinstance(label["n_items"], list) else [label["n_items"]] * 2
        held = [
            max(([holds(row, *pair, url) for pair in item.items()] for row in found.rows), key=sum)
            for item in label["items"]
        ]
        is_right = 0.95 * low <= len(found.rows) <= 1.05 * high and all(map(any, held))
        for score in [right] if found.doubts else [right, sure]:
            score.add(label["file"], len(found.rows), is_right, label["n_items"])
        for item, own in zip(label["items"], held, strict=True):
            for wanted, is_held in zip(item.values(), own, strict=True):
                values.add(label["file"], None, is_right and is_held, wanted)
    print(f"lists: the median page takes {statistics.median(seconds):.2f} s of CPU")
    return [right, sure, values]


def books(folder, part):
    with (folder / "truth.csv").open(encoding="utf-8", newline="") as file:
        prices = defaultdict(list)
        for row in csv.DictReader(file):
            prices[folded(row["title"])].append(next(row[name] for name in row if "price" in name.lower()))
    score = Score("books: title, price and link")
    recipe = recipe_for([folder / "site" / "index.html"])
    for page in sorted((folder / "site" / "catalogue").glob("page-*.html")):
        records = records_of(recipe, page)
        for record in records + [{}] * (20 - len(records)):
            is_right = any(agrees(record["price"], one) for one in prices[record.get("title")])
            score.add(
                page.name, record or None, is_right and record["link"].endswith("/index.html"), "a book"
            )
    return [score]


def cars(folder, part):
    score = Score("cars: title, price and link")
    recipe = recipe_for([folder / "pages" / "page1.html"])
    pages = {name: records_of(recipe, folder / name) for name in {label["file"] for label in labels(folder)}}
    for label in labels(folder):
        record = next((one for one in pages[label["file"]] if one["link"].endswith(label["saite"])), None)
        is_right = (
            record and agrees(record["price"], label["cena"]) and agrees(record["title"], label["apraksts"])
        )
        score.add(label["file"], record, is_right, label["cena"])
    return [score]


def products(folder, part):
    score = Score("products: price, with no example")
    for label in labels(folder):
        page = folder / label["file"]
        records = records_of(recipe_for([page], url=label["url"]), page, label["url"])
        got = records[0].get("price") if len(records) == 1 else f"{len(records)} records" if records else None
        if wanted := label["expected"].get("price"):
            score.add(label["file"], got, any(agrees(got, one) for one in wanted), wanted)
    return [score]


def tables(folder, part):
    score = Score("tables: read as a table, with its number of rows give or take a fifth")
    for label in labels(folder):
        recipe = recipe_for([folder / label["file"]])
        got, wanted = len(records_of(recipe, folder / label["file"])), len(label["rows"]) - 1
        is_right = recipe and recipe.records[0].table and abs(got - wanted) <= max(wanted / 5, 1)
        score.add(label["file"], got or None, is_right, wanted)
    return [score]


SETS = {
    "lists": lists,
    "detail-pages": detail_pages,
    "listings": listings,
    "books": books,
    "cars-lv": cars,
    "products": products,
    "tables": tables,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", choices=SETS, action="append")
    parser.add_argument("--part", choices=("tuned", "aside"))
    parser.add_argument("--show", action="store_true")
    arguments = parser.parse_args()
    for name in arguments.only or SETS:
        with tempfile.TemporaryDirectory() as scratch:
            with tarfile.open(arguments.data / f"{name}.tar.xz") as archive:
                archive.extractall(scratch, filter="data")
            for score in SETS[name](Path(scratch) / name, arguments.part):
                print(score)
                for line in score.wrong + score.missing if arguments.show else ():
                    print(f"  {line[:220]}")


if __name__ == "__main__":
    main()
