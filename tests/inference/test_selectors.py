import pytest
from hypothesis import given
from hypothesis import strategies as st

from siftwell.document import Selector
from siftwell.extraction.results import SavedPage
from siftwell.inference import selectors
from siftwell.inference.samples import Item, Sample
from siftwell.inference.selectors import is_generated
from siftwell.inference.spots import Spot


def sample(markup):
    return Sample(SavedPage("page", f"<body>{markup}"))


def field_selectors(page, element, item):
    boxes = page.outline.box_of
    return (one.text for one in selectors.field_selectors(boxes[element], boxes.get(item, page.outline.root)))


@pytest.mark.parametrize(
    "name",
    ["css-1x2y3z", "sc-bdVaJa", "Card_title__3xK9a", "a8f3c1", "post-1234", "col-md-3", "md:flex", "odd"],
)
def test_generated_names(name):
    assert is_generated(name)


@pytest.mark.parametrize(
    "name", ["price_color", "productTitle", "card__title", "list-item-price-v2", "kaina", "цена"]
)
def test_meaningful_names(name):
    assert not is_generated(name)


@pytest.mark.parametrize(
    ("markup", "best"),
    [
        ('<span class="a8f3c1 cost" itemprop="price">X</span>', "[itemprop=price]"),
        ('<span class="mt-2 cost">X</span>', ".cost"),
        ('<a>other</a><h2><a class="css-1x2y3z">X</a></h2>', "h2 a"),
        ('<i>other</i><i class="Card_cost__3xK9a">X</i>', "[class*=Card_cost__]"),
    ],
)
def test_the_best_field_selector_is_the_meaningful_one(markup, best):
    page = sample(f"<article>{markup}</article>")
    document = page.document
    (element,) = document.select("//*[text()='X']")
    assert next(field_selectors(page, element, document.select("article")[0])) == best


def test_item_selectors_leave_out_lookalikes():
    page = sample('<ul class="menu"><li>a<li>b</ul><ul class="results"><li>c<li>d</ul>')
    members = [page.outline.box_of[one] for one in page.document.select(".results li")]
    assert next(selectors.list_selectors(members, page.outline)).text == ".results li"


@pytest.mark.parametrize(
    ("markup", "label"),
    [
        ("<table><tr><th>UPC</th><td><i>1</i></td></tr></table>", "UPC"),
        ("<p><b>Floor</b>: <i>1</i></p>", "Floor"),
        ("<i>Floor: 1</i>", "Floor"),
        ("<p>It opens at <i>10:30</i></p>", None),
    ],
)
def test_labels(markup, label):
    page = sample(markup)
    assert Spot(Item(page, None), page.outline.box_of[page.document.select("i")[0]]).label == label


NAMES = st.sampled_from(["", "a", "price", "1x", "w-1/2", "it's", "a\\b", "item-12", "é"])
TREES = st.recursive(
    st.just("x"),
    lambda inner: st.builds(
        lambda tag, name, kind, parts: f'<{tag} {kind}="{name}">{"".join(parts)}</{tag}>',
        st.sampled_from(["div", "span", "o:p"]),
        NAMES,
        st.sampled_from(["class", "id", "itemprop"]),
        st.lists(inner, max_size=3),
    ),
    max_leaves=5,
)


@given(TREES)
def test_every_element_has_a_selector_that_finds_it_first(markup):
    page = sample(f"<main>{markup}{markup}</main>")
    document = page.document
    (item,) = document.select("main")
    for element in item.select("*")[-3:]:
        assert Selector(next(field_selectors(page, element, item))).elements(item)[0] == element
        assert document.select(next(field_selectors(page, element, None)))[0] == element
