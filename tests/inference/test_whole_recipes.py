"""Doubt, names and the keys beyond the fields: what makes a suggested recipe fit to run as it is."""

import json
import shutil
import tomllib
from datetime import date
from decimal import Decimal

import pytest
from loopback import Answer

from siftwell.jobs.suggest import NothingFound, suggest

NAMES = ["Sunny loft", "Garden house", "Quiet studio", "River view", "Old mill", "Corner flat"]


def cards(extra=lambda n: "", price=lambda n: f"{900 + 35 * n} €", link="/f/{}", name="card", names=NAMES):
    return "".join(
        f'<div class="{name}"><h2><a href="{link.format(n)}">{title}</a></h2>'
        f'<p class="price">{price(n)}</p>{extra(n)}</div>'
        for n, title in enumerate(names)
    )


def test_two_lists_of_one_weight_are_a_doubt_that_each_settles(cli):
    other = "".join(
        f'<article><h3><a href="/c/{n}">{name} cleaning</a></h3><b>{20 + n} €</b></article>'
        for n, name in enumerate(NAMES)
    )
    page = f"<div>{cards()}</div><section>{other}</section>"
    unsure = cli("suggest", "-", input=page)
    assert (unsure.returncode, "Unsure: another list" in unsure.stderr) == (3, True)
    assert "--each .card  gives 6 items" in unsure.stderr or "--each article  gives 6 items" in unsure.stderr
    settled = cli("suggest", "-", "--each", "article", input=page)
    assert settled.returncode == 0
    assert tomllib.loads(settled.stdout)["records"]["items"]["each"] == "article"
    assert "Filled: title 100%, price 100%, link 100%" in settled.stderr


def test_a_plain_list_raises_no_doubt_and_shows_how_full_its_fields_are():
    found = suggest(cards(lambda n: f'<i class="note">Let in week {"ABCDEF"[n]}</i>' * (n % 2)))
    assert (found.doubts, found.fill_rates) == ((), {"title": 1, "price": 1, "note": 0.5, "link": 1})


def test_a_column_of_prices_and_areas_is_a_doubt(suggested):
    rows = "".join(f"<tr><td>{name}<td>{50 + n} {'€' if n % 2 else 'm²'}" for n, name in enumerate(NAMES))
    assert suggested(f"<table><tr><th>Flat<th>Fact{rows}</table>").doubts == ["mixed_column"]


def test_a_second_example_tells_two_spots_that_agree_in_the_first_item(suggested):
    page = cards(lambda n: f"<i>{2 + 2 * n}</i><u>{2 + 3 * n}</u>")
    for second, values in (("4", [2, 4, 6]), ("5", [2, 5, 8])):
        assert suggested(page, size=["2", second]).column(page, "size")[:3] == values


def test_a_shown_value_beats_the_position_in_the_list_and_a_pictures_url(suggested):
    floors = [1, 1, 4, 1, 6, 2]
    page = cards(
        lambda n: (
            f'<meta itemprop=position content={n + 1}><img src="/i/{n + 1}-a.jpg">'
            f"<p><span>Level</span><span>{floors[n]}</span></p>"
        )
    )
    found = suggested(page, title="Sunny loft", floor="1")
    assert (found.column(page, "floor"), found.fields["floor"]["type"]) == (floors, "floor")


def test_names_come_from_captions_units_and_looks_and_not_from_generated_classes(suggested):
    page = cards(
        lambda n: (
            f'<p class="MuiTypography-root text-body-2">{50 + n} m²</p>'
            f'<p class="css-1x2y3z">{n + 1} Zimmer</p><p class="sc-bdVaJa">{n + 1} May 2024</p>'
            f"<div><div>{1990 + 7 * n}</div><div>Built</div></div>"
        )
    )
    assert list(suggested(page).fields) == ["title", "price", "area", "rooms", "date", "built", "link"]


def test_the_link_is_the_items_own_and_not_one_that_shares_it(suggested):
    page = "".join(
        f'<article data-url="/f/{n}"><h2>{name}</h2><a href="https://social.test/share?u=/f/{n}">Tell</a></article>'
        for n, name in enumerate(NAMES)
    )
    assert suggested(page).column(page, "link")[1] == "/f/1"


def test_cents_in_a_box_of_their_own_are_not_dropped(suggested):
    page = cards(price=lambda n: f"<span class=amount>${10 + n}</span><span>.99</span>")
    assert suggested(page).column(page, "price")[0] == Decimal("10.99")


