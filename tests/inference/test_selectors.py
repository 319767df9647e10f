import pytest
from hypothesis import given
from hypothesis import strategies as st

from siftwell.document import Document, Selector
from siftwell.inference.selectors import field_selectors, is_generated, item_selectors, label_of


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
    document = Document(f"<article>{markup}</article>")
    (element,) = document.select("//*[text()='X']")
    assert next(field_selectors(element, document.select("article")[0])) == best


def test_item_selectors_leave_out_lookalikes():
    document = Document('<ul class="menu"><li>a<li>b</ul><ul class="results"><li>c<li>d</ul>')
    assert next(item_selectors(document.select(".results li"))) == ".results li"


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
    assert label_of(Document(markup).select("i")[0]) == label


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
    document = Document(f"<main>{markup}{markup}</main>")
    (item,) = document.select("main")
    for element in item.select("*")[-3:]:
        assert Selector(next(field_selectors(element, item))).elements(item)[0] == element
        assert document.select(next(field_selectors(element, None)))[0] == element
