"""Reads a kept page again, for what the state file does not hold: each field's raw text, and the markup."""

from functools import cached_property

from siftwell.extraction.extractor import Extractor
from siftwell.extraction.results import ItemTrace
from siftwell.steps.edges import Way
from siftwell.store.model import Visit
from siftwell.store.stored_run import StoredRun


class Rereader:
    """Reads a run's kept pages again. The user's own types are not stored, so they give text."""

    def __init__(self, run: StoredRun) -> None:
        self._run = run

    @cached_property
    def _extractor(self) -> Extractor:
        return Extractor(self._run.recipe)

    def traces(self, page: Visit) -> list[ItemTrace]:
        """How each item of a page was read. A WebScraper's pages give none, as its code is not at hand."""
        traces: list[ItemTrace] = []
        if not self._run.recipe.is_coded and page.body is not None:
            saved = self._run.saved(page)
            self._extractor.extract(saved, page.step, named_only=page.way is Way.NAMED, trace=traces.append)
        return traces
