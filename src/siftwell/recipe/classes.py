"""Record classes: a record set written in Python, which compiles to the same plan as a recipe."""

from collections.abc import Callable, Mapping
from decimal import Decimal
from enum import Enum
from os import PathLike
from typing import Any, ClassVar, NamedTuple, TypeVar, Unpack, dataclass_transform, get_origin, get_type_hints

from msgspec.structs import replace

from siftwell.base.columns import Column
from siftwell.errors import RecipeError, UsageError
from siftwell.recipe.annotations import TYPE_NAMES, Annotation
from siftwell.recipe.field import Field
from siftwell.recipe.hints import unknown
from siftwell.recipe.keywords import FieldKeywords, SetKeywords
from siftwell.recipe.plan import RecordSet
from siftwell.recipe.recipe import Recipe
from siftwell.recipe.section import shown
from siftwell.recipe.shape import columns_of, kind_of, split_values, whole_value
from siftwell.recipe.syntax import looks_like_xpath
from siftwell.values import KINDS, Money, Rate

_RECIPE_OPTIONS = ("locale", "timezone", "vars", "crawl", "words")
_SET_OPTIONS = tuple(key for key in RecordSet.__struct_fields__ if key not in ("fields", "from_"))
_ITEM_SOURCES = ({"each"}, {"table", "sheet"}, {"regex"}, {"json", "script", "variable"}, {"schema"})


class _Declared(NamedTuple):
    steps: dict[str, Any]


class _Whole(NamedTuple):
    """An attribute that holds several columns as one Money, Rate or Range."""

    field: Field
    columns: tuple[str, ...]


class _Compiled(NamedTuple):
    recipe: Recipe
    casts: dict[str, Callable[[Any], Any]]
    wholes: tuple[_Whole, ...]


def field(css: str | None = None, **keywords: Unpack[FieldKeywords]) -> Any:
    """Declare a field of a Record, with the keys that a field has in a recipe.

    `type` may also be a function of the text. `detail=True` reads the field from the item's detail page.
    """
    steps: dict[str, Any] = dict(keywords)
    if css is not None:
        steps.setdefault("xpath" if isinstance(css, str) and looks_like_xpath(css) else "css", css)
    return _Declared(steps)


@dataclass_transform(kw_only_default=True, field_specifiers=(field,))
class Record:
    """Subclass this, with a record set's keys as class keywords and a `field(...)` for each attribute."""

    _options: ClassVar[dict[str, Any]] = {}
    _declared: ClassVar[dict[str, _Declared]] = {}
    _compiled: ClassVar[_Compiled | None] = None

    def __init_subclass__(cls, **options: Unpack[SetKeywords]) -> None:
        super().__init_subclass__()
        for key in options:
            if key not in (known := _SET_OPTIONS + _RECIPE_OPTIONS):
                raise RecipeError(f"{cls.__name__}: {unknown('class keyword', key, known)}")
        cls._options, cls._declared, cls._compiled = dict(options), {}, None
        for base in reversed(cls.__mro__):
            for name, value in vars(base).items():
                if isinstance(value, _Declared):
                    cls._declared[name] = value
                else:
                    cls._declared.pop(name, None)

    def __init__(self, **values: Any) -> None:
        compiled = _compile_once(type(self))
        names = [column.name for column in compiled.recipe.tables()[0].columns]
        names += [whole.field.name for whole in compiled.wholes]
        for name in values:
            if name not in names:
                raise TypeError(f"{type(self).__name__}: {unknown('field', name, names)}")
        for planned in compiled.recipe.records[0].all_fields:
            if planned.required and planned.default is None and planned.output and planned.name not in values:
                raise TypeError(f'{type(self).__name__}: the field "{planned.name}" needs a value')
        cells: dict[str, Any] = {}
        for whole in compiled.wholes:
            split = split_values(whole.field, [values.get(whole.field.name)])
            cells |= {name: column[0] for name, column in zip(whole.columns, split, strict=True)}
        vars(self).update(dict.fromkeys(names) | cells | values)

    def __eq__(self, other: object) -> bool:
        return vars(self) == vars(other) if type(other) is type(self) else NotImplemented

    def __repr__(self) -> str:
        return (
            f"{type(self).__name__}({', '.join(f'{name}={value!r}' for name, value in vars(self).items())})"
        )


