"""JSON-LD, in which the same fact has many spellings."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

from siftwell.document import Element
from siftwell.document.text import without_entities
from siftwell.values import MachineText

LINKED_DATA = "script[type*='ld+json' i]"


class PageText(str):
    """A value that microdata takes from the page's own text, which is written for people."""

    __slots__ = ()


def is_linked_data(script: Element) -> bool:
    return script.matches(LINKED_DATA)


def nodes_of(data: Any) -> Iterator[dict[str, Any]]:
    """The objects at the top of a block, out of whatever lists and `@graph`s wrap them."""
    waiting = [data]
    while waiting:
        value = waiting.pop()
        if isinstance(value, list):
            waiting += reversed(value)
        elif isinstance(value, dict):
            if "@graph" in value:
                waiting.append(value["@graph"])
            if "@graph" not in value or not all(key.startswith("@") for key in value):
                yield value


class Graph:
    """A page's JSON-LD objects, which may refer to each other by `@id`."""

    def __init__(self, blocks: list[Any]) -> None:
        self.nodes = list(nodes_of(blocks))

    @cached_property
    def _by_id(self) -> dict[str, dict[str, Any]]:
        """The fullest object under each `@id`, however nested."""
        by_id: dict[str, dict[str, Any]] = {}
        waiting: list[Any] = list(self.nodes)
        while waiting:
            value = waiting.pop()
            if isinstance(value, dict):
                if isinstance(name := value.get("@id"), str) and len(value) > len(by_id.get(name, ())):
                    by_id[name] = value
                waiting += value.values()
            elif isinstance(value, list):
                waiting += value
        return by_id

    def walk(self, data: Any, steps: Sequence[str | int]) -> list[Any]:
        """Follow keys and indexes, where one value and a list of one mean the same."""
        values = [data]
        for step in steps:
            if isinstance(step, int):
                values = values[step:][:1] if step >= -len(values) else []
            else:
                values = [member for value in values for member in self._members(value, step)]
        return values

    def literal(self, value: Any) -> Any:
        """The text or number that a value stands for: a brand may be a name, or an object that has one."""
        if isinstance(value, dict):
            node = self._resolved(value)
            is_picture = node.get("@type") == "ImageObject"
            keys = ("@value", "url", "contentUrl") if is_picture else ("@value", "name")
            value = next((node[key] for key in keys if key in node), value)
        if isinstance(value, dict):
            value = value.get("@value", value)
        return MachineText(without_entities(value)) if type(value) is str else value

    def _members(self, value: Any, key: str) -> list[Any]:
        if isinstance(value, dict):
            node = value if key in value else self._resolved(value)
            if key not in node:
                return []
            return node[key] if isinstance(node[key], list) else [node[key]]
        is_its_name = key == "name" and isinstance(value, str) and "://" not in value
        return [value] if is_its_name or value is None else []

    def _resolved(self, value: dict[str, Any]) -> dict[str, Any]:
        reference = value.get("@id")
        return self._by_id.get(reference, value) if isinstance(reference, str) else value
