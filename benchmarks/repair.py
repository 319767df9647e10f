"""How often `siftwell repair` mends a recipe after a generated redesign of real pages.

    python benchmarks/repair.py DATA [--seeds 1 2] [--sites books-listing cars-lv] [--show]

DATA is the folder of .tar.xz archives. Repair sees a few pages of a site, before and after; its recipe is
then run on those and on further pages. It is right only if every row and followed link is exactly right;
short if some rows are rejected and none is false. Where a field is taken away, repair must say so.
"""

import argparse
import pickle
import random
import tarfile
import tempfile
import time
import tomllib
import zlib
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import tomlkit
from redesigns import KINDS, Redesign, change_value, html_of

import siftwell
from siftwell.document import Document, Element, value_text
from siftwell.extraction.results import SavedPage
from siftwell.inference.repair.mend import mend
from siftwell.inference.repair.rewrite import rewritten
from siftwell.inference.samples import Sample
from siftwell.inference.trial import Trial

STARS = {"One": 1, "Two": 2, "Three": 3, "Four": 4, "Five": 5}
RATING = {"attr": "class", "regex": r"rating (\w+)", "type": "choice", "choices": STARS}


# Which of the old pages and of the new ones repair is given.
VIEWS = {
    "same": lambda olds, news, shown: (olds[:shown], news[:shown]),
    "one": lambda olds, news, shown: (olds[:1], news[:1]),
    "other": lambda olds, news, shown: (olds[:shown], news[shown:]),
}


class Site(NamedTuple):
    name: str
    files: list[Path]
    shown: int  # how many of them repair sees
    record_set: dict
    groups: tuple[str, ...]  # whose children a redesign reorders
    removable: str  # the field that is taken away
    follow: tuple[str, ...] = ()
    locale: str = "en-GB"


def sites(data):
    catalogue = data / "books/site/catalogue"
    fields = {
        "title": {"css": "h3 a", "attr": "title"},
        "link": {"css": "h3 a", "type": "url"},
        "price": {"css": ".price_color", "type": "money"},
        "stock": ".availability",
        "stars": {"css": ".star-rating", **RATING},
    }
    listings = [catalogue / f"page-{number}.html" for number in (2, 3, 4, 5)]
    cards = {"each": "article.product_pod", "fields": fields}
    follow = ("li.next a", "article.product_pod h3 a")
    yield Site("books-listing", listings, 2, cards, (".product_pod", ".pager"), "price", follow)

    fields = {
        "title": "h1",
        "upc": {"label": "UPC"},
        "price": {"css": ".product_main .price_color", "type": "money"},
        "stock": {"css": ".product_main .availability", "regex": r"(\d+) available", "type": "integer"},
        "stars": {"css": ".product_main .star-rating", **RATING},
        "category": {"css": ".breadcrumb li:nth-child(3)", "scope": "page"},
    }
    books = sorted(catalogue.glob("*_*/index.html"))[::70]
    page = {"each": "article.product_page", "fields": fields}
    yield Site("books-detail", books, 8, page, (".product_main", "tbody"), "price")

    fields = {
        "address": "h3 a",
        "link": {"css": "h3 a", "type": "url"},
        "price": {"css": ".list-item-price-v2", "type": "money"},
        "rooms": {"css": ".list-RoomNum-v2", "type": "integer"},
        "area": {"css": ".list-AreaOverall-v2", "type": "number", "decimal": "."},
        "floor": ".list-Floors-v2",
    }
    flats = {"each": ".list-row-v2.object-row", "fields": fields}
    groups = (".object-row .advert-flex", ".price")
    yield Site("flats-lt", [data / "flats-lt/aruodas-butai.html"], 1, flats, groups, "rooms", locale="lt")

    fields = {
        "text": "a.am",
        "link": {"css": "a.am", "type": "url"},
        "model": "td:nth-child(4)",
        "year": {"css": "td:nth-child(5)", "type": "integer"},
        "mileage": "td:nth-child(7)",
        "price": {"css": "td:nth-child(8)", "regex": r"[\d,]+ +€", "type": "money", "decimal": "."},
    }
    cars = [data / f"cars-lv/pages/page{number}.html" for number in (2, 3, 4)]
    rows = {"each": "tr[id^=tr_]:has(a.am)", "fields": fields}
    yield Site(
        "cars-lv", cars, 2, rows, ("tr[id^=tr_]:has(a.am)",), "year", ("a.navi[rel=next]:has(img)",), "lv"
    )

    for name, (fields, groups) in DETAIL_PAGES.items():
        files = sorted((data / "detail-pages/pages" / name).iterdir())
        yield Site(name, files, 5, {"fields": fields}, groups, list(fields)[-1], locale="en-US")

    fields = {"bank": {"column": 1}, "city": {"column": "City"}, "cert": {"column": 4, "type": "integer"}}
    banks = {"table": "#table", "fields": fields}
    yield Site("banks", [data / "tables/banklist.html"], 1, banks, ("#table tr",), "cert")
    yield from wikipedia_tables(data)


