"""The way to a listing's next page.

Each link with a short text is described by its words, its class names, its place in the pager and its URL,
and the best one gets a selector that holds on later pages too. In `1 [2] [3] [Next]` both `[2]` and `[Next]`
lead on, and the selector is for `[Next]`. With no link, a page number or cursor gives `paginate`.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from urllib.parse import parse_qsl, urlsplit

from siftwell.base.urls import host_of
from siftwell.document import Format
from siftwell.inference import pager_words as words
from siftwell.inference import selectors
from siftwell.inference.embedded import leaves
from siftwell.inference.looks import SHORT, Look, is_wordy, look_of
from siftwell.inference.outline import Box
from siftwell.inference.samples import Item, Sample
from siftwell.inference.scoring import FEW, SAMPLED, Choice, Features, commonest, passing
from siftwell.inference.selectors import Marker, css_string, marker, markers_of, xpath_string
from siftwell.recipe.crawl_plan import Crawl, Follow, Paginate
from siftwell.steps.page_numbers import is_beside, is_later, is_numbered, stem_of, turned
from siftwell.steps.scope import absolute, base_of

# "2", "[2]", "Page 2", or the items that the page holds: "26-50".
_NUMBER = re.compile(r"\W{0,2}(?:[^\W\d]+:? ?)??(\d{1,5})(?: ?[-–] ?(\d{1,5}))? ?[页頁]?\W{0,2}")
_DIGITS = "[number(translate(., '[]()|\xa0-', '')) > 0]"
_AFTER_PLAIN_NUMBER = f"//node(){_DIGITS}[not(descendant-or-self::a[@href])]/following-sibling::*{_DIGITS}[1]"
_AFTER_PLAIN_NUMBER += "/descendant-or-self::a"
_NEXT_KEY = re.compile(r"next(?:_?page)?(?:_?(?:url|link))?(?:\.(?:href|url))?$", re.I)
_CURSOR_KEY = re.compile(r"(?:next|end)_?(?:page_?)?(cursor|token)$|\b(after|cursor)$", re.I)
_SCRIPTED = "button, [role=button], a:not([href]), a[href^='#'], a[href^='javascript:' i], a[href='']"
_UNUSABLE = "[disabled], [aria-disabled=true], [class*=disabled i], aside, footer, dialog"
_NEAR = 5  # boxes around a link whose names count
NO_URL = "http://page.invalid/"  # stands for a saved page's own, so that its links can be compared


def way_on(sample: Sample) -> Crawl | None:
    """The keys of `[crawl]` that lead from this page to the next."""
    if sample.is_markup and (found := (pager := PagerLinks(sample)).next_link() or pager.numbered_links()):
        return Crawl(follow=(Follow(xpath=found) if found.startswith("/") else Follow(css=found),))
    asked = dict(parse_qsl(urlsplit(sample.saved.url or "").query))
    # In `?p=123` the number is more likely a post's than a page's.
    counters = (name for name, value in asked.items() if is_counter(name, value))
    ways = [Paginate(param=name) for name in counters if name != "p" or int(asked[name]) < 2]
    for path, keys, value in leaves(sample.document.json if sample.document.format is Format.JSON else None):
        if _NEXT_KEY.search(path) and look_of(str(value)) is Look.URL:
            return Crawl(follow=(Follow(json=path),))
        if (key := _CURSOR_KEY.search(path)) and isinstance(value, str):
            sent = (name for name in asked if re.search("(?i)cursor|token|after", name))
            ways.insert(0, Paginate(param=next(sent, (key[1] or key[2]).lower()), cursor=path))
        elif re.fullmatch(r"(\w+\.)?(page|offset|skip)", path) and type(value) is int:
            ways.append(Paginate(param=keys[-1]))
    return Crawl(paginate=ways[0]) if ways else None


def is_counter(name: str, value: object) -> bool:
    """Whether a parameter is a page number or an offset."""
    return str(value).isdecimal() and is_numbered(f"?{re.sub('(?i)^current_?', '', name)}={value}")


def script_button(items: Sequence[Item]) -> str | None:
    """The words of a "Next" or "Load more" after the items that runs a script, and so cannot be followed."""
    end = max(item.box.end for item in items if item.sample is items[0].sample)
    for text, _, box in items[0].sample.outline.lines[end : end + SAMPLED]:
        is_onward = len(text) <= SHORT and (text == "2" or words.says_next(text) or words.says_more(text))
        is_usable = is_onward and not (box.is_hidden or box.is_in(_UNUSABLE) or _is_other(box, text))
        if is_usable and box.is_in(_SCRIPTED):
            return text
    return None


class PagerLinks:
    def __init__(self, sample: Sample) -> None:
        self._document, self._outline = document, outline = sample.document, sample.outline
        canonical = "".join(document.hrefs("link[rel=canonical]")[:1])
        self._here = absolute(NO_URL, document.url or canonical) or NO_URL
        self._base = base_of(self._here, document)
        short = (box for box in outline.boxes if box.tag == "a" and outline.size(box) <= SHORT)
        links = {box: to for box in short if (to := self._target(box.attr("href")))}
        # A copy of a site may still link to the site by its own name.
        hosts = [host_of(self._here), commonest(map(host_of, links.values())) if len(links) > FEW else None]
        self._links = {box: to for box, to in links.items() if not document.url or host_of(to) in hosts}
        self._numbers = {box: found for box in self._links if (found := _NUMBER.fullmatch(outline.text(box)))}
        self._currents = {box: current for box in self._numbers if (current := self._current_before(box))}
        self._after_current = {self._links[box] for box in self._currents}

    def next_link(self) -> str | None:
        """CSS, or an XPath where only its words tell it."""
        rated, head = Choice.NEXT.rank(self._links, self._features), marker("link[rel~=next]", "generated")
        # A blog's `<link rel=next>` may be the next article, so alone it needs a page number.
        goal = {self._links[box] for box in passing(rated[:1])} or {*filter(is_numbered, self._targets(head))}
        same = [box for _, box, _ in rated if self._links[box] in goal][:FEW]
        paths = selectors.best_first([head, *(one for box in same for one in self._selectors(box))])
        return next((path.text for path in paths if goal and self._targets(path) == goal), None)

    def numbered_links(self) -> str | None:
        """CSS for all the links of a pager that marks neither this page nor the next."""
        for box in (one for one in self._numbers if self._is_next(self._links[one])):
            for key in re.findall(r"(?i)[/?&_-][a-z_]+[=/_-]?(?=\d+\D*$)", box.attr("href")):
                for path in _within(box, marker(f"a[href*={css_string(key)}]")):
                    if all(is_beside(self._here, target) for target in self._targets(path)):
                        return path.text
        return None

    def _target(self, href: str) -> str | None:
        target = absolute(self._base, href) if href.strip()[:1] not in ("", "#") else None
        return None if target == self._here else target

    def _targets(self, path: Marker) -> set[str]:
        return set(filter(None, map(self._target, self._document.hrefs(path.text))))

    def _is_next(self, target: str) -> bool:
        """Whether it is this page's URL with the next number."""
        is_ahead = stem_of(target) == stem_of(self._here) and is_later(self._here, target)
        return is_ahead and is_numbered(target) and not is_later(self._here, turned(target, -1) or target)

    def _features(self, box: Box) -> Features | None:
        """None for a link that shows no sign of leading on."""
        target, text, inside = self._links[box], self._outline.text(box), self._outline.inside(box)[:FEW]
        hints = (one.attr(name) for one in inside for name in words.HINTS if len(one.attr(name)) <= SHORT)
        said = text if is_wordy(text) else " ".join([text, *hints])
        names = _names([*box.wrappers()[1:FEW], *inside])
        signs = {
            "says_next": words.says_next(said),
            "named_next": bool(words.NAMED_NEXT.search(names)),
            "hints_next": bool(words.ARROW.fullmatch(text)) or words.says_more(text),
            "url_next": self._is_next(target),
        }
        if not any(signs.values()) and box not in self._currents:
            return None
        is_back = (words.says_back(said) or words.NAMED_BACK.search(names)) and not signs["says_next"]
        return {
            **signs,
            "after_current": target in self._after_current,
            "passes_over": bool(self._currents) and target not in self._after_current,
            "url_later": is_later(self._here, target),
            "url_earlier": is_later(target, self._here) and is_beside(self._here, target),
            "in_pager": bool(words.NAMED_PAGER.search(_names(box.lineage(most=_NEAR)))),
            "says_other": bool(is_back) or _is_other(box, text),
        }

    def _current_before(self, link: Box) -> Box | None:
        """The box of this page's own number, if the link has the next number and comes straight after it."""
        for text, _, box in self._outline.lines[max(link.start - FEW, 0) : link.start]:
            found, boxes = _NUMBER.fullmatch(text), box.wrappers()
            is_marked = words.NAMED_CURRENT.search(_names(boxes)) or self._links.keys().isdisjoint(boxes)
            if found and is_marked and int(found[2] or found[1]) + 1 == int(self._numbers[link][1]):
                return box if any(one.holds(link) for one in boxes[-1].lineage(most=FEW)) else None
        return None

    def _selectors(self, link: Box) -> Iterator[Marker]:
        """Never by position, which the next page's "Previous" link would shift."""
        text, entry = link.element.text.strip(), link.wrappers()[-1]
        if current := self._currents.get(link):
            *_, top = boxes = current.wrappers()
            tail = "a" if entry is link else f"{entry.tag} a"
            for box, css in ((one, css) for one in boxes for _, css in _marks(one)):
                own = marker((css if box is top else f"{top.tag}:has({css})") + f" + {tail}", "position")
                yield from _within(link, own) if words.NAMED_CURRENT.search(css) else ()
            yield from reversed(_within(link, marker(_AFTER_PLAIN_NUMBER, "position", "position")))
        if link in self._numbers and not words.says_next(text):
            return
        for box in [*link.wrappers()[:FEW], *self._outline.inside(link)[1:FEW]]:
            form = "a{}" if box is link else "{} a" if box.holds(link) else "a:has({})"
            for score, css in _marks(box):
                # A name that does not say "next" comes last, as it may fit "Previous" too.
                is_vague = not (words.NAMED_NEXT.search(css) or words.says_next(css))
                yield from _within(link, Marker(score, form.format(css)).marked("position", is_vague))
        start = re.split(r"[\d\xa0\n]", text)[0].strip()  # "Next 20" may be "Next 7" at the end
        test = selectors.xpath_saying(text) if start == text else f"contains(., {xpath_string(start)})"
        yield from _within(link, marker(f"//a[{test}]", "caption", "xpath")) if start else ()


