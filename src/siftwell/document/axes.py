"""XPath's sideways axes, for many items at once.

`preceding-sibling::h2[1]` makes XPath list all earlier siblings for each item, so n items cost n² steps.
Here the siblings are tested once, and each item finds its place among those that passed by bisection.
The step and the path before it become a variable, so `string(../following-sibling::dd[1]/a)` is then
evaluated as `string($near/a)`. `preceding` and `following` work alike, over the whole page.
"""

import re
from bisect import bisect_left, bisect_right
from itertools import islice
from typing import Any, NamedTuple

from turbohtml import Element, Node, XPath

_PREDICATE = r"\[(?:[^\[\]]|\[[^\[\]]*\])*\]"
_NAME = r"(?:[\w.*-]+(?:::[\w*-]+)?)"
_STEP = re.compile(
    rf"""(?P<opening>(?:\s*[\w-]*\()*\s*)
        (?P<before>(?:{_NAME}(?:{_PREDICATE})*//?)*?)
        (?P<side>following|preceding)(?P<sibling>-sibling)?::
        (?P<test>(?:text|node)\(\)|[\w-]+(?![\w(-])|\*)(?P<predicates>(?:{_PREDICATE})*)
        (?P<rest>.*)""",
    re.VERBOSE | re.DOTALL,
)
_PLACE = re.compile(r"\[\s*(?:position\(\)\s*=\s*)?([1-9]\d*)\s*\]")


class _TestedNodes(NamedTuple):
    """The children of one parent, or all of a page's nodes."""

    places: dict[Node, int]
    passed: list[Node]
    passed_places: list[int]


class SidewaysStep:
    """The first sideways step of an XPath. Raises ValueError if it has none that can be taken apart."""

    def __init__(self, xpath: str) -> None:
        step = _STEP.fullmatch(xpath)
        if not step or step["before"].endswith("//") or "$" in xpath or step["rest"].lstrip()[:1] == "[":
            raise ValueError("no sideways step")
        predicates = re.findall(_PREDICATE, step["predicates"])
        place = _PLACE.fullmatch(predicates[-1]) if predicates else None
        tests = predicates[:-1] if place else predicates
        if any(map(_is_by_place, tests)):
            raise ValueError("the step counts its matches")
        self._place = int(place[1]) if place else None
        self._follows, self._is_sibling = step["side"] == "following", bool(step["sibling"])
        self._before = XPath(step["before"] + ".") if step["before"] not in ("", "./") else None
        self._test = XPath(f"self::{step['test']}{''.join(tests)}")
        self._rest = XPath(f"{step['opening']}$near{step['rest']}")
        self._whole = XPath(xpath)

    def evaluate(self, scopes: list[Element]) -> list[Any]:
        """What the XPath gives for each scope."""
        runs: dict[Node | None, _TestedNodes] = {}
        results = []
        for scope in scopes:
            starts: Any = self._before(scope) if self._before else [scope]
            if len(starts) == 1 and isinstance(starts[0], Element):
                results.append(self._rest(scope, near=self._near(starts[0], runs)))
            else:
                results.append(self._whole(scope))
        return results

    def _near(self, start: Element, runs: dict[Node | None, _TestedNodes]) -> Any:
        holder = start.parent if self._is_sibling else [start, *start.ancestors][-1]
        if holder is None or holder == start:
            return []
        if holder not in runs:
            nodes = list(holder if self._is_sibling else holder.descendants)
            fitting = [at for at, node in enumerate(nodes) if self._test(node)]
            places = {node: at for at, node in enumerate(nodes)}
            runs[holder] = _TestedNodes(places, [nodes[at] for at in fitting], fitting)
        run = runs[holder]
        place = run.places[start]
        if self._follows:
            inside = 0 if self._is_sibling else sum(1 for _ in start.descendants)
            indexes = range(bisect_right(run.passed_places, place + inside), len(run.passed))
        else:
            indexes = range(bisect_left(run.passed_places, place) - 1, -1, -1)
        around = () if self._is_sibling or self._follows else set(start.ancestors)
        found = (run.passed[index] for index in indexes if run.passed[index] not in around)
        if self._place:
            return list(islice(found, self._place - 1, self._place))
        return list(found)[:: 1 if self._follows else -1]


def _is_by_place(predicate: str) -> bool:
    """A predicate that gives a number is a place too, whatever node it is tried on."""
    if "position(" in predicate or "last(" in predicate:
        return True
    return isinstance(XPath(predicate[1:-1])(Element("p")), float)
