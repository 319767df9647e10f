"""Starts a crawl's first worker while this process is still getting ready."""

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
    with closing(Worker[Any, Any]("siftwell.crawl.reader, siftwell.extraction.totals")) as worker:
        yield worker


def unchecked_crawl(file: Path) -> dict[str, Any]:
    """A recipe's `[crawl]` as it is written. Checking a recipe takes as long as starting a worker."""
    if file.suffix == ".toml":  # unlike /dev/stdin, which can be read only once
        with suppress(RecipeError):
            if file.is_file() and isinstance(
                crawl := Layers(read_toml(file), file).merged().get("crawl"), dict
            ):
                return crawl
    return {}
