"""Everything that is settled before the first request: the start pages, and which run to go on with."""

import hashlib
import json
import logging
import re
import time
import warnings
from collections.abc import Iterator
from datetime import date
from itertools import islice
from pathlib import Path
from typing import Any

from siftwell.base.patterns import lazy_regex
from siftwell.base.terminal import counted
from siftwell.crawl.folder import FileFolder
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
from siftwell.steps.secrets import SHORTEST_COOKIE, Secrets
from siftwell.steps.url_keys import start_urls_with_keys
from siftwell.store.events import LOGGER, EventLog
from siftwell.store.host_state import HostState
from siftwell.store.journal import Journal
from siftwell.store.model import Driver, Run, Stage, Visit
from siftwell.store.state import StateFile
from siftwell.store.stored_run import StoredRun

# Settings that change how fast or how patiently a crawl goes, and not which rows come out.
_PACE_KEYS = ("delay", "concurrency", "retries", "timeout")
_FETCH_KEYS = ("headers", "post", "login", "browser")
# Long enough to mend a failed export on the same day, and short enough that a daily job fetches anew.
FRESH_SECONDS = 12 * 3600
_USER_FIELD = lazy_regex(r"(?:user|login|mail|account)[-_]?(?:name|id)?\]?$", re.I)
_DRIVERS = {Driver.RECIPE: "a recipe", Driver.SCRAPER: "a WebScraper", Driver.ITERATOR: "a SiteCrawler"}


