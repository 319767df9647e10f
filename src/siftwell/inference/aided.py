"""With examples: whether they belong to an item of a list or to the page, and the field for each."""

from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from msgspec.structs import replace

from siftwell.document import Element, Format, Scope, visible_text
from siftwell.extraction.linked_data import is_linked_data, nodes_of
from siftwell.inference.cards import card_fields
from siftwell.inference.draft import SetDraft, drafted
from siftwell.inference.embedded import (
    LINKED_DATA,
    blocks_of,
    described_thing,
    leaves,
    reply_source,
    script_list,
)
from siftwell.inference.kinds import FEW, settled
from siftwell.inference.leads import Lead, leads_at
from siftwell.inference.learning import learn
from siftwell.inference.names import is_identifying, is_title
from siftwell.inference.places import Example, PageText, Place
from siftwell.inference.repeats import Group, PageSurvey, companion_of
from siftwell.inference.selectors import label_of
from siftwell.inference.shapes import likeness
from siftwell.inference.single import declares_one_thing
from siftwell.inference.trial import Sample, Trial
from siftwell.inference.unaided import WHOLE_PAGE, source_of, without_strays
from siftwell.recipe.field import Field
from siftwell.recipe.plan import RecordSet

_GROUPS_TRIED = 3
_TRAIL = ":is(ul,ol,nav):is([class*=crumb i],[id*=crumb i])"
_LARGE_PAGE = 1_000_000  # bytes; each selector that is tried costs a pass over the page


class _Home(NamedTuple):
    """The member of a group in which the most examples stand."""

    item: Element
    companion: Element | None
    places: dict[str, list[Place]]


