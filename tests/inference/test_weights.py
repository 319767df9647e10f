"""Small pages that one weight decides. Each is read rightly, and wrongly once that weight is halved.

A page sets the right answer against a wrong one that differs in one feature. The two numbers of a case say
how many items have each, and are chosen so that the right answer wins narrowly.
"""

import json
import re
from pathlib import Path

import pytest

from siftwell.document import Document
from siftwell.extraction.results import SavedPage
from siftwell.inference import scoring
from siftwell.inference.examples import Example
from siftwell.inference.paging import PagerLinks
from siftwell.inference.samples import Sample
from siftwell.inference.scoring import WEIGHTS
from siftwell.inference.sources import PageSources

NAMES = ["Oak table", "Brass lamp", "Wool rug", "Pine shelf", "Clay jug", "Iron stove", "Cane chair"]
LINK, PRICE = '<a href="/{kind}/{n}">{name} {n}</a>', "<b>£{n}5</b>"
CARD, PLAIN = f"<h3>{LINK}</h3>{PRICE}", "<p>{name} {n}</p><b>no. {n}</b>"
LONG = "<p>{name} {n}, as sold in all of our shops since the spring</p>"


def filled(markup, n, kind="a"):
    first, last = (name := NAMES[(n - 1) % 7]).split()
    return markup.format(
        kind=kind, n=n, name=name, first=first, last=last, m=10 + (n - 1) ** 2 % 7, odd=n % 2
    )


def items(kind, count, inside=CARD, around="<div>{}</div>", tag="div", every=None):
    """With `every`, each fourth item has that markup instead."""
    insides = (filled(every if every and n % 4 == 0 else inside, n, kind) for n in range(1, count + 1))
    return around.format("".join(f'<{tag} class="{kind}">{one}</{tag}>' for one in insides))


def linked_data(**thing):
    thing = {"@type": "Product", "name": "Kettle", "offers": {"price": 9}} | thing
    return f'<h1>Kettle</h1><script type="application/ld+json">{json.dumps(thing)}</script>'


def script_list(count):
    rows = [{"title": f"{NAMES[n % 7]} {n}", "price": n} for n in range(count)]
    return f"<script>var rows = {json.dumps(rows)}</script>"


def rival(**how):
    """The list `.a`, after a list `.x` that has a flaw."""
    how = {"around": "<section>{}</section>", "own": CARD, "tag": "li"} | how
    own = how.pop("own")
    return lambda right, wrong: items("x", wrong, **how) + items("a", right, own)


def shelves(paragraphs, count):
    """Sections that each have some words of their own, and two cards."""
    shelf = "<section><h2>Shelf {n}</h2>" + LONG * paragraphs + "{{}}</section>"
    return "".join(items("a", 2, CARD.replace("{n}", f"{n}{{n}}"), filled(shelf, n)) for n in range(count))


def with_larger(count, larger):
    """The first cards are shown larger, and share only a utility class with the rest."""
    first = items("col-4", larger, CARD + "<u>Pick</u>", "<section>{}</section>")
    return first + items("a", count).replace('"a"', '"a col-4"')


