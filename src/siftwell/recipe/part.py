"""The base of the values that a recipe compiles to."""

from msgspec import Struct


class Part(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """A frozen piece of a plan. Its attributes are named like the recipe's keys."""
