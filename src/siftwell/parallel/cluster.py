"""A connection to the user's Dask cluster. Dask's exceptions stop here."""

from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, Self, TypeVar
from uuid import uuid4

from siftwell import __version__
from siftwell.base.terminal import printable
from siftwell.errors import SiftwellError, import_extra

T = TypeVar("T")
_CONNECT_SECONDS = 10


class Cluster:
    def __init__(self, address: str) -> None:
        distributed = import_extra("distributed", "cluster")
        self._address = address
        try:
            self._client = distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise SiftwellError(f"cannot reach a Dask scheduler at {address}: {error}") from error
        try:
            self._check_workers()
        except BaseException:
            self._client.close()
            raise
        self.threads: int = sum(self._client.nthreads().values())

    def _check_workers(self) -> None:
        try:
            self._client.wait_for_workers(1, timeout=_CONNECT_SECONDS)
        except TimeoutError:
            raise SiftwellError(
                f"the cluster has no worker; start one with: dask worker {self._address}"
            ) from None

        def version() -> str:  # a local function travels by value, so it runs where siftwell is missing
            try:
                import siftwell
            except ImportError:
                return "none"
            return siftwell.__version__

        for worker, found in self._client.run(version).items():
            if found != __version__:
                raise SiftwellError(
                    f"install siftwell {__version__} on the Dask worker {worker}, which has {found}"
                )

    def submit(self, work: Callable[[], T]) -> Future[T]:
        answer: Future[T] = Future()
        answer.set_running_or_notify_cancel()

        def deliver(task: Any) -> None:
            try:
                answer.set_result(task.result())
            except BaseException as error:
                why = printable(f"{type(error).__name__}: {error}")[:300]
                answer.set_exception(SiftwellError(f"the cluster at {self._address} failed ({why})"))

        task = self._client.submit(work, key=f"siftwell-{uuid4().hex}", pure=False)
        task.add_done_callback(deliver)
        return answer

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._client.close(timeout=1)
