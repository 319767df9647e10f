import asyncio
import contextlib
import csv
import os
import subprocess
import sys
import tempfile
import tomllib
from concurrent.futures import Future
from contextlib import closing
from datetime import date
from functools import partial
from importlib import import_module
from itertools import pairwise
from pathlib import Path

import aspnet
import chain
import pytest
from crawling import SHOP_RECIPE, crawl, shop, start_command, wait_until
from msgspec.structs import replace

import siftwell
from siftwell.crawl.attempt import Attempt
from siftwell.crawl.reader import CrawlReader
from siftwell.crawl.visitors import Batcher, PoolVisitor
from siftwell.fetch.http import HttpFetcher
from siftwell.jobs.extract import reader_for
from siftwell.jobs.head_start import unchecked_crawl
from siftwell.parallel.pool import Pool
from siftwell.parallel.workers import Worker, WorkerLost
from siftwell.sources.pages import Sources
from siftwell.steps.edges import Way
from siftwell.steps.reading import Job
from siftwell.steps.request import HttpRequest
from siftwell.steps.scope import Scope


def test_a_worker_answers_its_batches_in_order():
    with closing(Worker().load(sorted)) as worker:
        answers = [worker.submit(["b", "a"]), worker.submit(["c" * 3_000_000])]
        assert [answer.result() for answer in answers] == [["a", "b"], ["c" * 3_000_000]]


def test_a_dead_worker_loses_its_batches_aloud():
    with closing(Worker().load(sys.exit)) as worker:
        for _ in range(2):
            with pytest.raises(WorkerLost):
                worker.submit([1]).result()


def test_a_worker_ends_with_its_killed_parent(tmp_path):
    script = (
        "import os, siftwell.parallel.workers as w\n"
        "worker = w.Worker().load(eval)\n"
        "print(worker.submit('__import__(\"os\").getpid()').result(), flush=True)\n"
        "os._exit(1)"
    )
    worker = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout.strip()

    def has_ended():
        state = subprocess.run(["ps", "-o", "stat=", "-p", worker], capture_output=True, text=True).stdout
        return not state.strip() or "Z" in state

    assert worker.isdigit()
    wait_until(has_ended, 20)


def test_pages_read_by_a_worker_equal_those_read_here_even_if_it_dies():
    recipe = siftwell.Recipe.from_dict(tomllib.loads(SHOP_RECIPE))
    reader = CrawlReader(recipe, Scope(recipe.crawl, ["http://shop.test"]), date.today())
    pages = shop(40).items()
    jobs = [
        Job(HttpRequest(f"http://shop.test{path}"), "", Way.LINK, now=1.0, body=html.encode())
        for path, html in pages
    ]
    attempts = [Attempt(None, job, None, None) for job in jobs]

    async def read_all():
        visitor = PoolVisitor(HttpFetcher(), reader, 1, None)
        visitor.progress.found = 99
        (worker,) = visitor.pool.workers
        wait_until(lambda: worker.ready)
        by_worker = await asyncio.gather(*map(visitor.read, attempts))
        cut_off = asyncio.gather(*map(visitor.read, attempts))
        worker._process.kill()
        readings = by_worker, await cut_off
        await visitor.close()
        return readings

    def unpacked(readings):  # each process packs against a dictionary of its own
        return [replace(reading, packed=None) for reading in readings]

    assert list(map(unpacked, asyncio.run(read_all()))) == [unpacked(map(reader, jobs))] * 2


def test_pages_read_together_equal_those_read_alone_and_a_fault_stays_with_its_page():
    written = tomllib.loads(SHOP_RECIPE)
    written["crawl"] |= {"fail_if": [".error"], "follow": ["a", "a.postback"]}
    written["records"]["links"] = {"each": "a", "fields": {"to": {"attr": "href"}, "says": {}, "n": {}}}
    recipe = siftwell.Recipe.from_dict(written)
    pages = [
        *shop(3).items(),
        ("/error", '<p class="error">Sorry</p><a href="/elsewhere">on</a>'),
        ("/formless", """<a href="javascript:__doPostBack('grid','Page$2')">2</a>"""),
        ("/moved", '<meta http-equiv="refresh" content="0; url=/there">'),
        ("/product/large", '<article data-sku="L"><p class="price">£1</p>' + "words " * 100_000),
        ("/product/json", '{"message": "busy"}'),
        ("/product/unpriced", '<article data-sku="U"></article>'),
        *shop(2).items(),
    ]
    jobs = [
        Job(HttpRequest(f"http://shop.test{path}"), "", Way.LINK, now=1.0, body=html.encode())
        for path, html in pages
    ]
    together, alone = (
        CrawlReader(recipe, Scope(recipe.crawl, ["http://shop.test"]), date.today()) for _ in range(2)
    )
    readings = together.read_all(jobs)
    assert readings == list(map(alone, jobs))
    faulty = [path for (path, _), reading in zip(pages, readings, strict=True) if reading.fault]
    assert faulty == ["/error", "/formless"]


