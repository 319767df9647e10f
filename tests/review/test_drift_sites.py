"""Drift on other kinds of site than the shop: tables, APIs, numbered pagers, product pages and steps."""

import json
import re
from random import Random

import pytest
from loopback import Answer

import siftwell


def name(number):
    return "".join(chr(97 + int(digit)) for digit in f"{number * 7919:07}").title()


def paged(ids, path):
    page = int((re.findall(r"page=(\d+)", path) or [1])[0])
    return page, ids[page * 20 - 20 : page * 20], len(ids) > page * 20


def table(ids, path, cost):
    _, shown, _ = paged(ids, path)
    rows = "".join(
        f"<tr><td>{name(i)}<td>${cost(i)}<td>{'' if i % 2 else f'2026-03-{i % 28 + 1:02}'}" for i in shown
    )
    pager = "".join(f'<a href="/?page={n + 1}">{n + 1}</a>' for n in range(-(-len(ids) // 20)))
    return f"<h1>Jobs</h1><table><tr><th>Name<th>Pay<th>Ends{rows}</table><nav>{pager}</nav>"


def api(ids, path, cost):
    page, shown, more = paged(ids, path)
    items = [{"name": name(i), "pay": cost(i), "tag": None if i % 2 else "hot"} for i in shown]
    return json.dumps({"items": items, "next": f"c{page}" if more else None})


def cursor_api(ids, path, cost):
    return api(ids, re.sub(r"after=c(\d+)", lambda found: f"page={int(found[1]) + 1}", path), cost)


def products(ids, path, cost):
    if found := re.match(r"/p/(\d+)", path):
        i = int(found[1])
        about = f'<p class="about">{name(i + 1)} and {name(i + 2)}</p>' if i % 3 else ""
        return f'<main><h1>{name(i)}</h1><b class="pay">${cost(i)}</b>{about}</main>'
    page, shown, more = paged(ids, path)
    links = "".join(f'<li><a class="item" href="/p/{i}">{name(i)}</a>' for i in shown)
    return f"<ul>{links}</ul>" + f'<a class="next" href="/?page={page + 1}">Next</a>' * more


PAY = {"css": ".pay", "type": "money"}
PRODUCT = {"name": "h1", "pay": PAY, "about": {"css": ".about", "required": False}}
API = {
    "json": "items",
    "fields": {
        "name": "name",
        "pay": {"json": "pay", "type": "number"},
        "tag": {"json": "tag", "required": False},
    },
}
ROW = {
    "name": "td:first-child",
    "pay": {"css": "td:nth-child(2)", "type": "money"},
    "ends": {"css": "td:nth-child(3)", "type": "date", "required": False},
}
LINKS = {"each": "li", "fields": {"label": "a"}}
SITES = {
    "table": (table, {"follow": "nav a"}, {"jobs": {"each": "tr:has(td)", "key": "name", "fields": ROW}}),
    "api": (api, {"paginate": "page"}, {"jobs": API}),
    "cursor": (cursor_api, {"paginate": {"param": "after", "cursor": "next"}}, {"jobs": API}),
    "products": (products, {"follow": ["a.item", "a.next"]}, {"jobs": {"each": "main", "fields": PRODUCT}}),
    "details": (
        products,
        {"follow": "a.next"},
        {"jobs": LINKS | {"detail": {"link": "a", "fields": PRODUCT}}},
    ),
    "steps": (
        products,
        {"follow": "a.next"},
        {
            "links": LINKS,
            "jobs": {
                "from": {"set": "links", "link": {"css": "a.item", "required": False}},
                "fields": PRODUCT,
            },
        },
    ),
}


@pytest.fixture
def run(site, state):
    def run(kind, ids=range(60), cost=lambda i: f"{100 + i}.50", old="^$", new=""):
        pages, crawl, records = SITES[kind]

        def answer(hit):
            body = re.sub(old, new, pages(ids, hit.path, cost))
            return Answer(body, content_type="application/json") if body[0] == "{" else body

        site.fallback = answer
        plan = {"crawl": {"start": site.url + "/", "delay": 0, **crawl}, "records": records}
        return siftwell.run(plan, state, workers=0)

    return run


@pytest.mark.parametrize("kind", SITES)
def test_a_site_may_replace_its_stock_cut_its_prices_and_shrink(run, kind):
    assert run(kind).problems == []
    assert run(kind, range(45, 105), lambda i: f"{10 + i / 10:.2f}").problems == []
    assert run(kind, range(50, 90)).problems == []
    halved = run(kind, range(50, 70))
    assert halved.problems == []
    assert "jobs: 20 items, down from 40 in run 3." in halved.account.notes


@pytest.mark.filterwarnings("ignore:siftwell")
@pytest.mark.parametrize("ids", [range(60), range(50, 110)])
@pytest.mark.parametrize(
    ("kind", "old", "new"),
    [
        ("table", "<nav>.*</nav>", "<button>More</button>"),
        ("table", r"<td>\$", "<td>$7<td>$"),
        ("table", "<td>2026", "<td><td>2026"),
        ("api", '"tag"', '"label"'),
        ("cursor", '"next"', '"onward"'),
        ("products", '<a class="next".*', "<button>More</button>"),
        ("products", r'"item"( href="/p/\d*[1-3]")', r'"promo"\1'),
        ("products", '"about"', '"story"'),
        ("details", '"about"', '"story"'),
        ("details", '<b class="pay">', '<b class="pay">$9</b><b class="full">'),
        ("steps", r'"item"( href="/p/\d*[1-3]")', r'"promo"\1'),
        ("steps", '"about"', '"story"'),
    ],
)
def test_a_redesign_is_caught_with_the_same_stock_or_with_new(run, kind, old, new, ids):
    assert run(kind).ok
    assert not run(kind, ids, old=old, new=new).ok


def test_a_table_may_leave_more_cells_empty_beside_a_column_of_the_same_form(site, state):
    fields = {"name": "td:first-child", "fee": {"css": "td:nth-child(2)", "type": "money", "required": False}}
    plan = {"crawl": {"start": site.url, "delay": 0}, "records": {"jobs": {"each": "tr", "fields": fields}}}
    random = Random(1)

    def cell(share):
        return f"<td>${random.randrange(10, 900)}" if random.random() < share else "<td>"

    for fees, others in ((0.6, 0.5), (0.5, 0.56)):
        rows = (f"<tr><td>{name(i)}{cell(fees)}{cell(others)}" for i in range(200))
        site.pages["/"] = f"<table>{''.join(rows)}</table>"
        assert siftwell.run(plan, state, workers=0).problems == []
