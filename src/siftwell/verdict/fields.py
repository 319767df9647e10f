"""Checks on fields that reject nothing, and so leave a clean ledger, and yet lose data.

A text field takes the first of its matches. With `each = ".row"` over rows of three cards, `title = "h2"` and
`price = ".price"` both match three values, and two cards of three are lost. A healthy card may have lists
too, such as tags and authors, but then it has one title. So items are held to be too wide only where the
field that names a record has several values, most other fields do too, and no typed field has just one.
"""

from siftwell.base.terminal import counted
from siftwell.errors import Reason
from siftwell.extraction.tally import Tally
from siftwell.recipe.field import Field
from siftwell.recipe.item_source import ItemSource
from siftwell.recipe.plan import RecordSet
from siftwell.verdict.summary import Summary

_OFTEN_ALIKE = ("text", "boolean")  # neighbouring records may well share such a value, as "In stock"


def check_fields(record_set: RecordSet, tally: Tally, summary: Summary) -> None:
    if not tally.accepted:
        return
    if record_set.source is not ItemSource.PAGE:
        _check_width(record_set, tally, summary)
    _check_rates(record_set, tally, summary)
    for field in record_set.all_fields:
        if _is_never_filled(field, tally):
            place = f" ({_place(field)})" if _place(field) else ""
            summary.notes.append(
                f"{record_set.name}: {field.name}{place} matched nothing anywhere, "
                f"and is empty in {'all ' * (tally.accepted > 1)}{counted(tally.accepted, 'record')}."
            )


def _check_rates(record_set: RecordSet, tally: Tally, summary: Summary) -> None:
    """Report a column whose prices are per month on some pages and per week, say, on others."""
    for name, pages in tally.rates.items():
        if len(pages) > 1:
            kinds = (
                f"{f'prices per {rate}' if rate else 'totals'} (as on {pages[rate]})"
                for rate in sorted(pages)
            )
            summary.problems.append(
                f"{record_set.name}: {name} mixes {' and '.join(kinds)}. "
                f'Set per = true for a column that says which, or per = "{max(pages)}" to accept only that.'
            )


def _check_width(record_set: RecordSet, tally: Tally, summary: Summary) -> None:
    items = tally.accepted + tally.reasons.get(Reason.DUPLICATE, 0)
    single = [field for field in record_set.fields if _expects_one_match(field)]
    several = [field for field in single if 2 * tally.varied.get(field.name, 0) > items]
    required = [field for field in single if field.required]
    naming = [field for field in required if field.name in record_set.key] or required[:1]
    is_name_varied = any(field in several for field in naming)
    if not is_name_varied and 2 * len(several) <= len(single):
        return  # a list or two in a card
    names = ", ".join(f"{field.name} ({_place(field)})" for field in several)
    seen = (
        f"{names} {'match' if len(several) > 1 else 'matches'} several different values in most items, "
        f"as on {tally.first_varied[several[0].name]}, and only the first is kept"
    )
    if is_name_varied and _holds_several_records(required, several):
        summary.problems.append(
            f"{record_set.name}: {record_set.selection} is too wide, so rows are missing: {seen}. "
            "Select each record by itself, or give these fields first = true if the first is meant."
        )
    else:
        summary.notes.append(
            f"{record_set.name}: {seen}. If an item holds several records, {record_set.selection} is too "
            "wide; if not, first = true or many = true says which you mean."
        )


def _holds_several_records(required: list[Field], several: list[Field]) -> bool:
    varied = {_place(field) for field in required if field in several}
    steady = [field for field in required if field not in several]
    return len(varied) > max(1, len(steady)) and all(
        field.type in _OFTEN_ALIKE or field.choices for field in steady
    )


def _expects_one_match(field: Field) -> bool:
    """Whether it searches inside the item, and the recipe says nothing of several matches."""
    is_settled = field.first or field.many or field.join is not None or field.fields
    return bool(_place(field)) and field.scope == "item" and not (field.above or field.value or is_settled)


def _is_never_filled(field: Field, tally: Tally) -> bool:
    """Whether a field matched nothing anywhere. Values that could not be read do not count."""
    columns = [f"{field.name}_min", f"{field.name}_max"] if field.range else [field.name]
    is_empty = all(tally.unfilled.get(column) == tally.accepted for column in columns)
    return is_empty and field.name not in tally.blanked


def _place(field: Field) -> str:
    keys = ("css", "xpath", "label", "column", "json", "each", "above", "value")
    return ", ".join(f'{key} = "{value}"' for key in keys if (value := getattr(field, key)))
