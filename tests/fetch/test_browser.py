import asyncio
import gzip
import json
import os
import re
import shutil
import signal
import time
from base64 import b64encode
from collections import Counter
from itertools import pairwise
from pathlib import Path

import pytest
import uvloop
from crawling import crawl, names
from loopback import Answer, Site, redirect

from siftwell.document import Document, visible_text
from siftwell.errors import SiftwellError
from siftwell.extraction.wanted import HTML_ONLY
from siftwell.fetch.browser import BrowserFetcher, gateway
from siftwell.fetch.cookies import CookieJar, HttpCookie
from siftwell.fetch.http import HttpFetcher
from siftwell.fetch.messages import CUT_SHORT, Failure, Outgoing
from siftwell.fetch.policy import PRIVATE, Policy
from siftwell.recipe.crawl_plan import Browser

ADD = """<ul></ul><script>
let batch = 0;
const add = items => document.querySelector('ul').insertAdjacentHTML(
    'beforeend', items.map(item => `<li style="height: 400px">item ${item}</li>`).join(''));
const more = async () => {
    const items = await (await fetch('/items/' + batch++)).json();
    add(items);
    return items;
};
</script>"""
ITEMS = {f"/items/{n}": Answer(str(batch)) for n, batch in enumerate([[1, 2], [3, 4], [5], []])}


class Driver:
    """Fetches on one loop with one browser, which is slow to start."""

    def __init__(self, runner, program):
        self.runner, self.program = runner, program
        self.in_scope = lambda url: "//127.0.0.1:" in url
        self.fetcher = BrowserFetcher(Browser(executable=str(program)), HttpFetcher(), in_scope=self.in_scope)

    def fetch(
        self,
        *urls,
        settings=None,
        headers=(),
        timeout=30,
        max_body=100_000,
        public_only=False,
        wanted=HTML_ONLY,
        **options,
    ):
        self.fetcher._settings = Browser(executable=str(self.program), **settings or {})
        sent = {"User-Agent": "siftwell/test", **dict(headers)}

        async def fetch_all():
            requests = [
                Outgoing(url, sent, Policy(timeout, max_body, public_only, wanted), render=True, **options)
                for url in urls
            ]
            return await asyncio.gather(*map(self.fetcher.fetch, requests))

        replies = self.runner.run(fetch_all())
        return replies if len(urls) > 1 else replies[0]

    def kill_browser(self):
        os.kill(int(self.program.with_suffix(".pid").read_text()), signal.SIGKILL)


@pytest.fixture(scope="module")
def chromium(lacking, tmp_path_factory):
    """The real browser, behind a script that notes its process id and keeps it off all but loopback."""
    real = shutil.which("chromium") or shutil.which("chromium-browser") or lacking("Chromium")
    program = tmp_path_factory.mktemp("bin") / "chromium"
    rules = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.*"
    program.write_text(f'#!/bin/sh\necho $$ > "$0.pid"\nexec "{real}" "$@" "{rules}"\n')
    program.chmod(0o755)
    return program


@pytest.fixture(scope="module")
def browser(chromium):
    with asyncio.Runner(loop_factory=uvloop.new_event_loop) as runner:
        driver = Driver(runner, chromium)
        yield driver
        runner.run(driver.fetcher.close())


def items(reply):
    assert not isinstance(reply, Failure), reply.why
    return [int(number) for number in re.findall(rb">item (\d+)<", reply.body)]


def serve(site, **pages):
    site.pages |= ITEMS | {f"/{name}": page for name, page in pages.items()}
    return [f"{site.url}/{name}" for name in pages]


def test_the_rendered_page_is_utf8_and_has_no_validators(browser, site):
    html = (
        "<meta charset=windows-1257><p>Kaina 5 €</p><img src=/photo.png><iframe src=/advert></iframe>" + ADD
    )
    page = Answer(
        f"{html}<script>more()</script>".encode("cp1257"),
        headers={"ETag": '"1"'},
        content_type="text/html; charset=windows-1257",
    )
    reply = browser.fetch(*serve(site, page=page), headers={"If-None-Match": '"1"'})
    assert items(reply) == [1, 2]
    assert "<p>Kaina 5 €</p>" in reply.body.decode()
    assert (reply.status, reply.content_type, reply.etag) == (200, "text/html; charset=utf-8", None)
    assert site.paths == ["/page", "/items/0"]
    assert {hit.headers["User-Agent"] for hit in site.hits} == {"siftwell/test"}
    assert "If-None-Match" not in site.hits[0].headers


