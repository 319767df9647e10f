"""What it costs to prove a session, and that no lapse passes. benchmarks/sessions.py runs every case."""

import random
from itertools import product

import pytest
from club import ENDS, LOGIN, MARK, MARKS, STRANGERS, Club
from loopback import redirect

import siftwell

KINDS = list(product(MARKS, STRANGERS))


@pytest.mark.parametrize(("mark", "strangers"), KINDS)
def test_a_healthy_listing_takes_two_more_requests_and_a_lapse_is_mended(site, mark, strangers):
    draw = random.Random(mark + strangers)
    end, size = draw.choice(ENDS), draw.choice([6, 6, "item pages"])
    club = Club(mark, strangers, end, size).serve(site)
    result = club.run()
    assert result.ok
    assert club.is_right(result)
    assert club.extra <= 2 or not club.is_within_two
    club = Club(mark, strangers, end, size, lasts=draw.choice([2, 4, 5])).serve(site)
    result = club.run()
    assert result.ok
    assert club.is_right(result)


def test_a_long_listing_is_checked_once_until_a_lapse_is_seen(site, tmp_path, monkeypatch):
    monkeypatch.setattr("siftwell.crawl.session.proofs.MOST_UNPROVEN", 3)
    asked = []
    for lasts in (None, 5, None, None):
        club = Club(strangers="same", lasts=lasts).serve(site)
        assert club.is_right(club.run(state=tmp_path / "s"))
        asked.append(site.paths.count("/home") - club.sign_ins)
    assert (asked[0], asked[2], asked[3]) == (2, 4, 2)


@pytest.mark.parametrize("strangers", ["all prices", "redirect"])
def test_a_late_lapse_does_not_void_the_pages_before_it(site, strangers):
    club = Club(strangers=strangers, size=40, lasts=37).serve(site)
    assert club.is_right(club.run())
    assert sum(site.paths.count(f"/list?page={n}") == 1 for n in range(1, 38)) > 20


@pytest.mark.parametrize("lasts", [None, 3])
@pytest.mark.parametrize(
    "noise", [lambda _, tick: tick, lambda n, tick: (n % 4 == 0) * (tick // 4 % 2)], ids=["counter", "advert"]
)
def test_values_that_change_by_themselves_prove_nothing(site, noise, lasts):
    club = Club("reply", size=6, lasts=lasts, noise=noise, price_type="text").serve(site)
    assert club.is_right(club.run())
    assert lasts or club.extra <= 2


def test_a_wall_for_visitors_with_no_cookie_proves_nothing(site):
    club = Club("once", lasts=3).serve(site)
    site.fallback = lambda hit: (
        club.answer(hit) if hit.headers.get("Cookie") or hit.path == "/login" else redirect("/consent")
    )
    assert club.is_right(club.run())


@pytest.mark.parametrize("lasts", [None, 3])
def test_a_sign_out_link_that_strangers_lack_proves_the_session(site, lasts):
    club = Club("reply", "few prices", lasts=lasts).serve(site)
    listing = club.listing
    club.listing = lambda page, is_member: (
        listing(page, is_member) + '<a href="/bye">Sign out</a>' * is_member
    )
    assert club.is_right(club.run())
    assert lasts or club.extra <= 2


def test_a_login_page_that_knows_members_proves_the_session(site):
    club = Club("reply", "same").serve(site)
    site.pages["/login"] = lambda hit: MARK if hit.headers.get("Cookie") else club.answer(hit)
    assert club.is_right(club.run())
    assert club.extra == 2


@pytest.mark.parametrize(
    ("stopped_in", "lasts"), [("_prove_all", None), ("_prove_all", 2), ("_finds_lapse", 2)]
)
def test_a_stopped_run_keeps_its_unproven_pages_only_if_their_session_lives(
    site, tmp_path, monkeypatch, stopped_in, lasts
):
    club = Club("landing", "few prices", size=6, lasts=lasts).serve(site)

    async def stop(proofs, *_):
        proofs._journal.commit()
        raise siftwell.SiftwellError("stopped")

    with monkeypatch.context() as patch:
        patch.setattr(f"siftwell.crawl.session.proofs.Proofs.{stopped_in}", stop)
        with pytest.raises(siftwell.SiftwellError, match="stopped"):
            club.run(state=tmp_path / "s")
    site.hits.clear()
    assert club.is_right(club.run(state=tmp_path / "s"))
    assert ("/list?page=6" in site.paths) is (lasts is not None)


def test_a_site_crawler_is_checked_as_it_goes(site, monkeypatch):
    monkeypatch.setattr("siftwell.crawl.session.proofs.MOST_UNPROVEN", 3)
    Club().serve(site)
    list(siftwell.SiteCrawler(f"{site.url}/list?page=1", follow=["a.next"], login=LOGIN, delay=0))
    assert site.paths[3:9] == [*(f"/list?page={n}" for n in (1, 2, 3, 4)), "/home", "/home"]
