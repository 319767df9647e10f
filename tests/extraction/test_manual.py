"""The samples in docs/formats.md, docs/tables.md and docs/json.md do what those pages say."""

import re
import tomllib
from pathlib import Path

import pytest

import siftwell

ROOT = Path(__file__).parents[2]
POSTS = """{"meta": {"site": "Blog"}, "data": {"posts": [{"id": 7, "author": {"name": "Editor"},
    "offer": {"price": 2.5}, "tags": [{"name": "tea"}], "title": {"rendered": "<b>A</b> &amp; B"}}]}}"""
NEXT = '<h1>A</h1><script id="__NEXT_DATA__">{"props": {"pageProps": {"flats": [{"id": "A-1"}]}}}</script>'
PRODUCT = """<script type="application/ld+json">{"@type": "Product", "name": "Mug", "brand": {"name": "Acme"},
    "offers": [{"price": "4", "priceCurrency": "EUR"}]}</script>"""
PRICES = (ROOT / "examples" / "apartments" / "prices.html").read_bytes()


def samples(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(encoding="utf-8"), re.S)


@pytest.mark.parametrize(
    ("page", "number", "body", "expected"),
    [
        ("tables.md", 0, PRICES, ["A-1", 50.5, 100200, "EUR", "https://x.test/planai/a-1.pdf"]),
        ("tables.md", 1, "Product;Price\nJug;4,50 €", ["Jug", 4.5, "EUR"]),
        ("tables.md", 2, '<script>addFlat("A-1", "50,5")</script>', ["A-1", 50.5]),
        ("json.md", 0, POSTS, ["7", "Editor", 2.5, ["tea"], "A & B", "Blog"]),
        ("json.md", 1, '{"html": "<div class=card><h2>A"}', ["A"]),
        ("json.md", 2, "<script>var stores = [{name: 'A', address: {city: 'B'}}]</script>", ["A", "B"]),
        ("formats.md", 0, "<li class=flat><h2>A</h2><b class=badge>Sold</b><li class=flat><h2>B", ["B"]),
        ("json.md", 3, NEXT, ["A-1", "A"]),
        ("json.md", 4, PRODUCT, ["Mug", "Acme", 4, "EUR"]),
    ],
    ids=["table", "file", "regex", "reply", "html", "variable", "skip", "script", "schema"],
)
def test_each_recipe_reads_its_page(page, number, body, expected):
    records, _ = siftwell.extract(tomllib.loads(samples(page, "toml")[number]), body, "https://x.test/")
    assert list(records[0].values()) == expected
