"""The link to a listing's next page, and a selector that will find it on the later pages too."""

import re
from collections.abc import Iterator
from itertools import islice
from urllib.parse import SplitResult, parse_qsl, urljoin, urlsplit

from siftwell.document import Document, Element, Scope, Selector, tidy
from siftwell.inference.markers import POSITION, css_string, markers_of, tag_of
from siftwell.inference.selectors import costed_field_selectors, xpath_string
from siftwell.values import fold

_NEXT = re.compile(
    r"\b(?:next|weiter|nachste\w*|vor(?:warts)?$|suivante?s?|suiv|siguientes?|sig$|proxim[ao]s?|seguinte|seguent"
    r"|successiv[aoie]|avanti|prossim[ao]|volgende|nasta|n[æe]ste|seuraava\w*|jargmi\w+|nakam\w+|talak|kitas|sekantis"
    r"|toliau|pirmyn|nastepn\w+|dalej|dalsi\w*|nasledujuc\w+|nasledujici|naslednj\w+|naprej|slj?edec\w+|kovetkezo"
    r"|tovabb|urmato\w+|inainte|sonraki|ileri|berikutnya|selanjutnya|tiep|trang sau|след\w*"
    r"|далее|дальше|впер[её]д"
    r"|наступн\w+|дал[іi]|напред|επομεν\w+|הבא|التالي\w*|بعدی)\b"
    r"|下一?[页頁]|后一?页|次へ|次の|次ページ|다음|ถัดไป|अगल"
)
_OLDER = re.compile(
    r"\b(?:older|earlier|altere\w*|ancien\w*|antigu[ao]s|antig[ao]s|vecchi|oudere?|[aæe]ldre|vanhemm\w+|starsi|starsze"
    r"|senesni|vecak\w+|regebbi|старые|παλαιοτερ\w+|(?:previous|past) (?:posts|entries|articles)"
    r"|(?:entradas|articulos) anteriores|articoli (?:precedenti|meno recenti)"
    r"|предыдущие (?:записи|посты|статьи)"
    r"|(?:articles|billets|messages) precedents|fruhere\w*|tidigare|wczesniejsze|eski)\b"
    r"|過去の|古い投稿|[较較][早旧舊]"
)
_NEXT_OTHER = re.compile(r"\bnext (?:topic|thread|story|product|item|image|photo|day|week|month|year)\b")
_MORE = re.compile(r"(?:(?:load|show|view|see) )?more(?: (?:results|posts|items|products|articles))?")
_BACK = re.compile(
    r"\b(?:prev\w*|newer|back|first|last|zuruck|vorherige\w*|neuere\w*|erste|letzte|ende?$|precedent\w*|derni\w+"
    r"|recent\w*|reciente\w*|anterior|ultim[ao]|vorige|laatste|poprzedni\w*|ostatni\w*|nowsze|predchozi|novejsi"
    r"|posledni|atgal|paskutinis|ieprieks\w+|пред\w*|назад|последн\w+|конец)\b|上一?[页頁]|[尾末首]页|前へ|이전"
)
_ONE_STEP = frozenset(">›→⟩❯▶►▸〉＞⇒➔")
_ARROWS = _ONE_STEP | frozenset("»≫⟫-")
_NAMED_NEXT = re.compile(r"next|older|forward|(?:chevron|angle|arrow|caret)[-_]?right|right[-_]?arrow", re.I)
_NAMED_BACK = re.compile(r"prev(?!iew|ent)|last(?![-_]?(?:child|item))|first|disabled|newer", re.I)
_NAMED_PAGER = re.compile(r"pag(?:in|er|es|e[-_]?(?:n[au]|li))|navigation|nav-links", re.I)
_NAMED_OTHER = re.compile(
    r"carousel|slide|swiper|slick|owl-|gallery|lightbox|calendar|datepicker|comment", re.I
)
_NAMED_CURRENT = re.compile(r"current|active|selected|this|\bcur\b|\bon\b", re.I)
_PAGE_IN_URL = re.compile(
    r"(?:[/?&_-](?:page?|paged|pagina|seite|strona|puslapis|pg|p)[/=_-]?|[?&]\w*page\w*=)(\d{1,5})(?!\w)",
    re.I,
)
_OFFSET_IN_URL = re.compile(r"[?&](?:\w*start|offset|skip|from|after|cursor|updated-max)=", re.I)
# "2", "[2]", "Page 2", or the items that the page holds: "26-50".
_NUMBER = re.compile(
    r"\W{0,2}(?:(?:page|seite|p[aá]gina|strona|第)\s?)?(\d{1,5})(?:\s?[-–]\s?(\d{1,5}))?\s?[页頁]?\W{0,2}",
    re.I,
)
_LONGEST_TEXT = 40
_CONVINCING = 3.0


