import csv
import json
import tomllib
from itertools import pairwise

import pytest
from loopback import Answer

import siftwell
from siftwell.document import Document

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def cards(numbers):
    return "".join(
        f'<div class="book"><h2><a href="/book/{n}">Žodynas {n}</a></h2><p class="price">£{n}.50</p></div>'
        for n in numbers
    )


def listing(number, last=3, total=12, onward='<a class="next" href="/?page={}">Next</a>'):
    count = f'<p class="result-count">{number * 4 - 3}–{number * 4} of {total:,} results</p>' if total else ""
    items = cards(range(number * 4, number * 4 + 4))
    pager = onward.format(number + 1) * (number < last)
    return f'<html lang="en"><h1>Books</h1>{count}<main>{items}</main>{pager}'


FILMS = "".join(
    f'<li class="film"><h3><a href="/film/{n}">The long way {n}</a></h3><b class="cost">£{n}.99</b></li>'
    for n in range(10, 16)
)
TWO_LISTS = f"<section>{cards(range(6))}</section><ul>{FILMS}</ul>"
PRICES = [n + 0.5 for n in range(4, 16)]


@pytest.fixture
def shop(site):
    site.pages = {"/": listing(1), "/?page=2": listing(2), "/?page=3": listing(3)}
    return site


def test_scrape_writes_the_rows_and_a_recipe_that_runs(cli, shop, tmp_path):
    done = cli("scrape", shop.url, "-o", "books.csv", "--delay", "0")
    assert done.returncode == 0, done.stderr
    rows = list(csv.DictReader((tmp_path / "books.csv").read_text("utf-8-sig").splitlines()))
    assert [float(row["price"]) for row in rows] == PRICES
    assert [hit.path for hit in shop.hits] == ["/robots.txt", "/", "/?page=2", "/?page=3"]
    assert "12 of the 12 that the site states" in done.stderr
    assert siftwell.run(tmp_path / "books.toml", tmp_path / "books.siftwell", delay=0).account.run == 2


def test_scrape_replaces_its_own_recipe_but_not_an_edited_one(cli, site, tmp_path):
    site.pages["/"] = TWO_LISTS
    (tmp_path / "x.csv").write_text("earlier")
    command = ("scrape", site.url, "-o", "x.csv", "--delay", "0")
    unsure = cli(*command, "--summary", "s.json")
    assert (unsure.returncode, (tmp_path / "x.csv").read_text()) == (3, "earlier")
    assert "Unsure" in json.loads((tmp_path / "s.json").read_text())["problems"][0]
    assert cli(*command, "--each", ".film").returncode == 0
    assert "/film/15" in (tmp_path / "x.csv").read_text("utf-8")
    edited = (tmp_path / "x.toml").read_text("utf-8").replace("title =", "name =")
    (tmp_path / "x.toml").write_text(edited, "utf-8")
    site.hits.clear()
    refused = cli(*command)
    assert (refused.returncode, site.hits, (tmp_path / "x.toml").read_text("utf-8")) == (2, [], edited)
    assert "siftwell run x.toml -o x.csv" in refused.stderr


def test_read_gives_a_typed_frame_and_sends_its_settings_from_the_first_request(shop):
    pytest.importorskip("pandas")
    result = siftwell.read(shop.url, delay=0, headers={"Accept-Language": "lt"})
    frame = result.to_pandas()
    assert (result.ok, list(frame["price"]), str(frame["price"].dtype)) == (True, PRICES, "Float64")
    assert {hit.headers["Accept-Language"] for hit in shop.hits[1:]} == {"lt"}
    assert result.recipe.records[0].each == ".book"


