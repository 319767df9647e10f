"""Crawl a generated shop with siftwell and its peers, check that the rows agree, and print the ratios."""

import csv
import statistics
import sys
from decimal import Decimal
from pathlib import Path
from tempfile import TemporaryDirectory

from measuring import SIFTWELL, measure
from shop import RECIPE, Shop, nginx

CONTENDERS = Path(__file__).parent.resolve() / "contenders"


def compare_crawls(peer_python: Path, products: int, rounds: int) -> None:
    with TemporaryDirectory() as name:
        work = Path(name)
        shop = Shop(products)
        shop.write(work / "site")
        with nginx(work / "site", work) as url:
            commands = _commands(peer_python, f"{url}/list/0.html")
            times: dict[str, list[float]] = {tool: [] for tool in commands}
            rows = {}
            for _ in range(rounds):  # interleaved, so that a slow spell of the machine costs every tool alike
                for tool, command in commands.items():
                    with TemporaryDirectory(dir=work) as scratch:
                        (Path(scratch) / "shop.toml").write_text(RECIPE)
                        times[tool].append(measure(command, Path(scratch)).seconds)
                        rows[tool] = _rows(Path(scratch) / "rows.csv")
    if wrong := [tool for tool in rows if len(rows[tool]) != products or rows[tool] != rows["Scrapy"]]:
        raise SystemExit(f"the rows differ: {', '.join(wrong)}")
    medians = {tool: statistics.median(seconds) for tool, seconds in times.items()}
    print(f"\nCrawl of {products + shop.listings:,} pages, median of {rounds}; all give the same rows")
    print(f"{'':<28}{'seconds':>8}{'x Scrapling':>13}{'x Scrapy':>10}")
    for tool, seconds in medians.items():
        scrapling, scrapy = medians["Scrapling"] / seconds, medians["Scrapy"] / seconds
        print(f"{tool:<28}{seconds:>8.2f}{scrapling:>13.2f}{scrapy:>10.1f}")


def _commands(peer_python: Path, start: str) -> dict[str, list[str | Path]]:
    run = [*SIFTWELL, "run", "shop.toml", "--start", start, "-o", "rows.csv"]
    from_python = [sys.executable, CONTENDERS / "crawl_siftwell.py", start, "rows.csv"]
    return {
        "siftwell run": [*run],
        "siftwell run --workers 0": [*run, "--workers", "0"],
        "siftwell.run": [*from_python, "run"],
        "WebScraper": [*from_python, "WebScraper"],
        "SiteCrawler": [*from_python, "SiteCrawler"],
        "Scrapling": [peer_python, CONTENDERS / "crawl_scrapling.py", start, "rows.csv"],
        "Scrapy": [peer_python, CONTENDERS / "crawl_scrapy.py", start, "rows.csv"],
    }


def _rows(path: Path) -> list[tuple[str, str, Decimal, int]]:
    with path.open(newline="", encoding="utf-8-sig") as file:
        return sorted(
            (r["sku"], r["title"], Decimal(r["price"]), int(r["stock"])) for r in csv.DictReader(file)
        )
