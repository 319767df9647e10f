"""siftwell beside its peers: uv run python benchmarks/compare.py

It installs them in benchmarks/.peers, checks that all tools give the same rows, and prints the ratios.
It needs nginx (Debian's nginx-light).
"""

import argparse
import shutil
import subprocess
import sys
from pathlib import Path

from crawl import compare_crawls
from extraction import compare_cores, compare_reading

PEERS = Path(__file__).parent.resolve() / ".peers"
PACKAGES = [
    "scrapy==2.20.*",
    "scrapling[fetchers]==0.5.*",
    "uvloop",
    "parsel",
    "price-parser",
    "pandas",
    "lxml",
]
PARTS = ["crawl", "reading", "cores"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=PARTS)
    parser.add_argument("--products", type=int, default=5000)
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    if not shutil.which("nginx"):
        raise SystemExit("nginx is not on PATH; on Debian, install nginx-light")
    python = PEERS / "bin" / "python"
    if not python.exists():
        subprocess.run(["uv", "venv", "--quiet", "--python", sys.executable, PEERS], check=True)
    subprocess.run(
        ["uv", "pip", "install", "--quiet", "--compile", "--python", python, *PACKAGES], check=True
    )
    parts = [arguments.only] if arguments.only else PARTS
    if "crawl" in parts:
        compare_crawls(python, arguments.products, arguments.rounds)
    if "reading" in parts:
        compare_reading(python, arguments.rounds)
    if "cores" in parts:
        compare_cores(8 * arguments.products, arguments.rounds)


if __name__ == "__main__":
    main()