def next_link(document: Document) -> str | None:
    """CSS, or an XPath where only its words tell it, for the link to the next page."""
    pager = _Pager(document)
    best = max(pager.links, key=pager.score, default=None)
    declared = document.root.select_one("link[rel~=next i][href]")
    if best is not None and pager.score(best) >= _CONVINCING:
        for selector in pager.selectors(best):
            if {pager.resolved(href) for href in document.hrefs(selector)} - {None} == {pager.links[best]}:
                return selector
    if declared is not None and pager.is_declared_onward():
        return "link[rel~=next]"
    return None


def numbered_links(document: Document) -> str | None:
    """CSS for all the links of a pager that marks neither this page nor the next. A crawl takes each once."""
    return _Pager(document).selector_for_numbers()


class _Pager:
    """The evidence on one page: what links say, what they are called, and where their URLs lead."""

    def __init__(self, document: Document) -> None:
        self._root = root = document.root
        canonical = root.select_one("link[rel=canonical][href]")
        self._here = document.url or (canonical.attr("href") if canonical is not None else None) or ""
        self._base = document.base_url or self._here
        self._knows_url = document.url is not None
        self._declared = next(map(self.resolved, document.hrefs("link[rel~=next i]")), None)
        self.links: dict[Element, str] = {}
        for link in root.select("a[href]"):
            if _may_turn_page(link) and (target := self.resolved(link.attr("href") or "")):
                self.links[link] = target
        self._numbers = {
            link: int(found[1]) for link in self.links if (found := _NUMBER.fullmatch(link.text.strip()))
        }
        self._currents = {link: mark for link in self._numbers if (mark := self._current_before(link))}
        self._after_current = {self.links[link] for link in self._currents}

    def resolved(self, href: str) -> str | None:
        """Where a link leads, if that is another page of this site."""
        href = href.strip()
        if not href or href.startswith("#"):
            return None
        try:
            target = urljoin(self._base, href).partition("#")[0]
            there, here = urlsplit(target), urlsplit(self._here)
        except ValueError:
            return None
        if there.scheme not in ("", "http", "https"):
            return None
        if self._knows_url and (target == self._here or _host(there) != _host(here)):
            return None
        return target

    def is_declared_onward(self) -> bool:
        """Blogs also call the next article "next"."""
        return self._declared is not None and self._direction(self._declared) > 0

    def score(self, link: Element) -> float:
        target, words, names = self.links[link], _words(link), _names(link)
        direction = self._direction(target)
        is_older = bool(_OLDER.search(words))
        says_next = is_older or bool(_NEXT.search(words))
        follows_current = target in self._after_current
        if link in self._numbers:
            return _CONVINCING + direction / 10 if link in self._currents and direction >= 0 else 0
        if direction < 0 or _NEXT_OTHER.search(words) or (_BACK.search(words) and not says_next):
            return 0
        is_named = bool(_NAMED_NEXT.search(names)) or "next" in (link.attr("rel") or "").lower()
        marks = "".join(link.text.split())
        is_arrow = bool(marks) and _ARROWS.issuperset(marks) and marks != "-"
        is_more = bool(_MORE.fullmatch(words.strip(" .…»›>"))) and direction > 0
        is_blind = direction > 1 and not link.text.strip()
        # In any language, a word or two that lead to this URL with the next page's number.
        is_step = direction > 1 and len(words.split()) <= 2 and _counts_up(self._here, target)
        if not (says_next or is_named or is_arrow or is_more or is_blind or is_step or follows_current):
            return 0
        if _NAMED_BACK.search(names) and not (says_next or is_named or follows_current or direction > 1):
            return 0
        around = " ".join(_own_names(above) for above in islice(link.ancestors, 4))
        score = 2.2 * says_next + 1.4 * is_named + is_arrow * (1.2 if marks in _ONE_STEP else 0.8) + is_more
        score += direction + 3.2 * follows_current + (target == self._declared) / 2
        score += bool(_NAMED_PAGER.search(f"{names} {around}"))
        if "next" in (link.attr("rel") or "").lower() and len(words.split()) <= 4:
            score += 0.8
        if says_next and sum(any(map(str.isalpha, word)) for word in words.split()) <= 2 + is_older:
            score += 0.8
        pictures = (picture.attr("src") or "" for picture in link.select("img") if not link.text.strip())
        if any(_NAMED_NEXT.search(file.rpartition("/")[2]) for file in pictures):
            score += 1.6
        score += is_step
        if self._after_current and not follows_current:
            score -= 1.5
        if len(words.split()) > 4 or _NAMED_OTHER.search(f"{names} {around}"):
            score -= 2.5
        return score

    def selectors(self, link: Element) -> Iterator[str]:
        """Never by position, which the next page's "Previous" link would shift."""
        if "next" in (link.attr("rel") or "").split():
            yield "a[rel=next]" if link.attr("rel") == "next" else "a[rel~=next]"
        if link not in self._numbers:
            yield from _by_name(link)
            if self._declared == self.links[link]:
                yield "link[rel~=next]"
            yield from _by_words(link)
        for numbered, current in self._currents.items():
            if self.links[numbered] == self.links[link]:
                yield from _by_current(numbered, current)
        if link not in self._numbers:
            for marker in islice(costed_field_selectors(link, None), 12):
                if marker.cost < POSITION or ":last-child" in marker.css:
                    yield marker.css

    def selector_for_numbers(self) -> str | None:
        for link in self._numbers:
            target = self.links[link]
            is_this_list = _counts_up(self._here, target) or (
                self._knows_url and _stem(target) == _stem(self._here)
            )
            if self._direction(target) > 1 and is_this_list:
                for found in [*_PAGE_IN_URL.finditer(link.attr("href") or "")][-1:]:
                    own = f"a[href*={css_string(found[0].removesuffix(found[1]))}]"
                    for css in (holder + own for holder in _holders(link)):
                        targets = filter(
                            None, (self.resolved(one.attr("href") or "") for one in self._root.select(css))
                        )
                        if {_stem(one) for one in targets} == {_stem(target)}:
                            return css
        return None

    def _direction(self, target: str) -> int:
        """2 for the URL of the next page, 1 of a later one, -1 of an earlier one; 0 if it does not say."""
        here, there = _page_number(self._here), _page_number(target)
        if there is not None:
            if here is None:
                return 2 if there == 2 else 1  # some sites count from 0
            return 2 if there == here + 1 else 1 if there > here else -1
        if here is not None and here > 1 and self._knows_url:
            return -1 if self._here.startswith(target.rstrip("/")) else 0
        if _OFFSET_IN_URL.search(target):
            return 1 if _offset(target) >= _offset(self._here) else -1
        return _counts_up(self._here, target)

    def _current_before(self, link: Element) -> Element | None:
        """The mark of the page that we are on, if this numbered link comes straight after it."""
        wanted = self._numbers[link] - 1
        entry = _entry_of(link)
        before = next((node for node in islice(entry.previous_siblings, 6) if _has_digit(node)), None)
        if before is None or entry.closest("[class*=calendar i],[id*=calendar i]"):
            return None
        text = before.text.strip()
        found = _NUMBER.fullmatch(text) or _NUMBER.fullmatch(text[-12:].rpartition(" ")[2])
        if not found or int(found[2] or found[1]) != wanted:
            return None
        if not isinstance(before, Element):
            return entry  # a bare number: there is nothing to select it by
        inner = before if before.tag == "a" else before.select_one("a")
        names = f"{_own_names(before)} {_own_names(inner)}"
        is_marked = _NAMED_CURRENT.search(names) or "aria-current" in before.html[:300]
        return before if is_marked or inner is None or inner not in self.links else None


