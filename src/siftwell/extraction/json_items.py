"""Items that are JSON values: from a reply, from scripts, from a variable, or of a schema.org type."""

from collections.abc import Sequence
from typing import Any

from siftwell.document import Document, Element, Format, storable
from siftwell.document.app_data import FoundValue, search, values_named
from siftwell.document.json_text import read_script
from siftwell.document.scripts import NamedValue, ScriptCode, ScriptData
from siftwell.errors import InvalidValue, Reason
from siftwell.extraction.items import Items, Matches
from siftwell.extraction.json_paths import MISSING, JsonPath, as_json, compiled
from siftwell.extraction.linked_data import LINKED_DATA, Graph, is_linked_data, nodes_of
from siftwell.extraction.outcomes import cut
from siftwell.extraction.results import Problem
from siftwell.recipe.field import Field


class JsonItems(Items):
    are_json = True
    members: list[Any]

    def __init__(self, members: Sequence[Any] = (), graphs: Sequence[Graph | None] = ()) -> None:
        self.members, self.faults = list(members), {}
        self.graphs: list[Graph | None] = list(graphs) or [None] * len(members)
        self._lines: list[int | None] = [None] * len(members)

    def add(self, members: Sequence[Any], line: int | None = None, graph: Graph | None = None) -> None:
        self.members += members
        self._lines += [line] * len(members)
        self.graphs += [graph] * len(members)

    def add_found(self, path: JsonPath, data: Any, line: int | None = None) -> bool:
        """Add what the path gives, and tell whether it fits the data."""
        found = path.search(data)
        self.add(_members(found), line)
        # Among a page's values, a filter that lets nothing through does not show that there are no results.
        self.marked_empty |= found == [] and (path.is_plain or line is None)
        return bool(_members(found))

    def add_fault(self, why: str, text: str, line: int | None, reason: Reason = Reason.INVALID) -> None:
        self.faults[len(self.members)] = Problem(reason, storable(why), cut(text.strip()))
        self.add([text.strip()], line)

    def lines(self) -> list[int | None]:
        return self._lines

    def markup(self, index: int) -> str:
        try:
            return storable(as_json(self.members[index]))
        except RecursionError:
            return "(nested too deeply to show)"

    def parts(self, field: Field) -> list[Matches] | None:
        return list(map(compiled(field.json or "@").matches, self.members, self.graphs))

    def fitting(self, test: str) -> list[int]:
        """The items for which a path is true. As in JMESPath, zero is true and an empty text is false."""
        path = compiled(test)
        found = (path.search(member) for member in self.members)
        return [
            index
            for index, one in enumerate(found)
            if one is not MISSING and one is not False and one not in (None, "", [], {})
        ]


def reply_items(data: Any, path: str) -> JsonItems:
    items = JsonItems()
    items.add_found(compiled(path), data)
    return items


def source_items(source: str, path: str) -> JsonItems:
    """The items in a reply that is a script."""
    items = JsonItems()
    _add_statements(items, compiled(path), read_script(source), 1)
    return items


def script_items(scripts: list[Element], written_path: str) -> JsonItems:
    path = compiled(written_path)
    blocks = _blocks(scripts)
    graph = _graph_of(blocks)
    items = JsonItems()
    for script, block in blocks.items():
        try:
            if isinstance(block, InvalidValue):
                raise block
            if is_linked_data(script):
                for one in block:
                    items.add(_linked_members(path, one.value), script.source_line, graph)
            else:
                _add_statements(items, path, block, script.source_line or 1)
        except InvalidValue as error:
            items.add_fault(f"the script cannot be read: {error.detail}", script.text, script.source_line)
    return items


def schema_items(document: Document, name: str, path: str | None) -> JsonItems:
    from siftwell.extraction.things import FoundThing, things_of_type

    blocks = _blocks(document.select(LINKED_DATA))
    graph, items = _graph_of(blocks), JsonItems()
    linked = [FoundThing(document.json, None)] if document.format is Format.JSON else []
    for script, block in blocks.items():
        if not isinstance(block, InvalidValue):
            linked += [FoundThing(one.value, script.source_line) for one in block]
        elif name.casefold() in script.text.casefold():
            items.add_fault(f"the script cannot be read: {block.detail}", script.text, script.source_line)
    for thing, line in things_of_type(name, linked, document):
        items.add(_linked_members(compiled(path), thing) if path else [thing], line, graph)
    return items


def variable_items(document: Document, name: str, scripts: str | None, path: str | None) -> JsonItems:
    named, fault = _values_named(document, name, scripts)
    # A name is also given to counts, captions and the empty list that a script starts from.
    containers = [one for one in named if isinstance(one.value, dict | list)]
    filled = [one for one in containers if one.value]
    plain = [one for one in named if one.value not in (None, "") and type(one.value) is not ScriptCode]
    chosen = filled or containers or plain
    items = JsonItems()
    try:
        differing = [
            one for one in chosen if one.value is not chosen[0].value and one.value != chosen[0].value
        ]
    except RecursionError:  # values that hold themselves
        differing = chosen[1:]
    if differing:
        places = ", ".join(list(dict.fromkeys(f'"{one.path}"' for one in [chosen[0], *differing]))[:6])
        why = f'"{name}" has different values, at {places}; give more of the path, or narrow it with script'
        items.add_fault(why, name, differing[0].line, Reason.AMBIGUOUS)
        items.broken = why
    elif chosen:
        items.add_found(compiled(path or "@"), chosen[0].value, chosen[0].line)
        # An empty list that other code goes on to use may be filled as the page runs.
        is_declared = not filled and chosen[0].path == f"window.{name}"
        items.marked_empty &= not fault and not (is_declared and document.source.count(name) > 1)
    if fault and not filled:
        items.broken = f'a script that has "{name}" cannot be read: {fault}'
    elif named and not chosen:
        items.hint = f'"{name}" has no value until its script is run'
    return items


def _values_named(document: Document, name: str, scripts: str | None) -> tuple[list[FoundValue], str | None]:
    if document.format.is_page:
        return values_named(name, document.select(scripts or "script"))
    if name.rpartition(".")[2] not in document.source:
        return [], None
    data = None if document.format is Format.JSON else ScriptData(document.source)
    found = data.found if data else [NamedValue((), document.json)]
    named = [FoundValue(path, value, None) for path, value in search(found, name)]
    return named, data.fault if data else None


def _blocks(scripts: list[Element]) -> dict[Element, list[NamedValue] | InvalidValue]:
    blocks: dict[Element, list[NamedValue] | InvalidValue] = {}
    for script in scripts:
        try:
            blocks[script] = read_script(script.text)
        except InvalidValue as error:
            blocks[script] = error
    return blocks


def _graph_of(blocks: dict[Element, list[NamedValue] | InvalidValue]) -> Graph:
    read = (block for script, block in blocks.items() if is_linked_data(script) and isinstance(block, list))
    return Graph([one.value for block in read for one in block])


def _add_statements(items: JsonItems, path: JsonPath, values: list[NamedValue], line: int) -> None:
    """Add what a path gives in each value of a script, starting at the value or else at its name."""
    if path.text == "@":  # the first variable, and not the options of every call after it
        values = [one for one in values if one.path and one.value][:1] or values
    for keys, value in values:
        while not items.add_found(path, value, line) and keys and path.text != "@":
            keys, value = keys[:-1], {keys[-1]: value}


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