FACTS = "<dl><dt>Size<dd>2<dt>Make<dd>Acme<dt>Power<dd>2 kW<dt>Colour<dd>red</dl>"
ARTICLE = "<p>" + "Words that fill the page. " * 8 + "</p>"
# A page made from the two numbers, and what holds its data: `each`, `schema`, `variable`, or the page itself.
LISTS = {
    "base": (lambda a, b: items("x", b, "<a href=/{n}>{n}</a>") + ARTICLE * a, None, 4, 2),
    "count": (rival(inside=CARD + LONG), ".a", 16, 4),
    "share": (rival(own=CARD + LONG + LONG), ".a", 4, 20),
    "parts": (rival(own=CARD + "<i>{n}</i><u>{m}</u><s>{m}</s>"), ".a", 4, 6),
    "title_length": (rival(inside=CARD.replace("{name}", "")), ".a", 4, 10),
    "even": (rival(inside=CARD + "<i class=k{name}>{n}</i>"), ".a", 4, 5),
    "uneven": (rival(inside=CARD + "<i class=k{name}>{n}</i>" * 6, own=PLAIN), ".a", 4, 5),
    "has_fuller": (with_larger, "div.col-4", 21, 4),
    "strays": (rival(every=f"<h3><b>{LINK}</b></h3>£{{n}}"), ".a", 4, 8),
    "lacking": (rival(every=CARD.replace("<a href", "<a name")), ".a", 4, 8),
    "repeats": (
        rival(inside=CARD.replace("{name} {n}", "Lamp {odd}").replace("£{n}", "£{odd}")),
        ".a",
        4,
        20,
    ),
    "links": (rival(inside=CARD.replace("href", "name")), ".a", 4, 8),
    "headings": (rival(inside=CARD.replace("h3", "p")), ".a", 4, 5),
    "pictures": (rival(own=CARD + "<img src=/{n}.jpg>"), ".a", 4, 5),
    "prices": (rival(inside=CARD.replace("£", "#")), ".a", 4, 6),
    "dates": (rival(inside=CARD + "<i>{n} May times</i>", own=CARD + "<i>{n} May 2024</i>"), ".a", 4, 5),
    "inline": (rival(tag="span"), ".a", 4, 5),
    "captions": (rival(inside="<dt>Size {n}:</dt>" + CARD), ".a", 4, 5),
    "hidden": (rival(around="<section hidden>{}</section>"), ".a", 4, 20),
    "frame": (rival(around="<footer>{}</footer>", own=PLAIN), ".a", 4, 10),
    "maybe_frame": (rival(around='<div class="sidebar">{}</div>'), ".a", 4, 8),
    "side_dish": (rival(around='<div class="related">{}</div>'), ".a", 4, 6),
    "above_headline": (rival(around="<section>{}</section><h1>Shop</h1>"), ".a", 4, 10),
    "holds_headline": (lambda a, b: rival()(a, b).replace("h3>", "h1>", 2), ".a", 4, 6),
    "holds_lists": (shelves, ".a", 4, 2),
    "selector": (lambda a, b: rival()(a, b).replace('class="x"', 'class="x9f3k2"'), ".a", 4, 6),
    "header": (
        lambda a, b: (
            items("x", b)
            + items("a", a, f"<td>{LINK}<td>{PRICE}", "<table><tr><th>Name<th>Cost{}</table>", "tr")
        ),
        "table",
        4,
        6,
    ),
    "script": (lambda a, b: script_list(a) + items("x", b, "<a href=/{n}>{n}</a>"), "rows", 4, 4),
    "beside_text": (lambda a, b: script_list(b) + items("a", a, PLAIN + LONG) + ARTICLE * 12, ".a", 4, 10),
    "thing": (lambda a, b: linked_data() + items("x", b) + ARTICLE * a, "Product", 4, 60),
    "in_title": (lambda a, b: linked_data() + items("x", b) + ARTICLE * a, "Product", 4, 60),
    "article": (lambda a, b: linked_data(**{"@type": "Article"}) + items("a", a) + ARTICLE * b, ".a", 26, 4),
    "summary": (lambda a, b: linked_data(offers={"lowPrice": 5}) + items("a", a) + ARTICLE * b, ".a", 4, 2),
    "record": (
        lambda a, b: f"<h1>Kettle</h1><p class=price>£9</p>{ARTICLE * a}" + items("x", b, PLAIN),
        "page",
        4,
        2,
    ),
    "own_price": (
        lambda a, b: f"<h1>Kettle</h1><p class=price>£9</p>{ARTICLE * a}" + items("x", b, PLAIN),
        "page",
        4,
        2,
    ),
    "facts": (lambda a, b: f"<h1>Kettle</h1>{FACTS}{ARTICLE * a}" + items("x", b, PLAIN), "page", 4, 2),
    "declared": (
        lambda a, b: f"<meta property=og:type content=product><h1>Kettle</h1>{ARTICLE * a}" + items("x", b),
        "page",
        4,
        10,
    ),
}
TITLE = "<title>Kettle 1</title><h1>Kettle 1</h1>"
OTHER = CARD.replace("{name}", "Kettle")
# The same, with "Kettle 1" as the example of a field of that name, and "Acme 1" as that of another.
AIDED = {
    "examples_inside": (rival(inside=OTHER, own=OTHER + "<i>Acme {n}</i>"), "kind", ".a", 4, 8),
    "examples_outside": (
        lambda a, b: (
            "<p>Kettle 1</p>"
            + ARTICLE * a
            + items("x", b, CARD + LONG + "<img><i>{n} May 2024</i><u>{m}</u>")
        ),
        "kind",
        "page",
        4,
        40,
    ),
    "title_is_headline": (lambda a, b: TITLE + ARTICLE * a + items("x", b, OTHER), "title", "page", 4, 21),
    "examples_in_script": (
        lambda a, b: linked_data(name="Kettle 1") + ARTICLE * b + items("a", a, OTHER),
        "kind",
        ".a",
        2,
        4,
    ),
}
HEADING, NAMED = "<h3>{name}</h3>", "<p class=title>{name}</p>"
MAKER = "<p class=by>Works {name}</p>"
# The right markup and the wrong one. The role's value in the first item is that of `WANTED`.
WANTED = {"title": "Oak table", "price": "15", "date": "2024-05-01", "link": "/a/1"}
ROLES = {
    "title.fill": ("<p class=own>{name}</p>", "<h3>Deal {name}</h3>", 12, 3),
    "title.column": (HEADING, "<h4 hidden>Deal {name}</h4><h4 class=sr-only>Deal {name}</h4>", 10, 12),
    "title.variety": ("<p class=own>{name}</p>", "<p class=by>Works number {odd}</p>", 10, 12),
    "title.heading": (HEADING, MAKER, 8, 12),
    "title.in_link": ("<a class=own href=/{n}>{name}</a>", MAKER, 10, 12),
    "title.named": (NAMED, MAKER, 8, 12),
    "title.length": ("<p class=own>{name}</p>", "<p class=by>Ab{n}</p>", 11, 12),
    "title.wordy": ("<p class=own>{name}</p>", "<p class=by>A-{n}00-{n}00-9</p>", 12, 12),
    "title.cut_short": ("<p class=own>{name}</p>", "<h3>The {name}…</h3>", 8, 12),
    "title.labelled": ("<p class=own>{name}</p>", "<p class=by><b>Note:</b> Works {name}</p>", 8, 12),
    "title.lines": (NAMED, "<p class=name>Sold as {name}<br>in {n}<br>by {m}<br>to {n}</p>", 10, 8),
    "title.in_pieces": ("<a href=/{n}><b>{first}</b> <i>{last}</i></a>", "<p class=by>Ab{n}</p>", 12, 1),
    "title.late": ("<p class=own>{name}</p>", "<i>{n}</i><u>{m}</u>" + MAKER, 12, 12),
    "price.fill": (PRICE, "<i class=price>£{n}</i>", 12, 7),
    "price.column": (PRICE, "<i class=price data-price=£{n}></i>", 12, 9),
    "price.currency": ("<b class=own>£{n}5</b>", "<i class=price>{n}</i>", 11, 12),
    "price.named": ("<b class=price>£{n}5</b>", "<i class=gift>£{n}</i>", 10, 12),
    "price.former": ("<b class=sr-only>£{n}5</b>", "<i class='price was'>£{n}9</i>", 3, 12),
    "price.other_cost": (PRICE, "<i class=shipping>£{n}</i>", 8, 12),
    "date.machine": ("<time datetime=2024-05-0{odd}></time>", "<i>{m} June 2024</i>", 11, 12),
    "date.fill": ("<b>{n} May 2024</b>", "<i class=seen>2024-06-{m}</i>", 12, 4),
    "link.fill": ("<a class=own href=/a/{n}></a>", "<h3><a href=/maker/{n}>{name}</a></h3>", 12, 6),
    "link.variety": ("<a class=own href=/a/{n}></a>", "<a class=by href=/maker/{m}></a>", 6, 12),
    "link.of_title": ("<h3><a href=/a/{n}>{name}</a></h3>", "<a class=by href=/maker/{n}></a>", 3, 12),
    "link.action": ("<a class=own href=/a/{n}></a>", "<h3><a href=/share/{n}>{name}</a></h3>", 8, 12),
}
# More markup for the cards, and whether its text, which has "Zed" in it, is worth a column.
COLUMNS = {
    "base": ("<i></i><i></i><i>Zed {name}</i><i>.</i>", "", True, 7, 0),
    "fill": ("<i></i><i></i><i>Zed {name}</i><i>.</i>", "", True, 6, 0),
    "mixed": ("<i class=more>Zed {n}</i>", "<i class=more>{n}</i>", False, 2, 2),
    "constant": ("<i>Zed</i>", "", False, 1, 0),
    "several_values": (
        "<p class=tools><button>Zed {n}</button><button>Add {m}</button></p>",
        "",
        False,
        12,
        0,
    ),
    "no_value": ("<button>Zed {n}</button>", "", False, 7, 0),
}
# The right markup and the wrong one both show 10 in the first item. The right one shows 30 in the third.
OWN, BY = "<b class=own>{n}0</b>", "<i class=by>{m}</i>"
EXAMPLES = {
    "route": (OWN, "<i class=x9f3k2>{m}</i><i class=x9f3k2></i>", 8, 12),
    "hidden": (OWN, "<i class=by data-n={m}></i>", 8, 12),
    "absent": ("<b class=x9f3k2>{n}0</b>", "<i class=size>{m}</i>", 12, 6),
    "constant": (OWN, "<i class=by>10</i>", 6, 8),
    "name": ("<b class=size>{n}0</b>", BY, 8, 12),
    "counts_items": (OWN, "<i class=by>{rank}</i>", 6, 8),
    "in_code": (OWN, "<i class=by>img-{m}-a</i>", 3, 12),
    "former": (OWN, "<i class='by {state}'>{m}</i>", 5, 8),
    "several": (OWN, BY + "<i class=by>7</i>", 8, 12),
    "unlike": (OWN, "<i class=by>{word}</i>", 8, 12),
    "mixed": (OWN, "<i class=by>{word}</i>", 7, 12),
}
# A pager of /list?page=3, and whether its link to /on is the next one.
PAGERS = {
    "base": ("<a href=/on>›</a>", False),
    "says_next": ("<a href=/on>Next</a>", True),
    "says_more": ("<a class=forward href=/on>Load more</a>", True),
    "rel_next": ("<p class=pager><a rel=next href=/on>Go</a>", True),
    "named_next": ("<p class=pager><a class=next href=/on>Go</a>", True),
    "in_pager": ("<p class=pager><a class=next href=/on>Go</a>", True),
    "arrow": ("<a class=next href=/on>›</a>", True),
    "after_current": ("<p><b class=current>3</b> <a href=/on>4</a>", True),
    "url_next": ("<a href=?page=4#/on>Áfram</a>", True),
    "url_later": ("<a href=?page=4#/on>Áfram</a>", True),
    "url_earlier": ("<a class=next rel=next href=?page=2#/on>Next</a>", False),
    "in_slider": ("<p class=slider><a class=next href=/on>Next</a>", False),
    "says_back": ("<a class=arrow-right href=?page=4#/on>Last</a>", False),
    "says_other": ("<p class=pager><a class=next href=/on>Next month</a>", False),
    "passes_over_next": ("<p><b class=current>3</b> <a href=/on>4</a> <a href=?page=11>Next ten</a>", True),
}
# An item whose X is wanted, and the selector that it should get.
SELECTORS = {
    "telling_tag": ("<h2 class=name>X</h2>", ".name"),
    "tag": ("<span role=note><b>X</b></span>", "[role=note]"),
    "partly_named": ("<span role=note class=cost>X</span>", ".cost"),
    "plain_tag": ("<span data-cost=5>X</span>", "span[data-cost]"),
    "indirect": ("<span class='cell-2 Card_cost__3xK9a'>X</span>", "[class*=Card_cost__]"),
    "styled": ("<span class=mt-2>X</span>", "span"),
    "hashed": ("<span class=x9f3k2>X</span>", "span"),
    "position": ("<span>1</span><span class=x9f3k2>X</span><span>2</span>", "span.x9f3k2"),
    "neighbour": ("<span>New in</span><span class=mt-2>X</span><span>2</span>", "span.mt-2"),
    "caption": ("<p><i>Maker</i><span class=cost>X</span></p>", ".cost"),
    "declared": ("<p>Maker: <span itemprop=name>X</span></p>", {"label": "Maker"}),
    "bare": ("<span class=cell-2>X</span>", ".cell-2"),
}


