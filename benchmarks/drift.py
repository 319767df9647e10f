"""How often drift cries wolf, and how often it misses a redesign. Usage: drift.py [SEEDS [FIRST_SEED]]"""

import sys
import tempfile
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))

from loopback import Site
from review.overnight import CHANGES, REDESIGNS, night

ALONGSIDE = ("most stock is replaced", "a third sells out", "prices rise")


def main(seeds=5, first=1):
    right, cases = Counter(), Counter()
    nights = [(change, None) for change in CHANGES]
    nights += [(change, redesign) for redesign in REDESIGNS for change in ALONGSIDE]
    for seed in range(first, first + seeds):
        for change, redesign in nights:
            with Site() as site, tempfile.TemporaryDirectory() as folder:
                result = night(site, Path(folder, "shop.siftwell"), seed, change, redesign)
            kind = "redesigns caught" if redesign else "ordinary changes passed"
            cases[kind] += 1
            right[kind] += result.ok != bool(redesign)
            if result.ok == bool(redesign):
                print(f"seed {seed}, {change}, {redesign}: {result.problems or 'missed'}", flush=True)
    for kind, count in cases.items():
        print(f"{kind}: {right[kind]} of {count}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
