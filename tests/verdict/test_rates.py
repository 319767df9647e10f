from itertools import permutations

import pytest

from siftwell import Recipe
from siftwell.jobs.extract import ExtractOptions, extract_sources

PRICE = {"css": "b", "type": "money"}


@pytest.fixture
def problems(tmp_path):
    def judge(prices, each="p", **fields):
        """A page for each price."""
        paths = [tmp_path / f"{number}.html" for number in range(len(prices))]
        for path, price in zip(paths, prices, strict=True):
            path.write_text(f"<p><i><b>{price}</b></i></p>", encoding="utf-8")
        flats = {"fields": fields or {"rent": PRICE}} | ({"each": each} if each else {})
        recipe = Recipe.from_dict({"records": {"flats": flats}})
        return extract_sources(recipe, list(map(str, paths)), ExtractOptions(workers=0))[0].problems

    return judge


@pytest.mark.parametrize("each", ["p", None])
def test_pages_at_different_rates_are_a_problem_in_any_order(problems, each):
    for prices in permutations(["€900/month", "€200 pw", "€150,000"]):
        (problem,) = problems(prices, each)
        assert problem.startswith("flats: rent mixes totals (as on ")
        assert f"{prices.index('€200 pw')}.html). Set per = true" in problem


@pytest.mark.parametrize(
    "fields",
    [
        {"rent": PRICE | {"range": True}},
        {"rent": PRICE | {"many": True}},
        {"rent": PRICE | {"scope": "page"}},
        {"rent": [PRICE | {"css": "u"}, PRICE]},
        {"offers": {"each": "i", "fields": {"rent": PRICE}}},
        {"text": "b", "rent": {"value": "{text}", "type": "money"}},
    ],
)
def test_rates_are_compared_however_the_field_is_made(problems, fields):
    (problem,) = problems(["€900/month", "€200/week"], **fields)
    assert "rent mixes prices per month" in problem


@pytest.mark.parametrize("each", ["p", None])
def test_one_rate_on_every_page_is_no_problem(problems, each):
    assert problems(["€900/month", "Free", "€950 pcm"], each) == []


def test_a_column_that_says_which_rate_is_no_problem(problems):
    assert problems(["€900/month", "€200/week", "€5"], rent=PRICE | {"per": True}) == []


def test_skipped_items_do_not_count(problems):
    monthly = {"css": "b", "regex": "month", "on_invalid": "skip"}
    assert problems(["€900/month", "€200/week"], rent=PRICE, monthly=monthly) == []
