import csv
import json
import sqlite3
from contextlib import closing
from decimal import Decimal
from functools import partial
from pathlib import Path

import openpyxl
import pyarrow.parquet as pq
import pytest

DOCS = Path(__file__).parents[2] / "docs" / "outputs.md"
PAGE = "".join(
    f"<div class=book><h2>{title}</h2><p class=price>{price}</p></div>"
    for title, price in [
        ("Emma", "£7.50"),
        ("Ulysses", "£1,200"),
        ("Kim", "ask"),
        *zip("ABCD", ["£1"] * 4, strict=True),
    ]
)


def delimited(path, delimiter=","):
    return list(csv.DictReader(path.read_text("utf-8").splitlines(), delimiter=delimiter))


def workbook(path):
    header, *rows = openpyxl.load_workbook(path)["books"].values
    return [dict(zip(header, row, strict=True)) for row in rows]


def database(path):
    with closing(sqlite3.connect(path)) as connection:
        connection.row_factory = sqlite3.Row
        return [dict(row) for row in connection.execute("SELECT * FROM books")]


READERS = {
    "csv": delimited,
    "tsv": partial(delimited, delimiter="\t"),
    "json": lambda path: json.loads(path.read_bytes()),
    "jsonl": lambda path: [json.loads(line) for line in path.read_bytes().splitlines()],
    "xlsx": workbook,
    "parquet": lambda path: pq.read_table(path).to_pylist(),
    "sqlite": database,
}


@pytest.mark.parametrize("ending", READERS)
def test_the_recipe_in_the_docs_reaches_every_format(cli, site, ending):
    Path("books.toml").write_text(DOCS.read_text("utf-8").split("```toml")[1].split("```")[0])
    site.pages["/"] = PAGE
    done = cli("run", "books.toml", "--start", f"{site.url}/", "--delay", 0, "-o", f"books.{ending}")
    assert done.returncode == 0, done.stderr
    records = READERS[ending](Path(f"books.{ending}"))
    marks = ["_removed_at"] if ending == "sqlite" else []
    assert list(records[0]) == ["title", "price", "price_currency", "_source", "_item", *marks]
    prices = {record["title"]: Decimal(str(record["price"])) for record in records}
    assert prices == {"Emma": Decimal("7.5"), "Ulysses": 1200, **dict.fromkeys("ABCD", 1)}
    assert [(row["item"], row["raw"]) for row in delimited(Path("books.rejected.csv"))] == [("3", "ask")]
