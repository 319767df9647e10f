import re
import warnings

import pytest
from loopback import Site
from review.shop import DETAILED, Shop, recipe

import siftwell


def test_an_alarm_repeats_through_other_edits_until_the_recipe_is_mended(shop, state):
    shop.run(state)
    shop.replace('"next"', '"onward"')
    assert not shop.run(state).ok
    assert not shop.run(state, recipe(fields={"link": {"css": "a", "type": "url"}})).ok
    wrong = shop.run(state, recipe(crawl={"follow": ["a.category", "a.forward"]}))
    assert '"a.forward" matches on no page' in wrong.problems[0]
    assert wrong.account.drifted_from == 1
    mended = shop.run(state, recipe(crawl={"follow": ["a.onward", "a.category"]}))
    assert (mended.problems, mended.account.drifted_from) == ([], None)


def test_an_accepted_run_is_the_new_normal(shop, state):
    shop.run(state)
    shop.replace('"next"', '"onward"')
    accepted = shop.run(state, accept=True)
    assert accepted.ok
    assert accepted.account.notes[-1].startswith("Accepted: ")
    assert shop.run(state).problems == []


def test_accept_does_not_silence_the_other_checks(shop, state):
    shop.run(state)
    shop.replace('"price"', '"cost"')
    result = shop.run(state, accept=True)
    assert ["max_rejected" in problem for problem in result.problems] == [True]
    assert result.account.drifted_from == 1


def test_a_first_run_names_a_follow_entry_that_never_matched(shop, state):
    result = shop.run(state, recipe(crawl={"follow": ["a.category", "a.nxt"]}))
    assert result.ok
    assert result.account.notes == ['The follow entry "a.nxt" matched on no page.']


@pytest.mark.parametrize(
    "edited",
    [
        recipe(fields={"badge": {"css": ".badge", "required": False}}),
        recipe(fields={"origin": None}),
        recipe(fields={"origin": None, "country": {"css": ".origin", "required": False}}),
        recipe(fields={"price": {"css": ".monthly", "type": "money"}}),
        recipe(fields={"digit": {"attr": "data-sku", "regex": "[1-9]$"}}),
        recipe(each="article", crawl={"follow": ["a[class=next]", ".category"]}),
        recipe(crawl={"follow": ["a.category"]}),
        recipe(crawl={"deny": ["/(tea|nuts|honey)/"]}),
        recipe(crawl={"max_pages": 8}),
        recipe(crawl={"max_depth": 1}),
        recipe(pages="/tea/"),
    ],
)
def test_a_deliberate_edit_is_no_drift(shop, state, edited):
    shop.run(state)
    assert shop.run(state, edited).problems == []


def test_a_renamed_record_set_and_field_are_still_watched(shop, state):
    shop.run(state)
    renamed = recipe(fields={"origin": None, "country": {"css": ".origin", "required": False}})
    renamed["records"] = {"wares": renamed["records"]["goods"]}
    shop.replace('"origin"', '"from"')
    (alarm,) = shop.run(state, renamed).problems
    assert alarm.startswith('wares: country (".origin") is filled in 0% of the records')


@pytest.mark.parametrize("trial", ["start", "limit", "pause"])
def test_a_trial_raises_nothing_and_does_not_lower_the_bar(shop, state, trial):
    shop.run(state)
    options = {
        "start": {"start": shop.site.url + "/tea/1"},
        "limit": {"plan": recipe(crawl={"max_pages": 3})},
        "pause": {"max_pages": 1},
    }
    assert shop.run(state, **options[trial]).problems == []
    shop.replace('"origin"', '"from"')
    assert "down from 76% in run 1" in shop.run(state).problems[0]


def test_a_site_on_another_port_is_compared_by_path(shop, state, diff):
    plan = recipe(fields={"link": {"css": "a", "type": "url"}}, key="link")
    shop.run(state, plan)
    with Site() as elsewhere:
        moved = Shop(elsewhere)
        assert moved.run(state, plan).problems == []
        assert diff() == []
    shop.replace('"next"', '"onward"', on="/nuts")
    assert f"still links to {shop.site.url}/nuts/2" in shop.run(state, plan).problems[0]


def test_a_listing_may_shrink_to_one_page(site, state):
    shop = Shop(site, 9)
    shop.run(state)
    for sku in list(shop.goods)[:6]:
        del shop.goods[sku]
    result = shop.run(state)
    assert (result.problems, result.account.follow["a.next"].pages) == ([], 0)


def test_a_renamed_next_is_caught_even_where_it_hides_one_item(site, state):
    shop = Shop(site, 9, ("tea",))
    shop.run(state)
    shop.replace('"next"', '"onward"')
    assert f"{site.url}/tea/1 still links to {site.url}/tea/2" in shop.run(state).problems[0]


