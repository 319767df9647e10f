"""Which pages prove themselves. A block page has an h1 too, but it has no `.price` that holds money."""

from siftwell.base.patterns import lazy_regex
from siftwell.extraction.results import PageResult
from siftwell.extraction.tally import is_empty
from siftwell.recipe.field import Field
from siftwell.recipe.layout import read_columns
from siftwell.recipe.recipe import Recipe
from siftwell.recipe.steps import Step
from siftwell.steps.marks import LINKS
from siftwell.steps.reading import Proof, Reading

_NAMES_A_PART = lazy_regex(r"[.#]\w|\[(?!(?:name|rel|lang|href|src)\b|\d)")


class ProofReader:
    def __init__(self, recipe: Recipe) -> None:
        self._is_coded = all(each.is_coded for each in recipe.records)
        # By step and record set: the columns that only the right page fills.
        # None where the items' own selector is proof enough.
        self._telling: dict[tuple[str, str], list[int] | None] = {}
        for step in recipe.steps.steps.values():
            for each in step.sets:
                telling = {field.name for field in each.fields if _is_telling(field)}
                columns = read_columns(each, recipe.types)
                is_found_by_tag = not each.selection or (each.each and not _NAMES_A_PART.search(each.each))
                places = [place for place, column in enumerate(columns) if column.field in telling]
                self._telling[step.name, each.name] = places if is_found_by_tag else None

    def of(self, step: Step, result: PageResult, reading: Reading) -> Proof | None:
        if self._is_coded:
            return None
        if reading.selected > len(result.sets):
            return Proof.LIST
        proof = Proof.NONE
        for found in result.sets:
            places = self._telling[step.name, found.name]
            if places is None and (found.rows or found.rejections):
                return Proof.ITEM
            for row in found.rows:
                if any(not is_empty(row[place]) for place in places or ()):
                    return Proof.ITEM
                proof = Proof.WEAK
        if any(found.marked_empty for found in result.sets) or (reading.shown and reading.shown.is_filtered):
            return None
        links = (
            reading.shown.count if reading.shown and reading.matched and LINKS in reading.shown.marks else 0
        )
        return Proof.LIST if links > 1 else None if links else proof


def _is_telling(field: Field) -> bool:
    if field.source or field.value is not None or field.default is not None:
        return False
    is_typed = field.type not in ("text", "url", "id") or field.pattern or field.regex
    is_named = field.label or field.json or field.column or field.group or "data-" in (field.attr or "")
    return bool(is_typed or is_named or _NAMES_A_PART.search(field.css or field.xpath or ""))
