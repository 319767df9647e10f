"""Reads a kept page again, for what the state file does not hold: each field's raw text, and the markup."""

from functools import cached_property

from siftwell.extraction.extractor import Extractor
from siftwell.extraction.results import ItemTrace
from siftwell.store.history import PastRun
from siftwell.store.model import PageRow, Role, Style


class Rereader:
    """The user's own types are not stored, so their fields come back as text."""

    def __init__(self, run: PastRun) -> None:
        self._run = run

    @cached_property
    def _extractor(self) -> Extractor:
        return Extractor(self._run.recipe)

    def traces(self, page: PageRow) -> list[ItemTrace]:
        """None for a WebScraper, whose code is not at hand."""
        if self._run.run.style is not Style.RECIPE or page.body is None:
            return []
        traces: list[ItemTrace] = []
        self._extractor.extract(
            self._run.saved(page),
            details=detail_sets(self._run, page),
            named_only=not page.roles & Role.PAGE,
            trace=traces.append,
        )
        return traces


def detail_sets(run: PastRun, page: PageRow) -> list[str]:
    """The record sets for which the run fetched a page as a detail page."""
    sets = enumerate(run.recipe.records)
    return [record_set.name for position, record_set in sets if page.roles & Role.DETAIL << position]
