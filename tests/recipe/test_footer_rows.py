import pytest

from siftwell.errors import RecipeError
from siftwell.recipe.value_file import ValueFile

ROWS = "city,stores\nRiga,2\nOslo,3.5\n"


def cities(tmp_path, written):
    (file := tmp_path / "cities.csv").write_text(written, "utf-8")
    return [row["city"] for row in ValueFile("place", str(file), ["city"])]


@pytest.mark.parametrize(
    ("more", "kept"),
    [
        ("Total,5.5\n", []),
        ("\nIš viso:,5.5\n\nSource: the census\n", []),
        ("Subtotal,5.5\nRome,1\nSubtotal,1\nGrand total,6.5\n", ["Rome"]),
        ("Total,7\nRome,1\n", ["Total", "Rome"]),
        ("Total Recall,7\n", ["Total Recall"]),
        ("Rome,\nBern,\n", ["Rome", "Bern"]),
        ("Rome,\nBern,1\n\nPisa\n", ["Rome", "Bern", "Pisa"]),
        ("https://rome.example/,\n", ["https://rome.example/"]),
    ],
)
def test_sums_and_notes_are_no_values(tmp_path, more, kept):
    assert cities(tmp_path, ROWS + more) == ["Riga", "Oslo", *kept]


@pytest.mark.parametrize("more", ["Total,7", "Average,2.75", "Total,", "Note: two cities,", "\nRome"])
def test_a_last_row_that_is_in_doubt_is_refused(tmp_path, more):
    with pytest.raises(RecipeError, match=r"line \d, .* looks like a (total|note); delete the row or"):
        cities(tmp_path, ROWS + more)
