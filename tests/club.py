"""A club's shop, in each way that it may show the `success` mark, treat strangers and end its listing."""

from dataclasses import dataclass
from itertools import count

from crawling import crawl
from loopback import Answer, redirect

MARKS = ["every page", "landing", "once", "anyone", "reply"]
STRANGERS = ["redirect", "404", "all prices", "few prices", "same"]
ENDS = ["no offer", "total", "empty page", "not found", "empty for ever"]
SIZES = {"10 pages": (10, False), "300 pages": (300, False), "item pages": (4, True)}
LOGIN = {"url": "/login", "fields": {"password": "sesame"}, "success": ".account"}
MARK = '<p class="account">Ona</p>'
FORM = '<form method="post"><input type="password" name="password"></form>'
PER_PAGE = 4


@dataclass
class Club:
    mark: str = "landing"
    strangers: str = "all prices"
    end: str = "no offer"
    size: str | int = "10 pages"
    lasts: int | None = None  # requests for pages that the first session serves
    keeps_lapsing: bool = False  # later sessions are as short
    noise: object = None  # a function that gives each card's `note`
    price_type: str = "money"

    def serve(self, site):
        self.site, self.sign_ins, self.left, self.is_greeted = site, 0, 0, False
        self.pages, self.has_items = SIZES.get(self.size, (self.size, False))
        self.ticks = count()
        site.hits.clear()
        site.fallback = self.answer
        return self

    def run(self, **settings):
        price = {"price": {"css": "b", "type": self.price_type}}
        teas = {"each": ".card", "fields": {"name": "h2", "note": {"css": "i", "required": False}}}
        if self.has_items:
            teas["detail"] = {"link": "a", "fields": price}
        else:
            teas["fields"] |= price
        paging = {"paginate": "page"} if self.end in ("empty page", "not found") else {"follow": ["a.next"]}
        return crawl(f"{self.site.url}/list?page=1", {"teas": teas}, login=LOGIN, **paging, **settings)

    def is_right(self, result):
        got = [(row["name"], str(row["price"]).strip("$")) for row in result.records()]
        return got == [(f"Tea {n}", f"{100 + n}.50") for n in range(self.pages * PER_PAGE)]

    @property
    def extra(self):
        """The requests beyond one sign-in, the pages, and the request that finds the end."""
        pages = self.pages * (1 + PER_PAGE * self.has_items) + (self.end not in ("no offer", "total"))
        return len(self.site.paths) - pages - (2 if self.mark == "reply" else 3)

    @property
    def is_within_two(self):
        """Whether two requests can tell this site from one whose session has lapsed: see docs/login.md."""
        is_turned_away = self.strangers in ("redirect", "404")
        if self.mark == "every page":
            return True
        if self.end == "empty for ever":
            return is_turned_away
        if self.mark == "landing" or self.strangers in ("few prices", "same"):
            return self.mark == "landing"
        if self.mark == "anyone" and self.end in ("empty page", "not found"):
            is_plain_end = self.strangers == "redirect" or (self.strangers, self.end) == ("404", "empty page")
            return is_plain_end and not self.has_items
        return is_turned_away or self.mark != "once"

    def answer(self, hit):
        if hit.path == "/login":
            return self.sign_in() if hit.method == "POST" else FORM
        has_cookie = f"sid={self.sign_ins}" == hit.headers.get("Cookie")
        is_member = has_cookie and self.left != 0
        if is_member and self.left and hit.path != "/home":
            self.left -= 1
        if hit.path == "/home" and self.mark == "anyone":
            return MARK
        if not is_member and self.strangers in ("redirect", "404"):
            return redirect("/login") if self.strangers == "redirect" else Answer(status=404)
        if hit.path == "/home":
            is_shown = is_member and not (self.mark == "once" and self.is_greeted)
            self.is_greeted |= is_member
            return MARK if is_shown else "<p>Welcome"
        if hit.path.startswith("/tea/"):
            body = f"<h1>Tea {hit.path[5:]}</h1>{self.price(int(hit.path[5:]), is_member)}"
        elif (body := self.listing(int(hit.path.rpartition("=")[2]), is_member)) is None:
            return Answer(status=404)
        mark = MARK * (is_member and self.mark == "every page")
        return f'<title>Club</title><nav class="top">Teas{mark}</nav><main>{body}</main><footer>Club Ltd'

    def sign_in(self):
        self.sign_ins += 1
        self.left = self.lasts if self.sign_ins == 1 or self.keeps_lapsing else None
        self.is_greeted, cookie = False, {"Set-Cookie": f"sid={self.sign_ins}"}
        return Answer(MARK, headers=cookie) if self.mark == "reply" else redirect("/home", **cookie)

    def price(self, n, is_member):
        is_dearer = self.strangers == "all prices" or (self.strangers == "few prices" and n % 13 == 9)
        return f"<b>${100 + n + 800 * (is_dearer and not is_member)}.50</b>"

    def listing(self, page, is_member):
        if page > self.pages and self.end == "not found":
            return None
        cards = "".join(
            f'<div class="card"><h2><a href="/tea/{n}">Tea {n}</a></h2>{self.price(n, is_member)}'
            f"<i>{self.noise(n, next(self.ticks)) if self.noise else ''}</i></div>"
            for n in range(self.pages * PER_PAGE)[PER_PAGE * (page - 1) : PER_PAGE * page]
        )
        total = f"<p>{self.pages * PER_PAGE} results</p>" * (self.end == "total")
        offers = self.end == "empty for ever" or (page < self.pages and self.end in ("no offer", "total"))
        onward = f'<a class="next" href="/list?page={page + 1}">Next</a>' * offers
        return total + (cards or "<p>Nothing found</p>") + onward
