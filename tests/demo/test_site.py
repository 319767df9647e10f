import re
import socket
import tomllib
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest

import siftwell
from siftwell.demo.pages import DEAD_LINK
from siftwell.demo.site import recipe_text, serve
from siftwell.demo.stock import COUNT, DEFECTS, bicycle


@pytest.fixture(scope="module")
def base():
    with serve() as url:
        yield url


def get(base, path):
    connection = HTTPConnection(urlsplit(base).netloc, timeout=10)
    try:
        connection.request("GET", path)
        reply = connection.getresponse()
        return reply.status, reply.read().decode()
    finally:
        connection.close()


def test_links_reach_every_bicycle_and_one_dead_end(base):
    statuses, waiting = {}, ["/"]
    while waiting:
        if (path := waiting.pop()) not in statuses:
            statuses[path], html = get(base, path)
            waiting += re.findall(r'href="([^"]+)"', html)
    assert [path for path, status in statuses.items() if status != 200] == [DEAD_LINK]
    assert {bicycle(number).path for number in range(1, COUNT + 1)} <= set(statuses)
    assert "Disallow: /basket" in get(base, "/robots.txt")[1]


def test_the_recipe_reads_what_is_true_of_each_sound_page(base):
    recipe = siftwell.Recipe.from_dict(tomllib.loads(recipe_text(base)))
    assert recipe.crawl.start == (base,)
    reasons = {}
    for bike in map(bicycle, range(1, COUNT + 1)):
        records, rejected = siftwell.extract(recipe, get(base, bike.path)[1])
        if bike.number in DEFECTS:
            reasons[bike.number] = rejected[0].reason if rejected else records[0]["stock_number"]
            continue
        assert records == [
            {
                "name": bike.name,
                "stock_number": bike.stock_number,
                "price": bike.price,
                "price_currency": "GBP",
                "weight_kg": bike.weight,
                "gears": bike.gears,
                "condition": {"Like new": "A", "Good": "B", "Worn": "C"}[bike.condition],
                "listed": bike.listed,
                "category": bike.category,
            }
        ], rejected
    twin = bicycle(40).stock_number
    assert reasons == {8: "invalid", 19: "missing_element", 27: "out_of_range", 41: twin, 53: "empty"}


def test_the_edits_that_the_recipe_suggests_work(base):
    written = recipe_text(base)
    addition = re.search(r"Try this: add  (.+?)  to", written)[1]
    written = written.replace('type = "money"', f'type = "money", {addition}').replace("# extras", "extras")
    [record], _ = siftwell.extract(
        siftwell.Recipe.from_dict(tomllib.loads(written)), get(base, bicycle(8).path)[1]
    )
    assert (record["price"], record["extras"]) == (None, list(bicycle(8).extras))


def test_a_port_in_use_is_a_clear_error(base):
    with (
        pytest.raises(siftwell.SiftwellError, match="cannot serve the practice site"),
        serve(urlsplit(base).port),
    ):
        pass


def test_leaving_the_block_frees_the_port():
    with serve() as url:
        assert get(url, "/")[0] == 200
    with socket.create_server(("127.0.0.1", urlsplit(url).port)) as again:
        assert again.getsockname()[1] == urlsplit(url).port
