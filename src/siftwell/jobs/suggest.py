"""Suggesting a recipe: gather the pages, propose, and run the printed text on them."""

import dataclasses
import time
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import groupby, islice
from os import PathLike, fspath

from msgspec.structs import replace

from siftwell.base.columns import PROVENANCE, Row, Table
from siftwell.base.urls import host_of
from siftwell.document import Format, check_selector
from siftwell.errors import InvalidValue, SiftwellError, UsageError
from siftwell.extraction.extractor import Extractor
from siftwell.extraction.ledger import Ledger
from siftwell.extraction.results import SavedPage
from siftwell.fetch.early import EarlyReplies
from siftwell.inference.doubts import Doubt, Rival, doubts_of_run
from siftwell.inference.drafts import is_cautious
from siftwell.inference.propose import Miss, Proposal, propose
from siftwell.inference.samples import Sample
from siftwell.inference.scoring import mean
from siftwell.inference.writing import recipe_text
from siftwell.recipe.crawl_plan import Browser, Crawl, Follow, Post
from siftwell.recipe.recipe import Recipe
from siftwell.recipe.shape import columns_of
from siftwell.sources.pages import Sources, check_some_exist
from siftwell.steps.paging import next_in_link_header
from siftwell.steps.scope import absolute
from siftwell.verdict.summary import Summary, Urls

MOST_PAGES = 20
_MOST_BYTES = 8 * 2**20  # no further page is read past this

Given = str | bytes | PathLike[str] | SavedPage
Examples = Mapping[str, object]


@dataclass(frozen=True)
class Suggestion:
    """A recipe, the reasons to check it, and what it gives on the pages that it was made from."""

    recipe: Recipe
    text: str
    doubts: tuple[Doubt, ...]
    rivals: tuple[Rival, ...]
    misses: tuple[Miss, ...]
    table: Table
    rows: list[Row]
    summary: Summary
    first_page: SavedPage
    button: str | None  # the words of a "Next" or "Load more" that the recipe cannot follow

    @property
    def fill_rates(self) -> dict[str, float]:
        """For each field, the share of the rows in which it has a value."""
        places = {column.name: at for at, column in enumerate(self.table.columns)}
        rates = {}
        for field in self.recipe.records[0].fields:
            own = [places[column.name] for column in columns_of(field, {})]  # a range has two
            rates[field.name] = mean(any(row[at] not in (None, []) for at in own) for row in self.rows)
        return rates


class NothingFound(SiftwellError):
    """The page has no items, table or record."""


def suggest(
    pages: Given | Sequence[Given],
    examples: Examples | None = None,
    *,
    url: str | None = None,
    each: str | None = None,
    browser: bool = False,
    crawl: Crawl | None = None,
    early: EarlyReplies | None = None,
) -> Suggestion:
    """A page is HTML or JSON text, a URL to fetch, or the path of a source. `url` is where saved pages came
    from.

    An example is a value on the first page, or a list of such values. Raises NothingFound if there is no
    recipe. URLs are fetched by the settings of `crawl`, and their replies are kept in `early`.
    """
    if url and absolute(url, url) is None:
        raise UsageError(f'--url must be a whole http or https URL, not "{url}"')
    wanted = _checked(examples or {})
    notes: list[str] = []
    listed = [pages] if isinstance(pages, str | bytes | PathLike | SavedPage) else pages
    client = _PageClient(crawl or Crawl(), early or EarlyReplies())
    if browser:
        return _by_browser(listed, wanted, each, client)
    samples = _samples(_pages(listed, url, notes, client), notes)
    first = samples[0]
    if each is not None:
        _check_each(each, first)

    def fetch(link: str) -> Sample | None:
        """Only where the list itself was fetched, and only on its host."""
        with suppress(SiftwellError):
            if is_url(listed[0]) and host_of(link) == host_of(first.saved.url or ""):
                return Sample(client.get(link))
        return None

    try:
        proposal = propose(samples, wanted, each, fetch)
    except InvalidValue as error:
        raise SiftwellError(f"{first.saved.source} cannot be read: {error.detail}") from None
    return _tried(_with_link_header(proposal, first, client), samples, notes)


