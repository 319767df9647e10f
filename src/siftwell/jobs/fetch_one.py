"""One page, fetched with all of a crawl's manners, and kept if asked."""

from pathlib import Path

from msgspec.structs import replace

from siftwell.crawl.setup import Setup, with_settings
from siftwell.errors import SiftwellError
from siftwell.extraction.results import SavedPage
from siftwell.recipe.crawl_plan import Crawl
from siftwell.recipe.recipe import Recipe
from siftwell.store.journal import Journal
from siftwell.store.model import Stage, Style
from siftwell.store.state import StateFile
from siftwell.store.stored_run import StoredRun

_DEFAULTS = Crawl()


def fetch_page(
    url: str, crawl: Crawl = _DEFAULTS, *, cache: Path | None = None, refresh: bool = False
) -> SavedPage:
    """`crawl` lends its headers, login, browser and limits. `cache` is a state file of its own."""
    moved = with_settings(Recipe(records=(), crawl=crawl), start=url).crawl
    alone = replace(moved, follow=(), paginate=None, sitemaps=False, max_pages=None, allow=(), deny=())
    setup = Setup(Recipe(records=(), crawl=alone), Style.ITERATOR, reads_data=True)
    with StateFile(cache, write=True, create=True) as state:
        for run in () if refresh else reversed(state.runs()):
            if run.fetch_digest == setup.fetch_digest:
                page = _page_of(StoredRun(state, run), setup)
                if isinstance(page, SavedPage):
                    return page
        journal, _ = setup.open_run(state)
        _crawl(setup, journal)
        state.set_stage(journal.run.id, Stage.FINISHED)
        journal.commit()
        page = _page_of(StoredRun(state, journal.run), setup)
    if isinstance(page, str):
        raise SiftwellError(f"cannot fetch {setup.first_start}: {page}")
    return page


def _crawl(setup: Setup, journal: Journal) -> None:
    # Imported here, so that a page from the cache does not wait for the HTTP client to load.
    from siftwell.crawl.engine import Engine
    from siftwell.crawl.loops import run_to_end
    from siftwell.crawl.reader import Reader
    from siftwell.crawl.visitors import LocalVisitor

    reader = Reader(setup.recipe, journal.start_hosts)
    engine = Engine(setup, journal, reader, lambda fetcher, _: LocalVisitor(fetcher, reader, 0, int))
    if problems := run_to_end(engine.crawl()).problems:
        raise SiftwellError(problems[0])


def _page_of(stored: StoredRun, setup: Setup) -> SavedPage | str:
    page = stored.arrival(setup.first_start)
    return page if isinstance(page, str) else stored.saved(page)
