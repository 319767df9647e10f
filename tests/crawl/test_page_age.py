import time

import pytest
from crawling import crawl, names, page

import siftwell

DAY = 86_400


@pytest.fixture
def wait(monkeypatch):
    now = time.time
    return lambda seconds: monkeypatch.setattr(time, "time", lambda: now() + seconds)


@pytest.fixture
def undelivered(site, tmp_path, monkeypatch):
    """A state file whose run was crawled, and whose export failed. The site has changed since."""

    def fail(*_):
        raise siftwell.SiftwellError("the disk is full")

    site.pages = {"/": page("old", "/a"), "/a": page("old")}
    with monkeypatch.context() as patch, pytest.raises(siftwell.SiftwellError, match="disk"):
        patch.setattr("siftwell.jobs.run.deliver", fail)
        crawl(site.url, state=tmp_path / "s")
    site.pages = {"/": page("new", "/a"), "/a": page("new")}
    site.hits.clear()
    return tmp_path / "s"


def test_soon_after_a_failed_export_nothing_is_fetched_again(site, undelivered, wait):
    wait(5 * 3600)
    result = crawl(site.url, state=undelivered)
    assert (names(result), site.hits) == (["old", "old"], [])
    assert result.summary["notes"] == ["This run was resumed, with pages up to 5 hours old."]


@pytest.mark.parametrize("edit", [{}, {"deny": ["nothing"]}])
@pytest.mark.parametrize("days", [1, 30])
def test_long_after_a_failed_export_the_run_starts_afresh(site, undelivered, wait, days, edit):
    wait(days * DAY)
    result = crawl(site.url, state=undelivered, **edit)
    assert (names(result), result.summary["notes"]) == (["new", "new"], [])


@pytest.mark.parametrize("edit", [{}, {"deny": ["nothing"]}])
def test_a_paused_run_goes_on_at_any_age_and_says_so(site, tmp_path, wait, edit):
    site.pages = {"/": page("home", "/a"), "/a": page("a")}
    crawl(site.url, state=tmp_path / "s", run={"max_pages": 1})
    wait(30 * DAY)
    with pytest.warns(RuntimeWarning, match="pages up to 30 days old"):
        result = crawl(site.url, state=tmp_path / "s", **edit)
    assert (names(result), site.paths.count("/")) == (["home", "a"], 1)
