import siftwell


def test_another_spelling_of_a_link_is_no_change(site, cli, tmp_path):
    records = {"links": {"each": "a", "key": "name", "fields": {"name": {}, "link": {"type": "url"}}}}
    for jug, mug in (("caf%c3%a9;jsessionid=1", "mug#1"), ("caf%C3%A9;jsessionid=2", "mug#2")):
        site.pages["/"] = f'<a href="{jug}">Jug</a><a href="{mug}">Mug</a>'
        crawl = {"start": site.url, "delay": 0, "follow": []}
        siftwell.run({"crawl": crawl, "records": records}, tmp_path / "s.siftwell")
    assert "0 added, 0 removed, 1 changed" in cli("diff", "s.siftwell").stderr
