import pytest

from siftwell import Recipe
from siftwell.export.redaction import Redactor


@pytest.mark.parametrize(
    "spelling", ["k3y/9f2+c71", r"k3y\/9f2+c71", "k3y%2F9f2%2Bc71", "k3y%252F9f2%252Bc71"]
)
def test_a_secret_is_hidden_however_a_page_escapes_it(spelling):
    crawl = {"headers": {"X-Api-Key": "k3y/9f2+c71"}}
    redactor = Redactor(Recipe.from_dict({"crawl": crawl, "records": {"r": {"fields": {"a": "b"}}}}))
    assert (
        redactor.body(f'<script>use("{spelling}")</script>'.encode()) == b'<script>use("REDACTED")</script>'
    )