DETAIL_PAGES = {
    "auto-msn": (
        {"model": "h1#BannerTitle", "engine": {"label": "Standard Engine"}, "price": "td.value > b"},
        ("#VipBanner",),
    ),
    "nbaplayer-yahoo": (
        {"name": "li.player-name", "team": "li.team-name a", "weight": {"css": "li.weight", "regex": r"\d+"}},
        (".player-info ul",),
    ),
    "camera-beachaudio": (
        {"model": ".box1-itemtemplate > h5", "price": {"css": ".price2 .stock span", "type": "money"}},
        (".box1-itemtemplate",),
    ),
    "movie-yahoo": ({"title": "h1 strong", "genre": {"label": "Genres"}, "rated": ".movie-mpaa_rating"}, ()),
    "nbaplayer-wiki": (
        {
            "name": "h1#firstHeading",
            "height": {"label": "Listed height"},
            "weight": {"label": "Listed weight"},
        },
        ("#content",),
    ),
    "university-collegeboard": (
        {"name": "#profile_hdr h1", "kind": "#gen_info li", "website": "#main_address a"},
        (".profile_detail tr",),
    ),
}


def wikipedia_tables(data, count=6):
    """The first tables with no spans, whose columns can be reordered. Half are read by number."""
    for file in sorted((data / "tables/tables").iterdir()):
        document = Document(file.read_bytes())
        headers = [value_text(cell) for cell in document.select("tr:first-child > th")]
        is_plain = not document.select("[rowspan],[colspan],table table") and len(document.select("tr")) > 8
        if (
            count
            and is_plain
            and len(set(headers)) == len(headers) > 3
            and document.select("table.wikitable")
        ):
            fields = {f"c{n}": {"column": n + 1 if count % 2 else headers[n] or n + 1} for n in range(3)}
            yield Site(
                f"table-{file.stem}", [file], 1, {"table": "table.wikitable", "fields": fields}, ("tr",), "c1"
            )
            count -= 1


def saved(site, number, html):
    url = f"https://{site.name}.test/pages/{number}.html"
    return SavedPage(url, html, url)


def with_new_data(site, recipe, html, rng, fate):
    """A fifth of the values change. `fate` says what becomes of the site's removable field."""
    side = Sample(SavedPage("page", html))
    items = Trial([side], recipe.records[0], recipe)
    for field, probe in [(field, items.read(field)) for field in recipe.records[0].fields]:
        for value, found in zip(probe.values, probe.found, strict=True):
            for element in [one for one in found if isinstance(one, Element)][: value not in (None, [])]:
                if field.name == site.removable and fate == "removed":
                    element.clear()
                    element.attrs.pop("class", None)
                elif field.name == site.removable and fate == "only old price":
                    element.wrap_children(Element("del"))
                elif rng.random() < 0.2 and field.type != "url":
                    change_value(element, field.attr, rng)
    return html_of(side.document)


def outcome_of(recipe, page):
    records, _ = siftwell.extract(recipe, page.body, url=page.url)
    document = Document(page.body)
    return records, [set(document.hrefs(str(follow))) for follow in recipe.crawl.follow]


def recipe_of(site, edits=()):
    plan = {"locale": site.locale, "crawl": {"follow": site.follow}, "records": {"rows": site.record_set}}
    return siftwell.Recipe.from_dict(tomllib.loads(rewritten(tomlkit.dumps(plan), edits)))


def kept(file, make):
    """Redesigning the pages takes longer than repairing, so each result is kept in a file."""
    if not file.exists():
        file.write_bytes(zlib.compress(pickle.dumps(make()), 1))
    return pickle.loads(zlib.decompress(file.read_bytes()))


def old_pages(site):
    return [saved(site, n, html_of(Document(file.read_bytes()))) for n, file in enumerate(site.files)]


