"""Extraction beside parsel and pandas, and on one core beside two."""

import json
import random
import statistics
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

from measuring import SIFTWELL, measure
from shop import RECIPE, Shop, nginx

READING = Path(__file__).parent.resolve() / "contenders" / "reading.py"


def price_table(rows: int, chance: random.Random) -> str:
    cells = (
        f"<tr><td>A{n}</td><td>{chance.randrange(1, 20)}</td><td>{chance.randrange(2000, 12000) / 100}</td>"
        f"<td>{chance.randrange(60_000, 400_000):,}</td></tr>\n"
        for n in range(rows)
    )
    return f"<table><tr><th>Flat</th><th>Floor</th><th>Area</th><th>Price</th></tr>{''.join(cells)}</table>"


def compare_reading(peer_python: Path, rounds: int) -> None:
    shop, chance = Shop(20_000), random.Random(1)
    cases: list[tuple[str, str, str, int, Callable[[int], str]]] = [
        ("20 cards of 3 fields", "siftwell cards", "parsel", 1000, shop.listing),
        ("a table of 20 rows", "siftwell table", "pandas", 300, lambda _: price_table(20, chance)),
        ("a table of 1,000 rows", "siftwell table", "pandas", 20, lambda _: price_table(1000, chance)),
        ("a table of 10,000 rows", "siftwell table", "pandas", 5, lambda _: price_table(10_000, chance)),
    ]
    print(f"\nA page in one process, median of {rounds}; both give the same rows")
    for name, ours, theirs, pages, make in cases:
        with TemporaryDirectory() as folder:
            for number in range(pages):
                Path(folder, f"{number}.html").write_text(make(number), "utf-8")
            runs = [
                (_read(sys.executable, ours, folder), _read(peer_python, theirs, folder))
                for _ in range(rounds)
            ]
        if any(mine["rows"] != other["rows"] for mine, other in runs):
            raise SystemExit(f"{name}: the rows differ")
        mine, other = (statistics.median(run[side]["seconds"] for run in runs) for side in (0, 1))
        print(f"{name:<28}{mine * 1e6:>9,.0f} µs, {theirs} {other * 1e6:>9,.0f} µs{other / mine:>7.1f} x")


def _read(python: str | Path, tool: str, folder: str) -> dict:
    return json.loads(
        subprocess.run([python, READING, tool, folder], stdout=subprocess.PIPE, check=True).stdout
    )


def compare_cores(products: int, rounds: int) -> None:
    print(f"\nsiftwell extract on {products:,} products, median of {rounds}; both give the same rows")
    with TemporaryDirectory() as name:
        work = Path(name)
        Shop(products).write(work / "site")
        (work / "shop.toml").write_text(RECIPE)
        with nginx(work / "site", work) as url:
            measure([*SIFTWELL, "run", "shop.toml", "--start", f"{url}/list/0.html"], work)
        measure([*SIFTWELL, "export", "shop.siftwell", "-o", "shop.warc.gz"], work)
        for source in ("site/product", "shop.siftwell", "shop.warc.gz"):
            command = [*SIFTWELL, "extract", "shop.toml", source, "-o"]
            choices = [*command, "one.csv", "--workers", "0"], [*command, "all.csv"]
            runs = [[measure(choice, work).seconds for choice in choices] for _ in range(rounds)]
            if (work / "one.csv").read_bytes() != (work / "all.csv").read_bytes():
                raise SystemExit(f"{source}: the rows differ")
            one, every = map(statistics.median, zip(*runs, strict=True))
            print(f"{source:<28}{every:>6.2f} s, with --workers 0 {one:>6.2f} s{one / every:>7.2f} x")