R = TypeVar("R", bound=Record)
RecipeSource = Recipe | Mapping[str, Any] | str | PathLike[str]


def recipe_of(cls: type[Record]) -> Recipe:
    return _compile_once(cls).recipe


def build(cls: type[R], values: Mapping[str, Any]) -> R:
    """Make an instance from a record's columns, as extraction gives them."""
    compiled = _compile_once(cls)
    record = object.__new__(cls)
    held = vars(record)
    held.update(values)
    for name, cast in compiled.casts.items():
        if (value := held[name]) is not None:
            held[name] = (
                [one if one is None else cast(one) for one in value] if type(value) is list else cast(value)
            )
    for whole in compiled.wholes:
        held[whole.field.name] = whole_value(whole.field, [held[name] for name in whole.columns])
    return record


def as_recipe(source: RecipeSource | type[Record]) -> Recipe:
    if isinstance(source, Recipe):
        return source
    if isinstance(source, type) and issubclass(source, Record):
        return recipe_of(source)
    if isinstance(source, Mapping):
        return Recipe.from_dict(source)
    if isinstance(source, PathLike) or (isinstance(source, str) and not {"\n", "<"} & set(source)):
        return Recipe.load(source)
    raise UsageError(f"expected a Recipe, a Record class or the path of a recipe file, not {shown(source)}")


def _compile_once(cls: type[Record]) -> _Compiled:
    # Not at definition: a base class may be incomplete, and an annotation may name a later class.
    if cls._compiled is None:
        cls._compiled = _compile(cls)
    return cls._compiled


def _compile(cls: type[Record]) -> _Compiled:
    if not cls._declared:
        raise RecipeError(f'{cls.__name__} has no fields; add some like title: str = siftwell.field("h1")')
    options = _inherited_options(cls)
    name = options.pop("name", cls.__name__)
    top = {key: options.pop(key) for key in _RECIPE_OPTIONS if key in options}
    hints = _annotations(cls)
    annotations = {attribute: Annotation.of(hints.get(attribute, Any)) for attribute in cls._declared}

    types: dict[str, Callable[[str], Any]] = {}
    own, on_detail_page = dict[str, Any](), dict[str, Any]()
    for attribute, declared in cls._declared.items():
        steps = _infer(f"{cls.__name__}.{attribute}", declared.steps, annotations[attribute], types)
        (on_detail_page if steps.pop("detail", False) else own)[attribute] = steps
    if on_detail_page or "detail" in options:
        options["detail"] = {"link": options.get("detail"), "fields": on_detail_page}
    try:
        recipe = Recipe.from_dict({**top, "records": {name: {**options, "fields": own}}}, types=types)
    except RecipeError as error:
        problem = str(error).replace(f"records.{name}.fields.", f"{cls.__name__}.")
        raise RecipeError(problem.replace(f"records.{name}", cls.__name__)) from None

    built_in = [planned for planned in recipe.records[0].all_fields if planned.type not in types]
    for planned in built_in:
        _check_annotation(cls, planned, annotations[planned.name])
    _check_undeclared(cls, hints, recipe)
    casts: dict[str, Callable[[Any], Any]] = {}
    wholes = []
    for planned in built_in:
        annotation, columns = annotations[planned.name], columns_of(planned, types) if planned.output else ()
        if cast := annotation.cast(planned.type):
            casts |= {column.name: cast for column in columns if column.part in (None, "min", "max")}
        if columns and (planned.range or annotation.base in (Money, Rate)):
            wholes.append(_whole_of(planned, annotation, columns))
    return _Compiled(recipe, casts, tuple(wholes))


def _whole_of(planned: Field, annotation: Annotation, columns: tuple[Column, ...]) -> _Whole:
    """Pick the columns that the annotation can hold: a Decimal takes no currency, and Money no `per`."""
    if planned.type == "money" and annotation.base in (Decimal, float):
        planned, columns = replace(planned, type="number"), columns[:2]
    elif annotation.base is Money and planned.per is True:
        planned, columns = replace(planned, per=False), columns[:-1]
    return _Whole(planned, tuple(column.name for column in columns))


