import pytest

from siftwell.fetch.browser.assets import lifetime
from siftwell.fetch.browser.views import Effect, Views


def page(names, below="", item="<li>{}</li>"):
    return f"<html><body><ul>{''.join(map(item.format, names))}</ul>{below}</body></html>"


@pytest.mark.parametrize(
    ("before", "after", "effect"),
    [
        (page("AB"), page("AB"), Effect.NONE),
        (page("AB"), page("AB", item='<li class="seen">{}</li>'), Effect.NONE),
        (page("AB"), page("ABC"), Effect.GROWTH),
        (page("AB", "<p>2 of 3</p><button>More</button>"), page("ABC", "<p>3 of 3</p>"), Effect.GROWTH),
        (page("ABCDE", "<b>More</b>"), page("ABCDEF", "<b>The end</b>"), Effect.GROWTH),
        (page("AB"), page("CD"), Effect.SWAP),
        (page("A"), page("BCDEFGH"), Effect.SWAP),
        (page("ABC"), page("BCDE"), Effect.SWAP),
        (page("AB"), page(""), Effect.SWAP),
        (page(["no. 1", "no. 2"]), page(["no. 3", "no. 4"]), Effect.SWAP),
        (page("A", "<i>x</i>"), page("B", "<i>x</i><i>y</i>"), Effect.SWAP),
        (page("AB", item='<img src="{}">'), page("CD", item='<img src="{}">'), Effect.SWAP),
    ],
)
def test_what_a_click_did(before, after, effect):
    assert Views(before, before).compare(after).effect is effect


def test_a_notice_is_not_taken_for_the_next_view():
    views = Views("", page("ABCDE", "<p>Page 1</p>"))
    assert not views.compare(page(["Loading"], "<p>Page 2</p>")).is_sure
    assert views.compare(page("FGHIJ", "<p>Page 2</p>")).is_sure


def test_a_button_that_leads_round_or_only_counts_has_ended():
    views = Views("", page("AB", "<p>Page 1</p>"))
    views.take(page("CD", "<p>Page 2</p>"), is_new=True)
    assert views.compare(page("AB", "<p>Page 1</p>")).effect is Effect.NONE
    assert views.compare(page("CD", "<p>Page 3</p>")).effect is Effect.NONE
    assert views.compare(page("CE", "<p>Page 3</p>")).effect is Effect.SWAP


def test_a_clock_in_one_column_hides_no_change_in_another():
    row = "<tr><td>{0[0]}</td><td>{0[1]} s</td></tr>"
    views = Views(page(["19"], item=row), page(["18"], item=row))
    assert views.compare(page(["17"], item=row)).effect is Effect.NONE
    assert views.compare(page(["27"], item=row)).effect is Effect.SWAP


NOON, LATER = "Fri, 01 Jan 2027 12:00:00 GMT", "Fri, 01 Jan 2027 12:10:00 GMT"


@pytest.mark.parametrize(
    ("headers", "seconds"),
    [
        ({"cache-control": "public, max-age=60", "age": "15", "vary": "Accept-Encoding"}, 45),
        ({"date": NOON, "expires": LATER}, 600),
        ({"date": LATER, "last-modified": NOON}, 60),
        ({"date": LATER, "last-modified": NOON, "expires": "0"}, 0),
        ({"cache-control": "max-age=60", "vary": "Cookie"}, 0),
        ({"cache-control": "max-age=60, no-cache"}, 0),
        ({"etag": '"1"'}, 0),
    ],
)
def test_how_long_an_asset_is_shared(headers, seconds):
    assert lifetime(headers) == seconds
