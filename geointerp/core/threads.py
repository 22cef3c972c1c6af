"""Array work in pieces that fit the processor's cache, spread over its cores."""

import os
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

Piece = TypeVar("Piece")
Answer = TypeVar("Answer")

_MOST_THREADS = 8  # more would only queue for the interpreter
_NAME = "geointerp-piece"


def usable_cores() -> int:
    count = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return count or 1


def in_threads(
    work: Callable[[Piece], Answer],
    pieces: Iterable[Piece],
    cores: int | None = None,
    prepare: Callable[[], None] | None = None,
) -> list[Answer]:
    """The answers in order. Pieces of a piece are done in turn, since the cores are taken."""
    pieces = list(pieces)
    count = min(cores or usable_cores(), _MOST_THREADS, len(pieces))
    if count < 2 or threading.current_thread().name.startswith(_NAME):
        return [work(piece) for piece in pieces]
    pool = ThreadPoolExecutor(count, _NAME, prepare)
    try:
        return list(pool.map(work, pieces))
    finally:
        pool.shutdown(cancel_futures=True)
