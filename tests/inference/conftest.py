import tomllib
from dataclasses import dataclass

import pytest

import siftwell
from siftwell.extraction.results import SavedPage
from siftwell.inference.propose import propose
from siftwell.inference.samples import Sample
from siftwell.inference.writing import recipe_text


@dataclass
class Suggested:
    text: str | None
    misses: tuple
    doubts: list
    rivals: tuple

    @property
    def record_set(self):
        (only,) = tomllib.loads(self.text)["records"].values()
        return only

    @property
    def fields(self):
        return self.record_set["fields"]

    @property
    def crawl(self):
        return tomllib.loads(self.text)["crawl"]

    def records(self, page):
        records, rejected = siftwell.extract(siftwell.Recipe.from_dict(tomllib.loads(self.text)), page)
        assert not [one for one in rejected if one.reason != "skipped"]
        return records

    def column(self, page, name):
        return [record[name] for record in self.records(page)]


@pytest.fixture
def suggested():
    """Propose a recipe for pages given as text, with examples as keywords."""

    def run(*pages, url=None, each=None, **examples):
        samples = [Sample(SavedPage(f"page {at}", page, url)) for at, page in enumerate(pages)]
        wanted = {name: [given] if isinstance(given, str) else given for name, given in examples.items()}
        proposal = propose(samples, wanted, each)
        text = proposal.recipe and recipe_text(proposal.recipe)
        return Suggested(text, proposal.misses, [doubt.kind for doubt in proposal.doubts], proposal.rivals)

    return run
