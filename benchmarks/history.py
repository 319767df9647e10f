"""CPU time and peak memory of `siftwell history`, beside exporting one run: python benchmarks/history.py

Each night 2% of the prices change, 1% of the goods are replaced, and 0.2% become unreadable for good.
"""

import tempfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from random import Random

import tomlkit
from measuring import SIFTWELL, measure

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


def crawl_nightly(folder: Path, url: str, records: int, runs: int) -> None:
    random = Random(1)
    goods[:] = [[number, random.randrange(100, 999)] for number in range(records)]
    crawl = {"start": [f"{url}/{page}" for page in range(records // PER_PAGE)], "delay": 0, "robots": False}
    recipe = {"crawl": crawl, "records": {"goods": {"each": "li", "key": "id", "fields": FIELDS}}}
    (folder / "shop.toml").write_text(tomlkit.dumps(recipe))
    for run in range(runs):
        measure([*SIFTWELL, "run", "shop.toml", "--accept"], folder)
        for good in random.sample(goods, records // 50):
            good[1] = good[1] if good[1] == "Ask" else random.randrange(100, 999)
        for at, good in enumerate(random.sample(goods, records // 100)):
            good[0] = (run + 1) * records + at
        for good in random.sample(goods, records // 500):
            good[1] = "Ask"


def main() -> None:
    server = ThreadingHTTPServer(("127.0.0.1", 0), Shelf)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    print("records  runs    history s   MB one export s   MB")
    for records, runs in SIZES:
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            crawl_nightly(folder, f"http://127.0.0.1:{server.server_port}", records, runs)
            export = measure([*SIFTWELL, "export", "shop.siftwell", "-o", "rows.csv"], folder)
            history = measure([*SIFTWELL, "history", "shop.siftwell", "-o", "out.csv"], folder)
        costs = (f"{cost.cpu_seconds:12.1f} {cost.megabytes:4.0f}" for cost in (history, export))
        print(f"{records:7} {runs:5}", *costs)


if __name__ == "__main__":
    main()
