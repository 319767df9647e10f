"""What stands between a list's items: headings that date them, and adverts that pass for them."""

import re
from itertools import islice

from siftwell.inference.groups import Group
from siftwell.inference.kinds import main_look
from siftwell.inference.looks import Look, look_of
from siftwell.inference.markers import is_generated, markers_of
from siftwell.inference.outline import Box
from siftwell.inference.trial import Trial
from siftwell.recipe.field import Field

_ADVERT = re.compile(
    r"(?:^|[-_])(?:ads?|advert|advertisement|adsbygoogle|sponsored)(?:[-_](?:slot|banner|unit|label|badge))?$"
)
_MOST_ADVERTS = 0.25  # of the items. On a site of classified ads, all of them are called so.
_MOST_BOXES = 100
_LINES_BEFORE = 4


def heading_above(box: Box, trial: Trial, *, may_be_alone: bool = False) -> Field | None:
    """A field for the nearest box like this one, if such boxes stand between the items.

    With `may_be_alone` one over all the items will do, as when a page is filled by a single day.
    """
    around = list(islice(box.lineage(), 4))
    own = [one for wrapper in box.wrappers() for one in markers_of(wrapper)[:2]]
    paths = own + [markers_of(above)[0].then(" ", markers_of(box)[0]) for above in around[1:]]
    for path in sorted(paths, key=lambda one: -one.score):
        probe = trial.texts(Field(name="", above=path.css))
        looks = set(map(look_of, probe.filled))
        if probe.fill == 1 and (may_be_alone or probe.variety > 0) and len(looks) == 1:
            return Field(name="", above=path.css)
    return None


def date_heading(trial: Trial) -> Field | None:
    first = trial.items[0]
    lines = first.sample.outline.lines[max(first.box.start - _LINES_BEFORE, 0) : first.box.start]
    fields = (heading_above(line.box, trial) for line in reversed(lines) if look_of(line.text) is Look.DATE)
    dated = (one for one in fields if one and main_look(trial.texts(one).filled) is Look.DATE)
    return next((Field(name="date", above=one.above) for one in dated), None)


def adverts_in(group: Group) -> str | None:
    """CSS for the few members that are marked as adverts, and are built unlike the rest."""
    holders: dict[str, set[Box]] = {}
    for member in group.members:
        for box in group.outline.inside(member)[:_MOST_BOXES]:
            for name in box.classes:
                if ("ad" in name or "spons" in name) and _ADVERT.search(name) and not is_generated(name):
                    holders.setdefault(name, set()).add(member)
    names = [
        f".{name}"
        for name, members in holders.items()
        if len(members) <= _MOST_ADVERTS * len(group.members) and all(group.fit(box) < 1 for box in members)
    ]
    return ", ".join(names) or None
