"""Items from a JSON reply, or from the JSON in a page's script elements."""

from typing import Any

from siftwell.document import Element, read_embedded_json, storable
from siftwell.errors import InvalidValue, Reason
from siftwell.extraction.fields import cut
from siftwell.extraction.items import Items, Matches
from siftwell.extraction.json_paths import MISSING, JsonPath, as_json, compiled
from siftwell.extraction.linked_data import Graph, is_linked_data, nodes_of
from siftwell.extraction.results import Problem
from siftwell.recipe.field import Field


class JsonItems(Items):
    are_json = True
    members: list[Any]

    def __init__(self, members: list[Any]) -> None:
        self.members = members

    def markup(self, index: int) -> str:
        try:
            return storable(as_json(self.members[index]))
        except RecursionError:
            return "(nested too deeply to show)"

    def parts(self, field: Field) -> list[Matches] | None:
        path = compiled(field.json or "@")
        return [path.matches(member) for member in self.members]


class _ScriptItems(JsonItems):
    def __init__(self) -> None:
        super().__init__([])
        self.faults = {}
        self._lines: list[int | None] = []
        self._graphs: list[Graph | None] = []

    def add(self, members: list[Any], script: Element, graph: Graph | None) -> None:
        self.members += members
        self._lines += [script.source_line] * len(members)
        self._graphs += [graph] * len(members)

    def add_unreadable(self, script: Element, error: InvalidValue) -> None:
        text = script.text.strip()
        why = f"the script cannot be read: {error.detail}"
        self.faults[len(self.members)] = Problem(Reason.INVALID, storable(why), cut(text))
        self.add([text], script, None)

    def lines(self) -> list[int | None]:
        return self._lines

    def parts(self, field: Field) -> list[Matches] | None:
        return list(map(compiled(field.json or "@").matches, self.members, self._graphs))


def reply_items(data: Any, path: str) -> Items:
    found = compiled(path).search(data)
    items = JsonItems(_members(found))
    items.marked_empty = found == []
    return items


def script_items(scripts: list[Element], written_path: str) -> Items:
    path = compiled(written_path)
    blocks: dict[Element, list[Any] | InvalidValue] = {}
    linked: list[Any] = []
    for script in scripts:
        try:
            blocks[script] = values = read_embedded_json(script.text)
        except InvalidValue as error:
            blocks[script] = error
        else:
            linked += values if is_linked_data(script) else ()
    graph = Graph(linked)
    items = _ScriptItems()
    for script, block in blocks.items():
        try:
            if isinstance(block, InvalidValue):
                raise block
            for data in block:
                if is_linked_data(script):
                    items.add(_linked_members(path, data), script, graph)
                else:
                    found = path.search(data)
                    items.add(_members(found), script, None)
                    # A filter that lets nothing through does not show that there are no results.
                    items.marked_empty |= found == [] and path.is_plain
        except InvalidValue as error:
            items.add_unreadable(script, error)
    return items


def _members(found: Any) -> list[Any]:
    if found is MISSING or found is None:
        return []
    return found if isinstance(found, list) else [found]


def _linked_members(path: JsonPath, data: Any) -> list[Any]:
    """Apply the path to the block as it is written; else to the list of its objects; else to each of them."""
    nodes = list(nodes_of(data))
    if path.text == "@":
        return nodes
    failure = None
    for shapes in ([data], [nodes], nodes):
        try:
            members = [member for shape in shapes for member in _members(path.search(shape))]
        except InvalidValue as error:
            failure = error
            continue
        failure = None
        if members := [member for member in members if member is not False]:
            return members
    if failure:
        raise failure
    return []
