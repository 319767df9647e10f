"""The way to a listing's next page: its link, with a selector that holds on later pages too, or a count.

Each link with a short text is described by its words, its names, its place after this page's number, and
where its URL leads from here. Where no link can be followed, a page number or an offset in the URL is counted
up.
"""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from urllib.parse import parse_qsl, urljoin, urlsplit

from siftwell.document import tidy
from siftwell.inference import pager_words as words
from siftwell.inference.embedded import leaves
from siftwell.inference.files import FILE_FORMATS
from siftwell.inference.looks import Look, has_digit, look_of
from siftwell.inference.markers import Marker, css_string, marker, markers_of, tag_of, xpath_string
from siftwell.inference.outline import Box
from siftwell.inference.samples import Sample
from siftwell.inference.scoring import Choice, Features, ranked
from siftwell.inference.selectors import best_first
from siftwell.recipe.crawl_plan import Crawl, Follow, Paginate
from siftwell.values import fold

_PAGE = r"page?|paged|pagina|seite|strona|puslapis|pg|pn|p"
_PAGE_IN_URL = re.compile(
    rf"(?:[/?&_-](?:{_PAGE})[/=_-]?|[?&]\w*(?:page|pagin|pgn)\w*=)(\d{{1,5}})(?!\w)", re.I
)
_PAGE_SIZE = re.compile(r"per[_-]?page|page[_-]?size", re.I)
_OFFSET_IN_URL = re.compile(r"[?&](?:\w*start|offset|skip|from|after|cursor|updated-max)=(\d{1,9}\b)?", re.I)
COUNTER = re.compile(rf"{_PAGE}|page[_-]?(?:no|num|number|index)|current_?page|start|offset|skip", re.I)
# "2", "[2]", "Page 2", or the items that the page holds: "26-50".
_NUMBER = re.compile(
    r"\W{0,2}(?:(?:page|seite|p[aá]gina|strona|第)\s?)?(\d{1,5})(?:\s?[-–]\s?(\d{1,5}))?\s?[页頁]?\W{0,2}",
    re.I,
)
_NEXT_KEY = re.compile(r"next(?:_?page)?(?:_?(?:url|link))?(?:\.(?:href|url))?$", re.I)
_CURSOR_KEY = re.compile(r"(?:next|end)_?(?:page_?)?(cursor|token)$|\b(after|cursor)$", re.I)
_LONGEST_TEXT = 40
_MOST_TRIED = 4
_NEAR = 4  # boxes around a link, or inside it, whose names count


def way_on(sample: Sample) -> Crawl | None:
    """The keys of `[crawl]` that lead from this page to the next."""
    if not sample.is_markup:
        return None if sample.document.format in FILE_FORMATS else _way_on_in_json(sample)
    pager = PagerLinks(sample)
    if selector := pager.next_link() or pager.numbered_links():
        return Crawl(
            follow=(Follow(xpath=selector) if selector.startswith(("/", "(")) else Follow(css=selector),)
        )
    return _counted(sample.saved.url)


def _counted(url: str | None) -> Crawl | None:
    pairs = parse_qsl((url or "").partition("#")[0].partition("?")[2])
    pairs = [(name, value) for name, value in pairs if name != "p" or value in ("0", "1")]  # else a post's id
    name = next((name for name, value in pairs if COUNTER.fullmatch(name) and value.isdecimal()), None)
    return Crawl(paginate=Paginate(param=name)) if name else None


def _way_on_in_json(sample: Sample) -> Crawl | None:
    values = list(leaves(sample.document.json))
    for path, _, value in values:
        if _NEXT_KEY.search(path) and isinstance(value, str) and look_of(value) is Look.URL:
            return Crawl(follow=(Follow(json=path),))
    for path, keys, value in values:
        if (found := _CURSOR_KEY.search(path)) and isinstance(value, str):
            sent = (
                name
                for name, _ in parse_qsl(urlsplit(sample.saved.url or "").query)
                if re.search("(?i)cursor|token|after", name)
            )
            return Crawl(
                paginate=Paginate(param=next(sent, keys[-1] if found[2] else found[1].lower()), cursor=path)
            )
    stated = (
        keys[-1]
        for path, keys, value in values
        if len(keys) < 3 and "[" not in path and keys[-1] in ("page", "offset", "skip") and type(value) is int
    )
    return _counted(sample.saved.url) or next((Crawl(paginate=Paginate(param=name)) for name in stated), None)


