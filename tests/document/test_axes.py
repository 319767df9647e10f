import random

import pytest
from turbohtml import XPath

from siftwell.document import Document
from siftwell.document.axes import SidewaysStep


def random_markup(chance, depth=0):
    parts = []
    for _ in range(chance.randrange(12 if depth == 0 else 4) + 4 * (depth == 0)):
        tag, word = chance.choice(["div", "span", "section"]), chance.randrange(100)
        inside = random_markup(chance, depth + 1) if depth < 2 else ""
        parts.append(f'<{tag} class="{chance.choice("ab")}">{word}{inside}</{tag}>{chance.choice(["", "t"])}')
    return "".join(parts)


@pytest.mark.parametrize(
    "xpath",
    [
        "following-sibling::span[1]",
        "./preceding-sibling::*[2]/@class",
        "preceding-sibling::div",
        "following-sibling::div[@class='a'][position() = 2]//text()",
        "following-sibling::text()[1]",
        "../following-sibling::section[span][1]/span",
        "*/following-sibling::div[1]",
        "ancestor::div[1]/preceding-sibling::span[1]",
        "concat(preceding-sibling::span[1], '/', @class)",
        "(preceding-sibling::span)[1]",
        "count(preceding::div)",
        "preceding::div[1]",
        "following::span[contains(., '1')][1] | span",
    ],
)
def test_a_sideways_step_gives_what_xpath_gives(xpath):
    chance = random.Random(1)
    for _ in range(5):
        scopes = Document(random_markup(chance)).select("*")
        assert SidewaysStep(xpath).evaluate(scopes) == list(map(XPath(xpath), scopes))


@pytest.mark.parametrize(
    "xpath",
    [
        "following-sibling::p[last()]",
        "following-sibling::p[1][@class]",
        "following-sibling::p[count(b)]",
        "p[following-sibling::b]",
        "//p/following-sibling::b[1]",
    ],
)
def test_other_paths_are_left_to_xpath(xpath):
    with pytest.raises(ValueError, match="step"):
        SidewaysStep(xpath)
