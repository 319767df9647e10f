"""Stop crawls at random moments, by every signal, and check that going on gives the same bytes.

uv run python benchmarks/soak.py [STOPS]
"""

import random
import signal
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

from measuring import SIFTWELL, measure
from shop import RECIPE, Shop, nginx

SIGNALS = [signal.SIGKILL, signal.SIGKILL, signal.SIGINT, signal.SIGTERM]


def main(wanted: int) -> None:
    chance, stops, crawls, slowest = random.Random(1), Counter[str](), 0, 0.0
    with TemporaryDirectory() as name:
        work = Path(name)
        Shop(3000).write(work / "site")
        (work / "shop.toml").write_text(RECIPE)
        with nginx(work / "site", work) as url:
            command = [*SIFTWELL, "run", "shop.toml", "--start", f"{url}/list/0.html", "-o", "rows.csv"]
            duration = measure(command, work).seconds
            undisturbed = (work / "rows.csv").read_bytes()
            while stops.total() < wanted:
                for file in [work / "rows.csv", *work.glob("shop.siftwell*")]:
                    file.unlink()
                while True:
                    process = subprocess.Popen(command, cwd=work, stderr=subprocess.PIPE, text=True)
                    try:
                        said = process.communicate(timeout=chance.uniform(0.1, 0.7) * duration)[1]
                    except subprocess.TimeoutExpired:
                        stop, sent_at = chance.choice(SIGNALS), time.perf_counter()
                        process.send_signal(stop)
                        said = process.communicate()[1]
                        slowest = max(slowest, time.perf_counter() - sent_at)
                        stops[stop.name] += process.returncode != 0
                    if "Traceback" in said or process.returncode not in (
                        0,
                        130,
                        *(-each for each in SIGNALS),
                    ):
                        raise SystemExit(f"exit {process.returncode}:\n{said}")
                    if (work / "rows.csv").exists() and (work / "rows.csv").read_bytes() != undisturbed:
                        raise SystemExit(f"the output differs after {stops.total()} stops")
                    if process.returncode == 0:
                        break
                crawls += 1
    print(f"{stops.total()} stops ({dict(stops)}) in {crawls} crawls: every output is identical.")
    print(f"The slowest stop took {slowest:.2f} s.")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 200)
