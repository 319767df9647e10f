"""How many values are read right, refused or read wrong on real, labelled pages.

python benchmarks/pages.py DATA [--show]

DATA is the folder of .tar.xz archives. pandas.read_html is scored beside siftwell where pandas and lxml
are installed. --show lists every value that was not right.
"""

import argparse
import csv
import html
import io
import json
import re
import tarfile
import tempfile
import warnings
from datetime import datetime
from decimal import Decimal
from importlib.util import find_spec
from pathlib import Path

import siftwell
from siftwell.document import Document


class Score:
    def __init__(self):
        self.right = 0
        self.refused = []
        self.wrong = []

    def add(self, where, got, *accepted):
        if got in accepted:
            self.right += 1
        else:
            (self.refused if got is None else self.wrong).append(f"{where}: {got!r}, not {accepted[0]!r}")


def labels(folder, name="labels.jsonl"):
    return [json.loads(line) for line in (folder / name).read_text(encoding="utf-8").splitlines()]


def csv_rows(path):
    return list(csv.DictReader(io.StringIO(path.read_text(encoding="utf-8"))))


def folded(text):
    return " ".join(text.split())


def recipe(fields, locale=None, **record_set):
    """Each field stands alone here, so that one refusal does not hide the item's other values."""
    lenient = {name: {"required": False, "on_invalid": "null", **field} for name, field in fields.items()}
    top = {"locale": locale} if locale else {}
    return siftwell.Recipe.from_dict({**top, "records": {"items": {**record_set, "fields": lenient}}})


CARS = "table:has(> tbody > #head_line)"


def cars(folder):
    fields = {
        "link": {"column": 3, "css": "a", "attr": "href"},
        "marka": {"column": "Marka"},
        "gads": {"column": "Gads", "type": "integer"},
        "tilpums": {"column": "Tilp.", "regex": r"[\d.]+", "type": "number"},
        "nobraukums": {"column": "Nobrauk.", "type": "integer"},
        "cena": {"column": "Cena", "regex": r"[\d,]+\s*€", "type": "money", "decimal": "."},
    }
    plan, score = recipe(fields, "lv", table=CARS), Score()
    found = {
        (f"pages/{page.name}", record["link"]): record
        for page in (folder / "pages").iterdir()
        for record in siftwell.extract(plan, page.read_bytes())[0]
    }
    for label in labels(folder):
        record = found.get((label["file"], label["saite"]), {})
        for name, expected in car_values(label).items():
            score.add(f"{label['saite']} {name}", record.get(name), expected)
    return score


def car_values(label):
    numbers = {name: Decimal(label[name]) for name in ("gads", "tilpums", "nobraukums", "cena")}
    return {**numbers, "marka": folded(label["marka"]), "nobraukums": numbers["nobraukums"] * 1000}


def flats(folder):
    score = Score()
    expected = json.loads((folder / "aruodas-mobile-butai.expected.json").read_text(encoding="utf-8"))
    about = {"css": ".item-description-v3"}
    fields = {
        "price": {"css": ".item-price-main-v3 > span", "type": "money"},
        "rooms": {**about, "regex": r"(\d+) k\.", "type": "rooms"},
        "area": {**about, "regex": r"\d[\d,]* m²", "type": "area"},
        "floor": {**about, "regex": r"(\d+/\d+) aukšt"},
        "year": {**about, "regex": r"(\d{4}) m\.", "type": "integer"},
    }
    page = (folder / "aruodas-mobile-butai.html").read_bytes()
    record = siftwell.extract(recipe(fields, "lt", each="li.result-item-v3"), page)[0][
        expected["record_index"]
    ]
    for name in fields:
        value = expected["record"][name]
        score.add(f"mobile {name}", record[name], value if isinstance(value, str) else Decimal(str(value)))

    # The desktop pages have no labels, but each card states its price a square metre.
    fields = {
        "price": {"css": ".list-item-price-v2", "type": "money"},
        "area": {"css": ".list-AreaOverall-v2", "type": "area"},
        "rate": {"css": ".price-pm-v2", "regex": r"[\d ]+", "type": "integer"},
    }
    for name in ("aruodas-butai.html", "aruodas-namai.html"):
        plan = recipe(fields, "lt", each=".object-row")
        for card in siftwell.extract(plan, (folder / name).read_bytes())[0]:
            rate = card["price"] and card["area"] and round(card["price"] / card["area"])
            score.add(f"{name} rate", rate, card["rate"], card["rate"] - 1, card["rate"] + 1)

    cells = [("area", label["text"], label["expected"]) for label in labels(folder, "areas.jsonl")]
    cells += [
        ("price", row["Kaina mėn.:"], row["kaina_eur"]) for row in csv_rows(folder / "aruodas-rent.csv")
    ]
    with warnings.catch_warnings(action="ignore"):
        for name, text, value in cells:
            parsed = siftwell.parse_rows([name], [[text]])
            score.add(text, parsed[0][name] if parsed else None, float(value))
    return score


def banks(folder):
    truth, score = csv_rows(folder / "banklist.csv"), Score()
    types = {"CERT": "integer", "Closing Date": "date"}
    # The CSV file was saved on a later day than the page, so "Updated Date" differs.
    names = [name for name in truth[0] if name != "Updated Date"]
    fields = {name: {"column": name, "type": types.get(name, "text")} for name in names}
    for name in ("Bank Name", "Acquiring Institution"):  # the CSV file has only their first lines
        fields[name]["xpath"] = ".//text()[normalize-space()]"
    plan = recipe(fields, table="#table")
    found = {row["CERT"]: row for row in siftwell.extract(plan, (folder / "banklist.html").read_bytes())[0]}
    for row in truth:
        expected = {name: folded(row[name]) for name in names}
        expected["CERT"] = int(row["CERT"])
        expected["Closing Date"] = datetime.strptime(row["Closing Date"], "%d-%b-%y").date()
        for name in names:
            score.add(f"{row['CERT']} {name}", found.get(expected["CERT"], {}).get(name), expected[name])
    return score


