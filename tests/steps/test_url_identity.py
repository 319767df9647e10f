import pytest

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
