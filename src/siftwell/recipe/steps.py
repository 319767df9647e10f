"""A step is a kind of request, with the record sets that read its replies. step_tree.py builds them."""

from collections.abc import Container
from enum import StrEnum
from functools import lru_cache

from msgspec import Struct

from siftwell.recipe.crawl_plan import Follow, Paginate, Post
from siftwell.recipe.field import Field
from siftwell.recipe.plan import From, RecordSet
from siftwell.recipe.templates import PAGE_KEY, Template


class StepKind(StrEnum):
    CRAWL = ""
    SITEMAP = "sitemap"
    DETAIL = "detail"
    FROM = "from"
    FILE = "file"
    CALLBACK = "callback"

    def named(self, name: str) -> str:
        """The name by which such a step is stored."""
        return f"{self}:{name}"

    @property
    def is_joined(self) -> bool:
        """Whether a reply belongs to the one item that asked for it, and gives no records of its own."""
        return self in ("detail", "file")

    @property
    def adds_fields(self) -> bool:
        """Whether a reply is read for more fields of the item that asked for it."""
        return self is StepKind.DETAIL

    @classmethod
    @lru_cache(maxsize=256)
    def of(cls, step: str) -> "StepKind":
        return cls(step.partition(":")[0])


CRAWL, SITEMAP = StepKind.CRAWL.value, StepKind.SITEMAP.value


class Step(Struct):
    name: str
    kind: StepKind
    sets: tuple[RecordSet, ...] = ()
    parent: RecordSet | None = None  # whose items make the requests
    origin: From | None = None  # the `from` table that describes it
    link: Field | None = None  # the field of the parent's items that holds each request's URL
    file: Field | None = None  # the parent's field whose URLs it downloads
    follow: tuple[Follow, ...] = ()
    follows_everything: bool = False
    is_part: bool = False  # the recipe asks for some pages only, so a listing need not be walked to its end
    paginate: Paginate | None = None
    post: Post | None = None
    headers: dict[str, str] = {}
    templates: dict[str, Template] = {}  # for each text in its URLs, bodies, headers and form fields
    asked_on: str = CRAWL  # the step whose pages make its requests: the parent's, or its detail step
    carried: frozenset[str] = frozenset()  # the keys of the values that its visits keep for later steps

    @property
    def keys(self) -> set[str]:
        """The keys of the values that the step's own requests are made from."""
        if self.file:
            return {self.title}
        return {slot.key for template in self.templates.values() for slot in template.slots} - {PAGE_KEY}

    def keys_outside(self, urls: Container[str]) -> set[str]:
        """The keys in its templates other than these URLs: those in its body, headers and forms."""
        return {slot.key for text, each in self.templates.items() if text not in urls for slot in each.slots}

    @property
    def title(self) -> str:
        """What messages call the step, as in "the pages of ..."."""
        name = self.name.partition(":")[2]
        return {StepKind.CRAWL: "the crawl", StepKind.CALLBACK: f"{name}()"}.get(self.kind, name or self.name)

    def name_of(self, entry: Follow) -> str:
        """What the summary calls one of its `follow` entries."""
        return str(entry) if self.kind is StepKind.CRAWL else f"{self.title}: {entry}"
