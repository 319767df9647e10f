"""Which pages go to a worker, and when. None of it may change a result, so only these tests would notice."""

import asyncio
import tomllib
from concurrent.futures import Future
from datetime import date
from unittest import mock

import pytest
from crawling import SHOP_RECIPE

import siftwell
from siftwell.crawl import visitors
from siftwell.crawl.attempt import Attempt
from siftwell.crawl.reader import CrawlReader
from siftwell.fetch.http import HttpFetcher
from siftwell.parallel import pool
from siftwell.steps.edges import Way
from siftwell.steps.reading import Job
from siftwell.steps.request import HttpRequest
from siftwell.steps.scope import Scope


class SilentWorker:
    """It takes batches and never answers."""

    ready = alive = True
    backlog = 0

    def __init__(self):
        self.paths = []

    def __class_getitem__(cls, _):
        return cls

    def load(self, function):
        return self

    def submit(self, jobs):
        self.paths += [job.request.url.removeprefix("http://shop.test") for job in jobs]
        return Future()

    def close(self):
        pass


@pytest.fixture(autouse=True)
def silent_workers(monkeypatch):
    monkeypatch.setattr(pool, "Worker", SilentWorker)
    monkeypatch.setattr(visitors, "_LINGER_SECONDS", 3600)


def job(path):
    return Job(HttpRequest(f"http://shop.test{path}"), "", Way.LINK, now=1.0, body=b"<h1>Jug</h1>")


def visitor_with(workers, pending, done=0):
    recipe = siftwell.Recipe.from_dict(tomllib.loads(SHOP_RECIPE))
    reader = CrawlReader(recipe, Scope(recipe.crawl, ["http://shop.test"]), date.today())
    visitor = visitors.PoolVisitor(HttpFetcher(), reader, workers, None)
    visitor.progress.found, visitor.progress.done = done + pending, done
    return visitor


async def start_reading(visitor, paths):
    tasks = [asyncio.create_task(visitor.read(Attempt(None, job(path), None, None))) for path in paths]
    await asyncio.sleep(0)
    return tasks


def products(count):
    return [f"/product/{n}" for n in range(count)]


@pytest.mark.parametrize(
    ("led_on", "to_fetch", "is_read_here"),
    [([True], 10, True), ([], 10, False), ([True, False], 10, False), ([True], 200, False)],
)
def test_a_page_like_one_that_led_on_is_read_here_while_little_is_left(led_on, to_fetch, is_read_here):
    async def run():
        visitor = visitor_with(1, 300 + to_fetch)
        waiting = await start_reading(visitor, products(300))
        for each in led_on:
            visitor.learn(job("/list/1"), led_on=each)
        (listing,) = await start_reading(visitor, ["/list/2"])
        assert listing.done() == is_read_here and not any(task.done() for task in waiting)
        await visitor.close()

    asyncio.run(run())


@pytest.mark.parametrize("last_goes_to_worker", [True, False])
def test_a_batch_is_sent_as_soon_as_no_other_page_can_join_it(last_goes_to_worker):
    async def run():
        visitor = visitor_with(1, 10)
        (worker,) = visitor.pool.workers
        waiting = await start_reading(visitor, products(9))
        assert not worker.paths
        if last_goes_to_worker:
            waiting += await start_reading(visitor, ["/product/9"])
        else:
            visitor.progress.done += 1
            visitor.learn(job("/list/1"), led_on=False)
        assert worker.paths == products(len(waiting))
        await visitor.close()

    asyncio.run(run())


@pytest.mark.parametrize(("pending", "done", "workers"), [(20, 5000, 1), (20, 20, 0), (1, 5000, 0)])
def test_a_long_listing_gets_one_worker_unless_its_pages_come_one_by_one(monkeypatch, pending, done, workers):
    # Each page takes a millisecond to read, and the next comes a millisecond later.
    ticks = iter(range(10_000))
    monkeypatch.setattr(pool, "time", mock.Mock(perf_counter=lambda: next(ticks) / 1000))
    monkeypatch.setattr(pool, "workers_wanted", lambda asked: 8)

    async def run():
        visitor = visitor_with(None, pending, done)
        for _ in range(100):
            visitor.pool.here([job("/list/1")])
        assert len(visitor.pool.workers) == workers
        await visitor.close()

    asyncio.run(run())


def test_a_crawl_tells_which_pages_brought_new_ones(site, tmp_path, monkeypatch):
    heard = {}
    monkeypatch.setattr(
        visitors.PoolVisitor, "learn", lambda _, job, led_on: heard.update({job.request.url: led_on})
    )
    site.pages = {"/": '<a href="/a">A</a>', "/a": '<a href="/">Home</a>'}
    written = {"crawl": {"start": site.url, "delay": 0}, "records": {"pages": {"fields": {"link": "a"}}}}
    siftwell.run(siftwell.Recipe.from_dict(written), tmp_path / "s")
    assert heard == {f"{site.url}/": True, f"{site.url}/a": False}