def test_read_keeps_its_distance_on_detail_pages_too_and_fetches_each_once(site):
    site.pages = {"/": cards(range(4))}
    site.fallback = lambda hit: (
        f"<h1>Žodynas</h1><dl><dt>ISBN<dd>97{hit.path[-1]}-1-4028<dt>Cover<dd>Soft</dl>"
    )
    result = siftwell.read(site.url, {"title": "Žodynas 0", "isbn": "970-1-4028"}, delay=0.1)
    assert [row["isbn"] for row in result.records()] == [f"97{n}-1-4028" for n in range(4)]
    assert sorted(site.paths) == ["/", *(f"/book/{n}" for n in range(4))]
    assert min(b.at - a.at for a, b in pairwise(site.hits[1:])) > 0.04


def test_read_obeys_robots(shop):
    shop.pages["/robots.txt"] = Answer("User-agent: *\nDisallow: /", content_type="text/plain")
    with pytest.raises(siftwell.SiftwellError, match="robots"):
        siftwell.read(shop.url, delay=0)
    assert shop.paths == []


def test_read_of_a_saved_page_or_of_text_asks_for_nothing(shop, tmp_path):
    (tmp_path / "page.html").write_text(listing(1), "utf-8")
    for page in (tmp_path / "page.html", str(tmp_path / "page.html"), listing(1), listing(1).encode()):
        result = siftwell.read(page, url=shop.url)
        assert (result.ok, [row["price"] for row in result.records()]) == (True, PRICES[:4])
    assert shop.hits == []


@pytest.mark.parametrize(
    ("page", "examples", "why"),
    [
        (TWO_LISTS, None, "nearly as likely"),
        (listing(1, last=1, total=4), {"title": "Žodynas 4", "colour": "mauve"}, "Not found"),
    ],
    ids=["two lists", "missing example"],
)
def test_doubt_is_passed_on(site, tmp_path, page, examples, why):
    site.pages["/"] = page
    (tmp_path / "page.html").write_text(page, "utf-8")
    for given in (site.url, tmp_path / "page.html", page):
        with pytest.warns(RuntimeWarning, match=why):
            result = siftwell.read(given, examples, delay=0)
        assert not result.ok
        assert result.records()
    with pytest.warns(RuntimeWarning, match=why):
        assert isinstance(siftwell.suggest(page, examples), siftwell.Recipe)


@pytest.mark.parametrize(
    ("total", "script"),
    [(12, ""), (None, "<button>Load more</button>"), (None, '<b>1</b> <a href="javascript:go({})">2</a>')],
)
def test_a_listing_whose_way_on_is_a_script_is_not_passed_off_as_whole(site, total, script):
    site.pages["/"] = listing(1, total=total, onward=script)
    with pytest.warns(RuntimeWarning, match="no way on"):
        result = siftwell.read(site.url, delay=0)
    assert siftwell.run(result.recipe).ok
    assert siftwell.read(site.url, delay=0, max_pages=1).ok
    assert siftwell.read(site.url, delay=0, follow=[]).ok


def test_the_written_total_holds_a_later_run_to_account(shop):
    recipe = siftwell.suggest(listing(1, total=1204), url=shop.url)
    assert recipe.records[0].total.css == ".result-count"
    assert siftwell.run(recipe, delay=0).summary["records"]["items"]["stated"] == 12
    shop.pages["/"] = listing(1, total=None)
    with pytest.warns(RuntimeWarning, match="total finds no number"):
        siftwell.run(recipe, delay=0)


def test_a_total_in_a_place_with_no_name_is_left_for_the_run_to_find():
    recipe = siftwell.suggest(listing(1).replace(' class="result-count"', ""))
    assert recipe.records[0].total is None


def products(start):
    return [
        {"id": n, "title": f"Lamp number {n}", "price": n + 0.5} for n in range(start, min(start + 5, 12))
    ]


def test_an_api_is_paged_by_the_offset_that_it_states(site):
    def reply(hit):
        skip = int(hit.path.partition("skip=")[2] or 0)
        body = {"products": products(skip), "total": 12, "skip": skip, "limit": 5}
        return Answer(json.dumps(body), content_type="application/json")

    site.fallback = reply
    result = siftwell.read(f"{site.url}/api", delay=0)
    assert (len(result.records()), result.recipe.records[0].total.json) == (12, "total")


