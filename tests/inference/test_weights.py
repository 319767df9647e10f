"""Small pages that one weight decides. Each is read rightly, and wrongly once that weight is halved.

A page sets the right answer against a wrong one that differs in one feature. The two numbers of a case say
how many items have each, and are chosen so that the right answer wins narrowly.
"""

import json

import pytest

from siftwell.document import Document
from siftwell.extraction.results import SavedPage
from siftwell.inference.examples import Example
from siftwell.inference.paging import PagerLinks
from siftwell.inference.samples import Item, Sample
from siftwell.inference.scoring import WEIGHTS
from siftwell.inference.sources import rated_sources
from siftwell.inference.spots import spots_in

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


def facts_table(facts):
    rows = "".join(f"<tr><td>{NAMES[n % 7]} {n}<td>{n}{fact}" for n, fact in enumerate(facts))
    return f"<table><tr><th>Thing<th>Fact{rows}</table>"


def reply(count, **around):
    return json.dumps({"rows": [{"n": n, "kind": n % 2} for n in range(count)]} | around)


def split(own, elsewhere):
    """Cards that share a class with a few others in another part of the page."""
    return items("a", own).replace('"a"', '"a x"') + items("x", elsewhere, around="<main><u>{}</u></main>")


def partly_marked(marked, others):
    """Cards of one kind, of which only some have a class that can be relied on."""
    rest = items("x", others, CARD.replace("{n}", "0{n}"), "{}").replace('"x"', '"col-4"')
    return items("x", marked, CARD + "<img>", "{}").replace('"x"', '"x col-4"') + rest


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
    "hidden": (rival(around="<section hidden>{}</section>"), ".a", 4, 20),
    "frame": (rival(around="<footer>{}</footer>", own=PLAIN), ".a", 4, 10),
    "maybe_frame": (rival(around='<div class="sidebar">{}</div>'), ".a", 4, 8),
    "side_dish": (rival(around='<div class="related">{}</div>'), ".a", 4, 6),
    "fragment": (
        lambda a, b: items("col-4", a, f"<p class=x>{LINK}{PRICE}</p>" + "<br>" * b),
        "div.col-4",
        4,
        2,
    ),
    "apart": (split, ".a", 3, 2),
    "left_out": (partly_marked, "div.col-4", 8, 1),
    "reply": (lambda a, b: reply(a), "rows", 3, 0),
    "whole_reply": (lambda a, b: '{"name": "Kettle", "price": 9}', "@", 0, 0),
    "holds_lists": (shelves, ".a", 5, 2),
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
        2,
        7,
    ),
    "own_price": (
        lambda a, b: f"<h1>Kettle</h1><p class=price>£9</p>{ARTICLE * a}" + items("x", b, PLAIN),
        "page",
        4,
        7,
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
    "examples_inside": (rival(inside=OTHER, own=OTHER + "<i>Acme {n}</i>"), "kind", ".a", 5, 10),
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
OWN_TITLE = "<p class=own>{name}</p>"
ROLES = {
    "role": ("title", "<p class=own>{name}</p>", "", 6, 0),
    "role_absent": ("title", OWN_TITLE, "<h3>Deal {name}</h3>", 12, 3),
    "repeats": ("title", OWN_TITLE, "<p class=by>Works number {odd}</p>", 10, 12),
    "heading": ("title", HEADING, MAKER, 7, 12),
    "in_link": ("title", "<a class=own href=/{n}>{name}</a>", MAKER, 9, 12),
    "named": ("title", NAMED, MAKER, 8, 12),
    "unfit": ("title", OWN_TITLE, "<p class=by>Ab{n}</p>", 11, 11),
    "prose": ("title", OWN_TITLE, "<h3>The {name}…</h3>", 8, 12),
    "labelled": ("title", OWN_TITLE, "<p class=by><b>Note:</b> Works {name}</p>", 8, 12),
    "in_pieces": ("title", "<a href=/{n}><b>{first}</b> <i>{last}</i></a>", "<p class=by>Ab{n}</p>", 12, 1),
    "late": ("title", OWN_TITLE, "<i>{n}</i><u>{m}</u>" + MAKER, 12, 12),
    "currency": ("price", "<b class=own>£{n}5</b>", "<i class=price>{n}</i>", 11, 12),
    "former": ("price", "<b class=sr-only>£{n}5</b>", "<i class='price was'>£{n}9</i>", 3, 8),
    "other_cost": ("price", PRICE, "<i class=shipping>£{n}</i>", 8, 12),
    "not_one": ("price", PRICE, "<i class=price>£{n} or £{m}</i>", 8, 12),
    "machine": ("date", "<time datetime=2024-05-0{odd}></time>", "<i>{m} June 2024</i>", 11, 12),
    "of_title": ("link", "<h3><a href=/a/{n}>{name}</a></h3>", "<a class=by href=/maker/{n}></a>", 4, 11),
    "action": ("link", "<a class=own href=/a/{n}></a>", "<h3><a href=/share/{n}>{name}</a></h3>", 8, 12),
}
# More markup for some cards, other markup for a few more, and whether the text with "Zed" is worth a column.
COLUMNS = {
    "base": ("<i class=more>Zed {name}</i>", "", True, 3, 0),
    "mixed": ("<i class=more>Zed {n}</i>", "<i class=more>{n}</i>", False, 2, 2),
    "no_value": ("<button>Zed {n}</button>", "", False, 7, 0),
}
# The right markup and the wrong one both show 10 in the first item. The right one shows 30 in the third.
OWN, BY = "<b class=own>{n}0</b>", "<i class=by>{m}</i>"
EXAMPLES = {
    "route": (OWN, "<i class=x9f3k2>{m}</i><i class=x9f3k2></i>", 8, 12),
    "absent": ("<b class=x9f3k2>{n}0</b>", "<i class=size>{m}</i>", 12, 6),
    "constant": (OWN, "<i class=by>10</i>", 6, 12),
    "displaced": (OWN, "<u class=k{first}>{m}</u>", 6, 8),
    "several": (OWN, BY + "<i class=by>7</i>", 8, 12),
    "hidden": (OWN, "<i class=by data-n={m}></i>", 8, 12),
    "unlike": (OWN, "<i class=by>{word}</i>", 8, 11),
    "name": ("<b class=size>{n}0</b>", BY, 8, 11),
    "caption": ("<b class='own size'>{n}0</b><b class=size></b>", BY, 8, 11),
    "counts_items": (OWN, "<i class=by>{rank}</i>", 6, 8),
    "in_code": (OWN, "<i class=by>img-{m}-a</i>", 3, 11),
    "other_item": (OWN, "<i class=by>{late}</i>", 8, 10),
}
# A page of one record that has "Poetry", the example, and what a second page, with "Crime", should give.
GENRES = "".join(f"<a href=/{name}>{name}</a>" for name in ("Poetry", "Art", "Crime", "Food", "Law", "Music"))
RECORDS = {
    "in_frame": (
        f"<div class=genres>{GENRES}</div><b>1</b><b class=x9f3k2>{{}}</b><b class=x9f3k2>2</b>",
        "Crime",
    ),
    "in_prose": (f"<p>{'Words that fill the page. ' * 9}It is {{}} too.</p>", None),
    "first_of_many": ("<p><b>By:</b> <a href=/1>{}</a>{more}</p>", "Crime"),
}
# A page made from the two numbers, and the doubts that it should raise.
DOUBTS = {
    "least_lead": (rival(), ["close_choice"], 7, 5),
    "least_score": (lambda a, b: f"<h1>Kettle</h1>{FACTS}", ["weak_list"], 0, 0),
    "more_if_aside": (lambda a, b: items("a", a, LINK + PRICE) + ARTICLE * b, ["weak_list"], 6, 8),
    "most_lost": (lambda a, b: split(a, b).replace("<main><u>", "<div><div>"), [], 20, 1),
    "mixed": (lambda a, b: facts_table(["50 €"] * a + ["50 m²"] * b), [], 20, 2),
}
# A pager of /list?page=3, and whether its link to /on is the next one.
PAGERS = {
    "base": ("<a href=/on>›</a>", False),
    "says_next": ("<a href=/on>Next</a>", True),
    "named_next": ("<p class=pager><a rel=next href=/on>Go</a>", True),
    "in_pager": ("<p class=pager><a class=next href=/on>Go</a>", True),
    "hints_next": ("<a class=next href=/on>›</a>", True),
    "after_current": ("<p><b class=current>3</b> <a href=/on>4</a>", True),
    "passes_over": ("<p><b class=current>3</b> <a href=/on>4</a> <a href=?page=11>Next ten</a>", True),
    "url_next": ("<a href=?page=4#/on>Áfram</a>", True),
    "url_later": ("<a href=?page=4#/on>Áfram</a>", True),
    "url_earlier": ("<p class=pager><a class=next title=Next href=?page=2#/on>›</a>", False),
    "says_other": ("<p class=pager><a class=next href=/on>Next month</a>", False),
}
CUT_OR_WHOLE = "<p class=cost>X!</p><div class=cell-2><b>X</b>.</div><b></b>"
# An item whose X is wanted, and the field that it should get.
SELECTORS = {
    "declared": ("<p itemprop=by><b itemprop=name class=cost>X</b>.</p><b itemprop=name></b>", ".cost"),
    "named": ("<p class=box><i>Maker</i><b class=own>X</b></p><b class=own></b>", {"label": "Maker"}),
    "tag": ("<h2 class=name>X</h2>", ".name"),
    "partly_named": ("<span role=note class=cost>X</span>", ".cost"),
    "indirect": ("<span class='cell-2 Card_cost__3xK9a'>X</span>", "[class*=Card_cost__]"),
    "generated": ("<span class=mt-2>X</span>", "span"),
    "position": ("<span>1</span><span class=x9f3k2>X</span><span>2</span>", "span.x9f3k2"),
    "step": ("<p class=cost>(X)</p><span></span><span class=mt-2>X</span>", "span.mt-2"),
    "crowd": ("<p class=cost><b>X</b></p><p class=cost>X</p>", "b"),
    "bare": ("<span class=cell-2>X</span>", ".cell-2"),
    "caption": ("<p><i>Maker</i><span class=cost>X</span></p>", ".cost"),
    "xpath": ("<p><span class=cell-2>X</span><i>Maker</i></p>", ".cell-2"),
    "regex": (CUT_OR_WHOLE, ".cell-2 b"),
    "loose": (CUT_OR_WHOLE, ".cell-2 b"),
}


def source_of(page, **examples):
    sample = Sample(SavedPage("page", page))
    spots = spots_in(Item(sample, None)) if examples else ()
    score, (plan, _), _ = rated_sources(sample, [Example(*pair, None, spots) for pair in examples.items()])[0]
    return (
        (plan.each or plan.table or plan.schema or plan.variable or plan.json or "page")
        if score > 0
        else None
    )


def cards(right, wrong, rights, wrongs, start=""):
    """Twelve cards, of which the first few have the right markup, and the first few the wrong one."""
    wrongs = [
        wrong.replace("{rank}", str(n + 10))
        .replace("{late}", str(9 + n * n))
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
    return source_of(make(*counts), **{name: "Kettle 1", "by": "Acme 1"}) == wanted


def role_is_right(suggested, case):
    role, page = case[0], cards(*case[1:])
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
    return suggested(page, each=".a", size="10", rank="1.").column(page, "size")[2] == 30


def record_is_right(suggested, case):
    names = zip(["Poetry", "Crime"], ["", ", <a href=/2>Law</a>"], strict=True)
    first, other = (case[0].format(name, more=more) + "<h1>Odes</h1>" for name, more in names)
    return suggested(first, title="Odes", genre="Poetry").records(other)[0].get("genre") == case[1]


def doubt_is_right(suggested, case):
    make, wanted, *counts = case
    return suggested(make(*counts)).doubts == wanted


def pager_is_right(suggested, case):
    found = PagerLinks(Sample(SavedPage("page", case[0], "https://shop.test/list?page=3"))).next_link()
    return bool(found and "/on" in Document(case[0]).hrefs(found)[0]) == case[1]


def selector_is_right(suggested, case):
    page = "".join(f"<div class=a>{case[0].replace('X', name)}</div>" for name in NAMES)
    return suggested(page, each=".a", it=NAMES[0]).fields["it"] == case[1]


KINDS = [
    ("list", LISTS, list_is_right),
    ("list", AIDED, aided_list_is_right),
    ("doubt", DOUBTS, doubt_is_right),
    ("field", ROLES, role_is_right),
    ("field", COLUMNS, column_is_right),
    ("field", EXAMPLES, example_is_right),
    ("field", RECORDS, record_is_right),
    ("next", PAGERS, pager_is_right),
    ("route", SELECTORS, selector_is_right),
]
CASES = {f"{table}.{name}": (is_right, cases[name]) for table, cases, is_right in KINDS for name in cases}


@pytest.mark.parametrize("weight", CASES)
def test_the_weight_decides_its_page(suggested, monkeypatch, weight):
    (is_right, case), (table, name) = CASES[weight], weight.split(".")
    assert is_right(suggested, case)
    monkeypatch.setitem(WEIGHTS[table], name, WEIGHTS[table][name] / 2)
    assert not is_right(suggested, case)


def test_every_weight_has_a_page():
    assert CASES.keys() == {f"{table}.{name}" for table, _, _ in KINDS for name in WEIGHTS[table]}
