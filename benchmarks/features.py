"""Each feature on a small and a large input, and the coordinator's ceiling.

uv run python benchmarks/features.py
"""

import random
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from measuring import SIFTWELL, measure
from shop import RECIPE, Shop, free_port, nginx, serving

import siftwell

SIZES = (200, 20_000)
PACE = "delay = 0\nconcurrency = 32\n"
CARDS = (
    '[records.cards]\neach = ".card"\nfields = { name = "h3", price = { css = ".price", type = "money" } }\n'
)
PAGE_FIELDS = '{ sku = { css = "article", attr = "data-sku" }, title = "h1" }'
ENDINGS = ("csv", "jsonl", "parquet", "sqlite", "xlsx", "warc.gz")


def time_commands(work: Path, run: list[str]) -> dict[str, float]:
    steps = {
        "run": [*run, "-o", "rows.csv"],
        "run again, unchanged": [*run, "-o", "rows.csv"],
        "run a third time": [*run, "-o", "rows.csv"],
        "run with --log": [*run, "--state", "logged.siftwell", "--log", "log.jsonl", "-o", "rows.csv"],
        "extract from the state file": ["extract", "shop.toml", "shop.siftwell", "-o", "rows.csv"],
        **{f"export to .{ending}": ["export", "shop.siftwell", "-o", f"out.{ending}"] for ending in ENDINGS},
        "diff": ["diff", "shop.siftwell", "-o", "changes.csv"],
        "history": ["history", "shop.siftwell", "-o", "history.csv"],
        "report": ["report", "shop.siftwell"],
        "snapshot": ["snapshot", "shop.toml", "shop.siftwell", "--to", "fixtures"],
        "repair": ["repair", "shop.toml", "--before", "shop.siftwell@1", "--after", "shop.siftwell"],
    }
    return {name: measure([*SIFTWELL, *words], work).seconds for name, words in steps.items()}


def time_recipes(work: Path, url: str, shop: Shop) -> dict[str, float]:
    """Other ways to read the same shop. Each fetches about as many pages as it has products."""
    listing = f'[crawl]\nstart = "{url}/list/0.html"\nfollow = ["a.next"]\n{PACE}'
    numbers = f"vars.n = {{ from = 0, to = {shop.products - 1} }}\n"
    grid = f'{numbers}[crawl]\nstart = "{url}/product/{{n}}.html"\n{PACE}'
    detail = f'{CARDS}detail = {{ link = "h3 a", fields = {PAGE_FIELDS} }}'
    recipes = {
        "detail pages": f"{listing}{detail}",
        "with refresh": f'{listing}refresh = "30 days"\n{detail}',
        "a from step": f'{listing}{CARDS}[records.pages]\nfrom = {{ set = "cards", link = "h3 a" }}\n'
        f"fields = {PAGE_FIELDS}",
        "a grid": f"{grid}[records.pages]\nfields = {PAGE_FIELDS}",
    }
    times = {}
    for number, (name, recipe) in enumerate(recipes.items()):
        (work / f"{number}.toml").write_text(recipe)
        for label in (name, "with refresh, again") if "refresh" in name else (name,):
            times[label] = measure([*SIFTWELL, "run", f"{number}.toml", "-o", "{name}.csv"], work).seconds
    scrape = ["scrape", f"{url}/list/0.html", "--delay", "0", "-o", "scraped.csv"]
    return times | {"scrape, the listing alone": measure([*SIFTWELL, *scrape], work, (0, 3)).seconds}


def time_parse_rows(count: int) -> float:
    chance = random.Random(count)
    rows = [
        [
            f"A{n}",
            chance.choice(["pirmas", "Antras", "3", "IV a."]),
            f"{chance.randrange(25, 120)},{chance.randrange(100)} m²",
            f"{chance.randrange(1, 5)} kamb.",
            f"<b>{chance.randrange(60, 400)} {chance.randrange(1000):03} €</b>",
            chance.choice(["Laisvas", "Rezervuotas", "Parduotas"]),
        ]
        for n in range(count)
    ]
    began = time.perf_counter()
    flats = siftwell.parse_rows(["id", "floor", "area", "rooms", "price", "status"], rows)
    seconds = time.perf_counter() - began
    if len(flats) != count:
        raise SystemExit("parse_rows rejected rows")
    return seconds


def ceiling(work: Path, run: list[str], pages: int) -> str:
    """What the coordinator could do with a core to itself: pages for each second of its own CPU time."""
    port = free_port()
    dask, address = [sys.executable, "-m", "dask"], f"tcp://127.0.0.1:{port}"
    here = ["--host", "127.0.0.1", "--no-dashboard"]
    quiet = {"cwd": work, "stderr": subprocess.DEVNULL}
    scheduler = [*dask, "scheduler", *here, "--port", str(port), "--dashboard-address", "127.0.0.1:0"]
    with serving(scheduler, port, **quiet):
        worker = [*dask, "worker", address, *here, "--nthreads", "1", "--no-nanny"]
        with serving(worker, port, **quiet), serving(worker, port, **quiet):
            options = ["--cluster", address, "--state", "cluster.siftwell", "--concurrency", "256"]
            cost = measure([*SIFTWELL, *run, *options, "-o", "cluster.csv"], work)
    if (work / "cluster.csv").read_bytes() != (work / "rows.csv").read_bytes():
        raise SystemExit("the cluster's rows differ")
    rate = pages / cost.cpu_seconds
    return f"On a cluster: {cost.seconds:.1f} s; the coordinator's ceiling is {rate:,.0f} pages a second"


def main() -> None:
    columns = []
    for products in SIZES:
        with TemporaryDirectory() as name:
            work, shop = Path(name), Shop(products, seed=products)
            shop.write(work / "site")
            (work / "shop.toml").write_text(RECIPE)
            with nginx(work / "site", work) as url:
                run = ["run", "shop.toml", "--start", f"{url}/list/0.html"]
                times = time_commands(work, run) | time_recipes(work, url, shop)
                columns.append(times | {"parse_rows": time_parse_rows(products)})
                if products == max(SIZES):
                    print(ceiling(work, run, products + shop.listings))
    print(f"{'seconds, by records':<30}" + "".join(f"{size:>10,}" for size in SIZES))
    for feature in columns[0]:
        print(f"{feature:<30}" + "".join(f"{column[feature]:>10.2f}" for column in columns))


if __name__ == "__main__":
    main()
