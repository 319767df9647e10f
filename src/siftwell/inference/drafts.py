"""From a source of items to a record set with its fields and its key."""

import re
from collections.abc import Iterable, Iterator, Sequence
from urllib.parse import parse_qsl

from msgspec.structs import replace

from siftwell.inference.columns import list_fields
from siftwell.inference.embedded import json_fields
from siftwell.inference.examples import Example, confirmed, learnt
from siftwell.inference.kinds import settled
from siftwell.inference.names import is_identifying, is_title, uniquely_named, with_unit
from siftwell.inference.routes import FIRST_LINE, escaped
from siftwell.inference.samples import Item
from siftwell.inference.scoring import FEW, NEARLY_ALL, SEVERAL, commonest
from siftwell.inference.single import record_fields
from siftwell.inference.surroundings import date_heading, heading_above
from siftwell.inference.tables import column_fields
from siftwell.inference.trial import WHOLE_PAGE, Trial
from siftwell.recipe.field import Field
from siftwell.recipe.item_source import ItemSource
from siftwell.recipe.plan import RecordSet

Wanted = Sequence[Sequence[Example]]  # for each field, its examples
# Parameters that name the search or the visit, and so change from one day to the next.
_TOKEN = re.compile(
    r"(?:search|sess(?:ion)?|query|req(?:uest)?|visit|track(?:ing)?|correlation)[_-]?(?:id|token|key)"
    r"|[sq]id|token|phpsessid",
    re.I,
)


def unaided(whole: Trial) -> RecordSet | None:
    source = whole.source
    fields = [*json_fields(whole)] if source.source is ItemSource.JSON else column_fields(whole)
    if source is WHOLE_PAGE:
        fields = record_fields(whole)
    elif whole.has_elements:
        # A sample chooses among the routes, and types are then checked on all of the items.
        fields = list_fields(whole.sample(), fields)
        fields += [] if "date" in [one.name for one in fields] else date_heading(whole)
    typed = (settled(field, whole, is_guess=bool(source.each)) for field in fields)
    # A regex was cut for a type, and is of no use without it.
    fields = [one for one in typed if one.type != "text" or one.regex in (None, FIRST_LINE)]
    values = [whole.read(field).values for field in fields]  # a type may read the same from two texts
    fields = [field for at, field in enumerate(fields) if not source.each or values[at] not in values[:at]]
    if all(field.type == "url" for field in fields) or (source is WHOLE_PAGE and len(fields) < 2):
        return None
    return _finished(uniquely_named(map(with_unit, fields)), whole)


def aided(whole: Trial, wanted: Wanted) -> RecordSet | None:
    holders = items_showing(whole, wanted)
    trial, main = whole.sample(*holders) if holders else whole, commonest(holders)
    fields = list(filter(None, (learnt(own, trial, whole, main) or _outside(own, whole) for own in wanted)))
    return _finished(fields, whole) if fields else None


def items_showing(trial: Trial, wanted: Wanted) -> list[Item]:
    """For each example in turn, the first few items that show it."""
    by_box, found = {item.box: item for item in trial.items if trial.has_elements and item.box.parent}, []
    for example in (one for own in wanted for one in own):
        around = (by_box[box] for spot in example.spots for box in spot.box.lineage() if box in by_box)
        found += list(dict.fromkeys(around))[:SEVERAL]
    return found


def _outside(examples: Sequence[Example], trial: Trial) -> Field | None:
    """A field for a value that stands on the page, and in none of its items."""
    if not examples[0].spots or trial.source is WHOLE_PAGE or items_showing(trial, [examples]):
        return None
    for spot in examples[0].spots[:FEW] if trial.source.each else ():
        for above in heading_above(spot, trial):
            if field := confirmed(replace(above, name=examples[0].name), examples, trial):
                return field
    page = Trial(trial.samples, WHOLE_PAGE, trial.recipe)
    found = learnt(examples, page, page)
    return found and replace(found, scope="page")


def is_cautious(trial: Trial) -> bool:
    """Whether the pages are too few to show which fields of a record are always there."""
    return not trial.is_listing and len(trial.items) <= FEW


def _finished(fields: list[Field], trial: Trial) -> RecordSet:
    def sturdiness(one: Field) -> tuple[float, ...]:
        return not one.many, trial.read(one).fill, is_title(one.name), not one.regex, one.type == "text"

    fields, key = _with_key(fields, trial)
    best = max(fields, key=sturdiness)
    if is_cautious(trial):
        # Else a page that lacks one value, or words it differently, would lose all of its others.
        fields = [field if field is best or field.many else lenient(field) for field in fields]
    elif not trial.source.table and trial.read(best).fill > NEARLY_ALL:
        # With every field optional, an advert or a broken page would pass for a record of nulls.
        fields[fields.index(best)] = replace(best, required=True)
    return replace(trial.source, fields=tuple(fields), key=key)


def lenient(field: Field) -> Field:
    may_be_unreadable = field.regex or field.type not in ("text", "id")
    return replace(field, required=False, on_invalid="null" if may_be_unreadable else "reject")


def link_of(fields: Iterable[Field]) -> Field | None:
    """The field that leads to the item's own page."""
    return next(
        (one for one in fields if one.type == "url" and one.name in ("link", "url") and not one.many), None
    )


def _with_key(fields: Sequence[Field], trial: Trial) -> tuple[list[Field], tuple[str, ...]]:
    """The fields, with one more where the key must be cut from the link, and the key.

    A key is an id or the link. It is never a title, which two things may share.
    """
    named, link = {field.name: field for field in fields}, link_of(fields)
    ids = [field for field in fields if is_identifying(field.name) and not field.many]
    cuts = [one for one in _keys_in(link, trial) if named.get(one.name, link) is link] if link else []
    unique = [one for one in ids + cuts if _is_unique(one, fields, trial)]
    # A link is cut even where an id is the key, or each run would report that every link has changed.
    named |= {
        one.name: one for one in [one for one in unique if link and one.name == link.name][:1] + unique[:1]
    }
    return list(named.values()), tuple(one.name for one in unique[:1])


def _keys_in(link: Field, trial: Trial) -> Iterator[Field]:
    """The link without its query, each parameter of the query, and last the whole link."""
    queries = (url.partition("#")[0].partition("?")[2] for url in trial.read(link).filled)
    names = dict.fromkeys(name for query in queries for name, _ in parse_qsl(query) if not link.regex)
    if names:
        has_token = any(map(_TOKEN.fullmatch, names))
        yield replace(link, regex="^[^?#]+", name=link.name if has_token else "permalink")
    for name in names if len(names) > 1 and not link.json else ():
        regex = f"[?&]{escaped(name)}=([^&#]+)"
        field = replace(link, name="id", type="id", attr=link.attr or "href", regex=regex)
        if not _TOKEN.fullmatch(name) and ("id" in name.lower() or not trial.read(field).counts_items):
            yield field
    yield link


def _is_unique(key: Field, fields: Sequence[Field], trial: Trial) -> bool:
    """Whether most items have a value of their own, and those that share one are the same in all else."""
    probe = trial.read(key)
    rows = zip(probe.values, *(trial.read(field).values for field in fields), strict=True)
    held: dict[object, object] = {}
    is_faithful = all(row[0] is None or held.setdefault(row[0], row) == row for row in rows)
    is_varied = 2 * len(held) * len(trial.samples) >= len(probe.filled)
    return is_faithful and is_varied and probe.fill > NEARLY_ALL and not probe.unreadable
