"""How much a crawl may remember only to be quicker. Crawls that run side by side share the allowance."""

from contextvars import ContextVar

CRAWLS: ContextVar[int] = ContextVar("crawls", default=1)


def share_of(entries: int) -> int:
    return entries // CRAWLS.get()
