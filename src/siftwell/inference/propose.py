"""From pages, and perhaps examples, to a recipe and the reasons to doubt it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from itertools import chain

from msgspec.structs import replace

from siftwell.inference.doubts import Doubt, Rival, doubts_of, rivals_of
from siftwell.inference.drafts import Wanted, aided, items_showing, lenient, link_of, unaided
from siftwell.inference.examples import Example, learnt
from siftwell.inference.looks import LONG
from siftwell.inference.paging import script_button, way_on
from siftwell.inference.samples import Item, Sample
from siftwell.inference.scoring import FEW, commonest
from siftwell.inference.sources import given_source, rated_sources
from siftwell.inference.spots import Spot, spots_in
from siftwell.inference.surroundings import adverts_in, no_results_mark, total_field
from siftwell.inference.trial import WHOLE_PAGE, Trial
from siftwell.recipe.crawl_plan import Crawl
from siftwell.recipe.field import Field
from siftwell.recipe.plan import Detail, RecordSet
from siftwell.recipe.recipe import Recipe
from siftwell.values.locales import find_locale

_LANGUAGE_METAS = "meta[http-equiv=content-language i],meta[property='og:locale'],meta[name=language i]"
_DETAIL_PAGES = 3
_MOST_RIVALS = 3

Texts = Mapping[str, Sequence[str]]  # for each field, its examples as they were typed
Fetch = Callable[[str], Sample | None]


@dataclass(frozen=True)
class Miss:
    """An example that gave no field."""

    name: str
    value: str
    nearest: str | None
    is_shown: bool  # it is on the first page, where nothing marks its place

    def __str__(self) -> str:
        example = f'the example {self.name}="{self.value}"'
        if self.is_shown:
            return f"Left out: {example} is on the page, but nothing marks its place in other pages or items"
        return f"Not found: {example}" + (f'; the nearest text is "{self.nearest}"' if self.nearest else "")


@dataclass(frozen=True)
class Proposal:
    recipe: Recipe | None  # None if nothing sound was found
    misses: tuple[Miss, ...]
    trial: Trial | None = None  # with all of the recipe's items
    doubts: tuple[Doubt, ...] = ()
    rivals: tuple[Rival, ...] = ()
    button: str | None = None  # the words of a "Next" or "Load more" that the recipe cannot follow


def propose(
    samples: Sequence[Sample], examples: Texts, each: str | None = None, fetch: Fetch = lambda _: None
) -> Proposal:
    """The examples are values on the first page. The other pages tell template from data.

    An example that the list lacks is sought on its items' own pages: those given, or else those that `fetch`
    brings. Raises InvalidValue if the first page starts like JSON and is not.
    """
    first, recipe = samples[0], Recipe(records=(), locale=_locale_of(samples[0]))
    spots = spots_in(Item(first, None)) if examples and first.is_markup else []
    wanted = [[Example(name, text, recipe.locale, spots) for text in own] for name, own in examples.items()]
    sources = [given_source(first, each)] if each else rated_sources(first, list(chain(*wanted)))
    for source in (one for one in sources[:FEW] if wanted or one.score > 0):
        plan, group = source.value
        trial = Trial(samples, replace(plan, skip=adverts_in(group)) if group and plan.each else plan, recipe)
        if trial.items and (found := aided(trial, wanted) if wanted else unaided(trial)):
            break
    else:
        return Proposal(None, _misses(wanted, (), spots))
    listed = list(dict.fromkeys(item.sample for item in trial.items))
    bare = [one for one in samples if one not in listed and one.is_markup] if group else []
    detail = _detail(found, trial, wanted, bare, fetch) if trial.is_listing else None
    way = next(filter(None, map(way_on, listed[:FEW])), None) if trial.is_listing else None
    urls = tuple(dict.fromkeys(one.saved.url for one in samples if one.saved.url and one not in bare))
    empty = None if detail else no_results_mark(bare, listed)
    found = replace(found, detail=detail, empty=empty, total=way and total_field(trial))
    crawl = replace(way, start=urls[:1]) if way else Crawl(start=urls, follow=())
    button = script_button(trial.items) if trial.is_listing and not way and listed[0].is_markup else None
    rivals, misses = list(rivals_of(source, sources))[:_MOST_RIVALS], _misses(wanted, found.all_fields, spots)
    doubts = tuple(doubts_of(found, trial, source, rivals))
    return Proposal(replace(recipe, records=(found,), crawl=crawl), misses, trial, doubts, (*rivals,), button)


def _locale_of(sample: Sample) -> str | None:
    """The first that the page declares, with its region if another declaration adds one."""
    if not sample.is_markup:
        return None
    metas = (one.attr("content") for one in sample.document.select(_LANGUAGE_METAS))
    declared = list(filter(None, map(find_locale, [sample.document.lang, *metas])))
    fuller = (one for one in declared if one.startswith(f"{declared[0]}_"))
    return next(fuller, declared[0]).replace("_", "-") if declared else None


def _detail(found: RecordSet, trial: Trial, wanted: Wanted, bare: list[Sample], get: Fetch) -> Detail | None:
    names = {field.name for field in found.fields}
    unseen = [own for own in wanted if not own[0].spots and own[0].name not in names]
    if not (unseen and (link := link_of(found.fields) or link_of((unaided(trial) or found).fields))):
        return None
    # The examples are likeliest to be those of the item that shows the others.
    links = dict(zip(trial.items, trial.read(link).values, strict=True))
    main = commonest(items_showing(trial, wanted)) or trial.items[0]
    urls = list(dict.fromkeys(filter(None, [links[main], *links.values()])))
    pages = bare or list(filter(None, map(get, urls[:_DETAIL_PAGES])))
    for first in pages[:_DETAIL_PAGES]:
        page = Trial([first, *(one for one in pages if one is not first)], WHOLE_PAGE, trial.recipe)
        if fields := [lenient(field) for own in unseen if (field := learnt(own, page, page))]:
            return Detail(link=replace(link, name="link"), fields=tuple(fields))
    return None


def _misses(wanted: Wanted, fields: Sequence[Field], spots: Sequence[Spot]) -> tuple[Miss, ...]:
    missed = [min(own, key=lambda one: bool(one.spots)) for own in wanted]
    texts, misses = {one.text for one in spots if one.attr in (None, "title") and len(one.text) < LONG}, []
    for one in (one for one in missed if all(one.name != field.name for field in fields)):
        nearest = get_close_matches(one.text, texts, 1)
        misses.append(Miss(one.name, one.text, next(iter(nearest), None), bool(one.spots)))
    return tuple(misses)
