"""A whole recipe against the pages from before and after."""

from collections.abc import Sequence

from msgspec.structs import replace

from siftwell.inference.repair.findings import Finding, Repair
from siftwell.inference.repair.links import mend_follow
from siftwell.inference.repair.pairing import Sides
from siftwell.inference.repair.sets import SetRepair
from siftwell.inference.samples import Sample
from siftwell.recipe.recipe import Recipe


def mend(recipe: Recipe, before: Sequence[Sample], after: Sequence[Sample]) -> Repair:
    """Each side needs at least one page."""
    sides = Sides(before, after)
    findings: list[Finding] = []
    follows = list(recipe.crawl.follow or ())
    for position, follow in enumerate(follows):
        if (follow.css or follow.xpath) and not (follow.attr or follow.regex):
            follows[position], finding = mend_follow(follow, sides, f"crawl.follow[{position + 1}]")
            findings.append(finding)
    plans = []
    for plan in recipe.records:
        mended, more = SetRepair(recipe, plan, sides).settle()
        plans.append(mended)
        findings += more
    crawl = replace(recipe.crawl, follow=tuple(follows)) if follows else recipe.crawl
    return Repair(replace(recipe, crawl=crawl, records=tuple(plans)), tuple(findings))