class Lesson:
    def __init__(self, samples: Sequence[Sample], examples: Sequence[Example], locale: str | None) -> None:
        self._samples, self._locale = samples, locale
        self._document = document = samples[0].document
        self._text = PageText(document)
        self._most_places = 4 if len(document.body) > _LARGE_PAGE else 16
        located = [
            (one, []) if document.format is Format.JSON else self._text.locate(one) for one in examples
        ]
        self._examples = [example for example, _ in located]
        self._places = {example.name: places for example, places in located}

    @cached_property
    def _survey(self) -> PageSurvey:
        return PageSurvey(self._document)

    def draft(self) -> SetDraft | None:
        if self._document.format is Format.JSON:
            return self._from_json(reply_source(self._document))
        shown = next(filter(None, self._from_lists()), None)
        if _size(shown) < sum(map(bool, self._places.values())) or shown is None:
            whole = self._from_page()
            # One example that the list's items cannot give does not make the page one record.
            shown = shown if _size(shown) * 2 > _size(whole) else whole
        if shown and _describes_page(shown) and _size(whole := self._from_page()) >= _size(shown):
            shown = whole
        if _size(shown) == len(self._examples):
            return shown
        embedded = script_list(self._document)
        return max(shown, self._from_json(embedded and embedded.source), key=_size)

    def is_shown(self, example: Example) -> bool:
        return any(example.spans(place.text) for place in self._places[example.name])

    def nearest(self, example: Example) -> str | None:
        if self._document.format is not Format.JSON:
            return self._text.nearest(example)
        source = reply_source(self._document)
        items = Trial(self._samples[:1], source, self._locale).members[:200] if source else []
        return example.nearest_of(str(value) for item in items for _, value in leaves(item))

    # A list

    def _from_lists(self) -> Iterator[SetDraft | None]:
        found = sum(map(bool, self._places.values()))
        survey = self._survey
        holders = {
            above
            for places in self._places.values()
            for one in places
            for above in (one.element, *one.element.ancestors)
        }
        repeats = [members for members in survey.repeats if not holders.isdisjoint(members)]
        homes = [(members, home) for members in repeats if (home := self._home_in(members))]
        homes = [(members, home) for members, home in homes if len(home.places) * 2 >= found]
        for count in sorted({len(home.places) for _, home in homes}, reverse=True):
            level = {id(members): home for members, home in homes if len(home.places) == count}
            groups = survey.ranked([members for members, _ in homes if id(members) in level][:40])
            for group in groups[:_GROUPS_TRIED]:
                home = level[id(group.members)]
                if self._is_listing(group, home, found):
                    yield self._from_group(group, home)

    def _home_in(self, members: list[Element]) -> _Home | None:
        owners: dict[Scope, Element] = {member: member for member in members}
        if companion_of(members[0], members) is not None:
            for member in members:
                sibling = next((one for one in member.next_siblings if isinstance(one, Element)), member)
                owners.setdefault(sibling, member)
        held: dict[Element, dict[str, list[Place]]] = {}
        for name, places in self._places.items():
            for place in places:
                chain = (place.element, *place.element.ancestors)
                if (owner := next((owners[one] for one in chain if one in owners), None)) is not None:
                    held.setdefault(owner, {}).setdefault(name, []).append(place)
        if not held:
            return None

        def fit(item: Element) -> tuple[int, int]:
            whole = sum(
                any(one.is_all_of(at.text) for at in held[item].get(one.name, ())) for one in self._examples
            )
            return len(held[item]), whole

        item = max(held, key=fit)
        beside = (one for one, owner in owners.items() if owner == item and one != item)
        companion = next((one for one in beside if isinstance(one, Element)), None)
        return _Home(item, companion, held[item])

    def _is_listing(self, group: Group, home: _Home, found: int) -> bool:
        """A page of one record has lists too: of its facts, of its sections, of similar things."""
        is_prose = (
            group.members[0].tag == "p" and group.evenness < 0.8 and group.text > 150 * len(group.members)
        )
        if group.evenness < 0.35 or not group.slots or is_prose or home.item.closest(_TRAIL):
            return False
        members = set(group.members)
        outside = {
            name: [
                one.element
                for one in places
                if not one.attr and members.isdisjoint((one.element, *one.element.ancestors))
            ]
            for name, places in self._places.items()
        }
        is_heading = any(one.closest("h1") for name in home.places for one in outside[name])
        if is_heading and sum(bool(outside[name]) for name in home.places) * 2 > len(home.places):
            return False
        headings = {
            one: one if one.tag == "h1" else one.select_one("h1") for one in [home.item, *group.members[:40]]
        }
        if headings[home.item] is not None and len(set(headings.values()) - {None}) < max(
            2, 0.8 * len(headings)
        ):
            return False
        labels = {label for places in home.places.values() if (label := label_of(places[0].element))}
        labels = {label for label in labels if not any(label in one.text for one in self._examples)}
        others = " ".join(visible_text(one) for one in group.members[:8] if one != home.item)
        if any(label in visible_text(home.item) and label not in others for label in labels):
            return len(home.places) > len(labels) > 0
        if len(home.places) == found > 1 and group.evenness > 0.55:
            return True
        is_main = self._is_main(group)
        is_record = declares_one_thing(self._document) or described_thing(self._document) is not None
        if len(home.places) == found:
            # A link elsewhere only advertises the item; a page of one record does not link its own title.
            are_links = all(one.closest("a[href]") for elements in outside.values() for one in elements)
            is_teased = are_links and not is_record and all(map(is_title, home.places))
            return is_main or is_teased or not any(outside.values())
        return is_main and not is_record

    def _is_main(self, group: Group) -> bool:
        survey = self._survey
        is_among_best = group.rating >= 0.5 * survey.groups[0].rating > 0
        return is_among_best and group.evenness > 0.5 and group.text > 0.2 * survey.content()

    def _from_group(self, group: Group, home: _Home) -> SetDraft | None:
        source = source_of(group)
        if source is None:
            return None
        trial = Trial(self._samples, source, self._locale, sampled=True, keep=home.item)
        if home.item not in trial.members or len(trial.members) < 2:
            return None
        index = trial.members.index(home.item)
        fields = {}
        for example in self._examples:
            leads = leads_at(example, home.places.get(example.name, ()), home.item, home.companion, 6)
            leads += _column_leads(source)
            if field := learn(example, leads, trial, index):
                fields[example.name] = field
        codes = (field for field in fields.values() if is_identifying(field.name) and "_" not in field.name)
        if any(trial.read(field).distinct <= len(self._samples) < len(trial.members) for field in codes):
            return None  # items with one SKU are the offers or the sections of one product's page
        around = (place for name, places in self._places.items() if name not in fields for place in places)
        is_page_named = any(place.element.closest("h1") for place in around)  # as a page of one record is
        share = 1 if is_page_named else 0.5 if self._is_main(group) else 0.66
        if not _fill_other_items(fields.values(), trial, index, share):
            return None
        for example in self._examples:
            if example.name not in fields and (field := self._elsewhere(example, group, trial)):
                fields[example.name] = field
        if source.each:
            source = without_strays(source, card_fields(trial), Trial(self._samples, source, self._locale))
        whole = Trial(self._samples, source, self._locale)
        if home.item not in whole.members:
            return None
        return self._finished(fields, whole, whole.members.index(home.item), is_listing=True)

    def _elsewhere(self, example: Example, group: Group, trial: Trial) -> Field | None:
        """An example from another item, or from the page around the list."""
        places = self._places[example.name]
        members = set(group.members)
        for place in places:
            item = next((one for one in (place.element, *place.element.ancestors) if one in members), None)
            if isinstance(item, Element):
                other = Trial(self._samples, trial.source, self._locale, sampled=True, keep=item)
                leads = leads_at(
                    example, [one for one in places if item in one.element.ancestors], item, None, 6
                )
                leads += _column_leads(trial.source)
                return (
                    learn(example, leads, other, other.members.index(item)) if item in other.members else None
                )
        field = self._on_page(example, Trial(self._samples, WHOLE_PAGE, self._locale))
        return field and replace(field, scope="page")

    # A page of one record

    def _from_page(self) -> SetDraft | None:
        trial = Trial(self._samples, WHOLE_PAGE, self._locale)
        fields = {one.name: field for one in self._examples if (field := self._on_page(one, trial))}
        return self._finished(fields, trial, 0, is_listing=False)

    def _on_page(self, example: Example, trial: Trial) -> Field | None:
        leads = leads_at(
            example, self._with_remoteness(self._places[example.name]), None, None, self._most_places
        )
        for script, data in blocks_of(self._document):
            is_linked = is_linked_data(script)
            css = LINKED_DATA if is_linked else f"script#{script.attr('id')}"
            if is_linked or (script.attr("id") or "").isidentifier():
                for node in nodes_of(data) if is_linked else [data]:
                    paths = [
                        path for path, value in leaves(node, is_linked) if example.may_be_in(str(value)[:500])
                    ]
                    leads += [Lead(2.5, Field(name="", css=css, json=path)) for path in paths[:5]]
        return learn(example, leads, trial, 0)

    def _with_remoteness(self, places: list[Place]) -> list[Place]:
        """A record's facts stand near its heading; the same words further off are more often chance."""
        heading = self._document.root.select_one("h1")
        start = (heading.source_line if heading is not None else None) or 0
        lines = sorted({abs((place.element.source_line or 0) - start) for place in places})

        def remoteness(element: Element) -> float:
            rank = lines.index(abs((element.source_line or 0) - start))
            return 0.4 * min(rank, 6) + 2.5 * (self._survey.is_chrome(element) or element.tag == "option")

        return [place._replace(remoteness=remoteness(place.element)) for place in places]

    # JSON

    def _from_json(self, source: RecordSet | None) -> SetDraft | None:
        if source is None:
            return None
        trial = Trial(self._samples, source, self._locale)
        paths = [
            {
                one.name: held
                for one in self._examples
                if (held := [path for path, value in leaves(item) if one.may_be_in(str(value)[:500])])
            }
            for item in trial.members[: min(trial.pages.count(0), 500)]
        ]
        if not any(paths):
            return None
        index = max(range(len(paths)), key=lambda at: len(paths[at]))
        item = trial.members[index]
        some = Trial(self._samples, source, self._locale, sampled=True, keep=item)
        fields = {}
        for example in self._examples:
            leads = [Lead(1, Field(name="", json=path)) for path in paths[index].get(example.name, ())]
            if field := learn(example, leads, some, some.members.index(item)):
                fields[example.name] = field
        return self._finished(fields, trial, index, is_listing=True)

    def _finished(
        self, fields: dict[str, Field], trial: Trial, index: int, *, is_listing: bool
    ) -> SetDraft | None:
        typed = [
            self._typed(fields[one.name], one, trial, index) for one in self._examples if one.name in fields
        ]
        return drafted(typed, trial, is_listing=is_listing) if typed else None

    @staticmethod
    def _typed(field: Field, example: Example, trial: Trial, index: int) -> Field:
        """The field with its type, which must still give the example back."""
        if field.scope == "page":
            return field
        before = trial.read(field)
        typed = settled(field, trial, dates=example.date is not None or len(trial.members) >= FEW)
        if before.several and typed.type not in ("text", "url") and typed.on_invalid == "null":
            typed = settled(replace(field, first=True), trial)
        value = trial.read(typed).values[index]
        is_as_shown = field.type == "text" and example.number is None and value is not None
        if is_as_shown or example.equals(value) or not example.equals(before.values[index]):
            return typed
        on_invalid = "null" if before.unreadable else field.on_invalid
        return replace(field, required=before.coverage == 1, on_invalid=on_invalid)


