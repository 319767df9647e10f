"""A field's settings, and the languages in which its text is read."""

from collections.abc import Callable, Mapping
from functools import cached_property, lru_cache
from typing import Any, TypeVar

from siftwell.errors import Reason, UsageError
from siftwell.values.locales import find_locale, language_of, unknown_locale
from siftwell.values.phrases import key
from siftwell.values.refusals import Refusal, doubt
from siftwell.values.words import Words, built_in_languages, check_additions

T = TypeVar("T")

DATE_ORDERS = ("DMY", "MDY", "YMD")


class Settings:
    """The checked options of one field."""

    def __init__(
        self, locale: str | None, decimal: str | None, date_order: str | None, words: Mapping[str, Any] | None
    ) -> None:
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
        self._words: dict[str, Words] = {}
        self._speech = lru_cache(maxsize=32)(lambda tag: Speech(self, tag))

    def speech(self, lang: str | None) -> "Speech":
        """How a page is read: in the recipe's locale, or else in the page's own `lang`."""
        return self._speech(self.tag or lang)

    def words(self, language: str) -> Words:
        if language not in self._words:
            self._words[language] = Words(language, self.additions.get(language, {}))
        return self._words[language]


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

    def find(self, section: str, phrase: str) -> Any:
        """What a phrase means in the own language, else in English, else in any; None if it is unknown."""
        wanted = key(phrase)
        for words in (self.own, self.english):
            if words and wanted in words[section]:
                return words[section][wanted]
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
