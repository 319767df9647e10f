"""The lists that were passed over, and the reasons to check a recipe before trusting it."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum

from siftwell.base.terminal import counted, shortened
from siftwell.inference.drafts import SetDraft
from siftwell.inference.looks import PATTERNS, look_of
from siftwell.inference.scoring import WEIGHTS, Scored
from siftwell.inference.sources import Source

_MOST_RIVALS = 3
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


def rivals_of(chosen: Scored[Source], sources: Sequence[Scored[Source]]) -> list[Rival]:
    groups = [chosen.value.group] if chosen.value.group else []
    rivals, tables = [], {chosen.value.record_set.table}
    for score, source, features in sources:
        group, table = source.group, source.record_set.table
        if not group or score <= 0 or (table and table in tables) or any(map(group.gives_rows_of, groups)):
            continue
        if each := str(table) if features.get("header") else group.selector and group.selector.css:
            groups.append(group)
            tables.add(table)
            text = shortened(group.outline.text(group.members[0]), _SHOWN)
            rivals.append(Rival(each, len(group.members), text, chosen.score - score))
    return rivals[:_MOST_RIVALS]


def doubts_of(draft: SetDraft, chosen: Scored[Source], rivals: Sequence[Rival]) -> Iterator[Doubt]:
    limits, own = WEIGHTS["doubt"], chosen.features
    # A list that is a small part of its page, or may be in its frame, must look more like data.
    is_aside = max(own.get("frame", 0), own.get("maybe_frame", 0), 1 - own.get("share", 1))
    least = limits["least_score"] + is_aside * limits["more_if_aside"]
    if rivals and rivals[0].gap < limits["least_lead"]:
        why = f"another list, of {counted(rivals[0].count, 'item')}, is nearly as likely to be the data"
        yield Doubt(DoubtKind.CLOSE_CHOICE, why)
    elif "count" in own and "reply" not in own and chosen.score < least:
        yield Doubt(DoubtKind.WEAK_LIST, "the list does not look much like data")
    elif chosen.value.record and chosen.score < limits["least_record"]:
        yield Doubt(DoubtKind.WEAK_LIST, "no list was found, and the page does not look much like one record")
    left_out = own.get("left_out", 0) ** 2
    # `.card:has(.price)` leaves out other boxes that are called cards.
    if named := re.fullmatch(r"(\.[\w-]+):has\(.*", draft.record_set.each or ""):
        select = draft.trial.samples[0].document.select
        lacking = 1 - len(select(named[0])) / len(select(named[1]))
        left_out = max(left_out, lacking * (lacking > limits["most_strays"]))
    if left_out > limits["most_lost"]:
        yield Doubt(DoubtKind.LEFT_OUT, f"{left_out:.0%} of what looks like an item is not selected")
    for field in (one for one in draft.record_set.fields if not one.many):
        counts = Counter(map(look_of, draft.trial.texts(field).filled))
        looks = [look.value for look in PATTERNS if counts[look] >= max(1, limits["mixed"] * counts.total())]
        if len(looks) > 1:
            yield Doubt(DoubtKind.MIXED_COLUMN, f'the column "{field.name}" mixes {" and ".join(looks)}')


def doubts_of_run(selected: int, accepted: int) -> Iterator[Doubt]:
    """From the recipe's run on the very pages that it was made from."""
    if selected - accepted > max(1, WEIGHTS["doubt"]["most_lost"] * selected):
        yield Doubt(DoubtKind.REJECTIONS, f"only {accepted:,} of {counted(selected, 'item')} become records")
