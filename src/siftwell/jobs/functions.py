"""`siftwell.run` and `siftwell.read`: the commands `run` and `scrape`, as Python functions."""

from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING, Any, Unpack, overload

from siftwell.base.paths import StrPath
from siftwell.crawl.settings import with_settings
from siftwell.jobs.head_start import spare_worker
from siftwell.jobs.result import Result, warn_of
from siftwell.jobs.run import RunOptions, run_recipe
from siftwell.jobs.updates import OnProgress, Updates
from siftwell.recipe.classes import R, RecipeSource, Record, as_recipe, build
from siftwell.recipe.keywords import ReadKeywords, RecipeKeywords, Texts

if TYPE_CHECKING:
    from siftwell.jobs.suggest import Examples


class RunKeywords(RecipeKeywords, total=False):
    """All the keywords of `run`, so that its overloads need not repeat them."""

    output: StrPath | None
    rejected: StrPath | None
    files: StrPath | None
    start: Texts | None
    vars: Mapping[str, Any] | None
    max_pages: int | None
    retry_failed: bool
    accept: bool
    workers: int | None
    cluster: str | None
    progress: OnProgress | None


@overload
def run(recipe: type[R], state: StrPath | None = None, **keywords: Unpack[RunKeywords]) -> Result[R]: ...
@overload
def run(
    recipe: RecipeSource,
    state: StrPath | None = None,
    **keywords: Unpack[RunKeywords],
) -> Result[dict[str, Any]]: ...
def run(
    recipe: RecipeSource | type[Record],
    state: StrPath | None = None,
    *,
    output: StrPath | None = None,
    rejected: StrPath | None = None,
    files: StrPath | None = None,
    start: Texts | None = None,
    vars: Mapping[str, Any] | None = None,
    max_pages: int | None = None,
    retry_failed: bool = False,
    accept: bool = False,
    workers: int | None = None,
    cluster: str | None = None,
    progress: OnProgress | None = None,
    **crawl: Unpack[RecipeKeywords],
) -> Result:
    """Do what `siftwell run` does. Further keywords, such as `delay`, replace the recipe's `[crawl]` keys.

    With no `state` nothing can be resumed. A run that is not to be trusted gives a warning.
    """
    updates = Updates(progress)
    plan = with_settings(as_recipe(recipe), start=start, vars=vars, **crawl)
    with spare_worker(plan.crawl.delay, plan.crawl.concurrency, workers, cluster) as spare:
        options = RunOptions(
            state=state,
            output=output,
            rejected=rejected,
            files=files,
            max_pages=max_pages,
            retry_failed=retry_failed,
            accept=accept,
            workers=workers,
            cluster=cluster,
            spare=spare,
            on_progress=updates,
        )
        result = run_recipe(plan, options)
    if isinstance(recipe, type):
        result.build = partial(build, recipe)
    updates.finish(result.account)
    warn_of(result.problems)
    return result


def read(
    url_or_path: StrPath | bytes,
    examples: "Examples | None" = None,
    *,
    each: str | None = None,
    url: str | None = None,
    output: StrPath | None = None,
    rejected: StrPath | None = None,
    state: StrPath | None = None,
    progress: OnProgress | None = None,
    **crawl: Unpack[ReadKeywords],
) -> Result[dict[str, Any]]:
    """The rows of a listing, with all of its pages, or of a saved page or HTML text. It needs no recipe.

    Further keywords, such as `delay` or `max_pages`, are `[crawl]` keys. Any doubt gives a warning.
    """
    from siftwell.jobs.scrape import Scrape  # which `run` has no use for

    updates = Updates(progress)
    browser = crawl.get("browser") is True
    if isinstance(crawl.get("browser"), bool):
        del crawl["browser"]
    scrape = Scrape(url_or_path, examples, each=each, url=url, browser=browser, settings=crawl)
    result = scrape.run(RunOptions(state=state, output=output, rejected=rejected, on_progress=updates))
    updates.finish(result.account)
    warn_of(result.problems)
    return result
