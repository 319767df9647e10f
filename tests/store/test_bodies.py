import pickle
import random
import sqlite3
from contextlib import closing

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import siftwell
from siftwell.errors import StateError
from siftwell.jobs.runs import prune
from siftwell.store.bodies import Packer
from siftwell.store.history import drop_runs
from siftwell.store.model import Driver, Visit
from siftwell.store.state import StateFile
from siftwell.store.visits import insert_visits


def noise(seed, size):
    """Text that no compressor can take below `size` bytes."""
    return random.Random(str(seed)).randbytes(size).hex()


def page(number, token=0):
    return f"<nav>{noise('menu', 2000)}</nav><h1>{number}</h1>{noise(number, 300)}<i>{noise(token, 8)}</i>"


def keep(state, packer, body, previous=None, **more):
    packed = packer.pack(body, "kind", state.bodies.chain(previous), **more)
    return state.bodies.keep(b"", 1.0, pickle.loads(pickle.dumps(packed))), len(packed.frame)


def test_a_site_s_template_is_kept_once_though_two_processes_pack():
    state, packers = StateFile(None), [Packer(), Packer()]
    packers[0].pack(b"one that is never kept", "kind")
    pages = [page(number).encode() for number in range(40)]
    kept = [keep(state, packers[number % 2], body) for number, body in enumerate(pages)]
    assert [state.bodies.content(body) for body, _ in kept] == pages
    assert max(size for _, size in kept[8:]) < 450


@pytest.mark.parametrize("size", [0, 500_000])
def test_a_new_token_costs_little_and_a_chain_ends(size):
    state, packer, body, sizes = StateFile(None), Packer(), None, []
    for token in range(14):
        content = (page(1, token) + noise("rest", size)).encode()
        body, packed = keep(state, packer, content, body, masks={f"t{token}": "${TOKEN}"})
        assert state.body_and_masks(body) == (content, 1.0, {f"t{token}": "${TOKEN}"})
        sizes.append(packed)
    assert [run for run, packed in enumerate(sizes) if packed > 100 + size / 2000] == [0, 12]


BODIES = st.sampled_from([b"", b"x", b"\x37\xa4\x30\xec, as a zstd dictionary opens", page(1).encode()])


@settings(max_examples=40)
@given(st.lists(st.lists(BODIES, min_size=5, max_size=5), min_size=2, max_size=14), st.data())
def test_whatever_runs_are_dropped_the_rest_keep_their_bodies(runs, data):
    state, last, kept = StateFile(None), {}, {}
    for bodies in runs:
        run, packer = state.begin_run(Driver.RECIPE, "{}", "[]", "", "").id, Packer()
        for number, content in enumerate(bodies):
            last[number] = body = keep(state, packer, content, last.get(number))[0]
            insert_visits(state.db, run, [Visit(body, f"http://shop.test/{number}", body=body)])
            kept[body] = run, content
        state.end_run(run, "{}", finished=True, good=True)
    for _ in range(2):
        dropped = data.draw(st.sets(st.integers(1, len(runs))))
        drop_runs(state, dropped)
        kept = {body: each for body, each in kept.items() if each[0] not in dropped}
        left = {body: state.bodies.content(body) for (body,) in state.db.execute("SELECT id FROM bodies")}
        assert left == {body: content for body, (_, content) in kept.items()}


@pytest.fixture
def crawl(site, tmp_path):
    def crawl(pages, name="s"):
        site.pages = {f"/{number}": body for number, body in enumerate(pages)}
        plan = {"start": [site.url + path for path in site.pages], "delay": 0, "follow": []}
        siftwell.run({"crawl": plan, "records": {"r": {"fields": {"n": "h1"}}}}, state := tmp_path / name)
        return state

    return crawl


def test_a_crawl_packs_a_page_against_its_last_body(crawl):
    for token in range(3):
        path = crawl([page(number, token) for number in range(6)])
    with StateFile(path) as state:
        rows = state.db.execute(
            "SELECT run, url, body, length(zstd) FROM visited JOIN bodies ON bodies.id = body"
        ).fetchall()
        assert len(rows) == 18
        for run, url, body, size in rows:
            assert state.bodies.content(body).decode() == page(int(url[-1]), run - 1)
            assert run == 1 or size < 100


def test_prune_gives_back_the_space_of_bases_and_dictionaries(crawl):
    for run in range(3):
        pages = [f"<h1>{number}</h1>{noise((run, number), 20_000)}" for number in range(8)]
        path = crawl(pages)
    pruned = prune(str(path), keep=1, older_than=None)
    assert pruned.bytes_after <= crawl(pages, "fresh").stat().st_size + 16_384 < pruned.bytes_before


@pytest.mark.parametrize(
    "damage",
    ["DELETE FROM dictionaries", "UPDATE bodies SET base = id", "UPDATE bodies SET dictionary = NULL"],
)
def test_a_broken_chain_is_reported(crawl, damage):
    path = crawl([page(number) for number in range(6)])
    with closing(sqlite3.connect(path)) as db, db:
        db.execute(damage)
    with pytest.raises(StateError, match="is damaged"), StateFile(path) as state:
        for body in range(1, 7):
            state.bodies.content(body)