@pytest.mark.parametrize("examples", [{}, {"price": "900", "date": "May 27, 2025"}])
def test_each_item_gets_the_date_above_it(suggested, examples):
    days = [(27, NAMES[:2]), (26, NAMES[2:3]), (22, NAMES[3:])]
    page = "".join(
        f'<h3 class="day">May {day}, 2025</h3><div>{cards(names=names, link=f"/{day}/{{}}")}</div>'
        for day, names in days
    )
    dates = suggested(page, **examples).column(page, "date")
    assert dates == [date(2025, 5, day) for day in (27, 27, 26, 22, 22, 22)]


def test_an_advert_among_the_items_is_skipped(suggested):
    advert = '<div class="card sponsored"><h2><a href="/ad">Cheap loans</a></h2></div>'
    page = f"<div>{advert}{cards()}</div>"
    assert suggested(page, each=".card").record_set["skip"] == ".sponsored"
    assert suggested(page).column(page, "title") == NAMES


def test_a_range_of_prices_keeps_both_ends(suggested):
    page = cards(price=lambda n: f"{900 + n} € - {1200 + n} €" if n % 2 else f"{900 + n} €")
    assert [(one["price_min"], one["price_max"]) for one in suggested(page).records(page)[:2]] == [
        (900, 900),
        (901, 1201),
    ]


@pytest.mark.parametrize(
    ("link", "key"), [("/f/{}?searchId=s1", "/f/1"), ("/f/{0}?place={0}", "/f/1"), ("/f?id={}7&qid=s1", "17")]
)
def test_a_key_has_no_search_token_in_it(suggested, link, key):
    found = suggested(cards(link=link))
    assert found.column(cards(link=link.replace("s1", "s2")), found.record_set["key"])[1] == key


def test_a_page_number_in_the_url_is_counted_up_where_no_link_leads_on(suggested):
    assert suggested(cards(), url="https://flats.test/?page=1").crawl["paginate"] == {"param": "page"}


def test_a_page_with_no_results_gives_the_empty_mark(suggested):
    none = '<h1>Flats</h1><p class="notice">No results for your search</p>'
    assert suggested(cards(), none).record_set["empty"] == ".notice"


def test_things_of_a_list_in_json_ld_are_read_by_schema(suggested):
    things = [
        {"item": {"@type": "Product", "name": name, "offers": {"price": 9 + n}}}
        for n, name in enumerate(NAMES)
    ]
    data = json.dumps({"@type": "ItemList", "itemListElement": things})
    page = f'<div id=app></div><script type="application/ld+json">{data}</script>'
    found = suggested(page)
    assert (found.record_set["schema"], found.column(page, "price")[1]) == ("Product", 10)


def test_a_list_in_a_scripts_literal_is_read_by_its_variable(suggested):
    rows = ", ".join(f"{{name: '{name}', price: {9 + n}}}" for n, name in enumerate(NAMES))
    page = f"<div id=map></div><script>draw(); var stores = [{rows}];</script>"
    found = suggested(page)
    assert (found.record_set["variable"], found.column(page, "name")) == ("stores", NAMES)


def test_an_example_from_an_items_own_page_gives_a_detail_section(cli, site, tmp_path):
    site.pages["/"] = cards()
    site.pages.update(
        {f"/f/{n}": f"<h1>{name}</h1><dl><dt>Built<dd>{1990 + n}</dl>" for n, name in enumerate(NAMES)}
    )
    found = suggest([cards(), site.pages["/f/0"], site.pages["/f/1"]], {"title": "Sunny loft", "built": 1990})
    (tmp_path / "flats.toml").write_text(found.text)
    ran = cli("run", "flats.toml", "--start", site.url, "--delay", "0")
    assert [json.loads(line)["built"] for line in ran.stdout.splitlines()] == list(range(1990, 1996))


def test_an_empty_shell_says_to_try_the_browser():
    with pytest.raises(NothingFound, match="--browser"):
        suggest('<div id="root"></div><script src="/app.js"></script>')


