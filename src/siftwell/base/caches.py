"""Shares the size limit of each in-memory cache among the crawls that run side by side in one process."""

from contextvars import ContextVar

CRAWLS: ContextVar[int] = ContextVar("crawls", default=1)  # how many run at once


def share_of(entries: int) -> int:
    """One crawl's part of a cache that may hold this many entries in all."""
    return entries // CRAWLS.get()
