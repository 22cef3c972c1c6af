"""The network that describes the ground around each node, from the anchor."""

import torch
from torch import Tensor, nn
from torch.nn.functional import avg_pool2d, conv2d, pad, pixel_shuffle, pixel_unshuffle, silu

from geointerp.core.arrays import chunks
from geointerp.methods.devices import BatchSize, exact_convolutions
from geointerp.methods.pdg import features

STRIDE = 4  # windows start and end on multiples of this
_REACH = 48  # nodes beyond which a channel cannot affect a node
HALO = _REACH + features.REACH  # and the anchor
_STRIP = BatchSize(cpu=280_000, gpu=4_000_000)  # nodes


class _Conv(nn.Module):
    """A convolution whose weight is a matrix, which is what the Muon optimiser takes."""

    def __init__(self, inputs: int, outputs: int, size: int, gain: float = 1.0) -> None:
        super().__init__()
        self.size = size
        fan_in = size * size * inputs
        self.matrix = nn.Parameter(torch.randn(outputs, fan_in) * gain / fan_in**0.5)
        self.bias = nn.Parameter(torch.zeros(outputs))

    def forward(self, planes: Tensor) -> Tensor:
        weight = self.matrix.view(len(self.matrix), self.size, self.size, -1).permute(0, 3, 1, 2)
        with exact_convolutions():
            return conv2d(planes, weight, self.bias, padding=self.size // 2)


class _Residual(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.first, self.second = _Conv(width, width, 3, 1.4), _Conv(width, width, 3, 0.3)

    def forward(self, planes: Tensor) -> Tensor:
        update: Tensor = self.second(silu(self.first(planes), inplace=True))
        return update.add_(planes)


class ToNodes(_Conv):
    """From the encoder's half resolution to planes (batch, count, rows, columns)."""

    def __init__(self, width: int, count: int, gain: float) -> None:
        super().__init__(width, 4 * count, 1, gain)

    def forward(self, planes: Tensor) -> Tensor:
        shuffled = pixel_shuffle(super().forward(planes.float()).contiguous(), 2)
        # The 2 by 2 mean removes the checkerboard that shuffling would leave in derivative maps.
        return avg_pool2d(pad(shuffled, (0, 1, 0, 1)), 2, 1)


class Encoder(nn.Module):
    """A small U-Net that describes the ground at half resolution. This is what sees strike."""

    def __init__(self, width: int, coarse: int) -> None:
        super().__init__()
        self.down = nn.Sequential(_Conv(4 * features.CHANNELS, width, 3), _Residual(width))
        self.coarse = nn.Sequential(
            nn.PixelUnshuffle(2),
            _Conv(4 * width, coarse, 1),
            *(_Residual(coarse) for _ in range(4)),
            _Conv(coarse, 4 * width, 1, 0.5),
            nn.PixelShuffle(2),
        )
        self.up = _Residual(width)

    def forward(self, channels: Tensor) -> Tensor:
        """A large window is done in strips, so that its memory is little more than the answer's."""
        rows, columns = channels.shape[2:]
        count = 1 + rows * columns // _STRIP.on(channels.device)
        if count == 1:
            return self._whole(channels)
        strips = []
        for part in chunks(rows, STRIDE * -(-rows // (STRIDE * count))):
            first = max(part.start - _REACH, 0)
            strip = self._whole(channels[:, :, first : part.stop + _REACH])
            strips.append(strip[:, :, (part.start - first) // 2 : (part.stop - first) // 2])
        return torch.cat(strips, 2)

    def _whole(self, channels: Tensor) -> Tensor:
        fine = self.down(pixel_unshuffle(channels.contiguous(memory_format=torch.channels_last), 2))
        return self.up(self.coarse(fine).add_(fine))

    @torch.no_grad()
    def grow_from(self, other: "Encoder") -> None:
        """Start as another one, which may be narrower. Nothing reads new channels."""
        for own, old in zip(self.modules(), other.modules(), strict=True):
            if isinstance(own, _Conv) and isinstance(old, _Conv):
                taps, outputs = old.size**2, len(old.bias)
                matrix, known = (
                    own.matrix.unflatten(1, (taps, -1)),
                    old.matrix.view(outputs, taps, -1),
                )
                matrix[:outputs] = pad(known, (0, matrix.shape[2] - known.shape[2]))
                own.bias[:outputs] = old.bias