def letters(cells):
    """The reference keeps no footnote marks, and differs in spacing and signs."""
    text = re.sub(r"\[[^\]]*\]", "", " ".join(cell or "" for cell in cells))
    return "".join(filter(str.isalpha, text)) + "".join(filter(str.isdecimal, text))


def reference_rows(label):
    """The rows of a Wikipedia table that hold data: not its header again, nor a heading that spans it."""
    header, *rows = label["rows"]
    return [row for row in rows if len(set(row)) > 1 and row != header and letters(row)]


def wikipedia(folder):
    """Each reference row must be a record with the same cells, or a rejection. Columns go by number."""
    score = Score()
    for label in labels(folder):
        page = (folder / label["file"]).read_bytes()
        fields = {f"c{number}": {"column": number} for number in range(1, 41)}
        records, rejected = siftwell.extract(recipe(fields, table="table:not(table table)"), page)
        rows = [list(record.values()) for record in records]
        score_rows(score, label, rows, len(rejected))
    return score


def score_rows(score, label, rows, rejections=0):
    found = {letters(dict.fromkeys(row)) for row in rows}
    for row in reference_rows(label):
        if letters(dict.fromkeys(map(folded, row))) in found:
            score.right += 1
        elif rejections:
            rejections -= 1
            score.refused.append(f"{label['file']}: {row}")
        else:
            score.wrong.append(f"{label['file']}: {row}")


def products(folder):
    """One recipe for every shop. Pages with no JSON-LD product are left out."""
    fields = {
        "price": {"json": "offers.price || offers[0].price || offers.lowPrice", "type": "number"},
        "sku": {"json": "sku", "type": "id"},
        "brand": {"json": "brand"},
    }
    plan = recipe(fields, script="script[type='application/ld+json']", json="[?offers]")
    score = Score()
    for label in labels(folder):
        records, _ = siftwell.extract(plan, (folder / label["file"]).read_bytes(), label["url"])
        for name in fields.keys() & label["expected"].keys() if records else ():
            expected = label["expected"][name]
            accepted = map(Decimal, expected) if name == "price" else expected
            score.add(f"{label['file']} {name}", records[0][name], *accepted)
    return score


LABELS = {
    "auto-msn": {"engine": "Standard Engine", "fuel_economy": "City (mpg)"},
    "camera-beachaudio": {"manufacturer": "Manufacturer", "price": "Price"},
    "movie-yahoo": {"genre": "Genres", "mpaa_rating": "MPAA Rating"},
    "nbaplayer-wiki": {"height": "Listed height", "weight": "Listed weight"},
    "nbaplayer-yahoo": {"height": "Height", "weight": "Weight"},
}


def detail_pages(folder):
    """Fields found by `label` alone."""
    score = Score()
    for label in labels(folder):
        if captions := LABELS.get(label["site"]):
            plan = recipe({name: {"label": caption} for name, caption in captions.items()})
            (record,), _ = siftwell.extract(plan, (folder / label["file"]).read_bytes())
            for name, got in record.items():
                accepted = [folded(html.unescape(text)) for text in label["expected"][name]]
                score.add(f"{label['file']} {name}", got, *accepted or [None])
    return score


def encodings(folder):
    """Pages whose letters all come out right, with no header to name the encoding."""
    score = Score()
    for label in labels(folder):
        body = (folder / label["file"]).read_bytes()
        page = Document(body)
        expected = body.decode(label["encoding"].replace("iso-8859-1", "cp1252"))
        is_right = list(filter(str.isalpha, page.source)) == list(filter(str.isalpha, expected))
        score.add(label["file"], label["encoding"] if is_right else page.encoding, label["encoding"])
    return score


def wikipedia_by_pandas(folder):
    import pandas

    score = Score()
    for label in labels(folder):
        text = (folder / label["file"]).read_text(encoding="utf-8")
        frame = pandas.read_html(io.StringIO(text), keep_default_na=False, thousands=None)[0]
        score_rows(score, label, [[folded(str(cell)) for cell in row] for row in frame.to_numpy()])
    return score


CHECKS = [
    ("cars-lv", "cells of 253 adverts", cars),
    ("flats-lt", "cards and cells", flats),
    ("tables", "bank list, cells", banks),
    ("tables", "120 Wikipedia tables, rows", wikipedia),
    ("products", "JSON-LD price, SKU, brand", products),
    ("detail-pages", "values beside labels", detail_pages),
    ("encodings", "pages", encodings),
]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--show", action="store_true")
    options = parser.parse_args()
    checks = list(CHECKS)
    if find_spec("pandas") and find_spec("lxml"):
        checks.insert(4, ("tables", "the same by pandas.read_html", wikipedia_by_pandas))
    print(f"{'':44}{'right':>7}{'refused':>9}{'wrong':>7}")
    with tempfile.TemporaryDirectory() as scratch:
        for name, what, check in checks:
            with tarfile.open(options.data / f"{name}.tar.xz") as archive:
                archive.extractall(scratch, filter="data")
            score = check(Path(scratch, name))
            print(f"{name:14}{what:30}{score.right:7}{len(score.refused):9}{len(score.wrong):7}")
            for kind in ("refused", "wrong") if options.show else ():
                for line in getattr(score, kind):
                    print(f"    {kind} {line[:200]}")


if __name__ == "__main__":
    main()
