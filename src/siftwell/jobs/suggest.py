"""Suggesting a recipe: gather the pages, propose, and run the printed text on them."""

import tomllib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby, islice

from siftwell.base.columns import PROVENANCE, Row, Table
from siftwell.document import Document, Format
from siftwell.errors import InvalidValue, SiftwellError, UsageError
from siftwell.extraction.extractor import Extractor
from siftwell.extraction.ledger import Ledger
from siftwell.extraction.results import SavedPage
from siftwell.inference.propose import Miss, propose
from siftwell.inference.trial import Sample
from siftwell.recipe.recipe import Recipe
from siftwell.sources.pages import Sources, check_some_exist
from siftwell.steps.scope import absolute
from siftwell.verdict.summary import Summary, Urls

MOST_PAGES = 20
_MOST_BYTES = 8 * 2**20  # no further page is read past this


@dataclass(frozen=True)
class Preview:
    """The recipe, and what it gives on the pages that it was made from."""

    text: str
    table: Table
    rows: list[Row]
    summary: Summary


@dataclass(frozen=True)
class Suggestion:
    preview: Preview | None
    misses: tuple[Miss, ...]
    first_page: str
    is_script_shell: bool


def suggest(pages: Sequence[str], examples: Mapping[str, str], url: str | None = None) -> Suggestion:
    """Each of `pages` is a URL to fetch or a SOURCE. `url` is where the saved files came from."""
    if url and absolute(url, url) is None:
        raise UsageError(f'--url must be a whole http or https URL, not "{url}"')
    _check_names(examples)
    notes: list[str] = []
    samples = _samples(_pages(pages, url, notes), notes)
    first = samples[0]
    try:
        proposal = propose(samples, examples)
    except InvalidValue as error:
        raise SiftwellError(f"{first.saved.source} cannot be read: {error.detail}") from None
    preview = _preview(proposal.text, samples, notes) if proposal.text else None
    is_shell = preview is None and first.document.is_script_shell()
    return Suggestion(preview, proposal.misses, first.saved.source, is_shell)


def _check_names(examples: Mapping[str, str]) -> None:
    taken = {column.name for column in PROVENANCE}
    for name in examples:
        if name.casefold() in taken or not name.isprintable():
            raise UsageError(f'--example: a field cannot be called "{name}"; choose another name')
        taken.add(name.casefold())


def _is_url(page: str) -> bool:
    return page.lower().startswith(("http://", "https://"))


def _pages(pages: Sequence[str], url: str | None, notes: list[str]) -> Iterator[SavedPage]:
    for are_urls, group in groupby(pages, _is_url):
        if are_urls:
            from siftwell.jobs.fetch_one import fetch_page

            yield from map(fetch_page, group)
            continue
        sources = list(group)
        for source in sources:
            check_some_exist([source])
        with Sources(sources, url=url) as shelf:
            yield from (shelved.page for shelved in shelf)
            if shelf.unreadable and not shelf.files_read:
                raise SiftwellError(str(shelf.unreadable[0]))
            notes += map(str, shelf.unreadable[:5])


def _samples(pages: Iterator[SavedPage], notes: list[str]) -> list[Sample]:
    samples: list[Sample] = []
    size = 0
    for page in islice(pages, MOST_PAGES + 1):
        if len(samples) == MOST_PAGES or size > _MOST_BYTES:
            notes.append(f"the recipe is made from the first {len(samples)} of the pages")
            break
        document = Document(page.body, url=page.url, content_type=page.content_type)
        if document.format is Format.UNKNOWN:
            raise SiftwellError(f"{page.source} is blank or is not text")
        samples.append(Sample(page, document))
        size += len(page.body)
    if not samples:
        raise SiftwellError("there is no page in what was given")
    return samples


def _preview(text: str, samples: Sequence[Sample], notes: list[str]) -> Preview | None:
    """What is checked is the text itself, as `run` will load it."""
    recipe = Recipe.from_dict(tomllib.loads(text))
    extractor, (table,) = Extractor(recipe), recipe.tables()
    ledger = Ledger(recipe)
    rows = [
        row
        for saved, document in samples
        for settled in ledger.settle(extractor.extract(saved, document=document))
        for row in settled.rows
    ]
    summary = Summary(True, Urls(found=len(samples), fetched=len(samples)), ledger.tallies, notes=notes)
    if barren := len(samples) - ledger.tallies[table.name].pages:
        notes.append(f"{barren} of the pages gave no item")
    return Preview(text, table, rows, summary) if rows else None
