"""How every choice of `suggest` and `repair` is made: propose candidates, describe them, add up weights.

A feature is a named number that describes a candidate, most often a share from 0 to 1. A candidate's score is
the sum of its features, each times its weight in weights.toml. With `size = 2` and `in_menu = -5`, a list
with size 0.9 that stands in a menu scores 2 * 0.9 - 5 = -3.2. The highest score wins. Where "none of them" is
an answer too, the table has a `base` weight, which every candidate gets, and a candidate must score above
zero.
"""

import tomllib
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from enum import StrEnum
from pathlib import Path
from typing import Generic, NamedTuple, TypeVar

T = TypeVar("T")
Features = Mapping[str, float]

# Sizes that the searches and features share.
FEW = 4  # boxes around a value, or candidates of one sort
SEVERAL = 8  # items that propose routes, lists that get a selector, or classes of a box
SAMPLED = 24  # items that stand for all of them
MANY = 200  # boxes of one item, or keys of one object
NEARLY_ALL = 0.85

WEIGHTS: dict[str, dict[str, float]] = tomllib.loads(
    Path(__file__).with_name("weights.toml").read_text("utf-8")
)


class Choice(StrEnum):
    """A table of weights.toml."""

    ROUTE = "route"
    LIST = "list"
    FIELD = "field"
    NEXT = "next"
    KINSHIP = "kinship"
    NEW_ITEMS = "new_items"
    NEW_FIELD = "new_field"

    def weight(self, feature: str) -> float:
        return WEIGHTS[self][feature]

    def score(self, features: Features) -> float:
        weights = WEIGHTS[self]
        return weights.get("base", 0) + sum(weights[name] * value for name, value in features.items())

    def rate(self, value: T, features: Features) -> "Scored[T]":
        return Scored(self.score(features), value, features)

    def rank(self, candidates: Iterable[T], describe: Callable[[T], Features | None]) -> "list[Scored[T]]":
        """Best first. A candidate that is described as None is left out."""
        return ranked(self.rate(one, features) for one in candidates if (features := describe(one)))


class Scored(NamedTuple, Generic[T]):
    score: float
    value: T
    features: Features


def ranked(candidates: Iterable[Scored[T]]) -> list[Scored[T]]:
    """Best first. Equal scores keep their order, so the answer is the same each time."""
    return sorted(candidates, key=lambda candidate: -candidate.score)


def passing(candidates: Iterable[Scored[T]]) -> list[T]:
    """Those that score above zero."""
    return [candidate.value for candidate in candidates if candidate.score > 0]


def mean(values: Iterable[float]) -> float:
    """The mean, or the share that is true. Zero of none."""
    listed = list(values)
    return sum(listed) / len(listed) if listed else 0


def most(flags: Iterable[object]) -> bool:
    """Whether more than half are true."""
    return 2 * mean(map(bool, flags)) > 1


def commonest(values: Iterable[T]) -> T | None:
    return next((value for value, _ in Counter(values).most_common(1)), None)
