"""Memory for a grid of start requests: uv run python benchmarks/grid.py [REQUESTS] [--whole]

All requests are stored before the first is sent, so by default the crawl is paused early and resumed once.
--whole then runs it to its end, and checks the rows and their order.
"""

import csv
import json
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from measuring import SIFTWELL, measure
from scale import endless_site
from shop import free_port

LIMIT_MB, COLUMNS, PAUSE_AFTER = 300, 1000, 2000
RECIPE = """
[vars]
row = {{ from = 1, to = {rows} }}
column = {{ from = 0, to = {last_column} }}

[crawl]
start = "{url}/product/{{row}}{{column:03d}}"
delay = 0
concurrency = 32

[records.products]
each = "article.product"
fields = {{ sku = {{ attr = "data-sku" }}, row = {{ value = "{{row}}", type = "integer" }} }}
"""


def main(requests: int, is_whole: bool) -> None:
    rows, port = requests // COLUMNS, free_port()
    pause = ["--max-pages", str(PAUSE_AFTER)]
    stages = {"storing the grid": pause, "resuming": pause} | ({"to the end": []} if is_whole else {})
    with TemporaryDirectory() as name, endless_site(port, 0) as url:
        work = Path(name)
        (work / "grid.toml").write_text(RECIPE.format(rows=rows, last_column=COLUMNS - 1, url=url))
        for stage, options in stages.items():
            words = ["run", "grid.toml", "-o", "rows.csv", "--summary", "summary.json", *options]
            cost = measure([*SIFTWELL, *words], work)
            urls = json.loads((work / "summary.json").read_text())["urls"]
            print(
                f"{stage:<18}{cost.cpu_seconds:>7.1f} s of CPU{cost.megabytes:>6.0f} MB"
                f"{urls['fetched']:>11,} fetched{urls['pending']:>11,} pending",
                flush=True,
            )
            if urls["fetched"] + urls["pending"] != rows * COLUMNS:
                raise SystemExit(f"the state file does not hold {rows * COLUMNS:,} requests: {urls}")
            if cost.megabytes > LIMIT_MB:
                raise SystemExit(f"that is over {LIMIT_MB} MB")
        if is_whole:
            with (work / "rows.csv").open(newline="", encoding="utf-8-sig") as file:
                for n, row in zip(range(COLUMNS, (rows + 1) * COLUMNS), csv.DictReader(file), strict=True):
                    if (row["sku"], row["row"]) != (f"SKU{n:07}", str(n // COLUMNS)):
                        raise SystemExit(f"page {n} has the row {row}")


if __name__ == "__main__":
    sizes = [int(word) for word in sys.argv[1:] if word != "--whole"]
    main(sizes[0] if sizes else 1_000_000, "--whole" in sys.argv)
