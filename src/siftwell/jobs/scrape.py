"""From a URL or a saved page to rows in one call: suggest a recipe, run it, and pass every doubt on."""

import hashlib
import warnings
from collections.abc import Iterator, Mapping, Sequence
from os import PathLike, fspath
from pathlib import Path
from typing import Any

from siftwell.base.paths import StrPath
from siftwell.base.terminal import printable
from siftwell.crawl.settings import with_settings
from siftwell.errors import UsageError
from siftwell.export.files import check_writable
from siftwell.export.targets import NAME, is_postgres
from siftwell.extraction.extractor import Extractor
from siftwell.extraction.ledger import Ledger, Settled
from siftwell.fetch.early import EarlyReplies
from siftwell.jobs.extract import ExtractOptions, extract_sources
from siftwell.jobs.result import Extracted, Result
from siftwell.jobs.run import RunOptions, run_recipe
from siftwell.jobs.suggest import Examples, Given, Suggestion, is_source, is_url
from siftwell.jobs.suggest import suggest as suggestion_for
from siftwell.recipe.recipe import Recipe
from siftwell.store.stored_run import StoredRun
from siftwell.store.walks import Walks
from siftwell.verdict.checks import check_sets
from siftwell.verdict.summary import Summary, Urls

_SET_NAME = "items"
_MARK = "# Written by siftwell scrape, which replaces this file unless it has been edited. {}\n"


def suggest(
    page: Given | Sequence[Given],
    examples: Examples | None = None,
    *,
    url: str | None = None,
    each: str | None = None,
    browser: bool = False,
) -> Recipe:
    """Do what `siftwell suggest` does. Doubt, or an example that is not found, gives a warning."""
    suggestion = suggestion_for(page, examples, url=url, each=each, browser=browser)
    if doubts := _doubts(suggestion):
        message = f"siftwell: check this recipe. {printable(' '.join(doubts))}"
        warnings.warn(message, RuntimeWarning, stacklevel=2)
    return suggestion.recipe


class Scrape:
    """Making one fetches the first page and suggests the recipe. `settings` are `[crawl]` keys."""

    def __init__(
        self,
        page: StrPath | bytes,
        examples: Examples | None,
        *,
        each: str | None,
        url: str | None,
        browser: bool,
        settings: Mapping[str, Any],
    ) -> None:
        if not isinstance(page, str | bytes | PathLike):
            raise UsageError(f"give one URL, path or page, not a {type(page).__name__}")
        if page == "-":
            raise UsageError("standard input cannot be read twice; save the page to a file")
        if "start" in settings:
            raise UsageError("the URL is the start; for several, give a suggested recipe to run()")
        self._page, self._url, self._settings = page, url, settings
        crawl = with_settings(Recipe(records=()), **settings).crawl
        self._early = EarlyReplies()
        self.suggestion = suggestion_for(
            page, examples, url=url, each=each, browser=browser, crawl=crawl, early=self._early
        )

    def run(self, options: RunOptions) -> Result:
        recipe, doubts = with_settings(self.suggestion.recipe, **self._settings), _doubts(self.suggestion)
        if not is_url(self._page):
            return self._extract(recipe, options, doubts)
        # The run takes `follow = []` for the user's wish. Here it only says that no pager was found.
        is_unpaged = not (recipe.crawl.follow or recipe.crawl.paginate) and "follow" not in self._settings
        may_be_cut = is_unpaged and recipe.crawl.max_pages != 1

        def problems(stored: StoredRun) -> list[str]:
            return [*doubts, *(_signs_of_more(stored, self.suggestion.button) if may_be_cut else ())]

        return run_recipe(recipe, options._replace(early=self._early, problems=problems))

    def _extract(self, recipe: Recipe, options: RunOptions, doubts: list[str]) -> Result:
        """Saved pages are read as they are, and none of their links is followed."""
        kept: list[Settled] = []
        if is_source(self._page) and not isinstance(self._page, bytes):
            given = ExtractOptions(
                options.output, options.rejected, self._url, problems=doubts, keep=kept.append
            )
            summary, written = extract_sources(recipe, [fspath(self._page)], given)
            return Result(Extracted(recipe, kept), summary, written, recipe)
        if options.output or options.rejected:
            raise UsageError("`output` goes with a URL or a path, not with a page's text")
        ledger = Ledger(recipe)
        kept += ledger.walk([Extractor(recipe).extract(self.suggestion.first_page)])
        summary = Summary(True, Urls(found=1, fetched=1), ledger.tallies, problems=doubts)
        check_sets(recipe.records, summary)
        return Result(Extracted(recipe, kept), summary, [], recipe)


def _doubts(suggestion: Suggestion) -> list[str]:
    """A column that was asked for and is not there counts as one."""
    doubts = [f"Unsure: {doubt}." for doubt in suggestion.doubts]
    if doubts:
        others = "".join(f', or each = "{rival.each}" for the other list' for rival in suggestion.rivals[:1])
        doubts[-1] += f" To settle it, give an example or two of each field{others}."
    return doubts + [f"{miss}." for miss in suggestion.misses]


def _signs_of_more(stored: StoredRun, button: str | None) -> Iterator[str]:
    walk = next(iter(Walks(stored)), None)
    if walk and walk.is_total_met:
        return
    signs = [
        f"states {one.stated:,} items and shows {one.seen:,}"
        for one in (walk.counts.values() if walk else ())
    ]
    signs += ["offers a next page"] * bool(walk and walk.last.shown.onward)
    signs += [f'has "{button}", which runs a script'] * bool(button)
    if signs:
        yield (
            f"The page {signs[0]}, but no way on was found, so no other page was read. "
            "Try --browser, or give the recipe follow or paginate."
        )


def recipe_path(output: str) -> Path | None:
    """Beside the output, if that is a file."""
    if output == "-" or is_postgres(output):
        return None
    path = Path(output.replace(NAME, _SET_NAME))
    if not path.suffix:
        raise UsageError(f'the output "{output}" needs an ending that names its format, such as .csv')
    return path.with_suffix(".toml")


def check_replaceable(path: Path, output: str) -> None:
    """A recipe that someone wrote or edited is never written over."""
    check_writable(path)
    if path.exists():
        text = path.read_text("utf-8", "replace")
        if text != marked(text.partition("\n")[2]):
            raise UsageError(
                f"{path} is there already, and scrape did not write it so. To use it: "
                f"siftwell run {path} -o {output}. Otherwise move it, or choose another output."
            )


def marked(recipe_text: str) -> str:
    return _MARK.format(hashlib.sha256(recipe_text.encode()).hexdigest()[:8]) + recipe_text
