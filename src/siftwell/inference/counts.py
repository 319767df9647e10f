"""The field that reads a listing's total, where the page states one plainly and in a place that has a name.

A run finds such a total without help, and says nothing if it no longer can. Once it is in the recipe, as
`total = ".result-count"`, its loss is reported. So it is written only where it is likely to last: a total
that is told by its position would fail a healthy crawl as soon as the page gains a line.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import islice

from msgspec.structs import replace

from siftwell.extraction.extractor import Extractor
from siftwell.extraction.total_keys import is_total_key, whole_number
from siftwell.inference.embedded import leaves
from siftwell.inference.samples import Sample
from siftwell.inference.selectors import field_selectors
from siftwell.recipe.field import Field
from siftwell.recipe.recipe import Recipe

_NUMBER = r"\d+(?:[ ,.]\d{3})*"
_LAST_NUMBER = rf"({_NUMBER})\D*$"
_NAMED_AS_A_COUNT = re.compile(r"(?:count(?!ry|y)|total|result|found|hits|amount|showing)[^ >+:]*$", re.I)
_LONGEST_TEXT = 100
_MOST_TRIED = 4


def total_field(recipe: Recipe, samples: Sequence[Sample]) -> Field | None:
    """It gives, on each of the pages, just what would be found without it."""
    stated = _stated(recipe, None, samples)
    if not stated[0]:
        return None
    fields = (_on_page if samples[0].is_markup else _in_json)(samples[0], stated[0])
    return next((one for one in islice(fields, _MOST_TRIED) if _stated(recipe, one, samples) == stated), None)


def _stated(recipe: Recipe, total: Field | None, samples: Sequence[Sample]) -> list[int | None]:
    items = recipe.records[0]
    bare = replace(items, total=total, fields=items.fields[:1], key=(), detail=None)
    extractor = Extractor(replace(recipe, records=(bare,)))
    results = (
        extractor.with_totals(extractor.extract(one.saved, document=one.document), one.document)
        for one in samples
    )
    return [result.sets[0].stated if result.sets else None for result in results]


def _in_json(sample: Sample, total: int) -> Iterator[Field]:
    for path, keys, value in leaves(sample.document.json):
        if "[" not in path and whole_number(value) == total and is_total_key(keys[-1]):
            yield Field(name="total", json=path, type="integer")


def _on_page(sample: Sample, total: int) -> Iterator[Field]:
    outline = sample.outline
    for line in outline.lines:
        if line.box.is_hidden or len(line.text) > _LONGEST_TEXT or str(total) not in _numbers(line.text):
            continue
        for box in islice(line.box.lineage(outline.root), 3):
            text = " ".join(one.text for one in outline.lines_in(box)[:_LONGEST_TEXT])
            if (
                box.element.closest("a, button") is not None
                or len(text) > _LONGEST_TEXT
                or _numbers(text)[-1:] != [str(total)]
            ):
                break
            for one in islice(field_selectors(box, outline.root), _MOST_TRIED):
                if ":" not in one.css and _NAMED_AS_A_COUNT.search(one.css):
                    is_bare = re.fullmatch(_NUMBER, text)
                    yield Field(
                        name="total", css=one.css, regex=None if is_bare else _LAST_NUMBER, type="integer"
                    )
                    break


def _numbers(text: str) -> list[str]:
    return [re.sub(r"\D", "", number) for number in re.findall(_NUMBER, text)]