class _PageClient:
    """Fetches single pages. Each waits its turn after robots.txt, which is itself fetched once."""

    def __init__(self, crawl: Crawl, early: EarlyReplies) -> None:
        self._crawl = crawl
        self.early = early
        self._has_fetched = False

    def get(self, url: str, post: Post | None = None) -> SavedPage:
        from siftwell.jobs.fetch_one import fetch_page

        if self._has_fetched and not self._crawl.robots:
            time.sleep(self._crawl.delay)
        self._has_fetched = True
        crawl = replace(self._crawl, post=post or self._crawl.post, paginate=None)
        return fetch_page(url, Recipe(records=(), crawl=crawl), early=None if crawl.login else self.early)


def _with_link_header(proposal: Proposal, first: Sample, client: _PageClient) -> Proposal:
    """A page's body may show no way on where its `Link` header does."""
    recipe = proposal.recipe
    if (
        not recipe
        or recipe.crawl.follow
        or not next_in_link_header(client.early.link_header(first.saved.url))
    ):
        return proposal
    crawl = replace(recipe.crawl, follow=(Follow(header="Link"),), paginate=None)
    return dataclasses.replace(proposal, recipe=replace(recipe, crawl=crawl))


def _by_browser(
    pages: Sequence[Given], examples: Mapping[str, Sequence[str]], each: str | None, client: _PageClient
) -> Suggestion:
    """A recipe for the API that fed the list, if it answers with no cookie or token.

    Else one for the browser.
    """
    from siftwell.inference.apis import feeding_call
    from siftwell.jobs.watching import watch

    if len(pages) != 1 or not is_url(pages[0]):
        raise UsageError("--browser takes one URL")
    # The plain fetch obeys robots.txt, follows redirects, and says plainly why a page cannot be had.
    rendered, calls, secrets = watch(client.get(str(pages[0])))
    page, notes = Sample(rendered), list[str]()
    if each is not None:
        _check_each(each, page)
    shown = propose([page], examples, each)
    if shown.trial and shown.recipe and (call := feeding_call(shown.trial, calls, secrets)):
        with suppress(SiftwellError):
            reply = Sample(client.get(call.url, call.post))
            found = propose([reply], examples)
            is_same = feeding_call(shown.trial, [call._replace(reply=reply)], ()) is not None
            if is_same and found.recipe and len(found.misses) <= len(shown.misses):
                crawl = replace(call.with_paging(found.recipe.crawl), start=(call.url,))
                notes.append("the page takes its list from this API, so a crawl needs no browser")
                return _tried(
                    dataclasses.replace(found, recipe=replace(found.recipe, crawl=crawl)), [reply], notes
                )
        notes.append("the API that feeds the list does not answer outside the browser")
    if shown.recipe:
        items = shown.recipe.records[0]
        crawl = replace(
            shown.recipe.crawl,
            browser=Browser(wait_for=items.each or (str(items.table) if items.table else None)),
        )
        shown = dataclasses.replace(shown, recipe=replace(shown.recipe, crawl=crawl))
    return _tried(shown, [page], notes)


def _checked(examples: Examples) -> dict[str, list[str]]:
    taken = {column.name for column in PROVENANCE}
    wanted = {}
    for name, given in examples.items():
        if name.casefold() in taken or not name.isprintable() or not name:
            raise UsageError(f'--example: a field cannot be called "{name}"; choose another name')
        taken.add(name.casefold())
        wanted[name] = [str(one).strip() for one in (given if isinstance(given, list | tuple) else [given])]
        if not wanted[name] or not all(wanted[name]):
            raise UsageError(f'--example: "{name}" needs a value from the first page')
    return wanted


def _check_each(each: str, first: Sample) -> None:
    try:
        check_selector(each, xpath=each.lstrip().startswith(("/", "(")))
    except ValueError as error:
        raise UsageError(f"--each: {error}") from None
    if not first.is_markup or not first.document.select(each):
        raise SiftwellError(f'--each "{each}" matches nothing on {first.saved.source}')


