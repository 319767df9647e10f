"""What may happen to the generated shop between two runs: ordinary changes, and redesigns that break it."""

import re
from decimal import Decimal
from random import Random

from loopback import Answer, redirect
from review.shop import DETAILED, PAGE_SIZE, RECIPE, WORDS, Shop, recipe


def swap(old, new, on=""):
    return lambda path, html: re.sub(old, new, html) if on in path else html


def price_is(other):
    return lambda path, html: html.replace('"price"', '"cost"').replace(f'"{other}"', '"price"')


def list_price(path, html):
    def both(found):
        return f'"price">£{Decimal(found[1]) + 9}</b> <b class="ours">£{found[1]}'

    return re.sub(r'"price">£([\d.]+)', both, html)


def first_card_promoted(path, html):
    return re.sub('"card"', '"promo"', html, count=1)


def later_pages(answer):
    return lambda path, html: html if path.endswith(("/", "/1")) else answer


NEXT, CARD, PRICE = '"a.next"', '"article.card"', '".price"'
REDESIGNS = {
    "next is renamed": (swap('"next"', '"onward"'), NEXT),
    "next becomes a button": (swap('<a class="next".*?</a>', "<button>More</button>"), NEXT),
    "next is renamed in one category": (swap('"next"', '"onward"', "/nuts"), NEXT),
    "next becomes a button in one category": (swap('<a class="next".*?</a>', "<button>", "/nuts"), NEXT),
    "next leads back to the first page": (swap(r'/\d">Next', '/1">Next'), NEXT),
    "the menu is renamed": (swap('"category"', '"aisle"'), '"a.category"'),
    "one link of the menu is renamed": (swap('"category" href="/tea', '"new" href="/tea'), '"a.category"'),
    "half of the menu is left to a script": (swap("<a[^>]*>(tea|nuts|honey)</a>", ""), '"a.category"'),
    "later pages are not found": (later_pages(Answer(status=404)), "next page"),
    "later pages redirect home": (later_pages(redirect("/")), "next page"),
    "later pages want a login": (later_pages("<h1>Please sign in</h1>"), "next page"),
    "cards are renamed": (swap('"card"', '"tile"'), CARD),
    "one category gets a new template": (swap("article", "section", "/nuts"), CARD),
    "one page gets a new template": (swap("article", "section", "/nuts/3"), CARD),
    "some cards get another class": (swap(r'"card"( data-sku="\w+[1-4]")', r'"promo"\1'), CARD),
    "scripts build the listings": (swap("(?s)<article.*</article>", "<div id=app></div><script>"), CARD),
    "the price is renamed": (swap('"price"', '"cost"'), PRICE),
    "the price is renamed in one category": (swap('"price"', '"cost"', "/nuts"), PRICE),
    "the price is left out in one category": (swap('<b class="price">.*?</b>', "", "/nuts"), PRICE),
    "a second price appears in one category": (swap('"monthly"', '"price"', "/nuts"), PRICE),
    "the price selector hits the instalment": (price_is("monthly"), PRICE),
    "it does so in one category": (lambda p, h: price_is("monthly")(p, h) if "/nuts" in p else h, PRICE),
    "the price selector hits the list price": (list_price, PRICE),
    "the price selector hits the postage": (swap(r'"price">£[\d.]+', '"price">£39.99'), PRICE),
    "prices come in pence": (swap(r"(£\d+)\.", r"\1"), PRICE),
    "prices come in dollars": (swap("£", "US$"), PRICE),
    "the name selector matches a badge too": (swap("<h2", '<p class="name">New</p><h2'), '".name"'),
    "the name selector hits the link": (swap(r'(?s)"name"(.*?)"more"', r'"title"\1"name"'), '".name"'),
    "an optional field is renamed": (swap('"origin"', '"from"'), '".origin"'),
    "an optional field is left to a script": (swap(r'("origin">)\w+', r"\1"), '".origin"'),
    "each page's first card gets another class": (first_card_promoted, CARD),
    "names are cut short": (swap(r'("name">\w+) [^<]+', r"\1…"), '".name"'),
    "every key gets a prefix": (swap('data-sku="', 'data-sku="item-'), "sku"),
    "the key becomes the same everywhere": (swap(r'data-sku="\w+"', 'data-sku="{id}"'), "sku"),
}


def some(shop, share):
    return shop.random.sample(list(shop.goods.values()), int(share * len(shop.goods)))


def reprice(low, high):
    def change(shop):
        for good in shop.goods.values():
            good.price = round(good.price * shop.random.randint(low, high) / 100, 2)

    return change


def sale(markup):
    """`markup` has the {old} price, the {new} one and what is {saved}."""

    def change(shop):
        on_sale = {str(good.price) for good in some(shop, shop.random.choice([0.3, 0.6, 1]))}
        share = shop.random.choice([10, 25, 40, 70])

        def cut(found):
            new = round(Decimal(found[1]) * share / 100, 2)
            shown = markup.format(old=found[1], new=new, saved=Decimal(found[1]) - new)
            return shown if found[1] in on_sale else found[0]

        shop.design = swap(r'<b class="price">£([\d.]+)</b>', cut)

    return change


