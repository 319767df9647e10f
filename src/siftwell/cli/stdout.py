"""Scraped text on standard output."""

import sys

from siftwell.terminal import printable


def show(line: str) -> None:
    """What the locale cannot spell, as under cron, is escaped."""
    encoding = sys.stdout.encoding or "utf-8"
    print(printable(line).encode(encoding, "backslashreplace").decode(encoding))
