"""Everything that is settled before the first request: the start URLs, and which run to go on with."""

import hashlib
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from siftwell.base.urls import host_of, origin_of
from siftwell.crawl.session.credentials import Credentials
from siftwell.errors import StateError, UsageError
from siftwell.extraction.wanted import wanted_by
from siftwell.recipe.crawl_loader import crawl_to_dict, parse_crawl
from siftwell.recipe.crawl_plan import VARIABLE, Crawl
from siftwell.recipe.recipe import Recipe
from siftwell.steps.scope import Scope, absolute
from siftwell.store.journal import Journal
from siftwell.store.model import Role, Run, Stage, Style
from siftwell.store.state import StateFile

_SITEMAP_NAME = re.compile(r"sitemap[^/]*\.(?:xml|txt)(?:\.gz)?(?:\?|$)", re.I)
_SITEMAP_ENDING = re.compile(r"\.(?:xml|txt|gz)(?:\?|$)", re.I)
# Settings that change how fast or how patiently a crawl goes, and not which rows come out.
_PACE_KEYS = ("delay", "concurrency", "retries", "timeout")
_SECRET_HEADER = re.compile(r"auth|cookie|token|key|secret|session|csrf", re.I)
_FETCH_KEYS = ("headers", "post", "login", "browser")
_DRIVERS = {Style.RECIPE: "a recipe", Style.SCRAPER: "a WebScraper", Style.ITERATOR: "a SiteCrawler"}


def with_settings(recipe: Recipe, **settings: Any) -> Recipe:
    """Override `[crawl]` keys; None leaves one as it is. A new `start` takes the scope along."""
    given = {key: value for key, value in settings.items() if value is not None}
    if not given:
        return recipe
    checked = parse_crawl(given)
    crawl = replace(recipe.crawl, **{key: getattr(checked, key) for key in given})
    if "start" in given:
        crawl = _moved(crawl, recipe.crawl)
    return replace(recipe, crawl=crawl)


def _moved(crawl: Crawl, before: Crawl) -> Crawl:
    """Leave nothing pointing at the old site, so that a trial on a copy sends the real one no request."""
    starts = [absolute(url, url) or url for url in crawl.start]
    crawl = replace(crawl, start_file=None)
    if not starts or all(map(Scope(before, _hosts_of(before.start)).has_host, starts)):
        return crawl

    def rebased(url: str) -> str:
        whole = absolute(url, url)
        return whole[len(origin_of(whole)) :] if whole else url

    sitemaps = crawl.sitemaps if isinstance(crawl.sitemaps, bool) else tuple(map(rebased, crawl.sitemaps))
    login = crawl.login and replace(crawl.login, url=rebased(crawl.login.url))
    return replace(crawl, hosts=(), sitemaps=sitemaps, login=login)


def _without_secrets(crawl: Crawl) -> Crawl:
    """What is stored and compared: a renewed token must neither reach the disk nor restart the run."""
    headers = {
        name: _hidden(value) if _SECRET_HEADER.search(name) else value
        for name, value in crawl.headers.items()
    }
    login = crawl.login and replace(
        crawl.login, fields={name: _hidden(value) for name, value in crawl.login.fields.items()}
    )
    start = tuple(absolute(url, url) or url for url in crawl.start)
    return replace(crawl, start=start, headers=headers, login=login, proxy=None)


def _hidden(value: str) -> str:
    """The variables' names stay, so that a report can hide their values where a page repeats them."""
    return " ".join(found[0] for found in VARIABLE.finditer(value)) or "(not stored)"


def _hosts_of(urls: tuple[str, ...]) -> frozenset[str]:
    return frozenset(host_of(whole) for url in urls if (whole := absolute(url, url)))


class Setup:
    """Making one checks the secrets and the first start URL, before any file is made."""

    def __init__(self, recipe: Recipe, style: Style = Style.RECIPE, *, reads_data: bool = False) -> None:
        self.reads_data = (
            reads_data
            or wanted_by(recipe.records, json=any(follow.json for follow in recipe.crawl.follow or ())).data
        )
        self.recipe = recipe
        self.style = style
        self.crawl = crawl = recipe.crawl
        self.credentials = Credentials(crawl)
        self._normalise = Scope(crawl, ()).normalise
        self.first_start = ""
        self.first_start = next((url for url, _, _ in self._starts()), "")
        if not self.first_start:
            raise UsageError(
                'there is nowhere to start: give start = ["https://..."] under [crawl], or --start'
            )
        digest = hashlib.sha256()
        if crawl.start_file:  # by its bytes, since reading a million URLs again would hold up a resume
            with Path(crawl.start_file).open("rb") as file:
                digest = hashlib.file_digest(file, "sha256")
        stored = recipe.to_dict() if recipe.records else {}
        stored["crawl"] = crawl_to_dict(_without_secrets(crawl))
        self._stored = json.dumps(stored)
        plan = {key: value for key, value in stored["crawl"].items() if key not in _PACE_KEYS}
        digest.update(json.dumps({**stored, "crawl": plan}).encode())
        self._plan_digest = digest.hexdigest()
        fetching = json.dumps([plan.get(key) for key in _FETCH_KEYS], sort_keys=True)
        self.fetch_digest = hashlib.sha256(fetching.encode()).hexdigest()

    def _starts(self) -> Iterator[tuple[str, str, int]]:
        crawl = self.crawl
        in_series = crawl.paginate or any(follow.json or follow.header for follow in crawl.follow or ())
        page = Role.START | Role.PAGE | (Role.NEXT if in_series else 0) | (Role.POST if crawl.post else 0)
        for written in self._written_starts():
            url = self._normalise(written, written)
            if url is None:
                raise UsageError(f'cannot start at "{written}": it is not an http or https URL')
            is_sitemap = _SITEMAP_NAME.search(url) or (crawl.sitemaps and _SITEMAP_ENDING.search(url))
            yield url, host_of(url), Role.START | Role.SITEMAP if is_sitemap else page
        for written in () if isinstance(crawl.sitemaps, bool) else crawl.sitemaps:
            if url := self._normalise(self.first_start or written, written):
                yield url, host_of(url), Role.SITEMAP

    def _written_starts(self) -> Iterator[str]:
        yield from self.crawl.start
        if self.crawl.start_file:
            from siftwell.steps.start_file import read_start_file

            yield from read_start_file(self.crawl.start_file)

    def open_run(self, state: StateFile, *, retry_failed: bool = False) -> tuple[Journal, str | None]:
        """Resume the unfinished run or begin one. Also gives a sentence on which it was, if that is news."""
        latest = next(reversed(state.runs()), None)
        if latest and latest.style is not self.style:
            raise StateError(
                f"{state.path} holds the crawl of {_DRIVERS[latest.style]}, not of {_DRIVERS[self.style]}. "
                "Use another state file."
            )
        if retry_failed and latest is None:
            raise UsageError(f"there is no earlier run in {state.path or 'the state file'} to retry")
        going_on = latest if latest and (retry_failed or latest.stage is not Stage.FINISHED) else None
        if going_on and retry_failed:
            state.set_stage(going_on.id, Stage.CRAWLING)
        if going_on and going_on.plan_digest == self._plan_digest:
            journal, news = self._resume(state, going_on, retry_failed)
        else:
            own_types = json.dumps(list(self.recipe.types))
            run = state.begin_run(self.style, self._stored, own_types, self._plan_digest, self.fetch_digest)
            journal = Journal(state, run)
            journal.add_starts(self._starts())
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
