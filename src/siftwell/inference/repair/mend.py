"""A whole recipe against the pages from before and after."""

import dataclasses
from collections.abc import Sequence

from msgspec.structs import replace

from siftwell.inference.repair.findings import Finding, Repair
from siftwell.inference.repair.links import mend_follow
from siftwell.inference.repair.pairing import Sides
from siftwell.inference.repair.sets import SetRepair
from siftwell.inference.samples import Sample
from siftwell.recipe.crawl_plan import Follow
from siftwell.recipe.field import Field
from siftwell.recipe.plan import RecordSet
from siftwell.recipe.recipe import Recipe


def mend(recipe: Recipe, before: Sequence[Sample], after: Sequence[Sample]) -> Repair:
    """Each side needs at least one page."""
    sides = Sides(before, after)
    follow, findings = _follows(recipe.crawl.follow or (), sides, "crawl")
    links: dict[str, Field] = {}
    plans = []
    for plan in recipe.records:
        mended, own_links, more = _with_step_links(recipe, plan, sides)
        if mended.from_ and mended.from_.follow:
            onward, of_links = _follows(mended.from_.follow, sides, f"records.{plan.name}.from")
            mended, more = replace(mended, from_=replace(mended.from_, follow=onward)), more + of_links
        plans.append(mended)
        links |= own_links
        findings += more
    plans = [
        replace(one, from_=replace(one.from_, link=links[one.name]))
        if one.from_ and one.name in links
        else one
        for one in plans
    ]
    crawl = replace(recipe.crawl, follow=follow) if follow else recipe.crawl
    return Repair(replace(recipe, crawl=crawl, records=tuple(plans)), tuple(findings))


def _follows(entries: Sequence[Follow], sides: Sides, owner: str) -> tuple[tuple[Follow, ...], list[Finding]]:
    follows, findings = list(entries), []
    for position, follow in enumerate(entries):
        if (follow.css or follow.xpath) and not (follow.attr or follow.regex):
            follows[position], finding = mend_follow(follow, sides, f"{owner}.follow[{position + 1}]")
            findings.append(finding)
    return tuple(follows), findings


def _with_step_links(
    recipe: Recipe, plan: RecordSet, sides: Sides
) -> tuple[RecordSet, dict[str, Field], list[Finding]]:
    """The links of steps from this set are read from its items, so they are mended as its fields."""
    links = {
        one.name: one.from_.link
        for one in recipe.records
        if one.from_ and one.from_.link and one.from_.set == plan.name
    }
    added = tuple(replace(link, name=f"link to {name}") for name, link in links.items())
    mended, findings = SetRepair(recipe, replace(plan, fields=plan.fields + added), sides).settle()
    own, extra = mended.fields[: len(plan.fields)], mended.fields[len(plan.fields) :]
    places = {f"records.{plan.name}.fields.link to {name}": f"records.{name}.from.link" for name in links}
    return (
        replace(mended, fields=own),
        {name: replace(now, name=was.name) for (name, was), now in zip(links.items(), extra, strict=True)},
        [dataclasses.replace(one, where=places.get(one.where, one.where)) for one in findings],
    )
