"""The pages that the user's loop has finished with since the last commit.

A commit for every page would halve a SiteCrawler's speed. A line in a side file survives a kill as well,
and keeps those pages from being yielded twice when they are fetched again. A line names a request by its URL
and, after a space, any variant.
"""

from pathlib import Path

from siftwell.store.connection import explain
from siftwell.store.journal import Journal


class Receipts:
    def __init__(self, journal: Journal, state_path: Path) -> None:
        self._journal = journal
        self._path = Path(f"{state_path.resolve()}-done")
        # By the start time, since a state file that is deleted and made anew counts its runs from 1 again.
        self._prefix = f"{journal.run.started_at!r} "
        self.added = 0
        try:
            self._path.touch(0o600)
            self._file = self._path.open("a+b", buffering=0)
            self._file.seek(0)
            *lines, _ = self._file.read().decode(errors="replace").split("\n")  # the last may be cut short
        except OSError as error:
            raise explain(error, self._path) from error
        self._urls = {line.removeprefix(self._prefix) for line in lines if line.startswith(self._prefix)}
        self.settle()

    def __contains__(self, url: str) -> bool:
        return url in self._urls

    def add(self, url: str) -> None:
        self._urls.add(url)
        self.added += 1
        self._write(url)

    def settle(self) -> None:
        """Forget the pages that the state file knows to be done. It must have nothing uncommitted."""
        self._urls = {url for url in self._urls if not self._journal.has_ended(*url.partition(" ")[::2])}
        self.added = 0
        self._file.truncate(0)
        for url in self._urls:
            self._write(url)

    def close(self) -> None:
        with self._file:
            self._journal.state.rollback()
            self.settle()
        if not self._urls:
            self._path.unlink(missing_ok=True)

    def _write(self, url: str) -> None:
        try:
            self._file.write(f"{self._prefix}{url}\n".encode())
        except OSError as error:
            raise explain(error, self._path) from error
