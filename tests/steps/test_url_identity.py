from urllib.parse import quote

import pytest
from loopback import redirect

import siftwell
from siftwell.recipe.recipe import Recipe
from siftwell.steps.links import LinkResolver
from siftwell.steps.scope import Scope

SITE = "https://shop.test"


def scope_of(start=SITE + "/", **crawl):
    recipe = Recipe.for_code({"crawl": {"start": [start], **crawl}}, has_records=False)
    return Scope(recipe.crawl, [SITE])


@pytest.mark.parametrize(
    ("href", "rendered", "plain"),
    [
        ("#/jugs/2", "/app/#/jugs/2", "/app/"),
        ("#!jugs", "/app/#!jugs", "/app/"),
        ("#/jugs#reviews", "/app/#/jugs", "/app/"),
        ("?a=1&utm_id=2#/jugs?utm_id=3&page=2", "/app/?a=1#/jugs?page=2", "/app/?a=1"),
        ("#reviews", "/app/", "/app/"),
        ("#reviews#/jugs", "/app/", "/app/"),
        ("#!", "/app/", "/app/"),
        ("#/", "/app/", "/app/"),
        ("help", "/app/help", "/app/help"),
        ("../help", "/help", "/help"),
    ],
)
def test_a_route_names_a_page_only_in_a_browser(href, rendered, plain):
    base = SITE + "/app/#/mugs/blue/1"
    assert LinkResolver(scope_of(browser=True)).resolve(base, [href]) == [SITE + rendered]
    assert LinkResolver(scope_of()).resolve(SITE + "/app/", [href]) == [SITE + plain]


def test_a_bare_route_stays_where_the_crawl_starts_from_it():
    assert scope_of(SITE + "/#/", browser=True).normalise(SITE + "/#/jugs", "#/") == SITE + "/#/"


SESSION = "9F3A77C01B2D44E8A5C6"


@pytest.mark.parametrize(
    ("href", "expected"),
    [
        ("/caf%c3%a9?q=%c3%A9%2f", "/caf%C3%A9?q=%C3%A9%2F"),
        ("/café", "/caf%C3%A9"),
        ("/%7ejo/%41%2d%5F1", "/~jo/A-_1"),
        ("/a%2fb%3F%25%40%5b%60%7b", "/a%2Fb%3F%25%40%5B%60%7B"),
        ("/100%%34%31", "/100%%341"),
        ("/a%c3%a9?Expires=1&Signature=x%2b", "/a%c3%a9?Expires=1&Signature=x%2b"),
        ("/item;jsessionid=A1F3", "/item"),
        ("/item;JSESSIONID=A1F3.node1;colour=red?id=2", "/item;colour=red?id=2"),
        (f"/shop;sid={SESSION}/item;session_id={SESSION}", "/shop/item"),
        ("/item;sid=12", "/item;sid=12"),
        (f"/item?PHPSESSID={SESSION}&id=2&osCsid=1&CFID=3&CFTOKEN=4", "/item?id=2"),
        (f"/talk?session_id={SESSION}&sid=7", f"/talk?session_id={SESSION}&sid=7"),
        ("/go?to=/item;jsessionid=A1F3", "/go?to=/item;jsessionid=A1F3"),
    ],
)
def test_a_page_has_one_spelling(href, expected):
    scope = scope_of()
    assert scope.normalise(SITE, href) == scope.normalise(SITE, expected) == SITE + expected


def test_ignore_params_drops_from_the_path_too_and_can_keep_a_parameter():
    scope = scope_of(ignore_params=["view", "!jsessionid", "!sid", "!utm_term"])
    kept = f"/a;jsessionid=1;sid={SESSION}?utm_term=x"
    assert scope.normalise(SITE, kept.replace("?", ";view=2?") + "&utm_id=1&view=2") == SITE + kept


@pytest.mark.parametrize(
    "crawl",
    [
        {"login": {"url": "/in", "fields": {"user": "jo"}, "success": ".in"}},
        {"follow": [{"form": "#search"}]},
    ],
)
def test_a_session_id_stays_where_the_crawl_depends_on_its_session(crawl):
    link = "/a;jsessionid=1?PHPSESSID=2"
    assert scope_of(**crawl).normalise(SITE, link) == SITE + link


@pytest.mark.parametrize(
    ("encoding", "word", "sent"),
    [
        ("windows-1251", "дом", "%E4%EE%EC"),
        ("windows-1251", "д家", "%E4%26%2323478%3B"),
        ("windows-874", "หมวด", "%CB%C1%C7%B4"),
        ("Shift_JIS", "髙", "%EE%E0"),
        ("EUC-KR", "똠", "%8Cc"),
        ("UTF-16LE", "é", "%C3%A9"),
    ],
)
def test_a_query_is_written_in_the_encoding_of_its_page(encoding, word, sent):
    url = scope_of().normalise(SITE, f"/{word}?q={word}#{word}", encoding)
    assert url == f"{SITE}/{quote(word)}?q={sent}"


def test_a_site_that_insists_on_its_own_spelling_is_read(site):
    def answer(hit):
        if hit.path == "/":
            return '<a href="/caf%c3%a9">1</a><a href="/caf%C3%A9">2</a><a href="/jug;jsessionid=1">3</a>'
        if hit.path in ("/caf%c3%a9", "/jug;jsessionid=2"):
            return f"<h1>{hit.path[1:4]}</h1>"
        return {"/caf%C3%A9": redirect("/caf%c3%a9", 301), "/jug": redirect("/jug;jsessionid=2")}.get(
            hit.path
        )

    site.fallback = answer
    records = {"r": {"each": "h1", "fields": {"name": {}}}}
    result = siftwell.run({"crawl": {"start": site.url, "delay": 0}, "records": records}, None)
    assert [row["name"] for row in result.records()] == ["caf", "jug"]


@pytest.mark.parametrize(
    ("pattern", "path", "matches"),
    [
        ("/caf%c3%a9/", "/caf%C3%A9/", True),
        (r"/\%7ejo", "/~jo", True),
        ("/%7Ejo", "/%7ejo", True),
        ("(?<=%7e)jo", "/%7Ejo", True),
        ("/[%abc]+$", "/A", False),
        ("/caf%c3%a9/", "/CAF%C3%A9/", False),
    ],
)
def test_a_pattern_matches_an_escape_in_any_spelling(pattern, path, matches):
    assert scope_of(allow=[pattern]).admits(SITE + path) is matches
    assert scope_of(deny=[pattern]).admits(SITE + path) is not matches