def _column_leads(source: RecordSet) -> list[Lead]:
    """A table's cells, and the first two lines of each."""
    lines = [f"./text()[normalize-space()][{line}]" for line in (1, 2)]
    whole = [Lead(-0.5, column) for column in source.fields]
    return whole + [Lead(0.5, replace(column, xpath=line)) for column in source.fields for line in lines]


def _describes_page(draft: SetDraft) -> bool:
    """Whether the title is the page's: the list is then a part of one record, such as a player's seasons."""
    titles = [field for field in draft.record_set.fields if is_title(field.name)]
    return bool(titles) and all(field.scope == "page" and "_" not in field.name for field in titles)


def _size(draft: SetDraft | None) -> int:
    return len(draft.record_set.fields) if draft else 0


def _fill_other_items(fields: Collection[Field], trial: Trial, index: int, share: float) -> bool:
    """Whether most items of the first page have a share of the fields, with values of the example's kind."""
    readings = [trial.read(field if field.type == "url" else replace(field, type="text")) for field in fields]
    everywhere = list(zip(*(reading.values for reading in readings), strict=True))
    rows, later = everywhere[: trial.pages.count(0)], set(everywhere[trial.pages.count(0) :])
    if not rows:
        return False

    def is_alike(row: tuple[str | None, ...]) -> bool:
        pairs = zip(rows[index], row, strict=True)
        return sum(
            bool(own and other) and likeness(own, other or "") > 0.4 for own, other in pairs
        ) >= share * len(row)

    alike = list(filter(is_alike, rows))
    # Where the example's item changes from page to page and the rest do not, the rest are the template.
    is_template = rows[index] not in later and sum(row in later for row in alike) > 0.7 * len(alike)
    is_varied = (len(set(alike)) > 1 or len(rows) >= FEW) and not (is_template and len(set(alike)) > 2)
    is_whole_somewhere = sum(None not in row for row in alike) > 1 or len(alike) >= FEW
    return len(alike) > max(1, len(rows) / 2) and is_varied and is_whole_somewhere
