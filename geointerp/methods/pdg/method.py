"""PDG as a method: a kriging anchor, plus the network's correction."""

from collections.abc import Callable
from functools import partial
from itertools import product

import numpy as np
import torch
from torch import Tensor

from geointerp.core.arrays import Floats, Ints, Mask, extent, group_cells
from geointerp.core.lattice import sample_cubic
from geointerp.methods.contract import Z90, Estimate, Readings
from geointerp.methods.devices import upload, within_memory
from geointerp.methods.frame import Frame
from geointerp.methods.kriging.covariance import fit_covariance
from geointerp.methods.kriging.tiles import krige
from geointerp.methods.pdg import pinning
from geointerp.methods.pdg.anchor import COVER, Anchor, Symmetry, crop, lay_anchor, to_nodes
from geointerp.methods.pdg.encoder import HALO, STRIDE
from geointerp.methods.pdg.network import PdgNetwork
from geointerp.methods.pdg.scene import Scene

_WINDOW = 1400  # nodes on a side, before the halo; this bounds memory
_DENOISER_MEMORY = 3  # times the map's, for each node
_NOISE_BLOCK = 128
# The network errs differently on mirror images of a survey, so their mean is better than any one.
# A survey gets as many of these views as fit in _VIEWED nodes, about half a second's work.
# The first is the survey as it is, and every second one is the opposite of the one before.
_VIEWS = [
    Symmetry(left_right != opposite, up_down != opposite, opposite)
    for up_down, left_right, opposite in product((False, True), repeat=3)
]
_VIEWED = 500_000

# From a window's scene and its corner, to how far a realisation (rows, columns) is from the mean.
Generate = Callable[[Scene, Ints], Tensor]


