"""Fits the weights that choose a page's list, and says whether fitting beats the weights as they are.

python benchmarks/suggest_weights.py DATA [--pull 1.0]

DATA is the folder of .tar.xz archives. Each labelled page gives its candidates' features, and which
candidates are right. The fit raises the softmax probability of the right ones, with a pull towards the
present weights. It is judged on sites that it has not seen: a tenth of them is left out in turn.
"""

import argparse
import json
import math
import tarfile
import tempfile
from pathlib import Path
from typing import NamedTuple

from siftwell.extraction.results import SavedPage
from siftwell.inference.samples import Sample
from siftwell.inference.scoring import WEIGHTS
from siftwell.inference.sources import PageSources

FOLDS = 10
ROUNDS = 150
STEP = 0.3


class Case(NamedTuple):
    """One page. Each candidate is its features, and whether it is right."""

    name: str
    candidates: list[tuple[dict[str, float], bool]]


def letters(text):
    return "".join(filter(str.isalnum, text.casefold()))


def is_labelled_list(source, label):
    group, counts = source.group, label["n_items"]
    low, high = counts if isinstance(counts, list) else (counts, counts)
    if group is None or not 0.95 * low <= len(group.members) <= 1.05 * high:
        return False
    texts = letters(" ".join(box.element.html for box in group.members))
    return all(
        any(letters(str(item[key]))[-20:] in texts for key in item if key in ("title", "link"))
        for item in label["items"]
    )


def is_one_product(source, label):
    return bool(source.record or source.record_set.schema or source.record_set.script)


def is_table(source, label):
    return bool(source.record_set.table)


def cases(data):
    for name, is_right in (("lists", is_labelled_list), ("products", is_one_product), ("tables", is_table)):
        with tempfile.TemporaryDirectory() as scratch, tarfile.open(data / f"{name}.tar.xz") as archive:
            archive.extractall(scratch, filter="data")
            folder = Path(scratch, name)
            lines = (folder / "labels.jsonl").read_bytes().split(b"\n")
            for label in map(json.loads, filter(None, lines[:: 6 if name == "tables" else 1])):
                sample = Sample(
                    SavedPage(label["file"], (folder / label["file"]).read_bytes(), label.get("url"))
                )
                rated = PageSources(sample).rated()
                yield Case(label["file"], [(dict(one.features), is_right(one.value, label)) for one in rated])


def scores(weights, case):
    return [sum(weights[name] * value for name, value in features.items()) for features, _ in case.candidates]


def is_chosen_rightly(weights, case):
    own = scores(weights, case)
    return case.candidates[own.index(max(own))][1]


def fitted(start, cases, pull):
    weights, squares = dict(start), dict.fromkeys(start, 1e-6)
    solvable = [case for case in cases if any(is_right for _, is_right in case.candidates)]
    for _ in range(ROUNDS):
        slope = {name: pull * (start[name] - weights[name]) for name in weights}
        for case in solvable:
            own = scores(weights, case)
            odds = [math.exp(score - max(own)) for score in own]
            right = sum(odd for odd, (_, is_right) in zip(odds, case.candidates, strict=True) if is_right)
            for odd, (features, is_right) in zip(odds, case.candidates, strict=True):
                for name, value in features.items():
                    slope[name] += value * odd * (is_right / right - 1 / sum(odds))
        for name in weights:  # AdaGrad, since the features differ in scale
            squares[name] += slope[name] ** 2
            weights[name] += STEP * slope[name] / math.sqrt(squares[name])
    return weights


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--pull", type=float, default=1.0, help="towards the present weights")
    arguments = parser.parse_args()
    pages, present = list(cases(arguments.data)), WEIGHTS["list"]
    unseen = 0
    for fold in range(FOLDS):
        weights = fitted(
            present, [case for at, case in enumerate(pages) if at % FOLDS != fold], arguments.pull
        )
        unseen += sum(is_chosen_rightly(weights, case) for case in pages[fold::FOLDS])
    wrong = [case.name for case in pages if not is_chosen_rightly(present, case)]
    print(
        f"of {len(pages)} pages, right: {len(pages) - len(wrong)} as set, {unseen} as fitted on other sites"
    )
    print("wrong as set:", *wrong)
    for name, weight in fitted(present, pages, arguments.pull).items():
        if abs(weight - present[name]) >= 0.1:
            print(f"{name} = {weight:.1f}  # now {present[name]}")


if __name__ == "__main__":
    main()
