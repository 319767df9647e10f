"""Has Python collect garbage less often. By default it spends up to a tenth of a job on objects in use."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

_THRESHOLDS = (50_000, 20, 20)


@contextmanager
def rare_collections() -> Iterator[None]:
    """A program that has turned collection off, or made it rarer still, keeps its setting."""
    before = gc.get_threshold()
    is_frequent = 0 < before[0] < _THRESHOLDS[0]
    if is_frequent:
        gc.set_threshold(*_THRESHOLDS)
    try:
        yield
    finally:
        if is_frequent:
            gc.set_threshold(*before)
