"""A recipe as a tree of steps, in which the items of one step make the requests of the next.

    start pages, their next pages and links  reads regions
    └─ from:stores                           one request for each region; reads stores
       ├─ detail:stores                      one for each store, joined to it
       ├─ file:stores.photo                  one download for each store, joined to it
       └─ from:stock                         one for each store; reads stock

A request may need values from far up the tree, as in `/stock/{regions.code}/{id}`. Each step therefore knows
which keys its visits must carry for the steps below it.
"""

from collections.abc import Iterable, Mapping, Sequence
from datetime import date
from graphlib import CycleError, TopologicalSorter

from siftwell.base.columns import Column
from siftwell.errors import RecipeError
from siftwell.recipe.braces import Destination, check_braces, is_one_name
from siftwell.recipe.crawl_plan import Crawl
from siftwell.recipe.field import Field, OwnTypes
from siftwell.recipe.layout import columns_for, read_columns
from siftwell.recipe.namespace import Namespace
from siftwell.recipe.plan import JoinedSet, RecordSet
from siftwell.recipe.steps import CRAWL, SITEMAP, Step, StepKind
from siftwell.recipe.templates import PAGE_KEY, Template, spelled, strings_in
from siftwell.recipe.variables import Axis, Variable

MAX_DEPTH = 50
_DESTINATIONS = {"start": Destination.URL, "url": Destination.URL, "post": Destination.BODY}


