"""A recipe with other `[crawl]` keys or variables, and the recipe as a state file may hold it."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from siftwell.base.urls import without_credentials
from siftwell.errors import UsageError
from siftwell.recipe.crawl_loader import parse_crawl
from siftwell.recipe.hints import unknown
from siftwell.recipe.plan import RecordSet
from siftwell.recipe.recipe import Recipe
from siftwell.recipe.section import Section
from siftwell.recipe.templates import SECRET, has_braces
from siftwell.recipe.variable_loader import read_variables
from siftwell.steps.firsts import written_origins
from siftwell.steps.making import CREDENTIAL_NAME, is_withheld
from siftwell.steps.scope import Scope, absolute

_NOT_STORED = "(not stored)"
_ORIGIN = re.compile(r"https?://[^/?#]*", re.I)


def with_settings(recipe: Recipe, *, vars: Mapping[str, Any] | None = None, **settings: Any) -> Recipe:
    """Replace variables and `[crawl]` keys; None leaves one as it is. A new `start` takes the scope along."""
    given = {key: value for key, value in settings.items() if value is not None}
    if not given and not vars:
        return recipe
    checked = parse_crawl(given)
    changed = replace(
        recipe,
        crawl=replace(recipe.crawl, **{key: getattr(checked, key) for key in given}),
        vars=recipe.vars | read_variables(Section(vars or {}, "vars"), Path()),
    )
    if "start" in given:
        changed = _moved(changed, recipe)
    used = changed.steps.variables_in(changed.steps.all_keys())
    for name in vars or ():
        if name not in recipe.vars and name not in used:
            raise UsageError(
                unknown("variable", name, list(recipe.vars))
                if recipe.vars
                else f'the recipe has no variable "{name}"'
            )
    return changed.checked()


def _moved(recipe: Recipe, before: Recipe) -> Recipe:
    """Leave nothing pointing at the old site, so that a trial on a copy sends the real one no request."""
    crawl = replace(recipe.crawl, start_file=None)
    try:
        old = Scope(before.crawl, written_origins(before.crawl.start))
    except UsageError:  # its host was to come from the environment
        old = Scope(before.crawl, ())
    origins = written_origins(crawl.start)
    if origins and all(old.has_host(f"{origin}/") for origin in origins):
        return replace(recipe, crawl=crawl)

    def rebased(url: str) -> str:
        return _ORIGIN.sub("", url, count=1) or "/" if _ORIGIN.match(url) else url

    def with_url(each: RecordSet) -> RecordSet:
        origin = each.from_
        return (
            replace(each, from_=replace(origin, url=rebased(origin.url))) if origin and origin.url else each
        )

    sitemaps = crawl.sitemaps if isinstance(crawl.sitemaps, bool) else tuple(map(rebased, crawl.sitemaps))
    login = crawl.login and replace(crawl.login, url=rebased(crawl.login.url))
    crawl = replace(crawl, hosts=(), sitemaps=sitemaps, login=login)
    return replace(recipe, crawl=crawl, records=tuple(map(with_url, recipe.records)))


def without_secrets(recipe: Recipe) -> Recipe:
    """The recipe as it is stored and compared. A token must not reach the disk or restart a run."""
    crawl = recipe.crawl
    headers = {
        name: _hidden(value)
        if CREDENTIAL_NAME.search(name) and name in recipe.steps.common_headers
        else value
        for name, value in crawl.headers.items()
    }
    login = crawl.login and replace(
        crawl.login, fields={name: _hidden(value) for name, value in crawl.login.fields.items()}
    )
    start = tuple(
        without_credentials(url)
        if has_braces(url)
        else absolute(url, url, routes=crawl.browser is not None) or url
        for url in crawl.start
    )
    crawl = replace(crawl, start=start, headers=headers, login=login, proxy=None)
    return replace(recipe, crawl=crawl, records=tuple(map(_without_credentials, recipe.records)))


def _without_credentials(each: RecordSet) -> RecordSet:
    if each.from_ is None:
        return each
    headers = {
        name: _NOT_STORED if is_withheld(name, text) else text for name, text in each.from_.headers.items()
    }
    return replace(each, from_=replace(each.from_, headers=headers))


def _hidden(value: str) -> str:
    """A secret as stored. Names of variables stay, so that a report can hide their values."""
    return " ".join(found[0] for found in SECRET.finditer(value)) or _NOT_STORED
