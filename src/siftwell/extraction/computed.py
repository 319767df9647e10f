"""Fills in `value` fields, which are made from other fields, from ancestors' fields and from variables."""

from collections.abc import Collection, Sequence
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
    """By the index of a record."""

    problems: dict[int, tuple[str, Problem]]  # each rejects it, with the name of the field
    blanked: dict[int, list[str]]  # the fields that on_invalid made null
    rates: list[PriceRate]


class _Filled(Items):
    """What a template gave for each record, as the field's matches."""

    def __init__(self, matches: list[Matches]) -> None:
        self.members = matches

    def parts(self, field: Field) -> Sequence[Matches]:
        return self.members


class ComputedFields:
    def __init__(self, record_set: RecordSet, recipe: Recipe, only: Collection[str] | None = None) -> None:
        """With `only`, just the fields that fill those keys."""
        self._fields = []
        self._prices: dict[str, str] = {}  # for each price that copies another, the key of that field
        for field, template in recipe.steps.computed[record_set.name]:
            keys = [f"{record_set.name}.{column.name}" for column in columns_for([field], recipe.types)]
            if only is None or any(key in only for key in keys):
                planned = _with_decimal_point(field, template, recipe)
                self._fields.append((CompiledField(planned, recipe), template, keys))
                if (slot := template.lone_slot) and field.type == "money":
                    source = recipe.steps.field_of(slot.key)
                    if source and source.type == "money":
                        self._prices[field.name] = f"{slot.key.partition('.')[0]}.{source.name}"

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
        for field, template, keys in self._fields if records else ():
            if lenient and any(s.key in unknown or s.key not in records[0] for s in template.slots):
                unknown.update(keys)
                columns: Sequence[list[Any]] = [[None] * len(records)] * len(keys)
            else:
                matches = [_matches(template, each) for each in records]
                if price := self._prices.get(field.name):
                    matches = [_priced(*pair, price) for pair in zip(matches, records, strict=True)]
                read = field.evaluate(_Filled(matches), page, {})
                columns = field.columns(read.values)
                for index, problem in read.problems.items():
                    if index not in failures.problems or problem.reason is Reason.SKIPPED:
                        failures.problems[index] = field.name, problem
                failures.rates.extend(rate for rate, indexes in read.rates.items() if indexes)
                for index in read.blanked:
                    failures.blanked.setdefault(index, []).append(field.name)
            for key, column in zip(keys, columns, strict=True):
                for record, value in zip(records, column, strict=True):
                    record[key] = value
        return failures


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