def test_a_batch_ends_at_its_length_or_at_a_megabyte():
    batches = []

    def submit(batch):
        batches.append(batch)
        answer = Future()
        answer.set_result([-value for value in batch])
        return answer

    async def add_all(sizes):
        batcher = Batcher(submit, 3, 0.001)
        return await asyncio.gather(*(batcher.add(n, size) for n, size in enumerate(sizes)))

    assert asyncio.run(add_all([1, 1, 1, 600_000, 600_000, 1])) == [0, -1, -2, -3, -4, -5]
    assert batches == [[0, 1, 2], [3, 4], [5]]


@pytest.mark.parametrize(
    ("written", "found"),
    [
        ('extends = "base.toml"\n[crawl]\ndelay = 0', {"delay": 0, "concurrency": 32}),
        ('extends = "missing.toml"', {}),
        ("crawl = 5", {}),
        ("[crawl", {}),
    ],
)
def test_the_head_start_sees_through_extends_and_leaves_errors_to_the_loader(tmp_path, written, found):
    (tmp_path / "base.toml").write_text("[crawl]\nconcurrency = 32")
    (tmp_path / "shop.toml").write_text(written)
    assert unchecked_crawl(tmp_path / "shop.toml") == found


@pytest.mark.skipif(sys.platform == "win32", reason="it has no /dev/stdin")
def test_the_head_start_does_not_use_up_a_piped_recipe(site, cli):
    site.pages = shop(3)
    options = "--start", site.url, "--state", "shop.siftwell", "-o", "shop.csv"
    assert cli("run", "/dev/stdin", *options, input=SHOP_RECIPE).returncode == 0


def test_extraction_in_workers_keeps_the_order(tmp_path, cli):
    (tmp_path / "shop.toml").write_text(SHOP_RECIPE)
    (tmp_path / "pages").mkdir()
    for n in range(1500):
        padding = "<p>words</p>" * 1500
        (tmp_path / "pages" / f"{n}.html").write_text(
            f'<article data-sku="S{n}"><i class=price>£1</i>{padding}'
        )
    printed = cli("extract", "shop.toml", "pages", "--workers", 1).stdout
    assert [line.split('"')[3] for line in printed.splitlines()] == [f"S{n}" for n in range(1500)]


@pytest.mark.filterwarnings("error::pytest.PytestUnraisableExceptionWarning")
@pytest.mark.parametrize("noise", [b"\n", b"a library's banner", "\u017d".encode()])
def test_a_worker_whose_output_is_spoilt_is_lost(noise):
    with closing(Worker().load(partial(os.write, 1))) as worker, pytest.raises(WorkerLost):
        worker.submit(noise).result(timeout=60)


UNLOADABLE = """
class Length(Exception):
    def __init__(self, value, unit):
        super().__init__(value)  # pickle calls the class with these arguments, which are too few

def lengths(values):
    return [Length(value, "m") for value in values]
"""


def test_a_batch_whose_answer_cannot_be_unpickled_is_done_here(tmp_path, monkeypatch):
    (tmp_path / "unloadable.py").write_text(UNLOADABLE)
    monkeypatch.syspath_prepend(tmp_path)
    with closing(Pool(import_module("unloadable").lengths, 1)) as pool:
        wait_until(lambda: pool.has_room(1))
        assert [each.args for each in pool.in_order([[1, 2], [3]], 3)] == [(1,), (2,), (3,)]


def test_a_worker_reads_a_state_files_pages_itself(site, tmp_path):
    site.pages = shop(5)
    recipe = siftwell.Recipe.from_dict(tomllib.loads(SHOP_RECIPE))
    siftwell.run(recipe, tmp_path / "s", start=site.url)
    with (
        Sources([str(tmp_path / "s")]) as sources,
        closing(Worker().load((read := reader_for(recipe, sources)).read_all)) as worker,
    ):
        readings = worker.submit(list(sources.unopened())).result()
        assert readings == list(map(read, sources))
    assert readings[-1].result.sets[0].rows[0][0] == "S4"


