"""With no examples: which of a page's lists, tables and embedded JSON is its data."""

import dataclasses
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from siftwell.document import Format
from siftwell.inference.cards import card_fields
from siftwell.inference.columns import column_fields, table_source
from siftwell.inference.draft import SetDraft, drafted, uniquely_named
from siftwell.inference.embedded import described_thing, json_fields, reply_source, script_list
from siftwell.inference.kinds import settled
from siftwell.inference.repeats import Group, PageSurvey
from siftwell.inference.single import declares_one_thing, page_fields
from siftwell.inference.trial import Sample, Trial
from siftwell.recipe.field import Field
from siftwell.recipe.plan import RecordSet

WHOLE_PAGE = RecordSet(name="pages", fields=())
_GROUPS_TRIED = 4
_ESSENTIAL = ("title", "address", "link", "price")


def source_of(group: Group) -> RecordSet | None:
    if table := table_source(group.members):
        return table
    selector = group.selector()
    return RecordSet(name="items", each=selector, fields=()) if selector else None


def draft_unaided(samples: Sequence[Sample], locale: str | None) -> SetDraft | None:
    return next(filter(None, _Search(samples, locale).drafts()), None)


class _Search:
    def __init__(self, samples: Sequence[Sample], locale: str | None) -> None:
        self._samples = samples
        self._locale = locale
        self._document = samples[0].document

    def drafts(self) -> Iterator[SetDraft | None]:
        """The readings of the page, likeliest first."""
        document = self._document
        if document.format is Format.JSON:
            source = reply_source(document)
            yield self._from_json(source, is_listing=True) if source else None
            return
        survey = PageSurvey(document)
        content = max(survey.content(), 1)
        lists = [group for group in survey.groups if _may_be_main(group, content)][:_GROUPS_TRIED]
        main = lists[0] if lists else None
        share = main.text / content if main else 0
        thing = described_thing(document)
        record = self._from_page(survey)
        is_article = thing is not None and thing.name.endswith(("articles", "postings")) and share > 0.3
        if thing and not (is_article and thing.name != "job_postings"):
            described = self._from_json(thing, is_listing=False)
            if described and not (described.is_listing and share > 0.3):
                yield _with_price(described, record)
        facts = len(record.record_set.fields) if record else 0
        is_spec = main is not None and _lists_labels(main)
        if record and (
            declares_one_thing(document) or (facts > 2 and (is_spec or self._is_minor(main, share)))
        ):
            yield record
        embedded = script_list(document)
        if embedded and embedded.rating > 8 and (main is None or main.slots < 2 or main.text < 150):
            yield self._from_json(embedded.source, is_listing=True)
        yield from map(self._from_group, lists)
        for table in document.root.select("table:has(th)")[:3]:  # with rows too few or too plain to stand out
            if not survey.is_chrome(table) and (source := table_source(table.select(":scope > * > tr"))):
                yield self._from_source(source)
        yield record if facts > 1 else None

    def _is_minor(self, group: Group | None, share: float) -> bool:
        """Whether the list is a side dish: small, or the same on every page."""
        if group is None:
            return True
        selector = group.selector() if len(self._samples) > 1 else None
        texts = {
            tuple(one.text for one in page.document.select(selector)) for page in self._samples if selector
        }
        bodies = {page.saved.body for page in self._samples}
        is_template = len(texts) == 1 < len(bodies)
        return is_template or share < (0.4 if len(group.members) < 8 else 0.15)

    def _from_group(self, group: Group) -> SetDraft | None:
        source = source_of(group)
        return self._from_source(source) if source else None

    def _from_source(self, source: RecordSet) -> SetDraft | None:
        trial = Trial(self._samples, source, self._locale, sampled=not source.table)
        if not trial.members:
            return None
        if source.table:
            return self._finished(column_fields(trial), trial, is_listing=True)
        fields = card_fields(trial)
        if all(field.many or field.type == "url" for field in fields):
            return None
        source = without_strays(source, fields, Trial(self._samples, source, self._locale))
        return self._finished(fields, Trial(self._samples, source, self._locale), is_listing=True)

    def _from_json(self, source: RecordSet, *, is_listing: bool) -> SetDraft | None:
        trial = Trial(self._samples, source, self._locale)
        is_listing = is_listing or trial.pages.count(0) > 1
        return self._finished(json_fields(trial), trial, is_listing=is_listing) if trial.members else None

    def _from_page(self, survey: PageSurvey) -> SetDraft | None:
        trial = Trial(self._samples, WHOLE_PAGE, self._locale)
        return self._finished(page_fields(self._document, survey, trial), trial, is_listing=False)

    @staticmethod
    def _finished(fields: list[Field], trial: Trial, *, is_listing: bool) -> SetDraft | None:
        fields = [settled(field, trial) for field in uniquely_named(fields)]
        if not any(field.type != "url" for field in fields):
            return None
        return drafted(fields, trial, is_listing=is_listing)


def _may_be_main(group: Group, content: int) -> bool:
    """Not a menu, the page's own sections, an article's paragraphs or a few stray links."""
    if not group.rating or group.is_chrome or (group.evenness < 0.45 and group.members[0].tag != "tr"):
        return False
    if group.slots < 2 and group.members[0].tag == "p":
        return False
    return group.slots > 2 or len(group.members) >= 8 or group.text > 0.3 * content


def _with_price(described: SetDraft, record: SetDraft | None) -> SetDraft:
    """Where the JSON leaves the price out, the page may still show it."""
    own = described.record_set
    if record is None or described.is_listing or any("price" in field.name for field in own.fields):
        return described
    prices = [replace(one, scope="page") for one in record.record_set.fields if one.name == "price"]
    return dataclasses.replace(described, record_set=replace(own, fields=(*own.fields, *prices)))


def _lists_labels(group: Group) -> bool:
    """Whether the members are one record's facts, a label and a value each."""
    rows = group.members[:10]
    return all(len(row.select(":scope > *")) == 2 and row.select_one(":scope > th") for row in rows)


def without_strays(source: RecordSet, fields: Sequence[Field], trial: Trial) -> RecordSet:
    """Leave out the headers and adverts that share the items' class, but lack most of what items have."""
    usual = [reading for field in fields if (reading := trial.read(field)).coverage > 0.6]
    strays = {
        at
        for at in range(len(trial.members))
        if sum(not reading.found[at] for reading in usual) * 2 >= len(usual) > 1
        and all(not reading.found[at] for reading in usual if reading.field.name in _ESSENTIAL)
    }
    for reading in usual if strays and source.each else ():
        css = reading.field.css
        if (
            css
            and not css.startswith("+")
            and strays == {at for at, one in enumerate(reading.found) if not one}
        ):
            return replace(source, each=f"{source.each}:has({css})")
    return source