class PagerLinks:
    def __init__(self, sample: Sample) -> None:
        self._document = document = sample.document
        self._outline = sample.outline
        canonical = document.hrefs("link[rel=canonical]")
        self._here = (document.url or "".join(canonical[:1])).partition("#")[0]
        self._base = document.base_url or self._here
        hosts = Counter(re.findall(r"(?m)^(?:https?:)?//(?:www\.)?([^/:?#\s]+)", "\n".join(document.hrefs())))
        # A copy of a site, or a page saved with no URL, may still link to the site by its own name.
        self._hosts = {
            _host(self._here),
            *(
                host
                for host, count in hosts.most_common(1)
                if 2 * count > len(document.hrefs()) > _MOST_TRIED
            ),
        }
        self._declared = next(map(self._target, document.hrefs("link[rel~=next i]")), None)
        self._links = {
            box: target
            for box in self._outline.boxes
            if box.tag == "a" and self._outline.size(box) <= _LONGEST_TEXT
            if (target := self._target(box.element.attr("href") or ""))
        }
        self._numbers = {
            box: int(found[1]) for box in self._links if (found := _NUMBER.fullmatch(self._text(box)))
        }
        self._currents = {box: current for box in self._numbers if (current := self._current_before(box))}
        self._after_current = {self._links[box] for box in self._currents}

    def next_link(self) -> str | None:
        """CSS, or an XPath where only its words tell it."""
        rated = ranked(
            Choice.NEXT.rate(box, features) for box in self._links if (features := self._features(box))
        )
        goal = self._links[rated[0].value] if rated and rated[0].score > 0 else None
        same = [box for _, box, _ in rated if self._links[box] == goal][:_MOST_TRIED]
        for selector in best_first([one for box in same for one in self._selectors(box)]):
            if set(map(self._target, self._document.hrefs(selector.css))) - {None} == {goal}:
                return selector.css
        # Blogs also call the next article "next".
        return "link[rel~=next]" if self._declared and self._direction(self._declared) > 0 else None

    def numbered_links(self) -> str | None:
        """CSS for all the links of a pager that marks neither this page nor the next.

        A crawl takes each once.
        """
        for box in self._numbers:
            target = self._links[box]
            found = _PAGE_IN_URL.search(box.element.attr("href") or "")
            if found and self._direction(target) > 1 and _stem(target) == _stem(self._here):
                for css in (
                    holder.css + f"a[href*={css_string(found[0].removesuffix(found[1]))}]"
                    for holder in _holders(box)
                ):
                    if {_stem(one) for one in map(self._target, self._document.hrefs(css)) if one} == {
                        _stem(target)
                    }:
                        return css
        return None

    def _target(self, href: str) -> str | None:
        """Where a link leads, if that is another page of this site."""
        try:
            target = urljoin(self._base, href.strip()).partition("#")[0]
            there = urlsplit(target)
        except ValueError:
            return None
        if href.strip()[:1] in ("", "#") or there.scheme not in ("", "http", "https"):
            return None
        return (
            None
            if self._document.url and (target == self._here or _host(target) not in self._hosts)
            else target
        )

    def _features(self, box: Box) -> Features | None:
        """None for a link that shows no sign of leading on."""
        target, text, inside = self._links[box], self._text(box), self._outline.inside(box)[:_NEAR]
        hints = [one.element.attr(name) or "" for one in inside for name in ("title", "aria-label", "alt")]
        said = "" if box in self._numbers else fold(tidy(" ".join(dict.fromkeys([text, *hints]))))
        files = [(one.element.attr("src") or "").rpartition("/")[2] for one in inside]
        names = " ".join([*map(_names, [*box.wrappers()[1:3], *inside]), *files])
        marks, direction = text.replace(" ", ""), self._direction(target)
        says_next = bool(words.NEXT.search(said) or words.OLDER.search(said))
        signs = {
            "says_next": says_next,
            "says_more": bool(words.MORE.fullmatch(said.strip(" .…»›>"))),
            "rel_next": "next" in (box.element.attr("rel") or "").lower(),
            "named_next": bool(words.NAMED_NEXT.search(names)),
            "arrow": marks in words.ONE_STEP,
            "arrows": marks not in words.ONE_STEP
            and marks.strip("-") != ""
            and words.ARROWS.issuperset(marks),
            "after_current": target in self._after_current,
            "url_next": direction > 1,
        }
        if not any(signs.values()):
            return None
        around = " ".join(map(_names, islice(box.lineage(), _NEAR + 1)))
        return {
            **signs,
            "url_later": direction == 1,
            "url_earlier": direction < 0,
            "counts_up": _counts_up(self._here, target),
            "declared": target == self._declared,
            "in_pager": bool(words.NAMED_PAGER.search(around)),
            "in_slider": bool(words.NAMED_OTHER.search(around)),
            "passes_over_next": bool(self._after_current) and target not in self._after_current,
            "says_back": bool(words.BACK.search(said)) and not says_next,
            "says_other": bool(words.NEXT_OTHER.search(said)),
            "named_back": bool(words.NAMED_BACK.search(names)) and not says_next,
            "number": box in self._numbers,
            "wordy": len(text.split()) > 4,
            "blank": not text,
        }

    def _direction(self, target: str) -> int:
        """2 for the URL of the next page, 1 of a later one, -1 of an earlier one; 0 if it does not say."""
        here, there = _page_number(self._here), _page_number(target)
        if there is not None:
            if here is None:
                return 2 if there == 2 else 1  # some sites count from 0
            return 2 if there == here + 1 else 1 if there > here else -1
        if here is not None and here > 1 and self._here.startswith(target.rstrip("/")):
            return -1
        if offset := _OFFSET_IN_URL.search(target):
            own = _OFFSET_IN_URL.search(self._here)
            return 1 if int(offset[1] or 0) >= int((own and own[1]) or 0) else -1
        return _counts_up(self._here, target)

    def _text(self, box: Box) -> str:
        return " ".join(line.text for line in self._outline.lines_in(box))

    def _current_before(self, link: Box) -> Box | None:
        """The box of this page's own number, if the link has the next number and comes straight after it."""
        earlier = self._outline.lines[max(link.start - _NEAR, 0) : link.start]
        line = next((one for one in reversed(earlier) if has_digit(one.text)), None)
        found = line and (_NUMBER.fullmatch(line.text) or _NUMBER.fullmatch(line.text.rpartition(" ")[2]))
        if not line or not found or int(found[2] or found[1]) != self._numbers[link] - 1:
            return None
        boxes = line.box.wrappers()
        is_marked = any(
            words.NAMED_CURRENT.search(_names(box)) or box.element.attr("aria-current") for box in boxes
        )
        is_near = any(above.holds(link) for above in islice(boxes[-1].lineage(), 3))
        return line.box if is_near and (is_marked or not any(box in self._links for box in boxes)) else None

    def _selectors(self, link: Box) -> Iterator[Marker]:
        """Never by position, which the next page's "Previous" link would shift."""
        if "next" in (link.element.attr("rel") or "").split():
            yield marker("a[rel=next]" if link.element.attr("rel") == "next" else "a[rel~=next]", "declared")
        if self._declared == self._links[link]:
            yield marker("link[rel~=next]", "target", "filter")
        if link in self._currents:
            yield from _after_current(link, self._currents[link])
        if link in self._numbers:
            return
        own = [Marker(one.score, f"a{one.css}") for one in _telling(link) if not one.css[0].isalpha()]
        own += [Marker(one.score, f"{one.css} a") for box in link.wrappers()[1:3] for one in _telling(box)]
        for box in self._outline.inside(link)[:_NEAR]:
            tests = [] if box is link else _telling(box)
            hints = [(name, box.element.attr(name) or "") for name in ("aria-label", "title", "alt")]
            tests += [
                marker(f"[{name}={css_string(hint)}]", "described")
                for name, hint in hints
                if hint and not has_digit(hint)
            ]
            file = (box.element.attr("src") or "").rpartition("/")[2]
            tests += [marker(f"[src$={css_string(file)}]", "target")] * bool(file)
            own += [Marker(one.score, f"a{one.css}" if box is link else f"a:has({one.css})") for one in tests]
        own.append(marker("a:last-child", "position", "hashed"))
        own.append(marker(":last-child > a", "position", "hashed"))
        yield from (
            Marker(holder.score + one.score, holder.css + one.css) for holder in _holders(link) for one in own
        )
        # "Next 20" may be "Next 7" at the end.
        pieces = re.split(r"[\d\xa0]+", re.sub(r"[ \t\r\n]+", " ", link.element.text))
        if lasting := max(
            pieces, key=lambda piece: (bool(words.NEXT.search(fold(piece))), len(piece))
        ).strip():
            test = (
                f"contains(., {xpath_string(lasting)})"
                if len(pieces) > 1
                else f"normalize-space()={xpath_string(lasting)}"
            )
            yield marker(f"//a[{test}]", "caption", "xpath")
            yield from (
                marker(f"{path}//a[{test}]", "caption", "xpath", "named") for path in _holder_paths(link)
            )