def _may_turn_page(link: Element) -> bool:
    return len(link.text.strip()) <= _LONGEST_TEXT or link.attr("rel") == "next"


def _has_digit(node: Scope) -> bool:
    return any(map(str.isdigit, node.text[:200]))


def _host(url: SplitResult) -> str:
    return (url.hostname or "").removeprefix("www.")


def _page_number(url: str) -> int | None:
    numbers = _PAGE_IN_URL.findall(re.sub(r"(?i)per[_-]?page|page[_-]?size", "limit", url))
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


def _offset(url: str) -> int:
    pairs = parse_qsl(url.partition("?")[2])
    numbers = (value for name, value in pairs if _OFFSET_IN_URL.match(f"?{name}=") and value.isdecimal())
    return int(next(numbers, "0")[:18])


def _words(link: Element) -> str:
    written = [link.text, link.attr("title"), link.attr("aria-label")]
    if not any(map(str.isalpha, link.text)):
        written += [part.attr("alt") or part.attr("title") for part in link.select("[alt],[title]")]
    return fold(tidy(" ".join(dict.fromkeys(text.strip() for text in written if text))))


def _own_names(node: Scope | None) -> str:
    if not isinstance(node, Element) or node.tag in ("body", "html"):
        return ""
    return " ".join(filter(None, map(node.attr, ("class", "id", "data-testid"))))


