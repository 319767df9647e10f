"""How well tables are read from PDF: Chromium prints real HTML tables, and one recipe reads both.

python benchmarks/printed_tables.py DATA [--half 0|1] [--keep FOLDER] [--show]

DATA is the folder that holds tables.tar.xz. A table is right if the PDF gives the rows of the HTML. It is
flagged if it gives others, with a broken page or a rejection that counts. Otherwise it is wrong.
"""

import argparse
import re
import shutil
import tarfile
import tempfile
import unicodedata
from collections import Counter
from pathlib import Path

from playwright.sync_api import sync_playwright

from siftwell import Recipe
from siftwell.document import Document, visible_text
from siftwell.extraction.extractor import Extractor
from siftwell.extraction.grid import rows_of
from siftwell.extraction.results import SavedPage

BASE = "body {font: 9pt sans-serif} table {border-collapse: collapse} td, th {padding: 3pt 7pt}"
STYLES = {
    "ruled": "td, th {border: 1px solid}",
    "row rules": "td, th {border-bottom: 1px solid; text-align: left; vertical-align: top}",
    "no rules": "td, th {text-align: left; vertical-align: top}",
    "no rules, centred": "",
}


def plain_table(path, with_spans):
    """The table's text alone, so that it loads nothing.

    Only rules can show a span, so without them it is filled in.
    """
    rows = []
    for row in rows_of(Document(path.read_bytes()).select("table")[0]):
        cells = []
        for cell in filter(None, row.own if with_spans else row.cells):
            spans = [f" {name}={cell.attr(name)!r}" for name in ("colspan", "rowspan") if cell.attr(name)]
            text = re.sub(r"[^ -ɏ–]|[<&]", "", visible_text(cell))
            cells.append(f"<{cell.tag}{''.join(spans) * with_spans}>{text}")
        is_title = len(row.own) == 1 < len(row.cells)
        is_more_header = rows and all(cell.tag == "th" for cell in row.own)
        if with_spans or not (is_title or is_more_header):
            rows.append(f"<tr>{''.join(cells)}")
    return f"<table>{''.join(rows)}</table>"


def column_names(table):
    """The first two and the last of the headings."""
    headings = [cell.text.strip() for cell in Document(table).select("tr:first-child > th:not([colspan])")]
    names = [name for name in headings if name and headings.count(name) == 1]
    return list(dict.fromkeys(names[:2] + names[-1:]))


def is_clipped(pdf, table):
    """Chromium leaves out the letters that lie past the margin, so no reader could give them."""
    printed, written = (
        Counter(filter(str.isalpha, unicodedata.normalize("NFKC", text)))
        for text in (Document(pdf).text, Document(table).root.text)
    )
    return bool(written - printed)


def read(body, names, required=()):
    fields = {f"f{at}": {"column": name, "required": name in required} for at, name in enumerate(names)}
    recipe = Recipe.from_dict({"records": {"r": {"table": True, "fields": fields}}})
    (result,) = Extractor(recipe).extract(SavedPage("table", body)).sets
    rows = [
        tuple("".join(unicodedata.normalize("NFKC", cell or "").split()) for cell in row)
        for row in result.rows
    ]
    return rows, bool(result.broken or not rows or len(result.rejections) > result.totals)


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("data", type=Path)
    parser.add_argument("--half", type=int, choices=(0, 1), help="only every other table")
    parser.add_argument("--keep", type=Path, help="keep the PDF files here, and use those that are there")
    parser.add_argument("--show", action="store_true")
    options = parser.parse_args()
    scores = {style: Counter() for style in STYLES}
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        with tarfile.open(options.data / "tables.tar.xz") as archive:
            archive.extractall(scratch, filter="data")
        (folder := options.keep or Path(scratch)).mkdir(exist_ok=True)
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        paths = sorted(Path(scratch).glob("tables/tables/*.html"))
        for path in paths if options.half is None else paths[options.half :: 2]:
            for style, css in STYLES.items():
                names = column_names(table := plain_table(path, with_spans=style == "ruled"))
                if len(names) < 2 or (truth := read(table, names))[1]:
                    continue
                required = [name for at, name in enumerate(names) if all(row[at] for row in truth[0])]
                if not (file := folder / f"{path.stem} {style}.pdf").exists():
                    page.set_content(f"<!doctype html><style>{BASE} {css}</style><h3>Table</h3>{table}")
                    page.pdf(path=file, margin=dict.fromkeys(("top", "bottom", "left", "right"), "15mm"))
                if is_clipped(file.read_bytes(), table):
                    continue
                rows, is_flagged = read(file.read_bytes(), names, required)
                outcome = "right" if rows == truth[0] else "flagged" if is_flagged else "wrong"
                scores[style].update({outcome: 1, "rows": len(truth[0])})
                scores[style]["found"] += (Counter(rows) & Counter(truth[0])).total()
                if options.show and outcome != "right":
                    odd = next(((a, b) for a, b in zip(rows, truth[0], strict=False) if a != b), "")
                    print(outcome, file.name, len(rows), len(truth[0]), str(odd)[:200])
    print("| style | right | flagged | wrong | rows right |\n|---|---|---|---|---|")
    for style, score in scores.items():
        share = score["found"] / score["rows"]
        print(f"| {style} | {score['right']} | {score['flagged']} | {score['wrong']} | {share:.0%} |")


if __name__ == "__main__":
    main()
