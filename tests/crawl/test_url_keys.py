import gzip
import json
from urllib.parse import parse_qs, quote, urlsplit

import pytest
from crawling import crawl, names, page
from loopback import Answer, redirect

from siftwell.steps.url_keys import keys_in

KEY = "Zq7+kX2/mW9pL4vB=="
SPELLED = quote(KEY, "")
RECIPE = """
[crawl]
{start}
follow = "a.next"
delay = 0

[records.items]
each = "li"
key = "link"
[records.items.fields]
link = {{ css = "a", attr = "href", type = "url" }}
size = {{ css = "b", type = "integer" }}

[records.parts]
from = {{ set = "items", url = "{{link}}" }}
each = "h1"
fields = {{ name = {{}} }}
"""


def query(hit):
    return {name: values[0] for name, values in parse_qs(urlsplit(hit.path).query).items()}


def catalogue(hit):
    """It repeats the key in links, a script and a value that cannot be read."""
    asked = query(hit)
    if asked.get("api_key") != KEY:
        return Answer(status=404 if hit.path == "/robots.txt" else 401)
    if hit.path.startswith("/item/"):
        return Answer(page(hit.path[6:8]), headers={"Link": f'</list?api_key={SPELLED}>; rel="up"'})
    n = int(asked.get("page_token", "token-0000000")[-1])
    sizes = [f"for {KEY}" if (n, i) == (1, 1) else i for i in range(4)]
    cards = "".join(
        f'<li><a href="/item/{n}{i}?api_key={SPELLED}"></a><b>{s}</b>' for i, s in enumerate(sizes)
    )
    more = f'<a class="next" href="/list?page_token=token-000000{n + 1}&amp;api_key={SPELLED}">' * (n < 2)
    return f"<script>k = {json.dumps(KEY)}</script><ul>{cards}</ul>{more}"


@pytest.mark.parametrize("given", ["start", "--start", "start_file", "environment"])
def test_a_key_in_a_start_url_is_in_nothing_that_is_written(site, cli, tmp_path, monkeypatch, given):
    site.fallback = catalogue
    url = f"{site.url}/list?api_key={SPELLED}"
    (tmp_path / "urls.txt").write_text(url)
    start = {
        "start": f'start = "{url}"',
        "--start": f'start = "{site.url}/other"',
        "start_file": 'start_file = "urls.txt"',
        "environment": f'start = "{site.url}/list?api_key=${{MINE}}"',
    }[given]
    (tmp_path / "r.toml").write_text(RECIPE.format(start=start))
    for folder in ("run", "warc", "state"):
        (tmp_path / folder).mkdir()
    run = [
        "run",
        "r.toml",
        "-o",
        "run/{name}.csv",
        "--summary",
        "s.json",
        *["--start", url] * (given == "--start"),
    ]
    with monkeypatch.context() as patch:
        patch.setenv("MINE", KEY)
        done = [cli(*run, "--max-pages", 2)] if given == "start" else []
        done.append(cli(*run))
    done += [
        cli("export", "r.siftwell", "-o", "w.warc.gz"),
        cli("extract", "r.toml", "w.warc.gz", "-o", "warc/{name}.csv"),
    ]
    done += [cli("extract", "r.toml", "r.siftwell", "-o", "state/{name}.csv")]
    if given == "start":
        done.append(cli("report", "r.siftwell"))
    assert [each.returncode for each in done] == [0] * len(done), [each.stderr for each in done]
    written = {
        folder: {file.name: file.read_text() for file in (tmp_path / folder).iterdir()}
        for folder in ("run", "warc", "state")
    }
    for name in ("items.csv", "parts.csv"):
        assert written["run"][name] == written["warc"][name] == written["state"][name]
    assert ",for ${" in written["run"]["items.rejected.csv"]
    assert len(written["run"]["parts.csv"].splitlines()) == 12
    shared = [*written["run"].values(), *(each.stderr + each.stdout for each in done)]
    shared += [file.read_text() for file in (*tmp_path.glob("*.json"), *tmp_path.glob("*.html"))]
    shared.append(gzip.decompress((tmp_path / "w.warc.gz").read_bytes()).decode())
    assert [text for text in shared if "mW9pL4vB" in text] == []


def test_a_key_in_a_steps_url_is_sent_as_written_and_shown_by_name(site):
    site.pages = {"/": page("a"), "/more/a?access_token=ab+c/d": page("deep")}
    more = {"from": {"set": "tops", "url": "/more/{name}?access_token=ab+c/d"}, "fields": {"title": "h1"}}
    result = crawl(site.url, {"tops": {"fields": {"name": "h1"}}, "more": more})
    assert [(row["title"], row["_source"]) for row in result.records("more")] == [
        ("deep", f"{site.url}/more/a?access_token=${{access_token}}")
    ]


def test_pages_that_differ_only_in_a_key_stay_apart_and_keep_it_as_data(site, tmp_path):
    ids = [f"doc{n:03}x9Zq7kX2" for n in range(40)]
    site.fallback = lambda hit: page(query(hit)["key"]) if "key=" in hit.path else None
    starts = [f"{site.url}/doc?key={each}" for each in ids]
    crawl(starts, state=tmp_path / "s", run={"max_pages": 5})
    result = crawl(starts, state=tmp_path / "s")
    assert names(result) == ids
    assert len({row["_source"] for row in result.records()}) == 40
    assert not any("Zq7" in row["_source"] for row in result.records())
    crawl(starts, state=tmp_path / "s", run={"max_pages": 5})
    assert names(crawl(starts[::-1], state=tmp_path / "s")) == ids[::-1]


def test_a_page_cannot_call_up_a_key_by_its_name(site):
    site.pages = {"/robots.txt": redirect("/rules?q=${api_key}")}
    site.fallback = lambda hit: page("home", "/ask?q=${api_key}")
    crawl(f"{site.url}/?api_key={SPELLED}")
    assert [path for path in site.paths if "q=" in path] == ["/rules?q=$%7Bapi_key}", "/ask?q=$%7Bapi_key%7D"]


@pytest.mark.parametrize("header", ["Bearer ${TOKEN}", "Bearer tok3n-0123456789"])
def test_a_token_that_a_page_repeats_is_not_archived_where_it_is_unknown(
    site, cli, tmp_path, monkeypatch, header
):
    site.fallback = lambda hit: page(hit.headers["Authorization"], "/a?t=tok3n-0123456789")
    with monkeypatch.context() as patch:
        patch.setenv("TOKEN", "tok3n-0123456789")
        result = crawl(site.url, headers={"Authorization": header}, state=tmp_path / "s.siftwell")
    assert "/a?t=tok3n-0123456789" in site.paths
    cli("export", "s.siftwell", "-o", "w.warc.gz")
    archive = gzip.decompress((tmp_path / "w.warc.gz").read_bytes()).decode()
    assert (archive.count(f"<h1>{names(result)[0]}</h1>"), "tok3n" in archive) == (2, False)


def test_keys_are_told_from_other_parameters():
    keys = "api_key=demo apiKey=1 access_token=x key=AIzaSy0123456 token=f00dfeed1234 X-Amz-Signature=ab12"
    others = """page_token=f00dfeed1234 nextToken=f00dfeed1234 key=PROJ-12 token=ethereum keyword=f00dfeed1234
    sort_key=created_at_desc author=ona_kazlauskaite auth=true id=f00dfeed1234 api_key={key} api_key=${KEY}"""
    assert [pair for pair in keys.split() if not list(keys_in(f"/?{pair}"))] == []
    assert [pair for pair in others.split() if list(keys_in(f"/?{pair}"))] == []
