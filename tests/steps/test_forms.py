import json
from email import message_from_bytes
from urllib.parse import parse_qsl

import aspnet
import pytest
from chain import as_json, query
from crawling import causes, crawl, names, urls
from loopback import Answer, redirect

import siftwell

SEARCH = {"each": "form", "output": False, "fields": {"method": {"attr": "method"}}}
ITEMS = {"items": {"each": "li", "fields": {"name": {}}}}


def searching(site, origin, state=None, **options):
    records = {
        "search": SEARCH,
        "items": {**ITEMS["items"], "from": {"set": "search", "form": "form", **origin}},
    }
    recipe = {"vars": {"q": ["a", "b", "c"]}, "crawl": {"delay": 0, "follow": []}, "records": records}
    return siftwell.run(recipe, state, start=site.url, **options)


@pytest.mark.parametrize("pause_after", [None, 1])
def test_searches_that_live_in_the_session_do_not_mix(site, tmp_path, pause_after):
    session = {}

    def search(hit):
        session["q"] = dict(parse_qsl(hit.body.decode()))["q"]
        return redirect("/results", 303)

    site.pages = {
        "/": '<form method="post" action="/search"><input name="q"></form>',
        "/search": search,
        "/results": lambda _: f'<li>{session["q"]}1<a href="?page=2"></a>',
        "/results?page=2": lambda _: f'<li>{session["q"]}2<a href="/results"></a>',
    }
    for _ in range(20):
        result = searching(
            site, {"fields": {"q": "{q}"}, "follow": "a"}, tmp_path / "s", max_pages=pause_after
        )
        if result.summary["finished"]:
            break
    assert (names(result), result.ok) == (["a1", "a2", "b1", "b2", "c1", "c2"], True)


def test_a_get_form_is_paged_by_one_of_its_fields(site):
    site.pages = {
        "/": '<form method="get" action="/s?old=1"><input name="keep" value="ą &"><input name="p"></form>'
    }
    site.fallback = lambda hit: (
        "<li>{q}{p}{keep}".format(**query(hit)) if query(hit)["p"] < "3" else "<p>None"
    )
    result = searching(site, {"fields": {"q": "{q}", "p": "{page}"}, "paginate": "page"})
    assert names(result) == [f"{q}{page}ą &" for q in "abc" for page in (1, 2)]


def test_each_item_submits_its_own_form_in_the_pages_encoding(site):
    forms = "".join(
        '<form method="post" enctype="multipart/form-data"><input type="hidden" name="id" '
        f'value="{name}"></form>'
        for name in ("žalia", "b")
    )

    def answer(hit):
        if hit.method == "GET":
            return Answer(forms.encode("cp1257"), content_type="text/html; charset=windows-1257")
        sent = message_from_bytes(f"Content-Type: {hit.headers['Content-Type']}\r\n\r\n".encode() + hit.body)
        return f"<li>{sent.get_payload()[0].get_payload(decode=True).decode('cp1257')}"

    site.pages = {"/": answer}
    assert names(searching(site, {})) == ["žalia", "b"]
    assert site.hits[-1].headers["Referer"] == f"{site.url}/"


def test_a_missing_button_is_no_silent_end(site):
    site.pages = {"/": '<form method="post"><button name="go">Go</button></form>'}
    with pytest.warns(RuntimeWarning, match='no button "Find"'):
        searching(site, {"submit": "Find"})


def test_a_next_button_is_pressed_until_it_is_disabled(site):
    def answer(hit):
        number = int(dict(parse_qsl(hit.body.decode())).get("at", 0)) + 1
        button = f"<button {'disabled' * (number == 12)}>Next</button>"
        return f'<li>{number}</li><form method="post"><input name="at" value="{number}">{button}</form>'

    site.pages = {"/": answer}
    result = crawl(site.url, ITEMS, follow=[{"form": "form", "submit": "Next"}])
    assert (names(result), urls(result)) == ([str(n) for n in range(1, 13)], {"fetched": 12})


def test_a_postback_link_is_followed_once_for_each_page(site):
    site.fallback = aspnet.Search()
    search = {"form": "form:not(:has(table))", "fields": {"ctl00$year": "2026"}, "submit": "ctl00$go"}
    result = crawl(
        site.url, {"cases": {"each": "tr.case", "fields": {"name": "td"}}}, follow=[search, ".pager a"]
    )
    assert (names(result), result.ok) == (aspnet.cases(2026), True)
    assert result.records()[-1]["_source"].endswith("/Search.aspx#ctl00$grid=Page$4")
    assert len(site.paths) == aspnet.PAGES + 2  # the form, and page 1 once more by its link


