"""Everything that is settled before the first request: the start pages, and which run to go on with."""

import hashlib
import json
from collections.abc import Iterator
from datetime import date
from itertools import islice
from pathlib import Path

from siftwell.crawl.session.credentials import Credentials
from siftwell.crawl.settings import without_secrets
from siftwell.errors import StateError, UsageError
from siftwell.extraction.wanted import ANY_FORMAT, Wanted
from siftwell.recipe.recipe import Recipe
from siftwell.recipe.steps import CRAWL
from siftwell.steps.edges import Edge, Way
from siftwell.steps.firsts import FirstRequests, step_origins
from siftwell.steps.reader import wanted_for
from siftwell.steps.scope import Scope
from siftwell.steps.secrets import Secrets
from siftwell.store.journal import Journal
from siftwell.store.model import Driver, Run, Stage, Visit
from siftwell.store.state import StateFile

# Settings that change how fast or how patiently a crawl goes, and not which rows come out.
_PACE_KEYS = ("delay", "concurrency", "retries", "timeout")
_FETCH_KEYS = ("headers", "post", "login", "browser")
_DRIVERS = {Driver.RECIPE: "a recipe", Driver.SCRAPER: "a WebScraper", Driver.ITERATOR: "a SiteCrawler"}


class Setup:
    """Making one checks the secrets and the first start URL, before any file is made."""

    def __init__(self, recipe: Recipe, *, is_trial: bool = False) -> None:
        """A trial asks for the first start page alone, and takes it in any format that can be read."""
        self.recipe = recipe
        self.crawl = crawl = recipe.crawl
        self._is_trial = is_trial
        self._driver = (
            Driver.SCRAPER if recipe.is_coded else Driver.RECIPE if recipe.records else Driver.ITERATOR
        )
        self.credentials = Credentials(crawl, recipe.steps.common_headers)
        self._secrets = Secrets(recipe)
        self._secrets.require()
        self._wanted = {name: wanted_for(step) for name, step in recipe.steps.steps.items()}
        first = next(self._starts(date.today()), None)
        if first is None:
            raise UsageError(
                'there is nowhere to start: give start = ["https://..."] under [crawl], or --start'
            )
        self.first = first.request
        self.first_start = first.request.url
        digest = hashlib.sha256()
        # By their bytes, since reading a million URLs again would hold up a resume.
        used = recipe.steps.variables_in(recipe.steps.all_keys())
        for path in filter(None, [crawl.start_file, *(recipe.vars[name].file for name in used)]):
            with Path(path).open("rb") as file:
                hashlib.file_digest(file, lambda: digest)
        stored = without_secrets(recipe).to_dict()
        self._stored = json.dumps(stored)
        plan = {key: value for key, value in stored["crawl"].items() if key not in _PACE_KEYS}
        digest.update(json.dumps({**stored, "crawl": plan}).encode())
        self._plan_digest = digest.hexdigest()
        fetching = json.dumps([*map(plan.get, _FETCH_KEYS), *crawl.accept_status], sort_keys=True)
        self.fetch_digest = hashlib.sha256(fetching.encode()).hexdigest()

    def _starts(self, today: date) -> Iterator[Edge]:
        starts = FirstRequests(self.recipe, Scope(self.crawl, (), self._secrets), today).starts()
        return islice(starts, 1) if self._is_trial else starts

    def add_starts(self, journal: Journal) -> None:
        journal.add_starts(self._starts(journal.run.day))

    def scope(self, journal: Journal) -> Scope:
        return Scope(self.crawl, journal.origins, self._secrets, step_origins(self.recipe))

    def wanted(self, visit: Visit) -> Wanted | None:
        """The formats that a visit can use; None for any at all."""
        if self._is_trial:
            return ANY_FORMAT
        is_asked_for = visit.step == CRAWL and visit.way >= Way.NEXT
        return None if is_asked_for and self.recipe.is_coded else self._wanted.get(visit.step)

    def open_run(self, state: StateFile, *, retry_failed: bool = False) -> tuple[Journal, str | None]:
        """Resume the unfinished run or begin one. Also gives a sentence on which it was, if that is news."""
        latest = next(reversed(state.runs()), None)
        if latest and latest.driver is not self._driver:
            raise StateError(
                f"{state.path} holds the crawl of {_DRIVERS[latest.driver]}, not of "
                f"{_DRIVERS[self._driver]}. "
                "Use another state file."
            )
        if retry_failed and latest is None:
            raise UsageError(f"there is no earlier run in {state.path or 'the state file'} to retry")
        going_on = latest if latest and (retry_failed or latest.stage is not Stage.FINISHED) else None
        if going_on and retry_failed:
            state.set_stage(going_on.id, Stage.CRAWLING)
        if going_on and going_on.plan_digest == self._plan_digest and not self._is_trial:
            journal, news = self._resume(state, going_on, retry_failed)
        else:
            own_types = json.dumps(list(self.recipe.types))
            run = state.begin_run(self._driver, self._stored, own_types, self._plan_digest, self.fetch_digest)
            journal = Journal(state, run)
            self.add_starts(journal)
            news = (
                going_on
                and "The recipe has changed, so it is applied afresh; kept pages that still serve are reused."
            )
        journal.commit()
        return journal, news

    def _resume(self, state: StateFile, run: Run, retry_failed: bool) -> tuple[Journal, str | None]:
        state.set_recipe(run.id, self._stored)
        journal = Journal(state, state.run(run.id))
        if retry_failed:
            failed = journal.reopen_failed()
            return journal, f"Trying again what failed in run {run.id} ({failed:,})."
        return journal, f"Resuming run {run.id}."
