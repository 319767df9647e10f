"""Starts a crawl's first worker while this process is still getting ready."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any

from siftwell.parallel.workers import Worker, workers_wanted
from siftwell.recipe.crawl_plan import Crawl

_MANY_AT_ONCE = 16


@contextmanager
def spare_worker(crawl: Crawl, workers: int | None, cluster: str | None) -> Iterator[Worker[Any, Any] | None]:
    """A worker, if one is sure to pay: with no delay and many requests at once, reading is the limit."""
    if crawl.delay or crawl.concurrency < _MANY_AT_ONCE or cluster or not workers_wanted(workers):
        yield None
        return
    with closing(Worker[Any, Any]("siftwell.crawl.reader")) as worker:
        yield worker
