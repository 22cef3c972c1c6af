"""Many small pieces of tensor work, spread over the processor's cores."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

import torch

from geointerp.core.threads import Answer, Piece, in_threads


def lanes(device: torch.device) -> int:
    """How many pieces are worked on at once."""
    return torch.get_num_threads() if device.type == "cpu" else 1


@contextmanager
def one_thread() -> Iterator[None]:
    """For many small matrices in turn, which are slower on several."""
    cores = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(cores)


def map_pieces(
    work: Callable[[Piece], Answer], pieces: Iterable[Piece], device: torch.device
) -> list[Answer]:
    """One piece to a core is nearly twice as fast as torch splitting each small operation."""
    cores, gradients = torch.get_num_threads(), torch.is_grad_enabled()

    def prepare() -> None:
        torch.get_num_threads()  # a new thread's first call would undo the setting below
        torch.set_num_threads(1)
        torch.set_grad_enabled(gradients)

    try:
        return in_threads(work, pieces, lanes(device), prepare)
    finally:
        if cores > 1:
            torch.set_num_threads(cores)
