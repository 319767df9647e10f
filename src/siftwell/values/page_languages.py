"""Decides which languages' words are tried on a page's text, and in what order."""

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any, TypeVar

from siftwell.errors import Reason
from siftwell.values.locales import find_locale, language_of
from siftwell.values.phrases import is_distinctive, key
from siftwell.values.refusals import Refusal, ambiguous
from siftwell.values.words import Words, built_in_languages, built_in_words

T = TypeVar("T")


class Languages:
    """The languages to try on a text: the locale's or the page's own, then English, then the rest."""

    def __init__(self, tag: str | None, stated: bool, added: Mapping[str, Words]) -> None:
        """`stated` says that `tag` is the recipe's locale. `added` has the languages with user's words."""
        self._tag = tag
        self._added = added
        # A page's lang supplies words, but only the recipe's locale is trusted to settle anything.
        self.stated = stated

    def _words(self, language: str) -> Words:
        return self._added.get(language) or built_in_words(language)

    @cached_property
    def locale(self) -> str | None:
        return find_locale(self._tag)

    @cached_property
    def stated_locale(self) -> str | None:
        """The locale, if it is the recipe's own and not only the page's `lang`."""
        return self.locale if self.stated else None

    @cached_property
    def own(self) -> Words | None:
        """The words of the locale's or the page's language. None if no language is known."""
        language = language_of(self.locale or self._tag or "")
        return self._words(language) if self.locale or language in self._added else None

    @cached_property
    def english(self) -> Words:
        return self._words("en")

    @cached_property
    def every(self) -> tuple[Words, ...]:
        languages = dict.fromkeys([*built_in_languages(), *self._added])
        return tuple(map(self._words, languages))

    @cached_property
    def near(self) -> tuple[Words, ...]:
        """The page's own language, and English, which turns up on pages in every language."""
        return tuple(dict.fromkeys([self.own or self.english, self.english]))

    @cached_property
    def is_certain(self) -> bool:
        """Whether the language is known. Templates say lang="en" whatever they hold."""
        return self.own is not None and (self.stated or self.own is not self.english)

    @cached_property
    def lacks_words(self) -> bool:
        """Whether the page's language has no data file, so that its limits and signs are unknown."""
        return self.own is not None and self.own.language not in built_in_languages()

    def find_near(self, section: str, phrase: str) -> Any:
        """What a phrase means in the page's own language or else in English; None if it is unknown."""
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
            raise ambiguous(f'has "{phrase}", which differs by language; set locale')
        return meanings.pop() if meanings else None

    def finder(self, *sections: str) -> Callable[[str], Any]:
        """A function that looks a phrase up in each of these sections in turn."""

        def find(phrase: str) -> Any:
            return next((found for one in sections if (found := self.find(one, phrase)) is not None), None)

        return find

    def read(self, reading: Callable[[Words], T]) -> T:
        """Read a whole text in one language. If the page's own cannot, all others that can must agree."""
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
                raise ambiguous(f"differs by language ({', '.join(values)}); set locale")
            if values:
                return next(iter(values.values()))
            # If a language knew the words and found them ambiguous, another language must not read them.
            if understood := [refusal for refusal in refusals if refusal.reason is not Reason.INVALID]:
                raise understood[0]
        raise refusals[0]
