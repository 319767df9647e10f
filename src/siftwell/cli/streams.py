"""Keeps the command going when the program that reads its output has ended.

Under `2>&1 | head -1` the reader leaves early. What is printed after that is dropped, so that the command
still does its work and ends with its true exit status.
"""

import io
import os
import sys
from typing import Any


class _LenientFile(io.FileIO):
    """A file that drops what it cannot write, if the error is of the `ignored` kind."""

    def __init__(self, descriptor: int, ignored: type[OSError]) -> None:
        super().__init__(descriptor, "w", closefd=False)
        self._ignored = ignored

    def write(self, data: Any) -> int:
        try:
            return super().write(data)
        except self._ignored:
            return len(data)


def guard_streams() -> None:
    """Guard stdout and stderr against a reader that leaves, unless a calling program has replaced them."""
    if sys.stdout is sys.__stdout__:
        sys.stdout = _guarded(sys.stdout, 1, BrokenPipeError)  # a full disk loses rows, so it is an error
    if sys.stderr is sys.__stderr__:
        sys.stderr = _guarded(sys.stderr, 2, OSError)


def _guarded(stream: Any, descriptor: int, ignored: type[OSError]) -> Any:
    if stream is None:  # closed, as by `>&-`; the next file to be opened would take its number
        os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)
        os.set_inheritable(descriptor, True)
    elif stream.isatty():
        stream.reconfigure(errors="backslashreplace")
        return stream
    return io.TextIOWrapper(
        io.BufferedWriter(_LenientFile(descriptor, ignored)),
        stream and stream.encoding,
        errors="backslashreplace",  # under cron the locale may be plain ASCII
        line_buffering=bool(stream and (stream.line_buffering or stream.write_through)),
    )
