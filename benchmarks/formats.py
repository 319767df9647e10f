"""CPU time and memory for each format at two sizes, with typed values, beside the usual tool for it.

uv run --with feedparser python benchmarks/formats.py [--only NAME]

Each figure is the best of three runs in a process of its own, after a first run on a tiny input. Memory is
how far that process's peak grew. Every run must give all the rows.
"""

import argparse
import io
import json
import resource
import subprocess
import sys
import tempfile
import time
from datetime import date, datetime, timedelta
from importlib.util import find_spec
from pathlib import Path

import siftwell

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

HEADER = ("Name", "Town", "Stock", "Price", "Day")
TYPES = {"Name": "text", "Town": "text", "Stock": "integer", "Price": "number", "Day": "date"}
TABLE = {"table": True, "fields": {name: {"column": name, "type": kind} for name, kind in TYPES.items()}}
BY_KEY = {name: {"json": name, "type": kind} for name, kind in TYPES.items()}
FEED = {
    "each": "item",
    "fields": {
        "title": "title",
        "link": {"css": "link", "type": "url"},
        "about": "description",
        "author": "creator",
        "at": {"css": "pubDate", "type": "datetime"},
    },
}


def goods(count):
    for n in range(count):
        yield (
            f"Glazed jug {n}",
            f"Town {n % 97}",
            n % 500,
            (n * 37 % 90_000) / 100,
            date(2020, 1, 1) + timedelta(n % 2000),
        )


def as_feed(count):
    items = (
        f"<item><title>{name}</title><link>https://shop.test/{n}</link><guid>{n}</guid>"
        f"<description><![CDATA[A jug from {town}, thrown & glazed by hand.]]></description>"
        f"<dc:creator>{town}</dc:creator>"
        f"<pubDate>{datetime(2020, 1, 1) + timedelta(minutes=97 * n):%a, %d %b %Y %H:%M:%S} +0000</pubDate>"
        "</item>\n"
        for n, (name, town, *_) in enumerate(goods(count))
    )
    return f'<rss version="2.0" xmlns:dc="http://purl.org/dc/elements/1.1/"><channel>{"".join(items)}</channel></rss>'.encode()


def as_csv(count):
    return "".join(",".join(map(str, row)) + "\n" for row in [HEADER, *goods(count)]).encode()


def as_html(count):
    rows = "".join(
        "<tr>" + "".join(f"<td>{cell}</td>" for cell in row) + "</tr>\n" for row in [HEADER, *goods(count)]
    )
    return f"<html><table>{rows}</table>".encode()


def as_workbook(count):
    import xlsxwriter

    with xlsxwriter.Workbook(stream := io.BytesIO(), {"default_date_format": "yyyy-mm-dd"}) as book:
        sheet = book.add_worksheet()
        for number, row in enumerate([HEADER, *goods(count)]):
            sheet.write_row(number, 0, row)
    return stream.getvalue()


def as_pdf(count):
    import drawn

    rows = [tuple(map(str, row)) for row in goods(count)]
    xs = (40, 180, 280, 360, 440, 540)
    return drawn.pdf(*(drawn.ruled([HEADER, *rows[at : at + 40]], xs, 40, 18) for at in range(0, count, 40)))


def as_script(count):
    items = ",\n".join(
        f"{{Name: '{a}', Town: '{b}', Stock: {c}, Price: {d}, Day: '{e}'}}" for a, b, c, d, e in goods(count)
    )
    return f"<html><script>var goods = [{items}];</script>".encode()


def as_microdata(count):
    cards = (
        "".join(f"<b itemprop={name}>{cell}</b>" for name, cell in zip(HEADER, row, strict=True))
        for row in goods(count)
    )
    return (
        "<html>" + "".join(f"<p itemscope itemtype=https://schema.org/Product>{card}</p>\n" for card in cards)
    ).encode()


def by_siftwell(record_set):
    recipe = siftwell.Recipe.from_dict({"locale": "en", "records": {"r": record_set}})
    return lambda body: siftwell.extract(recipe, body)[0]


def by_feedparser(body):
    import feedparser

    return feedparser.parse(body).entries


def by_read_excel(body):
    import pandas

    return pandas.read_excel(io.BytesIO(body), engine="openpyxl")  # its default


def by_pdfplumber(body):
    import pdfplumber

    with pdfplumber.open(io.BytesIO(body)) as pdf:
        return [row for page in pdf.pages for row in page.extract_table()[1:]]


# By name: how the input is made, its two sizes in rows, and who reads it.
CASES = {
    "feed": (as_feed, (100, 10_000), {"siftwell": by_siftwell(FEED), "feedparser": by_feedparser}),
    "workbook": (as_workbook, (1000, 100_000), {"siftwell": by_siftwell(TABLE), "pandas": by_read_excel}),
    "CSV": (as_csv, (1000, 200_000), {"siftwell": by_siftwell(TABLE)}),
    "HTML table": (as_html, (1000, 200_000), {"siftwell": by_siftwell(TABLE)}),
    "PDF": (as_pdf, (80, 4000), {"siftwell": by_siftwell(TABLE), "pdfplumber": by_pdfplumber}),
    "script": (as_script, (1000, 50_000), {"siftwell": by_siftwell({"variable": "goods", "fields": BY_KEY})}),
    "microdata": (
        as_microdata,
        (1000, 50_000),
        {"siftwell": by_siftwell({"schema": "Product", "fields": BY_KEY})},
    ),
}


def run(name, tool, path, count):
    make, _, readers = CASES[name]
    readers[tool](make(10))
    peaks, body, seconds = [resource.getrusage(resource.RUSAGE_SELF).ru_maxrss], Path(path).read_bytes(), []
    for _ in range(3):
        began = time.process_time()
        assert len(readers[tool](body)) == int(count)
        seconds.append(time.process_time() - began)
        peaks.append(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
    print(json.dumps([min(seconds), (peaks[1] - peaks[0]) / 1024]))


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--only", choices=CASES)
    parser.add_argument("--run", nargs=4, help=argparse.SUPPRESS)
    parser.add_argument("--make", nargs=3, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.run:
        return run(*options.run)
    if options.make:  # apart, since a child starts with its parent's peak of memory
        name, path, count = options.make
        return Path(path).write_bytes(CASES[name][0](int(count)))
    print("| input | rows | MB | read by | CPU ms | µs a row | MB of memory |\n|---|---|---|---|---|---|---|")
    for name, (_, counts, readers) in CASES.items():
        for count in counts if options.only in (None, name) else ():
            with tempfile.NamedTemporaryFile() as file:
                subprocess.run([sys.executable, __file__, "--make", name, file.name, str(count)], check=True)
                size = Path(file.name).stat().st_size / 1e6
                for tool in filter(find_spec, readers):
                    command = [sys.executable, __file__, "--run", name, tool, file.name, str(count)]
                    seconds, memory = json.loads(subprocess.check_output(command))
                    figures = f"{seconds * 1e3:,.1f} | {seconds * 1e6 / count:,.1f} | {memory:,.0f}"
                    print(f"| {name} | {count:,} | {size:.2f} | {tool} | {figures} |", flush=True)
    return None


if __name__ == "__main__":
    main()