def test_wait_for_waits_and_is_not_satisfied_by_the_deadline(browser, site):
    urls = serve(site, late=ADD + "<script>setTimeout(more, 900)</script>", never=ADD)
    late, never = browser.fetch(*urls, settings={"wait_for": "li"}, timeout=4)
    assert items(late) == [1, 2]
    assert never == Failure('nothing matched wait_for ("li") after 4 s', transient=True)


def test_scrolling_loads_everything_or_fails(browser, site):
    watch = """<p id=end>end</p><footer style="height: 1500px"></footer><script>more().then(() =>
        new IntersectionObserver(([seen]) => seen.isIntersecting && more()).observe(end))</script>"""
    recycle = """<ul style="height: 3000px"></ul><script>let n = 0;
        (onscroll = () => document.querySelector('ul').innerHTML = [...'abcdefgh'].map(
            () => `<li>item ${n++}</li>`).join(''))()</script>"""
    pane = f"<div style='height: 500px; overflow: auto'>{ADD}{watch}</div>"
    site.fallback = "[]"
    whole, in_pane, recycled = browser.fetch(
        *serve(site, whole=ADD + watch, pane=pane, recycled=recycle), settings={"scroll": True}
    )
    assert items(whole) == items(in_pane) == [1, 2, 3, 4, 5]
    assert "drops what it showed" in recycled.why


def test_an_endless_page_fails_unless_scrolling_is_limited(browser, site):
    urls = serve(site, endless=ADD + "<script>add([1, 2, 3]); onscroll = () => add([4])</script>")
    assert "still loading or growing" in browser.fetch(*urls, settings={"scroll": True}, timeout=2).why
    assert 4 in items(browser.fetch(*urls, settings={"scroll": 1}))


def test_load_more_is_clicked_until_it_is_gone_and_failures_are_noticed(browser, site):
    button = """<button class=more onclick="this.hidden = true;
        more().then(items => this.hidden = !items.length)">More</button>"""
    banner = "<div style='position: fixed; inset: 0'>Cookies?</div>"
    site.pages["/busy"] = Answer(status=503)
    urls = serve(
        site,
        whole=ADD + button + banner,
        broken="""<button class=more onclick="fetch('/busy')">More</button>""",
        link="<a class=more href=/next>Next</a>",
    )
    whole, broken, link = browser.fetch(*urls, settings={"click": ".more"})
    assert items(whole) == [1, 2, 3, 4, 5]
    assert broken == Failure("the page is incomplete: its request for /busy got HTTP 503", transient=True)
    assert "crawl.follow" in link.why


def test_redirects_of_every_kind_are_handed_back(browser, site):
    urls = serve(
        site,
        http=redirect("/there", 301, **{"Set-Cookie": "seen=1"}),
        latin1=redirect("/caf\xe9"),
        script="<script>location.replace('/there')</script>",
        meta="<meta http-equiv=refresh content='0; url=/there'>",
    )
    replies = browser.fetch(*urls)
    assert replies.pop(1).location == f"{site.url}/caf%E9"
    there = f"{site.url}/there"
    assert [(each.status, each.location) for each in replies] == [(301, there), (302, there), (302, there)]
    assert replies[0].set_cookies == ("seen=1; Path=/",)
    assert "/there" not in site.paths


def test_errors_files_and_bad_bodies_are_reported_as_they_are(browser, site):
    urls = serve(
        site,
        busy=Answer("later", 429, {"Retry-After": "7"}),
        locked=Answer("who?", 401, {"WWW-Authenticate": "Basic realm=x"}),
        file=Answer(b"PK", content_type="application/zip"),
        cut=Answer("<p>half", headers={"Content-Length": 999}, hang_up=True),
        bomb=Answer(gzip.compress(b"<!--" + b" " * 5_000_000), headers={"Content-Encoding": "gzip"}),
        swollen="<body><script>document.body.append('x'.repeat(200000))</script>",
    )
    busy, locked, file, cut, bomb, swollen = browser.fetch(*urls)
    assert (busy.status, busy.retry_after, locked.status) == (429, "7", 401)
    assert (file.status, file.body) == (200, None)
    assert isinstance(cut, Failure) and cut.transient
    assert bomb == swollen == Failure("the body is larger than max_body (100,000 bytes)", transient=False)