def test_an_api_is_paged_by_its_link_header(site):
    def reply(hit):
        start = int(hit.path.partition("since=")[2] or 0)
        link = {"Link": f'</api?since={start + 5}>; rel="next"'} if start < 10 else {}
        return Answer(json.dumps(products(start)), headers=link, content_type="application/json")

    site.fallback = reply
    assert len(siftwell.read(f"{site.url}/api", delay=0).records()) == 12


def test_a_suggested_recipe_can_be_saved():
    recipe = siftwell.suggest(listing(1), url="http://127.0.0.1/")
    assert siftwell.Recipe.from_dict(tomllib.loads(recipe.to_toml())) == recipe


def test_a_notebook_shows_the_first_rows_as_text():
    page = cards(range(30)).replace("Žodynas 1<", "&lt;img src=x&gt; &amp; co<")
    shown = Document(siftwell.read(page)._repr_html_())
    assert len(shown.select("tbody tr")) == 20
    assert "30 rows" in shown.select("caption")[0].text
    assert "<img src=x> & co" in [cell.text for cell in shown.select("td")]
    assert shown.select("img, a") == []


@pytest.mark.parametrize(
    "ending",
    [
        "<button disabled>Next</button>",
        '<div class="carousel"><button>Next</button></div>',
        "<button>Buy</button>",
    ],
)
def test_other_buttons_are_no_sign_of_more(site, ending):
    site.pages["/"] = cards(range(4)) + ending
    assert siftwell.read(site.url, delay=0).ok


def table(name, heading):
    rows = "".join(f"<tr><td>{name} {n}<td>{1234 * n:,}<td>{n}.5" for n in range(1, 9))
    return f'<table id="{name}"><tr><th>{heading}<th>Population<th>Area{rows}</table>'


def test_tables_with_different_headers_are_rivals_and_each_picks_one():
    page = table("lands", "Country") + table("towns", "City")
    with pytest.warns(RuntimeWarning, match='each = "#towns"'):
        assert [row["country"] for row in siftwell.read(page).records()] == [
            f"lands {n}" for n in range(1, 9)
        ]
    first = siftwell.read(page, each="#towns").records()[0]
    assert (first["city"], first["population"]) == ("towns 1", 1234)


def test_a_date_heading_that_is_alone_on_the_first_page_dates_each_later_row(site):
    day = '<h3 class="day">May {}, 2025</h3>'.format
    site.pages["/"] = f'<main>{day(27)}{cards(range(4))}</main><a rel="next" href="/?page=2">Next</a>'
    site.pages["/?page=2"] = f"<main>{day(28)}{cards([4, 5])}{day(29)}{cards([6])}</main>"
    rows = siftwell.read(site.url, {"title": "Žodynas 0", "date": "May 27, 2025"}, delay=0).records()
    assert [row["date"].day for row in rows] == [27, 27, 27, 27, 28, 28, 29]


def test_a_range_has_a_fill_rate(cli):
    assert "price 100%" in cli("suggest", "-", input=cards(range(4)).replace(".50", "–£20")).stderr


def test_the_random_class_of_a_styled_component_names_no_field():
    page = "".join(
        f'<div class="job"><h2><a href="/{n}">Cook {n}</a></h2><p class="sc-bwGlVi guifwN">{town}</p></div>'
        for n, town in enumerate(["Hanoi", "Da Nang", "Hue", "Can Tho"])
    )
    assert list(siftwell.read(page).records()[0])[:2] == ["title", "text"]


@pytest.mark.parametrize(("query", "is_paged"), [("p=1", True), ("p=123", False)])
def test_the_id_of_a_post_is_not_counted_up(query, is_paged):
    recipe = siftwell.suggest(cards(range(4)), url=f"http://127.0.0.1/?{query}")
    assert bool(recipe.crawl.paginate) is is_paged
