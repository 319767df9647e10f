"""The live progress line. Where stderr is not a terminal, one line is printed each minute."""

import shutil
import sys
import time
from typing import Self

from siftwell.base.terminal import counted, printable
from siftwell.crawl.progress import Progress

_CLEAR = "\r\x1b[K"


class ProgressLine:
    def __init__(self) -> None:
        self._live = sys.stderr.isatty()
        self._interval = 0.1 if self._live else 60.0
        self._began = self._shown_at = time.monotonic()

    @property
    def is_due(self) -> bool:
        return time.monotonic() - self._shown_at >= self._interval

    def __call__(self, progress: Progress) -> None:
        if not self.is_due:
            return
        self._shown_at = now = time.monotonic()
        parts = [
            f"{progress.done:,} of {counted(progress.found, 'URL')}",
            counted(progress.records, "record"),
            f"{progress.rejected:,} rejected" if progress.rejected else "",
            f"{progress.failed:,} failed" if progress.failed else "",
            progress.waiting or f"{progress.fetched / (now - self._began):,.1f} pages/s",
        ]
        line = printable(" · ".join(filter(None, parts)))
        if self._live:
            print(
                _CLEAR + line[: shutil.get_terminal_size().columns - 1], end="", file=sys.stderr, flush=True
            )
        else:
            print(line, file=sys.stderr)

    def clear(self) -> None:
        if self._live:
            print(_CLEAR, end="", file=sys.stderr, flush=True)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.clear()
