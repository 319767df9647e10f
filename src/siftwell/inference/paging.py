"""The way to a listing's next page.

Each link with a short text is described by its words, its class names, its place in the pager and its URL,
and the best one gets a selector that holds on later pages too. In `1 [2] [3] [Next]` both `[2]` and `[Next]`
lead on, and the selector is for `[Next]`. With no link, a page number or cursor gives `paginate`.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice
from urllib.parse import parse_qsl, urlsplit

from siftwell.document import Format, tidy
from siftwell.inference import pager_words as words
from siftwell.inference.embedded import leaves
from siftwell.inference.looks import Look, has_digit, look_of
from siftwell.inference.markers import (
    Marker,
    css_string,
    marker,
    markers_of,
    tag_of,
    xpath_saying,
    xpath_string,
)
from siftwell.inference.outline import Box
from siftwell.inference.samples import Item, Sample
from siftwell.inference.scoring import Choice, Features, passing
from siftwell.inference.selectors import best_first
from siftwell.recipe.crawl_plan import Crawl, Follow, Paginate
from siftwell.steps.page_numbers import is_beside, is_later, is_numbered, stem_of, turned
from siftwell.steps.scope import absolute, base_of
from siftwell.values import fold

# "2", "[2]", "Page 2", or the items that the page holds: "26-50".
_NUMBER = re.compile(r"\W{0,2}(?:[^\W\d]+ ?)??(\d{1,5})(?: ?[-–] ?(\d{1,5}))? ?[页頁]?\W{0,2}")
_NEXT_KEY = re.compile(r"next(?:_?page)?(?:_?(?:url|link))?(?:\.(?:href|url))?$", re.I)
_CURSOR_KEY = re.compile(r"(?:next|end)_?(?:page_?)?(cursor|token)$|\b(after|cursor)$", re.I)
_SCRIPTED = "button, [role=button], a:not([href]), a[href^='#'], a[href^='javascript:' i], a[href='']"
_UNUSABLE = "[disabled], [aria-disabled=true], [class*=disabled i], aside, footer, dialog"
NO_URL = "http://page.invalid/"  # stands for a saved page's own, so that its links can be compared
_LONGEST_TEXT = 40
_MOST_WORDS = 4
_NEAR = 4  # boxes around a link, or inside it, whose names count
_LINES_AFTER = 20  # past the last item, among which a button may stand


def way_on(sample: Sample) -> Crawl | None:
    """The keys of `[crawl]` that lead from this page to the next."""
    asked = dict(parse_qsl(urlsplit(sample.saved.url or "").query))
    # In `?p=123` the number is more likely a post's than a page's.
    counters = [name for name, value in asked.items() if is_counter(name, value)]
    counters = [name for name in counters if name != "p" or int(asked[name]) < 2]
    if sample.is_markup:
        pager = PagerLinks(sample)
        if found := pager.next_link() or pager.numbered_links():
            return Crawl(follow=(Follow(xpath=found) if found.startswith("/") else Follow(css=found),))
    values = list(leaves(sample.document.json)) if sample.document.format is Format.JSON else []
    for path, _, value in values:
        if _NEXT_KEY.search(path) and look_of(str(value)) is Look.URL:
            return Crawl(follow=(Follow(json=path),))
    for path, keys, value in values:
        if (key := _CURSOR_KEY.search(path)) and isinstance(value, str):
            sent = (name for name in asked if re.search("(?i)cursor|token|after", name))
            return Crawl(paginate=Paginate(param=next(sent, (key[1] or key[2]).lower()), cursor=path))
        if len(keys) < 3 and "[" not in path and keys[-1] in ("page", "offset", "skip"):
            counters += [keys[-1]] * (type(value) is int)
    return Crawl(paginate=Paginate(param=counters[0])) if counters else None


def is_counter(name: str, value: object) -> bool:
    """Whether a parameter is a page number or an offset."""
    return str(value).isdecimal() and is_numbered(f"?{re.sub('(?i)^current_?', '', name)}={value}")


def script_button(items: Sequence[Item]) -> str | None:
    """The words of a "Next" or "Load more" after the items that runs a script, and so cannot be followed."""
    sample = items[0].sample
    end = max(item.box.end for item in items if item.sample is sample)
    for text, _, box in sample.outline.lines[end : end + _LINES_AFTER]:
        said = fold(text[:_LONGEST_TEXT]).strip(" .…»›>")
        says_so = said == "2" or words.MORE.fullmatch(said) or words.says_next(said)
        is_other = words.NEXT_OTHER.search(said) or words.NAMED_OTHER.search(_names_around(box))
        is_usable = not box.is_hidden and box.element.closest(_UNUSABLE) is None
        if says_so and not is_other and is_usable and box.element.closest(_SCRIPTED) is not None:
            return text
    return None


class PagerLinks:
    def __init__(self, sample: Sample) -> None:
        self._document = document = sample.document
        self._outline = outline = sample.outline
        canonical = "".join(document.hrefs("link[rel=canonical]")[:1])
        self._here = absolute(NO_URL, document.url or canonical) or NO_URL
        self._base = base_of(self._here, document)
        # A copy of a site may still link to the site by its own name.
        hosts = Counter(map(_host, document.hrefs()))
        usual = [host for host, count in hosts.items() if 2 * count > hosts.total() > _NEAR]
        self._hosts = {_host(self._here), *usual}
        self._declared = self._targets("link[rel~=next i]")
        short = (box for box in outline.boxes if box.tag == "a" and outline.size(box) <= _LONGEST_TEXT)
        self._links = {box: to for box in short if (to := self._target(box.element.attr("href") or ""))}
        self._numbers = {box: found for box in self._links if (found := _NUMBER.fullmatch(outline.text(box)))}
        self._currents = {box: current for box in self._numbers if (current := self._current_before(box))}
        self._after_current = {self._links[box] for box in self._currents}

    def next_link(self) -> str | None:
        """CSS, or an XPath where only its words tell it."""
        rated = Choice.NEXT.rank(self._links, self._features)
        goal = {self._links[box] for box in passing(rated[:1])}
        same = [box for _, box, _ in rated if self._links[box] in goal][:_NEAR]
        selectors = (one.css for one in best_first([one for box in same for one in self._selectors(box)]))
        # A blog's `<link rel=next>` may be the next article, so alone it needs a page number.
        is_declared = any(map(is_numbered, self._declared)) and not goal - self._declared
        last_resort = "link[rel~=next]" if is_declared else None
        return next((css for css in selectors if self._targets(css) == goal), last_resort)

    def numbered_links(self) -> str | None:
        """CSS for all the links of a pager that marks neither this page nor the next."""
        for box in (one for one in self._numbers if self._is_next(self._links[one])):
            for key in re.findall(r"(?i)[/?&_-][a-z_]+[=/_-]?(?=\d+\D*$)", box.element.attr("href") or ""):
                for css in (f"{holder.css}a[href*={css_string(key)}]" for holder in _holders(box)):
                    if all(is_beside(self._here, target) for target in self._targets(css)):
                        return css
        return None

    def _target(self, href: str) -> str | None:
        """Where a link leads, if that is another page of this site."""
        target = absolute(self._base, href) if href.strip()[:1] not in ("", "#") else None
        is_elsewhere = target and self._document.url and _host(target) not in self._hosts
        return None if is_elsewhere or target == self._here else target

    def _is_next(self, target: str) -> bool:
        """Whether it is this page's URL with the next number."""
        is_ahead = stem_of(target) == stem_of(self._here) and is_later(self._here, target)
        return is_ahead and is_numbered(target) and not is_later(self._here, turned(target, -1) or target)

    def _targets(self, selector: str) -> set[str]:
        return set(filter(None, map(self._target, self._document.hrefs(selector))))

    def _features(self, box: Box) -> Features | None:
        """None for a link that shows no sign of leading on."""
        target, text, inside = self._links[box], self._outline.text(box), self._outline.inside(box)[:_NEAR]
        hints = [one.element.attr(name) or "" for one in inside for name in ("title", "aria-label", "alt")]
        said = fold(tidy(" ".join(dict.fromkeys([text, *hints]))))
        files = [(one.element.attr("src") or "").rpartition("/")[2] for one in inside]
        names = " ".join([*map(_names, [*box.wrappers()[1:3], *inside]), *files])
        says_next = words.says_next(said)
        signs = {
            "says_next": says_next,
            "says_more": bool(words.MORE.fullmatch(said.strip(" .…»›>"))),
            "rel_next": "next" in (box.element.attr("rel") or "").lower(),
            "named_next": bool(words.NAMED_NEXT.search(names)),
            "arrow": 1 if words.ARROW.fullmatch(text) else 0.7 * bool(words.LONG_ARROW.fullmatch(text)),
            "after_current": target in self._after_current,
            "url_next": self._is_next(target),
        }
        if not any(signs.values()):
            return None
        return {
            **signs,
            "url_later": is_later(self._here, target),
            "url_earlier": is_later(target, self._here) and is_beside(self._here, target),
            "in_pager": bool(words.NAMED_PAGER.search(_names_around(box))),
            "in_slider": bool(words.NAMED_OTHER.search(_names_around(box))),
            "passes_over_next": bool(self._after_current) and target not in self._after_current,
            "says_back": bool(words.BACK.search(said) or words.NAMED_BACK.search(names)) and not says_next,
            "says_other": bool(words.NEXT_OTHER.search(said)) or len(text.split()) > _MOST_WORDS,
            "number": box in self._numbers and not says_next,
        }

    def _current_before(self, link: Box) -> Box | None:
        """The box of this page's own number, if the link has the next number and comes straight after it."""
        earlier = self._outline.lines[max(link.start - _NEAR, 0) : link.start]
        line = next((one for one in reversed(earlier) if has_digit(one.text)), None)
        found = line and _NUMBER.fullmatch(line.text.rpartition(": ")[2])
        if not line or not found or int(found[2] or found[1]) != int(self._numbers[link][1]) - 1:
            return None
        boxes = line.box.wrappers()
        is_marked = any(map(words.NAMED_CURRENT.search, map(_names, boxes)))
        is_near = any(above.holds(link) for above in islice(boxes[-1].lineage(), 3))
        return line.box if is_near and (is_marked or self._links.keys().isdisjoint(boxes)) else None

    def _selectors(self, link: Box) -> Iterator[Marker]:
        """Never by position, which the next page's "Previous" link would shift."""
        if "next" in (link.element.attr("rel") or "").split():
            yield marker("a[rel=next]" if link.element.attr("rel") == "next" else "a[rel~=next]", "declared")
        if self._links[link] in self._declared:
            yield marker("link[rel~=next]", "styled")
        if link in self._currents:
            yield from _after_current(link, self._currents[link])
        if link in self._numbers and not words.says_next(fold(link.element.text)):
            return
        own = [Marker(one.score, f"a{one.css}") for one in _telling(link)]
        own += [Marker(one.score, f"{one.css} a") for box in link.wrappers()[1:3] for one in _telling(box)]
        inside = self._outline.inside(link)[1:_NEAR]
        own += [Marker(one.score, f"a:has({one.css})") for box in inside for one in _telling(box)]
        own += [marker(css, "position", "hashed") for css in ("a:last-child", ":last-child > a")]
        yield from (holder.then("", one) for holder in _holders(link) for one in own)
        text = link.element.text.strip()
        start = re.split(r"[\d\xa0\n]", text)[0].strip()  # "Next 20" may be "Next 7" at the end
        test = xpath_saying(link.element.text) if start == text else f"contains(., {xpath_string(start)})"
        for path in _holder_paths(link) if start else ():
            yield marker(f"{path}//a[{test}]", "caption", "xpath", *["named"] * bool(path))


