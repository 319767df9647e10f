"""The combinations of variables that a step's requests are made for."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from datetime import date
from math import prod
from typing import Any

from siftwell.errors import RecipeError
from siftwell.recipe.step_tree import StepTree
from siftwell.recipe.steps import CRAWL
from siftwell.recipe.variables import Axis, Variable, grid

MAX_STARTS = 10_000_000
MAX_FOR_A_RECORD = 100_000  # a page's requests are all in memory while it is read


class Grids:
    """Combines the variables' values. A file of values is read only when it is first needed."""

    def __init__(self, variables: Mapping[str, Variable], tree: StepTree, today: date) -> None:
        self._variables = variables
        self._tree = tree
        self._today = today
        self._axes: dict[str, Axis] = {}

    def axis(self, name: str) -> Axis:
        if name not in self._axes:
            keys = sorted(key for key in self._tree.all_keys() if self._tree.variable_of(key) == name)
            columns = [key.partition(".")[2] for key in keys]
            self._axes[name] = Axis(name, self._variables[name], self._today, columns)
        return self._axes[name]

    def combinations(self, keys: Iterable[str]) -> Iterator[dict[str, Any]]:
        """Every combination of values of the variables that these template keys name."""
        return grid([self.axis(name) for name in self._tree.variables_in(keys)])

    def constants(self) -> dict[str, Any]:
        """The variables that have one value, which holds everywhere."""
        single = [name for name, variable in self._variables.items() if len(variable.values) == 1]
        return next(grid([self.axis(name) for name in single]))

    def check_sizes(self, starts: Collection[str]) -> None:
        """Raise RecipeError for a grid past its limit, or a file of values that cannot be read."""
        tree = self._tree
        crawl = tree[CRAWL]
        shared = crawl.keys_outside(starts)
        total = sum(self._size(shared | {slot.key for slot in crawl.templates[url].slots}) for url in starts)
        self._check("crawl.start", total, crawl.keys, MAX_STARTS)
        for step in tree.steps.values():
            fixed, above = set(), step
            while above.parent:
                above = tree.step_of(above.parent)
                fixed.update(tree.variables_in(above.keys))
            free = {key for key in step.keys if tree.variable_of(key) not in fixed}
            if step.parent:
                self._check(f"records.{step.title}.from", self._size(free), free, MAX_FOR_A_RECORD)

    def _size(self, keys: Iterable[str]) -> int:
        return prod(self.axis(name).count for name in self._tree.variables_in(keys))

    def _check(self, path: str, size: int, keys: Iterable[str], limit: int) -> None:
        if size > limit:
            sides = " × ".join(
                f"{self.axis(name).count:,} of {name}" for name in self._tree.variables_in(keys)
            )
            raise RecipeError(
                f"{path}: its variables make {size:,} requests ({sides}), and the limit is {limit:,}. "
                "Narrow a range or widen its step"
            )
