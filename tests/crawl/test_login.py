import time
from urllib.parse import parse_qsl

import pytest
from crawling import crawl, names, page
from loopback import Answer, Site, redirect

import siftwell
from siftwell.steps.sign_outs import is_sign_out_path

LOGIN = {"url": "/login", "fields": {"user": "ona", "password": "${PASSWORD}"}, "success": ".account"}
FORM = """<h1>Sign in</h1><form method="post" action="{action}"><input type="hidden" name="csrf" value="t0k">
<input name="user"><input type="password" name="password"></form>"""
EVERYTHING = ["home", *map(str, range(12))]


class Members:
    """A site whose sessions last for a number of pages."""

    def __init__(self, site, lasts=999, stranger=lambda: redirect("/login?next=x"), action="/session"):
        self.lasts, self.left, self.logins, self.stranger = lasts, 0, 0, stranger
        site.pages = {
            "/login": Answer(FORM.format(action=action), headers={"Set-Cookie": "pre=1"}),
            "/session": self.enter,
        }
        site.fallback = self.show

    def enter(self, hit):
        right = {"csrf": "t0k", "user": "ona", "password": "slaptažodis"}
        if dict(parse_qsl(hit.body.decode())) != right or "pre=1" not in hit.headers["Cookie"]:
            return FORM.format(action="/session")
        self.logins += 1
        self.left = self.lasts
        return redirect("/", 303, **{"Set-Cookie": f"sid={self.logins}"})

    def show(self, hit):
        if self.left <= 0 or f"sid={self.logins}" not in hit.headers.get("Cookie", ""):
            return self.stranger()
        self.left -= 1
        links = ["/login", "/logout", *(f"/doc/{n}" for n in range(12))]
        return page(hit.path[5:] or "home", *links) + '<p class="account"><a href="/bye">Sign out</a>'


@pytest.fixture(autouse=True)
def password(monkeypatch):
    monkeypatch.setenv("PASSWORD", "slaptažodis")


def test_it_signs_in_once_and_never_out(site):
    members = Members(site)
    result = crawl(site.url, login=LOGIN)
    assert (names(result), result.ok, members.logins) == (EVERYTHING, True, 1)
    assert not {"/logout", "/bye"} & set(site.paths)


@pytest.mark.parametrize(
    "stranger",
    [
        lambda: redirect("/login?next=x"),
        lambda: Answer(status=401),
        lambda: FORM.format(action="/session"),
        lambda: page("members only"),
        lambda: Answer(status=403),
        lambda: redirect("/"),
        lambda: redirect("http://127.0.0.2:9/start"),
        lambda: Answer(status=404),
    ],
    ids=["redirect", "401", "form in place", "less on the page", "403", "home", "another host", "404"],
)
@pytest.mark.parametrize("lasts", [3, 6])
def test_a_lapsed_session_is_renewed_and_the_login_page_is_never_data(site, stranger, lasts):
    members = Members(site, lasts, stranger)
    result = crawl(site.url, login=LOGIN, concurrency=3)
    assert (names(result), result.ok) == (EVERYTHING, True)
    assert members.logins > 2


def test_the_login_page_is_known_where_it_has_moved_to(site):
    members = Members(site, 3, lambda: redirect("/door?next=x"))
    site.pages |= {"/door": site.pages["/login"], "/login": redirect("/door", 301)}
    result = crawl(site.url, login=LOGIN)
    assert (names(result), result.ok) == (EVERYTHING, True)
    assert "/door?next=x" not in site.paths
    assert members.logins > 2


def test_pages_that_members_are_refused_too_cost_no_sign_in_each(site):
    members = Members(site)
    site.pages |= {f"/doc/{n}": Answer(status=403) for n in range(1, 12)}
    result = crawl(site.url, login=LOGIN, concurrency=1)
    assert (names(result), result.summary["urls"]["failed"], members.logins) == (["home", "0"], 11, 2)


@pytest.mark.parametrize("link", [">Sign out", ">Log out (ona)", ">« Logout", ' title="Log out"><img>'])
def test_a_resumed_run_still_knows_the_sign_out_link(site, tmp_path, link):
    Members(site)
    site.pages["/"] = f'<p class="account"><a href="/leave"{link}</a></p>' + page("home", "/doc/0")
    crawl(site.url, login=LOGIN, state=tmp_path / "s", run={"max_pages": 1})
    assert names(crawl(site.url, login=LOGIN, state=tmp_path / "s")) == EVERYTHING
    assert "/leave" not in site.paths


