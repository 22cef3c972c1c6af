"""Many small pieces of tensor work, spread over the processor's cores."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import torch

Piece = TypeVar("Piece")
Answer = TypeVar("Answer")


def map_pieces(
    work: Callable[[Piece], Answer], pieces: Iterable[Piece], device: torch.device
) -> list[Answer]:
    """One piece to a core is nearly twice as fast as torch splitting each small operation."""
    pieces, cores = list(pieces), torch.get_num_threads()
    if device.type != "cpu" or cores == 1 or len(pieces) < 2:
        return [work(piece) for piece in pieces]
    gradients = torch.is_grad_enabled()

    def prepare() -> None:
        torch.get_num_threads()  # a new thread's first call would undo the setting below
        torch.set_num_threads(1)
        torch.set_grad_enabled(gradients)

    pool = ThreadPoolExecutor(min(cores, 8), initializer=prepare)
    try:
        return list(pool.map(work, pieces))
    finally:
        pool.shutdown(cancel_futures=True)
        torch.set_num_threads(cores)
