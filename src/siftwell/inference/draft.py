"""A record set in the making, and the last steps that every kind of it shares."""

from collections.abc import Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from siftwell.inference.kinds import FEW
from siftwell.inference.names import is_identifying, is_title, unused
from siftwell.inference.trial import Trial
from siftwell.recipe.field import Field
from siftwell.recipe.plan import RecordSet
from siftwell.recipe.shape import columns_of


@dataclass(frozen=True)
class SetDraft:
    record_set: RecordSet
    is_listing: bool
    is_cautious: bool = False  # the pages were too few to show which fields are always there


def uniquely_named(fields: Sequence[Field]) -> list[Field]:
    named: list[Field] = []
    for field in fields:
        named.append(unused(field, [column.name for one in named for column in columns_of(one, {})]))
    return named


def drafted(fields: Sequence[Field], trial: Trial, *, is_listing: bool) -> SetDraft:
    fields = _with_one_required(list(fields), trial)
    key = _key(fields, trial)
    is_cautious = not is_listing and len(trial.members) < FEW and len(fields) > 1
    if is_cautious:
        # Else a page that lacks one value, or words it differently, would lose all of its others.
        required = [field for field in fields if field.required]
        kept = sorted(required, key=lambda field: _frailty(field, trial))[:1]
        fields = [field if field in kept else _lenient(field) for field in fields]
    return SetDraft(replace(trial.source, fields=tuple(fields), key=key), is_listing, is_cautious)


def _frailty(field: Field, trial: Trial) -> int:
    """How many signs there are that some other page will not give the field."""
    is_shared = trial.read(field).distinct < len(trial.members)
    is_placed = bool(field.xpath) or ":nth-" in (field.css or "")
    signs = (field.regex, field.type != "text", field.label, is_shared, is_placed)
    return sum(map(bool, signs)) + 2 * (not is_title(field.name))


def _lenient(field: Field) -> Field:
    if field.many:
        return field
    may_be_unreadable = field.regex or field.type not in ("text", "id")
    return replace(field, required=False, on_invalid="null" if may_be_unreadable else "reject")


def _with_one_required(fields: list[Field], trial: Trial) -> list[Field]:
    """With every field optional, an advert or a broken page would pass for a record of nulls."""
    single = [field for field in fields if not field.many]
    if not single or any(field.required for field in single) or trial.source.table:
        return fields
    fullest = max(single, key=lambda field: trial.read(field).coverage)
    if trial.read(fullest).coverage < 0.8:
        return fields
    return [replace(field, required=True) if field is fullest else field for field in fields]


def _key(fields: Sequence[Field], trial: Trial) -> tuple[str, ...]:
    """An id or a link. Two things may well have one title, and a key would then drop the second."""
    single = [field for field in fields if not field.many]
    rows = list(zip(*(trial.read(field).values for field in single), strict=True))
    ids = [field for field in single if is_identifying(field.name)]
    links = [field for field in single if field.type == "url" and field.name in ("link", "url")]
    for field in ids + links:
        values = trial.read(field).values
        held: dict[object, object] = {}
        filled = [(value, row) for value, row in zip(values, rows, strict=True) if value is not None]
        is_unique = all(held.setdefault(value, row) == row for value, row in filled)
        if (
            is_unique
            and len(filled) >= 0.8 * len(values)
            and len(held) * len(set(trial.pages)) * 2 > len(filled)
        ):
            return (field.name,)
    return ()
