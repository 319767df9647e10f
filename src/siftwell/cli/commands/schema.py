from argparse import ArgumentParser, Namespace

from siftwell.cli.options import add_plugins, own_types


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("-o", "--output", metavar="FILE", default="-", help="a .json file (default: stdout)")
    add_plugins(parser)


def main(arguments: Namespace) -> int:
    import json

    from siftwell.errors import UsageError
    from siftwell.export.files import write_whole
    from siftwell.recipe.schema import recipe_schema

    text = json.dumps(recipe_schema(own_types(arguments)), indent=2) + "\n"
    if arguments.output == "-":
        print(text, end="")
    elif arguments.output.lower().endswith(".json"):
        write_whole(arguments.output, text)
    else:  # a recipe named here by mistake would be lost
        raise UsageError("the schema is JSON; end the output's name with .json")
    return 0
