import pytest
from crawling import crawl


def framed(heading, body):
    menu = "".join(f'<a href="/{name}">{name}</a>' for name in ("about", "help", "jobs", "shops"))
    return (
        f'<title>Leaf</title><nav class="top">{menu}</nav><main><h1>{heading}</h1>{body}</main><footer>Leaf'
    )


@pytest.mark.parametrize("is_blocked", [False, True])
def test_a_menus_links_do_not_make_up_the_total_of_a_listing_whose_last_page_is_blocked(site, is_blocked):
    def answer(hit):
        if hit.path.startswith("/tea/"):
            return framed("Leaf", f'<div class="tea"><h1>Tea {hit.path[5:]}</h1><p class="price">4</div>')
        if not hit.path.startswith("/list"):
            return framed(hit.path[1:], "<p>A few words")
        n = int(hit.path[-1])
        if n == 3 and is_blocked:
            return framed("Slow down", "<p>Come back later")
        links = "".join(f'<h2><a href="/tea/{n}{k}">Tea {n}{k}</a></h2>' for k in range(4))
        onward = f'<a class="next" href="/list?page={n + 1}">Next</a>' * (n < 3)
        return framed("All teas", f"<p>12 results</p>{links}{onward}")

    site.fallback = answer
    teas = {"teas": {"pages": "/tea/", "fields": {"name": ".tea h1", "price": ".price"}}}
    result = crawl(f"{site.url}/list?page=1", teas, retries=0)
    assert (len(result.records()), result.ok) == ((8, False) if is_blocked else (12, True))
