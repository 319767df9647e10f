"""A field's settings, and the languages in which its text is read."""

from collections.abc import Callable, Mapping
from decimal import Decimal
from functools import cached_property, lru_cache
from typing import Any, TypeVar

from siftwell.errors import Reason, UsageError
from siftwell.values.locales import find_locale, language_of, unknown_locale
from siftwell.values.phrases import is_distinctive, key
from siftwell.values.refusals import Refusal, doubt
from siftwell.values.words import Words, built_in_languages, built_in_words, check_additions
from siftwell.values.zones import find_zone

T = TypeVar("T")

DATE_ORDERS = ("DMY", "MDY", "YMD")


class Settings:
    """The checked options of one field."""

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
        self.additions = {} if words is None else check_additions(words)
        self.tag = locale
        if locale is not None and not (
            isinstance(locale, str) and (find_locale(locale) or language_of(locale) in self.additions)
        ):
            raise unknown_locale(locale)
        self._words = {language: Words(language, added) for language, added in self.additions.items()}
        self._speech = lru_cache(maxsize=32)(lambda tag: Speech(self, tag))

    def speech(self, lang: str | None) -> "Speech":
        """How a page is read: in the recipe's locale, or else in the page's own `lang`."""
        return self._speech(self.tag or lang)

    def words(self, language: str) -> Words:
        return self._words.get(language) or built_in_words(language)


class Speech:
    """The languages to try on a text, the likeliest first."""

    def __init__(self, settings: Settings, tag: str | None) -> None:
        self._settings = settings
        self._tag = tag
        # A page's lang supplies words, but only the recipe's locale is trusted to settle anything.
        self.stated = settings.tag is not None

    @cached_property
    def locale(self) -> str | None:
        return find_locale(self._tag)

    @cached_property
    def own(self) -> Words | None:
        language = language_of(self.locale or self._tag or "")
        return self._settings.words(language) if self.locale or language in self._settings.additions else None

    @cached_property
    def english(self) -> Words:
        return self._settings.words("en")

    @cached_property
    def every(self) -> tuple[Words, ...]:
        languages = dict.fromkeys([*built_in_languages(), *self._settings.additions])
        return tuple(map(self._settings.words, languages))

    @cached_property
    def near(self) -> tuple[Words, ...]:
        """The own language, and English, which turns up on pages in every language."""
        return tuple(dict.fromkeys([self.own or self.english, self.english]))

    @cached_property
    def is_certain(self) -> bool:
        """Whether the language is known. Templates say lang="en" whatever they hold."""
        return self.own is not None and (self.stated or self.own is not self.english)

    @cached_property
    def is_unheld(self) -> bool:
        """Whether the language is one whose words for limits, signs and savings we lack."""
        return self.own is not None and self.own.language not in built_in_languages()

    def find_near(self, section: str, phrase: str) -> Any:
        wanted = key(phrase)
        return next((words[section][wanted] for words in self.near if wanted in words[section]), None)

    def find(self, section: str, phrase: str) -> Any:
        """What a phrase means in the own language, else in English, else in any; None if it is unknown."""
        if (meaning := self.find_near(section, phrase)) is not None:
            return meaning
        if self.is_certain and not is_distinctive(phrase):
            return None
        wanted = key(phrase)
        meanings = {words[section][wanted] for words in self.every if wanted in words[section]}
        if len(meanings) > 1:
            raise doubt(f'has "{phrase}", which differs by language; set locale')
        return meanings.pop() if meanings else None

    def finder(self, *sections: str) -> Callable[[str], Any]:
        def find(phrase: str) -> Any:
            return next((found for one in sections if (found := self.find(one, phrase)) is not None), None)

        return find

    def read(self, reading: Callable[[Words], T]) -> T:
        """Read a whole text in one language. Where none is known, all that can read it must agree."""
        others = (self.english,) if self.stated else self.every
        refusals: list[Refusal] = []
        for languages in ((self.own,) if self.own else (), others):
            values: dict[str, T] = {}
            for words in languages:
                try:
                    values[words.language] = reading(words)
                except Refusal as refusal:
                    refusals.append(refusal)
            if len(set(values.values())) > 1:
                raise doubt(f"differs by language ({', '.join(values)}); set locale")
            if values:
                return next(iter(values.values()))
            # A language that understood the words and still refused has the last say.
            if understood := [refusal for refusal in refusals if refusal.reason is not Reason.INVALID]:
                raise understood[0]
        raise refusals[0]
