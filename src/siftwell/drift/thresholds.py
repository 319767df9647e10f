"""Where ordinary churn ends and drift begins. The manual's page on monitoring lists these figures."""

from math import sqrt

from siftwell.verdict.summary import Mark

CHURN = 0.1
FALL = 0.2  # of items or pages, since the last good run
UNREAD = 0.125  # of items, where their pages still show them; a tenth may have been marked as sold
SLOW_FALL = 0.5  # since the best run
SLOW_FALL_FEWEST = 20  # a handful of items wanders that far by churn alone
SHIFT = 0.15  # in the share of records that fill a field, or whose matches differ
REJECTED_SHIFT = 0.05
FEWEST = 4  # a smaller number of cases proves nothing
_DEVIATIONS = 3
_DEVIATIONS_FROM_BEST = 5  # the best of many runs was partly luck


def exceeds_churn(cases: float, of: int, share: float = FALL) -> bool:
    """Whether so many cases are over the share, and more than a churn of a tenth would give by chance."""
    by_chance = CHURN * of + _DEVIATIONS * sqrt(CHURN * (1 - CHURN) * of)
    return cases >= FEWEST and cases > max(share * of, by_chance)


def share_fell(was: Mark, now: Mark, points: float, *, from_best: bool = False) -> bool:
    """Whether a share lost those points (twice as many from the best), or three quarters of itself."""
    if not was.of or not now.of:
        return False
    before, after = was.count / was.of, now.count / now.of
    lost = (before - after) * min(was.of, now.of)
    deviation = sqrt(before * (1 - before) * min(was.of, now.of))
    by_chance = (_DEVIATIONS_FROM_BEST if from_best else _DEVIATIONS) * deviation
    is_far = before - after >= points * (1 + from_best) - 1e-9 or after <= before / 4
    return is_far and round(lost, 6) > max(FEWEST, by_chance)
