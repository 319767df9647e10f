"""Many recipes on as many hosts, beside one of them alone: uv run python benchmarks/fleet.py

Each host is an address on loopback, and each recipe reads a small shop at the default delay of a second.
It needs nginx, and Linux for the addresses.
"""

import argparse
import csv
from pathlib import Path
from tempfile import TemporaryDirectory

from measuring import SIFTWELL, measure
from shop import RECIPE, Shop, nginx


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--recipes", type=int, default=200)
    parser.add_argument("--products", type=int, default=40)
    arguments = parser.parse_args()
    with TemporaryDirectory() as name:
        work = Path(name)
        Shop(arguments.products).write(work / "site")
        (work / "fleet").mkdir()
        hosts = [f"127.0.{1 + number // 250}.{1 + number % 250}" for number in range(arguments.recipes)]
        with nginx(work / "site", work, hosts) as url:
            for host in hosts:
                start = f'start = "{url.replace("127.0.0.1", host)}/list/0.html"'
                (work / "fleet" / f"{host}.toml").write_text(
                    RECIPE.replace("delay = 0\nconcurrency = 32", start)
                )
            one = measure(
                [*SIFTWELL, "run", f"fleet/{hosts[0]}.toml", "--state", "one", "-o", "one.csv"], work
            )
            many = measure([*SIFTWELL, "run", "fleet", "-o", "out/{recipe}.csv"], work)
        for host in hosts:
            with (work / "out" / f"{host}.csv").open(encoding="utf-8-sig") as file:
                if len(list(csv.DictReader(file))) != arguments.products:
                    raise SystemExit(f"{host} lacks rows")
    for label, cost in (("one recipe", one), (f"{len(hosts)} recipes", many)):
        print(f"{label:<14}{cost.seconds:>7.1f} s{cost.cpu_seconds:>7.1f} s of CPU{cost.megabytes:>6.0f} MB")


if __name__ == "__main__":
    main()
