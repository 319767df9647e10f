import pytest

from siftwell import Recipe
from siftwell.jobs.extract import ExtractOptions, extract_sources


def card(n, more=""):
    return (
        f'<div class="card"><h2>Lamp {n}</h2><p class="price">{n} €</p><p class="stock">In stock</p>'
        f"<i>tag {n}</i><i>new</i><u>Ann {n}</u><u>Bo</u>{more}</div>"
    )


ROWS = "".join(f'<div class="row">{card(n)}{card(n + 1)}{card(n + 2)}</div>' for n in (1, 4, 7))


@pytest.fixture
def judged(tmp_path):
    def judge(html, each, **fields):
        (tmp_path / "page.html").write_text(html, encoding="utf-8")
        recipe = Recipe.from_dict(
            {"records": {"lamps": {**({"each": each} if each else {}), "fields": fields}}}
        )
        return extract_sources(recipe, [str(tmp_path / "page.html")], ExtractOptions(workers=0))[0]

    return judge


@pytest.mark.parametrize("each", [".row", "body"])
@pytest.mark.parametrize("more", [{}, {"stock": ".stock"}])
def test_items_that_hold_several_records_are_a_problem(judged, each, more):
    (problem,) = judged(ROWS, each, title="h2", price=".price", **more).problems
    assert f'each = "{each}" is too wide' in problem
    assert 'title (css = "h2"), price (css = ".price") match several' in problem


@pytest.mark.parametrize(
    "fields",
    [
        {"tag": "i"},
        {"title": "h2", "tag": "i", "author": "u"},
        {"tag": "i", "same_tag": "i"},
        {"tag": "i", "author": "u", "price": {"css": ".price", "type": "money"}},
    ],
)
def test_lists_in_a_card_are_only_noted(judged, fields):
    summary = judged(ROWS, ".card", **fields)
    assert summary.ok
    (note,) = summary.notes
    assert 'tag (css = "i")' in note


def test_nothing_is_said_where_the_recipe_says_which_match_it_means(judged):
    summary = judged(ROWS, ".row", title={"css": "h2", "first": True}, price={"css": ".price", "many": True})
    assert summary.problems == summary.notes == []


def test_nothing_is_said_of_one_list_beside_a_title(judged):
    summary = judged(ROWS, ".card", title="h2", tag="i")
    assert summary.problems == summary.notes == []


def test_nothing_is_said_of_a_few_odd_items_or_of_a_whole_page(judged):
    odd = card(1, "<h2>Sale</h2><p class=price>was 9 €</p>") + card(2) + card(3)
    for summary in judged(odd, ".card", title="h2", price=".price"), judged(ROWS, None, a="h2", b=".price"):
        assert summary.problems == summary.notes == []


@pytest.mark.parametrize(
    "keys",
    [{"required": False}, {"many": True}, {"required": False, "type": "money", "range": True}],
)
def test_an_optional_field_that_matched_nothing_is_noted(judged, keys):
    summary = judged(ROWS, ".card", title="h2", price={"css": ".prcie", **keys})
    assert summary.ok
    assert summary.notes == [
        'lamps: price (css = ".prcie") matched nothing anywhere, and is empty in all 9 records.'
    ]


def test_a_rare_field_and_an_unreadable_one_did_match(judged):
    rare, unreadable = {"css": "b", "required": False}, {"css": "h2", "type": "date", "on_invalid": "null"}
    assert judged(ROWS + card(10, "<b>Sale</b>"), ".card", title="h2", sale=rare, day=unreadable).notes == []
