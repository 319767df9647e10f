import re
import subprocess
import sys
import tomllib
from decimal import Decimal
from importlib.resources import files

import pytest
from hypothesis import given
from hypothesis import strategies as st

from siftwell.errors import InvalidValue, Reason, UsageError
from siftwell.values import KINDS, Context, converter, fold, parse_value
from siftwell.values.words import check_additions

OPEN_TYPES = [name for name in KINDS if name not in ("choice", "quantity")]


def reason(type, text, **options):
    with pytest.raises(InvalidValue) as caught:
        parse_value(type, text, **options)
    return caught.value.reason


@pytest.mark.parametrize("type", OPEN_TYPES)
def test_blank_text_is_empty(type):
    assert reason(type, " \xa0\n") is Reason.EMPTY


def test_text_is_kept_and_an_id_is_trimmed():
    assert parse_value("text", " 12⁹⁹ [1] ") == " 12⁹⁹ [1] "
    assert parse_value("id", " 007 ") == "007"
    assert parse_value("id", Decimal("1E+3")) == "1000"


def test_fold_evens_out_case_diacritics_and_spacing_but_keeps_raised_digits():
    assert fold(" ŠIAURĖS\xa0 Łódź ") == "siaures lodz"
    assert fold("120¹ m²") == "120¹ m²"


def test_a_link_is_resolved_only_where_there_is_a_base():
    assert parse_value("url", " ../b?x=1 ", base_url="https://shop.test/a/c/") == "https://shop.test/a/b?x=1"
    assert parse_value("url", "../b") == "../b"
    assert parse_value("url", "HTTP://Shop.test") == "http://shop.test/"


@pytest.mark.parametrize("link", ["javascript:go()", " JaVa\tScript:go()", "http://", "http://[1"])
@pytest.mark.parametrize("base", [None, "https://shop.test/"])
def test_scripts_and_broken_links_are_refused(link, base):
    assert reason("url", link, base_url=base) is Reason.INVALID


def test_a_choice_matches_exactly_first_and_then_folded():
    choices = {"Š": "north", "S": "south", "Three": 3}
    assert [parse_value("choice", text, choices=choices) for text in ("Š", "S", "three ")] == [
        "north",
        "south",
        3,
    ]
    assert reason("choice", "s", choices=choices) is Reason.AMBIGUOUS
    assert reason("choice", "Four", choices=choices) is Reason.INVALID


def test_changed_choices_are_not_served_from_memory():
    choices = {"a": 1}
    assert parse_value("choice", "a", choices=choices) == 1
    choices["a"] = 2
    assert parse_value("choice", "a", choices=choices) == 2


def test_a_function_is_a_type():
    assert parse_value(lambda text: int(text, 16), "ff") == 255
    assert reason(lambda text: int(text, 16), "zz") is Reason.INVALID
    assert reason(lambda text: {}[text], "zz") is Reason.ERROR


def test_each_orientation_is_a_list_of_its_own():
    parse_value("orientation", "N").append("S")
    assert parse_value("orientation", "N") == ["N"]


def test_the_pages_lang_supplies_words_and_other_languages_must_agree():
    read = converter("orientation")
    assert read("O", Context(lang="fr-FR")) == ["W"]
    assert read("Pietūs", Context(lang="en")) == ["S"]
    assert reason("orientation", "O") is Reason.AMBIGUOUS


def test_added_words_extend_a_language_for_that_field_only():
    words = {"lt": {"status": {"sold": ["išnuomot(as|a)"]}}}
    assert parse_value("status", "ISNUOMOTA", locale="lt", words=words) == 2
    assert parse_value("status", "Laisvas", locale="lt", words=words) == 0
    assert reason("status", "Išnuomota", locale="lt") is Reason.INVALID


def test_added_words_can_be_a_whole_language():
    words = {"et": {"floor": ["korrus"], "ordinals": {"3": ["kolmas"]}, "yes": ["jah"]}}
    assert parse_value("floor", "Kolmas korrus", locale="et", words=words) == 3
    assert parse_value("boolean", "jah", words=words) is True
    assert parse_value("boolean", "hija", locale="tlh", words={"tlh": {"yes": ["hija"]}}) is True


def test_every_language_file_is_shaped_as_a_users_words_must_be():
    paths = [
        path for path in files("siftwell.values").joinpath("languages").iterdir() if path.suffix == ".toml"
    ]
    assert len(paths) > 25
    for path in paths:
        sections = tomllib.loads(path.read_text(encoding="utf-8"))
        assert check_additions({"xx": sections}) == {"xx": sections}


@pytest.mark.parametrize(
    ("type", "options", "mend"),
    [
        ("mony", {}, 'did you mean "money"'),
        ("int", {}, 'did you mean "integer"'),
        ("money", {"locale": "cz"}, 'did you mean "cs"'),
        ("money", {"locale": "lithuanian"}, "language code"),
        ("money", {"decimal": ";"}, '"." or ","'),
        ("date", {"date_order": "dm"}, '"DMY"'),
        ("choice", {}, "needs choices"),
        ("text", {"choices": ["a"]}, 'type = "choice"'),
        ("status", {"words": {"lt": {"statuss": {}}}}, 'words.lt.statuss: .* "status"'),
        ("status", {"words": {"lt": {"status": {"gone": ["x"]}}}}, "available, reserved, sold"),
        ("status", {"words": {"lt": {"yes": "taip"}}}, "must be a list"),
        ("status", {"words": {"lt": {"yes": ["ta(ip"]}}}, "not well formed"),
        ("status", {"words": {"yes": ["taip"]}}, r"\[words.lt\]"),
    ],
)
def test_a_bad_option_names_its_mend(type, options, mend):
    with pytest.raises(UsageError, match=mend):
        converter(type, **options)


PIECES = re.findall(
    r"\S+| ", "0 1 12 345 2021 . , - / : ( ) [1] € $ % ½ ² ⁹⁹ ٣ 万 k m2 mln May pm du II iš a"
)


@given(st.lists(st.sampled_from(PIECES), max_size=8).map("".join), st.sampled_from([None, "lt"]))
def test_any_text_gives_a_value_or_a_refusal_that_says_why(text, locale):
    for type in OPEN_TYPES:
        try:
            assert parse_value(type, text, locale=locale) is not None
        except InvalidValue as error:
            assert error.detail


def test_plain_values_load_no_locale_data():
    script = """
import sys
from siftwell.values import parse_value
for locale in (None, "en-GB", "lt"):
    for text in ("£51.77", "1 234,50 €", "5 EUR", "From £5"):
        parse_value("money", text, locale=locale)
    parse_value("date", "2020-01-02", locale=locale)
parse_value("integer", "In stock (22 available)", locale="en-GB")
print([name for name in ("babel", "dateparser", "unicode_rbnf") if name in sys.modules])
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert done.stdout == "[]\n"
