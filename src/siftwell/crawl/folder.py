"""The folder that a run's downloads go to. The state file holds a receipt for each, and never the file."""

import hashlib
import os
import shutil
from pathlib import Path

from siftwell.base.paths import StrPath
from siftwell.errors import UsageError
from siftwell.extraction.results import RECEIPT_TYPE, decode_receipt
from siftwell.fetch.messages import FileTarget
from siftwell.recipe.steps import StepKind
from siftwell.store.journal import Journal
from siftwell.store.model import Ending, Visit
from siftwell.store.state import StateFile
from siftwell.store.stored_run import StoredRun

_AT_A_TIME = 500


class FileFolder:
    def __init__(self, files: StrPath | None, output: StrPath | None, state: StrPath | None) -> None:
        """Unless `files` names the folder, it is named after the output file, or else the state file."""
        written = "-" if output is None else os.fspath(output)
        namesake = state if written == "-" or "://" in written or "{name}" in written else written
        if files is None and namesake is None:
            raise UsageError('the recipe downloads files: say where they go, as in files="downloads"')
        self.path = Path(files if files is not None else Path(namesake or "").with_suffix(".files"))
        existing = next(each for each in (self.path, *self.path.absolute().parents) if os.path.lexists(each))
        if not existing.is_dir() or not os.access(existing, os.W_OK):
            raise UsageError(
                f"cannot keep files in {self.path}: {existing} is not a folder that can be written"
            )
        # Runs may share the folder, but only one at a time has a given state file.
        owner = os.urandom(16) if state is None else os.fsencode(Path(state).resolve())
        self._partials = self.path / f".partial-{hashlib.sha256(owner).hexdigest()[:8]}"

    def destination(self, url: str) -> FileTarget:
        return FileTarget(self.path, self._partials, url)

    def lacks(self, state: StateFile, ended: Ending | Visit) -> bool:
        """Whether a kept reply is a receipt for a file that is no longer there."""
        if ended.body is None or ended.content_type != RECEIPT_TYPE:
            return False
        receipt = decode_receipt(state.bodies.content(ended.body))
        try:
            return (self.path / receipt.path).stat().st_size != receipt.size
        except OSError:
            return True

    def reopen_missing(self, stored: StoredRun, journal: Journal) -> None:
        """A run that goes on asks again for the files that were removed, or went to another folder."""
        ended = stored.visits_as_found(f"page.step LIKE '{StepKind.FILE}:%' AND page.outcome = 'fetched'")
        missing = [visit for visit in ended if self.lacks(stored.state, visit)]
        for start in range(0, len(missing), _AT_A_TIME):
            journal.walk_again(missing[start : start + _AT_A_TIME])

    def drop_partials(self) -> None:
        shutil.rmtree(self._partials, ignore_errors=True)
