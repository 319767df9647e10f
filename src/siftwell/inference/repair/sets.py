"""One record set: its items, then its fields, and last a run of the real extractor on the result."""

from collections import Counter
from collections.abc import Sequence

from msgspec.structs import replace

from siftwell.base.terminal import counted
from siftwell.document import visible_text
from siftwell.extraction.extractor import Extractor
from siftwell.extraction.results import SetResult, first_url
from siftwell.inference.repair.containers import Fit, Tracks
from siftwell.inference.repair.content import pair_up
from siftwell.inference.repair.fields import FieldRepair, Pairs
from siftwell.inference.repair.findings import Finding, Status
from siftwell.inference.repair.items import Item, ReadColumn, all_items, card_of, items_on
from siftwell.inference.repair.links import mend_empty_mark
from siftwell.inference.repair.pages import Side, Sides
from siftwell.inference.repair.witness import Places, is_same_value
from siftwell.recipe.field import Field
from siftwell.recipe.plan import RecordSet
from siftwell.recipe.recipe import Recipe

Outcome = tuple[RecordSet, list[Finding]]

_MOST_ITEMS = 150  # on which each candidate is run
_MOST_PAGES = 16
_LEVELS_TRIED = 3
_NO_PAGE = "none of the new pages is of this kind; run the recipe, and repair again if that fails"


