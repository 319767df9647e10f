"""Pages from files and archives, put in a temporary state file so that requests can find them."""

from siftwell.extraction.context import pack, unpack
from siftwell.store.bodies import Packer
from siftwell.store.model import Driver, Visit
from siftwell.store.state import StateFile
from siftwell.store.stored_run import StoredRun
from siftwell.store.visits import insert_visits


class LoosePages:
    def __init__(self) -> None:
        self.state = StateFile(None)
        run = self.state.begin_run(Driver.ITERATOR, "{}", "[]", "", "")
        self.stored = StoredRun(self.state, run)
        self._packer = Packer()
        self._count = 0

    def add(self, visit: Visit, body: bytes | None = None, fetched_at: float = 0.0) -> None:
        """Add a page after those before it. A second copy of a page stays beside the first."""
        self._count += 1
        visit.id = visit.rank = self._count
        if body is not None:
            visit.body = self.state.bodies.keep(b"", fetched_at, self._packer.pack(body, visit.step))
        if not insert_visits(self.state.db, self.stored.run.id, [visit]):
            visit.context = pack({**unpack(visit.context), "#copy": self._count})
            insert_visits(self.state.db, self.stored.run.id, [visit])
