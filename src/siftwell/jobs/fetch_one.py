"""Single pages, fetched as politely as in a crawl, and kept if asked."""

from collections.abc import Collection
from pathlib import Path

from msgspec.structs import replace

from siftwell.crawl.reader import CrawlReader
from siftwell.crawl.settings import with_settings
from siftwell.crawl.setup import Setup
from siftwell.document import Document
from siftwell.errors import SiftwellError
from siftwell.extraction.results import Absent, SavedPage
from siftwell.fetch.early import EarlyReplies
from siftwell.recipe.recipe import Recipe
from siftwell.steps.edges import Way
from siftwell.steps.reading import Job, Reading
from siftwell.store.journal import Journal
from siftwell.store.model import Stage
from siftwell.store.state import StateFile
from siftwell.store.stored_run import StoredRun

_NO_RECIPE = Recipe(records=())


def fetch_page(
    url: str,
    recipe: Recipe = _NO_RECIPE,
    *,
    cache: Path | None = None,
    refresh: bool = False,
    early: EarlyReplies | None = None,
) -> SavedPage:
    """Fetch one URL with the recipe's headers, body, login, browser and limits, or find it in `cache`."""
    crawl = replace(recipe.crawl, follow=(), sitemaps=False, max_pages=None, allow=(), deny=(), fail_if=())
    setup = Setup(with_settings(Recipe(records=(), crawl=crawl, vars=recipe.vars), start=url), is_trial=True)
    with StateFile(cache, write=True, create=True) as state:
        for run in () if refresh else reversed(state.runs()):
            if run.fetch_digest == setup.fetch_digest:
                page = _first_page(StoredRun(state, run), setup)
                if isinstance(page, SavedPage):
                    return page
        journal, _ = setup.open_run(state)
        crawl_path(setup, journal, (), early)
        state.set_stage(journal.run.id, Stage.FINISHED)
        journal.commit()
        page = _first_page(StoredRun(state, journal.run), setup)
    if isinstance(page, Absent):
        raise SiftwellError(f"cannot fetch {setup.first_start}: {page.why}")
    return page


class _PathReader(CrawlReader):
    """Follows only the first item of each page, and only into the given `steps`."""

    steps: Collection[str] = ()

    def read(self, job: Job, document: Document) -> Reading:
        reading = super().read(job, document)
        edges = [edge for edge in reading.edges if edge.way is Way.FIRST and edge.step in self.steps]
        reading.links = []
        reading.edges = list({edge.step: edge for edge in reversed(edges)}.values())
        return reading


def crawl_path(
    setup: Setup, journal: Journal, steps: Collection[str], early: EarlyReplies | None = None
) -> None:
    """Fetch the first start page and, below it, one page of each of these steps."""
    # Imported here, so that a page from the cache does not wait for the HTTP client to load.
    from siftwell.crawl.engine import Engine
    from siftwell.crawl.loops import run_to_end
    from siftwell.crawl.visitors import Visitor, new_fetcher

    scope = setup.scope(journal)
    reader = _PathReader(setup.recipe, scope, journal.run.day)
    reader.steps = steps
    fetcher = new_fetcher(setup.crawl, scope)
    engine = Engine(setup, journal, Visitor(early.keeping(fetcher) if early else fetcher, reader))
    if problems := run_to_end(engine.crawl()).problems:
        raise SiftwellError(problems[0])


def _first_page(stored: StoredRun, setup: Setup) -> SavedPage | Absent:
    page = stored.arrival(stored.visit_of(setup.first.url, setup.first.variant))
    return page if isinstance(page, Absent) else stored.saved(page)
