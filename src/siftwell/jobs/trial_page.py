"""Gets the page for `siftwell try`: from a URL, from a file, or by a walk down the recipe's steps."""

import os
import re
from collections.abc import Mapping
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from msgspec.structs import replace

from siftwell.errors import SiftwellError, UsageError
from siftwell.extraction.results import Absent, SavedPage
from siftwell.recipe.hints import unknown
from siftwell.recipe.recipe import Recipe
from siftwell.recipe.steps import Step
from siftwell.sources.files import read_pages
from siftwell.steps.edges import Way
from siftwell.steps.reading import Job
from siftwell.steps.scope import url_option

_WHOLE_URL = re.compile(r"[a-z][a-z0-9+.-]*://", re.I)


class TriedPage(NamedTuple):
    page: SavedPage
    job: Job | None = None  # the visit that it answers, where a walk down the steps found it
    values: Mapping[str, Any] | None = None  # those of the records that led to it


def cache_beside(recipe: Path, *, for_walk: bool = False) -> Path:
    return recipe.with_name(f".{recipe.stem}{'.steps' if for_walk else ''}.try.siftwell")


def step_named(recipe: Recipe, name: str | None, *, detail: bool) -> Step | None:
    """The step whose pages a record set reads, or its detail step. None leaves the choice to the page."""
    tree = recipe.steps
    if name is not None and name not in tree.sets:
        raise UsageError(f"--step: {unknown('record set', name, list(tree.sets))}")
    if not detail:
        return None if name is None else tree.step_of(tree.sets[name])
    for joined in filter(None, map(tree.joined_step, tree.sets if name is None else [name])):
        return joined
    raise UsageError(
        f"--detail needs a record set with [records.NAME.detail]; {name or 'the recipe'} has none"
    )


def walk_to(recipe: Recipe, step: Step, *, cache: Path, refresh: bool) -> TriedPage:
    """Fetch the first start page, and go down to a page of the step by the first item of each page."""
    from siftwell.crawl.setup import Setup
    from siftwell.jobs.fetch_one import crawl_path
    from siftwell.store.model import Stage
    from siftwell.store.state import StateFile
    from siftwell.store.stored_run import StoredRun

    tree, path = recipe.steps, {step.name}
    for each in tree.lines[step.parent.name] if step.parent else ():
        path |= {one.name for one in (tree.step_of(each), tree.joined_step(each.name)) if one}
    setup = Setup(replace(recipe, crawl=replace(recipe.crawl, sitemaps=False, max_pages=None)), is_trial=True)
    with StateFile(cache, write=True, create=True) as state:
        # An unfinished run would be resumed with its old replies, so --refresh ends it first.
        for run in state.runs() if refresh else ():
            state.set_stage(run.id, Stage.FINISHED)
        journal, _ = setup.open_run(state)
        crawl_path(setup, journal, path)
        stored = StoredRun(state, journal.run, recipe)
        visits = list(stored.visits(f"page.way = {Way.FIRST}"))
        first = min(
            (each for each in visits if each.step == step.name), key=lambda each: each.id, default=None
        )
        last = first or max(visits, key=lambda each: each.id)
        if isinstance(page := stored.arrival(last), Absent):
            raise SiftwellError(f"cannot fetch {last.source}: {page.why}")
        if first is None:
            raise SiftwellError(
                f"no item on {page.source} leads to a page of {step.title}. Try the step before, or "
                "give a URL"
            )
        values = next((each.values for each in stored.settled() if each.visit == page.id), None)
        job = Job(
            page.http_request(), page.step, page.way, page.context, page.label, page.paging(), link=page.link
        )
        return TriedPage(stored.saved(page), job, values)


def page_for(
    recipe: Recipe, target: str, step: Step | None, *, cache: Path, url: str | None, refresh: bool
) -> SavedPage:
    """The page at a URL, fetched at most once, or the one in a saved file."""
    if _WHOLE_URL.match(target):
        from siftwell.jobs.fetch_one import fetch_page

        if url:
            raise UsageError("--url says where a saved file came from; leave it out when you give a URL")
        if step and step.parent:  # the body is for start pages
            recipe = replace(recipe, crawl=replace(recipe.crawl, post=None))
        return fetch_page(target, recipe, cache=cache, refresh=refresh)
    url_option(url)
    if target != "-" and not os.path.lexists(target):
        raise UsageError(f"{target} is neither a file nor a URL; a URL starts with http:// or https://")
    first, *others = islice(read_pages([target], url=url), 2)
    if not isinstance(first, SavedPage):
        raise SiftwellError(str(first))
    if others:
        raise UsageError(f"{target} holds several pages; try one, or use `siftwell extract --verbose`")
    return first
