"""Spreads the extraction of saved pages over processes or a cluster, and keeps their order."""

import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from contextlib import ExitStack, closing
from functools import partial

from siftwell.extraction.results import PageResult
from siftwell.parallel.workers import Worker, WorkerLost, workers_wanted
from siftwell.sources.shelf import Shelved, Stowed

Page = Shelved | Stowed
Extract = Callable[[Page], PageResult]
_BATCH_BYTES = 512 * 1024
_BATCH_PAGES = 64
_BACKLOG = 3
_WORTH_A_WORKER_SECONDS = 0.05


def in_processes(extract: Extract, pages: Iterable[Page], workers: int | None) -> Iterator[PageResult]:
    """With `workers` None, they start once the job proves long. This process does what they cannot take."""
    wanted = workers_wanted(workers)
    start_at = time.monotonic() + (0 if workers else _WORTH_A_WORKER_SECONDS)
    pool: list[Worker[Page, PageResult]] = []
    waiting: deque[tuple[list[Page], Future[list[PageResult]]]] = deque()

    def oldest() -> list[PageResult]:
        batch, answer = waiting.popleft()
        try:
            return answer.result()
        except WorkerLost:
            return _each(extract, batch)

    with ExitStack() as stack:
        for batch in _batches(pages):
            if len(pool) < wanted and time.monotonic() >= start_at:
                pool = [stack.enter_context(closing(Worker(extract))) for _ in range(wanted)]
            free = [worker for worker in pool if worker.ready and worker.backlog < _BACKLOG]
            if free:
                answer = min(free, key=lambda worker: worker.backlog).submit(batch)
            else:
                answer = Future()
                answer.set_result(_each(extract, batch))
            waiting.append((batch, answer))
            while waiting and (waiting[0][1].done() or len(waiting) > 4 * _BACKLOG * wanted):
                yield from oldest()
        while waiting:
            yield from oldest()


def on_cluster(extract: Extract, pages: Iterable[Shelved], address: str) -> Iterator[PageResult]:
    from siftwell.parallel.cluster import Cluster

    with Cluster(address) as cluster:
        waiting: deque[Future[list[PageResult]]] = deque()
        for batch in _batches(pages, scale=4):
            waiting.append(cluster.submit(partial(_each, extract, batch)))
            if len(waiting) > _BACKLOG * cluster.threads:
                yield from waiting.popleft().result()
        for answer in waiting:
            yield from answer.result()


def _each(extract: Extract, batch: list[Page]) -> list[PageResult]:
    return [extract(page) for page in batch]


def _batches(pages: Iterable[Page], scale: int = 1) -> Iterator[list[Page]]:
    batch, size = [], 0
    for shelved in pages:
        batch.append(shelved)
        size += len(shelved.page.body) if isinstance(shelved, Shelved) else 0
        if size >= _BATCH_BYTES * scale or len(batch) >= _BATCH_PAGES * scale:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
