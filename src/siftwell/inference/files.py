"""A record set for a CSV file, a workbook or a PDF: the columns of its largest table."""

from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from siftwell.document import Format
from siftwell.extraction.formats import grids_of
from siftwell.extraction.grid_items import largest_table_columns
from siftwell.inference.examples import Example
from siftwell.inference.names import usual
from siftwell.inference.samples import Sample
from siftwell.inference.trial import Trial
from siftwell.recipe.field import Field
from siftwell.recipe.plan import RecordSet

FILE_FORMATS = (Format.CSV, Format.WORKBOOK, Format.PDF)
_MOST_COLUMNS = 100


def file_source(sample: Sample) -> RecordSet:
    columns = largest_table_columns(grids_of(sample.document))[:_MOST_COLUMNS]
    fields = (Field(name=usual(one) if isinstance(one, str) else "", column=one) for one in columns)
    return RecordSet(name="rows", table=True, fields=tuple(fields))


def shown_columns(trial: Trial, examples: Mapping[str, Sequence[Example]]) -> list[Field]:
    """For each name, the first column that holds all of its examples."""
    fields = []
    for name, own in examples.items():
        for field in trial.source.fields:
            texts = trial.texts(field).filled
            if all(any(map(example.equals, texts)) for example in own):
                fields.append(replace(field, name=name))
                break
    return fields
