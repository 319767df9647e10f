"""A job's account of itself: what `--summary` writes, the ledger prints and the state file keeps."""

from typing import Any

import msgspec
from msgspec import Struct, field

from siftwell.extraction.tally import Tally


class Urls(Struct):
    """found is the sum of the rest, but for reused, which is a part of fetched."""

    found: int = 0
    fetched: int = 0
    redirected: int = 0
    skipped: int = 0
    gone: int = 0
    failed: int = 0
    pending: int = 0
    reused: int = 0


class Loss(Struct):
    """Why some URLs gave no page."""

    outcome: str
    why: str
    count: int
    example: str


class Matches(Struct):
    """Where a `follow` entry matched."""

    pages: int
    example: str | None


class Norms(Struct):
    """What a good run hands on to the next one's drift check. Keys are "record set/column"."""

    restless: dict[str, float] = {}  # the ids and units whose values changed wholesale in that run


class Summary(Struct):
    finished: bool
    urls: Urls
    tallies: dict[str, Tally]
    run: int | None = None  # None for saved pages, whose files are counted as its URLs
    problems: list[str] = []  # each makes the result untrustworthy
    notes: list[str] = []
    causes: list[Loss] = []
    follow: dict[str, Matches] = {}
    compared_with: int | None = None  # the good run that drift was measured against
    alarms: list[str] = []  # those of the problems that are drift, which --accept would silence
    drifted_from: int | None = None  # where this run is not ok: the good run before it, to repair from
    norms: Norms = field(default_factory=Norms)
    # Over all the calls that worked on the run.
    duration: float = 0.0  # in seconds
    requests: int = 0
    bytes: int = 0  # of bodies, as they came over the wire
    retries: int = 0  # of the requests, those that asked again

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
                "stated": t.stated,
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
