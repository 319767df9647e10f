"""Taking fixtures, and testing a recipe against them."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from siftwell.document import PARSER, Document
from siftwell.errors import SiftwellError, UsageError
from siftwell.export.redaction import Redactor
from siftwell.extraction.extractor import Extractor
from siftwell.extraction.results import SavedPage
from siftwell.extraction.wanted import wanted_by
from siftwell.fixtures import files as fixtures
from siftwell.fixtures.expectations import Observer, differences
from siftwell.fixtures.files import Fixture
from siftwell.fixtures.picking import Picker
from siftwell.jobs.deliver import StrPath
from siftwell.jobs.extract import PageExtractor
from siftwell.recipe.recipe import Recipe
from siftwell.sources.shelf import Shelf, check_some_exist
from siftwell.steps.scope import absolute
from siftwell.store.history import PastRun

PICKED = 12


class Taken(NamedTuple):
    path: Path
    records: int
    rejections: int


class Checked(NamedTuple):
    path: Path
    url: str | None
    differences: list[str]
    parser: str  # that the expected values came from


class _FixturePage(NamedTuple):
    page: SavedPage
    detail_of: list[str]
    detail_only: bool


def snapshot(
    recipe: Recipe,
    sources: Sequence[str],
    folder: StrPath,
    *,
    url: str | None = None,
    limit: int | None = None,
) -> list[Taken]:
    """Files are all taken, unless there is a `limit`. A state file or an archive gives a varied pick."""
    if url and absolute(url, url) is None:
        raise UsageError(f'--url must be a whole http or https URL, not "{url}"')
    check_some_exist(sources)
    extract = PageExtractor(recipe)
    taken = []
    with Shelf(
        sources,
        url=url and absolute(url, url),
        wanted=wanted_by(recipe.records, json=any(follow.json for follow in recipe.crawl.follow or ())),
        findable=True,
    ) as shelf:
        if shelf.unreadable:
            raise SiftwellError(f"{shelf.unreadable[0]}. No fixture was written.")
        chosen = _chosen(recipe, _candidates(recipe, extract, shelf), limit)
        redactor = Redactor(
            [recipe.crawl], [header for run in shelf.runs for header in PastRun.of(run).cookie_headers()]
        )
        observer = Observer(recipe)
        names: set[str] = set()
        for candidate in chosen:
            taken.append(_take(candidate, Path(folder), observer, redactor, names))
    if not taken:
        raise SiftwellError(f"there is no page in {', '.join(sources)} to make a fixture of")
    return taken


def _candidates(recipe: Recipe, extract: PageExtractor, shelf: Shelf) -> Iterator[_FixturePage]:
    detail_of: dict[str, list[str]] = {}
    for shelved in shelf if extract.has_details else ():
        for found in extract(shelved).sets:
            for link in filter(None, found.links):
                if not isinstance(page := shelf.find(link), str):
                    detail_of[page.source] = sorted({*detail_of.get(page.source, ()), found.name})
    for page, detail_only in shelf:
        yield _FixturePage(page, detail_of.get(page.source, []), detail_only and extract.has_details)


def _chosen(recipe: Recipe, candidates: Iterator[_FixturePage], limit: int | None) -> Iterator[_FixturePage]:
    extractor = Extractor(recipe)
    picker: Picker[_FixturePage] = Picker(recipe.tables())
    for each in candidates:
        if limit is None and each.page.fetched_at is None:  # a file, which the user has picked already
            yield each
        else:
            result = extractor.extract(each.page, details=each.detail_of, named_only=each.detail_only)
            picker.offer(each, each.page.url, result)
    yield from picker.picked(limit or PICKED)


def _take(
    candidate: _FixturePage, folder: Path, observer: Observer, redactor: Redactor, names: set[str]
) -> Taken:
    page = candidate.page
    assert isinstance(page.body, bytes)
    body, source = redactor.body(page.body), redactor.text(page.source)
    page = replace(page, source=source, body=body, url=page.url and redactor.text(page.url))
    # Standard input has no name, and two runs or archives may hold the same URL.
    name = fixtures.name_for(source, fixtures.digest_of(body) if source.startswith("<") else source)
    if name in names:
        name = fixtures.name_for(source, source + fixtures.digest_of(body))
    names.add(name)
    expected = observer.observe(page, candidate.detail_of, candidate.detail_only)
    fixture = Fixture(
        page=f"{name}.page.{Document(body).format.ending}",
        sha256=fixtures.digest_of(body),
        url=page.url,
        content_type=page.content_type,
        fetched_at=page.fetched_at,
        parser=PARSER,
        detail_of=candidate.detail_of,
        detail_only=candidate.detail_only,
        expected=expected,
    )
    path = folder / f"{name}{fixtures.ENDING}"
    fixtures.write_fixture(path, fixture, body)
    items = [item for found in (*expected.sets.values(), *expected.details.values()) for item in found]
    records = sum("record" in item for item in items)
    return Taken(path, records, len(items) - records)


def fixtures_in(folder: StrPath) -> list[Path]:
    """A test that has nothing to check must not pass."""
    if not (paths := fixtures.fixture_paths(folder)):
        why = "holds no fixtures" if Path(folder).is_dir() else "is not a folder, so there are no fixtures"
        raise SiftwellError(
            f"{folder} {why}. Make some with `siftwell snapshot RECIPE SOURCE --to {folder}`."
        )
    if lone := fixtures.pages_without_fixture(folder):
        raise SiftwellError(
            f"{lone[0]} has lost its {fixtures.ENDING} file. Restore that, or delete the page as well."
        )
    return paths


def check_fixtures(recipe: Recipe, paths: Sequence[Path], *, update: bool = False) -> Iterator[Checked]:
    """With `update`, what the recipe gives now becomes what is expected."""
    observer = Observer(recipe)
    detailed = [record_set.name for record_set in recipe.records if record_set.detail]
    for path in paths:
        fixture, page = fixtures.read_fixture(path)
        # Where its record set was renamed, a detail page is still one.
        detail_of = [name for name in fixture.detail_of if name in detailed]
        detail_of = detail_of or (detailed if fixture.detail_of else [])
        got = observer.observe(page, detail_of, fixture.detail_only)
        found = list(differences(fixture.expected, got))
        if found and update:
            fixtures.write_fixture(path, replace(fixture, expected=got, parser=PARSER, detail_of=detail_of))
        yield Checked(path, fixture.url, found, fixture.parser)


def explained(checked: Checked, most: int | None = None) -> list[str]:
    """A fixture's differences under a heading."""
    lines = checked.differences[:most]
    if unseen := len(checked.differences) - len(lines):
        lines.append(f"and {unseen:,} more, which --verbose lists")
    if checked.parser != PARSER:
        lines.append(f"(expected with {checked.parser}; this is {PARSER})")
    return [f"{checked.path}{f' ({checked.url})' if checked.url else ''}", *(f"  {line}" for line in lines)]
