"""Sums up a run, and says whether it can be trusted."""

from collections.abc import Sequence

from siftwell.extraction.tally import Tally
from siftwell.store.model import Stage
from siftwell.store.stored_run import StoredRun
from siftwell.verdict.checks import check_sets
from siftwell.verdict.losses import check_losses
from siftwell.verdict.summary import Loss, Matches, Summary, Urls

_CAUSES_KEPT = 20


def survey(stored: StoredRun, tallies: dict[str, Tally], *, finished: bool) -> Summary:
    """A run's URLs by outcome, and the problems among its pages."""
    outcomes = {outcome or "pending": count for outcome, count in stored.outcomes().items()}
    summary = Summary(
        finished,
        Urls(sum(outcomes.values()), **outcomes, reused=stored.reused()),
        tallies,
        stored.run.id,
        causes=[Loss(*row) for row in stored.notes(_CAUSES_KEPT)],
        follow={
            step.name_of(entry): Matches(*stored.follow_matches(step.name, place))
            for step in stored.recipe.steps.steps.values()
            for place, entry in enumerate(step.follow)
        },
    )
    check_losses(stored, summary)
    return summary


def judge(
    stored: StoredRun, tallies: dict[str, Tally], *, finished: bool, problems: Sequence[str] = ()
) -> Summary:
    """Run every check but drift. `problems` are those that the engine met."""
    summary = survey(stored, tallies, finished=finished)
    summary.problems[:0] = problems
    if summary.urls.fetched or summary.ok:  # with no page at all, an empty record set needs no report
        check_sets(stored.recipe.records, summary)
    if finished and summary.urls.fetched:
        summary.notes += [
            f'The follow entry "{entry}" matched on no page.'
            for entry, matches in summary.follow.items()
            if not matches.pages
        ]
        tree = stored.recipe.steps
        named = tree.variables_in(tree.all_keys())
        summary.notes += [
            f"No template names the variable {name}, so its values made no requests."
            for name, variable in stored.recipe.vars.items()
            if name not in named and len(variable.values) != 1
        ]
    return summary


def verdict_of(stored: StoredRun, tallies: dict[str, Tally]) -> Summary:
    """The verdict that a run ended with or, if it has not ended, how it stands."""
    if stored.run.stage is Stage.FINISHED and stored.run.summary:
        return Summary.from_json(stored.run.summary)
    return judge(stored, tallies, finished=False)
