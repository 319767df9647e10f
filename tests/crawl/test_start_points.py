import gzip

from crawling import crawl, names, page, urls, wait_until
from loopback import Answer


def sitemap(kind, entry, *locations):
    entries = "".join(f"<{entry}><loc>{location}</loc></{entry}>" for location in locations)
    return f'<{kind} xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">{entries}</{kind}>'


def test_sitemaps_are_found_from_robots_and_read_in_every_form(site):
    packed = gzip.compress(f"{site.url}/u/2\n".encode())
    site.pages = {
        "/robots.txt": "Sitemap: /maps/all.xml\n",
        "/": page("home", "/unlisted"),
        "/maps/all.xml": sitemap(
            "sitemapindex", "sitemap", f"{site.url}/map?part=1", f"{site.url}/urls.txt.gz"
        ),
        "/map?part=1": Answer(
            sitemap("urlset", "url", f"{site.url}/u/1"), content_type="application/octet-stream"
        ),
        "/urls.txt.gz": Answer(packed, content_type="application/gzip"),
        "/u/1": page("one"),
        "/u/2": page("two"),
    }
    result = crawl(site.url, sitemaps=True)
    assert (names(result), result.ok) == (["home", "one", "two"], True)
    assert "/unlisted" not in site.paths


def test_the_usual_place_is_tried_when_robots_names_none(site):
    site.pages = {
        "/": page("home"),
        "/sitemap.xml": sitemap("urlset", "url", f"{site.url}/a"),
        "/a": page("a"),
    }
    assert names(crawl(site.url, sitemaps=True)) == ["home", "a"]
    assert names(crawl(f"{site.url}/sitemap.xml", sitemaps=True)) == ["a"]


def test_a_sitemap_that_is_missing_or_cut_short_is_a_problem(site):
    site.pages = {"/": page("home")}
    assert "sitemap" in crawl(site.url, sitemaps=True).problems[0]
    site.pages["/sitemap.xml"] = sitemap("urlset", "url", f"{site.url}/a")[:-20]
    assert "sitemap" in crawl(site.url, sitemaps=True).problems[0]


def test_a_start_file_is_fetched_in_its_order_and_a_dead_entry_is_normal(site, tmp_path):
    site.pages = {"/b": page("b", "/unlisted"), "/a": page("a")}
    listing = tmp_path / "urls.csv"
    listing.write_text("name;url\r\n" + "".join(f"x;{site.url}/{path}\r\n" for path in "bcab"), "utf-8-sig")
    result = crawl([], start_file=str(listing))
    assert (names(result), urls(result), result.ok) == (["b", "a"], {"fetched": 2, "gone": 1}, True)


def test_a_sitemap_is_read_though_a_link_to_it_was_skipped_first(site):
    def index(_):
        wait_until(lambda: "/b" in site.paths)
        return f"<sitemapindex><sitemap><loc>{site.url}/posts.gz</loc></sitemap></sitemapindex>"

    site.pages = {"/": page("home", "/posts.gz", "/b"), "/b": page("b"), "/c": page("c")}
    site.pages |= {"/sitemap.xml": index, "/posts.gz": f"{site.url}/c"}
    assert names(crawl(site.url, sitemaps=True, follow=["a"])) == ["home", "b", "c"]


def test_a_sitemap_may_be_larger_than_a_page(site):
    site.pages = {"/": page("home"), "/c": page("c"), "/sitemap.xml": f"{site.url}/c" + "\n" * 5000}
    assert names(crawl(site.url, sitemaps=True, max_body=2000)) == ["home", "c"]
