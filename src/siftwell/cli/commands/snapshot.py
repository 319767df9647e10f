from argparse import ArgumentParser, Namespace

from siftwell.base.terminal import counted
from siftwell.cli.options import add_plugins, at_least, load_recipe, next_command


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("recipe", metavar="RECIPE", help="a TOML recipe")
    add("sources", metavar="SOURCE", nargs="+", help="a file, a folder, a WARC archive, a state file, or -")
    add("--to", metavar="DIR", required=True, help="the folder of fixtures; it is made if need be")
    add("--url", metavar="URL", help="where the files came from, to resolve their links")
    add(
        "--limit",
        metavar="N",
        type=at_least(1),
        help="pick at most N varied pages (default: every file, and 12 from state files and archives)",
    )
    add_plugins(parser)


def main(arguments: Namespace) -> int:
    from siftwell.cli.ledger import say
    from siftwell.jobs.fixtures import snapshot

    recipe = load_recipe(arguments)
    taken = snapshot(recipe, arguments.sources, arguments.to, url=arguments.url, limit=arguments.limit)
    for each in taken:
        say(f"{each.path}: {counted(each.records, 'record')}, {counted(each.rejections, 'rejection')}")
    if not any(each.records for each in taken):
        say("Note: the recipe gives no record on any of these pages, so that is what they expect.")
    say(f"{counted(len(taken), 'fixture')} written. Check that they expect the right values, and then:")
    say(next_command(arguments, "test", arguments.recipe, arguments.to))
    return 0
