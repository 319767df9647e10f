import pytest

from siftwell.document import Document, value_text, visible_text


def first(markup):
    return Document(markup).select("body > *")[0]


@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        ("<div>Two <b>bright</b> rooms</div>", "Two bright rooms"),
        ("<div>un<b>believ</b>able</div>", "unbelievable"),
        ("<div>Free<script>track(1)</script><style>b{}</style></div>", "Free"),
        ("<div>South<br>West</div>", "South West"),
        ("<div>a<p>b</p>c<ul><li>d<li>e</ul><table><tr><td>f<td>g</table></div>", "a b c d e f g"),
        ('<div><i style="color:red; DISPLAY : none">zz</i>61 m2</div>', "61 m2"),
        ('<div>a<span hidden>b</span><span style="visibility:hidden">c</span></div>', "a"),
        ('<div>a <span style="--display:none">b</span></div>', "a b"),
        ("<div hidden>a closed <b hidden>x</b>tab</div>", "a closed tab"),
        (
            "<div>a<template>b</template><noscript>c</noscript><!-- d --><svg><title>e</title></svg></div>",
            "a",
        ),
        ('<div><template shadowrootmode="open"><p>shown</p></template></div>', "shown"),
        ("<div>\n a&nbsp;\tb &shy;c\u200bd \u200e</div>", "a b cd"),
        ("<div>12<sup>99</sup> €, 1<sup>st</sup>, m<sup>2</sup></div>", "12⁹⁹ €, 1st, m2"),
        ("<div>" * 5000 + "deep<br>down", "deep down"),
    ],
    ids=lambda value: value[:40],
)
def test_text_is_what_a_reader_sees(markup, expected):
    assert visible_text(first(markup)) == expected


@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        ("12<sup>99</sup> €", "12⁹⁹ €"),
        ("12.<sup>99</sup> €", "12.99 €"),
        ("12<sup>,99</sup> €", "12,99 €"),
        ("<sup>$</sup>12<sup>99</sup>", "$12⁹⁹"),
        ('<span>12</span><span class="price-cents">99</span> €', "12⁹⁹ €"),
        ("<span>12</span><span>99</span> €", "12 99 €"),
        ('<span class="hidden">0050</span>50', "50"),
        ('<span class="sortkey">7001</span>50', "50"),
        ('1<span class="hidden md:inline">.50</span>', "1.50"),
        ('Reviews <a href="#reviews">(12)</a>', "Reviews (12)"),
        ('120<a href="#note">[1]</a>', "120"),
        ("<b>1</b>234", "1234"),
        ("12<!-- -->99", "1299"),
        ("50 m<sup>2</sup>", "50 m²"),
        ('120<sup><a href="#n">12</a></sup>', "120"),
        ('120<a href="#n"><sup>12</sup></a>', "120"),
        ("120<sup>[3]</sup>", "120"),
        ("120<sup>1)</sup> €", "120 €"),
        ('<sup><a href="#n">1</a></sup>', ""),
        ('<a href="/p">12<sup>99</sup></a>', "12⁹⁹"),
        ("<del>20 €</del> 15 €", "15 €"),
        ('15 € <span style="text-decoration: line-through">20 €</span>', "15 €"),
        ("<s>20 €</s> Sold", "Sold"),
        ("<s>20 €</s>", "20 €"),
        ('<i class="sr-only">$12.99</i><i aria-hidden="true">$12<b>99</b></i>', "$12.99"),
        (
            '<del aria-hidden="true">£20</del><i class="screen-reader-text">Was £20.</i>'
            '<ins aria-hidden="true">£15</ins><i class="screen-reader-text">Now £15.</i>',
            "£15",
        ),
    ],
)
def test_markup_is_part_of_a_value(markup, expected):
    assert value_text(first(f"<p>{markup}</p>")) == expected


@pytest.mark.parametrize(
    ("classes", "expected"),
    [
        ("visible-xs", "A"),
        ("visible-xs-inline visible-lg-inline", "AB"),
        ("hidden-md hidden-lg", "A"),
        ("hidden-xs", "AB"),
        ("show-for-small-only", "A"),
        ("visible", "AB"),
    ],
)
def test_a_copy_for_small_screens_is_not_read(classes, expected):
    (paragraph,) = Document(f'<p>A<span class="{classes}">B</span>').select("p")
    assert visible_text(paragraph) == expected
