from argparse import ArgumentParser, Namespace
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from siftwell.base.terminal import counted, printable
from siftwell.cli.options import add_variables, load_recipe
from siftwell.errors import UNTRUSTED

if TYPE_CHECKING:
    from siftwell.extraction.results import ItemTrace
    from siftwell.jobs.trial import PageTrial, SetTrial

_VALID_SHOWN = 3
_REJECTED_SHOWN = 3
_LINKS_SHOWN = 5


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("recipe", metavar="RECIPE", help="a TOML recipe")
    parser.add_argument(
        "page",
        metavar="URL",
        nargs="?",
        help="a URL, fetched once and kept, or a saved file (default: the first page of the step)",
    )
    parser.add_argument("--step", metavar="SET", help="read it as a page of this record set's `from`")
    parser.add_argument("--start", metavar="URL", help="with no URL: start here instead")
    add_variables(parser)
    parser.add_argument("--refresh", action="store_true", help="fetch the page again")
    parser.add_argument("--all", action="store_true", help="show every item and link, not just the first few")
    parser.add_argument("--detail", action="store_true", help="read the page as a detail page")
    parser.add_argument("--url", metavar="URL", help="where a saved file came from, to resolve its links")


def main(arguments: Namespace) -> int:
    from siftwell.jobs.trial import try_page
    from siftwell.jobs.trial_page import TriedPage, cache_beside, page_for, step_named, walk_to
    from siftwell.recipe.steps import CRAWL

    recipe = load_recipe(arguments, start=arguments.start)
    step = step_named(recipe, arguments.step, detail=arguments.detail)
    cache = cache_beside(Path(arguments.recipe), for_walk=arguments.page is None)
    if arguments.page is None:
        step = step or recipe.steps[CRAWL]
        page = walk_to(recipe, step, cache=cache, refresh=arguments.refresh)
    else:
        page = TriedPage(
            page_for(recipe, arguments.page, step, cache=cache, url=arguments.url, refresh=arguments.refresh)
        )
    trial = try_page(recipe, page, step)
    print("\n".join(map(printable, _lines(trial, arguments.all))))
    return UNTRUSTED if trial.is_broken else 0


def _lines(trial: "PageTrial", show_all: bool) -> Iterator[str]:
    page = trial.page
    yield f"Page: {page.source}"
    if page.fetched_at and page.url:
        yield f"  as of {page.fetched_at:%Y-%m-%d %H:%M} UTC; --refresh fetches it again"
    if trial.fault:
        yield f"  A run would count it as failed: {trial.fault}"
    is_wanted = any(one.applies or one.as_detail for one in trial.sets)
    for one in trial.sets:
        yield ""
        name = one.plan.name
        if one.as_detail:
            yield f"{name}: read as a detail page"
            yield from _counts([one.as_detail])
            yield from _items(page.source, [one.as_detail], show_all)
        elif one.applies:
            yield from _set_lines(page.source, one, show_all)
        else:
            yield f"{name}: pages = '{one.plan.pages}' does not match this URL, so a run skips it here."
            if one.items and not is_wanted:
                yield "If it did:"
                yield from _set_lines(page.source, one, show_all)
    if trial.is_script_shell:
        yield ""
        yield "The page is little more than scripts, so JavaScript may build it: try [crawl.browser]."
    yield ""
    yield from _link_lines(trial, show_all)


def _set_lines(source: str, one: "SetTrial", show_all: bool) -> Iterator[str]:
    from siftwell.cli.ledger import blanked_lines, sums_of

    plan, tally = one.plan, one.tally
    written = plan.selection
    found = f"{written} matches {counted(len(one.items), 'item')}" if written else "the page is one item"
    yield f"{plan.name}: {found}"
    if one.result.marked_empty:
        yield "  The page is marked as having no results."
    if one.result.broken:
        yield f"  The page is broken: {one.result.broken}"
    if one.items:
        yield from _counts(one.items)
        yield from _items(source, one.items, show_all)
        yield ""
    yield f"{plan.name}: {sums_of(tally)}"
    yield from (f"  {line}" for line in blanked_lines(tally))
    if plan.detail and tally.accepted:
        yield "  Their detail pages are not fetched here; try the URL of one to see its fields."


def _counts(items: Sequence["ItemTrace"]) -> Iterator[str]:
    fields = items[0].fields
    name_width = max(len(field.name) for field in fields)
    selector_width = min(50, max(len(field.selector) for field in fields))
    for position, field in enumerate(fields):
        matches = [item.fields[position].matches for item in items]
        count = f"{sum(matches):,} {'match' if sum(matches) == 1 else 'matches'}"
        if len(items) > 1:
            count += f" in {sum(map(bool, matches)):,} of {len(items):,} items"
        yield f"  {field.name:<{name_width}}  {field.selector:<{selector_width}}  {count}"


def _items(source: str, items: Sequence["ItemTrace"], show_all: bool) -> Iterator[str]:
    from siftwell.cli.traces import trace_lines

    shown = list(items if show_all else _examples(items))
    for item in shown:
        yield ""
        yield from trace_lines(source, item)
        if item.rejection and item.rejection.field and not any(field.problem for field in item.fields):
            yield f"  {item.rejection.detail}"
    if len(shown) < len(items):
        yield ""
        yield f"… and {counted(len(items) - len(shown), 'more item')}; --all shows them"


def _examples(items: Sequence["ItemTrace"]) -> list["ItemTrace"]:
    """The first valid items and the first rejected ones. A new kind of fault goes before a repeated one."""
    valid, repeats = [], []
    firsts: dict[object, ItemTrace] = {}
    for item in items:
        if item.rejection is None:
            valid.append(item)
        elif firsts.setdefault((item.rejection.field, item.rejection.reason), item) is not item:
            repeats.append(item)
    rejected = [*firsts.values(), *repeats]
    return sorted([*valid[:_VALID_SHOWN], *rejected[:_REJECTED_SHOWN]], key=lambda item: item.item)


def _link_lines(trial: "PageTrial", show_all: bool) -> Iterator[str]:
    if not trial.links:
        yield "Links to follow: none"
        return
    yield "Links to follow" + (":" if trial.page.url else ", as written (--url resolves them):")
    for links in trial.links:
        count = counted(len(links.urls), "link")
        if links.matches is not None and links.matches != len(links.urls):
            count += f" of {links.matches:,} matched; the rest are repeats, out of scope or not pages"
        yield f"  {links.origin}: {count}"
        shown = links.urls if show_all else links.urls[:_LINKS_SHOWN]
        yield from (f"    {url}" for url in shown)
        if len(shown) < len(links.urls):
            yield f"    … and {len(links.urls) - len(shown):,} more; --all shows them"
