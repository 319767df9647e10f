"""A job's account of itself: what `--summary` writes, the ledger prints and the state file keeps."""

from typing import Any

import msgspec
from msgspec import Struct

from siftwell.extraction.ledger import Tally


class Urls(Struct):
    """found is the sum of the rest."""

    found: int = 0
    fetched: int = 0
    redirected: int = 0
    skipped: int = 0
    gone: int = 0
    failed: int = 0
    pending: int = 0


class Cause(Struct):
    """Why some URLs gave no page."""

    outcome: str
    why: str
    count: int
    example: str


class Matches(Struct):
    """Where a `follow` entry matched."""

    pages: int
    example: str | None


class Summary(Struct):
    finished: bool
    urls: Urls
    tallies: dict[str, Tally]
    run: int | None = None  # None for saved pages, whose files are counted as its URLs
    problems: list[str] = []  # each makes the result untrustworthy
    notes: list[str] = []
    causes: list[Cause] = []
    follow: dict[str, Matches] = {}

    @property
    def ok(self) -> bool:
        return not self.problems

    def to_dict(self) -> dict[str, Any]:
        records = {
            name: {
                "selected": t.selected,
                "accepted": t.accepted,
                "rejected": t.rejected,
                "reasons": t.reasons,
            }
            | ({"blanked": t.blanked} if t.blanked else {})
            for name, t in self.tallies.items()
        }
        rest = msgspec.to_builtins(self)
        return {
            "finished": self.finished,
            "ok": self.ok,
            "problems": [],
            "urls": {},
            "records": records,
            **rest,
        }

    def to_json(self) -> str:
        return msgspec.json.format(msgspec.json.encode(self.to_dict())).decode() + "\n"

    @classmethod
    def from_json(cls, text: str) -> "Summary":
        return msgspec.json.decode(text, type=cls)