def test_a_wrong_password_stops_the_run_before_any_page(site, monkeypatch):
    Members(site)
    monkeypatch.setenv("PASSWORD", "wrong-one")
    with pytest.raises(siftwell.SiftwellError, match=r'could not sign in.*no "\.account"') as caught:
        crawl(site.url, login=LOGIN)
    assert "wrong-one" not in str(caught.value)
    assert site.paths == ["/login", "/session"]


def test_credentials_do_not_go_to_another_host(site):
    with Site(host="127.0.0.2") as other:
        Members(site, action=f"{other.url}/session")
        with pytest.raises(siftwell.SiftwellError, match="out of scope"):
            crawl(site.url, login=LOGIN)
    assert other.hits == []


def test_a_new_start_takes_the_login_along(site):
    Members(site)
    login = LOGIN | {"url": "https://members.test/login"}
    result = crawl("https://members.test/", login=login, hosts=["members.test"], run={"start": site.url})
    assert names(result) == EVERYTHING


def test_a_strangers_page_that_overtakes_the_first_members_page_is_not_kept(site):
    members = Members(site, 3, lambda: page("members only"))

    def slow_for_members(hit):
        answer = members.show(hit)
        if members.logins == 1 and "account" in answer and hit.path != "/":
            time.sleep(0.15)
        return answer

    site.fallback = slow_for_members
    assert names(crawl(site.url, login=LOGIN, concurrency=3)) == EVERYTHING


def test_dead_links_cost_no_sign_in_and_hide_no_lapse(site):
    members = Members(site, stranger=lambda: Answer(status=404))
    site.pages |= {f"/doc/{n}": Answer(status=404) for n in (0, 1, 2, 11)}
    alive = ["home", *map(str, range(3, 11))]
    assert (names(crawl(site.url, login=LOGIN)), members.logins) == (alive, 1)
    members.lasts = 5
    result = crawl(site.url, login=LOGIN)
    assert (names(result), result.summary["urls"]["gone"]) == (alive, 4)


class Prices(Members):
    """No page of the list has the mark, and strangers see the same pages with other values."""

    def __init__(self, site, lasts, mark="on its own page"):
        super().__init__(site, lasts)
        self.mark = mark

    def show(self, hit):
        is_member, self.left = self.left > 0 and "sid=" in hit.headers.get("Cookie", ""), self.left - 1
        if hit.path == "/" and self.mark == "for anyone":
            return '<p class="account">'
        if hit.path == "/":
            return '<p class="account">' if is_member else "<p>"
        if not hit.path.startswith("/list/"):
            return None
        n = int(hit.path[6:])
        return page(f"{'net' if is_member else 'gross'} {n}", *[f"/list/{n + 1}"][: n < 9])


NET = [f"net {n}" for n in range(10)]


WAYS_OUT = """/logout /log-out/ /users/sign_out /Account/LogOff /signoff /sign-off.do /logout.php?next=/
/wp-login.php?action=logout&_wpnonce=1 /?logout=1 /j_spring_security_logout /doLogout /SSOLogout /dologout
/index.php?title=Special:UserLogout /acme_logout /AcmeLogOut.aspx /logout-all /logout2 /user-sign-out
/logmeout /Shibboleth.sso/Logout /logout;jsessionid=1 /logout/a1b2c3 /de/abmelden /d%C3%A9connexion
/?do=log+out /%D0%B2%D1%8B%D0%B9%D1%82%D0%B8 /LogoutServlet /index.php?option=com_users&task=user.logout"""
PAGES = """/d/budget-sign-off /d/design-signoff /d/log-out-times /d/sign-off-sheet /equipment-sign-out
/blog/how-to-log-out /how-to-logout /sign-off/2026-budget /search?q=logout /catalog-outlet /blog-offers
/d/BudgetSignOff /design-office /logout-bug.html /d/q3_signoff_notes /docs?status=signoff /backlog-out"""


def test_sign_out_urls_are_told_from_pages_about_it():
    assert [path for path in WAYS_OUT.split() if not is_sign_out_path(path)] == []
    assert [path for path in PAGES.split() if is_sign_out_path(path)] == []


@pytest.mark.parametrize("mark", ["on its own page", "for anyone"])
@pytest.mark.parametrize("lasts", [4, 999])
def test_dead_links_among_unmarked_pages_prove_nothing_and_cost_few_sign_ins(site, lasts, mark):
    prices = Prices(site, lasts, mark)
    site.pages["/all"] = page("all", *(f"/list/{n}" for n in range(10)), *(f"/dead/{n}" for n in range(30)))
    result = crawl(f"{site.url}/all", login=LOGIN, concurrency=3)
    assert (names(result), result.summary["urls"]["gone"]) == (["all", *NET], 30)
    assert lasts == 4 or prices.logins <= 5
