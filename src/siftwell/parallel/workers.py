"""Helper processes that apply one function to batches of values.

multiprocessing will not do: forking is unsafe beside threads, spawning reruns the user's script, and either
way its workers outlive a killed parent. These end when their input closes, however the parent died.
"""

import gc
import os
import pickle
import subprocess
import sys
import threading
from _thread import start_new_thread
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from queue import SimpleQueue
from typing import IO, Any, Generic, Self, TypeVar

from siftwell.base.garbage import rare_collections

Given = TypeVar("Given")
Made = TypeVar("Made")
BatchFunction = Callable[[list[Given]], list[Made]]
_MOST_WORKERS = 8


class WorkerLost(Exception):
    """The process died, or the function or its answer could not be loaded. Do its batch some other way."""


def workers_wanted(asked: int | None) -> int:
    """The number of workers: as many as were asked for, or else one for each other core."""
    if asked is not None:
        return max(asked, 0)
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(cores - 1, _MOST_WORKERS)


def can_pickle(function: object) -> bool:
    """Whether a function can be sent to a worker. A recipe whose own types are lambdas cannot."""
    try:
        pickle.dumps(function)
    except (pickle.PicklingError, AttributeError, TypeError):
        return False
    return True


class _Answer(Future[Any]):
    """It is given a pickle, which the thread that asks for the result loads, into its own core's cache."""

    def result(self, timeout: float | None = None) -> Any:
        pickled = super().result(timeout)
        try:
            return pickle.loads(pickled)
        except Exception as error:  # a value of the user's own type may not load
            raise WorkerLost from error


class Worker(Generic[Given, Made]):
    def __init__(self, module: str = __name__) -> None:
        """Start the process. It imports `module` ("a, b" for two) while this one gets ready."""
        code = f"import gc; gc.disable(); import {module}; from {__name__} import serve; serve()"
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-c", code],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env={**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)},
            process_group=0,  # Ctrl-C is the parent's to handle
            pipesize=1024 * 1024 if sys.platform == "linux" and _may_grow_pipes() else -1,
        )
        _keep_freed_memory()
        self.alive = True
        self.ready = False  # it has loaded its function, and has not died since
        self._outbox: SimpleQueue[bytes | None] = SimpleQueue()
        self._waiting: deque[_Answer] = deque()
        self._lock = threading.Lock()
        assert self._process.stdin and self._process.stdout
        # `Thread.start` would wait for each to get a core, and the new process has just taken the free one.
        start_new_thread(self._write, (self._process.stdin,))
        start_new_thread(self._read, (self._process.stdout,))

    def load(self, function: BatchFunction[Given, Made]) -> Self:
        self._send(function)
        return self

    @property
    def backlog(self) -> int:
        """Batches sent and not yet answered."""
        return len(self._waiting)

    def submit(self, batch: list[Given]) -> Future[list[Made]]:
        return self._send(batch)

    def close(self) -> None:
        self._outbox.put(None)
        self._process.kill()  # it holds nothing that needs saving

    def _send(self, value: object) -> Future[list[Made]]:
        future = _Answer()
        future.set_running_or_notify_cancel()
        with self._lock:
            if self.alive:
                self._waiting.append(future)
                self._outbox.put(pickle.dumps(value, pickle.HIGHEST_PROTOCOL))
            else:
                future.set_exception(WorkerLost())
        return future

    def _write(self, pipe: IO[bytes]) -> None:
        with suppress(OSError), pipe:
            while (message := self._outbox.get()) is not None:
                _put(message, pipe)

    def _read(self, pipe: IO[bytes]) -> None:
        try:
            # Text that a library has printed into the pipe reads as a length past all bounds.
            with suppress(EOFError, OSError, MemoryError, OverflowError), pipe:
                while True:
                    answer = _take(pipe)
                    self.ready = True
                    self._waiting.popleft().set_result(answer)
        finally:
            with self._lock:
                self.alive = self.ready = False
            while self._waiting:
                self._waiting.popleft().set_exception(WorkerLost())
            self._process.wait()


def _put(message: bytes, pipe: IO[bytes]) -> None:
    pipe.write(len(message).to_bytes(8))
    pipe.write(message)
    pipe.flush()


def _take(pipe: IO[bytes]) -> bytes:
    """Read a message in one piece. `pickle.load` would read many, and take Python's lock again for each."""
    length = int.from_bytes(pipe.read(8))
    message = pipe.read(length)
    if not message or len(message) < length:
        raise EOFError
    return message


def _may_grow_pipes() -> bool:
    """Whether the system allows pipes so large that a whole batch passes in one write."""
    import fcntl

    ends = os.pipe()
    try:
        fcntl.fcntl(ends[0], fcntl.F_SETPIPE_SZ, 1024 * 1024)
    except OSError:
        return False
    finally:
        for end in ends:
            os.close(end)
    return True


def _keep_freed_memory() -> None:
    """Allocate and free one large block. After that, glibc keeps freed memory for the next batch."""
    bytes(16 * 1024 * 1024)


def serve() -> None:
    incoming, outgoing = sys.stdin.buffer, sys.stdout.buffer
    sys.stdout = sys.stderr  # a print in the user's own type must not reach the pipe
    _keep_freed_memory()
    function = pickle.loads(_take(incoming))
    gc.freeze()
    gc.enable()
    answer: list[Any] = []  # the first, empty one tells the parent that the function has loaded
    with suppress(EOFError, BrokenPipeError), rare_collections():
        while True:
            _put(pickle.dumps(answer, pickle.HIGHEST_PROTOCOL), outgoing)
            answer = function(pickle.loads(_take(incoming)))
