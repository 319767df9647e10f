"""Rules for the source as a whole, which import-linter's layers do not see within a folder."""

import ast
from collections import defaultdict
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

SOURCE = Path(__file__).parents[1] / "src"


@pytest.fixture(scope="module")
def modules():
    """Each module's classes and imports, wherever in it they stand."""
    return {
        ".".join(path.relative_to(SOURCE).with_suffix("").parts).removesuffix(".__init__"): list(
            statements(ast.parse(path.read_bytes()))
        )
        for path in SOURCE.rglob("*.py")
    }


def statements(node):
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.ClassDef | ast.Import | ast.ImportFrom):
            yield child
        if not isinstance(child, ast.expr):
            yield from statements(child)


def test_each_class_name_is_used_once(modules):
    homes = defaultdict(list)
    for module, nodes in modules.items():
        for node in nodes:
            if isinstance(node, ast.ClassDef):
                homes[node.name.lstrip("_")].append(module)
    assert homes["Engine"] == ["siftwell.crawl.engine"]
    assert {name: found for name, found in homes.items() if len(found) > 1} == {}


def test_no_imports_go_in_a_circle(modules):
    def imported(node):
        if isinstance(node, ast.Import):
            return [alias.name for alias in node.names]
        if isinstance(node, ast.ImportFrom):
            assert not node.level, "imports are absolute"
            names = (f"{node.module}.{alias.name}" for alias in node.names)
            return [name if name in modules else node.module for name in names]
        return []

    graph = {module: {name for node in nodes for name in imported(node)} for module, nodes in modules.items()}
    del graph["siftwell"]  # it names the public classes for type checkers, and loads each on first use
    assert "siftwell.crawl.frontier" in graph["siftwell.crawl.engine"]
    TopologicalSorter(graph).prepare()  # raises CycleError, which lists the circle