def _marks(box: Box) -> list[Marker]:
    """Its names and hints, without those that hold on one page only, such as "Go to page 2"."""
    hints = {name: box.attr(name) for name in (*words.HINTS, "aria-current", "src")}
    found = [marker(f"[{name}={css_string(hint)}]", "partly_named") for name, hint in hints.items() if hint]
    named = (Marker(score, re.sub(r"^[\w*]+", "", css)) for score, css in markers_of(box))
    return [one for one in [*named, *found] if one.text and not re.search(r"\d\W*\]", one.text)]


def _within(link: Box, own: Marker) -> list[Marker]:
    """The CSS or XPath alone, and narrowed to each part of the page that holds the link."""
    around = list(link.lineage(most=_NEAR))[1:]
    if not own.text.startswith("/"):
        return [own, *(markers_of(box)[0].then(" ", own) for box in around)]
    tests = (
        f"@{key}={xpath_string(box.attr(key))}" for box in around for key in ("id", "class") if box.attr(key)
    )
    return [own, *(Marker(own.score, f"//*[{test}]{own.text}") for test in tests)]


def _is_other(box: Box, text: str) -> bool:
    """Whether it is a sentence, or leads to the next of something else, such as a month or a slide."""
    return len(text.split()) > FEW or bool(words.OTHER.search(text + " " + _names(box.lineage(most=_NEAR))))


def _names(boxes: Iterable[Box]) -> str:
    return " ".join(box.attr(name) for box in boxes if box.depth > 1 for name in words.NAMING)
