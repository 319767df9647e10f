"""The main job: crawl by a recipe, write the rows, and say whether to trust them."""

from collections.abc import Callable
from contextlib import ExitStack
from typing import NamedTuple

from msgspec.structs import astuple

from siftwell.base.garbage import rare_collections
from siftwell.base.paths import StrPath
from siftwell.crawl.engine import Engine, Stop
from siftwell.crawl.folder import FileFolder
from siftwell.crawl.loops import run_to_end
from siftwell.crawl.politeness.commons import Commons
from siftwell.crawl.progress import Progress
from siftwell.crawl.reader import CrawlReader
from siftwell.crawl.refresh import refresh_notes
from siftwell.crawl.setup import Setup
from siftwell.crawl.visitors import PoolVisitor, Visitor, new_fetcher
from siftwell.errors import UsageError
from siftwell.export.output import Output
from siftwell.fetch.early import EarlyReplies
from siftwell.fetch.messages import Fetcher
from siftwell.jobs.deliver import deliver, output_for
from siftwell.jobs.result import Result
from siftwell.parallel.workers import Worker, can_pickle
from siftwell.recipe.recipe import Recipe
from siftwell.steps.reading import Job, Reading
from siftwell.store.events import Effort
from siftwell.store.history import good_runs_before
from siftwell.store.journal import Journal
from siftwell.store.state import StateFile
from siftwell.store.stored_run import StoredRun
from siftwell.verdict.judge import judge
from siftwell.verdict.summary import Summary


class RunOptions(NamedTuple):
    state: StrPath | None = None
    output: StrPath | None = None
    rejected: StrPath | None = None
    max_pages: int | None = None
    retry_failed: bool = False
    accept: bool = False
    workers: int | None = None
    cluster: str | None = None
    spare: Worker[Job, Reading] | None = None
    files: StrPath | None = None
    name: str | None = None  # the recipe's, for the log
    on_news: Callable[[str], None] | None = None
    on_progress: Callable[[Progress], None] | None = None
    on_crawled: Callable[[], None] | None = None
    early: EarlyReplies | None = None
    problems: Callable[[StoredRun], list[str]] | None = None  # the caller's own reasons not to trust the run


class Member(NamedTuple):
    """One recipe of a fleet."""

    recipe: Recipe
    options: RunOptions


def run_recipe(recipe: Recipe, options: RunOptions) -> Result:
    with rare_collections(), RecipeRun(recipe, options) as job:
        job.open()
        return job.finish(run_to_end(job.crawl()))


class RecipeRun(ExitStack):
    """A run in three parts: `open`, `crawl` and `finish`. The constructor only checks the options."""

    def __init__(self, recipe: Recipe, options: RunOptions) -> None:
        super().__init__()
        for name, least in (("max_pages", 1), ("workers", 0)):
            if (value := getattr(options, name)) is not None and value < least:
                raise UsageError(f"{name} must be {least} or more")
        has_files = any(step.file for step in recipe.steps.steps.values())
        folder = FileFolder(options.files, options.output, options.state) if has_files else None
        self.setup = Setup(recipe, folder=folder)
        self._options = options
        self.effort = Effort()  # the run's own once it is open, and still there after an error
        self._output = output_for(
            recipe.written(recipe.tables()), options.output, options.rejected, [options.state, *recipe.files]
        )

    @property
    def is_delivered(self) -> bool:
        """Whether the output's files exist."""
        return self._output is None or all(path.exists() for path in self._output.paths)

    def open(self, http: Fetcher | None = None) -> StateFile:
        """Open the state file, and resume or begin the run. `http` is a fetcher that crawls share."""
        options, setup = self._options, self.setup
        state = self.enter_context(StateFile(options.state, write=True, create=True))
        self._journal, news = setup.open_run(state, retry_failed=options.retry_failed, name=options.name)
        self.effort = self._journal.effort
        if news and options.on_news:
            options.on_news(news)
        else:
            setup.warn_if_old()
        self._visitor = self._new_visitor(http)
        return state

    async def crawl(self, commons: Commons | None = None) -> Stop:
        options, folder = self._options, self.setup.folder
        engine = Engine(
            self.setup,
            self._journal,
            self._visitor,
            commons=commons,
            pause_after=options.max_pages,
            on_progress=options.on_progress,
        )
        stop = await engine.crawl()
        if folder and (not options.state or (stop.finished and not engine.progress.failed)):
            folder.drop_partials()
        return stop

    def finish(self, stop: Stop) -> Result:
        options, journal = self._options, self._journal
        if options.on_crawled:
            options.on_crawled()
        if options.problems:
            stop.problems.extend(options.problems(StoredRun(journal.state, journal.run, self.setup.recipe)))
        return conclude(self.setup, journal, stop, lambda _: self._output, accept=options.accept)

    def _new_visitor(self, http: Fetcher | None) -> Visitor:
        options, recipe, scope = self._options, self.setup.recipe, self.setup.scope(self._journal)
        reader = CrawlReader(recipe, scope, self._journal.run.day)
        fetcher = new_fetcher(recipe.crawl, scope, http)
        if options.cluster is None:
            return PoolVisitor(
                options.early.spending(fetcher) if options.early else fetcher,
                reader,
                options.workers,
                options.spare,
            )
        if recipe.crawl.browser or options.workers or not can_pickle(reader):
            raise UsageError(
                "a cluster does not go with workers, [crawl.browser], or own types that cannot be pickled"
            )
        from siftwell.crawl.cluster import ClusterVisitor
        from siftwell.parallel.cluster import Cluster

        return ClusterVisitor(self.enter_context(Cluster(options.cluster)), fetcher, reader)


def conclude(
    setup: Setup,
    journal: Journal,
    stop: Stop,
    output: Callable[[StoredRun], Output | None],
    *,
    accept: bool = False,
) -> Result:
    """Deliver a run's rows and record its verdict."""
    stored = StoredRun(journal.state, journal.run, setup.recipe)
    ledger = stored.ledger()

    def verdict() -> Summary:
        summary = judge(stored, ledger.tallies, finished=stop.finished, problems=stop.problems)
        if good := good_runs_before(stored.state, stored.run.id):
            # Imported here, as a first run has no use for it.
            from siftwell.drift.alarms import check_drift

            check_drift(stored, good, summary, accept=accept)
        summary.notes += filter(None, [setup.age_note])
        if setup.crawl.refresh:
            summary.notes += refresh_notes(setup.recipe, journal)
        journal.commit()
        summary.duration, summary.requests, summary.bytes, summary.retries = astuple(journal.effort)
        summary.duration = round(journal.effort.duration, 2)
        return summary

    with journal.state.wal.checkpointing():
        summary, written = deliver(ledger.walk(stored.results()), output(stored), verdict)
    journal.state.end_run(journal.run.id, summary.to_json(), finished=summary.finished, good=summary.ok)
    if log := journal.log:
        for problem in summary.problems:
            log("problem", note=problem)
        log("end", finished=summary.finished, ok=summary.ok, duration=summary.duration)
    return Result(journal.state, summary, written, setup.recipe)
