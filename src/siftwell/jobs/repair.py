"""A repair from any two sources of pages. It reads a sample of each, and writes nothing."""

import re
import zlib
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path

from siftwell.base.urls import url_pattern
from siftwell.errors import SiftwellError, UsageError
from siftwell.extraction.results import SavedPage
from siftwell.fixtures.files import is_fixture_folder, read_fixture_pages
from siftwell.inference.repair.findings import Repair
from siftwell.inference.repair.mend import mend
from siftwell.inference.repair.pairing import name_of
from siftwell.inference.repair.rewrite import rewritten
from siftwell.inference.samples import Sample
from siftwell.jobs.overrides import edited
from siftwell.recipe.field import OwnTypes
from siftwell.recipe.recipe import Recipe
from siftwell.sources.pages import SourcePage, Sources, check_some_exist, split_run
from siftwell.store.connection import is_state_file
from siftwell.store.state import StateFile

SAMPLE = 32  # pages from each side; the old side adds the counterparts of the new
_SAMPLE_BYTES = 3_000_000
_MOST_KINDS = 50
_TITLE = re.compile(rb"<title[^<>]{0,200}>([^<]{1,300})", re.I)


@dataclass(frozen=True)
class PageDraw:
    source: str
    pages: list[SourcePage]
    total: int


@dataclass(frozen=True)
class Repaired:
    text: str
    repair: Repair
    before: PageDraw
    after: PageDraw


def repair_recipe(
    path: Path, before: Sequence[str], after: Sequence[str], types: OwnTypes | None = None
) -> Repaired:
    recipe = Recipe.load(path, types=types)
    for source in [*before, *after]:
        check_some_exist([source])
    if "-" in before and "-" in after:
        raise UsageError("only one of --before and --after can be standard input")
    if len(before) == len(after) == 1:
        before = [_earlier_run(before[0], after[0])]
    new = _sample(recipe, after, "--after")
    old = _sample(recipe, before, "--before", {key for one in new.pages for key in _keys(one.page)})
    repair = mend(recipe, _samples(old.pages, before), _samples(new.pages, after))
    text = edited(path, path.read_bytes().decode("utf-8-sig"), lambda whole: rewritten(whole, repair.edits))
    return Repaired(text, repair, old, new)


def _samples(pages: Sequence[SourcePage], sources: Sequence[str]) -> list[Sample]:
    """Only a crawl's own files say which step each page was fetched for."""
    has_steps = any(one.step for one in pages) or all(
        is_state_file(Path(split_run(one)[0])) for one in sources
    )
    return [
        Sample(one.page, named_only=one.named_only, step_of=one.step if has_steps else None) for one in pages
    ]


def _earlier_run(before: str, after: str) -> str:
    """One state file on both sides means its last good run, and the run that `after` names."""
    file, number = split_run(after)
    path = Path(before)
    if not (path.is_file() and Path(file).is_file() and path.samefile(file) and is_state_file(path)):
        return before
    with StateFile(path) as state:
        latest = state.run(number)
        good = [run for run in state.runs() if run.good and run.id < latest.id]
    if not good and not latest.good:
        raise SiftwellError(
            f"{before} holds no good run before run {latest.id}; give --before pages that were read well"
        )
    return f"{before}@{good[-1].id if good else latest.id}"


def _sample(recipe: Recipe, sources: Sequence[str], option: str, wanted: Collection[str] = ()) -> PageDraw:
    """Some pages of each kind, and those that have a `wanted` name or title.

    A kind's pages are drawn by a hash of their names, so both sides draw the same ones.
    """
    kinds: dict[object, list[tuple[int, int, SourcePage]]] = {}
    matched: dict[str, tuple[int, SourcePage]] = {}
    total = 0
    for total, shelved in enumerate(_pages(sources, option), 1):
        for key in _keys(shelved.page) if wanted else ():
            if key in wanted:
                matched.setdefault(key, (total, shelved))
        kind = _kind_of(recipe, shelved)
        drawn = kinds.setdefault(kind if kind in kinds or len(kinds) < _MOST_KINDS else None, [])
        drawn.append(
            (zlib.crc32(name_of(shelved.page).encode(errors="replace")) if drawn else -1, total, shelved)
        )
        if len(drawn) > SAMPLE:
            drawn.remove(max(drawn))
    chosen = dict(matched.values())
    size = 0
    by_size = sorted(map(sorted, kinds.values()), key=len, reverse=True)
    turns = [drawn for turn in zip_longest(*by_size) for drawn in turn if drawn]
    for count, (_, position, shelved) in enumerate(turns[:SAMPLE]):
        if size < _SAMPLE_BYTES or count < 4:
            chosen[position] = shelved
            size += len(shelved.page.body)
    return PageDraw(", ".join(sources), [chosen[position] for position in sorted(chosen)], total)


def _pages(sources: Sequence[str], option: str) -> Iterator[SourcePage]:
    for source in sources:
        if Path(source).is_dir() and is_fixture_folder(source):
            yield from map(SourcePage, read_fixture_pages(source))
            continue
        with Sources([source]) as shelf:
            pages = iter(shelf)
            first = next(pages, None)
            if first is None:
                why = shelf.unreadable[0] if shelf.unreadable else f"{source} holds no page that arrived"
                raise SiftwellError(f"{option}: {why}")
            yield first
            yield from pages


def _keys(page: SavedPage) -> list[str]:
    title = _TITLE.search(page.body, 0, 20_000) if isinstance(page.body, bytes) else None
    return [name_of(page), *([f"<title>{title[1].strip()!r}"] if title else [])]


def _kind_of(recipe: Recipe, shelved: SourcePage) -> object:
    """A guess from its address, so that a few listings are not lost among thousands of products."""
    page = shelved.page
    named = tuple(
        bool(page.url and plan.pages and url_pattern(plan.pages).search(page.url)) for plan in recipe.records
    )
    path, _, query = (page.url or page.source).partition("?")
    last = re.sub(r"\d+", "9", path.rstrip("/").rpartition("/")[2])
    is_paging = last.startswith(("page", "index", "list"))
    return (
        named,
        shelved.step,
        shelved.named_only,
        path.count("/"),
        last[:6] if is_paging else "",
        query.partition("=")[0],
    )