def _after_current(link: Box, current: Box) -> Iterator[Marker]:
    """Selectors for the number after this page's own."""
    entry, own = link.wrappers()[-1], current.wrappers()
    tail = "a" if entry is link else f"{tag_of(entry)} a"
    for box in own:
        for css in filter(words.NAMED_CURRENT.search, ["[aria-current]", *(m.css for m in markers_of(box))]):
            mark = css if box is own[-1] else f"{tag_of(own[-1])}:has({css})"
            yield from (
                holder.then("", marker(f"{mark} + {tail}", "neighbour")) for holder in _holders(entry)
            )
    # Where no name marks this page's number, it is the one that is no link.
    is_number = "number(translate(., '[]()|\xa0-', '')) > 0"
    here = f"node()[{is_number}][not(descendant-or-self::a[@href])]"
    following = f"{here}/following-sibling::*[{is_number}][1]/descendant-or-self::a"
    for path in _holder_paths(entry):
        yield marker(f"{path}//{following}", "neighbour", "hashed", *["hashed"] * (not path))


def _telling(box: Box) -> Iterator[Marker]:
    """Its names and hints. Those that do not say "next" come last, as they may fit "Previous" too."""
    hints = {name: box.element.attr(name) or "" for name in ("aria-label", "title", "alt")}
    found = [marker(f"[{name}={css_string(hint)}]", "partly_named") for name, hint in hints.items() if hint]
    if file := (box.element.attr("src") or "").rpartition("/")[2]:
        found.append(marker(f"[src$={css_string(file)}]", "indirect"))
    for score, css in [*markers_of(box), *found]:
        says_next = words.NAMED_NEXT.search(css) or words.says_next(fold(css))
        if not css[0].isalpha() and not re.search(r"\d\W*\]", css):  # "Go to page 2" holds on one page
            yield Marker(score + (0 if says_next else Choice.ROUTE.weight("position")), css)


def _holders(box: Box) -> list[Marker]:
    """Prefixes that narrow a selector to one part of the page, starting with none."""
    named = (markers_of(above)[0] for above in islice(box.lineage(), 1, _NEAR + 2))
    return [Marker(0, ""), *(Marker(one.score / 2, f"{one.css} ") for one in named)]


def _holder_paths(box: Box) -> list[str]:
    """The same for an XPath."""
    around = islice(box.lineage(), 1, _NEAR + 1)
    pairs = ((above, name, above.element.attr(name)) for above in around for name in ("id", "class"))
    paths = (f"//{tag_of(above)}[@{name}={xpath_string(value)}]" for above, name, value in pairs if value)
    return ["", *paths]


def _names(box: Box) -> str:
    own = map(box.element.attr, ("class", "id", "data-testid")) if box.depth > 1 else ()
    return " ".join(filter(None, own)) + " current" * bool(box.element.attr("aria-current"))


def _names_around(box: Box) -> str:
    return " ".join(map(_names, islice(box.lineage(), _NEAR + 1)))


def _host(url: str) -> str:
    return re.sub(r"^\w*:?//(?:www\.)?|[/:?#].*", "", url).lower()
