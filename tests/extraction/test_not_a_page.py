from pathlib import Path

import pytest

import siftwell
from siftwell.errors import UsageError

CARDS = {"records": {"cards": {"each": ".card", "fields": {"title": "h2"}}}}
PAGE = {"records": {"page": {"fields": {"title": {"css": "h1", "required": False}}}}}


@pytest.mark.parametrize("recipe", [CARDS, PAGE])
@pytest.mark.parametrize(
    ("given", "mend"),
    [
        ("https://shop.test/list?page=2", "makes no request"),
        (b"http://shop.test/\n", "makes no request"),
        ("www.shop.test", "makes no request"),
        ("saved pages/Page 1.HTML", "read_bytes"),
        ("C:\\pages\\one", "read_bytes"),
        ("../pages/one", "read_bytes"),
        ("saved", "read_bytes"),
        (Path("saved"), "read_bytes"),
    ],
)
def test_a_url_or_path_is_refused(recipe, given, mend, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("saved").write_text("<p>")
    with pytest.raises(UsageError, match=mend):
        siftwell.extract(recipe, given)


@pytest.mark.parametrize("page", ["", b"", " \n", "No results", "<p>see index.html", "[]", "a\x00b"])
def test_a_page_with_no_items_gives_two_empty_lists(page):
    assert siftwell.extract(CARDS, page) == ([], [])


def test_a_regex_may_read_a_url():
    recipe = {"records": {"ids": {"regex": r"id=(\d+)", "fields": {"id": {"group": 1}}}}}
    assert siftwell.extract(recipe, "https://shop.test/?id=7") == ([{"id": "7"}], [])