@pytest.mark.parametrize(
    "entry",
    [
        {"xpath": "string(//div/@data-url)"},
        "string(//div/@data-url)",
        {"xpath": "//div/@data-url"},
        {"css": "div", "attr": "data-url"},
        {"css": "div", "attr": "onclick", "regex": r"go\('(.*?)'\)"},
        {"css": "script", "regex": r"/two\b"},
    ],
)
def test_a_url_is_cut_from_any_attribute(site, entry):
    site.pages = {
        "/": """<li>1</li><div data-url="/two" onclick="go('/two')"></div><script>u="/two"</script>""",
        "/two": "<li>2",
    }
    assert names(crawl(site.url, ITEMS, follow=[entry])) == ["1", "2"]


@pytest.mark.parametrize(
    ("mark", "error"),
    [(".error", Answer('<p class="error"><li>junk')), ({"json": "isErrored"}, as_json({"isErrored": True}))],
)
def test_a_reply_that_matches_fail_if_is_retried_and_then_failed(site, mark, error):
    records = {"items": {"regex": r"<li>(\w+)", "fields": {"name": 1}}}
    site.pages = {"/": [error, "<li>good"]}
    assert names(crawl(site.url, records, fail_if=mark)) == ["good"]
    site.pages = {"/": error}
    result = crawl(site.url, records, fail_if=mark, retries=0)
    assert (names(result), urls(result), result.ok) == ([], {"failed": 1}, False)
    assert "matches fail_if" in causes(result)


def test_an_accepted_status_is_a_page_and_is_kept(site, tmp_path, cli):
    site.pages = {"/": Answer(f"<p>{'x' * 100_000}<li>žąsis".encode("cp1257"), 500)}
    (tmp_path / "r.toml").write_text(
        '[crawl]\naccept_status = [500]\nencoding = "windows-1257"\n[records.r]\neach = "li"\nfields '
        "= { name = {} }"
    )
    done = cli("run", "r.toml", "--start", site.url, "--delay", 0)
    assert (done.returncode, json.loads(done.stdout)["name"], len(site.paths)) == (0, "žąsis", 1)
    cli("export", "r.siftwell", "-o", "r.warc.gz")
    assert (
        cli("extract", "r.toml", "r.siftwell").stdout
        == cli("extract", "r.toml", "r.warc.gz").stdout
        == done.stdout
    )


def test_a_post_that_is_answered_by_a_redirect_is_paged_on(site):
    site.pages = {"/search": lambda hit: redirect(f"/results/{hit.body.decode()[-1]}", 303)}
    site.fallback = lambda hit: f"<li>{hit.path[-1]}" if hit.path[-1] < "4" else "<p>None"
    result = crawl(f"{site.url}/search", ITEMS, post={"form": {"page": 1}}, paginate="page")
    assert (names(result), result.ok) == (["1", "2", "3"], True)


def test_a_form_takes_captions_and_sends_line_breaks_as_a_browser_does(site):
    options = "<option value=17>Civil<option value=18> Criminal <option value=1>17"
    site.pages = {
        "/": f"<form method=post action=/s><select name=kind>{options}</select><textarea name=t>a\nb"
    }
    site.fallback = "<li>x"
    searching(site, {"fields": {"kind": ["Criminal", "17"], "new": "1"}})
    assert site.hits[-1].body == b"t=a%0D%0Ab&kind=18&kind=17&new=1"
    with pytest.warns(RuntimeWarning, match='no field "knid" .did you mean "kind"'):
        searching(site, {"fields": {"knid": "18"}})


def test_a_postback_in_onclick_is_followed(site):
    link = """<form method=post action=/2><a href="#" onclick="__doPostBack('g','Page$2');return false">"""
    site.pages = {"/": f"<li>1</li>{link}", "/2": "<li>2"}
    assert names(crawl(site.url, ITEMS, follow="a")) == ["1", "2"]
    assert [hit.body for hit in site.hits if hit.body] == [b"__EVENTTARGET=g&__EVENTARGUMENT=Page%242"]


@pytest.mark.parametrize("sent_as", ["utf-8", "latin-1"])
def test_an_old_sites_encoding_spares_json_in_utf8(site, sent_as):
    site.pages = {"/": Answer('[{"name": "é"}]'.encode(sent_as), content_type="application/json")}
    records = {"items": {"json": "@", "fields": {"name": "name"}}}
    assert names(crawl(site.url, records, encoding="latin-1")) == ["é"]
