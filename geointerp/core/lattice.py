"""Smooth interpolation from a regular array."""

import numpy as np

from geointerp.core.arrays import Floats, chunks
from geointerp.core.threads import in_threads

_PLACES_AT_ONCE = 40_000


def sample_cubic(planes: Floats, places: Floats) -> Floats:
    """Catmull-Rom values of planes (..., rows, columns) at places (m, 2), as (column, row).

    Exact for quadratics, which torch's bicubic kernel is not: that one ripples on a ramp.
    """
    rows, columns = planes.shape[-2:]
    flat = planes.reshape(*planes.shape[:-2], -1)
    total = np.zeros((*planes.shape[:-2], len(places)))

    def sample(part: slice) -> None:
        (column, across), (row, down) = map(_weights, places[part].T, (columns, rows))
        first = (row - 1) * columns + column - 1
        for line, share in enumerate(down):
            start = first + line * columns
            along = sum(flat.take(start + step, -1) * each for step, each in enumerate(across))
            total[..., part] += share * along

    in_threads(sample, chunks(len(places), _PLACES_AT_ONCE))
    return total


def _weights(places: Floats, length: int) -> tuple[np.ndarray, list[Floats]]:
    """The node before each place along one axis, and the weights of the four around it."""
    places = places.clip(1, length - 2.000001)
    before = places.astype(np.int64)
    t = places - before
    return before, [
        ((2 - t) * t - 1) * t / 2,
        (3 * t - 5) * t * t / 2 + 1,
        ((4 - 3 * t) * t + 1) * t / 2,
        (t - 1) * t * t / 2,
    ]
