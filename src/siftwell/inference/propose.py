"""From pages, and perhaps examples, to a recipe and the reasons to doubt it."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches

from msgspec.structs import replace

from siftwell.inference.buttons import script_button
from siftwell.inference.counts import total_field
from siftwell.inference.doubts import Doubt, Rival, doubts_of, rivals_of
from siftwell.inference.drafts import SetDraft, aided, lenient, unaided
from siftwell.inference.endings import no_results_mark
from siftwell.inference.examples import Example
from siftwell.inference.groups import Group
from siftwell.inference.learning import learnt
from siftwell.inference.paging import way_on
from siftwell.inference.samples import Sample
from siftwell.inference.scoring import Scored
from siftwell.inference.sources import WHOLE_PAGE, PageSources, Source
from siftwell.inference.tables import headed_tables
from siftwell.inference.trial import Trial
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
    wanted = {
        name: [Example(name, text, recipe.locale) for text in texts] for name, texts in examples.items()
    }
    page = PageSources(samples, recipe, [one for own in wanted.values() for one in own])
    sources = [_given(each, samples[0])] if each else page.rated()

    def drafts() -> Iterator[tuple[Scored[Source], SetDraft | None]]:
        for source in sources[:_MOST_TRIED]:
            if wanted:
                yield source, aided(source.value, samples, recipe, wanted, page.spots)
            elif source.score > 0:
                yield source, unaided(source.value, samples, recipe)

    source, draft = next((pair for pair in drafts() if pair[1]), (None, None))
    found = {field.name for field in draft.record_set.fields} if draft else set()
    misses = tuple(_miss(own, page, samples[0]) for name, own in wanted.items() if name not in found)
    if source is None or draft is None:
        return Proposal(None, misses=misses)
    rivals = rivals_of(source, sources)
    record_set = draft.record_set
    listed = {item.sample for item in draft.trial.items}
    bare = [one for one in samples if one not in listed and one.is_markup] if source.value.group else []
    if unseen := {miss.name: wanted[miss.name] for miss in misses if not miss.is_shown}:
        record_set = replace(record_set, detail=_detail(source.value, draft, unseen, bare, fetch))
        misses = tuple(
            miss for miss in misses if miss.name not in [one.name for one in record_set.all_fields]
        )
    if not record_set.detail:
        record_set = replace(
            record_set, empty=no_results_mark(bare, [one for one in samples if one in listed])
        )
    recipe = replace(
        recipe, records=(record_set,), crawl=_crawl([one for one in samples if one not in bare], draft)
    )
    is_paged = bool(recipe.crawl.follow or recipe.crawl.paginate)
    button = script_button(draft.trial.items) if draft.is_listing and not is_paged else None
    if is_paged and samples[0] in listed:
        total = total_field(recipe, [one for one in samples if one in listed])
        recipe = replace(recipe, records=(replace(record_set, total=total),))
    return Proposal(recipe, draft, misses, tuple(doubts_of(draft, source, rivals)), tuple(rivals), button)


def locale_of(sample: Sample) -> str | None:
    if not sample.is_markup:
        return None
    metas = sample.document.select(_LANGUAGE_METAS)
    declared = list(
        filter(None, map(find_locale, [sample.document.lang, *(meta.attr("content") for meta in metas)]))
    )
    fuller = (one for one in declared if one.startswith(f"{declared[0]}_"))
    return next(fuller, declared[0]).replace("_", "-") if declared else None


def _detail(
    source: Source,
    draft: SetDraft,
    examples: Mapping[str, Sequence[Example]],
    given: list[Sample],
    fetch: Fetch | None,
) -> Detail | None:
    trial = draft.trial
    whole = unaided(source, trial.samples, trial.recipe) if draft.is_listing else None
    fields = [*draft.record_set.fields, *(whole.record_set.fields if whole else ())]
    link = next((one for one in fields if one.type == "url" and one.name in ("link", "url")), None)
    if link is None or not draft.is_listing:
        return None
    # The examples are likeliest to be those of the item that shows the others.
    links = dict(zip(trial.items, trial.read(link).values, strict=True))
    urls = dict.fromkeys(
        links[item] for item in sorted(links, key=lambda item: item is not draft.main) if links[item]
    )
    pages = given or (list(filter(None, map(fetch, list(urls)[:_DETAIL_PAGES]))) if fetch else [])
    for first in pages[:_DETAIL_PAGES]:
        page = Trial([first, *(one for one in pages if one is not first)], WHOLE_PAGE, trial.recipe)
        if found := [field for own in examples.values() if (field := learnt(own, page, page, None))]:
            return Detail(link=replace(link, name="link"), fields=tuple(map(lenient, found)))
    return None


def _given(each: str, sample: Sample) -> Scored[Source]:
    """The user's own choice of items, which nothing rivals."""
    boxes = sample.outline.box_of
    members = [boxes[element] for element in sample.document.select(each) if element in boxes]
    if tables := headed_tables(members, each):
        rows = [box for table in members for box in sample.outline.inside(table) if box.tag == "tr"]
        return Scored(float("inf"), Source(tables, Group(rows, sample.outline)), {})
    record_set = RecordSet(name="items", each=each, fields=())
    return Scored(float("inf"), Source(record_set, Group(members, sample.outline) if members else None), {})


def _miss(examples: Sequence[Example], page: PageSources, sample: Sample) -> Miss:
    example = next((one for one in examples if not page.spots[one]), examples[0])
    texts = [line.text for line in sample.outline.lines] if sample.is_markup else []
    texts += (
        [title for one in sample.document.select("[title]") if (title := one.attr("title"))] if texts else []
    )
    nearest = get_close_matches(
        example.text, [text for text in dict.fromkeys(texts) if len(text) < 4 * len(example.text)], 1
    )
    return Miss(example.name, example.text, nearest[0] if nearest else None, bool(page.spots[example]))


def _crawl(samples: Sequence[Sample], draft: SetDraft) -> Crawl:
    urls = tuple(dict.fromkeys(sample.saved.url for sample in samples if sample.saved.url))
    ways = (way_on(sample) for sample in samples[:3]) if draft.is_listing else ()
    way = next(filter(None, ways), None)
    return replace(way, start=urls[:1]) if way else Crawl(start=urls, follow=())
