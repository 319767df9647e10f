"""A run collects garbage less often, and leaves the program's own setting as it was."""

import gc

import pytest

import siftwell

RECIPE = {"crawl": {"delay": 0}, "records": {"names": {"each": "h1", "fields": {"name": {"type": "seen"}}}}}


@pytest.mark.parametrize(("own", "during"), [(700, 50_000), (0, 0), (90_000, 90_000)])
def test_a_run_leaves_the_collector_as_it_found_it(site, own, during):
    site.pages = {"/": "<h1>Tea</h1>"}
    recipe = siftwell.Recipe.from_dict(RECIPE, types={"seen": lambda _: gc.get_threshold()[0]})
    before = gc.get_threshold()
    gc.set_threshold(own)
    try:
        (record,) = siftwell.run(recipe, start=site.url).records()
        assert (record["name"], gc.get_threshold()) == (during, (own, *before[1:]))
    finally:
        gc.set_threshold(*before)
