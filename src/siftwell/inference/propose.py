"""From pages, and perhaps examples, to a recipe and the reasons to doubt it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches

from msgspec.structs import replace

from siftwell.inference.doubts import Doubt, Rival, doubts_of, rivals_of
from siftwell.inference.drafts import SetDraft, aided, lenient, unaided
from siftwell.inference.examples import Example
from siftwell.inference.groups import Group
from siftwell.inference.keys import link_of
from siftwell.inference.learning import learnt
from siftwell.inference.paging import script_button, way_on
from siftwell.inference.samples import Sample
from siftwell.inference.scoring import Scored
from siftwell.inference.sources import PageSources, Source
from siftwell.inference.surroundings import adverts_in, no_results_mark, total_field
from siftwell.inference.tables import columns_in
from siftwell.inference.trial import WHOLE_PAGE, Trial
from siftwell.recipe.crawl_plan import Crawl
from siftwell.recipe.plan import Detail, RecordSet
from siftwell.recipe.recipe import Recipe
from siftwell.values.locales import find_locale

_LANGUAGE_METAS = "meta[http-equiv=content-language i],meta[property='og:locale'],meta[name=language i]"
_MOST_TRIED = 4
_DETAIL_PAGES = 3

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
    draft: SetDraft | None = None
    misses: tuple[Miss, ...] = ()
    doubts: tuple[Doubt, ...] = ()
    rivals: tuple[Rival, ...] = ()
    button: str | None = None  # the words of a "Next" or "Load more" that the recipe cannot follow


def propose(
    samples: Sequence[Sample],
    examples: Mapping[str, Sequence[str]],
    each: str | None = None,
    fetch: Fetch | None = None,
) -> Proposal:
    """The examples are values on the first page. The other pages tell template from data.

    An example that the list lacks is sought on its items' own pages: those given, or else those that `fetch`
    brings. Raises InvalidValue if the first page starts like JSON and is not.
    """
    recipe = Recipe(records=(), locale=locale_of(samples[0]))
    wanted = {name: [Example(name, text, recipe.locale) for text in own] for name, own in examples.items()}
    page = PageSources(samples[0], [one for own in wanted.values() for one in own])
    sources, draft = [_given(each, samples[0])] if each else page.rated(), None
    for source in (one for one in sources[:_MOST_TRIED] if wanted or one.score > 0):
        items, group = source.value.record_set, source.value.group
        trial = Trial(
            samples, replace(items, skip=adverts_in(group)) if group and items.each else items, recipe
        )
        if trial.items and (
            draft := aided(trial, wanted, page.spots) if wanted else unaided(source.value, trial)
        ):
            break
    found = [field.name for field in draft.record_set.fields] if draft else []
    misses = [_miss(own, page, samples[0]) for name, own in wanted.items() if name not in found]
    if draft is None:
        return Proposal(None, misses=tuple(misses))
    listed = list(dict.fromkeys(item.sample for item in trial.items))
    bare = [one for one in samples if one not in listed and one.is_markup] if group else []
    unseen = [wanted[miss.name] for miss in misses if not miss.is_shown]
    detail = _detail(source.value, draft, unseen, bare, fetch) if unseen and draft.is_listing else None
    crawl = _crawl([one for one in samples if one not in bare], draft)
    is_paged = bool(crawl.follow or crawl.paginate)
    empty, total = None if detail else no_results_mark(bare, listed), total_field(trial) if is_paged else None
    record_set = replace(draft.record_set, detail=detail, empty=empty, total=total)
    misses = [miss for miss in misses if all(miss.name != one.name for one in record_set.all_fields)]
    button = script_button(trial.items) if draft.is_listing and not is_paged and listed[0].is_markup else None
    rivals = tuple(rivals_of(source, sources))
    doubts = tuple(doubts_of(draft, source, rivals))
    return Proposal(
        replace(recipe, records=(record_set,), crawl=crawl), draft, tuple(misses), doubts, rivals, button
    )


def locale_of(sample: Sample) -> str | None:
    """The first that the page declares, with its region if another declaration adds one."""
    if not sample.is_markup:
        return None
    written = [
        sample.document.lang,
        *(one.attr("content") for one in sample.document.select(_LANGUAGE_METAS)),
    ]
    declared = list(filter(None, map(find_locale, written)))
    fuller = (one for one in declared if one.startswith(f"{declared[0]}_"))
    return next(fuller, declared[0]).replace("_", "-") if declared else None


def _detail(
    source: Source, draft: SetDraft, examples: list[list[Example]], given: list[Sample], fetch: Fetch | None
) -> Detail | None:
    trial = draft.trial
    whole = unaided(source, trial)
    if not (link := link_of(draft.record_set.fields + (whole.record_set.fields if whole else ()))):
        return None
    # The examples are likeliest to be those of the item that shows the others.
    links = dict(zip(trial.items, trial.read(link).values, strict=True))
    urls = list(dict.fromkeys(filter(None, [links[draft.main or trial.items[0]], *links.values()])))
    pages = given or (list(filter(None, map(fetch, urls[:_DETAIL_PAGES]))) if fetch else [])
    for first in pages[:_DETAIL_PAGES]:
        page = Trial([first, *(one for one in pages if one is not first)], WHOLE_PAGE, trial.recipe)
        if found := [lenient(field) for own in examples if (field := learnt(own, page, page))]:
            return Detail(link=replace(link, name="link"), fields=tuple(found))
    return None


def _given(each: str, sample: Sample) -> Scored[Source]:
    """The user's own choice of items, or of tables with a header. Nothing rivals it."""
    outline, items = sample.outline, RecordSet(name="items", each=each, fields=())
    members = list(filter(None, map(outline.box_of.get, sample.document.select(each))))
    columns, has_header = columns_in(members[0]) if {box.tag for box in members} == {"table"} else ((), False)
    if has_header and len(columns) > 1:
        items = RecordSet(name="rows", table=each, fields=columns)
        members = [box for table in members for box in outline.inside(table) if box.tag == "tr"]
    return Scored(float("inf"), Source(items, Group(members, outline) if members else None), {})


def _miss(examples: Sequence[Example], page: PageSources, sample: Sample) -> Miss:
    example = next((one for one in examples if not page.spots[one]), examples[0])
    boxes, lines = (sample.outline.boxes, sample.outline.lines) if sample.is_markup else ([], [])
    texts = dict.fromkeys(
        [*(line.text for line in lines), *(box.element.attr("title") or "" for box in boxes)]
    )
    nearest = get_close_matches(
        example.text, [text for text in texts if len(text) < 4 * len(example.text)], 1
    )
    return Miss(example.name, example.text, nearest[0] if nearest else None, bool(page.spots[example]))


def _crawl(samples: Sequence[Sample], draft: SetDraft) -> Crawl:
    urls = tuple(dict.fromkeys(sample.saved.url for sample in samples if sample.saved.url))
    ways = (way_on(sample) for sample in samples[:3]) if draft.is_listing else ()
    way = next(filter(None, ways), None)
    return replace(way, start=urls[:1]) if way else Crawl(start=urls, follow=())