def _after_current(link: Box, current: Box) -> Iterator[Marker]:
    entry, own = link.wrappers()[-1], current.wrappers()
    tail = "a" if entry is link else f"{tag_of(entry)} a"
    for box in own if not current.holds(link) else ():
        marks = [
            *markers_of(box),
            *[marker("[aria-current]", "declared")] * bool(box.element.attr("aria-current")),
        ]
        for score, css in marks:
            score += Choice.ROUTE.weight("styled") if not words.NAMED_CURRENT.search(css) else -score
            mark = css if box is own[-1] else f"{tag_of(own[-1])}:has({css})"
            for holder in _holders(entry):
                yield Marker(
                    score + holder.score + Choice.ROUTE.weight("neighbour"), f"{holder.css}{mark} + {tail}"
                )
    # With separators between them, or no element around this page's number.
    is_number = "number(translate(., '[]()|\xa0', '')) > 0"
    here = f"node()[{is_number}][not(descendant-or-self::a[@href])]"
    onward = f"{here}/following-sibling::*[{is_number}][1]/descendant-or-self::a"
    for path in [*_holder_paths(entry), ""]:
        yield marker(f"{path}//{onward}", "neighbour", "hashed", "xpath", *["hashed"] * (not path))


def _telling(box: Box) -> list[Marker]:
    """Its markers that say "next". Others would as well fit the link to the page before."""
    named = [
        one for one in markers_of(box) if words.NAMED_NEXT.search(one.css) or words.NEXT.search(fold(one.css))
    ]
    return [one for one in named if "href" not in one.css] + [
        Marker(one.score + Choice.ROUTE.weight("position"), one.css)
        for one in markers_of(box)[:2]
        if one.css[0] in ".#["
    ]