def test_small_counts_prove_nothing(site, state):
    shop = Shop(site, 7, ("tea",))
    shop.run(state, lenient := recipe(checks={"max_rejected": 0.5}))
    shop.sell(3)
    next(iter(shop.goods.values())).price = "Ask us"
    shop.replace('"origin"', '"from"')
    assert shop.run(state, lenient).problems == []


def test_a_small_category_may_sell_out(shop, state):
    tea = [sku for sku, good in shop.goods.items() if good.category == "tea"]
    for batch in (tea[5:], tea[:5]):
        for sku in batch:
            del shop.goods[sku]
        assert shop.run(state).problems == []


@pytest.mark.parametrize("percent", [51, 120])
def test_repricing_everything_is_no_drift(shop, state, percent):
    shop.run(state)
    for good in shop.goods.values():
        good.price = round(good.price * percent / 100, 2)
    assert shop.run(state).problems == []


@pytest.mark.parametrize(
    ("later", "is_drift"), [("<section><h1>{name}</h1> £{price}</section>", True), ("{name} is sold", False)]
)
def test_a_few_product_pages_with_a_new_template_are_told_from_sold_ones(site, state, later, is_drift):
    def publish(changed):
        for number in range(40):
            template = later if number < changed else "<main><h1>{name}</h1><b>£{price}</b></main>"
            site.pages[f"/{number}"] = template.format(name=f"Tea {number}", price=f"1,{number + 200}.50")
        return Shop(site).run(state, plan)

    site.pages["/"] = "".join(f"<a href={number}>more</a>" for number in range(40))
    fields = {"name": "h1", "price": {"css": "b", "type": "money"}}
    plan = {"crawl": {"delay": 0}, "records": {"teas": {"each": "main", "fields": fields}}}
    assert publish(0).ok
    result = publish(4)
    assert (result.ok, len(result.account.alarms)) == (not is_drift, is_drift)


def test_the_example_of_a_jump_in_rejections_is_of_the_new_kind(shop, state):
    shop.goods["G0003"].name = ""
    shop.run(state)
    shop.replace('"price">£', '"price">£5 or £', on="/tea")
    assert f"as on {shop.site.url}/tea/1" in shop.run(state).problems[0]


def test_a_shorter_list_of_start_urls_is_no_drift_even_once_the_old_list_is_deleted(shop, state, tmp_path):
    for name, categories in (("all.txt", shop.categories), ("some.txt", shop.categories[:2])):
        (tmp_path / name).write_text("".join(f"{shop.site.url}/{each}/1\n" for each in categories))
        plan = recipe(crawl={"start_file": str(tmp_path / name), "follow": ["a.next"]})
        assert shop.run(state, plan, start=None).problems == []
        (tmp_path / name).unlink()


def test_an_id_that_changes_in_every_run_is_accepted_once(shop, state):
    for day, accept, is_ok in [(1, False, True), (2, False, False), (3, True, True), (4, False, True)]:
        shop.replace('data-sku="', f'data-sku="{day}')
        assert shop.run(state, accept=accept).ok == is_ok


def test_a_plain_change_is_only_noted(shop, state):
    shop.run(state)
    assert shop.run(state).account.notes == []
    shop.sell(60)
    for good in shop.goods.values():
        good.price, good.origin = good.price * 3, None
    result = shop.run(state)
    assert result.problems == []
    assert result.account.notes[-3:] == [
        "goods: 60 items, down from 120 in run 2.",
        'goods: price (".price") has a median of 163.44, against 55.64 in run 2.',
        'goods: origin (".origin") is filled in 0% of the records, down from 76% in run 2.',
    ]


def test_links_left_to_a_script_are_an_alarm_though_the_items_are_all_there(site, state):
    shop = Shop(site, 12, ("tea",))
    shop.run(state, plan := recipe(crawl={"follow": ["a"]}))
    shop.replace('<a class="more"', "<span")
    (alarm,) = shop.run(state, plan).problems
    assert f"still links to {site.url}/item/" in alarm


def test_drift_on_detail_pages_is_seen(site, state):
    shop = Shop(site, 40, ("tea",))
    shop.run(state, DETAILED)
    shop.replace('"grams"', '"weight"', on="/item/G000")
    assert any('grams (".grams")' in alarm for alarm in shop.run(state, DETAILED).account.alarms)


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ('"origin"', '"from"', "origin (extract_data) is filled in 0%"),
        ('"card"', '"tile"', "extract_data finds nothing on 18 pages"),
        ('"next" href', '"next" data-to', 'has "a.next", unlike a last page'),
    ],
)
def test_a_web_scraper_is_watched_too(shop, state, old, new, said):
    class Goods(siftwell.WebScraper):
        def extract_data(self, page):
            for card in page.select(".card"):
                origin = card.select_one(".origin")
                yield {"sku": card["data-sku"]} | ({"origin": origin.text} if origin else {})

    scraper = Goods(shop.site.url, state=state, delay=0, deny=["/item/"])
    with warnings.catch_warnings(action="ignore"):
        assert scraper.crawl().ok
        assert scraper.crawl().ok
        shop.replace(old, new)
        assert said in " ".join(scraper.crawl().account.alarms)


