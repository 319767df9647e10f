"""What a repair says about each part of a recipe, and the edits that it asks for."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

KeyPath = tuple[str | int, ...]  # the way to a part of the recipe, as in ("crawl", "follow", 0)
Keys = Mapping[str, str | int]


class Status(StrEnum):
    SOUND = "sound"
    MENDED = "mended"
    UNCHECKED = "unchecked"  # no page shows it
    UNSURE = "unsure"
    GONE = "gone"


class Edit(NamedTuple):
    """In one table of the recipe, these keys give way to those."""

    table: KeyPath
    was: Keys
    now: Keys


@dataclass(frozen=True)
class Finding:
    path: KeyPath
    status: Status
    evidence: str
    edit: Edit | None = None
    is_missed: bool = False  # unchecked, though the old pages show it

    @property
    def where(self) -> str:
        return "".join(f"[{key + 1}]" if isinstance(key, int) else f".{key}" for key in self.path)[1:]

    @property
    def is_doubt(self) -> bool:
        return self.status in (Status.UNSURE, Status.GONE)


@dataclass(frozen=True)
class Repair:
    findings: tuple[Finding, ...]

    @property
    def edits(self) -> list[Edit]:
        return [finding.edit for finding in self.findings if finding.edit]

    @property
    def is_sound(self) -> bool:
        """Pages may be missing because the links to them broke; with nothing mended, that is unexplained."""
        if any(finding.is_doubt for finding in self.findings):
            return False
        is_checked = any(finding.status is Status.SOUND for finding in self.findings)
        return bool(self.edits) or (is_checked and not any(finding.is_missed for finding in self.findings))


def settled(path: KeyPath, evidence: str, edit: Edit) -> Finding:
    """The finding for a part that works, either as it was or with the edit."""
    is_mended = edit.was != edit.now
    return Finding(path, Status.MENDED if is_mended else Status.SOUND, evidence, edit if is_mended else None)


def missed(path: KeyPath) -> Finding:
    why = "none of the new pages is of this kind; run the recipe, and repair again if that fails"
    return Finding(path, Status.UNCHECKED, why, is_missed=True)


def keys_of(part: object, *names: str) -> Keys:
    unset = {"read": "text"}
    return {name: value for name in names if (value := getattr(part, name)) != unset.get(name)}
