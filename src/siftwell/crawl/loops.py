"""Runs a coroutine to its end from plain code, also where an event loop is running already."""

import asyncio
import sys
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from threading import Thread
from typing import Any, Generic, TypeVar

T = TypeVar("T")


def _new_loop() -> asyncio.AbstractEventLoop:
    if sys.platform == "win32":
        return asyncio.new_event_loop()
    import uvloop

    return uvloop.new_event_loop()


class Background(Generic[T]):
    """A coroutine on a loop and a thread of its own."""

    def __init__(self, work: Coroutine[Any, Any, T]) -> None:
        self.loop = _new_loop()
        self.result: Future[T] = Future()
        self._task = self.loop.create_task(work)
        self._thread = Thread(target=self._run, name="siftwell", daemon=True)
        self._thread.start()

    def _run(self) -> None:
        try:
            self.result.set_result(self.loop.run_until_complete(self._task))
        except BaseException as error:
            self.result.set_exception(error)

    def call(self, function: Callable[..., object], *arguments: object) -> None:
        if not self.loop.is_closed():
            self.loop.call_soon_threadsafe(function, *arguments)

    def stop(self) -> None:
        """Cancel the work if it is still going, and wait until it has cleaned up."""
        # A turn later, so that work released by an earlier `call` gets to finish first.
        self.call(self.loop.call_soon, self._task.cancel)
        self._thread.join()
        self.loop.close()


def run_to_end(work: Coroutine[Any, Any, T]) -> T:
    """Run a coroutine and give its result. Ctrl-C cancels it, lets it clean up, and is then raised."""
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        pass
    else:  # as in Jupyter
        background = Background(work)
        try:
            return background.result.result()
        finally:
            background.stop()
    with asyncio.Runner(loop_factory=_new_loop) as runner:
        return runner.run(work)
