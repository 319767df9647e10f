"""`--plugin FILE.py`: field types from a file of the user's own code.

A worker process cannot import such a file by name. So a type travels as its file's source and its own name,
and the worker runs that source once. This also serves lambdas, and machines that do not have the file.
"""

import hashlib
import inspect
import sys
import traceback
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

from siftwell.errors import UsageError
from siftwell.recipe.field import OwnTypes
from siftwell.values import KINDS

_EXAMPLE = 'TYPES = {"isbn": read_isbn}'


class PluginType:
    """One function of a plugin, in a form that can be pickled."""

    def __init__(self, path: Path, source: bytes, name: str) -> None:
        self.__name__ = name
        self.digest = hashlib.sha256(source).digest()
        self._made_from = path, source, name
        self._function = _functions(path, source)[name]

    def __call__(self, text: str) -> Any:
        return self._function(text)

    def __reduce__(self) -> tuple[Any, ...]:
        return PluginType, self._made_from


def load_plugins(files: Sequence[str]) -> OwnTypes:
    """The types of all these files. Each file is run once, however many recipes ask."""
    types: dict[str, PluginType] = {}
    homes: dict[str, Path] = {}
    for file in files:
        path = Path(file).absolute()
        try:
            source = path.read_bytes()
        except OSError as error:
            raise UsageError(f"--plugin {file}: cannot read it: {error.strerror}") from None
        try:
            names = _functions(path, source)
        except UsageError as error:
            raise UsageError(f"--plugin {file}: {error}") from None
        for name in names:
            if not homes.setdefault(name, path).samefile(path):
                raise UsageError(
                    f'--plugin {file}: {homes[name]} has a type "{name}" too; rename one of them'
                )
            types[name] = PluginType(path, source, name)
    return types


@cache
def _functions(path: Path, source: bytes) -> OwnTypes:
    """The file's table `TYPES` or, if it has none, the public functions that it defines."""
    module = _run(path, source)
    members = vars(module)
    table = members.get("TYPES", members.get("types") if isinstance(members.get("types"), Mapping) else None)
    if table is None:
        table = {
            name: member
            for name, member in members.items()
            if _is_defined_in(module, member) and not name.startswith("_")
        }
    if not table or not isinstance(table, Mapping):
        raise UsageError(f"it has no types. Define a function of the text for each, or list them: {_EXAMPLE}")
    for name, function in table.items():
        if not isinstance(name, str) or not callable(function) or inspect.iscoroutinefunction(function):
            raise UsageError(f"{name!r} must be a name for a plain function of the text, as in {_EXAMPLE}")
        if name in (*KINDS, "file"):
            raise UsageError(
                f'"{name}" is a built-in type. Rename yours, or list only your types: {_EXAMPLE}'
            )
    functions: dict[str, Callable[[str], Any]] = dict(table)
    return functions


def _is_defined_in(module: ModuleType, member: object) -> bool:
    is_function = callable(member) and not isinstance(member, type)
    return is_function and getattr(member, "__module__", None) == module.__name__


def _run(path: Path, source: bytes) -> ModuleType:
    # A name of its own, so that a plugin called types.py does not hide Python's module.
    module = ModuleType(f"siftwell_plugin_{hashlib.sha256(source).hexdigest()[:12]}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))  # for the modules beside it
    try:
        exec(compile(source, path, "exec"), vars(module))
    except (Exception, SystemExit) as error:
        lines = [
            each.lineno for each in traceback.extract_tb(error.__traceback__) if each.filename == str(path)
        ]
        place = f"line {lines[-1]}: " if lines else ""
        mend = "; a plugin is a Python file, saved as UTF-8" if b"\0" in source else ""
        raise UsageError(f"{place}{type(error).__name__}: {error}{mend}") from None
    return module
