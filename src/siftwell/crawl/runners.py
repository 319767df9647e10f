"""Runs many short jobs side by side. Their tasks are used again, which is cheaper than a new one for each."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any

_Function = Callable[..., Awaitable[None]]


class Runners:
    def __init__(self, on_end: Callable[[], None]) -> None:
        """`on_end` is called after each job."""
        self._on_end = on_end
        self._tasks: list[asyncio.Task[None]] = []
        self._idle: list[asyncio.Future[tuple[_Function, tuple[Any, ...]]]] = []
        self._is_closed = False
        self.busy = 0
        self.error: BaseException | None = None  # the first that a job raised

    def start(self, function: _Function, *arguments: Any) -> None:
        self.busy += 1
        if self._idle:
            self._idle.pop().set_result((function, arguments))
        else:
            self._tasks.append(task := asyncio.create_task(self._serve(function, arguments)))
            task.add_done_callback(self._on_broken)

    async def _serve(self, function: _Function, arguments: tuple[Any, ...]) -> None:
        loop = asyncio.get_running_loop()
        while True:
            await function(*arguments)
            if self._is_closed:  # the job has swallowed its cancellation
                return
            self.busy -= 1
            self._on_end()
            self._idle.append(turn := loop.create_future())
            function, arguments = await turn

    def _on_broken(self, task: asyncio.Task[None]) -> None:
        if not task.cancelled():
            self.error = self.error or task.exception()
        self.busy -= 1
        self._on_end()

    async def close(self) -> None:
        """Cancel the jobs that are under way, and wait for them to end."""
        self._is_closed = True
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