def test_a_post_for_json_comes_back_as_it_was_sent(browser, site):
    urls = serve(site, api=lambda hit: Answer(hit.body, content_type="application/json"))
    reply = browser.fetch(*urls, body='{"q": "ą"}'.encode(), method="POST", wanted=None)
    assert (reply.body.decode(), reply.content_type) == ('{"q": "ą"}', "application/json")


def test_a_file_that_is_cut_short_is_not_taken_for_a_whole_one(browser, site):
    rows = b"".join(b"%d,2\n" % number for number in range(3000))
    chunk, packed = b"%x\r\n%s\r\n" % (len(rows), rows), gzip.compress(rows)
    chunked = {"Transfer-Encoding": "chunked", "Content-Length": None}
    zipped = {"Content-Encoding": "gzip", "Content-Length": len(packed)}
    urls = serve(
        site,
        chunked=Answer(chunk, 200, chunked, "text/csv", hang_up=True),
        packed=Answer(packed[:2000], 200, zipped, "text/csv", hang_up=True),
        whole=Answer(chunk + b"0\r\n\r\n", 200, chunked, "text/csv"),
        json=Answer(b"2\r\n[]\r\n0\r\n\r\n", 200, chunked, "application/json"),
    )
    *cut, whole, data = (browser.fetch(url, wanted=None) for url in urls)
    assert cut == [CUT_SHORT, CUT_SHORT]
    assert (whole.body, data.body, site.paths.count("/json")) == (rows, b"[]", 1)


def test_a_cookie_that_a_page_sets_reaches_the_jar_as_it_is(browser, site):
    (url,) = serve(site, page="<p>a</p><script>document.cookie = 'a=1\\u00a02%'</script>")
    assert CookieJar().take(url, browser.fetch(url).set_cookies[0]).value == "1\xa02%"


def test_headers_and_cookies_stay_in_scope_even_across_a_redirect(browser, site):
    with Site({"/in": redirect(f"{site.url}/back")}, host="127.0.0.2") as other:
        site.pages["/out"] = redirect(f"{other.url}/redirected")
        other.pages["/redirected"] = Answer(headers={"Set-Cookie": "foreign=1"})
        script = f"""<script>document.cookie = 'made=2'; document.cookie = 'old=; max-age=0'</script>
            <meta name=referrer content=unsafe-url>
            <script src=/out></script><script src={other.url}/in></script>"""
        headers = {"X-Key": "secret", "Authorization": "Bearer secret", "Cookie": "id=secret; old=1"}
        reply = browser.fetch(*serve(site, **{"page?key=secret": script}), headers=headers)
    assert sorted(other.paths) == ["/in", "/redirected"]
    assert [
        (hit.path, each) for hit in other.hits for each in hit.headers.items() if "secret" in each[1]
    ] == []
    assert sorted(site.paths) == ["/back", "/out", "/page?key=secret"]
    assert all(hit.headers["X-Key"] == "secret" and "id=secret" in hit.headers["Cookie"] for hit in site.hits)
    assert reply.set_cookies == ("old=; Path=/; Expires=01 jan 1970 00:00:00 GMT", "made=2; Path=/")


def test_a_public_page_behind_a_proxy_cannot_reach_a_private_address(browser, site):
    """`site` is both the proxy and the private address, so it sees a request whichever way it goes."""
    private = f"{site.url}/private"
    worker = f"new Worker(URL.createObjectURL(new Blob([`fetch('{private}')`])))"
    pages = {
        "http://shop.test/": f"""<script src={private}></script><script src=/hop></script><script>{worker};
            open('{private}'); new WebSocket('{private.replace("http", "ws")}')</script><p>item 1</p>""",
        "http://shop.test/hop": redirect(private),
    }
    allowed = "Basic " + b64encode(b"me:p@ss").decode()
    challenge = Answer(status=407, headers={"Proxy-Authenticate": "Basic realm=x"})
    site.fallback = lambda hit: (
        pages.get(hit.path) if hit.headers["Proxy-Authorization"] == allowed else challenge
    )
    proxy = site.url.replace("//", "//me:p%40ss@")

    assert items(browser.fetch("http://shop.test/", proxy=proxy, public_only=True)) == [1]
    assert set(site.paths) == set(pages)
    assert "private address" in browser.fetch(private, public_only=True).why
    browser.fetch("http://shop.test/", proxy=proxy)
    assert private in site.paths


