"""What a repair says about each part of a recipe."""

from dataclasses import dataclass
from enum import StrEnum

from siftwell.recipe.recipe import Recipe


class Status(StrEnum):
    SOUND = "sound"
    MENDED = "mended"
    UNCHECKED = "unchecked"  # no page shows it
    UNSURE = "unsure"
    GONE = "gone"


@dataclass(frozen=True)
class Finding:
    where: str  # its key in the recipe
    status: Status
    evidence: str
    was: str = ""
    now: str = ""
    is_missed: bool = False  # unchecked, though the old pages show it

    @property
    def is_doubt(self) -> bool:
        return self.status in (Status.UNSURE, Status.GONE)


@dataclass(frozen=True)
class Repair:
    recipe: Recipe  # with the mended parts changed, and all others as they were
    findings: tuple[Finding, ...]

    @property
    def is_changed(self) -> bool:
        return any(finding.status is Status.MENDED for finding in self.findings)

    @property
    def is_sound(self) -> bool:
        """Pages may be missing because the links to them broke; with nothing mended, that is unexplained."""
        if any(finding.is_doubt for finding in self.findings):
            return False
        is_checked = any(finding.status is Status.SOUND for finding in self.findings)
        return self.is_changed or (is_checked and not any(finding.is_missed for finding in self.findings))
