"""Fixtures under pytest.

from siftwell.base.paths import StrPath
from siftwell.testing import fixture_tests

test_books = fixture_tests("books.toml", "fixtures/books")
"""

import os
from collections.abc import Callable, Sequence
from pathlib import Path

from siftwell.base.paths import StrPath
from siftwell.base.terminal import printable
from siftwell.errors import SiftwellError
from siftwell.fixtures.files import ENDING, fixture_paths
from siftwell.jobs import fixtures
from siftwell.recipe.classes import RecipeSource, Record, as_recipe

__all__ = ["assert_fixtures", "fixture_tests", "snapshot"]

AnyRecipe = RecipeSource | type[Record]


def snapshot(
    recipe: AnyRecipe, *sources: StrPath, to: StrPath, url: str | None = None, limit: int | None = None
) -> list[Path]:
    """Do what `siftwell snapshot` does, also for a Record class or a recipe with types of your own."""
    paths = [os.fspath(source) for source in sources]
    taken = fixtures.snapshot(as_recipe(recipe), paths, to, url=url, limit=limit)
    return [each.path for each in taken]


def assert_fixtures(recipe: AnyRecipe, folder: StrPath, *, update: bool = False) -> None:
    """Raise AssertionError on any difference, and on a folder with no fixtures. `update` accepts them."""
    __tracebackhide__ = True
    _check(recipe, folder, None, update)


def fixture_tests(recipe: AnyRecipe, folder: StrPath) -> Callable[..., None]:
    """A pytest test for each fixture. Give the result a name that starts with `test_`."""
    import pytest

    # pytest would skip a test that has no cases, and the folder as a whole may be at fault.
    cases = [pytest.param(None, id="folder")]
    cases += [pytest.param(path, id=path.name.removesuffix(ENDING)) for path in fixture_paths(folder)]

    @pytest.mark.parametrize("path", cases)
    def test(path: Path | None) -> None:
        __tracebackhide__ = True
        _check(recipe, folder, [path] if path else [], update=False)

    return test


def _check(recipe: AnyRecipe, folder: StrPath, only: Sequence[Path] | None, update: bool) -> None:
    __tracebackhide__ = True
    plan = as_recipe(recipe)
    try:
        paths = only or fixtures.fixtures_in(folder)
        checked = list(fixtures.check_fixtures(plan, paths if only is None else only, update=update))
    except SiftwellError as error:
        raise AssertionError(str(error)) from None
    lines = [line for each in checked if each.differences for line in fixtures.explained(each)]
    if lines and not update:
        raise AssertionError("\n".join(map(printable, lines)))
