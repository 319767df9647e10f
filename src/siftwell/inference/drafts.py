"""From a source of items to a whole record set."""

import dataclasses
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, islice

from msgspec.structs import replace

from siftwell.inference.between import adverts_in, date_heading, heading_above
from siftwell.inference.columns import list_fields, unlike_items
from siftwell.inference.embedded import json_fields, shortest
from siftwell.inference.examples import Example
from siftwell.inference.files import shown_columns
from siftwell.inference.keys import with_key
from siftwell.inference.kinds import settled
from siftwell.inference.learning import holding, learnt
from siftwell.inference.looks import Look, look_of
from siftwell.inference.names import is_title, uniquely_named
from siftwell.inference.samples import Item, Sample
from siftwell.inference.sources import WHOLE_PAGE, Source
from siftwell.inference.spots import HEADINGS, Spot
from siftwell.inference.tables import column_fields
from siftwell.inference.trial import Trial, spread
from siftwell.recipe.field import Field
from siftwell.recipe.item_source import ItemSource
from siftwell.recipe.plan import RecordSet
from siftwell.recipe.recipe import Recipe

FEW = 5  # so few pages do not show what the site's other pages hold
_SAMPLED = 16  # items that choose among routes; types are then checked on all of them
_UNLIKE = 6
_MOST_COMPARED = 300


@dataclass(frozen=True)
class SetDraft:
    record_set: RecordSet
    trial: Trial  # with all of the items
    is_listing: bool
    main: Item | None = None  # the item that shows most of the examples

    @property
    def is_cautious(self) -> bool:
        """Whether the pages were too few to show which fields are always there."""
        return not self.is_listing and len(self.trial.items) < FEW and len(self.record_set.fields) > 1


def unaided(source: Source, samples: Sequence[Sample], recipe: Recipe) -> SetDraft | None:
    whole = Trial(samples, _refined(source, samples[0]), recipe)
    if not whole.items:
        return None
    if source.record:
        fields = source.record.fields(whole)
    elif source.record_set.source is ItemSource.JSON:
        fields = json_fields(whole)
    elif source.record_set.table is True:
        fields = column_fields(whole)
    else:
        fields = list_fields(whole.only(_varied(whole.items, _SAMPLED)), column_fields(whole))
        if source.group and "date" not in [field.name for field in fields]:
            fields += filter(None, [date_heading(whole)])
    is_of_cards = bool(source.record_set.each)
    fields = [settled(field, whole, by_unit=is_of_cards) for field in uniquely_named(fields)]
    # A regex was for a type, and is of no use without it. A type may read the same from two texts.
    fields = [field for field in fields if field.regex is None or field.type != "text"]
    if is_of_cards:
        fields = list({repr(whole.read(field).values): field for field in reversed(fields)}.values())[::-1]
    if all(field.type == "url" for field in fields) or (source.record and len(fields) < 2):
        return None
    return _finished(fields, whole)


def aided(
    source: Source,
    samples: Sequence[Sample],
    recipe: Recipe,
    examples: Mapping[str, Sequence[Example]],
    spots: Mapping[Example, list[Spot]],
) -> SetDraft | None:
    """`spots` are those of the first page that hold each example."""
    whole = Trial(samples, _refined(source, samples[0]), recipe)
    if source.record_set.table is True:
        columns = [settled(field, whole) for field in shown_columns(whole, examples)]
        return _finished(columns, whole) if columns else None
    trial, main = whole, None
    if source.group and whole.items:
        by_box = {item.box: item for item in whole.items if item.sample is samples[0]}
        holders = [
            list(
                dict.fromkeys(
                    item
                    for spot in own
                    for item in islice(filter(None, map(by_box.get, spot.box.lineage())), 1)
                )
            )
            for own in spots.values()
        ]
        main = next((item for item, _ in Counter(chain(*holders)).most_common(1)), None)
        shown = [item for own in holders for item in own[:_UNLIKE]] + ([main] if main else [])
        trial = whole.only([*shown, *_varied(whole.items, 2 * _SAMPLED)])
    fields = []
    for own in examples.values():
        field = learnt(own, trial, whole, main) if whole.items else None
        if field is None and source.record_set is not WHOLE_PAGE and spots[own[0]]:
            field = _outside(own, spots[own[0]], trial, whole)
        fields += [field] if field else []
    return dataclasses.replace(_finished(fields, whole), main=main) if fields else None


def _refined(source: Source, first: Sample) -> RecordSet:
    record_set = shortest(source.record_set, first) if source.record_set.variable else source.record_set
    return (
        replace(record_set, skip=adverts_in(source.group)) if source.group and record_set.each else record_set
    )


def _varied(items: Sequence[Item], count: int) -> list[Item]:
    return spread(items, count) + unlike_items(spread(items, _MOST_COMPARED), _UNLIKE)


def _outside(examples: Sequence[Example], spots: list[Spot], trial: Trial, whole: Trial) -> Field | None:
    """A field for a value that stands on the page, and in none of its items."""
    if trial.source.source is not ItemSource.JSON and any(
        holding(examples[0], trial.spots(item)) for item in trial.items
    ):
        return None
    above = (
        heading_above(spot.box, whole, may_be_alone=look_of(spot.text) is Look.DATE and _is_heading(spot))
        for spot in spots[:_UNLIKE]
        if trial.source.each and not spot.attr
    )
    for field in filter(None, above):
        named = settled(replace(field, name=examples[0].name), whole)
        if all(any(map(one.equals, whole.read(named).values)) for one in examples):
            return named
    page = Trial(trial.samples, WHOLE_PAGE, trial.recipe)
    found = learnt(examples, page, page, None)
    return found and replace(found, scope="page")


def _is_heading(spot: Spot) -> bool:
    return any(box.tag in HEADINGS and box.tag != "h1" for box in spot.wrappers)


def _finished(fields: list[Field], trial: Trial) -> SetDraft:
    is_listing = sum(item.sample is trial.samples[0] for item in trial.items) > 1 or bool(
        trial.source.each or trial.source.table
    )
    fields, key = with_key(fields, trial)
    single = [field for field in fields if not field.many]
    draft = SetDraft(replace(trial.source, fields=tuple(fields), key=key), trial, is_listing)
    if draft.is_cautious:
        # Else a page that lacks one value, or words it differently, would lose all of its others.
        kept = sorted(
            (one for one in single if one.required),
            key=lambda one: (not is_title(one.name), bool(one.regex), one.type != "text"),
        )[:1]
        fields = [field if field in kept or field.many else lenient(field) for field in fields]
    elif single and not any(field.required for field in single) and not trial.source.table:
        # With every field optional, an advert or a broken page would pass for a record of nulls.
        fullest = max(single, key=lambda field: trial.read(field).fill)
        fields = [
            replace(field, required=True) if field is fullest and trial.read(field).fill > 0.8 else field
            for field in fields
        ]
    return SetDraft(replace(draft.record_set, fields=tuple(fields)), trial, is_listing)


def lenient(field: Field) -> Field:
    may_be_unreadable = field.regex or field.type not in ("text", "id")
    return replace(field, required=False, on_invalid="null" if may_be_unreadable else "reject")