class SetRepair:
    def __init__(self, recipe: Recipe, plan: RecordSet, sides: Sides) -> None:
        self._recipe = recipe
        self._plan = plan
        self._sides = sides
        self._where = f"records.{plan.name}"
        self._olds = self._results(plan, [old for old in sides.before if old.is_named_by(plan.pages)])

    def settle(self) -> Outcome:
        plan, findings = self._cards()
        marked = [old for old, result in self._olds.items() if result.marked_empty]
        if plan.empty and marked:
            empty, finding = mend_empty_mark(plan.empty, marked, self._sides, f"{self._where}.empty")
            plan, findings = replace(plan, empty=empty), [*findings, finding]
        if plan.detail:
            fields, more = self._details(plan.detail.fields)
            plan, findings = replace(plan, detail=replace(plan.detail, fields=fields)), findings + more
        return plan, findings

    def _results(self, plan: RecordSet, sides: Sequence[Side]) -> dict[Side, SetResult]:
        extractor = Extractor(replace(self._recipe, records=(replace(plan, pages=None),)))
        return {side: extractor.extract(side.saved, document=side.document).sets[0] for side in sides}

    def _cards(self) -> Outcome:
        plan, sides = self._plan, self._sides
        olds = [old for old, result in self._olds.items() if result.rows]
        if not olds:
            why = "the recipe reads no record of it from the old pages"
            is_shown = plan.pages is None or any(result.rejections for result in self._olds.values())
            is_doubt = is_shown and len(self._recipe.records) == 1
            return plan, [Finding(self._where, Status.UNSURE if is_doubt else Status.UNCHECKED, why)]
        if plan.regex or plan.json:
            news = [new for new in sides.after if new.is_named_by(plan.pages)]
            return plan, self._check_only(olds, news)
        alike = sides.like(set(olds))
        news = [new for new in alike if new.is_named_by(plan.pages)]
        news = news or [
            new for new in sides.after if plan.pages and new.saved.url and new.is_named_by(plan.pages)
        ]
        if not news:
            if plan.pages and any(
                new.saved.url and not new.detail_only for new in alike if self._is_moved(new)
            ):
                why = f"no new page's URL matches it, though {alike[0].saved.url} is like the old pages"
                return plan, [Finding(f"{self._where}.pages", Status.UNSURE, why)]
            return plan, [Finding(self._where, Status.UNCHECKED, _NO_PAGE, is_missed=True)]
        old_items = all_items(olds, plan)
        if not (plan.each or plan.table):
            return self._with_fields(plan, old_items, news)
        if not old_items:  # an XPath that gives strings
            return plan, self._check_only(olds, news)
        return self._with_items(old_items, news)

    def _is_moved(self, new: Side) -> bool:
        old = self._sides.counterpart[new]
        return len(old.holders.keys() & new.holders.keys()) * 2 > len(new.holders)

    def _with_items(self, old_items: list[Item], news: list[Side]) -> Outcome:
        plan = self._plan
        bare = {old for old, result in self._olds.items() if not result.rows and not result.rejections}
        others = [
            new for new in self._sides.like(bare) if new.is_named_by(plan.pages) and self._is_moved(new)
        ]
        tracks = Tracks(old_items, news, others, self._sides)
        where = f"{self._where}.{'table' if plan.table else 'each'}"
        current = tracks.fit(plan)
        is_tenable = current.covers or (current.selected > 0 and not tracks.by_content)
        attempts = []
        if is_tenable:
            attempts.append(self._attempt(current, old_items, news, where, tracks))
            if not _doubts(attempts[0]):
                return attempts[0]
        for fit in tracks.candidates(plan)[:_LEVELS_TRIED] if tracks.traced else ():
            attempts.append(self._attempt(fit, old_items, news, where, tracks))
            if not _doubts(attempts[-1]):
                break
        if attempts:
            return min(attempts, key=_doubts)
        if tracks.by_content:
            why = f"{counted(tracks.traced, 'old item')} can be seen, but no selector makes one item of each"
            return plan, [Finding(where, Status.UNSURE, why)]
        why = f"nothing on {counted(len(news), 'new page')} holds what the old items held, or looks like them"
        return plan, [Finding(where, Status.GONE, why)]

    def _attempt(
        self, fit: Fit, old_items: list[Item], news: list[Side], where: str, tracks: Tracks
    ) -> Outcome:
        plan, findings = self._with_fields(fit.plan, old_items, news)
        if plan.each != self._plan.each:
            plan = _told_by_a_field(plan, news)
        evidence = f"it selects {counted(fit.selected, 'item')} on {counted(len(news), 'page')}"
        evidence += f"; {fit.found:,} known by their old content" if tracks.by_content else ""
        strays = tracks.fit(plan).strays
        if (stray := self._accepted_stray(plan, strays)) and tracks.by_content:
            return self._plan, [
                Finding(where, Status.UNSURE, f'{evidence}, but also "{stray}", which is no item'),
                *findings,
            ]
        was, now = _source_of(self._plan), _source_of(plan)
        return plan, [
            Finding(where, Status.SOUND if was == now else Status.MENDED, evidence, was, now),
            *findings,
        ]

    def _accepted_stray(self, plan: RecordSet, strays: Sequence[tuple[Side, object]]) -> str | None:
        """The text of an element that is no item, and yet would become a record."""
        wanted = {element for _, element in strays}
        items = [
            item
            for item in all_items(dict.fromkeys(side for side, _ in strays), plan)
            if item.scope in wanted
        ]
        columns = [ReadColumn(self._recipe, items).read(field) for field in card_of(plan)]
        accepted = (item for item in items if not any(cells[item].problem for cells in columns))
        return next((" ".join(item.scope.text.split())[:60] for item in accepted), None)

    def _with_fields(self, plan: RecordSet, old_items: list[Item], news: list[Side]) -> Outcome:
        card = card_of(self._plan)
        names = [f"{self._where}.fields.{field.name}" for field in plan.fields] + [
            f"{self._where}.detail.link"
        ]
        # A table's header is found by its columns' names, so mending those may change its rows.
        for _ in range(2 if plan.table else 1):
            fields, findings = self._fields(card, names, old_items, all_items(news, plan))
            before = plan
            plan = replace(plan, fields=tuple(fields[: len(plan.fields)]))
            if plan.detail:
                plan = replace(plan, detail=replace(plan.detail, link=fields[-1]))
            if not plan.table or len(all_items(news, before)) == len(all_items(news, plan)):
                break
        if not plan.table and any(field.column is not None for field in fields):
            why = "the table has become a list, and not all of its columns are found there"
            return self._plan, [
                Finding(self._where, Status.UNSURE, why),
                *filter(lambda one: one.is_doubt, findings),
            ]
        if not any(finding.is_doubt for finding in findings) and (plan.each or plan.table):
            findings += self._shortfall(plan, news)
        return plan, findings

    def _fields(
        self, fields: Sequence[Field], names: Sequence[str], olds: list[Item], news: list[Item]
    ) -> tuple[list[Field], list[Finding]]:
        pairs = self._pairs(fields, olds, news)
        is_whole = all(item.element is None for item in news)
        if is_whole and pairs:  # the others may be pages of any kind
            model = next(iter(pairs)).side
            news = [new for new in news if new in pairs or new.side.is_built_like(model)]
        most = _MOST_PAGES if is_whole else _MOST_ITEMS
        news = news[:: 1 + len(news) // most]
        pairs = {new: pairs[new] for new in news if new in pairs}
        kept = list(dict.fromkeys([*pairs.values(), *olds[:: 1 + len(olds) // most]]))
        old, new, places = ReadColumn(self._recipe, kept), ReadColumn(self._recipe, news), Places()
        settled = [
            FieldRepair(field, self._recipe, old, new, pairs, places).settle(name)
            for field, name in zip(fields, names, strict=False)
        ]
        return [field for field, _ in settled], [finding for _, finding in settled]

    def _pairs(self, fields: Sequence[Field], olds: list[Item], news: list[Item]) -> Pairs:
        found = pair_up([item.phrases for item in olds], [item.phrases for item in news])
        pairs = {news[new]: olds[old] for new, old in found.items()}
        per_page = Counter(item.side for item in [*olds, *news])
        if max(per_page.values()) > 1:
            return pairs
        # Pages of one site share most of their phrases, so one of the record's own values must be there too.
        columns = [ReadColumn(self._recipe, list(pairs.values())).read(field) for field in fields]
        pairs = {
            new: old
            for new, old in pairs.items()
            if not new.side.is_about_another(old.side)
            and (_shows(new, _heading_of(old)) or any(_shows(new, cells[old].texts) for cells in columns))
        }
        by_page = {old.side: old for old in olds}
        for new in news:
            if self._sides.is_same_page(new.side) and self._sides.counterpart[new.side] in by_page:
                pairs[new] = by_page[self._sides.counterpart[new.side]]
        return pairs

    def _details(self, fields: tuple[Field, ...]) -> tuple[tuple[Field, ...], list[Finding]]:
        where = f"{self._where}.detail.fields"
        page_plan = RecordSet(name=self._plan.name, fields=fields)
        listings = {old for old, result in self._olds.items() if result.rows}
        linked = {
            first_url(to) for result in self._olds.values() for links in result.edges.values() for to in links
        }
        pages = [
            old
            for old in self._sides.before
            if old.is_html and (old not in listings or old.saved.url in linked)
        ]
        results = self._results(page_plan, pages)
        olds = [
            old for old in pages if any(value not in (None, []) for row in results[old].rows for value in row)
        ]
        if not olds:
            return fields, [Finding(where, Status.UNCHECKED, "no detail page is among the old pages")]
        news = [
            new for new in self._sides.like(set(olds)) if new.detail_only or self._is_moved(new) or listings
        ]
        if not news:
            return fields, [Finding(where, Status.UNCHECKED, _NO_PAGE, is_missed=True)]
        names = [f"{where}.{field.name}" for field in fields]
        mended, findings = self._fields(fields, names, all_items(olds, page_plan), all_items(news, page_plan))
        return tuple(mended), findings

    def _shortfall(self, plan: RecordSet, news: list[Side]) -> list[Finding]:
        """The extractor has the last word: the new pages must give records as the old ones did."""
        before, after = _accepted_share(list(self._olds.values())), self._results(plan, news)
        share = _accepted_share(list(after.values()))
        if share >= before - 0.2 and not any(result.broken for result in after.values()):
            return []
        causes = [
            one.broken or one.rejections[0].detail for one in after.values() if one.broken or one.rejections
        ]
        why = f"{share:.0%} of its items become records, against {before:.0%} before"
        return [Finding(self._where, Status.UNSURE, f"{why}: {causes[0][:200]}" if causes else why)]

    def _check_only(self, olds: list[Side], news: list[Side]) -> list[Finding]:
        """Patterns and JSON paths are not rewritten, but a broken one is named."""
        if not news:
            return [Finding(self._where, Status.UNCHECKED, _NO_PAGE, is_missed=True)]
        if doubts := self._shortfall(self._plan, news):
            return [
                Finding(
                    self._where, Status.UNSURE, f"{doubts[0].evidence}; regex and json are mended by hand"
                )
            ]
        old_rows = [row for old in olds for row in self._olds[old].rows]
        new_rows = [row for result in self._results(self._plan, news).values() for row in result.rows]
        (table,) = replace(self._recipe, records=(self._plan,)).tables()
        for position, column in enumerate(table.columns[: len(old_rows[0])]):
            had, has = (
                [row[position] for row in rows if row[position] not in (None, [])]
                for rows in (old_rows, new_rows)
            )
            if len(had) * 2 > len(old_rows) and not has:
                return [
                    Finding(f"{self._where}.fields.{column.name}", Status.UNSURE, "it is now always empty")
                ]
        return [Finding(self._where, Status.SOUND, f"it gives {counted(len(new_rows), 'record')}")]


def _told_by_a_field(plan: RecordSet, sides: list[Side]) -> RecordSet:
    """An item known by a part is best known by a required field: other pages may vary any other part."""
    outer, has, part = (plan.each or "").rpartition(":has(")
    if not has or part.count(")") != 1 or not part.endswith(")"):
        return plan
    wanted = [items_on(side, plan).members for side in sides]
    for field in plan.fields:
        if field.required and field.css and field.scope != "page" and "nth-" not in field.css:
            told = replace(plan, each=f"{outer}:has({field.css})")
            if [items_on(side, told).members for side in sides] == wanted:
                return told
    return plan


def _shows(new: Item, texts: Sequence[str]) -> bool:
    return any(
        len(text) > 4 and any(is_same_value(text, one) or text in one for one in new.phrases)
        for text in texts[:1]
    )


def _heading_of(item: Item) -> list[str]:
    return [visible_text(heading) for heading in item.scope.select("h1")[:1]]


def _doubts(outcome: Outcome) -> int:
    return sum(finding.is_doubt for finding in outcome[1])


def _source_of(plan: RecordSet) -> str:
    return f"table = {plan.table!r}" if plan.table else f"each = {plan.each!r}"


def _accepted_share(results: Sequence[SetResult]) -> float:
    accepted = sum(len(result.rows) for result in results)
    return accepted / (accepted + sum(len(result.rejections) - result.totals for result in results) or 1)
