"""How much evidence is enough. The manual's page on monitoring lists these figures."""

CHURN = 0.1  # a smaller change is not worth a note
FEWEST = 4  # a smaller number of cases proves nothing
UNREAD = 0.125  # the share of items or links that may be shown and not read, as sold ones are
PAGES_OPENED = 40  # the most pages that are parsed to look for one sign


def has_risen(was: int, was_of: int, now: int, now_of: int, points: float) -> bool:
    """Whether a share gained those points, and three standard deviations more than chance would give."""
    if not (size := min(was_of, now_of)):
        return False
    before = min(was / was_of, 1)
    rise = round(now / now_of - before, 9)
    return rise >= points and round(rise * size, 6) > max(FEWEST, 3 * (before * (1 - before) * size) ** 0.5)
