"""Says what each weight of inference/weights.toml is worth.

    python benchmarks/suggest_weights.py fit DATA [--pull 1.0]
    python benchmarks/suggest_weights.py drop DATA
    python benchmarks/suggest_weights.py halve [TABLE...]

DATA is the folder of .tar.xz archives. Each labelled page is parsed once, for its candidate lists' features.

fit    Fits the weights that choose the list. It raises the softmax probability of the right candidates, with
       a pull towards the present weights, and is judged on a tenth of the sites left out in turn.
drop   Leaves out each of those features in turn, and names the pages that are then read better or worse.
       A feature that helps one site alone would not pay with that site left out.
halve  Halves each weight in turn, runs the test of its page, and names the weights that fail none.
"""

import argparse
import json
import math
import os
import sys
import tarfile
import tempfile
from pathlib import Path
from typing import NamedTuple

from siftwell.extraction.results import SavedPage
from siftwell.inference.samples import Sample
from siftwell.inference.scoring import WEIGHTS
from siftwell.inference.sources import rated_sources
from siftwell.inference.trial import WHOLE_PAGE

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
    return bool(source.record_set is WHOLE_PAGE or source.record_set.schema or source.record_set.script)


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
                rated = rated_sources(sample)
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


def fit(pages, pull):
    present, unseen = WEIGHTS["list"], 0
    for fold in range(FOLDS):
        weights = fitted(present, [case for at, case in enumerate(pages) if at % FOLDS != fold], pull)
        unseen += sum(is_chosen_rightly(weights, case) for case in pages[fold::FOLDS])
    wrong = [case.name for case in pages if not is_chosen_rightly(present, case)]
    print(f"of {len(pages)} pages, right: {len(pages) - len(wrong)} as set, {unseen} as fitted on others")
    print("wrong as set:", *wrong)
    for name, weight in fitted(present, pages, pull).items():
        if abs(weight - present[name]) >= 0.1:
            print(f"{name} = {weight:.1f}  # now {present[name]}")


def drop(pages):
    def right(weights):
        return {case.name for case in pages if is_chosen_rightly(weights, case)}

    present = right(WEIGHTS["list"])
    for name in WEIGHTS["list"]:
        without = right({**WEIGHTS["list"], name: 0})
        print(f"without {name}: worse {sorted(present - without)}, better {sorted(without - present)}")


class Halving:
    """A pytest plugin. The tests are collected once, and each weight is tried in a process of its own."""

    def __init__(self, tables):
        self.weights = [(table, name) for table in tables for name in WEIGHTS[table]]

    def pytest_runtestloop(self, session):
        unheld = 0
        for table, name in self.weights:
            own = [test for test in session.items if test.name.endswith(f"[{table}.{name}]")]
            assert not any(map(fails, own)), f"{table}.{name} fails as it is set"
            if not os.fork():
                WEIGHTS[table][name] /= 2
                os._exit(any(map(fails, own)))
            if not os.wait()[1]:
                unheld += 1
                print(f"{table}.{name} fails none of {len(own)} tests", flush=True)
        print(f"{len(self.weights) - unheld} of {len(self.weights)} weights are held by a test")
        return True


def fails(test):
    from _pytest.runner import runtestprotocol

    return any(report.failed for report in runtestprotocol(test, log=False))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("job", choices=("fit", "drop", "halve"))
    parser.add_argument("given", nargs="*", metavar="DATA or TABLE")
    parser.add_argument("--pull", type=float, default=1.0, help="towards the present weights")
    arguments = parser.parse_args()
    if arguments.job == "halve":
        import pytest

        halving = Halving(arguments.given or list(WEIGHTS))
        tests = Path(__file__).parents[1] / "tests/inference"
        sys.exit(
            pytest.main(["-n0", "-qs", "--tb=no", "-k", "weight_decides", str(tests)], plugins=[halving])
        )
    pages = list(cases(Path(*arguments.given)))
    fit(pages, arguments.pull) if arguments.job == "fit" else drop(pages)


if __name__ == "__main__":
    main()
