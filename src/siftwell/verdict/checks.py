"""The checks on what was extracted, whether from a crawl or from saved pages."""

from collections.abc import Iterator, Sequence

from siftwell.base.terminal import counted
from siftwell.errors import Reason
from siftwell.extraction.results import Absence
from siftwell.extraction.tally import Parents, Tally
from siftwell.recipe.plan import RecordSet
from siftwell.verdict.fields import check_fields
from siftwell.verdict.summary import Summary

BAD_PAGE_SHARE = 0.01
GONE_SHARE = 0.5  # some sites answer 404 for a parent with no children, but a wrong URL does so for most
_CLASH_HINT = (
    ". If they are one thing, drop the fields that differ from page to page, such as a distance. "
    "If they are not, add a field to the key."
)
_SHELL_HINT = " The pages are little more than scripts, so JavaScript may build them: try [crawl.browser]."


def check_sets(sets: Sequence[RecordSet], summary: Summary, *, shows_losses: bool = True) -> None:
    """Add each record set's problems and notes. With `shows_losses`, failed requests are told elsewhere."""
    for record_set in sets:
        tally = summary.tallies[record_set.name]
        # A record set whose parent has no records is empty for that reason, which is reported already.
        if summary.finished and not (record_set.from_ and not summary.tallies[record_set.from_.set].accepted):
            summary.problems += _too_few(record_set, tally)
        summary.problems += _too_many_rejected(record_set, tally, stopped_early=summary.urls.pending > 0)
        check_fields(record_set, tally, summary)
        if record_set.from_:
            _check_parents(record_set.name, record_set.from_.set, tally.parents, summary, shows_losses)


def _check_parents(name: str, parent: str, parents: Parents, summary: Summary, shows_losses: bool) -> None:
    for kind, count in parents.absent.items():
        share = (
            "the one request" if parents.requests == 1 else f"{count:,} of the {parents.requests:,} requests"
        )
        sentence = f"{name}: {share} from {parent} "
        example = parents.examples[kind].rstrip(".")
        if kind is Absence.GONE:
            told = summary.problems if count > GONE_SHARE * parents.requests else summary.notes
            told.append(f"{sentence}found no page, such as {example}.")
        elif kind is Absence.UNASKED or (kind is Absence.LOST and not shows_losses):
            summary.problems.append(f"{sentence}gave no page, so rows may be missing. For one, {example}.")
    if parents.idle:
        summary.notes.append(
            f"{name}: {counted(parents.idle, 'record')} of {parent} made no request, for want of a "
            "link or a value."
        )


def _too_few(record_set: RecordSet, tally: Tally) -> Iterator[str]:
    name, least = record_set.name, record_set.checks.min_records
    if not tally.selected and not tally.empty_pages:
        selector = record_set.selection
        if tally.first_broken:
            why = tally.first_broken
        elif record_set.pages:
            why = f"no page's URL matched pages = '{record_set.pages}'"
        else:
            why = f"{selector} matched on no page" if selector else "no page gave one"
            why += f": {tally.first_hint}" if tally.first_hint else ""
        yield f"{name} has no items: {why.rstrip('.')}.{_SHELL_HINT if tally.script_shells else ''}"
    elif least is not None and tally.accepted < least:
        yield f"{name} has {counted(tally.accepted, 'record')}, and min_records asks for {least:,}."


def _too_many_rejected(record_set: RecordSet, tally: Tally, *, stopped_early: bool) -> Iterator[str]:
    # Cards whose detail pages or files lie beyond a page limit are no failures.
    excused = tally.excused + (tally.unjoined if stopped_early else 0)
    rejected, selected = tally.rejected - excused, tally.selected - excused
    allowed = record_set.checks.max_rejected
    if rejected > allowed * selected:
        example = tally.examples[max(tally.rejected_fields, key=tally.rejected_fields.__getitem__)]
        mend = _CLASH_HINT if example.reason is Reason.DUPLICATE else ""
        yield (
            f"{record_set.name}: {rejected:,} of {counted(selected, 'item')} ({rejected / selected:.0%}) "
            f"{'was' if rejected == 1 else 'were'} rejected, "
            f"and max_rejected allows {float(allowed) * 100:g}%. "
            f"For one, item {example.item} of {example.source}: "
            f"{example.detail.strip().splitlines()[0]}{mend}"
        )


def check_bad_pages(summary: Summary, failed: int, example: str | None) -> None:
    """Pages that failed or were broken are a problem past 1% of all, and a note below that."""
    # A record set with no item at all has been reported as such.
    broken = [tally for tally in summary.tallies.values() if tally.broken_pages]
    unreported = [tally for tally in broken if tally.selected or tally.empty_pages or not summary.finished]
    bad = failed + max((tally.broken_pages for tally in unreported), default=0)
    pages = summary.urls.fetched + failed
    if not bad:
        return
    examples = [*filter(None, [example, *(tally.first_broken for tally in unreported)])]
    hint = _SHELL_HINT if any(tally.script_shells for tally in unreported) else ""
    such = "; ".join(examples).rstrip(".")
    sentence = f"{bad:,} of {counted(pages, 'page')} failed or broke, such as {such}.{hint}"
    if bad > BAD_PAGE_SHARE * pages:
        summary.problems.append(sentence)
    elif unreported:
        summary.notes.append(sentence)
