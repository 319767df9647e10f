"""Runs the command in a fork of a process that has loaded its libraries, which is half of a short run.

siftwell's own modules load anew each time, so a missing or circular import still shows.
"""

import multiprocessing
import os
import runpy
import sys
from pathlib import Path
from subprocess import CompletedProcess
from tempfile import TemporaryDirectory

_LIBRARIES = """ada_url argparse asyncio babel.core csv decimal filelock hashlib jinja2 msgspec pycurl sqlite3
tomlkit tomllib turbohtml uvloop xxhash zstandard"""
_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload([__name__, *_LIBRARIES.split()])


def run_forked(words, folder, timeout):
    with TemporaryDirectory() as scratch:
        outputs = [Path(scratch, name) for name in ("stdout", "stderr")]
        process = _CONTEXT.Process(target=_run, args=(words, folder, dict(os.environ), outputs))
        process.start()
        process.join(timeout)
        if process.is_alive():
            process.kill()
            raise TimeoutError(f"siftwell {' '.join(words)}")
        return CompletedProcess(words, process.exitcode, *(path.read_text() for path in outputs))


def _run(words, folder, environment, outputs):
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    for stream, path in enumerate(outputs, 1):
        os.dup2(os.open(path, os.O_WRONLY | os.O_CREAT), stream)
    sys.argv[1:] = words
    runpy.run_module("siftwell", run_name="__main__")
