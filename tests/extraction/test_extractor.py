import pickle
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

import siftwell
from siftwell import Reason, Recipe
from siftwell.document import Document
from siftwell.errors import UsageError
from siftwell.extraction.extractor import Extractor
from siftwell.extraction.results import Address, SavedPage

SHOP = Recipe.from_dict(
    {
        "records": {
            "cards": {
                "pages": "/list",
                "each": "li",
                "empty": ".none",
                "fields": {"name": "a"},
                "detail": {"link": "a", "fields": {"price": {"label": "Price", "type": "money"}}},
            },
            "titles": {"fields": {"title": "h1"}},
        }
    }
)


def visit(body, path="/list", **options):
    url = path and f"https://shop.test{path}"
    return Extractor(SHOP).extract(SavedPage("page", body, url), **options)


def names(result):
    return [found.name for found in result.sets]


def test_pages_picks_the_record_sets_that_apply():
    assert names(visit("<p>x")) == names(visit("<p>x", None)) == ["cards", "titles"]
    assert names(visit("<p>x", "/about")) == ["titles"]
    assert names(visit("<p>x", named_only=True)) == ["cards"]
    assert names(visit("<p>x", "/about", named_only=True)) == []


def test_a_named_page_with_no_item_is_broken_unless_marked():
    assert visit("<p>x").sets[0].broken == 'each = "li" finds no item'
    assert visit("<p>x", None).sets[0].broken is None
    marked = visit('<p class="none">').sets[0]
    assert (marked.marked_empty, marked.broken) == (True, None)