class Pdg:
    """Works on a lattice fixed to the survey, so a value does not depend on the grid asked for."""

    def __init__(
        self, readings: Readings, network: PdgNetwork, device: torch.device, *, errors: bool = True
    ) -> None:
        self._frame, self._network, self._device = Frame(readings), network.to(device), device
        self._covariance = fit_covariance(self._frame.blocks, device, anisotropic=False)
        self.uses_heights = self._covariance.lift > 0
        # The network sees this box of nodes, whichever window of it is being worked on.
        self._box = _aligned(np.floor(to_nodes(self._frame.blocks.xy)).astype(np.int64), COVER + 2)
        self._views = _VIEWS[: max(1, _VIEWED // np.ptp(self._box, axis=0).prod())]

    def predict(self, targets: Floats, heights: Floats | None = None) -> Estimate:
        """The conditional mean."""
        return within_memory(partial(self._estimate, targets, heights, None))

    def sample(
        self, targets: Floats, seed: tuple[int, ...], steps: int, heights: Floats | None = None
    ) -> Floats:
        """One realisation, drawn in `steps` reverse steps."""

        def generate(scene: Scene, corner: Ints) -> Tensor:
            spread = scene.expected.spread[0]
            noise = _lattice_noise(seed, corner[::-1], np.array(spread.shape))
            return spread * scene.sample(upload(noise, spread.device)[None], steps)[0]

        estimate = partial(self._estimate, targets, heights, generate)
        return within_memory(lambda share: estimate(share / _DENOISER_MEMORY)).mean

    @torch.no_grad()
    def _estimate(
        self, targets: Floats, heights: Floats | None, generate: Generate | None, share: float
    ) -> Estimate:
        frame, places = self._frame, self._frame.place(targets)
        rise = None if heights is None else frame.rise(places, heights, self._covariance.depth)
        nodes, (mean, sigma) = to_nodes(places), np.empty((2, len(targets)))
        for members in _by_window(nodes, int(_WINDOW * share**0.5)):
            corner, wanted = _window(np.floor(nodes[members]).astype(np.int64), self._box)
            anchor = lay_anchor(frame.blocks, self._covariance, corner, wanted, self._device)
            planes = self._correct(anchor, wanted, corner, generate)
            planes[0] += anchor.mean * (rise is None)
            mean[members], sigma[members] = sample_cubic(planes, nodes[members] - corner)
        if rise is not None:
            lifted = krige(
                frame.blocks,
                self._covariance,
                np.column_stack([places, rise]),
                self._device,
                errors=False,
            )
            mean, sigma = lifted.mean + _fade(rise) * mean, sigma * np.exp(-np.minimum(rise, 1))
        return frame.restore(Estimate(mean, np.abs(sigma)))

    def _correct(
        self, anchor: Anchor, wanted: Mask, corner: Ints, generate: Generate | None
    ) -> Floats:
        """Planes of the correction and of sigma. Far from readings, the anchor stands."""
        planes = np.stack([np.zeros(wanted.shape), anchor.error * anchor.amplitude])
        low, high = (self._box - corner).clip(0, wanted.shape[::-1])
        box = np.s_[low[1] : high[1], low[0] : high[0]]
        if anchor.covered[box].any():
            learnt, trust = self._learnt(crop(anchor, low, high), corner + low, generate)
            inside = planes[:, box[0], box[1]]
            inside += trust * (learnt - inside)
            planes[0] = pinning.pinned(planes[0], anchor)
        return planes

    def _learnt(
        self, anchor: Anchor, corner: Ints, generate: Generate | None
    ) -> tuple[Floats, Floats]:
        """The network's own planes of the correction and of sigma, and the trust in them."""
        total = np.zeros((2, *anchor.mean.shape), np.float32)
        for view in reversed(self._views):  # so that the last scene is the survey as it is
            scene = Scene(self._network, [view.of_anchor(anchor)])
            scale = scene.features.scale[0]
            mean, half_width = ((scale * each[0]).cpu().numpy() for each in scene.expected[:2])
            total[0] += view.of_field(mean)
            total[1] += view.of_sizes(half_width) / Z90
        total /= len(self._views)
        if generate:
            total[0] += (scale * generate(scene, corner)).cpu().numpy()
        return total, scene.features.trust[0].cpu().numpy()


def _fade(rise: Floats) -> Floats:
    """What the network adds is about two spacings long, and so dies away with height."""
    return np.exp(-np.pi * rise.clip(0))


def _aligned(cells: Ints, margin: int) -> Ints:
    """The low and high corners of a box around cells, on multiples of the encoder's stride."""
    low, high = extent(cells)
    return np.array([low - margin, high + margin + STRIDE]) // STRIDE * STRIDE


def _by_window(nodes: Floats, side: int) -> list[Ints] | list[slice]:
    low, high = np.floor(extent(nodes))
    if (high - low < side).all():
        return [slice(None)]
    order, starts = group_cells(np.floor((nodes - low) / side).astype(np.int64))
    return np.split(order, starts[1:])


def _window(cells: Ints, box: Ints) -> tuple[Ints, Mask]:
    """The corner of a window with a halo around these cells, and the nodes that they need."""
    bare, (low, high) = _aligned(cells, 2), _aligned(cells, 2 + HALO + pinning.REACH).clip(*box)
    if (low >= high).any():
        low, high = bare
    corner = np.minimum(bare[0], low)
    wanted = np.zeros((np.maximum(bare[1], high) - corner)[::-1], bool)
    wanted[tuple((cells - corner).T[::-1])] = True
    return corner, _widened(wanted, 1, 2)


def _widened(mask: Mask, before: int, after: int) -> Mask:
    for _ in range(2):
        wide = np.pad(mask, ((after, before), (0, 0)))
        mask = np.any(
            [wide[shift : shift + len(mask)] for shift in range(before + after + 1)], axis=0
        ).T.copy()
    return mask


def _lattice_noise(seed: tuple[int, ...], first: Ints, shape: Ints) -> Floats:
    """White noise that is tied to the lattice, so that neighbouring windows draw the same."""
    start, size = first // _NOISE_BLOCK, _NOISE_BLOCK
    counts = (first + shape - 1) // size - start + 1
    noise = np.empty(counts * size)
    for row, column in product(*map(range, counts)):
        rng = np.random.default_rng([*seed, *((start + [row, column]) % 2**32)])
        noise[row * size : (row + 1) * size, column * size : (column + 1) * size] = (
            rng.standard_normal((size, size))
        )
    top, left = first - start * size
    return noise[top : top + shape[0], left : left + shape[1]]