def _inherited_options(cls: type[Record]) -> dict[str, Any]:
    options: dict[str, Any] = {}
    for base in reversed(cls.__mro__):
        given = vars(base).get("_options", {})
        replaced = {"name"}
        if any(source & set(given) for source in _ITEM_SOURCES):
            replaced.update(*(source for source in _ITEM_SOURCES if not source & set(given)))
        options = {key: value for key, value in options.items() if key not in replaced} | given
    return options


def _annotations(cls: type[Record]) -> dict[str, Any]:
    try:
        hints = get_type_hints(cls)
    except NameError as error:
        raise RecipeError(
            f"{cls.__name__}: in an annotation, {error}; define it at the top of the module"
        ) from None
    return {name: hint for name, hint in hints.items() if ClassVar not in (hint, get_origin(hint))}


def _infer(
    where: str, given: dict[str, Any], annotation: Annotation, types: dict[str, Callable[[str], Any]]
) -> dict[str, Any]:
    """Complete a field's steps from its annotation. A function given as `type` is added to `types`."""
    steps = dict(given)
    if isinstance(choices := steps.get("choices"), Mapping):
        steps["choices"] = {
            text: one.value if isinstance(one, Enum) else one for text, one in choices.items()
        }
    elif choices is None and steps.get("type", "choice") == "choice" and annotation.choices():
        steps["choices"] = annotation.choices()

    if callable(function := steps.get("type")):
        steps["type"] = TYPE_NAMES[function] if function in list(TYPE_NAMES) else _register(function, types)
    elif not {"type", "choices", "fields"} & set(steps) and annotation.base not in (Any, object):
        if annotation.base not in TYPE_NAMES:
            raise RecipeError(
                f"{where}: cannot tell how to read {annotation.name}; pass type= a function of the text"
            )
        steps["type"] = TYPE_NAMES[annotation.base]

    if annotation.is_range:
        steps.setdefault("range", True)
    if annotation.base is Rate:
        steps.setdefault("per", True)
    if annotation.optional:
        steps.setdefault("required", False)
    if annotation.many and steps.get("type") != "orientation":  # which is a list by itself
        steps.setdefault("many", True)
    return steps


def _register(function: Callable[[str], Any], types: dict[str, Callable[[str], Any]]) -> str:
    name: str = getattr(function, "__name__", "function")
    while name in (*KINDS, "file") or types.setdefault(name, function) is not function:
        name += "_"
    return name


def _check_annotation(cls: type[Record], planned: Field, annotation: Annotation) -> None:
    """Refuse a field whose values may not be of its annotated type."""
    if planned.fields and annotation.many and (get_origin(annotation.base) or annotation.base) is dict:
        return
    if annotation.base is Any and not (annotation.many or annotation.is_range):
        return
    where = f"{cls.__name__}.{planned.name}"
    if not annotation.holds(planned.type, kind := kind_of(planned, {}), planned.choices):
        raise RecipeError(
            f'{where}: is annotated as {annotation.name}, but type "{planned.type}" gives {kind} values '
            "that may not fit it; change one of the two"
        )
    if annotation.is_range != planned.range and annotation.base not in (Any, object):
        raise RecipeError(
            f"{where}: a field is annotated as Range[...] when, and only when, it has range=True"
        )
    if annotation.base is Rate and planned.per is not True:
        raise RecipeError(f"{where}: is annotated as Rate, which needs per=True")
    if annotation.many != (planned.many or planned.type == "orientation"):
        raise RecipeError(f"{where}: a field is annotated as list[...] when, and only when, it gives a list")


def _check_undeclared(cls: type[Record], hints: Mapping[str, Any], recipe: Recipe) -> None:
    """Refuse an annotation that nothing would fill. One such as `price_currency` needs no field(...)."""
    columns = {column.name for column in recipe.tables()[0].columns}
    for name in hints:
        if name not in columns and not name.startswith("_") and not _is_overridden(cls, name):
            raise RecipeError(
                f'{cls.__name__}.{name}: say where to find it, with = siftwell.field("SELECTOR")'
            )


def _is_overridden(cls: type[Record], name: str) -> bool:
    return any(isinstance(vars(base).get(name), _Declared) for base in cls.__mro__)