@pytest.mark.parametrize("body", [b"", "  \n", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR<li>"])
def test_a_blank_or_binary_body_selects_nothing(body):
    cards, titles = visit(body).sets
    assert cards.broken and not (cards.rejections or titles.rejections or titles.rows)


def test_cards_carry_their_links_and_detail_pages_their_fields():
    cards = visit('<li><a href="p/1">One</a><li><a>Two</a>').sets[0]
    assert (cards.rows, cards.edges) == ([("One",)], {"detail:cards": [[Address("https://shop.test/p/1")]]})
    assert cards.rejections[0].reason is Reason.MISSING_ATTRIBUTE
    assert visit("<p>Price: £5", "/p/1", step="detail:cards").sets[0].rows == [(5, "GBP")]
    for body, reason in [("<p>Gone", "missing_element"), ("", "detail_failed"), ("{cut", "detail_failed")]:
        (rejection,) = visit(body, "/p/1", step="detail:cards").sets[0].rejections
        assert rejection.reason == reason


def test_a_detail_page_may_be_json():
    detail = {"link": "url", "fields": {"stock": {"json": "item.stock", "type": "integer"}}}
    recipe = Recipe.from_dict({"records": {"a": {"json": "@", "fields": {"n": "n"}, "detail": detail}}})
    result = Extractor(recipe).extract(SavedPage("p", '{"item": {"stock": 0}}'), "detail:a")
    assert result.sets[0].rows == [(0,)]


def test_a_page_left_for_scripts_to_build_is_noticed():
    assert visit(
        '<div id="root"></div><noscript>Enable it</noscript><script src="a.js"></script>'
    ).script_shell
    assert not visit(f"<p>{'Nothing here. ' * 30}<script>track()</script>").script_shell
    assert not visit('<li><a href="1">One</a><script>track()</script>').script_shell


def test_placeholders_in_a_template_are_no_items(read):
    assert read("<ul><template><li>{{name}}</template><li>a</ul>", {"x": {}}, each="li").rows == [("a",)]


def test_a_trace_shows_raw_beside_typed():
    traces = []
    visit("\n<p>Price: <b>£5.00</b>", "/p/1", step="detail:cards", trace=traces.append)
    visit("\n<p>Price: <b>£5.00</b>", "/p/1", trace=traces.append)
    detail, title = traces
    (price,) = detail.fields
    assert (price.selector, price.matches, price.raw, price.value) == (
        'label "Price"',
        1,
        "£5.00",
        (5, "GBP"),
    )
    assert detail.is_joined and "<b>£5.00</b>" in detail.markup
    assert title.fields[0].problem.reason is title.rejection.reason is Reason.MISSING_ELEMENT


def test_a_result_can_go_to_another_process():
    result = visit('<li><a href="1">One</a><li>x')
    assert pickle.loads(pickle.dumps(result)) == result


def test_extract_wants_a_name_where_there_are_several_sets():
    assert siftwell.extract(SHOP, b"<h1>Hi</h1>", name="titles") == ([{"title": "Hi"}], [])
    with pytest.raises(UsageError, match=r"several record sets \(cards, titles\)"):
        siftwell.extract(SHOP, "<h1>Hi</h1>")
    with pytest.raises(UsageError, match='"titles"'):
        siftwell.extract(SHOP, "<h1>Hi</h1>", name="title")
    with pytest.raises(UsageError, match="str or bytes"):
        siftwell.extract(SHOP, None, name="titles")


def test_extract_gives_instances_of_a_record_class():
    class Book(siftwell.Record, each="li", key="title"):
        title: str = siftwell.field("b")
        price: Decimal = siftwell.field("i", type="money")

    (book,), (repeat,) = siftwell.extract(Book, "<li><b>A</b><i>£1.50</i>" * 2)
    assert (type(book), book.title, book.price, repeat.reason) == (Book, "A", Decimal("1.50"), "duplicate")


def test_extract_notices_an_edited_recipe_file(tmp_path):
    path = tmp_path / "r.toml"
    for selector, expected in [("b", "one"), ("em", "two")]:
        path.write_text(f'[records.a.fields]\nx = "{selector}"')
        assert siftwell.extract(path, "<b>one</b><em>two</em>")[0] == [{"x": expected}]


TEXTS = st.sampled_from(
    ["", " ", "0", "7", "1.234", "12,50 €", "x", "-", "\0", "\ud800", "9" * 400, "Total", "k: 1"]
)
TAGS = st.sampled_from(
    ["b", "i", "del", "sup", "p", "a href=x", "b title=3", "p hidden", "article", "dt", "td"]
)
MARKUP = st.recursive(
    TEXTS,
    lambda inner: st.builds(
        lambda tag, parts: f"<{tag}>{''.join(parts)}</{tag.split()[0]}>", TAGS, st.lists(inner, max_size=3)
    ),
    max_leaves=6,
)
FINDS = [
    {},
    {"css": "b"},
    {"css": "+ p, i"},
    {"xpath": ".//b/text()"},
    {"label": "k"},
    {"css": "b", "attr": "title"},
]
STEPS = st.fixed_dictionaries(
    {"type": st.sampled_from(["text", "id", "integer", "number", "money", "url", "date"])},
    optional={
        "required": st.booleans(),
        "many": st.booleans(),
        "regex": st.just(r"\d+"),
        "nulls": st.just(["-"]),
        "on_invalid": st.just("null"),
    },
)
FIELDS = st.lists(
    st.builds(lambda find, steps: find | steps, st.sampled_from(FINDS), STEPS), min_size=1, max_size=3
)


@given(st.lists(MARKUP, max_size=8), FIELDS, st.booleans())
def test_every_selected_item_is_accepted_or_rejected_in_source_order(cards, fields, is_keyed):
    html = "".join(f"<article>{card}</article>\n" for card in cards)
    for number in range(html.count("<article>")):
        html = html.replace("<article>", f'<article id="{number + 1}" lang="{number % 5}">', 1)
    named = {f"f{number}": field for number, field in enumerate(fields)}
    named |= {"number": {"attr": "id", "type": "integer"}, "group": {"attr": "lang"}}
    key = {"key": "group"} if is_keyed else {}
    recipe = Recipe.from_dict({"records": {"a": {"each": "article", "fields": named, **key}}})

    records, rejected = siftwell.extract(recipe, html, url="https://x.test/")

    accepted, refused = [record["number"] for record in records], [rejection.item for rejection in rejected]
    assert accepted == sorted(accepted) and refused == sorted(refused)
    assert sorted(accepted + refused) == list(range(1, len(Document(html).select("article")) + 1))
    assert all(rejection.reason is not Reason.ERROR and rejection.detail.encode() for rejection in rejected)


CELLS = st.builds(
    "<{} colspan={} rowspan={}>{}".format,
    st.sampled_from(["td", "td", "th", "td hidden"]),
    st.sampled_from([1, 1, 1, 2, 0]),
    st.sampled_from([1, 1, 1, 3, 0]),
    st.sampled_from(["", "A", "B", "1", "Total", "<table><tr><th>A<td>2</table>"]),
)
TABLE_ROWS = st.builds(
    lambda start, cells: start + "".join(cells),
    st.sampled_from(["<tr>", "<tr>", "<tr>", "<thead><tr>", "<tbody><tr>", "<tfoot><tr>"]),
    st.lists(CELLS, max_size=4),
)


@given(rows=st.lists(TABLE_ROWS, max_size=7), column=st.sampled_from(["A", "B", 1, 3]))
def test_any_table_is_accounted_for(read, rows, column):
    got = read(f"<table>{''.join(rows)}</table>", {"x": {"column": column}}, table="table")
    numbers = sorted(got.result.items + [rejection.item for rejection in got.rejections])
    assert numbers == list(range(1, len(numbers) + 1))
    assert "cannot be read" not in (got.result.broken or "")
