"""Small pages that one weight decides. Each is read rightly, and wrongly once that weight is gone."""

import re
from pathlib import Path

import pytest

from siftwell.document import Document
from siftwell.inference import scoring
from siftwell.inference.scoring import WEIGHTS

NAMES = [
    "Oak table",
    "Brass lamp",
    "Wool rug",
    "Pine shelf",
    "Clay jug",
    "Iron stove",
    "Linen sheet",
    "Cane chair",
]
CARD = '<h3><a href="/{kind}/{n}">{name} {kind}</a></h3><b>£{n}5</b>'


def cards(kind, count=6, inside=CARD, around="<div>{}</div>", tag="div"):
    members = (inside.format(kind=kind, n=n + 1, name=NAMES[n % 8], m=n * n % 7) for n in range(count))
    return around.format("".join(f'<{tag} class="{kind}">{member}</{tag}>' for member in members))


def rival(count=8, **how):
    return cards("x", count, **how)


ENTRY = '<a href="/{n}">{name} {n}</a>'
GOOD = cards("a")
# The weight, and a page on which the list `.a` must win.
LISTS = {
    "frame": GOOD + rival(16, around="<footer>{}</footer>"),
    "maybe_frame": GOOD + rival(around='<div class="sidebar">{}</div>'),
    "side_dish": GOOD + rival(around='<div class="related">{}</div>'),
    "hidden": rival(14, around="<section hidden>{}</section>") + GOOD,
    "above_headline": rival(6, around="<section>{}</section>") + "<h1>Shop</h1>" + GOOD,
    "links": rival(around="<section>{}</section>", inside="<h3>{name} {kind}</h3><i>£{n}5</i>") + GOOD,
    "headings": rival(7, around="<section>{}</section>", inside=CARD.replace("h3", "p")) + GOOD,
    "prices": rival(6, around="<section>{}</section>", inside=CARD.replace("£", "#")) + GOOD,
    "inline": rival(7, around="<section>{}</section>", tag="span") + GOOD,
    "holds_lists": "".join(
        f"<section><h2>Shelf {n}</h2>{cards('a', 3, ENTRY.replace('{n}', f'{n}{{n}}'))}</section>"
        for n in range(6)
    ),
}
LINK = '<a href="/p/{n}">{name}</a>'
# The weight, the inside of a card, a field, and its value in the first item.
FIELDS = {
    "price.former": (LINK + '<b class="was">£{n}9</b><span>£{n}5</span>', "price", 15),
    "price.other_cost": (LINK + '<b class="shipping">£{n}</b><span>£{n}5</span>', "price", 15),
    "price.named": (LINK + '<b class="gift">£{n}</b><b class="price">£{n}5</b>', "price", 15),
    "title.cut_short": (
        '<h3><a href="/p/{n}" title="{name}, used">{name}…</a></h3><b>£{n}5</b>',
        "title",
        "Oak table, used",
    ),
    "title.heading": (
        '<p class="by">Made in workshop {n}</p><h3>{name}</h3><b>£{n}5</b>',
        "title",
        "Oak table",
    ),
    "link.action": (
        '<a class="url" href="/share?p={n}">Tell</a><h3>{name}</h3><p><a href="/p/{n}">See</a></p>',
        "link",
        "/p/1",
    ),
    "link.of_title": (
        '<a class="by" href="/maker/{n}">Maker</a><h3>' + LINK + "</h3><b>£{n}5</b>",
        "link",
        "/p/1",
    ),
}
# The weight, the inside of a card, an example from the first item, and the value in the third.
EXAMPLES = {
    "hidden": ('<p class="top" data-n="1{m}">{name}</p><hr><b>{n}0</b>', "10", 30),
    "name": ('<p class="stock">1{m}</p><hr><p class="size">{n}0</p>', "10", 30),
    "counts_items": ('<p class="rank">1{n}</p><p class="fit">{n}1</p>', "11", 31),
}
# The weight, and a pager whose next link is /list/on.
PAGERS = {
    "says_next": '<a href="/list/on">Next</a>',
    "rel_next": '<div class="pager"><a rel="next" href="/list/on">Go</a></div>',
    "after_current": '<div><b class="current">1</b> <a href="/list/on">2</a></div>',
    "in_slider": '<p class="slider"><a class="next" href="/s">Next</a></p><a href="/list/on">Next page</a>',
    "says_other": '<a href="/month">Next month</a> <a href="/list/on">Next page</a>',
}


@pytest.fixture
def decides(monkeypatch):
    def check(table, weight, outcome, wanted, without=()):
        assert outcome() == wanted
        for name in (weight, *without):
            monkeypatch.setitem(WEIGHTS[table], name, 0)
        assert outcome() != wanted

    return check


@pytest.mark.parametrize("weight", LISTS)
def test_the_list(suggested, decides, weight):
    decides("list", weight, lambda: suggested(LISTS[weight]).record_set["each"], ".a")


@pytest.mark.parametrize("case", FIELDS)
def test_a_fields_role(suggested, decides, case):
    inside, name, wanted = FIELDS[case]
    page = cards("a", inside=inside)
    decides(*case.split("."), lambda: suggested(page, each=".a").column(page, name)[0], wanted)


@pytest.mark.parametrize("weight", EXAMPLES)
def test_an_examples_spot(suggested, decides, weight):
    inside, example, wanted = EXAMPLES[weight]
    page = cards("a", inside=inside)
    also = ["name_in_route"] * (weight == "name")
    decides(
        "example",
        weight,
        lambda: suggested(page, each=".a", size=example).column(page, "size")[2],
        wanted,
        also,
    )


@pytest.mark.parametrize("weight", PAGERS)
def test_the_next_link(suggested, decides, weight):
    def followed():
        page = GOOD + PAGERS[weight]
        return [href for css in suggested(page).crawl["follow"] for href in Document(page).hrefs(css)]

    decides("next", weight, followed, ["/list/on"])


def test_every_weight_is_a_feature_that_the_code_names():
    source = "".join(path.read_text() for path in Path(scoring.__file__).parent.rglob("*.py"))
    assert {name for table in WEIGHTS.values() for name in table} - set(
        re.findall(r'"(\w+)"', source)
    ) == set()