def source_of(page, *examples):
    score, source, _ = PageSources(Sample(SavedPage("page", page)), examples).rated()[0]
    found = source.record_set
    return (found.each or found.table or found.schema or found.variable or "page") if score > 0 else None


def cards(right, wrong, rights, wrongs, start=""):
    """Twelve cards, of which the first few have the right markup, and the first few the wrong one."""
    wrongs = [
        wrong.replace("{rank}", str(n + 10))
        .replace("{state}", "old" * bool(n))
        .replace("{word}", "lots" if n % 2 else "{m}")
        for n in range(wrongs)
    ]
    insides = (start + right * (n < rights) + "".join(wrongs[n : n + 1]) for n in range(12))
    return "".join(f"<div class=a>{filled(one, n)}<sup>{n}.</sup></div>" for n, one in enumerate(insides, 1))


def list_is_right(suggested, case):
    make, wanted, *counts = case
    return source_of(make(*counts)) == wanted


def aided_list_is_right(suggested, case):
    make, name, wanted, *counts = case
    return source_of(make(*counts), Example(name, "Kettle 1", None), Example("by", "Acme 1", None)) == wanted


def role_is_right(suggested, case, role):
    page = cards(*case)
    return str(suggested(page, each=".a").records(page)[0].get(role)) == WANTED[role]


