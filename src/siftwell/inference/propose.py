"""From pages, and perhaps examples, to a recipe's text."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from siftwell.document import Document, Format
from siftwell.errors import InvalidValue
from siftwell.inference.aided import Lesson
from siftwell.inference.draft import SetDraft
from siftwell.inference.embedded import reply_next
from siftwell.inference.paging import next_link, numbered_links
from siftwell.inference.places import Example
from siftwell.inference.trial import Sample
from siftwell.inference.unaided import draft_unaided
from siftwell.inference.writing import recipe_text
from siftwell.recipe.crawl_plan import Crawl, Follow
from siftwell.recipe.recipe import Recipe
from siftwell.values.locales import find_locale

_LANGUAGE_METAS = "meta[http-equiv=content-language i],meta[property='og:locale'],meta[name=language i]"


@dataclass(frozen=True)
class Miss:
    """An example that gave no field."""

    name: str
    value: str
    nearest: str | None
    is_shown: bool  # it is on the first page, where nothing marks its place


@dataclass(frozen=True)
class Proposal:
    text: str | None  # the recipe as TOML; None if nothing sound was found
    misses: tuple[Miss, ...] = ()


def propose(samples: Sequence[Sample], examples: Mapping[str, str]) -> Proposal:
    """The examples are values on the first page. The other pages tell template from data.

    Raises InvalidValue if the first page starts like JSON and is not.
    """
    document = samples[0].document
    locale = None if document.format is Format.JSON else _locale(document)
    misses: list[Miss] = []
    if examples:
        wanted = [Example(name, value) for name, value in examples.items()]
        lesson = Lesson(samples, wanted, locale)
        draft = lesson.draft()
        learnt = {field.name for field in draft.record_set.fields} if draft else set()
        misses = [
            Miss(one.name, one.text, lesson.nearest(one), lesson.is_shown(one))
            for one in wanted
            if one.name not in learnt
        ]
    else:
        draft = draft_unaided(samples, locale)
    if draft is None:
        return Proposal(None, tuple(misses))
    recipe = Recipe(records=(draft.record_set,), crawl=_crawl(samples, draft), locale=locale)
    return Proposal(recipe_text(recipe, is_cautious=draft.is_cautious), tuple(misses))


def _crawl(samples: Sequence[Sample], draft: SetDraft) -> Crawl:
    urls = list(dict.fromkeys(sample.saved.url for sample in samples if sample.saved.url))
    follows = (_follow(sample.document) for sample in samples[:3]) if draft.is_listing else ()
    follow = next(filter(None, follows), None)
    return Crawl(start=tuple(urls[:1] if follow else urls), follow=(follow,) if follow else ())


def _follow(document: Document) -> Follow | None:
    if document.format is Format.JSON:
        try:
            path = reply_next(document)
        except InvalidValue:
            return None
        return Follow(json=path) if path else None
    selector = next_link(document) or numbered_links(document)
    if selector is None:
        return None
    return Follow(xpath=selector) if selector.startswith("/") else Follow(css=selector)


def _locale(document: Document) -> str | None:
    declared = [document.lang, *(meta.attr("content") for meta in document.root.select(_LANGUAGE_METAS))]
    found = next(filter(None, map(find_locale, declared)), None)
    return found and found.replace("_", "-")