def test_a_new_template_in_the_sites_frame_is_caught_though_it_drops_a_field(shop, state):
    frame = "".join(f'<a href="/about/{each}">{each}</a>' for each in "abcdefg")
    shop.design = lambda path, html: frame + html
    shop.run(state)
    card, tile = r'(?s)<article.*?"name">(.*?)<.*?"price">£(.*?)<.*?</article>', r"<li><h4>\1</h4>\2 GBP</li>"
    shop.design = lambda path, html: frame + (re.sub(card, tile, html) if "/nuts" in path else html)
    (alarm,) = shop.run(state).account.alarms
    assert "finds nothing on 3 pages that gave 20 items" in alarm


def test_a_field_that_only_serves_another_is_watched(shop, state):
    origin = {"css": ".origin", "required": False, "output": False}
    plan = recipe(fields={"origin": origin, "label": {"value": "From {origin}", "required": False}})
    shop.run(state, plan)
    shop.replace('"origin"', '"from"')
    (alarm,) = shop.run(state, plan).problems
    assert alarm.startswith('goods: origin (".origin") is filled in 0%')


@pytest.mark.filterwarnings("ignore:siftwell")
@pytest.mark.parametrize(
    ("row", "said"),
    [
        ("<td>Town {n}<td>Title {n}<td>{n}.50", "were another field's"),
        ("<td>Title {n}<td>Town {n}<td>{n}50", "are on another scale"),
        ("<td>Another title{dashes}<td>Town {n}<td>{n}.50", None),
    ],
)
def test_values_of_a_new_kind_are_told_from_new_values(site, state, row, said):
    fields = {
        "title": "td:first-child",
        "town": "td:nth-child(2)",
        "pay": {"css": "td:last-child", "type": "number"},
    }
    jobs = {"each": "tr", "key": "title", "fields": fields}

    def run(row):
        rows = (row.format(n=n, dashes="-a" * n) for n in range(10, 40))
        site.pages["/"] = f"<table><tr>{'<tr>'.join(rows)}</table>"
        return siftwell.run({"crawl": {"start": site.url, "delay": 0}, "records": {"jobs": jobs}}, state)

    run("<td>Title {n}<td>Town {n}<td>{n}.50" if said else "<td>Title {n}{dashes}!<td>Town {n}<td>{n}.50")
    problems = run(row).problems
    assert said in problems[0] if said else problems == []


def test_the_ends_of_a_range_are_watched(site, state):
    pay = {"css": "i", "type": "money", "range": True, "per": True}
    plan = {
        "locale": "en-GB",
        "crawl": {"start": site.url, "delay": 0},
        "records": {"jobs": {"each": "li", "key": "id", "fields": {"id": "b", "pay": pay}}},
    }

    def run(factor):
        site.pages = {
            "/": "".join(f"<li><b>j{n}</b><i>£{n} - £{n * factor} per hour</i>" for n in range(10, 50))
        }
        return siftwell.run(plan, state)

    assert run(2).ok
    with pytest.warns(RuntimeWarning, match="pay_max .* may now read something else"):
        run(200)


@pytest.mark.parametrize(
    ("later", "alarm"),
    [
        (lambda pay, views, bonus: (views, pay, bonus), "another field's"),
        (lambda pay, views, bonus: (bonus, views, pay), "far below"),
        (lambda pay, views, bonus: (pay * 100, views, bonus), "another scale"),
        (lambda pay, views, bonus: (pay * 11 // 10, views * 9 + 1, bonus), None),
    ],
    ids=["two fields", "a field and an unread column", "a new unit", "growth"],
)
def test_whole_numbers_that_change_places_or_units_are_drift(site, state, later, alarm):
    fields = {
        name: {"css": f"td:nth-child({n})", "type": "integer"} for n, name in ((1, "pay"), (2, "views"))
    }
    plan = {"crawl": {"start": site.url, "delay": 0}, "records": {"jobs": {"each": "tr", "fields": fields}}}

    def run(change):
        rows = (change(30_000 + 250 * n, 29_001 + 313 * n, 2_000 + 50 * n) for n in range(30))
        site.pages = {"/": "<table>" + "".join("<tr><td>{}<td>{}<td>{}".format(*row) for row in rows)}
        with warnings.catch_warnings(action="ignore"):
            return siftwell.run(siftwell.Recipe.from_dict(plan), state).problems

    assert run(lambda *row: row) == []
    problems = run(later)
    assert alarm in problems[0] if alarm else problems == []