def column_is_right(suggested, case):
    markup, other, is_wanted, count, others = case
    page = "".join(
        f"<div class=a>{filled(CARD + (markup if n <= count else other * (n <= count + others)), n)}</div>"
        for n in range(1, 13)
    )
    return ("Zed" in str(suggested(page, each=".a").records(page)[0])) == is_wanted


def example_is_right(suggested, case):
    page = cards(*case, start=HEADING)
    return suggested(page, each=".a", size="10").column(page, "size")[2] == 30


def cents_are_kept(suggested, markup):
    page = cards(markup, "", 12, 0, start=HEADING)
    return str(suggested(page, each=".a").column(page, "price")[0]) == "1.99"


def menu_is_passed_over(suggested, markup):
    """The example is also the first entry of a menu, which is the same on every page."""
    menu = "".join(
        f"<a href=/{name}>{name}</a>" for name in ("Poetry", "Art", "Crime", "Food", "Law", "Music")
    )
    one, other = (
        f"<div class=genres>{menu}</div>{markup.format(name)}<h1>Odes</h1>" for name in ("Poetry", "Crime")
    )
    return suggested(one, title="Odes", shelf="Poetry").column(other, "shelf") == ["Crime"]


def pager_is_right(suggested, case):
    found = PagerLinks(Sample(SavedPage("page", case[0], "https://shop.test/list?page=3"))).next_link()
    return bool(found and "/on" in Document(case[0]).hrefs(found)[0]) == case[1]


