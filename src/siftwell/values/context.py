"""What a converter may know beyond the text: the field's settings and the page around it."""

import re
from collections.abc import Callable, Iterable
from datetime import datetime
from decimal import Decimal
from itertools import filterfalse
from typing import Any

# A value arrives as text, or as a number already (from JSON or a numeric cell).
Raw = str | int | float | Decimal
_NOTHING: frozenset[str] = frozenset()


class Context:
    """The page around one field. Make one per field per page: it remembers what the page showed.

    `lang` is the page's lang attribute as written. `peers` gives the same field's raw texts on that
    page, and is called only when a value needs their evidence.
    """

    __slots__ = ("base_url", "fetched_at", "lang", "peers", "rate", "rates", "verdict")

    def __init__(
        self,
        lang: str | None = None,
        fetched_at: datetime | None = None,
        base_url: str | None = None,
        peers: Callable[[], Iterable[object]] | None = None,
    ) -> None:
        self.lang = lang
        self.fetched_at = fetched_at
        self.base_url = base_url
        self.peers = peers
        self.rates: frozenset[str] | None = None  # what the field's prices are for, once a rate asks
        self.rate: str | None = None  # the one rate that was admitted, though the field has no `per`
        self.verdict: frozenset[str] | None = None

    def shown_by_peers(
        self, shows: Callable[[str], Iterable[str]], silent: re.Pattern[str] | None = None
    ) -> frozenset[str]:
        """What `shows` finds in the field's other texts on the page, such as decimal marks. It is kept.

        `silent` matches texts in which it would find nothing, so that they can be skipped.
        """
        if self.peers is None:
            return _NOTHING
        if self.verdict is None:
            texts = {peer for peer in self.peers() if isinstance(peer, str)}
            telling = filterfalse(silent.fullmatch, texts) if silent else texts
            self.verdict = frozenset(habit for text in telling for habit in shows(text))
        return self.verdict


Converter = Callable[[Raw, Context], Any]