def test_a_name_that_turns_private_is_not_connected_to(browser, site, monkeypatch):
    """The mock resolver knows loopback addresses only, and 127.0.0.2 plays the public one."""
    answers = {
        "shop.test": ["127.0.0.2"],
        "turns.test": ["127.0.0.2", "127.0.0.1"],
        "inner.test": ["127.0.0.1"],
    }

    async def addresses_of(host):
        return [answers[host].pop(0) if len(answers[host]) > 1 else answers[host][0]]

    monkeypatch.setattr(gateway, "addresses_of", addresses_of)
    monkeypatch.setattr(gateway, "is_private", "127.0.0.2".__ne__)
    inner = site.url.replace("127.0.0.1", "inner.test")
    reach = f"fetch('{inner}/data'); new WebSocket('{inner.replace('http', 'ws')}/socket')"
    page = f"<p>item 1</p><script>{reach}; new Worker(URL.createObjectURL(new Blob([`{reach}`])))</script>"
    with Site({"/": Answer(page, headers={"Connection": "close"}, hang_up=True)}, host="127.0.0.2") as public:
        assert items(browser.fetch(public.url.replace("127.0.0.2", "shop.test"), public_only=True)) == [1]
        turning = public.url.replace("127.0.0.2", "turns.test")
        assert items(browser.fetch(turning, public_only=True)) == [1]
        assert browser.fetch(turning, public_only=True) == Failure(PRIVATE, transient=False)
    assert site.hits == []


def test_the_kept_page_is_the_tree_that_was_rendered(browser, site):
    page = """<!doctype html><body><noscript><p class=flat>Enable JavaScript</p></noscript>
        <x-card><b slot=price>5 €</b><i>unslotted</i></x-card><table></table>
        <form><input name=attributes value=old><input type=checkbox checked><input type=password>
        <select><option>S<option>M</select><textarea>old</textarea></form><script>
        const add = (to, tag, text = '') =>
            to.appendChild(Object.assign(document.createElement(tag), {textContent: text}));
        const flat = add(document.body, 'p', 'Flat 1.'); flat.className = 'flat';
        add(flat, 'div', 'No <pets>.');
        add(add(document.querySelector('table'), 'tr'), 'td', 'cell');
        Object.assign(add(document.body, 'script'), {type: 'x'}).textContent = '"<!--<script></scr' + 'ipt>"';
        document.body.append(new Comment('--><p class=flat>'));
        document.querySelector('x-card').attachShadow({mode: 'open'}).innerHTML =
            '<h2>Jug</h2><p><slot name=price>free</slot></p>';
        const [text, box, password, size, note] = document.forms[0].elements;
        text.value = 'a"b'; box.checked = false; password.value = 'hush'.toUpperCase();
        size.value = 'M'; note.value = 'new';
        </script>"""
    reply = browser.fetch(*serve(site, page=page))
    kept = Document(reply.body)
    assert [visible_text(each) for each in kept.select(".flat")] == ["Flat 1. No <pets>."]
    assert visible_text(kept.select("x-card")[0]) == "Jug 5 €"
    assert [each.text for each in kept.select("x-card > p > b, tbody > tr > td")] == ["5 €", "cell"]
    assert json.loads(kept.select("script[type=x]")[0].text) == "<!--<script></script>"
    assert kept.select("input")[0].attr("value") == 'a"b'
    assert [each.text for each in kept.select("[checked], [selected], textarea")] == ["M", "new"]
    assert b"HUSH" not in reply.body


