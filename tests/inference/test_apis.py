"""The paging of a JSON API, and the secrets that its recipe must not hold."""

import json

import pytest

from siftwell.extraction.results import SavedPage
from siftwell.inference.apis import ApiCall, feeding_call
from siftwell.inference.samples import Sample
from siftwell.inference.trial import Trial
from siftwell.recipe.plan import RecordSet

NAMES = ["Sunny loft", "Garden house", "Quiet studio", "River view"]
FLATS = [{"name": name, "price": 900 + n} for n, name in enumerate(NAMES)]
API = "https://flats.test/api"


@pytest.mark.parametrize(
    ("envelope", "query", "paginate"),
    [
        ({"next_cursor": "b2"}, "", {"param": "cursor", "cursor": "next_cursor"}),
        ({"nextPageToken": "b2"}, "?pageToken=a1", {"param": "pageToken", "cursor": "nextPageToken"}),
        ({"meta": {"offset": 0}}, "", {"param": "offset"}),
    ],
)
def test_a_cursor_or_offset_gives_paginate(suggested, envelope, query, paginate):
    assert suggested(json.dumps({"flats": FLATS} | envelope), url=API + query).crawl["paginate"] == paginate


@pytest.mark.parametrize(
    ("ending", "kept"),
    [
        ("?town=Ely&v=crumb", f"{API}?town=Ely"),
        ("?town=Ely&v=" + "a1" * 16, f"{API}?town=Ely"),
        ("/crumb", None),
        ("?town=${HOME}", None),
    ],
)
def test_a_cookie_or_token_is_left_out_or_the_api_is_not_used(ending, kept):
    page = Sample(SavedPage("page", "".join(f"<h2>{name}</h2>" for name in NAMES)))
    shown = Trial([page], RecordSet(name="flats", each="h2", fields=()))
    call = ApiCall(API + ending, None, Sample(SavedPage("reply", json.dumps(FLATS))))
    found = feeding_call(shown, [call], secrets=["crumb"])
    assert (found and found.url) == kept