def new_pages(site, olds, kind, seed, fate):
    """The redesigned pages, and the rows and links that each should give."""
    recipe, rng = recipe_of(site), random.Random(f"{site.name} {kind} {seed}")
    redesign = Redesign(kind, seed, keep_classes=STARS)
    changed = [saved(site, n, with_new_data(site, recipe, old.body, rng, fate)) for n, old in enumerate(olds)]
    news = [saved(site, n, redesign.apply(page.body, site.groups)) for n, page in enumerate(changed)]
    return news, [outcome_of(recipe, page) for page in changed]


def trial(site, kind, seed, fate, view, cache):
    recipe = recipe_of(site)
    olds = kept(cache / f"{site.name}.old", lambda: old_pages(site))
    file = cache / f"{site.name}.{kind}.{seed}.{fate}"
    news, expected = kept(file, lambda: new_pages(site, olds, kind, seed, fate))
    started = time.process_time()
    repair = mend(
        recipe, *([Sample(page) for page in pages] for pages in VIEWS[view](olds, news, site.shown))
    )
    seconds = time.process_time() - started
    notes = [
        f"{one.status} {one.where} {one.edit.now if one.edit else ''} {one.evidence}"
        for one in repair.findings
        if one.status != "sound"
    ]
    if fate:
        is_taken = any(
            one.status == "mended" and one.where.endswith(f".{site.removable}") for one in repair.findings
        )
        return "wrong" if repair.is_sound or is_taken else "right", seconds, notes
    if not repair.is_sound:
        return "refused", seconds, notes
    verdict = "wrong" if kind == "data only" and repair.edits else "right"
    mended = recipe_of(site, repair.edits)
    for want, new in zip(expected, news, strict=True):
        if want != (got := outcome_of(mended, new)):
            is_false = any(row not in want[0] for row in got[0]) or want[1] != got[1]
            verdict = "wrong" if is_false or verdict == "wrong" else "short"
            notes.append(
                f"{new.url}: {[row for row in want[0] if row not in got[0]][:1]}"
                f" became {[row for row in got[0] if row not in want[0]][:1]}"
            )
    return verdict, seconds, notes


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--seeds", type=int, nargs="+", default=[1])
    parser.add_argument("--sites", nargs="+", help="those whose names start so")
    parser.add_argument("--show", action="store_true", help="print the evidence where repair was not right")
    parser.add_argument(
        "--view",
        choices=VIEWS,
        default="same",
        help="the same pages after as before, just one, or other ones",
    )
    parser.add_argument("--cache", type=Path, help="a folder in which to keep the pages between runs")
    options = parser.parse_args()
    redesigned, removed = Counter(), Counter()
    print(f"{'':26} right  refused  short  wrong  gone: said  missed  CPU s")
    with tempfile.TemporaryDirectory() as scratch:
        cache = options.cache or Path(scratch)
        for name in ("books", "flats-lt", "cars-lv", "detail-pages", "tables"):
            if not (cache / name).exists():
                with tarfile.open(options.data / f"{name}.tar.xz") as archive:
                    archive.extractall(cache, filter="data")
        for site in sites(cache):
            if options.sites and not site.name.startswith(tuple(options.sites)):
                continue
            if options.view == "other" and site.shown == len(site.files):
                continue
            cases = [(kind, None) for kind in KINDS] + [("renamed", "removed"), ("all", "removed")]
            cases += [("hashed", "only old price")] * (site.removable == "price")
            mends, gones, slowest = Counter(), Counter(), 0
            for seed in options.seeds:
                for kind, fate in cases:
                    verdict, seconds, notes = trial(site, kind, seed, fate, options.view, cache)
                    (gones if fate else mends)[verdict] += 1
                    slowest = max(slowest, seconds)
                    if options.show and verdict != "right":
                        print(
                            f"  {verdict}: {kind} {fate or ''} seed {seed}",
                            *(note[:330] for note in notes),
                            sep="\n      ",
                        )
            print(line(site.name, mends, gones) + f"{slowest:7.1f}", flush=True)
            redesigned += mends
            removed += gones
    print(line("all", redesigned, removed))


def line(name, mends, gones):
    counts = f"{mends['right']:6}{mends['refused']:9}{mends['short']:7}{mends['wrong']:7}"
    return f"{name:26}{counts}{gones['right']:12}{gones['wrong']:8}"


if __name__ == "__main__":
    main()
