"""What a converter may know about the page that a text is on: its language, URL, date and other values."""

import re
from collections.abc import Callable, Iterable
from datetime import datetime
from decimal import Decimal
from itertools import filterfalse
from typing import Any

from msgspec import Struct

# A value arrives as text, or as a number already (from JSON or a numeric cell).
Raw = str | int | float | Decimal
_NOTHING: frozenset[str] = frozenset()


class Context(Struct, eq=False):
    """The page around one field. Make one per field per page: it remembers what the page showed.

    `lang` is the page's lang attribute as written. `peers` gives the same field's raw texts on that
    page, and is called only when a value needs their evidence.
    """

    lang: str | None = None
    fetched_at: datetime | None = None
    base_url: str | None = None
    peers: Callable[[], Iterable[object]] | None = None
    rate: str | None = None  # set by a money field without `per`: the rate that its prices have
    _shown: dict[str, frozenset[str]] = {}

    def shown_by_peers(
        self, topic: str, shows: Callable[[str], Iterable[str]], silent: re.Pattern[str] | None = None
    ) -> frozenset[str]:
        """What `shows` finds in the field's texts on the page, such as decimal marks.

        The answer is worked out once for each `topic`. Texts that match `silent` are skipped, for speed.
        """
        if self.peers is None:
            return _NOTHING
        if (shown := self._shown.get(topic)) is None:
            texts = {peer for peer in self.peers() if isinstance(peer, str)}
            telling = filterfalse(silent.fullmatch, texts) if silent else texts
            shown = self._shown[topic] = frozenset(found for text in telling for found in shows(text))
        return shown


Converter = Callable[[Raw, Context], Any]
