"""The lists that were passed over, and the reasons to check a recipe before trusting it."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum

from siftwell.base.terminal import counted, shortened
from siftwell.inference.looks import PATTERNS, look_of
from siftwell.inference.scoring import WEIGHTS, Scored
from siftwell.inference.sources import Source
from siftwell.inference.trial import WHOLE_PAGE, Trial
from siftwell.recipe.plan import RecordSet

_MOST_ADVERTS = 1 / 3
_SHOWN = 60  # characters of a rival's first item


class DoubtKind(StrEnum):
    CLOSE_CHOICE = "close_choice"
    WEAK_LIST = "weak_list"
    MIXED_COLUMN = "mixed_column"
    LEFT_OUT = "left_out"
    REJECTIONS = "rejections"


@dataclass(frozen=True)
class Doubt:
    kind: DoubtKind
    message: str

    def __str__(self) -> str:
        return self.message


@dataclass(frozen=True)
class Rival:
    """A list that would give other rows than the one that was chosen."""

    each: str
    count: int
    example: str  # the start of its first item
    gap: float  # by how much it scored lower


def rivals_of(chosen: Scored[Source], sources: Sequence[Scored[Source]]) -> Iterator[Rival]:
    known = [chosen.value]
    for score, source, _ in sources:
        if (group := source.group) and score > 0 and not any(_is_same(source, one) for one in known):
            known.append(source)
            plan, text = source.record_set, shortened(group.outline.text(group.members[0]), _SHOWN)
            yield Rival(plan.each or str(plan.table), len(group.members), text, chosen.score - score)


def _is_same(source: Source, other: Source) -> bool:
    """Whether the two are one table, or all but the same items, taken whole or by a part."""
    if source.record_set == other.record_set or not (source.group and other.group):
        return source.record_set == other.record_set
    fewer, more = sorted([len(source.group.members), len(other.group.members)])
    shared = max(source.group.share_in(other.group), other.group.share_in(source.group))
    return min(fewer / more, shared) >= 1 - WEIGHTS["doubt"]["most_lost"]


def doubts_of(plan: RecordSet, trial: Trial, chosen: Scored[Source], rivals: list[Rival]) -> Iterator[Doubt]:
    limits, own = WEIGHTS["doubt"], chosen.features
    # A list that is a small part of its page, or may be in its frame, must look more like data.
    is_aside = max(own.get("frame", 0), own.get("maybe_frame", 0), 1 - own.get("share", 1))
    is_weak = chosen.score < limits["least_score"] + is_aside * limits["more_if_aside"]
    if rivals and rivals[0].gap < limits["least_lead"]:
        why = f"another list, of {counted(rivals[0].count, 'item')}, is nearly as likely to be the data"
        yield Doubt(DoubtKind.CLOSE_CHOICE, why)
    elif is_weak and "count" in own and "reply" not in own:
        yield Doubt(DoubtKind.WEAK_LIST, "the list does not look much like data")
    elif is_weak and trial.source is WHOLE_PAGE:
        yield Doubt(DoubtKind.WEAK_LIST, "no list was found, and the page does not look much like one record")
    left_out = own.get("left_out", 0) ** 2
    # `.card:has(.price)` leaves out other boxes that are called cards. A few of those are adverts.
    if named := re.fullmatch(r"(\.[\w-]+):has\(.*", plan.each or ""):
        select = trial.samples[0].document.select
        lacking = 1 - len(select(named[0])) / len(select(named[1]))
        left_out = max(left_out, lacking * (lacking > _MOST_ADVERTS))
    if left_out > limits["most_lost"]:
        yield Doubt(DoubtKind.LEFT_OUT, f"{left_out:.0%} of what looks like an item is not selected")
    for field in (one for one in plan.fields if not one.many):
        counts = Counter(map(look_of, trial.texts(field).filled))
        looks = [look.value for look in PATTERNS if counts[look] >= max(1, limits["mixed"] * counts.total())]
        if len(looks) > 1:
            yield Doubt(DoubtKind.MIXED_COLUMN, f'the column "{field.name}" mixes {" and ".join(looks)}')


def doubts_of_run(selected: int, accepted: int) -> Iterator[Doubt]:
    """From the recipe's run on the very pages that it was made from."""
    if selected - accepted > max(1, WEIGHTS["doubt"]["most_lost"] * selected):
        yield Doubt(DoubtKind.REJECTIONS, f"only {accepted:,} of {counted(selected, 'item')} become records")
