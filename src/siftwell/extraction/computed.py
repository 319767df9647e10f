"""Fills in `value` fields, which are made from other fields, from ancestors' fields and from variables."""

from collections.abc import Collection, Sequence
from itertools import groupby
from operator import itemgetter
from typing import Any, NamedTuple

from msgspec.structs import replace

from siftwell.base.columns import Kind
from siftwell.document import Document
from siftwell.errors import Reason
from siftwell.extraction.fields import CompiledField
from siftwell.extraction.items import Items, Matches, PageContext
from siftwell.extraction.results import PageFacts, PriceRate, Problem
from siftwell.recipe.field import Field
from siftwell.recipe.layout import columns_for
from siftwell.recipe.plan import RecordSet
from siftwell.recipe.recipe import Recipe
from siftwell.recipe.templates import NoValue, Template, as_text, spelled
from siftwell.values import MachineText

_NUMBERS = (Kind.INTEGER, Kind.DECIMAL)


class Failures(NamedTuple):
    """What went wrong in filling the fields. The keys are the indexes of records."""

    problems: dict[int, tuple[str, Problem]]  # each rejects it, with the name of the field
    blanked: dict[int, list[str]]  # the fields that on_invalid made null
    rates: list[PriceRate]


class _Filled(Items):
    """Records as items, whose matches are what a field's template gives for each."""

    def __init__(self, records: list[dict[str, Any]], computed: "_Computed") -> None:
        self.members, self._computed = records, computed

    def parts(self, field: Field) -> Sequence[Matches]:
        template, price = self._computed.templates[field.value]
        matches = [_matches(template, record) for record in self.members]
        return (
            [_priced(*pair, price) for pair in zip(matches, self.members, strict=True)] if price else matches
        )


class _Computed:
    """One field's templates. Among alternatives, they serve the records for which the page gave nothing."""

    def __init__(self, field: Field, templates: list[Template], keys: list[str], recipe: Recipe) -> None:
        written = [way for way in field.alternatives or [field] if way.value is not None]
        ways = [_with_decimal_point(*pair, recipe) for pair in zip(written, templates, strict=True)]
        whole = (
            replace(field, value=ways[0].value, alternatives=tuple(ways)) if field.alternatives else ways[0]
        )
        self.field, self.keys = CompiledField(whole, recipe), keys
        self.is_fallback = field.value is None
        self.sources = {slot.key for template in templates for slot in template.slots}
        self.templates = {
            way.value: (template, _copied_price(way, template, recipe))
            for way, template in zip(ways, templates, strict=True)
        }

    def is_needed_by(self, record: dict[str, Any]) -> bool:
        return not self.is_fallback or all(record.get(key) in (None, []) for key in self.keys)


class ComputedFields:
    def __init__(self, record_set: RecordSet, recipe: Recipe, only: Collection[str] | None = None) -> None:
        """With `only`, just the fields that fill those keys."""
        self._fields = []
        for field, ways in groupby(recipe.steps.computed[record_set.name], itemgetter(0)):
            keys = [f"{record_set.name}.{column.name}" for column in columns_for([field], recipe.types)]
            if only is None or any(key in only for key in keys):
                self._fields.append(_Computed(field, [template for _, template in ways], keys, recipe))

    def __bool__(self) -> bool:
        return bool(self._fields)

    def fill(
        self, records: list[dict[str, Any]], facts: PageFacts | None, *, lenient: bool = False
    ) -> Failures:
        """Add the fields' values to each record's own.

        With `lenient`, a field that needs a key which is not there at all is null, and rejects nothing.
        """
        failures = Failures({}, {}, [])
        page = PageContext(Document(""), facts.fetched_at if facts else None)
        page.lang, page.base_url = (facts.lang, facts.base_url) if facts else (None, None)
        unknown: set[str] = set()
        for computed in self._fields if records else ():
            field, keys = computed.field, computed.keys
            places = [at for at, record in enumerate(records) if computed.is_needed_by(record)]
            waiting = [records[at] for at in places]
            if not waiting:
                continue
            if lenient and any(key in unknown or key not in records[0] for key in computed.sources):
                unknown.update(keys)
                columns: Sequence[list[Any]] = [[None] * len(waiting)] * len(keys)
            else:
                read = field.evaluate(_Filled(waiting, computed), page, {})
                columns = field.columns(read.values)
                for index, problem in read.problems.items():
                    if places[index] not in failures.problems or problem.reason is Reason.SKIPPED:
                        failures.problems[places[index]] = field.name, problem
                failures.rates.extend(rate for rate, indexes in read.rates.items() if indexes)
                for index in read.blanked:
                    failures.blanked.setdefault(places[index], []).append(field.name)
            for key, column in zip(keys, columns, strict=True):
                for record, value in zip(waiting, column, strict=True):
                    record[key] = value
        return failures


def _copied_price(field: Field, template: Template, recipe: Recipe) -> str | None:
    """For a price that copies another, the key of that field."""
    slot = template.lone_slot if field.type == "money" else None
    source = slot and recipe.steps.field_of(slot.key)
    return (
        f"{slot.key.partition('.')[0]}.{source.name}" if slot and source and source.type == "money" else None
    )


def _matches(template: Template, values: dict[str, Any]) -> Matches:
    try:
        if (slot := template.lone_slot) and not slot.format:
            spelled(slot, values)
            found = values[slot.key]
            return list(map(_exact, found if isinstance(found, list) else [found]))
        return [template.fill(values)]
    except NoValue as error:
        return Problem(Reason.MISSING_ELEMENT, str(error))
    except ValueError as error:
        return Problem(Reason.INVALID, str(error))


def _priced(amounts: Matches, values: dict[str, Any], key: str) -> Matches:
    """Put each amount's currency and rate, which have columns of their own, back beside it."""
    if isinstance(amounts, Problem):
        return amounts
    for part, joint in (("currency", " "), ("per", " per ")):
        found = values.get(f"{key}_{part}")
        labels = found if isinstance(found, list) else [found] * len(amounts)
        amounts = [
            f"{amount}{joint}{label}" if amount and label else amount
            for amount, label in zip(amounts, labels, strict=True)
        ]
    return amounts


def _exact(value: Any) -> Any:
    """Mark a converted value as written for programs, so that the site's locale does not read it again."""
    return value if value is None or isinstance(value, str) else MachineText(as_text(value))


def _with_decimal_point(field: Field, template: Template, recipe: Recipe) -> Field:
    """In "{amount} EUR", a number that was read already has a decimal point, whatever the locale."""

    def kind(of: Field | None) -> Kind | None:
        return columns_for([of], recipe.types)[0].kind if of else None

    has_number = any(kind(recipe.steps.field_of(slot.key)) is Kind.DECIMAL for slot in template.slots)
    return replace(field, decimal=field.decimal or ".") if has_number and kind(field) in _NUMBERS else field