def _names(link: Element) -> str:
    """The classes of the link, of what wraps it alone, and of its icon."""
    icons = link.select("*")[:3]
    files = [(icon.attr("src") or "").rpartition("/")[2] for icon in icons]
    return " ".join([*map(_own_names, dict.fromkeys([link, link.parent, *icons])), *files])


def _entry_of(link: Element) -> Element:
    """The link with whatever wraps it alone, such as an `li`."""
    entry, text = link, link.text.strip()
    for above in islice(link.ancestors, 3):
        has_company = any(node.text.strip() for node in islice(entry.next_siblings, 2)) or any(
            node.text.strip() for node in islice(entry.previous_siblings, 2)
        )
        if not isinstance(above, Element) or has_company or above.text.strip() != text:
            break
        entry = above
    return entry


def _holders(element: Element) -> list[str]:
    """Prefixes that narrow a selector to one part of the page, starting with none."""
    above = [one for one in islice(element.ancestors, 5) if isinstance(one, Element)]
    named = [marker for one in above for marker in markers_of(one)[:1] if marker.cost < 2.2]
    return ["", *(f"{marker.css} " for marker in named)]


def _by_name(link: Element) -> Iterator[str]:
    def telling(element: Scope | None) -> list[str]:
        markers = markers_of(element) if isinstance(element, Element) else []
        return [one.css for one in markers if _NAMED_NEXT.search(one.css) and one.cost < POSITION][:2]

    own = [f"a{css}" for css in telling(link) if not css[0].isalpha()]
    own += [f"{css} a" for css in telling(link.parent)]
    for name in ("aria-label", "title"):
        if (value := link.attr(name)) and not any(map(str.isdigit, value)):
            own.append(f"a[{name}={css_string(value)}]")
    for icon in link.select("*")[:3]:
        own += [f"a:has({css})" for css in telling(icon)]
        if alt := icon.attr("alt"):
            own.append(f"a:has([alt={css_string(alt)}])")
        elif _NAMED_NEXT.search(file := (icon.attr("src") or "").rpartition("/")[2]):
            own.append(f"a:has([src$={css_string(file)}])")
    return (holder + css for holder in _holders(link) for css in own)


def _by_words(link: Element) -> Iterator[str]:
    text = str(Selector("normalize-space()", xpath=True).find(link)[0])
    if not text.strip():
        return
    pieces = re.split(r"[\d\xa0]+", text)  # "Next 20" may be "Next 7" at the end
    lasting = max(pieces, key=lambda piece: (bool(_NEXT.search(fold(piece))), len(piece))).strip()
    test = f"normalize-space()={xpath_string(text)}"
    if lasting != text and len(lasting) > 2:
        test = f"contains(normalize-space(), {xpath_string(lasting)})"
    yield f"//a[{test}]"
    for above in islice(link.ancestors, 5):
        for name in ("id", "class"):
            if isinstance(above, Element) and (value := above.attr(name)):
                yield f"//{tag_of(above)}[@{name}={xpath_string(value)}]//a[{test}]"


def _by_current(link: Element, current: Element) -> Iterator[str]:
    entry = _entry_of(link)
    tail = "a" if entry == link else f"{tag_of(entry)} a"
    marks = [one.css for one in markers_of(current) if not entry.matches(one.css) and one.cost < POSITION]
    marks.sort(key=lambda css: not _NAMED_CURRENT.search(css))
    if current != entry:
        marks += ["[aria-current]", f"{tag_of(current)}:has([aria-current])"]
        for part in current.select("*")[:2]:
            inner = [one.css for one in markers_of(part) if entry.select_one(one.css) is None]
            marks += [f"{tag_of(current)}:has({css})" for css in inner[:1]]
    holders = _holders(entry)
    for holder in [*holders[1:], ""]:
        yield from (f"{holder}{mark} + {tail}" for mark in marks)
    # With separators between them, or no element around this page's number.
    parent = entry.parent
    if isinstance(parent, Element):
        known = [
            f"[@{name}={xpath_string(value)}]" for name in ("id", "class") if (value := parent.attr(name))
        ]
        is_number = "number(translate(., '[]()|\xa0', '')) > 0"
        here = f"node()[{is_number}][not(descendant-or-self::a[@href])]"
        onward = f"following-sibling::*[{is_number}][1]/descendant-or-self::a"
        yield f"//{tag_of(parent)}{''.join(known[:1])}/{here}/{onward}"
