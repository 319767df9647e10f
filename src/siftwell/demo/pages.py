"""The practice shop's pages."""

from html import escape

from siftwell.demo.stock import COUNT, Bicycle, as_written, bicycle

PER_LISTING = 12
LISTINGS = COUNT // PER_LISTING
DEAD_LINK = "/bicycles/sold.html"

_ROBOTS = "User-agent: *\nDisallow: /basket\n"
_PAINTS = ("#b5482a", "#1f6f6b", "#c08a1e", "#3b5b92", "#7a4672", "#4d7a3a", "#38424a")
_STYLE = """\
* { box-sizing: border-box }
body { margin: 0; font: 16px/1.5 system-ui, sans-serif; color: #26302f; background: #f7f4ee }
a { color: #17605c }
header, main, footer { padding: 1rem max(1rem, 50% - 30rem) }
header { display: flex; justify-content: space-between; align-items: baseline; background: #173f3d }
header a { color: #fff; text-decoration: none }
.shop { font: 600 1.4rem Georgia, serif }
h1 { font-family: Georgia, serif; line-height: 1.2; margin: .5rem 0 }
footer, .breadcrumb, del { color: #66706e; font-size: .9rem }
.cards { display: grid; gap: 1rem; grid-template-columns: repeat(auto-fill, minmax(13rem, 1fr)) }
.card, .bicycle { background: #fff; border: 1px solid #e2ddd2; border-radius: .5rem; padding: 1rem }
.card h2 { font-size: 1rem; margin: .5rem 0 0 }
.bicycle { display: grid; gap: 2rem; grid-template-columns: repeat(auto-fit, minmax(15rem, 1fr)) }
.price { font-size: 1.2rem; font-weight: 600; margin: .25rem 0 }
.pager { display: flex; gap: 1.5rem; justify-content: center; margin-top: 1.5rem }
.breadcrumb { display: flex; gap: .5rem; list-style: none; padding: 0 }
.breadcrumb li + li::before { content: "/"; margin-right: .5rem }
svg { width: 100%; align-self: center; fill: none; stroke-width: 2.5; stroke-linejoin: round }
table { width: 100%; border-collapse: collapse }
th, td { text-align: left; padding: .35rem 0; border-top: 1px solid #e2ddd2 }
"""


def all_pages() -> dict[str, tuple[str, str]]:
    """Each path with its media type and content."""
    bikes = [bicycle(number) for number in range(1, COUNT + 1)]
    pages = {_listing_path(page): _listing(page, bikes) for page in range(1, LISTINGS + 1)}
    pages |= {bike.path: _detail(bike) for bike in bikes}
    pages["/basket"] = _page("Basket", "<h1>Your basket is empty</h1><p>robots.txt keeps crawlers out.</p>")
    return {path: ("text/html", html) for path, html in pages.items()} | {
        "/robots.txt": ("text/plain", _ROBOTS),
        "/style.css": ("text/css", _STYLE),
    }


def not_found() -> str:
    return _page("Not found", '<h1>This one has ridden off</h1><p><a href="/">See the others</a></p>')


def _listing_path(page: int) -> str:
    return "/" if page == 1 else f"/page/{page}.html"


def _listing(page: int, bikes: list[Bicycle]) -> str:
    cards = [
        _card(bike.path, bike.name, as_written(bike)["Price"], bike.number)
        for bike in bikes[(page - 1) * PER_LISTING : page * PER_LISTING]
    ]
    if page == LISTINGS:
        cards.append(_card(DEAD_LINK, "Corvid Tandem", "Sold", 0))
    previous = f'<a class="previous" href="{_listing_path(page - 1)}">Previous</a>' if page > 1 else ""
    following = f'<a class="next" href="{_listing_path(page + 1)}">Next</a>' if page < LISTINGS else ""
    return _page(
        f"Page {page}",
        f"""<h1>Second-hand bicycles</h1>
<p>Serviced, test-ridden and ready to go.</p>
<div class="cards">
{"".join(cards)}</div>
<nav class="pager">{previous} <span>Page {page} of {LISTINGS}</span> {following}</nav>""",
    )


def _card(path: str, name: str, price: str | None, number: int) -> str:
    return f"""<article class="card">
  {_drawing(number)}
  <h2><a href="{path}">{escape(name)}</a></h2>
  <p class="price">{price}</p>
</article>
"""


def _detail(bike: Bicycle) -> str:
    details = as_written(bike)
    price = details.pop("Price")
    rows = "\n      ".join(
        f"<tr><th>{label}</th><td>{value}</td></tr>" for label, value in details.items() if value is not None
    )
    extras = "".join(f"<li>{extra}</li>" for extra in bike.extras)
    return _page(
        bike.name,
        f"""<ol class="breadcrumb"><li><a href="/">Bicycles</a></li><li>{bike.category}</li></ol>
<article class="bicycle">
  {_drawing(bike.number)}
  <div>
    <h1>{escape(bike.name)}</h1>
    <p class="price">{price}</p>
    <table>
      {rows}
    </table>
    <ul class="extras">{extras}</ul>
  </div>
</article>""",
    )


def _drawing(number: int) -> str:
    return (
        '<svg viewBox="0 0 120 72" aria-hidden="true">'
        '<g stroke="#555"><circle cx="24" cy="48" r="20"/><circle cx="96" cy="48" r="20"/></g>'
        f'<path stroke="{_PAINTS[number % len(_PAINTS)]}" '
        'd="M24 48 45 19h40L55 48zM55 48 42 11M35 11h15M96 48 82 9h11"/></svg>'
    )


def _page(title: str, content: str) -> str:
    return f"""<!doctype html>
<html lang="en-GB">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{escape(title)} | Spoke &amp; Bell</title>
<link rel="stylesheet" href="/style.css">
</head>
<body>
<header><a class="shop" href="/">Spoke &amp; Bell</a> <a href="/basket">Basket</a></header>
<main>
{content}
</main>
<footer>A made-up shop for practising with siftwell. A few of its pages are wrong on purpose.</footer>
</body>
</html>
"""
