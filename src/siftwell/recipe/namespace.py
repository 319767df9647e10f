"""What a name in a template stands for: a variable, a record set's column, or the page."""

from collections.abc import Mapping

from siftwell.errors import RecipeError
from siftwell.recipe.field import Field
from siftwell.recipe.hints import nearest
from siftwell.recipe.plan import RecordSet
from siftwell.recipe.templates import PAGE_KEY, Lookup
from siftwell.recipe.variables import Variable


class Namespace:
    def __init__(self, variables: Mapping[str, Variable], columns: Mapping[str, Mapping[str, Field]]) -> None:
        """`columns` has, by record set, the field that fills each column."""
        self._variables = variables
        self._columns = columns

    def lookup(
        self,
        path: str,
        line: list[RecordSet],
        page: str | None = None,
        *,
        but: Field | None = None,
        is_strict: bool = True,
    ) -> Lookup:
        """Make the function that resolves a template's names, for a record set and its ancestors (`line`).

        A name with no dot is a column of that set, or else a variable.
        """
        keys = {}
        for name, variable in self._variables.items():
            if not variable.has_columns:
                keys[name] = name
            elif variable.split:
                keys |= {f"{name}.{end}": f"{name}.{end}" for end in ("from", "to")}
            elif variable.values:
                keys |= {f"{name}.{column}": f"{name}.{column}" for column in variable.values[0]}
        for each in line:
            if each.name in self._variables and self._variables[each.name].has_columns:
                raise RecipeError(f"vars.{each.name}: a record set has this name too; rename one of them")
            for column, field in self._columns[each.name].items():
                if field is not but:
                    keys[f"{each.name}.{column}"] = key = f"{each.name}.{column}"
                    keys |= {column: key} if each is line[0] else {}
        keys |= {page: PAGE_KEY} if page else {}

        def lookup(name: str) -> str | None:
            owner, dot, _ = name.partition(".")
            variable = self._variables.get(owner)
            if name in keys or (dot and variable and variable.file):  # a file's columns are checked with it
                return keys.get(name, name)
            if not is_strict and not variable and not (dot and owner in self._columns):
                return None
            raise RecipeError(f"{path}: {self._why_unknown(name, list(keys), is_value=but is not None)}")

        return lookup

    def _why_unknown(self, name: str, known: list[str], *, is_value: bool) -> str:
        owner, dot, _ = name.partition(".")
        if owner in self._variables and self._variables[owner].split:
            return f"{{{name}}}: a range that is split has {{{owner}.from}} and {{{owner}.to}}"
        if name in self._variables:
            return f"{{{name}}} is a row; name one of its columns, as in {{{name}.COLUMN}}"
        if dot and owner in self._columns and not any(each.startswith(f"{owner}.") for each in known):
            return f"{{{name}}}: the record set {owner} is not one that leads here"
        if close := next((each for each in known if each.endswith(f".{name}")), None) or nearest(name, known):
            return f"{{{name}}} names no field or variable (did you mean {{{close}}}?)"
        if is_value:
            return f"{{{name}}} names no field or variable. A value cannot name what paginate counts"
        hint = f'add it to [vars], or write paginate = "{name}" to count it'
        return f"{{{name}}} names no field or variable; {hint}. A URL's own braces are written %7B and %7D"