def selector_is_right(suggested, case):
    page = "".join(f"<div class=a>{case[0].replace('X', name)}</div>" for name in NAMES)
    return suggested(page, each=".a", it=NAMES[0]).fields["it"] == case[1]


CASES = {
    **{f"list.{name}": (list_is_right, case) for name, case in LISTS.items()},
    **{f"list.{name}": (aided_list_is_right, case) for name, case in AIDED.items()},
    **{name: (role_is_right, case, name.partition(".")[0]) for name, case in ROLES.items()},
    "price.not_one": (cents_are_kept, "<div></div><div><i class=price>£{n}</i><u>.99</u></div>"),
    **{f"column.{name}": (column_is_right, case) for name, case in COLUMNS.items()},
    **{f"example.{name}": (example_is_right, case) for name, case in EXAMPLES.items()},
    "example.in_menu": (menu_is_passed_over, "<span>1</span><span>{}</span><span>2</span>"),
    **{f"next.{name}": (pager_is_right, case) for name, case in PAGERS.items()},
    **{f"route.{name}": (selector_is_right, case) for name, case in SELECTORS.items()},
}


@pytest.mark.parametrize("weight", CASES)
def test_the_weight_decides_its_page(suggested, monkeypatch, weight):
    (is_right, *case), (table, name) = CASES[weight], weight.split(".")
    assert is_right(suggested, *case)
    monkeypatch.setitem(WEIGHTS[table], name, WEIGHTS[table][name] / 2)
    assert not is_right(suggested, *case)


def test_every_weight_is_a_feature_that_the_code_names():
    source = "".join(path.read_text() for path in Path(scoring.__file__).parent.rglob("*.py"))
    named = set(re.findall(r'"(\w+)"', source))
    assert {name for table in WEIGHTS.values() for name in table} - named == set()
