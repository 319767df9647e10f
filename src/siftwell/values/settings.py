"""The options of one field that bear on how its text is read, such as `locale`, `decimal` and `unit`.

The modules that know words and zones are imported only when a field needs them.
"""

from collections.abc import Mapping
from decimal import Decimal
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from siftwell.errors import UsageError
from siftwell.values.locales import find_locale, find_zone, language_of, unknown_locale

if TYPE_CHECKING:
    from siftwell.values.page_languages import Languages
    from siftwell.values.words import Words

DATE_ORDERS = ("DMY", "MDY", "YMD")


class Settings:
    """One field's options. A bad one raises UsageError here, before any text is read."""

    def __init__(
        self,
        locale: str | None = None,
        decimal: str | None = None,
        date_order: str | None = None,
        words: Mapping[str, Any] | None = None,
        *,
        per: str | bool = False,
        unit: str | None = None,
        timezone: str | None = None,
        year: str | None = None,
        out_of: Decimal | None = None,
    ) -> None:
        if year not in (None, "past", "next"):
            raise UsageError(f'year must be "past" or "next", not {year!r}')
        self.per = per
        self.unit = unit
        self.zone = None if timezone is None else find_zone(timezone)
        self.year = year
        self.out_of = out_of
        if decimal not in (None, ".", ","):
            raise UsageError(f'decimal must be "." or ",", not {decimal!r}')
        if date_order is not None and date_order not in DATE_ORDERS:
            raise UsageError(f'date_order must be "DMY", "MDY" or "YMD", not {date_order!r}')
        self.decimal = decimal
        self.date_order = date_order
        self._added: dict[str, Words] = {}
        if words not in (None, {}):
            from siftwell.values.words import with_additions

            self._added = with_additions(words)
        self.tag = locale
        if locale is not None and not (
            isinstance(locale, str) and (find_locale(locale) or language_of(locale) in self._added)
        ):
            raise unknown_locale(locale)
        self._langs = lru_cache(maxsize=32)(self._new_languages)

    def languages(self, lang: str | None) -> "Languages":
        """The languages to read a page in, by the recipe's locale, or else by the page's `lang`."""
        return self._langs(self.tag or lang)

    def _new_languages(self, tag: str | None) -> "Languages":
        from siftwell.values.page_languages import Languages

        return Languages(tag, self.tag is not None, self._added)
