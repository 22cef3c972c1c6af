"""Sending work to another machine, which puts its tensors on a device of its own choosing."""

import io
import pickle
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from geointerp.methods.devices import choose_device


class Parcel:
    """`device_name` is what the user asked for, such as auto. Each receiver settles it anew."""

    def __init__(self, content: Any, device_name: str) -> None:
        stream = io.BytesIO()
        _Packer(stream).dump(content)
        self._packed, self._device_name = stream.getvalue(), device_name

    def __getstate__(self) -> dict[str, Any]:
        return {name: each for name, each in vars(self).items() if name != "content"}

    @cached_property
    def content(self) -> Any:
        return _Unpacker(self._packed, choose_device(self._device_name)).load()


class _Packer(pickle.Pickler):
    def persistent_id(self, item: Any) -> str | None:
        return "device" if isinstance(item, torch.device) else None

    def reducer_override(self, item: Any) -> Any:
        if not isinstance(item, Tensor):
            return NotImplemented
        return _placed, (item.detach().cpu().numpy(), item.device, isinstance(item, nn.Parameter))


class _Unpacker(pickle.Unpickler):
    def __init__(self, packed: bytes, device: torch.device) -> None:
        super().__init__(io.BytesIO(packed))
        self._device = device

    def persistent_load(self, name: Any) -> torch.device:
        return self._device


def _placed(array: np.ndarray, device: torch.device, is_weight: bool) -> Tensor:
    tensor = torch.tensor(array, device=device)
    return nn.Parameter(tensor) if is_weight else tensor
