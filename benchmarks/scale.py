"""Growth, memory, resuming, many hosts and start-up time: uv run python benchmarks/scale.py [PAGES]"""

import json
import socket
import subprocess
import sys
import time
from contextlib import AbstractContextManager
from pathlib import Path
from tempfile import TemporaryDirectory

from measuring import SIFTWELL, Cost, measure
from shop import RECIPE, free_port, serving

HOSTS, PAGES_A_HOST = 200, 30


def endless_site(port: int, pages: int, latency: float = 0.0, hosts: int = 1) -> AbstractContextManager[str]:
    script = Path(__file__).with_name("endless_site.py")
    return serving([sys.executable, *map(str, (script, port, pages, latency, hosts))], port)


def show(what: str, cost: Cost) -> None:
    print(f"{what:<44}{cost.seconds:>9.2f} s{cost.megabytes:>8.0f} MB", flush=True)


def growth(work: Path, pages: int) -> None:
    """Each page has one record. The second run is paused near its end, to time a resume."""
    port, state = free_port(), f"{pages}.siftwell"
    run = [*SIFTWELL, "run", "shop.toml", "--start", f"http://127.0.0.1:{port}/product/0", "--state", state]
    with endless_site(port, pages):
        show(f"{pages:,} pages: run, to CSV", measure([*run, "-o", "rows.csv"], work))
        measure([*run, "-o", "rows.csv", "--max-pages", str(pages * 9 // 10)], work)
    with socket.create_server(("127.0.0.1", port)) as listener:
        began = time.perf_counter()
        resumed = subprocess.Popen([*run, "-o", "rows.csv"], cwd=work, stderr=subprocess.DEVNULL)
        with listener.accept()[0]:
            print(
                f"{f'{pages:,} pages: resume, to the first request':<44}{time.perf_counter() - began:>9.2f} s"
            )
            resumed.kill()
            resumed.wait()
    with endless_site(port, pages):
        measure([*run, "-o", "rows.csv"], work)
    for words in (
        ["export", state, "-o", "again.csv"],
        ["diff", state, "-o", "changes.csv"],
        ["report", state, "-o", "report.html"],
        ["extract", "shop.toml", state, "-o", "again.csv"],
    ):
        show(f"{pages:,} pages: {words[0]}", measure([*SIFTWELL, *words], work))


def many_hosts(work: Path) -> None:
    port = free_port()
    starts = [
        word for n in range(1, HOSTS + 1) for word in ("--start", f"http://127.0.0.{n}:{port}/product/0")
    ]
    (work / "hosts.toml").write_text(
        RECIPE.replace("delay = 0\nconcurrency = 32", "").replace('key = "sku"', "")
    )
    with endless_site(port, PAGES_A_HOST, 0.1, HOSTS):
        cost = measure(
            [*SIFTWELL, "run", "hosts.toml", *starts, "-o", "hosts.csv", "--summary", "hosts.json"], work
        )
    fetched = json.loads((work / "hosts.json").read_text())["urls"]["fetched"]
    rate = fetched / cost.seconds
    print(f"{HOSTS} hosts, 1 s delay, 100 ms latency: {rate:.0f} pages a second of the {HOSTS} allowed")


def main(pages: int) -> None:
    with TemporaryDirectory() as name:
        work = Path(name)
        (work / "shop.toml").write_text(RECIPE)
        show("siftwell --help", min(measure([*SIFTWELL, "--help"], work) for _ in range(5)))
        many_hosts(work)
        growth(work, pages // 10)
        growth(work, pages)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 1_000_000)