def _holders(box: Box) -> list[Marker]:
    """Prefixes that narrow a selector to one part of the page, starting with none."""
    named = [one for above in islice(box.lineage(), 1, _NEAR + 2) for one in markers_of(above)[:1]]
    return [Marker(0, ""), *(Marker(one.score / 2, f"{one.css} ") for one in named)]


def _holder_paths(box: Box) -> list[str]:
    around = islice(box.lineage(), 1, _NEAR + 1)
    pairs = ((above, name, above.element.attr(name)) for above in around for name in ("id", "class"))
    return [f"//{tag_of(above)}[@{name}={xpath_string(value)}]" for above, name, value in pairs if value]


def _names(box: Box) -> str:
    return (
        ""
        if box.tag in ("body", "html")
        else " ".join(filter(None, map(box.element.attr, ("class", "id", "data-testid"))))
    )


def _host(url: str) -> str:
    return re.sub(r"^\w*:?//(?:www\.)?|[/:?#].*", "", url).lower()


def _page_number(url: str) -> int | None:
    numbers = _PAGE_IN_URL.findall(_PAGE_SIZE.sub("limit", url))
    return int(numbers[-1]) if numbers else None


def _stem(url: str) -> str:
    """What the URLs of one list's pages share."""
    return re.sub(r"\W+|\.\w{3,4}$", "", _PAGE_IN_URL.sub("", url))


def _counts_up(here: str, there: str) -> bool:
    """Whether the URLs differ only in one number, which is larger by one."""
    own, others = (re.split(r"([0-9]{1,9})", url) for url in (here, there))
    changes = [pair for pair in zip(own, others, strict=False) if pair[0] != pair[1]]
    if len(own) != len(others) or len(changes) != 1 or not all(map(str.isdecimal, changes[0])):
        return False
    return int(changes[0][1]) == int(changes[0][0]) + 1
