from types import SimpleNamespace

import pytest

from siftwell import Recipe
from siftwell.extraction.extractor import Extractor
from siftwell.extraction.results import SavedPage


@pytest.fixture(scope="session")
def read():
    """Apply one record set to a page, and give its records, rejection reasons and whole result."""

    def apply(body, fields, *, url=None, locale=None, **record_set):
        top = {"locale": locale} if locale else {}
        recipe = Recipe.from_dict({**top, "records": {"items": {**record_set, "fields": fields}}})
        page = Extractor(recipe).extract(SavedPage("page", body, url))
        (result,) = page.sets
        names = [column.name for column in recipe.tables()[0].columns]
        return SimpleNamespace(
            records=[dict(zip(names, row, strict=False)) for row in result.rows],
            rows=result.rows,
            reasons=[rejection.reason for rejection in result.rejections],
            rejections=result.rejections,
            result=result,
            page=page,
        )

    return apply
