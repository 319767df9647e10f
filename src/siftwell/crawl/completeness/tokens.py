"""Renews scraped tokens that have lapsed by the time that a run goes on, as with `--retry-failed`.

Say /search gave the token a1, and /api?token=a1 is now refused. Then /search is asked for again. It gives b2,
and /api?token=b2 takes the place of the refused request.
"""

from siftwell.extraction.results import Address
from siftwell.recipe.steps import Step, StepKind
from siftwell.steps.edges import LISTING_KEY
from siftwell.steps.outcomes import Cause, Fault
from siftwell.store.journal import Journal
from siftwell.store.model import Visit
from siftwell.store.stored_run import StoredRun
from siftwell.store.walks import Walks

_REFUSED = f"outcome = 'failed' AND status IN (401, 403, 419) AND step LIKE '{StepKind.FROM}:%'"
_REPLACED = Fault(Cause.REPLACED, "a request with a newer token took its place")


def renew(stored: StoredRun, journal: Journal) -> bool:
    """Ask again for the pages that led to requests which were refused. False if there are none."""
    sources: dict[int, Visit] = {}
    for refused in stored.visits_as_found(_REFUSED):
        page = stored.visit(refused.listing_id)
        while page.parent and page.parent not in sources:
            page = sources[page.parent] = stored.visit(page.parent)
    if not sources:
        return False
    # Items may have moved since, so a listing is asked for whole.
    for walk in Walks(stored):
        if any(visit.id in sources for visit in walk.visits):
            sources |= {visit.id: visit for visit in walk.visits}
    return journal.walk_again([page for page in sources.values() if page.cause is Cause.READ]) > 0


def drop_replaced(stored: StoredRun, journal: Journal) -> None:
    """Give up the listings that no item leads to any more. Parents go first, so their children follow."""
    for step in stored.recipe.steps.steps.values():
        if step.kind is not StepKind.FROM:
            continue
        wanted = _addresses(stored, step)
        visits = [each for each in stored.visits_as_found("1") if each.step == step.name]
        own = {each.id for each in visits}
        firsts = (each for each in visits if each.parent not in own)
        dropped = {each.id for each in firsts if Address(each.url, each.variant, each.context) not in wanted}
        contexts = {each.context for each in visits if each.id in dropped and LISTING_KEY in each.context}
        for each in visits:
            if each.listing_id in dropped or each.context in contexts:
                journal.revise(each, _REPLACED)


def _addresses(stored: StoredRun, step: Step) -> set[Address]:
    """All that the items of a step's parent lead to."""
    assert step.parent
    sources = step.asked_on, stored.recipe.steps.step_of(step.parent).name
    pages = (each for each in stored.visits_as_found(f"cause = '{Cause.READ}'") if each.step in sources)
    columns = (found.edges.get(step.name, []) for page in pages for found in stored.result(page).sets)
    return {
        each for column in columns for targets in column if not isinstance(targets, str) for each in targets
    }
