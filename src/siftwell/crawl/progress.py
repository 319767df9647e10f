"""What a crawl has done so far."""

from dataclasses import dataclass


@dataclass
class Progress:
    """Running counts for a progress line. The ledger has the final ones."""

    found: int = 0
    done: int = 0
    fetched: int = 0  # pages in this call
    replayed: int = 0
    failed: int = 0
    records: int = 0
    rejected: int = 0
    waiting: str | None = None
