"""Time one tool's reading of the files in a folder, and print its rows' digest and its seconds as JSON.

python reading.py TOOL FOLDER
"""

import hashlib
import io
import json
import sys
import time
from pathlib import Path

CARD_FIELDS = {
    "title": "h3",
    "price": {"css": ".price", "type": "money"},
    "stock": {"css": ".stock", "type": "integer"},
}
TABLE_FIELDS = {
    "flat": {"column": "Flat"},
    "floor": {"column": "Floor", "type": "integer"},
    "area": {"column": "Area", "type": "number"},
    "price": {"column": "Price", "type": "integer"},
}


def by_siftwell(record_set):
    import siftwell

    recipe = siftwell.Recipe.from_dict({"locale": "en-GB", "records": {"rows": record_set}})
    return lambda html: siftwell.extract(recipe, html)[0]


def cards_by_parsel():
    from parsel import Selector
    from price_parser import Price

    return lambda html: [
        {
            "title": card.css("h3 ::text").get(),
            "price": Price.fromstring(card.css(".price::text").get()).amount,
            "stock": int(card.css(".stock::text").get()),
        }
        for card in Selector(html).css(".card")
    ]


def table_by_pandas():
    import pandas

    return lambda html: pandas.read_html(io.StringIO(html))[0]


TOOLS = {
    "siftwell cards": lambda: by_siftwell({"each": ".card", "fields": CARD_FIELDS}),
    "parsel": cards_by_parsel,
    "siftwell table": lambda: by_siftwell({"table": "table", "fields": TABLE_FIELDS}),
    "pandas": table_by_pandas,
}

read = TOOLS[sys.argv[1]]()
warm_up, *pages = [file.read_text("utf-8") for file in sorted(Path(sys.argv[2]).iterdir())]
read(warm_up)
digest, seconds = hashlib.sha256(), 0.0
for page in pages:  # each once, so that nothing is gained by remembering
    began = time.perf_counter()
    rows = read(page)
    seconds += time.perf_counter() - began
    for row in rows if isinstance(rows, list) else rows.to_dict("records"):
        cells = [cell for name, cell in row.items() if name != "price_currency"]
        digest.update(repr([cell if isinstance(cell, str) else float(cell) for cell in cells]).encode())
print(json.dumps({"rows": digest.hexdigest(), "seconds": seconds / len(pages)}))
