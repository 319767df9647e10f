"""CPU time and peak memory of `siftwell history`, beside exporting each run: python benchmarks/history.py

Each night 2% of the prices change, 1% of the goods are replaced, and 0.2% become unreadable for good.
"""

import subprocess
import sys
import tempfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from random import Random

import siftwell

SIZES = ((2_000, 10), (2_000, 40), (20_000, 10), (100_000, 3))  # records, and runs
PER_PAGE = 500
FIELDS = {"id": "b", "name": "i", "price": {"css": "u", "type": "integer"}}
goods: list[list[object]] = []


class Shelf(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        first = int(self.path[1:]) * PER_PAGE
        cards = (
            f"<li><b>G{n}</b><i>Tea {n}</i><u>{price}</u>" for n, price in goods[first : first + PER_PAGE]
        )
        self.send_response(200)
        self.send_header("Content-Type", "text/html")
        self.end_headers()
        self.wfile.write("".join(cards).encode())

    def log_message(self, *_: object) -> None:
        pass


def crawl_nightly(state: Path, url: str, records: int, runs: int) -> None:
    random = Random(1)
    goods[:] = [[number, random.randrange(100, 999)] for number in range(records)]
    crawl = {"start": [f"{url}/{page}" for page in range(records // PER_PAGE)], "delay": 0, "robots": False}
    recipe = {"crawl": crawl, "records": {"goods": {"each": "li", "key": "id", "fields": FIELDS}}}
    for run in range(runs):
        assert siftwell.run(recipe, state, accept=True).ok
        for good in random.sample(goods, records // 50):
            good[1] = good[1] if good[1] == "Ask" else random.randrange(100, 999)
        for at, good in enumerate(random.sample(goods, records // 100)):
            good[0] = (run + 1) * records + at
        for good in random.sample(goods, records // 500):
            good[1] = "Ask"


def measured(*words: object) -> tuple[float, int]:
    """Seconds and megabytes. A small process in between keeps our own memory out of the figure."""
    probe = "import os, sys; print(*os.wait4(os.spawnv(os.P_NOWAIT, sys.argv[1], sys.argv[1:]), 0)[2][:3])"
    command = [sys.executable, "-S", "-c", probe, sys.executable, "-m", "siftwell", *map(str, words)]
    user, system, peak = subprocess.run(command, capture_output=True, check=True).stdout.split()
    return float(user) + float(system), int(peak) // 1024


def main() -> None:
    server = ThreadingHTTPServer(("127.0.0.1", 0), Shelf)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    print("records  runs  versions  history s  MB  one export s  MB")
    for records, runs in SIZES:
        with tempfile.TemporaryDirectory() as folder:
            state, output = Path(folder, "shop.siftwell"), Path(folder, "out.csv")
            crawl_nightly(state, f"http://127.0.0.1:{server.server_port}", records, runs)
            export = measured("export", state, "-o", Path(folder, "rows.csv"))
            history = measured("history", state, "-o", output)
            versions = output.read_text().count("\n") - 1
        print(
            f"{records:7} {runs:5} {versions:9} {history[0]:10.1f} {history[1]:3} {export[0]:13.1f} {export[1]:3}"
        )


if __name__ == "__main__":
    main()
