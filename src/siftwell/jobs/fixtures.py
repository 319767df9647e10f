"""Taking fixtures, and testing a recipe against them."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from msgspec.structs import replace

from siftwell.base.paths import StrPath
from siftwell.document import PARSER, Document
from siftwell.errors import SiftwellError
from siftwell.export.redaction import Redactor
from siftwell.extraction.ledger import Ledger
from siftwell.extraction.results import SavedPage
from siftwell.fixtures import files as fixtures
from siftwell.fixtures.expectations import Observer, differences
from siftwell.fixtures.files import Fixture
from siftwell.fixtures.picking import Picker
from siftwell.jobs.extract import open_sources, own_pages, reader_for
from siftwell.recipe.recipe import Recipe
from siftwell.recipe.steps import CRAWL, StepKind
from siftwell.sources.pages import Sources
from siftwell.sources.replay import Replay
from siftwell.steps.edges import Way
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
    steps: list[str]
    context: dict[str, Any]


def snapshot(
    recipe: Recipe,
    sources: Sequence[str],
    folder: StrPath,
    *,
    url: str | None = None,
    limit: int | None = None,
) -> list[Taken]:
    """Write fixtures: of every file, unless there is a `limit`, and of a varied pick of crawled pages."""
    with open_sources(recipe, sources, url) as saved:
        observer = Observer(recipe)
        cookies = [header for run in saved.runs for header in PastRun.of(run).cookie_headers()]
        chosen = list(_chosen(recipe, observer, _candidates(recipe, saved), limit))
        if saved.unreadable:
            raise SiftwellError(f"{saved.unreadable[0]}. No fixture was written.")
        redactor = Redactor(recipe, cookies)
        names: set[str] = set()
        taken = [_take(candidate, Path(folder), observer, redactor, names) for candidate in chosen]
    if not taken:
        raise SiftwellError(f"there is no page in {', '.join(sources)} to make a fixture of")
    return taken


def _candidates(recipe: Recipe, sources: Sources) -> Iterator[_FixturePage]:
    """Each page that could be a fixture, with the steps that read it and the values that they need."""
    reader, tree = reader_for(recipe, sources), recipe.steps
    wanted = {
        slot.key for fields in tree.computed.values() for _, template in fields for slot in template.slots
    }
    steps: dict[str, dict[str, None]] = {}
    contexts: dict[str, dict[str, Any]] = {}
    if wanted or any(step.parent for step in tree.steps.values()):
        replay = Replay(reader, sources)
        replay.on_page = lambda job, page: steps.setdefault(page.source, {}).setdefault(job.step)
        for settled in Ledger(recipe, replay.find).walk(
            map(replay.begin, map(reader, own_pages(recipe, sources)))
        ):
            if values := {key: value for key, value in settled.values.items() if key in wanted}:
                contexts.setdefault(settled.source, values)
    for source in sources:
        page, own = source.page, list(steps.get(source.page.source, ()))
        is_of_a_step = source.way <= Way.LINK and any(StepKind.of(step) is StepKind.FROM for step in own)
        if reader.way_of(source) is Way.LINK and not is_of_a_step:
            own.insert(0, CRAWL)
        if own or source.named_only:
            yield _FixturePage(page, own, contexts.get(page.source, {}))


def _chosen(
    recipe: Recipe, observer: Observer, candidates: Iterator[_FixturePage], limit: int | None
) -> Iterator[_FixturePage]:
    picker: Picker[_FixturePage] = Picker(recipe)
    for each in candidates:
        if limit is None and each.page.fetched_at is None:  # a file, which the user has picked already
            yield each
        else:
            picker.offer(each, each.page.url, observer.results(each.page, each.steps))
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
    context = {key: redactor.text(v) if isinstance(v, str) else v for key, v in candidate.context.items()}
    expected = observer.observe(page, candidate.steps, context)
    fixture = Fixture(
        page=f"{name}.page.{Document(body).format.ending}",
        sha256=fixtures.digest_of(body),
        url=page.url,
        content_type=page.content_type,
        fetched_at=page.fetched_at,
        parser=PARSER,
        steps=[step or fixtures.START_STEP for step in candidate.steps],
        context=context,
        expected=expected,
    )
    path = folder / f"{name}{fixtures.ENDING}"
    fixtures.write_fixture(path, fixture, body)
    items = [item for found in (*expected.sets.values(), *expected.details.values()) for item in found]
    records = sum("record" in item for item in items)
    return Taken(path, records, len(items) - records)


def fixtures_in(folder: StrPath) -> list[Path]:
    """The paths of a folder's fixtures. Having none is an error, so that an empty test cannot pass."""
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
    """Compare each fixture with what the recipe gives now. `update` makes that the expectation."""
    observer = Observer(recipe)
    for path in paths:
        fixture, page = fixtures.read_fixture(path)
        steps = _steps_now(recipe, fixture.steps)
        got = observer.observe(page, steps, fixture.context)
        found = list(differences(fixture.expected, got))
        if found and update:
            named = [step or fixtures.START_STEP for step in steps]
            fixtures.write_fixture(path, replace(fixture, expected=got, parser=PARSER, steps=named))
        yield Checked(path, fixture.url, found, fixture.parser)


def _steps_now(recipe: Recipe, names: list[str]) -> list[str]:
    """The recipe's steps for a fixture's stored ones. After a rename, all steps of that kind stand in."""
    known = recipe.steps.steps
    steps = [CRAWL] if fixtures.START_STEP in names else []
    for kind in (each for each in StepKind if each is StepKind.FROM or each.adds_fields):
        if named := [name for name in names if name.startswith(kind.named(""))]:
            steps += [name for name in named if name in known] or [n for n in known if known[n].kind is kind]
    return steps


def explained(checked: Checked, most: int | None = None) -> list[str]:
    """A fixture's differences under a heading."""
    lines = checked.differences[:most]
    if unseen := len(checked.differences) - len(lines):
        lines.append(f"and {unseen:,} more, which --verbose lists")
    if checked.parser != PARSER:
        lines.append(f"(expected with {checked.parser}; this is {PARSER})")
    return [f"{checked.path}{f' ({checked.url})' if checked.url else ''}", *(f"  {line}" for line in lines)]
