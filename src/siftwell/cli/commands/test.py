from argparse import ArgumentParser, Namespace

from siftwell.base.terminal import counted, printable
from siftwell.cli.options import add_plugins, load_recipe

_DIFFERENCES_SHOWN = 40


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("recipe", metavar="RECIPE", help="a TOML recipe")
    add("folder", metavar="DIR", help="a folder that `siftwell snapshot` wrote")
    add("--update", action="store_true", help="accept the differences as what is expected from now on")
    add("-v", "--verbose", action="store_true", help="list every difference, however many")
    add_plugins(parser)


def main(arguments: Namespace) -> int:
    from siftwell.jobs.fixtures import check_fixtures, explained, fixtures_in

    recipe = load_recipe(arguments)
    paths = fixtures_in(arguments.folder)
    differing = 0
    for checked in check_fixtures(recipe, paths, update=arguments.update):
        if checked.differences:
            differing += 1
            for line in explained(checked, None if arguments.verbose else _DIFFERENCES_SHOWN):
                print(printable(line))
            print()
    total = counted(len(paths), "fixture")
    if not differing:
        print(f"{total}, no differences.")
    elif arguments.update:
        print(f"Updated {differing:,} of {total}.")
    else:
        print(f"Differences in {differing:,} of {total}. If they are meant, --update accepts them.")
    return 1 if differing and not arguments.update else 0