def _pages(
    pages: Sequence[Given], url: str | None, notes: list[str], client: _PageClient
) -> Iterator[SavedPage]:
    for are_sources, group in groupby(pages, is_source):
        if not are_sources:
            yield from (client.get(str(page)) if is_url(page) else _page(page, url) for page in group)
            continue
        sources = [fspath(page) for page in group if isinstance(page, str | PathLike)]
        for source in sources:
            check_some_exist([source])
        with Sources(sources, url=url) as shelf:
            yield from (shelved.page for shelved in shelf)
            if shelf.unreadable and not shelf.files_read:
                raise SiftwellError(str(shelf.unreadable[0]))
            notes += map(str, shelf.unreadable[:5])


def is_url(page: Given) -> bool:
    return isinstance(page, str) and page[:8].lower().startswith(("http://", "https://"))


def is_source(page: Given) -> bool:
    if isinstance(page, str):
        return (
            not is_url(page)
            and "<" not in page
            and "\n" not in page
            and not page.lstrip().startswith(('{"', "[{"))
        )
    return isinstance(page, PathLike)


def _page(page: Given, url: str | None) -> SavedPage:
    if isinstance(page, SavedPage):
        return page
    return SavedPage(url or "the page", page if isinstance(page, bytes) else str(page), url)


def _samples(pages: Iterator[SavedPage], notes: list[str]) -> list[Sample]:
    samples: list[Sample] = []
    size = 0
    for page in islice(pages, MOST_PAGES + 1):
        if len(samples) == MOST_PAGES or size > _MOST_BYTES:
            notes.append(f"the recipe is made from the first {len(samples)} of the pages")
            break
        samples.append(Sample(page))
        if samples[-1].document.format is Format.UNKNOWN:
            raise SiftwellError(f"{page.source} is blank or is not text")
        size += len(page.body)
    if not samples:
        raise SiftwellError("there is no page in what was given")
    return samples


def _tried(proposal: Proposal, samples: Sequence[Sample], notes: list[str]) -> Suggestion:
    """What is checked is the text itself, as `run` will load it."""
    if proposal.recipe is None or proposal.trial is None:
        raise NothingFound(_why_nothing(proposal, samples[0]))
    text = recipe_text(proposal.recipe, is_cautious=is_cautious(proposal.trial))
    recipe = Recipe.from_dict(tomllib.loads(text))
    cards = replace(
        recipe, records=(replace(recipe.records[0], detail=None),)
    )  # a run joins the detail pages
    extractor, ledger, (table,) = Extractor(cards), Ledger(cards), cards.tables()
    results = (
        extractor.with_totals(extractor.extract(one.saved, document=one.document), one.document)
        for one in samples
    )
    by_page = [[row for settled in ledger.settle(result) for row in settled.rows] for result in results]
    rows = [row for own in by_page for row in own]
    if not rows:
        raise NothingFound(_why_nothing(proposal, samples[0]))
    summary = Summary(True, Urls(found=len(samples), fetched=len(samples)), ledger.tallies, notes=notes)
    if detail := recipe.records[0].detail:
        notes.append(f"a run adds {', '.join(one.name for one in detail.fields)} from each item's own page")
    elif barren := len(samples) - ledger.tallies[table.name].pages:
        notes.append(f"{barren} of the pages gave no item")
    crawl, stated = recipe.crawl, ledger.tallies[table.name].stated
    if stated and stated > ledger.tallies[table.name].selected and not (crawl.follow or crawl.paginate):
        notes.append(f"the site states {stated:,} items, but no next page was found: add follow or paginate")
    elif proposal.button:
        notes.append(f'"{proposal.button}" runs a script, so the recipe reads one page: try --browser')
    # Later pages may well repeat the first one's items.
    selected = sum(item.sample is samples[0] for item in proposal.trial.items)
    doubts = (*proposal.doubts, *doubts_of_run(selected, len(by_page[0])))
    return Suggestion(
        recipe,
        text,
        doubts,
        proposal.rivals,
        proposal.misses,
        table,
        rows,
        summary,
        samples[0].saved,
        proposal.button,
    )


def _why_nothing(proposal: Proposal, first: Sample) -> str:
    if first.is_markup and first.document.is_script_shell():
        advice = (
            "Scripts seem to build the page: try --browser, or save it from a browser once it has loaded."
        )
    elif proposal.misses:
        advice = " ".join(f"{miss}." for miss in proposal.misses) + " Copy each example from the first page."
    else:
        advice = 'Show what you want with --example NAME="a value on the page".'
    return f"found no items, table or record on {first.saved.source}. {advice}"
