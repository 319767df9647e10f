"""Which cards `detail.required = false` keeps."""

import pytest
from crawling import crawl
from loopback import Answer

FIELDS = {"origin": ".origin", "grams": {"css": ".grams", "type": "integer"}}


def framed(body):
    return f'<title>Leaf</title><nav class="top">Teas</nav><main class="wide">{body}</main><footer>Leaf Ltd'


@pytest.mark.parametrize("required", [True, False])
@pytest.mark.parametrize(
    ("third", "is_optional"),
    [
        (Answer(status=404), True),
        (Answer(b"%PDF-1.4", content_type="application/pdf"), True),
        (framed("<p>This tea has sold."), True),
        (framed('<p class="origin">Uji'), False),
        (framed('<p class="grams">heavy'), False),
        (Answer(status=400), False),
    ],
    ids=["gone", "a file", "a notice", "half there", "unreadable", "failed"],
)
def test_a_card_is_kept_only_where_the_site_has_no_details_for_it(site, third, is_optional, required):
    site.pages = {"/": "".join(f'<li><a href="/tea/{n}">Tea {n}</a>' for n in range(6)), "/tea/2": third}
    site.fallback = framed('<p class="origin">Uji<p class="grams">50')
    detail = {"link": "a", "fields": FIELDS, "required": required}
    result = crawl(site.url, {"teas": {"each": "li", "fields": {"name": "a"}, "detail": detail}}, follow=[])
    kept = [None] * (is_optional and not required)
    assert [row["grams"] for row in result.records()] == [50, 50, *kept, 50, 50, 50]
