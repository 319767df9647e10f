"""Runs visits on a Dask cluster. The engine still paces each host, holds the cookies and commits."""

import asyncio
import pickle
import time
import uuid
from concurrent.futures import Future
from functools import lru_cache
from threading import get_ident

from siftwell.crawl.attempt import fill
from siftwell.crawl.loops import run_to_end
from siftwell.crawl.reader import CrawlReader
from siftwell.crawl.visitors import Batcher, Visitor
from siftwell.errors import import_extra
from siftwell.fetch.http import HttpFetcher
from siftwell.fetch.messages import Failure, Fetcher, Outgoing, Reply
from siftwell.parallel.cluster import Cluster
from siftwell.steps.reading import Job, Reading

Sent = tuple[Outgoing, Job, float]
Answer = tuple[Reply | Failure, Reading | None]
_BATCH = 32


class ClusterVisitor(Visitor):
    """Fetches and reads on the cluster. A kept page is read in this process, which has its body."""

    room = 4096
    remote = True

    def __init__(self, cluster: Cluster, fetcher: Fetcher, reader: CrawlReader) -> None:
        super().__init__(fetcher, reader)
        self._cluster = cluster
        self._pickled_reader = pickle.dumps(reader)
        self._batcher = Batcher(self._submit, _BATCH, 0.005)

    async def fetch(self, request: Outgoing, job: Job, gap: float) -> Answer:
        if request.destination:  # the folder is on this machine
            return await super().fetch(request, job, gap)
        return await self._batcher.add((request, job, gap))

    def _submit(self, visits: list[Sent]) -> Future[list[Answer]]:
        return self._cluster.submit(_Batch(self._pickled_reader, visits))

    async def close(self) -> None:
        self._batcher.drop()
        await super().close()


class _Batch:
    """A class of its own, because Dask logs a task's arguments and these hold cookies and headers."""

    def __init__(self, pickled_reader: bytes, visits: list[Sent]) -> None:
        self._pickled_reader = pickled_reader
        self._visits = visits
        self._name = f"siftwell-{uuid.uuid4()}"

    def __call__(self) -> list[Answer]:
        gap = max(gap for *_, gap in self._visits)
        if not gap:
            return run_to_end(self._visit_all())
        # Dask reruns a dead worker's batch at once, though the host may have just had these requests.
        begun = import_extra("distributed", "cluster").Event(self._name)
        if begun.is_set():
            time.sleep(gap)
        begun.set()
        answers = run_to_end(self._visit_all())
        begun.clear()
        return answers

    async def _visit_all(self) -> list[Answer]:
        reader, fetcher = _reader(self._pickled_reader, get_ident()), HttpFetcher()
        try:
            replies = await asyncio.gather(*(fetcher.fetch(request) for request, *_ in self._visits))
        finally:
            await fetcher.close()
        answers: list[Answer] = []
        for reply, (request, job, _) in zip(replies, self._visits, strict=True):
            reading = reader(job) if fill(job, reply, request.policy) else None
            if reading and isinstance(reply, Reply):
                reply.body = None
            answers.append((reply, reading))
        return answers


@lru_cache(maxsize=64)
def _reader(pickled: bytes, thread: int) -> CrawlReader:
    """Compiled once for each of a worker's threads, which cannot share one."""
    reader: CrawlReader = pickle.loads(pickled)
    return reader
