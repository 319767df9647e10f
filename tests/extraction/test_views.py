import pytest

import siftwell
from siftwell.document.rendered import MARK, join_views

CARDS = {"each": "ul > li", "fields": {"name": "b"}}


def page(*bodies):
    return join_views([f"{MARK}<html><head></head><body>{body}</body></html>" for body in bodies])


def cards(names, card="<li><b>{}</b></li>"):
    return f"<ul>{''.join(map(card.format, names))}</ul>"


def extract(html, record_set):
    return siftwell.extract(siftwell.Recipe.from_dict({"records": {"items": record_set}}), html)


@pytest.mark.parametrize(
    ("views", "names"),
    [
        ("AB CD E", "ABCDE"),
        ("PAB PCD PE", "PABCDE"),  # pinned on top
        ("ABP CDP EP", "ABPCDE"),  # and below
        ("PABC PBCD PEF", "PABCDEF"),  # a window that slides
        ("AB ABCD", "ABCD"),  # it only grew
        ("ABC CDE", "ABCCDE"),  # equal items may follow each other
        ("ABB BBC", "ABBBBC"),
        ("ABC DAE", "ABCDAE"),
        ("A B A", "ABA"),
        ("AB CD ", "ABCD"),  # one step past the end
    ],
)
def test_each_item_is_a_row_once(views, names):
    records, rejections = extract(page(*map(cards, views.split(" "))), CARDS)
    assert "".join(each["name"] for each in records) == names
    assert rejections == []


def test_a_link_shows_that_an_item_has_come_again():
    views = (cards(names, '<li><a href="/{0}"><b>{0}</b></a></li>') for names in ("ABC", "CDE"))
    assert [each["name"] for each in extract(page(*views), CARDS)[0]] == list("ABCDE")


def test_a_field_of_the_page_is_that_of_the_items_own_view():
    html = page("<h1>Monday</h1>" + cards("12"), "<h1>Tuesday</h1>" + cards("x4"))
    fields = {"day": {"css": "h1", "scope": "page"}, "size": {"css": "b", "type": "integer"}}
    records, rejections = extract(html, {"each": "li", "fields": fields})
    assert [(each["day"], each["size"]) for each in records] == [
        ("Monday", 1),
        ("Monday", 2),
        ("Tuesday", 4),
    ]
    assert [(each.item, each.raw) for each in rejections] == [(3, "x")]


def test_what_lies_around_the_list_is_one_record():
    html = page(*(f"<h1>Jug</h1>{cards(names)}" for names in ("AB", "CD")))
    assert [each["name"] for each in extract(html, {"fields": {"name": "h1"}})[0]] == ["Jug"]


def test_each_view_of_a_table_has_its_own_header():
    table = "<table><tbody><tr><th>{}</th><th>{}</th></tr><tr><td>{}</td><td>{}</td></tr></tbody></table>"
    html = page(table.format("Name", "Size", "A", 1), table.format("Size", "Name", 2, "B"))
    records, rejections = extract(html, {"table": True, "fields": {"name": {"column": "Name"}}})
    assert [each["name"] for each in records] == ["A", "B"] and not rejections


def test_the_rates_of_every_view_are_reported(read):
    html = page(cards(["€500 per month", "€600 per month"]), cards(["€120 per week", "€130 per week"]))
    got = read(html, {"rent": {"css": "b", "type": "money"}}, each="li")
    assert got.result.rates == [("rent", "month"), ("rent", "week")]
