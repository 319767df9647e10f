import pytest

import siftwell
from siftwell.jobs.suggest import suggest

PRICES = "Prices\nName;Net price;Day\nJug;4,50 €;2024-03-15\nMug;3,00 €;2024-03-16\nUrn;9,25 €;2024-03-17\n"


@pytest.mark.parametrize(
    ("examples", "columns"),
    [(None, ["Name", "Net price", "Day"]), ({"cost": "3,00 €"}, ["Net price"])],
)
def test_a_file_gives_a_recipe_for_its_table(tmp_path, examples, columns):
    (path := tmp_path / "prices.csv").write_text(PRICES, "utf-8")
    recipe = suggest(path, examples).recipe
    (record_set,) = recipe.records
    assert record_set.table is True and [field.column for field in record_set.fields] == columns
    assert "money" in [field.type for field in record_set.fields]
    assert len(siftwell.extract(recipe, PRICES)[0]) == 3
