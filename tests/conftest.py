import gc
import os
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest
from hypothesis import settings
from loopback import Site

from siftwell.base.garbage import rare_collections

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=60)
settings.load_profile("seeded")

# Many tests start the command, which would otherwise compile every module each time.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)

REAL_DATA = Path(os.environ.get("SIFTWELL_DATA", Path(__file__).parents[2] / "shared" / "data"))


@pytest.fixture(autouse=True)
def no_ambient_proxy(monkeypatch):
    for name in list(os.environ):
        if name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)


@pytest.fixture
def site():
    with Site() as served:
        yield served


@pytest.fixture
def cli(tmp_path):
    """Run the real command in a scratch folder."""

    def run(*args, **options):
        words = list(map(str, args))
        if options or sys.platform != "linux":
            command = [sys.executable, "-m", "siftwell", *words]
            done = subprocess.run(
                command, cwd=tmp_path, capture_output=True, text=True, timeout=90, **options
            )
        else:
            from forks import run_forked  # Windows cannot import it

            done = run_forked(words, tmp_path, timeout=90)
        assert "Traceback" not in done.stderr, done.stderr
        return done

    return run


@pytest.fixture(scope="session")
def real_data(tmp_path_factory):
    """Give the path of a file or unpacked archive of third-party pages, which are not in the repository."""
    unpacked = tmp_path_factory.mktemp("real")

    def find(name):
        if (REAL_DATA / name).exists():
            return REAL_DATA / name
        if not (archive := REAL_DATA / f"{name}.tar.xz").exists():
            pytest.skip(f"the real pages ({name}) are not here; SIFTWELL_DATA names their folder")
        if not (unpacked / name).exists():
            with tarfile.open(archive) as tar:
                tar.extractall(unpacked, filter="data")
        return unpacked / name

    return find


@pytest.fixture(scope="session")
def lacking():
    """Skip a test whose program is not installed, except in CI, where everything must run."""

    def skip(what):
        (pytest.fail if os.environ.get("SIFTWELL_REQUIRE_ALL") else pytest.skip)(f"{what} is not installed")

    return skip


@pytest.fixture(autouse=True, scope="session")
def little_garbage_collection():
    gc.freeze()  # or each full collection would go through thousands of collected tests
    with rare_collections():
        yield