@pytest.fixture
def cluster(tmp_path):
    """A real scheduler and two worker processes."""
    distributed = pytest.importorskip("distributed")
    dask = [sys.executable, "-m", "dask"]
    quiet = {"cwd": tmp_path, "stderr": subprocess.DEVNULL}
    with distributed.LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address=None) as scheduler:
        address = scheduler.scheduler_address
        options = ["--host", "127.0.0.1", "--nthreads", "1", "--no-nanny", "--no-dashboard"]
        workers = [subprocess.Popen([*dask, "worker", address, *options], **quiet) for _ in range(2)]
        try:
            wait_until(lambda: len(scheduler.scheduler.workers) == 2)
            yield address, workers, scheduler.scheduler
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()


def test_a_cluster_loses_a_worker_and_then_the_coordinator_but_no_row(site, tmp_path, cli, cluster):
    address, workers, scheduler = cluster
    site.pages = shop(20)
    (tmp_path / "shop.toml").write_text(SHOP_RECIPE)
    base = ["run", "shop.toml", "--start", site.url]
    cli(*base, "--state", "local.siftwell", "-o", "local.csv")
    site.hits.clear()

    def kill_the_busy_worker(_):
        (busy,) = (worker.pid for worker in scheduler.workers.values() if worker.processing)
        next(worker for worker in workers if worker.pid == busy).kill()
        return "<p>never read"

    site.pages["/product/3"] = [kill_the_busy_worker, site.pages["/product/3"]]
    command = [*base, "--delay", 0.1, "--cluster", address, "-o", "cluster.csv"]
    coordinator = start_command(tmp_path, *command)
    wait_until(lambda: len(site.paths) >= 14)
    coordinator.kill()
    coordinator.communicate()
    assert cli(*command).returncode == 0
    assert (tmp_path / "cluster.csv").read_bytes() == (tmp_path / "local.csv").read_bytes()
    assert sum(worker.poll() is None for worker in workers) == 1
    assert min(later.at - earlier.at for earlier, later in pairwise(site.hits)) >= 0.075

    cli("export", "local.siftwell", "-o", "pages.warc.gz")
    assert (
        cli("extract", "shop.toml", "pages.warc.gz", "--cluster", address, "-o", "warc.csv").returncode == 0
    )
    assert (tmp_path / "warc.csv").read_bytes() == (tmp_path / "local.csv").read_bytes()


def test_steps_and_forms_give_the_same_bytes_on_a_cluster(site, tmp_path, cli, cluster):
    def on_both(name, recipe, start):
        (tmp_path / f"{name}.toml").write_text(recipe)
        run = ["run", f"{name}.toml", "--start", start, "--delay", 0]
        assert cli(*run, "--state", "local.siftwell", "-o", "local.csv").returncode == 0
        (tmp_path / "local.siftwell").unlink()
        for words in (run, ["extract", f"{name}.toml", f"{name}.siftwell"]):
            done = cli(*words, "--cluster", cluster[0], "-o", "cluster.csv")
            assert done.returncode == 0, done.stderr
            assert (tmp_path / "cluster.csv").read_bytes() == (tmp_path / "local.csv").read_bytes()
            (tmp_path / "cluster.csv").unlink()
        with (tmp_path / "local.csv").open(newline="", encoding="utf-8-sig") as file:
            return list(csv.DictReader(file))

    chain.serve(site)
    rows = on_both("chain", chain.RECIPE, site.url)
    assert [(row["region"], int(row["store"]), row["item"]) for row in rows] == chain.expected()

    site.fallback = aspnet.Search()
    search = Path(__file__).parents[2] / "examples" / "steps" / "court_search.toml"
    rows = on_both("search", search.read_text(), f"{site.url}/Search.aspx")
    assert [row["number"] for row in rows] == aspnet.cases(2025, 2026)


def test_a_cluster_leaves_downloads_to_the_coordinator(site, tmp_path, cluster):
    site.pages = {"/": "<a href=/a.bin>a</a>", "/a.bin": "bytes"}
    records = {"docs": {"each": "a", "fields": {"doc": {"type": "file"}}}}
    # The workers are in another folder, where this relative path would mean something else.
    with contextlib.chdir(tempfile.mkdtemp(dir=tmp_path)):
        (record,) = crawl(site.url, records, run={"cluster": cluster[0], "files": "got"}).records()
        assert Path("got", record["doc"]).read_text() == "bytes"


def test_an_unpaced_crawl_has_its_worker_started_ahead(site, tmp_path, cli):
    site.pages = shop(300)
    (tmp_path / "shop.toml").write_text(SHOP_RECIPE)
    run = ["run", "shop.toml", "--start", site.url, "--concurrency", "32"]
    ahead, alone = cli(*run, "--state", "a"), cli(*run, "--state", "b", "--workers", "0")
    assert ahead.stdout == alone.stdout
    assert ahead.stdout.count("\n") == 300
