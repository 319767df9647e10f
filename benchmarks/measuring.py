"""Times a whole process, and notes its peak memory."""

import os
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

SIFTWELL = [sys.executable, "-m", "siftwell"]
# Every tool runs from compiled bytecode, as it does once installed.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float


def measure(command: list[str | Path], folder: Path, statuses: tuple[int, ...] = (0,)) -> Cost:
    with (folder / "stderr.log").open("w") as log:
        began = time.perf_counter()
        process = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - began
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode not in statuses:
        raise SystemExit(f"{command} failed:\n{(folder / 'stderr.log').read_text()[-2000:]}")
    return Cost(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)
