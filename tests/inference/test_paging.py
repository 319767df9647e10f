import pytest

from siftwell.document import Document
from siftwell.extraction.results import SavedPage
from siftwell.inference.paging import PagerLinks
from siftwell.inference.samples import Sample


def pager_of(document):
    return PagerLinks(Sample(SavedPage("page", document.body, document.url)))


def next_link(document):
    return pager_of(document).next_link()


def numbered_links(document):
    return pager_of(document).numbered_links()


def numbers(at, link='<a href="/list/{n}">{n}</a>', current="<b>{n}</b>", gap=" "):
    return gap.join((current if n == at else link).format(n=n) for n in range(1, 7))


def steps(at, back, onward):
    return f'<a href="/list/{at - 1}">{back}</a>' * (at > 1) + f'<a href="/list/{at + 1}">{onward}</a>'


PAGERS = {
    "rel": lambda at: f'<a href="/list/9">9</a><a rel="next" href="/list/{at + 1}">go on</a>',
    "english": lambda at: steps(at, "« Previous", "Next »"),
    "polish": lambda at: steps(at, "Poprzednia", "Następna"),
    "japanese": lambda at: steps(at, "前へ", "次へ"),
    "older": lambda at: steps(at, "Newer posts", "Older posts"),
    "picture": lambda at: steps(at, '<img alt="Previous">', '<img alt="Next page">'),
    "arrows": lambda at: f'{numbers(at)} <a href="/list/{at + 1}">›</a> <a href="/list/6">»</a>',
    "icon": lambda at: (
        numbers(at) + steps(at, '<i class="fa-angle-left"></i>', '<i class="fa-angle-right"></i>')
    ),
    "numbers": numbers,
    "bare number": lambda at: numbers(at, current="{n}", gap=" <i>|</i> "),
    "arrow picture": lambda at: steps(at, '<img src="/arrow_left.gif">', '<img src="/arrow_right.gif">'),
    "counted": lambda at: steps(at, "Previous 20 results", "Next 20 results"),
    "french older": lambda at: steps(at, "Articles plus récents", "Articles plus anciens"),
    "ranges": lambda at: " ".join(
        (f"<b>{n}1-{n + 1}0</b>" if n == at else f'<a href="/list/{n}">{n}1-{n + 1}0</a>')
        for n in range(1, 7)
    ),
    "list": lambda at: numbers(
        at, '<li><a href="/list/{n}">{n}</a></li>', '<li class="active"><a href="#">{n}</a></li>'
    ),
}


def listing(pager, at):
    noise = '<a href="/story">The next big thing in baking is here</a>'
    noise += '<div class="carousel"><a class="next" href="/s">›</a></div>'
    return Document(f'{noise}<div class="links">{pager(at)}</div>', url=f"https://shop.test/list/{at}")


@pytest.mark.parametrize("name", PAGERS)
def test_the_selector_from_the_first_page_leads_on_from_later_pages(name):
    selector = next_link(listing(PAGERS[name], 1))
    assert [listing(PAGERS[name], at).hrefs(selector) for at in (1, 3)] == [["/list/2"], ["/list/4"]]


def test_the_last_page_has_no_next_link():
    assert next_link(listing(numbers, 6)) is None


def test_a_next_link_that_leads_back_is_passed_over():
    links = '<a href="/page/4">Previous entries</a><a class="next" href="/page/2">Next entries</a>'
    document = Document(links, url="https://blog.test/page/3")
    assert document.hrefs(next_link(document)) == ["/page/4"]


@pytest.mark.parametrize("href", ["#", "javascript:more()", "https://other.test/list/2", "http://["])
def test_a_link_that_a_crawl_cannot_follow_is_none(href):
    assert next_link(Document(f'<a rel="next" href="{href}">Next</a>', url="https://shop.test/list")) is None


@pytest.mark.parametrize(
    "links",
    [
        '<a href="/topic?t=5&view=next">Next topic</a>',
        '<a href="/flats" title="weiter zu: Wohnungen">Wohnungen</a>',
        '<a class="navigation-link" href="/jobs">Jobs <i class="fa-chevron-right"></i></a>',
        '<table id="calendar"><tr><td>1<td><a href="/day/2">2</a><td><a href="/day/3">3</a></table>',
        '<a href="/topic/7?page=2">2</a> <a href="/topic/7?page=3">3</a>',
    ],
)
def test_links_that_lead_out_of_the_list_are_not_followed(links):
    document = Document(links, url="https://forum.test/list")
    assert (next_link(document), numbered_links(document)) == (None, None)


def test_a_word_in_any_language_may_lead_to_the_next_number():
    links = '<a href="?page=1">Til baka</a> <a href="?page=3">Áfram</a>'
    document = Document(links, url="https://shop.test/list?page=2")
    assert document.hrefs(next_link(document)) == ["?page=3"]


def test_all_numbers_are_followed_where_none_is_marked():
    links = "".join(f'<a href="?page={n}">{n}</a> ' for n in (1, 2, 3))
    document = Document(f'<a href="/about">About</a>{links}', url="https://shop.test/list")
    assert document.hrefs(numbered_links(document)) == ["?page=1", "?page=2", "?page=3"]