SHELL = """<div id=root></div><script>
const body = JSON.stringify({filter: {town: 'Ely'}, page: 1, csrfToken: 'k3y'});
const headers = {'Content-Type': 'application/json'};
fetch('/settings').then(() => fetch('/api', {method: 'POST', headers, body}))
  .then(reply => reply.json()).then(data => root.innerHTML = data.flats.map(one =>
    `<div class=card><h2><a href="/f/${one.id}">${one.name}</a></h2>
     <p class=price>${one.price} €</p></div>`).join(''));
</script>"""


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
@pytest.mark.parametrize("needs_cookie", [False, True])
def test_the_browser_finds_the_api_that_feeds_the_list(site, needs_cookie):
    pytest.importorskip("playwright")
    flats = json.dumps({"flats": [{"id": n, "name": name, "price": 900 + n} for n, name in enumerate(NAMES)]})

    def api(hit):
        is_refused = needs_cookie and "s3cr3t-visit" not in (hit.headers.get("Cookie") or "")
        return Answer(status=403) if is_refused else Answer(flats, content_type="application/json")

    site.pages["/"] = Answer(SHELL, headers={"Set-Cookie": "visit=s3cr3t-visit"})
    site.pages["/settings"] = Answer(
        '{"towns": [{"name": "Ely"}, {"name": "York"}]}', content_type="application/json"
    )
    site.pages["/api"] = api
    found = suggest(site.url + "/", browser=True)
    crawl = tomllib.loads(found.text)["crawl"]
    assert ("s3cr3t" in found.text, "k3y" in found.text, len(found.rows)) == (False, False, 6)
    if needs_cookie:
        assert crawl["browser"] == {"wait_for": ".card"}
    else:
        post = {"json": {"filter": {"town": "Ely"}, "page": 1}}
        assert crawl == {"start": [f"{site.url}/api"], "paginate": {"param": "page"}, "post": post}


def test_a_number_that_ends_the_title_is_no_price(suggested):
    page = cards(price=lambda n: f"£{20 + n}.50", names=[f"Lamp number {n}" for n in range(6)])
    assert list(suggested(page).records(page)[1].values()) == [
        "Lamp number 1",
        Decimal("21.50"),
        "GBP",
        "/f/1",
    ]


def test_a_feeds_fields_are_named_by_their_tags(suggested):
    items = "".join(
        f"<item><title>{name}</title><link>https://x.test/{n}</link><ttl>{5 * n}</ttl></item>"
        for n, name in enumerate(NAMES)
    )
    feed = f'<?xml version="1.0"?><rss><channel>{items}</channel></rss>'
    assert suggested(feed).records(feed)[1] == {"title": "Garden house", "link": "https://x.test/1", "ttl": 5}


def test_a_list_that_may_be_a_menu_is_a_doubt(suggested):
    entries = "".join(
        f'<p><a href="/{n}">{name}</a> <i>since {1990 + n}</i></p>' for n, name in enumerate(NAMES)
    )
    assert suggested(f'<div class="menu">{entries}</div>').doubts == ["weak_list"]


def test_a_page_with_only_a_few_labels_is_a_doubt(suggested):
    page = "<h1>Welcome</h1><p>Fax: 555 0100<p>Hint: use the search<p>See also: our blog<p>Open: daily"
    assert suggested(page).doubts == ["weak_list"]


def test_many_boxes_that_are_called_cards_and_are_left_out_are_a_doubt(suggested):
    others = "".join(f"<div class=card><u>Coming in week {n}</u></div>" for n in range(5))
    found = suggested(cards() + others)
    assert (found.record_set["each"].startswith(".card:has("), found.doubts) == (True, ["left_out"])


def test_a_whole_item_that_ends_in_an_amount_and_a_currency_is_no_price(suggested):
    row = "<rate><of>{0}</of><value>1{1}.25</value><code>AUD</code></rate>"
    feed = f'<?xml version="1.0"?><rates>{"".join(map(row.format, NAMES, range(6)))}</rates>'
    assert suggested(feed).records(feed)[1] == {"title": "Garden house", "value": Decimal("11.25")}


def test_digits_in_a_menus_url_do_not_stand_in_for_a_value_on_the_items_own_page():
    listing = '<p class=shelves><a href="/science_22/">Science</a></p>' + cards()
    own = [f"<h1>{NAMES[n]}</h1><p class=stock>In stock ({22 + n} available)</p>" for n in range(2)]
    (found,) = suggest([listing, *own], {"title": "Sunny loft", "stock": 22}).recipe.records
    assert ([one.name for one in found.fields], found.detail.fields[0].css) == (["title"], ".stock")


def test_a_record_keeps_its_labelled_prices_and_its_declared_picture(suggested):
    page = """<meta property=og:image content="https://shop.test/k.jpg"><h1>Kettle</h1><p class=price>£12</p>
    <table><tr><th>Price (excl. tax)<td>£10</table>"""
    assert list(suggested(page).fields) == ["title", "price", "price_excl_tax", "image"]
