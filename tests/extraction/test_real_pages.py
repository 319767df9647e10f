import json
import runpy
from pathlib import Path

import pytest

from siftwell.document import Document, visible_text
from siftwell.extraction.grid import rows_of

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def checks():
    return runpy.run_path(ROOT / "benchmarks" / "pages.py")


@pytest.mark.parametrize(
    ("folder", "check", "least_right", "most_wrong"),
    [
        ("cars-lv", "cars", 1262, 0),  # electric cars have no engine size, where the label has 0
        ("flats-lt", "flats", 4346, 0),
        ("tables", "banks", 3036, 0),
        ("tables", "wikipedia", 1935, 0),
        ("products", "products", 25, 5),  # three labels misread pesos; two pages have a second SKU
        ("detail-pages", "detail_pages", 98, 0),
    ],
)
def test_real_pages_agree_with_their_labels(checks, real_data, folder, check, least_right, most_wrong):
    score = checks[check](real_data(folder))
    assert len(score.wrong) <= most_wrong, score.wrong
    assert score.right >= least_right, score.refused


def test_faults_reported_against_other_tools(real_data, read):
    cases = map(json.loads, real_data("reported-faults.jsonl").read_text(encoding="utf-8").splitlines())
    readers = {
        "table": lambda html: [
            list(map(visible_text, row.cells)) for row in rows_of(Document(html).select("table")[0])
        ],
        "text": lambda html: read(html, {"x": "div"}).records[0]["x"],
        "jsonld": lambda html: read(html, {"name": "name"}, script="script").records,
        "extract": lambda case: read(case["html"], case["fields"], each=case["container"]).records,
        "encoding": lambda case: visible_text(
            Document(bytes.fromhex(case["body_hex"]), content_type=case["content_type"]).root
        ),
        "encoding_rendered": lambda case: visible_text(
            Document(case["rendered_html"], content_type=case["content_type"]).root
        ),
    }
    mine = [case for case in cases if case["kind"] in readers]
    assert len(mine) >= 18
    assert [readers[case["kind"]](case["input"]) for case in mine] == [case["expected"] for case in mine]
