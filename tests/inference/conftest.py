import tomllib
from dataclasses import dataclass

import pytest

import siftwell
from siftwell.document import Document
from siftwell.extraction.results import SavedPage
from siftwell.inference.propose import propose
from siftwell.inference.trial import Sample


@dataclass
class Suggested:
    text: str | None
    misses: tuple

    @property
    def record_set(self):
        (only,) = tomllib.loads(self.text)["records"].values()
        return only

    @property
    def fields(self):
        return self.record_set["fields"]

    def records(self, page):
        records, rejected = siftwell.extract(siftwell.Recipe.from_dict(tomllib.loads(self.text)), page)
        assert not rejected
        return records

    def column(self, page, name):
        return [record[name] for record in self.records(page)]


@pytest.fixture
def suggested():
    """Propose a recipe for pages given as text, with examples as keywords."""

    def run(*pages, **examples):
        samples = [Sample(SavedPage(f"page {at}", page), Document(page)) for at, page in enumerate(pages)]
        proposal = propose(samples, examples)
        return Suggested(proposal.text, proposal.misses)

    return run
