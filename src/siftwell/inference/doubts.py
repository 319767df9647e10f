"""The lists that were passed over, and the reasons to check a recipe before trusting it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum

from siftwell.base.terminal import counted, shortened
from siftwell.inference.drafts import SetDraft
from siftwell.inference.kinds import mixed_looks
from siftwell.inference.scoring import WEIGHTS, Features, Scored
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
    rivals, tables = [], {chosen.value.record_set.table} - {None}
    for score, source, _ in sources:
        group, table = source.group, source.record_set.table
        if table in tables:  # its rows with or without the header
            continue
        if group and score > 0 and group.selector and not any(group.gives_rows_of(one) for one in groups):
            groups.append(group)
            has_header = table and any(isinstance(one.column, str) for one in source.record_set.fields)
            tables |= {table} - {None}
            text = " ".join(line.text for line in group.outline.lines_in(group.members[0])[:_SHOWN])
            rivals.append(
                Rival(
                    str(table) if has_header else group.selector.css,
                    len(group.members),
                    shortened(text, _SHOWN),
                    chosen.score - score,
                )
            )
    return rivals[:_MOST_RIVALS]


def doubts_of(draft: SetDraft, chosen: Scored[Source], rivals: Sequence[Rival]) -> Iterator[Doubt]:
    limits = WEIGHTS["doubt"]
    if rivals and rivals[0].gap < limits["least_lead"]:
        why = f"another list, of {counted(rivals[0].count, 'item')}, is nearly as likely to be the data"
        yield Doubt(DoubtKind.CLOSE_CHOICE, why)
    elif chosen.value.group and chosen.score < _least_score(chosen.features):
        yield Doubt(DoubtKind.WEAK_LIST, "the list does not look much like data")
    left_out = chosen.features.get("left_out", 0) ** 2
    if named := re.fullmatch(
        r"(\.[\w-]+):has\(.*", draft.record_set.each or ""
    ):  # others bear the items' name
        first = draft.trial.samples[0].document
        lacking = 1 - len(first.select(named[0])) / len(first.select(named[1]))
        left_out = max(left_out, lacking * (lacking > limits["most_strays"]))
    if left_out > limits["most_lost"]:
        yield Doubt(DoubtKind.LEFT_OUT, f"{left_out:.0%} of what looks like an item is not selected")
    for field in draft.record_set.fields:
        if not field.many and (looks := mixed_looks(draft.trial.texts(field).filled)):
            yield Doubt(
                DoubtKind.MIXED_COLUMN,
                f'the column "{field.name}" mixes {" and ".join(look.value for look in looks)}',
            )


def _least_score(features: Features) -> float:
    """A list that is a small part of its page, or may be in its frame, must look more like data."""
    is_aside = max(features.get("frame", 0), features.get("maybe_frame", 0), 1 - features.get("share", 1))
    limits = WEIGHTS["doubt"]
    return limits["least_score"] + is_aside * limits["more_if_aside"]


def doubts_of_run(selected: int, accepted: int) -> Iterator[Doubt]:
    """From the recipe's run on the very pages that it was made from."""
    if selected - accepted > max(1, WEIGHTS["doubt"]["most_lost"] * selected):
        yield Doubt(DoubtKind.REJECTIONS, f"only {accepted:,} of {counted(selected, 'item')} become records")
