"""Generated shops, each with one fault or with an ordinary change. tests/shops.py makes them.

python benchmarks/completeness.py [SITES_OF_EACH] [FIRST_SEED]
"""

import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from shops import trial

if __name__ == "__main__":
    count = int(sys.argv[1]) if len(sys.argv) > 1 else 500
    first = int(sys.argv[2]) if len(sys.argv) > 2 else 0
    seeds, misses = range(first, first + 2 * count), [0, 0]
    with tempfile.TemporaryDirectory() as folder, ProcessPoolExecutor(4) as pool:
        for seed, (shop, miss) in zip(
            seeds, pool.map(partial(trial, folder=Path(folder)), seeds), strict=True
        ):
            if miss:
                misses[seed % 2] += 1
                print(seed, miss, shop, flush=True)
    print(f"Of {count} faulty sites, {misses[0]} exit 0 with rows lost or wrong.")
    print(f"Of {count} healthy sites, {misses[1]} exit 3 or give wrong rows.")