class Setup:
    """A recipe made ready to crawl. Its secrets and first start URL are checked before any file is made."""

    def __init__(self, recipe: Recipe, *, is_trial: bool = False, folder: FileFolder | None = None) -> None:
        """A trial asks for the first start page alone, and takes it in any format that can be read."""
        self.recipe = recipe
        self.folder = folder
        self.crawl = crawl = recipe.crawl
        self._is_trial = is_trial
        self._age: float | None = None  # in seconds, of the pages that the run had when it was opened
        self._driver = (
            Driver.SCRAPER if recipe.is_coded else Driver.RECIPE if recipe.records else Driver.ITERATOR
        )
        self.credentials = Credentials(crawl, recipe.steps.common_headers)
        self._secrets = Secrets(recipe, start_urls_with_keys(crawl.start_file) if crawl.start_file else ())
        self._secrets.require()
        self._wanted = {name: wanted_for(step) for name, step in recipe.steps.steps.items()}
        first = next(self._starts(date.today()), None)
        if first is None:
            raise UsageError(
                'there is nowhere to start: give start = ["https://..."] under [crawl], or --start'
            )
        self.first = first.request
        self.first_start = first.request.url
        stored = without_secrets(recipe).to_dict()
        self._stored = json.dumps(stored)
        self._plan_digest = self._digest_of_plan(stored)
        fetching = [*map(stored["crawl"].get, _FETCH_KEYS), *crawl.accept_status, *self._secrets.digests()]
        fetching += _settings(recipe, self.credentials, self._secrets)
        self.fetch_digest = hashlib.sha256(json.dumps(fetching, sort_keys=True).encode()).hexdigest()

    def _digest_of_plan(self, stored: dict[str, Any]) -> str:
        """A digest of all that decides which rows come out. A run is resumed only while it stays the same."""
        recipe, digest = self.recipe, hashlib.sha256()
        used = recipe.steps.variables_in(recipe.steps.all_keys())
        # Files count by their bytes, since parsing a million URLs again would hold up a resume.
        for path in filter(None, [self.crawl.start_file, *(recipe.vars[name].file for name in used)]):
            with Path(path).open("rb") as file:
                hashlib.file_digest(file, lambda: digest)
        crawl = {key: value for key, value in stored["crawl"].items() if key not in _PACE_KEYS}
        digest.update(json.dumps({**stored, "crawl": crawl}).encode())
        digest.update("".join(self._secrets.digests()).encode())
        # An edited plugin must not finish a run that its old version began.
        digest.update(b"".join(getattr(each, "digest", b"") for each in recipe.types.values()))
        return digest.hexdigest()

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

    def finished_since(self, state: StateFile, moment: float) -> Run | None:
        """The latest run, if it is of this very recipe, and ended after that moment and not long ago."""
        run = next(reversed(state.runs()), None)
        is_done = run and run.stage is Stage.FINISHED and run.plan_digest == self._plan_digest
        return (
            run
            if run and is_done and (run.ended_at or 0) >= max(moment, time.time() - FRESH_SECONDS)
            else None
        )

    def open_run(
        self, state: StateFile, *, retry_failed: bool = False, name: str | None = None
    ) -> tuple[Journal, str | None]:
        """Resume the unfinished run or begin one. Also gives a sentence on which it was, if that is news.

        `name` is the recipe's, for the log.
        """
        latest = next(reversed(state.runs()), None)
        if latest and latest.driver is not self._driver:
            raise StateError(
                f"{state.path} holds the crawl of {_DRIVERS[latest.driver]}, not of "
                f"{_DRIVERS[self._driver]}. Use another state file."
            )
        if retry_failed and latest is None:
            raise UsageError(f"there is no earlier run in {state.path or 'the state file'} to retry")
        going_on = latest if latest and (retry_failed or latest.stage is not Stage.FINISHED) else None
        if going_on and retry_failed:
            state.set_stage(going_on.id, Stage.CRAWLING)
        news, self._age = None, None
        if going_on:
            first, last = state.fetch_times(going_on)
            self._age = time.time() - first
            if not retry_failed and time.time() - last > FRESH_SECONDS and self._is_crawled(state, going_on):
                news = f"Starting afresh: run {going_on.id} was not delivered, and is {_span(self._age)} old."
                going_on = self._age = None
        if going_on and going_on.plan_digest == self._plan_digest and not self._is_trial:
            journal, news = self._resume(state, going_on, retry_failed)
        else:
            given = self._stored, json.dumps(list(self.recipe.types)), self._plan_digest, self.fetch_digest
            run = state.begin_run(self._driver, *given, reuse=going_on is not None)
            journal = Journal(state, run)
            self.add_starts(journal)
            if going_on:
                news = (
                    "The recipe has changed, so it is applied afresh; kept pages that still serve are reused."
                )
            if run.reuse_from == run.id:
                self._age = None
        journal.commit()
        if LOGGER.isEnabledFor(logging.INFO):
            from siftwell.export.redaction import LogRedactor

            cookies = [cookie.header for cookie in HostState(journal).cookies()]
            journal.log = EventLog(name, journal.run.id, LogRedactor(self.recipe, cookies))
            journal.log("start", url=self.first_start, note=news)
        return journal, news if self._age is None else f"{news} Its pages are up to {_span(self._age)} old."

    def _is_crawled(self, state: StateFile, run: Run) -> bool:
        """Whether a run has only its delivery left, so that going on would make no request."""
        journal, limit = Journal(state, run), self.crawl.max_pages
        return not journal.totals()[1] or (limit is not None and journal.fetched() >= limit)

    @property
    def age_note(self) -> str | None:
        """A note on how old the pages of a resumed run are."""
        return (
            None if self._age is None else f"This run was resumed, with pages up to {_span(self._age)} old."
        )

    def warn_if_old(self) -> None:
        """Warn of a resumed run's old pages, since a caller in Python sees no ledger."""
        if self._age is not None and self._age > FRESH_SECONDS:
            warnings.warn(f"siftwell: {self.age_note}", RuntimeWarning, stacklevel=3)

    def _resume(self, state: StateFile, run: Run, retry_failed: bool) -> tuple[Journal, str | None]:
        state.set_recipe(run.id, self._stored)
        journal = Journal(state, state.run(run.id))
        if self.folder:
            self.folder.reopen_missing(StoredRun(state, journal.run, self.recipe), journal)
        if retry_failed:
            failed = journal.reopen_failed()
            return journal, f"Trying again what failed in run {run.id} ({failed:,})."
        return journal, f"Resuming run {run.id}."


def _settings(recipe: Recipe, credentials: Credentials, secrets: Secrets) -> list[str]:
    """Values that choose what a site sends and that the stored recipe lacks: a language, a shop, a user.

    Tokens are left out, since they are renewed while the pages stay the same.
    """
    crawl = recipe.crawl
    filled = [text for name, text in recipe.steps.common_headers.items() if text != crawl.headers[name]]
    cookies = (pair.strip() for pair in credentials.headers.get("Cookie", "").split(";"))
    choices = [pair for pair in cookies if 0 < len(pair.partition("=")[2]) < SHORTEST_COOKIE]
    users = [value for name, value in credentials.login.items() if _USER_FIELD.search(name)]
    return [*filled, *choices, *users, *secrets.settings]


def _span(seconds: float) -> str:
    for unit, length in (("day", 86_400), ("hour", 3600)):
        if seconds >= 2 * length:
            return counted(round(seconds / length), unit)
    return counted(int(max(seconds, 0) // 60) + 1, "minute")
