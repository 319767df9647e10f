"""From a source of items to a whole record set."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from siftwell.inference.columns import list_fields, unlike_items
from siftwell.inference.embedded import json_fields
from siftwell.inference.examples import Example
from siftwell.inference.keys import with_key
from siftwell.inference.kinds import settled
from siftwell.inference.learning import confirmed, holding, learnt
from siftwell.inference.looks import Look, look_of
from siftwell.inference.names import is_title, uniquely_named, with_unit
from siftwell.inference.samples import Item
from siftwell.inference.sources import Source
from siftwell.inference.spots import Spot
from siftwell.inference.surroundings import date_heading, heading_above
from siftwell.inference.tables import column_fields
from siftwell.inference.trial import WHOLE_PAGE, Trial, spread
from siftwell.recipe.field import Field
from siftwell.recipe.item_source import ItemSource
from siftwell.recipe.plan import RecordSet

_FEW = 5  # so few pages do not show what the site's other pages hold
_SAMPLED = 16  # items that choose among routes; types are then checked on all of them
_UNLIKE = 6
_MOST_COMPARED = 300


@dataclass(frozen=True)
class SetDraft:
    record_set: RecordSet
    trial: Trial  # with all of the items
    is_listing: bool
    is_cautious: bool  # the pages were too few to show which fields are always there
    main: Item | None  # the item that shows most of the examples


def unaided(source: Source, whole: Trial) -> SetDraft | None:
    if source.record:
        fields = source.record.fields(whole)
    elif source.record_set.source is ItemSource.JSON:
        fields = json_fields(whole)
    elif not source.group:
        fields = column_fields(whole)
    else:
        fields = list_fields(whole.only(_varied(whole.items, _SAMPLED)), column_fields(whole))
        fields += filter(None, [None if "date" in [one.name for one in fields] else date_heading(whole)])
    is_of_cards = bool(source.record_set.each)
    fields = [settled(field, whole, is_guess=is_of_cards) for field in fields]
    # A regex was cut for a type, and is of no use without it.
    fields = [one for one in fields if one.type != "text" or not one.regex]
    if is_of_cards:  # a type may read the same from two texts
        values = [whole.read(field).values for field in fields]
        fields = [field for at, field in enumerate(fields) if values[at] not in values[:at]]
    if all(field.type == "url" for field in fields) or (source.record and len(fields) < 2):
        return None
    return _finished(uniquely_named(map(with_unit, fields)), whole)


def aided(
    whole: Trial, examples: Mapping[str, Sequence[Example]], spots: Mapping[Example, list[Spot]]
) -> SetDraft | None:
    """`spots` are those of the first page that hold each example."""
    trial, main = whole, None
    if any(spots.values()) and (whole.source.each or whole.source.table):
        by_box = {item.box: item for item in whole.items if item.sample is whole.samples[0]}
        around = (
            [by_box[box] for spot in own for box in spot.box.lineage() if box in by_box]
            for own in spots.values()
        )
        holders = [list(dict.fromkeys(items)) for items in around]
        main = next((item for item, _ in Counter(one for own in holders for one in own).most_common(1)), None)
        shown = [item for own in holders for item in own[:_UNLIKE]]
        trial = whole.only([*shown, *filter(None, [main]), *_varied(whole.items, 2 * _SAMPLED)])
    found = (
        learnt(own, trial, whole, main) or _outside(own, spots[own[0]], trial, whole)
        for own in examples.values()
    )
    fields = list(filter(None, found))
    return _finished(fields, whole, main) if fields else None


def _varied(items: Sequence[Item], count: int) -> list[Item]:
    return spread(items, count) + unlike_items(spread(items, _MOST_COMPARED), _UNLIKE)


def _outside(examples: Sequence[Example], spots: list[Spot], trial: Trial, whole: Trial) -> Field | None:
    """A field for a value that stands on the page, and in none of its items."""
    items = trial.items if trial.source.source is not ItemSource.JSON else []
    if not spots or any(holding(examples[0], trial.spots(item)) for item in items):
        return None
    for spot in (one for one in spots[:_UNLIKE] if trial.source.each and not one.attr):
        is_day = look_of(spot.text) is Look.DATE and spot.is_heading and "h1" not in spot.tags
        above = heading_above(spot.box, whole, may_be_alone=is_day)
        if field := above and confirmed(replace(above, name=examples[0].name), examples, whole):
            return field
    page = Trial(trial.samples, WHOLE_PAGE, trial.recipe)
    found = learnt(examples, page, page)
    return found and replace(found, scope="page")


def _finished(fields: list[Field], trial: Trial, main: Item | None = None) -> SetDraft:
    on_first = sum(item.sample is trial.samples[0] for item in trial.items)
    is_listing = on_first > 1 or bool(trial.source.each or trial.source.table)
    fields, key = with_key(fields, trial)
    single = [field for field in fields if not field.many]
    required = [field for field in single if field.required]
    is_cautious = not is_listing and len(trial.items) < _FEW and len(fields) > 1
    if is_cautious:
        # Else a page that lacks one value, or words it differently, would lose all of its others.
        required.sort(key=lambda one: (not is_title(one.name), bool(one.regex), one.type != "text"))
        fields = [field if field in required[:1] or field.many else lenient(field) for field in fields]
    elif single and not required and not trial.source.table:
        # With every field optional, an advert or a broken page would pass for a record of nulls.
        fullest = max(single, key=lambda field: trial.read(field).fill)
        fields[fields.index(fullest)] = replace(fullest, required=trial.read(fullest).fill > 0.8)
    return SetDraft(
        replace(trial.source, fields=tuple(fields), key=key), trial, is_listing, is_cautious, main
    )


def lenient(field: Field) -> Field:
    may_be_unreadable = field.regex or field.type not in ("text", "id")
    return replace(field, required=False, on_invalid="null" if may_be_unreadable else "reject")