def test_a_page_finds_nothing_of_the_one_before_and_each_hash_route_is_rendered(browser, site):
    site.pages["/"] = """<p></p><script>
        const found = [localStorage.a, sessionStorage.a, name, document.cookie];
        (onpagehide = () => { localStorage.a = sessionStorage.a = name = 'x'; document.cookie = 'a=x' })();
        indexedDB.open('a').onupgradeneeded = () =>
            document.querySelector('p').textContent = location.hash + found.join('');
        </script>"""
    site.pages["/old"] = redirect("/#/c")
    for route in ("#/a", "#/b", "#/a"):
        assert Document(browser.fetch(f"{site.url}/{route}").body).select("p")[0].text == route
    assert browser.fetch(f"{site.url}/old").location == f"{site.url}/#/c"


def test_a_cacheable_asset_is_fetched_once_by_all_tabs_and_a_page_each_time(browser, site):
    for_an_hour = {"Cache-Control": "max-age=3600"}
    site.pages["/app.js"] = Answer("document.write('<p>item 1</p>€')", 200, for_an_hour, "text/javascript")
    site.pages["/app.css"] = Answer("p {}", 200, for_an_hour, "text/css")
    site.pages["/own.js"] = Answer("", 200, {"Cache-Control": "no-store"}, "text/javascript")
    html = "<link rel=stylesheet href=/app.css><script src=/app.js></script><script src=/own.js></script>"
    html += "<script>fetch('/ahead', {headers: {'Next-Router-Prefetch': 1}})</script>"
    urls = serve(site, **dict.fromkeys("ab", Answer(html, headers=for_an_hour)))
    replies = [*browser.fetch(*urls), browser.fetch(urls[0]), browser.fetch(urls[0])]
    assert all("<p>item 1</p>€" in reply.body.decode() for reply in replies)
    assert Counter(site.paths) == {"/app.js": 1, "/app.css": 1, "/own.js": 4, "/a": 3, "/b": 1}


def test_an_asset_that_was_cut_short_is_not_shared(browser, site):
    script, for_an_hour = "document.write('<p>item %d</p>')", {"Cache-Control": "max-age=3600"}
    site.pages["/app.js"] = [
        Answer(script % 1, 200, {**for_an_hour, "Content-Length": 999}, "text/javascript", hang_up=True),
        Answer(script % 2, 200, for_an_hour, "text/javascript"),
    ]
    urls = serve(site, page="<script src=/app.js></script>")
    assert "request for /app.js failed" in browser.fetch(*urls).why
    assert items(browser.fetch(*urls)) == [2]


def test_cookies_keep_their_paths_and_stay_hidden_from_scripts(browser, site):
    site.pages["/api/price"] = Answer(headers={"Set-Cookie": "api=; Path=/api; Max-Age=0"})
    jar = (
        HttpCookie("api", "1", "127.0.0.1", "/api"),
        HttpCookie("id", "2", "127.0.0.1", "/", http_only=True),
        HttpCookie("odd", "\udce9;", "127.0.0.1", "/odd"),
    )
    page = "<script>fetch('/api/price'); document.write(`<p>[${document.cookie}]</p>`)</script>"
    reply = browser.fetch(*serve(site, page=page), headers={"Cookie": "id=2"}, cookies=jar)
    assert [hit.headers["Cookie"] for hit in site.hits] == ["id=2", "api=1; id=2"]
    assert b"<p>[]</p>" in reply.body
    assert reply.set_cookies == ("api=; Path=/api; Expires=01 jan 1970 00:00:00 GMT",)


def test_a_retry_after_to_a_pages_own_request_reaches_the_crawl(browser, site):
    site.pages["/busy"] = Answer(status=429, headers={"Retry-After": "7"})
    reply = browser.fetch(*serve(site, page="<script>fetch('/busy')</script>"))
    assert (reply.status, reply.retry_after) == (429, "7")


def test_a_crash_or_a_hang_costs_one_attempt(browser, site):
    def crash(_):
        browser.kill_browser()
        time.sleep(0.2)
        return "too late"

    fatal, hung, fine = serve(site, fatal=crash, hung="<script>for (;;);</script>", fine="<p>item 1</p>")
    assert browser.fetch(fatal) == Failure("the browser crashed", transient=True)
    assert browser.fetch(hung, timeout=1).transient
    assert items(browser.fetch(fine)) == [1]


