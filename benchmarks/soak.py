"""Stop crawls at random moments, by every signal, and check that going on gives the same bytes.

uv run python benchmarks/soak.py [STOPS_OF_EACH] [--only CASE] [--seed N]

The case `shop` follows links, and needs nginx. The others have steps: see soak_cases.py.
"""

import argparse
import os
import random
import signal
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import soak_cases as cases
from measuring import SIFTWELL, measure
from shop import RECIPE, Shop, nginx

CASES = ("shop", "chain", "chain-in-workers", "grid", "forms", "callbacks")
SIGNALS = [signal.SIGKILL, signal.SIGKILL, signal.SIGINT, signal.SIGTERM]
PRODUCTS = 3000
HANG_SECONDS = 20
os.environ["PYTHONFAULTHANDLER"] = "1"  # so that a crawl that hangs tells where


@contextmanager
def prepared(case: str, work: Path) -> Iterator[tuple[list[str], int]]:
    """Serve the case's site, and give its command and the number of rows that it must write."""

    def run(recipe: str, *options: str) -> list[str]:
        (work / "soak.toml").write_text(recipe)
        return [*SIFTWELL, "run", "soak.toml", "-o", "rows.csv", *options]

    if case == "shop":
        Shop(PRODUCTS).write(work / "site")
    with nginx(work / "site", work) if case == "shop" else cases.steps_site() as url:
        match case:
            case "shop":
                yield run(RECIPE, "--start", f"{url}/list/0.html"), PRODUCTS
            case "chain":
                yield run(cases.CHAIN, "--start", url, "--workers", "0"), cases.CHAIN_ROWS
            case "chain-in-workers":
                yield run(cases.CHAIN, "--start", url, "--workers", "1"), cases.CHAIN_ROWS
            case "grid":
                (work / "cities.csv").write_text("\n".join(["name", *cases.CITIES]))
                yield run(cases.GRID.format(url=url)), cases.GRID_ROWS
            case "forms":
                yield run(cases.FORMS, "--start", f"{url}/Search.aspx"), cases.FORM_ROWS
            case "callbacks":
                yield [sys.executable, cases.__file__, url], cases.CALLBACK_ROWS


def soak(command: list[str], rows: int, work: Path, wanted: int, chance: random.Random) -> str:
    stops, crawls, slowest, output = Counter[str](), 0, 0.0, work / "rows.csv"
    duration = measure([*command], work).seconds
    undisturbed = output.read_bytes()
    if (written := undisturbed.count(b"\n") - 1) != rows:
        raise SystemExit(f"an undisturbed crawl gave {written} rows of {rows}")
    while stops.total() < wanted:
        for file in [output, *work.glob("soak.siftwell*")]:
            file.unlink()
        began, stops_before = time.perf_counter(), stops.total()
        while True:
            process = subprocess.Popen(command, cwd=work, stderr=subprocess.PIPE, text=True)
            # Each try gets longer, so that a crawl still ends on a machine that has become busy.
            allowed = chance.uniform(0.1, 0.7) * duration * 1.1 ** (stops.total() - stops_before)
            try:
                said = process.communicate(timeout=allowed)[1]
            except subprocess.TimeoutExpired:
                stop, sent_at = chance.choice(SIGNALS), time.perf_counter()
                process.send_signal(stop)
                try:
                    said = process.communicate(timeout=HANG_SECONDS)[1]
                except subprocess.TimeoutExpired:
                    process.send_signal(signal.SIGABRT)
                    raise SystemExit(f"{stop.name} did not end it:\n{process.communicate()[1]}") from None
                slowest = max(slowest, time.perf_counter() - sent_at)
                stops[stop.name] += process.returncode != 0
            # Python itself prints a traceback for Ctrl-C while a user's script is still importing.
            is_importing = process.returncode == -signal.SIGINT and cases.__file__ in command
            is_stopped = process.returncode in (130, *(-each for each in SIGNALS))
            if ("Traceback" in said and not is_importing) or (process.returncode and not is_stopped):
                raise SystemExit(f"exit {process.returncode}:\n{said}")
            if output.exists() and output.read_bytes() != undisturbed:
                raise SystemExit(f"the output differs after {stops.total()} stops")
            if process.returncode == 0:
                break
        if stops.total() == stops_before:  # the first crawl was slower than they are now
            duration = time.perf_counter() - began
        crawls += 1
    return (
        f"{stops.total()} stops ({dict(stops)}) in {crawls} crawls of {rows:,} rows: every output is "
        f"identical. The slowest stop took {slowest:.2f} s."
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("stops", type=int, nargs="?", default=100)
    parser.add_argument("--only", choices=CASES, action="append")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    for case in options.only or CASES:
        with TemporaryDirectory() as name, prepared(case, work := Path(name)) as (command, rows):
            print(
                f"{case}: {soak(command, rows, work, options.stops, random.Random(options.seed))}", flush=True
            )


if __name__ == "__main__":
    main()
