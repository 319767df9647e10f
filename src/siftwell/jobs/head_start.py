"""Starts a crawl's first worker while this process is still getting ready."""

import os
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from siftwell.errors import RecipeError
from siftwell.parallel.workers import Worker, workers_wanted
from siftwell.recipe.layers import Layers
from siftwell.recipe.toml_file import read_toml

_MANY_AT_ONCE = 16


@contextmanager
def spare_worker(
    delay: object, concurrency: object, workers: int | None, cluster: str | None
) -> Iterator[Worker[Any, Any] | None]:
    """A worker, if one is sure to pay: with no delay and many requests at once, reading is the limit."""
    is_fast = delay == 0 and isinstance(concurrency, int) and concurrency >= _MANY_AT_ONCE
    if not is_fast or cluster or not workers_wanted(workers):
        yield None
        return
    # The first page of a listing would otherwise wait for the second import.
    with closing(Worker[Any, Any]("siftwell.crawl.reader, siftwell.extraction.totals")) as worker:
        yield worker


def unchecked_crawl(file: Path) -> dict[str, Any]:
    """A recipe's `[crawl]` as it is written. Checking a recipe takes as long as starting a worker."""
    if file.suffix == ".toml" and os.path.isfile(file):  # noqa: PTH113  # a pipe can be read only once
        with suppress(RecipeError):
            crawl = Layers(read_toml(file), file).merged().get("crawl")
            return crawl if isinstance(crawl, dict) else {}
    return {}
