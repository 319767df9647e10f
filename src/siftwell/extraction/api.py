"""`siftwell.extract`: one page that you already have, to records and rejections."""

import os
import re
import warnings
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime
from functools import lru_cache
from itertools import repeat
from os import PathLike
from pathlib import Path
from typing import Any, Generic, TypeVar, overload

from siftwell.base.terminal import printable
from siftwell.errors import UsageError
from siftwell.extraction.extractor import Extractor
from siftwell.extraction.ledger import Ledger
from siftwell.extraction.results import Rejection, SavedPage
from siftwell.recipe.classes import R, RecipeSource, Record, as_recipe, build
from siftwell.recipe.hints import unknown
from siftwell.recipe.layers import bases_of
from siftwell.recipe.plan import RecordSet
from siftwell.recipe.recipe import Recipe

T = TypeVar("T")

_LONGEST_ADDRESS = 8192
_URL = re.compile(r"(?:(?:https?|file)://|www\.)[^<>\n]+", re.I)
_CONTENT = re.compile(r'[<>\n{"]')  # markup, JSON or a table has one of these
_PATH = re.compile(
    r".+\.(?:[sx]?html?|xml|rss|atom|jsonl?|js|[ct]sv|txt|xlsx?|ods|pdf|php|aspx?|warc|gz|zip|siftwell)"
    r"|(?:~|\.\.?|[a-z]:)?[/\\][^*/].*|[\w-]+(?:\.[\w-]+)*\.[a-z]{2,}/\S*",
    re.I,
)
_READ_IT = "pass Path(...).read_bytes()"


@overload
def extract(
    recipe: type[R],
    html: str | bytes,
    url: str | None = None,
    *,
    fetched_at: datetime | None = None,
    name: str | None = None,
    context: Mapping[str, Any] | None = None,
) -> tuple[list[R], list[Rejection]]: ...
@overload
def extract(
    recipe: RecipeSource,
    html: str | bytes,
    url: str | None = None,
    *,
    fetched_at: datetime | None = None,
    name: str | None = None,
    context: Mapping[str, Any] | None = None,
) -> tuple[list[dict[str, Any]], list[Rejection]]: ...
def extract(
    recipe: type[Record] | RecipeSource,
    html: str | bytes,
    url: str | None = None,
    *,
    fetched_at: datetime | None = None,
    name: str | None = None,
    context: Mapping[str, Any] | None = None,
) -> tuple[list[Any], list[Rejection]]:
    """Extract the records of one page, with no network. Returns `(records, rejected)`.

    `recipe` is a Recipe, a Record class or the path of a recipe file. Records are dicts of the fields, or
    instances of the class. `url` resolves relative links and is tested against `pages`. Relative dates count
    from `fetched_at`. `name` picks one of several record sets. `context` has what `value` fields name from
    elsewhere, such as `{"regions.name": "North"}`.
    """
    if isinstance(html, bytearray | memoryview):
        html = bytes(html)
    if not isinstance(html, str | bytes):
        mend = f"; {_READ_IT}" if isinstance(html, PathLike) else ""
        raise UsageError(f"html must be the page as str or bytes, not {type(html).__name__}{mend}")
    if fetched_at is not None and fetched_at.tzinfo is None:
        fetched_at = fetched_at.replace(tzinfo=UTC)
    ready = _ready_set(_ObjectKey(_recipe_from(recipe)), name)
    url = None if url is None else str(url)
    result = ready.extractor.extract(
        SavedPage(url or "<html>", html, url, None, fetched_at), ready.step, only=ready.name
    )
    if len(html) < _LONGEST_ADDRESS and not any(any(map(any, found.rows)) for found in result.sets):
        # Only where nothing was read, since a regex may be meant for such a text.
        _refuse_address(html if isinstance(html, str) else html.decode(errors="replace"))
    if not result.sets:
        return [], []
    if broken := result.sets[0].broken:
        warnings.warn(f"siftwell: the page is broken: {printable(broken)}", RuntimeWarning, stacklevel=2)
    (settled,) = ready.ledger.blank().settle(result, context or {})
    records = list(map(dict, map(zip, repeat(ready.names), settled.rows)))
    if isinstance(recipe, type):
        return [build(recipe, record) for record in records], settled.rejections
    return records, settled.rejections


def _refuse_address(text: str) -> None:
    """Refuse a URL or a path given in place of the page, which would otherwise pass for an empty page."""
    text = text.strip()
    if _URL.fullmatch(text):
        raise UsageError(
            "html must be the page itself, and this is a URL. extract() makes no request: "
            "fetch the page first, or call siftwell.run(recipe, start=url)"
        )
    if not _CONTENT.search(text) and (_PATH.fullmatch(text) or os.path.exists(text)):  # noqa: PTH110 (never raises)
        raise UsageError(f"html must be the page itself, and this is a path; {_READ_IT}")


class _ObjectKey(Generic[T]):
    """A cache key that is equal only for the very same object, and keeps it alive."""

    __slots__ = ("value",)

    def __init__(self, value: T) -> None:
        self.value = value

    def __hash__(self) -> int:
        return id(self.value)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _ObjectKey) and other.value is self.value


class _ReadySet:
    """One record set of a recipe, ready to extract."""

    def __init__(self, recipe: Recipe, chosen: RecordSet) -> None:
        self.extractor = Extractor(recipe)
        self.ledger = Ledger(recipe)
        self.name, self.step = chosen.name, recipe.steps.step_of(chosen).name
        self.names = [column.name for column in recipe.tables()[recipe.records.index(chosen)].columns]


@lru_cache(maxsize=64)
def _ready_set(key: _ObjectKey[Recipe], name: str | None) -> _ReadySet:
    recipe = key.value
    sets = {record_set.name: record_set for record_set in recipe.records}
    if name is None and len(sets) != 1:
        if not sets:
            raise UsageError("the recipe has no record set; add one, such as [records.items]")
        mend = f'pick one, as in name="{recipe.records[0].name}"'
        raise UsageError(f"the recipe has several record sets ({', '.join(sets)}); {mend}")
    if name is not None and name not in sets:
        raise UsageError(unknown("record set", name, list(sets)))
    chosen = recipe.records[0] if name is None else sets[name]
    return _ReadySet(recipe, chosen)


def _recipe_from(source: type[Record] | RecipeSource) -> Recipe:
    """A recipe file is loaded once, and again when it or a file that it extends has been edited."""
    if isinstance(source, str | PathLike):
        with suppress(OSError):  # the loader then says what is wrong
            path = Path(source).absolute()
            if os.path.isfile(path):  # noqa: PTH113 (never raises)
                recipe, stamps = _loaded(path)
                if all(_stamp(file) == stamp for file, stamp in stamps.items()):
                    return recipe
                _loaded.cache_clear()
    return as_recipe(source)


@lru_cache(maxsize=64)
def _loaded(path: Path) -> tuple[Recipe, dict[Path, tuple[int, int]]]:
    stamp, recipe = _stamp(path), Recipe.load(path)
    return recipe, {path: stamp} | {base: _stamp(base) for base in bases_of(path)}


def _stamp(file: Path) -> tuple[int, int]:
    found = file.stat()
    return found.st_mtime_ns, found.st_size