def sell(share, restock=False):
    def change(shop):
        for _ in shop.sell(int(share * len(shop.goods))) * restock:
            shop.add()

    return change


def keep_tea(count, design=None):
    def change(shop):
        for good in [good for good in shop.goods.values() if good.category == "tea"][count:]:
            del shop.goods[good.sku]
        shop.design = design or shop.design

    return change


def remove_tea(shop):
    shop.categories = shop.categories[1:]


def edit(name, new_value, share=1):
    def change(shop):
        for good in some(shop, share):
            setattr(good, name, new_value(getattr(good, name), shop.random))

    return change


def restyle(design):
    return lambda shop: setattr(shop, "design", design)


def dead_details(answer):
    def change(shop):
        dead = {f"/item/{good.sku}" for good in some(shop, 0.12)}
        shop.design = lambda path, html: answer if path in dead else html

    return change


def undo(shop):
    shop.design = lambda path, html: html


STRUCK = sale('<s class="was">£{old}</s> <b class="price">£{new}</b>')
WITH_OLD_PRICE = recipe(fields={"was": {"css": ".was", "type": "money", "required": False}})
NEW = restyle(swap(r'([1-5]">)\n', r'\1<em class="badge">New</em>'))
WITH_BADGE = recipe(fields={"badge": {"css": ".badge", "required": False}})
# Each has the change, and may have a recipe and what had happened before the first run.
CHANGES = {
    "a sale begins": (STRUCK,),
    "a sale begins, struck out inside the price": (sale('<b class="price"><del>£{old}</del> £{new}</b>'),),
    "a sale begins, with no old price": (sale('<b class="price reduced">£{new}</b>'),),
    "all must go at one low price": (restyle(swap('"price">(£[^<]+)', r'"price"><del>\1</del> £0.50')),),
    "a sale ends": (undo, WITH_OLD_PRICE, STRUCK),
    "prices rise": (reprice(105, 300),),
    "a third sells out": (sell(0.33),),
    "most stock is replaced": (sell(0.85, restock=True),),
    "a category is emptied": (keep_tea(0),),
    "a category is removed": (remove_tea,),
    "a listing shrinks to one full page": (keep_tea(PAGE_SIZE),),
    "no item has the badge": (undo, WITH_BADGE, NEW),
    "names are added to": (edit("name", lambda name, _: f"{name} (new recipe)"),),
    "detail pages are not found": (dead_details(Answer(status=404)), DETAILED),
    "a sale begins, with the old price in words": (
        sale('<b class="price">£{new}</b> <span>Was</span> <span class="x">£{old}</span>'),
    ),
    "a sale begins, and says what is saved": (
        sale('<del>£{old}</del> <b class="price">£{new}</b> <em class="saving">£{saved}</em>'),
    ),
    "a sale with no old price ends": (undo, RECIPE, sale('<b class="price">£{new}</b>')),
    "nine tenths sell out": (sell(0.9),),
    "an emptied category says so": (
        keep_tea(0, swap("</h1>", '</h1><p>Nothing here.</p><a class="back" href="/">Back</a>', "/tea")),
    ),
    "a removed category stays in the menu": (restyle(lambda p, html: None if "/tea" in p else html),),
    "one badge gives way to another": (
        restyle(swap(r'([1-5]">)\n', r'\1<em class="eco">Organic</em>')),
        WITH_BADGE,
        NEW,
    ),
    "names are rewritten": (edit("name", lambda _, random: " ".join(random.sample(WORDS, 2)).upper()),),
    "names are shortened": (edit("name", lambda name, _: name.rpartition(" ")[0]),),
    "most origins are dropped": (edit("origin", lambda *_: None, 0.7),),
    "sold items lose their price": (
        restyle(swap(r'(?s)(7">.*?)<b class="price">.*?</b>', r"\1<p>Sold</p>")),
    ),
    "detail pages say that the item is gone": (dead_details("<p>No longer sold</p>"), DETAILED),
    "stock with detail pages is replaced": (sell(0.7, restock=True), DETAILED),
    "a banner is added": (restyle(swap("</h1>", '</h1><a class="ad" href="/">Free post over £50</a>')),),
}


def night(site, state, seed, change, redesign=None):
    """The second run on a shop, after an ordinary change and perhaps a redesign."""
    shop = Shop(site, 0)
    shop.random = Random(seed)
    for category in shop.categories * 20:
        shop.add(category)
    happen, plan, prepare = (*CHANGES[change], *(RECIPE, undo)[len(CHANGES[change]) - 1 :])
    prepare(shop)
    assert shop.run(state, plan).ok
    happen(shop)
    if redesign:
        changed, broken = shop.design, REDESIGNS[redesign][0]
        shop.design = lambda path, html: (html := changed(path, html)) and broken(path, html)
    return shop.run(state, plan)