def test_a_missing_browser_is_a_clear_error(site, tmp_path):
    async def fetch():
        fetcher = BrowserFetcher(Browser(executable=str(tmp_path / "absent")), HttpFetcher(), in_scope=bool)
        try:
            await fetcher.fetch(Outgoing(site.url, {}, Policy(5, 100), render=True))
        finally:
            await fetcher.close()

    with pytest.raises(SiftwellError, match=r"crawl\.browser\.executable.*absent"):
        asyncio.run(fetch())


def test_the_recipe_in_the_docs_runs_and_its_pages_are_kept(cli, site, chromium, tmp_path):
    docs = (Path(__file__).parents[2] / "docs" / "browser.md").read_text("utf-8")
    (tmp_path / "shop.toml").write_text(docs.split("```toml")[1].split("```")[0])
    site.pages[
        "/"
    ] = """<main></main><button class=load-more onclick="show('Šaukštas'); this.remove()">+</button>
        <script>const show = name => document.querySelector('main').innerHTML +=
            `<div class=product><h2>${name}</h2><p class=price>5 €</p></div>`; show('Puodas')</script>"""

    on_path = {**os.environ, "PATH": f"{chromium.parent}{os.pathsep}{os.environ['PATH']}"}
    crawled = cli("run", "shop.toml", "--start", f"{site.url}/", "--delay", 0, env=on_path)
    assert crawled.returncode == 0, crawled.stderr
    records = [json.loads(line) for line in crawled.stdout.splitlines()]
    assert [(each["name"], each["price"]) for each in records] == [("Puodas", 5), ("Šaukštas", 5)]

    site.hits.clear()
    assert (
        cli("extract", "shop.toml", "shop.siftwell", env={**os.environ, "PATH": ""}).stdout == crawled.stdout
    )
    assert site.hits == []


def test_a_file_is_downloaded_beside_the_browser_with_its_cookies(site, chromium, tmp_path):
    site.pages["/"] = "<body><script>document.cookie = 'k=v'; document.write('<a href=/a.bin>a</a>')</script>"
    site.pages["/a.bin"] = lambda hit: Answer(hit.headers["Cookie"] or "", content_type="application/zip")
    records = {"docs": {"each": "a", "fields": {"doc": {"type": "file"}}}}
    result = crawl(site.url, records, run={"files": tmp_path}, browser={"executable": str(chromium)})
    assert (tmp_path / result.records()[0]["doc"]).read_text() == "k=v"


def test_a_next_button_gives_each_view_at_the_crawls_pace(site, chromium):
    """The items change in place, beside a pinned one and a clock, and the last Next does nothing."""
    site.pages |= {f"/list/{n}": Answer(str(list(range(5 * n, 5 * n + 5)))) for n in range(3)}
    site.pages["/"] = """<time></time><div><h1>pinned</h1><h1></h1><h1></h1><h1></h1><h1></h1><h1></h1></div>
        <button onclick="n < 3 && show()">Next</button><script>let n = 0;
        setInterval(() => document.querySelector('time').textContent = Date.now(), 100);
        const show = async () => (await (await fetch('/list/' + n++)).json()).forEach(
            (item, at) => document.querySelectorAll('h1')[at + 1].textContent = 'item ' + item);
        show()</script>"""
    result = crawl(site.url, delay=2, robots=False, browser={"executable": str(chromium), "click": "button"})
    assert names(result) == ["pinned", *(f"item {n}" for n in range(15))]
    assert result.ok and result.summary["records"]["pages"]["selected"] == 16
    times = [hit.at for hit in site.hits if hit.path.startswith("/list/")]
    assert min(later - earlier for earlier, later in pairwise(times)) >= 1.5  # the delay, less its jitter


def test_a_start_urls_password_is_not_sent_to_another_host_in_scope(chromium, site):
    with Site({"/lib.js": Answer("", content_type="text/javascript")}, host="127.0.0.2") as other:
        site.pages["/"] = f"<h1>one</h1><script src=/own.js></script><script src={other.url}/lib.js></script>"
        start, settings = site.url.replace("//", "//me:hunter22@"), {"executable": str(chromium)}
        assert crawl(start, browser=settings, hosts=[other.url], headers={"X-Key": "k"}).ok
    assert "/own.js" in site.paths and all("Authorization" in hit.headers for hit in site.hits)
    assert [(hit.headers["Authorization"], hit.headers["X-Key"]) for hit in other.hits] == [(None, "k")]
