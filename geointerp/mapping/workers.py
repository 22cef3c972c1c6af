"""Running pieces of work here or on a cluster, through one code path."""

import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any, TypeVar

from geointerp.errors import UsageError

if TYPE_CHECKING:
    from geointerp.methods.parcel import Parcel

Piece = TypeVar("Piece")
Answer = TypeVar("Answer")

PATIENCE = 30.0  # seconds that a cluster may be without workers in the middle of a run
_CHECK_EVERY = 1.0


class Workers:
    """This process, or the workers of a dask.distributed `client`."""

    def __init__(self, client: Any = None, device_name: str = "auto") -> None:
        self._client, self._device_name = client, device_name

    @property
    def remote(self) -> bool:
        return self._client is not None

    def map(
        self, work: Callable[[Piece], Answer], pieces: Iterable[Piece]
    ) -> Iterator[tuple[Piece, Answer]]:
        """In order, with only a few pieces under way at once so that memory stays bounded."""
        if self._client is None:
            yield from ((piece, work(piece)) for piece in pieces)
            return
        from distributed import KilledWorker
        from distributed.client import ClosedClientError

        try:
            yield from self._map_remotely(work, pieces)
        except (OSError, CancelledError, KilledWorker, ClosedClientError) as error:
            raise UsageError(f"the cluster at --scheduler was lost: {error}") from error

    def _map_remotely(
        self, work: Callable[[Piece], Answer], pieces: Iterable[Piece]
    ) -> Iterator[tuple[Piece, Answer]]:
        from geointerp.methods.parcel import Parcel

        # Submitted, not scattered: the scheduler can then send it again if a worker dies.
        shared = self._client.submit(_same, Parcel(work, self._device_name), pure=False)
        under_way: deque[tuple[Piece, Any]] = deque()
        for piece in pieces:
            under_way.append(
                (piece, self._client.submit(_apply, shared, _Opaque(piece), pure=False, retries=2))
            )
            if len(under_way) > 2 * len(self._client.nthreads()):
                done, future = under_way.popleft()
                yield done, self._answer(future)
        yield from ((done, self._answer(future)) for done, future in under_way)

    def _answer(self, future: Any) -> Any:
        """dask would wait for ever for a worker, and the run would hold its outputs' locks."""
        staffed = time.monotonic()
        while not future.done():
            with suppress(TimeoutError):
                future.exception(timeout=_CHECK_EVERY)  # waits, and does not raise the task's own
                break
            if self._client.nthreads():
                staffed = time.monotonic()
            elif time.monotonic() - staffed > PATIENCE:
                raise ConnectionError(f"it has had no workers for {PATIENCE:g} s")
        return future.result()


class _Opaque:
    """Keeps dask from taking dataclasses and containers apart in search of its own tasks."""

    def __init__(self, content: Any) -> None:
        self.content = content


def _same(work: "Parcel") -> "Parcel":
    return work


def _apply(work: "Parcel", piece: _Opaque) -> Any:
    return work.content(piece.content)


@contextmanager
def connect(scheduler: str | None, device_name: str) -> Iterator[Workers]:
    if scheduler is None:
        yield Workers()
        return
    try:
        from distributed import Client
    except ImportError:
        raise UsageError(
            "--scheduler needs geointerp's cluster extra, which installs dask.distributed"
        ) from None
    try:
        client = Client(scheduler, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise UsageError(f"cannot reach a scheduler at {scheduler}: {error}") from error
    with client:
        try:
            client.wait_for_workers(1, timeout=60)
        except TimeoutError:
            raise UsageError(f"the scheduler at {scheduler} has no workers") from None
        yield Workers(client, device_name)
