"""A page's groups of repeated elements, rated by how much each looks like what the page is there to list."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

from siftwell.document import UNSEEN, Document, Element, Scope, Text, is_hidden
from siftwell.inference.markers import classes_of, numbered_stem
from siftwell.inference.selectors import costed_item_selectors
from siftwell.inference.shapes import is_price, named_classes
from siftwell.inference.trial import spread

NO_CONTENT = UNSEEN | {"svg", "select", "template", "textarea"}
_NEVER_ITEMS = frozenset("b br em i img input option small strong sup tbody th thead".split())  # noqa: SIM905
_TURNS = ("odd", "even", "alt", "first", "last")  # each marks only a part of its list
_CHROME_ROLES = ("navigation", "contentinfo", "banner", "menu", "menubar", "complementary", "dialog")
_CHROME_NAME = re.compile(
    r"(?:^|[\s_-]|main|top|sub|mega|site)(?:nav|navbar|navbox|navigation|menu|footer|breadcrumbs?|pagination|pager"
    r"|sidebar|dropdown|cookies?|filters?|facets?|related|recommend\w*|upsells?|similar|comments?|toc)(?:$|[\s_-]|(?-i:[A-Z]))",
    re.I,
)
_RATED = 60
_LOOSEST = 26  # the cost of a selector that matches nearly twice as many elements as it should
_PROBED = 16
_LONGEST_TEXT = 400  # more text than this makes an item no likelier


@dataclass(frozen=True)
class Group:
    members: list[Element]
    rating: float
    evenness: float  # from 0 to 1: how alike the members are built
    slots: int  # the places in a member whose content varies
    text: int  # characters in all of the members
    is_chrome: bool  # it stands in a menu, a footer or the like

    def selector(self) -> str | None:
        """None if the members cannot be told from many other elements."""
        best = next(costed_item_selectors(self.members), None)
        return best.css if best and best.cost < _LOOSEST else None


class PageSurvey:
    """One walk over a page, which gathers the elements that share a path and a class."""

    def __init__(self, document: Document) -> None:
        self._root = document.root
        self.sizes: dict[Scope, int] = {}  # characters of text in each element
        gathered = self._gather()
        self.text = self.sizes.get(self._root, 0)
        distinct = {
            (members[0], members[-1], len(members)): members for members in gathered if len(members) > 1
        }
        self.repeats = list(distinct.values())

    @cached_property
    def groups(self) -> list[Group]:
        """The likeliest lists, best first."""
        promising = sorted(self.repeats, key=self._promise, reverse=True)[:_RATED]
        return self.ranked(promising)

    def ranked(self, repeats: Sequence[list[Element]]) -> list[Group]:
        groups = sorted(map(self._rated, repeats), key=lambda group: -group.rating)
        if groups and (inner := next((one for one in groups[1:12] if _fills_rows(one, groups[0])), None)):
            groups = [inner, *(group for group in groups if group is not inner)]
        # A class that only some items have, such as "featured" or "even", must not lose the rest.
        wider = [one for one in groups[1:] if _takes_in(one, groups[0])]
        if wider:
            widest = max(wider, key=lambda group: len(group.members))
            groups = [widest, *(group for group in groups if group is not widest)]
        # A card and its wrapper hold the same; the one with the better name is the item.
        rivals = [group for group in groups[:5] if _are_rivals(group, groups[0])]
        if len(rivals) > 1:
            best = min(rivals, key=_selector_cost)
            groups = [best, *(group for group in groups if group is not best)]
        return groups

    def content(self) -> int:
        """The characters of text outside the page's menus and footer."""
        size = 0
        waiting: list[Scope] = [self._root]
        while waiting:
            node = waiting.pop()
            parts = [
                one for one in node if isinstance(one, Element) and self.sizes.get(one, 0) * 50 > self.text
            ]
            size += self.sizes[node] - sum(map(self.sizes.__getitem__, parts))
            waiting += [part for part in parts if not self._is_chrome_itself(part)]
        return size

    def is_chrome(self, element: Element) -> bool:
        """Whether it stands in a menu, a footer, a sidebar or a hidden part."""
        for node in (element, *element.ancestors):
            if not isinstance(node, Element) or node.tag == "main":
                break
            if self._is_chrome_itself(node):
                return True
        return False

    def _is_chrome_itself(self, node: Element) -> bool:
        if node.tag in ("body", "html"):
            return False
        if node.tag in ("nav", "footer", "aside") or node.attr("role") in _CHROME_ROLES:
            return True
        # A wrapper of the whole page may be called "has-sidebar", or be hidden until a script has run.
        is_small = self.sizes.get(node, 0) < 0.6 * self.text
        names = f"{node.attr('class') or ''} {node.attr('id') or ''}"
        return is_small and (is_hidden(node) or bool(_CHROME_NAME.search(names)))

    def _gather(self) -> list[list[Element]]:
        gathered: dict[tuple[object, ...], list[Element]] = defaultdict(list)
        paths: dict[tuple[int, str], int] = {}
        order: list[tuple[Scope, Scope | None]] = []
        waiting: list[tuple[Scope, Scope | None, int]] = [(self._root, None, 0)]
        while waiting:
            node, parent, above = waiting.pop()
            path = above
            if isinstance(node, Element):
                path = paths.setdefault((above, node.tag), len(paths) + 1)
                if node.tag not in _NEVER_ITEMS:
                    for key in _kinships(node, parent):
                        gathered[path, key].append(node)
            order.append((node, parent))
            size, children = 0, []
            for child in node:
                if type(child) is Text:
                    size += len(child.data.strip())
                elif type(child) is Element and child.tag not in NO_CONTENT:
                    children.append((child, node, path))
            self.sizes[node] = size
            waiting += reversed(children)
        for node, parent in reversed(order):
            if parent is not None:
                self.sizes[parent] += self.sizes[node]
        return list(gathered.values())

    def _promise(self, members: list[Element]) -> float:
        sizes = sorted(self.sizes[member] for member in spread(members, _PROBED))
        return float(len(members) ** 0.6 * min(sizes[(len(sizes) - 1) // 2], _LONGEST_TEXT) ** 0.6)

    def _rated(self, members: list[Element]) -> Group:
        probes = spread(members, _PROBED)
        contents = [_contents(member) for member in probes]
        counts = Counter(slot for content in contents for slot in content)
        usual = {slot for slot, count in counts.items() if count > max(len(probes) / 2, 1)}
        evenness = sum(len(usual & c.keys()) / max(len(usual | c.keys()), 1) for c in contents) / len(probes)
        varied = [slot for slot in usual if _is_data([c[slot] for c in contents if slot in c])]
        texts = [slot for slot in varied if not slot.startswith("@")]
        rating = self._promise(members) * (0.15 + evenness) ** 1.5 * min(len(varied), 8) ** 0.8 * bool(texts)
        rating *= 1 + 0.8 * (sum(any(map(is_price, c.values())) for c in contents) > len(probes) / 2)
        rating *= 1 + 0.6 * any(re.search(r"\bh[1-5]\b", slot) for slot in texts)
        rating *= 1 + 0.3 * any(slot.startswith("@") for slot in varied)
        if len(texts) == 1 and not any(slot.startswith("@img") for slot in varied):
            rating *= 0.4  # a list of links, or paragraphs
        if members[0].tag in ("p", "td", "span", "dd", "dt") or len(members) == 2:
            rating *= 0.4
        is_chrome = sum(map(self.is_chrome, probes[:5])) * 2 > len(probes[:5])
        text = sum(map(self.sizes.__getitem__, members))
        return Group(members, rating * (0.08 if is_chrome else 1), evenness, len(varied), text, is_chrome)


def companion_of(item: Element, items: Sequence[Element]) -> Element | None:
    """The sibling that holds the rest of the item, as a `dd` does for its `dt`."""
    after = _next_element(item)
    if (
        after is None
        or len(items) < 2
        or re.fullmatch(r"h\d", after.tag)
        or items[0].parent != items[1].parent
    ):
        return None
    # Where the last item has none, the siblings are headings of the items that follow them.
    siblings = [_next_element(one) for one in spread(items, 8)]
    is_regular = all(one is not None and one.tag == after.tag and one not in items for one in siblings)
    return after if is_regular and not _precedes_all(after, items) else None


def _precedes_all(companion: Element, items: Sequence[Element]) -> bool:
    before = next((one for one in items[0].previous_siblings if isinstance(one, Element)), None)
    return before is not None and bool(classes_of(before)) and classes_of(before) == classes_of(companion)


def _next_element(element: Element) -> Element | None:
    return next((one for one in element.next_siblings if isinstance(one, Element)), None)


def _kinships(element: Element, parent: Scope | None) -> Iterator[object]:
    """Each thing that the element may have in common with the other items of its list."""
    classes = classes_of(element)
    yield from dict.fromkeys(name for name in classes[:8] if name not in _TURNS)
    if (name := element.attr("id")) and (stem := numbered_stem(name)):
        yield f"#{stem}"
    if kind := element.attr("itemtype") or element.attr("data-testid"):
        yield f"[{kind}]"
    if isinstance(parent, Element):
        yield parent if element.tag == "tr" else (parent.attr("class"), parent.attr("id"))


def _contents(member: Element) -> dict[str, str]:
    """The texts, links and pictures in the member, each under a name for its place."""
    contents: dict[str, str] = {}
    if href := member.attr("href"):
        contents["@a"] = href
    for inside in islice(member.descendants, 400):
        if type(inside) is Text and (text := inside.data.strip()):
            holder = inside.parent
            if isinstance(holder, Element) and holder.tag not in NO_CONTENT and holder.tag != "option":
                contents.setdefault(_place(holder, member), text)
        elif type(inside) is Element and inside.tag in ("a", "img"):
            target = inside.attr("href") or inside.attr("data-src") or inside.attr("src")
            if target:
                contents.setdefault(f"@{inside.tag}", target)
    return contents


def _place(holder: Element, member: Element) -> str:
    """Emphasis and links inside a text come and go, so the place is the nearest element that is neither."""
    while holder != member and holder.tag in ("a", "b", "i", "em", "strong", "font", "sup", "span"):
        above = holder.parent
        if named_classes(holder) or not isinstance(above, Element):
            break
        if above == member:
            return holder.tag
        holder = above
    if holder == member:
        return "."
    if holder.tag in ("td", "th") and holder.parent == member:
        return f"td{sum(isinstance(one, Element) for one in holder.previous_siblings)}"
    return f"{holder.tag} {(named_classes(holder) or classes_of(holder) or [''])[0]}"


def _is_data(values: list[str]) -> bool:
    """A template repeats its words; but a list of variants may repeat a price too."""
    return len(set(values)) > max(1, len(values) / 5) or is_price(values[0])


def _takes_in(wide: Group, narrow: Group) -> bool:
    """Whether the one group is the other and more members of the same build."""
    inside = set(narrow.members)
    if (
        len(wide.members) <= len(inside)
        or not inside.issubset(wide.members)
        or wide.is_chrome > narrow.is_chrome
    ):
        return False
    usual = _contents(narrow.members[0]).keys() & _contents(narrow.members[-1]).keys()
    rest = spread([one for one in wide.members if one not in inside], _PROBED)
    return sum(len(usual & _contents(one).keys()) > 0.55 * len(usual) for one in rest) * 2 > len(rest)


def _fills_rows(cards: Group, rows: Group) -> bool:
    """Whether the one group is only the rows of a grid, and the other its cards."""
    is_as_rich = (
        cards.slots >= 0.7 * rows.slots > 0 and cards.evenness > 0.6 and cards.text > 0.85 * rows.text
    )
    holders = set(rows.members)
    is_inside = all(not holders.isdisjoint(one.ancestors) for one in cards.members[:4])
    return is_as_rich and is_inside and len(cards.members) > 1.4 * len(rows.members)


def _are_rivals(group: Group, best: Group) -> bool:
    return (
        group.rating >= 0.8 * best.rating
        and len(group.members) == len(best.members)
        and (group.slots >= best.slots and 0.9 * best.text <= group.text <= 1.1 * best.text)
    )


def _selector_cost(group: Group) -> float:
    return next((marker.cost for marker in costed_item_selectors(group.members)), float("inf"))
