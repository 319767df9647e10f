"""What a `progress=` callback is given."""

from collections.abc import Callable
from dataclasses import dataclass

from siftwell.crawl.progress import Progress
from siftwell.errors import UsageError
from siftwell.verdict.summary import Summary


@dataclass(frozen=True)
class ProgressUpdate:
    """A crawl's counts at one moment. The last update has those of the summary."""

    found: int  # URLs so far
    done: int  # those of them that have ended, in any way
    fetched: int
    failed: int
    records: int
    rejected: int
    waiting: str | None = None  # why nothing is being fetched, if a host has asked for a pause


OnProgress = Callable[[ProgressUpdate], object]


class Updates:
    """Passes the engine's running counts to the user's callback, if there is one, as frozen copies."""

    def __init__(self, callback: OnProgress | None) -> None:
        if callback is not None and not callable(callback):
            raise UsageError("`progress` takes a function of one argument, such as progress=print")
        self._callback = callback

    def __call__(self, now: Progress) -> None:
        if self._callback is not None:
            counts = now.found, now.done, now.fetched, now.failed, now.records, now.rejected
            self._callback(ProgressUpdate(*counts, now.waiting))

    def finish(self, summary: Summary) -> None:
        if self._callback is not None:
            urls, tallies = summary.urls, summary.tallies.values()
            items = sum(each.accepted for each in tallies), sum(each.rejected for each in tallies)
            self._callback(
                ProgressUpdate(urls.found, urls.found - urls.pending, urls.fetched, urls.failed, *items)
            )