class StepTree:
    """A recipe's steps by name. Making it checks every template, and may raise RecipeError."""

    def __init__(
        self, sets: Sequence[RecordSet], crawl: Crawl, variables: Mapping[str, Variable], types: OwnTypes
    ) -> None:
        self.sets = {each.name: each for each in sets}
        self._variables = variables
        self._types = types
        self._columns = {  # by record set, the field that fills each column
            each.name: {c.name: field for field in each.all_fields for c in columns_for([field], types)}
            for each in sets
        }
        self._names = Namespace(variables, self._columns)
        self.lines = {each.name: self._line_of(each) for each in sets}  # each set, then its ancestors
        self.steps = {CRAWL: self._crawl_step(crawl), SITEMAP: Step(SITEMAP, StepKind.SITEMAP)}
        # For each record set, its `value` fields in the order in which they can be filled in.
        self.computed: dict[str, list[tuple[Field, Template]]] = {}
        parents_first = sorted(sets, key=lambda each: len(self.lines[each.name]))
        for each in parents_first:
            self._add_steps(each)
        for each in parents_first:
            self.computed[each.name] = self._computed(each)
        for step in reversed(self.steps.values()):
            if step.kind in (StepKind.CRAWL, StepKind.FROM):
                self._settle_carried(step)

    def __getitem__(self, name: str) -> Step:
        """The step of that name. A callback's is made on the spot, since no recipe lists it."""
        return self.steps.get(name) or Step(name, StepKind.of(name))

    def step_of(self, record_set: RecordSet) -> Step:
        return self.steps[StepKind.FROM.named(record_set.name) if record_set.from_ else CRAWL]

    def children(self, record_set: RecordSet) -> list[Step]:
        """The steps that a record set's items lead to. The detail step, if any, comes first."""
        return [step for step in self.steps.values() if step.parent and step.parent.name == record_set.name]

    def joined_step(self, record_set: str) -> Step | None:
        """The step whose pages give the rest of a record set's fields."""
        return self.steps.get(StepKind.DETAIL.named(record_set))

    def columns(self, step: str, record_set: str) -> tuple[Column, ...]:
        """The columns that one of a step's pages fills for a record set."""
        plan = next((each for each in self[step].sets if each.name == record_set), self.sets[record_set])
        return read_columns(plan, self._types)

    def variable_of(self, key: str) -> str | None:
        name, dot, _ = key.partition(".")
        return name if name in self._variables and bool(dot) == self._variables[name].has_columns else None

    def variables_in(self, keys: Iterable[str]) -> list[str]:
        """The variables that these keys name, in the order of `[vars]`."""
        named = set(map(self.variable_of, keys))
        return [name for name in self._variables if name in named]

    def all_keys(self) -> set[str]:
        templates = (template for fields in self.computed.values() for _, template in fields)
        return {slot.key for each in templates for slot in each.slots}.union(
            *(step.keys for step in self.steps.values())
        )

    def field_of(self, key: str) -> Field | None:
        name, _, column = key.partition(".")
        return self._columns.get(name, {}).get(column)

    def sources_of(self, record_set: RecordSet, keys: Iterable[str]) -> set[str]:
        """The keys and, for those that name `value` fields, the keys that these are computed from."""
        found = set(keys)
        for field, template in reversed(self.computed[record_set.name]):
            if any(self._owns(record_set, key) and self.field_of(key) is field for key in found):
                found.update(slot.key for slot in template.slots)
        return found

    def _owns(self, record_set: RecordSet, key: str) -> bool:
        return key.partition(".")[0] == record_set.name and self.variable_of(key) is None

    # Building the steps

    def _line_of(self, record_set: RecordSet) -> list[RecordSet]:
        """The set, its parent, and so on up."""
        line = [record_set]
        while origin := line[-1].from_:
            names = [each.name for each in line]
            if origin.set in names:
                circle = " → ".join([*names[names.index(origin.set) :], origin.set])
                raise RecipeError(
                    f"records.{origin.set}.from: goes round in a circle ({circle}); "
                    "one record set must be read from the start pages"
                )
            if len(line) > MAX_DEPTH:
                raise RecipeError(f"records.{record_set.name}.from: is more than {MAX_DEPTH} steps deep")
            line.append(self.sets[origin.set])
        return line

    def _crawl_step(self, crawl: Crawl) -> Step:
        roots = tuple(each for each in self.sets.values() if not each.from_)
        step = Step(CRAWL, StepKind.CRAWL, roots, follow=crawl.follow or ())
        step.paginate, step.post = crawl.paginate, crawl.post
        self._split_headers(step, crawl)
        self._compile(step, "crawl", [], {"start": crawl.start, "headers": step.headers})
        # A variable with one value is only a constant, and makes no grid.
        self.is_grid = any(len(self._variables[name].values) != 1 for name in self.variables_in(step.keys))
        is_listed = crawl.start_file or crawl.paginate or crawl.sitemaps or self.is_grid
        step.follows_everything = crawl.follow is None and not is_listed
        is_given = crawl.follow is None and (crawl.start_file or crawl.sitemaps)
        step.is_part = bool(crawl.follow == () or is_given) and not crawl.paginate
        return step

    def _split_headers(self, step: Step, crawl: Crawl) -> None:
        """A header of `[crawl]` that varies belongs to the start pages' step. The others go everywhere."""
        page = crawl.paginate.param if crawl.paginate else None
        constants = {name: each.values[0] for name, each in self._variables.items() if len(each.values) == 1}
        self.common_headers: dict[str, str] = {}
        for name, text in crawl.headers.items():
            template = self._template(f"crawl.headers.{name}", text, [], page, Destination.BODY)
            if any(slot.key not in constants for slot in template.slots):
                step.headers[name] = text
                continue
            try:
                self.common_headers[name] = template.fill(constants)
            except ValueError as error:
                raise RecipeError(f"crawl.headers.{name}: {error}") from None

    def _add_steps(self, record_set: RecordSet) -> None:
        name = record_set.name
        if origin := record_set.from_:
            parent = self.sets[origin.set]
            step = Step(StepKind.FROM.named(name), StepKind.FROM, (record_set,), parent, origin, origin.link)
            step.follow, step.paginate, step.post = origin.follow or (), origin.paginate, origin.post
            step.is_part = origin.follow == () and not origin.paginate
            step.headers, step.asked_on = origin.headers, self.step_of(parent).name
            texts = {"url": origin.url, "fields": origin.fields, "headers": origin.headers}
            self._compile(step, f"records.{name}.from", self.lines[name][1:], texts)
            self.steps[step.name] = step
        if record_set.detail:
            joined = JoinedSet(name=name, fields=record_set.detail.fields, script=record_set.script)
            step = Step(StepKind.DETAIL.named(name), StepKind.DETAIL, (joined,), record_set)
            step.link, step.asked_on = record_set.detail.link, self.step_of(record_set).name
            self.steps[step.name] = step
        for field in record_set.all_fields:
            if field.is_file:
                step = Step(StepKind.FILE.named(f"{name}.{field.name}"), StepKind.FILE, parent=record_set)
                step.file, step.asked_on = field, self.step_of(record_set).name
                self.steps[step.name] = step

    def _compile(self, step: Step, path: str, line: list[RecordSet], texts: Mapping[str, object]) -> None:
        page = step.paginate.param if step.paginate else None
        if page in self._variables:
            raise RecipeError(f'{path}.paginate: "{page}" is counted by paginate, so take it out of [vars]')
        body = step.post and step.post.body
        for key, value in {**texts, "follow": [each.fields for each in step.follow], "post": body}.items():
            place = _DESTINATIONS.get(key, Destination.OTHER)
            for text in strings_in(value):
                step.templates[text] = self._template(f"{path}.{key}", text, line, page, place)

    def _template(
        self, path: str, text: str, line: list[RecordSet], page: str | None, place: Destination
    ) -> Template:
        lenient = self._names.lookup(path, line, page, is_strict=False)
        # Braces in a body may be code. An unknown name is an error only where it is the whole text.
        is_strict = place is not Destination.BODY or bool(
            (self._variables or line or page) and is_one_name(text)
        )
        template = Template(text, self._names.lookup(path, line, page) if is_strict else lenient)
        try:
            check_braces(template, place, lenient)
            for slot in template.slots:
                if (variable := self._variables.get(slot.key)) and slot.format:
                    spelled(slot, {slot.key: next(iter(Axis(slot.key, variable, date.today())))[slot.key]})
        except ValueError as error:
            raise RecipeError(f"{path}: {error}") from None
        return template

    def _computed(self, record_set: RecordSet) -> list[tuple[Field, Template]]:
        line = self.lines[record_set.name]
        made: dict[str, list[tuple[Field, Template]]] = {}  # a field has a template for each of its ways
        fixed = {name for each in line for name in self.variables_in(self.step_of(each).keys)}
        for field in record_set.all_fields:
            for text in (way.value for way in field.alternatives or [field] if way.value is not None):
                path = f"records.{record_set.name}.fields.{field.name}.value"
                template = Template(text, self._names.lookup(path, line, but=field), has_secrets=False)
                made.setdefault(field.name, []).append((field, template))
                sources = (self.field_of(slot.key) for slot in template.slots)
                if late := next((each for each in sources if each and each.is_file and each.value), None):
                    raise RecipeError(
                        f"{path}: {late.name} is a file made from a value, so it comes too late"
                    )
                self._check_numbers(path, field, template)
                for name in self.variables_in(slot.key for slot in template.slots):
                    if name not in fixed and len(self._variables[name].values) != 1:
                        raise RecipeError(
                            f"{path}: {{{name}}} has several values, and no request on the way to "
                            f"{record_set.name} names it, so a record has none of its own"
                        )
        needs = {
            name: [
                source.name
                for _, template in ways
                for slot in template.slots
                if self._owns(record_set, slot.key) and (source := self.field_of(slot.key))
            ]
            for name, ways in made.items()
        }
        try:
            return [way for name in TopologicalSorter(needs).static_order() for way in made.get(name, ())]
        except CycleError as error:
            circle = " → ".join(reversed(error.args[1]))
            raise RecipeError(
                f"records.{record_set.name}.fields: these values need each other: {circle}"
            ) from None

    def _check_numbers(self, path: str, field: Field, template: Template) -> None:
        """Refuse a number made from JSON read as text, where 1.234 cannot be told from a German "1.234"."""
        for slot in template.slots if field.type in ("number", "money") and not field.decimal else ():
            source = self.field_of(slot.key)
            if source and source.json and source.type == "text" and not slot.format:
                raise RecipeError(
                    f"{path}: {{{slot.name}}} is JSON read as text, so its decimal mark is unknown; "
                    'give that field a type, or this one decimal = "." or ","'
                )

    def _settle_carried(self, step: Step) -> None:
        """Work out the keys that a step's visits carry. The steps below it must be settled first."""
        forms = (step.templates[text] for each in step.follow for text in strings_in(each.fields))
        carried = {slot.key for template in forms for slot in template.slots} - {PAGE_KEY}
        for record_set in step.sets:
            slots = (slot for _, template in self.computed[record_set.name] for slot in template.slots)
            carried.update(slot.key for slot in slots if self.variable_of(slot.key))
            for child in self.children(record_set):
                if not child.kind.adds_fields:
                    needed = self.sources_of(record_set, child.keys | child.carried)
                    self._refuse_files(child, needed)
                    carried.update(key for key in needed if not self._owns(record_set, key))
                    self._ask_on_detail_page(record_set, child, needed)
        step.carried = frozenset(carried)

    def _refuse_files(self, step: Step, needed: set[str]) -> None:
        for key in sorted(needed):
            if (field := self.field_of(key)) and field.is_file and field is not step.file:
                raise RecipeError(
                    f"records.{step.title}: its request cannot be made from {{{key}}}, which is known only "
                    'once that file is downloaded; use a field of type "url"'
                )

    def _ask_on_detail_page(self, parent: RecordSet, child: Step, needed: set[str]) -> None:
        """Move a request that needs a detail field to the detail page, with the values of its card."""
        fields = {key: self.field_of(key) for key in needed if self._owns(parent, key)}
        computed = {key for key, field in fields.items() if field and field.value is not None}
        late = {key for key, field in fields.items() if field not in parent.fields} - computed
        if not late:
            return
        if child.origin and child.origin.url is None:
            raise RecipeError(
                f"records.{child.title}.from: {{{min(late)}}} is read on a detail page, which comes "
                "after the page with the link or form; make the request with url"
            )
        detail = self.steps[StepKind.DETAIL.named(parent.name)]
        detail.carried |= needed - late - computed
        child.asked_on = detail.name
