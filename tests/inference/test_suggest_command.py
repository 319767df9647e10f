import json

import pytest


def listing(number, last=3):
    items = "".join(
        f'<div class="book"><h2><a href="/b/{n}">Žodynas {n}</a></h2><p class="price">£{n}.50</p></div>'
        for n in range(number * 4, number * 4 + 4)
    )
    onward = f'<a class="next" href="/?page={number + 1}">Next</a>' * (number < last)
    return f'<html lang="en"><meta charset="utf-8">{items}{onward}'


def test_a_recipe_from_a_url_crawls_the_whole_listing_as_it_is(cli, site, tmp_path):
    site.pages.update({"/": listing(1), "/?page=2": listing(2), "/?page=3": listing(3)})
    suggested = cli("suggest", site.url + "/")
    assert (suggested.returncode, site.paths) == (0, ["/"])
    assert "Žodynas 4" in suggested.stderr
    assert "4 selected = 4 accepted" in suggested.stderr
    (tmp_path / "books.toml").write_text(suggested.stdout, encoding="utf-8")
    ran = cli("run", "books.toml", "--delay", "0")
    assert [json.loads(line)["price"] for line in ran.stdout.splitlines()] == [n + 0.5 for n in range(4, 16)]


def test_a_missing_example_is_named_and_the_rest_is_printed(cli):
    done = cli("suggest", "-", "--example", "title=Zodinas 4", "--example", "price=4.5", input=listing(1))
    assert done.returncode == 0
    assert 'price = { css = ".price", type = "money" }' in done.stdout
    assert 'title="Zodinas 4"' in done.stderr
    assert 'the nearest text is "Žodynas 4"' in done.stderr


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["plain.html"], 1, "found no items"),
        (["plain.html", "--example", "title"], 2, "NAME=VALUE"),
        (["plain.html", "--each", "p["], 2, "--each"),
        (["plain.html", "--each", ".card"], 1, "matches nothing"),
        (["plain.html", "--url", "shop.test"], 2, "whole http"),
        (["plain.html", "gone.html"], 2, "gone.html"),
    ],
)
def test_a_failure_prints_no_recipe_and_says_why(cli, tmp_path, arguments, status, message):
    (tmp_path / "plain.html").write_text("<p>Hello there</p>")
    done = cli("suggest", *arguments)
    assert (done.returncode, done.stdout) == (status, "")
    assert message in done.stderr
