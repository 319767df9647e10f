import pickle
from datetime import date, datetime
from decimal import Decimal
from enum import Enum, StrEnum
from pathlib import Path
from typing import ClassVar, Literal

import pytest

import siftwell
from siftwell import Money, Recipe, RecipeError, Record, field
from siftwell.errors import UsageError
from siftwell.recipe.classes import as_recipe, recipe_of


class Stars(Enum):
    ONE = 1
    TWO = 2


class State(StrEnum):
    FREE = "for sale"


class Book(Record, each="li", key="upc", locale="en-GB"):
    shelf: ClassVar[str] = "A"
    upc: str = field(label="UPC")
    price: Decimal = field(".price", type="money")
    pages: int | None = field(".pages")


PAGE = "<li><p>UPC: a1</p><b class=price>£5.50</b><i>Two</i><u>for sale</u><s>1.5</s><s>2</s></li>"


def test_a_class_is_the_same_plan_as_a_recipe():
    fields = {
        "upc": {"label": "UPC"},
        "price": {"css": ".price", "type": "money"},
        "pages": {"css": ".pages", "type": "integer", "required": False},
    }
    data = {"locale": "en-GB", "records": {"Book": {"each": "li", "key": "upc", "fields": fields}}}
    assert recipe_of(Book) == Recipe.from_dict(data)
    assert recipe_of(Book) is recipe_of(Book)


def test_records_are_values():
    [book], _ = siftwell.extract(Book, PAGE)
    assert book == Book(upc="a1", price=Decimal("5.50"), price_currency="GBP")
    assert book != Book(upc="a1", price=Decimal("5.50"), price_currency="EUR")
    assert repr(book) == "Book(upc='a1', price=Decimal('5.50'), price_currency='GBP', pages=None)"
    assert pickle.loads(pickle.dumps(book)) == book


def test_the_constructor_checks_its_names():
    with pytest.raises(TypeError, match='did you mean "price"'):
        Book(upc="a", prize=1)
    with pytest.raises(TypeError, match='"price" needs a value'):
        Book(upc="a")


def test_values_have_their_annotated_types():
    class Rich(Record, each="li"):
        price: Money = field(".price")
        prices: list[Money] = field(".price")
        stars: Stars = field("i")
        state: State = field("u")
        word: Literal["One", "Two"] = field("./i")
        sizes: list[float] = field("s")
        shout: str = field("i", type=str.upper)
        nothing: Money | None = field("q")

    [rich], _ = siftwell.extract(Rich, PAGE)
    money = Money(Decimal("5.50"), "GBP")
    assert rich == Rich(
        price=money,
        prices=[money],
        stars=Stars.TWO,
        state=State.FREE,
        word="Two",
        sizes=[1.5, 2],
        shout="TWO",
    )
    assert rich.state is State.FREE
    assert list(map(type, rich.sizes)) == [float, float]


def test_the_annotation_picks_the_type():
    class Typed(Record):
        a: bool = field()
        b: "date" = field()
        c: datetime | None = field()
        d: list[str] = field(type="orientation")
        e: int = field(type=int)
        f = field()

    planned = [(one.type, one.required, one.many) for one in recipe_of(Typed).records[0].fields]
    assert planned == [
        ("boolean", True, False),
        ("date", True, False),
        ("datetime", False, False),
        ("orientation", True, False),
        ("integer", True, False),
        ("text", True, False),
    ]


def test_two_functions_of_one_name_stay_apart():
    class Two(Record):
        a: str = field("i", type=lambda text: text.lower())
        b: str = field("i", type=lambda text: text.upper())

    assert siftwell.extract(Two, PAGE)[0] == [Two(a="two", b="TWO")]


def test_a_subclass_adds_replaces_and_leaves_its_base_alone():
    class Listed(Book, table="table", name="listed"):
        price: Decimal = field(column="Price")
        note: str = field(column=3)

    class Further(Listed):
        pass

    [listed] = recipe_of(Listed).records
    assert (listed.name, listed.each, listed.table, listed.key) == ("listed", None, "table", ("upc",))
    assert [one.name for one in listed.fields] == ["upc", "price", "pages", "note"]
    assert recipe_of(Further).records[0].name == "Further"
    assert recipe_of(Book).records[0].fields[1].type == "money"


def test_a_class_has_variables(site):
    crawl = {"start": site.url + "/{city}", "delay": 0}

    class Event(Record, each="li", vars={"city": ["riga", "kaunas"]}, crawl=crawl):
        title: str = field()
        city: str = field(value="{city}")

    site.pages = {"/riga": "<li>Opera", "/kaunas": "<li>Jazz", "/tartu": "<li>Choir"}
    events = siftwell.run(Event).records()
    assert [(each.title, each.city) for each in events] == [("Opera", "riga"), ("Jazz", "kaunas")]
    assert list(siftwell.run(Event, vars={"city": ["tartu"]}).records()) == [
        Event(title="Choir", city="tartu")
    ]


def test_a_class_can_crawl_and_use_detail_pages():
    class Card(Record, each="li", detail="a", crawl={"start": "https://flats.test/"}):
        name: str = field("a")
        floor: int = field(label="Floor", type="floor", detail=True)

    recipe = recipe_of(Card)
    assert recipe.crawl.start == ("https://flats.test/",)
    assert [one.name for one in recipe.records[0].detail.fields] == ["floor"]


@pytest.mark.parametrize(
    ("annotation", "declared", "message"),
    [
        (Decimal, field(type="mony"), 'unknown type "mony"'),
        (str, field(lable="a"), 'did you mean "label"'),
        (int, field(type="money"), "annotated as int"),
        (str, field(type="date"), "annotated as str"),
        (Money, field(type="number"), "annotated as Money"),
        (Stars, field(choices={"many": 9}), "annotated as Stars"),
        (str, field(many=True), r"list\["),
        (Path, field(), "pass type="),
        (str, "h1", "say where to find it"),
    ],
)
def test_a_bad_field_is_named(annotation, declared, message):
    bad = type("Bad", (Book,), {"__annotations__": {"x": annotation}, "x": declared})
    with pytest.raises(RecipeError, match=rf"^Bad\.x.*{message}"):
        recipe_of(bad)


def test_an_unknown_class_keyword_fails_at_once():
    with pytest.raises(RecipeError, match='did you mean "each"'):
        type("Bad", (Record,), {}, eahc="li")


def test_anything_that_stands_for_a_recipe():
    path = Path(__file__).parents[2] / "examples" / "books.toml"
    recipe = Recipe.load(path)
    assert (
        as_recipe(path) == as_recipe(str(path)) == as_recipe(recipe.to_dict()) == as_recipe(recipe) == recipe
    )
    assert as_recipe(Book) is recipe_of(Book)
    with pytest.raises(UsageError, match="expected a Recipe"):
        as_recipe(PAGE)
