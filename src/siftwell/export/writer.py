"""What every file format does."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path

from siftwell.base.columns import Row, Table
from siftwell.export.files import Draft


class FileWriter(ABC):
    """Streams rows into a draft. Nobody sees them until `publish`."""

    holds_many_tables = False
    holds_rejections = False

    def __init__(self, draft: Draft, tables: Sequence[Table]) -> None:
        self.draft = draft
        self.tables = tables

    @classmethod  # noqa: B027
    def check(cls, path: Path, tables: Sequence[Table]) -> None:
        """Refuse, before any work is done, what this format could not write."""

    @abstractmethod
    def write(self, table: Table, rows: Sequence[Row]) -> None:
        """Take a batch of at least one row."""

    @abstractmethod
    def finish(self) -> None:
        """Complete the draft."""

    def publish(self, *, partial: Path | None) -> None:
        self.draft.publish(partial or self.draft.target)

    @abstractmethod
    def close(self) -> None:
        """Let go of open files, finished or not."""
