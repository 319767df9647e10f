"""Every kind of login that tests/club.py makes: what its checks cost, and whether lapses are caught.

python benchmarks/sessions.py [SIZE ...]
"""

import logging
import sys
from itertools import product
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from club import ENDS, MARKS, SIZES, STRANGERS, Club
from loopback import Site

# After how many requests the session ends. In the long listing, these stand for the rest.
PLACES = {"10 pages": range(1, 12), "300 pages": (4, 150, 299), "item pages": range(1, 22, 2)}

if __name__ == "__main__":
    logging.disable()
    with Site() as site:
        for size in sys.argv[1:] or SIZES:
            print(f"{size}: extra requests, for each of these ends: {', '.join(ENDS)}")
            within = over = alarms = lapses = missed = 0
            for mark, strangers in product(MARKS, STRANGERS):
                extras = []
                for end in ENDS:
                    club = Club(mark, strangers, end, size).serve(site)
                    result = club.run()
                    extras.append(club.extra)
                    alarms += not (result.ok and club.is_right(result))
                    within += club.extra <= 2
                    over += club.extra > 2 and club.is_within_two
                for number, lasts in enumerate(PLACES[size]):
                    club = Club(mark, strangers, ENDS[(number + lapses) % len(ENDS)], size, lasts).serve(site)
                    result = club.run()
                    if result.ok and not club.is_right(result):
                        missed += 1
                        print("missed:", club)
                lapses += len(PLACES[size])
                print(f"  {mark:11} {strangers:11}", *(f"{each:4}" for each in extras), flush=True)
            print(f"Healthy: {within} take two at most, {over} more than they need, {alarms} are wrong.")
            print(f"Of {lapses} lapses, {missed} exit 0 with rows lost or wrong.")
