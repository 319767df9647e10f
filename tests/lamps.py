"""A shop of lamps before and after a redesign, for the tests of `repair`."""

import random
import tomllib
from collections import namedtuple

import tomlkit

import siftwell
from siftwell.extraction.results import SavedPage
from siftwell.inference.repair.mend import mend
from siftwell.inference.repair.rewrite import rewritten
from siftwell.inference.samples import Sample

Mended = namedtuple("Mended", "recipe findings is_sound is_changed")
MONEY = {"css": ".price", "type": "money"}
CARD = '<li class=card><h2><a href="/lamp/{n}">{name}</a></h2><p class=price>£{price}</p>{more}</li>'


def lamps(first=0, count=10, changed=False):
    """With `changed`, every fifth price is another."""
    rows = []
    for n in range(first, first + count):
        rng = random.Random(n)
        price = rng.randrange(20, 90) + (7 if changed and n % 5 == 0 else 0)
        name = " ".join("".join(rng.sample("bcdlmnaeiou", 5)).title() for _ in range(2))
        rows.append(
            {"n": n, "name": name, "price": f"{price}.50", "sale": f"{price - 9}.25", "more": ""}
            | {"watts": rng.randrange(1, 5), "bulbs": rng.randrange(1, 5), "maker": f"{name[::-1]} Ltd"}
        )
    return rows


def listing(card, rows, around="<ul>{}</ul>"):
    menu = '<nav><ul><li><a href="/">Home</a><li><a href="/about">About</a></ul></nav>'
    return menu + around.format("".join(card.format(**row) for row in rows))


def repaired(record_set, before, after, follow=()):
    plan = {"locale": "en-GB", "crawl": {"follow": list(follow)}, "records": {"lamps": record_set}}
    sides = (
        [
            Sample(SavedPage(f"{name}{n}", page))
            for n, page in enumerate([pages] if isinstance(pages, str) else pages)
        ]
        for name, pages in (("old", before), ("new", after))
    )
    repair = mend(siftwell.Recipe.from_dict(plan), *sides)
    recipe = siftwell.Recipe.from_dict(tomllib.loads(rewritten(tomlkit.dumps(plan), repair.edits)))
    return Mended(recipe, repair.findings, repair.is_sound, bool(repair.edits))


def cards(**fields):
    return {"each": ".card", "fields": {"name": "h2", "price": MONEY, **fields}}


def column(repair, page, name):
    assert repair.is_sound, repair.findings
    return [str(record[name]) for record in siftwell.extract(repair.recipe, page)[0]]


def doubts(repair):
    return [finding.where.rpartition(".")[2] for finding in repair.findings if finding.is_doubt]
